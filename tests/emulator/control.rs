use std::time::Duration;

use bytes::Bytes;
use proptest::prelude::*;
use terraform_provider_dataflow::emulator::Settings;

use crate::client::*;
use crate::support::*;

#[test]
fn faults_decide_whether_the_service_acts_and_what_the_client_hears() {
    let cases = [
        (json!({ "refuse": { "status": 503, "message": "later" } }), Some(503), 0),
        (json!({ "act_then_fail": { "status": 500, "message": "oops" } }), Some(500), 1),
        (json!("lose_request"), None, 0),
        (json!("lose_answer"), None, 1),
    ];
    for (effect, status, jobs) in cases {
        let client = Client::new();
        client
            .call("POST", "/emulator/faults", json!({ "method": "POST", "path": "/templates", "effect": effect }))
            .ok();
        let answer = client.send("POST", "templates", json!({ "jobName": NAME, "gcsPath": CLASSIC }));
        assert_eq!((answer.map(|answer| answer.status), client.jobs().len()), (status, jobs));
        let log = client.get("/emulator/requests").ok();
        assert_eq!((&log[0]["status"], &log[0]["body"]["jobName"]), (&json!(status), &json!(NAME)));
    }
}

#[test]
fn a_fault_skips_and_then_strikes_so_many_times() {
    let client = Client::new();
    client.inject(Fault::on("GET", "/jobs", Effect::refuse(429, "slow down")).query("name=a").skip(1).times(2));
    let statuses = ["a", "b", "a", "a", "a"].map(|name| client.get(&format!("jobs?name={name}")).status);
    assert_eq!(statuses, [200, 200, 429, 429, 200]);
    assert!(client.faults().is_empty());
}

#[tokio::test(start_paused = true)]
async fn hangs_and_jobs_follow_the_paused_clock() {
    let emulator = Emulator::new(Settings { time_scale: 10.0, ..Settings::default() });
    put_templates(&emulator);
    let body = Bytes::from(json!({ "jobName": NAME, "gcsPath": CLASSIC }).to_string());
    let launch = || emulator.handle(http::Request::post(format!("{HERE}/templates")).body(body.clone()).unwrap());
    emulator.inject(Fault::on_launch(Effect::HangBefore { seconds: None }));
    assert!(tokio::time::timeout(Duration::from_secs(60), launch()).await.is_err());
    assert!(emulator.jobs().is_empty());

    emulator.inject(Fault::on_launch(Effect::HangAfter { seconds: Some(3.0) }));
    let response = launch().await.unwrap();
    assert_eq!(emulator.jobs()[0].state, State::Running);
    assert_eq!(response.headers()["date"], httpdate::fmt_http_date(emulator.now().into()));
}

#[test]
fn access_can_be_narrowed() {
    let client = Client::new();
    let id = client.running("v1");
    let set_access = |access| client.call("PATCH", "/emulator/config", json!({ "access": access })).ok();
    set_access(json!({ "readOnly": true }));
    client.describe(&id);
    client.stop(&id, "DRAINED").refused(403, "dataflow.jobs.cancel");
    client.launch(Kind::Flex, "v1", json!({})).refused(403, "dataflow.jobs.create");
    set_access(json!({ "denied": ["dataflow.jobs.list"] }));
    client.get("jobs").refused(403, "dataflow.jobs.list");
    set_access(json!({ "token": "secret" }));
    client.get(&format!("jobs/{id}")).refused(401, "UNAUTHENTICATED");
}

#[test]
fn an_outside_user_works_through_json() {
    let client = Client::new();
    let advance = || client.call("POST", "/emulator/clock", json!({ "advance": "5m" })).ok();
    client.call("PUT", "/emulator/objects/bucket/spec.json", json!({ "image": "example.invalid/x" })).ok();
    let launch = json!({ "project": PROJECT, "name": NAME, "template": "gs://bucket/spec.json" });
    let mut job = client.call("POST", "/emulator/jobs", launch).ok();
    for act in [json!({ "update": { "parameters": { "a": "1" } } }), json!("pause"), json!("resume"), json!("drain")] {
        advance();
        job = client.call("POST", &format!("/emulator/jobs/{}", job["id"].as_str().unwrap()), act).ok();
    }
    assert_eq!((&job["state"], &job["launch"]["parameters"]["a"]), (&json!("JOB_STATE_DRAINING"), &json!("1")));
    assert!(client.requests().is_empty());
    let timeline = String::from_utf8(client.get("/emulator/timeline").bytes.to_vec()).unwrap();
    let lines: Vec<_> = timeline.lines().collect();
    assert!(lines[1].contains("create") && lines[1].ends_with("updated"), "{timeline}");
    assert!(lines[2].contains("#==") && lines[2].contains("#~") && lines[2].ends_with("draining"), "{timeline}");
}

