//! `drain_and_launch`, as a strategy and as the fallback of an update in place.

use crate::strategies::*;
use crate::support::alternatives::*;
use crate::support::*;

const FALLBACK: &str = "on_incompatible = \"drain_and_launch\"";

for_both_kinds!(the_launch_is_checked_before_the_drain_and_made_after_it, an_incompatible_update_falls_back);

fn the_launch_is_checked_before_the_drain_and_made_after_it(kind: Kind) {
    let policy = rollout(&[DRAIN_AND_LAUNCH]);
    let pipeline = Pipeline::running(kind, "v1", &[&policy]);
    pipeline.set("missing", &[&policy]).apply().failed().says(&template(kind, "missing"));
    assert_eq!(pipeline.tracked_job().stop_requests, [""; 0]);

    // The service may free the name early, and the provider still waits for the end.
    pipeline.configure(|config| config.alternatives.stopping_job_name = StoppingJobName::Free);
    pipeline.set("incompatible", &[&policy]).roll_out("drain_and_launch");
    assert!(pipeline.steps().ends_with(&["drain", "launch"]) && pipeline.launch_requests().len() == 2);
    pipeline.assert_sent(false, &[]);
    let jobs = pipeline.jobs();
    assert!(jobs[0].entered(State::Drained).unwrap() <= jobs[1].history[0].time);
    assert!(!pipeline.tracked_job().effective.streaming_engine);

    pipeline.set("v1", &[&policy, "name = \"invoices\""]).roll_out("drain_and_launch");
    assert_eq!(pipeline.tracked_job().name, "invoices");
}

fn an_incompatible_update_falls_back(kind: Kind) {
    let (policy, fell_back) = (rollout(&[FALLBACK]), "was incompatible, so the job was drained and launched anew");
    let pipeline = Pipeline::running(kind, "v1", &[&policy]);
    let plan = pipeline.set("v2", &[&policy]).plan();
    plan.has_action("in_place").says("the job is drained and a new one launched if the update is incompatible");
    plan.apply().ok().never_says(fell_back);
    assert_eq!(pipeline.steps(), ["launch"]);

    pipeline.set("incompatible", &[&policy]).roll_out("in_place").says(fell_back);
    assert_eq!(pipeline.states(), [State::Updated, State::Drained, State::Failed, State::Running]);
    pipeline.assert_sent(false, &[]);
}

#[test]
fn no_other_failure_falls_back() {
    let policy = rollout(&[FALLBACK]);
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&policy]);
    pipeline.set("fails-to-launch", &[&policy]).apply().failed().says("did not start");
    pipeline.inject(Fault::on_launch(Effect::refuse(400, "The machine type is not compatible with the zone.")));
    pipeline.set("v2", &[&policy]).apply().failed().says("is not compatible with the zone");
    pipeline.template_with(
        Kind::Flex,
        "bad-jar",
        json!({ "failsToLaunch": true, "failureMessage": "Class version 65 is not compatible with this runtime." }),
    );
    pipeline.set("bad-jar", &[&policy]).apply().failed().says("Class version 65");
    assert_eq!(pipeline.states(), [State::Running, State::Failed, State::Failed]);
}

#[test]
fn a_late_drain_fails_the_apply_and_the_next_one_goes_on() {
    let policy = rollout(&[DRAIN_AND_LAUNCH]);
    let pipeline = Pipeline::running(Kind::Flex, "never-drains", &[&policy]);
    let old = pipeline.job_id();
    pipeline.set("v2", &[&policy, SHORT_TIMEOUTS]).apply().failed().says("Timed out").says("(orders) is draining");
    assert_eq!((pipeline.job_id(), pipeline.states()), (old.clone(), vec![State::Draining]));
    assert_eq!(pipeline.attribute("container_spec_gcs_path"), template(Kind::Flex, "never-drains"));

    pipeline.outside(&old, Act::FinishDrain);
    pipeline.set("v2", &[&policy]).apply().ok();
    assert_eq!(pipeline.steps(), ["launch"]);
    pipeline.assert_settled_on("v2");
}

