//! A later apply goes on from the step that a rollout has reached, with the deadlines that it had.

use super::*;

#[track_caller]
fn plan_to_resume(world: &World) -> Plan<'_> {
    let plan = world.plan();
    assert!(plan.has_action("resume").summary().contains("step"), "{}", plan.summary());
    plan
}

#[test]
fn a_new_worker_limit_in_an_overlap_reaches_both_jobs_at_once() {
    let overlap = experiments(&[PARALLEL, LONG_OVERLAP]);
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&overlap, ENGINE, PATIENT, "max_workers = 4"]);
    interrupt_in_overlap(pipeline.set("v2", &[&overlap, ENGINE, PATIENT, "max_workers = 4"]));

    let mut apply = plan_to_resume(pipeline.set("v2", &[&overlap, ENGINE, PATIENT, "max_workers = 8"])).spawn_apply();
    let are_rescaled = |world: &World| world.jobs().iter().all(|job| job.scaling.max_workers == 8);
    wait_during(&pipeline, &mut apply, "both jobs are rescaled", are_rescaled);
    assert_eq!(pipeline.states(), [State::Running; 2]);
    assert!(apply.is_running(), "the apply goes on waiting");

    pipeline.skip("201h");
    apply.wait().ok();
    assert_eq!(writes(&pipeline), ["rescale"; 2]);
    pipeline.assert_settled_on("v2");
}

#[test]
fn a_drain_past_its_deadline_is_cancelled_at_once_by_the_next_apply() {
    // No test waits this long in real time, or on the emulator's clock.
    let timeout = "timeouts {\nupdate = \"100h\"\n}";
    let policy = rollout(&[DRAIN_AND_LAUNCH]);
    let pipeline = Pipeline::running(Kind::Flex, "never-drains", &[&policy]);
    interrupt_when(pipeline.set("v2", &[&policy, timeout]), "the job drains", |world| is_in(world, 0, State::Draining));
    pipeline.skip("101h");

    pipeline.set("v2", &[&rollout(&[DRAIN_AND_LAUNCH, "on_drain_timeout = \"cancel\""]), timeout]).apply().ok();
    assert_eq!(writes(&pipeline), ["cancel", "launch"]);
    pipeline.assert_settled_on("v2");
}

#[test]
fn a_run_killed_before_its_gate_is_resumed_by_a_plan_that_allows_for_the_rollback() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    let policy = rollout(&[ROLLBACK, &gate("5m")]);
    let launch = Fault::on_launch(UNANSWERED).body("\"update\":true");
    pipeline.set("logs-errors", &[&policy, PATIENT]).cut_short(launch, Cut::Kill);
    pipeline.settle();
    assert_eq!(pipeline.states(), [State::Updated, State::Running]);

    let plan = plan_to_resume(&pipeline);
    assert!(plan.is_unknown("job_id"));
    plan.apply().failed();
    assert_eq!((pipeline.tracked_job().launch.template.as_str(), pipeline.jobs().len()), (FLEX, 3));
}

#[test]
fn a_runner_that_is_interrupted_again_and_again_gets_through_with_one_drain_and_one_launch() {
    let pipeline = Pipeline::running(Kind::Flex, "never-drains", &[]);
    let old = pipeline.job_id();
    pipeline.set("v2", &[&rollout(&[DRAIN_AND_LAUNCH, &gate("100h")]), PATIENT]);
    for _ in 0..2 {
        interrupt_when(&pipeline, "the old job drains", |world| is_in(world, 0, State::Draining));
    }
    plan_to_resume(&pipeline);

    pipeline.outside(&old, Act::FinishDrain);
    interrupt_when(&pipeline, "the new job is launched", |world| world.jobs().len() == 2);
    // No single run lasts as long as the gate's period.
    for _ in 0..2 {
        interrupt_when(&pipeline, "the new job runs", |world| is_in(world, 1, State::Running));
        pipeline.skip("51h");
    }
    plan_to_resume(&pipeline).apply().ok();
    assert_eq!(writes(&pipeline), ["drain", "launch"]);
    pipeline.assert_settled_on("v2");
}

#[test]
fn a_finished_rollout_is_not_resumed_by_a_later_run_of_terraform_test() {
    let world = World::new();
    let variables = ["workers", "release", "strategy", "window"];
    world.write_file("variables.tf", &variables.map(|name| format!("variable \"{name}\" {{}}")).join("\n"));
    let policy = rollout(&["strategy = var.strategy", "window = var.window"]);
    let lines = [ENGINE, "max_workers = var.workers", "parameters = { release = var.release }", &policy, PATIENT];
    world.job(Kind::Flex, &lines.join("\n"));

    let (in_place, blue_green) = ("strategy = null\nwindow = null", "strategy = \"blue_green\"\nwindow = \"0s\"");
    let runs = [
        ("create", "apply", 4, 1, in_place),
        ("scale", "apply", 8, 1, in_place),
        ("blue_green", "apply", 8, 2, blue_green),
        ("in_place", "apply", 8, 3, in_place),
        ("nothing_is_left", "plan", 8, 3, in_place),
    ];
    let runs = runs.map(|(name, command, workers, release, strategy)| {
        let variables = block("variables", &[&format!("workers = {workers}\nrelease = {release}"), strategy]);
        block(&format!("run \"{name}\""), &[&format!("command = {command}"), &variables])
    });
    // Terraform keeps one process of a provider that the test file configures, for all of the file's runs.
    world.write_file("releases.tftest.hcl", &(world.read_file("provider.tf") + &runs.join("\n")));

    let test = world.run(&["test", "-verbose"]);
    let (_, last_plan) = test.ok().stdout.split_once("run \"nothing_is_left\"").unwrap();
    test.expect(last_plan.contains("No changes."), "an empty last plan");
    assert_eq!(world.launches().len(), 3);
}
