//! What the driver works on. The record is true at every pause, so that it can be saved whenever the work stops.

use super::waiter::Waiter;
use crate::google::{Google, Location};
use crate::pipeline::progress::observation::Observation;
use crate::pipeline::progress::rollout::Rollout;
use crate::pipeline::state::record::Record;

pub struct Operation<'a> {
    pub waiter: Waiter<'a>,
    pub google: &'a Google,
    pub location: Location,
    pub record: &'a mut Record,
    pub rollout: Rollout,
    pub seen: Observation,
    /// The jobs that it has launched, whose write-only parameters are therefore those of its configuration.
    pub launched: Vec<String>,
}
