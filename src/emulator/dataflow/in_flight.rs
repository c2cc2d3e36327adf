//! Settings that change on a running job.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::agenda::Event;
use super::effective::Effective;
use super::job::{BASIC, Key, State, WARNING};
use super::stop::modification_failed;
use crate::emulator::alternatives::{BadInFlightBounds, InFlightPrecedence};
use crate::emulator::cloud::Cloud;
use crate::emulator::wire::{Answer, ApiError, camel_case};

const MAX_SCHEDULES: usize = 10;
/// The first is the default.
const LATENCY_TIERS: [&str; 3] = ["low_latency", "medium_latency", "high_latency"];

/// The API's `runtimeUpdatableParams`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Overrides {
    pub min_num_workers: Option<i64>,
    pub max_num_workers: Option<i64>,
    pub worker_utilization_hint: Option<f64>,
    pub latency_tier: Option<String>,
    pub schedules: Vec<Value>,
}

/// The autoscaling settings in effect.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scaling {
    pub min_workers: i64,
    pub max_workers: i64,
    pub utilization_hint: f64,
    /// `None` is the default tier.
    pub latency_tier: Option<String>,
}

/// What a launch says of the settings that can also change in flight.
fn launch_values(job: &Effective) -> Overrides {
    Overrides {
        min_num_workers: job.experiment_value("min_num_workers").and_then(|text| text.parse().ok()),
        max_num_workers: job.environment["maxWorkers"].as_i64(),
        worker_utilization_hint: job.experiment_value("worker_utilization_hint").and_then(|text| text.parse().ok()),
        latency_tier: job.experiment_value("enable_latency_tier_lightweight_update").map(str::to_owned),
        ..Overrides::default()
    }
}

impl Scaling {
    pub(super) fn of(job: &Effective, overrides: &Overrides) -> Self {
        let launched = launch_values(job);
        Self {
            min_workers: overrides.min_num_workers.or(launched.min_num_workers).unwrap_or(1),
            max_workers: overrides.max_num_workers.or(launched.max_num_workers).unwrap_or(100),
            utilization_hint: overrides.worker_utilization_hint.or(launched.worker_utilization_hint).unwrap_or(0.8),
            latency_tier: overrides.latency_tier.clone().or(launched.latency_tier),
        }
    }

    fn check_bounds(&self, job: &Effective) -> Result<(), String> {
        let limit = job.worker_limit();
        let valid = 1 <= self.min_workers && self.min_workers <= self.max_workers && self.max_workers <= limit;
        let rule = || format!("The worker bounds must satisfy 1 <= min_num_workers <= max_num_workers <= {limit}.");
        valid.then_some(()).ok_or_else(rule)
    }
}

impl Overrides {
    /// As a job reports them: each setting has its effective value, whether or not anyone has set it.
    pub(super) fn filled_in(self, job: &Effective) -> Self {
        let scaling = Scaling::of(job, &self);
        Self {
            min_num_workers: Some(scaling.min_workers),
            max_num_workers: Some(scaling.max_workers),
            worker_utilization_hint: Some(scaling.utilization_hint),
            latency_tier: scaling.latency_tier.or_else(|| Some(LATENCY_TIERS[0].to_owned())),
            schedules: self.schedules,
        }
    }
}

#[derive(Clone, Copy)]
enum Setting {
    MinWorkers,
    MaxWorkers,
    UtilizationHint,
    LatencyTier,
    Schedules,
}

/// An accepted update. A masked setting with no value is reset.
pub struct Change {
    mask: Vec<Setting>,
    values: Overrides,
}

