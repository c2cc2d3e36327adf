//! Lists a project's jobs, with as few calls as the filters allow.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use regex::Regex;

use super::{check_empty_region, check_region};
use crate::google::{Job, JobFilter, JobState, JobType, Location};
use crate::rollout::cache::region::PARALLEL_READS;
use crate::rollout::read::jobs;
use crate::rollout::{Failure, Result, Waiter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateFilter {
    Active,
    Ended,
    Exactly(JobState),
}

impl StateFilter {
    fn admits(self, state: JobState) -> bool {
        match self {
            Self::Exactly(wanted) => state == wanted,
            _ => state.is_terminal() == self.is_for_ended_jobs(),
        }
    }

    fn is_for_ended_jobs(self) -> bool {
        self == Self::Ended || matches!(self, Self::Exactly(state) if state.is_terminal())
    }
}

/// A job must pass every filter that is set.
#[derive(Debug, Default)]
pub struct Search {
    /// Any of these will do.
    pub states: Vec<StateFilter>,
    pub job_type: Option<JobType>,
    pub name: Option<String>,
    pub name_pattern: Option<Regex>,
    pub labels: BTreeMap<String, String>,
    pub include_labels: bool,
}

impl Search {
    pub fn reads_labels(&self) -> bool {
        self.include_labels || !self.labels.is_empty()
    }

    fn service_filter(&self) -> JobFilter {
        let wants = |ended| self.states.iter().any(|state| state.is_for_ended_jobs() == ended);
        match (wants(false), wants(true)) {
            (true, false) => JobFilter::Active,
            (false, true) => JobFilter::Terminated,
            _ => JobFilter::All,
        }
    }

    fn admits_listed(&self, job: &Job) -> bool {
        (self.states.is_empty() || self.states.iter().any(|state| state.admits(job.state)))
            && self.job_type.is_none_or(|wanted| wanted == job.job_type)
            && self.name.as_ref().is_none_or(|name| *name == job.name)
            && self.name_pattern.as_ref().is_none_or(|pattern| pattern.is_match(&job.name))
    }
}

/// The jobs in `region`, or in all regions, ordered by name, region and age, oldest first.
pub async fn search(waiter: &mut Waiter<'_>, project: &str, region: Option<&str>, search: &Search) -> Result<Vec<Job>> {
    waiter.begin(format!("listing the jobs of project {project}"));
    let (google, filter) = (&waiter.cloud.google, search.service_filter());
    let mut jobs = match region {
        None => waiter.ask(|| google.list_jobs_everywhere(project, filter)).await?,
        Some(region) => {
            let location = Location { project: project.to_owned(), region: region.to_owned() };
            let mut jobs = waiter.ask(|| google.list_jobs(&location, filter, search.name.as_deref())).await?;
            if jobs.is_empty() {
                check_empty_region(waiter, &location).await?;
            }
            for job in &mut jobs {
                check_region(&location, Some(job.location.get_or_insert_with(|| region.to_owned())))?;
            }
            jobs
        }
    };
    jobs.retain(|job| search.admits_listed(job));
    if search.reads_labels() {
        waiter.begin(format!("reading the labels of {} jobs", jobs.len()));
        jobs = with_labels(waiter, project, jobs).await?;
        jobs.retain(|job| search.labels.iter().all(|(key, value)| job.labels.get(key) == Some(value)));
    }
    jobs.sort_by_cached_key(|job| (job.name.clone(), job.location.clone(), job.create_time, job.id.clone()));
    Ok(jobs)
}

/// Leaves out a job that has vanished since it was listed.
async fn with_labels(waiter: &Waiter<'_>, project: &str, listed: Vec<Job>) -> Result<Vec<Job>> {
    let read = |job: Job| async move {
        let location = Location { project: project.to_owned(), region: job.location.clone().unwrap_or_default() };
        let found = waiter.ask(|| jobs::find(&waiter.cloud.google, &location, &job.id)).await?;
        Ok::<_, Failure>(found.map(|found| Job { labels: found.labels, ..job }))
    };
    let jobs: Vec<_> = stream::iter(listed).map(read).buffer_unordered(PARALLEL_READS).try_collect().await?;
    Ok(jobs.into_iter().flatten().collect())
}
