//! Imports a job that already runs, by id or by identity.

use percent_encoding::percent_decode_str;

use super::{JobResource, Stored, attributes};
use crate::google::Location;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::fields;
use crate::pipeline::state::readback;
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::{Problem, and_list};
use crate::pipeline::values::{forms, region};
use crate::plugin::value::Object;
use crate::plugin::{IdentityAttribute, Private};
use crate::provider::values::{known, object};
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

    pub(super) fn imported_state(&self, stored: &mut Stored) -> Object {
        let suggested = self.with_defaults(attributes::suggested(&stored.record));
        stored.state(suggested)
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

pub fn identity(location: Location, name: &str) -> Object {
    object([("project", known(location.project)), ("region", known(location.region)), ("name", known(name))])
}
