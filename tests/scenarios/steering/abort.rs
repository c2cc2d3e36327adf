//! While the old job still runs, a failed gate or a revert drains the new job and launches nothing.

use super::*;

const MAY_STILL_DRAIN: &str = "may still drain";

/// Asserts that the first job runs on untouched, and that the second one was drained.
#[track_caller]
fn assert_aborted(pipeline: &Pipeline) {
    assert_eq!(pipeline.states(), [State::Running, State::Drained]);
    assert!(pipeline.tracked_job().stop_requests.is_empty());
    assert_eq!(pipeline.attribute("container_spec_gcs_path"), FLEX);
    assert_eq!(pipeline.attribute("other_job_ids"), json!([]));
}

fn a_failed_gate_drains_the_new_job_at_once(on_failure: &str) {
    let overlap = experiments(&[PARALLEL, "parallel_replace_job_min_parallel_pipelines_duration=2h"]);
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&overlap, PATIENT]);
    pipeline.settle();
    let mut apply = pipeline.set("v2", &[&overlap, PATIENT, &rollout(&[on_failure, &gate("90m")])]).spawn_apply();
    wait_during(&pipeline, &mut apply, "the new job runs", |world| is_in(world, 1, State::Running));

    // With the clock stopped, the drain can only be the verdict's doing.
    pipeline.freeze();
    pipeline.skip("8m");
    pipeline.outside(&pipeline.jobs()[1].id, Act::LogError("bad record".into()));
    let verdict = pipeline.now();
    wait_during(&pipeline, &mut apply, "the new job drains", |world| is_in(world, 1, State::Draining));
    pipeline.thaw();
    apply.wait().failed();

    assert_aborted(&pipeline);
    assert_eq!(writes(&pipeline), ["launch", "drain"]);
    let ended = pipeline.jobs()[1].entered(State::Drained).unwrap();
    assert!(ended.seconds_since(verdict) <= pipeline.config().durations.drain);
}

#[test]
fn a_failed_gate_in_an_overlap_drains_the_new_job_at_once_and_needs_no_rollback() {
    a_failed_gate_drains_the_new_job_at_once(ROLLBACK);
}

#[test]
fn a_failed_gate_in_an_overlap_drains_the_new_job_at_once_without_rollback_too() {
    a_failed_gate_drains_the_new_job_at_once("on_failure = \"fail\"");
}

#[test]
fn a_revert_in_an_overlap_aborts_and_plans_warn_until_the_overlap_would_have_ended() {
    let lines = [&experiments(&[PARALLEL, LONG_OVERLAP]), PATIENT];
    let pipeline = Pipeline::running(Kind::Flex, "v1", &lines);
    interrupt_in_overlap(pipeline.set("v2", &lines));

    pipeline.set("v1", &lines).plan().has_action("abort").apply().ok();
    assert_aborted(&pipeline);
    assert_eq!(writes(&pipeline), ["drain"]);

    pipeline.apply().ok().says(MAY_STILL_DRAIN).says("0 changed");
    pipeline.skip("150h");
    let plan = pipeline.plan();
    let warns = plan.stdout.lines().any(|line| line.contains("Warning: ") && line.contains(MAY_STILL_DRAIN));
    plan.is_empty().expect(warns, "a warning that Dataflow may still drain the job");
    pipeline.skip("51h");
    pipeline.plan().is_empty().never_says("Warning");
}

#[test]
fn a_revert_of_a_blue_green_release_aborts_and_leaves_nothing_to_warn_of() {
    let lines = [&rollout(&[BLUE_GREEN]), PATIENT];
    let pipeline = Pipeline::running(Kind::Flex, "v1", &lines);
    interrupt_in_overlap(pipeline.set("lagging", &lines));

    pipeline.set("v1", &lines).plan().has_action("abort").apply().ok();
    assert_aborted(&pipeline);
    assert_eq!(writes(&pipeline), ["drain"]);
    pipeline.plan().is_empty().never_says(MAY_STILL_DRAIN);
}
