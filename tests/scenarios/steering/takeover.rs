//! A first job that takes someone else's place is a rollout like any other.

use super::*;

const ADOPT: &str = "create_ignore_already_exists = true";

#[test]
fn a_takeover_whose_new_job_died_in_the_overlap_is_tried_again() {
    let pipeline = Pipeline::new(Kind::Flex);
    let legacy = foreign_job(&pipeline, "legacy");
    let lines = [&experiments(&[TARGET, LONG_OVERLAP]), "skip_wait_on_job_termination = true", PATIENT];
    pipeline.set("v1", &lines).apply().ok();
    pipeline.outside(&pipeline.job_id(), Act::Fail("Out of memory.".into()));

    pipeline.apply().ok();
    let second = pipeline.report(&pipeline.job_id());
    assert_eq!((second.role, second.target), ("parallel_replace", Some(legacy.id)));
    pipeline.skip("201h");
    assert_eq!(pipeline.states(), [State::Drained, State::Failed, State::Running]);
}

#[test]
fn a_takeover_takes_its_snapshot_and_a_failed_gate_leaves_the_old_job_running() {
    let pipeline = Pipeline::new(Kind::Flex);
    let legacy = foreign_job(&pipeline, "legacy");
    let policy = rollout(&[ROLLBACK, "snapshot_ttl = \"1d\"", &gate("5m")]);
    pipeline.set("logs-errors", &[&experiments(&[TARGET, LONG_OVERLAP]), &policy, PATIENT]).apply().failed();
    assert_eq!(writes(&pipeline), ["snapshot job", "launch", "drain"]);
    assert_eq!(pipeline.dataflow_snapshots()[0]["sourceJobId"], legacy.id);
    assert_eq!(pipeline.states(), [State::Running, State::Drained]);

    pipeline.apply().failed();
    let running = pipeline.only_job();
    assert_eq!((running.id, running.stop_requests), (legacy.id, vec![]));
}

#[test]
fn an_upsert_with_a_replay_target_drains_seeks_and_launches_in_one_apply() {
    let (pipeline, to_time) = with_retention();
    pipeline.outside_job(NAME, FLEX, json!({ "parameters": { "inputSubscription": SUBSCRIPTION } }));
    pipeline.set("v2", &[&experiments(&[UPSERT]), &replaying(&to_time)]).apply().ok();
    assert_eq!(writes(&pipeline), ["drain", "seek", "launch"]);
    assert!(pipeline.violations().is_empty(), "{:?}", pipeline.violations());
    pipeline.assert_settled_on("v2");
}

#[test]
fn an_upsert_with_a_target_job_is_refused_at_plan() {
    let pipeline = Pipeline::new(Kind::Flex);
    for name in [NAME, "legacy"] {
        foreign_job(&pipeline, name);
    }
    pipeline.set("v2", &[&experiments(&[UPSERT, TARGET, OVERLAP_10M])]).plan().failed().says(UPSERT);
}

#[test]
fn a_matching_job_that_already_exists_is_adopted_untouched() {
    let pipeline = Pipeline::new(Kind::Flex);
    let existing = pipeline.outside_job(NAME, FLEX, json!({ "parameters": { "inputSubscription": SUBSCRIPTION } }));
    pipeline.set("v1", &[ADOPT, READS]).apply().ok();
    assert_eq!(writes(&pipeline), [""; 0]);
    assert_eq!(pipeline.assert_settled_on("v1").id, existing.id);
}

#[test]
fn the_job_of_another_resource_is_never_adopted() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    let owned = pipeline.job_id();
    pipeline.set("v1", &[]).write_file("second.tf", &job_block("second", Kind::Flex, "v1", ADOPT));
    let apply = pipeline.apply();
    assert_eq!(writes(&pipeline), [""; 0]);
    assert_eq!(pipeline.tracked_job().id, owned);
    assert!(pipeline.instances("dataflow_streaming_job.second").is_empty());
    apply.failed();
}
