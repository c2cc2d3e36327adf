//! The same seeks on both emulators: what Google's then delivers, against what our record accounting says.

use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;

use crate::pubsub::PubSub;
use crate::support::*;

/// In the order of their publication. The first two are read before the seek.
const MESSAGES: [&str; 4] = ["1 read", "2 read", "3 unread", "4 unread"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Retention {
    None,
    Subscription,
    Topic,
}

/// Each lies just after the message of that index.
#[derive(Clone, Copy, Debug)]
enum Target {
    Time(usize),
    Snapshot(usize),
}

struct Case {
    id: String,
    retention: Retention,
    target: Target,
}

impl Case {
    fn name(&self, collection: &str) -> String {
        format!("projects/{PROJECT}/{collection}/{}", self.id)
    }

    fn create(&self, pubsub: &PubSub) {
        let kept = json!({ "messageRetentionDuration": "86400s" });
        pubsub.must("PUT", &self.name("topics"), if self.retention == Retention::Topic { kept } else { json!({}) });
        let retains = self.retention == Retention::Subscription;
        let fields = json!({ "topic": self.name("topics"), "retainAckedMessages": retains });
        pubsub.must("PUT", &self.name("subscriptions"), fields);
    }

    /// Takes the target's snapshot, if it lies after the message `index`.
    fn pass(&self, pubsub: &PubSub, index: usize) {
        if matches!(self.target, Target::Snapshot(at) if at == index) {
            pubsub.must("PUT", &self.name("snapshots"), json!({ "subscription": self.name("subscriptions") }));
        }
    }

    fn seek(&self, pubsub: &PubSub, times: &[Value]) {
        let target = match self.target {
            Target::Time(index) => json!({ "time": times[index] }),
            Target::Snapshot(_) => json!({ "snapshot": self.name("snapshots") }),
        };
        pubsub.must("POST", &format!("{}:seek", self.name("subscriptions")), target);
    }
}

fn delivered_by_google(world: &World, cases: &[Case]) -> Vec<Vec<String>> {
    let (pubsub, mut times) = (PubSub::googles(world), Vec::new());
    cases.iter().for_each(|case| case.create(&pubsub));
    for (index, message) in MESSAGES.into_iter().enumerate() {
        for case in cases {
            pubsub.publish_to(&case.name("topics"), message);
            if index < 2 {
                assert_eq!(pubsub.consume(&case.name("subscriptions")), [message]);
            }
            case.pass(&pubsub, index);
        }
        // A second apart from each message, however coarse the emulator's publish times are.
        sleep(Duration::from_millis(1100));
        times.push(json!(Timestamp::now().to_string()));
        sleep(Duration::from_millis(1100));
    }
    cases.iter().for_each(|case| case.seek(&pubsub, &times));
    cases.iter().map(|case| pubsub.consume(&case.name("subscriptions"))).collect()
}

/// One record of the stream stands for each message.
fn delivered_by_us(world: &World, case: &Case) -> Vec<String> {
    let (pubsub, mut times, mut numbers) = (PubSub::ours(world), Vec::new(), Vec::new());
    case.create(&pubsub);
    let inputs = json!({ "parameters": { "inputSubscription": case.name("subscriptions") } });
    let old = world.outside_job(&case.id, FLEX, inputs.clone());
    for index in 0..MESSAGES.len() {
        if index == 2 {
            world.outside(&old.id, Act::Drain);
        }
        world.settle();
        numbers.push(world.now().unix_micros() / 1_000_000);
        world.settle();
        case.pass(&pubsub, index);
        times.push(json!(world.now()));
    }
    case.seek(&pubsub, &times);
    world.outside_job(&case.id, FLEX, inputs);
    let records = world.records_of(&[&case.id]).unwrap();
    let is_delivered = |index: &usize| match index {
        0 | 1 => records.repeated_ranges.iter().any(|range| range.contains(&numbers[*index])),
        _ => !records.lost_ranges.iter().any(|range| range.contains(&numbers[*index])),
    };
    (0..MESSAGES.len()).filter(is_delivered).map(|index| MESSAGES[index].to_owned()).collect()
}

#[test]
fn a_seek_repeats_and_skips_the_same_messages_on_both_emulators() {
    // Each with the index of the first message that is delivered afterwards.
    let table = [
        (Retention::None, Target::Snapshot(0), 1),
        (Retention::None, Target::Snapshot(2), 2),
        (Retention::None, Target::Time(0), 2),
        (Retention::Subscription, Target::Time(0), 1),
        (Retention::Topic, Target::Time(0), 1),
        (Retention::None, Target::Time(2), 3),
        (Retention::Subscription, Target::Time(2), 3),
        (Retention::None, Target::Time(3), 4),
    ];
    let case = |(number, &(retention, target, _))| Case { id: format!("case-{number}"), retention, target };
    let cases: Vec<Case> = table.iter().enumerate().map(case).collect();
    let world = World::new();
    world.freeze();
    for ((case, googles), (.., first)) in cases.iter().zip(delivered_by_google(&world, &cases)).zip(table) {
        let what = format!("{:?} with retention by {:?}", case.target, case.retention);
        assert_eq!(delivered_by_us(&world, case), googles, "{what}");
        assert_eq!(googles, MESSAGES[first..], "{what}");
    }
}
