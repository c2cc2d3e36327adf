//! `blue_green`: the old job is drained only once the watermarks allow it.

use crate::strategies::*;
use crate::support::*;

fn policy() -> String {
    rollout(&[BLUE_GREEN])
}

/// Asserts that the old job began to drain after a whole window of the new one had ended and shown in Monitoring.
#[track_caller]
fn assert_gated(pipeline: &Pipeline, old: &str) {
    let reading_since = pipeline.tracked_job().processing_since.unwrap().unix_micros().div_ceil(1_000_000);
    let window_end = reading_since.next_multiple_of(300) + 300;
    let drained_at = pipeline.report(old).entered(State::Draining).unwrap().unix_micros() / 1_000_000;
    assert!(drained_at >= window_end + pipeline.config().durations.metric_delay as u64);
}

for_both_kinds!(names_alternate_and_the_drain_follows_the_first_whole_window);

fn names_alternate_and_the_drain_follows_the_first_whole_window(kind: Kind) {
    let pipeline = Pipeline::running(kind, "v1", &[&policy()]);
    for (release, name) in [("incompatible", "orders-green"), ("v1", "orders")] {
        let old = pipeline.job_id();
        let plan = pipeline.set(release, &[&policy()]).plan();
        assert_eq!(plan.has_action("blue_green").after("job_name"), name);
        plan.apply().ok();
        assert_eq!(pipeline.steps(), ["launch", "drain"]);
        pipeline.assert_sent(false, &[]);
        assert_gated(&pipeline, &old);
        assert_eq!(pipeline.assert_settled_on(release).name, name);
        assert_eq!((pipeline.attribute("job_name"), pipeline.attribute("name")), (json!(name), json!(NAME)));
    }
}

#[test]
fn a_green_job_can_go_on_under_another_strategy() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[ENGINE]);
    pipeline.set("v2", &[ENGINE, &policy()]).apply().ok();
    pipeline.set("v1", &[ENGINE]).roll_out("in_place");
    pipeline.set("v2", &[ENGINE, &experiments(&[PARALLEL, STOP_30M])]).roll_out("stop_and_replace");
    assert_eq!(pipeline.tracked_job().name, "orders-green");
    pipeline.set("v1", &[ENGINE, &rollout(&[DRAIN_AND_LAUNCH])]).roll_out("drain_and_launch");
    assert_eq!(pipeline.tracked_job().name, NAME);
}

#[test]
fn late_and_sparse_samples_and_a_lagging_old_job_only_delay_the_drain() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&policy()]);
    let old = pipeline.job_id();
    pipeline.configure(|config| (config.durations.metric_delay, config.missing_samples) = (240.0, 0.5));
    pipeline.outside(&old, Act::Traits(json!({ "watermarkLagSeconds": 900 })));
    pipeline.set("v2", &[&policy()]).apply().ok();
    assert_gated(&pipeline, &old);
    let jobs = pipeline.jobs();
    assert!(seconds_between((&jobs[1], State::Running), (&jobs[0], State::Draining)) > 300.0 + 900.0 + 240.0);
}

/// Rolls out `release`, which must fail, and leave the old job as it was and the new one ended.
#[track_caller]
fn assert_withdrawn(pipeline: &Pipeline, release: &str, lines: &[&str]) -> Run {
    let old = pipeline.job_id();
    let apply = pipeline.set(release, lines).apply();
    apply.failed().says(&format!("Job {old} (orders) is running"));
    let job = pipeline.tracked_job();
    assert_eq!((job.id, job.stop_requests), (old, vec![]));
    assert_eq!(pipeline.attribute("container_spec_gcs_path"), FLEX);
    apply
}

#[test]
fn a_gate_that_never_opens_stops_the_new_job_and_leaves_the_old() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&policy()]);
    pipeline.template_with(Kind::Flex, "silent", json!({ "noMetrics": true }));
    let lines = [&policy(), SHORT_TIMEOUTS];
    assert_withdrawn(&pipeline, "silent", &lines)
        .says("waiting for the first watermark")
        .says("The new job was stopped");
    pipeline.outside(&pipeline.job_id(), Act::Traits(json!({ "watermarkStuck": true })));
    assert_withdrawn(&pipeline, "v2", &lines).says("waiting for the watermarks of job");
    assert_eq!(pipeline.states(), [State::Running, State::Drained, State::Drained]);
    pipeline.set("v1", &[&policy()]).plan().is_empty();
}

