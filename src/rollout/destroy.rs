//! Stops every job of a pipeline.

use super::cloud::Cloud;
use super::failure::Result;
use super::read::jobs;
use super::run::{Outcome, Run};
use super::stop::Late;
use super::waiter::Pace;
use crate::google::{Job, StopRequest};
use crate::pipeline::config::controls::{Controls, Deletion};
use crate::pipeline::plan::summary;
use crate::pipeline::state::record::{Record, Role, Status};

pub async fn destroy(cloud: &Cloud, record: &mut Record, controls: &Controls) -> Outcome {
    let request = match controls.deletion {
        Deletion::Drain => StopRequest::Drain,
        Deletion::Cancel => StopRequest::Cancel,
        Deletion::Abandon => return Outcome::default(),
        Deletion::Prevent => {
            return Outcome { warnings: Vec::new(), failure: Some(summary::prevented(&record.job.name).into()) };
        }
    };
    let mut run = Run::new(cloud, record, None, controls.delete_timeout);
    let mut failure = run.stop_everything(controls, request).await.err();
    if let Some(failure) = &mut failure {
        // After `terraform destroy`, an apply would launch a new job.
        if failure.is_timeout() {
            failure.problem.fix = "Run the same command again to go on waiting.".to_owned();
        }
        run.last_look(failure).await;
    }
    run.outcome(failure)
}

impl Run<'_> {
    /// A job can be replaced while it stops, so this ends only when a look finds nothing left.
    async fn stop_everything(&mut self, controls: &Controls, request: StopRequest) -> Result<()> {
        if !self.record.may_have_launched() {
            // Only an unclear launch puts a record with no job in state, and a tainted one comes without the time.
            self.look(false).await?;
            self.record.unclear_launch_at = Some(self.google.now());
        }
        let mut asked: Vec<String> = Vec::new();
        // The first stop does not wait for the look under other names, which can run during the drain.
        let mut is_wide = false;
        loop {
            self.waiter.resume(format!("looking for the jobs of {}", self.record.job.name));
            // Draining a job that another owner is updating would drain that owner's new job too.
            self.look_until_clear(is_wide, |status| status == Status::Starting).await?;
            let record = &*self.record;
            if record.job.status == Status::Starting && record.has_other(Role::Displaced) {
                // If the takeover fails, the other job is not ours to stop.
                self.waiter.pause(Pace::Steady).await?;
                continue;
            }
            let current = record.job.id.iter().filter(|_| record.job.status.is_active());
            let active: Vec<String> = record.others.iter().map(|other| &other.id).chain(current).cloned().collect();
            let unasked: Vec<String> = active.iter().filter(|id| !asked.contains(id)).cloned().collect();
            let may_be_update = |job: &Job| {
                jobs::status(job) == Status::Starting
                    && jobs::stamp(job).is_none_or(|stamp| stamp.owner == record.owner)
            };
            if unasked.is_empty()
                && !active.is_empty()
                && controls.skip_wait
                && self.strangers.namesakes.iter().any(may_be_update)
            {
                // An outside update can bring a draining job back to life, and nothing would be left to notice.
                self.waiter.pause(Pace::Steady).await?;
                continue;
            }
            if unasked.is_empty() && is_wide && (active.is_empty() || controls.skip_wait) {
                return self
                    .await_end(if controls.skip_wait { &[] } else { &asked }, Late::of(controls))
                    .await
                    .map(drop);
            }
            asked.extend(unasked.iter().cloned());
            match self.request_stop(&unasked, request).await {
                // A replacement cannot be drained while it waits for the old job's drain.
                Err(failure) if failure.is_timeout() && controls.cancel_late_drain => self.cancel_late(&active).await?,
                requested => requested?,
            }
            if is_wide && !controls.skip_wait {
                self.await_end(&std::mem::take(&mut asked), Late::of(controls)).await?;
            }
            is_wide = true;
        }
    }
}
