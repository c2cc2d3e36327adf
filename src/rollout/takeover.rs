//! How a first job comes by its place: under a free name, or by taking over a job that the configuration names.

use super::adopt;
use super::failure::{Failure, Result};
use super::messages;
use super::read::jobs;
use super::run::Run;
use super::waiter::Pace;
use crate::google::{Job, JobFilter};
use crate::pipeline::config::controls::Strategy;
use crate::pipeline::config::experiments::Target;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::settings::{EXPERIMENTS, GREEN_SUFFIX};
use crate::pipeline::progress::request::Handover;
use crate::pipeline::state::record::Status;
use crate::pipeline::values::problem::{Problem, and_list};

impl Run<'_> {
    /// Waits until `name` is free or, where `may_take` it, held by one running job, which is returned.
    pub async fn await_name(&mut self, name: &str, may_take: impl Fn(&Job) -> bool) -> Result<Option<Job>> {
        loop {
            let holders: Vec<&Job> = self.strangers.namesakes.iter().filter(|job| job.name == name).collect();
            if let Some(holder) = holders.iter().find(|job| !jobs::status(job).is_over() && !may_take(job)) {
                return Err(messages::name_held(self.record, holder).into());
            }
            match holders[..] {
                [] => return Ok(None),
                [holder] if jobs::status(holder) == Status::Running => return Ok(Some(holder.clone())),
                [holder] if jobs::status(holder) == Status::Paused => {
                    return Err(Failure::paused(&format!("{} ({name})", holder.id)));
                }
                [_, _, ..] => {
                    let ids = and_list(holders.iter().map(|job| &job.id));
                    self.waiter.resume(format!(
                        "waiting for all but one of the jobs {ids}, which share the name {name}, to end"
                    ));
                }
                // An update of a draining job would go on draining, and one of a starting job is undocumented.
                [holder] => {
                    self.waiter
                        .resume(format!("waiting for job {}, which has the name {name}, to start or end", holder.id));
                }
            }
            self.waiter.pause(Pace::Urgent).await?;
            self.look(false).await?;
        }
    }

    /// The handover for a pipeline with no live job, and the job that it displaces.
    pub async fn claim(&mut self, spec: &Spec) -> Result<(Handover, Option<Job>)> {
        let (controls, name) = (&spec.controls, spec.settings.name());
        let replacement =
            if let Strategy::Automated(replacement) = controls.strategy { Some(replacement) } else { None };
        // A target is taken over once. Later launches follow the pipeline's own job.
        let target = match controls.target.as_ref().filter(|_| self.record.deployed.0.is_empty()) {
            Some(target) => self.find_target(target).await?,
            None => None,
        };
        let is_target = |job: &Job| target.as_ref().is_some_and(|target| target.id == job.id);
        // A blue-green release may have left the pipeline under its other name, which an upsert cannot reach.
        let is_twin = |job: &&Job| job.name.strip_suffix(GREEN_SUFFIX) == Some(name) && adopt::is_green(job);
        let mut twins = self.strangers.namesakes.iter().filter(is_twin);
        if let Some(twin) = twins.find(|job| !jobs::status(job).is_over() && !is_target(job)) {
            return Err(messages::name_held(self.record, twin).into());
        }
        let holder = self.await_name(name, |job| controls.upsert || is_target(job)).await?;
        Ok(match (holder, target, replacement) {
            (Some(holder), ..) if controls.upsert => (Handover::Upsert(replacement), Some(holder)),
            (Some(holder), ..) => (Handover::Update(replacement), Some(holder)),
            (None, Some(target), Some(replacement)) => {
                (Handover::Rename { job_id: target.id.clone(), replacement }, Some(target))
            }
            (None, ..) => (Handover::Plain, None),
        })
    }

    /// `None` if the target has ended, so that there is nothing left to take over.
    async fn find_target(&mut self, target: &Target) -> Result<Option<Job>> {
        let (Target::Id(given) | Target::Name(given)) = target;
        self.waiter.begin(format!("looking for the job to take over, {given}"));
        let found = match target {
            Target::Id(id) => {
                self.waiter.ask(|| jobs::find(self.google, &self.location, id)).await?.into_iter().collect()
            }
            Target::Name(name) => {
                self.waiter.ask(|| self.google.list_jobs(&self.location, JobFilter::All, Some(name))).await?
            }
        };
        match jobs::foremost(found) {
            Some(job) if jobs::status(&job).is_active() => Ok(Some(job)),
            Some(job) => {
                let cause = format!("Job {} {}, so the new job starts on its own.", job.id, messages::fate(job.state.name()));
                self.warn(format!("The job to take over, {given}, has ended"), cause);
                Ok(None)
            }
            None => Err(Problem::error(EXPERIMENTS, "The job to take over was not found")
                .cause(format!("`{given}` is no job of {} in {}.", self.location.project, self.location.region))
                .fix("Correct the target. If it has served its purpose, put `update_strategy_parallel_job_update` in its place.")
                .into()),
        }
    }
}
