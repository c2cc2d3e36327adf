//! What state claims after an import or a move, and what stays secret.

mod foreign_jobs;
mod outside_updates;
mod own_jobs;
mod planted_secret;
mod project_number;

use crate::support::*;

fn import(world: &World, id: &str) {
    world.write_file("import.tf", &format!("import {{\nto = {ADDRESS}\nid = \"{id}\"\n}}"));
}

fn lose_state_and_import(world: &World) {
    std::fs::remove_file(world.path("terraform.tfstate")).unwrap();
    import(world, NAME);
}

#[track_caller]
fn assert_caused_by(plan: &Plan, action: &str, cause: &str) {
    let summary = plan.has_action(action).summary();
    assert!(summary.contains(cause), "no {cause} in {summary}");
}
