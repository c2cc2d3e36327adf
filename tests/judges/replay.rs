//! Each kind of replay, judged by the messages that Google's Pub/Sub emulator then delivers. The test reads the
//! subscription in the jobs' place, since Dataflow is our emulator.

use std::time::Duration;

use jiff::Timestamp;
use terraform_provider_dataflow::google::Service;

use crate::endpoints::redirect;
use crate::pubsub::PubSub;
use crate::support::*;

const INPUT: &str = "projects/example-project/subscriptions/input";

/// A job that reads `INPUT`, and has acknowledged the message `old`.
fn running(retains_acknowledged: bool) -> (World, PubSub) {
    let world = World::new();
    let pubsub = PubSub::googles(&world);
    pubsub.must("PUT", INPUT, json!({ "topic": TOPIC, "retainAckedMessages": retains_acknowledged }));
    redirect(&world, Service::Pubsub, &pubsub.endpoint);
    release(&world, "v1", "").apply().ok();
    pubsub.publish("old");
    assert_eq!(pubsub.consume(INPUT), ["old"]);
    (world, pubsub)
}

fn release<'a>(world: &'a World, template: &str, target: &str) -> &'a World {
    let replay = format!("replay {{\nsubscription = \"input\"\n{target}\n}}");
    let rollout = format!("rollout {{\nstrategy = \"drain_and_launch\"\n{replay}\n}}");
    world.job_from(Kind::Flex, template, &format!("parameters = {{ inputSubscription = \"{INPUT}\" }}\n{rollout}"))
}

fn assert_settled(world: &World) {
    world.tracked_job();
    world.plan().is_empty();
    assert!(world.escapes().is_empty() && world.requests().iter().all(|request| !request.path.starts_with("/v1/")));
}

#[test]
fn the_new_job_gets_again_what_the_old_one_read_while_it_drained() {
    let (world, pubsub) = running(false);
    pubsub.publish("backlog");
    world.freeze();
    let apply = release(&world, "v2", "").spawn_apply();
    world.wait_until("the drain is requested", |world| !world.requests_to("PUT", "/jobs/").is_empty());
    pubsub.publish("during the drain");
    assert_eq!(pubsub.consume(INPUT), ["backlog", "during the drain"]);
    pubsub.publish("unread");
    assert_eq!(pubsub.snapshots().len(), 1);
    world.thaw();
    apply.wait().ok();

    assert_eq!(pubsub.consume(INPUT), ["backlog", "during the drain", "unread"]);
    assert!(pubsub.snapshots().is_empty());
    assert_settled(&world);
}

#[test]
fn a_named_snapshot_is_replayed_once_and_kept() {
    let (world, pubsub) = running(false);
    let snapshot = format!("projects/{PROJECT}/snapshots/known-good");
    pubsub.must("PUT", &snapshot, json!({ "subscription": INPUT }));
    pubsub.publish("mishandled");
    assert_eq!(pubsub.consume(INPUT), ["mishandled"]);
    pubsub.publish("unread");

    release(&world, "v2", "to_snapshot = \"absent\"").apply().failed().says("snapshots/absent does not exist");
    release(&world, "v2", "to_snapshot = \"known-good\"").apply().ok();
    assert_eq!(pubsub.consume(INPUT), ["mishandled", "unread"]);

    pubsub.publish("later");
    release(&world, "v1", "to_snapshot = \"known-good\"").apply().ok();
    assert_eq!((pubsub.consume(INPUT), pubsub.snapshots()), (vec!["later".to_owned()], vec![snapshot]));
    assert_settled(&world);
}

#[test]
fn a_time_is_replayed_once_in_whatever_zone_it_is_written() {
    let (world, pubsub) = running(true);
    // A second apart from each message, however coarse the emulator's publish times are.
    std::thread::sleep(Duration::from_secs(2));
    let time = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
    let target = format!("to_time = \"{}\"", time.display_with_offset(jiff::tz::offset(2)));
    std::thread::sleep(Duration::from_secs(1));
    pubsub.publish("mishandled");
    assert_eq!(pubsub.consume(INPUT), ["mishandled"]);
    pubsub.publish("unread");

    release(&world, "v2", &target).apply().ok();
    assert_eq!(pubsub.consume(INPUT), ["mishandled", "unread"]);

    pubsub.publish("later");
    release(&world, "v1", &target).apply().ok();
    assert_eq!(pubsub.consume(INPUT), ["later"]);
    assert_settled(&world);
}
