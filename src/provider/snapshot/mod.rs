//! `dataflow_snapshot`.

mod plan;
mod schema;
mod state;

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::json;

use super::context::Context;
use super::report::{OrReport, parse, report};
use super::values::text;
use crate::pipeline::values::problem::Problem;
use crate::plugin::schema::Schema;
use crate::plugin::value::Object;
use crate::plugin::{AttributePath, Diagnostics, Private, Resource, ResourceType};
use crate::rollout::{Result, inspect, snapshot};
use state::{Address, Arguments};

const IMPORTED: &str = "imported";

pub fn resource(context: &Arc<Context>) -> ResourceType {
    ResourceType::new("dataflow_snapshot", SnapshotResource(context.clone()))
}

struct SnapshotResource(Arc<Context>);

impl SnapshotResource {
    /// Once the snapshot exists this gives its state, whatever becomes of the wait.
    async fn take(&self, diags: &mut Diagnostics, planned: Object, wanted: Arguments) -> Result<Object> {
        let mut waiter = self.0.cloud()?.waiter(wanted.create_timeout);
        let location = self.0.location(wanted.project, wanted.region)?;
        // Reading the job first keeps an invented region from reaching a job in us-central1.
        let job = inspect::job_by_id(&mut waiter, &location, &wanted.job_id.unwrap_or_default()).await?;
        let started = snapshot::start(&mut waiter, &location, &job.id, &wanted.request).await?;
        let address = Address { location, id: started.id.clone() };
        let ready = snapshot::wait_until_ready(&mut waiter, &address.location, started.clone()).await;
        let ready = ready.map_err(|mut failure| {
            if failure.is_timeout() {
                failure.problem.fix = "`timeouts.create` allows more time.".to_owned();
            }
            failure.adding(
                "The snapshot is in state, marked as tainted, so the next apply replaces it. To keep one that \
                 becomes ready after all, run `untaint` on it.",
            )
        });
        Ok(state::complete(planned, &address, &ready.or_report(diags).unwrap_or(started)))
    }

    async fn refresh(&self, diags: &mut Diagnostics, mut state: Object) -> Result<Object> {
        // The provider's own settings may be unknown until apply.
        let Ok(cloud) = self.0.cloud() else { return Ok(state) };
        let (address, mut waiter) = (Address::of(&state)?, cloud.reader());
        waiter.begin(format!("reading snapshot {}", address.id));
        match snapshot::find(&waiter, &address.location, &address.id).await? {
            Some(found) => state.extend(state::observed(&address, &found)),
            None => {
                report(diags, [gone(&state, &address.id, cloud.google.now())]);
                state.clear();
            }
        }
        Ok(state)
    }

    async fn look_up(&self, typed: &str) -> Result<Object> {
        let mut waiter = self.0.cloud()?.reader();
        let address = Address::parse(typed, |project, region| self.0.location(project, region))?;
        self.0.check_region(&address.location.region)?;
        waiter.begin(format!("reading snapshot {}", address.id));
        let found = snapshot::find(&waiter, &address.location, &address.id).await?.ok_or_else(|| {
            Problem::error("", "No such snapshot")
                .cause(format!("Dataflow has no snapshot {}. It may have expired.", address.name()))
                .fix("Check the id, the project and the region.")
        })?;
        Ok(state::complete(Object::new(), &address, &found))
    }
}

fn gone(state: &Object, id: &str, now: Timestamp) -> Problem {
    let expiry = text(state, "expire_time").filter(|time| time.parse().is_ok_and(|time: Timestamp| time <= now));
    let (summary, cause) = match expiry {
        Some(time) => ("The snapshot has expired", format!("Snapshot {id} expired at {time}.")),
        None => ("The snapshot was deleted", format!("Snapshot {id} was deleted outside Terraform.")),
    };
    Problem::warning("", summary)
        .cause(cause)
        .fix("While the resource is in the configuration, an apply takes a new snapshot, of the job as it is then.")
}

#[async_trait]
impl Resource for SnapshotResource {
    fn schema(&self) -> Schema {
        schema::schema()
    }

    async fn validate(&self, diags: &mut Diagnostics, config: Object) {
        parse(diags, &config, Arguments::read);
    }

    async fn read(&self, diags: &mut Diagnostics, state: Object, private: Private) -> Option<(Object, Private)> {
        Some((self.refresh(diags, state).await.or_report(diags)?, private))
    }

    async fn plan_create(&self, diags: &mut Diagnostics, config: Object) -> Option<(Object, Private)> {
        Some((plan::create(&self.0, config).or_report(diags)?, Private::Null))
    }

    async fn plan_update(
        &self,
        diags: &mut Diagnostics,
        prior: Object,
        config: Object,
        private: Private,
    ) -> Option<(Object, Private, Vec<AttributePath>)> {
        let wanted = parse(diags, &config, Arguments::read)?;
        let (planned, replace) = plan::update(&prior, &config, &wanted, private[IMPORTED] == true).or_report(diags)?;
        Some((planned, private, replace))
    }

    async fn create(
        &self,
        diags: &mut Diagnostics,
        planned: Object,
        _: Object,
        _: Private,
    ) -> Option<(Object, Private)> {
        let wanted = parse(diags, &planned, Arguments::read)?;
        Some((self.take(diags, planned, wanted).await.or_report(diags)?, Private::Null))
    }

    /// Only `timeouts` changes in place.
    async fn update(
        &self,
        _: &mut Diagnostics,
        _: Object,
        planned: Object,
        _: Object,
        private: Private,
    ) -> Option<(Object, Private)> {
        Some((planned, private))
    }

    async fn destroy(&self, diags: &mut Diagnostics, prior: Object, _: Private) -> Option<(Object, Private)> {
        let timeout = parse(diags, &prior, state::delete_timeout)?;
        let address = Address::of(&prior).or_report(diags)?;
        let mut waiter = self.0.cloud().or_report(diags)?.waiter(timeout);
        snapshot::delete(&mut waiter, &address.location, &address.id).await.or_report(diags);
        None
    }

    async fn import(&self, diags: &mut Diagnostics, id: String) -> Option<(Object, Private)> {
        Some((self.look_up(&id).await.or_report(diags)?, json!({ IMPORTED: true })))
    }
}
