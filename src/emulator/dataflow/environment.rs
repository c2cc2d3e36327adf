//! The fields of a launch's `environment`, and the rules for their values.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::launch::Kind;
use crate::emulator::wire::{Answer, ApiError, Object};

const MAX_LABELS: usize = 64;

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    Number,
    Flag,
    List,
    Labels,
    /// An enum's type name, its values' common prefix, and their endings, of which the first means unset.
    Choice(&'static str, &'static str, [&'static str; 3]),
}

pub struct Field {
    pub name: &'static str,
    pub value_type: Type,
    /// The one kind of launch that has this field, if the other lacks it.
    only: Option<Kind>,
    /// The Beam options that mean the same, in camel case. Python's names are these in snake case.
    pub options: &'static [&'static str],
}

const fn field(name: &'static str, value_type: Type, only: Option<Kind>, options: &'static [&'static str]) -> Field {
    Field { name, value_type, only, options }
}

const FLEX: Option<Kind> = Some(Kind::Flex);
const ADDRESSES: Type =
    Type::Choice("WorkerIPAddressConfiguration", "WORKER_IP_", ["UNSPECIFIED", "PUBLIC", "PRIVATE"]);
const MODES: Type = Type::Choice("StreamingMode", "STREAMING_MODE_", ["UNSPECIFIED", "EXACTLY_ONCE", "AT_LEAST_ONCE"]);
const SCALERS: Type = Type::Choice("AutoscalingAlgorithm", "AUTOSCALING_ALGORITHM_", ["UNKNOWN", "NONE", "BASIC"]);
const GOALS: Type =
    Type::Choice("FlexResourceSchedulingGoal", "FLEXRS_", ["UNSPECIFIED", "SPEED_OPTIMIZED", "COST_OPTIMIZED"]);

pub const FIELDS: &[Field] = &[
    field("numWorkers", Type::Number, None, &["numWorkers"]),
    field("maxWorkers", Type::Number, None, &["maxNumWorkers"]),
    field("diskSizeGb", Type::Number, None, &["diskSizeGb"]),
    field("zone", Type::Text, None, &["zone"]),
    field("workerZone", Type::Text, None, &["workerZone"]),
    field("workerRegion", Type::Text, None, &["workerRegion"]),
    field("machineType", Type::Text, None, &["workerMachineType", "machineType"]),
    field("network", Type::Text, None, &["network"]),
    field("subnetwork", Type::Text, None, &["subnetwork"]),
    field("ipConfiguration", ADDRESSES, None, &["usePublicIps", "noUsePublicIps"]),
    field("serviceAccountEmail", Type::Text, None, &["serviceAccount", "serviceAccountEmail"]),
    field("kmsKeyName", Type::Text, None, &["dataflowKmsKey"]),
    field("tempLocation", Type::Text, None, &["tempLocation"]),
    field("enableStreamingEngine", Type::Flag, None, &["enableStreamingEngine"]),
    field("streamingMode", MODES, None, &[]),
    field("additionalExperiments", Type::List, None, &["experiments"]),
    field("additionalPipelineOptions", Type::List, None, &[]),
    field("additionalUserLabels", Type::Labels, None, &["labels"]),
    field("bypassTempDirValidation", Type::Flag, Some(Kind::Classic), &[]),
    field("stagingLocation", Type::Text, FLEX, &["stagingLocation"]),
    field("sdkContainerImage", Type::Text, FLEX, &["sdkContainerImage"]),
    field("launcherMachineType", Type::Text, FLEX, &[]),
    field("autoscalingAlgorithm", SCALERS, FLEX, &["autoscalingAlgorithm"]),
    field("flexrsGoal", GOALS, FLEX, &[]),
    field("dumpHeapOnOom", Type::Flag, FLEX, &[]),
    field("saveHeapDumpsToGcsPath", Type::Text, FLEX, &["saveHeapDumpsToGcsPath"]),
    field("enableLauncherVmSerialPortLogging", Type::Flag, FLEX, &[]),
];

/// Checks each field's name and type, and leaves out those that protobuf cannot tell from unset.
pub fn read(environment: &Object, kind: Kind) -> Answer<Object> {
    let mut set = Object::new();
    for (name, value) in environment {
        let field = FIELDS.iter().find(|field| field.name == name && field.only.is_none_or(|only| only == kind));
        let field = field.ok_or_else(|| {
            ApiError::bad_json(format!("Unknown name \"{name}\" at 'environment': Cannot find field."))
        })?;
        set.extend(typed(field, value)?.map(|value| (name.clone(), value)));
    }
    Ok(set)
}

fn typed(field: &Field, value: &Value) -> Answer<Option<Value>> {
    let text = value.as_str();
    let is_set = match field.value_type {
        Type::Text => text.map(|text| !text.is_empty()),
        Type::Flag => value.as_bool(),
        Type::List => Vec::<&str>::deserialize(value).ok().map(|items| !items.is_empty()),
        Type::Labels => BTreeMap::<&str, &str>::deserialize(value).ok().map(|labels| !labels.is_empty()),
        Type::Number => match value.as_i64().or_else(|| text?.parse().ok()) {
            Some(number) => return Ok((number != 0).then(|| number.into())),
            None => None,
        },
        Type::Choice(type_name, prefix, endings) => {
            let ending = text.and_then(|text| text.strip_prefix(prefix)).filter(|ending| endings.contains(ending));
            let refusal = || {
                let (path, type_name) =
                    (format!("environment.{}", field.name), format!("google.dataflow.v1beta3.{type_name}"));
                ApiError::bad_value(&path, &type_name, text.unwrap_or_default())
            };
            Some(ending.ok_or_else(refusal)? != endings[0])
        }
    };
    let is_set =
        is_set.ok_or_else(|| ApiError::invalid(format!("Invalid value at 'environment.{}', {value}", field.name)))?;
    Ok(is_set.then(|| value.clone()))
}

pub fn refuse<T>(cause: impl std::fmt::Display) -> Answer<T> {
    Err(ApiError::invalid(format!("(HEX): The workflow could not be created. Causes: {cause}")))
}

/// The rules that hold once every source of a setting has been merged.
pub fn check(environment: &Value, worker_limit: i64) -> Answer<()> {
    for name in ["numWorkers", "maxWorkers"] {
        if environment[name].as_i64().is_some_and(|count| !(1..=worker_limit).contains(&count)) {
            return refuse(format!("{name} must be between 1 and {worker_limit}."));
        }
    }
    if let (Some(initial), Some(most)) = (environment["numWorkers"].as_i64(), environment["maxWorkers"].as_i64())
        && initial > most
    {
        return refuse("numWorkers must not exceed maxWorkers.");
    }
    if environment["workerRegion"].is_string() && environment["workerZone"].is_string() {
        return refuse("workerRegion and workerZone are mutually exclusive.");
    }
    for name in ["tempLocation", "stagingLocation"] {
        if environment[name].as_str().is_some_and(|path| !path.starts_with("gs://")) {
            return refuse(format!("{name} must be a Cloud Storage URL, beginning with gs://."));
        }
    }
    Ok(())
}

pub fn check_labels(labels: &BTreeMap<String, String>) -> Answer<()> {
    if labels.len() > MAX_LABELS {
        return Err(ApiError::invalid(format!("There can be at most {MAX_LABELS} labels.")));
    }
    let is_letter = |letter: char| letter.is_alphabetic() && !letter.is_uppercase();
    let is_well_formed = |text: &str| {
        text.len() <= 128
            && text.chars().count() <= 63
            && text.chars().all(|letter| is_letter(letter) || letter.is_numeric() || letter == '_' || letter == '-')
    };
    match labels
        .iter()
        .find(|(key, value)| !(key.starts_with(is_letter) && is_well_formed(key) && is_well_formed(value)))
    {
        None => Ok(()),
        Some((key, value)) => Err(ApiError::invalid(format!(
            "Invalid label '{key}={value}': keys and values hold at most 63 lowercase letters, digits, underscores \
             and dashes, and keys begin with a letter."
        ))),
    }
}
