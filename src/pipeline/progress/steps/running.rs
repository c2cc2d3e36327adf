//! The steps that see a job start, give it its in-flight settings, and keep it.

use std::ops::ControlFlow::Continue;
use std::time::Duration;

use super::stopping::drain_leftovers;
use crate::pipeline::job::fields;
use crate::pipeline::plan::action::Action;
use crate::pipeline::plan::steps::{Side, Start, Step};
use crate::pipeline::progress::course::Course;
use crate::pipeline::progress::decision::{Command, Pace, Wait};
use crate::pipeline::progress::observation::Question;
use crate::pipeline::progress::scaling;
use crate::pipeline::progress::setback::{Need, Objection, Reason};
use crate::pipeline::progress::view::{Flow, View, fail, overtaken, read, refuse, run, wait};
use crate::pipeline::state::job::{JobState, SeenJob, Status};
use crate::pipeline::state::situation::{fate, may_still_drain};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::later;

/// A failed job's explanation comes about 30 seconds after it has failed.
const EXPLANATION_DELAY: Duration = Duration::from_secs(50);

pub fn await_start(view: View, id: &str) -> Flow {
    match view.status(id) {
        // A job that was just launched can be unknown for a moment.
        Status::Starting | Status::Gone => wait(Wait {
            advice: "A Flex template's launcher can take 12 minutes.".to_owned(),
            suspect: Some(id.to_owned()),
            ..Wait::new(Pace::Urgent, format!("waiting for job {id} to start"))
        }),
        Status::Running | Status::Paused | Status::Stopping | Status::Ended => Continue(()),
    }
}

pub fn await_running(view: View, course: &Course) -> Flow {
    let (record, id) = (view.record, course.new.as_deref().unwrap_or_default());
    let has_run = course.has_passed(Step::AwaitRunning);
    match view.seen.job(id) {
        Some(job) if job.is_batch => return refuse(batch_job(view, job)),
        Some(job) if job.status == Status::Running => {}
        Some(job) if job.status == Status::Stopping && course.updates_stuck_drain() => {}
        Some(job) if job.status != Status::Starting => return lost(view, course, job),
        None if has_run => return lost(view, course, &SeenJob { id: id.to_owned(), ..SeenJob::default() }),
        Some(_) if leaves_during_drain(view, course) => return Continue(()),
        Some(_) | None => return await_start(view, id),
    }
    if course.updates_stuck_drain() {
        return overtaken("The job whose drain was late has been updated.");
    }
    if course.is_relaunch {
        // A killed run may have relaunched under another name, with a job that was unlisted or unlabelled until now.
        view.search_region()?;
    }
    let stands_by = course.start() == Some(Start::Beside) && course.old == record.job.id;
    if !record.is_current(id) && !stands_by {
        return overtaken(format!("Job {id} runs, but another job took the pipeline over at the same time."));
    }
    drain_leftovers(view, course.new.as_ref())?;
    if record.is_current(id) && view.seen.lasting.new_job_settings != record.job.id {
        return read(Question::NewJobSettings);
    }
    Continue(())
}

/// With `skip_wait_on_job_termination`, a stop-and-replace need not stay for a new job that only waits for the drain.
fn leaves_during_drain(view: View, course: &Course) -> bool {
    let (View { record, spec, controls, .. }, new) = (view, course.new.as_deref().unwrap_or_default());
    course.start() == Some(Start::AfterDrain)
        && controls.skip_wait
        && controls.health.is_none()
        && record.is_current(new)
        && course.old.as_ref().is_some_and(|old| view.status(old) == Status::Stopping)
        && scaling::owed_by_new_job(record, spec, course, new).is_empty()
}

