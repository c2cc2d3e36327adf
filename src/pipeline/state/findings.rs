//! What a plan found by comparing the configuration with a job whose settings are not all in state.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// It holds keys of settings, and no value that was read back. Each plan makes it anew, for its apply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Findings {
    /// The job that was read. They say nothing of any other.
    pub job: Option<String>,
    /// What the job has as configured, or is trusted to.
    pub accepted: BTreeSet<String>,
    pub differing: BTreeSet<String>,
    /// What cannot be compared until the apply knows its values.
    pub undecided: BTreeSet<String>,
    /// What the job has and the configuration lacks. This outlasts the apply, so that the next launch can warn of it.
    pub left_out: BTreeSet<String>,
}

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.job.is_none()
    }

    pub fn about(&self, job_id: Option<&String>) -> Option<&Self> {
        (self.job.as_ref() == job_id).then_some(self)
    }
}
