//! Fetches every job that may belong to a pipeline, or stand in its way.

use std::collections::{BTreeSet, HashMap};

use futures_util::future::try_join_all;

use crate::google::{self, Job, JobFilter, Location};
use crate::pipeline::config::experiments::{OVERLAP, STOP_LIMIT};
use crate::pipeline::job::settings::GREEN_SUFFIX;
use crate::pipeline::state::job::SeenJob;
use crate::pipeline::state::ownership::{SeenJobs, may_belong_to, owner_of};
use crate::pipeline::state::record::Record;
use crate::rollout::cloud::Cloud;
use crate::rollout::read::jobs::{self, location};

/// Where to look beside the record's own jobs and names.
#[derive(Clone, Default)]
pub struct Search<'a> {
    /// A name that is about to be used.
    pub name: Option<&'a str>,
    pub ids: Vec<String>,
    /// Under any other name, for a job that a killed run launched.
    pub in_region: bool,
    /// Among the queued jobs, which a region's list may leave out.
    pub among_queued: bool,
    /// Answers fetched for other resources of the same plan will do.
    pub is_cached: bool,
}

pub struct Survey {
    pub seen: SeenJobs,
    /// The service's answers, by job id.
    pub answers: HashMap<String, Job>,
}

pub async fn survey(cloud: &Cloud, record: &Record, search: &Search<'_>) -> google::Result<Survey> {
    let location = &location(record);
    let fetch = |ids: BTreeSet<String>| async move {
        let one = |id| async move {
            match search.is_cached {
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
    let mut asked: BTreeSet<String> = record.job_ids().chain(&search.ids).cloned().collect();
    let names = names_in_use(record, search);
    let (mut found, namesakes, strays) =
        tokio::try_join!(fetch(asked.clone()), active_under(cloud, location, &names, search), owned(search.in_region))?;
    let is_over =
        record.job.id.as_ref().is_some_and(|id| found.iter().all(|job| job.id != *id || jobs::status(job).is_over()));
    // After a rename, an update of the old job comes under the old name.
    let former_names = found.iter().map(|job| job.name.clone()).filter(|name| !names.contains(name)).collect();
    let (former, successors) = tokio::try_join!(active_under(cloud, location, &former_names, search), owned(is_over))?;
    let mut leads = [namesakes, former, strays, successors].concat();
    let mut survey = Survey { seen: SeenJobs::default(), answers: HashMap::new() };
    loop {
        survey.seen.jobs.extend(found.iter().map(jobs::seen));
        survey.answers.extend(found.into_iter().map(|job| (job.id.clone(), job)));
        leads.extend(survey.seen.jobs.iter().filter_map(|job| job.replaced_by.clone()));
        leads.extend(origins(record, &survey.seen));
        let unasked: BTreeSet<String> = leads.drain(..).filter(|id| asked.insert(id.clone())).collect();
        if unasked.is_empty() {
            break;
        }
        found = fetch(unasked).await?;
    }
    survey.seen.jobs.sort_by_key(|job| job.created);
    for job in survey.seen.jobs.iter().filter(|job| is_over && !job.status.is_over() && owner_of(job).is_none()) {
        if is_automated_replacement(cloud, location, &job.id).await {
            survey.seen.replacements.insert(job.id.clone());
        }
    }
    Ok(survey)
}

/// The jobs that unknown newer jobs have updated. One of them may be ours, launched by a run that was killed.
fn origins<'a>(record: &'a Record, seen: &'a SeenJobs) -> impl Iterator<Item = String> {
    let current = record.job.id.as_deref().and_then(|id| seen.get(id));
    let is_unknown = move |job: &&SeenJob| {
        current.map_or(record.may_have_launched(), |current| current.created < job.created)
            && record.other(&job.id).is_none()
            && may_belong_to(job, record)
    };
    seen.jobs.iter().filter(is_unknown).filter_map(|job| job.replaces.clone())
}

fn names_in_use(record: &Record, search: &Search) -> BTreeSet<String> {
    let configured = [Some(record.deployed.name()), search.name].into_iter().flatten().filter(|name| !name.is_empty());
    let both_sides = configured.flat_map(|name| [name.to_owned(), format!("{name}{GREEN_SUFFIX}")]);
    let unclear = record.launch_name.clone().filter(|_| record.unclear_launch_at.is_some());
    both_sides.chain([record.job.name.clone()]).chain(unclear).collect()
}

async fn active_under(
    cloud: &Cloud,
    location: &Location,
    names: &BTreeSet<String>,
    search: &Search<'_>,
) -> google::Result<Vec<String>> {
    let names: Vec<String> = names.iter().filter(|name| !name.is_empty()).cloned().collect();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let listed = async {
        if search.is_cached {
            return cloud.regions.namesakes(location, &names).await;
        }
        let lists: Vec<_> =
            names.iter().map(|name| cloud.google.list_jobs(location, JobFilter::Active, Some(name))).collect();
        Ok(try_join_all(lists).await?.into_iter().flatten().map(|job| job.id).collect())
    };
    let queued =
        async { if search.among_queued { cloud.regions.queued(location, &names).await } else { Ok(Vec::new()) } };
    let (listed, queued) = tokio::try_join!(listed, queued)?;
    Ok([listed, queued].concat())
}

async fn is_automated_replacement(cloud: &Cloud, location: &Location, id: &str) -> bool {
    let Ok(described) = jobs::describe(&cloud.google, location, id).await else { return false };
    let lists = ["experiments", "serviceOptions"].map(|list| described.environment[list].to_string()).concat();
    lists.contains(OVERLAP) || lists.contains(STOP_LIMIT)
}
