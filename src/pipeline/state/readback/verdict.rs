//! Whether a job has one configured value, as far as its description tells.

use super::{Readback, agrees, reported_as};
use crate::pipeline::job::fields::{self, Field};
use crate::pipeline::job::settings::PARAMETERS;
use crate::pipeline::values::links::Place;
use crate::pipeline::values::secrets::looks_secret;

/// The fields that a job always reports if they were set, each with what it has if they were not.
const ALWAYS_REPORTED: [(&str, Option<&str>); 6] = [
    ("kms_key_name", None),
    (fields::WORKER_ZONE, None),
    (fields::WORKER_REGION, None),
    (fields::SUBNETWORK, None),
    ("network", Some("default")),
    ("ip_configuration", Some("WORKER_IP_PUBLIC")),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Agrees,
    /// The job reports another value.
    Differs,
    /// The job would report the setting if it had it.
    Lacks,
    Unreadable,
}

impl Readback {
    pub fn verdict(&self, key: &str, configured: &str, place: Place) -> Verdict {
        if let Some(reported) = self.value(key) {
            return if agrees(key, configured, reported, place) { Verdict::Agrees } else { Verdict::Differs };
        }
        match (fields::named(reported_as(key)), key.split_once('.')) {
            (Some(field), _) => self.verdict_on_missing_field(field, configured, place),
            (_, Some((PARAMETERS, _))) if configured.trim().is_empty() => Verdict::Agrees,
            (_, Some((PARAMETERS, name))) if self.would_report_parameter(name) => Verdict::Lacks,
            _ => Verdict::Unreadable,
        }
    }

    fn verdict_on_missing_field(&self, field: &Field, configured: &str, place: Place) -> Verdict {
        let is_in_worker_pool = field.reported_at.iter().any(|pointer| pointer.starts_with("/workerPools"));
        let is_listed_unset = !self.is_classic() && field.aliases.iter().any(|name| self.null_options.contains(*name));
        let is_answered = self.parts.options && (!is_in_worker_pool || self.parts.worker_pool || is_listed_unset);
        match ALWAYS_REPORTED.iter().find(|(name, _)| *name == field.name && is_answered) {
            Some((_, Some(default))) if agrees(field.name, configured, default, place) => Verdict::Agrees,
            Some(_) => Verdict::Lacks,
            None => Verdict::Unreadable,
        }
    }

    /// Java reports every option but those that a pipeline hides, as it may a secret. A Python or Go pipeline can parse
    /// its arguments itself, and then reports none.
    fn would_report_parameter(&self, name: &str) -> bool {
        let is_java = !self.engine_by_default;
        match self.is_classic() {
            true => self.parts.display_data && !looks_secret(name),
            false => self.null_options.contains(name) || (self.parts.options && is_java && !looks_secret(name)),
        }
    }

    pub fn is_classic(&self) -> bool {
        self.settings.get(fields::CLASSIC_TEMPLATE).is_some()
    }
}
