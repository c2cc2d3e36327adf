//! The modules' own tests, run by the script that the guide gives to module authors.

use std::path::Path;

use crate::folders::*;
use crate::support::*;

fn with_emulator(world: &World, command: &[&str]) -> Run {
    let built = Path::new(env!("CARGO_BIN_EXE_dataflow-emulator")).parent().unwrap().to_owned();
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([built].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
    Running::start(world.command(example("testing/with-emulator.sh")).env("PATH", path).args(command)).wait()
}

#[track_caller]
fn passes_its_tests(world: &World, folder: &str) {
    load(world, &example(folder));
    world.init().ok();
    let files = entries(&world.path("tests")).into_iter().filter(|file| name_of(file).ends_with(".tftest.hcl"));
    let runs: usize = files.map(|file| std::fs::read_to_string(file).unwrap().matches("\nrun \"").count()).sum();
    assert!(runs > 1, "a launch and a release");

    let run = with_emulator(world, &[cli_name(world).to_str().unwrap(), "test", "-no-color"]);

    run.ok().says(&format!("{runs} passed, 0 failed"));
    assert!(world.requests().is_empty(), "the script's own emulator serves the tests");
    assert!(world.escapes().is_empty());
}

#[test]
fn the_testing_example_passes_its_tests() {
    passes_its_tests(&World::new(), "testing");
}

#[test]
fn the_script_returns_the_exit_code_of_its_command() {
    let world = World::new();
    load(&world, &example("testing"));
    assert_eq!(with_emulator(&world, &["sh", "-c", "exit 7"]).code, Some(7));
    with_emulator(&world, &[]).failed().says("Usage");
}

#[test]
fn the_script_runs_nothing_without_an_emulator() {
    let world = World::new();
    let broken = world.path("bin/dataflow-emulator");
    std::fs::create_dir(world.path("bin")).unwrap();
    std::os::unix::fs::symlink("/usr/bin/false", broken).unwrap();
    world.set_env("PATH", format!("{}:/usr/bin:/bin", world.path("bin").display()));

    let run = Running::start(world.command(example("testing/with-emulator.sh")).args(["touch", "ran"])).wait();

    run.failed().says("did not start");
    assert!(!world.path("ran").exists());
}

#[test]
#[ignore = "needs hashicorp/google"]
fn the_pipeline_stack_passes_its_tests() {
    passes_its_tests(&world_with_google(), "modules/pipeline-stack");
}

#[test]
#[ignore = "needs hashicorp/google"]
fn blue_green_passes_its_tests() {
    passes_its_tests(&world_with_google(), "modules/blue-green");
}

#[test]
#[ignore = "needs hashicorp/google"]
fn the_schema_change_passes_its_tests() {
    passes_its_tests(&world_with_google(), "modules/schema-change");
}
