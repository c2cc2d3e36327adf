//! Rebuilds the moment at which release 0.1.0 saved a state file.
//!
//! Each folder of `tests/fixtures/release-0.1.0` holds the configuration, the state that this release wrote through
//! Terraform, and the requests by which it had changed the emulator until then.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Deserialize;
use terraform_provider_dataflow::emulator::Settings;

use crate::support::*;

#[derive(Deserialize)]
struct Service {
    requests: Vec<Request>,
    saved_at: String,
    job_states: Vec<String>,
}

#[derive(Deserialize)]
struct Request {
    time: String,
    method: String,
    url: String,
    body: Value,
    /// The id of the job that a launch made.
    job_id: Option<String>,
}

/// Each recorded job id, with the id that the same launch gets from today's emulator.
#[derive(Default)]
struct JobIds(Vec<(String, String)>);

impl JobIds {
    fn renew(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (recorded, today)| text.replace(recorded, today))
    }

    fn renew_state(&self, saved: &str) -> String {
        let mut state: Value = serde_json::from_str(&self.renew(saved)).unwrap();
        for resource in state["resources"].as_array_mut().unwrap() {
            let private = &mut resource["instances"][0]["private"];
            let decoded = String::from_utf8(BASE64.decode(private.as_str().unwrap()).unwrap()).unwrap();
            *private = BASE64.encode(self.renew(&decoded)).into();
        }
        state.to_string()
    }
}

fn read(file: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release-0.1.0");
    std::fs::read_to_string(folder.join(file)).unwrap()
}

fn advance_to(world: &World, time: &str) {
    world.advance(humantime::parse_rfc3339(time).unwrap().duration_since(world.now().into()).unwrap());
}

/// The fixture's configuration, with no state and no job. The clock stands still.
pub fn configured(name: &str) -> World {
    let mut world = World::new();
    let start = Some(UNIX_EPOCH + Duration::from_secs(1_800_000_000));
    world.emulator = Served::start(Settings { time_scale: 0.0, start, ..Settings::default() });
    world.set_env("DATAFLOW_EMULATOR_HOST", world.emulator.address.to_string());
    for (path, content) in serde_json::from_str::<BTreeMap<String, String>>(&read("templates.json")).unwrap() {
        world.put_object(&path, content);
    }
    world.put_subscription(SUBSCRIPTION, TOPIC);
    world.write(&read(&format!("{name}/main.tf")));
    world
}

/// The fixture's configuration, state, jobs and snapshots, with an empty request log. The clock stands still.
pub fn restored(name: &str) -> World {
    let world = configured(name);
    let service: Service = serde_json::from_str(&read(&format!("{name}/service.json"))).unwrap();
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let mut ids = JobIds::default();
    for request in service.requests {
        advance_to(&world, &request.time);
        let again = http::Request::builder()
            .method(request.method.as_str())
            .uri(world.emulator.url(&ids.renew(&request.url)))
            .header("authorization", "Bearer emulator-token")
            .body(ids.renew(&request.body.to_string()));
        agent.run(again.unwrap()).unwrap();
        ids.0.extend(request.job_id.map(|recorded| (recorded, world.jobs().pop().unwrap().id)));
    }
    advance_to(&world, &service.saved_at);
    let states: Vec<String> = world.states().iter().map(|state| format!("{state:?}")).collect();
    assert_eq!(states, service.job_states, "the jobs of {name}");
    world.write_file("terraform.tfstate", &ids.renew_state(&read(&format!("{name}/state.json"))));
    world.clear_requests();
    world
}
