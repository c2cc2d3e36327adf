//! The launches that a template's metadata rules out.

use std::collections::{BTreeMap, BTreeSet};

use regex::RegexBuilder;

pub use super::metadata::{Metadata, Parameter, kind_of};
use super::spec::{SECRET_PARAMETERS, Spec, is_collection_alias};
use crate::pipeline::job::fields;
use crate::pipeline::job::mode::Mode;
use crate::pipeline::job::settings::{self, EXPERIMENTS, PARAMETERS, PIPELINE_OPTIONS, TemplateKind};
use crate::pipeline::values::forms;
use crate::pipeline::values::problem::{Problem, near_miss, or_list};

/// The most that we read of a Flex spec or of a classic template's metadata.
pub const LARGEST_TEMPLATE: u64 = 1024 * 1024;
/// How many undeclared parameters are searched for a misspelling. Each is compared with every declared one.
const MOST_RESPELLINGS: usize = 32;

impl Metadata {
    /// Errors for what the service would certainly refuse, and warnings for what it may.
    pub fn check(&self, spec: &Spec) -> Vec<Problem> {
        let mut problems = self.check_parameters(spec);
        let path_argument = spec.settings.template().map_or("", |(kind, _)| kind.argument());
        // Google's generator writes `false` for both flags unless told otherwise, and the service launches regardless.
        if self.streaming == Some(false) && !may_ask_to_stream(spec) {
            problems.push(
                Problem::warning(path_argument, "Template may be for batch jobs")
                    .cause("Its metadata has `streaming` set to false, as that of some streaming templates has.")
                    .fix("Make sure that it streams: a batch job can be neither updated nor drained."),
            );
        }
        let mode = spec.settings.in_effect().mode().or(self.default_mode).unwrap_or(Mode::ExactlyOnce);
        let supported = match mode {
            Mode::AtLeastOnce => self.supports_at_least_once,
            Mode::ExactlyOnce => self.supports_exactly_once,
        };
        if supported == Some(false) && !spec.is_unknown(settings::MODE) {
            let other = if mode == Mode::AtLeastOnce { Mode::ExactlyOnce } else { Mode::AtLeastOnce };
            problems.push(
                Problem::warning(EXPERIMENTS, "Template may not support the streaming mode")
                    .cause(format!(
                        "The job would run in {} mode, which the template's metadata does not list.",
                        mode.name()
                    ))
                    .fix(format!("Make sure that the pipeline suits that mode, or use `{}`.", other.experiment())),
            );
        }
        problems
    }

    fn check_parameters(&self, spec: &Spec) -> Vec<Problem> {
        let secrets = spec.secrets.0.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let given: BTreeMap<&str, &str> = spec.settings.entries(PARAMETERS).chain(secrets).collect();
        let declared: BTreeSet<&str> = self.parameters.iter().map(|parameter| &*parameter.name).collect();
        let in_effect = spec.settings.in_effect();
        let is_absent = |name: &str| {
            let as_field = fields::aliased(name)
                .is_some_and(|field| in_effect.get(field.name).is_some() || spec.is_unknown(field.name));
            let may_come = spec.is_unknown(&settings::key(PARAMETERS, name))
                || spec.is_unknown(&settings::key(SECRET_PARAMETERS, name));
            !(given.contains_key(name) || as_field || may_come || is_collection_alias(name))
        };
        let absent: Vec<&str> = declared.iter().copied().filter(|name| is_absent(name)).collect();
        let typos: BTreeMap<&str, &str> = (given.keys().filter(|name| !declared.contains(**name)))
            .take(MOST_RESPELLINGS)
            .filter_map(|typed| Some((near_miss(typed, absent.iter().copied())?, *typed)))
            .collect();
        let mut problems = Vec::new();
        for parameter in &self.parameters {
            let name = parameter.name.as_str();
            let typo = typos.get(name);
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
