//! Ctrl-C and `kill -9` in the middle of an apply.

use crate::support::*;

const HANG_BEFORE: Effect = Effect::HangBefore { seconds: None };
const HANG_AFTER: Effect = Effect::HangAfter { seconds: None };
const STOP_AND_REPLACE: &str = r#"additional_experiments = ["update_strategy_parallel_job_update", "parallel_replace_job_max_stop_duration=600h"]"#;
const PARALLEL_REPLACE: &str = r#"additional_experiments = [
    "update_strategy_parallel_job_update", "parallel_replace_job_min_parallel_pipelines_duration=5m"]"#;
const DRAIN_AND_LAUNCH: &str = "rollout {\nstrategy = \"drain_and_launch\"\n}";
const BLUE_GREEN: &str = "rollout {\nstrategy = \"blue_green\"\nwindow = \"0s\"\n}";

fn release<'a>(world: &'a World, number: usize, body: &str) -> &'a World {
    world.job(Kind::Flex, &format!("parameters = {{ release = {number} }}\n{body}"))
}

fn kill_at(world: &World, fault: Fault) {
    world.inject(fault);
    let apply = world.spawn_apply();
    world.wait_for_faults();
    apply.kill();
}

/// Waits until the provider polls the job a second time, and so knows its id and its state.
fn wait_until_polled(world: &World, position: usize) -> String {
    let id = world.wait_for_job(position, State::Queued).id;
    world.wait_until("the new job is polled", |world| world.requests_to("GET", &id).len() > 1);
    id
}

#[test]
fn ctrl_c_during_a_create_keeps_the_job_and_the_next_apply_waits_for_it() {
    let world = World::new();
    world.freeze();
    let apply = release(&world, 0, "").spawn_apply();
    let id = wait_until_polled(&world, 0);
    apply.interrupt().says(&format!("Job {id} (orders) is queued"));
    assert_eq!(world.job_id(), id);
    assert_ne!(world.instances(ADDRESS)[0]["status"], "tainted");

    let plan = world.plan();
    world.thaw();
    plan.has_action("resume").apply().ok();
    assert_eq!((world.tracked_job().id, world.jobs().len()), (id, 1));
    world.plan().is_empty();
}

#[test]
fn ctrl_c_before_a_launch_is_answered_still_leads_to_its_job() {
    let world = World::new();
    world.inject(Fault::on_launch(HANG_AFTER));
    let apply = release(&world, 0, "").spawn_apply();
    world.wait_for_faults();
    apply.interrupt().says("A launch got no answer");
    world.settle();
    world.apply().ok();
    world.tracked_job();
    assert_eq!(world.jobs().len(), 1);
    world.plan().is_empty();
}

#[test]
fn ctrl_c_during_a_replacement_keeps_both_jobs_and_a_destroy_stops_both() {
    let world = World::new();
    let body = PARALLEL_REPLACE.replace("=5m", "=700h");
    release(&world, 0, &body).apply().ok();
    let old = world.job_id();
    world.settle();
    let apply = release(&world, 1, &body).spawn_apply();
    let new = wait_until_polled(&world, 1);
    world.wait_for_job(1, State::Running);
    apply.interrupt().failed().says(&old).says(&new);
    let mut tracked = vec![world.attribute("job_id")];
    tracked.extend(world.attribute("other_job_ids").as_array().unwrap().clone());
    assert!(tracked.len() == 2 && tracked.contains(&json!(old)) && tracked.contains(&json!(new)), "{tracked:?}");

    world.destroy().ok();
    assert!(world.active_jobs().is_empty());
}

#[test]
fn ctrl_c_during_a_destroy_leaves_the_draining_job_in_state() {
    let world = World::new();
    world.job_from(Kind::Flex, "never-drains", "").apply().ok();
    let id = world.job_id();
    let destroy = world.spawn(&["destroy", "-auto-approve"]);
    world.wait_for_job(0, State::Draining);
    destroy.interrupt().failed().says(&id);
    assert_eq!((world.job_id(), world.states()), (id, vec![State::Draining]));
}

