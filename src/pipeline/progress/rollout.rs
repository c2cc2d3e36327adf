//! One apply or destroy as a value: what it is for, which course it is on, and what it has asked of the service.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::course::Course;
use super::setback::{OnTimeout, Setback};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::plan::action::Action;
use crate::pipeline::plan::planner::{self, Plan};
use crate::pipeline::plan::steps::{Side, Step};
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::Problem;

#[derive(Clone, Debug)]
pub struct Rollout {
    /// What it deploys. In a rollback, the previous settings.
    pub spec: Spec,
    pub purpose: Purpose,
    pub reviewed: Reviewed,
    /// `None` until the jobs have been read and the way is clear, and again when they have changed under it.
    pub course: Option<Course>,
    /// How often it has had to choose its course again.
    pub restarts: usize,
    pub retry: Option<Retry>,
    /// The stops that the service has accepted.
    pub stops: BTreeMap<String, Stop>,
    /// The jobs whose drain was late, and that are to be cancelled.
    pub late_drains: BTreeSet<String>,
    /// The Pub/Sub snapshot that it took or used.
    pub replay_snapshot: Option<String>,
    pub warnings: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    Release,
    Destroy,
    /// The release failed while the old job still ran, and its new job is being drained.
    Abort(Box<Setback>),
    /// The release failed, and the previous settings are being brought back.
    Rollback(Box<Setback>),
}

/// What the plan was made from. An apply may do less than its plan, but nothing that the plan did not show.
#[derive(Clone, Debug)]
pub struct Reviewed {
    pub plan: Plan,
    pub current_job: Option<String>,
    pub jobs: BTreeSet<String>,
    /// When the plan's refresh ran, if it had one.
    pub at: Option<Timestamp>,
    /// What the template's path held then, if the deployed job has the same path.
    pub template_hash: Option<String>,
}

/// A request that was refused, and is to be sent again.
#[derive(Clone, Debug, PartialEq)]
pub struct Retry {
    pub first_refused: Timestamp,
    pub count: usize,
    /// `None` once it may be sent.
    pub pause: Option<Pause>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pause {
    pub until: Timestamp,
    /// The refusal, for an error if the timeout passes first.
    pub because: String,
    pub on_timeout: OnTimeout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    Drain,
    Cancel,
}

impl Rollout {
    pub fn release(record: &Record, spec: Spec) -> Self {
        let same_path = record.deployed.template() == spec.settings.template();
        let reviewed = Reviewed {
            plan: planner::plan(record, &spec),
            current_job: record.job.id.clone(),
            jobs: record.job_ids().cloned().collect(),
            at: record.refreshed_at,
            template_hash: record.template_now.clone().filter(|_| same_path),
        };
        Self {
            spec,
            purpose: Purpose::Release,
            reviewed,
            course: None,
            restarts: 0,
            retry: None,
            stops: BTreeMap::new(),
            late_drains: BTreeSet::new(),
            replay_snapshot: None,
            warnings: Vec::new(),
        }
    }

    pub fn destroy(record: &Record, spec: Spec) -> Self {
        let course = Course::new(Action::Stop, &spec.controls, None);
        Self { purpose: Purpose::Destroy, course: Some(course), ..Self::release(record, spec) }
    }

    pub fn warn(&mut self, warning: Problem) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Notes that every step before the one at `index` is done.
    pub fn reach(&mut self, index: usize, record: &mut Record) {
        let Some(course) = self.course.as_mut().filter(|course| index > course.reached) else { return };
        (course.reached, self.retry) = (index, None);
        if course.has_passed(Step::HealthGate) {
            record.progress.passed_gate.clone_from(&course.new);
        }
        if course.has_passed(Step::Drain(Side::Old)) {
            course.note_drain(record);
        }
    }

    /// The pause before a refused request is sent again.
    pub fn pause(&self) -> Option<&Pause> {
        self.retry.as_ref()?.pause.as_ref()
    }

    /// Notes that time has passed, which may end the pause before a retry.
    pub fn waited_until(&mut self, now: Timestamp) {
        if let Some(retry) = &mut self.retry {
            retry.pause.take_if(|pause| now >= pause.until);
        }
    }

    /// The jobs that its steps are about.
    pub fn course_jobs(&self) -> impl Iterator<Item = &String> {
        self.course.iter().flat_map(|course| course.old.iter().chain(&course.new))
    }
}
