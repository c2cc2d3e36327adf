//! Template files: Flex specs, classic job graphs, their metadata, and the traits that script a job's behaviour.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::launch::Kind;
use crate::emulator::cloud::Cloud;
use crate::emulator::wire::{Answer, ApiError, Object, Request, canonical, merge, sparse};

/// How a template's jobs behave: the `emulator` object of the template file.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Traits {
    /// Stateful steps, each `NAME` or `NAME:CODER`. An in-place update must keep or map them.
    pub steps: Vec<String>,
    /// Overrides what the file says of batch and streaming.
    pub batch: Option<bool>,
    /// The pipeline's own code turns Streaming Engine on.
    pub streaming_engine: bool,
    pub fails_to_launch: bool,
    /// Counted from RUNNING.
    pub fails_after_seconds: Option<f64>,
    /// The error of either failure.
    pub failure_message: Option<String>,
    pub never_drains: bool,
    pub drain_seconds: Option<f64>,
    pub watermark_lag_seconds: f64,
    pub watermark_stuck: bool,
    pub backlog_bytes: u64,
    pub backlog_elements: u64,
    /// Logged when workers start. The job runs on.
    pub error_messages: Vec<String>,
    pub no_metrics: bool,
    /// Error messages quote every parameter's value.
    pub echo_parameters: bool,
    pub snapshots_fail: bool,
    pub sdk_version: String,
    pub sdk_support_status: String,
}

impl Default for Traits {
    fn default() -> Self {
        Self {
            steps: Vec::new(),
            batch: None,
            streaming_engine: false,
            fails_to_launch: false,
            fails_after_seconds: None,
            failure_message: None,
            never_drains: false,
            drain_seconds: None,
            watermark_lag_seconds: 5.0,
            watermark_stuck: false,
            backlog_bytes: 0,
            backlog_elements: 0,
            error_messages: Vec::new(),
            no_metrics: false,
            echo_parameters: false,
            snapshots_fail: false,
            sdk_version: "2.76.0".to_owned(),
            sdk_support_status: "SUPPORTED".to_owned(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
    pub streaming: Option<bool>,
    pub supports_at_least_once: bool,
    pub supports_exactly_once: Option<bool>,
    pub default_streaming_mode: String,
    pub parameters: Vec<Parameter>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Parameter {
    pub name: String,
    pub is_optional: bool,
    pub regexes: Vec<String>,
    pub param_type: String,
    pub default_value: Option<Value>,
    pub parent_name: Option<String>,
    pub parent_trigger_values: Vec<String>,
}

pub struct Template {
    pub kind: Kind,
    pub python: bool,
    pub streaming: bool,
    pub metadata: Option<Metadata>,
    pub default_environment: Object,
    /// The job name that a classic template was built with.
    pub build_name: String,
    pub generation: Option<u64>,
    metadata_json: Value,
    traits_json: Value,
}

fn malformed(path: &str, cause: impl std::fmt::Display) -> ApiError {
    ApiError::invalid(format!("(HEX): Unable to parse template file '{path}': {cause}"))
}

impl Template {
    /// `sibling_metadata` is the content of `PATH_metadata`, which only a classic template uses.
    pub fn parse(path: &str, mut file: Object, sibling_metadata: impl FnOnce() -> Answer) -> Answer<Self> {
        let traits_json = file.remove("emulator").unwrap_or_else(|| json!({}));
        let mut file = canonical(file.into());
        let kind = if file.get("image").is_some() { Kind::Flex } else { Kind::Classic };
        if kind == Kind::Classic && file.get("steps").is_none() && file.get("environment").is_none() {
            return Err(malformed(path, "it has neither an image nor a job graph"));
        }
        let metadata_json = if kind == Kind::Flex { file["metadata"].take() } else { canonical(sibling_metadata()?) };
        let metadata = Option::<Metadata>::deserialize(&metadata_json).map_err(|cause| malformed(path, cause))?;
        let user_agent = file["environment"]["userAgent"]["name"].as_str().unwrap_or_default();
        Ok(Self {
            kind,
            python: file["sdkInfo"]["language"] == "PYTHON" || user_agent.contains("Python"),
            // Streaming templates often omit `streaming`, so only an explicit word makes a batch job.
            streaming: match file["type"].as_str() {
                Some(job_type) => job_type != "JOB_TYPE_BATCH",
                None => metadata.as_ref().and_then(|metadata| metadata.streaming).unwrap_or(true),
            },
            metadata,
            default_environment: file["defaultEnvironment"].as_object().cloned().unwrap_or_default(),
            build_name: file["name"].as_str().unwrap_or("template-build").to_owned(),
            generation: None,
            metadata_json,
            traits_json,
        })
    }

    pub fn declared(&self) -> &[Parameter] {
        self.metadata.as_ref().map_or(&[], |metadata| &metadata.parameters)
    }

    /// The traits, with those under `when` whose `NAME=VALUE` is among the parameters laid over them.
    pub fn traits(&self, parameters: &BTreeMap<String, String>) -> Answer<Traits> {
        let mut traits = self.traits_json.clone();
        let cases = traits.as_object_mut().and_then(|traits| traits.remove("when")).unwrap_or_default();
        for (condition, patch) in cases.as_object().into_iter().flatten() {
            if condition.split_once('=').is_some_and(|(name, value)| parameters.get(name).is_some_and(|v| v == value)) {
                merge(&mut traits, patch);
            }
        }
        serde_json::from_value(traits)
            .map_err(|cause| ApiError::invalid(format!("The template's `emulator` object is invalid: {cause}")))
    }
}

impl Cloud {
    pub fn read_template(&self, path: &str) -> Answer<Template> {
        if !path.starts_with("gs://") {
            return Err(ApiError::invalid(format!("(HEX): The template path '{path}' must begin with gs://.")));
        }
        let object = (self.storage.read(path))
            .ok_or_else(|| ApiError::not_found(format!("(HEX): Unable to open template file: {path}.")))?;
        let file = serde_json::from_slice(&object.content).map_err(|cause| malformed(path, cause))?;
        let sibling_metadata = || match self.storage.read(&format!("{path}_metadata")) {
            Some(sibling) => serde_json::from_slice(&sibling.content).map_err(|cause| malformed(path, cause)),
            None => Ok(Value::Null),
        };
        Ok(Template { generation: Some(object.generation()), ..Template::parse(path, file, sibling_metadata)? })
    }

    pub(super) fn get_template(&self, request: &Request) -> Answer {
        self.authorize(&["resourcemanager.projects.get"])?;
        request.query_enum("view", "google.dataflow.v1beta3.GetTemplateRequest.TemplateView", &["METADATA_ONLY"])?;
        let template = self.read_template(request.query("gcsPath").unwrap_or_default())?;
        Ok(sparse(json!({
            "status": {},
            "metadata": without_false(template.metadata_json),
            "runtimeMetadata": { "sdkInfo": { "language": if template.python { "PYTHON" } else { "JAVA" } } },
            "templateType": if template.kind == Kind::Flex { "FLEX" } else { "LEGACY" },
        })))
    }
}

/// Protobuf leaves out false, so a reader of this call cannot tell it from a key that the file omits.
fn without_false(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_false).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, field)| *field != false)
            .map(|(key, field)| (key, without_false(field)))
            .collect(),
        scalar => scalar,
    }
}
