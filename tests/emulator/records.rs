//! With the default durations, a classic job works 75 seconds after its launch, and a drain takes 126.

use proptest::prelude::*;
use terraform_provider_dataflow::emulator::{Records, SourceKind};

use crate::client::*;
use crate::support::*;

const SAME_NAME: &str = "update_strategy_parallel_job_update";
const OVERLAP: &str = "parallel_replace_job_min_parallel_pipelines_duration=100s";
const STOP_LIMIT: &str = "parallel_replace_job_max_stop_duration=600s";
const SNAPSHOT: &str = "projects/example-project/snapshots/before";
const OTHER: &str = "projects/example-project/subscriptions/other";

fn subscription() -> Value {
    json!({ "inputSubscription": SUBSCRIPTION, "outputTopic": "projects/example-project/topics/out" })
}

fn kafka(commits: bool, reset: &str) -> Value {
    json!({ "readBootstrapServerAndTopic": "broker:9092;orders", "enableCommitOffsets": commits.to_string(), "kafkaReadOffset": reset })
}

fn change_stream(table: &str) -> Value {
    json!({ "spannerChangeStreamName": "changes", "spannerMetadataTableName": table, "pubsubTopic": TOPIC })
}

impl Client {
    fn reader(&self, name: &str, parameters: &Value, update: Option<&[&str]>) -> String {
        let mut fields = named(name, on_engine(update.is_some(), update.unwrap_or_default()));
        fields["parameters"] = parameters.clone();
        self.start(Kind::Classic, "v1", fields)
    }

    fn end(&self, id: &str, state: &str) {
        self.stop(id, state).ok();
        self.pass(126);
    }

    fn seek(&self, target: Value) {
        self.call("POST", &format!("/v1/{SUBSCRIPTION}:seek"), target).ok();
    }

    fn only_records(&self) -> Records {
        let [records] = self.records().try_into().unwrap();
        records
    }

    /// Lost, repeated, and the longest pause.
    fn figures(&self) -> [u64; 3] {
        let records = self.only_records();
        [records.lost, records.repeated, records.longest_pause_seconds]
    }
}

fn release(client: &Client, strategy: &str, old: &str, parameters: &Value) -> String {
    match strategy {
        "in_place" => client.reader(NAME, parameters, Some(&[])),
        "stop_and_replace" => client.reader(NAME, parameters, Some(&[SAME_NAME, STOP_LIMIT])),
        "parallel_replace" => client.reader(NAME, parameters, Some(&[SAME_NAME, OVERLAP])),
        "drain" | "cancel" => {
            client.end(old, if strategy == "drain" { "DRAINED" } else { "CANCELLED" });
            client.reader(NAME, parameters, None)
        }
        _ => panic!("no strategy {strategy}"),
    }
}

const STRATEGIES: [&str; 5] = ["in_place", "stop_and_replace", "parallel_replace", "drain", "cancel"];

#[test]
fn each_source_fares_in_its_own_way_under_each_strategy() {
    // The first job reads for 225 seconds, and for 30 more while an update is pending.
    let cases = [
        (subscription(), [[0, 0, 45], [0, 0, 126], [0, 0, 0], [0, 0, 201], [5, 0, 201]]),
        (json!({ "inputTopic": TOPIC }), [[0, 0, 45], [126, 0, 126], [0, 100, 0], [201, 0, 201], [206, 0, 201]]),
        (kafka(false, "latest"), [[0, 0, 45], [126, 0, 126], [0, 100, 0], [201, 0, 201], [206, 0, 201]]),
        (kafka(false, "earliest"), [[0, 0, 45], [0, 330, 126], [0, 475, 0], [0, 300, 201], [0, 295, 201]]),
        (kafka(true, "latest"), [[0, 0, 45], [0, 0, 126], [0, 100, 0], [0, 0, 201], [5, 0, 201]]),
    ];
    for (parameters, expected) in cases {
        for (strategy, figures) in STRATEGIES.into_iter().zip(expected) {
            let client = Client::new();
            release(&client, strategy, &client.reader(NAME, &parameters, None), &parameters);
            assert_eq!(client.figures(), figures, "{strategy} with {parameters}");
        }
    }
}

#[test]
fn a_source_is_inferred_or_declared_and_a_sink_is_none() {
    let source = |traits: Value, parameters: Value| {
        let client = Client::new();
        client.put_template(CLASSIC, &SampleTemplate::classic().traits(traits));
        client.reader(NAME, &parameters, None);
        client.records().pop().map(|records| records.source)
    };
    assert_eq!(source(json!({}), json!({ "outputTopic": TOPIC, "inputTopic": "mqtt/orders" })), None);
    assert_eq!(source(json!({}), json!({ "bootstrapServers": "b", "topic": "t" })), Some(SourceKind::Kafka));
    assert_eq!(
        source(json!({}), json!({ "inputTopic": TOPIC, "inputSubscription": "" })),
        Some(SourceKind::PubsubTopic)
    );
    assert_eq!(source(json!({ "batch": true }), subscription()), None);
    let declared = json!({ "source": { "kind": "kafka_committed", "parameter": "feed" } });
    assert_eq!(source(declared, json!({ "feed": "orders" })), Some(SourceKind::KafkaCommitted));
}

