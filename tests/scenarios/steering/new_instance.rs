//! Terraform forgets a pipeline at a replace, a change of address or a loss of state. It still runs, and only once.

use super::*;

const REPLACE: [&str; 2] = ["-replace", ADDRESS];
const ELSEWHERE: &str = "region = \"europe-west1\"";
const TO_SNAPSHOT: &str = "to_snapshot = \"before-release\"";

/// Asserts that the plan is refused, or that its apply ends with a new job running.
#[track_caller]
fn assert_refused_or_launched(pipeline: &Pipeline, options: &[&str]) {
    let old = pipeline.job_id();
    let plan = pipeline.plan_with(options);
    let is_refused = plan.code == Some(1);
    if !is_refused {
        plan.apply().ok();
    }
    assert_eq!(pipeline.tracked_job().id == old, is_refused);
}

#[test]
fn a_used_target_job_never_leaves_a_new_instance_with_nothing_running() {
    let pipeline = Pipeline::new(Kind::Flex);
    foreign_job(&pipeline, "legacy");
    let takeover = experiments(&[TARGET, STOP_30M]);
    pipeline.set("v1", &[&takeover, PATIENT]).apply().ok();
    // The service forgets the target.
    pipeline.skip("31d");
    assert_refused_or_launched(&pipeline, &REPLACE);
    assert_refused_or_launched(pipeline.set("v1", &[&takeover, PATIENT, ELSEWHERE]), &[]);
}

#[test]
fn a_used_snapshot_that_has_expired_never_leaves_a_new_instance_with_nothing_running() {
    let pipeline = Pipeline::new(Kind::Flex);
    let snapshot = format!("projects/{PROJECT}/snapshots/before-release");
    call_pubsub(&pipeline, "PUT", &snapshot, json!({ "subscription": SUBSCRIPTION }));
    pipeline.set("v1", &[&replaying(TO_SNAPSHOT)]).apply().ok();
    pipeline.skip("8d");
    assert_refused_or_launched(&pipeline, &REPLACE);
    assert_refused_or_launched(pipeline.set("v1", &[&replaying(TO_SNAPSHOT), ELSEWHERE]), &[]);
    assert_eq!(pipeline.seeks().len(), 1);
}

#[test]
fn a_missing_snapshot_or_target_job_that_was_never_used_is_refused_at_plan() {
    let missing = [(replaying(TO_SNAPSHOT), "before-release"), (experiments(&[TARGET, STOP_30M]), "legacy")];
    let pipeline = Pipeline::new(Kind::Flex);
    for (lines, name) in &missing {
        pipeline.set("v1", &[lines]).plan().failed().says(name);
    }
    pipeline.set("v1", &[READS]).apply().ok();
    for (lines, name) in &missing {
        pipeline.set("v1", &[lines]).plan_with(&REPLACE).failed().says(name);
    }
}

#[test]
fn both_pipelines_of_a_renamed_module_run_when_the_apply_ends() {
    let world = World::new();
    let dependant = format!("name = \"invoices\"\ndepends_on = [{ADDRESS}]\n{PATIENT}");
    let jobs = job_block("job", Kind::Flex, "v1", PATIENT) + &job_block("invoices", Kind::Flex, "v1", &dependant);
    world.write_file("jobs/main.tf", &jobs).write_file("jobs/versions.tf", &world.read_file("versions.tf"));
    let apply_as = |name: &str| {
        world.write(&format!("module \"{name}\" {{ source = \"./jobs\" }}")).init().ok();
        world.apply()
    };
    apply_as("old").ok();

    let apply = apply_as("new");
    let mut active: Vec<_> = world.active_jobs().into_iter().map(|job| (job.name, job.state)).collect();
    active.sort_by(|left, right| left.0.cmp(&right.0));
    assert_eq!(active, ["invoices", NAME].map(|name| (name.to_owned(), State::Running)), "after {apply:?}");
}

#[test]
fn a_pipeline_under_its_green_name_is_not_doubled_once_state_is_lost() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    pipeline.set("v2", &[&rollout(&[BLUE_GREEN]), PATIENT]).apply().ok();
    pipeline.set("v1", &[PATIENT]).apply().ok();
    let green = pipeline.tracked_job();
    assert_eq!((green.name.as_str(), green.role), ("orders-green", "in_place"));

    std::fs::remove_file(pipeline.path("terraform.tfstate")).unwrap();
    pipeline.set("v1", &[PATIENT]).apply().failed().says("is taken");
    assert_eq!(writes(&pipeline), [""; 0]);
    assert_eq!(pipeline.only_job().id, green.id);
}
