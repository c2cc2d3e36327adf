//! The in-flight settings that a job reports.

use serde_json::Value;

use super::text_of;
use crate::pipeline::job::fields::{self, Field};
use crate::pipeline::job::settings::Settings;

/// The in-flight settings that a job reports in `runtimeUpdatableParams`.
pub fn scaling(reported: &Value) -> Settings {
    let mut settings = Settings::default();
    for (field, in_flight) in fields::in_flight() {
        let value = reported.get(in_flight.key).and_then(text_of).and_then(|text| field.form.read(&text).ok()?);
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
