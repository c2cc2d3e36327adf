//! `rollout_risks` through Terraform's own replace, which is planned again at apply without the old job.

use crate::support::*;

const TOPIC: &str = "parameters = { inputTopic = \"projects/example-project/topics/orders\" }";

#[test]
fn replacing_a_job_that_reads_a_topic_needs_the_loss_accepted() {
    let (world, replace) = (World::new(), format!("-replace={ADDRESS}"));
    world.job(Kind::Flex, TOPIC).apply().ok();
    world.plan_with(&[&replace]).failed().says("loses records").says("accept_data_loss");
    world.run(&["taint", ADDRESS]).ok();
    world.plan().failed().says("loses records");

    let plan = world.job(Kind::Flex, &format!("{TOPIC}\nrollout {{\naccept_data_loss = true\n}}")).plan();
    assert_eq!(plan.after("rollout_risks"), &json!(["data_loss", "pause", "state_loss"]));
    plan.apply().ok();
    world.skip("10m");
    assert!(world.records_of(&[NAME]).unwrap().lost > 0);
}

#[test]
fn a_risk_that_only_the_old_instance_shows_leaves_the_risks_unknown() {
    let world = World::new();
    world.job(Kind::Flex, "on_delete = \"cancel\"").apply().ok();
    let plan = world.job(Kind::Flex, "name = \"invoices\"").plan();
    assert!(plan.is_unknown("rollout_risks"));
    plan.says("It risks `data_loss`");
    plan.apply().ok();
}
