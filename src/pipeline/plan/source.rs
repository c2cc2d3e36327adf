//! What the configured job and the running one read. `None` is a source that is neither stated nor inferred.

use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::settings::Settings;
use crate::pipeline::job::source::{Source, infer};
use crate::pipeline::state::record::Record;

pub fn of_spec(spec: &Spec) -> Option<Source> {
    spec.controls.source.or(inferred(&spec.settings))
}

pub fn of_job(record: &Record, spec: &Spec) -> Option<Source> {
    of_earlier(&record.running_settings(), spec)
}

/// `rollout.source` describes the configured job. It holds for an earlier one unless their parameters tell them apart.
pub fn of_earlier(settings: &Settings, spec: &Spec) -> Option<Source> {
    match inferred(settings) {
        Some(source) if Some(source) != inferred(&spec.settings) => Some(source),
        source => spec.controls.source.or(source),
    }
}

fn inferred(settings: &Settings) -> Option<Source> {
    infer(settings).map(|clue| clue.source)
}
