//! Health gates, and the rollback of a release that fails.

use crate::strategies::*;
use crate::support::*;

const ROLLBACK: &str = "on_failure = \"rollback\"";
const LIMITS: &str = "max_watermark_age = \"2m\"\nmax_backlog_bytes = 1000\nmax_backlog_elements = 100\nmax_errors = 0";
const ROLLED_BACK: &str = "The release was rolled back: the previous settings run again.";
const NO_ROLLBACK: &str = "This release of orders cannot be rolled back";

fn health(limits: &str) -> String {
    block("health", &["period = \"5m\"", limits])
}

#[test]
fn a_healthy_job_holds_the_apply_for_the_period() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    let traits = json!({ "steps": ["Count"], "backlogBytes": 1000, "backlogElements": 100 });
    pipeline.template_with(Kind::Flex, "at-the-limits", traits);
    pipeline.set("at-the-limits", &[&rollout(&[&health(LIMITS)])]).apply().ok().says("must stay healthy for 5m");
    let last_look = pipeline.requests_to("GET", "/timeSeries").pop().unwrap().time;
    assert!(last_look.seconds_since(pipeline.tracked_job().entered(State::Running).unwrap()) >= 300.0);
    pipeline.assert_settled_on("at-the-limits");
}

#[test]
fn each_limit_fails_the_apply_and_missing_metrics_never_pass() {
    let policy = rollout(&[DRAIN_AND_LAUNCH, &health(LIMITS)]);
    let pipeline = Pipeline::running(Kind::Classic, "v1", &[]);
    for (release, traits, said) in [
        ("late", json!({ "watermarkLagSeconds": 600 }), "above `max_watermark_age` of 2m"),
        ("heavy", json!({ "backlogBytes": 1001 }), "backlog_bytes was 1001"),
        ("crowded", json!({ "backlogElements": 101 }), "above `max_backlog_elements` of 100"),
        ("noisy", json!({ "errorMessages": ["bad record"] }), "bad record"),
        ("silent", json!({ "noMetrics": true }), "Cloud Monitoring has no recent"),
    ] {
        pipeline.template_with(Kind::Classic, release, traits);
        pipeline.set(release, &[&policy]).apply().failed().says("failed its health gate").says(said);
        assert_eq!(pipeline.tracked_job().launch.template, template(Kind::Classic, release), "`fail` leaves the job");
    }
}

#[test]
fn a_failed_gate_is_tried_again_without_a_new_launch() {
    let policy = rollout(&[&health(LIMITS)]);
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    pipeline.set("lagging", &[&policy]).apply().failed().says("failed its health gate");
    pipeline.outside(&pipeline.job_id(), Act::Traits(json!({ "watermarkLagSeconds": 5, "watermarkStuck": false })));
    pipeline.settle();
    pipeline.apply().ok().says("Rollout of orders: resume");
    assert_eq!(pipeline.steps(), ["launch"]);
    pipeline.assert_settled_on("lagging");
}

/// Rolls out a job that is unhealthy, one that crashes and one that never starts.
fn rolls_back(kind: Kind, list: &[&str], strategy: &str) {
    let policy = format!("{}\n{}", experiments(list), rollout(&[strategy, ROLLBACK, &health("max_errors = 0")]));
    let (good, bad) = ("parameters = { table = \"good\" }\nmin_workers = 2", "parameters = { table = \"bad\" }");
    let pipeline = Pipeline::running(kind, "v1", &[&policy, good]);
    for release in ["logs-errors", "crashes", "fails-to-launch"] {
        let old = pipeline.job_id();
        let apply = pipeline.set(release, &[&policy, bad, "min_workers = 3"]).apply();
        apply.failed().never_says(NO_ROLLBACK).says("as long again for a rollback");
        pipeline.settle();
        let job = pipeline.tracked_job();
        apply.says(&format!("Job {} (orders) is running", job.id));
        if job.id != old {
            apply.says(ROLLED_BACK);
        }
        assert_eq!((job.launch.parameters["table"].as_str(), job.scaling.min_workers), ("good", 2), "after {release}");
        assert_eq!(pipeline.attribute("parameters"), json!({ "table": "good" }));
        pipeline.set("v1", &[&policy, good]).assert_settled_on("v1");
    }
}

#[test]
fn a_bad_update_in_place_is_rolled_back() {
    rolls_back(Kind::Flex, &[], "");
}

#[test]
fn a_bad_stop_and_replace_is_rolled_back() {
    rolls_back(Kind::Classic, &[PARALLEL, STOP_30M], "");
}

