//! One plugin process: the real job resource, over a wire of its own.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use terraform_provider_dataflow::google::Google;
use terraform_provider_dataflow::plugin::value::{Object, Value};
use terraform_provider_dataflow::plugin::{Diagnostic, Diagnostics};
use terraform_provider_dataflow::provider::settings::{self, Settings};
use terraform_provider_dataflow::provider::{Context, JobResource};
use terraform_provider_dataflow::rollout::Cloud;
use tokio::task::JoinSet;

use crate::config::{PROJECT, REGIONS};
use crate::mishap::{Mishap, Place};
use crate::outside::Outside;
use crate::wire::Wire;

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let block = [("project", PROJECT), ("region", REGIONS[0]), ("access_token", "simulated")];
    let block: Object = block.into_iter().map(|(name, text)| (name.to_owned(), Value::Value(text.into()))).collect();
    settings::resolve(&mut Diagnostics::default(), &block, |_| None).unwrap()
});

pub struct Process {
    resource: JobResource,
    pub wire: Arc<Wire>,
    /// Counts the processes of a history.
    pub number: u64,
    _timers: JoinSet<()>,
}

/// What one call gave.
pub struct Answer<T> {
    pub result: Option<T>,
    pub errors: String,
    pub warnings: String,
    pub is_killed: bool,
}

impl Process {
    pub fn start(outside: &Outside, number: u64, mishaps: &[Mishap], is_traced: bool) -> Self {
        let (wire, context) = (Arc::new(Wire::new(outside, mishaps, is_traced)), Arc::new(Context::default()));
        context
            .configure(SETTINGS.clone(), Some(Cloud::new(Google::with_transport(wire.clone()), wire.ctrl_c.clone())));
        let mut timers = JoinSet::new();
        for Mishap { place, event } in mishaps {
            let Place::Elapsed(seconds) = *place else { continue };
            let (wire, event) = (wire.clone(), event.clone());
            timers.spawn(async move {
                tokio::time::sleep(Duration::from_secs(seconds)).await;
                wire.strike(event).expect("an interruption").0.cancel();
            });
        }
        Self { resource: JobResource::new(context), wire, number, _timers: timers }
    }

    pub async fn call<T>(&self, call: impl AsyncFnOnce(&JobResource, &mut Diagnostics) -> Option<T>) -> Answer<T> {
        let mut diags = Diagnostics::default();
        let result = self.wire.kill.run_until_cancelled(call(&self.resource, &mut diags)).await;
        let words = |all: &[Diagnostic]| all.iter().map(|one| format!("{}: {}\n", one.summary, one.detail)).collect();
        Answer {
            is_killed: result.is_none(),
            result: result.flatten(),
            errors: words(&diags.errors),
            warnings: words(&diags.warnings),
        }
    }

    pub fn is_interrupted(&self) -> bool {
        self.wire.ctrl_c.is_cancelled() || self.wire.kill.is_cancelled()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.wire.emulator.clear_faults();
    }
}
