//! What every operation in one plugin process shares.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::fleet::Fleet;
use super::scaling::Limits;
use super::templates::Templates;
use super::waiter::Waiter;
use crate::google::Google;

pub struct Cloud {
    pub google: Google,
    /// Cancelled by Ctrl-C or a stop request.
    pub(super) stop: CancellationToken,
    pub(super) fleet: Fleet,
    pub(super) limits: Limits,
    pub(super) templates: Templates,
}

impl Cloud {
    pub fn new(google: Google, stop: CancellationToken) -> Self {
        Self { google, stop, fleet: Fleet::default(), limits: Limits::default(), templates: Templates::default() }
    }

    pub fn waiter(&self, timeout: Duration) -> Waiter<'_> {
        Waiter::new(self, timeout)
    }

    /// For work that waits on nothing but answers.
    pub fn reader(&self) -> Waiter<'_> {
        self.waiter(Duration::from_secs(20 * 60))
    }
}
