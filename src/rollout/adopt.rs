//! Finds jobs that something else launched, and makes records of them.

mod verify;

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::cache::limits;
use super::cache::region::PARALLEL_READS;
use super::cloud::Cloud;
use super::drift;
use super::failure::Result;
use super::inspect::{self, Search, StateFilter};
use super::read::{jobs, origin};
use super::waiter::Waiter;
use crate::google::{Job, JobFilter, JobState, JobType, Location};
use crate::pipeline::job::fields;
use crate::pipeline::job::settings::{GREEN_SUFFIX, short_hash};
use crate::pipeline::progress::decision::Pace;
use crate::pipeline::state::record::{Record, Status, Trust};
use crate::pipeline::state::situation::fate;
use crate::pipeline::values::forms;
use crate::pipeline::values::problem::Problem;
pub use verify::{recognise_project, verify};

/// Stands for the owner of a job that has no label of ours. It is derived, because an import is made anew by each plan.
pub fn owner_of(job_id: &str) -> String {
    short_hash([job_id])
}

/// `wanted` is a job's id or name.
pub async fn import(cloud: &Cloud, location: &Location, wanted: &str) -> Result<Record> {
    let mut waiter = cloud.reader();
    waiter.begin(format!("looking for job {wanted}"));
    let job = find_live(&mut waiter, location, wanted).await?;
    adopt(&waiter, location, &job).await
}

async fn find_live(waiter: &mut Waiter<'_>, location: &Location, wanted: &str) -> Result<Job> {
    let google = &waiter.cloud.google;
    let mut id = wanted.to_owned();
    // An id starts with a digit, so it is never a valid name.
    if forms::job_name(wanted).is_ok() {
        let green = format!("{wanted}{}", GREEN_SUFFIX);
        let list = |name| waiter.ask(move || google.list_jobs(location, JobFilter::All, Some(name)));
        let mut found = jobs::foremost(list(wanted).await?);
        if found.as_ref().is_none_or(|job| jobs::status(job).is_over())
            && let Some(twin) = jobs::foremost(list(&green).await?)
            && let Some(twin) = waiter.ask(|| jobs::find(google, location, &twin.id)).await?
            && is_green(&twin)
        {
            found = jobs::foremost(found.into_iter().chain([twin]).collect());
        }
        id = found.ok_or_else(|| not_found(location, wanted))?.id;
    }
    loop {
        let job = waiter.ask(|| jobs::find(google, location, &id)).await?.ok_or_else(|| not_found(location, &id))?;
        inspect::check_region(location, job.location.as_deref())?;
        let refuse =
            |cause: String| Err(Problem::error("", format!("Job {wanted} cannot be imported")).cause(cause).into());
        match (jobs::status(&job), &job.replaced_by_job_id) {
            _ if job.job_type == JobType::Batch => return refuse(format!("Job {id} is a batch job.")),
            (Status::Running | Status::Paused, _) => return Ok(job),
            // Until it starts, a job does not report its settings.
            (Status::Starting, _) => waiter.resume(format!("waiting for job {id} to start")),
            (_, Some(next)) => id.clone_from(next),
            (_, None) => {
                return refuse(format!("Job {id} {}, and only a live job can be managed.", fate(job.state.name())));
            }
        }
        waiter.pause(Pace::Steady).await?;
    }
}

/// Whether the job got its suffix from a blue-green release, and not from its configuration.
pub fn is_green(job: &Job) -> bool {
    jobs::stamp(job).is_some_and(|labels| labels.is_green(&job.name))
}

fn not_found(location: &Location, wanted: &str) -> Problem {
    Problem::error("", format!("Job {wanted} was not found"))
        .cause(format!("The project {} has no such job in the region {}.", location.project, location.region))
        .fix("To look elsewhere, give `PROJECT/REGION/NAME` or `PROJECT/REGION/ID`.")
}

