//! Everything between a launch and a finished rollout. A resumed rollout enters here, so each step may run twice.

use super::drift;
use super::failure::{Failure, Result};
use super::messages;
use super::read::jobs;
use super::read::templates::Template;
use super::run::Run;
use super::waiter::Pace;
use crate::google::{Job, JobState, JobType, StopRequest};
use crate::pipeline::config::controls::Strategy;
use crate::pipeline::config::experiments::Replacement;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::fields;
use crate::pipeline::job::mode::Mode;
use crate::pipeline::state::record::{Role, Status};
use crate::pipeline::values::problem::{Problem, and_list};

impl Run<'_> {
    /// `may_inherit` says that the job may have the in-flight settings of the one before it.
    pub async fn finish(
        &mut self,
        spec: &Spec,
        id: &str,
        template: Option<&Template>,
        may_inherit: bool,
    ) -> Result<()> {
        let controls = &spec.controls;
        let is_candidate = self.record.other(id).is_some_and(|other| other.role == Role::Candidate);
        let retiring = self.record.others.iter().filter(|other| matches!(other.role, Role::Retiring | Role::Displaced));
        let old: Vec<String> =
            retiring.map(|other| &other.id).chain(&self.record.job.id).filter(|old| *old != id).cloned().collect();
        let only_waits = !is_candidate && controls.health.is_none() && !spec.settings.has_in_flight_only_settings();
        let has_to_reset = may_inherit && fields::in_flight().any(|(field, _)| self.may_be_stale(field, spec));
        let only_waits = only_waits && !has_to_reset && controls.replay().is_none();
        self.record.awaited = only_waits.then(|| spec.settings.clone());
        let predecessor = self.record.deployed_job.clone();

        let stops_first = matches!(controls.strategy, Strategy::Automated(Replacement::StopFirst { .. }));
        let leaves_during_drain = old.last().filter(|_| stops_first && controls.skip_wait && only_waits);
        if is_candidate {
            if let Err(failure) = self.prove(spec, id, old.last()).await {
                return Err(self.withdraw(spec, id, failure).await);
            }
            self.waiter.allow(self.timeout);
            if !self.record.job.status.is_over() {
                self.request_stop(&old, StopRequest::Drain).await?;
            }
            self.promote(spec, id).await?;
            self.describe(spec, id, template).await?;
        } else if let Some(job) = self.await_start(spec, id, leaves_during_drain).await? {
            self.promote(spec, id).await?;
            self.describe(spec, id, template).await?;
            self.rescale_new(spec, id, self.record.has_streaming_engine() && may_inherit).await?;
            let mut working_since = job.state_time;
            if stops_first && controls.health.is_some() {
                let ended = self.await_handover(spec, id, &old).await?;
                working_since = ended.iter().map(|job| job.state_time).chain([working_since]).max().flatten();
            }
            self.health_gate(spec, id, working_since).await?;
        } else {
            self.promote(spec, id).await?;
            self.record.scaled_at = Some(self.google.now());
        }
        self.retire_candidates(spec).await?;
        if !controls.skip_wait {
            let ended = self.await_handover(spec, id, &old).await?;
            self.report_cancelled(spec, &ended);
        }
        self.delete_replay_snapshots(spec, predecessor.iter().chain(&old).cloned().collect()).await?;
        self.record.confirm(spec.settings.clone());
        Ok(())
    }

    /// `None` if `draining` began to stop while the new job waits for it.
    pub async fn await_start(&mut self, spec: &Spec, id: &str, draining: Option<&String>) -> Result<Option<Job>> {
        self.waiter.begin(format!("waiting for job {id} to start"));
        loop {
            // A job that was just launched can be unknown for a moment.
            match self.poll(id).await? {
                Some(job) if job.job_type == JobType::Batch => return Err(self.batch_job(&job)),
                Some(job) if jobs::status(&job) == Status::Running => return Ok(Some(job)),
                Some(job) if jobs::status(&job) != Status::Starting => {
                    return Err(self.lost_job(spec, &job, "did not start").await);
                }
                _ => {}
            }
            if let Some(old) = draining
                && self.poll(old).await?.is_some_and(|old| jobs::status(&old) == Status::Stopping)
            {
                return Ok(None);
            }
            self.waiter.pause(Pace::Urgent).await?;
        }
    }

    /// Makes the new job the current one.
    async fn promote(&mut self, spec: &Spec, id: &str) -> Result<()> {
        // A killed run may have relaunched under another name, with a job that was unlisted or unlabelled until now.
        if self.is_relaunch {
            self.waiter.cloud.regions.outdate_owners(&self.location);
        }
        self.look(self.is_relaunch).await?;
        if self.record.is_current(id) {
            return Ok(());
        }
        self.require_running(spec, id).await?;
        Err(Failure::overtaken(format!("Job {id} runs, but another job took the pipeline over at the same time.")))
    }

    pub async fn require_running(&mut self, spec: &Spec, id: &str) -> Result<()> {
        match self.poll(id).await? {
            Some(job) if jobs::status(&job) == Status::Running || job.state == JobState::Unknown => Ok(()),
            job => {
                let job = job.unwrap_or_else(|| Job { id: id.to_owned(), ..Job::default() });
                Err(self.lost_job(spec, &job, "did not keep running").await)
            }
        }
    }

    async fn lost_job(&self, spec: &Spec, job: &Job, what: &str) -> Failure {
        let quoted = jobs::quote_errors(self.google, &self.location, &job.id, |text| spec.redact(text));
        let errors = self.waiter.bound(quoted).await.unwrap_or_default();
        let problem = Problem::error("", format!("The new job of {} {what}", spec.settings.name())).cause(format!(
            "Job {} {}.\n{}{errors}",
            job.id,
            messages::fate(job.state.name()),
            self.record.console_url(&job.id)
        ));
        // A job that someone stopped or replaced on purpose is no reason to roll back.
        match job.state {
            JobState::Failed | JobState::Done => Failure::bad_release(problem),
            _ => problem.into(),
        }
    }

    fn batch_job(&self, job: &Job) -> Failure {
        Problem::error("", "The template made a batch job")
            .cause(format!(
                "Job {} is a batch job, which can be neither updated nor drained.\n{}",
                job.id,
                self.record.console_url(&job.id)
            ))
            .fix("Choose a streaming template. The batch job runs to its end unless you cancel it.")
            .into()
    }

    /// Notes what is in effect, and warns where that is not what was asked for.
    async fn describe(&mut self, spec: &Spec, id: &str, template: Option<&Template>) -> Result<()> {
        let described = self.waiter.bound(jobs::describe(self.google, &self.location, id)).await?;
        let described = described.as_ref().map(jobs::readback).unwrap_or_default();
        let metadata = template.and_then(|template| template.metadata.as_ref());
        let job = &mut self.record.job;
        job.default_mode = metadata.map(|metadata| metadata.default_mode.unwrap_or(Mode::ExactlyOnce));
        job.mode = spec.settings.mode();
        job.engine_by_default = metadata.is_some_and(|metadata| metadata.streaming_engine);
        let is_implied = job.engine_by_default || matches!(spec.controls.strategy, Strategy::Automated(_));
        job.streaming_engine = spec.settings.streaming_engine().or(is_implied.then_some(true));
        drift::note_description(job, &described);
        // A job that has it although it was refused would be replaced by every plan, to no effect.
        job.streaming_engine = spec.settings.streaming_engine().or(job.streaming_engine);
        self.record.scaling_seen.0.extend(drift::launch_scaling(&described).0);
        self.record.scaled_at = Some(self.google.now());
        let place = spec.settings.place(&self.record.project, &self.record.region);
        let disagreements = described.disagreements(&spec.settings, place);
        if !disagreements.is_empty() {
            let reported = and_list(disagreements.iter().map(|(key, value)| format!("`{key}` as `{value}`")));
            let cause = format!("Job {id} reports {reported}. A template can fix a setting when it is built.");
            self.warn(format!("Job {} does not have all the settings asked for", spec.settings.name()), cause);
        }
        Ok(())
    }
}