fn lost<T>(view: View, course: &Course, job: &SeenJob) -> Flow<T> {
    let has_run = course.has_passed(Step::AwaitRunning);
    let errors = view.errors(&job.id)?;
    let is_explanation_due = |failed| errors.newest < Some(failed) && view.seen.now < later(failed, EXPLANATION_DELAY);
    if job.state == JobState::Failed && job.since.is_some_and(is_explanation_due) {
        return wait(Wait::new(Pace::Steady, format!("waiting for Dataflow to say why job {} failed", job.id)));
    }
    let what = if has_run { "did not keep running" } else { "did not start" };
    let link = view.record.console_url(&job.id);
    let problem = Problem::error("", format!("The new job of {} {what}", view.spec.settings.name())).cause(format!(
        "Job {} {}.\n{link}{}",
        job.id,
        fate(job.state.name()),
        errors.quoted
    ));
    match job.state {
        JobState::Failed | JobState::Done if has_run => fail(Reason::BadRelease, problem),
        JobState::Failed | JobState::Done if errors.objection == Objection::Incompatible => {
            fail(Reason::DidNotStart(errors.objection), problem.fix(ways_past_incompatibility(view, course, job)))
        }
        JobState::Failed | JobState::Done => fail(Reason::DidNotStart(errors.objection), problem),
        // A job that someone stopped or replaced on purpose is no reason to roll back.
        _ => refuse(problem),
    }
}

fn ways_past_incompatibility(view: View, course: &Course, new: &SeenJob) -> String {
    let old_version = course.old.as_ref().and_then(|old| view.seen.job(old)?.sdk_version.as_ref());
    let upgrade = match old_version.zip(new.sdk_version.as_ref()).filter(|(old, new)| old != new) {
        Some((old, new)) => format!(
            "The release changes the SDK from {old} to {new}. The parameter `updateCompatibilityVersion = \"{old}\"` \
             (`update_compatibility_version` in Python) makes Beam build its own transforms as before. "
        ),
        None => String::new(),
    };
    format!(
        "{upgrade}If steps were renamed or removed, list them in `transform_name_mapping`. To start without the old \
         job's state, set `rollout {{ on_incompatible = \"drain_and_launch\" }}` or choose another strategy."
    )
}

fn batch_job(view: View, job: &SeenJob) -> Problem {
    let link = view.record.console_url(&job.id);
    Problem::error("", "The template made a batch job")
        .cause(format!("Job {} is a batch job, which can be neither updated nor drained.\n{link}", job.id))
        .fix("Choose a streaming template. The batch job runs to its end unless you cancel it.")
}

pub fn rescale(view: View, course: &Course, side: Side) -> Flow {
    let View { record, spec, .. } = view;
    let id = if side == Side::New { &course.new } else { &course.old };
    let Some(job) = id.clone().filter(|id| view.status(id) == Status::Running) else { return Continue(()) };
    let (mut fields, need) = match side {
        Side::New => {
            let owed = scaling::owed_by_new_job(record, spec, course, &job);
            if !owed.is_empty() && record.is_current(&job) && record.job.streaming_engine == Some(false) {
                return overtaken(format!(
                    "Job {job} runs without Streaming Engine, so it cannot be updated in flight."
                ));
            }
            let is_launch_value = |name: &&str| *name == fields::MAX_WORKERS && !course.is_resumed;
            let need = if owed.iter().all(is_launch_value) { Need::Precaution } else { Need::Required };
            ([owed, scaling::repeated_for_new_job(record, spec, course)].concat(), need)
        }
        Side::Old | Side::All if !course.action.launches() => (scaling::differing(record, spec), Need::Required),
        // A release leaves the old job as it is. Limits that are edited while it is under way hold for both jobs.
        Side::Old | Side::All if course.is_resumed && record.deployed_job == *id => {
            (scaling::differing(record, spec), Need::OldJob)
        }
        Side::Old | Side::All => return Continue(()),
    };
    fields.sort_unstable();
    fields.dedup();
    if fields.is_empty() { Continue(()) } else { run(Command::Rescale { job, fields, need }) }
}

/// The last look at an abort's old job. Any other course has checked its job at each step.
pub fn commit(view: View, course: &Course) -> Flow {
    let (record, Some(old)) = (view.record, course.old.as_ref().filter(|_| course.action == Action::Abort)) else {
        return Continue(());
    };
    if view.status(old).is_over() {
        let cause = format!("Job {old} stopped while the job that was to replace it drained.");
        let problem = Problem::error("", format!("The old job of {} has stopped", record.job.name));
        return fail(Reason::BadRelease, problem.cause(cause).fix("Apply again to launch a new job."));
    }
    let Some(end) = record.overlap_end.as_ref().filter(|end| end.job == *old) else { return Continue(()) };
    view.warn(may_still_drain(&record.job.name, end))
}
