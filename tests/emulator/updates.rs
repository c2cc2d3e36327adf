use crate::client::*;
use crate::support::alternatives::*;
use crate::support::*;

#[test]
fn an_update_links_the_two_jobs() {
    for kind in KINDS {
        let client = Client::new();
        let old = client.start(kind, "v1", json!({}));
        let new = client.start(kind, "v2", json!({ "update": true, "environment": { "machineType": "e2-small" } }));
        assert_eq!(client.states(), [State::Updated, State::Running]);
        assert_eq!(client.describe(&old)["replacedByJobId"], new);
        assert_eq!(client.describe(&new)["replaceJobId"], old);
    }
}

#[test]
fn an_incompatible_update_fails_later_and_the_old_job_runs_on() {
    let client = Client::with(|chosen| chosen.in_place_mode_change = InPlaceModeChange::Incompatible);
    let old = client.running("v1");
    let changed = |environment| json!({ "update": true, "environment": environment });
    let cases = [
        ("incompatible", on_engine(true, &[]), "The Coder or type for step Count has changed."),
        ("renamed", on_engine(true, &[]), "missing steps Count"),
        ("v1", changed(json!({})), "Streaming Engine"),
        ("v1", changed(json!({ "zone": "us-central1-a" })), "zone"),
        ("v1", changed(json!({ "kmsKeyName": "key" })), "KMS key"),
        ("v1", on_engine(true, &["requires_high_availability"]), "availability"),
        ("v1", on_engine(true, &["streaming_mode_at_least_once"]), "streaming mode"),
    ];
    for (template_name, fields, cause) in cases {
        let errors = client.errors(&client.start(Kind::Flex, template_name, fields));
        assert!(errors.contains(&format!("not compatible with {old}")) && errors.contains(cause), "{errors}");
    }
    assert_eq!(client.active_jobs().iter().map(|job| &job.id).collect::<Vec<_>>(), [&old]);
}

#[test]
fn a_mapping_renames_or_deletes_a_step() {
    for (kind, field, new_name) in [
        (Kind::Flex, "transformNameMappings", Some("Tally")),
        (Kind::Flex, "transformNameMappings", None),
        (Kind::Classic, "transformNameMapping", Some("")),
        (Kind::Classic, "transformNameMapping", None),
    ] {
        let client = Client::new();
        client.start(kind, "v1", json!({}));
        client.start(kind, "renamed", json!({ "update": true, field: { "Count": new_name } }));
        assert_eq!(client.states(), [State::Updated, State::Running]);
    }
}

#[test]
fn an_update_needs_a_target() {
    let client = Client::with(|chosen| chosen.flex_update_without_target = FlexUpdateWithoutTarget::FailedJob);
    client.launch(Kind::Classic, "v1", json!({ "update": true })).refused(404, "in RUNNING OR DRAINING state");
    assert!(client.errors(&client.start(Kind::Flex, "v1", json!({ "update": true }))).contains("RUNNING OR DRAINING"));
}

#[test]
fn graph_validation_leaves_the_old_job_alone() {
    let client = Client::new();
    client.running("v1");
    for template_name in ["v2", "incompatible"] {
        client.start(Kind::Flex, template_name, on_engine(true, &["graph_validate_only"]));
    }
    assert_eq!(client.states(), [State::Running, State::Done, State::Failed]);
}

#[test]
fn updating_a_draining_job_may_keep_it_draining() {
    for (answer, state) in
        [(UpdateOfDrainingJob::KeepsDraining, State::Drained), (UpdateOfDrainingJob::Runs, State::Running)]
    {
        let client = Client::with(|chosen| chosen.update_of_draining_job = answer);
        client.stop(&client.running("never-drains"), "DRAINED").ok();
        client.start(Kind::Flex, "v1", on_engine(true, &[]));
        assert_eq!(client.states(), [State::Updated, state]);
    }
}

#[test]
fn an_upsert_creates_and_then_updates() {
    let client = Client::new();
    let upsert = |update| client.launch(Kind::Flex, "v1", on_engine(update, &["create_or_update_job"]));
    upsert(false).ok();
    upsert(false).refused(409, "already an active job");
    client.configure(|config| config.alternatives.upsert_of_starting_job = UpsertOfStartingJob::Updates);
    upsert(false).ok();
    client.pass(300);
    upsert(true).refused(400, "cannot be combined");
    client.configure(|config| config.alternatives.upsert_with_update = UpsertWithUpdate::Accepted);
    upsert(true).ok();
    client.pass(300);
    assert_eq!(client.states(), [State::Updated, State::Updated, State::Running]);
}

