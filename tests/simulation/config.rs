//! The configuration of the one simulated resource, and the edits that a user makes to it.

use serde_json::{Value, json};

use crate::sources::Source;
use crate::templates::Template;

pub const PROJECT: &str = "example-project";
pub const REGIONS: [&str; 2] = ["us-central1", "europe-west1"];
pub const SUBSCRIPTION: &str = "projects/example-project/subscriptions/orders";
pub const NAMES: [&str; 3] = ["orders", "invoices", "refunds"];
/// The name of the job that a takeover replaces.
pub const LEGACY: &str = "legacy";
pub const SECRET_PARAMETER: &str = "password";
/// How each value of the write-only parameter begins.
pub const SECRET: &str = "planted-secret";
const LIMIT: &str = "parallel_replace_job_max_stop_duration=5m";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Strategy {
    #[default]
    InPlace,
    InPlaceOrDrain,
    StopAndReplace,
    /// Stop-and-replace that never cancels.
    PatientStopAndReplace,
    /// The overlap ends about when a health gate does.
    Parallel,
    /// The overlap outlasts any health gate.
    LongParallel,
    DrainAndLaunch,
    /// Drain and launch, with a seek to a snapshot that the provider takes.
    Replay,
    ReplayToTime,
    ReplayToSnapshot,
    BlueGreen,
}

impl Strategy {
    pub const ALL: [Self; 11] = [
        Self::InPlace,
        Self::InPlaceOrDrain,
        Self::StopAndReplace,
        Self::PatientStopAndReplace,
        Self::Parallel,
        Self::LongParallel,
        Self::DrainAndLaunch,
        Self::Replay,
        Self::ReplayToTime,
        Self::ReplayToSnapshot,
        Self::BlueGreen,
    ];

    pub fn seeks(self) -> bool {
        matches!(self, Self::Replay | Self::ReplayToTime | Self::ReplayToSnapshot)
    }

    /// Whether the new job starts while the old one still runs.
    pub fn overlaps(self) -> bool {
        matches!(self, Self::Parallel | Self::LongParallel | Self::BlueGreen)
    }

