//! Launch and in-flight requests, derived from the settings. Nothing that was read back is ever sent,
//! except the name of a change stream's metadata table.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::pipeline::config::experiments::{PARALLEL_STRATEGY, Replacement, TARGET_ID, UPSERT};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::config::template::Metadata;
use crate::pipeline::job::fields::{self, FIELDS, Field};
use crate::pipeline::job::labels::LaunchLabels;
use crate::pipeline::job::metadata_table;
use crate::pipeline::job::settings::{EXPERIMENTS, LABELS, PARAMETERS, PIPELINE_OPTIONS, Settings};
use crate::pipeline::job::size::MOST_LABELS;
use crate::pipeline::plan::change_stream;
use crate::pipeline::values::forms::Form;

/// The least time between a job's start and an automated replacement under its name, and a little for the clock.
pub const REPLACEMENT_GAP: Duration = Duration::from_secs(122);
const COMPUTE_API: &str = "https://www.googleapis.com/compute/v1/";
const ATTRIBUTION_LABEL: &str = "goog-terraform-provisioned";

/// How a launch relates to the job before it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Handover {
    /// The name is free.
    #[default]
    Plain,
    /// The service replaces the job of the same name: in place, unless a replacement is given.
    Update(Option<Replacement>),
    /// The same, asked for as a create that takes over whichever job has the name.
    Upsert(Option<Replacement>),
    /// The service replaces a job of another name.
    Rename { job_id: String, replacement: Replacement },
}

impl Handover {
    /// Whether the service refuses a second launch, because the first one holds the name.
    pub fn is_guarded_by_name(&self) -> bool {
        matches!(self, Self::Plain | Self::Rename { .. })
    }

    pub fn is_in_place(&self) -> bool {
        matches!(self, Self::Update(None) | Self::Upsert(None))
    }

    pub fn replacement(&self) -> Option<Replacement> {
        match self {
            Self::Plain => None,
            Self::Update(replacement) | Self::Upsert(replacement) => *replacement,
            Self::Rename { replacement, .. } => Some(*replacement),
        }
    }

    fn experiments(&self) -> Vec<String> {
        let automated =
            |replacement: &Replacement| [vec![PARALLEL_STRATEGY.to_owned()], replacement.entries()].concat();
        match self {
            Self::Plain | Self::Update(None) => Vec::new(),
            Self::Update(Some(replacement)) => automated(replacement),
            Self::Upsert(replacement) => replacement.iter().flat_map(automated).chain([UPSERT.to_owned()]).collect(),
            Self::Rename { job_id, replacement } => {
                [vec![format!("{TARGET_ID}={job_id}")], replacement.entries()].concat()
            }
        }
    }
}

pub struct Request {
    pub parameters: BTreeMap<String, String>,
    pub environment: Map<String, Value>,
    pub update: bool,
    pub transform_names: BTreeMap<String, String>,
}

/// The facts besides the spec that shape a launch.
pub struct Context<'a> {
    pub region: &'a str,
    pub handover: &'a Handover,
    pub stamp: &'a LaunchLabels,
    pub template: Option<&'a Metadata>,
    /// The job being replaced uses Streaming Engine.
    pub had_streaming_engine: bool,
    /// The metadata table that the job being replaced reports, if it reads a change stream.
    pub metadata_table: Option<&'a str>,
}

/// How a template takes the name of a change stream's metadata table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableParameter {
    /// Also if the template says nothing of its parameters.
    Optional,
    Required,
    Undeclared,
}

impl TableParameter {
    pub fn of(template: Option<&Metadata>) -> Self {
        let declared = template.map_or(&[][..], |template| &template.parameters);
        match declared.iter().find(|parameter| parameter.name == metadata_table::PARAMETER) {
            Some(parameter) if parameter.required => Self::Required,
            None if !declared.is_empty() => Self::Undeclared,
            Some(_) | None => Self::Optional,
        }
    }
}

