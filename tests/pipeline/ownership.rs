//! Which job stands for a pipeline, and which are not its own.

use serde_json::json;
use terraform_provider_dataflow::pipeline::job::labels::LaunchLabels;
use terraform_provider_dataflow::pipeline::state::job::JobState::*;
use terraform_provider_dataflow::pipeline::state::job::SeenJob;
use terraform_provider_dataflow::pipeline::state::ownership::classify;
use terraform_provider_dataflow::pipeline::state::record::{Other, Record, Role, Status};

use crate::fixtures::spec;
use crate::scene::*;

fn record() -> Record {
    settled(&spec(&json!({})))
}

/// Each job's part, with the current one first.
fn parts(record: &mut Record, jobs: &[SeenJob]) -> String {
    let foreign = classify(record, &seen_jobs(jobs), at(LAUNCH + 100));
    let unfinished = if record.unfinished.is_some() { " unfinished" } else { "" };
    let current = format!("{} {:?}{unfinished}", record.job.id.as_deref().unwrap(), record.job.status);
    let others = record.others.iter().map(|other| format!("{} {:?}", other.id, other.role));
    let holds_name = |job: &SeenJob| foreign.name_holder.as_ref() == Some(job);
    let foreign =
        foreign.active.iter().map(|job| format!("{} {}", job.id, if holds_name(job) { "holder" } else { "foreign" }));
    [current].into_iter().chain(others).chain(foreign).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn check<const N: usize>(rows: [(&str, Vec<SeenJob>, &str); N]) {
    for (case, jobs, expected) in rows {
        let mut record = record();
        assert_eq!(parts(&mut record, &jobs), expected, "{case}");
        assert_eq!(parts(&mut record, &jobs), expected, "{case}, when seen again");
    }
}

#[test]
fn our_own_launches_are_known_by_their_labels_alone() {
    let (parallel, green) = (|state| new("parallel_replace", state), |state| new("blue_green", state));
    check([
        ("nothing happened", vec![old(Running)], "old Running"),
        ("the job expired", vec![], "old Gone"),
        ("an update is starting", vec![old(Running), new("in_place", Pending)], "old Running, new Successor"),
        ("an update failed", vec![old(Running), new("in_place", Failed)], "old Running"),
        ("an update ran", vec![old(Running).updated_by("new"), new("in_place", Running)], "new Running unfinished"),
        ("an overlap", vec![old(Running), parallel(Running)], "new Running unfinished, old Retiring"),
        ("its end", vec![old(Draining), parallel(Running)], "new Running unfinished, old Retiring"),
        ("its abort", vec![old(Running), parallel(Draining)], "old Running, new Retiring"),
        ("a green job on trial", vec![old(Running), green(Running)], "old Running, new Candidate"),
        ("its promotion", vec![old(Draining), green(Running)], "new Running unfinished, old Retiring"),
        ("a launch after a drain", vec![old(Drained), new("drain_and_launch", Pending)], "new Starting unfinished"),
    ]);
}

#[test]
fn a_job_that_someone_else_launched_is_ours_only_if_it_replaced_ours() {
    let theirs = |state| {
        unlabelled("theirs", state).labelled(LaunchLabels { owner: "another".into(), ..labels(&json!({}), "other") })
    };
    let copy = || unlabelled("copy", Running).labelled(labels(&json!({}), "first"));
    let hotfix = || unlabelled("hotfix", Running).updating("old");
    check([
        ("an outside update", vec![old(Running).updated_by("hotfix"), hotfix()], "hotfix Running"),
        ("one with our labels", vec![old(Running).updated_by("copy"), copy().updating("old")], "copy Running"),
        ("a clone under another name", vec![old(Running), copy().named("trial")], "old Running, copy foreign"),
        ("a clone of a job that ended", vec![old(Drained), copy().named("trial")], "old Ended, copy foreign"),
        (
            "the freed name is used again",
            vec![old(Drained).now(Drained, 600), unlabelled("stranger", Running)],
            "old Ended, stranger holder",
        ),
        ("by another resource", vec![old(Drained), theirs(Running)], "old Ended, theirs holder"),
        (
            "another resource took the job over",
            vec![old(Running).updated_by("theirs"), theirs(Running).updating("old")],
            "old Ended, theirs holder",
        ),
        (
            "a queued job shows no labels yet",
            vec![old(Drained), unlabelled("queued", Queued)],
            "old Ended, queued foreign",
        ),
    ]);
}

#[test]
fn the_old_job_stands_for_the_pipeline_again_when_the_new_one_stops_in_the_overlap() {
    for (state, expected) in [(Failed, "old Running"), (Draining, "old Running, new Retiring")] {
        let mut record = record();
        parts(&mut record, &[old(Running), new("parallel_replace", Running)]);
        assert_eq!(parts(&mut record, &[old(Running), new("parallel_replace", state)]), expected);
        let end = record.overlap_end.clone().expect("Dataflow may still drain the old job");
        assert!(end.job == "old" && end.at >= at(LAUNCH + 90 + 600), "{end:?}");
        classify(&mut record, &seen_jobs(&[old(Running), new("parallel_replace", Drained)]), end.at);
        assert_eq!(record.overlap_end, None);
    }
}

#[test]
fn the_target_of_a_takeover_never_becomes_ours() {
    let legacy = unlabelled("legacy", Running).named("legacy").edited(|job| job.created = Some(at(-60)));
    for (ours, expected) in [(Running, "old Running, legacy Displaced"), (Failed, "old Ended, legacy foreign")] {
        let mut record = Record { others: vec![Other::new("legacy".into(), Role::Displaced)], ..record() };
        assert_eq!(parts(&mut record, &[legacy.clone(), old(ours)]), expected);
    }
}

#[test]
fn an_unanswered_launch_stays_open_while_its_job_could_be_hidden() {
    for (seconds_later, queued, is_open) in [(10, false, true), (600, true, true), (600, false, false)] {
        let mut record = Record { unclear_launch_at: Some(at(LAUNCH)), ..record() };
        let jobs: Vec<_> = [old(Drained)].into_iter().chain(queued.then(|| unlabelled("queued", Queued))).collect();
        classify(&mut record, &seen_jobs(&jobs), at(LAUNCH + seconds_later));
        assert_eq!((record.job.status, record.may_be_active()), (Status::Ended, is_open), "{seconds_later} {queued}");
    }
}

#[test]
fn a_job_that_was_replaced_does_not_stand_for_the_pipeline_again_when_its_successor_dies() {
    let (mut record, new) = (record(), |state| new("parallel_replace", state));
    assert_eq!(parts(&mut record, &[old(Draining), new(Running)]), "new Running unfinished, old Retiring");
    assert_eq!(parts(&mut record, &[old(Running).updated_by("new"), new(Failed)]), "new Ended unfinished");
}
