//! Compares a configuration with a job whose settings are not all in state: one that was imported or moved in, or
//! that was updated outside. The job's values are at hand only here, in memory.

mod digest;
mod warnings;

use std::collections::BTreeSet;

use crate::pipeline::config::spec::{SECRET_PARAMETERS, Spec};
use crate::pipeline::job::fields::{self, Impact};
use crate::pipeline::job::labels::LaunchDigest;
use crate::pipeline::job::settings::{self, LABELS, PARAMETERS, PIPELINE_OPTIONS, TemplateKind, argument_of};
use crate::pipeline::state::findings::Findings;
use crate::pipeline::state::readback::{Readback, Verdict, reported_as};
use crate::pipeline::state::record::{CHANGED_OUTSIDE, Record, Trust};
use crate::pipeline::values::links::Place;
pub use warnings::{incomplete_configuration, taken_on_trust};

/// The cause of a rollout that only the digest in the job's labels calls for.
pub const UNREPORTED_SETTING: &str = "the template or another setting that the job's labels record";

/// The current job, as it was just read.
pub struct Subject<'a> {
    pub described: &'a Readback,
    /// From its labels, if this provider launched it.
    pub digest: Option<&'a LaunchDigest>,
}

/// Whether planning `spec` needs the job to be read.
pub fn needs_job(record: &Record, spec: &Spec) -> bool {
    record.trust != Trust::Exact || configured(spec).any(|(key, _)| is_unrecorded(record, &key))
}

/// Leaves its findings in the record, for the planner. Returns the names of what it had to take on trust.
pub fn compare(record: &mut Record, spec: &Spec, job: &Subject) -> BTreeSet<String> {
    let mut findings = Findings { job: record.job.id.clone(), ..Findings::default() };
    // Only an import has no account of the launch but the digest.
    let digest = job.digest.filter(|_| record.trust == Trust::ReadBack);
    let launched = digest.and_then(|digest| digest::launched_as(digest, &spec.settings, record, job.described));
    let place = spec.settings.place(&record.project, &record.region);
    let mut on_trust = BTreeSet::new();
    for (key, value) in configured(spec).filter(|(key, _)| is_unrecorded(record, key)) {
        let is_vouched_for = launched.is_some() && settings::impact_of(&key) != Impact::Fresh;
        match verdict(job.described, place, &key, value) {
            Verdict::Lacks | Verdict::Unreadable if is_vouched_for => {}
            Verdict::Differs | Verdict::Lacks => {
                findings.differing.insert(key);
                continue;
            }
            // What changed outside stays a change until the job shows the configured value.
            Verdict::Unreadable if record.drift.contains_key(&as_reported(&key)) => continue,
            Verdict::Unreadable => drop(on_trust.insert(shown_name(&key))),
            Verdict::Agrees => {}
        }
        findings.accepted.insert(as_reported(&key));
    }
    if record.trust != Trust::Exact {
        findings.undecided.extend(spec.unknown_secrets.iter().cloned());
    }
    match (digest, &launched, spec.settings.template()) {
        (Some(_), None, _) if !spec.unknown.is_empty() => drop(findings.undecided.insert(UNREPORTED_SETTING.into())),
        (Some(_), None, _) if findings.differing.is_empty() => {
            findings.differing.insert(UNREPORTED_SETTING.to_owned());
        }
        (None, _, Some((TemplateKind::Flex, _))) if record.trust != Trust::Exact => {
            on_trust.insert(format!("`{}`", fields::FLEX_TEMPLATE));
        }
        (None, _, Some(_)) if record.trust == Trust::ReadBack => {
            on_trust.insert("the content of its template".to_owned());
        }
        _ => {}
    }
    if let Some(launched) = launched {
        // A launch that refused Streaming Engine and got it would get it again.
        record.job.engine_by_default |=
            launched.get(fields::STREAMING_ENGINE) == Some("false") && record.job.streaming_engine == Some(true);
        // The template's hash in the labels is then of what was at this path.
        if let Some((kind, path)) = spec.settings.template() {
            record.deployed.set(kind.argument(), path);
        }
    }
    findings.left_out = left_out(record, spec);
    record.findings = findings;
    on_trust
}

