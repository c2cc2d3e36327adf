//! `additional_experiments`, parsed once into the job's own entries and a policy in which no conflict can be written.

mod options;
mod spelling;

use std::collections::BTreeSet;
use std::time::Duration;

use self::options::Options;
pub use self::spelling::is_ours;
use crate::pipeline::job::mode::{AT_LEAST_ONCE, EXACTLY_ONCE, Mode};
use crate::pipeline::values::problem::Problem;

pub const PARALLEL_STRATEGY: &str = "update_strategy_parallel_job_update";
pub const IN_PLACE_STRATEGY: &str = "update_strategy_in_place_update";
pub const TARGET_NAME: &str = "parallel_replace_job_name";
pub const TARGET_ID: &str = "parallel_replace_job_id";
pub const OVERLAP: &str = "parallel_replace_job_min_parallel_pipelines_duration";
pub const STOP_LIMIT: &str = "parallel_replace_job_max_stop_duration";
pub const CANCEL_AT_LIMIT: &str = "parallel_replace_job_cancel_on_drain_timeout";
pub const PREALLOCATE: &str = "parallel_replace_job_preallocate_compute_resources";
pub const UPSERT: &str = "create_or_update_job";
/// The names of Beam's options that hold experiments, joined by commas.
pub const ALIASES: [&str; 5] =
    ["experiments", "experiment", "dataflowServiceOptions", "dataflow_service_options", "dataflow_service_option"];

/// How long the service lets the old job drain, and whether it then cancels it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StopLimit {
    pub after: Duration,
    /// Unset, the service cancels.
    pub cancel: Option<bool>,
}

impl StopLimit {
    pub fn cancels(self) -> bool {
        self.cancel.unwrap_or(true)
    }
}

/// A replacement that the service runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacement {
    StopFirst { limit: StopLimit, preallocate: Option<bool> },
    Parallel { overlap: Duration, limit: Option<StopLimit>, preallocate: Option<bool> },
}

impl Replacement {
    pub fn overlap(self) -> Option<Duration> {
        match self {
            Self::StopFirst { .. } => None,
            Self::Parallel { overlap, .. } => Some(overlap),
        }
    }

    pub fn limit(self) -> Option<StopLimit> {
        match self {
            Self::StopFirst { limit, .. } => Some(limit),
            Self::Parallel { limit, .. } => limit,
        }
    }

    pub fn preallocate(self) -> Option<bool> {
        let (Self::StopFirst { preallocate, .. } | Self::Parallel { preallocate, .. }) = self;
        preallocate
    }

    /// Its options as the service takes them, with durations in seconds.
    pub fn entries(self) -> Vec<String> {
        let limit = self.limit();
        [
            self.overlap().map(|overlap| format!("{OVERLAP}={}s", overlap.as_secs())),
            limit.map(|limit| format!("{STOP_LIMIT}={}s", limit.after.as_secs())),
            limit.and_then(|limit| limit.cancel).map(|cancel| format!("{CANCEL_AT_LIMIT}={cancel}")),
            self.preallocate().map(|preallocate| format!("{PREALLOCATE}={preallocate}")),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

/// Someone else's job, which a create takes over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Name(String),
    Id(String),
}

impl Target {
    pub fn entry(&self) -> String {
        match self {
            Self::Name(name) => format!("{TARGET_NAME}={name}"),
            Self::Id(id) => format!("{TARGET_ID}={id}"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    #[default]
    Unstated,
    InPlace,
    Automated {
        replacement: Replacement,
        target: Option<Target>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Experiments {
    pub policy: Policy,
    pub upsert: bool,
    pub mode: Option<Mode>,
    /// The entries that belong to the job.
    pub others: BTreeSet<String>,
    /// An automated replacement is certain, even if some of its options are not known yet.
    pub automated: bool,
}

/// Parses the entries. With `complete` false, more will be known at apply, so nothing is faulted for being absent.
pub fn parse<'a>(entries: impl IntoIterator<Item = &'a str>, complete: bool) -> (Experiments, Vec<Problem>) {
    let mut options = Options::default();
    for entry in entries.into_iter().flat_map(spelling::pasted_entries) {
        options.add(entry.trim());
    }
    options.check_combinations();
    if complete {
        options.check_omissions();
    }
    options.finish()
}
