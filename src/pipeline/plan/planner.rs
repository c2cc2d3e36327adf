//! Decides how a change reaches production, from the refreshed record and the configuration alone.

use std::collections::{BTreeMap, BTreeSet};

use super::action::Action;
use super::changes::{UNFINISHED_ROLLOUT, Unknowns, changes, fulfils, is_removed};
use crate::pipeline::config::controls::Strategy;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::fields::{self, Impact};
use crate::pipeline::job::labels::LaunchDigest;
use crate::pipeline::job::settings::GREEN_SUFFIX;
use crate::pipeline::state::record::{Current, Other, Record, Role, Status};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub action: Action,
    /// The names of the arguments that call for the action. Never their values.
    pub causes: BTreeSet<String>,
    pub resumes: Option<Resumption>,
}

/// How far an earlier apply got with the rollout that a plan continues.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resumption {
    /// The old job has been asked to drain, and nothing has been launched.
    Drained,
    Launched {
        job: String,
    },
}

impl Plan {
    fn of(action: Action) -> Self {
        Self { action, causes: BTreeSet::new(), resumes: None }
    }

    /// The value of `rollout_action`.
    pub fn name(&self) -> &'static str {
        if self.resumes.is_some() { "resume" } else { self.action.name() }
    }

    /// Whether a launch is still to come.
    pub fn launches(&self) -> bool {
        self.action.launches() && self.launched_job().is_none()
    }

    pub fn launched_job(&self) -> Option<&String> {
        if let Some(Resumption::Launched { job }) = &self.resumes { Some(job) } else { None }
    }
}

/// The plan, counting unknown values as changed.
pub fn plan(record: &Record, spec: &Spec) -> Plan {
    plan_assuming(record, spec, Unknowns::Changed)
}

pub fn plan_assuming(record: &Record, spec: &Spec, unknowns: Unknowns) -> Plan {
    let moved = moved(record, spec, unknowns);
    if !moved.is_empty() {
        return Plan { causes: moved, ..Plan::of(Action::Replace) };
    }
    let mut changes = changes(record, spec, unknowns);
    if record.job.status.is_over() {
        let was_drained = record.progress.drained.as_ref().is_some_and(|job| record.is_current(job));
        return Plan {
            resumes: (was_drained && needs_launch(&changes)).then_some(Resumption::Drained),
            ..Plan::of(Action::Create)
        };
    }
    if let Some(plan) = resume_or_abort(record, spec, unknowns, needs_launch(&changes)) {
        return plan;
    }
    // The service is about to hand the pipeline to that job, whatever the configuration says now.
    if record.has_other(Role::Successor) && !needs_launch(&changes) {
        changes.insert(UNFINISHED_ROLLOUT.to_owned(), Impact::Relaunch);
    }
    let action = match changes.values().copied().max() {
        None => Action::None,
        Some(Impact::InFlight) => Action::InFlight,
        Some(Impact::Fresh) if !spec.controls.replaces_freely => {
            let is_plain =
                |(name, impact): (&String, &Impact)| *impact == Impact::Fresh && is_plain(record, spec, name);
            changes.retain(|_, impact| *impact == Impact::Fresh);
            if changes.iter().any(is_plain) { Action::Replace } else { Action::DrainAndLaunch }
        }
        Some(Impact::Relaunch | Impact::Fresh) => Action::of(&spec.controls.strategy),
    };
    Plan { causes: changes.into_keys().collect(), ..Plan::of(action) }
}

fn moved(record: &Record, spec: &Spec, unknowns: Unknowns) -> BTreeSet<String> {
    let places = [("project", &spec.project, &record.project), ("region", &spec.region, &record.region)];
    let has_moved = |(name, wanted, now): &(&str, &Option<String>, &String)| match wanted {
        Some(wanted) => wanted != *now,
        None => unknowns == Unknowns::Changed && spec.unknown.contains(*name),
    };
    places.into_iter().filter(has_moved).map(|(name, ..)| name.to_owned()).collect()
}

fn needs_launch(changes: &BTreeMap<String, Impact>) -> bool {
    changes.values().any(|impact| *impact > Impact::InFlight)
}