#[test]
fn a_late_drain_is_cancelled_where_that_was_asked_for_also_on_destroy() {
    let policy = rollout(&[DRAIN_AND_LAUNCH, "on_drain_timeout = \"cancel\""]);
    let pipeline = Pipeline::running(Kind::Flex, "never-drains", &[&policy]);
    let plan = pipeline.set("never-drains", &[&policy, SHORT_TIMEOUTS, "triggers = { release = 2 }"]).plan();
    plan.says("a late drain is cancelled, which can lose data in flight");
    plan.apply().ok().says("A late drain of orders was cancelled");
    assert!(pipeline.steps().ends_with(&["drain", "cancel", "launch"]));

    pipeline
        .destroy()
        .ok()
        .says("Destroying orders can lose data in flight")
        .says("A late drain of orders was cancelled");
    assert_eq!(pipeline.states(), [State::Cancelled; 2]);
}

#[test]
fn a_dataflow_snapshot_is_ready_before_any_rollout_stops_a_job() {
    let ttl = "snapshot_ttl = \"2d\"";
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[ENGINE]);
    pipeline.set("v2", &[ENGINE, &rollout(&[ttl])]).roll_out("in_place").never_says("snapshot is taken");
    assert!(pipeline.dataflow_snapshots().is_empty(), "an update in place stops nothing");

    let cases = [
        ("v1", rollout(&[DRAIN_AND_LAUNCH, ttl]), ["snapshot job", "drain", "launch"].as_slice()),
        ("v2", format!("{}\n{}", experiments(&[PARALLEL, STOP_30M]), rollout(&[ttl])), &["snapshot job", "launch"]),
        ("v1", rollout(&[BLUE_GREEN, ttl]), &["launch", "snapshot job", "drain"]),
    ];
    for (release, policy, steps) in cases {
        let old = pipeline.job_id();
        let apply = pipeline.set(release, &[ENGINE, &policy]).apply();
        apply.ok().says("a Dataflow snapshot is taken and kept for 48h").says("Only an SDK launch can restore it");
        assert!(pipeline.steps().ends_with(steps), "{:?} under `{policy}`", pipeline.steps());
        let snapshot =
            pipeline.dataflow_snapshots().into_iter().find(|snapshot| snapshot["sourceJobId"] == old).unwrap();
        assert_eq!((&snapshot["state"], &snapshot["ttl"]), (&json!("READY"), &json!("172800s")));
        apply.says(snapshot["id"].as_str().unwrap());
    }
}

#[test]
fn a_snapshot_that_fails_stops_nothing() {
    let (pipeline, policy) = (Pipeline::new(Kind::Flex), rollout(&[DRAIN_AND_LAUNCH, "snapshot_ttl = \"1d\""]));
    pipeline.template_with(Kind::Flex, "fragile", json!({ "snapshotsFail": true }));
    pipeline.set("fragile", &[&policy]).apply().ok();
    pipeline.set("v2", &[&policy]).apply().failed().says("napshot");
    assert_eq!(pipeline.tracked_job().stop_requests, [""; 0]);
}

#[test]
fn a_fallback_that_is_killed_during_its_drain_is_finished_by_the_next_apply() {
    let policy = rollout(&[FALLBACK, "snapshot_ttl = \"1d\""]);
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&policy]);
    pipeline.set("incompatible", &[&policy]).cut_short(Fault::on("PUT", "/jobs/", UNANSWERED), Cut::Kill);
    pipeline.apply().ok();
    assert_eq!(pipeline.states(), [State::Drained, State::Failed, State::Running]);
    assert_eq!(pipeline.dataflow_snapshots().len(), 1);
    pipeline.assert_settled_on("incompatible");
}
