//! `dataflow_snapshot`.

use crate::support::*;

const SNAPSHOT: &str = "dataflow_snapshot.it";

/// A world with a running job that reads a subscription.
fn with_job() -> (World, String) {
    let world = World::new();
    let id = world.outside_job(NAME, FLEX, json!({ "parameters": { "input": SUBSCRIPTION } })).id;
    (world, id)
}

fn block(label: &str, job_id: &str, body: &str) -> String {
    format!("resource \"dataflow_snapshot\" \"{label}\" {{\njob_id = \"{job_id}\"\n{body}\n}}\n")
}

fn write<'a>(world: &'a World, job_id: &str, body: &str) -> &'a World {
    world.write(&block("it", job_id, body))
}

/// Asserts that one snapshot exists, and that state holds its id.
#[track_caller]
fn tracked(world: &World) -> Value {
    let mut snapshots = world.dataflow_snapshots();
    assert_eq!(snapshots.len(), 1, "{snapshots:?}");
    assert_eq!(world.attributes(SNAPSHOT)["id"], snapshots[0]["id"]);
    snapshots.remove(0)
}

/// Calls the service as someone else.
fn call(world: &World, method: &str, path: &str, body: Value) -> Value {
    let uri = format!("/v1b3/projects/{PROJECT}/locations/{REGION}/{path}");
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let request = http::Request::builder().method(method).uri(uri).body(body.into()).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let response = runtime.block_on(world.handle(request)).unwrap();
    assert_eq!(response.status(), 200, "{response:?}");
    serde_json::from_slice(response.body()).unwrap()
}

fn take_outside(world: &World, job_id: &str, request: Value) -> String {
    call(world, "POST", &format!("jobs/{job_id}:snapshot"), request)["id"].as_str().unwrap().to_owned()
}

#[test]
fn the_example_is_taken_kept_through_a_new_job_and_deleted() {
    let (world, job) = with_job();
    world.write(include_str!("../../examples/resources/dataflow_snapshot/resource.tf")).apply().ok();
    let (state, taken) = (world.attributes("dataflow_snapshot.before_migration"), &world.dataflow_snapshots()[0]);
    assert_eq!([&taken["state"], &taken["ttl"], &taken["sourceJobId"]], ["READY", "1209600s", &job]);
    assert_eq!(
        [&state["state"], &state["ttl"], &state["project"], &state["region"]],
        ["READY", "14d", PROJECT, REGION]
    );
    assert_eq!([&state["id"], &state["description"]], [&taken["id"], &taken["description"]]);
    assert_eq!(state["pubsub_snapshots"][0]["topic"], TOPIC);
    assert_eq!(state["disk_size_bytes"], 1 << 20);

    world.outside(&job, Act::Update(json!({})));
    world.settle();
    world.plan().is_empty();
    world.destroy().ok();
    assert_eq!(world.dataflow_snapshots().len(), 0);
    world.only_job();
}

