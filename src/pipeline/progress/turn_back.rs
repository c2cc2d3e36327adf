//! The two ways back from a release that has failed: an abort while the old job runs, and otherwise a rollback.

use std::time::Duration;

use super::course::Course;
use super::rollout::{Purpose, Rollout};
use super::setback::{Reason, Setback};
use super::view::View;
use crate::pipeline::config::controls::{Controls, OnTemplateChange, Strategy};
use crate::pipeline::config::experiments::Replacement;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::plan::action::Action;
use crate::pipeline::plan::steps::{Side, Start, Step};
use crate::pipeline::values::problem::Problem;

/// The rollout that turns back after `setback`, or else the error to end with.
pub(super) fn after(view: View, setback: Setback) -> Result<Box<Rollout>, Box<Setback>> {
    match &view.rollout.purpose {
        Purpose::Release => abort(view, &setback).map_or_else(|| roll_back(view, setback), Ok),
        // The old job stopped before the abort was over.
        Purpose::Abort(first) if setback.reason == Reason::BadRelease => roll_back(
            view,
            Setback { reason: Reason::BadRelease, problem: first.problem.clone().adding(&setback.problem.cause) },
        ),
        Purpose::Destroy | Purpose::Abort(_) | Purpose::Rollback(_) => {
            Err(Box::new(final_words(view.rollout, setback)))
        }
    }
}

fn is_bad_release(reason: &Reason) -> bool {
    matches!(reason, Reason::BadRelease | Reason::DidNotStart(_))
}

fn abort(view: View, setback: &Setback) -> Option<Box<Rollout>> {
    let course = view.rollout.course.as_ref()?;
    let is_called_for = match course.start()? {
        // Nothing but the provider ends a blue-green release, so one that cannot go on is taken back.
        Start::Beside => !course.has_passed(Step::Drain(Side::Old)),
        Start::Overlapping => is_bad_release(&setback.reason),
        Start::Fresh | Start::InPlace | Start::AfterDrain => false,
    };
    let (old, new) = (view.live(course.old.as_ref())?, view.live(course.new.as_ref()).filter(|_| is_called_for)?);
    let mut abort =
        Course { new: Some(new.id.clone()), ..Course::new(Action::Abort, view.controls, Some(old.id.clone())) };
    // The configuration is still that of the release.
    abort.steps.retain(|step| !matches!(step, Step::Rescale(_)));
    let purpose = Purpose::Abort(Box::new(setback.clone()));
    Some(Box::new(Rollout { purpose, course: Some(abort), retry: None, ..view.rollout.clone() }))
}

fn roll_back(view: View, setback: Setback) -> Result<Box<Rollout>, Box<Setback>> {
    let View { record, spec, controls, rollout, .. } = view;
    let has_drained_job = record.progress.drained.is_some() && !record.may_be_active();
    let is_called_for =
        is_bad_release(&setback.reason) || (has_drained_job && matches!(setback.reason, Reason::Refused(..)));
    let old_job_runs = record.unfinished.is_none() && !record.job.status.is_over();
    let is_same_release =
        record.deployed == spec.settings && record.running_template() == record.deployed_template.as_ref();
    let may_launch = rollout.reviewed.plan.action.launches();
    if !(controls.rollback && is_called_for && may_launch)
        || old_job_runs
        || record.deployed.0.is_empty()
        || is_same_release
    {
        return Err(Box::new(setback));
    }
    if let Some(obstacle) = record.rollback_obstacle(&spec.settings) {
        let why = format!("There was no rollback, because the old job cannot be brought back as it was: {obstacle}.");
        return Err(Box::new(Setback { problem: setback.problem.adding(&why), ..setback }));
    }
    let mut rollback = Rollout::release(record, previous(view));
    rollback.reviewed.plan.action = Action::of(&rollback.spec.controls.strategy);
    Ok(Box::new(Rollout {
        purpose: Purpose::Rollback(Box::new(setback)),
        stops: rollout.stops.clone(),
        replay_snapshot: rollout.replay_snapshot.clone(),
        warnings: rollout.warnings.clone(),
        ..rollback
    }))
}

/// The deployed settings, rolled out by the quickest form of the strategy, with no gate, seek or snapshot.
fn previous(view: View) -> Spec {
    let spec = view.spec;
    let strategy = match spec.controls.strategy {
        Strategy::InPlace { .. } => Strategy::InPlace { drain_if_incompatible: true },
        Strategy::Automated(Replacement::Parallel { limit, preallocate, .. }) => {
            Strategy::Automated(Replacement::Parallel { overlap: Duration::ZERO, limit, preallocate })
        }
        Strategy::Automated(stop_first @ Replacement::StopFirst { .. }) => Strategy::Automated(stop_first),
        Strategy::DrainAndLaunch { .. } | Strategy::BlueGreen { .. } => Strategy::DrainAndLaunch { replay: None },
    };
    let renamed = spec.transform_names.iter().filter(|(_, new)| !new.is_empty());
    Spec {
        settings: view.record.deployed.clone(),
        transform_names: renamed.map(|(old, new)| (new.clone(), old.clone())).collect(),
        controls: Controls {
            strategy,
            upsert: false,
            target: None,
            health: None,
            snapshot_ttl: None,
            on_template_change: OnTemplateChange::Ignore,
            ..spec.controls.clone()
        },
        ..spec.clone()
    }
}

/// The error of a rollout that ends with `last`. On the way back, that is added to the release's own.
pub(super) fn final_words(rollout: &Rollout, last: Setback) -> Setback {
    let Problem { summary, cause, fix, .. } = &last.problem;
    let (first, paragraph) = match &rollout.purpose {
        Purpose::Release | Purpose::Destroy => return last,
        Purpose::Abort(first) => (first, format!("The new job has not ended. {cause}")),
        Purpose::Rollback(first) => (first, format!("The rollback failed too. {summary}. {cause}")),
    };
    let fix = format!("{}\n\n{fix}", first.problem.fix).trim().to_owned();
    Setback { problem: first.problem.clone().adding(&paragraph).fix(fix), ..last }
}

/// The error of a rollout whose steps are all done, which it has if they were the way back.
pub fn after_success(rollout: &Rollout) -> Option<Setback> {
    let (first, paragraph) = match &rollout.purpose {
        Purpose::Release | Purpose::Destroy => return None,
        Purpose::Abort(first) => (first, "The new job was stopped, and the old one was not touched.".to_owned()),
        Purpose::Rollback(first) => {
            let state = match rollout.course.as_ref().and_then(Course::start) {
                Some(Start::InPlace) | None => "",
                Some(Start::Fresh | Start::AfterDrain | Start::Overlapping | Start::Beside) => {
                    " Their job starts empty, so the pipeline's state is lost: its open windows, timers and stored values."
                }
            };
            (first, format!("The release was rolled back: the previous settings run again.{state}"))
        }
    };
    Some(Setback { reason: Reason::Other, problem: first.problem.clone().adding(&paragraph) })
}
