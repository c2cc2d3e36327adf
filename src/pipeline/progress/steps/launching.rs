//! Launches exactly one job, whatever becomes of the service's answers.

use std::ops::ControlFlow::Continue;

use super::change_stream::require_table;
use super::preparing::require_no_job;
use crate::pipeline::plan::steps::Start;
use crate::pipeline::progress::course::Course;
use crate::pipeline::progress::decision::{Command, Pace, Wait};
use crate::pipeline::progress::observation::Question;
use crate::pipeline::progress::request::{Handover, REPLACEMENT_GAP};
use crate::pipeline::progress::setback::{Objection, Reason, Request};
use crate::pipeline::progress::view::{Flow, View, fail, known, overtaken, run, wait};
use crate::pipeline::state::job::{SeenJob, Status};
use crate::pipeline::state::ownership::LIST_LAG;
use crate::pipeline::state::record::Role;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::{earlier, later};

/// Goes on once no job can still turn out to be ours, and nobody else is replacing our job as `is_contender` sees it.
pub fn await_clarity(view: View, is_contender: fn(Status) -> bool) -> Flow {
    let record = view.record;
    let is_unclear = |job: &&SeenJob| {
        let contends = job.name == record.job.name && !record.job.status.is_over() && is_contender(job.status);
        contends || (record.may_have_launched() && job.may_hide_labels())
    };
    let why = match view.seen.foreign.active.iter().find(is_unclear) {
        Some(job) => format!("waiting to see what becomes of job {} ({})", job.id, job.name),
        None if record.unclear_launch_at.is_some() => {
            "waiting to see whether an unanswered launch made a job".to_owned()
        }
        None => return Continue(()),
    };
    wait(Wait::on_other_jobs(Pace::Steady, why))
}

pub fn launch(view: View, course: &Course, start: Start) -> Flow {
    account_for_attempts(view, course)?;
    match start {
        Start::Fresh => require_no_job(view, course)?,
        Start::InPlace | Start::AfterDrain | Start::Overlapping | Start::Beside => require_old_job(view, course)?,
    }
    if let Handover::Update(Some(_)) | Handover::Upsert(Some(_)) = course.launch.handover {
        let last_start =
            known(view.seen.lasting.last_start, || Question::LastStart { name: course.launch.name.clone() })?;
        if last_start.is_some_and(|start| view.seen.now < later(start, REPLACEMENT_GAP)) {
            return wait(Wait::new(Pace::Urgent, "waiting for two minutes to pass since the last start"));
        }
    }
    require_table(view, course)?;
    let hash = known(view.seen.facts.template_hash.as_ref(), || Question::TemplateHash)?;
    let checked = view.seen.lasting.template.as_ref().and_then(|template| template.hash.as_ref());
    if hash.as_ref().zip(checked).is_some_and(|(now, then)| now != then) {
        let summary = format!("The template of {} changed during the rollout", view.spec.settings.name());
        let cause = "The new job runs the new content, which the plan did not see. `template_hash` records it.";
        view.warn(Problem::warning("", summary).cause(cause))?;
    }
    run(Command::Launch)
}

/// After a launch without a job to show for it, goes on once it has certainly made none, or may safely be repeated.
fn account_for_attempts(view: View, course: &Course) -> Flow {
    let attempts = &course.attempts;
    let Some(first_sent) = attempts.first_sent else { return Continue(()) };
    let objection = attempts.refusal.as_ref().map(|refusal| &refusal.reason);
    let is = |wanted| objection == Some(&Reason::Refused(Request::Launch, wanted));
    // Even a plain refusal has been seen to leave a job behind.
    if attempts.unclear_at.is_some() || objection.is_some() && !is(Objection::RateLimit) {
        let question =
            || Question::RecentNamesakes { name: course.launch.name.clone(), since: earlier(first_sent, LIST_LAG) };
        let namesakes = known(view.seen.facts.recent_namesakes.as_ref(), question)?;
        // An outside update can copy our labels, so the oldest job with the nonce is ours.
        let is_ours =
            |job: &&SeenJob| job.launch_labels().is_some_and(|labels| attempts.nonces.contains(&labels.nonce));
        if let Some(job) = namesakes.iter().find(is_ours) {
            return run(Command::Track(Box::new(job.clone())));
        }
        let may_be_ours =
            |job: &SeenJob| job.may_hide_labels() && (attempts.unclear_at.is_some() || job.created >= Some(first_sent));
        // Where the name stops a second job, a retry need not wait for the first to show in a list.
        let is_guarded = course.launch.handover.is_guarded_by_name()
            && (objection.is_none() || is(Objection::Unavailable) || is(Objection::RateLimit));
        let may_be_unlisted = !is_guarded && attempts.unclear_at.is_some_and(|at| view.seen.now < later(at, LIST_LAG));
        if may_be_unlisted || namesakes.iter().any(may_be_ours) {
            return wait(Wait::new(Pace::Steady, "waiting to see whether an unanswered launch made a job"));
        }
    }
    attempts.refusal.clone().map_or(Continue(()), |refusal| fail(refusal.reason, refusal.problem))
}

/// The service replaces whichever job has the name, and any wait gives a stranger the time to take it.
fn require_old_job(view: View, course: &Course) -> Flow {
    let (record, id) = (view.record, course.old.as_deref().unwrap_or_default());
    let old = view.seen.job(id);
    let may_be_stopping = match course.launch.handover {
        Handover::Rename { .. } => !record.is_current(id),
        Handover::Plain | Handover::Update(_) | Handover::Upsert(_) => course.updates_stuck_drain(),
    };
    let status = view.status(id);
    if status.is_over() && !(may_be_stopping && status == Status::Stopping) {
        return overtaken(format!("Job {id} stopped before it could be replaced."));
    }
    let is_rival = |job: &SeenJob| job.id != id && !job.status.is_over() && old.is_some_and(|old| old.name == job.name);
    let has_own_rival = record.others.iter().any(|other| matches!(other.role, Role::Successor | Role::Candidate))
        || view.live(record.job.id.as_ref()).is_some_and(|current| current.id != id);
    match has_own_rival || view.seen.foreign.active.iter().any(is_rival) {
        true => overtaken(format!("Another job has begun to replace job {id}.")),
        false => Continue(()),
    }
}
