//! Makes a job's messages and launcher log fit to show. They can quote any parameter, and neither a parameter's name
//! nor this run's configuration tells which ones were write-only when the job was launched.

use serde_json::Value;

use super::jobs;
use super::origin::launch_stamp;
use crate::google::{Google, Job, Location};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::fields;
use crate::pipeline::job::settings::{self, PARAMETERS};
use crate::pipeline::state::readback::{self, option_agrees};
use crate::pipeline::values::secrets::{Redactor, list_items, looks_secret};

/// What to say in place of the text that [`Censor::show`] withholds.
pub const WITHHELD: &str = "Its messages are not shown, because they may quote its write-only parameters.";

/// Options that say only what the job's name, place and labels say, in lower case and without underscores.
const PUBLIC_OPTIONS: &str = "appname dataflowserviceoptions experiments jobname labels project region runner \
    stableuniquenames templatelocation useragent";

/// Which run sent the job its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    /// So the configuration's write-only values are the job's.
    ThisRun,
    /// An earlier run, or anyone else.
    Unknown,
}

/// Holds nothing if the job's words are withheld altogether.
pub struct Censor(Option<Redactor>);

impl Censor {
    /// Reads what the job `id` was given, unless this run gave it. `spec` may come from state.
    pub async fn read(google: &Google, location: &Location, id: &str, spec: &Spec, sender: Sender) -> Self {
        if sender == Sender::ThisRun {
            return Self(Some(configured_secrets(Some(spec))));
        }
        let job = match jobs::describe(google, location, id).await {
            Ok(job) => Some(job),
            // The default view has the labels, which may rule secrets out.
            Err(_) => jobs::find(google, location, id).await.ok().flatten(),
        };
        job.map_or(Self(None), |job| Self::of(&job, Some(spec)))
    }

    /// Hides each value that `job` reports, except those that `spec` holds in the open.
    pub fn of(job: &Job, spec: Option<&Spec>) -> Self {
        let mut redactor = configured_secrets(spec);
        if readback::options(&job.environment).next().is_none() {
            let has_none = launch_stamp(job).is_some_and(|stamp| !stamp.has_secrets);
            return Self(has_none.then_some(redactor));
        }
        if jobs::stamp(job).is_none_or(|stamp| stamp.has_secrets) && !reports_secrets(job, spec) {
            return Self(None);
        }
        let is_open = |name: &str, value: &str| {
            let key = settings::key(PARAMETERS, name);
            let configured = spec.and_then(|spec| spec.settings.get(&key));
            is_public(name) || configured.is_some_and(|configured| option_agrees(configured, value))
        };
        let mut suspect = |name: &str, value: &str| {
            if !is_open(name, value) {
                redactor.add_suspect(value);
                if value.starts_with('[') {
                    list_items(value).for_each(|item| redactor.add_suspect(item));
                }
            }
        };
        for (name, value) in job.display_data.iter().chain(&job.runner_display_data) {
            suspect(name, value);
        }
        for (name, value) in readback::options(&job.environment) {
            if !is_open(name, &value.to_string()) {
                leaves(value).iter().for_each(|leaf| suspect(name, leaf));
            }
        }
        Self(Some(redactor))
    }

    /// `None` if the job may have secrets that cannot be told.
    pub fn show(&self, text: &str) -> Option<String> {
        Some(self.0.as_ref()?.apply(text))
    }
}

/// The write-only values, and those with secret-sounding names, since a provider is not told which are sensitive.
fn configured_secrets(spec: Option<&Spec>) -> Redactor {
    let mut redactor = Redactor::default();
    let Some(spec) = spec else { return redactor };
    spec.secrets.0.values().for_each(|value| redactor.add_secret(value));
    for (_, value) in spec.open_parameters().filter(|(name, _)| looks_secret(name)) {
        redactor.add_suspect(value);
    }
    redactor
}

/// A pipeline can keep an option out of its job's description. Only the configuration's names can show that it has not.
fn reports_secrets(job: &Job, spec: Option<&Spec>) -> bool {
    let Some(spec) = spec.filter(|spec| !spec.secrets.0.is_empty()) else { return jobs::stamp(job).is_none() };
    let described = jobs::readback(job);
    spec.secrets.0.keys().all(|name| described.value(&settings::key(PARAMETERS, name)).is_some())
}

fn is_public(name: &str) -> bool {
    let folded = name.replace('_', "").to_lowercase();
    fields::aliased(name).is_some() || PUBLIC_OPTIONS.split_whitespace().any(|option| option == folded)
}

fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Bool(_) | Value::Number(_) => vec![value.to_string()],
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(members) => members.values().flat_map(leaves).collect(),
    }
}
