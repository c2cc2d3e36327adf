//! Each action as a list of steps. The driver runs the list, and a plan describes it.

use std::time::Duration;

use super::action::Action;
use crate::pipeline::config::controls::{Controls, Deletion, Health, Strategy};

/// Which jobs a step is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
    All,
}

/// How a new job meets the old one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// No job is active.
    Fresh,
    /// It takes the old job's place and state.
    InPlace,
    /// The service drains the old job, and then the new one works.
    AfterDrain,
    /// Both work, until the service drains the old job.
    Overlapping,
    /// Both work, until the provider drains one of them.
    Beside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Checks all that can be known to fail, before anything is changed.
    Validate,
    SnapshotJob,
    SnapshotSubscription,
    Drain(Side),
    Cancel(Side),
    /// Waits for a stop that the provider asked for.
    AwaitEnd(Side),
    Seek,
    Launch(Start),
    AwaitRunning,
    Rescale(Side),
    HealthGate,
    /// Waits until both jobs have passed a whole window of that length.
    WatermarkGate(Duration),
    /// Waits for the service to end the old job.
    AwaitHandover,
    /// Waits for leftover jobs to end, and deletes the subscription's snapshot.
    CleanUp,
    Commit,
}

pub fn steps(action: Action, controls: &Controls) -> Vec<Step> {
    use {Side::*, Start::*, Step::*};
    let window = if let Strategy::BlueGreen { window } = controls.strategy { window } else { Duration::ZERO };
    let waits = !controls.skip_wait;
    let reads_metrics = controls.health.as_ref().is_some_and(Health::limits_metrics);
    let only_if = |is_wanted: bool, step| if is_wanted { vec![step] } else { Vec::new() };
    let validate = only_if(reads_metrics || controls.replay().is_some(), Validate);
    let snapshot_job = only_if(controls.snapshot_ttl.is_some(), SnapshotJob);
    let snapshot_subscription = only_if(controls.replay().is_some_and(|it| it.to.is_none()), SnapshotSubscription);
    let seek = only_if(controls.replay().is_some(), Seek);
    let gate = only_if(controls.health.is_some(), HealthGate);
    let launch = |start| vec![Launch(start), AwaitRunning, Rescale(New)];
    let launch_beside = |start| vec![Launch(start), Rescale(Old), AwaitRunning, Rescale(New)];
    let finish = vec![CleanUp, Commit];
    let parts = match action {
        Action::None => vec![vec![Commit]],
        Action::InFlight => vec![vec![Rescale(Old), Commit]],
        Action::Create => vec![validate, seek, launch(Fresh), gate, finish],
        Action::InPlace => vec![validate, launch(InPlace), gate, finish],
        Action::StopAndReplace => {
            // The new job does no work until the old one has ended, so its gate has to wait for that.
            let handover = only_if(waits || !gate.is_empty(), AwaitHandover);
            vec![validate, snapshot_job, launch(AfterDrain), handover, gate, finish]
        }
        Action::ParallelReplace => {
            vec![validate, snapshot_job, launch_beside(Overlapping), gate, only_if(waits, AwaitHandover), finish]
        }
        Action::DrainAndLaunch => {
            let drain = vec![Drain(Old), AwaitEnd(Old)];
            vec![vec![Validate], snapshot_job, snapshot_subscription, drain, seek, launch(Fresh), gate, finish]
        }
        Action::BlueGreen => {
            let drain = [snapshot_job, vec![Drain(Old)], only_if(waits, AwaitEnd(Old))].concat();
            vec![vec![Validate], launch_beside(Beside), gate, vec![WatermarkGate(window)], drain, finish]
        }
        Action::Abort => vec![vec![Drain(New), Rescale(Old)], only_if(waits, AwaitEnd(New)), vec![Commit]],
        Action::Stop => match controls.deletion {
            Deletion::Drain | Deletion::Prevent => vec![vec![Drain(All)], only_if(waits, AwaitEnd(All))],
            Deletion::Cancel => vec![vec![Cancel(All)], only_if(waits, AwaitEnd(All))],
            Deletion::Abandon => Vec::new(),
        },
        Action::Replace => vec![steps(Action::Stop, controls), steps(Action::Create, controls)],
    };
    parts.concat()
}

/// The list's launch, and its place.
pub fn launch_in(steps: &[Step]) -> Option<(usize, Start)> {
    steps
        .iter()
        .enumerate()
        .find_map(|(at, step)| if let Step::Launch(start) = step { Some((at, *start)) } else { None })
}

/// Splits the list into the stretches that each get the whole timeout: a stop, and what comes before and after it.
pub fn stages(steps: &[Step]) -> impl Iterator<Item = &[Step]> {
    steps.chunk_by(|step, next| {
        let ends_stop = matches!(step, Step::AwaitEnd(_)) && !matches!(next, Step::CleanUp | Step::Commit);
        !ends_stop && !matches!(next, Step::Drain(_) | Step::Cancel(_))
    })
}

impl Step {
    /// Completes "the step of …".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Validate => "checking the launch",
            Self::SnapshotJob => "taking a snapshot of the old job",
            Self::SnapshotSubscription => "taking a snapshot of the subscription",
            Self::Drain(Side::Old) => "draining the old job",
            Self::Drain(Side::New) => "draining the new job",
            Self::Drain(Side::All) | Self::Cancel(_) => "stopping the jobs",
            Self::AwaitEnd(Side::Old) | Self::AwaitHandover => "waiting for the old job to end",
            Self::AwaitEnd(Side::New | Side::All) => "waiting for the stop to end",
            Self::Seek => "rewinding the subscription",
            Self::Launch(_) => "launching the new job",
            Self::AwaitRunning => "waiting for the new job to run",
            Self::Rescale(_) => "updating worker settings in flight",
            Self::HealthGate => "watching the new job's health",
            Self::WatermarkGate(_) => "waiting for both watermarks",
            Self::CleanUp => "cleaning up",
            Self::Commit => "recording the result",
        }
    }
}
