//! The replacements that the service runs: their options, their waits, and what is undocumented about them.

use crate::strategies::*;
use crate::support::alternatives::*;
use crate::support::*;

#[test]
fn durations_are_sent_in_seconds_and_the_overlap_is_kept() {
    let typed = [PARALLEL, "parallel_replace_job_min_parallel_pipelines_duration=0.25h"];
    let list =
        experiments(&[&typed[..], &["parallel_replace_job_max_stop_duration=1d1h30m", "use_runner_v2"]].concat());
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[&list]);
    pipeline.assert_sent(false, &["use_runner_v2"]);
    pipeline.set("v2", &[&list]).roll_out("parallel_replace").never_says("was cancelled");
    let sent =
        ["parallel_replace_job_min_parallel_pipelines_duration=900s", "parallel_replace_job_max_stop_duration=91800s"];
    pipeline.assert_sent(true, &[PARALLEL, "use_runner_v2", sent[0], sent[1]]);
    let jobs = pipeline.jobs();
    assert!(seconds_between((&jobs[1], State::Running), (&jobs[0], State::Draining)) >= 900.0);
    assert_eq!(pipeline.states(), [State::Drained, State::Running]);
}

#[test]
fn without_preallocation_the_new_job_starts_after_the_drain() {
    let option = "parallel_replace_job_preallocate_compute_resources=false";
    let list = experiments(&[PARALLEL, STOP_30M, option]);
    let pipeline = Pipeline::running(Kind::Classic, "v1", &[&list]);
    pipeline.set("v2", &[&list]).roll_out("stop_and_replace");
    pipeline.assert_sent(true, &[PARALLEL, SENT_STOP, option]);
    let jobs = pipeline.jobs();
    assert!(seconds_between((&jobs[0], State::Drained), (&jobs[1], State::Running)) >= 0.0);
}

#[test]
fn a_replacement_within_two_minutes_of_the_last_start_waits() {
    let list = experiments(&[PARALLEL, STOP_30M]);
    let pipeline = Pipeline::new(Kind::Flex);
    pipeline.freeze();
    let create = pipeline.set("v1", &[&list]).spawn_apply();
    pipeline.wait_for_job(0, State::Queued);
    pipeline.skip("100s");
    create.wait().ok();

    let plan = pipeline.set("v2", &[&list]).plan();
    pipeline.clear_requests();
    let apply = plan.spawn_apply();
    pipeline.wait_until("the apply is polling", |world| world.requests_to("GET", "/jobs").len() > 15);
    assert!(pipeline.launch_requests().is_empty());
    pipeline.thaw();
    apply.wait().ok();
    assert_eq!(pipeline.launch_requests().len(), 1, "no launch was refused");
    let jobs = pipeline.jobs();
    assert!(seconds_between((&jobs[0], State::Running), (&jobs[1], State::Queued)) >= 120.0);
}

#[test]
fn a_cancel_at_the_stop_limit_is_announced_and_reported() {
    let limit = "parallel_replace_job_max_stop_duration=5m";
    for (kind, entries) in [(Kind::Flex, &[PARALLEL, limit][..]), (Kind::Classic, &[PARALLEL, limit, OVERLAP_10M])] {
        let list = experiments(entries);
        let pipeline = Pipeline::running(kind, "never-drains", &[&list]);
        let old = pipeline.job_id();
        let plan = pipeline.set("v2", &[&list]).plan();
        plan.says("the old job is cancelled if it has not drained in 5m, which can lose data in flight");
        plan.apply().ok().says("The old job of orders was cancelled at the stop limit").says(&old);
        assert_eq!((pipeline.states(), pipeline.steps()), (vec![State::Cancelled, State::Running], vec!["launch"]));
    }
}