/// The plan for a configuration that one of the jobs of an unfinished rollout already has.
fn resume_or_abort(record: &Record, spec: &Spec, unknowns: Unknowns, current_differs: bool) -> Option<Plan> {
    let resume = |job: &str, action| {
        Some(Plan { resumes: Some(Resumption::Launched { job: job.to_owned() }), ..Plan::of(action) })
    };
    let is_certain = unknowns == Unknowns::Unchanged || spec.unknown.iter().all(|key| is_in_flight(key));
    let is_wanted = |other: &Other| is_certain && other.release.as_ref().is_some_and(|it| fulfils(it, record, spec));
    let with_role = |role| record.others.iter().filter(move |other| other.role == role);
    let is_blue_green = matches!(spec.controls.strategy, Strategy::BlueGreen { .. });
    if let Some(successor) = with_role(Role::Successor).next() {
        let overlaps = successor.release.as_ref().is_some_and(|release| release.overlap.is_some());
        return match with_role(Role::Successor).find(|other| is_wanted(other)) {
            Some(wanted) => resume(&wanted.id, resumed_action(wanted.release.as_ref()?, record, spec)),
            None if overlaps && !current_differs && record.job.status == Status::Running => {
                Some(Plan::of(Action::Abort))
            }
            None => None,
        };
    }
    if !current_differs {
        return match record.unfinished.as_ref().zip(record.job.id.as_ref()) {
            Some((release, job)) => resume(job, resumed_action(release, record, spec)),
            None => record.has_other(Role::Candidate).then(|| Plan::of(Action::Abort)),
        };
    }
    if let Some(candidate) = with_role(Role::Candidate).find(|other| is_blue_green && is_wanted(other)) {
        return resume(&candidate.id, Action::BlueGreen);
    }
    let old = overlapped_job(record)?;
    let is_reverted = match record.unfinished.is_some() && record.deployed_job.as_ref() == Some(&old.id) {
        true => {
            let job = Current { id: Some(old.id.clone()), ..Current::default() };
            let mut before = Record { job, unfinished: None, ..record.clone() };
            // An outside rescale of the old job is no reason to give it up.
            before.drift.retain(|key, _| !is_in_flight(key));
            !needs_launch(&changes(&before, spec, unknowns))
        }
        false => is_wanted(old),
    };
    is_reverted.then(|| Plan::of(Action::Abort))
}

fn is_in_flight(key: &str) -> bool {
    fields::named(key).is_some_and(|field| field.impact == Impact::InFlight)
}

/// The old job, while it still works beside the current one.
pub fn overlapped_job(record: &Record) -> Option<&Other> {
    record.others.iter().find(|other| other.role == Role::Retiring && other.status == Status::Running)
}

/// The action whose steps are left for a job that has been launched, under whichever strategy.
fn resumed_action(release: &LaunchDigest, record: &Record, spec: &Spec) -> Action {
    let strategy = &spec.controls.strategy;
    let is_old_job_live = record.has_other(Role::Successor) || overlapped_job(record).is_some();
    if release.overlap.is_some() {
        return Action::ParallelReplace;
    }
    match strategy {
        // Only the service can have launched it without leaving the old job for us to drain.
        Strategy::BlueGreen { .. } | Strategy::DrainAndLaunch { .. } if is_old_job_live => Action::StopAndReplace,
        Strategy::InPlace { .. }
        | Strategy::Automated(_)
        | Strategy::BlueGreen { .. }
        | Strategy::DrainAndLaunch { .. } => Action::of(strategy),
    }
}

/// Whether a change to the field `name` shows in a plan even if `parameters` and the experiments are wholly unknown.
///
/// Terraform refuses an update that turns into a replace at apply, and a provider cannot tell that second plan from a
/// first. So only such a change may ask for a replace; any other takes a drain and a launch by the provider.
fn is_plain(record: &Record, spec: &Spec, name: &str) -> bool {
    let needs_engine = || spec.settings.has_in_flight_only_settings() || spec.may_need_engine();
    match name {
        _ if spec.stated.contains(name) => true,
        fields::STREAMING_ENGINE if !record.has_streaming_engine() => needs_engine(),
        _ => is_removed(spec, name),
    }
}

/// The name of the job that `action` launches.
pub fn launch_name(record: &Record, spec: &Spec, action: Action) -> String {
    let (name, current) = (spec.settings.name(), record.job.name.as_str());
    let green = format!("{name}{GREEN_SUFFIX}");
    let is_green = match action {
        Action::BlueGreen => current == name,
        // The service finds the job to replace by its name, which a blue-green release may have left green.
        Action::InPlace => return current.to_owned(),
        Action::StopAndReplace | Action::ParallelReplace => current == green,
        Action::None | Action::InFlight | Action::Abort | Action::Stop => return current.to_owned(),
        Action::Create | Action::DrainAndLaunch | Action::Replace => false,
    };
    if is_green { green } else { name.to_owned() }
}
