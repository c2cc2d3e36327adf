//! Takes a Dataflow snapshot, once.

use std::collections::HashSet;
use std::time::Duration;

use super::failure::Result;
use super::inspect::check_region;
use super::waiter::Waiter;
use crate::google::{self, Location, Snapshot, SnapshotRequest, SnapshotState};
use crate::pipeline::progress::decision::Pace;
use crate::pipeline::values::problem::Problem;

const MOST_ATTEMPTS: usize = 4;
/// How long Ctrl-C or a deadline is kept waiting, to learn the id of a snapshot that was just asked for.
const LAST_LOOK: Duration = Duration::from_secs(2);

/// Asks for a snapshot. After an unclear answer it looks for the snapshot before it asks again. A job takes one
/// snapshot at a time, so it waits its turn behind another.
pub async fn start(
    waiter: &mut Waiter<'_>,
    location: &Location,
    job_id: &str,
    request: &SnapshotRequest,
) -> Result<Snapshot> {
    waiter.begin(format!("taking a snapshot of job {job_id}"));
    let google = &waiter.cloud.google;
    let list = || google.list_snapshots(location, job_id);
    let mut earlier = waiter.ask(list).await?;
    let mut attempts = 0;
    loop {
        let error = match waiter.bound(google.create_snapshot(location, job_id, request)).await {
            Ok(Ok(snapshot)) => return Ok(snapshot),
            Ok(Err(error)) => error,
            Err(failure) => {
                let listed = tokio::time::timeout(LAST_LOOK, list()).await.ok().and_then(Result::ok);
                return ours(listed.unwrap_or_default(), &earlier, request).ok_or(failure);
            }
        };
        if error.may_have_acted() {
            waiter.commit();
            if let Some(snapshot) = ours(waiter.ask(list).await?, &earlier, request) {
                return Ok(snapshot);
            }
        } else if error.status() == Some("FAILED_PRECONDITION") {
            let mut listed = waiter.ask(list).await?;
            let finished: HashSet<_> = earlier.iter().filter(|old| !is_under_way(old)).map(|old| &old.id).collect();
            if listed.iter().any(|snapshot| !finished.contains(&snapshot.id)) {
                waiter.begin(format!("waiting for another snapshot of job {job_id} to finish"));
                while listed.iter().any(is_under_way) {
                    waiter.pause(Pace::Steady).await?;
                    listed = waiter.ask(list).await?;
                }
                waiter.begin(format!("taking a snapshot of job {job_id}"));
                earlier = listed;
                continue;
            }
        }
        attempts += usize::from(!error.is_rate_limited());
        if !error.is_transient() || attempts >= MOST_ATTEMPTS {
            return Err(waiter.refusal(error));
        }
        waiter.pause(Pace::Slow).await?;
    }
}

fn ours(listed: Vec<Snapshot>, earlier: &[Snapshot], request: &SnapshotRequest) -> Option<Snapshot> {
    listed.into_iter().find(|snapshot| {
        earlier.iter().all(|old| old.id != snapshot.id)
            && snapshot.description == request.description
            && snapshot.ttl.zip(request.ttl).is_none_or(|(reported, asked)| reported == asked)
    })
}

fn is_under_way(snapshot: &Snapshot) -> bool {
    matches!(snapshot.state, SnapshotState::Pending | SnapshotState::Running)
}

pub async fn wait_until_ready(
    waiter: &mut Waiter<'_>,
    location: &Location,
    mut snapshot: Snapshot,
) -> Result<Snapshot> {
    let id = snapshot.id.clone();
    waiter.begin(format!("waiting for snapshot {id} to be ready"));
    waiter.commit();
    let failed = |cause| Problem::error("", "The snapshot failed").cause(cause);
    loop {
        match snapshot.state {
            SnapshotState::Ready => return Ok(snapshot),
            SnapshotState::Failed | SnapshotState::Deleted => {
                let cause = format!("Snapshot {id} ended as {}. The job's log has the reason.", snapshot.state);
                return Err(failed(cause).into());
            }
            SnapshotState::Unknown | SnapshotState::Pending | SnapshotState::Running => {}
        }
        waiter.pause(Pace::Steady).await?;
        let found = find(waiter, location, &id).await?;
        snapshot = found.ok_or_else(|| failed(format!("Snapshot {id} expired or was deleted before it was ready.")))?;
    }
}

/// `None` if the snapshot has expired or been deleted.
pub async fn find(waiter: &Waiter<'_>, location: &Location, id: &str) -> Result<Option<Snapshot>> {
    let found = waiter.ask(|| unless_absent(waiter.cloud.google.get_snapshot(location, id))).await?;
    check_region(location, found.as_ref().and_then(|snapshot| snapshot.region.as_deref()))?;
    Ok(found.filter(|snapshot| snapshot.state != SnapshotState::Deleted))
}

/// Succeeds if the snapshot is gone already.
pub async fn delete(waiter: &mut Waiter<'_>, location: &Location, id: &str) -> Result<()> {
    waiter.begin(format!("deleting snapshot {id}"));
    waiter.ask(|| unless_absent(waiter.cloud.google.delete_snapshot(location, id))).await.map(drop)
}

async fn unless_absent<T>(call: impl Future<Output = google::Result<T>>) -> google::Result<Option<T>> {
    match call.await {
        Err(error) if error.is_not_found() => Ok(None),
        answer => answer.map(Some),
    }
}
