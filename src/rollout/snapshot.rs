//! Takes a Dataflow snapshot, once.

use std::collections::HashSet;

use super::failure::Result;
use super::waiter::{Pace, Waiter};
use crate::google::{Location, Snapshot, SnapshotRequest, SnapshotState};
use crate::pipeline::problem::Problem;

const MOST_ATTEMPTS: usize = 4;

/// Asks for a snapshot. After an unclear answer it looks for the snapshot before it asks again.
pub async fn start(
    waiter: &mut Waiter<'_>,
    location: &Location,
    job_id: &str,
    request: &SnapshotRequest,
) -> Result<Snapshot> {
    waiter.begin(format!("taking a snapshot of job {job_id}"));
    let google = &waiter.cloud.google;
    let earlier = waiter.ask(|| google.list_snapshots(location, job_id)).await?;
    let earlier: HashSet<String> = earlier.into_iter().map(|snapshot| snapshot.id).collect();
    let mut attempts = 0;
    loop {
        let error = match waiter.bound(google.create_snapshot(location, job_id, request)).await? {
            Ok(snapshot) => return Ok(snapshot),
            Err(error) => error,
        };
        if error.may_have_acted() {
            let listed = waiter.ask(|| google.list_snapshots(location, job_id)).await?;
            let is_ours =
                |snapshot: &Snapshot| !earlier.contains(&snapshot.id) && snapshot.description == request.description;
            if let Some(snapshot) = listed.into_iter().find(is_ours) {
                return Ok(snapshot);
            }
        }
        attempts += usize::from(!error.is_rate_limited());
        if !error.is_transient() || attempts >= MOST_ATTEMPTS {
            return Err(waiter.refusal(error));
        }
        waiter.pause(Pace::Slow).await?;
    }
}

pub async fn wait_until_ready(
    waiter: &mut Waiter<'_>,
    location: &Location,
    mut snapshot: Snapshot,
) -> Result<Snapshot> {
    let id = snapshot.id.clone();
    waiter.begin(format!("waiting for snapshot {id} to be ready"));
    waiter.commit();
    loop {
        match snapshot.state {
            SnapshotState::Ready => return Ok(snapshot),
            SnapshotState::Failed | SnapshotState::Deleted => {
                let cause = format!("Snapshot {id} ended as {}. The job's log has the reason.", snapshot.state);
                return Err(Problem::error("", "The snapshot failed").cause(cause).into());
            }
            SnapshotState::Unknown | SnapshotState::Pending | SnapshotState::Running => {}
        }
        waiter.pause(Pace::Steady).await?;
        snapshot = waiter.ask(|| waiter.cloud.google.get_snapshot(location, &id)).await?;
    }
}
