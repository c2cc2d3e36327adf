//! A subscription is rewound only when a rollout owes that, and never under a running job.

use super::*;

#[test]
fn the_snapshot_of_an_abandoned_rollout_is_never_sought() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&replaying("")]);
    pipeline.inject(Fault::on("PUT", "/jobs/", Effect::refuse(403, "The drain is not allowed.")));
    pipeline.set("v2", &[&replaying("")]).apply().failed();
    assert_eq!(writes(&pipeline).first(), Some(&"snapshot subscription"));
    pipeline.set("v1", &[&replaying("")]).apply().ok();

    pipeline.skip("3d");
    pipeline.outside(&pipeline.job_id(), Act::Fail("Out of memory.".into()));
    pipeline.apply().ok();
    assert!(pipeline.seeks().is_empty(), "{:?}", pipeline.seeks());
    pipeline.tracked_job();
}

#[test]
fn a_job_whose_parameters_cannot_be_read_prevents_a_seek() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&replaying("")]);
    let reader = pipeline.outside_job("audit", FLEX, json!({ "parameters": { "input": SUBSCRIPTION } }));
    for view in ["JOB_VIEW_DESCRIPTION", "JOB_VIEW_ALL"] {
        let unreadable = Effect::refuse(404, "Unable to read the graph of the job.");
        pipeline.inject(Fault::on("GET", &reader.id, unreadable).query(view).always());
    }
    let apply = pipeline.set("v2", &[&replaying("").replace(PATIENT, "")]).apply();
    assert!(pipeline.requests_to("GET", &reader.id).iter().any(|request| request.status == Some(404)));
    assert!(pipeline.seeks().is_empty(), "{:?}", pipeline.violations());
    assert_eq!(pipeline.states(), [State::Running; 2]);
    apply.failed();
}

#[test]
fn a_new_instance_in_another_region_never_seeks_under_the_old_one() {
    let (pipeline, to_time) = with_retention();
    let create_first = "lifecycle {\ncreate_before_destroy = true\n}";
    pipeline.set("v1", &[&replaying(""), create_first]).apply().ok();
    pipeline.set("v1", &[&replaying(&to_time), create_first, "region = \"europe-west1\""]).apply();
    assert!(pipeline.seeks().is_empty(), "{:?}", pipeline.violations());
    pipeline.tracked_job();
}

#[test]
fn a_used_time_is_not_sought_again_after_a_replace_or_a_taint() {
    let (pipeline, to_time) = with_retention();
    pipeline.set("v1", &[&replaying(&to_time)]).apply().ok();
    assert_eq!(pipeline.seeks().len(), 1);

    pipeline.apply_with(&["-replace", ADDRESS]).ok();
    assert_eq!(pipeline.seeks().len(), 1, "after -replace");
    pipeline.run(&["taint", ADDRESS]).ok();
    pipeline.apply().ok();
    assert_eq!(pipeline.seeks().len(), 1, "after a taint");
    assert_eq!(pipeline.states(), [State::Drained, State::Drained, State::Running]);
    pipeline.assert_settled_on("v1");
}
