//! Imports a job that already runs, by id or by identity.

use percent_encoding::percent_decode_str;

use super::{JobResource, Stored, attributes};
use crate::google::Location;
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::{forms, region};
use crate::plugin::value::{Object, Value};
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

    /// Reads what the planner needs to know of the job and state does not hold. Returns the plan's warnings.
    pub(super) async fn verify(&self, record: &mut Record, config: Object) -> Result<Vec<Problem>> {
        // A provider whose own settings are unknown plans from state alone.
        let Ok(cloud) = self.context.cloud() else { return Ok(Vec::new()) };
        let spec = self.interpret(config).1;
        if let Ok(Value::Value(project)) = self.context.project(spec.project.clone()) {
            let recognised = adopt::recognise_project(cloud, record, &project).await;
            // The provider's project never moves a job, so it need not be readable.
            recognised.or_else(|failure| if spec.project.is_some() { Err(failure) } else { Ok(()) })?;
        }
        adopt::verify(cloud, record, &spec).await
    }

    pub(super) fn imported_state(&self, stored: &mut Stored) -> Object {
        let suggested = self.with_defaults(attributes::suggested(&stored.record));
        stored.state(suggested)
    }
}

pub fn identity(location: Location, name: &str) -> Object {
    object([("project", known(location.project)), ("region", known(location.region)), ("name", known(name))])
}