#[test]
fn only_a_new_meaning_takes_a_new_snapshot() {
    let (world, job) = with_job();
    write(&world, &job, "ttl = \"36h\"\ndescription = \"first\"").apply().ok();
    let first = tracked(&world);

    let respelt = "ttl = \"1.5D\"\nregion = \" US-Central1\"\nproject = \"\"\nsnapshot_sources = false";
    write(&world, &format!(" {job} "), respelt).plan().is_empty();
    write(&world, &job, "timeouts { create = \"5m\" }").apply().ok().says("0 added, 1 changed, 0 destroyed");
    assert_eq!(tracked(&world), first);

    write(&world, &job, r#"ttl = "2d""#).apply().ok().says("1 added, 0 changed, 1 destroyed");
    assert_eq!(tracked(&world)["ttl"], "172800s");
    let plan = write(&world, "another", "snapshot_sources = true\ndescription = \"b\"\nregion = \"us-east1\"").plan();
    assert_eq!(plan.has_changes().text().matches("forces replacement").count(), 4, "{:?}", *plan);
}

#[test]
fn expiry_and_outside_deletion_are_drift() {
    let (world, job) = with_job();
    write(&world, &job, "").apply().ok();
    assert_eq!(world.attributes(SNAPSHOT)["ttl"], "168h");
    world.skip("7d");
    world.apply().ok().says("The snapshot has expired").says("1 added, 0 changed, 0 destroyed");

    let id = tracked(&world)["id"].as_str().unwrap().to_owned();
    call(&world, "DELETE", &format!("snapshots/{id}"), Value::Null);
    world.plan().has_changes().says(&format!("Snapshot {id} was deleted outside Terraform")).says("1 to add");
    world.run(&["destroy", "-auto-approve", "-refresh=false"]).ok();
}

#[test]
fn every_form_of_import_id_gives_an_empty_plan() {
    let (world, job) = with_job();
    let sourceless = world.outside_job("other", FLEX, json!({})).id;
    let cases = [
        (String::new(), &job, json!({}), ""),
        (format!("{PROJECT}/{REGION}/"), &job, json!({ "ttl": "86400s" }), r#"ttl = "1d""#),
        (
            format!("projects/{PROJECT}/locations/{REGION}/snapshots/"),
            &job,
            json!({ "description": "kept", "snapshotSources": true }),
            "description = \"kept\"\nsnapshot_sources = true\nttl = \"7d\"",
        ),
        (format!(" {REGION}/"), &sourceless, json!({ "snapshotSources": true }), "snapshot_sources = true"),
    ];
    let mut config = String::new();
    for (n, (prefix, job, request, body)) in cases.into_iter().enumerate() {
        let id = take_outside(&world, job, request);
        world.settle();
        config += &block(&format!("n{n}"), job, body);
        config += &format!("import {{\nto = dataflow_snapshot.n{n}\nid = \"{prefix}{id}\"\n}}\n");
    }
    world.write(&config).apply().ok().says("4 imported, 0 added, 0 changed, 0 destroyed");
    world.provider(r#"region = "europe-west4""#).plan().is_empty();
}

#[test]
fn an_import_of_nothing_says_why() {
    let (world, job) = with_job();
    let id = take_outside(&world, &job, json!({}));
    let cases = [
        (
            "absent".to_owned(),
            "Dataflow has no snapshot projects/example-project/locations/us-central1/snapshots/absent",
        ),
        ("a/b/c/d".to_owned(), "\"a/b/c/d\" does not name a snapshot"),
        (format!("{PROJECT}/us-central1-f/{id}"), "is a zone, not a region"),
        (format!("{PROJECT}/us-west9/{id}"), "it answered for us-central1"),
    ];
    let blocks = cases.iter().enumerate().map(|(n, (id, _))| {
        block(&format!("n{n}"), &job, "") + &format!("import {{\nto = dataflow_snapshot.n{n}\nid = \"{id}\"\n}}\n")
    });
    let plan = world.provider(r#"extra_regions = ["us-west9"]"#).write(&blocks.collect::<String>()).plan();
    for (_, phrase) in cases {
        plan.failed().says(phrase);
    }
}

#[test]
fn unknown_values_give_a_consistent_plan() {
    let (world, job) = with_job();
    let config = |ttl: &str, run: u8| {
        format!(
            r#"resource "terraform_data" "late" {{
                 input = {{ job = "{job}", ttl = "{ttl}", region = "{REGION}", sources = true, wait = "9h", run = {run} }}
               }}
               resource "dataflow_snapshot" "it" {{
                 job_id           = terraform_data.late.output.job
                 ttl              = terraform_data.late.output.ttl
                 region           = terraform_data.late.output.region
                 snapshot_sources = terraform_data.late.output.sources
                 description      = terraform_data.late.output.run == 1 ? null : "second"
                 project          = terraform_data.late.output.run == 1 ? null : "{PROJECT}"
                 timeouts {{ create = terraform_data.late.output.wait }}
               }}"#
        )
    };
    world.write(&config("1d", 1)).apply().ok();
    let first = tracked(&world);
    world.write(&config("24h", 2)).apply().ok();
    assert_ne!(tracked(&world)["id"], first["id"]);
    world.plan().is_empty();
}

#[test]
fn a_provider_whose_project_is_unknown_in_the_plan_supplies_it_in_the_apply() {
    let (world, job) = with_job();
    world.write_file("late.tf", &format!("resource \"terraform_data\" \"late\" {{ input = \"{PROJECT}\" }}"));
    write(world.provider("project = terraform_data.late.output"), &job, "").apply().ok();
    assert_eq!(world.attributes(SNAPSHOT)["project"], PROJECT);
}

#[test]
fn a_failed_snapshot_stays_in_state_until_it_is_replaced() {
    let (world, job) = with_job();
    world.outside(&job, Act::Traits(json!({ "snapshotsFail": true })));
    write(&world, &job, "").apply().failed().says("ended as FAILED");
    tracked(&world);

    world.outside(&job, Act::Traits(json!({ "snapshotsFail": false })));
    world.run(&["untaint", SNAPSHOT]).ok();
    world.apply().ok().says("1 added, 0 changed, 1 destroyed");
    assert_eq!(tracked(&world)["state"], "READY");
}

#[test]
fn a_timeout_keeps_the_id_and_the_snapshot_can_be_kept() {
    let (world, job) = with_job();
    world.freeze();
    let run = write(&world, &job, "timeouts { create = \"3s\" }").apply();
    run.failed().says("The timeout of 3s passed while waiting for snapshot").says("untaint");
    assert_eq!(tracked(&world)["state"], "PENDING");

    world.settle();
    world.run(&["untaint", SNAPSHOT]).ok();
    world.apply().ok().says("0 added, 0 changed, 0 destroyed");
    assert_eq!(world.attributes(SNAPSHOT)["state"], "READY");
}

#[test]
fn ctrl_c_keeps_the_id_even_before_the_answer_has_come() {
    for method_and_path in [("GET", "/snapshots/"), ("POST", ":snapshot")] {
        let (world, job) = with_job();
        world.freeze();
        world.inject(Fault::on(method_and_path.0, method_and_path.1, Effect::HangAfter { seconds: None }));
        let apply = write(&world, &job, "").spawn_apply();
        world.wait_for_faults();
        apply.interrupt().failed().says("Stopped while waiting for snapshot");
        tracked(&world);
    }
}

#[test]
fn an_unclear_answer_never_doubles_the_snapshot() {
    for effect in [Effect::LoseAnswer, Effect::act_then_fail(503), Effect::LoseRequest] {
        let (world, job) = with_job();
        world.inject(Fault::on("POST", ":snapshot", effect));
        write(&world, &job, "").apply().ok();
        assert_eq!(tracked(&world)["state"], "READY");
    }
}

#[test]
fn snapshots_of_one_job_take_turns() {
    let (world, job) = with_job();
    world.freeze();
    let apply = write(&world, &job, "count = 3").spawn_apply();
    world.wait_until("each has asked", |world| world.requests_to("POST", ":snapshot").len() >= 3);
    world.thaw();
    apply.wait().ok().says("3 added");
    assert_eq!(world.dataflow_snapshots().iter().filter(|snapshot| snapshot["state"] == "READY").count(), 3);
}

#[test]
fn a_refusal_is_reported_in_the_services_words_and_saves_nothing() {
    let (world, job) = with_job();
    let ended = world.outside_job("ended", FLEX, json!({})).id;
    world.outside(&ended, Act::Cancel);
    let blocks = [block("a", &ended, ""), block("b", "absent", ""), block("c", &job, r#"region = "us-west9""#)];
    let run = world.provider(r#"extra_regions = ["us-west9"]"#).write(&blocks.concat()).apply();
    run.failed().says("it is not a running streaming job").says("has no job with the id absent");
    run.says("it answered for us-central1");
    assert_eq!(world.changes().len(), 1);
    assert!(["a", "b", "c"].iter().all(|label| world.instances(&format!("dataflow_snapshot.{label}")).is_empty()));
}

#[test]
fn a_refused_read_or_delete_keeps_the_snapshot_in_state() {
    let (world, job) = with_job();
    write(&world, &job, "").apply().ok();
    for permission in ["dataflow.snapshots.get", "dataflow.snapshots.delete"] {
        world.configure(|config| config.access.denied = vec![permission.into()]);
        world.destroy().failed().says(&format!("needs the permission {permission}"));
        tracked(&world);
    }
}

#[test]
fn bad_arguments_are_refused_by_validate() {
    let cases = [
        (" ", "", "`job_id` is empty"),
        ("../jobs", "", "is not an id"),
        ("1", r#"ttl = "31d""#, "Keep a snapshot for `1s` to `30d`"),
        ("1", "ttl = 3600", "has no unit"),
        ("1", r#"region = "us-central1-f""#, "is a zone, not a region"),
        ("1", r#"timeouts { create = "0s" }"#, "leaves no time"),
        ("1", r#"timeouts { delete = "-1m" }"#, "is negative"),
    ];
    let blocks = cases.iter().enumerate().map(|(n, (job, body, _))| block(&format!("n{n}"), job, body));
    let run = World::new().write(&blocks.collect::<String>()).validate();
    for (_, _, phrase) in cases {
        run.failed().says(phrase);
    }
}
