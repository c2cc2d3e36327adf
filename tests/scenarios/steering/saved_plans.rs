//! An apply does only what its plan showed.

use super::*;

/// Saves a plan for `v2`, lets `meanwhile` happen, and asserts that the plan is then refused.
fn is_out_of_date_after(meanwhile: impl Fn(&Pipeline)) {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &["parameters = { table = \"sales\" }"]);
    for strategy in ["", DRAIN_AND_LAUNCH] {
        let plan = pipeline.set("v2", &["parameters = { table = \"sales\" }", &rollout(&[strategy]), PATIENT]).plan();
        meanwhile(&pipeline);
        plan.has_changes().apply().failed().says("The plan is out of date");
        assert_eq!(writes(&pipeline), [""; 0]);
    }
}

/// Gives `v2` content that it has never had.
fn overwrite_template(pipeline: &Pipeline) {
    pipeline.template_with(Kind::Flex, "v2", json!({ "backlogBytes": pipeline.request_count() }));
}

#[test]
fn a_saved_plan_never_overwrites_a_later_hotfix() {
    is_out_of_date_after(|pipeline| {
        let table = format!("hotfix-{}", pipeline.jobs().len());
        pipeline.outside(&pipeline.only_job().id, Act::Update(json!({ "parameters": { "table": table } })));
        pipeline.settle();
    });
}

#[test]
fn a_saved_plan_never_runs_a_template_that_was_overwritten_since() {
    is_out_of_date_after(overwrite_template);
}

#[test]
fn a_template_that_is_overwritten_during_the_drain_is_recorded_as_it_ran() {
    let pipeline = Pipeline::running(Kind::Flex, "never-drains", &[]);
    let old = pipeline.job_id();
    let mut apply = pipeline.set("v2", &[&rollout(&[DRAIN_AND_LAUNCH]), PATIENT]).spawn_apply();
    wait_during(&pipeline, &mut apply, "the old job drains", |world| is_in(world, 0, State::Draining));
    overwrite_template(&pipeline);
    pipeline.outside(&old, Act::FinishDrain);
    apply.wait().ok();
    let (ran, recorded) = (pipeline.tracked_job(), pipeline.attribute("template_hash"));

    // A first launch of the same content shows what its hash is.
    pipeline.write_file("twin.tf", &job_block("twin", Kind::Flex, "v2", "name = \"twin\"")).apply().ok();
    assert_eq!(pipeline.jobs().pop().unwrap().template_generation, ran.template_generation);
    assert!(recorded.is_string());
    assert_eq!(recorded, pipeline.attributes("dataflow_streaming_job.twin")["template_hash"]);
}

#[test]
fn a_zone_or_key_in_parameters_drains_the_job_only_where_a_drain_was_allowed() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    let key = "dataflowKmsKey = \"projects/example-project/locations/us-central1/keyRings/data/cryptoKeys/jobs\"";
    let cases = [("workerZone = \"us-central1-b\"", DRAIN_AND_LAUNCH), (key, "on_incompatible = \"drain_and_launch\"")];
    for (parameter, allows_drain) in cases {
        let (old, parameters) = (pipeline.job_id(), format!("parameters = {{ {parameter} }}"));
        pipeline.set("v1", &[&parameters]).plan().failed();
        pipeline.set("v1", &[&parameters, &rollout(&[allows_drain]), PATIENT]).apply().ok();
        assert_eq!((pipeline.report(&old).state, pipeline.tracked_job().role), (State::Drained, "create"));
    }
}
