//! The settings that a job reports, and how they differ from those deployed.
//!
//! The service adds, respells and omits freely, so a missing value is never evidence of a change.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::record::{CHANGED_OUTSIDE, Drift, Record};
use crate::pipeline::config::experiments;
use crate::pipeline::config::spec::{SECRET_PARAMETERS, Spec};
use crate::pipeline::job::fields::{self, FIELDS, Field, Impact};
use crate::pipeline::job::labels;
use crate::pipeline::job::mode::Mode;
use crate::pipeline::job::settings::{self, EXPERIMENTS, LABELS, MODE, PARAMETERS, Settings};
use crate::pipeline::values::forms::{self, Form};
use crate::pipeline::values::links::Place;
use crate::pipeline::values::region;
use crate::pipeline::values::secrets::looks_secret;

const GOOGLE_BUCKET: &str = "gs://dataflow-templates";
const OPTION_PREFIXES: [&str; 4] =
    ["streaming_mode_", "update_strategy_", "parallel_replace_job_", experiments::UPSERT];
const TEMPLATE_LABELS: [&str; 2] = ["goog-dataflow-provided-template-name", "goog-dataflow-provided-template-version"];

/// Options that Beam or the launcher set, in lower case and without underscores.
const RUNNER_OPTIONS: &str = "apirooturl appname beamplugins credentialfactoryclass dataflowendpoint dataflowserviceoptions \
    dataflowworkerjar defaultenvironmentconfig defaultenvironmenttype enableclouddebugger environmentoptions experiments \
    filestostage gcpcredential gcptemplocation gcsperformancemetrics hotkeyloggingenabled jobname labels \
    numberofworkerharnessthreads optionsid pathvalidatorclass pipelineurl project recordjfrongcthrashing region \
    replacejobid requirementsfile resourcehints runner savemainsession sdklocation setupfile stableuniquenames stagerclass \
    streaming templatelocation transformnamemapping update useragent workerdisktype workerharnesscontainerimage";

/// The parts of a job's description that tell of its settings.
pub struct Description<'a> {
    pub environment: &'a Value,
    pub display_data: &'a BTreeMap<String, String>,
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
    /// What hints at a Flex template's identity, since its path is not reported.
    template_traits: Vec<Option<String>>,
    /// Which parts the answer had: options, a worker pool and display data.
    parts: [bool; 3],
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

pub fn is_user_label(key: &str) -> bool {
    !key.starts_with("goog-") && !key.starts_with(labels::PREFIX)
}

impl Readback {
    pub fn of(job: &Description) -> Self {
        let options = job.environment.pointer("/sdkPipelineOptions/options");
        let option = |name: &str| options?.get(name).and_then(scalar);
        let mut settings = Settings::default();
        for field in FIELDS {
            let by_alias = field.aliases.iter().filter_map(|alias| field.read_alias(alias, &option(alias)?).ok()?);
            let by_pointer = (field.reported_at.iter())
                .filter_map(|pointer| field.form.read(&scalar(job.environment.pointer(pointer)?)?).ok()?);
            // A classic template's options date from when it was built, so what the service itself reports comes first.
            settings.set_or_clear(field.name, by_pointer.chain(by_alias).next().as_deref());
        }
        let template = option("templateLocation").or(option("template_location"));
        let classic = template.filter(|path| !path.contains("/template_launches/"));
        settings.set_or_clear(fields::CLASSIC_TEMPLATE, classic.as_deref());

        let reported = options.and_then(Value::as_object).into_iter().flatten();
        let mut parameters: BTreeMap<&str, String> =
            reported.filter_map(|(name, value)| Some((name.as_str(), scalar(value)?))).collect();
        let displayed =
            job.display_data.iter().filter(|(name, _)| classic.is_some() || !parameters.contains_key(name.as_str()));
        let displayed: Vec<_> = displayed.map(|(name, value)| (name.as_str(), value.clone())).collect();
        parameters.extend(displayed);
        let is_runner_option = |name: &str| {
            let folded = name.replace('_', "").to_lowercase();
            fields::aliased(name).is_some() || RUNNER_OPTIONS.split_whitespace().any(|option| option == folded)
        };
        let mut given: BTreeSet<String> =
            job.display_data.keys().filter(|name| !is_runner_option(name)).cloned().collect();
        if given.is_empty() {
            let is_default = |value: &str| ["", "0", "false"].contains(&value);
            let chosen = parameters.iter().filter(|(name, value)| !is_runner_option(name) && !is_default(value));
            given = chosen.map(|(name, _)| (*name).to_owned()).collect();
        }
        for (name, value) in parameters {
            settings.set(settings::key(PARAMETERS, name), value);
        }
        for (name, value) in job.labels.iter().filter(|(name, _)| is_user_label(name)) {
            settings.set(settings::key(LABELS, name), value);
        }

        let lists = ["/experiments", "/serviceOptions", "/sdkPipelineOptions/options/experiments"];
        let lists = lists.iter().filter_map(|pointer| job.environment.pointer(pointer)?.as_array());
        let entries: BTreeSet<&str> = lists.flatten().filter_map(Value::as_str).collect();
        // The parser checks the spelling of whatever it does not know, which is wasted on the service's additions.
        let is_option = |entry: &&str| OPTION_PREFIXES.iter().any(|prefix| entry.starts_with(prefix));
        let (known, others): (Vec<&str>, Vec<&str>) = entries.iter().copied().partition(is_option);
        let (parsed, _) = experiments::parse(known, false);
        for entry in parsed.others.iter().map(String::as_str).chain(others) {
            settings.set(settings::key(EXPERIMENTS, entry), "");
        }
        let stated_mode = job.environment.get("streamingMode").and_then(Value::as_str).and_then(Mode::named);
        let mode = stated_mode.or(parsed.mode);
        settings.set_or_clear(MODE, mode.map(Mode::name));
        let engine_is_on = entries.contains("enable_streaming_engine")
            || entries.contains("enable_windmill_service")
            || settings.get(fields::STREAMING_ENGINE) == Some("true")
            || mode == Some(Mode::AtLeastOnce);
        let sdk = job.sdk.unwrap_or_default().to_lowercase();
        let template_labels = TEMPLATE_LABELS.iter().map(|label| job.labels.get(*label).cloned());
        Self {
            streaming_engine: (engine_is_on || !entries.is_empty()).then_some(engine_is_on),
            engine_by_default: sdk.contains("python") || sdk.contains(" go") || option("job_name").is_some(),
            mode,
            given,
            parts: [
                options.is_some(),
                job.environment.pointer("/workerPools/0/machineType").is_some(),
                !job.display_data.is_empty(),
            ],
            template_traits: template_labels.chain([option("appName"), job.sdk.map(str::to_owned)]).collect(),
            settings,
        }
    }

