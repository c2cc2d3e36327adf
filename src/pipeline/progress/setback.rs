//! Why a rollout cannot go on as it was going.

use crate::pipeline::values::problem::Problem;

/// What the service holds against a request, whether it says so at once or through a job that fails to start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Objection {
    RateLimit,
    /// No usable answer came, and a later attempt may get one.
    Unavailable,
    /// The job cannot take the request now, as while its workers start or during a snapshot.
    NotYet,
    NameTaken,
    /// The caller lacks a permission, or is not known.
    Denied,
    NoJobToReplace,
    /// A replacement under the same name came within two minutes of the last start.
    TooSoon,
    Incompatible,
    /// A replacement under another name must have an overlap.
    NeedsOverlap,
    #[default]
    Other,
}

/// What the configuration allows when a wait outlasts the timeout.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum OnTimeout {
    #[default]
    Fail,
    Cancel {
        jobs: Vec<String>,
    },
    Update {
        job: String,
    },
}

/// The request that was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Read,
    Launch,
    Stop {
        jobs: Vec<String>,
    },
    Rescale {
        job: String,
        need: Need,
    },
    /// A snapshot or a seek.
    Once,
    DeleteSnapshot,
}

/// How much a rollout depends on an in-flight update.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Required,
    /// It repeats what the launch carried, in case an earlier in-flight update overrides that.
    Precaution,
    /// It is for the job that is being replaced.
    OldJob,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Interrupted,
    TimedOut(OnTimeout),
    Refused(Request, Objection),
    /// The new job failed before it was seen to run.
    DidNotStart(Objection),
    /// The new job died or failed a gate.
    BadRelease,
    /// The jobs changed under the rollout, so it has to choose its steps again.
    Overtaken,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setback {
    pub reason: Reason,
    pub problem: Problem,
}
