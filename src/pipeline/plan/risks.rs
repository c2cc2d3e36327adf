//! What an apply can do to a pipeline's records, from each list of steps that it may run and from the source.

use std::collections::BTreeSet;

use super::action::Action;
use super::changes::UNFINISHED_ROLLOUT;
use super::planner::Plan;
use super::source::{self, Beginning, Reading};
use super::steps::{Side, Start, Step, launch_in, steps};
use crate::pipeline::config::controls::{Controls, OnDrainTimeout, Strategy};
use crate::pipeline::config::experiments::Replacement;
use crate::pipeline::config::spec::{SECRET_PARAMETERS, Spec};
use crate::pipeline::job::settings::PARAMETERS;
use crate::pipeline::job::source::Source;
use crate::pipeline::state::record::{Record, Role, Trust};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    DataLoss,
    Duplicates,
    Pause,
    StateLoss,
}

impl Risk {
    /// An element of `rollout_risks`.
    pub fn name(self) -> &'static str {
        match self {
            Self::DataLoss => "data_loss",
            Self::Duplicates => "duplicates",
            Self::Pause => "pause",
            Self::StateLoss => "state_loss",
        }
    }
}

/// Why an apply would run a list of steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Occasion {
    Release,
    /// Terraform's own.
    Replace,
    Takeover,
    /// An update in place turns out to be incompatible.
    Fallback,
    Rollback,
    /// The job has ended or is bound to, whatever this apply does.
    Aftermath,
}

/// What a job that begins afresh does to the records around its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    /// What arrives while no job runs is never read.
    Gap,
    /// It reads again what the old job has read.
    Rereading,
    /// It begins at a stated time, so either may happen.
    Restart,
    /// It reads another stream, so what waits in the old one is never read.
    Switch,
    /// It reads another stream, and the old job is kept until it has read what came before.
    GatedSwitch,
}

/// All that an apply can do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outlook {
    pub risks: BTreeSet<Risk>,
    /// Those of the risks that come from the source.
    pub harms: BTreeSet<(Occasion, Harm)>,
}

/// The job that Terraform stops when it replaces a resource.
pub struct Predecessor<'a> {
    pub record: &'a Record,
    /// Terraform destroys a resource with the arguments in its state.
    pub controls: &'a Controls,
}

/// For a change to a pipeline that is in state.
pub fn of_update(plan: &Plan, record: &Record, spec: &Spec) -> Outlook {
    if plan.action == Action::Replace {
        return of_replace(&Predecessor { record, controls: &spec.controls }, spec);
    }
    let (controls, mut outlook) = (&spec.controls, Outlook::default());
    let (old, new) = (&Reading::of_job(record, spec), &Reading::of_spec(spec));
    let forward = Handover { controls, old, new };
    match plan.action {
        Action::None | Action::InFlight => return outlook,
        Action::Create => {
            outlook.add(Occasion::Aftermath, &[Step::Launch(Start::Fresh)], forward);
            outlook.add_takeover(Occasion::Aftermath, spec);
        }
        Action::InPlace
        | Action::StopAndReplace
        | Action::ParallelReplace
        | Action::DrainAndLaunch
        | Action::BlueGreen
        | Action::Abort
        | Action::Stop
        | Action::Replace => {
            let occasion = if plan.launched_job().is_some() { Occasion::Aftermath } else { Occasion::Release };
            outlook.add_action(occasion, plan.action, forward);
        }
    }
    if steps(plan.action, controls).contains(&Step::Seek) {
        outlook.add_seek(controls, record.used_replay());
    }
    // The parameters of an imported job, or of an unfinished rollout's, are not stored, so its source may be another.
    let changes_parameters = [PARAMETERS, SECRET_PARAMETERS].iter().any(|name| plan.causes.contains(*name));
    let leaves_import = record.trust == Trust::ReadBack && (changes_parameters || plan.action == Action::Create);
    if new.source.is_some() && (leaves_import || plan.causes.contains(UNFINISHED_ROLLOUT)) {
        outlook.risks.extend([Risk::DataLoss, Risk::Duplicates]);
    }
    if plan.action == Action::InPlace && spec.transform_names.values().any(String::is_empty) {
        outlook.risks.insert(Risk::StateLoss);
    }
    if controls.rollback && plan.action.launches() && record.rollback_obstacle(&spec.settings).is_none() {
        outlook.add_rollback(plan.action, Handover { controls, old: new, new: old });
    }
    outlook.add_unfinished(record, forward);
    outlook
}

