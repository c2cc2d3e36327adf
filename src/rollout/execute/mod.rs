//! Carries out a rollout's commands, each once. Whether to send one again is for the rollout to decide.

mod launch;
mod pubsub;
mod stop;

use launch::Sent;
pub use launch::random_id;

use super::failure::{Failure, Result};
use super::observe::ROLLOUT_SNAPSHOT;
use super::operation::Operation;
use crate::google::SnapshotRequest;
use crate::pipeline::progress::decision::Command;
use crate::pipeline::progress::observation::{Facts, Freshness};
use crate::pipeline::progress::scaling;
use crate::pipeline::progress::setback::Request;

/// True if the command ends its step, because the service does not show that it was done. A failure comes with the
/// request that met it.
pub async fn execute(operation: &mut Operation<'_>, command: Command) -> Result<bool, (Failure, Request)> {
    let (result, request, ends_step) = match command {
        Command::ValidateLaunch => (launch::validate(operation).await, Request::Read, true),
        Command::SnapshotJob { job } => (snapshot_job(operation, &job).await, Request::Once, false),
        Command::SnapshotSubscription { replaces } => {
            (pubsub::snapshot(operation, replaces).await, Request::Read, false)
        }
        Command::Stop { jobs, how } => match stop::stop(operation, jobs, how).await {
            Ok(()) => (Ok(()), Request::Read, false),
            Err((failure, jobs)) => (Err(failure), Request::Stop { jobs }, false),
        },
        Command::Seek => (pubsub::seek(operation).await, Request::Once, true),
        Command::Launch => match launch::launch(operation).await {
            // Nothing has changed, and a fleet that waits for its quota must not use up the one for reads.
            Ok(Sent::RateLimited) => return Ok(false),
            sent => (sent.map(drop), Request::Read, false),
        },
        Command::Track(job) => {
            launch::track(operation, &job);
            (Ok(()), Request::Read, false)
        }
        Command::Rescale { job, fields, need } => {
            (rescale(operation, &job, &fields).await, Request::Rescale { job, need }, true)
        }
        Command::DeleteSnapshots { names } => (pubsub::delete(operation, &names).await, Request::DeleteSnapshot, true),
    };
    (operation.seen.facts, operation.seen.freshness) = (Facts::default(), Freshness::Outdated);
    result.map(|()| ends_step).map_err(|failure| (failure, request))
}

async fn snapshot_job(operation: &mut Operation<'_>, job: &str) -> Result<()> {
    let Operation { waiter, google, location, rollout, .. } = operation;
    waiter.begin(format!("taking a snapshot of job {job}"));
    let description = Some(ROLLOUT_SNAPSHOT.to_owned());
    let request = SnapshotRequest { ttl: rollout.spec.controls.snapshot_ttl, snapshot_sources: false, description };
    let snapshot = waiter.send_once(google.create_snapshot(location, job, &request)).await?;
    if let Some(course) = &mut rollout.course {
        course.snapshot = Some(snapshot.id);
    }
    Ok(())
}

async fn rescale(operation: &mut Operation<'_>, job: &String, fields: &[&str]) -> Result<()> {
    let Operation { waiter, google, location, record, rollout, .. } = operation;
    waiter.begin(format!("updating job {job} in flight"));
    let update = scaling::request(record, &rollout.spec, fields);
    waiter.ask(|| google.update_in_flight(location, job, &update.mask, update.values.clone())).await?;
    let is_new = rollout.course.as_ref().is_some_and(|course| course.new.as_ref() == Some(job));
    scaling::note_sent(record, &rollout.spec, fields, is_new, google.now());
    Ok(())
}
