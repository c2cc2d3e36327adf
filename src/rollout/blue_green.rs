//! The new side of a blue-green release, up to the moment when the old job is drained.

use super::failure::{Failure, Result};
use super::run::Run;
use super::stop::Late;
use crate::google::StopRequest;
use crate::pipeline::config::controls::Strategy;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::state::record::Role;
use crate::pipeline::values::duration::MINUTE;

impl Run<'_> {
    /// Everything that a blue-green candidate must pass before the old job is touched.
    pub async fn prove(&mut self, spec: &Spec, id: &str, old: Option<&String>) -> Result<()> {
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
    pub async fn withdraw(&mut self, spec: &Spec, id: &str, failure: Failure) -> Failure {
        if failure.is_interruption() {
            return failure;
        }
        self.waiter.allow(self.timeout.max(30 * MINUTE));
        let withdrawn = async {
            self.look(false).await?;
            // If the old job has ended meanwhile, the candidate is all that is left.
            let new_side = self.record.others.iter().filter(|other| other.id == id || other.role == Role::Candidate);
            let ids: Vec<String> = new_side.map(|other| other.id.clone()).collect();
            self.request_stop(&ids, StopRequest::Drain).await?;
            self.waiter.allow(self.timeout);
            if !spec.controls.skip_wait {
                self.await_end(&ids, Late::of(&spec.controls)).await?;
            }
            Ok::<(), Failure>(())
        };
        match withdrawn.await {
            Ok(()) if self.record.is_current(id) => failure,
            Ok(()) => failure.adding("The new job was stopped, and the old one was not touched."),
            Err(second) => failure.adding(&format!("The new job has not ended. {}", second.problem.cause)),
        }
    }
}
