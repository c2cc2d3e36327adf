//! Decides how a change reaches production, from the refreshed record and the configuration alone.

use std::collections::{BTreeMap, BTreeSet};

use super::differences::{self, differs};
use crate::pipeline::config::controls::{OnTemplateChange, Replay, Strategy};
use crate::pipeline::config::experiments::Replacement;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::fields::{self, Impact};
use crate::pipeline::job::labels::LaunchDigest;
use crate::pipeline::job::settings::{self, EXPERIMENTS, GREEN_SUFFIX, LABELS, MODE, PARAMETERS};
use crate::pipeline::state::record::{Record, Role, Trust};

pub const TEMPLATE_CONTENT: &str = "the template's content";
pub const UNFINISHED_ROLLOUT: &str = "an unfinished rollout of other settings";
const REPLAY: &str = "rollout.replay";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    None,
    InFlight,
    Create,
    InPlace,
    StopAndReplace,
    ParallelReplace,
    DrainAndLaunch,
    BlueGreen,
    /// Terraform destroys the resource and creates it again.
    Replace,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::InFlight => "in_flight",
            Self::Create | Self::Replace => "create",
            Self::InPlace => "in_place",
            Self::StopAndReplace => "stop_and_replace",
            Self::ParallelReplace => "parallel_replace",
            Self::DrainAndLaunch => "drain_and_launch",
            Self::BlueGreen => "blue_green",
        }
    }

    pub fn launches(self) -> bool {
        !matches!(self, Self::None | Self::InFlight)
    }

    pub fn of(strategy: &Strategy) -> Self {
        match strategy {
            Strategy::InPlace { .. } => Self::InPlace,
            Strategy::Automated(Replacement::StopFirst { .. }) => Self::StopAndReplace,
            Strategy::Automated(Replacement::Parallel { .. }) => Self::ParallelReplace,
            Strategy::DrainAndLaunch { .. } => Self::DrainAndLaunch,
            Strategy::BlueGreen { .. } => Self::BlueGreen,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub action: Action,
    /// The names of the arguments that call for the action. Never their values.
    pub causes: BTreeSet<String>,
    /// The job stays, but an earlier rollout left steps to do.
    pub resumes: bool,
}

/// What to take values for that are not known until apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unknowns {
    Changed,
    Unchanged,
}

/// The plan, counting unknown values as changed.
pub fn plan(record: &Record, spec: &Spec) -> Plan {
    plan_assuming(record, spec, Unknowns::Changed)
}

/// The strategy that carries out `action`. It is the configured one, unless that cannot start a job afresh.
pub fn strategy_of(action: Action, spec: &Spec) -> Strategy {
    match &spec.controls.strategy {
        Strategy::InPlace { .. } if action == Action::DrainAndLaunch => Strategy::DrainAndLaunch { replay: None },
        strategy => strategy.clone(),
    }
}

pub fn plan_assuming(record: &Record, spec: &Spec, unknowns: Unknowns) -> Plan {
    let places = [("project", &spec.project, &record.project), ("region", &spec.region, &record.region)];
    let moved: BTreeSet<String> = places
        .into_iter()
        .filter(|(name, wanted, now)| match wanted {
            Some(wanted) => wanted != *now,
            None => unknowns == Unknowns::Changed && spec.unknown.contains(*name),
        })
        .map(|(name, ..)| name.to_owned())
        .collect();
    if !moved.is_empty() {
        return Plan { action: Action::Replace, causes: moved, resumes: false };
    }
    if record.job.status.is_over() {
        return Plan { action: Action::Create, causes: BTreeSet::new(), resumes: false };
    }
    let changes = changes(record, spec, unknowns);
    let strongest = changes.values().copied().max();
    let action = match strongest {
        None if record.unfinished.is_some() && spec.settings.has_in_flight_only_settings() => Action::InFlight,
        None => Action::None,
        Some(Impact::InFlight) => Action::InFlight,
        Some(Impact::Fresh) if !spec.controls.replaces_freely => {
            let is_plain =
                |(name, impact): (&String, &Impact)| *impact == Impact::Fresh && is_plain(record, spec, name);
            if changes.iter().any(is_plain) { Action::Replace } else { Action::DrainAndLaunch }
        }
        Some(_) => Action::of(&spec.controls.strategy),
    };
    let is_cause = |impact: Impact| action != Action::Replace || impact == Impact::Fresh;
    Plan {
        action,
        causes: changes.into_iter().filter(|(_, impact)| is_cause(*impact)).map(|(name, _)| name).collect(),
        resumes: !action.launches() && (record.unfinished.is_some() || record.has_other(Role::Candidate)),
    }
}

