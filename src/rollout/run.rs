//! One apply or destroy. Its record is true at every pause, so that it can be saved whenever the run stops.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::cloud::Cloud;
use super::failure::{Failure, Result};
use super::lineage::{self, Strangers};
use super::messages;
use super::read::jobs;
use super::survey::{self, Scope};
use super::waiter::{Pace, Waiter};
use crate::google::{Google, Job, Location};
use crate::pipeline::state::record::{Record, Status};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::{earlier, later};

/// How long a new job may be missing from lists.
pub const LIST_LAG: Duration = Duration::from_secs(60);
/// The time for one last look, after a failure.
const LAST_LOOK: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Outcome {
    pub warnings: Vec<Problem>,
    pub failure: Option<Failure>,
}

pub(super) struct Run<'a> {
    pub waiter: Waiter<'a>,
    pub google: &'a Google,
    pub location: Location,
    pub record: &'a mut Record,
    /// The name that the configuration wants.
    pub name: Option<&'a str>,
    /// What each drain, launch and rollback may take.
    pub timeout: Duration,
    /// As of the last look.
    pub strangers: Strangers,
    pub warnings: Vec<Problem>,
    /// This run has asked the pipeline's job to stop.
    pub has_stopped_job: bool,
    /// This run launches for a pipeline whose job had ended before it began.
    pub is_relaunch: bool,
    /// The Pub/Sub snapshot that this run took or used.
    pub replay_snapshot: Option<String>,
}

impl<'a> Run<'a> {
    pub fn new(cloud: &'a Cloud, record: &'a mut Record, name: Option<&'a str>, timeout: Duration) -> Self {
        Self {
            waiter: cloud.waiter(timeout),
            google: &cloud.google,
            location: survey::location(record),
            record,
            name,
            timeout,
            strangers: Strangers::default(),
            warnings: Vec::new(),
            has_stopped_job: false,
            is_relaunch: false,
            replay_snapshot: None,
        }
    }

    pub fn warn(&mut self, summary: impl Into<String>, cause: impl Into<String>) {
        self.warnings.push(Problem::warning("", summary).cause(cause));
    }

    /// Brings the record's jobs up to date. A wide look also finds jobs of ours under other names.
    pub async fn look(&mut self, is_wide: bool) -> Result<()> {
        let scope = Scope { name: self.name, is_wide, is_shared: false };
        let survey = self.waiter.ask(|| survey::survey(self.waiter.cloud, self.record, scope)).await?;
        self.strangers = lineage::trace(self.record, &survey);
        Ok(())
    }

    /// Looks until no job can still turn out to be ours, and nobody else is replacing our job as `is_contender` sees it.
    pub async fn look_until_clear(&mut self, is_wide: bool, is_contender: fn(Status) -> bool) -> Result<()> {
        loop {
            let began = Instant::now();
            self.look(is_wide).await?;
            // Before its first answer, the service's time is only this machine's.
            let asked_at = earlier(self.google.now(), began.elapsed());
            let record = &*self.record;
            let may_be_ours = record.may_have_launched();
            let contends = |job: &Job| {
                job.name == record.job.name && !record.job.status.is_over() && is_contender(jobs::status(job))
            };
            let unclear = self
                .strangers
                .namesakes
                .iter()
                .find(|job| contends(job) || (may_be_ours && lineage::may_hide_labels(job)));
            let doing = match (unclear, record.unclear_launch_at) {
                (Some(job), _) => format!("waiting to see what becomes of job {} ({})", job.id, job.name),
                (None, Some(sent)) if asked_at < later(sent, LIST_LAG) => {
                    "waiting to see whether an unanswered launch made a job".to_owned()
                }
                _ => {
                    self.record.unclear_launch_at = None;
                    return Ok(());
                }
            };
            self.waiter.resume(doing);
            self.waiter.pause(Pace::Steady).await?;
        }
    }

    /// A drain can end in an outside update, which leaves the pipeline running under another id.
    pub async fn check_nothing_is_active(&mut self, name: &str) -> Result<()> {
        self.look(false).await?;
        let record = &*self.record;
        let has_namesake = self.strangers.namesakes.iter().any(|job| job.name == name);
        match record.job.status.is_active() || !record.others.is_empty() || has_namesake {
            true => {
                Err(Failure::overtaken("A job of this pipeline is active again, so nothing was sought or launched."))
            }
            false => Ok(()),
        }
    }

    /// Reads one job, and notes its state in the record. `None` if it is gone.
    pub async fn poll(&mut self, id: &str) -> Result<Option<Job>> {
        let job = self.waiter.ask(|| jobs::find(self.google, &self.location, id)).await?;
        match &job {
            Some(job) if self.record.is_current(id) => lineage::observe(&mut self.record.job, job),
            None if self.record.is_current(id) => self.record.job.status = Status::Gone,
            // One that was replaced stays, because it leads to its successor.
            Some(job) if jobs::status(job).is_active() || job.replaced_by_job_id.is_some() => {}
            _ => self.record.others.retain(|other| other.id != id),
        }
        Ok(job)
    }

    /// Waits by the service's clock, which only its answers tell.
    pub async fn wait_until(&mut self, time: Timestamp, doing: &str) -> Result<()> {
        if self.google.now() < time {
            self.waiter.begin(doing);
        }
        while self.google.now() < time {
            self.waiter.pause(Pace::Urgent).await?;
            self.waiter.ask(|| self.google.any_job(&self.location)).await?;
        }
        Ok(())
    }

    /// After a failure, learns what runs now if that can be had quickly.
    pub async fn last_look(&mut self, failure: &Failure) {
        let is_unreachable = failure.service_error().is_some_and(|error| error.is_transient());
        if !failure.is_interruption() && !is_unreachable {
            self.waiter.allow(LAST_LOOK);
            if self.look(false).await.is_err() {
                tracing::warn!("the last look at {} failed", self.record.job.name);
            }
        }
    }

    pub fn outcome(self, failure: Option<Failure>) -> Outcome {
        let failure = failure.map(|failure| failure.adding(&messages::situation(self.record)));
        Outcome { warnings: self.warnings, failure }
    }
}