#[test]
fn with_the_cancel_switched_off_a_stuck_drain_times_out_and_both_jobs_stay_in_state() {
    let option = "parallel_replace_job_cancel_on_drain_timeout=false";
    let list = experiments(&[PARALLEL, "parallel_replace_job_max_stop_duration=60s", OVERLAP_10M, option]);
    let pipeline = Pipeline::running(Kind::Flex, "never-drains", &[&list]);
    let old = pipeline.job_id();
    let plan = pipeline.set("v2", &[&list, SHORT_TIMEOUTS]).plan();
    plan.says("a stuck drain leaves both jobs active");
    plan.apply().failed().says("Timed out").says(&old);
    assert!(pipeline.sent_experiments().contains(&option.to_owned()));
    pipeline.skip("1h");
    assert_eq!(pipeline.states(), [State::Draining, State::Running]);
    assert_eq!(pipeline.attribute("other_job_ids"), json!([old]));

    pipeline.outside(&old, Act::FinishDrain);
    pipeline.apply().ok();
    assert_eq!(pipeline.steps(), ["launch"]);
    pipeline.assert_settled_on("v2");
}

fn in_a_long_overlap(kind: Kind) -> (Pipeline, String) {
    let list = experiments(&[PARALLEL, "parallel_replace_job_min_parallel_pipelines_duration=20d"]);
    let pipeline = Pipeline::running(kind, "v1", &[&list]);
    let old = pipeline.job_id();
    pipeline.set("v2", &[&list, "skip_wait_on_job_termination = true"]).roll_out("parallel_replace");
    assert_eq!(pipeline.states(), [State::Running; 2]);
    assert_eq!((pipeline.job_id(), pipeline.attribute("other_job_ids")), (pipeline.jobs().remove(1).id, json!([old])));
    (pipeline, old)
}

#[test]
fn with_skip_wait_the_old_job_stays_in_state_until_it_ends() {
    let (pipeline, _) = in_a_long_overlap(Kind::Flex);
    pipeline.skip("21d");
    pipeline.apply().ok();
    assert_eq!(pipeline.steps(), ["launch"]);
    pipeline.assert_settled_on("v2");
}

#[test]
fn a_destroy_during_the_overlap_stops_both_jobs() {
    let (pipeline, _) = in_a_long_overlap(Kind::Classic);
    pipeline.destroy().ok();
    pipeline.settle();
    assert_eq!(pipeline.steps(), ["launch", "drain", "drain"]);
    assert_eq!(pipeline.states(), [State::Drained; 2]);
}

#[test]
fn with_skip_wait_a_stop_and_replace_returns_during_the_drain() {
    let list = experiments(&[PARALLEL, "parallel_replace_job_max_stop_duration=20d"]);
    let pipeline = Pipeline::running(Kind::Flex, "never-drains", &[&list]);
    let old = pipeline.job_id();
    pipeline.set("v2", &[&list, "skip_wait_on_job_termination = true"]).roll_out("stop_and_replace");
    assert_eq!(pipeline.states(), [State::Draining, State::Pending]);
    assert_eq!(pipeline.attribute("other_job_ids"), json!([old]));
    pipeline.outside(&old, Act::FinishDrain);
    pipeline.settle();
    pipeline.apply().ok();
    pipeline.assert_settled_on("v2");
}

#[test]
fn a_replacement_that_fails_to_start_keeps_the_old_job_and_the_old_values() {
    for (kind, duration) in [(Kind::Flex, STOP_30M), (Kind::Classic, OVERLAP_10M)] {
        let list = experiments(&[PARALLEL, duration]);
        let pipeline = Pipeline::running(kind, "v1", &[&list]);
        pipeline.set("fails-to-launch", &[&list]).apply().failed().says("The new job of orders did not start");
        assert_eq!(pipeline.states(), [State::Running, State::Failed]);
        pipeline.set("v1", &[&list]).assert_settled_on("v1");
    }
}

