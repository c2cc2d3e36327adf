//! The plans that a Spanner change stream rules out, and the parameters that only an update gets.

use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::config::template::Metadata;
use terraform_provider_dataflow::pipeline::plan::action::Action;
use terraform_provider_dataflow::pipeline::plan::{change_stream, planner};
use terraform_provider_dataflow::pipeline::progress::request::{self, Context, Handover};
use terraform_provider_dataflow::pipeline::values::problem::Problem;

use crate::fixtures::*;

const TABLE: &str = "spannerMetadataTableName";

fn reading(more: &Value) -> Value {
    merged(&json!({ "parameters": { "spannerChangeStreamName": "changes" }, "enable_streaming_engine": true }), more)
}

/// The fix of each refusal of a release under those controls.
fn fixes(before: &Value, controls: &Value) -> String {
    let record = deployed(&spec(before));
    let next = spec(&merged(&merged(before, controls), &json!({ "triggers": { "release": 2 } })));
    let problems = change_stream::of_plan(&planner::plan(&record, &next), &record, &next);
    problems.into_iter().filter(Problem::is_error).map(|problem| problem.fix).collect()
}

#[test]
fn a_plan_that_may_drain_is_refused_until_it_has_the_cancel_that_the_refusal_names() {
    let own = |rollout: Value, experiments: Value| {
        let cancelling = merged(&rollout, &json!({ "on_drain_timeout": "cancel" }));
        let [without, with] =
            [rollout, cancelling].map(|it| json!({ "rollout": it, "additional_experiments": experiments }));
        (without, "on_drain_timeout = \"cancel\"", with)
    };
    let automated = |without: Value, with: Value| {
        let [without, with] = [without, with]
            .map(|it| json!({ "additional_experiments": it, "rollout": { "on_drain_timeout": "cancel" } }));
        (without, "stop limit", with)
    };
    let cases = [
        own(json!({ "strategy": "drain_and_launch" }), json!([])),
        own(json!({ "strategy": "blue_green", "window": "1m" }), json!([])),
        own(json!({ "on_incompatible": "drain_and_launch" }), json!([])),
        own(json!({ "health": { "period": "5m", "max_errors": 0 } }), json!([PARALLEL, OVERLAP_10M, STOP_30M])),
        automated(json!([PARALLEL, OVERLAP_10M]), json!([PARALLEL, OVERLAP_10M, STOP_30M])),
        automated(
            json!([PARALLEL, STOP_30M, "parallel_replace_job_cancel_on_drain_timeout=false"]),
            json!([PARALLEL, STOP_30M]),
        ),
    ];
    let (stream, other) = (reading(&json!({})), reading(&json!({ "parameters": {} })));
    for (without, cancel, with) in cases {
        assert!(fixes(&stream, &without).contains(cancel), "{without}");
        assert_eq!([fixes(&stream, &with), fixes(&other, &without)], ["", ""], "{with}");
    }
    assert_eq!(fixes(&stream, &json!({})), "");
    let stated = json!({ "rollout": { "strategy": "drain_and_launch", "source": "spanner_change_stream" } });
    assert_ne!(fixes(&other, &stated), "");
}

#[test]
fn a_destroy_or_a_takeover_needs_a_cancel_too() {
    let destroy = |controls: Value| {
        let applied = spec(&reading(&controls));
        change_stream::of_destroy(&deployed(&applied), &applied).map(|problem| problem.fix)
    };
    assert!(destroy(json!({})).unwrap().contains("`on_delete = \"cancel\"` and apply that first"));
    for controls in [
        json!({ "on_delete": "cancel" }),
        json!({ "deletion_policy": "ABANDON" }),
        json!({ "rollout": { "on_drain_timeout": "cancel" } }),
    ] {
        assert_eq!(destroy(controls), None);
    }
    let takeover = spec(&reading(&json!({ "additional_experiments": ["parallel_replace_job_name=old", OVERLAP_10M] })));
    assert!(change_stream::of_create(&takeover).unwrap().is_error());
}

#[test]
fn only_an_update_in_place_gets_update_parameters_and_a_table() {
    let (spec, warnings) = read(&json!({
        "parameters": { "spannerChangeStreamName": "changes", TABLE: "typed" },
        "update_parameters": { "resume": "true" },
        "additional_experiments": [PARALLEL, STOP_30M],
    }));
    assert_eq!(summaries(&warnings), ["The provider names the metadata table"]);
    let (replacement, stamp) = (spec.controls.replacement(), &stamp(&spec));
    let sent = |handover: &Handover, template: Option<&Metadata>| {
        let metadata_table = Some("reported");
        let context = Context { region: "r", handover, stamp, template, had_streaming_engine: true, metadata_table };
        let mut parameters = request::launch(&spec, &context).parameters;
        json!([parameters.remove("resume"), parameters.remove(TABLE)])
    };
    for handover in [Handover::Update(None), Handover::Upsert(None)] {
        assert_eq!(sent(&handover, None), json!(["true", "reported"]));
    }
    let rename = Handover::Rename { job_id: "7".into(), replacement: replacement.unwrap() };
    for handover in [Handover::Plain, Handover::Update(replacement), Handover::Upsert(replacement), rename] {
        assert_eq!(sent(&handover, None), json!([null, null]), "{handover:?}");
    }
    let requiring = Metadata::read(&json!({ "parameters": [{ "name": TABLE }] }));
    assert_eq!(sent(&Handover::Plain, Some(&requiring)), json!([null, "typed"]));
}

#[test]
fn update_parameters_restart_nothing_and_are_redacted_like_parameters() {
    let record = deployed(&spec(&json!({})));
    for value in [json!({ "password": "hunter2-plain" }), json!({ "password": UNKNOWN }), json!(UNKNOWN)] {
        assert_eq!(planner::plan(&record, &spec(&json!({ "update_parameters": value }))).action, Action::None);
    }
    let spec = spec(&json!({ "update_parameters": { "password": "hunter2-plain" } }));
    assert_eq!(spec.redact("bad hunter2-plain"), "bad (sensitive value)");
}

#[test]
fn a_parameter_that_an_update_would_get_twice_is_refused() {
    for configuration in [
        json!({ "update_parameters": { "maxNumWorkers": "3" } }),
        json!({ "update_parameters": { "table": "a" }, "parameters": { "table": "b" } }),
        json!({ "additional_pipeline_options": [format!("{TABLE}=typed")] }),
    ] {
        assert!(read(&configuration).1.iter().any(Problem::is_error), "{configuration}");
    }
}
