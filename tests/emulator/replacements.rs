use crate::client::*;
use crate::support::alternatives::*;
use crate::support::*;

const PARALLEL: &str = "update_strategy_parallel_job_update";
const OVERLAP: &str = "parallel_replace_job_min_parallel_pipelines_duration=10m";
const LIMIT: &str = "parallel_replace_job_max_stop_duration=30m";
const BY_NAME: &str = "parallel_replace_job_name=orders";

fn replace(client: &Client, template_name: &str, experiments: &[&str]) -> Answer {
    client.launch(Kind::Flex, template_name, on_engine(true, &[&[PARALLEL], experiments].concat()))
}

fn rename(client: &Client, experiments: &[&str]) -> Answer {
    client.launch(Kind::Flex, "v1", named("orders-2", on_engine(false, experiments)))
}

#[test]
fn parallel_replace_overlaps_and_then_drains() {
    let client = Client::new();
    let old = client.running("v1");
    let new = replace(&client, "incompatible", &[OVERLAP]).job_id();
    client.pass(3600);
    assert_eq!(client.states(), [State::Drained, State::Running]);
    let drained_from = client.report(&old).entered(State::Draining).unwrap();
    assert_eq!(drained_from.seconds_since(client.report(&new).processing_since.unwrap()), 600.0);
    assert!(client.describe(&old).get("replacedByJobId").is_none());
}

#[test]
fn stop_and_replace_processes_only_after_the_drain() {
    let no_workers_yet = "parallel_replace_job_preallocate_compute_resources=false";
    let cases = [
        (StateDuringStop::Pending, vec![LIMIT], State::Pending, 0.0),
        (StateDuringStop::Running, vec![LIMIT], State::Running, 0.0),
        (StateDuringStop::Running, vec![LIMIT, no_workers_yet], State::Pending, 45.0),
    ];
    for (answer, experiments, waiting, gap) in cases {
        let client = Client::with(|chosen| chosen.state_during_stop = answer);
        let old = client.running("v1");
        let new = replace(&client, "v2", &experiments).job_id();
        client.pass(150);
        assert_eq!(client.states(), [State::Draining, waiting]);
        client.pass(300);
        let drained = client.report(&old).entered(State::Drained).unwrap();
        assert_eq!(client.report(&new).processing_since, Some(drained.after(gap)));
    }
}

#[test]
fn the_stop_limit_cancels_unless_told_not_to() {
    let keep = "parallel_replace_job_cancel_on_drain_timeout=false";
    for (experiments, old_state) in [(vec![LIMIT], State::Cancelled), (vec![LIMIT, keep], State::Draining)] {
        let client = Client::new();
        client.running("never-drains");
        replace(&client, "v1", &experiments).ok();
        client.pass(3600);
        assert_eq!(client.states(), [old_state, State::Running]);
    }
}

#[test]
fn the_old_job_may_end_updated_linked_and_inherited_from() {
    let client = Client::with(|chosen| {
        chosen.replaced_job_ends = ReplacedJobEnds::Updated;
        chosen.replacement_links = ReplacementLinks::Present;
        chosen.in_flight_after_replacement = InFlightAfterReplacement::Inherited;
    });
    let old = client.running("v1");
    client.in_flight(&old, "min_num_workers", json!({ "minNumWorkers": 3 })).ok();
    let new = rename(&client, &[&format!("parallel_replace_job_id={old}"), OVERLAP]).job_id();
    client.pass(3600);
    assert_eq!(client.states(), [State::Updated, State::Running]);
    assert_eq!(client.describe(&old)["replacedByJobId"], new);
    assert_eq!(client.report(&new).scaling.min_workers, 3);
}

#[test]
fn a_new_job_that_dies_may_take_the_old_one_along() {
    for (answer, state) in
        [(OldJobWhenNewDies::KeepsRunning, State::Running), (OldJobWhenNewDies::Drained, State::Drained)]
    {
        let client = Client::with(|chosen| chosen.old_job_when_new_dies = answer);
        client.running("v1");
        replace(&client, "crashes", &[OVERLAP]).ok();
        client.pass(3600);
        assert_eq!(client.states(), [state, State::Failed]);
    }
}

#[test]
fn googles_two_example_lists_create_and_then_replace() {
    let cancel = "parallel_replace_job_cancel_on_drain_timeout=true";
    let preallocate = "parallel_replace_job_preallocate_compute_resources=true";
    let upsert = "create_or_update_job";
    for (experiments, role) in [
        (vec![LIMIT, cancel, PARALLEL, preallocate, upsert], "stop_and_replace"),
        (vec![OVERLAP, LIMIT, PARALLEL, upsert], "parallel_replace"),
    ] {
        let client = Client::new();
        let ids = [(); 2].map(|()| client.start(Kind::Classic, "v1", on_engine(false, &experiments)));
        client.pass(3600);
        assert_eq!(ids.map(|id| client.report(&id).role), ["create", role]);
        assert_eq!(client.states(), [State::Drained, State::Running]);
    }
}

