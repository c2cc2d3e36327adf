//! The planner's decision table, cell by cell.

use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::plan::action::Action;
use terraform_provider_dataflow::pipeline::plan::planner::{self, Plan};
use terraform_provider_dataflow::pipeline::plan::summary;
use terraform_provider_dataflow::pipeline::state::record::{Other, Role, Status};

use crate::fixtures::*;

/// Each policy, with its action for a change that needs a new job, and for one that needs a fresh job.
fn columns() -> [(Value, Action, Action); 8] {
    let experiments = |list: Value| json!({ "additional_experiments": list });
    let rollout = |block: Value| json!({ "rollout": block });
    let always = |policy, action| (policy, action, action);
    [
        (json!({}), Action::InPlace, Action::Replace),
        (experiments(json!([IN_PLACE])), Action::InPlace, Action::Replace),
        (experiments(json!([IN_PLACE, OVERLAP_10M])), Action::InPlace, Action::Replace),
        always(experiments(json!([PARALLEL, STOP_30M])), Action::StopAndReplace),
        always(experiments(json!([PARALLEL, OVERLAP_10M])), Action::ParallelReplace),
        always(experiments(json!(["parallel_replace_job_name=old", OVERLAP_10M, STOP_30M])), Action::ParallelReplace),
        always(rollout(json!({ "strategy": "drain_and_launch" })), Action::DrainAndLaunch),
        always(rollout(json!({ "strategy": "blue_green", "window": "5m" })), Action::BlueGreen),
    ]
}

fn plan(before: &Value, changes: &Value) -> Plan {
    planner::plan(&deployed(&spec(before)), &change(before, &merged(before, changes)))
}

/// Tries each change under each policy and both kinds of template. `expected` picks from the column's two actions.
#[track_caller]
fn assert_row(changes: &[Value], expected: fn(Action, Action) -> Action) {
    let job = json!({
        "enable_streaming_engine": true, "max_workers": 5, "network": "main", "temp_location": "gs://b/t",
        "parameters_wo_version": 1,
    });
    for (policy, relaunch, fresh) in columns() {
        for kind in [json!({}), classic()] {
            let before = merged(&merged(&job, &policy), &kind);
            for change in changes {
                assert_eq!(plan(&before, change).action, expected(relaunch, fresh), "{change} on {before}");
            }
        }
    }
}

#[test]
fn controls_and_respellings_change_nothing() {
    let changes = [
        json!({}),
        json!({ "on_delete": "cancel", "skip_wait_on_job_termination": true, "on_template_change": "redeploy" }),
        json!({ "timeouts": { "update": "2h" }, "transform_name_mapping": { "Count": "Tally" } }),
        json!({ "rollout": { "on_failure": "rollback", "health": { "period": "5m" } } }),
        json!({ "network": "https://www.googleapis.com/compute/v1/projects/example-project/global/networks/main" }),
        json!({ "temp_location": null, "temp_gcs_location": "gs://b/t/" }),
        json!({ "max_workers": null, "parameters": { "maxNumWorkers": "5" } }),
        json!({ "project": "projects/example-project", "region": " US-Central1", "machine_type": "", "labels": {} }),
        json!({ "parameters_wo": { "password": "another" } }),
    ];
    assert_row(&changes, |_, _| Action::None);
}

#[test]
fn scaling_is_done_in_flight() {
    let changes = [
        json!({ "max_workers": 9 }),
        json!({ "max_workers": null }),
        json!({ "max_workers": UNKNOWN }),
        json!({ "min_workers": 2 }),
        json!({ "worker_utilization_hint": 0.5 }),
        json!({ "latency_tier": "low" }),
    ];
    assert_row(&changes, |_, _| Action::InFlight);
}

#[test]
fn what_a_launch_carries_rolls_out_by_the_strategy() {
    let changes = [
        json!({ "container_spec_gcs_path": "gs://templates/v2", "template_gcs_path": null }),
        json!({ "container_spec_gcs_path": null, "template_gcs_path": "gs://templates/v2" }),
        json!({ "parameters": { "table": "" } }),
        json!({ "parameters": { "table": UNKNOWN } }),
        json!({ "parameters": { "experiments": "use_runner_v2" } }),
        json!({ "parameters": { "experiments": "streaming_mode_at_least_once" } }),
        json!({ "parameters_wo_version": 2 }),
        json!({ "labels": { "team": "data" } }),
        json!({ "default_labels": { "team": "data" } }),
        json!({ "machine_type": "n2-standard-4", "max_workers": 9 }),
        json!({ "network": "other" }),
        json!({ "triggers": { "image": "2" } }),
    ];
    assert_row(&changes, |relaunch, _| relaunch);
}

