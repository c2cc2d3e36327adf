//! All that a step decides from, and the ways in which it says that it is not done.

use std::ops::ControlFlow::{self, Break, Continue};

use jiff::Timestamp;

use super::decision::{Command, Next, Wait};
use super::gates::Reading;
use super::observation::{JobErrors, Observation, PubsubSnapshot, Question, Scope};
use super::problems;
use super::rollout::Rollout;
use super::setback::{Reason, Setback};
use crate::pipeline::config::controls::Controls;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::state::job::{SeenJob, Status};
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::Problem;

/// `Continue` when a step or a check is done, so that `?` passes on what has to happen first.
pub type Flow<T = ()> = ControlFlow<Next, T>;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub rollout: &'a Rollout,
    pub record: &'a Record,
    pub seen: &'a Observation,
    pub spec: &'a Spec,
    pub controls: &'a Controls,
}

impl<'a> View<'a> {
    pub fn new(rollout: &'a Rollout, record: &'a Record, seen: &'a Observation) -> Self {
        Self { rollout, record, seen, spec: &rollout.spec, controls: &rollout.spec.controls }
    }

    pub fn status(self, id: &str) -> Status {
        self.seen.job(id).map_or(Status::Gone, |job| job.status)
    }

    /// The job, if it is still going to process new data.
    pub fn live(self, id: Option<&String>) -> Option<&'a SeenJob> {
        self.seen.job(id?).filter(|job| !job.status.is_over())
    }

    pub fn warn(self, warning: Problem) -> Flow {
        if self.rollout.warnings.contains(&warning) { Continue(()) } else { Break(Next::Warn(warning)) }
    }

    pub fn search_region(self) -> Flow {
        if self.seen.lasting.has_searched_region { Continue(()) } else { read(Question::Jobs(Scope::Region)) }
    }

    pub fn errors(self, job: &str) -> Flow<&'a JobErrors> {
        known(self.seen.facts.errors.get(job), || Question::Errors { job: job.to_owned() })
    }

    pub fn series(self, job: &str, metric: &'static str, since: Timestamp) -> Flow<&'a Vec<Vec<Reading>>> {
        let series = self.seen.facts.series.get(&(job.to_owned(), metric));
        known(series, || Question::Series { job: job.to_owned(), metric, since })
    }

    pub fn pubsub_snapshot(self, name: &str) -> Flow<Option<&'a PubsubSnapshot>> {
        let snapshot = self.seen.facts.pubsub_snapshots.get(name).map(Option::as_ref);
        known(snapshot, || Question::PubsubSnapshot { name: name.to_owned() })
    }
}

/// The fact, or else the question that it answers.
pub fn known<T>(fact: Option<T>, question: impl FnOnce() -> Question) -> Flow<T> {
    fact.map_or_else(|| read(question()), Continue)
}

pub fn read<T>(question: Question) -> Flow<T> {
    Break(Next::Read(question))
}

pub fn run<T>(command: Command) -> Flow<T> {
    Break(Next::Do(command))
}

pub fn wait<T>(wait: Wait) -> Flow<T> {
    Break(Next::Wait(wait))
}

pub fn fail<T>(reason: Reason, problem: Problem) -> Flow<T> {
    Break(Next::Fail(Box::new(Setback { reason, problem })))
}

pub fn refuse<T>(problem: Problem) -> Flow<T> {
    fail(Reason::Other, problem)
}

pub fn overtaken<T>(cause: impl Into<String>) -> Flow<T> {
    fail(Reason::Overtaken, problems::overtaken(cause.into()))
}