/// One release for each point at which the run can die. `rehearsals` counts the launches that only validate.
fn converges_after_each_kill(body: impl Fn(usize) -> String, rehearsals: u64) {
    let world = World::new();
    release(&world, 0, &body(0)).apply().ok();
    let launch = |effect| Fault::on_launch(effect).skip(rehearsals);
    // Where it dies, and whether the service then has time to finish.
    let points = [(launch(HANG_BEFORE), true), (launch(HANG_AFTER), false), (launch(HANG_AFTER), true)];
    for (number, (fault, settles)) in (1..).zip(points) {
        world.settle();
        kill_at(release(&world, number, &body(number)), fault);
        world.freeze();
        if settles {
            world.skip("1h");
        }
        let plan = world.plan();
        world.thaw();
        plan.apply().ok();
        assert_eq!(world.tracked_job().launch.parameters["release"], number.to_string());
        assert_eq!(world.attribute("parameters")["release"], number.to_string());
        assert_eq!(world.jobs().len(), number + 1, "one job for each release");
    }
    world.plan().is_empty();
}

#[test]
fn a_killed_update_in_place_converges_without_a_second_launch() {
    converges_after_each_kill(|_| String::new(), 0);
}

#[test]
fn a_killed_stop_and_replace_converges_without_a_second_launch() {
    converges_after_each_kill(|_| STOP_AND_REPLACE.to_owned(), 0);
}

#[test]
fn a_killed_parallel_replace_under_a_new_name_converges_without_a_second_launch() {
    converges_after_each_kill(|number| format!("name = \"orders-{number}\"\n{PARALLEL_REPLACE}"), 0);
}

#[test]
fn a_killed_drain_and_launch_converges_without_a_second_launch() {
    converges_after_each_kill(|_| DRAIN_AND_LAUNCH.to_owned(), 1);
}

#[test]
fn a_killed_blue_green_release_converges_without_a_second_launch() {
    converges_after_each_kill(|_| BLUE_GREEN.to_owned(), 0);
}

#[test]
fn a_run_killed_at_the_old_jobs_drain_converges() {
    for body in [DRAIN_AND_LAUNCH, BLUE_GREEN] {
        let world = World::new();
        release(&world, 0, body).apply().ok();
        kill_at(release(&world, 1, body), Fault::on("PUT", "/jobs/", HANG_AFTER).body("requestedState"));
        world.apply().ok();
        assert_eq!(world.tracked_job().launch.parameters["release"], "1");
        assert_eq!(world.states(), [State::Drained, State::Running]);
    }
}

#[test]
fn a_run_killed_before_the_new_job_got_its_in_flight_settings_sends_them_next_time() {
    let world = World::new();
    release(&world, 0, "min_workers = 2").apply().ok();
    kill_at(release(&world, 1, "min_workers = 3"), Fault::on("PUT", "/jobs/", HANG_BEFORE).query("updateMask"));
    world.roll_out("resume");
    world.settle();
    assert_eq!((world.tracked_job().scaling.min_workers, world.jobs().len()), (3, 2));
}

#[test]
fn after_a_killed_create_the_next_apply_upserts_if_configured_to() {
    let world = World::new();
    kill_at(release(&world, 0, r#"additional_experiments = ["create_or_update_job"]"#), Fault::on_launch(HANG_AFTER));
    world.apply().ok();
    world.tracked_job();
    world.plan().is_empty();
}

#[test]
fn after_a_killed_create_the_printed_import_block_recovers_the_job() {
    let world = World::new();
    let body = "max_workers = 4\nlabels = { team = \"data\" }\ntriggers = { build = 7 }";
    kill_at(release(&world, 0, body), Fault::on_launch(HANG_AFTER));
    let id = world.wait_for_job(0, State::Queued).id;
    let refusal = world.apply().failed().says(&format!("Job {id} has that name")).clone();

    let block = &refusal.stderr[refusal.stderr.find("import {").unwrap()..];
    let block = block[..=block.find('}').unwrap()].replace('│', "").replace(".NAME", ".job");
    world.write_file("import.tf", &block).roll_out("none");
    assert_eq!((world.tracked_job().id, world.launch_requests().len()), (id, 1));
    release(&world, 1, body).roll_out("in_place");
}
