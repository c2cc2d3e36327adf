//! What earlier jobs of a name did, also those that have ended.

use std::cmp::Reverse;

use jiff::Timestamp;

use crate::google::{self, Google, Job, JobFilter, JobState, Location};
use crate::pipeline::config::experiments::Target;
use crate::pipeline::job::settings::GREEN_SUFFIX;
use crate::pipeline::state::job::SeenJob;
use crate::rollout::read::jobs;

/// How many of a name's newest jobs are read for their labels.
const MOST_READ: usize = 10;

/// The job that a takeover's target stands for.
pub async fn target(google: &Google, location: &Location, target: &Target) -> google::Result<Option<SeenJob>> {
    let found = match target {
        Target::Id(id) => jobs::find(google, location, id).await?,
        Target::Name(name) => jobs::foremost(google.list_jobs(location, JobFilter::All, Some(name)).await?),
    };
    Ok(found.as_ref().map(jobs::seen))
}

/// Which start counts for the gap between replacements is undocumented, so this is the latest start or launch.
pub async fn last_start(google: &Google, location: &Location, name: &str) -> google::Result<Option<Timestamp>> {
    let start = |job: &Job| job.state_time.filter(|_| job.state == JobState::Running).or(job.create_time);
    Ok(google.list_jobs(location, JobFilter::All, Some(name)).await?.iter().filter_map(start).max())
}

/// The jobs of that name that were made from `since` on, oldest first.
pub async fn recent(
    google: &Google,
    location: &Location,
    name: &str,
    since: Timestamp,
) -> google::Result<Vec<SeenJob>> {
    // A job that leaves the queue between the two lists is in the second.
    let mut listed = google.queued_jobs(location).await?;
    listed.extend(google.list_jobs(location, JobFilter::All, Some(name)).await?);
    listed.retain(|job| job.name == name && job.create_time.is_none_or(|created| created >= since));
    listed.sort_by(|one, other| (one.create_time, &one.id).cmp(&(other.create_time, &other.id)));
    listed.dedup_by(|one, other| one.id == other.id);
    let mut found = Vec::new();
    for job in listed {
        found.extend(jobs::find(google, location, &job.id).await?.as_ref().map(jobs::seen));
    }
    Ok(found)
}

/// The newest job with this provider's labels under the pipeline's names.
///
/// A new instance may follow one that had another region or name, and passes the `mark` of its replay target. Then
/// every region is searched, and the jobs that ended last count too if they carry the mark.
pub async fn last_launched(
    google: &Google,
    location: &Location,
    name: &str,
    mark: Option<&String>,
) -> google::Result<Option<SeenJob>> {
    let green = format!("{name}{GREEN_SUFFIX}");
    let listed = match mark {
        Some(_) => google.list_jobs_everywhere(&location.project, JobFilter::All).await?,
        None => {
            let list = |name| google.list_jobs(location, JobFilter::All, Some(name));
            let (plain, green) = tokio::try_join!(list(name), list(&green))?;
            [plain, green].concat()
        }
    };
    let is_namesake = |job_name: &str| job_name == name || job_name == green;
    let (mut namesakes, mut others): (Vec<_>, Vec<_>) = listed.into_iter().partition(|job| is_namesake(&job.name));
    namesakes.sort_by_key(|job| Reverse(job.create_time));
    others.retain(|job| jobs::seen(job).status.is_over());
    others.sort_by_key(|job| Reverse(job.state_time));
    let mut candidates: Vec<Job> =
        [namesakes, others].into_iter().flat_map(|it| it.into_iter().take(MOST_READ)).collect();
    candidates.sort_by_key(|job| Reverse(job.create_time));
    for job in candidates {
        let place = Location { region: job.location.unwrap_or_else(|| location.region.clone()), ..location.clone() };
        let found = jobs::find(google, &place, &job.id).await?.as_ref().map(jobs::seen);
        let labels = found.as_ref().and_then(SeenJob::launch_labels);
        if labels.is_some_and(|labels| is_namesake(&job.name) || labels.release.replay.as_ref() == mark) {
            return Ok(found);
        }
    }
    Ok(None)
}
