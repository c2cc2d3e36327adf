//! The three launch calls, read into one form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::regions::Place;
use super::view::View;
use crate::emulator::access::Meter;
use crate::emulator::cloud::Cloud;
use crate::emulator::wire::{Answer, ApiError, Object, Request};

const MAX_LAUNCH_BYTES: usize = 1 << 20;
const CLASSIC_PERMISSIONS: &[&str] = &["dataflow.jobs.create", "resourcemanager.projects.get"];
const FLEX_PERMISSIONS: &[&str] =
    &["dataflow.jobs.create", "resourcemanager.projects.get", "iam.serviceAccounts.actAs", "storage.buckets.get"];

type Strings = BTreeMap<String, String>;
/// Old step names to new. Null marks a deleted step, as an empty name does.
type Mapping = BTreeMap<String, Option<String>>;

fn without_nulls(mapping: Mapping) -> Strings {
    mapping.into_iter().map(|(old, new)| (old, new.unwrap_or_default())).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Flex,
    Classic,
}

/// A launch as the client sent it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    pub kind: Kind,
    pub name: String,
    /// The template's `gs://` path; empty with an inline spec.
    pub template: String,
    pub inline_spec: Option<Object>,
    pub parameters: Strings,
    /// Always an object.
    pub environment: Value,
    pub update: bool,
    pub transform_name_mapping: Strings,
}

impl Launch {
    /// The `additionalExperiments` as sent.
    pub fn experiments(&self) -> Vec<&str> {
        self.environment["additionalExperiments"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct FlexRequest {
    validate_only: bool,
    launch_parameter: FlexParameter,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct FlexParameter {
    job_name: String,
    container_spec_gcs_path: String,
    container_spec: Option<Object>,
    parameters: Strings,
    #[serde(rename = "launchOptions")]
    _launch_options: Strings,
    environment: Object,
    update: bool,
    transform_name_mappings: Mapping,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct ClassicParameters {
    job_name: String,
    parameters: Strings,
    environment: Object,
    update: bool,
    transform_name_mapping: Mapping,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct CreateRequest {
    job_name: String,
    gcs_path: String,
    parameters: Strings,
    environment: Object,
    #[serde(rename = "location")]
    _location: String,
}

impl ClassicParameters {
    fn into_launch(self, template: &str) -> Launch {
        Launch {
            kind: Kind::Classic,
            name: self.job_name,
            template: template.to_owned(),
            inline_spec: None,
            parameters: self.parameters,
            environment: self.environment.into(),
            update: self.update,
            transform_name_mapping: without_nulls(self.transform_name_mapping),
        }
    }
}

impl Cloud {
    pub(super) fn launch_flex(&mut self, request: &Request, place: Place) -> Answer {
        self.accept_launch_request(request, FLEX_PERMISSIONS)?;
        let FlexRequest { validate_only, launch_parameter: given } = request.message()?;
        if given.container_spec.is_some() != given.container_spec_gcs_path.is_empty() {
            return Err(ApiError::invalid("(HEX): Set exactly one of containerSpec and containerSpecGcsPath."));
        }
        let launch = Launch {
            kind: Kind::Flex,
            name: given.job_name,
            template: given.container_spec_gcs_path,
            inline_spec: given.container_spec,
            parameters: given.parameters,
            environment: given.environment.into(),
            update: given.update,
            transform_name_mapping: without_nulls(given.transform_name_mappings),
        };
        self.launch_or_validate(place, launch, validate_only)
    }

    pub(super) fn launch_classic(&mut self, request: &Request, place: Place) -> Answer {
        self.accept_launch_request(request, CLASSIC_PERMISSIONS)?;
        let launch = request.message::<ClassicParameters>()?.into_launch(request.query("gcsPath").unwrap_or_default());
        let validate_only = request.query("validateOnly").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        self.launch_or_validate(place, launch, validate_only)
    }

    pub(super) fn create_from_classic(&mut self, request: &Request, place: Place) -> Answer {
        self.accept_launch_request(request, CLASSIC_PERMISSIONS)?;
        let CreateRequest { job_name, gcs_path, parameters, environment, .. } = request.message()?;
        let given = ClassicParameters { job_name, parameters, environment, ..ClassicParameters::default() };
        let key = self.admit(place, given.into_launch(&gcs_path))?;
        Ok(self.render(&self.jobs[key], View::Launched))
    }

    fn accept_launch_request(&mut self, request: &Request, permissions: &[&str]) -> Answer<()> {
        self.authorize(permissions)?;
        if request.body.len() > MAX_LAUNCH_BYTES {
            return Err(ApiError::invalid(format!(
                "Request payload size exceeds the limit: {MAX_LAUNCH_BYTES} bytes."
            )));
        }
        self.charge(Meter::Launches)
    }

    fn launch_or_validate(&mut self, place: Place, launch: Launch, validate_only: bool) -> Answer {
        if validate_only {
            return self.check_launch(&launch).map(|_| json!({}));
        }
        let key = self.admit(place, launch)?;
        Ok(json!({ "job": self.render(&self.jobs[key], View::Launched) }))
    }
}