/// A record of a live job, from what it reports. It holds no parameter's value, so a plan for it needs [`verify`].
pub async fn adopt(waiter: &Waiter<'_>, location: &Location, job: &Job) -> Result<Record> {
    let cloud = waiter.cloud;
    let (job, samples) = tokio::try_join!(
        waiter.ask(|| jobs::describe(&cloud.google, location, &job.id)),
        waiter.bound(cloud.limits.samples(&location.project))
    )?;
    // Sharing an owner with the job that it was cloned from would make each the other's leftover.
    let stamp = jobs::stamp(&job).filter(|stamp| !stamp.is_cloned_to(&job.name));
    let described = jobs::readback(&job);
    let owner = stamp.as_ref().map_or_else(|| owner_of(&job.id), |stamp| stamp.owner.clone());
    let project = job.project_id.as_ref().unwrap_or(&location.project);
    let mut record = Record::new(owner, project.clone(), location.region.clone(), &job.name);
    record.job.note(&jobs::seen(&job));
    drift::note_description(&mut record.job, &described);
    let mut evidence = described.evidence();
    let name = job.name.strip_suffix(GREEN_SUFFIX).filter(|_| is_green(&job));
    evidence.set(fields::NAME, name.unwrap_or(&job.name));
    record.scaling_seen = drift::launch_scaling(&described);
    record.scaling_seen.0.extend(limits::observed(&job, samples.as_ref().ok(), None, cloud.google.now()).0);
    for (field, in_flight) in fields::in_flight() {
        let value = record.scaling_seen.get(field.name);
        if value.is_some() && (value != in_flight.default || evidence.get(field.name).is_some()) {
            evidence.set_or_clear(field.name, value);
        }
    }
    record.confirm(evidence);
    record.trust = Trust::ReadBack;
    record.replayed = stamp.and_then(|stamp| stamp.release.replay);
    record.deployed_template = origin::launch_stamp(&job).and_then(|stamp| stamp.release.template);
    Ok(record)
}

/// The region of a job whose state never stored one. `guess` is the provider's, which is usually right.
pub async fn find_region(cloud: &Cloud, project: &str, id: &str, guess: Option<String>) -> Result<String> {
    let (google, mut waiter) = (&cloud.google, cloud.reader());
    waiter.begin(format!("looking for the region of job {id}"));
    if let Some(region) = &guess {
        let location = Location { project: project.to_owned(), region: region.clone() };
        if let Some(job) = waiter.ask(|| jobs::find(google, &location, id)).await? {
            return Ok(job.location.unwrap_or(location.region));
        }
    }
    let everywhere = waiter.ask(|| google.list_jobs_everywhere(project, JobFilter::All)).await?;
    let found = everywhere.into_iter().find(|job| job.id == id).and_then(|job| job.location);
    let unknown = || {
        Problem::error("", format!("The region of job {id} is not known"))
            .cause(format!("Its state has none, and the project {project} no longer lists the job."))
            .fix("Set `region` in the provider block.")
    };
    Ok(found.or(guess).ok_or_else(unknown)?)
}

/// The running streaming jobs of a project, or of one of its regions, in order of region and name.
pub async fn running_jobs(cloud: &Cloud, project: &str, region: Option<&str>) -> Result<Vec<(Location, Job)>> {
    let running = vec![StateFilter::Exactly(JobState::Running)];
    let search = Search { states: running, job_type: Some(JobType::Streaming), ..Search::default() };
    let listed = inspect::search(&mut cloud.reader(), project, region, &search).await?;
    let keyed = |job: Job| Some(((job.location.clone()?, job.name.clone()), job));
    // During a parallel replacement two jobs have one name, and the newer one stands for it.
    let by_name: BTreeMap<_, _> = listed.into_iter().filter_map(keyed).collect();
    Ok(by_name.into_iter().map(|((region, _), job)| (Location { project: project.to_owned(), region }, job)).collect())
}

pub async fn adopt_all(cloud: &Cloud, found: Vec<(Location, Job)>) -> Result<Vec<Record>> {
    let mut waiter = cloud.reader();
    waiter.begin("reading the listed jobs");
    let waiter = &waiter;
    let one = |(location, job): (Location, Job)| async move { adopt(waiter, &location, &job).await };
    stream::iter(found).map(one).buffered(PARALLEL_READS).try_collect().await
}

/// A record that only says which job it is.
pub fn sketch(location: Location, job: &Job) -> Record {
    let mut record = Record::new(owner_of(&job.id), location.project, location.region, &job.name);
    record.job.note(&jobs::seen(job));
    record.deployed.set(fields::NAME, job.name.as_str());
    record
}
