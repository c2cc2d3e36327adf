//! What the runner adds to a job's settings, and how it respells them.

use crate::client::*;
use crate::support::*;

fn described(kind: Kind, template_name: &str, fields: Value) -> Value {
    let client = Client::new();
    client.describe(&client.start(kind, template_name, fields))
}

fn display_data(job: &Value) -> &[Value] {
    job["pipelineDescription"]["displayData"].as_array().unwrap()
}

fn displayed<'a>(job: &'a Value, key: &str) -> &'a Value {
    &display_data(job).iter().find(|entry| entry["key"] == key).unwrap()["strValue"]
}

#[test]
fn the_runners_display_data_has_namespaces_and_a_new_hash_at_each_launch() {
    for kind in KINDS {
        let client = Client::new();
        let [old, new] = [false, true].map(|update| {
            client.describe(&client.start(kind, "v1", json!({ "update": update, "parameters": { "table": "t" } })))
        });
        assert_ne!(displayed(&old, "pipelineProtoHash"), displayed(&new, "pipelineProtoHash"));
        for entry in display_data(&new) {
            let namespace = entry["namespace"].as_str().unwrap_or_default();
            let is_runners = namespace.starts_with("org.apache.beam.") || namespace.starts_with("google.dataflow.");
            assert_eq!((is_runners, namespace.is_empty()), (entry["key"] != "table", entry["key"] == "table"));
        }
    }
}

#[test]
fn each_sdk_shows_a_list_in_its_own_way() {
    let fields = || json!({ "parameters": { "fields": "a,b", "text": "c,d" } });
    for (template_name, shown) in [("v1", "[a, b]"), ("python", "['a', 'b']"), ("go", "a,b")] {
        for kind in KINDS {
            let job = described(kind, template_name, fields());
            assert_eq!([displayed(&job, "fields"), displayed(&job, "text")], [shown, "c,d"]);
        }
    }
    let job = described(Kind::Flex, "v1", fields());
    assert_eq!(job["environment"]["sdkPipelineOptions"]["options"]["fields"], json!(["a", "b"]));
}

#[test]
fn every_sdk_moves_the_zone_into_the_worker_zone() {
    for (template_name, option) in [("v1", Some("workerZone")), ("python", Some("worker_zone")), ("go", None)] {
        let job = described(Kind::Flex, template_name, json!({ "environment": { "zone": "us-central1-f" } }));
        let options = &job["environment"]["sdkPipelineOptions"]["options"];
        assert_eq!(job["environment"]["workerZone"], "us-central1-f");
        assert!(options["zone"].is_null() && option.is_none_or(|name| options[name] == "us-central1-f"));
    }
}

#[test]
fn a_go_job_keeps_its_parameters_apart_and_uses_streaming_engine() {
    let job = described(Kind::Flex, "go", json!({ "parameters": { "shards": "3" } }));
    let options = &job["environment"]["sdkPipelineOptions"];
    assert_eq!(job["jobMetadata"]["sdkVersion"]["versionDisplayName"], "Apache Beam SDK for Go");
    assert_eq!(options["beam:option:go_options:v1"]["options"], json!({ "shards": "3" }));
    assert!(options["options"].get("shards").is_none());
    assert!(job["environment"]["experiments"].to_string().contains("enable_streaming_engine"));
    let about = Client::new().get(&format!("templates:get?gcsPath={}", template(Kind::Flex, "go"))).ok();
    assert_eq!(about["runtimeMetadata"]["sdkInfo"]["language"], "GO");
}

#[test]
fn job_metadata_names_sources_and_sinks_alike_and_the_sdks_bugs() {
    let client = Client::new();
    let bugs = json!([{ "type": "DATALOSS", "severity": "SEVERE", "uri": "https://example.invalid/1" }]);
    client.put_template(FLEX, &SampleTemplate::flex().traits(json!({ "sdkBugs": bugs })));
    let parameters =
        json!({ "input": SUBSCRIPTION, "output": TOPIC, "spannerInstanceId": "i", "spannerDatabase": "d" });
    client.start(Kind::Flex, "v1", json!({ "parameters": parameters }));
    let metadata = &client.get("jobs").ok()["jobs"][0]["jobMetadata"];
    assert_eq!(metadata["pubsubDetails"], json!([{ "subscription": SUBSCRIPTION }, { "topic": TOPIC }]));
    assert_eq!((&metadata["spannerDetails"][0]["databaseId"], &metadata["sdkVersion"]["bugs"]), (&json!("d"), &bugs));
}
