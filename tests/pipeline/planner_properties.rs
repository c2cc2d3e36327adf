//! What holds of the planner for any two valid configurations.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::job::labels::LaunchDigest;
use terraform_provider_dataflow::pipeline::plan::action::Action;
use terraform_provider_dataflow::pipeline::plan::changes::Unknowns;
use terraform_provider_dataflow::pipeline::plan::planner::{self};
use terraform_provider_dataflow::pipeline::state::record::Record;

use crate::fixtures::*;

fn policies() -> impl Strategy<Value = Value> {
    let lists = [
        json!([]),
        json!([IN_PLACE]),
        json!(["streaming_mode_at_least_once"]),
        json!([PARALLEL, STOP_30M]),
        json!([PARALLEL, OVERLAP_10M, "create_or_update_job"]),
    ];
    let blocks = [
        json!({ "strategy": "drain_and_launch", "snapshot_ttl": "1d" }),
        json!({ "strategy": "blue_green", "window": "1m", "health": { "period": "1m" } }),
    ];
    let by_list = lists.map(|list| json!({ "additional_experiments": list, "rollout": null }));
    let by_block = blocks.map(|block| json!({ "additional_experiments": null, "rollout": block }));
    select([&by_list[..], &by_block].concat())
}

/// Each argument's values. The first is the likeliest, so that two configurations often differ in little.
fn choices() -> Value {
    json!({
        "name": ["orders", "orders-2"],
        "region": ["us-central1", "us-east1"],
        "container_spec_gcs_path": ["gs://templates/v1", "gs://templates/v2"],
        "enable_streaming_engine": [null, true, false],
        "max_workers": [null, 5, 9],
        "min_workers": [null, 2],
        "worker_utilization_hint": [null, 0.5],
        "machine_type": [null, "e2-small"],
        "kms_key_name": [null, "key"],
        "labels": [null, { "team": "a" }, { "team": "b" }],
        "triggers": [null, { "image": "1" }],
        "parameters": [
            null, { "table": "a" }, { "table": "b", "numWorkers": 2 }, { "experiments": "use_runner_v2" },
            { "dataflowKmsKey": "other" }, { "enableStreamingEngine": true }, { "zone": "us-east1-b" },
        ],
    })
}

fn jobs() -> impl Strategy<Value = Value> {
    let entry = |(name, values): (&String, &Value)| {
        let values = values.as_array().unwrap().clone();
        (Just(name.clone()), prop_oneof![3 => Just(values[0].clone()), 1 => select(values)])
    };
    choices().as_object().unwrap().iter().map(entry).collect::<Vec<_>>().prop_map(Value::from_iter)
}

fn configurations() -> impl Strategy<Value = Value> {
    (jobs(), policies())
        .prop_map(|(job, policy)| merged(&job, &policy))
        .prop_filter("valid", |it| read(it).1.is_empty())
}

/// Replaces values at any depth with unknown ones, where `bits` says so.
fn blurred(value: &Value, bits: &mut impl Iterator<Item = bool>) -> Value {
    let mut blur = |item: &Value| if bits.next() == Some(true) { UNKNOWN.into() } else { blurred(item, bits) };
    match value {
        Value::Array(items) => items.iter().map(blur).collect(),
        Value::Object(members) => members.iter().map(|(name, item)| (name.clone(), blur(item))).collect(),
        _ => value.clone(),
    }
}

fn blurs() -> impl Strategy<Value = Vec<bool>> {
    proptest::collection::vec(proptest::bool::weighted(0.15), 32)
}

fn strength(action: Action) -> u8 {
    match action {
        Action::None => 0,
        Action::InFlight => 1,
        Action::Replace => 3,
        _ => 2,
    }
}

/// The record once `after` has been rolled out over `before`. A job that stays keeps its Streaming Engine.
fn rolled_out(before: &Value, after: &Value) -> Record {
    let (mut record, spec) = (deployed(&spec(before)), spec(after));
    if planner::plan(&record, &spec).action.launches() {
        return deployed(&spec);
    }
    record.confirm(spec.settings);
    record
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_plan_after_a_rollout_is_empty(before in configurations(), after in configurations()) {
        let plan = planner::plan(&rolled_out(&before, &after), &spec(&after));
        prop_assert_eq!((plan.action, plan.resumes, plan.causes.len()), (Action::None, None, 0));
    }

    #[test]
    fn editing_the_policy_restarts_nothing(before in configurations(), policy in policies()) {
        let (after, problems) = read(&merged(&before, &policy));
        prop_assume!(problems.is_empty() && after.settings.mode() == spec(&before).settings.mode());
        prop_assert_eq!(planner::plan(&deployed(&spec(&before)), &after).action, Action::None);
    }

    #[test]
    fn an_interrupted_rollout_is_resumed_and_not_launched_again(before in configurations(), after in configurations()) {
        let after = spec(&after);
        let unfinished = Some(LaunchDigest::of(&after.settings, None, None));
        let record = Record { deployed: spec(&before).settings, unfinished, ..deployed(&after) };
        let plan = planner::plan(&record, &after);
        prop_assert!(plan.resumes.is_some() && !plan.launches(), "{plan:?}");
    }

    #[test]
    fn unknown_values_cause_no_error(configuration in configurations(), bits in blurs()) {
        prop_assert_eq!(read(&blurred(&configuration, &mut bits.into_iter())).1, []);
    }

}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, ..seeded() })]

    #[test]
    fn the_action_at_apply_lies_between_those_for_unknowns_unchanged_and_changed(
        before in configurations(),
        after in configurations(),
        bits in blurs(),
    ) {
        let record = deployed(&spec(&before));
        let at_plan = change(&before, &blurred(&after, &mut bits.into_iter()));
        let at_apply = planner::plan(&record, &change(&before, &after));
        let [least, most] = [Unknowns::Unchanged, Unknowns::Changed].map(|it| planner::plan_assuming(&record, &at_plan, it));
        prop_assert!(strength(most.action) >= strength(at_apply.action), "{most:?} became {at_apply:?}");
        if most.action == least.action && !at_plan.controls.strategy_unknown && most.action != Action::Replace {
            prop_assert_eq!(most.action, at_apply.action);
        }
        // Which of the launching actions it is may wait on an unknown policy.
        prop_assert!(strength(least.action).min(2) <= strength(at_apply.action), "{least:?} became {at_apply:?}");
    }
}

/// Assuming the worst here would destroy the job in every plan with an unknown `merge()`.
#[test]
fn what_an_unknown_value_may_imply_for_other_arguments_does_not_plan_a_replace() {
    let action = |before: &Value, after: Value| planner::plan(&deployed(&spec(before)), &change(before, &after)).action;
    let with_engine = json!({ "parameters": { "enableStreamingEngine": true } });
    let with_key = json!({ "parameters": { "dataflowKmsKey": "key" } });
    for before in [&with_engine, &with_key, &json!({})] {
        assert_eq!(action(before, json!({ "parameters": UNKNOWN })), Action::InPlace);
    }
    assert_eq!(action(&with_engine, json!({ "additional_experiments": UNKNOWN })), Action::InPlace);
    assert_eq!(action(&with_engine, json!({ "min_workers": UNKNOWN })), Action::DrainAndLaunch);
}
