//! The configuration of the one simulated resource, and the edits that a user makes to it.

use serde_json::{Value, json};
use terraform_provider_dataflow::emulator::{Emulator, SampleTemplate};
use terraform_provider_dataflow::pipeline::config::spec::Spec;
use terraform_provider_dataflow::pipeline::values::input::{Arguments, Input};

pub const PROJECT: &str = "example-project";
pub const REGION: &str = "us-central1";
pub const SUBSCRIPTION: &str = "projects/example-project/subscriptions/orders";
pub const NAMES: [&str; 3] = ["orders", "invoices", "refunds"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Strategy {
    #[default]
    InPlace,
    InPlaceOrDrain,
    StopAndReplace,
    /// Stop-and-replace that never cancels.
    PatientStopAndReplace,
    Parallel,
    DrainAndLaunch,
    /// Drain and launch, with a seek to a snapshot of our own.
    Replay,
    /// The same, to a named time.
    ReplayToTime,
    BlueGreen,
}

impl Strategy {
    pub const ALL: [Self; 9] = [
        Self::InPlace,
        Self::InPlaceOrDrain,
        Self::StopAndReplace,
        Self::PatientStopAndReplace,
        Self::Parallel,
        Self::DrainAndLaunch,
        Self::Replay,
        Self::ReplayToTime,
        Self::BlueGreen,
    ];

    pub fn seeks(self) -> bool {
        matches!(self, Self::Replay | Self::ReplayToTime)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Template {
    #[default]
    Good,
    Incompatible,
    FailsToLaunch,
    Crashes,
    Unhealthy,
    NeverDrains,
}

impl Template {
    pub const ALL: [Self; 6] =
        [Self::Good, Self::Incompatible, Self::FailsToLaunch, Self::Crashes, Self::Unhealthy, Self::NeverDrains];

    pub fn path(self, is_classic: bool) -> String {
        format!("gs://templates/{}/{self:?}", if is_classic { "classic" } else { "flex" })
    }

    pub fn store(self, emulator: &Emulator) {
        let traits = match self {
            Self::Good => json!({}),
            Self::Incompatible => json!({ "steps": ["Count:OtherCoder"] }),
            Self::FailsToLaunch => json!({ "failsToLaunch": true }),
            Self::Crashes => json!({ "failsAfterSeconds": 100 }),
            Self::Unhealthy => json!({ "errorMessages": ["A row was refused."] }),
            Self::NeverDrains => json!({ "neverDrains": true }),
        };
        emulator.put_template(&self.path(false), &SampleTemplate::flex().traits(traits.clone()));
        emulator.put_template(&self.path(true), &SampleTemplate::classic().traits(traits));
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Switch {
    Classic,
    Upsert,
    Health,
    Rollback,
    Snapshot,
    SkipWait,
    CancelLateDrain,
    CancelOnDelete,
    CreateBeforeDestroy,
    /// Too short for a Flex job to start.
    ShortTimeouts,
    /// Lets an in-place update drop the old job's state, as the message about an incompatible one suggests.
    DropState,
}

#[derive(Clone, Copy, Debug)]
pub enum Edit {
    /// A new revision of the pipeline.
    Release(Template),
    Use(Strategy),
    Rename(&'static str),
    MaxWorkers(Option<i64>),
    MinWorkers(Option<i64>),
    Hint(Option<f64>),
    Toggle(Switch),
    /// Back to the configuration as it was before the last plan's edits.
    Revert,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub name: &'static str,
    pub revision: u32,
    pub template: Template,
    pub strategy: Strategy,
    pub max_workers: Option<i64>,
    pub min_workers: Option<i64>,
    pub hint: Option<f64>,
    /// Whether Streaming Engine is asked for, and not just implied by other arguments.
    pub engine: bool,
    pub switches: Vec<Switch>,
}

impl Config {
    pub fn has(&self, switch: Switch) -> bool {
        self.switches.contains(&switch)
    }

    pub fn set(&mut self, switch: Switch, is_on: bool) {
        self.switches.retain(|other| *other != switch);
        self.switches.extend(is_on.then_some(switch));
    }

    pub fn template_path(&self) -> String {
        self.template.path(self.has(Switch::Classic))
    }

    pub fn spec(&self) -> Spec {
        let (spec, problems) = Spec::read(&arguments(&self.json()));
        assert!(!problems.iter().any(|problem| problem.is_error()), "{self:?} is invalid: {problems:?}");
        spec
    }

    pub fn spec_after(&self, prior: &Self) -> Spec {
        self.spec().after(&arguments(&prior.json()))
    }

    fn json(&self) -> Value {
        const AUTOMATED: &str = "update_strategy_parallel_job_update";
        const LIMIT: &str = "parallel_replace_job_max_stop_duration=5m";
        let when = |switch, value: Value| if self.has(switch) { value } else { Value::Null };
        let (mut experiments, mut rollout) = match self.strategy {
            Strategy::InPlace => (vec![], json!({})),
            Strategy::InPlaceOrDrain => (vec![], json!({ "on_incompatible": "drain_and_launch" })),
            Strategy::StopAndReplace => (vec![AUTOMATED, LIMIT], json!({})),
            Strategy::PatientStopAndReplace => {
                (vec![AUTOMATED, LIMIT, "parallel_replace_job_cancel_on_drain_timeout=false"], json!({}))
            }
            Strategy::Parallel => {
                (vec![AUTOMATED, "parallel_replace_job_min_parallel_pipelines_duration=2m"], json!({}))
            }
            Strategy::BlueGreen => (vec![], json!({ "strategy": "blue_green", "window": "1m" })),
            _ => (vec![], json!({ "strategy": "drain_and_launch" })),
        };
        experiments.extend(self.has(Switch::Upsert).then_some("create_or_update_job"));
        if self.strategy.seeks() {
            let time = format!("2019-01-01T00:{:02}:00Z", self.revision);
            let time = (self.strategy == Strategy::ReplayToTime).then_some(time);
            rollout["replay"] = json!({ "subscription": SUBSCRIPTION, "to_time": time });
        }
        rollout["health"] = when(Switch::Health, json!({ "period": "2m", "max_errors": 0 }));
        rollout["on_failure"] = when(Switch::Rollback, json!("rollback"));
        rollout["snapshot_ttl"] = when(Switch::Snapshot, json!("1d"));
        rollout["on_drain_timeout"] = when(Switch::CancelLateDrain, json!("cancel"));
        let timeout = if self.has(Switch::ShortTimeouts) { "50s" } else { "20m" };
        let template = if self.has(Switch::Classic) { "template_gcs_path" } else { "container_spec_gcs_path" };
        json!({
            "name": self.name,
            template: self.template_path(),
            "parameters": { "revision": self.revision, "input": SUBSCRIPTION },
            "max_workers": self.max_workers,
            "min_workers": self.min_workers,
            "worker_utilization_hint": self.hint,
            "enable_streaming_engine": self.engine.then_some(true),
            "additional_experiments": experiments,
            "transform_name_mapping": when(Switch::DropState, json!({ "Count": "" })),
            "skip_wait_on_job_termination": self.has(Switch::SkipWait),
            "on_delete": when(Switch::CancelOnDelete, json!("cancel")),
            "rollout": rollout,
            "timeouts": { "create": timeout, "update": timeout, "delete": "15m" },
        })
    }
}

fn input(value: &Value) -> Option<Input> {
    Some(match value {
        Value::Null => return None,
        Value::String(text) => Input::Text(text.clone()),
        Value::Bool(_) | Value::Number(_) => Input::Text(value.to_string()),
        Value::Array(items) => Input::List(items.iter().filter_map(input).collect()),
        Value::Object(_) => Input::Map(arguments(value)),
    })
}

fn arguments(object: &Value) -> Arguments {
    object.as_object().unwrap().iter().filter_map(|(name, value)| Some((name.clone(), input(value)?))).collect()
}
