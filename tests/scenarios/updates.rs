//! Updates in flight and in place, and streaming modes.

use crate::strategies::*;
use crate::support::alternatives::*;
use crate::support::*;

const TUNED: &str = "min_workers = 2\nmax_workers = 9\nworker_utilization_hint = 0.5\nlatency_tier = \"high\"";

for_both_kinds!(a_renamed_step_needs_its_mapping);

fn a_renamed_step_needs_its_mapping(kind: Kind) {
    let pipeline = Pipeline::running(kind, "v1", &[]);
    let old = pipeline.job_id();
    pipeline.set("renamed", &[]).apply().failed().says(&format!("is not compatible with {old}"));
    assert_eq!((pipeline.tracked_job().id, pipeline.steps()), (old, vec!["launch"]));

    let mapping = "transform_name_mapping = { Count = \"Tally\" }";
    pipeline.set("renamed", &[mapping]).roll_out("in_place");
    assert_eq!(json!(pipeline.last_launch().transform_name_mapping), json!({ "Count": "Tally" }));

    pipeline.set("v1", &[mapping, &experiments(&[PARALLEL, STOP_30M])]).roll_out("stop_and_replace");
    assert!(pipeline.last_launch().transform_name_mapping.is_empty());
}

fn scaling(pipeline: &Pipeline) -> Value {
    pipeline.settle();
    let scaling = pipeline.tracked_job().scaling;
    let tier = scaling.latency_tier.as_deref().unwrap_or("low_latency");
    json!([scaling.min_workers, scaling.max_workers, scaling.utilization_hint, tier])
}

#[test]
fn in_flight_settings_are_sent_together_and_reset_when_they_are_removed() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[ENGINE]);
    let (id, defaults) = (pipeline.job_id(), scaling(&pipeline));
    pipeline.set("v1", &[ENGINE, TUNED]).roll_out("in_flight");
    assert_eq!((pipeline.steps(), scaling(&pipeline)), (vec!["rescale"], json!([2, 9, 0.5, "high_latency"])));
    pipeline.plan().is_empty();
    pipeline.set("v1", &[ENGINE]).roll_out("in_flight");
    assert_eq!((pipeline.steps(), scaling(&pipeline)), (vec!["rescale"], defaults));
    assert_eq!(pipeline.assert_settled_on("v1").id, id);
}

#[test]
fn in_flight_settings_follow_every_launch() {
    let pipeline = Pipeline::running(Kind::Classic, "v1", &[TUNED]);
    assert_eq!(pipeline.steps(), ["launch", "rescale"]);
    let policies = [
        String::new(),
        experiments(&[PARALLEL, STOP_30M]),
        experiments(&[PARALLEL, OVERLAP_10M]),
        rollout(&[DRAIN_AND_LAUNCH]),
        rollout(&[BLUE_GREEN]),
    ];
    for (release, policy) in policies.iter().enumerate() {
        pipeline.set("v1", &[TUNED, policy, &format!("triggers = {{ release = {release} }}")]).apply().ok();
        assert_eq!(pipeline.jobs().len(), release + 2);
        assert_eq!(scaling(&pipeline), json!([2, 9, 0.5, "high_latency"]), "under `{policy}`");
    }
    pipeline.plan().is_empty();
}

#[test]
fn a_new_job_does_not_keep_in_flight_settings_that_left_with_its_release() {
    for policy in [String::new(), experiments(&[PARALLEL, OVERLAP_10M])] {
        let pipeline = Pipeline::running(Kind::Flex, "v1", &[ENGINE, &policy]);
        pipeline
            .configure(|config| config.alternatives.in_flight_after_replacement = InFlightAfterReplacement::Inherited);
        pipeline.set("v1", &[ENGINE, TUNED, &policy]).apply().ok();
        pipeline.settle();
        pipeline.set("v2", &[ENGINE, "max_workers = 4", &policy]).apply().ok();
        assert_eq!(scaling(&pipeline), json!([1, 4, 0.8, "low_latency"]), "under `{policy}`");
        pipeline.plan().is_empty();
    }
}

#[test]
fn a_change_of_mode_takes_a_new_job_wherever_the_service_shows_the_mode() {
    let (at_least_once, exactly_once) = ("streaming_mode_at_least_once", "streaming_mode_exactly_once");
    for (&read_back, kind) in ModeReadBack::ALL.iter().zip(KINDS.into_iter().cycle()) {
        let pipeline = Pipeline::new(kind);
        pipeline.configure(|config| config.alternatives.mode_read_back = read_back);
        pipeline.set("v1", &[&experiments(&[at_least_once])]).apply().ok();
        pipeline.assert_sent(false, &[at_least_once]);
        assert_eq!(pipeline.attribute("streaming_mode"), "at_least_once");
        assert_eq!(pipeline.attribute("streaming_engine"), true);

        pipeline.set("v1", &[&experiments(&[exactly_once])]).roll_out("in_place");
        assert!(!pipeline.tracked_job().effective.at_least_once);
        assert_eq!(pipeline.attribute("streaming_mode"), "exactly_once");
    }
}

