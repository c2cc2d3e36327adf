//! What a job is taken to read.

use serde_json::{Map, Value, json};
use terraform_provider_dataflow::pipeline::job::source::Source::{self, *};
use terraform_provider_dataflow::pipeline::plan::source::{is_unsettled, of_job, of_spec};

use crate::fixtures::*;

pub const TOPIC: &str = "projects/p/topics/orders";
pub const SUBSCRIPTION: &str = "projects/p/subscriptions/orders";

fn inferred(parameters: &Value) -> Option<Source> {
    of_spec(&read(&json!({ "parameters": parameters })).0)
}

#[test]
fn names_and_values_tell_a_source_from_a_sink() {
    for (parameters, source) in [
        (json!({ "input_subscription": "orders", "outputTopic": TOPIC }), Some(PubsubSubscription)),
        (json!({ "input": SUBSCRIPTION }), Some(PubsubSubscription)),
        (json!({ "inputTopic": TOPIC, "inputSubscription": SUBSCRIPTION }), Some(PubsubSubscription)),
        (json!({ "inputTopic": format!(" {TOPIC} "), "inputSubscription": "" }), Some(PubsubTopic)),
        (json!({ "input_topic": TOPIC, "bootstrapServers": "b:1", "topic": "out" }), Some(PubsubTopic)),
        (json!({ "bootstrap_servers": "b:1", "inputTopic": "orders", "outputTopic": TOPIC }), Some(Kafka)),
        (json!({ "readBootstrapServerAndTopic": "b:1;t", "enableCommitOffsets": "false" }), Some(Kafka)),
        (json!({ "readBootstrapServerAndTopic": "b:1;t", "enableCommitOffsets": "True" }), Some(KafkaCommitted)),
        (json!({ "changeStreamName": "s", "dlqGcsPubSubSubscription": SUBSCRIPTION }), Some(SpannerChangeStream)),
        (json!({ "writeBootstrapServerAndTopic": "b:1;t" }), None),
        (json!({ "brokerServer": "tcp://b", "inputTopic": "sensors" }), None),
        (json!({ "outputTopic": TOPIC, "deadLetterTopic": TOPIC }), None),
        (json!({ "topic": TOPIC }), None),
    ] {
        assert_eq!(inferred(&parameters), source, "{parameters}");
    }
    let as_option = spec(&json!({ "additional_pipeline_options": [format!("--input_topic={TOPIC}")] }));
    assert_eq!(of_spec(&as_option), Some(PubsubTopic));
}

#[test]
fn a_stated_source_holds_for_the_running_job_unless_its_parameters_differ() {
    let stated = |parameters| spec(&json!({ "parameters": parameters, "rollout": { "source": "other" } }));
    let record = deployed(&spec(&json!({ "parameters": { "inputTopic": TOPIC } })));
    assert_eq!(of_job(&record, &stated(json!({ "inputTopic": TOPIC }))), Some(Other));
    assert_eq!(of_job(&record, &stated(json!({ "input": SUBSCRIPTION }))), Some(PubsubTopic));
}

#[test]
fn only_an_unknown_input_leaves_the_source_open() {
    assert!(is_unsettled(&spec(&json!({ "parameters": { "inputTopic": UNKNOWN } }))));
    assert!(!is_unsettled(&spec(&json!({ "parameters": { "table": UNKNOWN, "outputTopic": UNKNOWN } }))));
}

/// Each template's name says what it reads.
#[test]
#[ignore = "needs DATAFLOW_REFERENCE_DIR"]
fn each_of_googles_streaming_templates_gets_its_own_source_or_none() {
    let folder = std::path::PathBuf::from(std::env::var_os("DATAFLOW_REFERENCE_DIR").unwrap());
    let text = std::fs::read(folder.join("templates/google-streaming-templates.json")).unwrap();
    let templates: Map<String, Value> = serde_json::from_slice(&text).unwrap();
    assert_eq!(templates.len(), 64);
    for ((template, about), is_complete) in templates.iter().flat_map(|it| [(it, false), (it, true)]) {
        let name = template.to_lowercase().replace("cloud_", "");
        let is_pubsub = ["pubsub", "cdc_to", "mongodb_to", "datastream"].iter().any(|it| name.starts_with(it));
        let mut parameters = Map::new();
        for parameter in about["metadata"]["parameters"].as_array().unwrap() {
            let key = parameter["name"].as_str().unwrap();
            let is_path = parameter["regexes"].to_string().contains("topics") || is_pubsub && key == "topic";
            let value = match key.to_lowercase() {
                key if key.contains("subscription") => SUBSCRIPTION,
                _ if is_path => TOPIC,
                _ => "true",
            };
            if is_complete || parameter["isOptional"] != true {
                parameters.insert(key.to_owned(), value.into());
            }
        }
        let has = |keys: &[&str]| keys.iter().any(|key| parameters.contains_key(*key));
        let expected = match name.as_str() {
            _ if name.starts_with("spanner") => Some(SpannerChangeStream),
            _ if name.starts_with("kafka") && has(&["enableCommitOffsets"]) => Some(KafkaCommitted),
            _ if name.starts_with("kafka") => {
                has(&["bootstrapServers", "readBootstrapServerAndTopic"]).then_some(Kafka)
            }
            _ if !is_pubsub => None,
            _ if has(&["inputSubscription", "inputSubscriptions", "subscription", "gcsPubSubSubscription"]) => {
                Some(PubsubSubscription)
            }
            _ => has(&["inputTopic"]).then_some(PubsubTopic),
        };
        assert_eq!(inferred(&parameters.into()), expected, "{template}, with every parameter: {is_complete}");
    }
}
