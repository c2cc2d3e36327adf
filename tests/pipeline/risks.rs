//! The risks that arguments add to a strategy's own, and which losses are refused.

use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::plan::{losses, planner, risks, summary};
use terraform_provider_dataflow::pipeline::state::record::Status;

use crate::fixtures::*;
use crate::sources::{SUBSCRIPTION, TOPIC};

struct Told {
    risks: String,
    refusal: Option<String>,
    words: String,
}

/// A release of `before` with `changes`, of a job that has that status.
fn release(status: Status, before: &Value, changes: &Value) -> Told {
    let mut record = deployed(&spec(before));
    record.job.status = status;
    let spec = change(before, &merged(&merged(before, &json!({ "triggers": { "n": "2" } })), changes));
    let plan = planner::plan(&record, &spec);
    let outlook = risks::of_update(&plan, &record, &spec);
    let conditions = summary::conditions(&plan, &record, &spec, None).join(" ");
    Told {
        risks: outlook.risks.iter().map(|risk| risk.name()).collect::<Vec<_>>().join(" "),
        refusal: losses::refusal(&outlook, "orders", &spec).map(|problem| rendered(&[problem])),
        words: format!("{} {conditions}", summary::of_update(&plan, &record, &spec, None)),
    }
}

fn reading(name: &str, value: &str) -> Value {
    json!({ "parameters": { name: value } })
}

fn rollout(name: &str, value: &str) -> Value {
    json!({ "rollout": { name: value } })
}

#[test]
fn each_way_to_open_a_gap_in_a_topic_is_refused_until_it_is_accepted() {
    let topic = reading("inputTopic", TOPIC);
    for (changes, cause) in [
        (rollout("strategy", "drain_and_launch"), "This rollout stops"),
        (json!({ "additional_experiments": [PARALLEL, STOP_30M] }), "This rollout stops"),
        (rollout("on_incompatible", "drain_and_launch"), "Remove `on_incompatible`"),
        (rollout("on_failure", "rollback"), "Remove `on_failure`"),
        (json!({ "name": "invoices" }), "Terraform replaces"),
    ] {
        let refusal = release(Status::Running, &topic, &changes).refusal.unwrap();
        assert!([cause, "blue_green", "accept_data_loss"].iter().all(|it| refusal.contains(it)), "{refusal}");

        let mut accepted = changes.clone();
        accepted["rollout"]["accept_data_loss"] = true.into();
        let told = release(Status::Running, &topic, &accepted);
        assert_eq!((told.risks.as_str(), told.refusal), ("data_loss pause state_loss", None));
        assert!(told.words.contains("while no job reads are lost"), "{}", told.words);

        assert_eq!(release(Status::Ended, &topic, &changes).refusal, None, "a relaunch after {changes}");
    }
}

#[test]
fn a_loss_that_is_only_possible_is_listed_and_not_refused() {
    let subscription = reading("inputSubscription", SUBSCRIPTION);
    let drain = |more: Value| json!({ "rollout": merged(&json!({ "strategy": "drain_and_launch" }), &more) });
    let other = reading("inputSubscription", "projects/p/subscriptions/other");
    let blue_green = json!({ "rollout": { "strategy": "blue_green", "window": "1m" } });
    for (changes, risks, words) in [
        (json!({ "additional_experiments": [PARALLEL, STOP_30M] }), "data_loss pause state_loss", "is cancelled"),
        (drain(json!({ "on_drain_timeout": "cancel" })), "data_loss pause state_loss", "is cancelled"),
        (json!({ "name": "invoices", "on_delete": "cancel" }), "data_loss pause state_loss", "cancels the job"),
        (drain(json!({ "replay": { "subscription": "orders" } })), "duplicates pause state_loss", "seeks"),
        (
            drain(json!({ "replay": { "subscription": "orders", "to_snapshot": "before" } })),
            "data_loss duplicates pause state_loss",
            "seeks",
        ),
        (other.clone(), "data_loss duplicates pause", "leaves in its subscription is never read"),
        (merged(&other, &blue_green), "duplicates state_loss", "reads its backlog first"),
        (reading("inputSubscription", "orders"), "pause", "in place"),
        (json!({ "transform_name_mapping": { "Count": "" } }), "pause state_loss", "in place"),
        (json!({ "triggers": null }), "", "Leaves the job"),
    ] {
        let told = release(Status::Running, &subscription, &changes);
        assert_eq!((told.risks.as_str(), told.refusal), (risks, None), "{changes}");
        assert!(told.words.contains(words), "{}", told.words);
    }
}

#[test]
fn offsets_count_only_if_the_old_job_committed_them_for_the_same_group() {
    let kafka = |commits: bool, group: &str| {
        let parameters =
            json!({ "readBootstrapServerAndTopic": "b:1;t", "enableCommitOffsets": commits, "consumerGroupId": group });
        merged(&rollout("strategy", "drain_and_launch"), &json!({ "parameters": parameters }))
    };
    let is_refused = |before| release(Status::Running, &before, &kafka(true, "a")).refusal.is_some();
    assert_eq!([kafka(true, "a"), kafka(true, "b"), kafka(false, "a")].map(is_refused), [false, true, true]);
}

#[test]
fn a_source_that_cannot_be_inferred_is_assumed_aloud_until_it_is_stated() {
    let unclear = reading("topic", TOPIC);
    let told = release(Status::Running, &unclear, &rollout("strategy", "drain_and_launch"));
    assert!(told.refusal.is_none() && told.words.contains("this assumes"), "{}", told.words);
    let stated = json!({ "rollout": { "strategy": "drain_and_launch", "source": "pubsub_topic" } });
    assert!(release(Status::Running, &unclear, &stated).refusal.is_some());
}
