//! Template metadata, and the launches that it rules out.

use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::config::template::{self, Metadata};
use terraform_provider_dataflow::pipeline::job::mode::Mode;
use terraform_provider_dataflow::pipeline::job::settings::TemplateKind;
use terraform_provider_dataflow::pipeline::values::problem::Problem;

use crate::fixtures::*;

fn check(metadata: &Value, configuration: Value) -> Vec<Problem> {
    Metadata::read(metadata).check(&spec(&configuration))
}

fn strict() -> Value {
    json!({ "parameters": [
        { "name": "inputTopic", "helpText": "The topic to read.", "regexes": ["^projects\\/[^\n\r]+/topics/[^\n\r]+$"] },
        { "name": "outputTable", "is_optional": true },
    ] })
}

#[test]
fn key_styles_may_be_mixed() {
    let camel = json!({
        "image": "image", "sdkInfo": { "language": "JAVA" }, "defaultEnvironment": { "enableStreamingEngine": true },
        "metadata": {
            "streaming": true, "supportsAtLeastOnce": true, "defaultStreamingMode": "AT_LEAST_ONCE",
            "parameters": [{ "name": "a", "helpText": "A.", "isOptional": true }, { "name": "b", "defaultValue": "1" }],
        },
    });
    let mixed = json!({
        "image": "image", "sdk_info": { "language": "JAVA" }, "default_environment": { "enable_streaming_engine": true },
        "metadata": {
            "streaming": "true", "supports_at_least_once": true, "default_streaming_mode": "at_least_once",
            "parameters": [
                { "name": "a", "helpText": "A.", "isOptional": null, "is_optional": "true", "regexes": [] },
                { "name": "b", "default_value": 1, "regexes": null },
                { "label": "nameless" },
            ],
        },
    });
    let metadata = Metadata::read(&camel);
    assert_eq!(Metadata::read(&mixed), metadata);
    assert_eq!((metadata.language.as_deref(), metadata.default_mode), (Some("JAVA"), Some(Mode::AtLeastOnce)));
    assert!(metadata.streaming_engine && metadata.parameters.iter().all(|parameter| !parameter.required));
    assert_eq!(template::kind_of(&mixed), Some(TemplateKind::Flex));
    assert_eq!(template::kind_of(&json!({ "steps": [] })), Some(TemplateKind::Classic));
}

#[test]
fn a_file_of_another_shape_rules_nothing_out() {
    for file in [json!(null), json!([1]), json!({ "metadata": 7 }), json!({ "parameters": { "a": 1 }, "streaming": 0 })]
    {
        assert_eq!(check(&file, json!({ "parameters": { "any": "thing" } })), []);
        assert_eq!(template::kind_of(&file), None);
    }
}

#[test]
fn what_is_refused_or_warned_of() {
    let topic = "projects/p/topics/t";
    let at_least_once = json!({ "additional_experiments": ["streaming_mode_at_least_once"] });
    let problems = [
        check(&strict(), json!({})),
        check(&strict(), json!({ "parameters": { "input_topic": topic } })),
        check(&strict(), json!({ "parameters": { "inputTopic": topic, "outputTabel": "t" } })),
        check(&strict(), json!({ "parameters_wo": { "inputTopic": "a-secret" }, "parameters_wo_version": 1 })),
        check(&json!({ "streaming": false }), json!({})),
        check(&json!({ "supportsAtLeastOnce": false }), at_least_once),
        check(&json!({ "supportsExactlyOnce": false }), json!({})),
        vec![template::wrong_kind(TemplateKind::Flex, TemplateKind::Classic)],
    ];
    assert_eq!(problems.each_ref().map(Vec::len), [1; 8]);
    insta::assert_snapshot!(rendered(&problems.concat()));
}

