//! Requests are derived from the configuration and the kind of handover.

use std::time::Duration;

use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::config::controls::Strategy;
use terraform_provider_dataflow::pipeline::config::template::Metadata;
use terraform_provider_dataflow::pipeline::progress::request::{self, Context, Handover};

use crate::fixtures::*;

fn environment(configuration: Value) -> Value {
    let mut environment = launch(&spec(&configuration), &Handover::Plain, None).environment;
    environment.remove("additionalUserLabels");
    environment.into()
}

#[test]
fn each_handover_sends_only_its_own_entries() {
    let spec = spec(&json!({
        "additional_experiments": [PARALLEL, STOP_30M, "create_or_update_job", "use_runner_v2"],
        "transform_name_mapping": { "Count": "Tally" },
    }));
    let Strategy::Automated(replacement) = spec.controls.strategy else { panic!("{spec:?}") };
    let (own, stop, upsert) = ("use_runner_v2", "parallel_replace_job_max_stop_duration=1800s", "create_or_update_job");
    let rename = Handover::Rename { job_id: "7".into(), replacement };
    // The entries, whether `update` is set, and whether the mapping is sent.
    let cases = [
        (Handover::Plain, json!([own]), false, false),
        (Handover::Update(None), json!([own]), true, true),
        (Handover::Update(Some(replacement)), json!([own, PARALLEL, stop]), true, false),
        (Handover::Upsert(None), json!([own, upsert]), false, true),
        (Handover::Upsert(Some(replacement)), json!([own, PARALLEL, stop, upsert]), false, false),
        (rename, json!([own, "parallel_replace_job_id=7", stop]), false, false),
    ];
    for (handover, entries, update, maps) in cases {
        let request = launch(&spec, &handover, None);
        assert_eq!(request.environment["additionalExperiments"], entries, "{handover:?}");
        assert_eq!((request.update, !request.transform_names.is_empty()), (update, maps), "{handover:?}");
    }
}

#[test]
fn a_list_of_experiments_repeats_what_it_may_displace_in_the_template() {
    let (theirs, mode, upsert) = ("theirs", "streaming_mode_at_least_once", "create_or_update_job");
    let template = Metadata::read(&json!({ "defaultEnvironment": { "additionalExperiments": [theirs, mode] } }));
    assert_eq!(template.default_mode.map(|mode| mode.experiment()), Some(mode));
    let cases = [
        (json!([]), Handover::Plain, Value::Null),
        (json!([IN_PLACE]), Handover::Update(None), Value::Null),
        (json!([upsert]), Handover::Upsert(None), json!([theirs, mode, upsert])),
        (json!(["ours"]), Handover::Plain, json!(["ours", mode])),
        (json!(["streaming_mode_exactly_once"]), Handover::Plain, json!([theirs, "streaming_mode_exactly_once"])),
    ];
    for (entries, handover, sent) in cases {
        let request = launch(&spec(&json!({ "additional_experiments": entries })), &handover, Some(&template));
        assert_eq!(json!(request.environment)["additionalExperiments"], sent, "{entries}");
    }
}

#[test]
fn the_attribution_label_never_takes_a_launch_past_the_limit_on_labels() {
    for (count, is_sent) in [(59, true), (60, false)] {
        let labels: Value = (0..count).map(|index| (format!("key{index}"), "value")).collect();
        let spec = spec(&json!({ "labels": labels, "add_terraform_attribution_label": true }));
        let sent = &launch(&spec, &Handover::Plain, None).environment["additionalUserLabels"];
        assert_eq!((sent.as_object().unwrap().len(), sent["goog-terraform-provisioned"] == "true"), (64, is_sent));
    }
}

#[test]
fn the_environment_has_the_apis_names_and_types_and_nothing_unasked() {
    assert_eq!(environment(json!({ "triggers": { "a": "b" }, "parameters_wo_version": 1 })), json!({}));
    let sent = environment(json!({
        "max_workers": 5, "disk_size_gb": "30", "enable_streaming_engine": false, "machine_type": "1",
        "autoscaling_algorithm": "THROUGHPUT_BASED", "additional_pipeline_options": ["a=b"],
    }));
    let expected = json!({
        "maxWorkers": 5, "diskSizeGb": 30, "enableStreamingEngine": false, "machineType": "1",
        "autoscalingAlgorithm": "AUTOSCALING_ALGORITHM_BASIC", "additionalPipelineOptions": ["a=b"],
    });
    assert_eq!(sent, expected);
}

#[test]
fn streaming_engine_is_turned_on_for_whatever_needs_it() {
    let needs = [
        json!({ "additional_experiments": [PARALLEL, STOP_30M] }),
        json!({ "additional_experiments": ["streaming_mode_at_least_once"] }),
        json!({ "min_workers": 2 }),
    ];
    for need in needs {
        assert_eq!(environment(need)["enableStreamingEngine"], true);
    }
    let spec = spec(&json!({}));
    let (handover, stamp) = (&Handover::Update(None), &stamp(&spec));
    let context = Context {
        region: "us-east1",
        handover,
        stamp,
        template: None,
        had_streaming_engine: true,
        metadata_table: None,
    };
    assert_eq!(request::launch(&spec, &context).environment["enableStreamingEngine"], true);
}

#[test]
fn a_subnetworks_id_is_sent_as_a_link() {
    let id = "projects/host/regions/us-central1/subnetworks/main";
    let link = format!("https://www.googleapis.com/compute/v1/{id}");
    for typed in [id, &link] {
        assert_eq!(environment(json!({ "subnetwork": typed }))["subnetwork"], link);
    }
}

#[test]
fn a_bare_subnetwork_is_placed_in_the_workers_region() {
    let sent = |place: Value| environment(merged(&place, &json!({ "subnetwork": "main" })))["subnetwork"].clone();
    assert_eq!(sent(json!({})), "regions/us-central1/subnetworks/main");
    assert_eq!(sent(json!({ "worker_zone": "us-east1-b" })), "regions/us-east1/subnetworks/main");
    assert_eq!(sent(json!({ "worker_region": "us-west1" })), "regions/us-west1/subnetworks/main");
}

#[test]
fn an_option_that_the_template_requires_is_sent_once_as_its_parameter() {
    let template = Metadata::read(&json!({ "parameters": [{ "name": "tempLocation" }] }));
    let spec = spec(&json!({ "temp_location": "gs://b/t" }));
    let request = launch(&spec, &Handover::Plain, Some(&template));
    assert_eq!(json!(request.parameters), json!({ "tempLocation": "gs://b/t" }));
    assert!(!request.environment.contains_key("tempLocation"));
    assert_eq!(template.check(&spec), []);
}

#[test]
fn a_rescale_sets_what_is_wanted_and_resets_the_rest() {
    let rescale = request::rescale(&spec(&json!({ "min_workers": 2, "latency_tier": "low" })).settings, |_| true);
    assert_eq!(rescale.mask, ["max_num_workers", "min_num_workers", "worker_utilization_hint", "latency_tier"]);
    assert_eq!(
        json!(rescale.values),
        json!({ "maxNumWorkers": 100, "minNumWorkers": 2, "latencyTier": "low_latency" })
    );
}

#[test]
fn the_default_timeout_of_an_update_allows_for_the_overlap_and_the_stop_limit() {
    let controls = spec(&json!({ "additional_experiments": [PARALLEL, OVERLAP_10M, STOP_30M] })).controls;
    assert_eq!([controls.create_timeout, controls.update_timeout], [30, 70].map(Duration::from_mins));
}
