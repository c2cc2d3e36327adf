//! A provider block that was copied from hashicorp/google may ask for its attribution label.

use crate::support::*;

const LABEL: &str = "goog-terraform-provisioned";

#[test]
fn the_label_comes_with_the_next_launch_and_restarts_nothing() {
    let world = World::new();
    let settings = |add: bool, strategy: &str| {
        format!(
            "add_terraform_attribution_label = {add}\nterraform_attribution_label_addition_strategy = \"{strategy}\""
        )
    };
    world.job(Kind::Flex, "").apply().ok();
    assert!(!world.only_job().effective.labels.contains_key(LABEL));
    world.provider(&settings(true, "PROACTIVE")).plan().is_empty();
    world.job_from(Kind::Flex, "v2", "").roll_out("in_place");
    assert_eq!(world.only_job().effective.labels[LABEL], "true");
    world.provider(&settings(false, "CREATION_ONLY")).plan().is_empty();
    world.provider(&settings(true, "ALWAYS")).plan().failed().says("Use `CREATION_ONLY` or `PROACTIVE`.");
}
