//! Each strategy, as a sequence of the shared steps.

use super::failure::Result;
use super::launch::Order;
use super::read::jobs;
use super::read::templates::Template;
use super::run::Run;
use super::snapshot;
use super::stop::Late;
use crate::google::{JobState, Snapshot, SnapshotRequest, SnapshotState, StopRequest};
use crate::pipeline::config::controls::Strategy;
use crate::pipeline::config::experiments::{OVERLAP, Replacement};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::plan::planner::{self, Action};
use crate::pipeline::progress::request::Handover;
use crate::pipeline::state::record::{Other, Role};
use crate::pipeline::values::duration::{HOUR, show};
use crate::pipeline::values::time::later;

const INCOMPATIBLE: &str = "The new job is not compatible with";
const SNAPSHOT_DESCRIPTION: &str = "Taken by Terraform before a rollout";

impl Run<'_> {
    /// `replay` is the mark that the new job carries unless it seeks to a new target.
    pub async fn release(
        &mut self,
        spec: &Spec,
        action: Action,
        template: Option<&Template>,
        replay: Option<String>,
    ) -> Result<()> {
        let name = planner::launch_name(self.record, spec, action);
        let mut order = Order { spec, template, name, handover: Handover::Plain, blue_green: false, replay };
        self.check_gate_access(spec, action).await?;
        let Some(old) = self.record.job.id.clone().filter(|_| action != Action::Create) else {
            return self.launch_afresh(order).await;
        };
        if order.name != self.record.job.name {
            self.await_name(&order.name, |_| false).await?;
        }
        match (action, &spec.controls.strategy) {
            (Action::InPlace, _) => self.update_in_place(order, old).await,
            (Action::StopAndReplace | Action::ParallelReplace, &Strategy::Automated(replacement)) => {
                order.handover = match order.name == self.record.job.name {
                    true => Handover::Update(Some(replacement)),
                    false => Handover::Rename { job_id: old.clone(), replacement },
                };
                self.take_snapshot(spec, &old).await?;
                self.replace(order, old).await
            }
            (Action::BlueGreen, _) => self.launch_and_finish(&Order { blue_green: true, ..order }).await,
            _ => self.drain_and_launch(order, old, None).await,
        }
    }

    async fn launch_and_finish(&mut self, order: &Order<'_>) -> Result<()> {
        let id = Box::pin(self.launch(order)).await?;
        Box::pin(self.finish(order.spec, &id, order.template, order.handover != Handover::Plain)).await
    }

    async fn launch_afresh(&mut self, mut order: Order<'_>) -> Result<()> {
        self.is_relaunch = self.record.job.id.is_some();
        let (handover, displaced) = self.claim(order.spec).await?;
        let Some(old) = displaced else {
            if let Some(seek) = self.prepare_replay(&mut order, None).await? {
                self.rehearse(&order).await?;
                self.seek(&seek, &mut order).await?;
            }
            return self.launch_and_finish(&order).await;
        };
        // An update in place cannot turn Streaming Engine off, so the launch has to know that it is on.
        if let Ok(described) = self.waiter.bound(jobs::describe(self.google, &self.location, &old.id)).await? {
            self.record.job.streaming_engine = jobs::readback(&described).streaming_engine;
        }
        let cause = format!("Job {} ({}) is the one that the configuration says to replace.", old.id, old.name);
        self.warn(format!("Taking over job {}", old.name), cause);
        self.record.others.push(Other { id: old.id.clone(), role: Role::Displaced, release: None });
        self.replace(Order { handover, ..order }, old.id).await
    }

    async fn update_in_place(&mut self, order: Order<'_>, old: String) -> Result<()> {
        let order = Order { handover: Handover::Update(None), ..order };
        let may_drain = order.spec.controls.strategy == Strategy::InPlace { drain_if_incompatible: true };
        let failure = match self.launch_and_finish(&order).await {
            Err(failure) if may_drain && failure.mentions(INCOMPATIBLE) && self.record.is_current(&old) => failure,
            updated => return updated,
        };
        self.warn(
            format!("The update of {} was incompatible, so the job was drained and launched anew", order.name),
            format!("The new job starts without the old one's state. {}", failure.problem.cause),
        );
        self.waiter.allow(self.timeout);
        self.drain_and_launch(order, old, None).await
    }

    async fn replace(&mut self, order: Order<'_>, old: String) -> Result<()> {
        let failure = match self.launch_and_finish(&order).await {
            Err(failure) if failure.mentions(&format!("requires you to set the {OVERLAP}")) => failure,
            replaced => return replaced,
        };
        // Google's guides disagree on whether a stop-and-replace may change the name. If not, we run the same steps.
        let Handover::Rename { replacement: Replacement::StopFirst { limit, .. }, .. } = order.handover else {
            return Err(failure);
        };
        self.warn(
            format!("Dataflow refused a stop-and-replace under the new name {}", order.name),
            "The provider drained the old job and launched the new one instead, so the pause included the start.",
        );
        self.drain_and_launch(order, old, limit.cancels().then_some(limit.after)).await
    }

    async fn drain_and_launch(
        &mut self,
        order: Order<'_>,
        old: String,
        cancel_after: Option<std::time::Duration>,
    ) -> Result<()> {
        let (spec, mut order) = (order.spec, Order { handover: Handover::Plain, ..order });
        self.rehearse(&order).await?;
        let seek = self.prepare_replay(&mut order, Some(&old)).await?;
        self.take_snapshot(spec, &old).await?;
        if let Some(seek) = &seek {
            self.snapshot_subscription(seek).await?;
        }
        self.waiter.allow(self.timeout);
        let old = [old];
        self.request_stop(&old, StopRequest::Drain).await?;
        let late =
            cancel_after.map_or(Late::of(&spec.controls), |limit| Late::CancelAt(later(self.google.now(), limit)));
        for job in self.await_end(&old, late).await?.iter().filter(|job| job.state == JobState::Failed) {
            let cause =
                format!("Job {} failed, so data in flight may be lost.\n{}", job.id, self.record.console_url(&job.id));
            self.warn(format!("The drain of {} did not finish", job.name), cause);
        }
        self.waiter.allow(self.timeout);
        match &seek {
            Some(seek) => self.seek(seek, &mut order).await?,
            None => self.check_nothing_is_active(&order.name).await?,
        }
        self.launch_and_finish(&order).await
    }

    /// A rollout that is resumed or retried reuses its snapshot.
    pub async fn take_snapshot(&mut self, spec: &Spec, job_id: &str) -> Result<()> {
        let Some(ttl) = spec.controls.snapshot_ttl else { return Ok(()) };
        let description = Some(SNAPSHOT_DESCRIPTION.to_owned());
        let is_usable = |snapshot: &Snapshot| {
            let is_recent = |taken| self.google.now() < later(taken, HOUR.min(ttl / 2));
            snapshot.description == description
                && match snapshot.state {
                    SnapshotState::Ready => snapshot.create_time.is_some_and(is_recent),
                    state => matches!(state, SnapshotState::Pending | SnapshotState::Running),
                }
        };
        self.waiter.begin(format!("looking for a snapshot of job {job_id}"));
        let earlier = self.waiter.ask(|| self.google.list_snapshots(&self.location, job_id)).await?;
        let taken = match earlier.into_iter().find(is_usable) {
            Some(snapshot) => snapshot,
            None => {
                let request = SnapshotRequest { ttl: Some(ttl), snapshot_sources: false, description };
                snapshot::start(&mut self.waiter, &self.location, job_id, &request).await?
            }
        };
        let id = snapshot::wait_until_ready(&mut self.waiter, &self.location, taken).await?.id;
        let cause = format!(
            "Snapshot {id} holds the state of job {job_id} for {}. Only an SDK launch can restore it.",
            show(ttl)
        );
        if !self.warnings.iter().any(|warning| warning.cause == cause) {
            self.warn(format!("A snapshot of {} was taken", self.record.job.name), cause);
        }
        Ok(())
    }
}
