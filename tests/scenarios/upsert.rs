//! Google's two example lists, upsert, and targets.

use crate::strategies::*;
use crate::support::*;

const CANCEL: &str = "parallel_replace_job_cancel_on_drain_timeout=true";
const PREALLOCATE: &str = "parallel_replace_job_preallocate_compute_resources=true";

/// Each list as typed, its action, and the options that the service gets for it.
const GOOGLES_LISTS: [(&[&str], &str, &[&str]); 2] = [
    (
        &[STOP_30M, CANCEL, PARALLEL, PREALLOCATE, UPSERT],
        "stop_and_replace",
        &[SENT_STOP, CANCEL, PARALLEL, PREALLOCATE],
    ),
    (&[OVERLAP_10M, STOP_30M, PARALLEL, UPSERT], "parallel_replace", &[SENT_OVERLAP, SENT_STOP, PARALLEL]),
];

for_both_kinds!(
    googles_lists_work_on_the_first_and_on_later_applies,
    googles_lists_take_over_a_running_job,
    a_taken_name_is_refused_until_upsert_is_asked_for,
);

fn googles_lists_work_on_the_first_and_on_later_applies(kind: Kind) {
    for (typed, action, sent) in GOOGLES_LISTS {
        let (pipeline, list) = (Pipeline::new(kind), experiments(typed));
        pipeline.set("v1", &[&list]).roll_out("create");
        pipeline.assert_sent(false, &[]);
        for release in ["v2", "v1"] {
            pipeline.set(release, &[&list]).roll_out(action);
            pipeline.assert_sent(true, sent);
            assert_eq!((pipeline.tracked_job().role, pipeline.steps()), (action, vec!["launch"]));
        }
        pipeline.destroy().ok();
        assert_eq!(pipeline.states(), [State::Drained; 3]);
    }
}

fn theirs(pipeline: &Pipeline, name: &str) -> JobReport {
    let environment = json!({ "enableStreamingEngine": true, "tempLocation": "gs://scratch/tmp" });
    pipeline.outside_job(name, &template(pipeline.kind, "v1"), json!({ "environment": environment }))
}

fn googles_lists_take_over_a_running_job(kind: Kind) {
    for (typed, action, sent) in GOOGLES_LISTS {
        let pipeline = Pipeline::new(kind);
        let old = theirs(&pipeline, NAME);
        pipeline.set("v2", &[&experiments(typed)]).roll_out("create").says("Taking over job orders").says(&old.id);
        pipeline.assert_sent(false, &[sent, &[UPSERT]].concat());
        let new = pipeline.tracked_job();
        assert_eq!((new.role, new.target), (action, Some(old.id)));
    }
}

fn a_taken_name_is_refused_until_upsert_is_asked_for(kind: Kind) {
    let pipeline = Pipeline::new(kind);
    let old = theirs(&pipeline, NAME);
    pipeline.set("v2", &[]).apply().failed().says("The name orders is taken").says(UPSERT).says(&old.id);
    assert!(pipeline.steps().is_empty() && pipeline.instances(ADDRESS).is_empty());

    let upsert = if kind == Kind::Flex { experiments(&[UPSERT]) } else { "create_ignore_already_exists = true".into() };
    pipeline.set("v2", &[&upsert]).roll_out("create").says("Taking over job orders");
    pipeline.assert_sent(false, &[UPSERT]);
    assert_eq!(pipeline.states(), [State::Updated, State::Running]);

    pipeline.set("v1", &[&upsert]).roll_out("in_place");
    pipeline.assert_sent(true, &[]);
}

#[test]
fn an_upsert_waits_for_a_draining_job_to_end() {
    let pipeline = Pipeline::new(Kind::Flex);
    let old = pipeline.outside_job(NAME, &template(Kind::Flex, "never-drains"), json!({}));
    pipeline.outside(&old.id, Act::Drain);
    let plan = pipeline.set("v2", &[&experiments(&[UPSERT])]).plan();
    pipeline.clear_requests();
    let apply = plan.spawn_apply();
    pipeline.wait_until("the apply has looked a few times", |world| world.requests_to("GET", "/jobs").len() > 8);
    assert!(pipeline.steps().is_empty());
    pipeline.outside(&old.id, Act::FinishDrain);
    apply.wait().ok();
    assert_eq!(pipeline.assert_settled_on("v2").role, "create");
}

#[test]
fn a_failed_takeover_leaves_the_other_job_alone_even_on_destroy() {
    let pipeline = Pipeline::new(Kind::Flex);
    let old = theirs(&pipeline, NAME);
    pipeline.set("incompatible", &[&experiments(&[UPSERT])]).apply().failed().says("is not compatible with");
    pipeline.destroy().ok();
    assert_eq!(pipeline.only_job().id, old.id);
    assert_eq!(pipeline.steps(), ["launch"]);
}

#[test]
fn a_target_is_taken_over_once_and_later_changes_replace_the_tracked_job() {
    for (kind, by_id, duration, sent, action) in [
        (Kind::Flex, false, OVERLAP_10M, SENT_OVERLAP, "parallel_replace"),
        (Kind::Classic, true, STOP_30M, SENT_STOP, "stop_and_replace"),
    ] {
        let pipeline = Pipeline::new(kind);
        let old = theirs(&pipeline, "legacy");
        let id_entry = format!("parallel_replace_job_id={}", old.id);
        let list = experiments(&[if by_id { &id_entry } else { "parallel_replace_job_name=legacy" }, duration]);
        pipeline.set("v1", &[&list]).roll_out("create").says("Taking over job legacy");
        pipeline.assert_sent(false, &[&id_entry, sent]);
        let first = pipeline.tracked_job();
        assert_eq!((first.name.as_str(), first.role), (NAME, action));

        let namesake = theirs(&pipeline, "legacy");
        pipeline.set("v2", &[&list]).roll_out(action);
        pipeline.assert_sent(true, &[PARALLEL, sent]);
        assert_eq!(pipeline.report(&pipeline.job_id()).target, Some(first.id));
        assert_eq!(pipeline.report(&namesake.id).state, State::Running);
    }
}

#[test]
fn a_target_that_never_existed_is_an_error_and_one_that_has_ended_is_not() {
    let pipeline = Pipeline::new(Kind::Flex);
    pipeline.set("v1", &[&experiments(&["parallel_replace_job_name=legacy", OVERLAP_10M])]);
    pipeline.apply().failed().says("The job to take over was not found").says("`legacy`");
    assert!(pipeline.jobs().is_empty());

    pipeline.outside(&theirs(&pipeline, "legacy").id, Act::Cancel);
    pipeline.settle();
    pipeline.apply().ok().says("The job to take over, legacy, has ended");
    pipeline.assert_sent(false, &[]);
}
