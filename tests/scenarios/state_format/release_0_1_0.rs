//! The state and the job labels of release 0.1.0, at rest and in the middle of each kind of rollout.

use super::assert_keeps;
use super::fixture::{configured, restored};
use crate::support::*;

const OWNER: &str = "tf-dataflow-owner";
const RELEASE: &str = "tf-dataflow-release";
const LAUNCH: &str = "tf-dataflow-launch";
const REPLACES: &str = "tf-dataflow-replaces";

/// The clock starts only once the apply has looked at the jobs, so that it finds them as they were left.
#[track_caller]
fn apply(world: &World) {
    let plan = world.plan();
    let requests_of_plan = world.request_count();
    let mut apply = plan.spawn_apply();
    let has_looked = |request: &LoggedRequest| request.sequence > requests_of_plan && request.path.contains("/jobs");
    world.wait_until("the apply has begun", |world| !apply.is_running() || world.requests().iter().any(has_looked));
    world.set_time_scale(150.0);
    apply.wait().ok();
}

fn label<'a>(job: &'a JobReport, key: &str) -> &'a str {
    job.launch.environment["additionalUserLabels"][key].as_str().unwrap()
}

/// Asserts that one apply finishes the rollout of `v2`, with one new job in all.
#[track_caller]
fn finished(name: &str) -> World {
    let world = restored(name);
    apply(&world);
    let [old, new] = &world.jobs()[..] else { panic!("not one old and one new job") };
    assert!(matches!(old.state, State::Drained | State::Updated), "{:?}", old.state);
    assert!(old.stop_requests.len() <= 1 && new.stop_requests.is_empty());
    assert_eq!(world.tracked_job().id, new.id);
    assert_eq!(new.launch.template, "gs://releases/v2");
    assert_eq!((label(new, OWNER), label(new, REPLACES)), (label(old, OWNER), old.id.as_str()));
    assert_eq!(world.attribute("container_spec_gcs_path"), "gs://releases/v2");
    assert_eq!(world.attribute("other_job_ids"), json!([]));
    world.plan().is_empty();
    world
}

#[test]
fn settled_pipelines_plan_empty_and_keep_their_attributes() {
    let world = restored("settled");
    let addresses = [ADDRESS, "dataflow_streaming_job.clicks"];
    let saved = addresses.map(|address| world.attributes(address));
    world.plan().is_empty().never_says("Warning");
    world.apply_with(&["-refresh-only"]).ok();
    for (address, saved) in addresses.into_iter().zip(&saved) {
        assert_keeps(&world.attributes(address), saved, address);
    }
    assert!(world.changes().is_empty());
}

#[test]
fn an_interrupted_update_in_place_is_finished() {
    finished("in-place");
}

#[test]
fn an_interrupted_stop_and_replace_is_finished() {
    finished("stop-and-replace");
}

#[test]
fn an_interrupted_parallel_replace_is_finished() {
    finished("parallel-replace");
}

#[test]
fn a_drain_and_launch_that_was_interrupted_in_its_drain_is_finished() {
    finished("drain-and-launch-draining");
}

#[test]
fn a_drain_and_launch_that_was_interrupted_after_its_launch_is_finished() {
    finished("drain-and-launch-launched");
}

#[test]
fn a_blue_green_release_that_was_cut_short_before_its_gates_still_passes_them() {
    for name in ["blue-green-before-gates", "blue-green-killed"] {
        let jobs = finished(name).jobs();
        let overlap = jobs[0].entered(State::Draining).unwrap().seconds_since(jobs[1].processing_since.unwrap());
        assert!(overlap >= 300.0, "{name}: the old job was drained after {overlap}s, within the first window");
    }
}

#[test]
fn a_blue_green_release_that_was_interrupted_after_its_gates_is_finished() {
    finished("blue-green-after-gates");
}

#[test]
fn an_owed_seek_happens_once_between_the_two_jobs() {
    for name in ["seek-owed-draining", "seek-owed-drained"] {
        let world = finished(name);
        let (jobs, seeks) = (world.jobs(), world.seeks());
        let [seek] = &seeks[..] else { panic!("{name}: {seeks:?}") };
        assert_eq!(seek.to_snapshot, Some(format!("projects/{PROJECT}/snapshots/tf-dataflow-{}", jobs[0].id)));
        assert!(jobs[0].entered(State::Drained).unwrap() <= seek.time && seek.time <= jobs[1].history[0].time);
        assert!(world.requests_to("PUT", "/snapshots/").is_empty(), "{name}: a later snapshot would replay too little");
        assert!(world.pubsub_snapshots().is_empty(), "{name}");
    }
}

#[test]
fn a_used_replay_target_is_not_used_again() {
    let world = restored("replay-target-used");
    world.plan().is_empty();
    apply(world.write(&world.read_file("main.tf").replace("releases/v1", "releases/v2")));
    let jobs = world.jobs();
    assert_eq!((world.tracked_job().launch.template.as_str(), jobs.len()), ("gs://releases/v2", 3));
    assert!(world.requests_to("POST", ":seek").is_empty());
    let target_digest = |job| label(job, RELEASE).rsplit('-').next();
    assert_eq!(target_digest(&jobs[2]), target_digest(&jobs[1]));
}

#[test]
fn an_imported_job_is_not_restarted_by_its_first_apply() {
    let world = restored("imported");
    let id = world.job_id();
    apply(&world);
    world.plan().is_empty();
    assert_eq!(world.tracked_job().id, id);
    assert!(world.changes().is_empty());
}

#[test]
fn the_same_configuration_gets_the_same_labels() {
    let is_random_id = |text: &str| text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    for name in ["settled", "stop-and-replace"] {
        let (saved, world) = (restored(name).jobs(), configured(name));
        apply(&world);
        assert!(!world.jobs().is_empty());
        for job in world.jobs() {
            // The last job has the fixture's configuration. Only under the same name is the name's digest the same.
            let last = saved.iter().rfind(|saved| saved.name.starts_with(&job.name)).unwrap();
            let namesake = saved.iter().find(|saved| saved.name == job.name).unwrap();
            assert_eq!(label(&job, RELEASE), label(last, RELEASE), "{name}: {}", job.name);
            assert_eq!(label(&job, REPLACES), "none");
            let launch: Vec<&str> = label(&job, LAUNCH).split('-').collect();
            assert!(is_random_id(label(&job, OWNER)) && is_random_id(launch[0]), "{:?}", job.launch.environment);
            assert!(label(namesake, LAUNCH).split('-').skip(1).all(|flag| launch.contains(&flag)), "{launch:?}");
        }
    }
}
