//! Importing a job that this provider launched, whose labels say what it was launched with.

use super::{assert_caused_by, lose_state_and_import};
use crate::support::*;

#[test]
fn a_template_or_trigger_that_changed_while_state_was_lost_is_rolled_out() {
    let world = World::new();
    let triggers = |udf: &str| format!("triggers = {{ udf = \"{udf}\" }}");
    world.job(Kind::Flex, &triggers("one")).apply().ok();
    lose_state_and_import(&world);
    world.plan().has_action("none").never_says("Warning");
    assert_caused_by(&world.job(Kind::Flex, &triggers("two")).plan(), "in_place", "the job's labels");
    world.job_from(Kind::Flex, "v2", &triggers("one")).roll_out("in_place");
    assert_eq!(world.tracked_job().launch.template, template(Kind::Flex, "v2"));
}

#[test]
fn edits_that_launched_nothing_launch_nothing_after_an_import() {
    let world = World::new();
    let launched = r#"max_workers             = 4
                      enable_streaming_engine = true
                      temp_location           = "gs://scratch/tmp/"
                      network                 = "data"
                      subnetwork              = "workers""#;
    let edited = r#"max_workers             = 7
                    min_workers             = 2
                    temp_location           = "gs://scratch/tmp"
                    network                 = "projects/example-project/global/networks/data"
                    subnetwork              = "regions/us-central1/subnetworks/workers"
                    additional_experiments  = ["streaming_mode_exactly_once"]"#;
    world.job(Kind::Flex, launched).apply().ok();
    world.job(Kind::Flex, edited).roll_out("in_flight");
    world.settle();
    lose_state_and_import(&world);
    world.roll_out("none");
    assert_eq!(world.jobs().len(), 1);
}

#[test]
fn a_template_that_was_overwritten_while_state_was_lost_is_not_recorded_as_running() {
    for kind in KINDS {
        let world = World::new();
        world.job(kind, "").apply().ok();
        let hash = world.attribute("template_hash");
        lose_state_and_import(world.template_with(kind, "v1", json!({ "sdkVersion": "2.77.0" })));
        let redeploy = "on_template_change = \"redeploy\"";
        assert_caused_by(&world.job(kind, redeploy).plan(), "in_place", "the template's content");
        world.job(kind, "").apply().ok().says("The template of job orders has changed");
        world.apply_with(&["-refresh-only"]).ok().says("The template of job orders has changed");
        assert_eq!((world.attribute("template_hash"), world.jobs().len()), (hash, 1));
    }
}

#[test]
fn a_job_that_got_streaming_engine_against_its_argument_is_imported_as_it_runs() {
    for kind in KINDS {
        let world = World::new();
        world.template_with(kind, "v1", json!({ "streamingEngine": true }));
        world.job(kind, "enable_streaming_engine = false").apply().ok();
        lose_state_and_import(&world);
        world.roll_out("none");
        assert_eq!(world.jobs().len(), 1);
    }
}

#[test]
fn labels_that_an_outside_update_copied_vouch_for_nothing() {
    let world = World::new();
    world.job(Kind::Flex, "").apply().ok();
    world.outside(&world.job_id(), Act::Update(json!({ "template": template(Kind::Flex, "v2") })));
    world.settle();
    lose_state_and_import(&world);
    world.plan().has_action("none").says("The job does not report `container_spec_gcs_path`.");
    world.job_from(Kind::Flex, "v2", "").plan().has_action("none");
}
