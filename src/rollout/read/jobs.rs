//! Reads one job, allowing for the ways in which the service's answers mislead.

use std::time::Duration;

use crate::google::{self, Google, Job, JobFilter, JobState, JobType, Location, View};
use crate::pipeline::job::labels::LaunchLabels;
use crate::pipeline::state::job::SeenJob;
use crate::pipeline::state::readback::{Description, Readback};
use crate::pipeline::state::record::{Record, Status};

const RETRY_PAUSE: Duration = Duration::from_millis(100);
const SUMMARY_ATTEMPTS: u32 = 4;
const DESCRIPTION_ATTEMPTS: u32 = 7;

pub fn status(job: &Job) -> Status {
    match job.state {
        state if state.is_terminal() => Status::Ended,
        state if state.is_stopping() => Status::Stopping,
        _ if job.requested_state.is_some_and(|state| state.is_terminal() || state.is_stopping()) => Status::Stopping,
        JobState::Running => Status::Running,
        JobState::Paused | JobState::Pausing => Status::Paused,
        _ => Status::Starting,
    }
}

pub fn stamp(job: &Job) -> Option<LaunchLabels> {
    LaunchLabels::from_labels(&job.labels)
}

pub fn seen(job: &Job) -> SeenJob {
    SeenJob {
        id: job.id.clone(),
        name: job.name.clone(),
        state: job.state,
        status: status(job),
        is_batch: job.job_type == JobType::Batch,
        created: job.create_time,
        since: job.state_time,
        labels: job.labels.clone(),
        replaces: job.replace_job_id.clone(),
        replaced_by: job.replaced_by_job_id.clone(),
        sdk_version: job.sdk_version.clone(),
    }
}

pub fn location(record: &Record) -> Location {
    Location { project: record.project.clone(), region: record.region.clone() }
}

/// The job's default view, or `None` if it is gone: it keeps giving 404, and is not listed as active.
pub async fn find(google: &Google, location: &Location, id: &str) -> google::Result<Option<Job>> {
    let refusal = match get(google, location, id, View::Summary, SUMMARY_ATTEMPTS).await {
        Err(error) if error.is_not_found() => error,
        answer => return answer.map(Some),
    };
    let active = google.list_jobs(location, JobFilter::Active, None).await?;
    // A listed job lacks its labels, which would read as drift.
    if active.iter().any(|job| job.id == id) { Err(refusal.passing()) } else { Ok(None) }
}

/// The job with its settings. A 404 from this view proves nothing.
pub async fn describe(google: &Google, location: &Location, id: &str) -> google::Result<Job> {
    get(google, location, id, View::Description, DESCRIPTION_ATTEMPTS).await
}

async fn get(google: &Google, location: &Location, id: &str, view: View, attempts: u32) -> google::Result<Job> {
    for attempt in 1..attempts {
        match google.get_job(location, id, view).await {
            Err(error) if error.is_not_found() => tokio::time::sleep(RETRY_PAUSE * (attempt - 1)).await,
            answer => return answer,
        }
    }
    google.get_job(location, id, view).await
}

/// `job` must come from [`describe`].
pub fn readback(job: &Job) -> Readback {
    let Job { environment, display_data, runner_display_data, labels, sdk_name, .. } = job;
    Readback::of(&Description { environment, display_data, runner_display_data, labels, sdk: sdk_name.as_deref() })
}

/// The job that a name stands for. Jobs of one name can coexist, and the newest may be an update that failed.
pub fn foremost(jobs: Vec<Job>) -> Option<Job> {
    jobs.into_iter().max_by_key(|job| {
        let status = status(job);
        (matches!(status, Status::Running | Status::Paused), !status.is_over(), status.is_active(), job.create_time)
    })
}
