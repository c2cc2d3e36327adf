//! Which arguments differ from what runs, and what it takes to change each.

use std::collections::{BTreeMap, BTreeSet};

use super::differences::{self, differs};
use crate::pipeline::config::controls::{OnTemplateChange, Replay};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::fields::{self, Impact};
use crate::pipeline::job::labels::LaunchDigest;
use crate::pipeline::job::settings::{self, EXPERIMENTS, GREEN_SUFFIX, LABELS, MODE, PARAMETERS};
use crate::pipeline::state::record::{Record, Trust};

pub const TEMPLATE_CONTENT: &str = "the template's content";
pub const UNFINISHED_ROLLOUT: &str = "an unfinished rollout of other settings";
const REPLAY: &str = "rollout.replay";

/// What to take values for that are not known until apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unknowns {
    Changed,
    Unchanged,
}

/// Whether a job launched as `release` is what `spec` asks for, once it has been rescaled.
pub fn fulfils(release: &LaunchDigest, record: &Record, spec: &Spec) -> bool {
    let can_rescale = record.has_streaming_engine() || spec.engine_at_launch(None) == Some(true);
    let has_settings = match can_rescale {
        true => release.can_rescale_to(&spec.settings),
        false => release.has_settings(&spec.settings),
    };
    let template_now = record.template_now.as_ref().filter(|_| record.deployed.template() == spec.settings.template());
    let is_stale = matches!((&release.template, template_now), (Some(then), Some(now)) if then != now);
    has_settings
        && spec.controls.replay().and_then(Replay::mark).is_none_or(|mark| Some(mark) == release.replay)
        && !(is_stale && spec.controls.on_template_change == OnTemplateChange::Redeploy)
}

/// Whether an argument that needs a fresh job was in the last configuration, and is in no form in this one.
pub fn is_removed(spec: &Spec, name: &str) -> bool {
    spec.stated_before.contains(name) && !spec.stated.contains(name) && spec.settings.get(name).is_none()
}

#[derive(Default)]
struct Changes(BTreeMap<String, Impact>);

impl Changes {
    fn add(&mut self, cause: &str, impact: Impact) {
        let strongest = self.0.entry(cause.to_owned()).or_insert(impact);
        *strongest = impact.max(*strongest);
    }
}

/// The strongest impact of each changed argument.
pub fn changes(record: &Record, spec: &Spec, unknowns: Unknowns) -> BTreeMap<String, Impact> {
    let mut changes = Changes::default();
    match &record.unfinished {
        Some(release) => add_unfinished(&mut changes, release, record, spec, unknowns),
        None => add_settings(&mut changes, record, spec, unknowns),
    }
    if unknowns == Unknowns::Changed {
        for key in spec.unknown.iter().filter(|key| !["project", "region"].contains(&key.as_str())) {
            changes.add(if key == REPLAY { REPLAY } else { settings::argument_of(key) }, impact(record, key));
        }
    }
    if changes_streaming_engine(record, spec, unknowns) {
        changes.add(fields::STREAMING_ENGINE, Impact::Fresh);
    }
    changes.0
}

/// Whether an update in place would give the job other code, which is what can end a stuck drain.
pub fn is_updatable(record: &Record, spec: &Spec) -> bool {
    changes(record, spec, Unknowns::Changed).into_values().max() == Some(Impact::Relaunch)
}

fn impact(record: &Record, key: &str) -> Impact {
    match settings::impact_of(key) {
        Impact::InFlight if !record.has_streaming_engine() => Impact::Relaunch,
        impact => impact,
    }
}

