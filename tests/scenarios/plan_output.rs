//! What a reviewer reads in a plan.

use crate::strategies::*;
use crate::support::*;

#[test]
fn the_plan_shows_the_strategy_its_risk_and_its_wait_also_when_they_repeat() {
    let cases = [
        ("in_place", String::new(), "processing pauses briefly", "The apply may wait up to 30m."),
        (
            "stop_and_replace",
            experiments(&[PARALLEL, STOP_30M]),
            "processing pauses during the drain, and the old job is cancelled if it has not drained in 30m",
            "The apply may wait up to 1h.",
        ),
        (
            "parallel_replace",
            experiments(&[PARALLEL, OVERLAP_10M, STOP_30M]),
            "output may hold duplicates, and the old job is cancelled",
            "The apply may wait up to 1h10m.",
        ),
        (
            "drain_and_launch",
            rollout(&[DRAIN_AND_LAUNCH]),
            "processing pauses until the new job runs",
            "The apply may wait up to 1h for the drain and as long for the new job.",
        ),
        ("blue_green", rollout(&[BLUE_GREEN]), "output may hold duplicates", "The apply may wait up to 1h20m"),
    ];
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[ENGINE]);
    for (action, policy, risk, wait) in cases {
        let release =
            |number| pipeline.set("v1", &[ENGINE, &policy, &format!("parameters = {{ {action} = {number} }}")]);
        release(1).apply().ok();
        let plan = release(2).plan();
        plan.says(&format!(": {action}")).says("Warning: Rollout of orders").says(risk).says(wait);
        assert_eq!(plan.summary(), pipeline.attribute("rollout_summary"), "the rollout repeats the last one");
        assert!(plan.summary().contains("because of parameters;") && plan.summary().contains(risk));
    }
}

#[test]
fn a_summary_names_the_arguments_and_never_their_values() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[ENGINE]);
    let plan = pipeline
        .set("v1", &[ENGINE, "parameters = { table = sensitive(\"hunter22\") }", "labels = { a = \"b\" }"])
        .plan();
    plan.never_says("hunter22");
    assert!(plan.summary().contains("because of labels and parameters"), "{}", plan.summary());

    let plan = pipeline.set("v1", &[ENGINE, "max_workers = 2"]).plan();
    plan.says("Rollout of orders: in_flight").says("because of max_workers; the job id stays and nothing pauses");
    pipeline.set("v1", &[ENGINE, "on_delete = \"cancel\""]).plan().has_action("none").never_says("Warning");
}

#[test]
fn terraforms_replace_says_how_the_job_stops_and_that_its_state_is_lost() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    let plan = pipeline.set("v1", &["name = \"invoices\""]).plan();
    plan.says("Rollout of orders: destroy, then create").says("Terraform drains the job and launches a new one");
    plan.says("up to 1h for the stop and up to 30m for the launch").says("\"invoices\" # forces replacement");
    assert_eq!(plan.summary(), "Launches a new job with empty pipeline state, waiting up to 30m.");

    // The destroy reads `on_delete` from state, so an edit in the same plan does not count yet.
    let plan = pipeline.set("v1", &["name = \"invoices\"", "on_delete = \"cancel\""]).plan();
    plan.says("Terraform drains the job");
    plan.apply().ok();
    let plan = pipeline.set("v1", &[]).plan();
    plan.says("Terraform cancels the job, which can lose data in flight");
    plan.apply().ok();
    assert_eq!(pipeline.states(), [State::Drained, State::Cancelled, State::Running]);
}

#[test]
fn a_relaunch_says_whether_the_old_job_has_ended() {
    let pipeline = Pipeline::running(Kind::Flex, "never-drains", &[]);
    pipeline.outside(&pipeline.job_id(), Act::Drain);
    pipeline.plan().has_action("create").says("Launches a new job once the old one has ended");
    pipeline.outside(&pipeline.job_id(), Act::FinishDrain);
    pipeline.plan().has_action("create").says("Launches a new job because the old one has ended");

    let plan = pipeline.set("v1", &[&experiments(&[PARALLEL, OVERLAP_10M, UPSERT])]).plan();
    plan.says("if a running job has this name, it is taken over instead").says("output may hold duplicates");
}
