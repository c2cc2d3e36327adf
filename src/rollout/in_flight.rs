//! Sends in-flight settings, to a running job or to one that was just launched.

use super::failure::Result;
use super::run::Run;
use super::stop::NOT_READY;
use super::waiter::Pace;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::fields::{self, Field};
use crate::pipeline::progress::request;

impl Run<'_> {
    /// Whether an earlier in-flight update may have left `field` at another value than `spec` wants.
    pub fn may_be_stale(&self, field: &Field, spec: &Spec) -> bool {
        let record = &self.record;
        let before = record.drift.get(field.name).map_or(record.deployed.get(field.name), Option::as_deref);
        record.has_streaming_engine() && before != spec.settings.get(field.name)
    }

    pub async fn rescale_new(&mut self, spec: &Spec, id: &str, may_inherit: bool) -> Result<()> {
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
            Err(failure) if is_precaution && failure.service_error().is_some_and(|error| !error.is_transient()) => {
                Ok(())
            }
            sent => sent,
        }
    }

    pub async fn send_rescale(&mut self, spec: &Spec, id: &str, select: impl Fn(&Field) -> bool) -> Result<()> {
        // What the configuration has never set goes back to the value that the template or an experiment gave it.
        let mut own_defaults = self.record.scaling_seen.clone();
        own_defaults.0.retain(|name, _| self.record.deployed.get(name).or(spec.settings.get(name)).is_none());
        let mut wanted = spec.settings.clone();
        wanted.0.extend(own_defaults.0.clone());
        let rescale = request::rescale(&wanted, &select);
        if rescale.mask.is_empty() {
            return Ok(());
        }
        self.waiter.begin(format!("updating job {id} in flight"));
        let (google, location) = (self.google, self.location.clone());
        let send = || google.update_in_flight(&location, id, &rescale.mask, rescale.values.clone());
        while let Err(failure) = self.waiter.ask(send).await {
            if failure.service_error().is_some() {
                self.require_running(spec, id).await?;
            }
            // RUNNING comes before workers start.
            if !failure.mentions(NOT_READY) {
                return Err(failure);
            }
            self.waiter.pause(Pace::Steady).await?;
        }
        self.record.scaled_at = Some(self.google.now());
        let is_overridden = |name: &str| fields::named(name).is_some_and(&select) && own_defaults.get(name).is_none();
        self.record.scaling_seen.0.retain(|name, _| !is_overridden(name));
        Ok(())
    }
}