    /// The experiments that say how Dataflow replaces a job, if it does.
    fn replacement(self) -> &'static [&'static str] {
        match self {
            Self::StopAndReplace => &[LIMIT],
            Self::PatientStopAndReplace => &[LIMIT, "parallel_replace_job_cancel_on_drain_timeout=false"],
            Self::Parallel => &["parallel_replace_job_min_parallel_pipelines_duration=2m"],
            Self::LongParallel => &["parallel_replace_job_min_parallel_pipelines_duration=20m"],
            _ => &[],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Switch {
    Classic,
    Upsert,
    Health,
    /// Adds limits on metrics to the health gate, if there is one.
    MetricLimits,
    Rollback,
    Snapshot,
    SkipWait,
    CancelLateDrain,
    CancelOnDelete,
    CreateBeforeDestroy,
    /// A write-only parameter.
    Secret,
    /// New content at the template's path is rolled out.
    Redeploy,
    /// Too short for a Flex job to start.
    ShortTimeouts,
    /// Lets an in-place update drop the old job's state, as the message about an incompatible one suggests.
    DropState,
    AcceptLoss,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Naming {
    ByName,
    ById,
}

#[derive(Clone, Copy, Debug)]
pub enum Edit {
    /// A new revision of the pipeline.
    Release(Template),
    Use(Strategy),
    Read(Source),
    Rename(&'static str),
    Move(&'static str),
    /// Another time or snapshot for a replay to seek to.
    Retarget,
    /// Launches a job by hand, and makes it the target of an automated replacement.
    TakeOver(Naming),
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
    pub region: &'static str,
    pub revision: u32,
    pub template: Template,
    pub strategy: Strategy,
    pub source: Source,
    /// Which time or snapshot a replay names.
    pub target_number: u32,
    /// With the job's id.
    pub takeover: Option<(Naming, String)>,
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
        self.switches.sort_by_key(|switch| *switch as u8);
    }

    pub fn template_path(&self) -> String {
        self.template.path(self.has(Switch::Classic))
    }

    /// The value of `to_time` or `to_snapshot`.
    pub fn replay_target(&self) -> Option<String> {
        match self.strategy {
            Strategy::ReplayToTime => Some(format!("2019-01-01T00:{:02}:00Z", self.target_number)),
            Strategy::ReplayToSnapshot => Some(format!("projects/{PROJECT}/snapshots/named-{}", self.target_number)),
            _ => None,
        }
    }

    /// The id of the job to take over. Only an automated replacement can have one.
    pub fn takeover_target(&self) -> Option<&str> {
        self.takeover.as_ref().filter(|_| !self.strategy.replacement().is_empty()).map(|(_, id)| id.as_str())
    }

    fn experiments(&self) -> Vec<String> {
        let mut experiments: Vec<String> = self.strategy.replacement().iter().map(|&entry| entry.to_owned()).collect();
        if !experiments.is_empty() {
            if self.source == Source::ChangeStream {
                experiments.retain(|entry| entry.contains("pipelines_duration"));
                experiments.push(LIMIT.to_owned());
            }
            experiments.push(match &self.takeover {
                None => "update_strategy_parallel_job_update".to_owned(),
                Some((Naming::ByName, _)) => format!("parallel_replace_job_name={LEGACY}"),
                Some((Naming::ById, id)) => format!("parallel_replace_job_id={id}"),
            });
        }
        experiments.extend(self.has(Switch::Upsert).then(|| "create_or_update_job".to_owned()));
        experiments.sort();
        experiments
    }

    fn when(&self, switch: Switch, value: impl Into<Value>) -> Value {
        if self.has(switch) { value.into() } else { Value::Null }
    }

    fn rollout(&self) -> Value {
        let mut rollout = match self.strategy {
            Strategy::InPlaceOrDrain => json!({ "on_incompatible": "drain_and_launch" }),
            Strategy::BlueGreen => json!({ "strategy": "blue_green", "window": "1m" }),
            strategy if strategy.seeks() || strategy == Strategy::DrainAndLaunch => {
                json!({ "strategy": "drain_and_launch" })
            }
            _ => json!({}),
        };
        if self.strategy.seeks() {
            let target = if self.strategy == Strategy::ReplayToTime { "to_time" } else { "to_snapshot" };
            rollout["replay"] = json!({ "subscription": SUBSCRIPTION, target: self.replay_target() });
        }
        if self.has(Switch::Health) {
            rollout["health"] = json!({
                "period": "2m",
                "max_errors": 0,
                "max_watermark_age": self.when(Switch::MetricLimits, "10m"),
                "max_backlog_bytes": self.when(Switch::MetricLimits, 1_000_000),
            });
        }
        rollout["on_failure"] = self.when(Switch::Rollback, "rollback");
        rollout["accept_data_loss"] = self.when(Switch::AcceptLoss, true);
        rollout["snapshot_ttl"] = self.when(Switch::Snapshot, "1d");
        rollout["on_drain_timeout"] = self.when(Switch::CancelLateDrain, "cancel");
        rollout
    }

    /// The resource's block. The write-only value is ephemeral, so it differs from one `command` to the next.
    pub fn block(&self, command: u64) -> Value {
        let timeout = match self.strategy {
            _ if self.has(Switch::ShortTimeouts) => "50s",
            Strategy::LongParallel => "40m",
            _ => "20m",
        };
        let template = if self.has(Switch::Classic) { "template_gcs_path" } else { "container_spec_gcs_path" };
        json!({
            "name": self.name,
            "region": self.region,
            template: self.template_path(),
            "parameters": self.source.parameters(self.revision),
            "parameters_wo": self.when(Switch::Secret, json!({ SECRET_PARAMETER: format!("{SECRET}-{command:04}") })),
            "parameters_wo_version": self.when(Switch::Secret, 1),
            "max_workers": self.max_workers,
            "min_workers": self.min_workers,
            "worker_utilization_hint": self.hint,
            "enable_streaming_engine": self.engine.then_some(true),
            "additional_experiments": self.experiments(),
            "transform_name_mapping": self.when(Switch::DropState, json!({ "Count": "" })),
            "skip_wait_on_job_termination": self.has(Switch::SkipWait),
            "on_delete": self.when(Switch::CancelOnDelete, "cancel"),
            "on_template_change": self.when(Switch::Redeploy, "redeploy"),
            "rollout": self.rollout(),
            "timeouts": { "create": timeout, "update": timeout, "delete": "15m" },
        })
    }
}
