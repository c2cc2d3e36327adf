//! The steps that stop jobs and see them to their end.

use std::collections::BTreeSet;
use std::ops::ControlFlow::Continue;

use super::change_stream::{never_drains, require_cancel};
use super::launching::await_clarity;
use crate::pipeline::config::controls::OnDrainTimeout;
use crate::pipeline::config::experiments::Replacement;
use crate::pipeline::plan::changes::is_updatable;
use crate::pipeline::plan::steps::{Side, Start};
use crate::pipeline::progress::course::Course;
use crate::pipeline::progress::decision::{Command, Pace, Wait};
use crate::pipeline::progress::replay;
use crate::pipeline::progress::rollout::{Purpose, Stop};
use crate::pipeline::progress::setback::{OnTimeout, Reason};
use crate::pipeline::progress::view::{Flow, View, fail, overtaken, run, wait};
use crate::pipeline::state::job::{JobState, SeenJob, Status};
use crate::pipeline::state::ownership::may_belong_to;
use crate::pipeline::state::record::Role;
use crate::pipeline::state::situation::fate;
use crate::pipeline::values::problem::{Problem, and_list};
use crate::pipeline::values::time::later;

/// Asks each of `jobs` to stop that has not been asked, and is not past needing it.
fn request<'a>(view: View, jobs: impl IntoIterator<Item = &'a String>, how: Stop) -> Flow {
    let needs_it = |id: &&String| {
        let is_past = view.seen.job(id).is_none_or(|job| match how {
            Stop::Drain => job.status.is_over(),
            Stop::Cancel => !job.status.is_active() || job.state == JobState::Cancelling,
        });
        !is_past && view.rollout.stops.get(*id) < Some(&how)
    };
    let (endless, jobs): (Vec<&String>, Vec<&String>) =
        jobs.into_iter().partition(|id| how == Stop::Drain && never_drains(view, id));
    cancel_endless_drains(view, endless)?;
    let jobs: Vec<String> = jobs.into_iter().filter(needs_it).cloned().collect();
    if jobs.is_empty() { Continue(()) } else { run(Command::Stop { jobs, how }) }
}

/// A drain that cannot end is late from the start.
fn cancel_endless_drains(view: View, mut jobs: Vec<&String>) -> Flow {
    jobs.retain(|id| {
        view.live(Some(id)).is_some() || view.seen.job(id).is_some_and(|job| job.state == JobState::Draining)
    });
    jobs.retain(|id| view.rollout.stops.get(*id) != Some(&Stop::Cancel));
    jobs.iter().try_for_each(|id| require_cancel(view, id))?;
    if jobs.is_empty() { Continue(()) } else { request(view, jobs, Stop::Cancel) }
}

pub fn cancel_late_drains(view: View) -> Flow {
    request(view, &view.rollout.late_drains, Stop::Cancel)
}

/// Drains the jobs of ours that nothing else will stop, except `kept`.
pub fn drain_leftovers(view: View, kept: Option<&String>) -> Flow {
    let leftovers = view.record.others.iter().filter(|other| other.role == Role::Candidate && Some(&other.id) != kept);
    let ids: Vec<&String> = leftovers.map(|other| &other.id).collect();
    if !ids.is_empty() {
        let cause =
            format!("Job {} was launched by an earlier run that was cut short, and is not wanted.", and_list(&ids));
        view.warn(Problem::warning("", format!("A leftover job of {} is drained", view.record.job.name)).cause(cause))?;
    }
    request(view, ids, Stop::Drain)
}

fn jobs_on<'a>(view: View<'a>, course: &'a Course, side: Side) -> Vec<&'a String> {
    let others = view.record.others.iter();
    match side {
        Side::Old => course.old.iter().collect(),
        Side::New => {
            let unwanted = others.filter(|other| matches!(other.role, Role::Successor | Role::Candidate));
            let asked = view.rollout.stops.keys().filter(|id| Some(*id) != course.old.as_ref());
            course
                .new
                .iter()
                .chain(unwanted.map(|it| &it.id))
                .chain(asked)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect()
        }
        // A job that a takeover has not finished replacing is not ours to stop.
        Side::All => {
            others.filter(|it| it.role != Role::Displaced).map(|it| &it.id).chain(&view.record.job.id).collect()
        }
    }
}

