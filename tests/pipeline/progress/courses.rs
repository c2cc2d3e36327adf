//! What a rollout does next.

use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::progress::decision::{Command, Next};
use terraform_provider_dataflow::pipeline::progress::gates::{Reading, WATERMARK_AGE, WorkEvidence};
use terraform_provider_dataflow::pipeline::progress::next::next;
use terraform_provider_dataflow::pipeline::progress::observation::{Freshness, Question};
use terraform_provider_dataflow::pipeline::progress::request::Handover;
use terraform_provider_dataflow::pipeline::progress::rollout::Rollout;
use terraform_provider_dataflow::pipeline::state::job::JobState::{self, *};
use terraform_provider_dataflow::pipeline::state::job::SeenJob;

use crate::fixtures::{OVERLAP_10M, merged, spec};
use crate::scene::*;

fn both(strategy: &str, old_state: JobState, new_state: JobState) -> [SeenJob; 2] {
    let old = if old_state == Updated { old(Running).updated_by("new") } else { old(old_state) };
    [old, new(strategy, new_state)]
}

#[test]
fn the_service_hands_over_after_one_launch() {
    let starting = (Running, Pending, "wait at AwaitRunning");
    let courses = [
        ("in_place", vec![starting, (Updated, Running, "done")]),
        ("stop_and_replace", vec![starting, (Draining, Running, "wait at AwaitHandover"), (Drained, Running, "done")]),
        (
            "parallel_replace",
            vec![
                starting,
                (Running, Running, "wait at AwaitHandover"),
                (Draining, Running, "wait at AwaitHandover"),
                (Drained, Running, "done"),
            ],
        ),
    ];
    for (strategy, course) in courses {
        let mut scene = Scene::releasing(&v2(strategy));
        scene.launched();
        for (old, new, expected) in course {
            assert_eq!(scene.sees(&both(strategy, old, new)).does(), expected, "{strategy}: {old} and {new}");
        }
    }
}

#[test]
fn drain_and_launch_launches_only_after_the_drain_has_ended() {
    let mut scene = Scene::releasing(&v2("drain_and_launch"));
    assert_eq!(scene.does(), "drain old");
    assert_eq!(scene.does(), "wait at AwaitEnd(Old)", "the drain is asked for once, even if it does not show yet");
    assert_eq!(scene.sees(&[old(Draining)]).does(), "wait at AwaitEnd(Old)");
    scene.sees(&[old(Drained)]).launched();
    assert_eq!(scene.sees(&both("drain_and_launch", Drained, Running)).does(), "done");
}

#[test]
fn blue_green_drains_the_old_job_only_when_both_watermarks_have_passed_a_window() {
    let (fresh, frozen, none) = (Some(5.0), Some(5000.0), None);
    let held = "wait at WatermarkGate(60s)";
    for (old_age, new_age, expected) in [
        (fresh, fresh, "drain old"),
        (frozen, fresh, held),
        (fresh, frozen, held),
        (none, fresh, held),
        (fresh, none, held),
    ] {
        let mut scene = Scene::releasing(&v2("blue_green"));
        scene.launched().at(LAUNCH + 900).sees(&both("blue_green", Running, Running));
        for (job, age) in [("old", old_age), ("new", new_age)] {
            let samples =
                age.iter().flat_map(|age| [180, 780].map(|it| Reading { time: at(LAUNCH + it), value: *age }));
            scene.seen.facts.series.insert((job.to_owned(), WATERMARK_AGE), vec![samples.collect()]);
        }
        assert_eq!(scene.does(), expected, "{old_age:?} and {new_age:?}");
    }
}

#[test]
fn a_gate_needs_its_whole_period_and_proof_of_work() {
    let failed = "fail: The new job of orders failed its health gate";
    let config = with_rollout(&v2("in_place"), json!({ "health": { "period": "5m", "max_errors": 0 } }));
    for (seconds, works, errors, expected) in [
        (299, true, 0, "wait at HealthGate"),
        (300, true, 0, "done"),
        (10, true, 1, failed),
        (300 + 420, false, 0, "wait at HealthGate"),
        (3600, false, 0, failed),
    ] {
        let mut scene = Scene::releasing(&config);
        scene.launched().at(LAUNCH + 90 + seconds).sees(&both("in_place", Updated, Running));
        scene.seen.facts.work = (!works).then(WorkEvidence::default);
        scene.seen.facts.error_count = Some(errors);
        assert_eq!(scene.does(), expected, "after {seconds} s");
    }
}

