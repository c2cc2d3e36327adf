//! What the scenarios of the strategies share: each strategy as it is typed, and ways to read the request log.

use crate::support::*;

pub const PARALLEL: &str = "update_strategy_parallel_job_update";
pub const IN_PLACE: &str = "update_strategy_in_place_update";
pub const UPSERT: &str = "create_or_update_job";
pub const STOP_30M: &str = "parallel_replace_job_max_stop_duration=30m";
pub const OVERLAP_10M: &str = "parallel_replace_job_min_parallel_pipelines_duration=10m";
pub const SENT_STOP: &str = "parallel_replace_job_max_stop_duration=1800s";
pub const SENT_OVERLAP: &str = "parallel_replace_job_min_parallel_pipelines_duration=600s";
pub const DRAIN_AND_LAUNCH: &str = "strategy = \"drain_and_launch\"";
pub const BLUE_GREEN: &str = "strategy = \"blue_green\"\nwindow = \"5m\"";
pub const ENGINE: &str = "enable_streaming_engine = true";
/// For a wait that is meant to run out. It is real time, and ample for the steps before that wait.
pub const SHORT_TIMEOUTS: &str = "timeouts {\nupdate = \"5s\"\ndelete = \"5s\"\n}";

pub fn experiments(entries: &[&str]) -> String {
    format!("additional_experiments = {entries:?}")
}

pub fn block(name: &str, lines: &[&str]) -> String {
    format!("{name} {{\n{}\n}}", lines.join("\n"))
}

pub fn rollout(lines: &[&str]) -> String {
    block("rollout", lines)
}

/// Declares each test once for each kind of template, from a function that takes the kind.
macro_rules! for_both_kinds {
    ($($scenario:ident),+ $(,)?) => {
        mod flex {
            $(#[test] fn $scenario() { super::$scenario(crate::support::Kind::Flex) })+
        }
        mod classic {
            $(#[test] fn $scenario() { super::$scenario(crate::support::Kind::Classic) })+
        }
    };
}
pub(crate) use for_both_kinds;

/// One job resource in a world of its own.
pub struct Pipeline {
    world: World,
    pub kind: Kind,
}

impl std::ops::Deref for Pipeline {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Pipeline {
    pub fn new(kind: Kind) -> Self {
        Self { world: World::new(), kind }
    }

    /// A pipeline whose first job runs.
    #[track_caller]
    pub fn running(kind: Kind, template: &str, lines: &[&str]) -> Self {
        let pipeline = Self::new(kind);
        pipeline.set(template, lines).apply().ok();
        pipeline
    }

    /// Writes the configuration, and forgets the requests so far.
    pub fn set(&self, template: &str, lines: &[&str]) -> &Self {
        self.job_from(self.kind, template, &lines.join("\n"));
        self.clear_requests();
        self
    }

    /// The requests that changed something since the last `set`, one word each.
    pub fn steps(&self) -> Vec<&'static str> {
        self.changes().iter().filter(|request| request.status.is_none_or(|status| status < 400)).map(step).collect()
    }

    /// The experiments of the last launch, sorted.
    pub fn sent_experiments(&self) -> Vec<String> {
        let mut sent: Vec<String> = self.last_launch().experiments().into_iter().map(str::to_owned).collect();
        sent.sort();
        sent
    }

    #[track_caller]
    pub fn assert_sent(&self, update: bool, entries: &[&str]) {
        let mut entries = entries.to_vec();
        entries.sort();
        assert_eq!(self.sent_experiments(), entries);
        assert_eq!(self.last_launch().update, update, "the launch's `update`");
    }

    /// Asserts that state tracks the only job, which runs that template, and that nothing is left to do.
    #[track_caller]
    pub fn assert_settled_on(&self, name: &str) -> JobReport {
        let job = self.tracked_job();
        assert_eq!(job.launch.template, template(self.kind, name));
        assert_eq!(self.attribute("other_job_ids"), json!([]));
        self.plan().is_empty();
        job
    }

    /// Starts an apply, and ends it while the request that `fault` matches has no answer.
    #[track_caller]
    pub fn cut_short(&self, fault: Fault, cut: Cut) -> Run {
        self.inject(fault);
        let apply = self.spawn_apply();
        self.wait_for_faults();
        match cut {
            Cut::Interrupt => apply.interrupt(),
            Cut::Kill => apply.kill(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    Interrupt,
    Kill,
}

/// The service acts on the request, and never answers.
pub const UNANSWERED: Effect = Effect::HangAfter { seconds: None };

fn step(request: &LoggedRequest) -> &'static str {
    let requested = request.body["requestedState"].as_str();
    match (request.method.as_str(), request.path.as_str()) {
        _ if request.body["validateOnly"] == true || request.query.contains("validateOnly=true") => "rehearse",
        _ if request.is_launch() => "launch",
        _ if requested == Some("JOB_STATE_CANCELLED") => "cancel",
        _ if requested.is_some() => "drain",
        _ if request.query.contains("updateMask") => "rescale",
        (_, path) if path.ends_with(":seek") => "seek",
        (_, path) if path.ends_with(":snapshot") => "snapshot job",
        ("PUT", path) if path.contains("/snapshots/") => "snapshot subscription",
        ("DELETE", path) if path.contains("/snapshots/") => "delete snapshot",
        _ => panic!("an unexpected request: {request:?}"),
    }
}

/// Emulated seconds from one job's entering a state to another's.
#[track_caller]
pub fn seconds_between(first: (&JobReport, State), second: (&JobReport, State)) -> f64 {
    let micros = |(job, state): (&JobReport, State)| job.entered(state).expect("the state was entered").unix_micros();
    (micros(second) as f64 - micros(first) as f64) / 1e6
}
