//! What validation refuses, in the words that users see.

use serde_json::{Value, json};

use crate::fixtures::*;

const AT_LEAST_ONCE: &str = "streaming_mode_at_least_once";
const CANCEL: &str = "parallel_replace_job_cancel_on_drain_timeout";
const STOP: &str = "parallel_replace_job_max_stop_duration";
const BY_NAME: &str = "parallel_replace_job_name=old";

/// Each configuration has exactly one fault.
#[track_caller]
fn report(configurations: impl IntoIterator<Item = Value>) -> String {
    let one = |configuration: Value| {
        let (_, problems) = read(&configuration);
        assert_eq!(problems.len(), 1, "{configuration} gave {problems:#?}");
        assert!(!problems[0].cause.is_empty() && !problems[0].fix.is_empty(), "{problems:?}");
        format!("{configuration}\n{}\n", rendered(&problems))
    };
    configurations.into_iter().map(one).collect()
}

#[test]
fn in_the_experiments() {
    let lists = [
        json!([PARALLEL, IN_PLACE, STOP_30M]),
        json!([AT_LEAST_ONCE, "streaming_mode_exactly_once"]),
        json!([PARALLEL, STOP_30M, format!("{STOP}=1h")]),
        json!([PARALLEL]),
        json!([BY_NAME]),
        json!([STOP_30M]),
        json!([OVERLAP_10M]),
        json!([BY_NAME, PARALLEL, STOP_30M]),
        json!([BY_NAME, IN_PLACE, STOP_30M]),
        json!([BY_NAME, "parallel_replace_job_id=7", STOP_30M]),
        json!(["parallel_replace_job_name=Old_Job", STOP_30M]),
        json!(["parallel_replace_job_id=", STOP_30M]),
        json!([PARALLEL, OVERLAP_10M, format!("{CANCEL}=true")]),
        json!([PARALLEL, STOP_30M, format!("{CANCEL}=yes")]),
        json!([PARALLEL, STOP_30M, CANCEL]),
        json!([PARALLEL, format!("{STOP}=")]),
        json!([PARALLEL, format!("{STOP}=-5m")]),
        json!([PARALLEL, format!("{STOP}=30")]),
        json!([PARALLEL, "parallel_replace_job_min_parallel_pipelines_duration=744h1s"]),
        json!([PARALLEL, "parallel_replace_job_max_stop_durration=30m"]),
    ];
    insta::assert_snapshot!(report(lists.map(|list| json!({ "additional_experiments": list }))));
}

#[test]
fn between_arguments() {
    let without_engine = |changes: Value| merged(&changes, &json!({ "enable_streaming_engine": false }));
    insta::assert_snapshot!(report([
        without_engine(json!({ "additional_experiments": [PARALLEL, STOP_30M] })),
        without_engine(json!({ "additional_experiments": [AT_LEAST_ONCE] })),
        without_engine(json!({ "additional_experiments": ["enable_streaming_engine"] })),
        without_engine(json!({ "min_workers": 2 })),
        without_engine(json!({ "worker_utilization_hint": 0.5 })),
        without_engine(json!({ "latency_tier": "low" })),
        json!({ "template_gcs_path": "gs://templates/classic" }),
        json!({ "container_spec_gcs_path": "" }),
        merged(&classic(), &json!({ "sdk_container_image": "image" })),
        json!({ "min_workers": 5, "max_workers": 3 }),
        json!({ "worker_zone": "us-east1-b", "worker_region": "us-east1" }),
        json!({ "max_workers": 3, "parameters": { "maxNumWorkers": 4 } }),
        json!({ "parameters": { "table": "a", "table ": "b" } }),
        json!({ "parameters": { "password": "a" }, "parameters_wo": { "password": "a" }, "parameters_wo_version": 1 }),
        json!({ "parameters_wo": { "subnetwork": "a" }, "parameters_wo_version": 1 }),
    ]));
}

#[test]
fn in_single_values() {
    insta::assert_snapshot!(report([
        json!({ "name": " " }),
        json!({ "name": "Orders_v2" }),
        json!({ "project": "My Project" }),
        json!({ "region": "us-centrall1" }),
        json!({ "region": "us-central1-f" }),
        json!({ "container_spec_gcs_path": "templates/v1" }),
        json!({ "container_spec_gcs_path": "gs://templates/flex/" }),
        json!({ "max_workers": -1 }),
        json!({ "worker_utilization_hint": 80 }),
        json!({ "on_delete": "cancle" }),
        json!({ "labels": { "Team": "a" } }),
        json!({ "labels": { "version": "1.2" } }),
        json!({ "labels": { "tf-dataflow-owner": "me" } }),
        json!({ "timeouts": { "update": "0s" } }),
    ]));
}

#[test]
fn in_the_rollout_block() {
    let replay = |replay: Value| json!({ "rollout": { "strategy": "drain_and_launch", "replay": replay } });
    insta::assert_snapshot!(report([
        json!({ "rollout": { "strategy": "drain_and_launch" }, "additional_experiments": [PARALLEL, STOP_30M] }),
        json!({ "rollout": { "strategy": "drain_and_launch" }, "additional_experiments": [IN_PLACE] }),
        json!({ "rollout": { "strategy": "blue_green" } }),
        json!({ "rollout": { "window": "5m" } }),
        json!({ "rollout": { "replay": { "subscription": "orders" } } }),
        json!({ "rollout": { "snapshot_ttl": "31d" } }),
        json!({ "rollout": { "health": { "max_errors": 0 } } }),
        replay(json!({})),
        replay(json!({ "subscription": "projects/p/topics/orders" })),
        replay(json!({ "subscription": "orders", "to_time": "2027-01-31 22:00" })),
        replay(json!({ "subscription": "orders", "to_time": "2027-01-31T22:00:00Z", "to_snapshot": "before" })),
    ]));
}

#[test]
fn one_run_reports_them_all() {
    let (_, problems) = read(&json!({
        "region": "europe-wets4",
        "enable_streaming_engine": false,
        "min_workers": 4,
        "max_workers": 2,
        "additional_experiments": [
            PARALLEL, IN_PLACE, AT_LEAST_ONCE, "streaming_mode_exactly_once", BY_NAME, "parallel_replace_job_id=7",
            STOP_30M, format!("{STOP}=1h"), "parallel_replace_job_min_parallel_pipelines_duration=10",
            format!("{CANCEL}=1"), "create_or_update",
        ],
    }));
    insta::assert_snapshot!(rendered(&problems));
}

#[test]
fn what_an_unknown_entry_may_supply_is_not_missed_but_a_known_conflict_is_reported() {
    for list in [json!([PARALLEL, UNKNOWN]), json!([STOP_30M, UNKNOWN]), json!([format!("{CANCEL}=true"), UNKNOWN])] {
        assert!(spec(&json!({ "additional_experiments": list })).controls.strategy_unknown);
    }
    spec(&json!({ "additional_experiments": [PARALLEL], "parameters": { "experiments": UNKNOWN } }));
    let (_, problems) = read(&json!({ "additional_experiments": [PARALLEL, IN_PLACE, UNKNOWN] }));
    assert_eq!(summaries(&problems), ["Conflicting update strategies"]);
}
