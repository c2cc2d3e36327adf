//! Finds and describes jobs and templates, whoever made them. Nothing here changes anything.

mod errors;
mod health;
mod listing;
mod template;

use super::failure::Result;
use super::read::jobs;
use super::waiter::Waiter;
use crate::google::{Job, JobFilter, Location};
use crate::pipeline::values::problem::{Problem, near_miss};

pub use errors::{MOST_COUNTED_ERRORS, MOST_KEPT_ERRORS, RecentErrors};
pub use health::{Health, Metrics, health};
pub use listing::{Search, StateFilter, search};
pub use template::{Detected, detect};

/// The job's default view.
pub async fn job_by_id(waiter: &mut Waiter<'_>, location: &Location, id: &str) -> Result<Job> {
    waiter.begin(format!("reading job {id}"));
    let Some(job) = waiter.ask(|| jobs::find(&waiter.cloud.google, location, id)).await? else {
        check_empty_region(waiter, location).await?;
        return Err(no_such_job("job_id", location, &format!("with the id {id}")).into());
    };
    check_region(location, job.location.as_deref())?;
    Ok(job)
}

/// The default view of the job that best stands for `name`. The newest may be a failed update of one that runs on.
pub async fn job_by_name(waiter: &mut Waiter<'_>, location: &Location, name: &str) -> Result<Job> {
    waiter.begin(format!("looking for job {name}"));
    let google = &waiter.cloud.google;
    let namesakes = waiter.ask(|| google.list_jobs(location, JobFilter::All, Some(name))).await?;
    if let Some(job) = jobs::foremost(namesakes) {
        return job_by_id(waiter, location, &job.id).await;
    }
    check_empty_region(waiter, location).await?;
    let active = waiter.bound(google.list_jobs(location, JobFilter::Active, None)).await?.unwrap_or_default();
    let problem = no_such_job("name", location, &format!("named `{name}`"));
    Err(match near_miss(name, active.iter().map(|job| job.name.as_str())) {
        Some(likely) => problem.fix(format!("Did you mean `{likely}`?")).into(),
        None => problem.into(),
    })
}

fn no_such_job(at: &str, location: &Location, which: &str) -> Problem {
    Problem::error(at, "No such job")
        .cause(format!("Project {} has no job {which} in {}.", location.project, location.region))
        .fix("Check the project and the region. Dataflow forgets a job 30 days after it ends.")
}

/// Refuses something that reports another region than the one asked for.
pub fn check_region(asked: &Location, reported: Option<&str>) -> Result<(), Problem> {
    let Some(reported) = reported.filter(|reported| *reported != asked.region) else { return Ok(()) };
    Err(Problem::error("", "Dataflow answered for another region")
        .cause(format!(
            "Asked about {}, it answered for {reported}, as it does for a region that it does not know.",
            asked.region
        ))
        .fix("Correct `region`."))
}

/// An answer without jobs names no region, so any other job has to tell.
async fn check_empty_region(waiter: &Waiter<'_>, location: &Location) -> Result<()> {
    let real = waiter.bound(waiter.cloud.regions.real_region(location)).await?;
    Ok(check_region(location, real.as_deref())?)
}
