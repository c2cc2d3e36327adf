//! A rollout that is aborted, resumed, rescaled or rolled back on its way.

mod abort;
mod new_instance;
mod resume;
mod rollback;
mod saved_plans;
mod seeks;
mod takeover;

use crate::strategies::*;
use crate::support::*;

/// The emulator's fast clock reaches no deadline while a test holds a step. A replay's snapshot has to outlast it.
const PATIENT: &str = "timeouts {\ncreate = \"100h\"\nupdate = \"100h\"\ndelete = \"100h\"\n}";
/// Ends only when a test skips it.
const LONG_OVERLAP: &str = "parallel_replace_job_min_parallel_pipelines_duration=200h";
const ROLLBACK: &str = "on_failure = \"rollback\"";
const TARGET: &str = "parallel_replace_job_name=legacy";
const READS: &str = "parameters = { inputSubscription = \"projects/example-project/subscriptions/orders\" }";

/// A health gate that the first logged error fails.
fn gate(period: &str) -> String {
    block("health", &[&format!("period = \"{period}\""), "max_errors = 0"])
}

/// A job that reads the subscription, and replays it as `target` says.
fn replaying(target: &str) -> String {
    let replay = block("replay", &["subscription = \"orders\"", target]);
    format!("{READS}\n{}\n{PATIENT}", rollout(&[DRAIN_AND_LAUNCH, &replay]))
}

/// Changes a Pub/Sub resource, given by its full name.
fn call_pubsub(world: &World, method: &str, name: &str, fields: Value) {
    let request = http::Request::builder().method(method).uri(world.emulator.url(&format!("/v1/{name}")));
    let request = request.header("authorization", "Bearer emulator-token").body(fields.to_string());
    ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build()).run(request.unwrap()).unwrap();
}

/// A pipeline with no job yet, whose subscription retains messages, and a `to_time` line that it can seek to.
fn with_retention() -> (Pipeline, String) {
    let pipeline = Pipeline::new(Kind::Flex);
    let to_time = format!("to_time = \"{}\"", pipeline.now().before(3600.0));
    pipeline.put_retaining_subscription(SUBSCRIPTION, TOPIC, std::time::Duration::from_secs(7 * 86_400));
    pipeline.settle();
    (pipeline, to_time)
}

/// Someone else's job, which can be replaced and snapshotted.
fn foreign_job(pipeline: &Pipeline, name: &str) -> JobReport {
    pipeline.outside_job(name, FLEX, json!({ "environment": { "enableStreamingEngine": true } }))
}

/// The steps since the last `set`, without the launches that only validate.
fn writes(pipeline: &Pipeline) -> Vec<&'static str> {
    pipeline.steps().into_iter().filter(|step| *step != "rehearse").collect()
}

fn is_in(world: &World, position: usize, state: State) -> bool {
    world.states().get(position) == Some(&state)
}

/// Waits until `holds`, and fails with the apply's output if that ends first.
#[track_caller]
fn wait_during(world: &World, apply: &mut Running, what: &str, holds: impl Fn(&World) -> bool) {
    world.wait_until(what, |world| holds(world) || !apply.is_running());
    assert!(holds(world), "the apply ended before {what}:\n{}", apply.output());
}

/// Starts an apply, and presses Ctrl-C once `holds` and the provider has made another request.
#[track_caller]
fn interrupt_when(world: &World, what: &str, holds: impl Fn(&World) -> bool) {
    let mut apply = world.spawn_apply();
    world.wait_until("the change begins", |_| apply.output().contains("Modifying...") || !apply.is_running());
    wait_during(world, &mut apply, what, holds);
    let requests = world.request_count();
    wait_during(world, &mut apply, "the provider looks again", |world| world.request_count() > requests);
    apply.interrupt().failed();
}

#[track_caller]
fn interrupt_in_overlap(world: &World) {
    interrupt_when(world, "both jobs run", |world| world.states() == [State::Running; 2]);
}
