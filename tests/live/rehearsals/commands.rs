//! The parts that need real processes: the CLI, signals, and the emulator's command.

use std::process::Command;

use tokio_util::sync::CancellationToken;

use super::{assert_only_furniture_is_left, furnish, own_jobs, target, variables};
use crate::support::*;
use crate::{INTERRUPTED, cost, lifecycle};

/// The run as `make testacc` starts it. A world's environment leads to its emulator and to nothing else.
fn acceptance_run(world: &World) -> Command {
    let mut command = world.command(std::env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "--exact", "acceptance::in_a_project"]).env("TF_ACC", "1");
    command.envs(["DATAFLOW_ACC_PROJECT", "DATAFLOW_ACC_BUCKET"].map(|name| (name, variables(name).unwrap())));
    command.env("DATAFLOW_ACC_FINDINGS", world.path("findings.json"));
    command.envs(std::env::var_os("DATAFLOW_TEST_CLI").map(|cli| ("DATAFLOW_TEST_CLI", cli)));
    command
}

fn furnished() -> World {
    let world = World::new();
    furnish(&world);
    world
}

/// A run that is sure to be waiting for its first job's workers.
fn stalled_run(world: &World) -> Running {
    let stuck = SampleTemplate::classic().traits(json!({ "workersNeverStart": true }));
    world.put_template(&target().template(Kind::Classic), &stuck);
    world.inject(Fault::on("GET", "/messages", Effect::HangBefore { seconds: None }));
    let run = Running::start(&mut acceptance_run(world));
    world.wait_for_faults();
    run
}

#[test]
fn the_whole_run_states_its_cost_and_writes_a_file_that_the_emulator_loads() {
    let world = furnished();
    world.configure(|config| config.alternatives.replaced_job_ends = alternatives::ReplacedJobEnds::Updated);
    let run = Running::start(&mut acceptance_run(&world)).with_patience(std::time::Duration::from_secs(600)).wait();
    run.ok().says("up to 23 Dataflow jobs").says("about 200 minutes and cost about $1.67. That assumes");
    let roles: Vec<&str> = own_jobs(&world).iter().map(|job| job.role).collect();
    let life: [&str; cost::LIFE_JOBS] =
        ["create", "in_place", "stop_and_replace", "parallel_replace", "create", "create"];
    assert!(roles.ends_with(&life.repeat(2)), "{roles:?}");
    assert_only_furniture_is_left(&world);
    assert!(world.escapes().is_empty());

    let mut command = world.command(env!("CARGO_BIN_EXE_dataflow-emulator"));
    let emulator = Running::start(command.args(["--listen", "127.0.0.1:0", "--alternatives", "findings.json"]));
    world.wait_until("the emulator prints its address", |_| emulator.output().ends_with('\n'));
    let url = emulator.output().trim().replace("DATAFLOW_EMULATOR_HOST=", "http://") + "/emulator/config";
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let config: Value = agent.get(url).call().unwrap().body_mut().read_json().unwrap();
    assert_eq!(config["alternatives"]["replaced_job_ends"], "updated");
}

#[test]
fn ctrl_c_cleans_up() {
    let world = furnished();
    stalled_run(&world).interrupt().says(INTERRUPTED).says("1 failed");
    assert_eq!(own_jobs(&world)[0].state, State::Cancelled);
    assert_only_furniture_is_left(&world);
}

#[test]
fn a_killed_run_is_cleaned_up_by_the_command_that_it_printed() {
    let world = furnished();
    let printed = stalled_run(&world).kill().text();
    assert_eq!(world.active_jobs().len(), 2);
    let (_, rest) = printed.split_once("`DATAFLOW_ACC_CLEAN_UP=").unwrap();
    Running::start(acceptance_run(&world).env("DATAFLOW_ACC_CLEAN_UP", rest.split(' ').next().unwrap())).wait().ok();
    assert_eq!(own_jobs(&world).len(), 1);
    assert_only_furniture_is_left(&world);
}

#[test]
fn nothing_starts_without_the_variable_that_accepts_the_cost() {
    let world = furnished();
    Running::start(acceptance_run(&world).env_remove("TF_ACC")).wait().says("needs TF_ACC=1");
    assert_eq!(world.request_count(), 0);
}

#[test]
fn a_stop_ends_an_apply_that_is_waiting() {
    let (world, stop) = (furnished(), CancellationToken::new());
    world.freeze();
    std::thread::scope(|scope| {
        let life = scope.spawn(|| lifecycle::live(&world, &target(), Kind::Flex, &stop));
        world.wait_until("a job is launched", |world| !own_jobs(world).is_empty());
        stop.cancel();
        assert_eq!(life.join().unwrap().unwrap_err(), INTERRUPTED);
    });
}