/// Whether a change to the field `name` shows in a plan even if `parameters` and the experiments are wholly unknown.
///
/// Terraform refuses an update that turns into a replace at apply, and a provider cannot tell that second plan from a
/// first. So only such a change may ask for a replace; for any other, the provider drains and launches by itself.
fn is_plain(record: &Record, spec: &Spec, name: &str) -> bool {
    let needs_engine = || spec.settings.has_in_flight_only_settings() || has_unknown_in_flight_only_settings(spec);
    match name {
        _ if spec.stated.contains(name) => true,
        fields::STREAMING_ENGINE if !record.has_streaming_engine() => needs_engine(),
        _ => is_removed(spec, name),
    }
}

fn is_removed(spec: &Spec, name: &str) -> bool {
    spec.stated_before.contains(name) && !spec.stated.contains(name) && spec.settings.get(name).is_none()
}

fn has_unknown_in_flight_only_settings(spec: &Spec) -> bool {
    fields::in_flight().any(|(field, _)| field.is_in_flight_only() && spec.is_unknown(field.name))
}

/// The name of the job that `action` launches.
pub fn launch_name(record: &Record, spec: &Spec, action: Action) -> String {
    let (name, current) = (spec.settings.name(), record.job.name.as_str());
    let green = format!("{name}{GREEN_SUFFIX}");
    match action {
        Action::BlueGreen if current == name => green,
        // The service finds the job to replace by its name, which a blue-green release may have left green.
        Action::InPlace => current.to_owned(),
        Action::StopAndReplace | Action::ParallelReplace if current == green => green,
        _ => name.to_owned(),
    }
}

/// Whether a job launched as `release` is what `spec` asks for. `template_now` is the hash at the wanted path.
pub fn fulfils(release: &LaunchDigest, spec: &Spec, template_now: Option<&String>) -> bool {
    let wanted = LaunchDigest::of(&spec.settings, None, spec.controls.replay().and_then(Replay::mark));
    let stale_template = matches!((&release.template, template_now), (Some(then), Some(now)) if then != now);
    release.has_settings_of(&wanted)
        && (wanted.replay.is_none() || wanted.replay == release.replay)
        && !(stale_template && spec.controls.on_template_change == OnTemplateChange::Redeploy)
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
fn changes(record: &Record, spec: &Spec, unknowns: Unknowns) -> BTreeMap<String, Impact> {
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
    // The service is about to hand the pipeline to that job, whatever the configuration says now.
    if record.has_other(Role::Successor) && changes.0.values().all(|impact| *impact == Impact::InFlight) {
        changes.add(UNFINISHED_ROLLOUT, Impact::Relaunch);
    }
    changes.0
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
    let template_now = record.template_now.as_ref().filter(|_| record.deployed.template() == spec.settings.template());
    if fresh != release.fresh && is_known(|impact| impact == Impact::Fresh) && !spec.unknown.contains(PARAMETERS) {
        changes.add(UNFINISHED_ROLLOUT, Impact::Fresh);
    } else if (unknowns == Unknowns::Changed || is_known(|_| true)) && !fulfils(release, spec, template_now) {
        changes.add(UNFINISHED_ROLLOUT, Impact::Relaunch);
    }
}

fn changes_streaming_engine(record: &Record, spec: &Spec, unknowns: Unknowns) -> bool {
    let is_evident =
        record.job.streaming_engine.is_some() || (record.trust == Trust::Exact && record.unfinished.is_none());
    let may_be_needed = has_unknown_in_flight_only_settings(spec);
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
            let stays = record.job.engine_by_default || matches!(spec.controls.strategy, Strategy::Automated(_));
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
