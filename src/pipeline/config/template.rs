//! A template's metadata, and the launches that it rules out.

use regex::RegexBuilder;
use serde_json::Value;

use super::spec::{SECRET_PARAMETERS, Spec, is_collection_alias};
use crate::pipeline::job::fields::{self, Field};
use crate::pipeline::job::mode::Mode;
use crate::pipeline::job::settings::{self, EXPERIMENTS, PARAMETERS, PIPELINE_OPTIONS, TemplateKind};
use crate::pipeline::values::forms::{self, Form};
use crate::pipeline::values::problem::{Problem, near_miss, or_list};

/// The most that we read of a Flex spec or of a classic template's metadata.
pub const LARGEST_TEMPLATE: u64 = 1024 * 1024;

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
        Self {
            name: text(metadata, "name"),
            description: text(metadata, "description"),
            language: member(file, "sdkInfo").and_then(|sdk| text(sdk, "language")),
            streaming: flag(metadata, "streaming"),
            supports_at_least_once: flag(metadata, "supportsAtLeastOnce"),
            supports_exactly_once: flag(metadata, "supportsExactlyOnce"),
            default_mode: text(metadata, "defaultStreamingMode").and_then(|mode| Mode::named(&mode)),
            streaming_engine: member(file, "defaultEnvironment")
                .and_then(|environment| flag(environment, "enableStreamingEngine"))
                .unwrap_or(false),
            parameters: items(metadata, "parameters").filter_map(Parameter::read).collect(),
        }
    }

    /// The name under which the template itself requires a runner option.
    pub fn required_alias_of(&self, field: &Field) -> Option<&str> {
        let is_alias = |parameter: &&Parameter| parameter.required && field.aliases.contains(&parameter.name.as_str());
        let found = self.parameters.iter().find(is_alias).filter(|_| !matches!(field.form, Form::Choice(_)));
        found.map(|parameter| parameter.name.as_str())
    }

    /// Errors for what the service would certainly refuse, and warnings for what it may.
    pub fn check(&self, spec: &Spec) -> Vec<Problem> {
        let mut problems = self.check_parameters(spec);
        let path_argument = spec.settings.template().map_or("", |(kind, _)| kind.argument());
        if self.streaming == Some(false) && !may_ask_to_stream(spec) {
            problems.push(
                Problem::error(path_argument, "Template is for batch jobs")
                    .cause("Its metadata has `streaming` set to false, and a batch job can be neither updated nor drained.")
                    .fix("Choose a streaming template, or correct the metadata if this one streams."),
            );
        }
        let mode = spec.settings.mode().or(self.default_mode).unwrap_or(Mode::ExactlyOnce);
        let supported = match mode {
            Mode::AtLeastOnce => self.supports_at_least_once,
            Mode::ExactlyOnce => self.supports_exactly_once,
        };
        if supported == Some(false) && !spec.is_unknown(settings::MODE) {
            let other = if mode == Mode::AtLeastOnce { Mode::ExactlyOnce } else { Mode::AtLeastOnce };
            let report = if spec.settings.mode().is_some() { Problem::error } else { Problem::warning };
            problems.push(
                report(EXPERIMENTS, "Template does not support the streaming mode")
                    .cause(format!(
                        "The job would run in {} mode, which the template's metadata rules out.",
                        mode.name()
                    ))
                    .fix(format!("Use `{}`, or another template.", other.experiment())),
            );
        }
        problems
    }

    fn check_parameters(&self, spec: &Spec) -> Vec<Problem> {
        let secrets = spec.secrets.0.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let given: std::collections::BTreeMap<&str, &str> = spec.settings.entries(PARAMETERS).chain(secrets).collect();
        let declared: std::collections::BTreeSet<&str> =
            self.parameters.iter().map(|parameter| &*parameter.name).collect();
        let is_absent = |name: &str| {
            let as_field = fields::aliased(name)
                .is_some_and(|field| spec.settings.get(field.name).is_some() || spec.is_unknown(field.name));
            let may_come = spec.is_unknown(&settings::key(PARAMETERS, name))
                || spec.is_unknown(&settings::key(SECRET_PARAMETERS, name));
            !(given.contains_key(name) || as_field || may_come || is_collection_alias(name))
        };
        let absent: Vec<&str> = declared.iter().copied().filter(|name| is_absent(name)).collect();
        let misspelt: Vec<(&str, &str)> = (given.keys().filter(|name| !declared.contains(**name)))
            .filter_map(|name| Some((*name, near_miss(name, absent.iter().copied())?)))
            .collect();
        let mut problems = Vec::new();
        for parameter in &self.parameters {
            let name = parameter.name.as_str();
            let typo = misspelt.iter().find(|(_, meant)| *meant == name).map(|(typed, _)| typed);
            let at = |name: &str| match spec.secrets.0.contains_key(name) {
                true => SECRET_PARAMETERS.to_owned(),
                false => settings::key(PARAMETERS, name),
            };
            if parameter.required && is_absent(name) {
                problems.push(
                    Problem::error(PARAMETERS, "Missing template parameter")
                        .cause(
                            format!(
                                "The template requires `{name}`. {}",
                                parameter.help.as_deref().unwrap_or_default()
                            )
                            .trim_end(),
                        )
                        .fix(match typo {
                            Some(typed) => format!("Did you mean `{name}` where you wrote `{typed}`?"),
                            None => format!("Add `{name}` to `parameters`."),
                        }),
                );
            } else if let Some(typed) = typo {
                problems.push(
                    Problem::warning(at(typed), format!("Template does not declare {typed}"))
                        .cause(format!("Dataflow refuses `{typed}` unless it is an option of Beam's."))
                        .fix(format!("Did you mean `{name}`?")),
                );
            } else if given.get(name).is_some_and(|value| parameter.rules_out(value)) {
                let patterns = or_list(parameter.patterns.iter().map(|pattern| show_pattern(pattern)));
                problems.push(
                    Problem::error(at(name), "Template parameter does not match")
                        .cause(format!("The value of `{name}` does not match the template's pattern {patterns}."))
                        .fix(parameter.help.clone().unwrap_or_else(|| "Correct the value.".to_owned())),
                );
            }
        }
        problems
    }
}

