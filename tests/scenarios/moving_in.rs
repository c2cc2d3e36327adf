//! Jobs that already run come under management without a restart.

mod import;
mod moved;

use crate::support::*;

/// Applies the first plan, which may only change state, and checks that the same job runs on with nothing left to do.
#[track_caller]
fn settles_without_a_restart(world: &World, id: &str) {
    world.clear_requests();
    world.apply().ok().never_says("Warning");
    world.plan().is_empty().never_says("Warning");
    assert!(world.changes().is_empty());
    assert_eq!(world.tracked_job().id, id);
}
