//! A plan in words: what will happen, what causes it, what it risks, and how long it may take.

use std::time::Duration;

use super::planner::{self, Action, Plan};
use crate::pipeline::config::controls::{Controls, Deletion, Replay, SeekTarget, Strategy};
use crate::pipeline::config::experiments::{Replacement, Target};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::state::record::{Record, Status};
use crate::pipeline::values::duration::show;
use crate::pipeline::values::problem::{Problem, and_list};

/// One sentence for a first launch. It names no value but durations, so that nothing sensitive can reach it.
///
/// Terraform plans the second half of a replace as a first launch, so the sentence has to be true of that too.
pub fn of_create(controls: &Controls) -> String {
    format!(
        "Launches a new job with empty pipeline state, waiting up to {}{}{}.",
        show(controls.create_timeout),
        first_seek_words(controls),
        takeover_words(controls, true)
    )
}

fn first_seek_words(controls: &Controls) -> &'static str {
    let seek = controls.replay().filter(|replay| replay.to.is_some());
    seek.map_or("", |_| "; the subscription first seeks to the replay target, which may give duplicates")
}

/// Only a pipeline's first launch takes over a target.
fn takeover_words(controls: &Controls, is_first: bool) -> String {
    let holder = match &controls.target {
        Some(Target::Name(_) | Target::Id(_)) if is_first => "if the target job is active, it",
        _ if controls.upsert => "if a running job has this name, it",
        _ => return String::new(),
    };
    let (how, risk) = strategy_words(&takeover_strategy(controls), controls);
    format!("; {holder} is taken over instead, which {}, and {risk}", lowercase_first(how.trim_end_matches(',')))
}

/// A create takes over a job by the service's means only, whatever `rollout.strategy` says of later changes.
fn takeover_strategy(controls: &Controls) -> Strategy {
    match controls.strategy {
        Strategy::Automated(replacement) => Strategy::Automated(replacement),
        _ => Strategy::InPlace { drain_if_incompatible: false },
    }
}

/// One sentence for a change to a pipeline that is in state.
pub fn of_update(plan: &Plan, record: &Record, spec: &Spec) -> String {
    let controls = &spec.controls;
    let because = match plan.causes.is_empty() {
        true => String::new(),
        false => format!(" because of {}", and_list(&plan.causes)),
    };
    match plan.action {
        Action::None | Action::InFlight if plan.resumes && record.unfinished.is_none() => {
            "Drains the job that an interrupted rollout left beside the current one, which keeps running.".to_owned()
        }
        Action::None | Action::InFlight if plan.resumes => {
            "Finishes an interrupted rollout without launching it again; the current job keeps running.".to_owned()
        }
        Action::None if record.job.status == Status::Paused => {
            "Changes nothing, and fails while the job is paused.".to_owned()
        }
        Action::None => "Leaves the job running as it is; only state changes.".to_owned(),
        Action::InFlight => format!("Updates the running job in flight{because}; the job id stays and nothing pauses."),
        Action::Create => {
            let seek = controls.replay().map_or("", |_| ", and any seek that `replay` still owes may give duplicates");
            let when = match (&record.job.id, record.job.status) {
                (None, _) => "because the last launch made none",
                (_, Status::Stopping) => "once the old one has ended",
                _ => "because the old one has ended",
            };
            let takeover = takeover_words(controls, record.deployed.0.is_empty());
            format!("Launches a new job {when}; it starts with empty pipeline state{seek}{takeover}.")
        }
        Action::Replace => {
            let stop = match controls.deletion {
                Deletion::Cancel => "cancels the job, which can lose data in flight,",
                Deletion::Abandon => "abandons the running job",
                Deletion::Drain | Deletion::Prevent => "drains the job",
            };
            format!(
                "Terraform {stop} and launches a new one{because}; processing pauses and pipeline state is not kept{}{}.",
                first_seek_words(controls),
                takeover_words(controls, true)
            )
        }
        _ => {
            let (how, risk) = strategy_words(&planner::strategy_of(plan.action, spec), controls);
            let replay = controls.replay().map(|replay| replay_words(replay, record)).unwrap_or_default();
            format!("{how}{because}; {risk}{replay}.")
        }
    }
}