/// For a first launch. Terraform plans the second half of a replace as one, with no sign of the first half, and holds
/// the provider to the same answer. So this covers the replace of a job that had the same configuration.
pub fn of_create(spec: &Spec) -> Outlook {
    let (controls, reading) = (&spec.controls, &Reading::of_spec(spec));
    let mut outlook = Outlook::default();
    outlook.add_replace(Occasion::Aftermath, Handover { controls, old: reading, new: reading });
    outlook.add_first_launch(Occasion::Takeover, spec);
    outlook
}

pub fn of_replace(predecessor: &Predecessor, spec: &Spec) -> Outlook {
    let Predecessor { record, controls } = *predecessor;
    let (old, mut outlook) = (&Reading::of_job(record, spec), Outlook::default());
    // The plan at apply comes after the stop, which is too late to refuse.
    let new = &if source::is_unsettled(spec) { old.clone() } else { Reading::of_spec(spec) };
    let occasion = if record.job.status.is_over() { Occasion::Aftermath } else { Occasion::Replace };
    outlook.add_replace(occasion, Handover { controls, old, new });
    outlook.add_first_launch(Occasion::Aftermath, spec);
    outlook
}

#[derive(Clone, Copy)]
struct Handover<'a> {
    controls: &'a Controls,
    old: &'a Reading,
    new: &'a Reading,
}

impl Outlook {
    /// The first occasion on which the apply would itself open a gap that loses records.
    pub fn certain_loss(&self) -> Option<Occasion> {
        let gaps = self.harms.iter().filter(|(occasion, harm)| *harm == Harm::Gap && *occasion != Occasion::Aftermath);
        gaps.map(|(occasion, _)| *occasion).next()
    }

    /// The action's own steps, and those that it turns to by itself.
    fn add_action(&mut self, occasion: Occasion, action: Action, handover: Handover) {
        let controls = handover.controls;
        self.add(occasion, &steps(action, controls), handover);
        if action == Action::InPlace && controls.drains_if_incompatible() {
            let occasion = if occasion == Occasion::Aftermath { occasion } else { Occasion::Fallback };
            self.add(occasion, &steps(Action::DrainAndLaunch, controls), handover);
        }
        // Dataflow may still drain the old job when the overlap is over, though a failed gate has stopped the new one.
        if action == Action::ParallelReplace && controls.health.is_some() {
            self.add(Occasion::Aftermath, &steps(Action::DrainAndLaunch, controls), handover);
        }
    }

    fn add_replace(&mut self, occasion: Occasion, handover: Handover) {
        let stop = steps(Action::Stop, handover.controls);
        let start = if stop.is_empty() { Start::Beside } else { Start::Fresh };
        self.add(occasion, &[stop, vec![Step::Launch(start)]].concat(), handover);
    }

    fn add_first_launch(&mut self, occasion: Occasion, spec: &Spec) {
        if spec.controls.has_named_seek() {
            self.add_seek(&spec.controls, None);
        }
        self.add_takeover(occasion, spec);
    }

    /// The job that is taken over is taken to read what the new one does.
    fn add_takeover(&mut self, occasion: Occasion, spec: &Spec) {
        let (controls, reading) = (&spec.controls, &Reading::of_spec(spec));
        if controls.upsert || controls.target.is_some() {
            let action = Action::of_takeover(&controls.strategy, controls.has_named_seek());
            self.add_action(occasion, action, Handover { controls, old: reading, new: reading });
        }
    }

    fn add_rollback(&mut self, failed: Action, back: Handover) {
        let controls = back.controls;
        // With an overlap, the old job is gone only once the new one has passed its gates, or Dataflow has drained it.
        let keeps_a_job = matches!(failed, Action::ParallelReplace | Action::BlueGreen | Action::Create);
        let occasion = if keeps_a_job { Occasion::Aftermath } else { Occasion::Rollback };
        if let Strategy::Automated(_) = controls.strategy {
            self.add(occasion, &steps(Action::of(&controls.strategy), controls), back);
        }
        self.add(occasion, &[Step::Drain(Side::Old), Step::Launch(Start::Fresh)], back);
    }

