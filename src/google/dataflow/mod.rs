//! The Dataflow API, v1b3.

mod job;
mod jobs;
mod launch;
mod snapshots;

use http::Method;

pub use job::{Job, JobState, JobType};
pub use jobs::{JobFilter, JobMessage, MAX_MESSAGES, StopRequest, View};
pub use launch::{Launch, LaunchTemplate};
pub use snapshots::{Snapshot, SnapshotRequest, SnapshotState, SourceSnapshot};

use super::call::Call;
use super::{Result, Service};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub project: String,
    pub region: String,
}

impl Location {
    fn call(&self, method: Method, path: &[&str]) -> Result<Call> {
        Call::new(Service::Dataflow, method, &[&["projects", &self.project, "locations", &self.region], path].concat())
    }
}