pub fn stop(view: View, course: &Course, side: Side, how: Stop) -> Flow {
    let (record, jobs) = (view.record, jobs_on(view, course, side));
    match side {
        // An outside update has given the pipeline another job, which the plan did not see.
        Side::Old if course.new.is_none() && record.job.id != course.old && !record.job.status.is_over() => {
            overtaken("The pipeline's job was replaced before it could be drained.")
        }
        Side::Old => request(view, jobs, how),
        Side::New if view.live(course.old.as_ref()).is_none() && view.live(course.new.as_ref()).is_some() => {
            let cause = "The old job has stopped, so the new one was not drained.";
            match view.rollout.purpose {
                Purpose::Abort(_) => {
                    fail(Reason::BadRelease, Problem::error("", "It was too late to abort").cause(cause))
                }
                Purpose::Release | Purpose::Destroy | Purpose::Rollback(_) => overtaken(cause),
            }
        }
        Side::New => request(view, jobs, how),
        Side::All => {
            // Draining a job that another owner is updating would drain that owner's new job too.
            await_clarity(view, |status| status == Status::Starting)?;
            if record.job.status == Status::Starting && record.has_other(Role::Displaced) {
                return wait(Wait::new(Pace::Steady, "waiting for a takeover to start or fail"));
            }
            request(view, jobs.iter().copied(), how)?;
            // An outside update can bring a draining job back to life, and without a wait nothing would notice.
            let may_be_update = |job: &&SeenJob| job.status == Status::Starting && may_belong_to(job, record);
            let is_draining = view.controls.skip_wait && jobs.iter().any(|id| view.status(id).is_active());
            if let Some(job) = view.seen.foreign.active.iter().find(may_be_update).filter(|_| is_draining) {
                let why = format!("waiting to see what becomes of job {} ({})", job.id, job.name);
                return wait(Wait::on_other_jobs(Pace::Steady, why));
            }
            view.search_region()
        }
    }
}

pub fn await_side(view: View, course: &Course, side: Side) -> Flow {
    let jobs = jobs_on(view, course, side);
    // Dataflow refused a stop-and-replace that we run in its place, so its stop limit is ours to keep.
    let limit = view.controls.replacement().and_then(Replacement::limit).filter(|limit| limit.cancels());
    if let Some(limit) = limit.filter(|_| course.start() == Some(Start::Fresh)) {
        let is_late = |job: &SeenJob| {
            job.state == JobState::Draining && job.since.is_some_and(|since| view.seen.now >= later(since, limit.after))
        };
        request(view, jobs.iter().copied().filter(|id| view.seen.job(id).is_some_and(is_late)), Stop::Cancel)?;
    }
    await_end(view, jobs.iter().copied())?;
    jobs.into_iter().filter(|_| side == Side::Old).try_for_each(|id| report_unfinished_drain(view, id))
}

/// Goes on once `jobs`, which the provider may cancel if the configuration says so, have ended.
pub fn await_end<'a>(view: View, jobs: impl IntoIterator<Item = &'a String>) -> Flow {
    let active: Vec<&SeenJob> =
        jobs.into_iter().filter_map(|id| view.seen.job(id)).filter(|job| job.status.is_active()).collect();
    let Some(first) = active.first() else { return Continue(()) };
    let is_endless = |job: &&&SeenJob| job.state == JobState::Draining && never_drains(view, &job.id);
    cancel_endless_drains(view, active.iter().filter(is_endless).map(|job| &job.id).collect())?;
    let on_timeout = on_late_drain(view, &active);
    let draining = active.iter().filter(|job| job.state == JobState::Draining);
    wait(Wait {
        // A timeout that only ends the wait starts anew, so that applying again goes on waiting.
        since: draining.filter_map(|job| job.since).min().filter(|_| on_timeout != OnTimeout::Fail),
        on_timeout,
        advice: way_out(view, first),
        suspect: Some(first.id.clone()),
        ..Wait::new(Pace::Urgent, format!("waiting for job {} to end", and_list(active.iter().map(|job| &job.id))))
    })
}

