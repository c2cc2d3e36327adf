//! Google's own CLI against the emulator.

use crate::conformance::Discovery;
use crate::support::*;

fn world() -> World {
    let world = World::new();
    for (property, value) in [
        ("API_ENDPOINT_OVERRIDES_DATAFLOW", world.emulator.url("/").as_str()),
        ("AUTH_ACCESS_TOKEN", "emulator-token"),
        ("CORE_PROJECT", PROJECT),
        ("CORE_CHECK_GCE_METADATA", "false"),
        ("CORE_DISABLE_PROMPTS", "true"),
        ("CORE_DISABLE_USAGE_REPORTING", "true"),
        ("COMPONENT_MANAGER_DISABLE_UPDATE_CHECK", "true"),
        ("SURVEY_DISABLE_PROMPTS", "true"),
    ] {
        world.set_env(&format!("CLOUDSDK_{property}"), value);
    }
    world
}

fn gcloud(world: &World, words: &str) -> Run {
    let mut command = world.command("gcloud");
    Running::start(command.arg("dataflow").args(words.split(' ')).args(["--region", REGION, "--format=json"])).wait()
}

/// Shows that the discovery check agrees with a client that Google wrote.
fn assert_requests_fit_discovery(world: &World) {
    let discovery = Discovery::load();
    for request in world.requests() {
        let target = format!("{}?{}", request.path, request.query);
        discovery.check(&request.method, &target, &request.body, &Value::Null).unwrap();
    }
    // gcloud looks for a metadata server whatever it is told, and finds the harness's stand-in.
    assert!(world.escapes().iter().all(|request| request.path.starts_with("/computeMetadata/")));
}

#[test]
#[ignore = "needs gcloud and DATAFLOW_REFERENCE_DIR"]
fn runs_lists_describes_rescales_and_drains_a_classic_job() {
    let world = world();
    let run = format!("jobs run {NAME} --gcs-location {CLASSIC} --enable-streaming-engine --parameters a=1");
    let id = gcloud(&world, &run).ok().json()["id"].as_str().unwrap().to_owned();
    world.settle();
    gcloud(&world, &run).failed().says("There is already an active job named orders");
    let listed = gcloud(&world, "jobs list --status=active").ok().json();
    assert_eq!((&listed[0]["id"], &listed[0]["state"]), (&json!(id), &json!("Running")));
    assert_eq!(gcloud(&world, &format!("jobs describe {id} --full")).ok().json()["type"], "JOB_TYPE_STREAMING");
    gcloud(&world, &format!("jobs update-options {id} --min-num-workers=2 --max-num-workers=6")).ok();
    world.settle();
    let scaling = world.only_job().scaling;
    assert_eq!((scaling.min_workers, scaling.max_workers), (2, 6));
    gcloud(&world, &format!("jobs drain {id}")).ok().says("Started draining");
    world.settle();
    assert_eq!(world.states(), [State::Drained]);
    assert_requests_fit_discovery(&world);
}

#[test]
#[ignore = "needs gcloud and DATAFLOW_REFERENCE_DIR"]
fn runs_updates_snapshots_and_cancels_a_flex_job() {
    let world = world();
    let run = |template_name, options| {
        let path = template(Kind::Flex, template_name);
        gcloud(&world, &format!("flex-template run {NAME} --template-file-gcs-location {path} {options}")).ok();
        world.settle();
    };
    run("v1", "--additional-user-labels team=a --max-workers 3");
    run("renamed", "--update --transform-name-mappings Count=Tally");
    let id = world.only_job().id;
    let snapshot = gcloud(&world, &format!("snapshots create --job-id {id} --snapshot-ttl 1d")).ok().json();
    let snapshot = snapshot["id"].as_str().unwrap();
    world.settle();
    assert_eq!(gcloud(&world, &format!("snapshots describe {snapshot}")).ok().json()["state"], "READY");
    gcloud(&world, &format!("snapshots list --job-id {id}")).ok().says(snapshot);
    gcloud(&world, &format!("snapshots delete {snapshot}")).ok();
    gcloud(&world, &format!("jobs cancel {id}")).ok().says("Cancelled job");
    world.settle();
    assert_eq!(world.states(), [State::Updated, State::Cancelled]);
    assert!(world.dataflow_snapshots().is_empty());
    assert_requests_fit_discovery(&world);
}
