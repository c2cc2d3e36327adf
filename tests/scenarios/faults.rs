//! The service fails, refuses or answers unclearly, and state still tells what runs.

use crate::support::*;

const TIMED_OUT_READ: &str = "Calling GetObjectMetadata failed: RPC::DEADLINE_EXCEEDED";

fn table(name: &str) -> String {
    format!("parameters = {{ table = \"{name}\" }}")
}

fn running(kind: Kind, body: &str) -> (World, String) {
    let world = World::new();
    world.job(kind, body).apply().ok();
    let id = world.job_id();
    (world, id)
}

fn deny(world: &World, permission: &str) {
    world.configure(|config| config.access.denied = vec![permission.to_owned()]);
}

fn each_change_launches_one_job(kind: Kind, effect: Effect) {
    let world = World::new();
    world.configure(|config| config.alternatives.list_freshness = alternatives::ListFreshness::Late);
    for (launched, name) in [(1, "first"), (2, "second")] {
        world.inject(Fault::on_launch(effect.clone()));
        world.job(kind, &table(name)).apply().ok();
        assert!(world.faults().is_empty());
        assert_eq!(world.jobs().len(), launched);
        assert_eq!(world.tracked_job().launch.parameters["table"], name);
    }
    world.plan().is_empty();
}

#[test]
fn a_launch_whose_answer_is_lost_makes_one_job() {
    for kind in KINDS {
        each_change_launches_one_job(kind, Effect::LoseAnswer);
    }
}

#[test]
fn a_launch_that_acts_and_then_fails_makes_one_job() {
    each_change_launches_one_job(Kind::Flex, Effect::act_then_fail(503));
}

#[test]
fn a_launch_that_never_arrives_is_sent_again() {
    each_change_launches_one_job(Kind::Classic, Effect::LoseRequest);
}

#[test]
fn a_job_that_starts_although_its_launch_was_refused_is_tracked() {
    let world = World::new();
    world.inject(Fault::on_launch(Effect::act_then_fail(400)));
    world.job(Kind::Flex, "").apply().ok();
    world.tracked_job();
    assert_eq!(world.launch_requests().len(), 1);
}

#[test]
fn a_first_job_that_fails_to_start_fails_the_apply_in_the_services_words() {
    for kind in KINDS {
        let world = World::new();
        world.template_with(kind, "v1", json!({ "failsToLaunch": true, "failureMessage": "No such table: sales." }));
        let run = world.job(kind, "").apply();
        let link = format!("https://console.cloud.google.com/dataflow/jobs/{REGION}/{}", world.jobs()[0].id);
        run.failed().says("No such table: sales.").says(&link).says("Nothing of this pipeline is running");
        assert!(world.instances(ADDRESS).is_empty());
    }
}

#[test]
fn a_failed_update_keeps_the_old_job_and_values_and_is_offered_again() {
    let cases =
        [(Kind::Flex, "fails-to-launch", "Dataflow says"), (Kind::Classic, "incompatible", "is not compatible")];
    for (kind, bad, words) in cases {
        let (world, old) = running(kind, &table("first"));
        let before = world.attributes(ADDRESS);
        let run = world.job_from(kind, bad, &table("second")).apply();
        run.failed().says(words).says(&format!("dataflow/jobs/{REGION}/{}", world.jobs()[1].id));
        run.says(&format!("Job {old} (orders) is running"));
        assert_eq!(world.states(), [State::Running, State::Failed]);
        assert_eq!(world.attributes(ADDRESS), before);
        world.plan().has_action("in_place");
        world.job(kind, &table("first")).plan().is_empty();
    }
}

#[test]
fn a_refused_update_keeps_the_old_values() {
    let (world, _) = running(Kind::Flex, &table("first"));
    world.inject(Fault::on_launch(Effect::refuse(400, "The organisation's policy forbids this.")));
    world.job(Kind::Flex, &table("second")).apply().failed().says("The organisation's policy forbids this.");
    assert_eq!(world.attribute("parameters"), json!({ "table": "first" }));
    world.roll_out("in_place");
    assert_eq!(world.tracked_job().launch.parameters["table"], "second");
}

#[test]
fn a_live_job_stays_in_state_whichever_view_answers_404() {
    let world = World::new();
    let missing = || Fault::on("GET", "/jobs/", Effect::refuse(404, TIMED_OUT_READ));
    world.inject(missing().skip(1).times(6));
    world.inject(missing().query("DESCRIPTION").always());
    world.job(Kind::Flex, "").apply().ok();
    let id = world.tracked_job().id;

    world.inject(missing().query("SUMMARY").times(2));
    world.plan().is_empty();
    world.inject(missing().always());
    world.apply().failed().says("DEADLINE_EXCEEDED");
    world.clear_faults();
    world.plan().is_empty();
    assert_eq!((world.job_id(), world.jobs().len()), (id, 1));
    assert!(world.requests().iter().all(|request| !request.query.contains("JOB_VIEW_ALL")));
}

