//! A plan in words, derived from its steps: what will happen, why, what it risks, and how long it may take.
//!
//! The words name no value but durations, so that nothing sensitive can reach them.

use std::time::Duration;

use super::action::Action;
use super::changes::is_updatable;
use super::losses;
use super::planner::{Plan, Resumption};
use super::risks;
use super::steps::{Side, Start, Step, launch_in, stages, steps};
use crate::pipeline::config::controls::{Controls, Deletion, OnDrainTimeout, SeekTarget};
use crate::pipeline::config::experiments::Replacement;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::state::record::{Record, Status};
use crate::pipeline::values::duration::show;
use crate::pipeline::values::problem::and_list;

/// One sentence for a first launch.
///
/// Terraform plans the second half of a replace as a first launch, so the sentence has to be true of that too.
pub fn of_create(spec: &Spec) -> String {
    let controls = &spec.controls;
    format!(
        "Launches a new job with empty pipeline state, waiting up to {}{}{}{}.",
        show(controls.create_timeout),
        first_seek(controls),
        takeover(controls, controls.target.is_some()),
        losses::clauses(&risks::of_create(spec), spec)
    )
}

fn first_seek(controls: &Controls) -> &'static str {
    match controls.has_named_seek() {
        true => {
            "; unless an earlier job has used the replay target, the subscription first seeks to it, which may give duplicates"
        }
        false => "",
    }
}

fn takeover(controls: &Controls, has_target: bool) -> String {
    let holder = match (has_target, controls.upsert) {
        (true, _) => "if the target job is active, it",
        (false, true) if controls.adopts => {
            "if a running job has this name and these settings, it is kept as it is, and one with other settings"
        }
        (false, true) => "if a running job has this name, it",
        (false, false) => return String::new(),
    };
    let steps = steps(Action::of_takeover(&controls.strategy, controls.has_named_seek()), controls);
    let (effects, risks) = (effects(&steps, controls), risks(&steps, controls, false));
    format!("; {holder} is taken over instead, which {effects}, and {}", risks.join(", and "))
}

/// One sentence for a change to a pipeline that is in state. `resumed_at` is the step that a resumed rollout is at.
pub fn of_update(plan: &Plan, record: &Record, spec: &Spec, resumed_at: Option<Step>) -> String {
    let of_steps = of_steps(plan, record, spec, resumed_at);
    format!("{}{}.", of_steps.trim_end_matches('.'), losses::clauses(&risks::of_update(plan, record, spec), spec))
}

