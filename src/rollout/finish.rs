//! Everything between a launch and a finished rollout. A resumed rollout enters here, so each step may run twice.

use super::failure::{Failure, Result};
use super::run::Run;
use super::stop::Late;
use super::templates::Template;
use super::waiter::Pace;
use super::{drift, jobs, words};
use crate::google::{self, Job, JobState, JobType, StopRequest};
use crate::pipeline::controls::Strategy;
use crate::pipeline::experiments::Replacement;
use crate::pipeline::fields::{self, Field};
use crate::pipeline::problem::{Problem, and_list};
use crate::pipeline::record::{Role, Status};
use crate::pipeline::request;
use crate::pipeline::spec::Spec;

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
            self.request_stop(&old, StopRequest::Drain).await?;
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

    /// Everything that a blue-green candidate must pass before the old job is touched.
    async fn prove(&mut self, spec: &Spec, id: &str, old: Option<&String>) -> Result<()> {
        let started = self.await_start(spec, id, None).await?.and_then(|job| job.state_time);
        self.send_rescale(spec, id, |field| field.is_in_flight_only() && spec.settings.get(field.name).is_some())
            .await?;
        self.health_gate(spec, id, started).await?;
        if let (Strategy::BlueGreen { window }, Some(old)) = (&spec.controls.strategy, old)
            && self.watermark_gate(spec, id, old, started, *window).await?
        {
            self.take_snapshot(spec, old).await?;
            self.require_running(spec, id).await?;
        }
        Ok(())
    }

    /// Drains a candidate that failed, and leaves the old job as it is.
    async fn withdraw(&mut self, spec: &Spec, id: &str, failure: Failure) -> Failure {
        if failure.is_interruption() {
            return failure;
        }
        self.waiter.allow(self.timeout.max(30 * crate::pipeline::duration::MINUTE));
        let withdrawn = async {
            self.look(false).await?;
            // If the old job has ended meanwhile, the candidate is all that is left.
            if self.record.other(id).is_some() {
                self.request_stop(&[id.to_owned()], StopRequest::Drain).await?;
                self.waiter.allow(self.timeout);
                if !spec.controls.skip_wait {
                    self.await_end(&[id.to_owned()], Late::of(&spec.controls)).await?;
                }
            }
            Ok::<(), Failure>(())
        };
        match withdrawn.await {
            Ok(()) if self.record.is_current(id) => failure,
            Ok(()) => failure.adding("The new job was stopped, and the old one was not touched."),
            Err(second) => failure.adding(&format!("The new job has not ended. {}", second.problem.cause)),
        }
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
        self.look(false).await?;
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
            words::fate(job.state.name()),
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
        job.default_mode =
            metadata.map(|metadata| metadata.default_mode.unwrap_or(crate::pipeline::experiments::Mode::ExactlyOnce));
        job.mode = spec.settings.mode();
        job.engine_by_default = metadata.is_some_and(|metadata| metadata.streaming_engine);
        let is_implied = job.engine_by_default || matches!(spec.controls.strategy, Strategy::Automated(_));
        job.streaming_engine = spec.settings.streaming_engine().or(is_implied.then_some(true));
        drift::note_description(job, &described);
        // A job that has it although it was refused would be replaced by every plan, to no effect.
        job.streaming_engine = spec.settings.streaming_engine().or(job.streaming_engine);
        self.record.scaling_seen.0.extend(drift::launch_scaling(&described).0);
        self.record.scaled_at = Some(self.google.now());
        let disagreements = described.disagreements(&spec.settings);
        if !disagreements.is_empty() {
            let reported = and_list(disagreements.iter().map(|(key, value)| format!("`{key}` as `{value}`")));
            let cause = format!("Job {id} reports {reported}. A template can fix a setting when it is built.");
            self.warn(format!("Job {} does not have all the settings asked for", spec.settings.name()), cause);
        }
        Ok(())
    }

    /// Whether an earlier in-flight update may have left `field` at another value than `spec` wants.
    fn may_be_stale(&self, field: &Field, spec: &Spec) -> bool {
        let record = &self.record;
        let before = record.drift.get(field.name).map_or(record.deployed.get(field.name), Option::as_deref);
        record.has_streaming_engine() && before != spec.settings.get(field.name)
    }

    async fn rescale_new(&mut self, spec: &Spec, id: &str, may_inherit: bool) -> Result<()> {
        let is_set = |field: &Field| spec.settings.get(field.name).is_some();
        let stale: Vec<&str> = fields::in_flight()
            .filter(|(field, _)| self.may_be_stale(field, spec))
            .map(|(field, _)| field.name)
            .collect();
        let select = |field: &Field| match may_inherit {
            true => is_set(field) || stale.contains(&field.name),
            false => is_set(field) && field.is_in_flight_only(),
        };
        let is_precaution = !fields::in_flight().any(|(field, _)| field.is_in_flight_only() && select(field));
        match self.send_rescale(spec, id, select).await {
            // The launch carried `max_workers`. Only an earlier in-flight update could override it, and drift shows that.
            Err(failure) if is_precaution && failure.service_error().is_some_and(google::Error::is_denied) => Ok(()),
            sent => sent,
        }
    }

    pub async fn send_rescale(&mut self, spec: &Spec, id: &str, select: impl Fn(&Field) -> bool) -> Result<()> {
        let rescale = request::rescale(&spec.settings, &select);
        if rescale.mask.is_empty() {
            return Ok(());
        }
        self.waiter.begin(format!("updating job {id} in flight"));
        let sent = self
            .waiter
            .ask(|| self.google.update_in_flight(&self.location, id, &rescale.mask, rescale.values.clone()))
            .await;
        if sent.as_ref().is_err_and(|failure| failure.service_error().is_some()) {
            self.require_running(spec, id).await?;
        }
        sent?;
        self.record.scaled_at = Some(self.google.now());
        self.record.scaling_seen.0.retain(|name, _| !fields::named(name).is_some_and(&select));
        Ok(())
    }

    /// Drains jobs of ours that nothing else will stop.
    pub async fn retire_candidates(&mut self, spec: &Spec) -> Result<()> {
        let candidates = self.record.others.iter().filter(|other| other.role == Role::Candidate);
        let ids: Vec<String> = candidates.map(|other| other.id.clone()).collect();
        if ids.is_empty() {
            return Ok(());
        }
        self.request_stop(&ids, StopRequest::Drain).await?;
        let cause =
            format!("Job {} was launched by an earlier run that was cut short, and is not wanted.", and_list(&ids));
        self.warn(format!("A leftover job of {} was drained", self.record.job.name), cause);
        if !spec.controls.skip_wait {
            self.await_end(&ids, Late::of(&spec.controls)).await?;
        }
        Ok(())
    }

    /// Waits for the old jobs to end, as long as the new one runs.
    async fn await_handover(&mut self, spec: &Spec, id: &str, old: &[String]) -> Result<Vec<Job>> {
        let mut ended = Vec::new();
        for old in old {
            self.waiter.begin(format!("waiting for job {old} to hand over to job {id}"));
            let last = loop {
                match self.poll(old).await? {
                    Some(job) if jobs::status(&job).is_active() => {
                        self.require_running(spec, id).await?;
                        // The service runs its own drains, and has its own limit for them.
                        if !matches!(spec.controls.strategy, Strategy::Automated(_)) && jobs::status(&job).is_over() {
                            let ended = self.await_end(&[job.id], Late::of(&spec.controls)).await?;
                            self.require_running(spec, id).await?;
                            break ended.into_iter().next();
                        }
                        self.waiter.pause(Pace::Steady).await?;
                    }
                    job => break job,
                }
            };
            self.record.others.retain(|other| other.id != *old);
            ended.extend(last);
        }
        Ok(ended)
    }

    fn report_cancelled(&mut self, spec: &Spec, ended: &[Job]) {
        let Strategy::Automated(replacement) = spec.controls.strategy else { return };
        for job in ended.iter().filter(|job| matches!(job.state, JobState::Cancelled | JobState::Failed)) {
            let summary = match replacement.limit().filter(|limit| limit.cancels() && job.state == JobState::Cancelled)
            {
                Some(_) => format!("The old job of {} was cancelled at the stop limit", job.name),
                None => format!("The old job of {} {}", job.name, words::fate(job.state.name())),
            };
            let link = self.record.console_url(&job.id);
            self.warn(
                summary,
                format!("Job {} did not finish its drain, so data in flight may be lost.\n{link}", job.id),
            );
        }
    }
}
