//! What a template or an experiment chooses for a job is neither drift nor lost.

use crate::support::*;

#[test]
fn undoing_a_rescale_brings_back_the_limits_that_the_job_started_with() {
    let world = World::new();
    let spec = json!({
        "image": "example.invalid/pipelines/sample:1", "sdkInfo": { "language": "JAVA" },
        "metadata": { "name": "Capped", "streaming": true }, "defaultEnvironment": { "maxWorkers": 5 },
    });
    world.put_object(&template(Kind::Flex, "capped"), spec.to_string());
    let body = "enable_streaming_engine = true\nadditional_experiments = [\"min_num_workers=3\"]";
    world.job_from(Kind::Flex, "capped", body).apply().ok();
    let started = world.tracked_job();
    world.settle();
    world.outside(&started.id, Act::Rescale { min_workers: Some(8), max_workers: Some(9), utilization_hint: None });
    world.settle();
    world.plan().has_action("in_flight").apply().ok();
    world.settle();
    assert_eq!(json!(world.tracked_job().scaling), json!(started.scaling));
    world.plan().is_empty();
}

#[test]
fn an_ignored_rescale_below_the_starting_size_leaves_the_plan_empty() {
    let world = World::new();
    let body = "enable_streaming_engine = true\nnum_workers = 6\nmax_workers = 9\nlifecycle { ignore_changes = [max_workers] }";
    world.job(Kind::Flex, body).apply().ok();
    world.settle();
    world.outside(&world.job_id(), Act::Rescale { min_workers: None, max_workers: Some(2), utilization_hint: None });
    world.settle();
    world.plan().is_empty().says("was rescaled");
    world.job_from(Kind::Flex, "v2", body).plan().failed().says("Worker range is empty");
}

#[test]
fn streaming_engine_that_the_pipeline_turns_on_itself_never_replaces_the_job() {
    let world = World::new();
    world.template_with(Kind::Flex, "engine", json!({ "streamingEngine": true }));
    world.job_from(Kind::Flex, "engine", "enable_streaming_engine = false").apply().ok();
    world.outside(&world.job_id(), Act::Update(json!({})));
    world.settle();
    world.plan().is_empty();
}

#[test]
fn a_launch_that_a_refresh_settles_is_not_compared_with_what_it_reports() {
    let world = World::new();
    let respelt = json!({ "environment": { "sdkPipelineOptions": { "options": { "output": "gs://out/" } } } });
    world.inject(Fault::on("GET", "/jobs/", Effect::PatchAnswer(respelt)).query("DESCRIPTION").always());
    world.job(Kind::Flex, "").apply().ok();
    world.freeze();
    let body = "parameters = { output = \"gs://out\" }\nlabels = { goog-packaged-solution = \"sales\" }";
    world.job(Kind::Flex, &format!("{body}\ntimeouts {{ update = \"2s\" }}")).apply().failed().says("Timed out");
    world.wait_for_job(1, State::Queued);
    world.thaw();
    world.settle();
    world.plan().is_empty().never_says("outside Terraform");
}
