//! Arithmetic on instants that cannot overflow, and how they are shown.

use std::time::Duration;

use jiff::Timestamp;

pub fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

pub fn earlier(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_sub(by).unwrap_or(Timestamp::MIN)
}

pub fn show_time(time: Timestamp) -> String {
    format!("{time:.0}")
}
