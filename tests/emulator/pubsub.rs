use std::time::Duration;

use crate::client::*;
use crate::support::*;

const SNAPSHOT: &str = "projects/example-project/snapshots/before";

fn snapshot(client: &Client, subscription: &str) -> Answer {
    client.call("PUT", &format!("/v1/{SNAPSHOT}"), json!({ "subscription": subscription }))
}

fn seek(client: &Client, subscription: &str, target: Value) -> Answer {
    client.call("POST", &format!("/v1/{subscription}:seek"), target)
}

#[test]
fn a_seek_under_a_live_consumer_is_a_violation() {
    let client = Client::new();
    let id = client.start(Kind::Flex, "v1", json!({ "parameters": { "input": SUBSCRIPTION } }));
    snapshot(&client, SUBSCRIPTION).ok();
    client.stop(&id, "DRAINED").ok();
    seek(&client, SUBSCRIPTION, json!({ "snapshot": SNAPSHOT })).ok();
    client.pass(300);
    seek(&client, SUBSCRIPTION, json!({ "time": "2027-01-15T01:00:00+01:00" })).ok();
    assert_eq!(client.violations().iter().map(|violation| &violation.job_id).collect::<Vec<_>>(), [&id]);
    assert_eq!(client.seeks()[1].to_time.unwrap().to_string(), "2027-01-15T00:00:00.000000Z");
}

#[test]
fn snapshots_need_a_subscription_a_free_name_and_the_same_topic() {
    let client = Client::new();
    let other = "projects/example-project/subscriptions/other";
    snapshot(&client, other).refused(404, "resource=other");
    snapshot(&client, SUBSCRIPTION).ok();
    snapshot(&client, SUBSCRIPTION).refused(409, "already exists");
    let topic = "projects/example-project/topics/other";
    client.call("PUT", &format!("/v1/{other}"), json!({ "topic": topic })).refused(404, "not found");
    client.call("PUT", &format!("/v1/{topic}"), json!({})).ok();
    client.call("PUT", &format!("/v1/{other}"), json!({ "topic": topic })).ok();
    seek(&client, other, json!({ "snapshot": SNAPSHOT })).refused(400, "FAILED_PRECONDITION");
    seek(&client, other, json!({})).refused(400, "Exactly one");
    assert_eq!(client.get("/v1/projects/example-project/snapshots").ok()["snapshots"][0]["name"], SNAPSHOT);
    client.call("DELETE", &format!("/v1/{SNAPSHOT}"), Value::Null).ok();
    assert!(client.pubsub_snapshots().is_empty() && client.seeks().is_empty());
}

#[test]
fn an_old_backlog_shortens_a_snapshots_life() {
    let client = Client::new();
    client.put_subscription_with_backlog(SUBSCRIPTION, TOPIC, Duration::from_secs(7 * 86_400 - 3599));
    snapshot(&client, SUBSCRIPTION).refused(400, "FAILED_PRECONDITION");
    client.put_subscription_with_backlog(SUBSCRIPTION, TOPIC, Duration::from_secs(6 * 86_400));
    snapshot(&client, SUBSCRIPTION).ok();
    client.pass(86_400);
    client.get(&format!("/v1/{SNAPSHOT}")).refused(404, "not found");
}

#[test]
fn a_subscription_shows_its_topics_retention() {
    let client = Client::new();
    let (topic, subscription) = (format!("{TOPIC}-kept"), format!("{SUBSCRIPTION}-kept"));
    client.call("PUT", &format!("/v1/{topic}"), json!({ "messageRetentionDuration": "3600s" })).ok();
    client.put_subscription(&subscription, &topic);
    let retention = |name| client.get(&format!("/v1/{name}")).ok()["topicMessageRetentionDuration"].take();
    assert_eq!([retention(subscription.as_str()), retention(SUBSCRIPTION)], [json!("3600s"), Value::Null]);
}

#[test]
fn a_subscription_expires_unless_its_policy_has_no_ttl() {
    let client = Client::new();
    for (name, given, kept) in [("usual", json!(null), json!({ "ttl": "2678400s" })), ("lasting", json!({}), json!({}))]
    {
        let target = format!("/v1/projects/{PROJECT}/subscriptions/{name}");
        client.call("PUT", &target, json!({ "topic": TOPIC, "expirationPolicy": given })).ok();
        assert_eq!(client.get(&target).ok()["expirationPolicy"], kept);
    }
}

#[test]
fn a_subscription_outlives_its_topic() {
    let client = Client::new();
    client.call("DELETE", &format!("/v1/{TOPIC}"), Value::Null).ok();
    client.call("PUT", &format!("/v1/{TOPIC}"), json!({})).ok();
    assert_eq!(client.get(&format!("/v1/{SUBSCRIPTION}")).ok()["topic"], "_deleted-topic_");
}

#[test]
fn a_backlog_ages_from_the_last_read_and_shortens_a_snapshots_life() {
    let client = Client::new();
    client.configure(|config| config.missing_samples = 0.0);
    let newest_age = |id: &str| {
        let metric = "pubsub.googleapis.com/subscription/oldest_unacked_message_age";
        let mut answer =
            client.series(&format!("metric.type = {metric:?} AND resource.labels.subscription_id = {id:?}")).ok();
        answer.pointer_mut("/timeSeries/0/points/0/value/int64Value").map(Value::take)
    };
    client.pass(600);
    assert_eq!(newest_age("orders"), None, "no records flow yet");
    let id = client.start(Kind::Flex, "v1", json!({ "parameters": { "inputSubscription": SUBSCRIPTION } }));
    client.pass(600);
    assert_eq!([newest_age("orders"), newest_age("other")], [Some(json!("0")), None]);

    client.stop(&id, "DRAINED").ok();
    let last_read = client.now();
    client.pass(3600);
    assert_eq!(newest_age("orders"), Some(json!("3480")), "the newest sample is two minutes old");
    assert_eq!(snapshot(&client, SUBSCRIPTION).ok()["expireTime"], json!(last_read.after(7.0 * 86_400.0)));
}