#[test]
fn a_destroy_stops_every_job_as_the_policy_says() {
    for (config, expected) in [(json!({}), "drain new old"), (json!({ "on_delete": "cancel" }), "cancel new old")] {
        let (record, jobs) = (settled(&spec(&config)), both("blue_green", Running, Running));
        let mut scene = Scene::of(Rollout::destroy(&record, spec(&config)), record, &jobs);
        assert_eq!(scene.does(), expected);
        assert_eq!(scene.sees(&both("blue_green", Drained, Cancelling)).does(), "wait at AwaitEnd(All)");
        assert_eq!(scene.sees(&both("blue_green", Drained, Cancelled)).does(), "done");
    }
}

#[test]
fn a_killed_rollout_is_resumed_where_its_jobs_are_with_no_second_launch() {
    for (strategy, old, new, expected) in [
        ("in_place", Running, Pending, "wait at AwaitRunning"),
        ("in_place", Updated, Running, "done"),
        ("stop_and_replace", Draining, Pending, "wait at AwaitRunning"),
        ("parallel_replace", Running, Running, "wait at AwaitHandover"),
        ("drain_and_launch", Drained, Pending, "wait at AwaitRunning"),
        ("blue_green", Running, Running, "wait at WatermarkGate(60s)"),
        ("blue_green", Draining, Running, "wait at AwaitEnd(Old)"),
    ] {
        let mut scene = Scene::planned(&v1(strategy), &v2(strategy), &both(strategy, old, new));
        assert_eq!((scene.rollout.reviewed.plan.name(), &*scene.does()), ("resume", expected), "{strategy}: {old}");
    }
}

#[test]
fn a_revert_drains_the_new_job_at_once_while_the_old_one_runs() {
    for strategy in ["parallel_replace", "blue_green"] {
        for state in [Pending, Running] {
            let mut scene = Scene::planned(&v1(strategy), &v1(strategy), &both(strategy, Running, state));
            assert_eq!((scene.rollout.reviewed.plan.name(), &*scene.does()), ("abort", "drain new"), "{strategy}");
            assert_eq!(scene.sees(&both(strategy, Running, Draining)).does(), "wait at AwaitEnd(New)");
            assert_eq!(scene.sees(&both(strategy, Running, Drained)).does(), "done");
            assert_eq!(scene.record.job.id.as_deref(), Some("old"));
        }
    }
}

#[test]
fn an_apply_does_nothing_that_its_plan_did_not_show() {
    let hotfix = [old(Running).updated_by("hotfix"), unlabelled("hotfix", Running).updating("old")];
    let stranger = [old(Drained).now(Drained, 600), unlabelled("stranger", Running)];
    for (jobs, strategy) in [(&hotfix, "in_place"), (&hotfix, "drain_and_launch"), (&stranger, "in_place")] {
        assert_eq!(Scene::releasing(&v2(strategy)).sees(jobs).does(), "fail: The plan is out of date", "{strategy}");
    }
    let mut abort = Scene::planned(&v1("blue_green"), &v1("blue_green"), &both("blue_green", Running, Running));
    let too_late = abort.sees(&both("blue_green", Draining, Running)).does();
    assert_eq!(too_late, "fail: The plan is out of date", "the only job that works is not drained");
}

#[test]
fn a_first_launch_takes_over_only_the_job_that_the_configuration_names() {
    let upsert = json!({ "additional_experiments": ["create_or_update_job"] });
    let target = json!({ "additional_experiments": ["parallel_replace_job_name=legacy", OVERLAP_10M] });
    let (namesake, legacy) =
        (|state| unlabelled("namesake", state), |state| unlabelled("legacy", state).named("legacy"));
    for (config, jobs, expected, replaced) in [
        (&json!({}), vec![], "launch", None),
        (&json!({}), vec![namesake(Running)], "fail: The name orders is taken", None),
        (&json!({}), vec![namesake(Draining)], "wait", None),
        (&upsert, vec![namesake(Running)], "launch", Some("namesake")),
        (&upsert, vec![namesake(Pending)], "wait", None),
        (&target, vec![legacy(Running)], "launch", Some("legacy")),
        (&target, vec![legacy(Drained)], "launch", None),
        (&target, vec![], "fail: The job to take over was not found", None),
        (&target, vec![legacy(Running), namesake(Running)], "fail: The name orders is taken", None),
    ] {
        let mut scene = Scene::creating(config, &jobs);
        assert_eq!(scene.does(), expected, "{config} with {jobs:?}");
        let course = scene.rollout.course.filter(|course| course.launch.handover != Handover::Plain);
        assert_eq!(course.and_then(|course| course.old).as_deref(), replaced, "{config}");
    }
}