pub fn launch(spec: &Spec, context: &Context) -> Request {
    let settings = &*spec.settings.in_effect();
    let in_place = context.handover.is_in_place();
    let mut parameters = owned(settings.entries(PARAMETERS));
    parameters.extend(spec.secrets.0.clone());
    let table_parameter = change_stream::is_read_by(spec).then(|| TableParameter::of(context.template));
    // Any name that a configuration holds would one day be that of an earlier job's table.
    if table_parameter == Some(TableParameter::Optional) {
        parameters.remove(metadata_table::PARAMETER);
    }
    if in_place {
        parameters.extend(spec.update_parameters.clone());
        let table =
            context.metadata_table.filter(|_| table_parameter.is_some_and(|it| it != TableParameter::Undeclared));
        parameters.extend(table.map(|table| (metadata_table::PARAMETER.to_owned(), table.to_owned())));
    }
    let mut environment = Map::new();
    for field in FIELDS {
        let (Some(key), Some(value)) = (field.environment, settings.get(field.name)) else { continue };
        let value = match field.name {
            fields::SUBNETWORK if !value.contains('/') => {
                let region = settings.worker_region().map_or(context.region, |(_, region)| region);
                format!("regions/{region}/subnetworks/{value}")
            }
            // This is a subnetwork resource's `id`, which is neither of the two forms that the service documents.
            fields::SUBNETWORK if value.starts_with("projects/") => format!("{COMPUTE_API}{value}"),
            _ => value.to_owned(),
        };
        // The service refuses an option given twice, and a template that requires it as a parameter must get it there.
        match context.template.and_then(|template| template.required_alias_of(field)) {
            Some(alias) => drop(parameters.insert(alias.to_owned(), value)),
            None => drop(environment.insert(key.to_owned(), typed(field, &value))),
        }
    }
    if spec.must_ask_for_engine(context.template, in_place && context.had_streaming_engine) {
        environment.insert("enableStreamingEngine".to_owned(), true.into());
    }
    let options = settings.entries(PIPELINE_OPTIONS).map(|(option, _)| option.to_owned()).collect();
    for (key, list) in
        [("additionalExperiments", experiments(settings, context)), ("additionalPipelineOptions", options)]
    {
        if !list.is_empty() {
            environment.insert(key.to_owned(), list.into());
        }
    }
    let mut labels = owned(settings.entries(LABELS));
    labels.extend(context.stamp.labels().map(|(key, value)| (key.to_owned(), value)));
    if spec.is_attributed && labels.len() < MOST_LABELS {
        labels.entry(ATTRIBUTION_LABEL.to_owned()).or_insert("true".to_owned());
    }
    environment.insert("additionalUserLabels".to_owned(), labels.into_iter().collect());
    Request {
        parameters,
        environment,
        update: matches!(context.handover, Handover::Update(_)),
        transform_names: if in_place { spec.transform_names.clone() } else { BTreeMap::new() },
    }
}

/// A launch's list may replace the template's, so it repeats the template's mode and other experiments, each unless the
/// configuration has its own.
fn experiments(settings: &Settings, context: &Context) -> Vec<String> {
    let mut own: Vec<String> = settings.entries(EXPERIMENTS).map(|(entry, _)| entry.to_owned()).collect();
    let (mut mode, handover) = (settings.mode(), context.handover.experiments());
    let is_sent = !own.is_empty() || mode.is_some() || !handover.is_empty();
    if let Some(template) = context.template.filter(|_| is_sent) {
        mode = mode.or(template.listed_mode);
        if own.is_empty() {
            own.extend(template.experiments.iter().cloned());
        }
    }
    own.into_iter().chain(mode.map(|mode| mode.experiment().to_owned())).chain(handover).collect()
}

fn owned<'a>(entries: impl Iterator<Item = (&'a str, &'a str)>) -> BTreeMap<String, String> {
    entries.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn typed(field: &Field, value: &str) -> Value {
    match field.form {
        Form::Count { .. } | Form::Fraction { .. } | Form::Boolean => value.parse().unwrap_or_else(|_| value.into()),
        _ if field.name == fields::LATENCY_TIER => value.replace('-', "_").into(),
        _ => value.into(),
    }
}

/// An in-flight update: the mask, and the values under it.
#[derive(Debug, Default, PartialEq)]
pub struct Rescale {
    pub mask: Vec<&'static str>,
    pub values: Map<String, Value>,
}

/// The update that gives the job `wanted`'s value for each field that `select` picks. An unset one is reset.
pub fn rescale(wanted: &Settings, select: impl Fn(&Field) -> bool) -> Rescale {
    let mut rescale = Rescale::default();
    for (field, in_flight) in fields::in_flight().filter(|(field, _)| select(field)) {
        rescale.mask.push(in_flight.mask);
        // Leaving a value out is documented to reset only the hint, so the others are reset by value.
        let reset = in_flight.default.filter(|_| field.name != fields::UTILIZATION_HINT);
        if let Some(value) = wanted.get(field.name).or(reset) {
            rescale.values.insert(in_flight.key.to_owned(), typed(field, value));
        }
    }
    rescale
}
