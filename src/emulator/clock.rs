//! Emulated time: tokio's clock, scaled.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Serialize, Serializer};
use tokio::time::Instant;

const MICROS_PER_SECOND: u64 = 1_000_000;
/// The start of the year 9999. Later times have no RFC 3339 form.
const LAST_MICROS: u64 = 253_370_764_800 * MICROS_PER_SECOND;

/// An instant on the emulator's clock, to the microsecond. Arithmetic saturates.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(u64);

impl Time {
    /// The instant that many seconds later; a negative number counts as none.
    pub fn after(self, seconds: f64) -> Self {
        Self(self.0.saturating_add(micros(seconds)).min(LAST_MICROS))
    }

    pub fn before(self, seconds: f64) -> Self {
        Self(self.0.saturating_sub(micros(seconds)))
    }

    pub fn seconds_since(self, earlier: Self) -> f64 {
        self.0.saturating_sub(earlier.0) as f64 / MICROS_PER_SECOND as f64
    }

    pub fn unix_micros(self) -> u64 {
        self.0
    }

    pub(super) fn unix_minute(self) -> u64 {
        self.0 / (60 * MICROS_PER_SECOND)
    }

    pub(super) fn from_unix_minute(minute: u64) -> Self {
        Self(minute * 60 * MICROS_PER_SECOND)
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let timestamp: jiff::Timestamp = text.parse().ok()?;
        SystemTime::try_from(timestamp).ok().map(Self::from)
    }
}

fn micros(seconds: f64) -> u64 {
    (seconds * MICROS_PER_SECOND as f64).round() as u64
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(time.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros().min(LAST_MICROS.into()) as u64)
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        UNIX_EPOCH + Duration::from_micros(time.0)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_micros((*self).into()).fmt(formatter)
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

pub(super) struct Clock {
    anchor: Instant,
    at_anchor: Time,
    scale: f64,
}

impl Clock {
    pub fn new(start: Time, scale: f64) -> Self {
        Self { anchor: Instant::now(), at_anchor: start, scale }
    }

    pub fn now(&self) -> Time {
        self.at_anchor.after(self.anchor.elapsed().as_secs_f64() * self.scale)
    }

    pub fn scale(&self) -> f64 {
        self.scale
    }

    pub fn set_scale(&mut self, scale: f64) {
        *self = Self::new(self.now(), scale);
    }

    pub fn advance(&mut self, seconds: f64) {
        self.at_anchor = self.at_anchor.after(seconds);
    }
}

/// Reads the JSON form of a protobuf duration, such as `604800s`.
pub(super) fn protobuf_seconds(text: &str) -> Option<f64> {
    text.strip_suffix('s')?.parse().ok().filter(|seconds: &f64| seconds.is_finite())
}
