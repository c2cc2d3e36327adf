use crate::client::*;
use crate::support::alternatives::*;
use crate::support::*;

const HIGH_AVAILABILITY: &str = "requires_high_availability";

#[test]
fn a_flex_job_is_sparse_until_it_leaves_the_queue() {
    let client = Client::new();
    let launched =
        client.launch(Kind::Flex, "v1", json!({ "environment": { "additionalUserLabels": { "team": "a" } } }));
    assert!(launched.body["job"].get("currentState").is_none());
    let id = launched.job_id();
    let queued = client.describe(&id);
    assert_eq!(queued["currentState"], "JOB_STATE_QUEUED");
    assert_eq!((&queued["type"], &queued["labels"], &queued["environment"]), (&Value::Null, &Value::Null, &json!({})));
    client.configure(|config| config.alternatives.labels_while_queued = LabelsWhileQueued::Present);
    assert_eq!(client.describe(&id)["labels"], json!({ "team": "a" }));
    client.pass(300);
    assert_eq!(client.report(&id).states(), [State::Queued, State::Pending, State::Running]);
}

#[test]
fn job_ids_follow_the_seed_and_the_clock() {
    let [first, second] = [(); 2].map(|()| Client::new().running("v1"));
    assert_eq!(first, second);
    assert!(first.starts_with("2027-01-15_00_00_00-"), "{first}");
}

#[test]
fn a_name_is_held_until_its_job_ends() {
    for kind in KINDS {
        let client = Client::new();
        let id = client.start(kind, "v1", json!({}));
        client.stop(&id, "DRAINED").ok();
        let refusal = client.launch(kind, "v1", json!({}));
        refusal.refused(409, "There is already an active job named orders.");
        assert_eq!(refusal.body.to_string().contains("The workflow could not be created"), kind == Kind::Classic);
        client.configure(|config| config.alternatives.stopping_job_name = StoppingJobName::Free);
        client.launch(kind, "v1", json!({})).ok();
    }
}

#[test]
fn bad_launches_are_refused_and_create_nothing() {
    let many_labels: serde_json::Map<_, _> = (0..65).map(|number| (format!("k{number}"), json!("v"))).collect();
    let cases = [
        (json!({ "jobName": "Orders" }), "JobName invalid"),
        (json!({ "jobName": "orders-" }), "JobName invalid"),
        (json!({ "colour": "red" }), "unknown field"),
        (json!({ "parameters": { "count": 3 } }), "Invalid JSON payload"),
        (json!({ "parameters": { "big": "x".repeat(1 << 20) } }), "exceeds the limit"),
        (json!({ "environment": { "maxWorkers": 2001 } }), "between 1 and 2000"),
        (json!({ "environment": { "maxWorkers": 4001, "enableStreamingEngine": true } }), "between 1 and 4000"),
        (json!({ "environment": { "maxWorkers": 2001, "enableStreamingEngine": true, "zone": "z" } }), "1 and 2000"),
        (json!({ "environment": { "additionalExperiments": [HIGH_AVAILABILITY] } }), "only supported for Streaming"),
        (
            json!({ "environment": { "additionalExperiments": [HIGH_AVAILABILITY, "enable_streaming_engine"], "zone": "z" } }),
            "with a zone",
        ),
        (json!({ "environment": { "maxWorkers": [] } }), "Invalid value"),
        (json!({ "environment": { "ipConfiguration": "PRIVATE" } }), "Invalid value"),
        (json!({ "environment": { "workerRegion": "us-east1", "workerZone": "us-east1-b" } }), "mutually exclusive"),
        (json!({ "environment": { "additionalUserLabels": { "Team": "a" } } }), "Invalid label"),
        (json!({ "environment": { "additionalUserLabels": { "team": "a".repeat(64) } } }), "Invalid label"),
        (json!({ "environment": { "additionalUserLabels": many_labels } }), "at most 64"),
        (json!({ "environment": { "maxWorkers": 3 }, "parameters": { "max_num_workers": "3" } }), "in both"),
        (on_engine(false, &["streaming_mode_at_least_once", "streaming_mode_exactly_once"]), "mutually exclusive"),
    ];
    let client = Client::new();
    for kind in KINDS {
        for (fields, phrase) in &cases {
            client.launch(kind, "v1", fields.clone()).refused(400, phrase);
        }
        client.launch(kind, "absent", json!({})).refused(404, "Unable to open template file");
    }
    client.launch(Kind::Classic, FLEX, json!({})).refused(400, "it is a Flex template");
    let staging = json!({ "environment": { "stagingLocation": "gs://b/s" } });
    client.launch(Kind::Classic, "v1", staging).refused(400, "Cannot find field");
    client
        .call("POST", "templates", json!({ "jobName": NAME, "gcsPath": CLASSIC, "update": true }))
        .refused(400, "update");
    assert!(client.jobs().is_empty());
}

