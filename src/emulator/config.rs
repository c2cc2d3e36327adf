//! What a user of the emulator can choose.

use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::alternatives::{Alternatives, MetricLateness};

pub(super) const DAY: f64 = 86_400.0;
/// The most seconds that Google allows a Monitoring sample to take.
const LONGEST_METRIC_DELAY: f64 = 420.0;

/// How an emulator starts.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Emulated seconds for each second of tokio's clock. 0 stands still.
    pub time_scale: f64,
    /// Serves `gs://BUCKET/PATH` from `BUCKET/PATH` in this folder.
    pub templates: Option<PathBuf>,
    pub seed: u64,
    /// The first instant; the present if unset. With a seed, it makes job ids repeatable.
    pub start: Option<SystemTime>,
    pub config: Config,
}

impl Default for Settings {
    fn default() -> Self {
        Self { time_scale: 1.0, templates: None, seed: 0, start: None, config: Config::default() }
    }
}

/// What can change while the emulator runs.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Config {
    pub alternatives: Alternatives,
    pub durations: Durations,
    pub quotas: Quotas,
    pub access: Access,
    /// Unscaled seconds that each Google request takes.
    pub latency: f64,
    pub log_requests: bool,
    /// The share of Monitoring samples that never appear.
    pub missing_samples: f64,
    /// Regions to treat as real, beside the built-in list.
    pub extra_regions: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            alternatives: Alternatives::default(),
            durations: Durations::default(),
            quotas: Quotas::default(),
            access: Access::default(),
            latency: 0.0,
            log_requests: true,
            missing_samples: 0.1,
            extra_regions: Vec::new(),
        }
    }
}

impl Config {
    /// Seconds until a Monitoring sample can be read.
    pub fn metric_delay(&self) -> f64 {
        match self.alternatives.metric_lateness {
            MetricLateness::Usual => self.durations.metric_delay,
            MetricLateness::Longest => self.durations.metric_delay.max(LONGEST_METRIC_DELAY),
        }
    }
}

/// Emulated seconds. A change applies to steps that begin after it.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Durations {
    /// A Flex job's time in the launcher.
    pub queued: f64,
    pub pending: f64,
    /// From RUNNING until workers process data.
    pub worker_start: f64,
    pub drain: f64,
    pub cancel: f64,
    pub pause: f64,
    /// Until an in-flight update takes effect.
    pub in_flight: f64,
    pub snapshot: f64,
    /// A batch job's time in RUNNING.
    pub batch: f64,
    /// From FAILED until the message that says why.
    pub failure_message: f64,
    /// Until a Monitoring sample can be read, when samples are no later than usual.
    pub metric_delay: f64,
    /// Until a new job is listed, when lists are late.
    pub list_lag: f64,
    /// The least time between the starts of a job and of its automated replacement under the same name.
    pub replacement_gap: f64,
    /// Until an ended job is forgotten.
    pub retention: f64,
}

impl Default for Durations {
    fn default() -> Self {
        Self {
            queued: 60.0,
            pending: 30.0,
            worker_start: 45.0,
            drain: 126.0,
            cancel: 84.0,
            pause: 30.0,
            in_flight: 10.0,
            snapshot: 60.0,
            batch: 230.0,
            failure_message: 30.0,
            metric_delay: 120.0,
            list_lag: 30.0,
            replacement_gap: 120.0,
            retention: 30.0 * DAY,
        }
    }
}

/// Each is unlimited while unset. A minute is an emulated one.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Quotas {
    pub launches_per_minute: Option<usize>,
    /// Stop requests and in-flight updates.
    pub updates_per_minute: Option<usize>,
    /// Reads of jobs, messages and metrics.
    pub monitoring_per_minute: Option<usize>,
    pub concurrent_jobs: Option<usize>,
}

impl Quotas {
    /// What a new Google Cloud project gets.
    pub const GOOGLE: Self = Self {
        launches_per_minute: Some(60),
        updates_per_minute: Some(60),
        monitoring_per_minute: Some(15_000),
        concurrent_jobs: Some(25),
    };
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Access {
    /// Denies every call that would change something.
    pub read_only: bool,
    /// IAM permissions to deny, such as `dataflow.jobs.cancel`.
    pub denied: Vec<String>,
    /// APIs that are switched off: `pubsub.googleapis.com` for every project, or `PROJECT/pubsub.googleapis.com`.
    pub disabled_services: Vec<String>,
    /// The bearer token that every Google request must carry.
    pub token: Option<String>,
}
