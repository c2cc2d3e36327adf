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
    let seconds = total_seconds(&text).ok_or("is not a number followed by a unit")?;
    if seconds > LONGEST.as_secs_f64() {
        return Err("is longer than a year");
    }
    // Rounding to milliseconds first drops the float's error, which would make `1.1h` a second too long.
    Ok(Duration::from_secs(((seconds * 1000.0).round() as u64).div_ceil(1000)))
}

/// Asks humantime only for the units, because it reports a fraction such as `0.333h` as an overflow.
fn total_seconds(mut text: &str) -> Option<f64> {
    let is_numeric = |letter: char| letter.is_ascii_digit() || letter == '.';
    let mut seconds = 0.0;
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(|letter| !is_numeric(letter))?);
        let (unit, rest) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
        let unit = humantime::parse_duration(&format!("1{}", unit.trim())).ok()?;
        seconds += number.parse::<f64>().ok()? * unit.as_secs_f64();
        text = rest;
    }
    Some(seconds)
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