#[test]
fn sparse_answers_are_neither_errors_nor_drift() {
    let body = r#"max_workers            = 5
                  machine_type           = "e2-small"
                  labels                 = { team = "data" }
                  parameters             = { table = "sales" }
                  additional_experiments = ["use_runner_v2"]"#;
    let (world, id) = running(Kind::Classic, body);
    // Only a job that the provider has not seen yet is read in full.
    let new = world.outside(&id, Act::Update(json!({}))).id;
    world.settle();
    let omissions = [
        (&new, json!({ "environment": null, "pipelineDescription": null, "jobMetadata": null, "type": null })),
        (&new, json!({ "environment": { "workerPools": [] }, "pipelineDescription": null, "labels": null })),
        (&new, json!({ "environment": { "sdkPipelineOptions": null, "workerPools": [{}] } })),
        (&id, json!({ "environment": { "workerPools": null }, "pipelineDescription": null })),
    ];
    for (job, omission) in omissions {
        world.inject(Fault::on("GET", job, Effect::PatchAnswer(omission)).query("DESCRIPTION").always());
        world.plan().is_empty().never_says("Warning");
        world.clear_faults();
    }

    // Drift that a sparse answer hid shows once an answer is whole.
    world.outside(&new, Act::Update(json!({ "parameters": { "table": "returns" } })));
    world.settle();
    let bare = json!({ "environment": null, "pipelineDescription": null, "currentStateTime": null, "location": null });
    world.inject(Fault::on("GET", "/jobs/", Effect::PatchAnswer(bare)).always());
    world.apply().ok().says("0 changed");
    world.clear_faults();
    world.plan().has_action("in_place").says("It differs in `parameters.table`.");
}

#[test]
fn a_denied_request_is_reported_at_once_with_its_permission() {
    let world = World::new();
    let sized =
        |workers: u32| world.job(Kind::Flex, &format!("enable_streaming_engine = true\nmax_workers = {workers}"));
    deny(&world, "dataflow.jobs.create");
    sized(3).apply().failed().says("Permission denied").says("dataflow.jobs.create");
    assert_eq!(world.launch_requests().len(), 1);
    assert!(world.instances(ADDRESS).is_empty());

    deny(&world, "dataflow.jobs.updateContents");
    world.apply().ok();
    sized(4).apply().failed().says("dataflow.jobs.updateContents");
    assert_eq!(world.attribute("max_workers"), 3);

    // The service does not always say which permission it wants.
    world.clear_requests();
    world.inject(Fault::on("PUT", "/jobs/", Effect::refuse(403, "The caller does not have permission")).always());
    world.destroy().failed().says("The caller does not have permission").says("dataflow.jobs.cancel");
    assert_eq!(world.changes().len(), 1);

    deny(&world, "dataflow.jobs.get");
    world.plan().failed().says("dataflow.jobs.get");
    world.tracked_job();
}

#[test]
fn a_refused_drain_fails_at_once_and_one_that_is_not_yet_ready_is_asked_again() {
    let (world, id) = running(Kind::Classic, "");
    let refuse = |words| Fault::on("PUT", "/jobs/", Effect::refuse(400, words));
    world.inject(refuse("Only streaming workflows can be drained."));
    world.destroy().failed().says("Only streaming workflows can be drained.");
    assert_eq!((world.tracked_job().id, world.requests_to("PUT", "/jobs/").len()), (id, 1));

    world.inject(refuse("Job is not yet ready for canceling. Please retry in a few minutes.").times(3));
    world.destroy().ok();
    assert_eq!(world.states(), [State::Drained]);
}

#[test]
fn a_drain_past_its_deadline_fails_with_the_job_draining_and_in_state() {
    let world = World::new();
    world.job_from(Kind::Flex, "never-drains", "timeouts {\ndelete = \"1s\"\n}").apply().ok();
    let id = world.job_id();
    // On a busy machine the deadline can pass before the drain is asked for.
    world.wait_until("the drain outlasts its deadline", |world| {
        world
            .destroy()
            .failed()
            .says("The timeout of 1s passed")
            .says("Run the same command again")
            .text()
            .contains("(orders) is draining")
    });
    assert_eq!(world.states(), [State::Draining]);
    assert_eq!((world.job_id(), world.attribute("state")), (id.clone(), json!("JOB_STATE_DRAINING")));
    assert!(!world.report(&id).stop_requests.contains(&"cancel"));
}

#[test]
fn a_destroy_ends_when_the_job_vanishes_during_its_drain() {
    let world = World::new();
    world.job_from(Kind::Flex, "never-drains", "").apply().ok();
    let destroy = world.spawn(&["destroy", "-auto-approve"]);
    world.outside(&world.wait_for_job(0, State::Draining).id, Act::Expire);
    destroy.wait().ok();
    assert!(world.instances(ADDRESS).is_empty());
}

#[test]
fn an_outage_or_a_spent_quota_during_a_rollout_is_waited_out() {
    let world = World::new();
    world.inject(Fault::on_launch(Effect::refuse(429, "Quota exceeded.")).times(2));
    world.inject(Fault::on("GET", "/jobs/", Effect::refuse(503, "Unavailable.")).skip(1).times(2));
    world.inject(Fault::on("GET", "/jobs/", Effect::LoseRequest).skip(3));
    world.job(Kind::Flex, "").apply().ok();
    world.tracked_job();
    assert_eq!((world.jobs().len(), world.faults().len()), (1, 0));
}

