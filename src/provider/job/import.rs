//! Brings jobs that already run under management: by import, by `terraform query`, or by a `moved` block.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use tf_provider::Diagnostics;
use tf_provider::schema::Schema;
use tf_provider::value::Value;

use super::{JobResource, Stored, attributes};
use crate::google::Location;
use crate::pipeline::input::Reader;
use crate::pipeline::problem::{Problem, and_list};
use crate::pipeline::record::{Record, Trust};
use crate::pipeline::settings::LABELS;
use crate::pipeline::spec::Spec;
use crate::pipeline::{fields, forms, readback, region};
use crate::plugin::value::{Dynamic, Known, Object};
use crate::plugin::{IdentityAttribute, Listed, Private};
use crate::provider::declare::{Text, block, optional};
use crate::provider::report::{OrReport, report};
use crate::provider::values::{self, known, object, text};
use crate::rollout::{Result, adopt};

pub const IDENTITY: &[IdentityAttribute] = &[
    IdentityAttribute {
        name: "project",
        description: "The job's project. Unset, the provider's.",
        required_for_import: false,
    },
    IdentityAttribute {
        name: "region",
        description: "The job's region. Unset, the provider's.",
        required_for_import: false,
    },
    IdentityAttribute { name: "name", description: "The job's name.", required_for_import: true },
];

const CLASSIC_SOURCE: &str = "google_dataflow_job";
const FLEX_SOURCE: &str = "google_dataflow_flex_template_job";
/// What hashicorp/google's Flex resource fills in from the job when the configuration is silent.
const FLEX_READ_BACK: &str = "num_workers max_workers service_account_email temp_location staging_location \
    sdk_container_image network subnetwork machine_type kms_key_name autoscaling_algorithm launcher_machine_type";

/// The project, the region and the job's id or name in an import id.
fn split_id(id: &str) -> Result<(Option<&str>, Option<&str>, &str), Problem> {
    if let Some((_, page)) = id.trim().split_once("console.cloud.google.com/dataflow/jobs/") {
        let (path, query) = page.split_once('?').unwrap_or((page, ""));
        let project = query.split(['&', '#']).find_map(|pair| pair.strip_prefix("project="));
        if let [region, job, ..] = path.split(['/', ';']).collect::<Vec<_>>()[..] {
            return Ok((project, Some(region), job));
        }
    }
    let path = id.trim().trim_matches('/');
    let path = path.find("projects/").filter(|_| path.contains("/locations/")).map_or(path, |start| &path[start..]);
    match path.split('/').map(str::trim).collect::<Vec<_>>()[..] {
        ["projects", project, "locations", region, "jobs", job] | [project, region, job] => Ok((Some(project), Some(region), job)),
        [region, job] => Ok((None, Some(region), job)),
        [job] if !job.is_empty() => Ok((None, None, job)),
        _ => Err(Problem::error("", "Invalid import id").cause(format!("{id:?} does not name a job.")).fix(
            "Give a job's id or name, alone or as `PROJECT/REGION/JOB` or `projects/PROJECT/locations/REGION/jobs/JOB`, \
             or the link to its page in the console.",
        )),
    }
}

pub fn list_schema() -> Schema {
    let filters = [
        optional("project", Text, "The project to search. Unset, the provider's."),
        optional("region", Text, "The region to search. Unset, all of them."),
        optional("name_prefix", Text, "Only jobs whose names start with this."),
    ];
    Schema { version: 0, block: block("Finds a project's running streaming jobs, for `terraform query`.", filters, []) }
}

pub struct Filter {
    project: Option<String>,
    region: Option<String>,
    name_prefix: String,
}

pub fn read_filter(diags: &mut Diagnostics, config: &Object) -> Option<Filter> {
    let arguments = values::arguments(config);
    let mut reader = Reader::new(&arguments);
    let filter = Filter {
        project: reader.parsed("project", forms::project),
        region: reader.parsed("region", region::region),
        name_prefix: reader.text("name_prefix").unwrap_or_default().to_lowercase(),
    };
    report(diags, reader.problems);
    diags.errors.is_empty().then_some(filter)
}

impl JobResource {
    pub(super) async fn import_by_id(&self, id: &str) -> Result<(Object, Private)> {
        let (project, region, job) = split_id(id)?;
        self.import_job(project, region, job).await
    }

    pub(super) async fn import_job(
        &self,
        project: Option<&str>,
        region: Option<&str>,
        job: &str,
    ) -> Result<(Object, Private)> {
        // A console link escapes the colon of a domain-scoped project.
        let project = project.map(|text| percent_decode_str(text).decode_utf8_lossy());
        let project =
            project.as_deref().map(|text| forms::project(text).map_err(|why| why.at("project", text))).transpose();
        let region = region.map(|text| region::region(text).map_err(|why| why.at("region", text))).transpose();
        let unplaced = |problem: Problem| Problem { at: String::new(), ..problem };
        let location = self.context.location(project.map_err(unplaced)?, region.map_err(unplaced)?)?;
        let mut stored = Stored::new(adopt::import(self.context.cloud()?, &location, job).await?);
        Ok((self.imported_state(&mut stored), stored.private()))
    }

    fn imported_state(&self, stored: &mut Stored) -> Object {
        let suggested = self.with_defaults(attributes::suggested(&stored.record));
        stored.state(suggested)
    }

