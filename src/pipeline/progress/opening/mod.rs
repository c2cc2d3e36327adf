//! Chooses a rollout's course from the jobs as they are now, once they are in a state to begin it.

mod review;
mod takeover;

use std::ops::ControlFlow::Continue;

use super::course::{Course, LaunchIntent};
use super::decision::{Pace, Wait};
use super::observation::Question;
use super::request::Handover;
use super::rollout::Purpose;
use super::steps::{await_clarity, await_end, await_start, drain_leftovers, way_out};
use super::view::{Flow, View, known, read, refuse, wait};
use super::{problems, replay};
use crate::pipeline::config::controls::Strategy;
use crate::pipeline::plan::action::Action;
use crate::pipeline::plan::planner::{self, overlapped_job};
use crate::pipeline::state::record::{Role, Status};
use crate::pipeline::state::situation::what_happened;
use crate::pipeline::values::problem::Problem;

pub fn choose_course(view: View) -> Flow<Course> {
    let View { record, seen, spec, controls, .. } = view;
    await_clarity(view, |status| !status.is_over())?;
    if record.job.status == Status::Paused {
        return refuse(problems::paused(&record.job.name));
    }
    if record.job.status == Status::Running && seen.lasting.drift != record.job.id {
        return read(Question::Drift);
    }
    if view.rollout.reviewed.plan.action.launches() {
        known(seen.lasting.template.as_ref(), || Question::Template)?;
    }
    let mut plan = planner::plan(record, spec);
    if plan.action == Action::Replace && matches!(view.rollout.purpose, Purpose::Rollback(_)) {
        plan.action = Action::DrainAndLaunch;
    }
    review::check(view, &plan)?;
    if let Some(job) = plan.launched_job() {
        let is_relaunch = view.rollout.reviewed.plan.action == Action::Create;
        return Continue(Course { is_relaunch, ..Course::resumed(plan.action, controls, record, job) });
    }
    let current = record.job.id.clone();
    match plan.action {
        Action::Abort => Continue(abort(view)),
        Action::None | Action::InFlight | Action::Stop => {
            if let Some(job) = current.as_ref().filter(|_| plan.action == Action::InFlight) {
                // Until it starts, a job does not say what it runs, or whether it has Streaming Engine.
                await_start(view, job)?;
            }
            Continue(Course::new(plan.action, controls, current))
        }
        Action::Create | Action::Replace => {
            clear_the_way(view)?;
            warn_if_ended_since_plan(view)?;
            takeover::first_job(view)
        }
        Action::InPlace
        | Action::StopAndReplace
        | Action::ParallelReplace
        | Action::DrainAndLaunch
        | Action::BlueGreen => {
            clear_the_way(view)?;
            let name = planner::launch_name(record, spec, plan.action);
            if name != record.job.name {
                takeover::await_name(view, &name, |_| false)?;
            }
            Continue(replacement(view, plan.action, current.unwrap_or_default(), name))
        }
    }
}

fn abort(view: View) -> Course {
    let record = view.record;
    let incoming = record.others.iter().find(|other| matches!(other.role, Role::Successor | Role::Candidate));
    let (old, new) = match overlapped_job(record).filter(|_| record.unfinished.is_some() || incoming.is_none()) {
        Some(old) => (Some(old.id.clone()), record.job.id.clone()),
        None => (record.job.id.clone(), incoming.map(|other| other.id.clone())),
    };
    Course { new, ..Course::new(Action::Abort, view.controls, old) }
}

/// The course that replaces the job `old` with one called `name`.
pub fn replacement(view: View, action: Action, old: String, name: String) -> Course {
    let keeps_name = view.seen.job(&old).is_some_and(|job| job.name == name);
    let (handover, seek) = match (action, view.controls.replacement()) {
        (Action::InPlace, _) => (Handover::Update(None), None),
        (Action::StopAndReplace | Action::ParallelReplace, Some(replacement)) => match keeps_name {
            true => (Handover::Update(Some(replacement)), None),
            false => (Handover::Rename { job_id: old.clone(), replacement }, None),
        },
        (Action::DrainAndLaunch, _) => (Handover::Plain, replay::after_drain(view, &old)),
        (Action::BlueGreen | Action::StopAndReplace | Action::ParallelReplace, _)
        | (Action::None | Action::InFlight | Action::Create | Action::Abort | Action::Stop | Action::Replace, _) => {
            (Handover::Plain, None)
        }
    };
    let replay_mark = if seek.is_some() { replay::mark_after_gap(view) } else { replay::inherited_mark(view) };
    Course {
        launch: LaunchIntent { name, handover, replay_mark },
        seek,
        ..Course::new(action, view.controls, Some(old))
    }
}

/// Goes on once the pipeline has one running job or none.
fn clear_the_way(view: View) -> Flow {
    let record = view.record;
    if record.job.status == Status::Starting || record.has_other(Role::Successor) {
        let why = format!("waiting for an earlier launch of {} to start or fail", record.job.name);
        return wait(Wait::new(Pace::Steady, why));
    }
    drain_leftovers(view, None)?;
    await_end(view, record.job.id.iter().filter(|_| record.job.status == Status::Stopping))?;
    // The service finds the job to replace by name, so two active jobs would leave it a choice.
    let is_ours_to_drain = |id: &&String| {
        view.rollout.stops.contains_key(*id) || !matches!(view.controls.strategy, Strategy::Automated(_))
    };
    await_end(view, record.others.iter().filter(|it| it.status.is_over()).map(|it| &it.id).filter(is_ours_to_drain))?;
    let Some(other) = record.others.first() else { return Continue(()) };
    let why = format!("waiting for job {}, which an earlier rollout replaced, to end", other.id);
    let advice = match (overlapped_job(record), view.seen.job(&other.id)) {
        (Some(_), _) => "To go back to that job at once, revert the configuration and apply.".to_owned(),
        (None, Some(job)) if job.status == Status::Stopping => way_out(view, job),
        (None, _) => String::new(),
    };
    wait(Wait { advice, ..Wait::new(Pace::Steady, why) })
}

fn warn_if_ended_since_plan(view: View) -> Flow {
    let rollout = view.rollout;
    if rollout.purpose != Purpose::Release
        || rollout.reviewed.plan.action == Action::Create
        || !rollout.stops.is_empty()
    {
        return Continue(());
    }
    let summary = format!("The job of {} ended after the plan was made", view.spec.settings.name());
    let cause = format!("{} The new job starts without its state.", what_happened(view.record));
    view.warn(Problem::warning("", summary).cause(cause))
}
