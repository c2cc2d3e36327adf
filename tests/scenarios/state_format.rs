//! State that an earlier release saved still opens whole. The fixtures are never rewritten: a new format adds one.

mod fixture;
mod release_0_1_0;

use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use terraform_provider_dataflow::emulator::Settings;

use crate::support::*;

/// A job at rest at `ADDRESS`, and `clicks`, whose parallel replacement was interrupted during the overlap.
const FORMAT_1: &str = include_str!("../fixtures/format-1/state.json");
const FORMAT_1_CONFIGURATION: &str = include_str!("../fixtures/format-1/main.tf");
/// The launches behind that state, which were sent ten minutes apart.
const FORMAT_1_LAUNCHES: &str = include_str!("../fixtures/format-1/launches.json");
const CLICKS: &str = "dataflow_streaming_job.clicks";

fn private(instance: &Value) -> Value {
    serde_json::from_slice(&BASE64.decode(instance["private"].as_str().unwrap()).unwrap()).unwrap()
}

/// Later releases may add to what was saved, and must lose none of it.
#[track_caller]
fn assert_keeps(now: &Value, saved: &Value, path: &str) {
    match saved {
        Value::Object(members) => {
            members.iter().for_each(|(name, member)| assert_keeps(&now[name], member, &format!("{path}.{name}")));
        }
        // A block may have gained arguments.
        Value::Array(blocks) if blocks.len() == 1 && blocks[0].is_object() => assert_keeps(&now[0], &blocks[0], path),
        _ => assert_eq!(now, saved, "{path}"),
    }
}

/// A world with the saved state, and an emulator that runs the jobs in it. Its seed and start make their ids repeat.
fn restored() -> (World, Served) {
    let start = Some(UNIX_EPOCH + Duration::from_secs(1_800_000_000));
    let service = Served::start(Settings { time_scale: 0.0, start, ..Settings::default() });
    // The state holds hashes of these templates, which had no list parameter then.
    for (path, template) in [("classic", SampleTemplate::classic()), ("flex", SampleTemplate::flex())] {
        service.put_template(&format!("gs://templates/{path}/v1"), &template.traits(json!({ "listParameters": null })));
    }
    for launch in serde_json::from_str::<Vec<OutsideLaunch>>(FORMAT_1_LAUNCHES).unwrap() {
        service.launch_outside(launch).unwrap();
        service.advance(Duration::from_secs(600));
    }
    let world = World::new();
    world.set_env("DATAFLOW_EMULATOR_HOST", service.address.to_string());
    world.write(FORMAT_1_CONFIGURATION).write_file("terraform.tfstate", FORMAT_1);
    (world, service)
}

#[test]
fn format_1_opens_whole_and_its_unfinished_rollout_goes_on() {
    let (world, service) = restored();
    let mut saved = [ADDRESS, CLICKS].map(|address| world.attributes(address));
    // How an unfinished rollout is described is no part of the format.
    saved[1].as_object_mut().unwrap().retain(|name, _| !["rollout_action", "rollout_summary"].contains(&name.as_str()));
    assert_eq!(world.plan().has_changes().actions(), ["no-op"]);

    world.apply_with(&["-refresh-only"]).ok().never_says("Warning");
    for (address, saved) in [ADDRESS, CLICKS].into_iter().zip(&saved) {
        assert_keeps(&world.attributes(address), saved, address);
    }

    service.advance(Duration::from_secs(2 * 86_400));
    world.apply().ok().says("0 changed");
    let clicks = world.attributes(CLICKS);
    assert_eq!((&clicks["parameters"]["release"], &clicks["other_job_ids"]), (&json!("2"), &json!([])));
    assert_eq!(clicks["job_id"], service.jobs()[2].id);
    assert!(service.requests().iter().all(|request| request.method == "GET"));
}

#[test]
fn state_from_a_newer_release_is_refused_and_left_as_it_is() {
    let (world, _service) = restored();
    let mut state: Value = serde_json::from_str(FORMAT_1).unwrap();
    state["resources"][0]["instances"][0]["private"] = BASE64.encode(r#"{"format": 99}"#).into();
    world.write_file("terraform.tfstate", &state.to_string());
    world.apply().failed().says("It has format 99").says("Upgrade the provider.");
    assert_eq!(private(&world.instances(CLICKS)[0])["format"], 99);
}
