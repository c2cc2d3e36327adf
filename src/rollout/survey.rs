//! Fetches every job that may belong to a pipeline, or stand in its way.

use std::collections::{BTreeSet, HashSet};

use futures_util::future::try_join_all;

use super::cloud::Cloud;
use super::read::jobs;
use crate::google::{self, Job, JobFilter, Location};
use crate::pipeline::config::experiments::{OVERLAP, STOP_LIMIT};
use crate::pipeline::job::settings::GREEN_SUFFIX;
use crate::pipeline::state::record::{Record, Status};

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// A name that is about to be used, beside those in the record.
    pub name: Option<&'a str>,
    /// Also look under other names, for a job that a killed run launched.
    pub is_wide: bool,
    /// Answers fetched for other resources of the same plan will do.
    pub is_shared: bool,
}

#[derive(Default)]
pub struct Survey {
    /// Oldest first. A tracked job that is missing here is gone.
    pub jobs: Vec<Job>,
    /// Unlabelled jobs that were launched as automated replacements, which leave no link to the old job.
    pub replacements: HashSet<String>,
}

impl Survey {
    pub fn get(&self, id: &str) -> Option<&Job> {
        self.jobs.iter().find(|job| job.id == id)
    }
}

pub fn location(record: &Record) -> Location {
    Location { project: record.project.clone(), region: record.region.clone() }
}

pub async fn survey(cloud: &Cloud, record: &Record, scope: Scope<'_>) -> google::Result<Survey> {
    let location = &location(record);
    let fetch = |ids: BTreeSet<String>| async move {
        let one = |id| async move {
            match scope.is_shared {
                true => cloud.regions.job(location, id).await,
                false => jobs::find(&cloud.google, location, id).await,
            }
        };
        let found = try_join_all(ids.iter().map(String::as_str).map(one).collect::<Vec<_>>()).await?;
        Ok::<Vec<Job>, google::Error>(found.into_iter().flatten().collect())
    };
    let owned = |is_wanted: bool| async move {
        if is_wanted { cloud.regions.jobs_of_owner(location, &record.owner).await } else { Ok(Vec::new()) }
    };
    let mut seen: BTreeSet<String> =
        record.others.iter().map(|other| &other.id).chain(&record.job.id).cloned().collect();
    let names = names_in_use(record, scope);
    let (jobs, namesakes, kin) =
        tokio::try_join!(fetch(seen.clone()), active_under(cloud, location, &names, scope), owned(scope.is_wide))?;
    let mut survey = Survey { jobs, replacements: HashSet::new() };
    let current = record.job.id.as_deref().map(|id| survey.get(id).map_or(Status::Gone, jobs::status));
    let is_over = current.is_some_and(Status::is_over);
    // After a rename, an update of the old job comes under the old name.
    let former_names = survey.jobs.iter().map(|job| job.name.clone()).filter(|name| !names.contains(name)).collect();
    let (former, kin_of_ended) = tokio::try_join!(active_under(cloud, location, &former_names, scope), owned(is_over))?;
    let mut leads = [namesakes, former, kin, kin_of_ended].concat();
    loop {
        leads.extend(survey.jobs.iter().filter_map(|job| job.replaced_by_job_id.clone()));
        leads.extend(origins(record, &survey));
        let unseen: BTreeSet<String> = leads.drain(..).filter(|id| seen.insert(id.clone())).collect();
        if unseen.is_empty() {
            break;
        }
        survey.jobs.extend(fetch(unseen).await?);
    }
    survey.jobs.sort_by_key(|job| job.create_time);
    if is_over {
        survey.replacements = replacements(cloud, location, &survey.jobs).await;
    }
    Ok(survey)
}

/// The jobs that unknown newer jobs have updated. One of them may be ours, launched by a run that was killed.
fn origins<'a>(record: &'a Record, survey: &'a Survey) -> impl Iterator<Item = String> {
    let current = record.job.id.as_deref().and_then(|id| survey.get(id));
    let is_unknown = move |job: &&Job| {
        current.map_or(record.may_have_launched(), |current| current.create_time < job.create_time)
            && record.other(&job.id).is_none()
            && jobs::stamp(job).is_none_or(|stamp| stamp.owner == record.owner)
    };
    survey.jobs.iter().filter(is_unknown).filter_map(|job| job.replace_job_id.clone())
}

fn names_in_use(record: &Record, scope: Scope<'_>) -> BTreeSet<String> {
    let configured = [Some(record.deployed.name()), scope.name].into_iter().flatten().filter(|name| !name.is_empty());
    let both_sides = configured.flat_map(|name| [name.to_owned(), format!("{name}{GREEN_SUFFIX}")]);
    let unclear = record.launch_name.clone().filter(|_| record.unclear_launch_at.is_some());
    both_sides.chain([record.job.name.clone()]).chain(unclear).collect()
}

async fn active_under(
    cloud: &Cloud,
    location: &Location,
    names: &BTreeSet<String>,
    scope: Scope<'_>,
) -> google::Result<Vec<String>> {
    let names: Vec<String> = names.iter().filter(|name| !name.is_empty()).cloned().collect();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    if scope.is_shared {
        return cloud.regions.namesakes(location, &names).await;
    }
    let lists: Vec<_> =
        names.iter().map(|name| cloud.google.list_jobs(location, JobFilter::Active, Some(name))).collect();
    Ok(try_join_all(lists).await?.into_iter().flatten().map(|job| job.id).collect())
}

async fn replacements(cloud: &Cloud, location: &Location, jobs: &[Job]) -> HashSet<String> {
    let mut found = HashSet::new();
    for job in jobs {
        if jobs::status(job).is_over() || jobs::stamp(job).is_some() {
            continue;
        }
        let Ok(described) = jobs::describe(&cloud.google, location, &job.id).await else { continue };
        let lists = ["experiments", "serviceOptions"].map(|list| described.environment[list].to_string()).concat();
        if lists.contains(OVERLAP) || lists.contains(STOP_LIMIT) {
            found.insert(job.id.clone());
        }
    }
    found
}