fn lowercase_first(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}

fn strategy_words(strategy: &Strategy, controls: &Controls) -> (String, String) {
    let late_drain = match controls.cancel_late_drain {
        true => ", and a late drain is cancelled, which can lose data in flight",
        false => "",
    };
    match strategy {
        Strategy::InPlace { drain_if_incompatible } => {
            let fallback = match drain_if_incompatible {
                true => format!("the job is drained and a new one launched if the update is incompatible{late_drain}"),
                false => "an incompatible update fails while the old job runs on".to_owned(),
            };
            (
                "Updates the job in place, keeping its state,".to_owned(),
                format!("processing pauses briefly, and {fallback}"),
            )
        }
        Strategy::Automated(replacement) => {
            let limit = match replacement.limit() {
                Some(limit) if limit.cancels() => format!(
                    "the old job is cancelled if it has not drained in {}, which can lose data in flight",
                    show(limit.after)
                ),
                _ => "a stuck drain leaves both jobs active".to_owned(),
            };
            match replacement {
                Replacement::StopFirst { .. } => (
                    "Drains the job and starts a replacement".to_owned(),
                    format!("processing pauses during the drain, and {limit}"),
                ),
                Replacement::Parallel { overlap, .. } => (
                    format!("Runs a replacement beside the job for {}, then drains the old one,", show(*overlap)),
                    format!("output may hold duplicates, and {limit}"),
                ),
            }
        }
        Strategy::DrainAndLaunch { .. } => (
            "Drains the job, then launches a new one,".to_owned(),
            format!("processing pauses until the new job runs{late_drain}"),
        ),
        Strategy::BlueGreen { window } => {
            let gate = match window.is_zero() {
                true => "the new one's start".to_owned(),
                false => format!("a whole {} window", show(*window)),
            };
            (
                format!("Runs a new job beside the old until both pass {gate}, then drains the old one,"),
                format!("output may hold duplicates{late_drain}"),
            )
        }
    }
}

fn replay_words(replay: &Replay, record: &Record) -> String {
    let target = match &replay.to {
        None => "a snapshot taken just before the drain",
        Some(_) if replay.mark().as_ref() == record.used_replay() => return String::new(),
        Some(SeekTarget::Snapshot(_)) => "`to_snapshot`",
        Some(SeekTarget::Time(_)) => "`to_time`",
    };
    format!(", and the subscription seeks to {target}, so replayed messages may give duplicates")
}

/// What else a reviewer should know of a rollout: its gates, its fallback and its longest wait.
pub fn conditions(plan: &Plan, spec: &Spec) -> Vec<String> {
    let controls = &spec.controls;
    let launches = plan.action.launches();
    let by_strategy = launches && !matches!(plan.action, Action::Create | Action::Replace);
    let drains = by_strategy
        && !matches!(
            planner::strategy_of(plan.action, spec),
            Strategy::Automated(_) | Strategy::InPlace { drain_if_incompatible: false }
        );
    let mut lines = Vec::new();
    if let Some(ttl) = controls.snapshot_ttl.filter(|_| drains || (by_strategy && plan.action != Action::InPlace)) {
        lines.push(format!("Before the old job is stopped, a Dataflow snapshot is taken and kept for {}.", show(ttl)));
    }
    if let Some(health) = controls.health.as_ref().filter(|_| launches || plan.resumes) {
        lines.push(format!("The new job must stay healthy for {}.", show(health.period)));
    }
    if controls.cancel_late_drain && (plan.resumes || matches!(plan.action, Action::Create | Action::Replace)) {
        lines.push("A drain that outlasts the wait is cancelled, which can lose data in flight.".to_owned());
    }
    let wait = |timeout: Duration, what: &str| format!("up to {} {what}", show(timeout));
    let mut waits = match plan.action {
        Action::Replace => {
            vec![wait(controls.delete_timeout, "for the stop"), wait(controls.create_timeout, "for the launch")]
        }
        _ if drains => vec![wait(controls.update_timeout, "for the drain"), "as long for the new job".to_owned()],
        _ => vec![format!("up to {}", show(controls.update_timeout))],
    };
    if controls.rollback && plan.action != Action::Replace && (launches || plan.resumes) {
        waits.push("as long again for a rollback".to_owned());
    }
    lines.push(format!("The apply may wait {}.", and_list(waits)));
    lines
}

