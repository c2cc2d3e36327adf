//! What the entries of `additional_pipeline_options` stand for.

use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::job::settings::Settings;
use terraform_provider_dataflow::pipeline::plan::action::Action;
use terraform_provider_dataflow::pipeline::plan::planner::{self};
use terraform_provider_dataflow::pipeline::progress::request::Handover;

use crate::fixtures::*;

fn options(entries: &[&str]) -> Value {
    json!({ "additional_pipeline_options": entries })
}

fn listed(entries: &[&str]) -> Value {
    json!({ "additional_experiments": entries })
}

#[test]
fn an_option_means_the_same_as_its_argument() {
    let cases = [
        (options(&[PARALLEL, STOP_30M]), listed(&[PARALLEL, STOP_30M])),
        (options(&[&format!("--experiments=a, {PARALLEL},{STOP_30M}")]), listed(&["a", PARALLEL, STOP_30M])),
        (options(&["dataflowServiceOptions=streaming_mode_at_least_once"]), listed(&["streaming_mode_at_least_once"])),
        (options(&["--create_or_update_job"]), listed(&["create_or_update_job"])),
        (options(&["workerZone=us-central1-f"]), json!({ "worker_zone": "us-central1-f" })),
        (options(&["dataflow_kms_key=key"]), json!({ "kms_key_name": "key" })),
        (options(&["--enableStreamingEngine"]), json!({ "enable_streaming_engine": true })),
        (options(&["no_use_public_ips"]), json!({ "ip_configuration": "private" })),
        (options(&["labels=team=data"]), json!({ "labels": { "team": "data" } })),
    ];
    for (option, argument) in cases {
        let (typed, clean) = (spec(&option), spec(&argument));
        assert_eq!((&*typed.settings.in_effect(), &typed.controls), (&clean.settings, &clean.controls), "{option}");
        let sent = |spec| launch(spec, &Handover::Plain, None).environment.get("additionalPipelineOptions").cloned();
        assert_eq!(sent(&typed), None, "{option}");
        for (before, after) in [(&option, &argument), (&argument, &option)] {
            let plan = planner::plan(&deployed(&spec(before)), &change(before, after));
            assert_eq!(plan.action, Action::None, "{before} to {after}");
        }
    }
}

#[test]
fn a_pipelines_own_option_and_a_worker_limit_are_sent_as_typed() {
    let own = ["max_stop_duration=5", "maxNumWorkers=5", "streaming_mode=fast"];
    let sent = launch(&spec(&options(&own)), &Handover::Plain, None).environment;
    assert_eq!(sent["additionalPipelineOptions"], json!(["maxNumWorkers=5", own[0], own[2]]));
}

#[test]
fn an_option_is_refused_where_its_argument_would_be() {
    let with = |entries: &[&str], other: Value| merged(&options(entries), &other);
    let cases = [
        (with(&[IN_PLACE], listed(&[PARALLEL, STOP_30M])), "Conflicting update strategies"),
        (options(&[PARALLEL]), "Replacement has no duration"),
        (options(&["update_strategy_in_plce_update"]), "Misspelt experiment"),
        (options(&["experiments=graph_validate_only"]), "The job would never run"),
        (
            with(&["zone=us-central1-f"], listed(&["requires_high_availability"])),
            "High availability conflicts with a zone",
        ),
        (with(&["maxNumWorkers=3"], json!({ "max_workers": 4 })), "max_workers is set twice"),
        (with(&["enableStreamingEngine=false"], json!({ "min_workers": 2 })), "Streaming Engine is needed"),
        (options(&["zone=us-central1"]), "Invalid additional_pipeline_options"),
        (options(&["labels=tf-dataflow-owner=me"]), "Invalid label"),
    ];
    for (configuration, refusal) in cases {
        assert_eq!(summaries(&read(&configuration).1), [refusal], "{configuration}");
    }
}

#[test]
fn the_settings_that_are_stored_and_hashed_hold_each_option_as_typed() {
    let stored = json!({
        "name": "orders", "container_spec_gcs_path": "gs://templates/v1",
        "additional_pipeline_options.experiments=a,update_strategy_in_place_update": "",
        "additional_pipeline_options.zone=us-central1-f": "",
    });
    let spec = spec(&options(&["experiments=a,update_strategy_in_place_update", "zone=us-central1-f"]));
    assert_eq!(spec.settings, serde_json::from_value::<Settings>(stored).unwrap());
}
