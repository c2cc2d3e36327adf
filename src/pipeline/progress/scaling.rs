//! Which in-flight settings a job is sent, and what the record then knows of them.

use jiff::Timestamp;

use super::course::Course;
use super::request::{self, Rescale};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::fields::{self, Field};
use crate::pipeline::job::settings::Settings;
use crate::pipeline::plan::steps::Start;
use crate::pipeline::state::record::Record;

fn named(select: impl Fn(&Field) -> bool) -> Vec<&'static str> {
    fields::in_flight().filter(|(field, _)| select(field)).map(|(field, _)| field.name).collect()
}

/// The settings in which the deployed job differs from `spec`.
pub fn differing(record: &Record, spec: &Spec) -> Vec<&'static str> {
    let running = record.running_settings();
    named(|field| running.get(field.name) != spec.settings.get(field.name))
}

/// Whether the new job may have the in-flight settings of the one before it.
fn may_inherit(record: &Record, course: &Course) -> bool {
    let inherits = match course.start() {
        Some(Start::InPlace | Start::AfterDrain | Start::Overlapping) => true,
        // The strategy may have been changed since the launch.
        Some(Start::Fresh) => course.is_resumed,
        Some(Start::Beside) | None => false,
    };
    inherits && record.has_streaming_engine()
}

/// The settings that the job `new` lacks, or may have at another value than `spec` wants.
pub fn owed_by_new_job(record: &Record, spec: &Spec, course: &Course, new: &str) -> Vec<&'static str> {
    let release = record.other(new).map_or(record.unfinished.as_ref(), |other| other.release.as_ref());
    let is_as_launched = release.is_none_or(|release| release.has_settings(&spec.settings));
    let stale = if may_inherit(record, course) { differing(record, spec) } else { Vec::new() };
    named(|field| {
        let (wanted, sent) = (spec.settings.get(field.name), record.progress.rescaled.get(field.name));
        let is_carried = !field.is_in_flight_only();
        stale.contains(&field.name)
            || (record.has_streaming_engine() && sent.is_some() && sent != wanted)
            || if is_carried { !is_as_launched } else { wanted.is_some() }
    })
}

/// What the launch carried and an inherited in-flight setting could still override.
pub fn repeated_for_new_job(record: &Record, spec: &Spec, course: &Course) -> Vec<&'static str> {
    named(|field| may_inherit(record, course) && spec.settings.get(field.name).is_some())
}

/// What the configuration has never set goes back to the value that the template or an experiment gave it.
fn own_defaults(record: &Record, spec: &Spec) -> Settings {
    let mut defaults = record.scaling_seen.clone();
    defaults.0.retain(|name, _| record.deployed.get(name).or(spec.settings.get(name)).is_none());
    defaults
}

pub fn request(record: &Record, spec: &Spec, names: &[&str]) -> Rescale {
    let mut wanted = spec.settings.clone();
    wanted.0.extend(own_defaults(record, spec).0);
    request::rescale(&wanted, |field| names.contains(&field.name))
}

/// Notes that the service has accepted the settings `names` for a job, which is the old one unless `is_new`.
pub fn note_sent(record: &mut Record, spec: &Spec, names: &[&str], is_new: bool, now: Timestamp) {
    let defaults = own_defaults(record, spec);
    record.scaled_at = Some(now);
    record.scaling_seen.0.retain(|name, _| !names.contains(&name.as_str()) || defaults.get(name).is_some());
    for name in names {
        let wanted = spec.settings.get(name);
        if is_new {
            record.progress.rescaled.set_or_clear(name, wanted);
        } else if wanted == record.deployed.get(name) {
            record.drift.remove(*name);
        } else {
            // Until the rollout is committed, the deployed job differs from the deployed settings.
            record.drift.insert((*name).to_owned(), wanted.map(str::to_owned));
        }
    }
}
