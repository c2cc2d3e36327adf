//! Pub/Sub replay: snapshot, stop, seek, launch.

use std::time::{Duration, SystemTime};

use crate::strategies::*;
use crate::support::*;

const READS: &str = "parameters = { inputSubscription = \"projects/example-project/subscriptions/orders\" }";

/// A job that reads the subscription, and replays it as `target` says.
fn replaying(target: &str) -> String {
    format!("{READS}\n{}", rollout(&[DRAIN_AND_LAUNCH, &block("replay", &["subscription = \"orders\"", target])]))
}

fn steps(pipeline: &Pipeline) -> Vec<&'static str> {
    pipeline.steps().into_iter().filter(|step| *step != "rehearse").collect()
}

/// Asserts that no seek met an active job, and that none came after the newest job's launch.
#[track_caller]
fn assert_seeks_were_safe(pipeline: &Pipeline) {
    assert!(pipeline.violations().is_empty(), "{:?}", pipeline.violations());
    let launched = pipeline.jobs().pop().unwrap().history[0].time;
    assert!(pipeline.seeks().iter().all(|seek| seek.time <= launched));
}

for_both_kinds!(the_order_is_snapshot_stop_seek_launch);

fn the_order_is_snapshot_stop_seek_launch(kind: Kind) {
    let pipeline = Pipeline::running(kind, "v1", &[&replaying("")]);
    assert_eq!(steps(&pipeline), ["launch"], "a first launch has nothing to replay");
    let plan = pipeline.set("v2", &[&replaying("")]).plan();
    plan.has_action("drain_and_launch").says("the subscription seeks to a snapshot taken just before the drain");
    plan.apply().ok();
    assert_eq!(steps(&pipeline), ["snapshot subscription", "drain", "seek", "launch", "delete snapshot"]);
    let taken = pipeline.requests_to("PUT", "/snapshots/").remove(0);
    assert!(taken.path.ends_with(pipeline.seeks()[0].to_snapshot.as_deref().unwrap()));
    assert!(pipeline.pubsub_snapshots().is_empty());
    assert_seeks_were_safe(&pipeline);
    pipeline.assert_settled_on("v2");
}

#[test]
fn a_time_is_sought_once_when_it_is_set_or_changed() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[READS]);
    pipeline.put_retaining_subscription(SUBSCRIPTION, TOPIC, Duration::from_secs(7 * 86_400));
    let time = jiff::Timestamp::try_from(SystemTime::from(pipeline.now().before(3600.0))).unwrap();
    let first = replaying(&format!("to_time = \"{}\"", time.display_with_offset(jiff::tz::offset(1))));
    pipeline.set("v1", &[&first]).roll_out("drain_and_launch");
    assert_eq!(steps(&pipeline), ["drain", "seek", "launch"]);
    assert_eq!(pipeline.requests_to("POST", ":seek")[0].body, json!({ "time": time }));

    let plan = pipeline.set("v2", &[&first]).plan();
    assert!(!plan.summary().contains("seeks to"), "{}", plan.summary());
    plan.apply().ok();
    assert_eq!(steps(&pipeline), ["drain", "launch"]);

    pipeline
        .set("v2", &[&replaying(&format!("to_time = \"{}\"", pipeline.now().before(86_400.0)))])
        .roll_out("drain_and_launch");
    assert_eq!(steps(&pipeline), ["drain", "seek", "launch"]);
    assert_seeks_were_safe(&pipeline);
}

#[test]
fn what_is_wrong_with_a_replay_is_found_before_anything_stops() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[READS]);
    let elsewhere = rollout(&[DRAIN_AND_LAUNCH, "replay { subscription = \"absent\" }"]);
    pipeline.set("v2", &[READS, &elsewhere]).apply().failed().says("subscriptions/absent");
    pipeline
        .set("v2", &[&replaying("to_snapshot = \"absent\"")])
        .plan()
        .failed()
        .says("snapshots/absent does not exist");
    pipeline.set("v2", &[&replaying("to_time = \"2999-01-01T00:00:00Z\"")]).plan().failed().says("is in the future");
    let unretained = replaying(&format!("to_time = \"{}\"", pipeline.now()));
    pipeline.set("v2", &[&unretained]).plan().failed().says("retains acknowledged messages");
    let gapless = rollout(&["replay { subscription = \"orders\" }"]);
    pipeline.set("v2", &[READS, &gapless]).plan().failed().says("Replay needs a gap between the jobs");

    let reader = pipeline.outside_job("audit", FLEX, json!({ "parameters": { "input": SUBSCRIPTION } }));
    pipeline.set("v2", &[&replaying("")]).apply().failed().says("Another job reads the subscription").says(&reader.id);
    assert_eq!(pipeline.states(), [State::Running; 2]);
    assert!(pipeline.seeks().is_empty() && pipeline.pubsub_snapshots().is_empty());
}

