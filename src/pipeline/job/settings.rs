//! The settings of one job as a flat map, which makes comparing, hashing and storing them one job each.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::fields::{self, Impact};
use super::mode::Mode;
use crate::pipeline::values::links::Place;
use crate::pipeline::values::region;

pub const PARAMETERS: &str = "parameters";
pub const LABELS: &str = "labels";
pub const EXPERIMENTS: &str = "additional_experiments";
pub const PIPELINE_OPTIONS: &str = "additional_pipeline_options";
pub const TRIGGERS: &str = "triggers";
pub const MODE: &str = "streaming_mode";
/// The one experiment that an update in place cannot add or remove.
pub const HIGH_AVAILABILITY: &str = "requires_high_availability";
/// Every other blue-green release adds this to the job's name.
pub const GREEN_SUFFIX: &str = "-green";

/// A field is keyed by its name, and an entry of a map or set by `argument.entry`. Set entries have empty values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Settings(pub BTreeMap<String, String>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TemplateKind {
    Flex,
    Classic,
}

impl TemplateKind {
    pub fn argument(self) -> &'static str {
        match self {
            Self::Flex => fields::FLEX_TEMPLATE,
            Self::Classic => fields::CLASSIC_TEMPLATE,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Flex => "flex",
            Self::Classic => "classic",
        }
    }
}

pub fn key(argument: &str, entry: &str) -> String {
    format!("{argument}.{entry}")
}

pub fn argument_of(key: &str) -> &str {
    key.split_once('.').map_or(key, |(argument, _)| argument)
}

/// The name in an experiment or option that is written `name=value`.
pub fn name_of(entry: &str) -> &str {
    entry.split_once('=').map_or(entry, |(name, _)| name).trim()
}

pub fn impact_of(key: &str) -> Impact {
    match key.split_once('.') {
        Some((EXPERIMENTS, entry)) if name_of(entry) == HIGH_AVAILABILITY => Impact::Fresh,
        _ => fields::named(key).map_or(Impact::Relaunch, |field| field.impact),
    }
}

/// Whether two values of the setting `key` mean the same to a job at `place`.
pub fn same(key: &str, left: Option<&str>, right: Option<&str>, place: Place) -> bool {
    match (left, right, fields::named(key)) {
        (Some(left), Some(right), Some(field)) => field.form.same(left, right, place),
        _ => left == right,
    }
}

impl Settings {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub fn set(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.0.insert(key.into(), value.into());
    }

    pub fn set_or_clear(&mut self, key: &str, value: Option<&str>) {
        match value {
            Some(value) => self.set(key, value),
            None => drop(self.0.remove(key)),
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The entries of a map or set argument.
    pub fn entries<'a>(&'a self, argument: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let prefix = key(argument, "");
        let from_prefix = self.0.range(prefix.clone()..);
        from_prefix.map_while(move |(key, value)| Some((key.strip_prefix(&prefix)?, value.as_str())))
    }

    pub fn name(&self) -> &str {
        self.get(fields::NAME).unwrap_or_default()
    }

    pub fn template(&self) -> Option<(TemplateKind, &str)> {
        [TemplateKind::Flex, TemplateKind::Classic]
            .into_iter()
            .find_map(|kind| Some((kind, self.get(kind.argument())?)))
    }

    pub fn mode(&self) -> Option<Mode> {
        self.get(MODE).and_then(Mode::named)
    }

    /// The argument that places the workers, and the region that it puts them in.
    pub fn worker_region(&self) -> Option<(&'static str, &str)> {
        let by_zone = |name| Some((name, region::of_zone(self.get(name)?)?));
        let by_region = || Some((fields::WORKER_REGION, self.get(fields::WORKER_REGION)?));
        by_zone(fields::WORKER_ZONE).or_else(|| by_zone(fields::ZONE)).or_else(by_region)
    }

    /// Where the workers run of a job in that project and region.
    pub fn place<'a>(&'a self, project: &'a str, region: &'a str) -> Place<'a> {
        Place { project, region: self.worker_region().map_or(region, |(_, region)| region) }
    }

    pub fn has_in_flight_only_settings(&self) -> bool {
        fields::in_flight().any(|(field, _)| field.is_in_flight_only() && self.get(field.name).is_some())
    }

    /// Whether the experiment `name` is listed, with or without a value.
    pub fn has_experiment(&self, name: &str) -> bool {
        self.entries(EXPERIMENTS).any(|(entry, _)| name_of(entry) == name)
    }

    /// The keys of the parameters that name a Pub/Sub subscription which `other` reads too.
    pub fn subscriptions_shared_with(&self, other: &Self) -> Vec<&str> {
        let is_subscription = |value: &str| value.contains("projects/") && value.contains("/subscriptions/");
        let theirs: BTreeSet<&str> = other.entries(PARAMETERS).map(|(_, value)| value.trim()).collect();
        self.entries(PARAMETERS)
            .filter(|(_, value)| is_subscription(value) && theirs.contains(value.trim()))
            .map(|(name, _)| name)
            .collect()
    }

    /// A hash of the settings whose keys pass `keep`.
    pub fn hash(&self, keep: impl Fn(&str) -> bool) -> String {
        short_hash(self.0.iter().filter(|(key, _)| keep(key)).flat_map(|(key, value)| [key.as_str(), value.as_str()]))
    }
}

/// Twelve hexadecimal digits: short enough for four to share a label.
pub fn short_hash<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hasher.finalize().iter().take(6).map(|byte| format!("{byte:02x}")).collect()
}
