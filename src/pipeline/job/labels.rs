//! The labels that we put on each job. A launch has no idempotency key, so they are how we recognise our own work.
//!
//! They are a stored format: later releases must read them, and hash the same settings to the same digest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::fields::{self, Impact};
use super::settings::{self, GREEN_SUFFIX, Settings};

pub const PREFIX: &str = "tf-dataflow-";
pub const LABEL_COUNT: usize = 4;

const OWNER: &str = "tf-dataflow-owner";
const RELEASE: &str = "tf-dataflow-release";
const LAUNCH: &str = "tf-dataflow-launch";
const REPLACES: &str = "tf-dataflow-replaces";
const ABSENT: &str = "none";
const NAME_FLAG: &str = "for";
const MAX_WORKERS_FLAG: &str = "max";
const OVERLAP_FLAG: &str = "ov";
/// Takes the place of a hash, so that a job whose settings nobody knows matches no configuration.
const UNKNOWN_SETTINGS: &str = "unknown";

/// What a job was launched with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchDigest {
    /// A hash of the settings that only a fresh job can change.
    pub fresh: String,
    /// A hash of the other settings that a launch carries.
    pub launch: String,
    /// A hash of the template's content, if it could be read.
    pub template: Option<String>,
    /// The mark of the named replay target that has been used.
    pub replay: Option<String>,
    /// The one setting in `launch` that can also change in flight.
    #[serde(default)]
    pub max_workers: Option<String>,
    /// The seconds for which the service lets it run beside the job that it replaces.
    #[serde(default)]
    pub overlap: Option<u64>,
}

impl LaunchDigest {
    pub fn of(settings: &Settings, template: Option<String>, replay: Option<String>) -> Self {
        // Streaming Engine is left out of `fresh`, because a job reports it and it can be implied.
        let is_fresh = |key: &str| {
            fields::named(key).is_some_and(|field| field.impact == Impact::Fresh) && key != fields::STREAMING_ENGINE
        };
        let is_launched = |key: &str| !fields::named(key).is_some_and(|field| field.is_in_flight_only());
        Self {
            fresh: settings.hash(is_fresh),
            launch: settings.hash(|key| !is_fresh(key) && is_launched(key)),
            template,
            replay,
            max_workers: settings.get(fields::MAX_WORKERS).map(str::to_owned),
            overlap: None,
        }
    }

    pub fn has_settings(&self, settings: &Settings) -> bool {
        let other = Self::of(settings, None, None);
        self.fresh == other.fresh && self.launch == other.launch
    }

    /// Whether the job has `settings`, or differs from them only in what can change in flight.
    pub fn can_rescale_to(&self, settings: &Settings) -> bool {
        let mut as_launched = settings.clone();
        as_launched.set_or_clear(fields::MAX_WORKERS, self.max_workers.as_deref());
        self.has_settings(settings) || self.has_settings(&as_launched)
    }

    /// What is left to know of a job after an outside update.
    pub fn changed_outside(self) -> Self {
        Self { launch: UNKNOWN_SETTINGS.to_owned(), overlap: None, ..self }
    }

    pub fn is_changed_outside(&self) -> bool {
        self.launch == UNKNOWN_SETTINGS
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchLabels {
    /// The resource instance that launched the job.
    pub owner: String,
    pub release: LaunchDigest,
    /// Unique to one launch, so that a launch whose answer was lost can be found.
    pub nonce: String,
    /// The job runs beside the old one until we drain that, and not until the service does.
    pub blue_green: bool,
    /// The job's name is the configured one with the suffix of a blue-green release.
    pub has_green_name: bool,
    /// The job has write-only parameters, which its messages may quote.
    pub has_secrets: bool,
    pub replaces: Option<String>,
    /// From [`name_hash`] of the name that the job was launched under.
    pub name: Option<String>,
}

pub fn name_hash(job_name: &str) -> String {
    settings::short_hash([job_name])
}

impl LaunchLabels {
    pub fn labels(&self) -> [(&'static str, String); LABEL_COUNT] {
        let or_absent = |value: &Option<String>| value.clone().unwrap_or_else(|| ABSENT.to_owned());
        let LaunchDigest { fresh, launch, template, replay, max_workers, overlap } = &self.release;
        let flags = [(self.blue_green, "-bg"), (self.has_secrets, "-wo"), (self.has_green_name, "-gn")];
        let flags: String = flags.iter().filter(|(on, _)| *on).map(|(_, flag)| *flag).collect();
        let values = [
            (NAME_FLAG, &self.name),
            (MAX_WORKERS_FLAG, max_workers),
            (OVERLAP_FLAG, &overlap.map(|it| it.to_string())),
        ];
        let values: String =
            values.iter().filter_map(|(flag, value)| Some(format!("-{flag}{}", value.as_ref()?))).collect();
        [
            (OWNER, self.owner.clone()),
            (RELEASE, format!("{fresh}-{launch}-{}-{}", or_absent(template), or_absent(replay))),
            (LAUNCH, format!("{}{values}{flags}", self.nonce)),
            (REPLACES, or_absent(&self.replaces.as_deref().map(label_value))),
        ]
    }

    pub fn from_labels(labels: &BTreeMap<String, String>) -> Option<Self> {
        let present = |value: &str| (value != ABSENT).then(|| value.to_owned());
        let mut release = labels.get(RELEASE)?.split('-');
        let launch: Vec<&str> = labels.get(LAUNCH)?.split('-').collect();
        let value = |name: &str| launch.iter().find_map(|flag| flag.strip_prefix(name)).map(str::to_owned);
        Some(Self {
            owner: labels.get(OWNER)?.clone(),
            release: LaunchDigest {
                fresh: release.next()?.to_owned(),
                launch: release.next()?.to_owned(),
                template: release.next().and_then(present),
                replay: release.next().and_then(present),
                max_workers: value(MAX_WORKERS_FLAG),
                overlap: value(OVERLAP_FLAG).and_then(|seconds| seconds.parse().ok()),
            },
            nonce: (*launch.first()?).to_owned(),
            blue_green: launch.contains(&"bg"),
            has_green_name: launch.contains(&"gn"),
            has_secrets: launch.contains(&"wo"),
            replaces: labels.get(REPLACES).and_then(|id| present(id)),
            name: value(NAME_FLAG),
        })
    }

    /// Whether these labels were copied to a job of another name, as the console's "Clone" does.
    pub fn is_cloned_to(&self, job_name: &str) -> bool {
        !job_name.is_empty() && self.name.as_ref().is_some_and(|hash| *hash != name_hash(job_name))
    }

    /// Whether the job got its suffix from a blue-green release, and not from its configuration.
    pub fn is_green(&self, job_name: &str) -> bool {
        job_name.ends_with(GREEN_SUFFIX) && (self.blue_green || self.has_green_name) && !self.is_cloned_to(job_name)
    }

    /// Whether we launched the job to follow `job_id`. An outside update that copied our labels says otherwise.
    pub fn follows(&self, job_id: &str) -> bool {
        self.replaces.as_deref() == Some(&label_value(job_id))
    }
}

/// A job id as a label value. Today's ids are valid as they stand.
fn label_value(job_id: &str) -> String {
    let is_allowed = |letter: &char| letter.is_ascii_alphanumeric() || "-_".contains(*letter);
    job_id.to_lowercase().chars().filter(is_allowed).take(63).collect()
}
