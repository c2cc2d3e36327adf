//! One plugin process's connection to the emulator, where a command's mishaps strike.

use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::Response;
use terraform_provider_dataflow::emulator::{Effect, Emulator, Fault, Time};
use terraform_provider_dataflow::google::{Transport, TransportError};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::mishap::{Event, Mishap, Moment, Place, Request};
use crate::outside::Outside;

pub struct Wire {
    pub emulator: Emulator,
    outside: Outside,
    pub ctrl_c: CancellationToken,
    pub kill: CancellationToken,
    pub traffic: Mutex<Traffic>,
}

/// A request that could change something.
#[derive(Debug)]
pub struct Write {
    pub request: Request,
    pub path: String,
    pub time: Time,
    /// The body of a successful answer, if one reached the provider.
    pub answer: Option<Bytes>,
}

#[derive(Default)]
pub struct Traffic {
    /// The mishaps that have not struck.
    pub pending: Vec<Mishap>,
    pub struck: Vec<Event>,
    pub is_disturbed: bool,
    pub first_fault: Option<Time>,
    /// Each request's counted place.
    pub places: Vec<(u32, u32)>,
    pub writes: Vec<Write>,
    pub trace: Option<Vec<String>>,
    /// For each kind of write so far, the reads since the first one.
    reads_since: Vec<(Request, u32)>,
    last_answer: Option<Instant>,
    pauses: u32,
}

impl Traffic {
    /// Counts a request, and takes the events that are due at it.
    fn count(&mut self, kind: Request) -> Vec<Event> {
        let (write, reads_later) = match self.places.last() {
            last if kind != Request::Read => (last.map_or(0, |last| last.0) + 1, 0),
            Some(&(write, reads)) => (write, reads + 1),
            None => (0, 0),
        };
        self.places.push((write, reads_later));
        if kind == Request::Read {
            self.reads_since.iter_mut().for_each(|(_, reads)| *reads += 1);
        } else if self.reads_since.iter().all(|(earlier, _)| *earlier != kind) {
            self.reads_since.push((kind, 0));
        }
        let is_due = |mishap: &mut Mishap| match mishap.place {
            Place::Meant { request, reads_later } => self.reads_since.contains(&(request, reads_later)),
            place => place == Place::Counted { write, reads_later },
        };
        self.pending.extract_if(.., is_due).map(|mishap| mishap.event).collect()
    }

    fn latency(&mut self, kind: Request) -> Duration {
        let jitter = Duration::from_millis(if fastrand::u8(..8) == 0 { fastrand::u64(..1500) } else { 0 });
        if kind != Request::Read {
            self.pauses = 0;
        } else if self.last_answer.take().is_some_and(|answered| !answered.elapsed().is_zero()) {
            // A poll after a pause is slow. That makes a wait cost few requests, and keeps all clocks at one speed.
            self.pauses += 1;
            return jitter + Duration::from_secs(u64::from(10 * self.pauses).min(90));
        }
        jitter
    }
}

impl Wire {
    pub fn new(outside: &Outside, mishaps: &[Mishap], is_traced: bool) -> Self {
        Self {
            emulator: outside.emulator.clone(),
            outside: outside.clone(),
            ctrl_c: CancellationToken::new(),
            kill: CancellationToken::new(),
            traffic: Traffic { pending: mishaps.to_vec(), trace: is_traced.then(Vec::new), ..Traffic::default() }
                .into(),
        }
    }

    /// For an interruption, returns the signal that is to be sent and when.
    pub fn strike(&self, event: Event) -> Option<(&CancellationToken, Moment)> {
        let traffic = &mut *self.traffic.lock().unwrap();
        traffic.struck.push(event.clone());
        traffic.is_disturbed = true;
        match event {
            Event::Fault(effect, times) => {
                // Only Dataflow is known to deny that something exists when it does.
                let path = if matches!(effect, Effect::Refuse { status: 404, .. }) { "/jobs/" } else { "" };
                self.emulator.inject(Fault::on("", path, effect).times(times));
                traffic.first_fault.get_or_insert(self.emulator.now());
                None
            }
            Event::Meanwhile(deed) => {
                self.outside.commit(deed);
                None
            }
            Event::CtrlC(moment) => Some((&self.ctrl_c, moment)),
            Event::Kill(moment) => Some((&self.kill, moment)),
        }
    }

    /// The events that are due, the request's latency, and its index among the writes if it is one.
    fn admit(&self, request: &http::Request<Bytes>) -> (Vec<Event>, Duration, Option<usize>) {
        let (traffic, kind) = (&mut *self.traffic.lock().unwrap(), Request::of(request));
        let (events, path) = (traffic.count(kind), request.uri().path());
        let index = (kind != Request::Read).then_some(traffic.writes.len());
        if index.is_some() {
            traffic.writes.push(Write {
                request: kind,
                path: path.to_owned(),
                time: self.emulator.now(),
                answer: None,
            });
        }
        if let Some(trace) = &mut traffic.trace {
            let path = path.rsplit("/locations").next().unwrap_or_default().trim_start_matches("/us-central1");
            let query = request.uri().query().filter(|_| path.contains("/jobs")).unwrap_or_default();
            let events: String = events.iter().map(|event| format!(" <- {event:?}")).collect();
            let place = traffic.places[traffic.places.len() - 1];
            trace.push(format!("      {} {place:?} {kind:?} {path} {query}{events}", self.emulator.now()));
        }
        (events, traffic.latency(kind), index)
    }
}

#[async_trait]
impl Transport for Wire {
    async fn send(&self, request: http::Request<Bytes>, _: usize) -> Result<Response<Bytes>, TransportError> {
        let (events, latency, write) = self.admit(&request);
        let interruption = events.into_iter().fold(None, |earlier, event| self.strike(event).or(earlier));
        if !latency.is_zero() {
            sleep(latency).await;
        }
        let answer = match interruption {
            Some((_, Moment::Unsent)) => None,
            _ => self.emulator.handle(request).await,
        };
        if let Some((signal, moment)) = interruption {
            signal.cancel();
            if moment != Moment::Answered {
                std::future::pending::<()>().await;
            }
        }
        if self.kill.is_cancelled() {
            std::future::pending::<()>().await;
        }
        let traffic = &mut *self.traffic.lock().unwrap();
        traffic.last_answer = Some(Instant::now());
        if let Some((write, answer)) = write.and_then(|index| traffic.writes.get_mut(index)).zip(answer.as_ref()) {
            write.answer = answer.status().is_success().then(|| answer.body().clone());
        }
        answer.ok_or_else(|| TransportError::MaybeSent("the connection was closed".to_owned()))
    }
}
