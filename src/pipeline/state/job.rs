//! One job as it was seen, and the states that it goes through.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::pipeline::job::labels::LaunchLabels;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeenJob {
    pub id: String,
    /// Empty when the answer had none.
    pub name: String,
    pub state: JobState,
    pub status: Status,
    pub is_batch: bool,
    pub created: Option<Timestamp>,
    /// When it entered its state.
    pub since: Option<Timestamp>,
    pub labels: BTreeMap<String, String>,
    /// The job that it updated, where the service says so.
    pub replaces: Option<String>,
    pub replaced_by: Option<String>,
    pub sdk_version: Option<String>,
}

impl SeenJob {
    /// Ours, another resource's, or a copy that an outside tool made.
    pub fn launch_labels(&self) -> Option<LaunchLabels> {
        LaunchLabels::from_labels(&self.labels)
    }

    /// A queued job may not show whose it is yet.
    pub fn may_hide_labels(&self) -> bool {
        self.status == Status::Starting && self.state != JobState::Pending && self.launch_labels().is_none()
    }

    pub fn has_started(&self) -> bool {
        matches!(self.status, Status::Running | Status::Paused)
    }
}

/// What a job's state means for its pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Starting,
    #[default]
    Running,
    Paused,
    Stopping,
    Ended,
    /// The service has no record of the job.
    Gone,
}

impl Status {
    /// Whether the job will never process new data again.
    pub fn is_over(self) -> bool {
        matches!(self, Self::Stopping | Self::Ended | Self::Gone)
    }

    pub fn is_active(self) -> bool {
        !matches!(self, Self::Ended | Self::Gone)
    }
}

/// A state as the service names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum JobState {
    /// Absent from the answer, or newer than this release.
    #[default]
    Unknown,
    /// Not started yet.
    Stopped,
    Queued,
    Pending,
    Running,
    Pausing,
    Paused,
    Draining,
    Cancelling,
    ResourceCleaningUp,
    Done,
    Failed,
    Cancelled,
    Updated,
    Drained,
}

const STATE_NAMES: [(JobState, &str); 14] = [
    (JobState::Stopped, "JOB_STATE_STOPPED"),
    (JobState::Queued, "JOB_STATE_QUEUED"),
    (JobState::Pending, "JOB_STATE_PENDING"),
    (JobState::Running, "JOB_STATE_RUNNING"),
    (JobState::Pausing, "JOB_STATE_PAUSING"),
    (JobState::Paused, "JOB_STATE_PAUSED"),
    (JobState::Draining, "JOB_STATE_DRAINING"),
    (JobState::Cancelling, "JOB_STATE_CANCELLING"),
    (JobState::ResourceCleaningUp, "JOB_STATE_RESOURCE_CLEANING_UP"),
    (JobState::Done, "JOB_STATE_DONE"),
    (JobState::Failed, "JOB_STATE_FAILED"),
    (JobState::Cancelled, "JOB_STATE_CANCELLED"),
    (JobState::Updated, "JOB_STATE_UPDATED"),
    (JobState::Drained, "JOB_STATE_DRAINED"),
];

impl JobState {
    /// From the API's spelling, such as `JOB_STATE_RUNNING`.
    pub fn from_name(name: &str) -> Self {
        STATE_NAMES.iter().find(|(_, known)| *known == name).map_or(Self::Unknown, |(state, _)| *state)
    }

    pub fn name(self) -> &'static str {
        STATE_NAMES.iter().find(|(state, _)| *state == self).map_or("JOB_STATE_UNKNOWN", |(_, name)| name)
    }

    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Cancelled | Self::Updated | Self::Drained)
    }

    /// On the way to a terminal state, with no way back.
    pub fn is_stopping(self) -> bool {
        matches!(self, Self::Draining | Self::Cancelling | Self::ResourceCleaningUp)
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
