use std::time::Duration;

use super::{assert_has, labels_with_secrets, write_sources};
use crate::support::*;

/// Metrics and errors are judged by the emulator's clock, so it stands still while the CLI runs.
fn still_world() -> World {
    let world = World::new();
    world.freeze();
    world.configure(|config| config.missing_samples = 0.0);
    world
}

fn read(world: &World, sources: &[(&str, &str)]) -> Run {
    write_sources(world, "dataflow_job", sources).apply()
}

fn found(world: &World, label: &str) -> Value {
    world.attributes(&format!("data.dataflow_job.{label}"))
}

fn messages(job: &Value) -> Vec<&str> {
    job["recent_errors"].as_array().unwrap().iter().map(|error| error["message"].as_str().unwrap()).collect()
}

#[test]
fn a_job_is_described_alike_by_name_and_by_id() {
    let world = still_world();
    let traits = json!({
        "watermarkLagSeconds": 42, "backlogBytes": 4000, "backlogElements": 40,
        "sdkVersion": "2.50.0", "sdkSupportStatus": "DEPRECATED",
    });
    world.template_with(Kind::Flex, "busy", traits);
    let environment = json!({
        "additionalExperiments": ["streaming_mode_at_least_once"],
        "enableStreamingEngine": true,
        "additionalUserLabels": { "team": "data" },
    });
    let inputs = json!({ "environment": environment, "parameters": { "table": "a-private-table" } });
    let job = world.outside_job(NAME, &template(Kind::Flex, "busy"), inputs);
    world.outside_job("plain", CLASSIC, json!({ "region": "europe-west4" }));

    let by_id = format!("job_id = \"{}\"", job.id);
    let plain = "name = \" plain \"\nregion = \"Europe-West4\"\nproject = \"projects/example-project\"";
    read(&world, &[("by_name", r#"name = "orders""#), ("by_id", &by_id), ("plain", plain)]).ok().never_says("Warning");

    let url = format!("https://console.cloud.google.com/dataflow/jobs/{REGION}/{}?project={PROJECT}", job.id);
    let expected = json!({
        "id": job.id, "job_id": job.id, "name": NAME, "project": PROJECT, "region": REGION, "console_url": url,
        "state": "JOB_STATE_RUNNING", "type": "JOB_TYPE_STREAMING", "labels": { "team": "data" },
        "streaming_mode": "at_least_once", "streaming_engine": true,
        "sdk_version": "2.50.0", "sdk_support_status": "DEPRECATED",
        "watermark_age_seconds": 42, "backlog_bytes": 4000, "backlog_elements": 40,
        "recent_error_count": 0, "recent_errors": [],
    });
    assert_has(&found(&world, "by_name"), expected);
    assert_eq!(found(&world, "by_name"), found(&world, "by_id"));
    let expected = json!({ "streaming_mode": "exactly_once", "streaming_engine": false, "backlog_bytes": 0 });
    assert_has(&found(&world, "plain"), expected);
    assert!(!world.read_file("terraform.tfstate").contains("a-private-table"));
    assert_eq!(world.changes().len(), 0);
}

#[test]
fn a_name_means_the_running_job_then_an_active_one_then_the_newest() {
    let world = still_world();
    let launch = |name| world.outside_job(name, FLEX, json!({})).id;
    let failing_update = || Act::Update(json!({ "template": template(Kind::Flex, "incompatible") }));

    let running = launch("running");
    let dead = world.outside(&running, failing_update()).id;
    let draining = world.outside_job("draining", &template(Kind::Flex, "never-drains"), json!({})).id;
    world.outside(&draining, failing_update());
    world.outside(&launch("ended"), Act::Cancel);
    world.outside(&draining, Act::Drain);
    world.settle();
    let ended = launch("ended");
    world.outside(&ended, Act::Fail("out of memory".into()));
    let updating = launch("updating");
    world.outside(&updating, Act::Update(json!({})));
    assert_eq!(world.report(&dead).state, State::Failed);

    let expected = [("running", running), ("draining", draining), ("ended", ended), ("updating", updating)];
    let bodies = expected.each_ref().map(|(name, _)| (*name, format!("name = \"{name}\"")));
    read(&world, &bodies.each_ref().map(|(name, body)| (*name, body.as_str()))).ok();
    for (name, id) in expected {
        assert_eq!(found(&world, name)["job_id"], id, "{name}");
    }
}

#[test]
fn metrics_that_are_missing_late_or_of_an_ended_job_are_null() {
    let world = still_world();
    world.template_with(Kind::Flex, "silent", json!({ "noMetrics": true }));
    world.outside_job("silent", &template(Kind::Flex, "silent"), json!({}));
    world.outside_job("batch", &template(Kind::Flex, "batch"), json!({}));
    world.outside_job("late", FLEX, json!({}));
    let ended = world.outside_job("ended", FLEX, json!({}));
    world.outside(&ended.id, Act::Fail("out of memory".into()));
    let absent =
        json!({ "watermark_age_seconds": null, "backlog_bytes": null, "backlog_elements": null, "metrics_time": null });

    let sources = [("silent", r#"name = "silent""#), ("batch", r#"name = "batch""#), ("ended", r#"name = "ended""#)];
    read(&world, &sources).ok().never_says("Warning");
    for (label, _) in sources {
        assert_has(&found(&world, label), absent.clone());
    }
    assert_has(&found(&world, "batch"), json!({ "type": "JOB_TYPE_BATCH", "streaming_mode": null }));

    world.configure(|config| config.durations.metric_delay = 1000.0);
    read(&world, &[("late", r#"name = "late""#)]).ok();
    assert_has(&found(&world, "late"), absent);
}

#[test]
fn an_optional_read_that_fails_is_a_warning() {
    let world = still_world();
    world.outside_job(NAME, FLEX, json!({}));
    world.configure(|config| {
        config.access.denied = vec!["monitoring.timeSeries.list".into(), "dataflow.messages.list".into()];
    });
    world.inject(Fault::on("GET", "/jobs/", Effect::refuse(400, "No graph.")).query("DESCRIPTION").always());

    let run = read(&world, &[("it", r#"name = "orders""#)]);
    run.ok().says("The job's settings could not be read").says("No graph.");
    run.says("permission monitoring.timeSeries.list").says("permission dataflow.messages.list");
    let expected = json!({
        "state": "JOB_STATE_RUNNING", "sdk_support_status": "SUPPORTED", "streaming_mode": null,
        "streaming_engine": null, "recent_errors": null, "recent_error_count": null, "watermark_age_seconds": null,
    });
    assert_has(&found(&world, "it"), expected);
}

#[test]
fn the_optional_reads_do_not_wait_for_each_other() {
    let world = still_world();
    world.outside_job(NAME, FLEX, json!({}));
    let hang = || Effect::HangBefore { seconds: None };
    world.inject(Fault::on("GET", "/jobs/", hang()).query("DESCRIPTION"));
    world.inject(Fault::on("GET", "/messages", hang()));
    world.inject(Fault::on("GET", "/timeSeries", hang()).times(3));
    let plan = write_sources(&world, "dataflow_job", &[("it", r#"name = "orders""#)]).spawn(&["plan"]);
    world.wait_for_faults();
    plan.interrupt().says("Stopped while reading job");
}

#[test]
fn recent_errors_are_the_newest_within_the_window() {
    let world = still_world();
    let ids = ["few", "hundreds", "thousands", "burst"].map(|name| world.outside_job(name, FLEX, json!({})).id);
    let log = |id: &str, count: usize, gap: u64| {
        for number in 1..=count {
            world.act(id, Act::LogError(format!("error {number}"))).unwrap();
            world.advance(Duration::from_millis(gap));
        }
    };
    log(&ids[0], 3, 1);
    world.skip("2h");
    log(&ids[0], 2, 1);
    log(&ids[1], 450, 10);
    log(&ids[3], 300, 0);
    world.skip("1s");
    log(&ids[3], 2, 1);
    log(&ids[2], 2500, 10);
    world.skip("20m");

    let sources = [
        ("few", r#"name = "few""#),
        ("wide", "name = \"few\"\nerror_window = \"1d\""),
        ("hundreds", r#"name = "hundreds""#),
        ("thousands", r#"name = "thousands""#),
        ("narrow", "name = \"thousands\"\nerror_window = \"15m\""),
        ("burst", r#"name = "burst""#),
    ];
    read(&world, &sources).ok();
    let last_ten = |last: usize| (last - 9..=last).rev().map(|number| format!("error {number}")).collect::<Vec<_>>();
    assert_eq!(messages(&found(&world, "few")), ["error 2", "error 1"]);
    assert_eq!(messages(&found(&world, "hundreds")), last_ten(450));
    assert_eq!(messages(&found(&world, "thousands")), last_ten(2500));
    assert_eq!(messages(&found(&world, "burst"))[..2], ["error 2", "error 1"]);
    for (label, count) in [("few", 2), ("wide", 5), ("hundreds", 450), ("thousands", 1000), ("narrow", 0)] {
        assert_eq!(found(&world, label)["recent_error_count"], count, "{label}");
    }
    assert!(world.requests_to("GET", &format!("{}/messages", ids[2])).len() < 25);
}

#[test]
fn messages_that_may_quote_secrets_stay_out_of_state() {
    let world = still_world();
    world.template_with(Kind::Flex, "echoes", json!({ "echoParameters": true, "errorMessages": ["cannot connect"] }));
    let path = template(Kind::Flex, "echoes");
    let environment = json!({ "additionalUserLabels": labels_with_secrets() });
    world.outside_job("ours", &path, json!({ "environment": environment, "parameters": { "login": "hunter2-a" } }));
    let sample =
        SampleTemplate::flex().go().traits(json!({ "echoParameters": true, "errorMessages": ["cannot connect"] }));
    world.put_template(&template(Kind::Flex, "go"), &sample);
    world.outside_job("theirs", &template(Kind::Flex, "go"), json!({ "parameters": { "login": "hunter2-b" } }));
    let (project, region, name) = (PROJECT.into(), REGION.into(), "queued".into());
    let launch = OutsideLaunch { project, region, name, template: path, ..OutsideLaunch::default() };
    world.outside(&world.launch_outside(launch).unwrap().id, Act::LogError("hunter2-c".into()));

    let sources = [("ours", r#"name = "ours""#), ("theirs", r#"name = "theirs""#), ("queued", r#"name = "queued""#)];
    read(&world, &sources).ok().never_says("hunter2");
    let expected = json!({ "recent_errors": null, "recent_error_count": 1, "labels": { "team": "data" } });
    assert_has(&found(&world, "ours"), expected);
    assert_has(&found(&world, "queued"), json!({ "recent_errors": null, "recent_error_count": 1, "type": null }));
    assert!(messages(&found(&world, "theirs"))[0].contains("cannot connect"));
    assert!(!world.read_file("terraform.tfstate").contains("hunter2"));
}

#[test]
fn a_job_that_does_not_exist_is_an_error() {
    let world = still_world();
    world.outside_job(NAME, FLEX, json!({}));
    let run = read(&world, &[("name", r#"name = "ordres""#), ("id", r#"job_id = "2026-01-01_00_00_00-1""#)]);
    run.failed().says("has no job named `ordres` in us-central1").says("Did you mean `orders`?");
    run.says("has no job with the id 2026-01-01_00_00_00-1");
}

#[test]
fn a_metric_that_the_project_has_never_written_hides_no_other() {
    let world = still_world();
    world.outside_job(NAME, FLEX, json!({}));
    let unknown = Effect::refuse(404, "Cannot find metric(s) that match type.");
    world.inject(Fault::on("GET", "timeSeries", unknown).query("backlog_elements").always());
    read(&world, &[("job", r#"name = "orders""#)]).ok().never_says("Warning");
    let job = found(&world, "job");
    assert!(job["watermark_age_seconds"].is_number() && job["backlog_elements"].is_null(), "{job}");
}
