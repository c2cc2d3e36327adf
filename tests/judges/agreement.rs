//! The same calls to our emulator's Pub/Sub and to Google's.

use crate::pubsub::PubSub;
use crate::support::*;

/// The status, and what the provider reads of an answer. An expiry counts only by being there: the clocks differ.
/// Google's emulator leaves out a snapshot's labels and a subscription's `topicMessageRetentionDuration`, both of which
/// the API defines, so they do not count.
fn gist((code, answer): (u16, Value)) -> String {
    let fields = ["/error/status", "/name", "/topic", "/retainAckedMessages", "/messageRetentionDuration"];
    let found = fields.into_iter().filter_map(|field| Some(format!(" {field}={}", answer.pointer(field)?)));
    let expiry = if answer["expireTime"].is_string() { " expires" } else { "" };
    format!("{code}{}{expiry}", found.collect::<String>().replace(&format!("projects/{PROJECT}/"), ""))
}

#[test]
fn our_emulator_answers_as_googles_does() {
    let full = |name: &str| format!("projects/{PROJECT}/{name}");
    let of_orders = || json!({ "subscription": SUBSCRIPTION });
    let to_snapshot = |name: &str| json!({ "snapshot": full(name) });
    let keeping =
        json!({ "topic": full("topics/other"), "retainAckedMessages": true, "messageRetentionDuration": "3600s" });
    let calls = [
        ("GET", "subscriptions/orders", Value::Null),
        ("GET", "subscriptions/absent", Value::Null),
        ("PUT", "topics/other", json!({})),
        ("PUT", "topics/other", json!({})),
        ("PUT", "subscriptions/keeping", keeping),
        ("GET", "subscriptions/keeping", Value::Null),
        ("PUT", "subscriptions/orphan", json!({ "topic": full("topics/absent") })),
        ("PUT", "topics/retaining", json!({ "messageRetentionDuration": "86400s" })),
        ("PUT", "subscriptions/retained", json!({ "topic": full("topics/retaining") })),
        ("GET", "subscriptions/retained", Value::Null),
        ("PUT", "snapshots/plain", of_orders()),
        ("PUT", "snapshots/plain", of_orders()),
        ("GET", "snapshots/plain", Value::Null),
        ("GET", "snapshots/absent", Value::Null),
        ("PUT", "snapshots/labelled", json!({ "subscription": SUBSCRIPTION, "labels": { "owner": "a" } })),
        ("GET", "snapshots/labelled", Value::Null),
        ("PUT", "snapshots/goog-reserved", of_orders()),
        ("PUT", "snapshots/1st", of_orders()),
        ("PUT", "snapshots/orphan", json!({ "subscription": full("subscriptions/absent") })),
        ("POST", "subscriptions/orders:seek", to_snapshot("snapshots/plain")),
        ("POST", "subscriptions/orders:seek", to_snapshot("snapshots/absent")),
        ("POST", "subscriptions/keeping:seek", to_snapshot("snapshots/plain")),
        ("POST", "subscriptions/absent:seek", to_snapshot("snapshots/plain")),
        ("POST", "subscriptions/orders:seek", json!({ "time": "2020-01-31T22:00:00Z" })),
        ("POST", "subscriptions/orders:seek", json!({ "time": "2999-01-31T22:00:00Z" })),
        ("POST", "subscriptions/orders:seek", json!({ "time": "yesterday" })),
        ("POST", "subscriptions/orders:seek", json!({})),
        ("DELETE", "snapshots/plain", Value::Null),
        ("DELETE", "snapshots/plain", Value::Null),
        ("DELETE", "topics/other", Value::Null),
        ("GET", "subscriptions/keeping", Value::Null),
        ("PUT", "topics/other", json!({})),
        ("GET", "subscriptions/keeping", Value::Null),
        ("DELETE", "subscriptions/keeping", Value::Null),
    ];
    let world = World::new();
    let emulators = [PubSub::ours(&world), PubSub::googles(&world)];
    let mut differences = String::new();
    for (method, name, body) in calls {
        let [ours, googles] = emulators.each_ref().map(|it| gist(it.call(method, &full(name), body.clone())));
        if ours != googles {
            differences += &format!("{method} {name} {body}\n  ours:     {ours}\n  Google's: {googles}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}