#[test]
fn the_in_place_strategy_switches_parallel_options_off() {
    let client = Client::new();
    client.running("v1");
    let id = client.start(Kind::Flex, "v2", on_engine(true, &["update_strategy_in_place_update", OVERLAP]));
    assert_eq!(client.report(&id).role, "in_place");
}

#[test]
fn each_documented_rejection_comes_at_once_or_as_a_failed_job() {
    for &answer in ReplacementRejection::ALL {
        let client = Client::with(|chosen| chosen.replacement_rejection = answer);
        client.configure(|config| config.durations.batch = 1e6);
        let by_id = |id: String| format!("parallel_replace_job_id={id}");
        let ended = by_id(client.running("crashes"));
        let live = by_id(client.running("v1"));
        let batch = by_id(client.start(Kind::Flex, "batch", named("batch", json!({}))));
        let too_long = "parallel_replace_job_min_parallel_pipelines_duration=745h";
        let rejected = |launched: Answer, phrase: &str| match answer {
            ReplacementRejection::Immediate => launched.refused(400, phrase),
            ReplacementRejection::FailedJob => {
                client.pass(300);
                assert!(client.errors(&launched.job_id()).contains(phrase), "{phrase}");
            }
        };
        let cases: [(&[&str], &str); 10] = [
            (&[BY_NAME], "set the parallel_replace_job_min_parallel_pipelines_duration field"),
            (&[OVERLAP], "set either the parallel_replace_job_id field"),
            (&[BY_NAME, too_long], "An invalid duration string 745h"),
            (&["parallel_replace_job_id=1", OVERLAP], "job id 1 was not found"),
            (&["parallel_replace_job_name=other", OVERLAP], "job name other was not found"),
            (&[&ended, OVERLAP], "is not in a active state"),
            (&[&batch, OVERLAP], "must be a streaming job"),
            (&[&live, "parallel_replace_job_name=other", OVERLAP], "must point to a job with name other"),
            (&[BY_NAME, OVERLAP, "parallel_replace_job_cancel_on_drain_timeout=true"], "max_stop_duration field"),
            (&[PARALLEL, OVERLAP], "requires the update option"),
        ];
        for (experiments, phrase) in cases {
            rejected(rename(&client, experiments), phrase);
        }
        let no_engine = json!({ "update": true, "environment": { "additionalExperiments": [PARALLEL, OVERLAP] } });
        rejected(client.launch(Kind::Flex, "v1", no_engine), "only supported for Streaming Engine");
        assert_eq!(client.active_jobs().len(), 2);
    }
}

#[test]
fn a_replacement_waits_two_minutes_from_the_last_start() {
    let accepted_after = |seconds, choose: fn(&mut Alternatives)| {
        let client = Client::with(choose);
        client.launch(Kind::Flex, "v1", on_engine(false, &[])).ok();
        client.pass(seconds);
        replace(&client, "v2", &[OVERLAP]).status == 200
    };
    assert!(!accepted_after(209, |_| {}) && accepted_after(210, |_| {}));
    assert!(accepted_after(120, |chosen| chosen.gap_starts_at = GapStartsAt::Creation));

    let client = Client::with(|chosen| chosen.gap_counts = GapCounts::EveryJob);
    client.running("v1");
    let failed = replace(&client, "fails-to-launch", &[OVERLAP]).job_id();
    client.pass(100);
    replace(&client, "v2", &[OVERLAP])
        .refused(400, &format!("previous job {failed}. The current gap has the duration 100s"));
}

#[test]
fn doubtful_options_follow_the_chosen_reading() {
    let status = |fields: &Value, choose: fn(&mut Alternatives)| {
        let client = Client::with(choose);
        client.running("v1");
        client.launch(Kind::Flex, "v1", fields.clone()).status
    };
    let compound = on_engine(true, &[PARALLEL, "parallel_replace_job_max_stop_duration=1h30m"]);
    assert_eq!(status(&compound, |_| {}), 400);
    assert_eq!(status(&compound, |chosen| chosen.compound_durations = CompoundDurations::Accepted), 200);
    let renamed = named("orders-2", on_engine(false, &[BY_NAME, LIMIT]));
    assert_eq!(status(&renamed, |_| {}), 200);
    assert_eq!(status(&renamed, |chosen| chosen.renamed_stop_and_replace = RenamedStopAndReplace::Rejected), 400);
    let no_engine = json!({ "update": true, "environment": { "additionalExperiments": [PARALLEL, LIMIT] } });
    assert_eq!(status(&no_engine, |_| {}), 400);
    assert_eq!(
        status(&no_engine, |chosen| chosen.stop_and_replace_without_engine = StopAndReplaceWithoutEngine::Accepted),
        200
    );
}
