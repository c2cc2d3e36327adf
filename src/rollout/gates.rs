//! Holds a rollout until the new job has proved itself.

use std::time::Duration;

use jiff::Timestamp;

use super::failure::{Failure, Result};
use super::read::jobs;
use super::read::metrics;
use super::run::Run;
use super::waiter::Pace;
use crate::google::Sample;
use crate::pipeline::config::controls::{Health, METRIC_PATIENCE};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::plan::planner::Action;
use crate::pipeline::progress::gates::{self, Reading, Verdict, WATERMARK_AGE};
use crate::pipeline::values::duration::{HOUR, show};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::{earlier, later, show_time};

impl Run<'_> {
    /// A gate that may not read its metrics can never open, which is best known before the launch.
    pub async fn check_gate_access(&mut self, spec: &Spec, action: Action) -> Result<()> {
        let has_limits = spec.controls.health.as_ref().is_some_and(|health| !gates::limits(health).is_empty());
        if has_limits || action == Action::BlueGreen {
            self.waiter.begin("checking that the job's metrics can be read");
            let id = self.record.job.id.as_deref().unwrap_or("none");
            self.series(id, WATERMARK_AGE, self.google.now()).await?;
        }
        Ok(())
    }

    async fn series(&self, id: &str, metric: &str, start: Timestamp) -> Result<Vec<Vec<Sample>>> {
        self.waiter.ask(|| metrics::series(self.google, &self.location.project, id, metric, start)).await
    }

    async fn newest(&self, id: &str, metric: &str) -> Result<Option<Reading>> {
        self.waiter.ask(|| metrics::newest(self.google, &self.location.project, id, metric)).await
    }

    pub async fn health_gate(&mut self, spec: &Spec, id: &str, since: Option<Timestamp>) -> Result<()> {
        let Some(health) = &spec.controls.health else { return Ok(()) };
        let end = later(since.unwrap_or_else(|| self.google.now()), health.period);
        self.waiter.begin(format!("watching the health of job {id} for {}", show(health.period)));
        loop {
            // The time is taken first, so that the job is seen to run after the period and not just before its end.
            let now = self.google.now();
            self.require_running(spec, id).await?;
            if let Some(fault) = self.excess_errors(spec, health, id).await? {
                return Err(self.unhealthy(spec, id, &fault));
            }
            if now >= end {
                let mut missing = None;
                for limit in gates::limits(health) {
                    match limit.judge(self.newest(id, limit.metric).await?, end) {
                        Verdict::Pass => {}
                        Verdict::Fail(why) => return Err(self.unhealthy(spec, id, &format!("{why}."))),
                        Verdict::Missing => missing = Some(limit.missing()),
                    }
                }
                match missing {
                    None => return Ok(()),
                    Some(why) if now >= later(end, METRIC_PATIENCE) => {
                        return Err(self.unhealthy(spec, id, &format!("{why}.")));
                    }
                    Some(_) => {}
                }
            }
            let is_near_end = later(now, 2 * Pace::Slow.longest_pause()) >= end && now < end;
            self.waiter.pause(if is_near_end { Pace::Urgent } else { Pace::Slow }).await?;
        }
    }

    async fn excess_errors(&self, spec: &Spec, health: &Health, id: &str) -> Result<Option<String>> {
        let Some(most) = health.max_errors else { return Ok(None) };
        if self.waiter.ask(|| self.google.count_error_messages(&self.location, id, most.saturating_add(1))).await?
            <= most
        {
            return Ok(None);
        }
        let quoted =
            self.waiter.bound(jobs::quote_errors(self.google, &self.location, id, |text| spec.redact(text))).await?;
        Ok(Some(format!("it logged more errors than `max_errors` of {most}.{quoted}")))
    }

    fn unhealthy(&self, spec: &Spec, id: &str, why: &str) -> Failure {
        let problem = Problem::error("", format!("The new job of {} failed its health gate", spec.settings.name()));
        Failure::bad_release(problem.cause(format!("Job {id} runs, but {why}\n\n{}", self.record.console_url(id))))
    }

    /// Waits until both jobs have passed the first window that the new one sees whole. False if the old job ends first.
    pub async fn watermark_gate(
        &mut self,
        spec: &Spec,
        new: &str,
        old: &str,
        started: Option<Timestamp>,
        window: Duration,
    ) -> Result<bool> {
        self.waiter.begin(format!("waiting for the first watermark of job {new}"));
        let mut target = None;
        loop {
            self.require_running(spec, new).await?;
            if self.poll(old).await?.is_none_or(|old| jobs::status(&old).is_over()) {
                return Ok(false);
            }
            if target.is_none() {
                // RUNNING comes before workers start, so only a sample shows that the job is reading.
                let series = self
                    .series(new, WATERMARK_AGE, earlier(self.google.now(), HOUR).max(started.unwrap_or_default()))
                    .await?;
                let first = series.iter().filter_map(|samples| samples.first()).map(|sample| sample.time).min();
                target = first.map(|time| gates::first_complete_window_end(time, window));
                if let Some(time) = target {
                    self.waiter.begin(format!(
                        "waiting for the watermarks of job {old} and job {new} to pass {}",
                        show_time(time)
                    ));
                }
            }
            if let Some(target) = target.filter(|target| self.google.now() >= *target) {
                let (old_age, new_age) =
                    tokio::try_join!(self.newest(old, WATERMARK_AGE), self.newest(new, WATERMARK_AGE))?;
                if [old_age, new_age]
                    .into_iter()
                    .all(|age| age.and_then(gates::watermark).is_some_and(|mark| mark >= target))
                {
                    return Ok(true);
                }
            }
            self.waiter.pause(Pace::Slow).await?;
        }
    }
}