#[test]
fn only_waiting_may_rest_on_jobs_that_were_not_just_read() {
    let mut scene = Scene::releasing(&v2("in_place"));
    assert_eq!(scene.does(), "launch");
    let decide = |scene: &mut Scene, freshness| {
        scene.seen.freshness = freshness;
        next(&scene.rollout, &scene.record, &scene.seen).next
    };
    let reads_jobs = |next| matches!(next, Next::Read(Question::Jobs(_)));
    assert_eq!(decide(&mut scene, Freshness::Fresh), Next::Do(Command::Launch));
    assert!(reads_jobs(decide(&mut scene, Freshness::Polled)));

    scene.launched().sees(&both("in_place", Running, Pending));
    assert!(matches!(decide(&mut scene, Freshness::Polled), Next::Wait(_)));
    assert!(reads_jobs(decide(&mut scene, Freshness::Outdated)));

    assert_eq!(scene.sees(&both("in_place", Updated, Running)).does(), "done");
    assert!(reads_jobs(decide(&mut scene, Freshness::Polled)));
}

#[test]
fn an_update_whose_answer_was_lost_is_sent_again_only_when_it_made_no_job() {
    let waits = "wait at Launch(InPlace)";
    for (seconds_later, made, expected) in [
        (5, None, waits),
        (600, Some(unlabelled("new", Queued)), waits),
        (5, Some(new("in_place", Pending)), "track new"),
        (600, Some(new("in_place", Failed)), "track new"),
        (600, None, "launch"),
    ] {
        let mut scene = Scene::releasing(&v2("in_place"));
        assert_eq!(scene.does(), "launch");
        let attempts = &mut scene.rollout.course.as_mut().unwrap().attempts;
        (attempts.first_sent, attempts.unclear_at) = (Some(at(LAUNCH + 100)), Some(at(LAUNCH + 100)));
        attempts.nonces.push("second".to_owned());
        let jobs: Vec<SeenJob> = [old(Running)].into_iter().chain(made).collect();
        assert_eq!(scene.at(LAUNCH + 100 + seconds_later).sees(&jobs).does(), expected, "{jobs:?}");
    }
}

#[test]
fn a_worker_limit_reaches_the_running_job_with_no_launch() {
    let before = json!({ "enable_streaming_engine": true, "max_workers": 4 });
    let mut scene = Scene::planned(&before, &merged(&before, &json!({ "max_workers": 8 })), &[old(Running)]);
    assert_eq!([scene.does(), scene.does()], ["rescale old", "done"]);
}

/// A gate of five minutes, a second after the workers began, which took them all of that time.
fn gate_with_late_workers(health: Value) -> Scene {
    let mut scene = Scene::releasing(&with_rollout(&v2("in_place"), json!({ "health": health })));
    scene.launched().at(LAUNCH + 391).sees(&both("in_place", Updated, Running));
    scene.seen.facts.work = Some(WorkEvidence { message: Some(at(LAUNCH + 390)), ..WorkEvidence::default() });
    scene
}

#[test]
fn a_gate_does_not_pass_a_job_that_has_worked_for_a_second() {
    assert_eq!(gate_with_late_workers(json!({ "period": "5m", "max_errors": 0 })).does(), "wait at HealthGate");
}

#[test]
fn a_gate_does_not_fail_a_job_that_has_had_a_second_to_catch_up() {
    let mut scene = gate_with_late_workers(json!({ "period": "5m", "max_watermark_age": "2m" }));
    let backlog = Reading { time: at(LAUNCH + 391), value: 300.0 };
    scene.seen.facts.series.insert(("new".to_owned(), WATERMARK_AGE), vec![vec![backlog]]);
    assert_eq!(scene.does(), "wait at HealthGate");
}
