//! A job that replaced ours from outside.

use crate::support::*;

const NOT_OURS: &str = "which this provider did not launch";

fn update_outside(world: &World, patch: Value) {
    world.outside(&world.job_id(), Act::Update(patch));
    world.settle();
}

#[test]
fn each_plan_says_that_it_may_run_another_flex_template_until_our_next_launch() {
    let world = World::new();
    world.job(Kind::Flex, "").apply().ok();
    update_outside(&world, json!({ "template": template(Kind::Flex, "v2") }));
    world.plan().is_empty().says(NOT_OURS);
    world.job(Kind::Flex, "on_delete = \"cancel\"").apply().ok();
    world.plan().is_empty().says(NOT_OURS).says(&world.only_job().id);
    world.job(Kind::Flex, "triggers = { again = 1 }").apply().ok();
    world.plan().is_empty().never_says("Warning");
    assert_eq!(world.tracked_job().launch.template, FLEX);
}

#[test]
fn a_classic_job_reports_its_template_so_an_equal_update_is_no_news() {
    let world = World::new();
    world.job(Kind::Classic, "parameters = { fields = \"a,b\" }\nzone = \"us-central1-b\"").apply().ok();
    update_outside(&world, json!({}));
    world.plan().is_empty().never_says("Warning");
}

#[test]
fn a_parameter_that_it_added_is_kept_by_configuring_it_though_state_never_shows_it() {
    let world = World::new();
    world.job(Kind::Flex, "").apply().ok();
    update_outside(&world, json!({ "parameters": { "filter": "northern" } }));
    world.plan().has_action("in_place").says("`parameters.filter`").never_says("northern");
    world.job(Kind::Flex, "parameters = { filter = \"southern\" }").plan().has_action("in_place");
    world.job(Kind::Flex, "parameters = { filter = \"northern\" }").roll_out("none");
}

#[test]
fn a_list_that_it_changed_is_sent_on_as_it_was_typed_when_changes_are_ignored() {
    let world = World::new();
    let body = "parameters = { fields = \"a,b\" }\nlifecycle { ignore_changes = [parameters] }";
    world.job(Kind::Classic, body).apply().ok();
    update_outside(&world, json!({ "parameters": { "fields": "a,b,c" } }));
    world.job_from(Kind::Classic, "v2", body).roll_out("in_place");
    assert_eq!(world.tracked_job().launch.parameters["fields"], "a,b,c");
}