/// Returns the name of the snapshot that the failure left.
fn fail_after_the_seek(pipeline: &Pipeline) -> String {
    let apply = pipeline.set("fails-to-launch", &[&replaying("")]).apply();
    let kept = pipeline.pubsub_snapshots();
    assert_eq!(kept.len(), 1);
    apply
        .failed()
        .says(&format!("The Pub/Sub snapshot {} is kept", kept[0]))
        .says("Nothing of this pipeline is running");
    kept[0].clone()
}

#[test]
fn after_a_failure_the_snapshot_is_kept_and_can_be_named_as_a_target() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&replaying("")]);
    let kept = fail_after_the_seek(&pipeline);
    pipeline.set("v2", &[&replaying(&format!("to_snapshot = \"{kept}\""))]).apply().ok();
    assert_eq!(steps(&pipeline), ["seek", "launch"]);
    assert_eq!(pipeline.seeks()[1].to_snapshot.as_ref(), Some(&kept));
    assert_eq!(pipeline.pubsub_snapshots(), [kept], "a snapshot that the user names is theirs");
    assert_seeks_were_safe(&pipeline);
    pipeline.assert_settled_on("v2");
}

#[test]
fn the_mended_release_deletes_the_snapshot_that_a_failure_left() {
    let pipeline = Pipeline::running(Kind::Classic, "v1", &[&replaying("")]);
    fail_after_the_seek(&pipeline);
    pipeline.set("v2", &[&replaying("")]).apply().ok();
    assert!(pipeline.pubsub_snapshots().is_empty());
    assert_seeks_were_safe(&pipeline);
    pipeline.assert_settled_on("v2");
}

/// One pipeline goes through a release for each step, which is cut short just after the service has taken that step.
fn resumes_at_each_step(kind: Kind, cut: Cut) {
    let faults = [
        Fault::on("PUT", "/snapshots/", UNANSWERED),
        Fault::on("PUT", "/jobs/", UNANSWERED),
        Fault::on("POST", ":seek", UNANSWERED),
        Fault::on_launch(UNANSWERED).skip(1),
        Fault::on("DELETE", "/snapshots/", Effect::HangBefore { seconds: None }),
    ];
    let pipeline = Pipeline::running(kind, "v1", &[&replaying("")]);
    for (number, (fault, release)) in faults.into_iter().zip(["v2", "v1"].into_iter().cycle()).enumerate() {
        let (step, seeks_before) = (format!("{} {}", fault.method, fault.path), pipeline.seeks().len());
        // A snapshot is reused for an hour, which the usual clock would cover in seven seconds.
        pipeline.set_time_scale(150.0);
        let first = pipeline.set(release, &[&replaying("")]).cut_short(fault, cut);
        if cut == Cut::Interrupt {
            first.failed().says("Now:");
        }
        pipeline.apply().ok();
        let count = |wanted| pipeline.steps().into_iter().filter(|step| *step == wanted).count();
        assert_eq!([count("snapshot subscription"), count("drain"), count("launch")], [1; 3], "after {step}");
        assert!(pipeline.seeks().len() > seeks_before && pipeline.pubsub_snapshots().is_empty(), "after {step}");
        assert_eq!(pipeline.jobs().len(), number + 2, "after {step}");
        assert_seeks_were_safe(&pipeline);
        pipeline.assert_settled_on(release);
    }
}

#[test]
fn a_replay_resumes_after_ctrl_c_at_each_step() {
    resumes_at_each_step(Kind::Classic, Cut::Interrupt);
}

#[test]
fn a_replay_resumes_after_a_kill_at_each_step() {
    resumes_at_each_step(Kind::Flex, Cut::Kill);
}
