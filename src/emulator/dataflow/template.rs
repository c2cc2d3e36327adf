//! Template files: Flex specs, classic job graphs and their metadata.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::launch::Kind;
use super::sdk::Sdk;
use super::traits::Traits;
use crate::emulator::cloud::Cloud;
use crate::emulator::wire::{Answer, ApiError, Object, Request, canonical, merge, sparse};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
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
    pub sdk: Sdk,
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
        Ok(Self {
            kind,
            sdk: Sdk::of_template(&file),
            // The pipeline decides, not the metadata: some of Google's streaming templates say `"streaming": false`.
            streaming: file["type"] != "JOB_TYPE_BATCH",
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
            "runtimeMetadata": { "sdkInfo": { "language": template.sdk.language() } },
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