#[test]
fn replacements_and_renames_hold_under_the_other_undocumented_answers() {
    for (kind, duration, action) in
        [(Kind::Classic, STOP_30M, "stop_and_replace"), (Kind::Flex, OVERLAP_10M, "parallel_replace")]
    {
        let (pipeline, list) = (Pipeline::new(kind), experiments(&[PARALLEL, duration]));
        pipeline.configure(|config| {
            config.alternatives = Alternatives {
                replaced_job_ends: ReplacedJobEnds::Updated,
                replacement_links: ReplacementLinks::Present,
                state_during_stop: StateDuringStop::Running,
                gap_starts_at: GapStartsAt::Creation,
                gap_counts: GapCounts::EveryJob,
                stopping_job_name: StoppingJobName::Free,
                list_freshness: ListFreshness::Late,
                fuller_views: FullerViews::Flaky,
                ..Alternatives::default()
            }
        });
        pipeline.set("v1", &[&list]).apply().ok();
        pipeline.set("v2", &[&list]).roll_out(action);
        pipeline.set("v2", &[&list, "name = \"invoices\""]).roll_out(action);
        assert_eq!(pipeline.states(), [State::Updated, State::Updated, State::Running]);
        assert_eq!(pipeline.tracked_job().name, "invoices");
    }
}

#[test]
fn where_the_service_refuses_a_renaming_stop_and_replace_the_provider_runs_it() {
    for &rejection in ReplacementRejection::ALL {
        let list = experiments(&[PARALLEL, STOP_30M]);
        let pipeline = Pipeline::running(Kind::Flex, "v1", &[&list]);
        pipeline.configure(|config| {
            config.alternatives.renamed_stop_and_replace = RenamedStopAndReplace::Rejected;
            config.alternatives.replacement_rejection = rejection;
        });
        let apply = pipeline.set("v1", &[&list, "name = \"invoices\""]).roll_out("stop_and_replace");
        apply.says("Dataflow refused a stop-and-replace under the new name invoices");
        assert!(pipeline.steps().ends_with(&["rehearse", "drain", "launch"]));
        assert_eq!((pipeline.states()[0], pipeline.tracked_job().name.as_str()), (State::Drained, "invoices"));
    }
}

#[test]
fn a_new_job_that_dies_during_the_overlap_is_reported_whatever_becomes_of_the_old_one() {
    for &fate in OldJobWhenNewDies::ALL {
        let list = experiments(&[PARALLEL, OVERLAP_10M]);
        let pipeline = Pipeline::running(Kind::Flex, "v1", &[&list]);
        pipeline.configure(|config| config.alternatives.old_job_when_new_dies = fate);
        pipeline.set("crashes", &[&list]).apply().failed().says("The new job of orders did not");
        pipeline.skip("1h");
        let action = if fate == OldJobWhenNewDies::Drained { "create" } else { "parallel_replace" };
        pipeline.set("v2", &[&list]).roll_out(action);
        assert_eq!(pipeline.tracked_job().launch.template, template(Kind::Flex, "v2"));
    }
}

#[test]
fn a_rename_that_is_cut_short_after_its_launch_is_not_launched_again() {
    for (cut, duration) in [(Cut::Kill, STOP_30M), (Cut::Interrupt, OVERLAP_10M)] {
        let list = experiments(&[PARALLEL, duration]);
        let pipeline = Pipeline::running(Kind::Flex, "v1", &[&list]);
        pipeline.set("v2", &[&list, "name = \"invoices\""]).cut_short(Fault::on_launch(UNANSWERED), cut);
        pipeline.apply().ok();
        assert_eq!((pipeline.steps(), pipeline.states()), (vec!["launch"], vec![State::Drained, State::Running]));
        assert_eq!(pipeline.assert_settled_on("v2").name, "invoices");
    }
}

#[test]
fn the_plan_says_when_a_replacement_turns_streaming_engine_on() {
    let world = World::new();
    let policy = r#"additional_experiments = ["update_strategy_parallel_job_update", "parallel_replace_job_max_stop_duration=9m"]"#;
    world.job(Kind::Flex, "").apply().ok();
    let plan = world.job_from(Kind::Flex, "v2", policy).plan();
    plan.says("The new job of orders uses Streaming Engine");
    plan.apply().ok();
    world.job(Kind::Flex, policy).plan().has_action("stop_and_replace").never_says("uses Streaming Engine");
}