fn add_settings(changes: &mut Changes, record: &Record, spec: &Spec, unknowns: Unknowns) {
    let running = record.running_settings();
    let (running, wanted) = (running.in_effect(), spec.settings.in_effect());
    let keys: BTreeSet<&str> = running.keys().chain(wanted.keys()).collect();
    let may_be_aliased = |key: &str| {
        spec.may_hide_aliases()
            && wanted.get(key).is_none()
            && (fields::named(key).is_some_and(|field| !field.aliases.is_empty())
                || [EXPERIMENTS, LABELS, MODE].contains(&settings::argument_of(key)))
    };
    let may_stay = |key: &str| may_be_aliased(key) && !(unknowns == Unknowns::Changed && is_removed(spec, key));
    for key in keys.into_iter().filter(|key| !spec.is_unknown(key) && !may_stay(key)) {
        if differs(record, key, running.get(key), wanted.get(key)) {
            changes.add(if key == MODE { EXPERIMENTS } else { settings::argument_of(key) }, impact(record, key));
        }
    }
    for (key, cause) in differences::found(record, unknowns == Unknowns::Changed) {
        changes.add(cause, impact(record, key));
    }
    let same_path = running.template() == spec.settings.template();
    let redeploys = spec.controls.on_template_change == OnTemplateChange::Redeploy
        || (spec.controls.may_redeploy && unknowns == Unknowns::Changed);
    if redeploys && same_path && record.template_was_overwritten() {
        changes.add(TEMPLATE_CONTENT, Impact::Relaunch);
    }
    if spec.controls.replay().and_then(Replay::mark).is_some_and(|mark| Some(mark) != record.replayed) {
        changes.add(REPLAY, Impact::Relaunch);
    }
}

/// Only hashes say what the current job has, so the arguments that differ cannot always be named.
fn add_unfinished(changes: &mut Changes, release: &LaunchDigest, record: &Record, spec: &Spec, unknowns: Unknowns) {
    let is_known = |wanted: fn(Impact) -> bool| !spec.unknown.iter().any(|key| wanted(settings::impact_of(key)));
    let fresh = LaunchDigest::of(&spec.settings, None, None).fresh;
    if fresh != release.fresh && is_known(|impact| impact == Impact::Fresh) && !spec.unknown.contains(PARAMETERS) {
        let name = spec.settings.name();
        let is_renamed = ![name, &format!("{name}{GREEN_SUFFIX}")].contains(&record.job.name.as_str());
        changes.add(if is_renamed { fields::NAME } else { UNFINISHED_ROLLOUT }, Impact::Fresh);
    } else if (unknowns == Unknowns::Changed || is_known(|_| true)) && !fulfils(release, record, spec) {
        changes.add(UNFINISHED_ROLLOUT, Impact::Relaunch);
    }
}

fn changes_streaming_engine(record: &Record, spec: &Spec, unknowns: Unknowns) -> bool {
    let is_evident =
        record.job.streaming_engine.is_some() || (record.trust == Trust::Exact && record.unfinished.is_none());
    let may_be_needed = spec.may_need_engine();
    match spec.settings.streaming_engine() {
        // Launching again would not turn off what the SDK or the template turns on.
        Some(false) if record.job.engine_by_default => false,
        Some(false) if record.unfinished.is_some() && record.runs(&spec.settings) => false,
        Some(wanted) => is_evident && wanted != record.has_streaming_engine(),
        None if may_be_needed && !record.has_streaming_engine() => unknowns == Unknowns::Changed,
        None => {
            let was_asked_for = record.deployed.get(fields::STREAMING_ENGINE) == Some("true")
                && record.trust.is_exact(fields::STREAMING_ENGINE)
                && record.unfinished.is_none();
            let stays = record.job.engine_by_default || spec.engine_at_launch(None) == Some(true);
            let may_be_hidden =
                [fields::STREAMING_ENGINE, PARAMETERS, EXPERIMENTS].iter().any(|key| spec.unknown.contains(*key));
            let may_stay = match unknowns {
                Unknowns::Changed => may_be_hidden && !is_removed(spec, fields::STREAMING_ENGINE),
                Unknowns::Unchanged => may_be_hidden || may_be_needed,
            };
            was_asked_for && !stays && !may_stay
        }
    }
}
