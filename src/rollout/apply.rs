//! Takes a pipeline from whatever runs now to what the configuration asks for.

use std::time::Duration;

use super::cloud::Cloud;
use super::failure::{Cause, Failure, Result};
use super::launch::{REPLACEMENT_GAP, random_id};
use super::messages;
use super::read::templates::Template;
use super::run::{LIST_LAG, Outcome, Run};
use super::stop::Late;
use super::waiter::Pace;
use super::{drift, preflight};
use crate::google::{self, Location};
use crate::pipeline::config::controls::Strategy;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::plan::planner::{self, Action};
use crate::pipeline::state::record::{Other, Record, Role, Status};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::later;

const MOST_ROUNDS: usize = 5;

/// The record is worth saving if it [`Record::may_be_active`].
pub async fn create(cloud: &Cloud, location: Location, spec: &Spec) -> (Record, Outcome) {
    let mut record = Record::new(random_id(), location.project, location.region, spec.settings.name());
    let outcome = apply(cloud, &mut record, spec, spec.controls.create_timeout).await;
    (record, outcome)
}

/// Does what the planner decides for `record` as it is given, or less.
pub async fn update(cloud: &Cloud, record: &mut Record, spec: &Spec) -> Outcome {
    let plan = planner::plan(record, spec);
    if plan.action == Action::None && !plan.resumes && record.job.status != Status::Paused {
        record.job.has_secrets |= !spec.secrets.0.is_empty();
        record.confirm(spec.settings.clone());
        return Outcome::default();
    }
    apply(cloud, record, spec, spec.controls.update_timeout).await
}

async fn apply(cloud: &Cloud, record: &mut Record, spec: &Spec, timeout: Duration) -> Outcome {
    let planned = planner::plan(record, spec).action;
    let mut run = Run::new(cloud, record, Some(spec.settings.name()), timeout);
    let mut failure = None;
    if let Err(first) = run.check_and_converge(spec, planned).await {
        run.last_look(&first).await;
        let last = run.roll_back(spec, first).await;
        failure = Some(match &run.replay_snapshot {
            Some(name) => {
                last.adding(&format!("The Pub/Sub snapshot {name} is kept, for the next apply or for a seek by hand."))
            }
            None => last,
        });
    }
    let mut outcome = run.outcome(failure);
    for problem in outcome.warnings.iter_mut().chain(outcome.failure.as_mut().map(|failure| &mut *failure.problem)) {
        problem.cause = spec.redact(&problem.cause);
    }
    outcome
}

/// How long to wait before looking again, if the failure says only that the moment was wrong.
fn retry_delay(failure: &Failure) -> Option<Duration> {
    let is_conflict = failure.service_error().is_some_and(google::Error::is_conflict);
    let is_passing = ["in RUNNING OR DRAINING state", "is not in a active state", "during a snapshot"];
    if failure.mentions("from the start of the previous job") {
        Some(REPLACEMENT_GAP)
    } else if matches!(*failure.cause, Cause::Overtaken) {
        Some(Duration::ZERO)
    } else {
        (is_conflict || is_passing.iter().any(|words| failure.mentions(words))).then_some(LIST_LAG / 2)
    }
}