#[test]
fn what_the_service_may_accept_is_not_refused() {
    let configurations = [
        json!({ "parameters": UNKNOWN }),
        json!({ "parameters": { "inputTopic": UNKNOWN } }),
        json!({ "parameters_wo": UNKNOWN }),
        json!({ "parameters_wo": { "inputTopic": UNKNOWN } }),
        json!({ "parameters": { "inputTopic": "projects/p/topics/t\n", "metadata_file_md5": "1" } }),
    ];
    for configuration in configurations {
        assert_eq!(check(&strict(), configuration), []);
    }
    for regexes in [json!(["^(?!bad).*$"]), json!(["^\\<x\\>$"]), json!(["^a$", "^b$"]), json!(["(a{999}){999}"])] {
        let metadata = json!({ "parameters": [{ "name": "p", "regexes": regexes }] });
        assert_eq!(check(&metadata, json!({ "parameters": { "p": "b" } })), []);
    }
    assert_eq!(check(&json!({ "streaming": false }), json!({ "parameters": { "streaming": true } })), []);
    assert_eq!(check(&json!({ "parameters": [{ "name": "child", "parentName": "mode" }] }), json!({})), []);
}

#[test]
fn thousands_of_undeclared_parameters_get_a_bounded_number_of_suggestions() {
    let declared: Vec<Value> = (0..3000).map(|n| json!({ "name": format!("column{n}"), "isOptional": true })).collect();
    let given: Value = (0..3000).map(|n| (format!("colum{n}"), "x")).collect();
    let problems = check(&json!({ "parameters": declared }), json!({ "parameters": given }));
    assert!((1..=32).contains(&problems.len()) && !problems.iter().any(Problem::is_error), "{}", problems.len());
}

#[test]
#[ignore = "needs DATAFLOW_REFERENCE_DIR"]
fn googles_published_templates_are_read_and_their_patterns_applied() {
    let folder = std::path::PathBuf::from(std::env::var_os("DATAFLOW_REFERENCE_DIR").unwrap()).join("templates");
    // The counts of parameters: all, required, and required with a pattern.
    let files = [
        ("classic-metadata-pubsub-to-text", 5, 3, 2),
        ("flex-metadata-jms-to-pubsub", 6, 4, 1),
        ("flex-metadata-kafka-to-pubsub", 8, 3, 1),
        ("flex-metadata-mongodb-cdc", 8, 6, 1),
        ("flex-spec-pubsub-avro-to-bigquery", 6, 4, 4),
        ("flex-spec-pubsub-proto-to-bigquery", 12, 5, 5),
    ];
    let plausible = |name: &str| match name {
        "inputSubscription" => "projects/p/subscriptions/s",
        "inputTopic" | "outputTopic" => "projects/p/topics/t",
        "outputTableSpec" => "p:dataset.table",
        "fullMessageName" => "shop.Order",
        "userOption" => "FLATTEN",
        _ => "gs://bucket/path/",
    };
    for (name, all, required, patterned) in files {
        let file: Value = serde_json::from_slice(&std::fs::read(folder.join(format!("{name}.json"))).unwrap()).unwrap();
        let metadata = Metadata::read(&file);
        let is_spec = name.starts_with("flex-spec");
        assert_eq!((template::kind_of(&file).is_some(), metadata.language.is_some()), (is_spec, is_spec), "{name}");
        assert_eq!((metadata.parameters.len(), metadata.streaming), (all, None), "{name}");
        let with_values = |value: &dyn Fn(&str) -> &'static str| {
            let required = metadata.parameters.iter().filter(|parameter| parameter.required);
            check(&file, json!({ "parameters": required.map(|it| (&it.name, value(&it.name))).collect::<Value>() }))
        };
        assert_eq!(summaries(&check(&file, json!({}))), vec!["Missing template parameter"; required], "{name}");
        assert_eq!(summaries(&with_values(&|_| "?")), vec!["Template parameter does not match"; patterned], "{name}");
        assert_eq!(with_values(&plausible), [], "{name}");
    }
}