#[test]
fn a_new_job_that_fails_or_is_unhealthy_leaves_the_old() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&policy()]);
    assert_withdrawn(&pipeline, "fails-to-launch", &[&policy()]).says("did not start");
    assert_withdrawn(&pipeline, "crashes", &[&policy()]).says("The new job of orders did not");
    let health = block("health", &["period = \"5m\"", "max_watermark_age = \"2m\""]);
    let gated = rollout(&[BLUE_GREEN, &health, "on_failure = \"rollback\""]);
    assert_withdrawn(&pipeline, "lagging", &[&gated]).says("failed its health gate");
    assert_eq!(pipeline.states(), [State::Running, State::Failed, State::Failed, State::Drained]);
}

#[test]
fn nothing_is_launched_if_the_metrics_may_not_be_read_or_the_other_name_is_taken() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&policy()]);
    pipeline.configure(|config| config.access.denied = vec!["monitoring.timeSeries.list".into()]);
    assert_withdrawn(&pipeline, "v2", &[&policy()]).says("monitoring.timeSeries.list");
    pipeline.configure(|config| config.access.denied.clear());
    pipeline.outside_job("orders-green", FLEX, json!({}));
    pipeline.apply().failed().says("The name orders-green is taken");
    assert!(pipeline.steps().is_empty());
}

#[test]
fn overlapping_jobs_on_one_subscription_are_warned_of() {
    let reads = |name| format!("parameters = {{ input = \"projects/example-project/subscriptions/{name}\" }}");
    let warning = "Both jobs of orders would read one subscription";
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&reads("blue")]);
    for overlapping in [policy(), experiments(&[PARALLEL, OVERLAP_10M])] {
        pipeline.set("v2", &[&reads("blue"), &overlapping]).plan().says(warning).says("`parameters.input`");
        pipeline.set("v2", &[&reads("green"), &overlapping]).plan().has_changes().never_says(warning);
    }
    pipeline.set("v2", &[&reads("blue"), &experiments(&[PARALLEL, STOP_30M])]).plan().has_changes().never_says(warning);
}

fn resumes_at_each_step(cut: Cut) {
    let faults = [
        Fault::on_launch(UNANSWERED),
        Fault::on("GET", "/timeSeries", UNANSWERED).query("data_watermark_age").skip(2),
        Fault::on("PUT", "/jobs/", UNANSWERED),
    ];
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&policy()]);
    for (fault, release) in faults.into_iter().zip(["v2", "v1", "v2"]) {
        let (step, old) = (format!("{} {}", fault.method, fault.path), pipeline.job_id());
        pipeline.set(release, &[&policy()]).cut_short(fault, cut);
        pipeline.apply().ok();
        assert_eq!(pipeline.steps(), ["launch", "drain"], "after {step}");
        assert_gated(&pipeline, &old);
        pipeline.assert_settled_on(release);
    }
}

#[test]
fn a_release_resumes_after_ctrl_c_at_each_step() {
    resumes_at_each_step(Cut::Interrupt);
}

#[test]
fn a_release_resumes_after_a_kill_at_each_step() {
    resumes_at_each_step(Cut::Kill);
}

#[test]
fn reverting_an_interrupted_release_drains_only_the_new_job() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&policy()]);
    let apply = pipeline.set("lagging", &[&policy()]).spawn_apply();
    pipeline.wait_for_job(1, State::Running);
    apply.interrupt().failed().says("is active beside it");
    let plan = pipeline.set("v1", &[&policy()]).plan();
    plan.has_action("abort");
    plan.apply().ok();
    assert_eq!(pipeline.states(), [State::Running, State::Drained]);
    pipeline.assert_settled_on("v1");
}
