//! The service's clock, which a job's times are on and which may differ from this machine's.

use std::sync::{Mutex, PoisonError};

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

pub(super) struct ServiceClock(Mutex<Reading>);

#[derive(Clone, Copy)]
struct Reading {
    time: Timestamp,
    taken: Instant,
}

impl Reading {
    fn now(self) -> Timestamp {
        self.time.checked_add(self.taken.elapsed()).unwrap_or(Timestamp::MAX)
    }
}

impl ServiceClock {
    pub fn new() -> Self {
        Self(Mutex::new(Reading { time: Timestamp::now(), taken: Instant::now() }))
    }

    pub fn now(&self) -> Timestamp {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).now()
    }

    pub fn observe(&self, headers: &http::HeaderMap) {
        let Some(time) = date(headers) else { return };
        let mut reading = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // The header has whole seconds. An estimate within that second is finer, and keeping it avoids a step back.
        if !(SignedDuration::ZERO..SignedDuration::from_secs(1)).contains(&reading.now().duration_since(time)) {
            *reading = Reading { time, taken: Instant::now() };
        }
    }
}

fn date(headers: &http::HeaderMap) -> Option<Timestamp> {
    httpdate::parse_http_date(headers.get(http::header::DATE)?.to_str().ok()?).ok()?.try_into().ok()
}
