//! Launches a job from a Flex or classic template.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;
use http::Method;
use serde_json::{Map, Value, json};

use super::{Job, Location};
use crate::google::call::Call;
use crate::google::client::read_json;
use crate::google::lenient::Lenient;
use crate::google::{Error, Google, Result};

const CLASSIC_PERMISSIONS: &[&str] = &["dataflow.jobs.create", "resourcemanager.projects.get"];
const FLEX_PERMISSIONS: &[&str] =
    &["dataflow.jobs.create", "resourcemanager.projects.get", "iam.serviceAccounts.actAs", "storage.buckets.get"];

/// Each holds a `gs://` path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LaunchTemplate {
    Flex(String),
    Classic(String),
}

#[derive(Clone, PartialEq)]
pub struct Launch {
    pub template: LaunchTemplate,
    pub job_name: String,
    pub parameters: BTreeMap<String, String>,
    /// The request's `environment`, with the API's field names.
    pub environment: Map<String, Value>,
    pub update: bool,
    pub transform_name_mapping: BTreeMap<String, String>,
}

impl Launch {
    /// The length in bytes of the request's body, which the service limits.
    pub fn size(&self) -> usize {
        self.body().to_string().len()
    }

    fn body(&self) -> Value {
        let mut body =
            json!({ "jobName": self.job_name, "parameters": self.parameters, "environment": self.environment });
        if self.update {
            body["update"] = true.into();
        }
        let (mapping_field, spec_path) = match &self.template {
            LaunchTemplate::Flex(path) => ("transformNameMappings", Some(path)),
            LaunchTemplate::Classic(_) => ("transformNameMapping", None),
        };
        if !self.transform_name_mapping.is_empty() {
            body[mapping_field] = json!(self.transform_name_mapping);
        }
        let Some(spec_path) = spec_path else { return body };
        body["containerSpecGcsPath"] = json!(spec_path);
        json!({ "launchParameter": body })
    }
}

/// Shows the names of parameters and never their values.
impl fmt::Debug for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launch")
            .field("template", &self.template)
            .field("job_name", &self.job_name)
            .field("parameters", &self.parameters.keys())
            .field("update", &self.update)
            .finish_non_exhaustive()
    }
}

impl Google {
    /// Sent once, since launches have no idempotency key. After an error that [`Error::may_have_acted`], look for the
    /// job before launching again. The answer may hold little more than the id.
    pub async fn launch(&self, location: &Location, launch: &Launch) -> Result<Job> {
        self.send(&launch_call(location, launch)?.body(&launch.body()).once(), read_launched_job).await
    }

    /// Has the service check the request, and the caller's permissions, without making a job.
    pub async fn validate_launch(&self, location: &Location, launch: &Launch) -> Result<()> {
        let (mut call, mut body) = (launch_call(location, launch)?, launch.body());
        match launch.template {
            LaunchTemplate::Flex(_) => body["validateOnly"] = true.into(),
            LaunchTemplate::Classic(_) => call = call.query("validateOnly", "true"),
        }
        self.execute(&call.body(&body)).await
    }
}

fn launch_call(location: &Location, launch: &Launch) -> Result<Call> {
    let call = match &launch.template {
        LaunchTemplate::Flex(_) => location.call(Method::POST, &["flexTemplates"])?.needs(FLEX_PERMISSIONS),
        LaunchTemplate::Classic(path) => {
            location.call(Method::POST, &["templates"])?.query("gcsPath", path).needs(CLASSIC_PERMISSIONS)
        }
    };
    Ok(call.verb("launch"))
}

fn read_launched_job(body: Bytes) -> Result<Job> {
    let job = &read_json(body)?["job"];
    Ok(Job::read(job["id"].text().ok_or_else(|| Error::unreadable("it names no job"))?, job))
}