    /// Whether the answer had the job's options, without which most changes cannot be seen.
    pub fn has_options(&self) -> bool {
        self.parts[0]
    }

    /// Whether a setting that `other` reports and this job does not is really unset here.
    fn says_as_much_as(&self, other: &Self) -> bool {
        self.has_options() && self.parts.iter().zip(other.parts).all(|(ours, theirs)| *ours || !theirs)
    }

    /// The settings that may be stored as evidence of what an imported job runs. Of a parameter that may be a secret,
    /// only the name is kept, as a write-only one.
    pub fn evidence(&self, with_parameters: bool) -> Settings {
        let keep = |key: &str| match key.split_once('.') {
            Some((PARAMETERS, name)) => with_parameters && self.given.contains(name) && !looks_secret(name),
            _ => key != fields::STREAMING_ENGINE,
        };
        let mut evidence = Settings::default();
        for (key, value) in self.settings.0.iter().filter(|(key, _)| keep(key)) {
            let is_folder = fields::named(key).is_some_and(|field| field.form == Form::Folder);
            evidence.set(key, if is_folder { without_python_suffix(value) } else { value });
        }
        for name in self.given.iter().filter(|name| !keep(&settings::key(PARAMETERS, name))) {
            evidence.set(settings::key(SECRET_PARAMETERS, name), "");
        }
        evidence
    }

    /// How this job differs from `deployed`. `before` is the job that had those settings, if it can still be read, and
    /// `declared` names the template's parameters. `has_secrets` says that the job has write-only ones.
    pub fn drift(
        &self,
        deployed: &Settings,
        before: Option<&Self>,
        declared: &BTreeSet<String>,
        has_secrets: bool,
        place: Place,
    ) -> Drift {
        let mut drift = Drift::new();
        let reports = |argument| self.settings.entries(argument).next().is_some();
        let shows_removals = before.is_some_and(|before| self.says_as_much_as(before));
        let shows_additions = before.is_some_and(|before| before.says_as_much_as(self));
        let keys: BTreeSet<&str> = deployed.keys().chain(self.settings.keys()).collect();
        for key in keys {
            let (set, now) = (deployed.get(key), self.settings.get(key));
            let was = before.map(|before| before.settings.get(key));
            let unchanged = was.is_some_and(|was| match (was, now) {
                (Some(was), Some(now)) => agrees(key, without_python_suffix(was), now, place),
                _ => was == now,
            });
            let (argument, entry) = key.split_once('.').unwrap_or((key, ""));
            let is_evident = match (set, now) {
                _ if unchanged || key == fields::STREAMING_ENGINE => false,
                (Some(set), Some(now)) => !agrees(key, set, now, place),
                (Some(_), None) => match argument {
                    LABELS => is_user_label(entry),
                    EXPERIMENTS => reports(EXPERIMENTS),
                    _ => shows_removals,
                },
                (None, Some(now)) => match argument {
                    LABELS => was.is_some(),
                    // The service's own additions vary from launch to launch.
                    EXPERIMENTS => false,
                    PARAMETERS => shows_additions && (declared.contains(entry) || self.given.contains(entry)),
                    MODE => shows_additions && was.is_some_and(|was| was.unwrap_or(Mode::ExactlyOnce.name()) != now),
                    _ => shows_additions && fields::named(key).is_some_and(|field| field.form != Form::Folder),
                },
                (None, None) => false,
            };
            if is_evident {
                // A parameter that the configuration does not show may be a write-only one.
                let is_hidden = argument == PARAMETERS && ((set.is_none() && has_secrets) || looks_secret(entry));
                drift.insert(key.to_owned(), now.map(|now| if is_hidden { CHANGED_OUTSIDE } else { now }.to_owned()));
            }
        }
        let differ = |(was, now): (&Option<String>, &Option<String>)| was.is_some() && now.is_some() && was != now;
        let other_template =
            before.is_some_and(|before| before.template_traits.iter().zip(&self.template_traits).any(differ));
        if other_template && deployed.get(fields::FLEX_TEMPLATE).is_some() {
            drift.insert(fields::FLEX_TEMPLATE.to_owned(), Some(CHANGED_OUTSIDE.to_owned()));
        }
        drift
    }

