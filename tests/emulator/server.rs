//! The binary, over real sockets.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::client::HERE;
use crate::support::*;

fn emulator(arguments: &[&str]) -> Running {
    Running::start(Command::new(env!("CARGO_BIN_EXE_dataflow-emulator")).args(arguments))
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
}

#[test]
fn serves_a_folder_as_it_is_now_and_nothing_beside_it() {
    let world = World::new();
    world.write_file("templates/bucket/spec.json", "first").write_file("private.txt", "private");
    let folder = world.path("templates");
    let running = emulator(&["--listen", "127.0.0.1:0", "--latency", "50ms", "--templates", folder.to_str().unwrap()]);
    world.wait_until("the emulator prints its address", |_| running.output().ends_with('\n'));
    let host = running.output().trim().strip_prefix("DATAFLOW_EMULATOR_HOST=").unwrap().to_owned();
    let read = |name| agent().get(format!("http://{host}/storage/v1/b/bucket/o/{name}?alt=media")).call().unwrap();

    let started = Instant::now();
    assert_eq!(read("spec.json").body_mut().read_to_string().unwrap(), "first\n");
    assert!(started.elapsed() >= Duration::from_millis(50));
    world.write_file("templates/bucket/spec.json", "second");
    assert_eq!(read("spec.json").body_mut().read_to_string().unwrap(), "second\n");
    assert_eq!(read("..%2F..%2Fprivate.txt").status(), 404);
}

#[test]
fn refuses_bad_arguments() {
    emulator(&["--listen", "0.0.0.0:0"]).wait().failed().says("loopback only");
    emulator(&["--time-scale", "NaN"]).wait().says("expected a number");
    emulator(&["--templates", "no-such-folder"]).wait().says("not a folder");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, r#"{"alternatives": {"stopping_job_name": "maybe"}}"#).unwrap();
    emulator(&["--alternatives", file.path().to_str().unwrap()]).wait().says("expected `held` or `free`");
}

#[test]
fn a_lost_answer_is_a_connection_closed_before_any_byte() {
    let world = World::new();
    world.configure(|config| config.access.token = Some("secret".into()));
    world.inject(Fault::on_launch(Effect::LoseAnswer));
    let launch =
        agent().post(world.emulator.url(&format!("{HERE}/templates"))).header("Authorization", "Bearer secret");
    let outcome = launch.send_json(json!({ "jobName": NAME, "gcsPath": CLASSIC }));
    assert!(matches!(outcome, Err(ureq::Error::Io(_))), "{outcome:?}");
    assert_eq!(world.launches().len(), 1);
    assert_eq!(world.launch_requests()[0].headers["authorization"], "Bearer secret");
}
