//! Durations as people type and read them.

use std::time::Duration;

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);

/// Keeps every sum of deadlines far from overflow.
const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

/// Parses `90s`, `1.5h`, `1h30m` or `2d`, rounding up to whole seconds. The error completes "The duration …".
pub fn parse(text: &str) -> Result<Duration, &'static str> {
    // Lower case first: to humantime, `30M` is thirty months.
    let text = text.trim().to_lowercase();
    if text.is_empty() {
        return Err("is empty");
    }
    if text.starts_with('-') {
        return Err("is negative");
    }
    if text.ends_with(|last: char| last.is_ascii_digit()) {
        return Err("has no unit");
    }
    match humantime::parse_duration(&text) {
        Ok(duration) if duration <= LONGEST => {
            Ok(Duration::from_secs(duration.as_secs() + u64::from(duration.subsec_nanos() > 0)))
        }
        Ok(_) | Err(humantime::DurationError::NumberOverflow) => Err("is longer than a year"),
        Err(_) => Err("is not a number followed by a unit"),
    }
}

pub const HOW_TO_WRITE: &str = "Write a number and a unit, such as `90s`, `30m`, `1h30m` or `2d`.";

/// `1h30m`, `45s`, `0s`.
pub fn show(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let parts = [(seconds / 3600, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')];
    let text: String =
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, unit)| format!("{count}{unit}")).collect();
    if text.is_empty() { "0s".to_owned() } else { text }
}
