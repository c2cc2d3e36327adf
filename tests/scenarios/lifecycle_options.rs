//! Terraform's own options never stop a pipeline by surprise, or leave it running twice.

use crate::support::*;

const CREATE_FIRST: &str = "lifecycle {\ncreate_before_destroy = true\n}";
const UPSERT: &str = r#"additional_experiments = ["create_or_update_job"]"#;
const REPLACE: [&str; 2] = ["-replace", ADDRESS];
const NO_REFRESH: [&str; 1] = ["-refresh=false"];

fn running(body: &str) -> (World, String) {
    let world = World::new();
    world.job(Kind::Flex, body).apply().ok();
    let id = world.job_id();
    (world, id)
}

fn update_outside(world: &World, id: &str) -> String {
    let new = world.outside(id, Act::Update(json!({ "parameters": { "table": "theirs" } }))).id;
    world.settle();
    new
}

#[test]
fn create_before_destroy_under_a_new_name_drains_the_old_job_once_the_new_one_runs() {
    let (world, old) = running(CREATE_FIRST);
    let plan = world.job(Kind::Flex, &format!("name = \"orders-2\"\n{CREATE_FIRST}")).plan();
    assert_eq!(plan.actions(), ["create", "delete"]);
    plan.apply().ok();
    let (new, old) = (world.tracked_job(), world.report(&old));
    assert_eq!(old.state, State::Drained);
    assert!(new.entered(State::Running) <= old.entered(State::Draining));
}

#[test]
fn create_before_destroy_under_the_same_name_fails_and_stops_nothing() {
    let (world, old) = running(CREATE_FIRST);
    world.apply_with(&REPLACE).failed().says("The name orders is taken").says("create_before_destroy");
    assert_eq!((world.tracked_job().id, world.instances(ADDRESS).len()), (old, 1));
    world.plan().is_empty();
}

#[test]
fn destroying_the_old_instance_never_stops_the_job_that_took_it_over() {
    let parallel = r#"additional_experiments = ["create_or_update_job", "update_strategy_parallel_job_update",
        "parallel_replace_job_min_parallel_pipelines_duration=5m"]"#;
    for policy in [UPSERT, parallel] {
        let (world, old) = running(&format!("{policy}\n{CREATE_FIRST}"));
        world.apply_with(&REPLACE).ok();
        let new = world.tracked_job();
        assert_eq!((new.target, new.stop_requests.len(), world.instances(ADDRESS).len()), (Some(old), 0, 1));
        world.plan().is_empty();
    }
}

#[test]
fn a_replacement_launches_only_after_the_old_job_has_drained_even_with_skip_wait() {
    for body in ["", "skip_wait_on_job_termination = true"] {
        let (world, old) = running(body);
        world.apply_with(&REPLACE).ok();
        let (new, old) = (world.tracked_job(), world.report(&old));
        assert_eq!(old.state, State::Drained);
        assert!(old.entered(State::Drained) <= new.entered(State::Queued));
    }
}

#[test]
fn create_before_destroy_with_skip_wait_does_not_wait_for_a_long_drain() {
    let world = World::new();
    for name in ["orders-1", "orders-2"] {
        let body = format!("name = \"{name}\"\nskip_wait_on_job_termination = true\n{CREATE_FIRST}");
        world.job_from(Kind::Flex, "never-drains", &body).apply().ok();
    }
    assert_eq!(world.states(), [State::Draining, State::Running]);
    world.plan().is_empty();
}

#[test]
fn a_tainted_resource_is_replaced_with_the_job_that_runs_now() {
    let (world, old) = running("");
    world.run(&["taint", ADDRESS]).ok();
    update_outside(&world, &old);
    world.apply_with(&NO_REFRESH).ok();
    world.tracked_job();
    assert_eq!(world.states(), [State::Updated, State::Drained, State::Running]);
}

#[test]
fn without_a_refresh_a_change_spares_an_outside_update_and_still_finds_what_runs() {
    let (world, first) = running("");
    let second = update_outside(&world, &first);
    world.job_from(Kind::Flex, "v2", "").apply_with(&NO_REFRESH).failed().says("out of date");
    assert_eq!(world.states(), [State::Updated, State::Running]);
    world.apply().ok();
    let third = world.tracked_job();
    assert_eq!(third.target, Some(second));

    world.outside(&third.id, Act::Cancel);
    world.job(Kind::Flex, "").apply_with(&NO_REFRESH).ok().says("ended after the plan was made");
    let fourth = world.tracked_job().id;

    update_outside(&world, &fourth);
    world.run(&["destroy", "-auto-approve", "-refresh=false"]).ok();
    assert!(world.active_jobs().is_empty());
}

#[test]
fn a_target_leaves_the_other_pipeline_and_its_pending_change_alone() {
    let world = World::new();
    let both = |template| {
        world.write(
            &(job_block("job", Kind::Flex, template, "") + &job_block("b", Kind::Flex, template, "name = \"b\"")),
        )
    };
    both("v1").apply().ok();
    let other = world.attributes("dataflow_streaming_job.b");
    both("v2").apply_with(&["-target", ADDRESS]).ok();
    assert_eq!(world.attributes("dataflow_streaming_job.b"), other);
    assert_eq!((world.active_jobs().len(), world.jobs().len()), (2, 3));
    let plan = world.plan();
    assert_eq!(plan.actions(), ["no-op"]);
    assert_eq!(plan.change_of("dataflow_streaming_job.b")["after"]["rollout_action"], "in_place");
}

