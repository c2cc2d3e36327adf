//! Looks for signs that a job's workers have begun to work.

use jiff::Timestamp;

use crate::google::{self, Location};
use crate::pipeline::progress::gates::{WATERMARK_AGE, WorkEvidence};
use crate::rollout::failure::Result;
use crate::rollout::read::metrics;
use crate::rollout::waiter::Waiter;

/// Either sign will do, so access to only one of them is enough.
pub async fn evidence(waiter: &Waiter<'_>, location: &Location, job: &str, since: Timestamp) -> Result<WorkEvidence> {
    let (google, mut evidence) = (&waiter.cloud.google, WorkEvidence::default());
    match waiter.ask(|| unless_denied(google.startup_time(location, job))).await? {
        Ok(time) => evidence.message = time,
        Err(error) => evidence.unreadable.push(format!("Its messages could not be read: {error}")),
    }
    if evidence.message.is_none() {
        match waiter
            .ask(|| unless_denied(metrics::series(google, &location.project, job, WATERMARK_AGE, since)))
            .await?
        {
            Ok(series) => evidence.watermark_ages = series.concat(),
            Err(error) => evidence.unreadable.push(format!("Its metrics could not be read: {error}")),
        }
    }
    Ok(evidence)
}

async fn unless_denied<T>(call: impl Future<Output = google::Result<T>>) -> google::Result<google::Result<T>> {
    match call.await {
        Err(error) if !error.is_denied() => Err(error),
        answer => Ok(answer),
    }
}