#[test]
fn parameters_are_checked_against_the_metadata() {
    for kind in KINDS {
        let client = Client::new();
        let launch = |parameters| client.launch(kind, "strict", json!({ "parameters": parameters }));
        launch(json!({})).refused(400, "Missing required parameter");
        launch(json!({ "inputSubscription": "orders" })).refused(400, "didn't match regex");
        launch(json!({ "inputSubscription": SUBSCRIPTION, "typo": "" })).refused(400, "Unrecognized parameter");
        let id = launch(json!({ "inputSubscription": SUBSCRIPTION, "maxNumWorkers": "7" })).job_id();
        assert_eq!(client.report(&id).scaling.max_workers, 7);
    }
}

#[test]
fn patterns_follow_the_chosen_reading() {
    let accepts = |patterns: Value, value: &str, choose: fn(&mut Alternatives)| {
        let client = Client::with(choose);
        let metadata = json!({ "parameters": [{ "name": "p", "regexes": patterns }] });
        client.put_template(FLEX, &SampleTemplate::flex().metadata(metadata));
        client.launch(Kind::Flex, "v1", json!({ "parameters": { "p": value } })).status == 200
    };
    assert!(!accepts(json!(["a+"]), "ab", |_| {}));
    assert!(accepts(json!(["a+"]), "ab", |chosen| chosen.regex_anchoring = RegexAnchoring::Anywhere));
    assert!(!accepts(json!(["a", "b"]), "a", |_| {}));
    assert!(accepts(json!(["a", "b"]), "a", |chosen| chosen.several_patterns = SeveralPatterns::Any));
    assert!(!accepts(json!(["\\d"]), "a", |_| {}));
    assert!(accepts(json!(["\\d"]), "a", |chosen| chosen.regex_dialect = RegexDialect::Posix));
    assert!(accepts(json!(["(?!b)x"]), "a", |_| {}));
}

#[test]
fn validate_only_creates_no_job() {
    let client = Client::new();
    let target = format!("templates:launch?gcsPath={CLASSIC}&validateOnly=true");
    assert_eq!(client.call("POST", &target, json!({ "jobName": NAME })).ok(), json!({}));
    assert!(client.jobs().is_empty());
}

#[test]
fn the_template_decides_the_mode_when_the_launch_does_not() {
    let client = Client::new();
    let metadata = json!({ "defaultStreamingMode": "AT_LEAST_ONCE", "supportsExactlyOnce": false });
    client.put_template(FLEX, &SampleTemplate::flex().metadata(metadata));
    client
        .launch(Kind::Flex, "v1", on_engine(false, &["streaming_mode_exactly_once"]))
        .refused(400, "does not support");
    let id = client.start(Kind::Flex, "v1", json!({}));
    assert!(client.report(&id).effective.streaming_engine);
    assert_eq!(client.describe(&id)["environment"]["streamingMode"], "STREAMING_MODE_AT_LEAST_ONCE");

    client.configure(|config| config.alternatives.mode_read_back = ModeReadBack::ServiceOptions);
    let environment = &client.describe(&id)["environment"];
    assert_eq!(environment["serviceOptions"], json!(["streaming_mode_at_least_once"]));
    assert!(environment.get("streamingMode").is_none());
    assert!(!environment["experiments"].to_string().contains("streaming_mode"));
}

#[test]
fn traits_script_failures() {
    let client = Client::new();
    let unlaunched = client.running("fails-to-launch");
    assert_eq!(client.report(&unlaunched).states(), [State::Queued, State::Failed]);
    assert!(client.errors(&unlaunched).contains("Template launch failed"));

    let traits = json!({ "echoParameters": true, "when": { "release=bad": { "failsAfterSeconds": 20 } } });
    client.put_template(FLEX, &SampleTemplate::flex().traits(traits));
    let bad = client.start(Kind::Flex, "v1", json!({ "parameters": { "release": "bad", "password": "hunter2" } }));
    assert!(client.errors(&bad).contains("--password=hunter2"));
    assert_eq!(client.report(&bad).processing_since, None);
    client.start(Kind::Flex, "v1", json!({ "parameters": { "release": "good" } }));
    client.start(Kind::Classic, "batch", named("batch", json!({})));
    assert_eq!(client.states(), [State::Failed, State::Failed, State::Running, State::Done]);
}

