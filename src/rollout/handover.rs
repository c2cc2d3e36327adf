//! Sees the jobs beside the current one to their end.

use super::failure::Result;
use super::messages;
use super::read::jobs;
use super::run::Run;
use super::stop::Late;
use super::waiter::Pace;
use crate::google::{Job, JobState, StopRequest};
use crate::pipeline::config::controls::Strategy;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::state::record::Role;
use crate::pipeline::values::problem::and_list;

impl Run<'_> {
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
    pub async fn await_handover(&mut self, spec: &Spec, id: &str, old: &[String]) -> Result<Vec<Job>> {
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
                        let is_ending = jobs::status(&job).is_over();
                        self.waiter.pause(if is_ending { Pace::Urgent } else { Pace::Steady }).await?;
                    }
                    job => break job,
                }
            };
            self.record.others.retain(|other| other.id != *old);
            ended.extend(last);
        }
        Ok(ended)
    }

    pub fn report_cancelled(&mut self, spec: &Spec, ended: &[Job]) {
        let Strategy::Automated(replacement) = spec.controls.strategy else { return };
        for job in ended.iter().filter(|job| matches!(job.state, JobState::Cancelled | JobState::Failed)) {
            let summary = match replacement.limit().filter(|limit| limit.cancels() && job.state == JobState::Cancelled)
            {
                Some(_) => format!("The old job of {} was cancelled at the stop limit", job.name),
                None => format!("The old job of {} {}", job.name, messages::fate(job.state.name())),
            };
            let link = self.record.console_url(&job.id);
            self.warn(
                summary,
                format!("Job {} did not finish its drain, so data in flight may be lost.\n{link}", job.id),
            );
        }
    }
}
