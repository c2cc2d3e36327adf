//! What a job's default view leaves out. Each part needs a call of its own, and any may be missing.

use std::time::Duration;

use super::errors::{self, RecentErrors};
use crate::google::{self, Google, Job, JobMessage, JobType, Location};
use crate::pipeline::job::mode::Mode;
use crate::pipeline::progress::gates::{BACKLOG_BYTES, BACKLOG_ELEMENTS, Reading, WATERMARK_AGE};
use crate::pipeline::values::duration::show;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::earlier;
use crate::rollout::read::censor::Censor;
use crate::rollout::read::jobs;
use crate::rollout::read::metrics;
use crate::rollout::{Result, Waiter};

/// An outage of something that a plan can do without must not hold the plan up for long.
const PATIENCE: Duration = Duration::from_secs(20);
const WITHOUT_SETTINGS: &str =
    "`streaming_mode` and `streaming_engine` are null, and so is `recent_errors` if the job may have secrets.";
const LONGEST_MESSAGE: usize = 2000;

#[derive(Debug, Default)]
pub struct Metrics {
    pub watermark_age: Option<Reading>,
    pub backlog_bytes: Option<Reading>,
    pub backlog_elements: Option<Reading>,
}

#[derive(Debug)]
pub struct Health {
    pub mode: Option<Mode>,
    pub streaming_engine: Option<bool>,
    pub errors: Option<RecentErrors>,
    pub metrics: Metrics,
    /// One for each part that could not be read.
    pub warnings: Vec<Problem>,
}

/// `job` must be a default view, which has labels.
pub async fn health(waiter: &Waiter<'_>, location: &Location, job: &Job, error_window: Duration) -> Result<Health> {
    let (google, id) = (&waiter.cloud.google, job.id.as_str());
    let is_streaming = job.job_type == JobType::Streaming;
    // Such a job's messages are withheld, so they are only counted.
    let has_secrets = jobs::stamp(job).is_some_and(|stamp| stamp.has_secrets);
    let start = earlier(google.now(), error_window);
    let described = jobs::describe(google, location, id);
    let errors = errors::since(google, location, id, start, !has_secrets);
    let metrics = async {
        // An ended job's last samples would make it look well.
        if is_streaming && !job.state.is_terminal() {
            metrics(google, location, id).await
        } else {
            Ok(Metrics::default())
        }
    };
    let parts = async {
        tokio::join!(
            optional(id, "settings", WITHOUT_SETTINGS, described),
            optional(id, "messages", "`recent_errors` and `recent_error_count` are null.", errors),
            optional(id, "metrics", "The watermark's age and the backlog are null.", metrics),
        )
    };
    let (described, errors, metrics) = waiter.bound(parts).await?;

    let mut warnings = Vec::new();
    let described = described.map_err(|warning| warnings.push(warning)).ok();
    let settings = described.as_ref().map(jobs::readback).unwrap_or_default();
    let mut errors = errors.map_err(|warning| warnings.push(warning)).ok();
    let metrics = metrics.map_err(|warning| warnings.push(warning)).unwrap_or_default();
    let censor = Censor::of(described.as_ref().unwrap_or(job), None);
    if let Some(errors) = &mut errors {
        let fit = |message| fit_to_store(message, &censor);
        errors.newest = errors.newest.take().and_then(|newest| newest.into_iter().map(fit).collect());
    }
    let streaming_engine = settings.streaming_engine.filter(|_| is_streaming);
    // A job that reports its options and no mode among them runs in the default one.
    let mode = streaming_engine.map(|_| settings.mode.unwrap_or(Mode::ExactlyOnce));
    Ok(Health { mode, streaming_engine, errors, metrics, warnings })
}

fn fit_to_store(mut message: JobMessage, censor: &Censor) -> Option<JobMessage> {
    message.text = censor.show(&message.text)?.chars().take(LONGEST_MESSAGE).collect();
    Some(message)
}

async fn optional<T>(
    id: &str,
    part: &str,
    consequence: &str,
    read: impl Future<Output = google::Result<T>>,
) -> Result<T, Problem> {
    let why = match tokio::time::timeout(PATIENCE, read).await {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("no usable answer came within {}.", show(PATIENCE)),
    };
    Err(Problem::warning("", format!("The job's {part} could not be read"))
        .cause(format!("For job {id}: {why}\n\n{consequence}")))
}

async fn metrics(google: &Google, location: &Location, id: &str) -> google::Result<Metrics> {
    let newest = |metric| metrics::newest(google, &location.project, id, metric);
    let (watermark_age, backlog_bytes, backlog_elements) =
        tokio::try_join!(newest(WATERMARK_AGE), newest(BACKLOG_BYTES), newest(BACKLOG_ELEMENTS))?;
    Ok(Metrics { watermark_age, backlog_bytes, backlog_elements })
}
