//! What a seek depends on: its subscription and snapshot, and the jobs that it would break.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use crate::google::{self, Google, Job, JobFilter, JobState, Location};
use crate::pipeline::config::controls::SeekTarget;
use crate::pipeline::job::settings::PARAMETERS;
use crate::pipeline::progress::course::Seek;
use crate::pipeline::progress::observation::{PubsubSnapshot, Reader, SAMPLE_LOOKBACK};
use crate::pipeline::progress::seek_check::{Backlog, SeekFacts};
use crate::pipeline::values::time::earlier;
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
    Ok(Some(PubsubSnapshot { topic: found.topic, expires: found.expire_time, taken }))
}

pub async fn seek_facts(google: &Google, seek: &Seek) -> google::Result<SeekFacts> {
    let target = async {
        let SeekTarget::Snapshot(name) = &seek.target else { return Ok((None, None)) };
        match snapshot(google, name).await? {
            None => Ok((None, None)),
            found => Ok((found, lacking(google, name, "pubsub.snapshots.seek").await?)),
        }
    };
    // This comes first, because its answer sets the clock by which samples are asked for.
    let subscription = google.get_subscription(&seek.subscription).await?;
    let (may_not_consume, (snapshot, may_not_seek), backlog) = tokio::try_join!(
        lacking(google, &seek.subscription, "pubsub.subscriptions.consume"),
        target,
        backlog(google, &seek.subscription)
    )?;
    let denied = may_not_consume.into_iter().chain(may_not_seek).collect();
    Ok(SeekFacts { retention: subscription.replayable_for(), topic: subscription.topic, snapshot, denied, backlog })
}

/// The permission, if Pub/Sub says that the caller lacks it. An endpoint that cannot say, such as Google's emulator,
/// leaves that to the call itself.
async fn lacking(google: &Google, resource: &str, permission: &'static str) -> google::Result<Option<&'static str>> {
    match google.has_pubsub_permission(resource, permission).await {
        Err(error) if error.is_transient() && error.code() != Some(501) => Err(error),
        answer => Ok(answer.is_ok_and(|is_held| !is_held).then_some(permission)),
    }
}

async fn backlog(google: &Google, subscription: &str) -> google::Result<Backlog> {
    let now = google.now();
    match google.newest_backlog_age(subscription, earlier(now, SAMPLE_LOOKBACK), now).await {
        Ok(Some(sample)) => {
            Ok(Backlog::Sampled { at: sample.time, age: Duration::try_from_secs_f64(sample.value).unwrap_or_default() })
        }
        Ok(None) => Ok(Backlog::Unsampled),
        // Monitoring does not know a metric that the project has never written.
        Err(error) if error.is_not_found() => Ok(Backlog::Unsampled),
        Err(error) if error.is_rate_limited() => Err(error),
        Err(error) => Ok(Backlog::Unreadable(error.to_string())),
    }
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