/// How far the apply may depart from a plan that depends on unknown values.
pub fn proviso(plan: &Plan, spec: &Spec) -> &'static str {
    match spec.controls.strategy_unknown && plan.action.launches() && plan.action != Action::Replace {
        true if spec.controls.replaces_freely => {
            "Values known only at apply may choose another strategy, or change nothing."
        }
        true => {
            "Values known only at apply may choose another strategy, or change nothing. If they change what an update \
             in place cannot, such as the KMS key, the job is drained and a new one launched."
        }
        false if plan.action == Action::Replace => {
            "This depends on values known only at apply, but Terraform replaces the job whatever they turn out to be."
        }
        false => "This is the most that can happen: it depends on values known only at apply.",
    }
}

pub fn prevented(name: &str) -> Problem {
    Problem::error("", format!("Job {name} may not be destroyed"))
        .cause("Its `deletion_policy` is `PREVENT`.")
        .fix("Set `deletion_policy = \"DELETE\"` and apply that first.")
}

/// Risks that depend on the job being replaced.
pub fn cautions(plan: &Plan, record: &Record, spec: &Spec) -> Vec<Problem> {
    let name = &record.job.name;
    let mut cautions = Vec::new();
    let shared = spec.settings.subscriptions_shared_with(&record.deployed);
    if matches!(plan.action, Action::ParallelReplace | Action::BlueGreen) && !shared.is_empty() {
        cautions.push(
            Problem::warning("", format!("Both jobs of {name} would read one subscription"))
                .cause(format!(
                    "The old and the new job have the same {}. While they overlap each gets part of the messages, \
                     which breaks aggregates and upsets autoscaling.",
                    and_list(shared.iter().map(|key| format!("`parameters.{key}`")))
                ))
                .fix("That suits a pipeline that handles each message alone. Otherwise give the new job its own subscription."),
        );
    }
    let is_automated = matches!(plan.action, Action::StopAndReplace | Action::ParallelReplace);
    if is_automated && record.job.streaming_engine == Some(false) && spec.settings.streaming_engine().is_none() {
        cautions.push(
            Problem::warning("", format!("The new job of {name} uses Streaming Engine"))
                .cause(
                    "An automated replacement needs it, and the current job runs without it. It is billed differently.",
                )
                .fix("Set `enable_streaming_engine = true` to confirm that, or choose a `rollout.strategy`."),
        );
    }
    let may_roll_back = spec.controls.rollback
        && (plan.resumes || plan.action.launches())
        && !matches!(plan.action, Action::BlueGreen | Action::Create);
    let obstacle = match plan.action {
        Action::Replace => Some("Terraform forgets the old job before it launches the new one"),
        _ => record.rollback_obstacle(&spec.settings),
    };
    if let Some(obstacle) = obstacle.filter(|_| may_roll_back) {
        cautions.push(
            Problem::warning("", format!("This release of {name} cannot be rolled back"))
                .cause(format!("`on_failure` is `rollback`, but the old job cannot be brought back as it was: {obstacle}."))
                .fix("If the release fails, the apply fails without a rollback. `blue_green` keeps the old job until the new one is proven."),
        );
    }
    cautions
}
