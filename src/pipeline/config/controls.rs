//! The arguments that say how changes roll out and how the job stops. Editing them restarts nothing.

use std::time::Duration;

use jiff::Timestamp;

use super::experiments::{Experiments, Policy, Replacement, Target};
use crate::pipeline::job::settings::short_hash;
use crate::pipeline::job::source::Source;
use crate::pipeline::values::duration::{self, HOUR, MINUTE};
use crate::pipeline::values::forms;
use crate::pipeline::values::input::{Input, Reader};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::rejection::Rejection;

/// A sample is taken each minute and reaches Cloud Monitoring up to seven minutes late, and two may be missing.
pub const METRIC_PATIENCE: Duration = Duration::from_secs(10 * 60);
const LONGEST_SNAPSHOT_TTL: Duration = Duration::from_secs(30 * 24 * 3600);
/// One more must still fit in a list of messages.
const MOST_ERRORS: u64 = 99_999;
const START_ALLOWANCE: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Debug, PartialEq)]
pub enum Strategy {
    InPlace { drain_if_incompatible: bool },
    Automated(Replacement),
    DrainAndLaunch { replay: Option<Replay> },
    BlueGreen { window: Duration },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Replay {
    /// A name or a full resource name, as are snapshots.
    pub subscription: String,
    pub to: Option<SeekTarget>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SeekTarget {
    Snapshot(String),
    Time(Timestamp),
}

impl Replay {
    /// Identifies a named target, so that it is used only once.
    pub fn mark(&self) -> Option<String> {
        let last_segment = |name: &str| name.rsplit('/').next().unwrap_or_default().to_owned();
        let target = match self.to.as_ref()? {
            SeekTarget::Snapshot(name) => last_segment(name),
            SeekTarget::Time(time) => time.to_string(),
        };
        Some(short_hash([last_segment(&self.subscription).as_str(), &target]))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    pub period: Duration,
    pub max_watermark_age: Option<Duration>,
    pub max_backlog_bytes: Option<u64>,
    pub max_backlog_elements: Option<u64>,
    pub max_errors: Option<u64>,
}

impl Health {
    pub fn limits_metrics(&self) -> bool {
        self.max_watermark_age.is_some() || self.max_backlog_bytes.is_some() || self.max_backlog_elements.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnTemplateChange {
    Warn,
    Redeploy,
    Ignore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    Drain,
    Cancel,
    Prevent,
    Abandon,
}

/// What becomes of a drain that the provider asked for, once it has outlasted the timeout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDrainTimeout {
    Fail,
    Cancel,
    /// The draining job is updated in place to the new release, which may be able to finish the drain.
    Update,
}

pub const DELETION_POLICIES: [&str; 3] = ["DELETE", "PREVENT", "ABANDON"];

#[derive(Clone, Debug, PartialEq)]
pub struct Controls {
    pub strategy: Strategy,
    /// The strategy's kind or options wait on a value that is not known until apply.
    pub strategy_unknown: bool,
    /// Whatever the unknown values turn out to be, the strategy can start a job afresh.
    pub replaces_freely: bool,
    pub upsert: bool,
    /// A first launch is left out if a job of that name already runs the configuration.
    pub adopts: bool,
    pub target: Option<Target>,
    /// What the job reads, if the configuration says.
    pub source: Option<Source>,
    pub accepts_data_loss: bool,
    pub rollback: bool,
    pub on_drain_timeout: OnDrainTimeout,
    pub snapshot_ttl: Option<Duration>,
    pub health: Option<Health>,
    pub skip_wait: bool,
    pub deletion: Deletion,
    pub on_template_change: OnTemplateChange,
    /// `on_template_change` is not known until apply, and may turn out to be `redeploy`.
    pub may_redeploy: bool,
    pub create_timeout: Duration,
    pub update_timeout: Duration,
    pub delete_timeout: Duration,
}

impl Controls {
    pub fn read(reader: &mut Reader, experiments: &Experiments, experiments_complete: bool) -> Self {
        let strategy = read_strategy(reader, experiments);
        let health = read_health(reader);
        let snapshot_ttl = reader.parsed("rollout.snapshot_ttl", snapshot_ttl);
        let on_delete = reader.choice("on_delete", &["drain", "cancel"]);
        let deletion = match (reader.choice("deletion_policy", &DELETION_POLICIES), on_delete) {
            (Some("PREVENT"), _) => Deletion::Prevent,
            (Some("ABANDON"), _) => Deletion::Abandon,
            (_, Some("cancel")) => Deletion::Cancel,
            _ => Deletion::Drain,
        };
        let on_template_change = match reader.choice("on_template_change", &["warn", "redeploy", "ignore"]) {
            Some("redeploy") => OnTemplateChange::Redeploy,
            Some("ignore") => OnTemplateChange::Ignore,
            _ => OnTemplateChange::Warn,
        };
        let target = match &experiments.policy {
            Policy::Automated { target, .. } => target.clone(),
            Policy::Unstated | Policy::InPlace => None,
        };
        let ignores_existing = reader.flag("create_ignore_already_exists");
        let upsert = ignores_existing || experiments.upsert;
        let on_drain_timeout = match reader.choice("rollout.on_drain_timeout", &["fail", "cancel", "update"]) {
            Some("cancel") => OnDrainTimeout::Cancel,
            Some("update") => OnDrainTimeout::Update,
            _ => OnDrainTimeout::Fail,
        };
        let gate = health.as_ref().map_or(Duration::ZERO, |health| health.period + METRIC_PATIENCE);
        let handover = strategy.handover_allowance();
        let takeover = if upsert || target.is_some() { handover } else { Duration::ZERO };
        let is_ours = matches!(strategy, Strategy::DrainAndLaunch { .. } | Strategy::BlueGreen { .. });
        Self {
            strategy_unknown: reader.is_unknown("rollout.strategy") || !(is_ours || experiments_complete),
            replaces_freely: is_ours || experiments.automated,
            strategy,
            upsert,
            adopts: ignores_existing && !experiments.upsert,
            target,
            source: reader.choice("rollout.source", &Source::ALL.map(Source::name)).and_then(Source::named),
            accepts_data_loss: reader.flag("rollout.accept_data_loss"),
            rollback: reader.choice("rollout.on_failure", &["fail", "rollback"]) == Some("rollback"),
            on_drain_timeout,
            snapshot_ttl,
            health,
            skip_wait: reader.flag("skip_wait_on_job_termination"),
            deletion,
            on_template_change,
            may_redeploy: reader.is_unknown("on_template_change"),
            create_timeout: timeout(reader, "create").unwrap_or(START_ALLOWANCE + takeover + gate),
            update_timeout: timeout(reader, "update").unwrap_or(START_ALLOWANCE + handover + gate),
            delete_timeout: timeout(reader, "delete").unwrap_or(HOUR),
        }
    }

    pub fn replay(&self) -> Option<&Replay> {
        if let Strategy::DrainAndLaunch { replay } = &self.strategy { replay.as_ref() } else { None }
    }

    pub fn has_named_seek(&self) -> bool {
        self.replay().is_some_and(|replay| replay.to.is_some())
    }

    pub fn replacement(&self) -> Option<Replacement> {
        if let Strategy::Automated(replacement) = self.strategy { Some(replacement) } else { None }
    }

    pub fn drains_if_incompatible(&self) -> bool {
        self.strategy == Strategy::InPlace { drain_if_incompatible: true }
    }
}

impl Strategy {
    /// How long the old job may take to hand over, beyond the new one's start.
    fn handover_allowance(&self) -> Duration {
        match self {
            Self::InPlace { drain_if_incompatible: false } => Duration::ZERO,
            Self::InPlace { drain_if_incompatible: true } | Self::DrainAndLaunch { .. } => 30 * MINUTE,
            Self::Automated(replacement) => {
                replacement.overlap().unwrap_or_default() + replacement.limit().map_or(HOUR, |limit| limit.after)
            }
            Self::BlueGreen { window } => 2 * *window + METRIC_PATIENCE + 30 * MINUTE,
        }
    }
}

pub fn timeout(reader: &mut Reader, operation: &str) -> Option<Duration> {
    let path = format!("timeouts.{operation}");
    let timeout = reader.duration(&path)?;
    if timeout.is_zero() {
        reader.report(Rejection::new("leaves no time", "Allow some time, such as `30m`.").at(&path, "0s"));
    }
    Some(timeout)
}

pub fn snapshot_ttl(text: &str) -> Result<Duration, Rejection> {
    match duration::parse(text) {
        Ok(ttl) if !ttl.is_zero() && ttl <= LONGEST_SNAPSHOT_TTL => Ok(ttl),
        Ok(_) => Err(Rejection::new("is outside Dataflow's range", "Keep a snapshot for `1s` to `30d`.")),
        Err(why) => Err(Rejection::new(why, duration::HOW_TO_WRITE)),
    }
}

fn read_strategy(reader: &mut Reader, experiments: &Experiments) -> Strategy {
    let named = reader.choice("rollout.strategy", &["drain_and_launch", "blue_green"]);
    let drain_if_incompatible =
        reader.choice("rollout.on_incompatible", &["fail", "drain_and_launch"]) == Some("drain_and_launch");
    let window = reader.duration("rollout.window");
    let replay = read_replay(reader);
    let strategy = match (named, &experiments.policy) {
        (Some("blue_green"), _) => Strategy::BlueGreen { window: window.unwrap_or_default() },
        (Some(_), _) => Strategy::DrainAndLaunch { replay },
        (None, Policy::Automated { replacement, .. }) => Strategy::Automated(*replacement),
        (None, _) => Strategy::InPlace { drain_if_incompatible },
    };
    if named.is_none() && reader.is_set("rollout.strategy") {
        return strategy;
    }
    if let Some(name) = named.filter(|_| experiments.automated || experiments.policy != Policy::Unstated) {
        reader.report(
            Problem::error("rollout.strategy", "Strategy is chosen twice")
                .cause(format!("`rollout.strategy` is `{name}`, but `additional_experiments` chooses a strategy too."))
                .fix("Remove `strategy`, or remove the `update_strategy_*` and `parallel_replace_job_*` entries."),
        );
    }
    // A block that is itself unknown may turn out to be absent.
    let is_present = |reader: &Reader, path| reader.get(path).is_some_and(|value| *value != Input::Unknown);
    if named != Some("drain_and_launch") && is_present(reader, "rollout.replay") {
        reader.report(
            Problem::error("rollout.replay", "Replay needs a gap between the jobs")
                .cause("A seek is safe only while no job reads the subscription, and this strategy leaves no such gap.")
                .fix("Set `strategy = \"drain_and_launch\"`, or remove `replay`."),
        );
    }
    if named == Some("blue_green") && !reader.is_set("rollout.window") {
        reader.report(
            Problem::error("rollout.strategy", "Blue-green needs the window length")
                .cause("The old job is drained once the new one has seen a whole window, so its length must be known.")
                .fix("Set `window` to the pipeline's longest window, such as `5m`, or to `0s` if it has none."),
        );
    }
    if named != Some("blue_green") && window.is_some() {
        reader.report(
            Problem::warning("rollout.window", "Window has no effect")
                .cause("`window` applies only to the `blue_green` strategy.")
                .fix("Set `strategy = \"blue_green\"`, or remove `window`."),
        );
    }
    strategy
}

fn require(reader: &mut Reader, block: &str, name: &str, example: &str) {
    if reader.is_set(block) && !reader.is_set(&format!("{block}.{name}")) {
        reader.report(
            Problem::error(block, format!("Missing {block}.{name}"))
                .cause(format!("`{block}` has no `{name}`."))
                .fix(format!("Add one, such as `{name} = \"{example}\"`.")),
        );
    }
}

fn read_replay(reader: &mut Reader) -> Option<Replay> {
    require(reader, "rollout.replay", "subscription", "projects/PROJECT/subscriptions/NAME");
    let subscription = reader.parsed("rollout.replay.subscription", |text| pubsub_name(text, "subscriptions"));
    let snapshot = reader.parsed("rollout.replay.to_snapshot", |text| pubsub_name(text, "snapshots"));
    let time = reader.parsed("rollout.replay.to_time", |text| {
        text.parse::<Timestamp>()
            .map_err(|_| Rejection::new("is not a time with a UTC offset", "Write it like `2027-01-31T22:00:00Z`."))
    });
    if snapshot.is_some() && time.is_some() {
        reader.report(
            Problem::error("rollout.replay.to_time", "Replay has two targets")
                .cause("`to_snapshot` and `to_time` both say where to seek.")
                .fix("Remove one of them."),
        );
    }
    Some(Replay { subscription: subscription?, to: snapshot.map(SeekTarget::Snapshot).or(time.map(SeekTarget::Time)) })
}

fn pubsub_name(text: &str, collection: &str) -> Result<String, Rejection> {
    let is_id = |id: &str| {
        id.starts_with(|first: char| first.is_ascii_alphabetic())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~+%".contains(&byte))
    };
    match text.split('/').collect::<Vec<_>>()[..] {
        [id] if is_id(id) => Ok(text.to_owned()),
        ["projects", project, kind, id] if !project.is_empty() && kind == collection && is_id(id) => {
            Ok(text.to_owned())
        }
        _ => Err(Rejection::new(
            format!("does not name one of Pub/Sub's {collection}"),
            format!("Write `NAME` or `projects/PROJECT/{collection}/NAME`."),
        )),
    }
}

fn read_health(reader: &mut Reader) -> Option<Health> {
    require(reader, "rollout.health", "period", "10m");
    let limits = Health {
        period: Duration::ZERO,
        max_watermark_age: reader.duration("rollout.health.max_watermark_age"),
        max_backlog_bytes: reader.count("rollout.health.max_backlog_bytes"),
        max_backlog_elements: reader.count("rollout.health.max_backlog_elements"),
        max_errors: reader.parsed("rollout.health.max_errors", |text| forms::count(text, 0, MOST_ERRORS)),
    };
    Some(Health { period: reader.duration("rollout.health.period")?, ..limits })
}