#[test]
fn another_consumer_group_starts_from_the_reset_position() {
    let (client, mut parameters) = (Client::new(), kafka(true, "latest"));
    let old = client.reader(NAME, &parameters, None);
    parameters["consumerGroupId"] = "new".into();
    release(&client, "drain", &old, &parameters);
    assert_eq!(client.figures(), [201, 0, 201]);
}

#[test]
fn a_change_stream_is_read_only_through_the_table_that_holds_its_progress() {
    let client = Client::new();
    let first = client.reader(NAME, &change_stream(""), None);
    let table = client.describe(&first)["environment"]["sdkPipelineOptions"]["options"]["metadataTable"].take();
    let naming_it = change_stream(table.as_str().unwrap());
    client.reader(NAME, &naming_it, Some(&[]));
    assert_eq!(client.figures(), [0, 0, 45]);
    let deaf = client.reader(NAME, &change_stream(""), Some(&[]));
    assert_eq!((client.report(&deaf).state, client.figures()), (State::Running, [270, 0, 270]));
    let mended = client.reader(NAME, &naming_it, Some(&[]));
    assert_eq!(client.figures(), [0, 0, 345]);
    release(&client, "cancel", &mended, &naming_it);
    assert_eq!(client.figures(), [5 + 201 + 225, 0, 201 + 225]);
}

#[test]
fn a_change_stream_never_drains_and_a_fresh_job_starts_at_its_launch_or_timestamp() {
    for (starts_earlier, figures) in [(false, [5 + 3600 + 126, 0, 3801]), (true, [0, 15, 3801])] {
        let client = Client::new();
        let old = client.reader(NAME, &change_stream(""), None);
        let mut parameters = change_stream("");
        if starts_earlier {
            parameters["startTimestamp"] = json!(client.now().before(20.0));
        }
        client.stop(&old, "DRAINED").ok();
        client.pass(3600);
        assert_eq!(client.report(&old).state, State::Draining);
        release(&client, "cancel", &old, &parameters);
        assert_eq!(client.figures(), figures);
    }
}

#[test]
fn a_seek_to_a_time_skips_what_is_unread_and_brings_back_only_what_is_retained() {
    let retaining =
        |duration| json!({ "topic": TOPIC, "retainAckedMessages": true, "messageRetentionDuration": duration });
    // The seek comes 126 seconds after the last read.
    let cases = [
        (json!({ "topic": TOPIC }), json!({}), 226.0, [0, 0]),
        (json!({ "topic": TOPIC }), json!({}), 26.0, [100, 0]),
        (json!({ "topic": TOPIC }), json!({ "messageRetentionDuration": "3600s" }), 226.0, [0, 100]),
        (retaining("3600s"), json!({}), 226.0, [0, 100]),
        (retaining("600s"), json!({}), 2000.0, [0, 600 - 201]),
    ];
    for (subscription_fields, topic_fields, seconds_back, expected) in cases {
        let client = Client::new();
        for (name, fields) in [(TOPIC, topic_fields), (SUBSCRIPTION, subscription_fields)] {
            client.call("DELETE", &format!("/v1/{name}"), Value::Null).ok();
            client.call("PUT", &format!("/v1/{name}"), fields).ok();
        }
        let old = client.reader(NAME, &subscription(), None);
        client.pass(3600);
        client.end(&old, "DRAINED");
        client.seek(json!({ "time": client.now().before(seconds_back) }));
        client.reader(NAME, &subscription(), None);
        assert_eq!(client.figures()[..2], expected, "{seconds_back} seconds back");
    }
}

#[test]
fn a_seek_to_a_snapshot_repeats_what_was_read_since_and_mends_a_cancel() {
    for (stop, repeated) in [("DRAINED", 60), ("CANCELLED", 55)] {
        let client = Client::new();
        let old = client.reader(NAME, &subscription(), None);
        client.call("PUT", &format!("/v1/{SNAPSHOT}"), json!({ "subscription": SUBSCRIPTION })).ok();
        let taken = client.now().unix_micros() / 1_000_000;
        client.pass(60);
        client.end(&old, stop);
        client.seek(json!({ "snapshot": SNAPSHOT }));
        client.call("DELETE", &format!("/v1/{SNAPSHOT}"), Value::Null).ok();
        client.reader(NAME, &subscription(), None);
        assert_eq!(client.figures(), [0, repeated, 201]);
        assert_eq!(json!(client.only_records().repeated_ranges), json!([{ "start": taken, "end": taken + repeated }]));
    }
}

#[test]
fn a_change_of_subscription_loses_the_old_backlog_or_repeats_the_new_one() {
    let other_topic = "projects/example-project/topics/other";
    for (topic, is_made_first, expected) in
        [(TOPIC, true, [0, 300]), (TOPIC, false, [126, 0]), (other_topic, true, [201, 0])]
    {
        let client = Client::new();
        is_made_first.then(|| client.put_subscription(OTHER, topic));
        client.end(&client.reader(NAME, &subscription(), None), "DRAINED");
        client.put_subscription(OTHER, topic);
        client.reader(NAME, &json!({ "inputSubscription": OTHER }), None);
        assert_eq!(client.figures()[..2], expected);
    }
}

