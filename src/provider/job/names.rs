//! Lets the creates and destroys of one job name take turns.
//!
//! When a resource changes address without a `moved` block, Terraform destroys the old instance and creates the new one
//! at the same time. The create would find its name taken by a job that is about to be drained, and leave none running.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::google::Location;

#[derive(Default)]
pub struct Names(Mutex<HashMap<(Location, String), Turn>>);

type Turn = Arc<Mutex<()>>;

impl Names {
    /// The wait ends when the holder's operation does, by its own deadline or Ctrl-C.
    pub async fn hold(&self, location: Location, name: &str) -> OwnedMutexGuard<()> {
        let turn = self.0.lock().await.entry((location, name.to_owned())).or_default().clone();
        turn.lock_owned().await
    }
}
