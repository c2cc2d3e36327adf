//! The scheduled drift check, on real plans.

use crate::folders::*;
use crate::support::*;

#[test]
#[ignore = "needs jq"]
fn the_exit_code_tells_health_drift_and_failure_apart() {
    let world = World::new();
    copy_folder(&example("drift-check"), &world.path(""));
    world.set_env("TF_CLI", cli_name(&world));
    world.set_env("TF_VAR_template", FLEX);
    let check = |code: i32, phrase: &str| {
        let (state, changes) = (world.state(), world.changes().len());
        let run = Running::start(world.command(example("drift-check/drift-check.sh")).arg("-no-color")).wait();
        run.expect(run.code == Some(code), &format!("exit code {code}")).says(phrase);
        assert_eq!((world.state(), world.changes().len()), (state, changes), "the check only reads");
    };
    world.apply().ok();
    let job = world.only_job().id;
    world.freeze();
    world.settle();
    check(0, "every check passed");

    world.outside(&job, Act::LogError("bad record".into()));
    world.skip("1m");
    check(3, "check.orders_is_healthy");

    world.skip("2h");
    world.outside(&job, Act::Traits(json!({ "noMetrics": true })));
    world.skip("1h");
    check(3, "or is not reported");

    world.template_with(Kind::Flex, "v1", json!({ "steps": ["Count", "Sum"] }));
    check(2, "the template's content");

    world.outside(&job, Act::Cancel);
    world.settle();
    check(2, "Launches a new job");

    world.write("not a configuration");
    check(1, "nothing was checked");
}
