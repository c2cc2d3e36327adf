//! Jobs that already run come under management without a restart.

mod import;
mod moved;
mod way_back;

use crate::support::*;

/// Applies the first plan, which may only change state, and checks that the same job runs on with nothing left to do.
#[track_caller]
fn settles_without_a_restart(world: &World, id: &str) {
    world.clear_requests();
    let apply = world.apply();
    let warnings = apply.ok().text();
    let count = |words| warnings.matches(words).count();
    apply.expect(count("Warning:") == count("are taken on trust"), "no warning but of what is taken on trust");
    world.plan().is_empty().never_says("Warning");
    assert!(world.changes().is_empty());
    assert_eq!(world.tracked_job().id, id);
}