impl Run<'_> {
    async fn check_and_converge(&mut self, spec: &Spec, planned: Action) -> Result<()> {
        self.waiter.begin(format!("looking at {}", spec.settings.name()));
        let mut checked = match planned.launches() || self.record.unfinished.is_some() {
            true => self.waiter.bound(preflight::at_apply(self.waiter.cloud, &self.location, spec)).await?,
            false => preflight::Checked::default(),
        };
        // The plan has shown the warnings.
        checked.problems.retain(|problem| problem.is_error() && planned.launches());
        if let Some(last) = checked.problems.pop() {
            self.warnings.extend(checked.problems);
            return Err(last.into());
        }
        let replay = self.record.used_replay().cloned();
        self.converge(spec, planned, checked.template.as_deref(), replay).await
    }

    pub async fn converge(
        &mut self,
        spec: &Spec,
        planned: Action,
        template: Option<&Template>,
        replay: Option<String>,
    ) -> Result<()> {
        let planned_job = self.record.job.id.clone();
        let mut round = 1;
        loop {
            let failure =
                match Box::pin(self.attempt(spec, planned, planned_job.as_deref(), template, replay.clone())).await {
                    Err(failure) if round < MOST_ROUNDS => failure,
                    result => return result,
                };
            let Some(delay) = retry_delay(&failure) else { return Err(failure) };
            self.wait_until(later(self.google.now(), delay), "waiting to try the launch again").await?;
            round += 1;
        }
    }

    async fn attempt(
        &mut self,
        spec: &Spec,
        planned: Action,
        planned_job: Option<&str>,
        template: Option<&Template>,
        replay: Option<String>,
    ) -> Result<()> {
        let hash = template.and_then(|template| template.hash.as_ref());
        loop {
            let is_wide = planned.launches() && self.record.may_have_launched();
            self.look_until_clear(is_wide, |status| !status.is_over()).await?;
            if self.waiter.bound(drift::compare(self.waiter.cloud, self.record)).await?.is_err() {
                tracing::warn!("the settings of {} could not be read", self.record.job.name);
            }
            if hash.is_some() && self.record.deployed.template() == spec.settings.template() && planned.launches() {
                self.record.template_now = hash.cloned();
            }
            let plan = planner::plan(self.record, spec);
            self.check_still_planned(planned, planned_job, plan.action)?;
            let is_wanted = |other: &&Other| {
                let goes_on = match other.role {
                    Role::Successor => true,
                    Role::Candidate => plan.action == Action::BlueGreen,
                    Role::Retiring | Role::Displaced => false,
                };
                goes_on
                    && plan.action.launches()
                    && other.release.as_ref().is_some_and(|release| planner::fulfils(release, spec, hash))
            };
            if let Some(id) = self.record.others.iter().find(is_wanted).map(|other| other.id.clone()) {
                return self.finish(spec, &id, template, plan.action != Action::BlueGreen).await;
            }
            if plan.action == Action::InFlight && self.record.job.status == Status::Starting {
                // Until it starts, a job does not say what it runs, or whether it has Streaming Engine.
                self.await_start(spec, &self.record.job.id.clone().unwrap_or_default(), None).await?;
                continue;
            }
            if !plan.action.launches() {
                return self.keep_job(spec, plan.action, template).await;
            }
            if self.clear_the_way(spec).await? {
                if plan.action == Action::Create && planned != Action::Create && !self.has_stopped_job {
                    let cause =
                        format!("{} The new job starts without its state.", messages::what_happened(self.record));
                    self.warn(format!("The job of {} ended after the plan was made", spec.settings.name()), cause);
                }
                return Box::pin(self.release(spec, plan.action, template, replay)).await;
            }
        }
    }

    /// An apply may do less than its plan, or relaunch a job that has ended, but never anything riskier.
    fn check_still_planned(&self, planned: Action, planned_job: Option<&str>, needed: Action) -> Result<()> {
        if self.record.job.status == Status::Paused {
            return Err(Failure::paused(&self.record.job.name));
        }
        let is_same_job = self.record.job.id.as_deref() == planned_job;
        let is_covered = match needed {
            Action::None | Action::InFlight => planned.launches() || is_same_job,
            Action::Create => planned == Action::Create || (planned.launches() && self.strangers.usurper.is_none()),
            Action::Replace => false,
            strategy => strategy == planned,
        };
        if is_covered {
            return Ok(());
        }
        let cause = match &self.strangers.usurper {
            Some(job) => format!("Job {}, which is someone else's, has taken the pipeline's place.", job.id),
            None => format!(
                "The plan was for `{}`, but the pipeline's jobs have changed since it was made.",
                planned.name()
            ),
        };
        Err(Problem::error("", "The plan is out of date").cause(cause).fix("Plan again.").into())
    }

    async fn keep_job(&mut self, spec: &Spec, action: Action, template: Option<&Template>) -> Result<()> {
        let id = self.record.job.id.clone().unwrap_or_default();
        if self.record.unfinished.is_some() {
            return self.finish(spec, &id, template, true).await;
        }
        self.retire_candidates(spec).await?;
        if action == Action::InFlight {
            let running = self.record.running_settings();
            let differs = |name| running.get(name) != spec.settings.get(name);
            self.send_rescale(spec, &id, |field| differs(field.name)).await?;
        }
        self.record.confirm(spec.settings.clone());
        Ok(())
    }

    /// True if the pipeline has one running job or none. Otherwise it takes a step towards that, and a new look is due.
    async fn clear_the_way(&mut self, spec: &Spec) -> Result<bool> {
        let record = &*self.record;
        let current = record.job.id.iter().filter(|_| record.job.status == Status::Stopping);
        let stopping: Vec<String> = current.cloned().collect();
        if record.job.status == Status::Starting || record.has_other(Role::Successor) {
            self.waiter.resume(format!("waiting for an earlier launch of {} to start or fail", record.job.name));
            self.waiter.pause(Pace::Steady).await?;
        } else if record.has_other(Role::Candidate) {
            self.retire_candidates(spec).await?;
        } else if !stopping.is_empty() {
            self.await_end(&stopping, Late::of(&spec.controls)).await?;
            self.waiter.allow(self.timeout);
        } else if let Some(id) = record.others.first().map(|other| other.id.clone()) {
            // The service finds the job to replace by name, so two active jobs would leave it a choice.
            let is_ours_to_drain = !matches!(spec.controls.strategy, Strategy::Automated(_));
            if is_ours_to_drain && self.poll(&id).await?.is_some_and(|job| super::read::jobs::status(&job).is_over()) {
                self.await_end(&[id], Late::of(&spec.controls)).await?;
                self.waiter.allow(self.timeout);
            } else {
                self.waiter.resume(format!("waiting for job {id}, which an earlier rollout replaced, to end"));
                self.waiter.pause(Pace::Steady).await?;
            }
        } else {
            return Ok(true);
        }
        Ok(false)
    }
}