#[test]
fn an_in_flight_update_applies_later_and_a_masked_blank_resets() {
    let client = Client::new();
    let id = client.running("v1");
    let hint = || client.report(&id).scaling.utilization_hint;
    client.in_flight(&id, "worker_utilization_hint", json!({ "workerUtilizationHint": 0.5, "maxNumWorkers": 2 })).ok();
    assert_eq!(hint(), 0.8);
    client.pass(10);
    assert_eq!((hint(), client.report(&id).scaling.max_workers), (0.5, 100));
    assert_eq!(client.describe(&id)["runtimeUpdatableParams"]["workerUtilizationHint"], 0.5);
    client.configure(|config| config.alternatives.in_flight_read_back = InFlightReadBack::Absent);
    assert!(client.describe(&id).get("runtimeUpdatableParams").is_none());
    client.in_flight(&id, "worker_utilization_hint", json!({})).ok();
    client.pass(10);
    assert_eq!(hint(), 0.8);
}

#[test]
fn in_flight_settings_are_reported_with_their_defaults_and_tiers_have_underscores() {
    let client = Client::new();
    let reported = |id: &str| client.get(&format!("jobs/{id}")).ok()["runtimeUpdatableParams"].take();
    let id = client.running("v1");
    let defaults =
        json!({ "minNumWorkers": 1, "maxNumWorkers": 100, "workerUtilizationHint": 0.8, "latencyTier": "low_latency" });
    assert_eq!(reported(&id), defaults);
    client.in_flight(&id, "latency_tier", json!({ "latencyTier": "high-latency" })).refused(400, "high_latency");
    client.in_flight(&id, "latency_tier", json!({ "latencyTier": "high_latency" })).ok();
    client.in_flight(&id, "max_num_workers", json!({ "maxNumWorkers": 4001 })).refused(400, "<= 4000");
    client.in_flight(&id, "max_num_workers", json!({ "maxNumWorkers": 4000 })).ok();
    client.pass(10);
    assert_eq!(
        [&reported(&id)["latencyTier"], &reported(&id)["maxNumWorkers"]],
        [&json!("high_latency"), &json!(4000)]
    );
    let at_launch = on_engine(false, &["enable_latency_tier_lightweight_update=medium_latency"]);
    assert_eq!(reported(&client.start(Kind::Flex, "v1", named("other", at_launch)))["latencyTier"], "medium_latency");
}

#[test]
fn refusals_that_pass_with_time_keep_their_status_under_any_wording() {
    for &wording in NotYetWording::ALL {
        let client = Client::with(|chosen| chosen.not_yet_wording = wording);
        let id = client.running("v1");
        let snapshot = || client.call("POST", &format!("jobs/{id}:snapshot"), json!({}));
        snapshot().ok();
        let starting = client.launch(Kind::Classic, "v1", named("starting", on_engine(false, &[]))).job_id();
        let refusals = [
            (snapshot(), "snapshot"),
            (client.stop(&id, "DRAINED"), "snapshot"),
            (client.launch(Kind::Flex, "v1", on_engine(true, &[])), "snapshot"),
            (client.in_flight(&starting, "max_num_workers", json!({ "maxNumWorkers": 2 })), "must be running"),
            (client.stop(&starting, "DRAINED"), "not yet ready"),
        ];
        for (refusal, words) in refusals {
            refusal.refused(400, "FAILED_PRECONDITION");
            assert_eq!(refusal.body.to_string().contains(words), wording == NotYetWording::Specific, "{words}");
        }
        client.stop(&starting, "CANCELLED").refused(400, "not yet ready for canceling");
    }
}

#[test]
fn bad_in_flight_updates_change_nothing() {
    let client = Client::new();
    let id = client.running("v1");
    let plain = client.start(Kind::Flex, "v1", named("plain", json!({})));
    client.in_flight(&plain, "max_num_workers", json!({ "maxNumWorkers": 2 })).refused(400, "Streaming Engine");
    client.in_flight(&id, "labels", json!({})).refused(400, "cannot be updated");
    client.in_flight(&id, "worker_utilization_hint", json!({ "workerUtilizationHint": 1 })).refused(400, "0.9");
    let both = format!("jobs/{id}?updateMask=runtime_updatable_params.max_num_workers");
    client.call("PUT", &both, json!({ "requestedState": "JOB_STATE_DRAINED" })).refused(400, "combined");
    let too_many = || client.in_flight(&id, "min_num_workers", json!({ "minNumWorkers": 101 }));
    too_many().refused(400, "bounds");
    client.configure(|config| config.alternatives.bad_in_flight_bounds = BadInFlightBounds::Ignored);
    too_many().ok();
    client.pass(60);
    assert_eq!(client.report(&id).scaling.min_workers, 1);
}

#[test]
fn an_update_inherits_in_flight_settings() {
    for (answer, max_workers) in [(InFlightPrecedence::InFlight, 9), (InFlightPrecedence::Launch, 4)] {
        let client = Client::with(|chosen| chosen.in_flight_precedence = answer);
        let old = client.running("v1");
        client.act(&old, Act::Rescale { min_workers: Some(2), max_workers: Some(9), utilization_hint: None }).unwrap();
        let new = client.act(&old, Act::Update(json!({ "environment": { "maxWorkers": 4 } }))).unwrap();
        client.pass(300);
        let scaling = client.report(&new.id).scaling;
        assert_eq!((scaling.min_workers, scaling.max_workers), (2, max_workers));
    }
}
