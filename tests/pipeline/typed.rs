//! Configurations as people type them mean the same as clean ones.

use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::config::controls::Deletion;
use terraform_provider_dataflow::pipeline::config::spec::Spec;
use terraform_provider_dataflow::pipeline::progress::request::Handover;

use crate::fixtures::*;

#[track_caller]
fn assert_same(typed: Value, clean: Value) {
    // Which spelling was used decides only who launches a fresh job, Terraform or the provider.
    let meaning = |arguments| Spec { stated: Default::default(), ..spec(arguments) };
    assert_eq!(meaning(&typed), meaning(&clean), "{typed}");
}

#[test]
fn a_wrapper_modules_empty_defaults_mean_unset() {
    let defaults = json!({
        "project": "", "region": "", "zone": "", "template_gcs_path": "", "service_account_email": "", "network": " ",
        "subnetwork": "", "machine_type": "", "kms_key_name": null, "on_delete": "", "max_workers": 0,
        "ip_configuration": "WORKER_IP_UNSPECIFIED", "additional_experiments": ["", null], "labels": {},
        "parameters": { "experiments": "", "subnetwork": "", "maxNumWorkers": "0" }, "timeouts": { "create": "" },
    });
    assert_same(defaults, json!({}));
}

#[test]
fn parameters_are_sent_as_typed_but_for_nulls() {
    let parameters = json!({
        "absent": null, "off": "", "zero": 0, "flag": false, "brokers": "host:9092;topic", "map": "a=1,b=2", "gap": " ",
    });
    let sent = launch(&spec(&json!({ "parameters": parameters })), &Handover::Plain, None).parameters;
    let expected =
        json!({ "off": "", "zero": "0", "flag": "false", "brokers": "host:9092;topic", "map": "a=1,b=2", "gap": " " });
    assert_eq!(json!(sent), expected);
}

#[test]
fn runner_options_in_parameters_mean_the_arguments() {
    let arguments = json!({
        "num_workers": 2, "max_workers": 5, "service_account_email": "run@p.test", "temp_location": "gs://b/t",
        "staging_location": "gs://b/s", "ip_configuration": "WORKER_IP_PRIVATE", "kms_key_name": "key",
        "enable_streaming_engine": true, "subnetwork": "regions/us-east1/subnetworks/s", "machine_type": "e2-small",
        "worker_zone": "us-east1-b", "additional_experiments": ["use_network_tags=a;b", "use_runner_v2"],
    });
    let java = json!({ "parameters": {
        "numWorkers": 2, "maxNumWorkers": "5", "serviceAccount": "run@p.test", "tempLocation": "gs://b/t",
        "stagingLocation": "gs://b/s", "usePublicIps": false, "dataflowKmsKey": "key", "enableStreamingEngine": true,
        "subnetwork": "regions/us-east1/subnetworks/s", "workerMachineType": "e2-small", "workerZone": "us-east1-b",
        "experiments": "use_runner_v2, use_network_tags=a;b,",
    } });
    let python = json!({ "parameters": {
        "num_workers": 2, "max_num_workers": 5, "service_account_email": "run@p.test", "temp_location": "gs://b/t",
        "staging_location": "gs://b/s", "no_use_public_ips": "True", "dataflow_kms_key": "key",
        "enable_streaming_engine": "True", "subnetwork": "regions/us-east1/subnetworks/s", "machine_type": "e2-small",
        "worker_zone": "us-east1-b", "experiment": "use_network_tags=a;b,use_runner_v2",
    } });
    for parameters in [java, python] {
        assert_same(merged(&parameters, &arguments), arguments.clone());
        assert!(launch(&spec(&parameters), &Handover::Plain, None).parameters.is_empty());
        assert_same(parameters, arguments.clone());
    }
}

#[test]
fn a_runner_option_that_disagrees_with_its_argument_is_refused() {
    let cases = [
        json!({ "ip_configuration": "WORKER_IP_PUBLIC", "parameters": { "no_use_public_ips": true } }),
        json!({ "parameters": { "maxNumWorkers": 3, "max_num_workers": 4 } }),
        json!({ "temp_location": "gs://b/t", "temp_gcs_location": "gs://b/u" }),
        json!({ "network": "main", "parameters": { "network": "global/networks/domain" } }),
    ];
    for case in cases {
        let (_, problems) = read(&case);
        assert!(matches!(summaries(&problems)[..], [only] if only.ends_with("is set twice")), "{case}: {problems:?}");
    }
}

#[test]
fn a_policy_in_parameters_is_parsed_and_checked_with_the_list() {
    let split = json!({ "additional_experiments": [PARALLEL], "parameters": { "experiments": STOP_30M } });
    assert_same(split, json!({ "additional_experiments": [PARALLEL, STOP_30M] }));
}

#[test]
fn enums_take_any_plain_spelling() {
    let cases = [
        ("autoscaling_algorithm", "AUTOSCALING_ALGORITHM_BASIC", ["THROUGHPUT_BASED", "basic", " throughput-based "]),
        ("ip_configuration", "WORKER_IP_PRIVATE", ["private", "worker_ip_private", "Worker-IP-Private"]),
        ("latency_tier", "low-latency", ["LOW", "low_latency", "Low-Latency"]),
        ("container_spec_gcs_path", "gs://b/T", ["GS://b/T", " gs://b/T", "gs://b/T\n"]),
        ("machine_type", "e2-small", ["E2-small", "e2-small ", "E2-SMALL"]),
    ];
    for (argument, clean, spellings) in cases {
        for typed in spellings {
            assert_eq!(spec(&json!({ argument: typed })).settings.get(argument), Some(clean), "{typed}");
        }
    }
    assert_eq!(spec(&json!({ "on_delete": " Cancel" })).controls.deletion, Deletion::Cancel);
    assert_eq!(spec(&json!({})).controls.deletion, Deletion::Drain);
}

#[test]
fn a_jobs_label_wins_over_the_providers() {
    let both = json!({ "default_labels": { "team": "A!", "env": "prod" }, "labels": { "team": "b" } });
    assert_same(both, json!({ "labels": { "team": "b", "env": "prod" } }));
}

#[test]
fn the_zone_gives_the_region_unless_one_is_stated() {
    assert_eq!(spec(&json!({ "zone": "europe-west4-a" })).region.as_deref(), Some("europe-west4"));
    assert_eq!(spec(&json!({ "zone": "europe-west4-a", "region": "us-east1" })).region.as_deref(), Some("us-east1"));
}

#[test]
fn known_entries_are_checked_beside_unknown_ones() {
    let (_, problems) = read(&json!({ "name": UNKNOWN, "parameters": { "table": UNKNOWN, "maxNumWorkers": "many" } }));
    assert_eq!(summaries(&problems), ["Invalid parameters.maxNumWorkers"]);
}