#[test]
fn quotas_refuse_until_there_is_room() {
    let client = Client::new();
    client.configure(|config| {
        config.quotas = Quotas { launches_per_minute: Some(2), concurrent_jobs: Some(2), ..Quotas::GOOGLE }
    });
    let launch = |name| client.launch(Kind::Classic, "v1", named(name, json!({})));
    launch("a").ok();
    launch("b").ok();
    launch("c").refused(429, "RATE_LIMIT_EXCEEDED");
    client.pass(60);
    launch("c").refused(429, "jobs-per-project");
    client.configure(|config| config.alternatives.job_quota_failure = JobQuotaFailure::FailedJob);
    let id = launch("c").job_id();
    client.pass(60);
    assert!(client.errors(&id).contains("jobs-per-project"));
}

#[test]
fn launches_at_the_limits_are_accepted() {
    let cases = [
        json!({ "maxWorkers": 2000 }),
        json!({ "maxWorkers": 4000, "enableStreamingEngine": true }),
        json!({ "additionalExperiments": [HIGH_AVAILABILITY], "enableStreamingEngine": true }),
    ];
    for environment in cases {
        Client::new().launch(Kind::Flex, "v1", json!({ "environment": environment })).ok();
    }
}

#[test]
fn only_a_classic_name_may_have_underscores() {
    let client = Client::new();
    client.launch(Kind::Flex, "v1", named("my_job", json!({}))).refused(400, "JobName invalid");
    client.launch(Kind::Classic, "v1", named("my_job", json!({}))).ok();
}

#[test]
fn false_or_unset_flags_in_the_metadata_stop_nothing() {
    for kind in KINDS {
        for template_name in ["flags-false", "flags-unset"] {
            let client = Client::new();
            let job = client.describe(&client.start(
                kind,
                template_name,
                on_engine(false, &["streaming_mode_at_least_once"]),
            ));
            assert_eq!(job["type"], "JOB_TYPE_STREAMING");
            assert_eq!(job["environment"]["streamingMode"], "STREAMING_MODE_AT_LEAST_ONCE");
        }
    }
    let client = Client::with(|chosen| chosen.unsupported_exactly_once = UnsupportedExactlyOnce::Accepted);
    client.put_template(FLEX, &SampleTemplate::flex().metadata(json!({ "supportsExactlyOnce": false })));
    client.launch(Kind::Flex, "v1", on_engine(false, &["streaming_mode_exactly_once"])).ok();
}

#[test]
fn a_launchs_experiments_replace_or_join_the_specs() {
    let experiments = |answer, given: &[&str]| {
        let client = Client::with(|chosen| chosen.default_experiments = answer);
        let defaults = json!({ "additionalExperiments": ["from_spec"] });
        client.put_template(FLEX, &SampleTemplate::flex().default_environment(defaults));
        client.report(&client.start(Kind::Flex, "v1", on_engine(false, given))).effective.experiments
    };
    assert_eq!(experiments(DefaultExperiments::Replaced, &[]), ["from_spec"]);
    assert_eq!(experiments(DefaultExperiments::Replaced, &["given"]), ["given"]);
    assert_eq!(experiments(DefaultExperiments::Merged, &["given"]), ["from_spec", "given"]);
}

#[test]
fn a_go_template_may_not_take_the_engine_flag() {
    let client = Client::new();
    let launch = |name, answer, fields| {
        client.configure(|config| config.alternatives.go_engine_flag = answer);
        let launched = client.launch(Kind::Flex, "go", named(name, fields));
        client.pass(300);
        launched
    };
    launch("a", GoEngineFlag::Accepted, on_engine(false, &[])).ok();
    launch("b", GoEngineFlag::FailedJob, on_engine(false, &[])).ok();
    launch("c", GoEngineFlag::Rejected, on_engine(false, &[])).refused(400, "enable_streaming_engine");
    let unflagged = launch("d", GoEngineFlag::Rejected, json!({})).job_id();
    assert_eq!(client.states(), [State::Running, State::Failed, State::Running]);
    assert!(client.report(&unflagged).effective.streaming_engine);
}
