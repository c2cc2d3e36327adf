//! Configurations that could only end with the wrong job running, or none.

use crate::strategies::*;
use crate::support::*;

const HIGH_AVAILABILITY: &str = "requires_high_availability";

#[test]
fn each_is_refused_before_the_running_job_is_touched() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    let target = ["parallel_replace_job_name=old", OVERLAP_10M];
    let cases = [
        (experiments(&[target[0], target[1], UPSERT]), "", "Target job conflicts with the upsert"),
        (experiments(&target), "create_ignore_already_exists = true", "Target job conflicts with the upsert"),
        (experiments(&["graph_validate_only"]), &rollout(&[DRAIN_AND_LAUNCH]), "The job would never run"),
        (experiments(&[HIGH_AVAILABILITY]), "zone = \"us-central1-f\"", "High availability conflicts with a zone"),
        (String::new(), "name = \"orders_2\"", "`orders-2` would do."),
    ];
    for (list, other, refusal) in cases {
        pipeline.set("v2", &[&list, other]).apply().failed().says(refusal);
        assert!(pipeline.changes().is_empty());
    }
}

#[test]
fn high_availability_takes_a_job_that_starts_afresh() {
    let lines = [ENGINE, &rollout(&["on_incompatible = \"drain_and_launch\""])];
    let pipeline = Pipeline::running(Kind::Flex, "v1", &lines);
    pipeline.set("v1", &[lines[0], lines[1], &experiments(&[HIGH_AVAILABILITY])]).roll_out("drain_and_launch");
    pipeline.assert_sent(false, &[HIGH_AVAILABILITY]);
}
