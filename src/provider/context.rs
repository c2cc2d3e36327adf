//! The configured provider, as its resources and data sources see it.

use std::sync::OnceLock;

use super::settings::Settings;
use super::values;
use crate::google::Location;
use crate::pipeline::config::spec::{ATTRIBUTION, DEFAULT_LABELS, DEFAULT_PROJECT, DEFAULT_REGION, Spec};
use crate::pipeline::state::record::Record;
use crate::pipeline::values::input::Arguments;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::region;
use crate::plugin::value::{Known, Value};
use crate::rollout::Cloud;

/// Starts empty, because the CLI asks for schemas and validates before it configures the provider.
#[derive(Default)]
pub struct Context(OnceLock<Configured>);

struct Configured {
    settings: Settings,
    cloud: Option<Cloud>,
}

impl Context {
    /// `cloud` is `None` while the credentials or endpoints are unknown.
    pub fn configure(&self, settings: Settings, cloud: Option<Cloud>) {
        self.0.get_or_init(|| Configured { settings, cloud });
    }

    /// `None` during `validate`.
    pub fn settings(&self) -> Option<&Settings> {
        self.0.get().map(|configured| &configured.settings)
    }

    pub fn cloud(&self) -> Result<&Cloud, Problem> {
        self.0.get().and_then(|configured| configured.cloud.as_ref()).ok_or_else(|| {
            Problem::error("", "The provider's settings are not known yet")
                .cause("Its credentials or endpoints depend on a value that is known only after an apply.")
                .fix("Apply what they depend on first, with `-target`.")
        })
    }

    /// `stated`, or else the provider's project.
    pub fn project(&self, stated: Option<String>) -> Result<Value<String>, Problem> {
        inherit("project", stated, self.settings().map(|settings| &settings.project))
    }

    /// `stated`, or else the provider's region, which must exist.
    pub fn region(&self, stated: Option<String>) -> Result<Value<String>, Problem> {
        let region = self.unchecked_region(stated)?;
        if let Value::Value(region) = &region {
            self.check_region(region)?;
        }
        Ok(region)
    }

    fn unchecked_region(&self, stated: Option<String>) -> Result<Value<String>, Problem> {
        inherit("region", stated, self.settings().map(|settings| &settings.region))
    }

    /// `None` while they are not known, and so no region can be ruled out.
    fn extra_regions(&self) -> Option<&[String]> {
        match &self.settings()?.extra_regions {
            Value::Value(regions) => Some(regions),
            Value::Null => Some(&[]),
            Value::Unknown => None,
        }
    }

    pub fn check_region(&self, region: &str) -> Result<(), Problem> {
        self.extra_regions().map_or(Ok(()), |extra| region::check_exists("region", region, extra))
    }

    /// What is wrong with where `spec` would launch a job. The regions that `record` is in already are not questioned.
    pub fn check_places(&self, spec: &Spec, location: Option<&Location>, record: Option<&Record>) -> Vec<Problem> {
        let Some(mut extra) = self.extra_regions().map(<[String]>::to_vec) else { return Vec::new() };
        if let Some(record) = record {
            extra.push(record.region.clone());
            extra.extend(record.deployed.worker_regions().into_iter().map(|(_, region)| region));
        }
        spec.check_places(location.map(|location| location.region.as_str()), &extra)
    }

    /// Where to make calls now, so neither part may be unknown.
    pub fn location(&self, project: Option<String>, region: Option<String>) -> Result<Location, Problem> {
        let location = self.unchecked_location(project, region)?;
        self.check_region(&location.region).map(|()| location)
    }

    /// The same in any region, because a job that is in state must stay within reach.
    pub fn unchecked_location(&self, project: Option<String>, region: Option<String>) -> Result<Location, Problem> {
        let project = self.project(project)?.ok_or_else(|| missing("project"))?;
        Ok(Location { project, region: self.unchecked_region(region)?.ok_or_else(|| missing("region"))? })
    }

    /// The provider's settings that a job's spec is read with, beside the resource's own arguments.
    pub fn job_arguments(&self) -> Arguments {
        let Some(settings) = self.settings() else { return Arguments::new() };
        let entry = |(name, value): (String, Value<String>)| (name, value.map(Known::Text));
        let labels = settings.default_labels.clone().map(|labels| Known::Map(labels.into_iter().map(entry).collect()));
        values::arguments(&values::object([
            (DEFAULT_LABELS, labels),
            (DEFAULT_PROJECT, settings.project.clone().map(Known::Text)),
            (DEFAULT_REGION, settings.region.clone().map(Known::Text)),
            (ATTRIBUTION, settings.is_attributed.map(Known::Bool)),
        ]))
    }
}

fn inherit(name: &str, stated: Option<String>, default: Option<&Value<String>>) -> Result<Value<String>, Problem> {
    match (stated, default) {
        (Some(stated), _) => Ok(Value::Value(stated)),
        (None, Some(Value::Null)) => Err(missing(name)),
        (None, default) => Ok(default.cloned().unwrap_or(Value::Unknown)),
    }
}

fn missing(name: &str) -> Problem {
    Problem::error("", format!("No {name}"))
        .cause(format!("No `{name}` is known, here or from the provider."))
        .fix(format!("Set `{name}` here or in the provider block, or set `GOOGLE_{}`.", name.to_uppercase()))
}
