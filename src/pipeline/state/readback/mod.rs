//! The settings that a job reports.
//!
//! The service adds, respells and omits freely, so a missing value is evidence only where it is known to be.

mod agreement;
mod drift;
mod scaling;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::pipeline::config::experiments;
use crate::pipeline::config::spec::SECRET_PARAMETERS;
use crate::pipeline::job::fields::{self, FIELDS};
use crate::pipeline::job::mode::Mode;
use crate::pipeline::job::settings::{self, EXPERIMENTS, LABELS, MODE, PARAMETERS, Settings};
use crate::pipeline::job::{labels, metadata_table};
use crate::pipeline::values::forms::Form;
use crate::pipeline::values::links::Place;
use agreement::without_python_suffix;
pub use agreement::{agrees, is_number, option_agrees};
pub use scaling::{is_rescaled, scaling};
pub use verdict::Verdict;

const OPTION_PREFIXES: [&str; 4] =
    ["streaming_mode_", "update_strategy_", "parallel_replace_job_", experiments::UPSERT];
const TEMPLATE_LABELS: [&str; 2] = ["goog-dataflow-provided-template-name", "goog-dataflow-provided-template-version"];

/// Options that Beam or the launcher set, in lower case and without underscores. Only Java's display data says so itself.
const RUNNER_OPTIONS: &str = "apirooturl appname beamplugins credentialfactoryclass dataflowendpoint dataflowserviceoptions \
    dataflowworkerjar defaultenvironmentconfig defaultenvironmenttype enableclouddebugger environmentoptions experiments \
    filestostage gcpcredential gcptemplocation gcsperformancemetrics hotkeyloggingenabled jobname labels \
    numberofworkerharnessthreads optionsid pathvalidatorclass pipelineprotohash pipelineurl project \
    recordjfrongcthrashing region replacejobid requirementsfile resourcehints runner savemainsession sdklocation setupfile \
    stableuniquenames stagerclass streaming templatelocation transformnamemapping update useragent workerdisktype \
    workerharnesscontainerimage";

/// The parts of a job's description that tell of its settings.
pub struct Description<'a> {
    pub environment: &'a Value,
    pub display_data: &'a BTreeMap<String, String>,
    pub runner_display_data: &'a BTreeMap<String, String>,
    pub labels: &'a BTreeMap<String, String>,
    pub sdk: Option<&'a str>,
}

#[derive(Debug, Default)]
pub struct Readback {
    /// Every option is among the parameters, Beam's own and secret ones included, so this is never stored whole.
    pub settings: Settings,
    /// The parameters that were likely given at launch.
    pub given: BTreeSet<String>,
    pub streaming_engine: Option<bool>,
    pub engine_by_default: bool,
    pub mode: Option<Mode>,
    /// The options that the job lists without a value.
    null_options: BTreeSet<String>,
    /// What hints at a Flex template's identity, since its path is not reported.
    template_traits: Vec<Option<String>>,
    parts: Parts,
}

/// Which parts the answer had.
#[derive(Clone, Copy, Debug, Default)]
struct Parts {
    options: bool,
    worker_pool: bool,
    display_data: bool,
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        _ => Some(value.to_string()),
    }
}

pub fn is_user_label(key: &str) -> bool {
    !key.starts_with("goog-") && !key.starts_with(labels::PREFIX)
}

/// The key under which a job reports the setting `key`. Every SDK moves `zone` into the worker zone.
pub fn reported_as(key: &str) -> &str {
    if key == fields::ZONE { fields::WORKER_ZONE } else { key }
}

/// Every option in a job's `environment`. Go's SDK puts the pipeline's flags in a second set, beside the runner's.
pub fn options(environment: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let reported = &environment["sdkPipelineOptions"];
    let beside = reported.as_object().into_iter().flatten().map(|(_, member)| &member["options"]);
    let sets = beside.chain([&reported["options"]]).filter_map(Value::as_object);
    sets.flatten().map(|(name, value)| (name.as_str(), value))
}

fn is_runner_option(name: &str) -> bool {
    let folded = name.replace('_', "").to_lowercase();
    fields::aliased(name).is_some() || RUNNER_OPTIONS.split_whitespace().any(|option| option == folded)
}