#[test]
fn the_guide_lists_every_alternative_and_each_can_be_chosen() {
    let client = Client::new();
    let guide = include_str!("../../docs/guides/emulator.md");
    let mut departures = 0;
    for (question, answers) in client.get("/emulator/alternatives").ok().as_object().unwrap() {
        let row = guide.lines().find(|line| line.starts_with(&format!("| `{question}`"))).unwrap();
        departures += answers.as_array().unwrap().len() - 1;
        for answer in answers.as_array().unwrap() {
            assert!(row.contains(&format!("`{}`", answer.as_str().unwrap())), "{row}");
            let config = client.call("PATCH", "/emulator/config", json!({ "alternatives": { question: answer } })).ok();
            assert_eq!(&config["alternatives"][question], answer);
        }
    }
    assert_eq!(Alternatives::departures().len(), departures);
    client.call("POST", "/emulator/alternatives", json!({ "seed": 7 })).ok();
    assert_eq!(client.config().alternatives, Alternatives::random(7));
    client.call("PATCH", "/emulator/config", json!({ "alternatives": { "typo": "x" } })).refused(400, "unknown field");
}

fn any_json() -> impl Strategy<Value = Value> {
    let words = "jobName environment parameters update launchParameter maxWorkers additionalExperiments ttl time \
                 requestedState runtimeUpdatableParams minNumWorkers durations drain retention metricDelay timeScale \
                 advance traits template topic subscription image metadata emulator when orders 1e308s 9999y é";
    let word = || prop::sample::select(words.split_whitespace().collect::<Vec<_>>());
    let number = prop::sample::select(vec![json!(-1), json!(0), json!(1e308), json!(u64::MAX), json!(i64::MIN)]);
    prop_oneof![Just(Value::Null), Just(json!(true)), number, word().prop_map(Value::from)].prop_recursive(
        3,
        12,
        3,
        move |inner| {
            let objects = prop::collection::vec((word(), inner.clone()), 0..3).prop_map(Value::from_iter);
            prop_oneof![4 => objects, 1 => prop::collection::vec(inner, 0..3).prop_map(Value::from)]
        },
    )
}

proptest! {
    #[test]
    fn any_body_gets_a_success_or_a_client_error(body in any_json()) {
        let client = Client::new();
        let id = client.running("v1");
        let calls = [
            ("POST", "flexTemplates:launch".to_owned()),
            ("POST", format!("templates:launch?gcsPath={CLASSIC}")),
            ("PUT", format!("jobs/{id}?updateMask=runtime_updatable_params.min_num_workers")),
            ("POST", format!("jobs/{id}:snapshot")),
            ("POST", format!("/v1/{SUBSCRIPTION}:seek")),
            ("PUT", format!("/v1/{TOPIC}-2")),
            ("PUT", "/emulator/objects/templates/flex/v1".to_owned()),
            ("GET", format!("templates:get?gcsPath={FLEX}")),
            ("PATCH", "/emulator/config".to_owned()),
            ("POST", "/emulator/clock".to_owned()),
            ("POST", format!("/emulator/jobs/{id}")),
            ("GET", format!("jobs/{id}?view=JOB_VIEW_DESCRIPTION")),
            ("GET", "/emulator/timeline".to_owned()),
        ];
        for (method, target) in calls {
            prop_assert!(client.call(method, &target, body.clone()).status < 500);
        }
    }
}

#[test]
fn a_job_paused_before_its_workers_start_processes_once_resumed() {
    let client = Client::new();
    let id = client.launch(Kind::Flex, "v1", json!({})).job_id();
    client.pass(91);
    for (act, processes) in [(Act::Pause, false), (Act::Resume, true)] {
        client.act(&id, act).unwrap();
        client.pass(600);
        assert_eq!(client.report(&id).processing_since.is_some(), processes);
    }
}

#[test]
fn a_fault_can_thin_an_answer() {
    let client = Client::new();
    let id = client.running("v1");
    client.inject(Fault::on("GET", &id, Effect::PatchAnswer(json!({ "environment": null }))));
    let [thin, whole] = [(); 2].map(|()| client.describe(&id));
    assert_eq!(thin["id"], id);
    assert!(thin.get("environment").is_none() && whole.get("environment").is_some());
}
