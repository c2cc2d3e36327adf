//! Experiments and runner options among `additional_pipeline_options` mean what they mean anywhere else.

use crate::strategies::*;
use crate::support::*;

fn options(entries: &[&str]) -> String {
    format!("additional_pipeline_options = {entries:?}")
}

#[test]
fn a_policy_there_is_checked_obeyed_and_edited_without_a_restart() {
    let policy = options(&[&format!("experiments=use_runner_v2,{PARALLEL}"), STOP_30M, "shards=4"]);
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&policy]);
    pipeline.assert_sent(false, &["use_runner_v2"]);
    assert_eq!(pipeline.last_launch().environment["additionalPipelineOptions"], json!(["shards=4"]));

    pipeline.set("v1", &[&policy, &experiments(&[IN_PLACE])]).validate().failed().says("Conflicting update strategies");
    let moved = [options(&["shards=4"]), experiments(&["use_runner_v2", PARALLEL, OVERLAP_10M])];
    pipeline.set("v1", &[&moved[0], &moved[1]]).plan().has_action("none");
    pipeline.set("v2", &[&policy]).roll_out("stop_and_replace");
    pipeline.assert_sent(true, &["use_runner_v2", PARALLEL, SENT_STOP]);
}

#[test]
fn a_key_changed_there_is_never_sent_as_an_update_in_place() {
    let key = |name: &str| options(&[&format!("dataflowKmsKey={name}")]);
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&key("keys/a")]);
    pipeline.set("v1", &["kms_key_name = \"keys/a\""]).plan().has_action("none");
    pipeline
        .set("v1", &[&key("keys/b"), &rollout(&["on_incompatible = \"drain_and_launch\""])])
        .roll_out("drain_and_launch");
    assert_eq!(pipeline.last_launch().environment["kmsKeyName"], "keys/b");
}
