//! The steps that a rollout has chosen, the jobs that they are about, and how far they have come.

use jiff::Timestamp;

use super::request::Handover;
use super::setback::Setback;
use crate::pipeline::config::controls::{Controls, SeekTarget};
use crate::pipeline::plan::action::Action;
use crate::pipeline::plan::steps::{Start, Step, launch_in, stages, steps};
use crate::pipeline::state::record::{Record, Role};

#[derive(Clone, Debug, PartialEq)]
pub struct Course {
    pub action: Action,
    pub steps: Vec<Step>,
    /// The steps before this one are done.
    pub reached: usize,
    /// The job that is replaced, or that stays if nothing is launched. In a takeover it is someone else's.
    pub old: Option<String>,
    pub new: Option<String>,
    pub is_takeover: bool,
    /// An earlier apply launched the new job.
    pub is_resumed: bool,
    /// The pipeline's job had ended before the course began.
    pub is_relaunch: bool,
    pub launch: LaunchIntent,
    pub seek: Option<Seek>,
    pub attempts: LaunchAttempts,
    /// The Dataflow snapshot that has been asked for.
    pub snapshot: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaunchIntent {
    pub name: String,
    pub handover: Handover,
    /// The mark of the named replay target that has been used by the time of the launch.
    pub replay_mark: Option<String>,
}

/// A seek that the course owes. Both names are full ones.
#[derive(Clone, Debug, PartialEq)]
pub struct Seek {
    pub subscription: String,
    pub target: SeekTarget,
    /// The target is a snapshot that the provider takes, and not one that the configuration names.
    pub is_own: bool,
}

/// The launches that have been sent without a job to show for them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaunchAttempts {
    pub nonces: Vec<String>,
    pub first_sent: Option<Timestamp>,
    /// When the last answer came that leaves open whether a job was made.
    pub unclear_at: Option<Timestamp>,
    /// The last one's refusal, which stands once no job can have come of it.
    pub refusal: Option<Setback>,
}

impl Course {
    pub fn new(action: Action, controls: &Controls, old: Option<String>) -> Self {
        Self {
            action,
            steps: steps(action, controls),
            reached: 0,
            old,
            new: None,
            is_takeover: false,
            is_resumed: false,
            is_relaunch: false,
            launch: LaunchIntent::default(),
            seek: None,
            attempts: LaunchAttempts::default(),
            snapshot: None,
        }
    }

    /// The course of `action` from just after its launch, which made the job `new`.
    pub fn resumed(action: Action, controls: &Controls, record: &Record, new: &str) -> Self {
        let outgoing = record.others.iter().filter(|other| matches!(other.role, Role::Retiring | Role::Displaced));
        let old = outgoing.map(|other| &other.id).chain(&record.job.id).rfind(|old| *old != new);
        let course = Self::new(action, controls, old.cloned());
        let reached = launch_in(&course.steps).map_or(0, |(at, _)| at + 1);
        Self { reached, new: Some(new.to_owned()), is_resumed: true, ..course }
    }

    /// The course that updates the job `old` in place, so that its drain can end.
    pub fn unsticking(controls: &Controls, old: String, launch: LaunchIntent) -> Self {
        let steps = vec![Step::Launch(Start::InPlace), Step::AwaitRunning];
        Self { steps, launch, ..Self::new(Action::InPlace, controls, Some(old)) }
    }

    /// Such a course has no result of its own, and is followed by the one that it interrupted.
    pub fn updates_stuck_drain(&self) -> bool {
        self.steps.last() == Some(&Step::AwaitRunning)
    }

    pub fn start(&self) -> Option<Start> {
        launch_in(&self.steps).map(|(_, start)| start)
    }

    /// Notes in the record that the pipeline's job is being drained, if that leaves it without one until the launch.
    pub fn note_drain(&self, record: &mut Record) {
        if self.action == Action::DrainAndLaunch && self.new.is_none() && self.old == record.job.id {
            record.progress.drained.clone_from(&self.old);
        }
    }

    pub fn has_passed(&self, step: Step) -> bool {
        self.steps[..self.reached.min(self.steps.len())].contains(&step)
    }

    /// The number of the stage that it has reached. Each stage gets the whole timeout.
    pub fn stage(&self) -> usize {
        let ends = stages(&self.steps).scan(0, |end, stage| {
            *end += stage.len();
            Some(*end)
        });
        ends.take_while(|end| *end <= self.reached).count()
    }
}