#[test]
fn what_an_update_cannot_change_needs_a_fresh_job() {
    let changes = [
        json!({ "name": "orders-2" }),
        json!({ "name": UNKNOWN }),
        json!({ "zone": "us-central1-f" }),
        json!({ "worker_zone": "us-east1-b" }),
        json!({ "worker_region": "us-east1", "max_workers": 9 }),
        json!({ "kms_key_name": "projects/p/locations/l/keyRings/r/cryptoKeys/k" }),
    ];
    assert_row(&changes, |_, fresh| fresh);
    for (policy, _, fresh) in columns() {
        let turned_on = merged(&policy, &json!({ "enable_streaming_engine": true }));
        assert_eq!(plan(&json!({}), &turned_on).action, fresh, "{policy}");
    }
}

#[test]
fn a_fresh_job_that_no_argument_of_its_own_asks_for_is_launched_by_the_provider() {
    let key = json!({ "parameters": { "dataflowKmsKey": "key" } });
    for (before, changes) in [
        (json!({}), key.clone()),
        (key, json!({ "parameters": null })),
        (json!({}), json!({ "parameters": { "zone": "us-east1-b" } })),
        (json!({}), json!({ "parameters": { "workerZone": UNKNOWN } })),
        (json!({}), json!({ "additional_experiments": ["streaming_mode_at_least_once"] })),
    ] {
        assert_eq!(plan(&before, &changes).action, Action::DrainAndLaunch, "{changes} on {before}");
    }
    for (name, value) in [("kms_key_name", "key"), ("enable_streaming_engine", "true"), ("zone", "us-central1-f")] {
        assert_eq!(plan(&json!({ name: value }), &json!({ name: null })).action, Action::Replace, "{name}");
    }
}

#[test]
fn a_move_is_always_terraforms_replace() {
    let changes = [
        json!({ "project": "other" }),
        json!({ "region": "us-east1" }),
        json!({ "region": UNKNOWN }),
        json!({ "zone": "us-east1-b" }),
    ];
    assert_row(&changes, |_, _| Action::Replace);
}

#[test]
fn without_streaming_engine_scaling_needs_a_new_job() {
    assert_eq!(plan(&json!({ "max_workers": 5 }), &json!({ "max_workers": 9 })).action, Action::InPlace);
    assert_eq!(plan(&json!({}), &json!({ "min_workers": 2 })).action, Action::Replace);
}

#[test]
fn a_job_that_is_over_is_launched_again_and_drift_is_undone() {
    let spec = spec(&json!({ "enable_streaming_engine": true, "max_workers": 5, "parameters": { "table": "a" } }));
    for status in [Status::Stopping, Status::Ended, Status::Gone] {
        let mut record = deployed(&spec);
        record.job.status = status;
        assert_eq!(planner::plan(&record, &spec).action, Action::Create);
    }
    for (key, action) in [("max_workers", Action::InFlight), ("parameters.table", Action::InPlace)] {
        let mut record = deployed(&spec);
        record.drift.insert(key.into(), Some("7".into()));
        assert_eq!(planner::plan(&record, &spec).action, action);
    }
}

#[test]
fn an_overwritten_template_rolls_out_only_where_redeploy_is_or_may_be_asked_for() {
    let mut record = deployed(&spec(&json!({})));
    (record.deployed_template, record.template_now) = (Some("old".into()), Some("new".into()));
    let cases =
        [("warn", Action::None), ("ignore", Action::None), ("redeploy", Action::InPlace), (UNKNOWN, Action::InPlace)];
    for (choice, action) in cases {
        assert_eq!(planner::plan(&record, &spec(&json!({ "on_template_change": choice }))).action, action, "{choice}");
    }
}

#[test]
fn a_named_replay_target_is_used_once() {
    let replay = |subscription: &str, time: &str| json!({ "rollout": { "strategy": "drain_and_launch", "replay": { "subscription": subscription, "to_time": time } } });
    let used = replay("orders", "2027-01-31T22:00:00Z");
    assert_eq!(plan(&json!({}), &used).action, Action::DrainAndLaunch);
    assert_eq!(
        plan(&used, &replay("projects/p/subscriptions/orders", "2027-01-31T23:00:00+01:00")).action,
        Action::None
    );
    assert_eq!(plan(&used, &replay("orders", "2027-02-01T00:00:00Z")).action, Action::DrainAndLaunch);
}

#[test]
fn a_successor_on_its_way_is_not_ignored() {
    let spec = spec(&json!({ "additional_experiments": [PARALLEL, OVERLAP_10M] }));
    let mut record = deployed(&spec);
    record.others.push(Other::new("job-2".into(), Role::Successor));
    assert_eq!(planner::plan(&record, &spec).action, Action::ParallelReplace);
}

#[test]
fn summaries_name_the_arguments_and_the_risk_but_no_value() {
    let record = deployed(&spec(&json!({})));
    let change = json!({ "parameters": { "password": "hunter22" }, "machine_type": "n2-standard-4" });
    let summaries = columns().map(|(policy, ..)| {
        let spec = spec(&merged(&policy, &change));
        let plan = planner::plan(&record, &spec);
        let conditions = summary::conditions(&plan, &record, &spec, None).join(" ");
        format!("{policy}\n{}\n{conditions}\n\n", summary::of_update(&plan, &record, &spec, None))
    });
    insta::assert_snapshot!(summaries.concat());
}
