//! The emulator against Google's discovery documents and recorded answers, found in `DATAFLOW_REFERENCE_DIR`.

mod discovery;
mod recordings;

use std::collections::BTreeSet;

pub use discovery::Discovery;

use crate::client::*;
use crate::support::*;

fn reference(name: &str) -> String {
    std::fs::read_to_string(required_path("DATAFLOW_REFERENCE_DIR").join(name)).unwrap()
}

/// Makes every call that the emulator serves, on jobs in every state.
fn tour(client: &Client, kind: Kind, template_name: &str) {
    let fields = |update: bool| {
        json!({
            "update": update,
            "parameters": { "inputSubscription": SUBSCRIPTION },
            "environment": {
                "maxWorkers": 5, "diskSizeGb": 40, "workerZone": "us-central1-a", "kmsKeyName": "key",
                "subnetwork": "regions/us-central1/subnetworks/s", "ipConfiguration": "WORKER_IP_PRIVATE",
                "streamingMode": "STREAMING_MODE_AT_LEAST_ONCE", "additionalUserLabels": { "team": "a" },
            },
        })
    };
    let look = |id: &str| {
        for tail in ["", "?view=JOB_VIEW_ALL", "/messages?pageSize=1", "/metrics", "/snapshots"] {
            client.get(&format!("jobs/{id}{tail}")).ok();
        }
        client.get("jobs?pageSize=1").ok();
        client.pass(70);
    };
    let old = client.start(kind, template_name, fields(false));
    client.in_flight(&old, "min_num_workers", json!({ "minNumWorkers": 2 })).ok();
    let id = client.launch(kind, template_name, fields(true)).job_id();
    [&id, &id, &id, &old].into_iter().for_each(|id| look(id));
    let snapshot = client.call("POST", &format!("jobs/{id}:snapshot"), json!({ "snapshotSources": true })).ok();
    look(&id);
    let snapshot = format!("snapshots/{}", snapshot["id"].as_str().unwrap());
    client.get(&snapshot).ok();
    client.get("snapshots").ok();
    client.call("DELETE", &snapshot, Value::Null).ok();
    client.stop(&id, "DRAINED").ok();
    (0..3).for_each(|_| look(&id));
    client.get(&format!("templates:get?view=METADATA_ONLY&gcsPath={}", template(kind, template_name))).ok();
    client.call("POST", "templates", json!({ "jobName": "other", "gcsPath": CLASSIC })).ok();
    client.get("/v1b3/projects/example-project/jobs:aggregated?filter=ALL").ok();
    for metric in ["backlog_bytes", "worker_utilization_hint"] {
        assert!(
            client.series(&format!("metric.type=\"dataflow.googleapis.com/job/{metric}\"")).ok()["timeSeries"]
                .is_array()
        );
    }
    client.get("/storage/v1/b/templates/o/flex%2Fv1").ok();
    for (collection, body) in [
        ("topics", json!({})),
        ("subscriptions", json!({ "topic": TOPIC })),
        ("snapshots", json!({ "subscription": SUBSCRIPTION })),
    ] {
        let path = format!("/v1/projects/{PROJECT}/{collection}/extra");
        client.call("PUT", &path, body).ok();
        client.get(&path).ok();
        client.call("DELETE", &path, Value::Null).ok();
    }
    client.get("/v1/projects/example-project/snapshots").ok();
    let permissions = json!({ "permissions": ["pubsub.subscriptions.consume"] });
    client.call("POST", &format!("/v1/{SUBSCRIPTION}:testIamPermissions"), permissions).ok();
    client.call("POST", &format!("/v1/{SUBSCRIPTION}:seek"), json!({ "time": client.now() })).ok();
}

#[test]
#[ignore = "needs DATAFLOW_REFERENCE_DIR"]
fn every_call_and_answer_fits_the_discovery_documents() {
    let discovery = Discovery::load();
    let mut methods = BTreeSet::new();
    for (kind, template_name) in
        [(Kind::Flex, "strict"), (Kind::Flex, "python"), (Kind::Flex, "go"), (Kind::Classic, "strict")]
    {
        let client = Client::new();
        tour(&client, kind, template_name);
        for Exchange { method, target, request, answer } in client.exchanges.take() {
            methods.insert(discovery.check(&method, &target, &request, &answer.body).unwrap());
        }
    }
    assert_eq!(methods.len(), 29, "{methods:#?}");
}

#[test]
#[ignore = "needs DATAFLOW_REFERENCE_DIR"]
fn the_discovery_check_can_fail() {
    let discovery = Discovery::load();
    let check = |tail, answer| discovery.check("GET", &format!("{HERE}/{tail}"), &Value::Null, &answer);
    assert!(check("jobs/1", json!({ "id": "1" })).is_ok());
    for answer in
        [json!({ "error": "x" }), json!({ "id": 1 }), json!({ "type": "STREAMING" }), json!({ "startTime": "now" })]
    {
        assert!(check("jobs/1", answer).is_err());
    }
    assert!(check("jobs/1?colour=red", json!({})).is_err() && check("pipelines", json!({})).is_err());
}

#[test]
#[ignore = "needs DATAFLOW_REFERENCE_DIR"]
fn every_environment_field_of_the_discovery_document_is_accepted() {
    let document: Value = serde_json::from_str(&reference("discovery/dataflow.v1b3.json")).unwrap();
    for (kind, schema) in [(Kind::Flex, "FlexTemplateRuntimeEnvironment"), (Kind::Classic, "RuntimeEnvironment")] {
        for (name, field) in document["schemas"][schema]["properties"].as_object().unwrap() {
            let values = field["enum"].as_array().cloned().unwrap_or_else(|| match field["type"].as_str().unwrap() {
                "integer" => vec![json!(30)],
                "boolean" => vec![json!(true)],
                "array" => vec![json!(["a=b"])],
                "object" => vec![json!({ "a": "b" })],
                _ => vec![json!("gs://bucket/folder")],
            });
            for value in values {
                Client::new().launch(kind, "v1", json!({ "environment": { name: value } })).ok();
            }
        }
    }
}

#[test]
#[ignore = "needs DATAFLOW_REFERENCE_DIR"]
fn googles_own_template_files_are_understood() {
    let client = Client::new();
    client.put_object(&format!("{CLASSIC}_metadata"), reference("templates/classic-metadata-pubsub-to-text.json"));
    let parameters = |folder| {
        let given = json!({ "inputTopic": TOPIC, "outputDirectory": folder, "outputFilenamePrefix": "p" });
        json!({ "parameters": given })
    };
    client.launch(Kind::Classic, "v1", parameters("gs://b/no-slash")).refused(400, "outputDirectory");
    client.launch(Kind::Classic, "v1", parameters("gs://b/out/")).ok();
    for name in ["avro", "proto"] {
        client.put_object(FLEX, reference(&format!("templates/flex-spec-pubsub-{name}-to-bigquery.json")));
        let answer = client.get(&format!("templates:get?gcsPath={FLEX}")).ok();
        assert_eq!((&answer["templateType"], answer["metadata"]["parameters"].is_array()), (&json!("FLEX"), true));
        client.launch(Kind::Flex, "v1", json!({})).refused(400, "Missing required parameter");
    }
}
