//! The configured provider, as its resources and data sources see it.

use std::sync::OnceLock;

use super::settings::Settings;
use crate::google::Location;
use crate::pipeline::values::problem::Problem;
use crate::plugin::value::Value;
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

    /// `stated`, or else the provider's region.
    pub fn region(&self, stated: Option<String>) -> Result<Value<String>, Problem> {
        inherit("region", stated, self.settings().map(|settings| &settings.region))
    }

    /// Where to make calls now, so neither part may be unknown.
    pub fn location(&self, project: Option<String>, region: Option<String>) -> Result<Location, Problem> {
        let project = self.project(project)?.ok_or_else(|| missing("project"))?;
        Ok(Location { project, region: self.region(region)?.ok_or_else(|| missing("region"))? })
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
