//! The list of steps for each action, and the stages that each get the whole timeout.

use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::plan::action::Action;
use terraform_provider_dataflow::pipeline::plan::steps::{Step, stages, steps};
use terraform_provider_dataflow::pipeline::plan::summary;
use terraform_provider_dataflow::pipeline::state::job::JobState::Running;

use crate::fixtures::{merged, spec};
use crate::scene::*;

/// The steps that stop, start or judge a job, with a bar between stages.
fn outline(action: Action, config: &Value) -> String {
    let is_told = |step: &&Step| !matches!(step, Step::Rescale(_) | Step::CleanUp | Step::Commit | Step::AwaitRunning);
    let words =
        |stage: &[Step]| stage.iter().filter(is_told).map(|step| format!("{step:?}")).collect::<Vec<_>>().join(" ");
    stages(&steps(action, &spec(config).controls)).map(words).collect::<Vec<_>>().join(" | ")
}

#[test]
fn each_action_checks_first_and_gates_before_it_gives_up_the_old_job() {
    let guarded = |strategy| with_rollout(&v1(strategy), json!({ "snapshot_ttl": "1h", "health": { "period": "5m" } }));
    let replaying = with_rollout(&guarded("drain_and_launch"), json!({ "replay": { "subscription": "orders" } }));
    let hasty = |config: Value| merged(&config, &json!({ "skip_wait_on_job_termination": true }));
    for (action, config, expected) in [
        (Action::InPlace, v1("in_place"), "Launch(InPlace)"),
        (Action::InPlace, guarded("in_place"), "Launch(InPlace) HealthGate"),
        (Action::Create, guarded("in_place"), "Launch(Fresh) HealthGate"),
        (
            Action::StopAndReplace,
            guarded("stop_and_replace"),
            "SnapshotJob Launch(AfterDrain) AwaitHandover HealthGate",
        ),
        (
            Action::ParallelReplace,
            guarded("parallel_replace"),
            "SnapshotJob Launch(Overlapping) HealthGate AwaitHandover",
        ),
        (
            Action::DrainAndLaunch,
            replaying,
            "Validate SnapshotJob SnapshotSubscription | Drain(Old) AwaitEnd(Old) | Seek Launch(Fresh) HealthGate",
        ),
        (
            Action::BlueGreen,
            guarded("blue_green"),
            "Validate Launch(Beside) HealthGate WatermarkGate(60s) SnapshotJob | Drain(Old) AwaitEnd(Old)",
        ),
        (Action::Abort, guarded("blue_green"), "Drain(New) AwaitEnd(New)"),
        (Action::Stop, json!({}), "Drain(All) AwaitEnd(All)"),
        (Action::Stop, json!({ "on_delete": "cancel" }), "Cancel(All) AwaitEnd(All)"),
        (Action::Stop, json!({ "deletion_policy": "ABANDON" }), ""),
        (Action::Replace, json!({}), "Drain(All) AwaitEnd(All) | Launch(Fresh)"),
        (Action::Stop, hasty(json!({})), "Drain(All)"),
        (Action::ParallelReplace, hasty(v1("parallel_replace")), "Launch(Overlapping)"),
        // These two need the old job's end, whether or not anyone wants to wait for it.
        (Action::DrainAndLaunch, hasty(v1("drain_and_launch")), "Validate | Drain(Old) AwaitEnd(Old) | Launch(Fresh)"),
        (
            Action::StopAndReplace,
            hasty(guarded("stop_and_replace")),
            "SnapshotJob Launch(AfterDrain) AwaitHandover HealthGate",
        ),
    ] {
        assert_eq!(outline(action, &config), expected, "{action:?} with {config}");
    }
}

#[test]
fn a_plan_promises_to_update_a_late_drain_only_where_the_apply_would() {
    let updating = |config| with_rollout(&config, json!({ "on_drain_timeout": "update" }));
    let new_key = json!({ "kms_key_name": "projects/p/locations/us-central1/keyRings/r/cryptoKeys/k" });
    let rows = [
        ("a release", v2("drain_and_launch"), vec![old(Running)], true),
        ("a change that no update can make", merged(&v2("drain_and_launch"), &new_key), vec![old(Running)], false),
        ("blue-green", v2("blue_green"), vec![old(Running)], false),
        ("an abort", v1("blue_green"), vec![old(Running), new("blue_green", Running)], false),
        ("a replace", json!({ "region": "europe-west1" }), vec![old(Running)], false),
    ];
    let is_wrong = |(_, config, jobs, promises): &(_, Value, Vec<_>, bool)| {
        let Scene { rollout, record, .. } = Scene::planned(&json!({}), &updating(config.clone()), jobs);
        let (plan, spec) = (&rollout.reviewed.plan, &rollout.spec);
        let words =
            summary::of_update(plan, &record, spec, None) + &summary::conditions(plan, &record, spec, None).concat();
        words.contains("updated in place") != *promises
    };
    assert_eq!(rows.into_iter().filter(is_wrong).map(|(case, ..)| case).collect::<Vec<_>>(), [""; 0]);
}
