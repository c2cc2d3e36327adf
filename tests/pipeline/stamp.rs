//! Labels are a stored format. If a literal here must change, jobs that earlier releases launched are not recognised.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::job::labels::{LaunchDigest, LaunchLabels, name_hash};

use crate::fixtures::{merged, spec, stamp};

const JOB_ID: &str = "2027-01-31_14_00_00-1234567890123456789";

fn labels(stamp: &LaunchLabels) -> BTreeMap<String, String> {
    stamp.labels().map(|(key, value)| (key.to_owned(), value)).into()
}

#[test]
fn the_labels_and_their_hashes_are_fixed() {
    let spec = spec(&json!({
        "kms_key_name": "key", "enable_streaming_engine": true, "ip_configuration": "private", "max_workers": 5,
        "min_workers": 2, "labels": { "team": "data" }, "parameters": { "table": "a" }, "triggers": { "image": "1" },
        "parameters_wo_version": 2, "additional_experiments": ["use_runner_v2", "streaming_mode_at_least_once"],
        "rollout": {
            "strategy": "drain_and_launch", "replay": { "subscription": "orders", "to_time": "2027-01-31T22:00:00Z" },
        },
    }));
    let plain = stamp(&spec);
    let release = LaunchDigest::of(&spec.settings, Some("0123456789ab".into()), spec.controls.replay().unwrap().mark());
    let full = LaunchLabels {
        release,
        blue_green: true,
        has_secrets: true,
        replaces: Some(JOB_ID.into()),
        name: Some(name_hash("orders")),
        ..plain.clone()
    };
    assert!(full.is_cloned_to("trial") && !full.is_cloned_to("orders") && !plain.is_cloned_to("trial"));
    let cases = [
        (plain, "8eec107981bd-e33853cf16fc-none-none", "nonce1-max5", "none"),
        (full, "8eec107981bd-e33853cf16fc-0123456789ab-9afc9c372934", "nonce1-foree074f4d81ea-max5-bg-wo", JOB_ID),
    ];
    for (stamp, release, launch, replaces) in cases {
        let expected = json!({
            "tf-dataflow-owner": "owner1",
            "tf-dataflow-release": release,
            "tf-dataflow-launch": launch,
            "tf-dataflow-replaces": replaces,
        });
        assert_eq!(json!(labels(&stamp)), expected);
        assert_eq!(stamp.follows(JOB_ID), replaces == JOB_ID);
        assert_eq!(LaunchLabels::from_labels(&labels(&stamp)), Some(stamp));
    }
}

#[test]
fn additions_by_a_later_release_are_read_past_and_damaged_labels_are_no_stamp() {
    let read = |labels: &Value| LaunchLabels::from_labels(&serde_json::from_value(labels.clone()).unwrap());
    let later = json!({ "tf-dataflow-owner": "o", "tf-dataflow-release": "a-b-c-d-e", "tf-dataflow-launch": "n-x-wo" });
    let stamp = read(&later).unwrap();
    assert_eq!((stamp.nonce.as_str(), stamp.has_secrets, stamp.release.replay.as_deref()), ("n", true, Some("d")));
    assert_eq!(read(&merged(&later, &json!({ "tf-dataflow-release": "a" }))), None);
    assert_eq!(read(&json!({ "team": "data" })), None);
}

#[test]
fn moving_text_between_a_key_and_its_value_changes_the_hash() {
    let hash = |parameters: Value| stamp(&spec(&json!({ "parameters": parameters }))).release.launch;
    assert_ne!(hash(json!({ "ab": "c" })), hash(json!({ "a": "bc" })));
}

#[test]
fn an_experiment_is_hashed_with_the_launch_even_if_it_takes_a_fresh_job() {
    let release = |entries: Value| stamp(&spec(&json!({ "additional_experiments": entries }))).release;
    let (plain, available) = (release(json!([])), release(json!(["requires_high_availability"])));
    assert!(plain.fresh == available.fresh && plain.launch != available.launch);
}