impl Readback {
    pub fn of(job: &Description) -> Self {
        let options: BTreeMap<&str, &Value> = options(job.environment).collect();
        let option = |name: &str| text_of(options.get(name)?);
        let mut settings = read_fields(job.environment, &option);
        let template = option("templateLocation").or(option("template_location"));
        let classic = template.filter(|path| !path.is_empty() && !path.contains("/template_launches/"));
        settings.set_or_clear(fields::CLASSIC_TEMPLATE, classic.as_deref());

        let listed = || options.iter().filter_map(|(name, value)| Some((*name, text_of(value)?)));
        let displayed = job.runner_display_data.iter().chain(job.display_data);
        let displayed = displayed.map(|(name, value)| (name.as_str(), value.clone()));
        // A classic template's options date from when it was built.
        let parameters: BTreeMap<&str, String> = match classic {
            Some(_) => listed().chain(displayed).collect(),
            None => displayed.chain(listed()).collect(),
        };
        let parts = Parts {
            options: job.environment.pointer("/sdkPipelineOptions/options").is_some(),
            worker_pool: job.environment.pointer("/workerPools/0/machineType").is_some(),
            display_data: !job.display_data.is_empty() || !job.runner_display_data.is_empty(),
        };
        let was_given = |name: &str, value: &str| match parts.display_data {
            true => job.display_data.contains_key(name),
            false => !["", "0", "false", "[]", "{}"].contains(&value),
        };
        let given = parameters.iter().filter(|(name, value)| {
            was_given(name, value) && !is_runner_option(name) && !metadata_table::is_named_by(name)
        });
        let given = given.map(|(name, _)| (*name).to_owned()).collect();
        for (name, value) in parameters {
            settings.set(settings::key(PARAMETERS, name), value);
        }
        for (name, value) in job.labels.iter().filter(|(name, _)| is_user_label(name)) {
            settings.set(settings::key(LABELS, name), value);
        }

        let (mode, streaming_engine) = read_experiments(job.environment, &mut settings);
        let sdk = job.sdk.unwrap_or_default().to_lowercase();
        let template_labels = TEMPLATE_LABELS.iter().map(|label| job.labels.get(*label).cloned());
        let null_options = options.iter().filter(|(_, value)| value.is_null());
        Self {
            streaming_engine,
            engine_by_default: sdk.contains("python") || sdk.contains(" go") || option("job_name").is_some(),
            mode,
            given,
            null_options: null_options.map(|(name, _)| (*name).to_owned()).collect(),
            parts,
            template_traits: template_labels.chain([option("appName"), job.sdk.map(str::to_owned)]).collect(),
            settings,
        }
    }

    /// What the job reports for the setting `key`.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.settings.get(reported_as(key))
    }

    /// Whether the answer had the job's options, without which most changes cannot be seen.
    pub fn has_options(&self) -> bool {
        self.parts.options
    }

    /// The settings that may be stored as evidence of what an imported job runs. Any parameter may be one that the
    /// configuration gives as write-only, so only their names are kept.
    pub fn evidence(&self) -> Settings {
        let is_kept = |key: &str| settings::argument_of(key) != PARAMETERS && key != fields::STREAMING_ENGINE;
        let mut evidence = Settings::default();
        for (key, value) in self.settings.0.iter().filter(|(key, _)| is_kept(key)) {
            let is_folder = fields::named(key).is_some_and(|field| field.form == Form::Folder);
            evidence.set(key, if is_folder { without_python_suffix(value) } else { value });
        }
        for name in &self.given {
            evidence.set(settings::key(SECRET_PARAMETERS, name), "");
        }
        evidence
    }

    /// The configured fields that a job which we have just launched reports otherwise.
    pub fn disagreements(&self, wanted: &Settings, place: Place) -> Vec<(&'static str, &str)> {
        let checked = FIELDS.iter().filter(|field| !field.reported_at.is_empty()).map(|field| field.name).chain([MODE]);
        checked
            .filter_map(|key| Some((key, wanted.get(key)?, self.value(key)?)))
            .filter(|(key, set, now)| !agrees(key, set, now, place))
            .map(|(key, _, now)| (key, now))
            .collect()
    }
}

fn read_fields(environment: &Value, option: &impl Fn(&str) -> Option<String>) -> Settings {
    let mut settings = Settings::default();
    for field in FIELDS {
        let by_alias = field.aliases.iter().filter_map(|alias| field.read_alias(alias, &option(alias)?).ok()?);
        let by_pointer = (field.reported_at.iter())
            .filter_map(|pointer| field.form.read(&text_of(environment.pointer(pointer)?)?).ok()?);
        // A classic template's options date from when it was built, so what the service itself reports comes first.
        settings.set_or_clear(field.name, by_pointer.chain(by_alias).next().as_deref());
    }
    if let Some(zone) = settings.0.remove(fields::ZONE) {
        settings.0.entry(reported_as(fields::ZONE).to_owned()).or_insert(zone);
    }
    settings
}

/// Adds the job's experiments and mode to `settings`. Returns the mode, and whether Streaming Engine is on.
fn read_experiments(environment: &Value, settings: &mut Settings) -> (Option<Mode>, Option<bool>) {
    let lists = ["/experiments", "/serviceOptions", "/sdkPipelineOptions/options/experiments"];
    let lists = lists.iter().filter_map(|pointer| environment.pointer(pointer)?.as_array());
    let entries: BTreeSet<&str> = lists.flatten().filter_map(Value::as_str).collect();
    // The parser checks the spelling of whatever it does not know, which is wasted on the service's additions.
    let is_option = |entry: &&str| OPTION_PREFIXES.iter().any(|prefix| entry.starts_with(prefix));
    let (known, others): (Vec<&str>, Vec<&str>) = entries.iter().copied().partition(is_option);
    let (parsed, _) = experiments::parse(known, false);
    for entry in parsed.others.iter().map(String::as_str).chain(others) {
        settings.set(settings::key(EXPERIMENTS, entry), "");
    }
    let stated_mode = environment.get("streamingMode").and_then(Value::as_str).and_then(Mode::named);
    let mode = stated_mode.or(parsed.mode);
    settings.set_or_clear(MODE, mode.map(Mode::name));
    let engine_is_on = entries.contains("enable_streaming_engine")
        || entries.contains("enable_windmill_service")
        || settings.get(fields::STREAMING_ENGINE) == Some("true")
        || mode == Some(Mode::AtLeastOnce);
    (mode, (engine_is_on || !entries.is_empty()).then_some(engine_is_on))
}
