//! `dataflow_jobs`: a project's jobs, filtered.

use std::collections::BTreeMap;

use async_trait::async_trait;
use regex::Regex;

use super::{Question, summary};
use crate::google::{Job, JobState, JobType};
use crate::pipeline::values::input::{Input, Reader};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::rejection::Rejection;
use crate::pipeline::values::{forms, region};
use crate::plugin::schema::{AttributeType, Block};
use crate::plugin::value::Object;
use crate::provider::context::Context;
use crate::provider::declare::{
    Bool, Text, attributes, block, computed, defaulted, optional, text_list, text_map, text_set,
};
use crate::provider::values::{self, known, list, object};
use crate::rollout::Result;
use crate::rollout::inspect::{self, Search, StateFilter};

const DESCRIPTION: &str = "Lists a project's Dataflow jobs, in one region or in all. A job must pass every filter \
that is set. Dataflow keeps an ended job for 30 days.

It needs `dataflow.jobs.list`, and makes one request for each 1,000 jobs. Labels also need `dataflow.jobs.get`, and \
one more request for each job that passes the other filters. A list that may be incomplete is an error.";

const STATES: &str = "active ended queued pending running pausing paused draining cancelling resource_cleaning_up \
    stopped done failed cancelled updated drained unknown";

pub struct Query {
    project: Option<String>,
    region: Option<String>,
    all_regions: bool,
    search: Search,
}

#[async_trait]
impl Question for Query {
    const NAME: &'static str = "dataflow_jobs";

    fn block() -> Block {
        let job = summary::declared().into_iter().chain([
            computed("job_id", Text, "The job's id."),
            computed("name", Text, "The job's name."),
            computed("region", Text, "The job's region."),
            computed(
                "labels",
                text_map(),
                "The job's labels, without this provider's own `tf-dataflow-*` ones. Null unless `labels` or \
                 `include_labels` is set.",
            ),
        ]);
        let declared = [
            defaulted("project", Text, "The project. Defaults to the provider's."),
            defaulted("region", Text, "The region. Defaults to the provider's, unless `all_regions` is set."),
            optional("all_regions", Bool, "List the jobs of every region. Conflicts with `region`."),
            optional(
                "states",
                text_set(),
                "Keep jobs in any of these states: `active`, `ended`, or a single state such as `running` or \
                 `JOB_STATE_FAILED`. Unset or empty, it keeps all.",
            ),
            optional("type", Text, "Keep `streaming` or `batch` jobs. A queued job has no type yet, and is left out."),
            optional("name", Text, "Keep jobs with exactly this name."),
            optional(
                "name_regex",
                Text,
                "Keep jobs whose name matches this regular expression. It matches anywhere, unless `^` or `$` anchors it.",
            ),
            optional("labels", text_map(), "Keep jobs that have all of these labels. A queued job may show none yet."),
            optional("include_labels", Bool, "Read each job's labels without filtering by them."),
            computed(
                "jobs",
                AttributeType::AttributeList(attributes(job)),
                "The jobs, ordered by name, then by region, then from oldest to newest.",
            ),
            computed("job_ids", text_list(), "The ids of `jobs`, in the same order."),
        ];
        block(DESCRIPTION, declared, [])
    }

    fn parse(reader: &mut Reader) -> Self {
        let all_regions = reader.flag("all_regions");
        if all_regions && reader.text("region").is_some() {
            let problem = Problem::error("region", "Choose one region or all");
            reader.report(problem.cause("`region` is set, and `all_regions` is true.").fix("Remove one of them."));
        }
        let search = Search {
            states: states(reader),
            job_type: reader.parsed("type", job_type),
            name: reader.text("name").map(str::to_owned),
            name_pattern: reader.parsed("name_regex", |text| {
                Regex::new(text).map_err(|error| Rejection::new("is not a regular expression", error.to_string()))
            }),
            labels: labels(reader),
            include_labels: reader.flag("include_labels"),
        };
        let region = reader.parsed("region", |text| match text.to_lowercase().as_str() {
            "all" | "*" | "-" => Err(Rejection::new("is not a region", "Set `all_regions = true` instead.")),
            _ => region::region(text),
        });
        Self { project: reader.parsed("project", forms::project), region, all_regions, search }
    }

    async fn answer(self, context: &Context) -> Result<(Object, Vec<Problem>)> {
        let mut waiter = context.cloud()?.reader();
        // Listing everywhere needs no region, so the provider need not have one.
        let location = match self.all_regions {
            true => context.unchecked_location(self.project, Some(String::new()))?,
            false => context.location(self.project, self.region)?,
        };
        let (project, region) = (location.project.as_str(), (!self.all_regions).then_some(location.region.as_str()));
        let jobs = inspect::search(&mut waiter, project, region, &self.search).await?;
        let entry = |job: &Job| {
            let mut entry = summary::attributes(project, job.location.as_deref().unwrap_or_default(), job);
            entry.extend(self.search.reads_labels().then(|| ("labels".to_owned(), summary::labels(job))));
            entry
        };
        let state = object([
            ("project", known(project)),
            ("region", values::optional(region)),
            ("jobs", list(jobs.iter().map(entry))),
            ("job_ids", list(jobs.iter().map(|job| job.id.as_str()))),
        ]);
        Ok((state, Vec::new()))
    }
}

fn states(reader: &mut Reader) -> Vec<StateFilter> {
    let Some(Input::List(items)) = reader.get("states") else { return Vec::new() };
    let typed = items.iter().filter_map(|item| if let Input::Text(text) = item { Some(text) } else { None });
    typed.filter_map(|text| state(text).map_err(|why| reader.report(why.at("states", text))).ok()).collect()
}

fn state(text: &str) -> Result<StateFilter, Rejection> {
    let text = text.trim().to_lowercase();
    let word = match text.trim_start_matches("job_state_") {
        "terminated" => "ended",
        "canceled" => "cancelled",
        "canceling" => "cancelling",
        word => word,
    };
    Ok(match forms::choice(word, &STATES.split_whitespace().collect::<Vec<_>>())? {
        "active" => StateFilter::Active,
        "ended" => StateFilter::Ended,
        name => StateFilter::Exactly(JobState::from_name(&format!("JOB_STATE_{}", name.to_uppercase()))),
    })
}

fn job_type(text: &str) -> Result<JobType, Rejection> {
    let choice = forms::choice(text.to_lowercase().trim_start_matches("job_type_"), &["streaming", "batch"])?;
    Ok(if choice == "batch" { JobType::Batch } else { JobType::Streaming })
}

/// A job's labels hold no capitals, so a filter that kept them could match nothing.
fn labels(reader: &Reader) -> BTreeMap<String, String> {
    let Some(Input::Map(entries)) = reader.get("labels") else { return BTreeMap::new() };
    let tidy = |text: &str| text.trim().to_lowercase();
    let label = |(key, value): (&String, &Input)| match value {
        Input::Text(value) => Some((tidy(key), tidy(value))),
        _ => None,
    };
    entries.iter().filter_map(label).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_single_state_is_read_as_the_services_own() {
        for word in STATES.split_whitespace().skip(2) {
            let name = format!("JOB_STATE_{}", word.to_uppercase());
            assert!(matches!(state(word), Ok(StateFilter::Exactly(state)) if state.name() == name), "{word}");
            assert_eq!(state(&name), state(word));
        }
    }
}