/// A template that can run either way streams when Beam's `streaming` option is given.
fn may_ask_to_stream(spec: &Spec) -> bool {
    let parameter = settings::key(PARAMETERS, "streaming");
    let is_flag = |option: &str| ["streaming", "streaming=true"].contains(&option.trim_start_matches('-'));
    spec.settings.get(&parameter).is_some_and(|value| forms::boolean(value) != Ok(false))
        || spec.settings.entries(PIPELINE_OPTIONS).any(|(option, _)| is_flag(option))
        || spec.is_unknown(&parameter)
        || spec.is_unknown(PIPELINE_OPTIONS)
}

/// Real patterns hold raw line breaks.
fn show_pattern(pattern: &str) -> String {
    format!("`{}`", pattern.replace('\n', "\\n").replace('\r', "\\r"))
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

    /// The service's dialect and anchoring are undocumented, so only a value that matches nowhere is certain to fail.
    fn rules_out(&self, value: &str) -> bool {
        let fails = |pattern: &String| {
            // Java reads `\<` and `\>` as the characters, and egrep as word boundaries.
            let is_ambiguous = pattern.contains("\\<") || pattern.contains("\\>");
            let regex = RegexBuilder::new(pattern).size_limit(1 << 20).build();
            // Java's `$` also matches before a final line break, which `file()` leaves on a value.
            let values = [value, value.trim_end_matches(['\r', '\n'])];
            !is_ambiguous && regex.is_ok_and(|regex| !values.iter().any(|value| regex.is_match(value)))
        };
        !value.is_empty() && !self.patterns.is_empty() && self.patterns.iter().all(fails)
    }
}

pub fn wrong_kind(configured: TemplateKind, found: TemplateKind) -> Problem {
    Problem::error(configured.argument(), "Wrong kind of template")
        .cause(format!(
            "`{}` takes a {} template, but this file is a {} one.",
            configured.argument(),
            configured.name(),
            found.name()
        ))
        .fix(format!("Set `{}` instead.", found.argument()))
}

/// Only a warning, because the service's parser may be more lenient than ours.
pub fn not_json(kind: TemplateKind, syntax_error: &str) -> Problem {
    let file = match kind {
        TemplateKind::Flex => "The Flex spec",
        TemplateKind::Classic => "The `_metadata` file beside the template",
    };
    Problem::warning(kind.argument(), "Template could not be checked")
        .cause(format!("{file} is not valid JSON: {syntax_error}. Dataflow is likely to refuse the launch."))
        .fix("Correct the file, or name the one that building the template wrote.")
}