#[test]
fn a_stale_plan_never_touches_the_job_that_took_the_name() {
    let (world, old) = running("");
    let update = world.job_from(Kind::Flex, "v2", "").plan();
    world.outside(&old, Act::Cancel);
    world.settle();
    let theirs = world.outside_job(NAME, FLEX, json!({}));
    world.clear_requests();
    update.apply().failed().says("The plan is out of date").says(&theirs.id);
    world.run(&["destroy", "-auto-approve", "-refresh=false"]).ok();
    assert!(world.changes().is_empty());
    assert_eq!(world.only_job().id, theirs.id);
}

#[test]
fn a_stale_plan_for_a_rescale_never_becomes_a_launch() {
    let (world, old) = running("enable_streaming_engine = true\nmax_workers = 3");
    let rescale = world.job(Kind::Flex, "enable_streaming_engine = true\nmax_workers = 4").plan();
    update_outside(&world, &old);
    world.clear_requests();
    rescale.has_action("in_flight").apply().failed().says("The plan is out of date");
    assert!(world.changes().is_empty());
    world.roll_out("in_place");
}

#[test]
fn a_stale_plan_to_create_does_not_double_a_pipeline() {
    let world = World::new();
    let create = world.job(Kind::Flex, "").plan();
    let theirs = world.outside_job(NAME, FLEX, json!({}));
    create.apply().failed().says("The name orders is taken");
    assert_eq!(world.only_job().id, theirs.id);
}

#[test]
fn a_job_stays_in_its_region_when_the_providers_changes() {
    let (world, id) = running("");
    world.provider("region = \"europe-west1\"");
    world.plan().is_empty().says("Job orders stays in the region us-central1");
    world.job(Kind::Flex, &format!("region = \"{REGION}\"")).plan().is_empty().never_says("Warning");
    world.job_from(Kind::Flex, "v2", "").apply().ok();
    let job = world.tracked_job();
    assert_eq!((job.region.as_str(), job.target), (REGION, Some(id)));

    world.job_from(Kind::Flex, "v2", "region = \"europe-west1\"").apply().ok();
    assert_eq!(world.tracked_job().region, "europe-west1");
}

#[test]
fn dependants_never_see_a_stale_job_id() {
    let world = World::new();
    let dependant = format!("resource \"terraform_data\" \"link\" {{ input = {ADDRESS}.job_id }}");
    world.write_file("link.tf", &dependant).job(Kind::Classic, "").apply().ok();
    let plan = world.job_from(Kind::Classic, "v2", "").plan();
    assert!(plan.is_unknown("job_id") && plan.is_unknown("id"));
    plan.apply().ok();
    assert_eq!(world.attributes("terraform_data.link")["output"]["value"], world.tracked_job().id);
}

#[test]
fn arguments_that_only_steer_the_provider_restart_nothing() {
    let (world, id) = running("");
    let controls = r#"skip_wait_on_job_termination = true
                      transform_name_mapping       = { Count = "Tally" }
                      on_delete                    = "cancel"
                      deletion_policy              = "ABANDON""#;
    world.clear_requests();
    world.job(Kind::Flex, controls).roll_out("none");
    world.destroy().ok();
    assert!(world.changes().is_empty());
    assert_eq!(world.only_job().id, id);
}

#[test]
fn a_deletion_policy_protects_in_any_letter_case_and_from_the_provider_block() {
    let (world, _) = running("deletion_policy = \"prevent\"");
    world.destroy().failed().says("may not be destroyed");
    world.provider("deletion_policy = \"PREVENT\"").job(Kind::Flex, "").apply().ok();
    world.apply_with(&REPLACE).failed().says("may not be destroyed");
    world.tracked_job();

    world.provider("").apply().ok();
    world.destroy().ok();
    assert_eq!(world.jobs()[0].stop_requests, ["drain"]);
}

#[test]
fn a_replace_says_that_the_new_job_goes_to_the_providers_region() {
    let (world, _) = running("");
    world.provider("region = \"europe-west1\"");
    let plan = world.job(Kind::Flex, "name = \"orders-2\"").plan();
    plan.says("moves to the region europe-west1").never_says("stays in");
    assert_eq!(plan.after("region"), "europe-west1");
}

#[test]
fn replace_triggered_by_drains_and_launches_once_for_each_change() {
    let world = World::new();
    let trigger = |value: u32| {
        world.write_file("trigger.tf", &format!("resource \"terraform_data\" \"image\" {{ input = {value} }}"))
    };
    trigger(1)
        .job(Kind::Flex, "region = \"\"\nlifecycle { replace_triggered_by = [terraform_data.image] }")
        .apply()
        .ok();
    trigger(2).apply().ok();
    assert_eq!(world.states(), [State::Drained, State::Running]);
    world.plan().is_empty();
}

#[test]
fn a_deposed_job_runs_on_until_the_job_that_replaces_it_has_started() {
    let (world, old) = running(CREATE_FIRST);
    world.freeze();
    let apply =
        world.job_from(Kind::Flex, "fails-to-launch", &format!("name = \"orders-2\"\n{CREATE_FIRST}")).spawn_apply();
    world.wait_for_job(1, State::Queued);
    apply.interrupt();
    world.thaw();
    world.apply().failed();
    assert_eq!(world.only_job().id, old);

    world.job(Kind::Flex, &format!("name = \"orders-2\"\n{CREATE_FIRST}")).apply().ok();
    assert_eq!((world.tracked_job().name.as_str(), world.instances(ADDRESS).len()), ("orders-2", 1));
}
