//! Change streams and the checks of a replay, judged by the records that the emulator counts. Most run without the
//! CLI, on a paused clock.

#[path = "../quotas/rig.rs"]
mod rig;

use std::time::Duration;

use rig::{Rig, TEMPLATE, location, spec};
use terraform_provider_dataflow::pipeline::plan::planner;
use terraform_provider_dataflow::pipeline::state::record::Record;
use terraform_provider_dataflow::pipeline::values::problem::Problem;
use terraform_provider_dataflow::rollout::{self, Outcome, preflight, replay_check};
use tokio::time::{Instant, sleep};

use crate::strategies::{DRAIN_AND_LAUNCH, Pipeline};
use crate::support::*;

const JOB: &str = "job-0";
const TABLE: &str = "spannerMetadataTableName";
const STREAM: &str = r#""parameters": { "spannerChangeStreamName": "changes" }"#;
const HOUR: Duration = Duration::from_secs(3600);

async fn running(rig: &Rig, arguments: &str) -> Record {
    rig.create_quickly(1, arguments).await.remove(0)
}

/// The error of the release, if it has one.
async fn release(rig: &Rig, record: &mut Record, number: u32, arguments: &str) -> Option<String> {
    error(rollout::update(&rig.process(), record, &spec(JOB, number, arguments)).await)
}

fn error(outcome: Outcome) -> Option<String> {
    outcome.failure.map(|failure| failure.problem.detail())
}

/// The table that each launch named.
fn tables(rig: &Rig) -> Vec<Option<String>> {
    rig.emulator.jobs().into_iter().map(|mut job| job.launch.parameters.remove(TABLE)).collect()
}

async fn assert_still_reads(rig: &Rig) {
    let processed = || rig.emulator.records_of(&[JOB]).unwrap().processed;
    let before = processed();
    sleep(HOUR).await;
    assert!(processed() - before > 3000);
}