    /// What is left of an earlier rollout, which an apply first waits for or clears away.
    fn add_unfinished(&mut self, record: &Record, handover: Handover) {
        if record.has_other(Role::Successor) || record.overlap_end.is_some() {
            self.add(Occasion::Aftermath, &[Step::Launch(Start::Fresh)], handover);
        }
        if !record.others.is_empty() {
            self.risks.insert(Risk::Duplicates);
        }
        if record.may_be_active() && (record.job.status.is_over() || !record.others.is_empty()) {
            self.add(Occasion::Aftermath, &[Step::Drain(Side::New)], handover);
        }
    }

    fn add_seek(&mut self, controls: &Controls, used_target: Option<&String>) {
        match controls.replay().map(|replay| replay.mark()) {
            Some(None) => self.risks.extend([Risk::Duplicates]),
            // A seek also acknowledges whatever is unread before its target.
            Some(Some(target)) if used_target != Some(&target) => self.risks.extend([Risk::Duplicates, Risk::DataLoss]),
            Some(Some(_)) | None => {}
        }
    }

    fn add(&mut self, occasion: Occasion, steps: &[Step], handover: Handover) {
        use Risk::*;
        let controls = handover.controls;
        let if_cancelled = |may_cancel: bool| may_cancel.then_some(DataLoss);
        let late_drain = if_cancelled(controls.on_drain_timeout == OnDrainTimeout::Cancel);
        let stop_limit =
            if_cancelled(controls.replacement().and_then(Replacement::limit).is_some_and(|it| it.cancels()));
        for step in steps {
            let risks = match step {
                Step::SnapshotJob | Step::Launch(Start::InPlace) => [Some(Pause), None, None],
                Step::Drain(Side::All) => [Some(Pause), Some(StateLoss), late_drain],
                Step::Drain(Side::Old | Side::New) => [late_drain, None, None],
                Step::Cancel(_) => [Some(Pause), Some(StateLoss), Some(DataLoss)],
                Step::Launch(Start::Fresh) => [Some(Pause), Some(StateLoss), None],
                // If Dataflow refuses it under a new name, the provider does the drain.
                Step::Launch(Start::AfterDrain) => [Some(Pause), Some(StateLoss), stop_limit.or(late_drain)],
                Step::Launch(Start::Overlapping) => [Some(Duplicates), Some(StateLoss), stop_limit],
                Step::Launch(Start::Beside) => [Some(Duplicates), Some(StateLoss), None],
                Step::Validate
                | Step::SnapshotSubscription
                | Step::AwaitEnd(_)
                | Step::Seek
                | Step::AwaitRunning
                | Step::Rescale(_)
                | Step::HealthGate
                | Step::WatermarkGate(_)
                | Step::AwaitHandover
                | Step::CleanUp
                | Step::Commit => continue,
            };
            self.risks.extend(risks.into_iter().flatten());
        }
        // The consumer group may hold offsets that an earlier job committed.
        let starts_afresh = launch_in(steps).is_some_and(|(_, start)| start != Start::InPlace);
        let is_new_group = handover.new.source == Some(Source::KafkaCommitted)
            && handover.new.beginning_after(handover.old) != Beginning::WhereLeft;
        self.risks.extend((starts_afresh && is_new_group).then_some(Duplicates));
        if let Some(harm) = harm(steps, handover) {
            self.harms.insert((occasion, harm));
            self.risks.extend(match harm {
                Harm::Gap => &[DataLoss][..],
                Harm::Rereading | Harm::GatedSwitch => &[Duplicates],
                Harm::Restart | Harm::Switch => &[DataLoss, Duplicates],
            });
        }
    }
}

fn harm(steps: &[Step], Handover { old, new, .. }: Handover) -> Option<Harm> {
    let (_, start) = launch_in(steps)?;
    let beginning = new.beginning_after(old);
    // The gate saves the old stream's backlog, and not that of a new stream whose past the job skips.
    let reads_backlog = matches!(beginning, Beginning::WhereLeft | Beginning::Earliest);
    let is_gated = reads_backlog && steps.iter().any(|step| matches!(step, Step::WatermarkGate(_)));
    match beginning {
        Beginning::Now | Beginning::Launch if start == Start::Fresh => Some(Harm::Gap),
        Beginning::Now if start == Start::AfterDrain => Some(Harm::Gap),
        _ if !new.shares_stream_with(old) => Some(if is_gated { Harm::GatedSwitch } else { Harm::Switch }),
        _ if start == Start::InPlace => None,
        Beginning::WhereLeft | Beginning::Now => None,
        Beginning::Earliest | Beginning::Launch => Some(Harm::Rereading),
        Beginning::StatedTime => Some(Harm::Restart),
    }
}
