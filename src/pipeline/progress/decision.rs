//! What the driver is told to do.

use std::time::Duration;

use jiff::Timestamp;

use super::course::Course;
use super::observation::Question;
use super::rollout::Stop;
use super::setback::{Need, OnTimeout, Setback};
use crate::pipeline::state::job::SeenJob;
use crate::pipeline::values::problem::Problem;

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// The place in the course of the first step that is not done.
    pub step: usize,
    pub next: Next,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    Read(Question),
    Begin(Box<Course>),
    Do(Command),
    Wait(Wait),
    Warn(Problem),
    Done,
    Fail(Box<Setback>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    ValidateLaunch,
    SnapshotJob {
        job: String,
    },
    /// `replaces` says that an older snapshot has the name.
    SnapshotSubscription {
        replaces: bool,
    },
    Stop {
        jobs: Vec<String>,
        how: Stop,
    },
    Seek,
    Launch,
    /// A launch that got no clear answer made this job.
    Track(Box<SeenJob>),
    Rescale {
        job: String,
        fields: Vec<&'static str>,
        need: Need,
    },
    DeleteSnapshots {
        names: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    /// Completes "while …".
    pub why: String,
    pub pace: Pace,
    /// How much of the wait is certain to be left, so that polling sooner would be wasted.
    pub at_least: Duration,
    /// What it waits for shows only in lists, so polling the pipeline's own jobs would miss it.
    pub is_on_other_jobs: bool,
    /// When the wait began by the service's clock, if the timeout counts from then and so spans applies.
    pub since: Option<Timestamp>,
    pub on_timeout: OnTimeout,
    /// For the error, if the timeout passes: what to do, and the job whose errors may say why.
    pub advice: String,
    pub suspect: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// The wait may end at any moment, and until it does, perhaps nothing processes data.
    Urgent,
    Steady,
    /// Metrics come once a minute.
    Slow,
}

impl Pace {
    pub fn longest_pause(self) -> Duration {
        match self {
            Self::Urgent => Duration::from_millis(500),
            Self::Steady => Duration::from_secs(3),
            Self::Slow => Duration::from_secs(15),
        }
    }
}

impl Wait {
    pub fn new(pace: Pace, why: impl Into<String>) -> Self {
        Self {
            why: why.into(),
            pace,
            at_least: Duration::ZERO,
            is_on_other_jobs: false,
            since: None,
            on_timeout: OnTimeout::Fail,
            advice: String::new(),
            suspect: None,
        }
    }

    pub fn on_other_jobs(pace: Pace, why: impl Into<String>) -> Self {
        Self { is_on_other_jobs: true, ..Self::new(pace, why) }
    }
}