    pub(super) async fn list_jobs(
        &self,
        diags: &mut Diagnostics,
        config: &Object,
        in_full: bool,
        limit: usize,
    ) -> Option<Vec<Listed>> {
        let Filter { project, region, name_prefix } = read_filter(diags, config)?;
        let cloud = self.context.cloud().or_report(diags)?;
        let project = self.context.project(project).or_report(diags)?.as_option()?;
        let mut found = adopt::running_jobs(cloud, &project, region.as_deref()).await.or_report(diags)?;
        found.retain(|(_, job)| job.name.starts_with(&name_prefix));
        found.truncate(limit);
        let records = match in_full {
            true => adopt::adopt_all(cloud, found).await.or_report(diags)?,
            false => found.into_iter().map(|(location, job)| adopt::sketch(location, &job)).collect(),
        };
        let listed = |record: Record| Listed {
            display_name: format!(
                "{} in {} ({})",
                record.job.name,
                record.region,
                record.job.id.as_deref().unwrap_or_default()
            ),
            state: self.imported_state(&mut Stored::new(record)),
        };
        Some(records.into_iter().map(listed).collect())
    }

    /// The region may still be missing: hashicorp/google does not store an inherited one, and a refresh finds it.
    pub(super) fn moved(&self, source_type: &str, source: Object) -> Result<(Object, Private), Problem> {
        let refuse = |cause: String| Err(Problem::error("", "This resource cannot be moved").cause(cause));
        if ![CLASSIC_SOURCE, FLEX_SOURCE].contains(&source_type) {
            return refuse(format!(
                "A job can move from `{CLASSIC_SOURCE}` or `{FLEX_SOURCE}`, not from `{source_type}`."
            ));
        }
        if text(&source, "type") == Some("JOB_TYPE_BATCH") {
            return refuse("It is a batch job, and `dataflow_streaming_job` manages only streaming ones.".to_owned());
        }
        let (Some(project), Some(_)) = (text(&source, "project").map(str::to_owned), text(&source, "id")) else {
            return refuse("Its state has no project or no job id.".to_owned());
        };
        let mut state: Object = source.into_iter().filter(|(_, value)| !is_blank(value)).collect();
        state.entry("timeouts".to_owned()).and_modify(|block| *block = known(vec![block.clone()]));
        let mut arguments = state.clone();
        // These have the old provider's default labels too.
        if let Some(Value::Value(Known::Map(mut labels))) =
            arguments.remove("terraform_labels").or(arguments.remove(LABELS))
        {
            let is_configured =
                |key: &str| matches!(state.get(LABELS), Some(Value::Value(Known::Map(own))) if own.contains_key(key));
            labels.retain(|key, _| readback::is_user_label(key) || is_configured(key));
            arguments.insert(LABELS.to_owned(), known(labels));
        }
        let (spec, _) = Spec::read(&values::arguments(&arguments));
        let is_respelt =
            text(&state, fields::CLASSIC_TEMPLATE).is_some_and(|path| path.starts_with("gs://dataflow-templates-"));
        let read_back: BTreeSet<String> = match source_type {
            FLEX_SOURCE => FLEX_READ_BACK.split_whitespace().map(str::to_owned).collect(),
            // The old provider sends its own zone for a classic job that names none, and does not store it.
            _ => [(fields::CLASSIC_TEMPLATE, is_respelt), (fields::ZONE, !state.contains_key(fields::ZONE))]
                .into_iter()
                .filter(|(_, is_unsure)| *is_unsure)
                .map(|(name, _)| name.to_owned())
                .collect(),
        };
        if source_type == FLEX_SOURCE {
            state.retain(|name, _| !read_back.contains(name));
        }
        let location = Location { project, region: spec.region.unwrap_or_default() };
        let mut record = attributes::record(&state, location, spec.settings);
        record.trust = if read_back.is_empty() { Trust::Exact } else { Trust::Except(read_back) };
        let mut stored = Stored::new(record);
        Ok((stored.state(self.with_defaults(state)), stored.private()))
    }
}

/// An adopted job is not restarted for what its configuration leaves out, so the loss would come with a later release.
pub fn incomplete_configuration(record: &Record, spec: &Spec) -> Option<Problem> {
    let left_out = readback::left_out(record, spec);
    let shown = |key: &String| match record.deployed.get(key).filter(|_| fields::named(key).is_some()) {
        Some(value) => format!("`{key}` ({value})"),
        None => format!("`{key}`"),
    };
    (!left_out.is_empty()).then(|| {
        Problem::warning("", format!("Job {} has settings that its configuration lacks", record.job.name))
            .cause(format!(
                "It runs with {}. The next launch is made from the configuration alone, and an update in place \
                 fails if the workers' place or key differs.",
                and_list(left_out.iter().map(shown))
            ))
            .fix("Add those that the job needs before this apply, while doing so restarts nothing.")
    })
}

/// hashicorp/google writes each of these for an argument that was left out.
fn is_blank(value: &Dynamic) -> bool {
    match value {
        Value::Null | Value::Value(Known::Int(0)) => true,
        Value::Value(Known::Text(text)) => text.is_empty(),
        Value::Value(Known::List(items)) => items.is_empty(),
        Value::Value(Known::Map(entries)) => entries.values().all(Value::is_null),
        _ => false,
    }
}

pub fn identity(location: Location, name: &str) -> Object {
    object([("project", known(location.project)), ("region", known(location.region)), ("name", known(name))])
}
