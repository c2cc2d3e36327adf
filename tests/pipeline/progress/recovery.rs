//! Where a rollout goes after each kind of setback.

use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::job::labels::{LaunchLabels, name_hash};
use terraform_provider_dataflow::pipeline::progress::recover::{Recovery, recover};
use terraform_provider_dataflow::pipeline::progress::rollout::{Purpose, Rollout};
use terraform_provider_dataflow::pipeline::progress::setback::{Need, Objection, OnTimeout, Reason, Request, Setback};
use terraform_provider_dataflow::pipeline::state::job::JobState::*;
use terraform_provider_dataflow::pipeline::values::problem::Problem;

use crate::fixtures::spec;
use crate::scene::*;

const GIVES_UP: &str = "give up";

/// What the rollout does after the setback, once the pause before a retry is over.
fn after(scene: &mut Scene, reason: Reason) -> String {
    let setback = Setback { reason, problem: Problem::error("", "A setback") };
    match recover(&scene.rollout, &scene.record, &scene.seen, setback) {
        Recovery::GiveUp(_) => return GIVES_UP.to_owned(),
        Recovery::Retry(rollout) | Recovery::Turn { rollout, .. } => scene.rollout = *rollout,
    }
    if let Some(pause) = scene.rollout.retry.as_ref().and_then(|retry| retry.pause.clone()) {
        assert!(scene.does().starts_with("wait"), "a retry pauses first");
        scene.seen.now = pause.until;
        scene.rollout.waited_until(pause.until);
    }
    let way = match scene.rollout.purpose {
        Purpose::Release | Purpose::Destroy => "",
        Purpose::Abort(_) => "abort: ",
        Purpose::Rollback(_) => "roll back: ",
    };
    format!("{way}{}", scene.does())
}

fn on_failure(strategy: &str, choice: &str) -> Value {
    with_rollout(&v2(strategy), json!({ "on_failure": choice }))
}

fn about_to(config: &Value, action: &str) -> Scene {
    let mut scene = Scene::releasing(config);
    assert_eq!(scene.does(), action);
    scene
}

fn drained(config: &Value) -> Scene {
    let mut scene = about_to(config, "drain old");
    assert_eq!(scene.sees(&[old(Drained)]).does(), "launch");
    scene
}

#[test]
fn a_bad_release_is_aborted_while_the_old_job_runs_whatever_on_failure_says() {
    for strategy in ["parallel_replace", "blue_green"] {
        for choice in ["fail", "rollback"] {
            let mut scene = Scene::releasing(&on_failure(strategy, choice));
            scene.launched().sees(&[old(Running), new(strategy, Running)]).does();
            assert_eq!(after(&mut scene, Reason::BadRelease), "abort: drain new", "{strategy}, {choice}");
            assert_eq!(scene.sees(&[old(Running), new(strategy, Drained)]).does(), "done", "nothing is launched");
        }
    }
}

#[test]
fn once_the_old_job_has_stopped_only_a_bad_release_is_rolled_back_and_only_if_asked() {
    for (choice, reason, expected) in [
        ("rollback", Reason::BadRelease, "roll back: launch"),
        ("fail", Reason::BadRelease, GIVES_UP),
        ("rollback", Reason::Interrupted, GIVES_UP),
        ("rollback", Reason::TimedOut(OnTimeout::Fail), GIVES_UP),
        ("rollback", Reason::Refused(Request::Read, Objection::Denied), GIVES_UP),
        ("rollback", Reason::Other, GIVES_UP),
    ] {
        let mut scene = Scene::releasing(&on_failure("in_place", choice));
        scene.launched().sees(&[old(Running).updated_by("new"), new("in_place", Running)]);
        assert_eq!(after(&mut scene, reason.clone()), expected, "{choice}, {reason:?}");
        if expected != GIVES_UP {
            assert_eq!(scene.rollout.spec.settings, scene.record.deployed);
            assert_eq!(after(&mut scene, Reason::BadRelease), GIVES_UP, "a rollback is not rolled back");
        }
    }
}

#[test]
fn an_update_that_does_not_start_leaves_the_old_job_unless_a_fallback_is_chosen() {
    let fallback = with_rollout(&v2("in_place"), json!({ "on_incompatible": "drain_and_launch" }));
    for (config, objection, expected) in [
        (&fallback, Objection::Incompatible, "drain old"),
        (&fallback, Objection::Other, GIVES_UP),
        (&v2("in_place"), Objection::Incompatible, GIVES_UP),
        (&on_failure("in_place", "rollback"), Objection::Incompatible, GIVES_UP),
    ] {
        let mut scene = Scene::releasing(config);
        scene.launched().sees(&[old(Running), new("in_place", Failed)]);
        assert_eq!(after(&mut scene, Reason::DidNotStart(objection)), expected, "{config}, {objection:?}");
    }
}

#[test]
fn the_fallback_drains_nothing_while_a_stranger_has_the_name_that_it_would_launch() {
    let config = with_rollout(&v2("in_place"), json!({ "on_incompatible": "drain_and_launch" }));
    let labels = LaunchLabels { name: Some(name_hash("orders-green")), ..labels(&json!({}), "first") };
    let jobs = [old(Running).named("orders-green").labelled(labels), unlabelled("stranger", Running)];
    let mut scene = Scene::planned(&v1("in_place"), &config, &jobs);
    scene.launched();
    assert_ne!(after(&mut scene, Reason::DidNotStart(Objection::Incompatible)), "drain old");
}

