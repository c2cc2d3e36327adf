//! A template's metadata, read from files that mix several styles.

use std::collections::BTreeSet;

use serde_json::Value;

use super::experiments;
use crate::pipeline::job::fields::Field;
use crate::pipeline::job::mode::Mode;
use crate::pipeline::job::settings::TemplateKind;
use crate::pipeline::values::forms::{self, Form};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    pub name: Option<String>,
    pub description: Option<String>,
    pub language: Option<String>,
    pub streaming: Option<bool>,
    pub supports_at_least_once: Option<bool>,
    pub supports_exactly_once: Option<bool>,
    pub default_mode: Option<Mode>,
    /// The template's own environment turns Streaming Engine on.
    pub streaming_engine: bool,
    /// The experiments in the template's own environment, besides the mode. A launch's own may replace them.
    pub experiments: BTreeSet<String>,
    /// The mode among those experiments.
    pub listed_mode: Option<Mode>,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub help: Option<String>,
    pub required: bool,
    pub default: Option<String>,
    pub patterns: Vec<String>,
}

/// A member of a JSON object by its camelCase name. Real files mix that with snake_case.
fn member<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let mut members = object.as_object()?.iter();
    members
        .find(|(key, value)| key.replace('_', "").eq_ignore_ascii_case(name) && !value.is_null())
        .map(|(_, value)| value)
}

fn text(object: &Value, name: &str) -> Option<String> {
    member(object, name).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

fn flag(object: &Value, name: &str) -> Option<bool> {
    forms::boolean(&text(object, name)?).ok()
}

fn items<'a>(object: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    member(object, name).and_then(Value::as_array).into_iter().flatten()
}

/// What kind of template a file holds, where that is plain to see.
pub fn kind_of(file: &Value) -> Option<TemplateKind> {
    if member(file, "image").is_some() {
        Some(TemplateKind::Flex)
    } else {
        ["steps", "environment"].iter().any(|name| member(file, name).is_some()).then_some(TemplateKind::Classic)
    }
}

impl Metadata {
    /// Reads a Flex spec, or the metadata file that stands beside a classic template.
    pub fn read(file: &Value) -> Self {
        let metadata = member(file, "metadata").unwrap_or(file);
        let environment = member(file, "defaultEnvironment").unwrap_or(&Value::Null);
        let (listed, _) =
            experiments::parse(items(environment, "additionalExperiments").filter_map(Value::as_str), false);
        Self {
            name: text(metadata, "name"),
            description: text(metadata, "description"),
            language: member(file, "sdkInfo").and_then(|sdk| text(sdk, "language")),
            streaming: flag(metadata, "streaming"),
            supports_at_least_once: flag(metadata, "supportsAtLeastOnce"),
            supports_exactly_once: flag(metadata, "supportsExactlyOnce"),
            default_mode: listed.mode.or(text(metadata, "defaultStreamingMode").and_then(|mode| Mode::named(&mode))),
            streaming_engine: flag(environment, "enableStreamingEngine").unwrap_or(false),
            experiments: listed.others,
            listed_mode: listed.mode,
            parameters: items(metadata, "parameters").filter_map(Parameter::read).collect(),
        }
    }

    /// The name under which the template itself requires a runner option.
    pub fn required_alias_of(&self, field: &Field) -> Option<&str> {
        let is_alias = |parameter: &&Parameter| parameter.required && field.aliases.contains(&parameter.name.as_str());
        let found = self.parameters.iter().find(is_alias).filter(|_| !matches!(field.form, Form::Choice(_)));
        found.map(|parameter| parameter.name.as_str())
    }
}

impl Parameter {
    fn read(entry: &Value) -> Option<Self> {
        let default = text(entry, "defaultValue").filter(|default| !default.is_empty());
        let is_conditional = text(entry, "parentName").is_some_and(|parent| !parent.is_empty());
        Some(Self {
            name: text(entry, "name")?.trim().to_owned(),
            help: text(entry, "helpText"),
            required: !flag(entry, "isOptional").unwrap_or(false) && default.is_none() && !is_conditional,
            default,
            patterns: items(entry, "regexes").filter_map(Value::as_str).map(str::to_owned).collect(),
        })
    }
}
