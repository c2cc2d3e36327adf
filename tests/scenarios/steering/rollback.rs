//! A failed release leaves the truth in state, and a rollback says what it costs.

use super::*;

const STATE_IS_LOST: &str = "state is lost";

#[test]
fn what_a_failed_job_logged_never_causes_another_launch() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    let logged = "Lost the connection during a snapshot of table orders";
    pipeline.template_with(Kind::Flex, "bad", json!({ "failsToLaunch": true, "failureMessage": logged }));
    pipeline.set("bad", &[PATIENT]).apply().failed().says(logged);
    assert_eq!(writes(&pipeline), ["launch"]);
}

#[test]
fn a_rollback_that_no_update_can_make_drains_and_launches_as_the_plan_warned() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    let traits = json!({ "steps": ["Count", "Deduplicate"], "errorMessages": ["bad record"] });
    pipeline.template_with(Kind::Flex, "one-more-step", traits);
    let plan = pipeline.set("one-more-step", &[&rollout(&[ROLLBACK, &gate("5m")]), PATIENT]).plan();
    let apply = plan.has_action("in_place").apply();

    let (bad, restored) = (pipeline.jobs().remove(1), pipeline.tracked_job());
    assert_eq!((restored.launch.template.as_str(), restored.role), (FLEX, "create"));
    assert_eq!((bad.state, bad.stop_requests), (State::Drained, vec!["drain"]));
    assert_eq!(pipeline.attribute("container_spec_gcs_path"), FLEX);
    apply.failed().says(STATE_IS_LOST);
    let links_both = |warning: &str| {
        warning.contains("drain") && ["rollback", "rolled back"].iter().any(|words| warning.contains(words))
    };
    plan.expect(plan.text().to_lowercase().split("warning:").skip(1).any(links_both), "a warning of the drain");
}

#[test]
fn a_rollback_after_the_new_job_died_says_that_state_is_lost() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    let apply = pipeline.set("crashes", &[&rollout(&[ROLLBACK, &gate("5m")]), PATIENT]).apply();
    assert_eq!(pipeline.states(), [State::Updated, State::Failed, State::Running]);
    assert_eq!(pipeline.tracked_job().launch.template, FLEX);
    apply.failed().says(STATE_IS_LOST);
}

#[test]
fn an_outside_update_to_another_template_is_reported_and_cannot_be_rolled_back_to() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    pipeline.outside(&pipeline.job_id(), Act::Update(json!({ "template": template(Kind::Flex, "v2") })));
    pipeline.settle();
    pipeline.plan().says("did not launch");

    pipeline.apply_with(&["-refresh-only"]).ok();
    let plan = pipeline.set("v1", &[&rollout(&[ROLLBACK]), "parameters = { release = 2 }"]).plan();
    plan.has_changes().says("cannot be rolled back");
}

#[test]
fn a_refused_apply_saves_none_of_its_controls() {
    let (pipeline, to_time) = with_retention();
    pipeline.set("v1", &[&replaying("")]).apply().ok();
    let saved = ["on_delete", "rollout"].map(|name| pipeline.attribute(name));

    pipeline.inject(Fault::on("PUT", "/jobs/", Effect::refuse(403, "The drain is not allowed.")));
    pipeline.set("v1", &[&replaying(&to_time), "on_delete = \"cancel\""]).apply().failed();
    assert!(pipeline.faults().is_empty(), "the drain was refused");
    assert_eq!(["on_delete", "rollout"].map(|name| pipeline.attribute(name)), saved);

    pipeline.destroy().ok();
    assert_eq!(pipeline.jobs()[0].stop_requests, ["drain"]);
}

#[test]
fn a_gate_that_is_tried_again_withholds_the_secret_of_an_earlier_apply() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    pipeline.template_with(Kind::Flex, "noisy", json!({ "echoParameters": true, "errorMessages": ["bad login"] }));
    pipeline.write_file("variables.tf", "variable \"password\" {\ntype = string\nephemeral = true\n}");
    let secret = "parameters_wo = { login = var.password }\nparameters_wo_version = 1";
    pipeline.set("noisy", &[secret, &rollout(&[&gate("5m")]), PATIENT]);
    for password in ["hunter2-first", "hunter2-second"] {
        pipeline.set_env("TF_VAR_password", password);
        pipeline.apply().failed().never_says("hunter2");
    }
    assert!(format!("{:?}", pipeline.jobs()[1].messages).contains("hunter2-first"));
    assert_eq!(writes(&pipeline), ["launch"]);
}
