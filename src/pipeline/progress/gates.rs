//! Verdicts over Cloud Monitoring's samples, which come late and sometimes not at all. Missing data never passes.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::pipeline::config::controls::Health;
use crate::pipeline::values::duration::show;
use crate::pipeline::values::time::{earlier, show_time};

pub const WATERMARK_AGE: &str = "data_watermark_age";
pub const BACKLOG_BYTES: &str = "backlog_bytes";
pub const BACKLOG_ELEMENTS: &str = "backlog_elements";
pub const SAMPLE_INTERVAL: Duration = Duration::from_secs(60);

/// The newest sample of one series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub time: Timestamp,
    pub value: f64,
}

impl Reading {
    /// No age or backlog is negative, so such a sample can only mean "not known".
    fn is_measured(&self) -> bool {
        self.value >= 0.0
    }
}

/// The sum over a metric's series, one for each stage, as of the oldest of their newest samples.
pub fn total(series: impl IntoIterator<Item = Reading>) -> Option<Reading> {
    let sum = |sum: Reading, next: Reading| Reading { time: sum.time.min(next.time), value: sum.value + next.value };
    series.into_iter().filter(Reading::is_measured).reduce(sum)
}

pub struct Limit {
    pub metric: &'static str,
    argument: &'static str,
    most: f64,
}

pub fn limits(health: &Health) -> Vec<Limit> {
    [
        (WATERMARK_AGE, "max_watermark_age", health.max_watermark_age.map(|age| age.as_secs())),
        (BACKLOG_BYTES, "max_backlog_bytes", health.max_backlog_bytes),
        (BACKLOG_ELEMENTS, "max_backlog_elements", health.max_backlog_elements),
    ]
    .into_iter()
    .filter_map(|(metric, argument, most)| Some(Limit { metric, argument, most: most? as f64 }))
    .collect()
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Fail(String),
    /// No sample is recent enough to judge by.
    Missing,
}

impl Limit {
    /// A new job may need the period to catch up, so it is judged by a sample from the period's last minute or later.
    pub fn judge(&self, reading: Option<Reading>, period_end: Timestamp) -> Verdict {
        let show_value = |value: f64| match self.metric {
            WATERMARK_AGE => show(Duration::from_secs(value as u64)),
            _ => format!("{value:.0}"),
        };
        match reading.filter(|reading| reading.is_measured() && reading.time >= earlier(period_end, SAMPLE_INTERVAL)) {
            None => Verdict::Missing,
            Some(reading) if reading.value <= self.most => Verdict::Pass,
            Some(reading) => Verdict::Fail(format!(
                "its {} was {} at {}, above `{}` of {}",
                self.metric,
                show_value(reading.value),
                show_time(reading.time),
                self.argument,
                show_value(self.most)
            )),
        }
    }

    pub fn missing(&self) -> String {
        format!("Cloud Monitoring has no recent {} for it, so `{}` cannot be shown to hold", self.metric, self.argument)
    }
}

/// The end of the first window that a job started at `start` sees whole. Fixed windows are aligned to the epoch.
pub fn first_complete_window_end(start: Timestamp, window: Duration) -> Timestamp {
    let length = window.as_secs() as i64;
    if length == 0 {
        return start;
    }
    let start_second = start.as_second() + i64::from(start.subsec_nanosecond() > 0);
    let first_start = (start_second + length - 1).div_euclid(length) * length;
    Timestamp::from_second(first_start + length).unwrap_or(Timestamp::MAX)
}

/// What shows that a job's workers have begun to work. RUNNING comes before they start, and they may never.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkEvidence {
    /// When the job logged that they had. One that an update made may not log it.
    pub message: Option<Timestamp>,
    pub watermark_ages: Vec<Reading>,
    /// Why the messages or the metrics could not be read.
    pub unreadable: Vec<String>,
}

impl WorkEvidence {
    pub fn working_since(&self) -> Option<Timestamp> {
        // A job that has no watermark yet may report an age of zero.
        self.message.or(self.watermark_ages.iter().find(|age| age.value > 0.0).map(|age| age.time))
    }
}

/// The samples of a watermark's age that can be believed. A first age of zero may only mean that there is none yet.
pub fn trusted_ages(series: &[Vec<Reading>], working_since: Timestamp) -> Vec<Reading> {
    let mut ages: Vec<Reading> =
        series.iter().flatten().copied().filter(|age| age.is_measured() && age.time >= working_since).collect();
    ages.sort_by_key(|age| age.time);
    ages.split_off(usize::from(ages.first().is_some_and(|first| first.value == 0.0)))
}

/// A metric's newest value since the workers began, summed over the job's stages.
pub fn newest(metric: &str, series: &[Vec<Reading>], working_since: Timestamp) -> Option<Reading> {
    match metric {
        WATERMARK_AGE => trusted_ages(series, working_since).pop(),
        _ => total(series.iter().filter_map(|stage| stage.iter().copied().rfind(Reading::is_measured)))
            .filter(|sum| sum.time >= working_since),
    }
}

/// The event time that a job had reached when its watermark's age was sampled.
pub fn watermark(age: Reading) -> Option<Timestamp> {
    let age = Some(age).filter(Reading::is_measured)?;
    age.time.checked_sub(SignedDuration::try_from_secs_f64(age.value).ok()?).ok()
}
