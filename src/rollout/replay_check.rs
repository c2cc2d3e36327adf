//! Checks at plan time the seek that an apply would make.

use std::time::Duration;

use super::cloud::Cloud;
use super::failure::{Failure, Result};
use super::observe::{history, pubsub};
use super::read::jobs;
use super::waiter::Waiter;
use crate::google::Location;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::plan::action::Action;
use crate::pipeline::plan::planner::Plan;
use crate::pipeline::progress::course::Seek;
use crate::pipeline::progress::replay;
use crate::pipeline::progress::seek_check::SeekCheck;
use crate::pipeline::state::record::{Record, Status};
use crate::pipeline::values::problem::{Problem, Severity};

/// For a plan that changes a pipeline in state. Terraform's replace is checked as a create.
pub async fn before_update(cloud: &Cloud, plan: &Plan, record: &Record, spec: &Spec) -> Vec<Problem> {
    let Some(replay) = spec.controls.replay().filter(|_| plan.launches()) else {
        return Vec::new();
    };
    let (mut waiter, project) = (cloud.reader(), &record.project);
    waiter.begin(format!("checking the replay of {}", replay.subscription));
    let drained = record.job.id.as_ref().filter(|_| plan.action == Action::DrainAndLaunch);
    let is_first_launch = plan.action == Action::Create && replay.mark().as_ref() != record.used_replay();
    let seek = match drained {
        Some(job) => Ok(replay::due_seek(project, replay, job, record.used_replay())),
        None if is_first_launch => unused_seek(&waiter, &jobs::location(record), spec).await,
        None => Ok(None),
    };
    let has_job_to_stop = !matches!(record.job.status, Status::Ended | Status::Gone);
    let stop_timeout = if has_job_to_stop { spec.controls.update_timeout } else { Duration::ZERO };
    let (mut problems, unmet) = judge(&waiter, seek, spec, stop_timeout).await;
    problems.extend(unmet.map(left_to_apply));
    problems
}

/// `replaced_within` is how long Terraform may take to stop the instance that the create replaces. It does so before
/// the create can check anything.
pub(super) async fn before_create(
    waiter: &Waiter<'_>,
    location: &Location,
    spec: &Spec,
    replaced_within: Option<Duration>,
) -> Vec<Problem> {
    let seek = unused_seek(waiter, location, spec).await;
    let (mut problems, unmet) = judge(waiter, seek, spec, replaced_within.unwrap_or_default()).await;
    problems.extend(if replaced_within.is_some() { unmet } else { unmet.map(left_to_apply) });
    problems
}

/// The seek to a named target, unless the last job of the pipeline's name came after one.
async fn unused_seek(waiter: &Waiter<'_>, location: &Location, spec: &Spec) -> Result<Option<Seek>> {
    let Some(replay) = spec.controls.replay() else { return Ok(None) };
    let Some(seek) = replay::named_seek(&location.project, replay) else { return Ok(None) };
    let (google, mark) = (&waiter.cloud.google, replay.mark());
    let last = waiter.ask(|| history::last_launched(google, location, spec.settings.name(), mark.as_ref())).await?;
    Ok(Some(seek).filter(|_| !replay::is_used_by(replay, last.as_ref())))
}

/// What is wrong with the seek, and then what this plan could not read or would not be allowed to do.
async fn judge(
    waiter: &Waiter<'_>,
    seek: Result<Option<Seek>>,
    spec: &Spec,
    stop_timeout: Duration,
) -> (Vec<Problem>, Option<Problem>) {
    let google = &waiter.cloud.google;
    let judged = async {
        let Some(seek) = &seek? else { return Ok((Vec::new(), None)) };
        let facts = &waiter.ask(|| pubsub::seek_facts(google, seek)).await?;
        let accepts_data_loss = spec.controls.accepts_data_loss;
        let check = SeekCheck { seek, facts, now: google.now(), stop_timeout, accepts_data_loss };
        Ok((check.of_target(), check.of_access()))
    };
    judged.await.unwrap_or_else(|failure: Failure| (Vec::new(), Some(*failure.problem)))
}

/// The apply may run as another identity, or first create the subscription or grant the access.
fn left_to_apply(problem: Problem) -> Problem {
    let problem = problem.adding("The apply checks this again, and stops nothing unless it is mended by then.");
    Problem { severity: Severity::Warning, ..problem }
}
