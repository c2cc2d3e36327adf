//! One job: what launched it, and what has happened to it.

use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::effective::Effective;
use super::in_flight::{Overrides, Scaling};
use super::launch::Launch;
use super::replacement::Handover;
use super::template::Template;
use super::traits::Traits;
use crate::emulator::Time;

/// A job's position in launch order.
pub type Key = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Queued,
    Pending,
    Running,
    Draining,
    Cancelling,
    Pausing,
    Paused,
    Done,
    Failed,
    Cancelled,
    Updated,
    Drained,
}

impl State {
    /// The API's name, such as `JOB_STATE_RUNNING`.
    pub fn name(self) -> String {
        format!("JOB_STATE_{self:?}").to_uppercase()
    }

    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Cancelled | Self::Updated | Self::Drained)
    }

    pub fn is_starting(self) -> bool {
        matches!(self, Self::Queued | Self::Pending)
    }

    pub fn is_stopping(self) -> bool {
        matches!(self, Self::Draining | Self::Cancelling)
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.name())
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Transition {
    pub time: Time,
    pub state: State,
}

#[derive(Clone, Debug, Serialize)]
pub struct Message {
    pub time: Time,
    pub importance: &'static str,
    pub text: String,
}

pub const DETAILED: &str = "JOB_MESSAGE_DETAILED";
pub const BASIC: &str = "JOB_MESSAGE_BASIC";
pub const WARNING: &str = "JOB_MESSAGE_WARNING";
pub const ERROR: &str = "JOB_MESSAGE_ERROR";

/// What a job does once it is ready to start.
#[derive(Clone)]
pub enum Role {
    Create,
    UpdateInPlace(Key),
    ValidateUpdate(Key),
    Replace(Key, Handover),
    /// The launch was accepted, and the job will fail with this message.
    Rejected(String),
}

impl Role {
    pub fn target(&self) -> Option<Key> {
        match self {
            Self::UpdateInPlace(old) | Self::ValidateUpdate(old) | Self::Replace(old, _) => Some(*old),
            Self::Create | Self::Rejected(_) => None,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::UpdateInPlace(_) => "in_place",
            Self::ValidateUpdate(_) => "validate",
            Self::Replace(_, Handover { overlap: Some(_), .. }) => "parallel_replace",
            Self::Replace(..) => "stop_and_replace",
            Self::Rejected(_) => "rejected",
        }
    }
}

pub struct Job {
    pub key: Key,
    pub id: String,
    pub project: String,
    pub region: String,
    pub launch: Launch,
    pub template: Template,
    pub traits: Traits,
    pub effective: Effective,
    pub role: Role,
    pub created: Time,
    /// Never empty.
    pub history: Vec<Transition>,
    pub messages: Vec<Message>,
    /// Each change of the in-flight settings, once it has taken effect.
    pub overrides: Vec<(Time, Overrides)>,
    pub processing_since: Option<Time>,
    /// The link that the API shows as `replaceJobId`.
    pub replaces: Option<Key>,
    /// The link that the API shows as `replacedByJobId`.
    pub replaced_by: Option<Key>,
    /// The jobs for whose sake the service is draining this one.
    pub successors: Vec<Key>,
    /// `drain` or `cancel`, for each stop request that was accepted from a client of the API.
    pub stop_requests: Vec<&'static str>,
    /// The end of the latest snapshot.
    pub snapshotting_until: Time,
    pub launched_outside: bool,
    pub expired: bool,
}

impl Job {
    pub fn latest(&self) -> Transition {
        self.history[self.history.len() - 1]
    }

    pub fn state(&self) -> State {
        self.latest().state
    }

    pub fn first_time_in(&self, state: State) -> Option<Time> {
        self.history.iter().find(|transition| transition.state == state).map(|transition| transition.time)
    }

    pub fn ended(&self) -> Option<Time> {
        self.state().is_terminal().then(|| self.latest().time)
    }

    /// A Flex job has no type, options or SDK until its launcher has built the graph.
    pub fn has_graph(&self) -> bool {
        self.first_time_in(State::Pending).is_some()
    }

    pub fn failed_to_start(&self) -> bool {
        self.state() == State::Failed && self.first_time_in(State::Running).is_none()
    }

    pub fn say(&mut self, time: Time, importance: &'static str, text: impl Into<String>) {
        let mut text = text.into();
        if importance == ERROR && self.traits.echo_parameters {
            text = format!("{text} Pipeline arguments:{}", self.arguments());
        }
        self.messages.push(Message { time, importance, text });
    }

    /// Differs between any two launches, even of one template with the same settings.
    pub fn graph_hash(&self) -> String {
        Sha256::digest(&self.id).iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// The items of a parameter that the pipeline reads as a list.
    pub fn list_parameter(&self, name: &str) -> Option<Vec<&str>> {
        let text = self.effective.parameters.get(name)?;
        self.traits.list_parameters.iter().any(|list| list == name).then(|| text.split(',').map(str::trim).collect())
    }

    /// The parameters as a command line, with a space before each.
    pub fn arguments(&self) -> String {
        self.launch.parameters.iter().map(|(name, value)| format!(" --{name}={value}")).collect()
    }

    pub fn current_overrides(&self) -> Overrides {
        self.overrides.last().map(|(_, overrides)| overrides.clone()).unwrap_or_default()
    }

    pub fn scaling_at(&self, time: Time) -> Scaling {
        let latest = self.overrides.iter().rev().find(|(since, _)| *since <= time);
        Scaling::of(&self.effective, &latest.map(|(_, overrides)| overrides.clone()).unwrap_or_default())
    }

    /// A job has no watermark until it processes data.
    pub fn watermark_age(&self, time: Time) -> Option<f64> {
        let traits = &self.traits;
        let worked = time.seconds_since(self.processing_since.filter(|since| *since <= time)?);
        let freezes_after = if traits.watermark_stuck { Some(0.0) } else { traits.watermark_freezes_after_seconds };
        let moving = freezes_after.map_or(worked, |seconds| worked.min(seconds));
        let held_back = traits.watermark_period_seconds.filter(|period| *period > 0.0).map(|period| moving % period);
        Some(traits.watermark_lag_seconds + held_back.unwrap_or(0.0) + worked - moving)
    }
}