/// Leaves the old job running and its update pending, after an apply that timed out. Returns the new job's id.
fn late_update(world: &World) -> String {
    world.configure(|config| config.durations.pending = 86_400.0 * 7.0);
    world.job(Kind::Classic, &format!("{}\ntimeouts {{\nupdate = \"1s\"\n}}", table("second")));
    world.wait_until("the update outlasts its deadline", |world| {
        world.apply().failed().says("Timed out").text().contains("is starting, to replace it")
    });
    let new = world.jobs()[1].id.clone();
    assert_eq!(world.attribute("other_job_ids"), json!([new]));
    assert_eq!(world.attribute("parameters"), json!({ "table": "first" }));
    new
}

#[test]
fn an_update_that_starts_after_its_apply_gave_up_is_settled_by_a_refresh() {
    let (world, old) = running(Kind::Classic, &table("first"));
    let new = late_update(&world);
    assert_eq!(world.job_id(), old);
    world.skip("8d");
    world.plan().is_empty().never_says("Warning");
    world.apply_with(&["-refresh-only"]).ok();
    assert_eq!(world.tracked_job().id, new);
    assert_eq!(world.attribute("parameters"), json!({ "table": "second" }));
    assert_eq!((world.attribute("other_job_ids"), world.jobs().len()), (json!([]), 2));
}

#[test]
fn an_update_that_fails_after_its_apply_gave_up_is_offered_again() {
    let (world, old) = running(Kind::Classic, &table("first"));
    world.outside(&late_update(&world), Act::Fail("No workers.".into()));
    world.apply_with(&["-refresh-only"]).ok();
    assert_eq!(world.tracked_job().id, old);
    assert_eq!(world.attribute("parameters"), json!({ "table": "first" }));
    assert_eq!(world.attribute("other_job_ids"), json!([]));
    world.plan().has_action("in_place");
}

#[test]
fn an_update_whose_new_job_is_cancelled_while_it_starts_is_a_failure() {
    let (world, old) = running(Kind::Flex, &table("first"));
    world.freeze();
    let apply = world.job(Kind::Flex, &table("second")).spawn_apply();
    world.configure(|config| config.alternatives.stop_while_starting = alternatives::StopWhileStarting::Accepted);
    world.outside(&world.wait_for_job(1, State::Queued).id, Act::Cancel);
    world.settle();
    apply.wait().failed().says("The new job of orders did not start");
    assert_eq!((world.tracked_job().id, world.attribute("parameters")), (old, json!({ "table": "first" })));
}

#[test]
fn a_create_past_its_deadline_keeps_its_job_and_says_how_to_go_on_with_it() {
    let world = World::new();
    world.freeze();
    world.job(Kind::Flex, "timeouts {\ncreate = \"1s\"\n}");
    world.wait_until("the start outlasts its deadline", |world| {
        world.apply().failed().says("Timed out").text().contains("run `terraform untaint` first")
    });
    world.settle();
    world.run(&["untaint", ADDRESS]).ok();
    world.apply().ok();
    world.tracked_job();
    assert_eq!(world.jobs().len(), 1);
}

#[test]
fn a_name_that_someone_else_holds_is_an_error_with_the_id_and_the_import_block() {
    let world = World::new();
    let theirs = world.outside_job(NAME, FLEX, json!({}));
    let run = world.job(Kind::Flex, "").apply();
    run.failed().says("The name orders is taken").says("import {");
    run.says(&format!("id = \"{PROJECT}/{REGION}/{}\"", theirs.id));
    assert!(world.changes().is_empty() && world.instances(ADDRESS).is_empty());
}

#[test]
fn an_upsert_updates_the_holder_so_that_state_has_what_runs() {
    let world = World::new();
    world.outside_job(NAME, FLEX, json!({ "parameters": { "table": "theirs" } }));
    world.job(Kind::Flex, &format!("{}\ncreate_ignore_already_exists = true", table("ours"))).apply().ok();
    assert_eq!(world.tracked_job().launch.parameters["table"], "ours");
    assert_eq!(world.states(), [State::Updated, State::Running]);
}

#[test]
fn a_change_to_a_draining_job_waits_for_its_name_and_launches_afresh() {
    let world = World::new();
    let body = |name| format!("{}\nskip_wait_on_job_termination = true", table(name));
    world.job_from(Kind::Flex, "never-drains", &body("first")).apply().ok();
    let old = world.outside(&world.job_id(), Act::Drain).id;
    let plan = world.job(Kind::Flex, &body("second")).plan();
    plan.has_action("create");
    world.clear_requests();
    let apply = plan.spawn_apply();
    world.wait_until("the apply watches the old job", |world| world.requests_to("GET", &old).len() > 5);
    assert!(world.changes().is_empty());
    world.outside(&old, Act::FinishDrain);
    apply.wait().ok();
    assert_eq!((world.tracked_job().role, world.launch_requests().len()), ("create", 1));
}
