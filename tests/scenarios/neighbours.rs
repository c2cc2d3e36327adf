//! Pipelines that share a name or labels with another one, or with a copy of themselves.

use crate::support::*;

/// What the console's "Clone" does: the same launch, labels included, under another name.
fn clone_job(world: &World, name: &str) -> String {
    let launch = world.last_launch();
    world.outside_job(name, &launch.template, json!({ "environment": launch.environment })).id
}

#[test]
fn a_clone_with_the_jobs_labels_outlives_its_releases_and_its_destroy() {
    let world = World::new();
    world.job(Kind::Flex, "").apply().ok();
    let clone = clone_job(&world, "orders-trial");
    for template in ["v2", "v1"] {
        world.job_from(Kind::Flex, template, "").apply().ok().never_says("leftover");
    }
    world.destroy().ok();
    assert_eq!(world.only_job().id, clone);
}

#[test]
fn a_clone_that_is_imported_is_a_pipeline_of_its_own() {
    let world = World::new();
    world.job(Kind::Flex, "").apply().ok();
    clone_job(&world, "trial");
    world.write_file("import.tf", "import {\nto = dataflow_streaming_job.trial\nid = \"trial\"\n}");
    for (ours, theirs) in [("v1", "v1"), ("v1", "v2"), ("v2", "v2"), ("v2", "v1")] {
        let trial = job_block("trial", Kind::Flex, theirs, "name = \"trial\"");
        world.write(&(job_block("job", Kind::Flex, ours, "") + &trial)).apply().ok();
        assert_eq!(world.active_jobs().len(), 2);
    }
    world.plan().is_empty();
}

#[test]
fn a_resource_that_changes_address_without_a_moved_block_is_refused_while_its_job_runs_on() {
    for policy in ["", r#"additional_experiments = ["create_or_update_job"]"#] {
        let world = World::new();
        world.write(&job_block("job", Kind::Flex, "v1", &format!("count = 1\n{policy}"))).apply().ok();
        let apply = world.job(Kind::Flex, &format!("for_each = toset([\"a\"])\n{policy}")).apply();
        apply.failed().says("changes its address without a `moved` block");
        assert_eq!(world.states(), [State::Running]);
    }
}

#[test]
fn the_plan_says_that_an_abandoned_job_keeps_the_name_of_its_replacement() {
    let world = World::new();
    world.job(Kind::Flex, "deletion_policy = \"ABANDON\"").apply().ok();
    let plan = world.job(Kind::Flex, "deletion_policy = \"ABANDON\"\nworker_zone = \"us-central1-b\"").plan();
    plan.failed().says("The name orders is taken").says("abandons");
}
