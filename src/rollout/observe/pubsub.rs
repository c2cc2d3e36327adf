//! What a seek depends on: its snapshot, and the jobs that it would break.

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use crate::google::{self, Google, Job, JobFilter, JobState, Location};
use crate::pipeline::job::settings::PARAMETERS;
use crate::pipeline::progress::observation::{PubsubSnapshot, Reader};
use crate::rollout::cache::region::PARALLEL_READS;
use crate::rollout::read::jobs;

/// On a snapshot of ours: when it was taken, in seconds since the epoch.
pub const TAKEN_LABEL: &str = "tf-dataflow-taken";

pub async fn snapshot(google: &Google, name: &str) -> google::Result<Option<PubsubSnapshot>> {
    let found = match google.get_pubsub_snapshot(name).await {
        Err(error) if error.is_not_found() => return Ok(None),
        found => found?,
    };
    let taken = found.labels.get(TAKEN_LABEL).and_then(|second| Timestamp::from_second(second.parse().ok()?).ok());
    Ok(Some(PubsubSnapshot { topic: found.topic, taken }))
}

/// The project's active jobs, in any region, that name the subscription or whose parameters cannot be read.
pub async fn readers(google: &Google, project: &str, subscription: &str) -> google::Result<Vec<Reader>> {
    let active = google.list_jobs_everywhere(project, JobFilter::Active).await?;
    let readers = stream::iter(active).map(|job| reader(google, project, subscription, job)).buffered(PARALLEL_READS);
    Ok(readers.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
}

async fn reader(google: &Google, project: &str, subscription: &str, listed: Job) -> google::Result<Option<Reader>> {
    let location = &Location { project: project.to_owned(), region: listed.location.clone().unwrap_or_default() };
    let (job, why) = match jobs::describe(google, location, &listed.id).await {
        Ok(job) => {
            let described = jobs::readback(&job);
            let is_name_part = |letter: char| letter.is_ascii_alphanumeric() || "-_.~+%/:".contains(letter);
            let names_it =
                |value: &str| value.split(|letter| !is_name_part(letter)).any(|word| word.ends_with(subscription));
            if described.settings.entries(PARAMETERS).any(|(_, value)| names_it(value)) {
                return Ok(
                    Some(Reader { job: jobs::seen(&job), unreadable: None }).filter(|it| it.job.status.is_active())
                );
            }
            if described.has_options() && job.state != JobState::Queued {
                return Ok(None);
            }
            (Some(job), "its description has none.".to_owned())
        }
        Err(error) if error.is_transient() => return Err(error),
        Err(error) => (jobs::find(google, location, &listed.id).await?, error.to_string()),
    };
    let job = job.as_ref().map(jobs::seen).filter(|job| job.status.is_active());
    Ok(job.map(|job| Reader { job, unreadable: Some(why) }))
}