/// What the job has and `spec` lacks, among the settings that the service never chooses itself.
pub fn left_out(record: &Record, spec: &Spec) -> BTreeSet<String> {
    let evidence = record.deployed.keys().filter(|key| match argument_of(key) {
        argument if record.trust.is_exact(argument) => false,
        PARAMETERS | SECRET_PARAMETERS | LABELS => true,
        _ => settings::impact_of(key) == Impact::Fresh,
    });
    let earlier = record.findings.about(record.job.id.as_ref()).into_iter().flat_map(|findings| &findings.left_out);
    let stated: BTreeSet<String> = configured(spec).map(|(key, _)| as_reported(&key)).collect();
    let may_be_stated = |key: &str| match key.split_once('.') {
        Some((PARAMETERS, name)) => spec.is_unknown(key) || spec.is_unknown(&settings::key(SECRET_PARAMETERS, name)),
        _ => spec.is_unknown(key) || spec.unknown.iter().any(|unknown| reported_as(unknown) == reported_as(key)),
    };
    let had = evidence.chain(earlier.map(String::as_str)).filter(|key| !stated.contains(&as_reported(key)));
    let had = had.map(|key| if fields::named(key).is_some() { key.to_owned() } else { as_reported(key) });
    let is_for_updates = |key: &str| {
        key.split_once('.')
            .is_some_and(|(argument, name)| argument == PARAMETERS && spec.update_parameters.contains_key(name))
    };
    had.filter(|key| !may_be_stated(key) && !is_for_updates(key)).collect()
}

/// Each known setting with its value, write-only parameters included.
fn configured(spec: &Spec) -> impl Iterator<Item = (String, &str)> {
    let secrets = spec.secrets.0.iter().map(|(name, value)| (settings::key(SECRET_PARAMETERS, name), value));
    let open = spec.settings.0.iter().map(|(key, value)| (key.clone(), value));
    open.chain(secrets).map(|(key, value)| (key, value.as_str()))
}

/// Whether state cannot say if the job has the setting `key`, and the job's description may.
fn is_unrecorded(record: &Record, key: &str) -> bool {
    let is_readable = match (argument_of(key), fields::named(key)) {
        (PARAMETERS | SECRET_PARAMETERS | PIPELINE_OPTIONS, _) => true,
        (fields::NAME | fields::STREAMING_ENGINE | fields::SECRETS_VERSION | fields::FLEX_TEMPLATE, _) => false,
        (_, field) => field.is_some_and(|field| field.impact != Impact::InFlight),
    };
    let reported = as_reported(key);
    let left_out = record.findings.about(record.job.id.as_ref()).map(|findings| &findings.left_out);
    let was_left_out = left_out.is_some_and(|keys| keys.contains(key) || keys.contains(&reported));
    let is_hidden = record.drift.get(&reported).is_some_and(|value| value.as_deref() == Some(CHANGED_OUTSIDE));
    is_readable && (!record.trust.is_exact(argument_of(key)) || was_left_out || is_hidden)
}

/// The key that stands for `key` in a job's description, where all of a pipeline's options look alike.
pub fn as_reported(key: &str) -> String {
    match key.split_once('.') {
        Some((SECRET_PARAMETERS, name)) => settings::key(PARAMETERS, name),
        Some((PIPELINE_OPTIONS, option)) => {
            settings::key(PARAMETERS, settings::name_of(option).trim_start_matches('-'))
        }
        _ => reported_as(key).to_owned(),
    }
}

fn verdict(job: &Readback, place: Place, key: &str, value: &str) -> Verdict {
    let reported = as_reported(key);
    let value = match key.split_once('.') {
        Some((PIPELINE_OPTIONS, option)) => option.split_once('=').map_or("true", |(_, value)| value),
        _ => value,
    };
    match (job.verdict(&reported, value, place), argument_of(key)) {
        // A pipeline may keep a secret out of its description, and the launcher may use an option up.
        (Verdict::Lacks, SECRET_PARAMETERS | PIPELINE_OPTIONS) => Verdict::Unreadable,
        (verdict, _) => verdict,
    }
}

/// An option's key holds its value.
fn shown_name(key: &str) -> String {
    format!("`{}`", if argument_of(key) == PIPELINE_OPTIONS { settings::name_of(key) } else { key })
}