#[test]
fn a_stream_that_was_left_during_an_overlap_loses_nothing_later() {
    let (client, elsewhere) = (Client::new(), json!({ "inputSubscription": OTHER }));
    client.reader(NAME, &subscription(), None);
    client.reader(NAME, &elsewhere, Some(&[SAME_NAME, OVERLAP]));
    client.reader(NAME, &elsewhere, Some(&[]));
    assert_eq!(client.figures(), [0, 0, 45]);
}

#[test]
fn an_update_that_returns_to_a_topic_has_missed_what_came_meanwhile() {
    let client = Client::new();
    for (topic, update) in [(TOPIC, None), ("projects/p/topics/other", Some(&[][..])), (TOPIC, Some(&[]))] {
        client.reader(NAME, &json!({ "inputTopic": topic }), update);
    }
    assert_eq!(client.figures(), [345 + 45, 0, 45]);
}

#[test]
fn either_of_two_jobs_on_one_subscription_loses_its_share_when_it_fails() {
    for failing in 0..2 {
        let client = Client::new();
        let ids = [NAME, "orders-green"].map(|name| client.reader(name, &subscription(), None));
        client.act(&ids[failing], Act::Fail("broken".into())).unwrap();
        client.pass(60);
        assert_eq!(client.figures(), [5, 0, 0]);
    }
}

#[test]
fn a_backlog_waits_for_a_week_and_a_pipeline_that_has_ended_is_not_judged_further() {
    let client = Client::new();
    client.end(&client.reader(NAME, &subscription(), None), "DRAINED");
    client.pass(7 * 86_400);
    assert_eq!(client.figures(), [0, 0, 0]);
    client.reader(NAME, &subscription(), None);
    assert_eq!(client.figures(), [201, 0, 7 * 86_400 + 201]);
}

#[test]
fn a_snapshot_pauses_a_job_and_a_job_without_workers_pauses_its_pipeline() {
    let client = Client::new();
    let old = client.reader(NAME, &subscription(), None);
    client.call("POST", &format!("jobs/{old}:snapshot"), json!({})).ok();
    client.pass(100);
    assert_eq!(client.figures(), [0, 0, 60]);
    client.start(
        Kind::Classic,
        "no-workers",
        json!({ "update": true, "parameters": subscription(), "environment": { "enableStreamingEngine": true } }),
    );
    assert_eq!((client.figures(), client.only_records().pauses.len()), ([0, 0, 270], 2));
}

#[test]
fn pipelines_are_told_apart_by_name_and_reported_by_the_control_api_and_the_timeline() {
    let (client, topic) = (Client::new(), json!({ "inputTopic": TOPIC }));
    let blue = client.reader(NAME, &topic, None);
    client.reader("orders-green", &topic, None);
    client.end(&blue, "DRAINED");
    client.reader("audit", &topic, None);
    let all = client.get("/emulator/records").ok();
    let repeats: Vec<_> = all.as_array().unwrap().iter().map(|one| json!([one["pipeline"], one["repeated"]])).collect();
    assert_eq!(repeats, [json!(["orders", 225]), json!(["audit", 0])]);
    assert_eq!(client.get("/emulator/records/orders").ok(), all[0]);
    assert_eq!(client.get("/emulator/records/orders,audit").ok()["repeated"], 450);
    client.get("/emulator/records/absent").refused(404, "absent");
    let timeline = client.timeline();
    assert!(
        timeline.contains("\nRecords of orders (pubsub_topic): 0 lost, 225 repeated, longest pause 0:00:00\n"),
        "{timeline}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: prop::test_runner::RngSeed::Fixed(0), ..Default::default() })]

    /// Whatever the releases, each record since the first read is processed or lost, and any more are repeats.
    #[test]
    fn the_books_balance(
        releases in prop::collection::vec((prop::sample::select(&STRATEGIES[..]), 0..500u64), 1..6),
        parameters in prop::sample::select(vec![json!({ "inputTopic": TOPIC }), kafka(true, "latest"), subscription()]),
    ) {
        let client = Client::new();
        let started = client.now();
        let mut id = client.reader(NAME, &parameters, None);
        for (strategy, seconds) in &releases {
            id = release(&client, strategy, &id, &parameters);
            client.pass(*seconds + 10);
        }
        let records = client.only_records();
        let is_subscription = records.source == SourceKind::PubsubSubscription;
        let published = client.now().seconds_since(started) as u64 - if is_subscription { 0 } else { 75 };
        prop_assert_eq!(records.processed - records.repeated + records.lost, published);
        let cancels = releases.iter().filter(|(strategy, _)| *strategy == "cancel").count() as u64;
        prop_assert!(!is_subscription || (records.lost, records.repeated) == (5 * cancels, 0));
    }
}
