//! What every operation in one plugin process shares.

use std::collections::BTreeSet;

use tokio::sync::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::cache::limits::Limits;
use super::cache::region::Regions;
use super::cache::templates::Templates;
use crate::google::Google;

pub struct Cloud {
    pub google: Google,
    /// Cancelled by Ctrl-C or a stop request.
    pub(super) stop: CancellationToken,
    /// When the provider was configured, which in an apply is when that began.
    pub(super) started: Instant,
    pub(super) regions: Regions,
    pub(super) limits: Limits,
    pub(super) templates: Templates,
    /// The replay targets that destroyed instances had used. Terraform hands nothing of theirs to a replacement.
    pub(super) used_replays: Mutex<BTreeSet<String>>,
}

impl Cloud {
    pub fn new(google: Google, stop: CancellationToken) -> Self {
        Self {
            started: Instant::now(),
            regions: Regions::new(google.clone(), stop.clone()),
            limits: Limits::new(google.clone()),
            templates: Templates::new(google.clone()),
            used_replays: Mutex::default(),
            google,
            stop,
        }
    }
}
