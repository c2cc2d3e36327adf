//! Checks a launch's parameters against the template's metadata, and sorts out the runner options among them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use regex::Regex;
use serde_json::{Value, json};

use super::environment::{FIELDS, Field, Type};
use super::template::{Parameter, Template};
use crate::emulator::alternatives::{Alternatives, RegexAnchoring, RegexDialect, SeveralPatterns};
use crate::emulator::wire::{Answer, ApiError, Object, camel_case};

/// Beam options with no field in `environment`, which a template need not declare.
const OTHER_BEAM_OPTIONS: [&str; 14] = [
    "dataflowServiceOptions",
    "defaultSdkHarnessLogLevel",
    "defaultWorkerLogLevel",
    "dumpHeapOnOOM",
    "gcpTempLocation",
    "hotKeyLoggingEnabled",
    "numberOfWorkerHarnessThreads",
    "requirementsFile",
    "saveMainSession",
    "sdkLocation",
    "setupFile",
    "streaming",
    "updateCompatibilityVersion",
    "workerDiskType",
];
const MAX_CACHED_PATTERNS: usize = 1024;

/// Moves runner options into `environment`, and returns the pipeline's own parameters.
pub fn sort_out(
    given: &BTreeMap<String, String>,
    template: &Template,
    environment: &mut Object,
    alternatives: &Alternatives,
) -> Answer<BTreeMap<String, String>> {
    let declared: HashSet<&str> = template.declared().iter().map(|parameter| parameter.name.as_str()).collect();
    let mut violations = Vec::new();
    let mut violate = |name: &str, description: String| {
        violations.push(json!({ "parameter": name, "description": description }));
    };
    let mut own = BTreeMap::new();
    for (name, value) in given {
        let option = camel_case(name);
        if let Some(field) = field_of_option(&option) {
            if environment.contains_key(field.name) {
                violate(name, given_twice(name));
            } else if let Some(value) = option_value(field, &option, value) {
                environment.insert(field.name.to_owned(), value);
            } else {
                violate(name, format!("Invalid value for runtime parameter {name}."));
            }
        } else if declared.is_empty() || declared.contains(name.as_str()) || OTHER_BEAM_OPTIONS.contains(&&*option) {
            own.insert(name.clone(), value.clone());
        } else {
            violate(name, "Unrecognized parameter".to_owned());
        }
    }
    for parameter in template.declared() {
        match given.get(&parameter.name) {
            None if is_required(parameter, given) => violate(&parameter.name, "Missing required parameter".to_owned()),
            Some(value) if !(value.is_empty() && parameter.is_optional) => {
                if let Some(pattern) = broken_pattern(&parameter.regexes, value, alternatives) {
                    violate(&parameter.name, format!("Parameter didn't match regex '{pattern}'"));
                }
            }
            _ => {}
        }
    }
    if violations.is_empty() {
        return Ok(own);
    }
    Err(ApiError::invalid("The template parameters are invalid.").with_detail(json!({
        "@type": "type.googleapis.com/google.dataflow.v1beta3.InvalidTemplateParameters",
        "parameterViolations": violations,
    })))
}

fn given_twice(name: &str) -> String {
    format!(
        "Runtime parameter {name} should not be specified in both parameters field and environment field. Specifying \
         runtime parameters in environment field is recommended."
    )
}

pub fn field_of_option(option: &str) -> Option<&'static Field> {
    FIELDS.iter().find(|field| field.options.contains(&option))
}

/// A Beam option's text as the value of the field that means the same.
pub fn option_value(field: &Field, option: &str, text: &str) -> Option<Value> {
    // Python's flags are given with no value.
    let flag = || if text.is_empty() { Some(true) } else { text.to_lowercase().parse().ok() };
    match field.value_type {
        Type::Text => Some(text.into()),
        Type::Number => text.parse::<i64>().ok().map(Value::from),
        Type::Flag => flag().map(Value::from),
        Type::List => Some(text.split(',').map(str::trim).filter(|entry| !entry.is_empty()).collect()),
        Type::Labels => serde_json::from_str::<BTreeMap<String, String>>(text).ok().map(|labels| json!(labels)),
        Type::Choice(..) if field.name == "ipConfiguration" => {
            Some(if flag()? == (option == "usePublicIps") { "WORKER_IP_PUBLIC" } else { "WORKER_IP_PRIVATE" }.into())
        }
        Type::Choice(..) => match text {
            "NONE" => Some("AUTOSCALING_ALGORITHM_NONE".into()),
            "THROUGHPUT_BASED" | "BASIC" => Some("AUTOSCALING_ALGORITHM_BASIC".into()),
            _ => None,
        },
    }
}

fn is_required(parameter: &Parameter, given: &BTreeMap<String, String>) -> bool {
    let applies = (parameter.parent_name.as_ref().filter(|parent| !parent.is_empty()))
        .is_none_or(|parent| given.get(parent).is_some_and(|value| parameter.parent_trigger_values.contains(value)));
    applies && !parameter.is_optional && parameter.default_value.is_none()
}

fn broken_pattern<'a>(patterns: &'a [String], value: &str, alternatives: &Alternatives) -> Option<&'a String> {
    let mut broken = patterns.iter().filter(|pattern| !accepts(pattern, value, alternatives));
    let first = broken.next()?;
    (alternatives.several_patterns == SeveralPatterns::All || broken.count() + 1 == patterns.len()).then_some(first)
}

/// A pattern that the dialect cannot express accepts everything.
fn accepts(pattern: &str, value: &str, alternatives: &Alternatives) -> bool {
    let needs_perl = ["\\d", "\\D", "(?"].iter().any(|extension| pattern.contains(extension));
    if needs_perl && alternatives.regex_dialect == RegexDialect::Posix {
        return true;
    }
    let pattern = match alternatives.regex_anchoring {
        RegexAnchoring::Whole => format!("^(?:{pattern})$"),
        RegexAnchoring::Anywhere => pattern.to_owned(),
    };
    compiled(pattern).is_none_or(|regex| regex.is_match(value))
}

/// Compiling costs more than the rest of a launch, and a simulation launches the same templates in many emulators.
fn compiled(pattern: String) -> Option<Arc<Regex>> {
    static CACHE: LazyLock<Mutex<HashMap<String, Option<Arc<Regex>>>>> = LazyLock::new(Mutex::default);
    let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    if cache.len() >= MAX_CACHED_PATTERNS {
        cache.clear();
    }
    cache.entry(pattern).or_insert_with_key(|pattern| Regex::new(pattern).ok().map(Arc::new)).clone()
}
