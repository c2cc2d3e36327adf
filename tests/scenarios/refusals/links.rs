//! A short name stands for a link in the job's own project and region only.

use crate::support::*;

fn link(project: &str) -> String {
    format!("https://www.googleapis.com/compute/v1/projects/{project}/regions/{REGION}/subnetworks/main")
}

#[test]
fn a_host_projects_subnetwork_of_the_same_name_is_rolled_out() {
    let world = World::new();
    let on = |subnetwork: &str| world.job(Kind::Flex, &format!("subnetwork = \"{subnetwork}\""));
    on("main").apply().ok();
    on(&link(PROJECT)).plan().has_action("none");
    on(&link("host")).roll_out("in_place");
    assert_eq!(world.last_launch().environment["subnetwork"], link("host"));
    on("main").plan().has_action("in_place");
}

#[test]
fn a_short_name_beside_another_projects_link_is_refused() {
    let world = World::new();
    let both = |project| format!("subnetwork = \"main\"\nparameters = {{ subnetwork = \"{}\" }}", link(project));
    world.job(Kind::Flex, &both(PROJECT)).plan().has_changes();
    world.job(Kind::Flex, &both("host")).plan().failed().says("subnetwork is set twice");
}