    /// The configured fields that a job which we have just launched reports otherwise.
    pub fn disagreements(&self, wanted: &Settings, place: Place) -> Vec<(&'static str, &str)> {
        let checked = FIELDS.iter().filter(|field| !field.reported_at.is_empty()).map(|field| field.name).chain([MODE]);
        checked
            .filter_map(|key| Some((key, wanted.get(key)?, self.settings.get(key)?)))
            .filter(|(key, set, now)| !agrees(key, set, now, place))
            .map(|(key, _, now)| (key, now))
            .collect()
    }
}

/// What an adopted job has and its configuration leaves out, among the settings that the service never chooses itself.
pub fn left_out(record: &Record, spec: &Spec) -> BTreeSet<String> {
    let is_configured = |key: &str| spec.settings.get(key).is_some() || spec.is_unknown(key);
    let is_given = |name: &str| {
        is_configured(&settings::key(PARAMETERS, name))
            || spec.secrets.0.contains_key(name)
            || spec.is_unknown(&settings::key(SECRET_PARAMETERS, name))
    };
    let evidence = record.deployed.keys().filter(|key| !record.trust.is_exact(settings::argument_of(key)));
    let missing = evidence.filter_map(|key| match key.split_once('.') {
        Some((PARAMETERS | SECRET_PARAMETERS, name)) => (!is_given(name)).then(|| settings::key(PARAMETERS, name)),
        Some((LABELS, _)) => (!is_configured(key)).then(|| key.to_owned()),
        _ => (settings::impact_of(key) == Impact::Fresh && !is_configured(key)).then(|| key.to_owned()),
    });
    missing.collect()
}

/// Whether what a job reports for `key` is a way of saying the configured value.
pub fn agrees(key: &str, configured: &str, reported: &str, place: Place) -> bool {
    match fields::named(key) {
        Some(field) if field.name == fields::CLASSIC_TEMPLATE => {
            configured == reported || global_template(reported).is_some_and(|global| global == configured)
        }
        Some(field) if field.form == Form::Folder => {
            field.form.same(configured, reported, place)
                || field.form.same(configured, without_python_suffix(reported), place)
        }
        Some(field) => field.form.same(configured, reported, place),
        None => option_agrees(configured, reported),
    }
}

/// The same for a parameter, which is reported in the pipeline's own type.
pub fn option_agrees(configured: &str, reported: &str) -> bool {
    let (configured, reported) = (configured.trim(), reported.trim());
    let is_inexact = |text: &str| text.contains(['.', 'e', 'E']) || text.len() < 16;
    let number = |text: &str| text.parse::<f64>().ok().filter(|_| is_inexact(text));
    configured == reported
        || number(configured).is_some_and(|set| number(reported) == Some(set))
        || forms::boolean(configured).is_ok_and(|set| forms::boolean(reported) == Ok(set))
}

/// A path in one of Google's regional template buckets, as it reads in the global one.
fn global_template(path: &str) -> Option<String> {
    let (region, object) = path.strip_prefix(GOOGLE_BUCKET)?.strip_prefix('-')?.split_once('/')?;
    region::region(region).ok().map(|_| format!("{GOOGLE_BUCKET}/{object}"))
}

/// Python's SDK appends `/JOBNAME.EPOCH.MICROS` to folders.
fn without_python_suffix(folder: &str) -> &str {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match folder.rsplit_once('/') {
        Some((parent, last)) if last.matches('.').count() >= 2 && last.rsplit('.').take(2).all(is_number) => parent,
        _ => folder,
    }
}

/// The in-flight settings that a job reports in `runtimeUpdatableParams`.
pub fn scaling(reported: &Value) -> Settings {
    let mut settings = Settings::default();
    for (field, in_flight) in fields::in_flight() {
        let value = reported.get(in_flight.key).and_then(scalar).and_then(|text| field.form.read(&text).ok()?);
        settings.set_or_clear(field.name, value.as_deref());
    }
    settings
}

/// Whether `now`, an in-flight value that the job reports, was set outside. `seen` is what it reported after our change.
pub fn is_rescaled(field: &Field, now: &str, deployed: &Settings, seen: &Settings) -> bool {
    match deployed.get(field.name) {
        Some(set) => set != now,
        None => {
            seen.get(field.name) != Some(now) && field.in_flight.as_ref().and_then(|spec| spec.default) != Some(now)
        }
    }
}
