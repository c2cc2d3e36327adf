//! The service's limits, on both sides of each.

use serde_json::{Value, json};

use crate::fixtures::*;

#[track_caller]
fn assert_limit(configuration: impl Fn(usize) -> Value, most: usize, summary: &str) {
    assert_eq!(read(&configuration(most)).1, []);
    assert_eq!(summaries(&read(&configuration(most + 1)).1), [summary]);
}

#[test]
fn labels_leave_room_for_ours_and_count_the_providers() {
    let labels = |count: usize| {
        let own: Value = (1..count).map(|index| (format!("key{index}"), "value")).collect();
        json!({ "labels": own, "default_labels": { "team": "data" } })
    };
    assert_limit(labels, 60, "Too many labels");
    assert_limit(|length| json!({ "labels": { "k".repeat(length): "" } }), 63, "Invalid label");
    assert_limit(|length| json!({ "labels": { "key": "é".repeat(length) } }), 63, "Invalid label");
    assert_limit(|length| json!({ "labels": { "key": "日".repeat(length) } }), 42, "Invalid label");
}

#[test]
fn names_and_workers() {
    assert_limit(|length| json!({ "name": "n".repeat(length) }), 1024, "Invalid name");
    let blue_green =
        |length| json!({ "name": "n".repeat(length), "rollout": { "strategy": "blue_green", "window": "0s" } });
    assert_limit(blue_green, 1018, "Name is too long for blue-green");
    assert_limit(|count| json!({ "max_workers": count }), i32::MAX as usize, "Invalid max_workers");
    spec(&merged(&classic(), &json!({ "name": "orders_2" })));
    assert_eq!(summaries(&read(&json!({ "name": "orders_2" })).1), ["Invalid name"]);
    assert_limit(|count| json!({ "num_workers": count, "max_workers": 5 }), 5, "Worker range is empty");
}

#[test]
fn the_overlap() {
    let overlap = |hours| json!({ "additional_experiments": [PARALLEL, format!("parallel_replace_job_min_parallel_pipelines_duration={hours}h")] });
    assert_limit(overlap, 744, "Overlap is too long");
}

#[test]
fn the_request_is_measured_as_sent() {
    let too_large = "Launch request is too large";
    for argument in ["parameters", "parameters_wo"] {
        assert_limit(
            |kib| json!({ argument: { "schema": "x".repeat(kib * 1024) }, "parameters_wo_version": 1 }),
            1023,
            too_large,
        );
    }
    assert_limit(|kib| json!({ "parameters": { "schema": "\"".repeat(kib * 1024) } }), 511, too_large);
    spec(&json!({ "triggers": { "never_sent": "x".repeat(2 << 20) } }));
}

#[test]
fn a_diagnostic_stays_short_however_long_the_value() {
    let long = "x".repeat(100_000);
    let (_, problems) = read(&json!({
        "name": long, "region": long, "labels": { &long: "" },
        "additional_experiments": [PARALLEL, format!("{STOP_30M}{long}"), format!("create_or_updat_job={long}")],
    }));
    assert_eq!(problems.len(), 5);
    assert!(problems.iter().all(|problem| problem.detail().len() < 500));
}
