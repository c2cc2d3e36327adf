//! The warnings and refusals that depend on the job which a change meets.

use super::action::Action;
use super::changes::UNFINISHED_ROLLOUT;
use super::planner::Plan;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::{Problem, and_list};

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
    if matches!(plan.action, Action::ParallelReplace | Action::BlueGreen) && plan.launches() && !shared.is_empty() {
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
    if is_automated
        && plan.launches()
        && record.job.streaming_engine == Some(false)
        && spec.settings.streaming_engine().is_none()
    {
        cautions.push(
            Problem::warning("", format!("The new job of {name} uses Streaming Engine"))
                .cause(
                    "An automated replacement needs it, and the current job runs without it. It is billed differently.",
                )
                .fix("Set `enable_streaming_engine = true` to confirm that, or choose a `rollout.strategy`."),
        );
    }
    cautions.extend(rollback_caution(plan, record, spec));
    cautions
}

fn rollback_caution(plan: &Plan, record: &Record, spec: &Spec) -> Option<Problem> {
    let obstacle = match plan.action {
        Action::None | Action::InFlight | Action::Abort | Action::Stop | Action::BlueGreen | Action::Create => None,
        Action::Replace => Some("Terraform forgets the old job before it launches the new one"),
        Action::InPlace | Action::StopAndReplace | Action::ParallelReplace | Action::DrainAndLaunch => {
            record.rollback_obstacle(&spec.settings)
        }
    };
    obstacle.filter(|_| spec.controls.rollback).map(|obstacle| cannot_roll_back(&record.job.name, obstacle))
}

/// For a first launch, which may take over a job.
pub fn of_create(spec: &Spec) -> Option<Problem> {
    let controls = &spec.controls;
    let obstacle = "a job that it takes over was launched by something else, so not all of its settings are known";
    (controls.rollback && (controls.upsert || controls.target.is_some()))
        .then(|| cannot_roll_back(spec.settings.name(), obstacle))
}

fn cannot_roll_back(name: &str, obstacle: &str) -> Problem {
    Problem::warning("", format!("This release of {name} cannot be rolled back"))
        .cause(format!("`on_failure` is `rollback`, but the old job cannot be brought back as it was: {obstacle}."))
        .fix(
            "If the release fails after the old job has stopped, the apply fails without a rollback. `blue_green` and an \
             overlap keep the old job while the new one is checked.",
        )
}

/// Terraform would show an update, which `prevent_destroy` lets through, while the job loses its state.
pub fn unasked_drain(plan: &Plan, name: &str) -> Problem {
    let what = match plan.causes.contains(UNFINISHED_ROLLOUT) {
        true => "the key, location or engine that an unfinished rollout gave the job".to_owned(),
        false => and_list(&plan.causes),
    };
    Problem::error("", format!("This change to {name} needs a drain"))
        .cause(format!(
            "An update in place cannot change {what}. It takes a new job, which starts without the old one's state."
        ))
        .fix(
            "To allow that, set `rollout { on_incompatible = \"drain_and_launch\" }`, or choose a strategy that replaces \
             the job.",
        )
}
