//! The settings that a job really has, once the launch, the template's defaults and the service's rules are merged.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::environment::refuse;
use super::launch::Launch;
use super::sdk::Sdk;
use super::template::Template;
use super::traits::Traits;
use super::{environment, parameters};
use crate::emulator::alternatives::{Alternatives, DefaultExperiments, GoEngineFlag, UnsupportedExactlyOnce};
use crate::emulator::wire::{Answer, ApiError, Object, camel_case};

pub const AT_LEAST_ONCE: &str = "streaming_mode_at_least_once";
pub const EXACTLY_ONCE: &str = "streaming_mode_exactly_once";
pub const UNKNOWN_GO_FLAG: &str = "flag provided but not defined: -enable_streaming_engine";
pub const HIGH_AVAILABILITY: &str = "requires_high_availability";

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Effective {
    /// An object with the fields of a launch's `environment`, from whichever source set them.
    pub environment: Value,
    /// The parameters that are not runner options.
    pub parameters: BTreeMap<String, String>,
    pub experiments: Vec<String>,
    pub labels: BTreeMap<String, String>,
    pub streaming: bool,
    pub streaming_engine: bool,
    pub at_least_once: bool,
    /// The launch or the template named a mode.
    pub mode_chosen: bool,
}

impl Effective {
    pub(super) fn resolve(
        launch: &Launch,
        template: &Template,
        traits: &Traits,
        alternatives: &Alternatives,
    ) -> Answer<Self> {
        let mut fields = environment::read(launch.environment.as_object().unwrap_or(&Object::new()), launch.kind)?;
        let mut own = parameters::sort_out(&launch.parameters, template, &mut fields, alternatives)?;
        add_pipeline_options(&mut fields, &mut own)?;
        for (name, default) in environment::read(&template.default_environment, launch.kind)? {
            let merges =
                name == "additionalExperiments" && alternatives.default_experiments == DefaultExperiments::Merged;
            match (fields.get_mut(&name), default) {
                (Some(Value::Array(given)), Value::Array(defaults)) if merges => {
                    *given = defaults.into_iter().chain(given.drain(..)).collect();
                }
                (Some(_), _) => {}
                (None, default) => drop(fields.insert(name, default)),
            }
        }
        let environment = Value::Object(fields);
        let labels = BTreeMap::deserialize(&environment["additionalUserLabels"]).unwrap_or_default();
        environment::check_labels(&labels)?;

        let mut experiments = Vec::<String>::deserialize(&environment["additionalExperiments"]).unwrap_or_default();
        let service_options = own.get("dataflowServiceOptions").or(own.get("dataflow_service_options"));
        experiments.extend(service_options.into_iter().flat_map(|list| list.split(',')).map(str::to_owned));
        let has = |name: &str| experiments.iter().any(|experiment| experiment == name);

        let streaming = traits.batch.map_or(template.streaming, |batch| !batch);
        let mode = chosen_mode(&environment, has, template, alternatives)?.filter(|_| streaming);
        let at_least_once = mode == Some(AT_LEAST_ONCE);
        let streaming_engine = streaming
            && (environment["enableStreamingEngine"] == true
                || has("enable_streaming_engine")
                || at_least_once
                || traits.streaming_engine
                || (template.sdk != Sdk::Java && !has("disable_streaming_engine")));
        let effective = Self {
            environment,
            parameters: own,
            experiments,
            labels,
            streaming,
            streaming_engine,
            at_least_once,
            mode_chosen: mode.is_some(),
        };
        effective.check(template, alternatives).map(|()| effective)
    }

    fn check(&self, template: &Template, alternatives: &Alternatives) -> Answer<()> {
        environment::check(&self.environment, self.worker_limit())?;
        if self.has_experiment(HIGH_AVAILABILITY) && !self.streaming_engine {
            return refuse(format!("{HIGH_AVAILABILITY} is only supported for Streaming Engine jobs."));
        }
        if self.has_experiment(HIGH_AVAILABILITY) && self.zone().is_some() {
            return refuse(format!("{HIGH_AVAILABILITY} cannot be combined with a zone."));
        }
        if template.sdk == Sdk::Go && self.sets_engine_flag() && alternatives.go_engine_flag == GoEngineFlag::Rejected {
            return refuse(UNKNOWN_GO_FLAG);
        }
        Ok(())
    }

    /// Every SDK moves `zone` into the worker zone.
    pub fn zone(&self) -> Option<&str> {
        self.text("workerZone").or(self.text("zone"))
    }

    pub(super) fn worker_limit(&self) -> i64 {
        if self.streaming_engine && self.zone().is_none() { 4000 } else { 2000 }
    }

    pub(super) fn sets_engine_flag(&self) -> bool {
        self.environment["enableStreamingEngine"] == true
    }

    pub fn has_experiment(&self, name: &str) -> bool {
        self.experiments.iter().any(|experiment| experiment == name)
    }

    /// The value of the last experiment `NAME=VALUE`.
    pub fn experiment_value(&self, name: &str) -> Option<&str> {
        self.experiments.iter().rev().find_map(|experiment| experiment.strip_prefix(name)?.strip_prefix('='))
    }

    pub(super) fn text(&self, field: &str) -> Option<&str> {
        self.environment[field].as_str().filter(|text| !text.is_empty())
    }
}

/// `additionalPipelineOptions` reach the pipeline as command-line options, with no check against the metadata.
fn add_pipeline_options(fields: &mut Object, own: &mut BTreeMap<String, String>) -> Answer<()> {
    let options = fields.get("additionalPipelineOptions").and_then(|list| Vec::<String>::deserialize(list).ok());
    for entry in options.unwrap_or_default() {
        let entry = entry.trim_start_matches("--");
        let (name, text) = entry.split_once('=').unwrap_or((entry, "true"));
        let option = camel_case(name);
        match parameters::field_of_option(&option) {
            Some(field) => {
                let value = parameters::option_value(field, &option, text)
                    .ok_or_else(|| ApiError::invalid(format!("(HEX): Invalid value for pipeline option {name}.")))?;
                fields.entry(field.name).or_insert(value);
            }
            None => drop(own.entry(name.to_owned()).or_insert_with(|| text.to_owned())),
        }
    }
    Ok(())
}

fn chosen_mode(
    environment: &Value,
    has: impl Fn(&str) -> bool,
    template: &Template,
    alternatives: &Alternatives,
) -> Answer<Option<&'static str>> {
    let asked = |mode: &str| has(mode) || environment["streamingMode"] == mode.to_uppercase();
    let enforced = alternatives.unsupported_exactly_once == UnsupportedExactlyOnce::Rejected;
    let metadata = template.metadata.as_ref();
    match (asked(AT_LEAST_ONCE), asked(EXACTLY_ONCE)) {
        (true, true) => refuse(format!("{AT_LEAST_ONCE} and {EXACTLY_ONCE} are mutually exclusive.")),
        (_, true) if enforced && metadata.is_some_and(|metadata| metadata.supports_exactly_once == Some(false)) => {
            refuse("The template does not support the exactly-once streaming mode.")
        }
        (true, _) => Ok(Some(AT_LEAST_ONCE)),
        (_, true) => Ok(Some(EXACTLY_ONCE)),
        _ => Ok(metadata.filter(|metadata| metadata.default_streaming_mode == "AT_LEAST_ONCE").map(|_| AT_LEAST_ONCE)),
    }
}