#[test]
fn a_bad_parallel_replace_is_rolled_back() {
    rolls_back(Kind::Flex, &[PARALLEL, OVERLAP_10M], "");
}

#[test]
fn a_bad_drain_and_launch_is_rolled_back() {
    rolls_back(Kind::Classic, &[], DRAIN_AND_LAUNCH);
}

#[test]
fn a_rollback_in_place_maps_renamed_steps_back() {
    let policy = rollout(&[ROLLBACK, &health("max_errors = 0")]);
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    pipeline.template_with(Kind::Flex, "bad", json!({ "steps": ["Tally"], "errorMessages": ["bad record"] }));
    pipeline
        .set("bad", &[&policy, "transform_name_mapping = { Count = \"Tally\" }"])
        .apply()
        .failed()
        .says(ROLLED_BACK);
    assert_eq!(json!(pipeline.tracked_job().launch.transform_name_mapping), json!({ "Tally": "Count" }));
}

#[test]
fn the_plan_warns_where_a_rollback_could_not_be_true_and_the_apply_does_not_guess() {
    let policy = rollout(&[ROLLBACK, &health("max_errors = 0")]);
    let pipeline = Pipeline::running(Kind::Flex, "v1", &["parameters_wo_version = 1"]);
    let plan = pipeline.set("v1", &[&policy, "parameters_wo_version = 2"]).plan();
    plan.says(NO_ROLLBACK).says("its write-only parameters have changed");
    let plan = pipeline.set("v1", &[&policy, "parameters_wo_version = 1", "name = \"invoices\""]).plan();
    plan.says(NO_ROLLBACK).says("Terraform forgets the old job");

    pipeline.template_with(Kind::Flex, "v1", json!({ "errorMessages": ["bad record"] }));
    let plan =
        pipeline.set("logs-errors", &[&policy, "parameters_wo_version = 1", "on_template_change = \"ignore\""]).plan();
    plan.says(NO_ROLLBACK).says("its template has been overwritten");
    plan.apply().failed().says("There was no rollback");
    assert_eq!(pipeline.steps(), ["launch"]);
}

#[test]
fn an_overwritten_template_is_warned_of_even_if_changes_to_it_were_ignored() {
    let lines = [&rollout(&[ROLLBACK]), "on_template_change = \"ignore\""];
    let pipeline = Pipeline::running(Kind::Classic, "v1", &lines);
    pipeline.template_with(Kind::Classic, "v1", json!({ "drainSeconds": 5 }));
    pipeline.set("v2", &lines).plan().says(NO_ROLLBACK).says("its template has been overwritten");
}

#[test]
fn a_first_job_that_fails_its_gate_stays_in_state_and_the_next_apply_replaces_it() {
    let (pipeline, policy) = (Pipeline::new(Kind::Flex), rollout(&[ROLLBACK, &health("max_errors = 0")]));
    pipeline.set("logs-errors", &[&policy]).apply().failed().says("failed its health gate").never_says(ROLLED_BACK);
    pipeline.tracked_job();
    pipeline.set("v1", &[&policy]).roll_out("create");
    assert_eq!(pipeline.states(), [State::Drained, State::Running]);
}

#[test]
fn a_rollback_undoes_what_no_update_in_place_could() {
    let policy = rollout(&[ROLLBACK, r#"on_incompatible = "drain_and_launch""#, &health("max_errors = 0")]);
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&policy]);
    let apply = pipeline.set("logs-errors", &[&policy, "parameters = { dataflowKmsKey = \"key\" }"]).apply();
    apply.failed().says(ROLLED_BACK);
    assert_eq!(pipeline.states(), [State::Drained, State::Drained, State::Running]);
    assert!(pipeline.set("v1", &[&policy]).assert_settled_on("v1").launch.environment["kmsKeyName"].is_null());
}

#[test]
fn a_rolled_back_replay_keeps_its_snapshot_and_seeks_no_second_time() {
    let replay = "replay { subscription = \"orders\" }";
    let policy = rollout(&[DRAIN_AND_LAUNCH, ROLLBACK, replay, &health("max_errors = 0")]);
    let pipeline = Pipeline::running(Kind::Classic, "v1", &[&policy]);
    let apply = pipeline.set("logs-errors", &[&policy]).apply();
    apply.failed().says(ROLLED_BACK).says(&format!("The Pub/Sub snapshot {} is kept", pipeline.pubsub_snapshots()[0]));
    assert_eq!(pipeline.seeks().len(), 1);
    pipeline.set("v1", &[&policy]).assert_settled_on("v1");
}