#[test]
fn the_template_chooses_the_mode_unless_the_list_does() {
    let pipeline = Pipeline::new(Kind::Flex);
    let metadata = json!({ "defaultStreamingMode": "AT_LEAST_ONCE", "supportsExactlyOnce": false });
    pipeline.put_template(&template(Kind::Flex, "cheap"), &SampleTemplate::flex().metadata(metadata));
    pipeline.set("cheap", &[]).roll_out("create");
    assert_eq!(pipeline.attribute("streaming_mode"), "at_least_once");
    pipeline.set("cheap", &[&experiments(&["streaming_mode_at_least_once"])]).plan().has_action("none");
    let plan = pipeline.set("cheap", &[&experiments(&["streaming_mode_exactly_once"])]).plan();
    plan.has_changes().says("Template may not support the streaming mode");
}

#[test]
fn at_least_once_on_a_job_without_streaming_engine_drains_it_only_where_that_is_allowed() {
    let (list, prevent) = (experiments(&["streaming_mode_at_least_once"]), "deletion_policy = \"PREVENT\"");
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[prevent]);
    pipeline.set("v1", &[prevent, &list]).plan().failed().says("Job orders may not be destroyed");
    pipeline.set("v1", &[]).apply().ok();
    pipeline.set("v1", &[&list]).plan().failed().says("needs a drain");
    pipeline.set("v1", &[&list, r#"rollout { on_incompatible = "drain_and_launch" }"#]).roll_out("drain_and_launch");
    assert_eq!(pipeline.steps(), ["rehearse", "drain", "launch"]);
    assert!(pipeline.tracked_job().effective.at_least_once);
}

#[test]
fn where_the_service_cannot_change_the_mode_in_place_the_old_job_runs_on_unless_a_drain_is_allowed() {
    let list = experiments(&["streaming_mode_at_least_once"]);
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[ENGINE]);
    pipeline.configure(|config| config.alternatives.in_place_mode_change = InPlaceModeChange::Incompatible);
    pipeline.set("v1", &[ENGINE, &list]).apply().failed().says("The new job is not compatible");
    assert_eq!(pipeline.states(), [State::Running, State::Failed]);
    assert_eq!(pipeline.attribute("streaming_mode"), "exactly_once");

    pipeline.set("v1", &[ENGINE, &list, &rollout(&["on_incompatible = \"drain_and_launch\""])]).roll_out("in_place");
    assert!(pipeline.tracked_job().effective.at_least_once);
}

#[test]
fn in_flight_settings_hold_where_the_service_reports_them_and_lets_a_launch_win() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[ENGINE, "max_workers = 3"]);
    pipeline.configure(|config| {
        config.alternatives.in_flight_read_back = InFlightReadBack::Present;
        config.alternatives.in_flight_precedence = InFlightPrecedence::Launch;
    });
    pipeline.set("v1", &[ENGINE, TUNED]).roll_out("in_flight");
    pipeline.set("v2", &[ENGINE, TUNED]).roll_out("in_place");
    assert_eq!(scaling(&pipeline), json!([2, 9, 0.5, "high_latency"]));
    pipeline.plan().is_empty();
}

#[test]
fn a_new_job_that_is_not_yet_ready_for_its_in_flight_settings_is_asked_again() {
    let world = World::new();
    let early = Effect::refuse(400, "Job is not yet ready for updating. Please retry in a few minutes.");
    world.inject(Fault::on("PUT", "/jobs/", early).times(2));
    world.job(Kind::Flex, "min_workers = 3").apply().ok();
    world.settle();
    assert_eq!(world.tracked_job().scaling.min_workers, 3);
}

#[test]
fn a_release_stands_if_only_the_repeat_of_max_workers_is_refused() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[ENGINE, "max_workers = 4"]);
    pipeline.inject(Fault::on("PUT", "/jobs/", Effect::refuse(400, "The value is already in effect.")));
    pipeline.set("v2", &[ENGINE, "max_workers = 4"]).roll_out("in_place");
    assert!(pipeline.faults().is_empty(), "the repeat was sent");
    assert_eq!(pipeline.tracked_job().scaling.max_workers, 4);
}
