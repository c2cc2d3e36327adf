//! Brings back the deployed settings after a bad release.

use super::failure::{Cause, Failure, Result};
use super::preflight;
use super::run::Run;
use crate::pipeline::config::controls::{Controls, OnTemplateChange, Strategy};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::plan::planner::{self, Action};
use crate::pipeline::values::problem::Problem;

impl Run<'_> {
    /// Adds to the failure what became of the rollback, if one was called for.
    pub async fn roll_back(&mut self, spec: &Spec, failure: Failure) -> Failure {
        let record = &*self.record;
        let is_left_stopped = self.has_stopped_job && !record.may_be_active() && failure.service_error().is_some();
        let is_called_for = spec.controls.rollback && (matches!(*failure.cause, Cause::BadRelease) || is_left_stopped);
        let old_job_runs = record.unfinished.is_none() && !record.job.status.is_over();
        if !is_called_for
            || old_job_runs
            || record.deployed.0.is_empty()
            || record.deployed == spec.settings && !self.has_other_content()
        {
            return failure;
        }
        if let Some(obstacle) = record.rollback_obstacle(&spec.settings) {
            return failure.adding(&format!(
                "There was no rollback, because the old job cannot be brought back as it was: {obstacle}."
            ));
        }
        match self.restore(&self.previous(spec)).await {
            Ok(()) => failure.adding("The release was rolled back: the previous settings run again."),
            Err(second) => {
                self.last_look(&second).await;
                failure
                    .adding(&format!("The rollback failed too. {}. {}", second.problem.summary, second.problem.cause))
            }
        }
    }

    fn has_other_content(&self) -> bool {
        self.record.running_template() != self.record.deployed_template.as_ref()
    }

    /// The deployed settings, rolled out by the same strategy but with no gate, seek or snapshot.
    fn previous(&self, spec: &Spec) -> Spec {
        let strategy = match &spec.controls.strategy {
            Strategy::DrainAndLaunch { .. } | Strategy::BlueGreen { .. } => Strategy::DrainAndLaunch { replay: None },
            strategy => strategy.clone(),
        };
        let renamed = spec.transform_names.iter().filter(|(_, new)| !new.is_empty());
        Spec {
            settings: self.record.deployed.clone(),
            transform_names: renamed.map(|(old, new)| (new.clone(), old.clone())).collect(),
            controls: Controls {
                strategy,
                upsert: false,
                target: None,
                health: None,
                snapshot_ttl: None,
                on_template_change: OnTemplateChange::Ignore,
                ..spec.controls.clone()
            },
            ..spec.clone()
        }
    }

    async fn restore(&mut self, previous: &Spec) -> Result<()> {
        self.waiter.allow(self.timeout);
        self.waiter.begin(format!("rolling {} back", self.record.job.name));
        let checked = self.waiter.bound(preflight::at_apply(self.waiter.cloud, &self.location, previous)).await?;
        let hash = checked.template.as_ref().and_then(|template| template.hash.clone());
        self.record.template_now = hash.or(self.record.template_now.take());
        if let Some(obstacle) = self.record.rollback_obstacle(&previous.settings) {
            let cause = format!("The old job cannot be brought back as it was: {obstacle}.");
            return Err(Problem::error("", "Nothing was launched").cause(cause).into());
        }
        let planned = match planner::plan(self.record, previous).action {
            action if action.launches() => action,
            _ => Action::of(&previous.controls.strategy),
        };
        // The replay target counts as unused again, so that the mended release seeks to it.
        let replay = self.record.replayed.clone();
        let snapshot = self.replay_snapshot.take();
        let restored = self.converge(previous, planned, checked.template.as_deref(), replay).await;
        self.replay_snapshot = snapshot;
        restored
    }
}