#[tokio::test(start_paused = true)]
async fn an_update_a_rollback_and_an_upsert_go_on_reading_a_change_stream() {
    let rig = Rig::new();
    let noisy = json!({ "when": { "release=3": { "errorMessages": ["bad"] } } });
    rig.emulator.put_template(TEMPLATE, &SampleTemplate::flex().traits(noisy));
    let mut record = running(&rig, STREAM).await;
    let stale = format!(r#"{STREAM}, "update_parameters": {{ "{TABLE}": "stale" }}"#);
    assert_eq!(release(&rig, &mut record, 2, &stale).await, None);
    rig.refresh(std::slice::from_mut(&mut record)).await;
    assert_eq!((record.drift.len(), planner::plan(&record, &spec(JOB, 2, STREAM)).name()), (0, "none"));

    let gate = r#""rollout": { "on_failure": "rollback", "health": { "period": "10m", "max_errors": 0 } }"#;
    assert!(release(&rig, &mut record, 3, &format!("{STREAM}, {gate}")).await.unwrap().contains("was rolled back"));
    let upsert = spec(JOB, 4, &format!(r#"{STREAM}, "additional_experiments": ["create_or_update_job"]"#));
    assert_eq!(error(rollout::create(&rig.process(), location(), &upsert).await.1), None);

    let named = tables(&rig);
    assert!(named[0].is_none() && named.len() == 5 && named[1..].iter().all(|table| *table == named[1]), "{named:?}");
    assert_still_reads(&rig).await;
    assert_eq!(rig.emulator.records_of(&[JOB]).unwrap().lost, 0);
}

#[tokio::test(start_paused = true)]
async fn an_update_is_not_sent_until_the_table_is_known() {
    let rig = Rig::new();
    let mut record = running(&rig, STREAM).await;
    let hidden = json!({ "environment": { "sdkPipelineOptions": { "options": { "metadataTable": null } } } });
    rig.emulator.inject(Fault::on("GET", "/jobs/", Effect::PatchAnswer(hidden)).always());
    let refusal = release(&rig, &mut record, 2, STREAM).await.unwrap();
    assert!(refusal.contains(&format!("update_parameters = {{ {TABLE} =")), "{refusal}");
    assert_eq!(tables(&rig), [None]);

    let stated = format!(r#"{STREAM}, "update_parameters": {{ "{TABLE}": "found" }}"#);
    assert_eq!(release(&rig, &mut record, 2, &stated).await, None);
    assert_eq!(tables(&rig), [None, Some("found".into())]);
}

#[tokio::test(start_paused = true)]
async fn a_change_stream_is_cancelled_at_once_and_its_successor_makes_its_own_table() {
    let naming = format!(r#""parameters": {{ "spannerChangeStreamName": "changes", "{TABLE}": "typed" }}"#);
    for strategy in [r#""strategy": "drain_and_launch""#, r#""strategy": "blue_green", "window": "1m""#] {
        let rig = Rig::new();
        let mut record = running(&rig, &naming).await;
        let arguments = format!(r#"{naming}, "rollout": {{ {strategy}, "on_drain_timeout": "cancel" }}"#);
        let began = Instant::now();
        assert_eq!(release(&rig, &mut record, 2, &arguments).await, None);
        assert!(began.elapsed() < HOUR / 3, "{:?}", began.elapsed());
        assert_eq!(tables(&rig), [None, None]);
        assert_still_reads(&rig).await;

        let refusal = error(rollout::destroy(&rig.process(), &mut record, &spec(JOB, 2, &naming)).await);
        assert!(refusal.unwrap().contains("never finishes a drain"));
        assert_eq!(error(rollout::destroy(&rig.process(), &mut record, &spec(JOB, 2, &arguments)).await), None);
        assert!(rig.emulator.jobs().iter().all(|job| job.stop_requests == ["cancel"]));
    }
}

#[test]
fn each_plan_that_would_drain_a_change_stream_fails() {
    let stream = "parameters = { spannerChangeStreamName = \"changes\" }";
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[stream]);
    let draining = crate::strategies::rollout(&[DRAIN_AND_LAUNCH]);
    pipeline.set("v2", &[stream, &draining]).plan().failed().says("on_drain_timeout = \"cancel\"");
    pipeline.set("v1", &[stream, "on_delete = \"cancel\""]);
    for arguments in [&["plan", "-destroy"][..], &["plan", "-replace", ADDRESS]] {
        pipeline.run(arguments).failed().says("and apply that first");
    }
    pipeline.apply().ok();
    pipeline.destroy().ok();
    assert_eq!(pipeline.states(), [State::Cancelled]);
}

fn replaying(target: &str, more: &str) -> String {
    let replay = format!(r#""replay": {{ "subscription": "orders" {target} }}"#);
    format!(
        r#""parameters": {{ "inputSubscription": "{SUBSCRIPTION}" }}, "rollout": {{ "strategy": "drain_and_launch", {replay} {more} }}"#
    )
}

async fn subscribed() -> (Rig, Record) {
    let rig = Rig::new();
    rig.emulator.put_retaining_subscription(SUBSCRIPTION, TOPIC, 7 * 24 * HOUR);
    let record = running(&rig, &replaying("", "")).await;
    (rig, record)
}

async fn planned(rig: &Rig, record: &Record, arguments: &str) -> Vec<Problem> {
    let spec = spec(JOB, 2, arguments);
    replay_check::before_update(&rig.process(), &planner::plan(record, &spec), record, &spec).await
}

#[tokio::test(start_paused = true)]
async fn a_seek_past_unread_records_is_made_only_once_that_is_accepted() {
    let (rig, mut record) = subscribed().await;
    rig.emulator.act(record.job.id.as_ref().unwrap(), Act::Drain).unwrap();
    sleep(HOUR).await;
    rig.refresh(std::slice::from_mut(&mut record)).await;
    let target = format!(r#", "to_time": "{}""#, rig.emulator.now().before(600.0));
    let (refused, accepted) = (replaying(&target, ""), replaying(&target, r#", "accept_data_loss": true"#));

    assert!(planned(&rig, &record, &refused).await[0].is_error());
    assert!(release(&rig, &mut record, 2, &refused).await.unwrap().contains("was still unread"));
    assert!(rig.emulator.seeks().is_empty());
    assert_eq!(planned(&rig, &record, &accepted).await[0].summary, "The replay loses unread messages");
    assert_eq!(release(&rig, &mut record, 2, &accepted).await, None);
    sleep(HOUR).await;
    let lost = rig.emulator.records_of(&[JOB]).unwrap().lost;
    assert!(lost.abs_diff(3000) < 10, "{lost}");
}

#[tokio::test(start_paused = true)]
async fn a_missing_permission_is_found_before_the_drain() {
    // Our own snapshot does not exist until the apply, so the plan cannot ask who may seek to it.
    let cases = [
        ("pubsub.subscriptions.consume", true, true),
        ("monitoring.timeSeries.list", true, true),
        ("pubsub.subscriptions.consume", false, true),
        ("pubsub.snapshots.seek", false, false),
    ];
    for (permission, names_time, is_seen_at_plan) in cases {
        let (rig, mut record) = subscribed().await;
        rig.emulator.configure(|config| config.access.denied = vec![permission.into()]);
        let target = format!(r#", "to_time": "{}""#, rig.emulator.now().before(600.0));
        let arguments = replaying(if names_time { &target } else { "" }, "");
        let plan = planned(&rig, &record, &arguments).await;
        assert!(!plan.iter().any(Problem::is_error), "a plan may have other credentials");
        assert_eq!(plan.iter().any(|problem| problem.cause.contains(permission)), is_seen_at_plan, "{plan:?}");
        assert!(release(&rig, &mut record, 2, &arguments).await.unwrap().contains(permission));
        assert!(rig.emulator.jobs()[0].stop_requests.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn our_own_snapshot_has_to_outlast_the_drain() {
    let (rig, mut record) = subscribed().await;
    rig.emulator.put_subscription_with_backlog(&format!("{SUBSCRIPTION}-late"), TOPIC, 6 * 24 * HOUR);
    sleep(HOUR).await;
    let late = replaying("", "").replace(r#""orders""#, r#""orders-late""#);
    let arguments = format!(r#"{late}, "timeouts": {{ "update": "24h" }}"#);
    assert!(planned(&rig, &record, &arguments).await[0].is_error());
    // With no backlog to go by, the snapshot itself tells.
    rig.emulator.configure(|config| config.missing_samples = 1.0);
    assert!(release(&rig, &mut record, 2, &arguments).await.unwrap().contains("expires at"));
    assert!(rig.emulator.jobs()[0].stop_requests.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_batch_template_is_refused_wherever_its_file_says_so() {
    let (rig, step) = (Rig::new(), json!({ "name": "x".repeat(1 << 20), "note": r#""type": "JOB_TYPE_BATCH""# }));
    let spec = spec(JOB, 1, "");
    let mut settings = spec.settings.clone();
    settings.set_or_clear("container_spec_gcs_path", None);
    settings.set("template_gcs_path", TEMPLATE);
    let spec = terraform_provider_dataflow::pipeline::config::spec::Spec { settings, ..spec };
    for (file, is_batch) in [
        (format!(r#"{{ "type" : "JOB_TYPE_BATCH", "steps": [{step}] }}"#), true),
        (format!("{{ \"steps\": [{step}],\n \"type\" : \"JOB_TYPE_BATCH\"\n}}"), true),
        (format!(r#"{{ "steps": [{step}], "type": "JOB_TYPE_STREAMING" }}"#), false),
    ] {
        rig.emulator.put_object(TEMPLATE, file);
        let problems = preflight::at_plan(&rig.process(), None, &spec).await;
        assert_eq!(problems.iter().any(|problem| problem.summary == "The template makes a batch job"), is_batch);
    }
}
