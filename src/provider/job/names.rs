//! Lets the creates and destroys of one job name take turns.
//!
//! A plan refuses a change of address without a `moved` block, but cannot see one whose name is unknown until apply.
//! Terraform then destroys and creates at the same time, and the create must not find its name taken.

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