pub fn on_late_drain(view: View, active: &[&SeenJob]) -> OnTimeout {
    let is_uncancelled =
        |job: &&&SeenJob| job.state != JobState::Cancelling && !view.rollout.late_drains.contains(&job.id);
    let jobs: Vec<String> = active.iter().filter(is_uncancelled).map(|job| job.id.clone()).collect();
    match (view.controls.on_drain_timeout, &jobs[..]) {
        (OnDrainTimeout::Cancel, [_, ..]) => OnTimeout::Cancel { jobs },
        (OnDrainTimeout::Update, [job]) if can_update(view, job) => OnTimeout::Update { job: job.clone() },
        (OnDrainTimeout::Fail | OnDrainTimeout::Cancel | OnDrainTimeout::Update, _) => OnTimeout::Fail,
    }
}

/// Only the pipeline's one job can be found by its name.
fn can_update(view: View, job: &str) -> bool {
    let View { rollout, record, spec, .. } = view;
    rollout.purpose == Purpose::Release
        && record.is_current(job)
        && record.others.is_empty()
        && is_updatable(record, spec)
}

/// What to do about a job that does not end.
pub fn way_out(view: View, job: &SeenJob) -> String {
    let cancel = format!(
        "gcloud dataflow jobs cancel {} --project={} --region={}",
        job.id, view.record.project, view.record.region
    );
    if job.state == JobState::Cancelling {
        return format!(
            "A cancel that has not ended after 30 minutes can be forced, which may leave workers running:\n\n  {cancel} --force"
        );
    }
    let may_update =
        view.rollout.purpose == Purpose::Release && view.record.is_current(&job.id) && view.record.others.is_empty();
    let by_configuration = match may_update && view.controls.on_drain_timeout != OnDrainTimeout::Update {
        true => {
            " To update the job to a release that mends the cause, set `on_drain_timeout = \"update\"` in `rollout`."
        }
        false => "",
    };
    format!(
        "A drain does not end while a step keeps failing, or while a source or timer never finishes.{by_configuration} \
         Cancelling ends it, and can lose data in flight:\n\n  {cancel}"
    )
}

/// The service runs its own drains, and has its own limit for them.
pub fn await_handover(view: View, course: &Course) -> Flow {
    let Some(old) = course.old.as_ref().and_then(|id| view.seen.job(id)) else { return Continue(()) };
    if !old.status.is_active() {
        return report_unfinished_drain(view, &old.id);
    }
    let why = format!("waiting for job {} to hand over to job {}", old.id, course.new.as_deref().unwrap_or_default());
    wait(match old.status {
        Status::Stopping => {
            Wait { advice: way_out(view, old), suspect: Some(old.id.clone()), ..Wait::new(Pace::Urgent, why) }
        }
        _ => Wait::new(Pace::Steady, why),
    })
}

fn report_unfinished_drain(view: View, id: &str) -> Flow {
    let Some(job) = view.seen.job(id) else { return Continue(()) };
    let has_limit = view.controls.replacement().and_then(Replacement::limit).is_some_and(|limit| limit.cancels());
    let summary = match job.state {
        JobState::Cancelled if view.rollout.late_drains.contains(id) => return Continue(()),
        JobState::Cancelled if has_limit => format!("The old job of {} was cancelled at the stop limit", job.name),
        JobState::Cancelled | JobState::Failed => format!("The old job of {} {}", job.name, fate(job.state.name())),
        _ => return Continue(()),
    };
    let link = view.record.console_url(id);
    view.warn(
        Problem::warning("", summary)
            .cause(format!("Job {id} did not finish its drain, so data in flight may be lost.\n{link}")),
    )
}

pub fn clean_up(view: View, course: &Course) -> Flow {
    let record = view.record;
    if !view.controls.skip_wait {
        let asked = record.others.iter().map(|other| &other.id).filter(|id| view.rollout.stops.contains_key(*id));
        await_end(view, asked)?;
        if let Some(other) = record.others.first() {
            return wait(Wait::new(
                Pace::Steady,
                format!("waiting for job {}, which has been replaced, to end", other.id),
            ));
        }
    }
    let Some(replay) = view.controls.replay().filter(|replay| replay.to.is_none()) else { return Continue(()) };
    let predecessors = record.deployed_job.iter().chain(&course.old).chain(&record.progress.drained);
    let names = predecessors.map(|job| replay::own_snapshot(&record.project, replay, job));
    let names: BTreeSet<String> = names.chain(view.rollout.replay_snapshot.clone()).collect();
    if names.is_empty() { Continue(()) } else { run(Command::DeleteSnapshots { names: names.into_iter().collect() }) }
}