fn of_steps(plan: &Plan, record: &Record, spec: &Spec, resumed_at: Option<Step>) -> String {
    let controls = &spec.controls;
    let because =
        if plan.causes.is_empty() { String::new() } else { format!(" because of {}", and_list(&plan.causes)) };
    let owed_seek = controls.replay().map_or("", |_| ", and any seek that `replay` still owes may give duplicates");
    if let Some((resumption, step)) = plan.resumes.as_ref().zip(resumed_at) {
        let rest = match resumption {
            Resumption::Drained => format!("the new job starts with empty pipeline state{owed_seek}"),
            Resumption::Launched { .. } => "the job that it launched is not launched again".to_owned(),
        };
        return format!("Resumes an interrupted rollout at the step of {}; {rest}.", step.describe());
    }
    let steps = steps(plan.action, controls);
    match plan.action {
        Action::None if record.job.status == Status::Paused => {
            "Changes nothing, and fails while the job is paused.".to_owned()
        }
        Action::None => "Leaves the job running as it is; only state changes.".to_owned(),
        Action::InFlight => format!("Updates the running job in flight{because}; the job id stays and nothing pauses."),
        Action::Create => {
            let when = match (&record.job.id, record.job.status) {
                (None, _) => "because the last launch made none",
                (_, Status::Stopping) => "once the old one has ended",
                _ => "because the old one has ended",
            };
            let takeover = takeover(controls, controls.target.is_some());
            format!("Launches a new job {when}; it starts with empty pipeline state{owed_seek}{takeover}.")
        }
        Action::Replace => {
            let stop = match controls.deletion {
                Deletion::Cancel => "cancels the job, which can lose data in flight,",
                Deletion::Abandon => "abandons the running job",
                Deletion::Drain | Deletion::Prevent => "drains the job",
            };
            format!(
                "Terraform {stop} and launches a new one{because}; processing pauses and pipeline state is not kept{}{}.",
                first_seek(controls),
                takeover(controls, controls.target.is_some())
            )
        }
        Action::InPlace
        | Action::StopAndReplace
        | Action::ParallelReplace
        | Action::DrainAndLaunch
        | Action::BlueGreen
        | Action::Abort
        | Action::Stop => {
            let effects = effects(&steps, controls);
            let comma = if effects.contains(',') && !because.is_empty() { "," } else { "" };
            let risks = risks(&steps, controls, can_update_drain(plan, record, spec))
                .into_iter()
                .chain(seek_risk(&steps, controls, record));
            format!("{}{comma}{because}; {}.", capitalised(&effects), risks.collect::<Vec<_>>().join(", and "))
        }
    }
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// What the steps do to the jobs.
fn effects(steps: &[Step], controls: &Controls) -> String {
    let overlap = controls.replacement().and_then(Replacement::overlap).unwrap_or_default();
    let effect = |step: &Step| match *step {
        Step::Launch(Start::Fresh) => ", then launches a new one".to_owned(),
        Step::Launch(Start::InPlace) => "updates the job in place, keeping its state".to_owned(),
        Step::Launch(Start::AfterDrain) => "drains the job and starts a replacement".to_owned(),
        Step::Launch(Start::Overlapping) => {
            format!("runs a replacement beside the job for {}, then drains the old one", show(overlap))
        }
        Step::Launch(Start::Beside) => "runs a new job beside the old".to_owned(),
        Step::WatermarkGate(Duration::ZERO) => " until both pass the new one's start".to_owned(),
        Step::WatermarkGate(window) => format!(" until both pass a whole {} window", show(window)),
        Step::Drain(Side::Old) if steps.contains(&Step::Launch(Start::Beside)) => {
            ", then drains the old one".to_owned()
        }
        Step::Drain(Side::Old | Side::All) => "drains the job".to_owned(),
        Step::Drain(Side::New) => "drains the new job of an unfinished rollout".to_owned(),
        Step::Cancel(_) => "cancels the job".to_owned(),
        Step::Validate
        | Step::SnapshotJob
        | Step::SnapshotSubscription
        | Step::AwaitEnd(_)
        | Step::Seek
        | Step::AwaitRunning
        | Step::Rescale(_)
        | Step::HealthGate
        | Step::AwaitHandover
        | Step::CleanUp
        | Step::Commit => String::new(),
    };
    steps.iter().map(effect).collect()
}

fn risks(steps: &[Step], controls: &Controls, can_update_drain: bool) -> Vec<String> {
    let stop_limit = match controls.replacement().and_then(Replacement::limit) {
        Some(limit) if limit.cancels() => format!(
            "the old job is cancelled if it has not drained in {}, which can lose data in flight",
            show(limit.after)
        ),
        _ => "a stuck drain leaves both jobs active".to_owned(),
    };
    let start = launch_in(steps).map(|(_, start)| start);
    let falls_back = start == Some(Start::InPlace) && controls.drains_if_incompatible();
    let mut risks = match start {
        None => vec!["the old job runs on, and nothing is launched"],
        Some(Start::Fresh) => vec!["processing pauses until the new job runs"],
        Some(Start::InPlace) if falls_back => {
            vec!["processing pauses briefly", "the job is drained and a new one launched if the update is incompatible"]
        }
        Some(Start::InPlace) => {
            vec!["processing pauses briefly", "an incompatible update fails while the old job runs on"]
        }
        Some(Start::AfterDrain) => vec!["processing pauses during the drain", &stop_limit],
        Some(Start::Overlapping) => vec!["output may hold duplicates", &stop_limit],
        Some(Start::Beside) => vec!["output may hold duplicates"],
    };
    if falls_back || steps.iter().any(|step| matches!(step, Step::AwaitEnd(_))) {
        risks.extend(late_drain(controls, can_update_drain));
    }
    risks.into_iter().map(str::to_owned).collect()
}

/// Only the drain of the pipeline's one job, before its successor is launched, can be updated.
fn can_update_drain(plan: &Plan, record: &Record, spec: &Spec) -> bool {
    let drains_first = [Action::Create, Action::InPlace, Action::DrainAndLaunch].contains(&plan.action);
    drains_first && plan.launches() && is_updatable(record, spec)
}

fn late_drain(controls: &Controls, can_update: bool) -> Option<&'static str> {
    match controls.on_drain_timeout {
        OnDrainTimeout::Fail => None,
        OnDrainTimeout::Cancel => Some("a late drain is cancelled, which can lose data in flight"),
        OnDrainTimeout::Update => {
            can_update.then_some("a job whose drain is late is first updated in place to this release")
        }
    }
}

fn seek_risk(steps: &[Step], controls: &Controls, record: &Record) -> Option<String> {
    let replay = controls.replay().filter(|_| steps.contains(&Step::Seek))?;
    let target = match &replay.to {
        None => "a snapshot taken just before the drain",
        Some(_) if replay.mark().as_ref() == record.used_replay() => return None,
        Some(SeekTarget::Snapshot(_)) => "`to_snapshot`",
        Some(SeekTarget::Time(_)) => "`to_time`",
    };
    Some(format!("the subscription seeks to {target}, so replayed messages may give duplicates"))
}