impl Change {
    fn read(mask: &str, values: Overrides) -> Answer<Self> {
        let setting = |path: &str| match camel_case(path.trim()).strip_prefix("runtimeUpdatableParams.") {
            Some("minNumWorkers") => Ok(Setting::MinWorkers),
            Some("maxNumWorkers") => Ok(Setting::MaxWorkers),
            Some("workerUtilizationHint") => Ok(Setting::UtilizationHint),
            Some("latencyTier") => Ok(Setting::LatencyTier),
            Some("schedules") => Ok(Setting::Schedules),
            _ => {
                Err(ApiError::invalid(format!("(HEX): The update mask names a field that cannot be updated: {path}.")))
            }
        };
        if values.worker_utilization_hint.is_some_and(|hint| !(0.1..=0.9).contains(&hint)) {
            return Err(ApiError::invalid("(HEX): worker_utilization_hint must be between 0.1 and 0.9."));
        }
        if values.latency_tier.as_deref().is_some_and(|tier| !LATENCY_TIERS.contains(&tier)) {
            return Err(ApiError::invalid(format!("(HEX): latency_tier must be one of {}.", LATENCY_TIERS.join(", "))));
        }
        if values.schedules.len() > MAX_SCHEDULES {
            return Err(ApiError::invalid(format!("(HEX): A job can have at most {MAX_SCHEDULES} schedules.")));
        }
        Ok(Self { mask: mask.split(',').map(setting).collect::<Answer<_>>()?, values })
    }

    fn applied_to(&self, mut overrides: Overrides) -> Overrides {
        for setting in &self.mask {
            match setting {
                Setting::MinWorkers => overrides.min_num_workers = self.values.min_num_workers,
                Setting::MaxWorkers => overrides.max_num_workers = self.values.max_num_workers,
                Setting::UtilizationHint => overrides.worker_utilization_hint = self.values.worker_utilization_hint,
                Setting::LatencyTier => overrides.latency_tier.clone_from(&self.values.latency_tier),
                Setting::Schedules => overrides.schedules.clone_from(&self.values.schedules),
            }
        }
        overrides
    }
}

impl Cloud {
    pub fn update_in_flight(&mut self, key: Key, mask: &str, values: Overrides) -> Answer<()> {
        let change = Change::read(mask, values)?;
        let job = &self.jobs[key];
        if job.state() != State::Running {
            return Err(self.not_yet(format!("Job {} must be running for an in-flight update.", job.id)));
        }
        if !job.effective.streaming_engine {
            return Err(modification_failed(
                "In-flight updates are only supported for Streaming Engine jobs.".to_owned(),
            ));
        }
        if self.config.alternatives.bad_in_flight_bounds == BadInFlightBounds::Rejected
            && let Err(rule) =
                Scaling::of(&job.effective, &change.applied_to(job.current_overrides())).check_bounds(&job.effective)
        {
            return Err(ApiError::invalid(format!("(HEX): {rule}")));
        }
        self.schedule(self.config.durations.in_flight, key, Event::Rescale(change));
        Ok(())
    }

    pub(super) fn rescale(&mut self, key: Key, change: &Change) {
        let job = &mut self.jobs[key];
        let overrides = change.applied_to(job.current_overrides());
        let scaling = Scaling::of(&job.effective, &overrides);
        if let Err(rule) = scaling.check_bounds(&job.effective) {
            return job.say(self.now, WARNING, format!("The in-flight update was not applied. {rule}"));
        }
        let Scaling { min_workers, max_workers, utilization_hint, .. } = scaling;
        let text = format!(
            "Autoscaling is now between {min_workers} and {max_workers} workers, at utilization {utilization_hint}."
        );
        job.say(self.now, BASIC, text);
        job.overrides.push((self.now, overrides));
    }

    pub(super) fn inherit_overrides(&mut self, key: Key, old: Key) {
        let mut inherited = self.jobs[old].current_overrides();
        if self.config.alternatives.in_flight_precedence == InFlightPrecedence::Launch {
            let launched = launch_values(&self.jobs[key].effective);
            inherited.min_num_workers.take_if(|_| launched.min_num_workers.is_some());
            inherited.max_num_workers.take_if(|_| launched.max_num_workers.is_some());
            inherited.worker_utilization_hint.take_if(|_| launched.worker_utilization_hint.is_some());
            inherited.latency_tier.take_if(|_| launched.latency_tier.is_some());
        }
        self.jobs[key].overrides.push((self.now, inherited));
    }
}
