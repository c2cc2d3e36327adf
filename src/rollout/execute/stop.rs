//! Asks jobs to drain or to cancel.

use futures_util::future::join_all;

use crate::google::{JobState, StopRequest};
use crate::pipeline::progress::rollout::Stop;
use crate::pipeline::state::record::{Role, Status};
use crate::pipeline::values::problem::and_list;
use crate::rollout::failure::Failure;
use crate::rollout::operation::Operation;

/// One job's refusal does not keep the others from being asked. A failure comes with the jobs that refused.
pub async fn stop(operation: &mut Operation<'_>, jobs: Vec<String>, how: Stop) -> Result<(), (Failure, Vec<String>)> {
    let Operation { waiter, google, location, record, rollout, .. } = operation;
    let (request, state, verb) = match how {
        Stop::Drain => (StopRequest::Drain, JobState::Draining, "drain"),
        Stop::Cancel => (StopRequest::Cancel, JobState::Cancelling, "cancel"),
    };
    waiter.begin(format!("asking job {} to {verb}", and_list(&jobs)));
    // Noted first, because the answer may never come.
    if let Some(course) =
        rollout.course.as_ref().filter(|course| course.old.as_ref().is_some_and(|old| jobs.contains(old)))
    {
        course.note_drain(record);
    }
    let answers =
        join_all(jobs.iter().map(|id| waiter.ask(|| google.request_state(location, id, request))).collect::<Vec<_>>())
            .await;
    let mut refused: Option<(Failure, Vec<String>)> = None;
    for (id, answer) in jobs.into_iter().zip(answers) {
        if let Err(failure) = answer {
            refused.get_or_insert((failure, Vec::new())).1.push(id);
            continue;
        }
        waiter.commit();
        if record.is_current(&id) && !record.job.status.is_over() {
            let job = &mut record.job;
            (job.status, job.state, job.since) = (Status::Stopping, state.name().to_owned(), Some(google.now()));
        }
        for other in record.others.iter_mut().filter(|other| other.id == id && other.role != Role::Displaced) {
            (other.role, other.status) = (Role::Retiring, Status::Stopping);
        }
        rollout.stops.insert(id, how);
    }
    refused.map_or(Ok(()), Err)
}
