use crate::client::*;
use crate::support::alternatives::*;
use crate::support::*;

#[test]
fn a_drain_shows_its_request_until_it_ends() {
    for spelling in ["DRAINED", "DRAINING"] {
        let client = Client::new();
        let id = client.running("v1");
        for _ in 0..2 {
            assert_eq!(client.stop(&id, spelling).ok(), json!({ "type": "JOB_TYPE_BATCH" }));
        }
        client.pass(125);
        assert_eq!(client.describe(&id)["requestedState"], "JOB_STATE_DRAINED");
        client.pass(1);
        let ended = client.describe(&id);
        assert_eq!((&ended["currentState"], ended.get("requestedState")), (&json!("JOB_STATE_DRAINED"), None));
    }
}

#[test]
fn cancel_overrides_a_drain_that_never_ends() {
    let client = Client::new();
    let id = client.running("never-drains");
    client.stop(&id, "DRAINED").ok();
    client.pass(86_400);
    client.stop(&id, "CANCELLED").ok();
    client.pass(84);
    assert_eq!(client.report(&id).states()[3..], [State::Draining, State::Cancelling, State::Cancelled]);
    assert_eq!(client.report(&id).stop_requests, ["drain", "cancel"]);
}

#[test]
fn a_forced_cancel_needs_an_ordinary_one_half_an_hour_earlier() {
    let client = Client::new();
    client.configure(|config| config.durations.cancel = 1e6);
    let id = client.running("v1");
    let forced = json!({ "requestedState": "JOB_STATE_CANCELLED", "labels": { "force_cancel_job": "true" } });
    client.stop(&id, "CANCELLED").ok();
    client.call("PUT", &format!("jobs/{id}"), forced.clone()).refused(400, "30 minutes");
    client.pass(1800);
    client.call("PUT", &format!("jobs/{id}"), forced).ok();
    assert_eq!(client.states(), [State::Cancelled]);
}

#[test]
fn a_starting_job_may_not_be_ready_to_stop() {
    let client = Client::new();
    let id = client.launch(Kind::Flex, "v1", json!({})).job_id();
    client.stop(&id, "CANCELLED").refused(400, "not yet ready for canceling");
    client.configure(|config| config.alternatives.stop_while_starting = StopWhileStarting::Accepted);
    client.stop(&id, "CANCELLED").ok();
    client.pass(300);
    assert_eq!(client.report(&id).states(), [State::Queued, State::Cancelled]);
}

#[test]
fn a_snapshot_blocks_drains_and_updates_until_ready_and_then_expires() {
    let client = Client::new();
    let id = client.start(Kind::Flex, "v1", json!({ "parameters": { "input": SUBSCRIPTION } }));
    let take = |body| client.call("POST", &format!("jobs/{id}:snapshot"), body);
    take(json!({ "ttl": "2592001s" })).refused(400, "30 days");
    let snapshot = take(json!({ "ttl": "3600s", "snapshotSources": true })).ok();
    assert_eq!((&snapshot["state"], &snapshot["pubsubMetadata"][0]["topicName"]), (&json!("PENDING"), &json!(TOPIC)));
    client.stop(&id, "DRAINED").refused(400, "snapshot");
    client.launch(Kind::Flex, "v1", json!({ "update": true })).refused(400, "snapshot");
    client.pass(60);
    assert_eq!(client.get(&format!("snapshots?jobId={id}")).ok()["snapshots"][0]["state"], "READY");
    client.pass(3540);
    client.get(&format!("snapshots/{}", snapshot["id"].as_str().unwrap())).refused(404, "not found");
    assert_eq!(client.pubsub_snapshots().len(), 1);
}

#[test]
fn a_cancel_aborts_a_snapshot() {
    let client = Client::new();
    let id = client.running("v1");
    let snapshot = client.call("POST", &format!("jobs/{id}:snapshot"), json!({})).ok();
    assert_eq!(snapshot["ttl"], "604800s");
    client.stop(&id, "CANCELLED").ok();
    let path = format!("snapshots/{}", snapshot["id"].as_str().unwrap());
    assert_eq!(client.get(&path).ok()["state"], "FAILED");
    client.call("DELETE", &path, Value::Null).ok();
    assert!(client.dataflow_snapshots().is_empty());
}