#[test]
fn a_refused_launch_is_sent_again_only_if_the_refusal_can_pass() {
    use Objection::*;
    for (objections, expected) in [
        (&[RateLimit, Unavailable, NotYet, TooSoon, NameTaken, NoJobToReplace][..], "launch"),
        (&[Denied, Incompatible, Other], GIVES_UP),
    ] {
        for objection in objections {
            let mut scene = about_to(&v2("in_place"), "launch");
            assert_eq!(after(&mut scene, Reason::Refused(Request::Launch, *objection)), expected, "{objection:?}");
        }
    }
}

#[test]
fn a_setback_that_keeps_coming_ends_the_rollout() {
    let refused = |objection| Reason::Refused(Request::Launch, objection);
    for reason in
        [Reason::Overtaken, refused(Objection::Unavailable), refused(Objection::NotYet), refused(Objection::NameTaken)]
    {
        let mut scene = about_to(&v2("in_place"), "launch");
        assert!((0..10).any(|_| after(&mut scene, reason.clone()) == GIVES_UP), "{reason:?}");
    }
}

#[test]
fn a_launch_that_is_refused_after_the_drain_is_rolled_back() {
    let mut scene = drained(&on_failure("drain_and_launch", "rollback"));
    assert_eq!(after(&mut scene, Reason::Refused(Request::Launch, Objection::Other)), "roll back: launch");
}

#[test]
fn an_outage_of_a_minute_after_the_drain_does_not_leave_the_pipeline_stopped() {
    let mut scene = drained(&v2("drain_and_launch"));
    while scene.seen.now < at(LAUNCH + 160) {
        let outage = Reason::Refused(Request::Launch, Objection::Unavailable);
        let lasted = scene.seen.now.duration_since(at(LAUNCH + 100));
        assert_eq!(after(&mut scene, outage), "launch", "after {lasted:?}");
    }
}

#[test]
fn a_refused_drain_is_asked_for_again_only_if_the_job_may_yet_take_it() {
    for (objection, expected) in
        [(Objection::NotYet, "drain old"), (Objection::Denied, GIVES_UP), (Objection::Other, GIVES_UP)]
    {
        let mut scene = about_to(&v2("drain_and_launch"), "drain old");
        scene.rollout.stops.clear();
        let request = Request::Stop { jobs: vec!["old".to_owned()] };
        assert_eq!(after(&mut scene, Reason::Refused(request, objection)), expected, "{objection:?}");
    }
}

#[test]
fn a_refused_rescale_fails_only_a_rollout_that_depends_on_it() {
    for (need, expected) in [(Need::Required, GIVES_UP), (Need::Precaution, "done"), (Need::OldJob, "done")] {
        let before = json!({ "enable_streaming_engine": true, "max_workers": 4 });
        let wanted = json!({ "enable_streaming_engine": true, "max_workers": 8 });
        let mut scene = Scene::planned(&before, &wanted, &[old(Running)]);
        assert_eq!(scene.does(), "rescale old");
        scene.rollout.course.as_mut().unwrap().reached = 0;
        let request = Request::Rescale { job: "old".to_owned(), need };
        assert_eq!(after(&mut scene, Reason::Refused(request, Objection::Other)), expected, "{need:?}");
    }
}

fn late_drain(config: &Value) -> Scene {
    let mut scene = about_to(config, "drain old");
    scene.sees(&[old(Draining)]).does();
    scene
}

#[test]
fn a_late_drain_is_cancelled_or_updated_as_chosen() {
    for (on_timeout, expected) in [
        (OnTimeout::Fail, GIVES_UP),
        (OnTimeout::Cancel { jobs: vec!["old".to_owned()] }, "cancel old"),
        (OnTimeout::Update { job: "old".to_owned() }, "launch"),
    ] {
        assert_eq!(after(&mut late_drain(&v2("drain_and_launch")), Reason::TimedOut(on_timeout)), expected);
    }
}

#[test]
fn a_late_drain_that_ends_while_its_update_starts_is_followed_by_the_planned_launch() {
    for reason in [Reason::DidNotStart(Objection::Other), Reason::Refused(Request::Launch, Objection::NoJobToReplace)] {
        let mut scene = late_drain(&with_rollout(&v2("drain_and_launch"), json!({ "on_drain_timeout": "update" })));
        assert_eq!(after(&mut scene, Reason::TimedOut(OnTimeout::Update { job: "old".to_owned() })), "launch");
        scene.sees(&[old(Drained)]);
        assert_eq!(after(&mut scene, reason.clone()), "launch", "{reason:?}");
    }
}

#[test]
fn a_job_that_took_long_to_start_may_still_say_not_yet_when_it_first_runs() {
    let record = settled(&spec(&json!({})));
    let mut scene = Scene::of(Rollout::destroy(&record, spec(&json!({}))), record, &[old(Queued)]);
    assert_eq!(scene.does(), "drain old");
    for (second, job) in [(LAUNCH + 100, old(Queued)), (LAUNCH + 800, old(Running).now(Running, LAUNCH + 799))] {
        scene.at(second).sees(&[job]).rollout.stops.clear();
        let refusal = Reason::Refused(Request::Stop { jobs: vec!["old".to_owned()] }, Objection::NotYet);
        assert_eq!(after(&mut scene, refusal), "drain old", "at second {second}");
    }
}