/// What else a reviewer should know of a rollout: its gates, its way back and its longest wait.
pub fn conditions(plan: &Plan, record: &Record, spec: &Spec, resumed_at: Option<Step>) -> Vec<String> {
    let controls = &spec.controls;
    let mut left = steps(plan.action, controls);
    left.drain(..left.iter().position(|step| Some(*step) == resumed_at).unwrap_or_default());
    let start = launch_in(&steps(plan.action, controls)).map(|(_, start)| start);
    let mut lines = Vec::from_iter(losses::statement(&risks::of_update(plan, record, spec), spec));
    if plan.action == Action::InPlace && plan.launches() && controls.drains_if_incompatible() {
        left = steps(Action::DrainAndLaunch, controls);
    }
    if let Some(ttl) = controls.snapshot_ttl.filter(|_| left.contains(&Step::SnapshotJob)) {
        lines.push(format!("Before the old job is stopped, a Dataflow snapshot is taken and kept for {}.", show(ttl)));
    }
    if let Some(health) = controls.health.as_ref().filter(|_| left.contains(&Step::HealthGate)) {
        lines.push(format!("The new job must stay healthy for {}.", show(health.period)));
        if matches!(start, Some(Start::Overlapping | Start::Beside)) {
            lines
                .push("If it does not while the old job still runs, it is drained and the old job runs on.".to_owned());
        }
    }
    if plan.resumes.is_some() || matches!(plan.action, Action::Create | Action::Replace) {
        lines.extend(
            late_drain(controls, can_update_drain(plan, record, spec)).map(|words| format!("{}.", capitalised(words))),
        );
    }
    let rolls_back = may_roll_back(plan, controls);
    if rolls_back && start == Some(Start::InPlace) {
        lines.push(
            "If a rollback's update in place is incompatible, the rollback drains the job and launches the previous \
             settings, and the pipeline's state is lost."
                .to_owned(),
        );
    }
    let is_busy = matches!(record.job.status, Status::Starting | Status::Stopping) || !record.others.is_empty();
    let first_waits = is_busy && plan.launches() && plan.action != Action::Replace;
    let mut waits = longest_waits(plan.action, &left, controls, first_waits);
    waits.extend(rolls_back.then(|| "as long again for a rollback".to_owned()));
    lines.push(format!("The apply may wait {}.", and_list(waits)));
    lines
}

/// Whether a failure can lead to a launch of the previous settings.
pub fn may_roll_back(plan: &Plan, controls: &Controls) -> bool {
    controls.rollback && plan.action.launches() && plan.action != Action::Replace
}

/// One phrase for each stage that waits. `first_waits` says that a job has to start or end before the first step.
fn longest_waits(action: Action, steps: &[Step], controls: &Controls, first_waits: bool) -> Vec<String> {
    let stage_wait = |stage: &[Step]| {
        let has = |wanted: fn(&Step) -> bool| stage.iter().any(wanted);
        if has(|step| matches!(step, Step::Drain(Side::All) | Step::Cancel(_))) {
            Some((controls.delete_timeout, "the stop"))
        } else if has(|step| matches!(step, Step::AwaitEnd(_))) {
            Some((controls.update_timeout, "the drain"))
        } else if action == Action::Replace {
            Some((controls.create_timeout, "the launch"))
        } else if has(|step| matches!(step, Step::AwaitRunning | Step::HealthGate | Step::WatermarkGate(_))) {
            Some((controls.update_timeout, "the new job"))
        } else {
            stage.contains(&Step::SnapshotJob).then_some((controls.update_timeout, "the snapshot"))
        }
    };
    let first = first_waits.then_some((controls.update_timeout, "what is under way"));
    let waits: Vec<(Duration, &str)> = first.into_iter().chain(stages(steps).filter_map(stage_wait)).collect();
    let phrase = |(at, (timeout, what)): (usize, &(Duration, &str))| match at > 0 && waits[at - 1].0 == *timeout {
        true => format!("as long for {what}"),
        false => format!("up to {} for {what}", show(*timeout)),
    };
    match waits[..] {
        [] => vec![format!("up to {}", show(controls.update_timeout))],
        [(timeout, _)] => vec![format!("up to {}", show(timeout))],
        _ => waits.iter().enumerate().map(phrase).collect(),
    }
}

/// How far the apply may depart from a plan that depends on unknown values.
pub fn proviso(plan: &Plan, spec: &Spec) -> &'static str {
    let controls = &spec.controls;
    match controls.strategy_unknown && plan.launches() && plan.action != Action::Replace {
        true if controls.replaces_freely || controls.drains_if_incompatible() => {
            "Values known only at apply may choose another strategy, or change nothing."
        }
        true => {
            "Values known only at apply may choose another strategy, or change nothing. If they change what an update \
             in place cannot, such as the KMS key, the apply fails and the job runs on."
        }
        false if plan.action == Action::Replace => {
            "This depends on values known only at apply, but Terraform replaces the job whatever they turn out to be."
        }
        false => "This is the most that can happen: it depends on values known only at apply.",
    }
}
