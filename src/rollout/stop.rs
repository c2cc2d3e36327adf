//! Stops jobs and waits for their end.

use jiff::Timestamp;

use super::failure::Result;
use super::read::jobs;
use super::run::Run;
use super::waiter::Pace;
use crate::google::{Job, JobState, StopRequest};
use crate::pipeline::config::controls::Controls;
use crate::pipeline::state::record::{Role, Status};
use crate::pipeline::values::duration::MINUTE;
use crate::pipeline::values::problem::and_list;

/// The service's words for a request that a young job will take later.
pub const NOT_READY: &str = "not yet ready";

/// What a drain gets when it is late. Only an argument that the user wrote can lead to a cancel.
#[derive(Clone, Copy, PartialEq)]
pub enum Late {
    Fail,
    CancelAtTimeout,
    CancelAt(Timestamp),
}

impl Late {
    pub fn of(controls: &Controls) -> Self {
        if controls.cancel_late_drain { Self::CancelAtTimeout } else { Self::Fail }
    }
}

impl Run<'_> {
    /// Returns once each job has taken the request or is past needing it. A job that is not ready is asked again.
    pub async fn request_stop(&mut self, ids: &[String], request: StopRequest) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let verb = if request == StopRequest::Drain { "drain" } else { "cancel" };
        self.waiter.begin(format!("asking job {} to {verb}", and_list(ids)));
        let mut waiting: Vec<&String> = ids.iter().collect();
        loop {
            for id in std::mem::take(&mut waiting) {
                if !self.try_stop(id, request).await? {
                    waiting.push(id);
                }
            }
            if waiting.is_empty() {
                return Ok(());
            }
            self.waiter.pause(Pace::Steady).await?;
        }
    }

    async fn try_stop(&mut self, id: &str, request: StopRequest) -> Result<bool> {
        let Err(failure) = self.waiter.ask(|| self.google.request_state(&self.location, id, request)).await else {
            self.note_stopping(id, request);
            return Ok(true);
        };
        let Some(error) = failure.service_error().filter(|error| matches!(error.code(), Some(400 | 404))) else {
            return Err(failure);
        };
        let will_pass = [NOT_READY, "snapshot"].iter().any(|words| error.mentions(words));
        match self.poll(id).await?.as_ref().map_or(Status::Gone, jobs::status) {
            Status::Ended | Status::Gone => Ok(true),
            Status::Stopping if request == StopRequest::Drain => Ok(true),
            Status::Starting => Ok(false),
            _ if will_pass => Ok(false),
            _ => Err(failure),
        }
    }

    fn note_stopping(&mut self, id: &str, request: StopRequest) {
        self.waiter.commit();
        if self.record.is_current(id) && !self.record.job.status.is_over() {
            let state = if request == StopRequest::Drain { JobState::Draining } else { JobState::Cancelling };
            let job = &mut self.record.job;
            (job.status, job.state, job.since) = (Status::Stopping, state.name().to_owned(), Some(self.google.now()));
            self.has_stopped_job = true;
        }
        for other in self.record.others.iter_mut().filter(|other| other.id == id && other.role != Role::Displaced) {
            other.role = Role::Retiring;
        }
    }

    /// Returns the jobs as they ended.
    pub async fn await_end(&mut self, ids: &[String], late: Late) -> Result<Vec<Job>> {
        let (mut active, mut ended) = (ids.to_vec(), Vec::new());
        let cancel_at = if let Late::CancelAt(time) = late { Some(time) } else { None };
        match self.watch_end(&mut active, &mut ended, cancel_at).await {
            Err(failure) if !(failure.is_timeout() && late == Late::CancelAtTimeout) => return Err(failure),
            _ if active.is_empty() => return Ok(ended),
            _ => self.cancel_late(&active).await?,
        }
        self.watch_end(&mut active, &mut ended, None).await?;
        Ok(ended)
    }

    async fn watch_end(
        &mut self,
        active: &mut Vec<String>,
        ended: &mut Vec<Job>,
        until: Option<Timestamp>,
    ) -> Result<()> {
        if active.is_empty() {
            return Ok(());
        }
        self.waiter.begin(format!("waiting for job {} to end", and_list(active.iter())));
        loop {
            for id in active.clone() {
                let job = self.poll(&id).await?;
                if !job.as_ref().is_some_and(|job| jobs::status(job).is_active()) {
                    active.retain(|other| *other != id);
                    ended.extend(job);
                }
            }
            if active.is_empty() || until.is_some_and(|time| self.google.now() >= time) {
                return Ok(());
            }
            self.waiter.pause(Pace::Urgent).await?;
        }
    }

    pub async fn cancel_late(&mut self, ids: &[String]) -> Result<()> {
        // A short timeout bounds the drain, and must still leave time for the cancel that it leads to.
        self.waiter.allow(self.timeout.max(10 * MINUTE));
        self.request_stop(ids, StopRequest::Cancel).await?;
        let cause = format!(
            "Job {} did not drain in time, and was cancelled as the configuration asks. Data in flight may be lost.",
            and_list(ids)
        );
        self.warn(format!("A late drain of {} was cancelled", self.record.job.name), cause);
        Ok(())
    }
}
