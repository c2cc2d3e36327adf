//! The policy against duplicates, on real plans. Each resource of a plan is one case.

use std::collections::BTreeMap;

use crate::folders::*;
use crate::support::*;

const PARALLEL: &str = r#"additional_experiments = provider::dataflow::parallel_replace_experiments("1m")"#;
const STOP_FIRST: &str = r#"additional_experiments = provider::dataflow::stop_and_replace_experiments("30m")"#;
const BLUE_GREEN: &str = "rollout {\nstrategy = \"blue_green\"\nwindow = \"1m\"\n}";
const OVERLAP: &str = "parallel_replace_job_min_parallel_pipelines_duration=10m";

const NAMED: Option<&str> = Some("`rollout_risks` says so");
const UNKNOWN: Option<&str> = Some("not known until apply");
const OUTLIVES: Option<&str> = Some("old job is still running");

/// A resource's label, its arguments, and why it is refused, if it is.
type Case = (&'static str, String, Option<&'static str>);

fn replay(target: &str) -> String {
    format!("rollout {{\nstrategy = \"drain_and_launch\"\nreplay {{\nsubscription = \"orders\"\n{target}\n}}\n}}")
}

/// `terraform_data.later.output` is unknown whenever `release` changes.
fn write(world: &World, release: &str, cases: &[Case]) {
    let block = |(label, body, _): &Case| job_block(label, Kind::Flex, "v1", &format!("name = \"{label}\"\n{body}"));
    let jobs: String = cases.iter().map(block).collect();
    let later = "resource \"terraform_data\" \"later\" {\ninput = local.release\n}";
    world.write(&format!("locals {{\nrelease = \"{release}\"\n}}\n{later}\n{jobs}"));
}

fn conftest(world: &World, input: &Value) -> Run {
    world.write_file("plan.json", &input.to_string());
    let mut command = world.command("conftest");
    Running::start(command.args(["test", "plan.json", "--output", "json", "--policy"]).arg(example("policy"))).wait()
}

#[track_caller]
fn assert_verdicts(world: &World, cases: &[Case]) {
    let run = conftest(world, world.plan().json());
    let report = run.json();
    let mut refusals = BTreeMap::<&str, String>::new();
    for failure in report[0]["failures"].as_array().into_iter().flatten() {
        let (address, reason) = failure["msg"].as_str().unwrap().split_once(' ').unwrap();
        refusals.entry(address.trim_start_matches("dataflow_streaming_job.")).or_default().push_str(reason);
    }
    for (label, _, reason) in cases {
        let found = refusals.get(label);
        let agrees = reason.map_or(found.is_none(), |reason| found.is_some_and(|found| found.contains(reason)));
        assert!(agrees, "{label}: expected {reason:?} among {refusals:#?}");
    }
    assert_eq!(run.code, Some(i32::from(cases.iter().any(|case| case.2.is_some()))), "{run:?}");
}

#[test]
#[ignore = "needs conftest"]
fn a_create_is_refused_if_it_may_take_over_in_parallel_or_replay() {
    let world = World::new();
    world.retain_all_messages();
    world.outside_job("legacy", &template(Kind::Flex, "v1"), json!({}));
    let listed = |entries: &[&str]| format!("additional_experiments = {entries:?}");
    let upsert = ["create_or_update_job", "update_strategy_parallel_job_update", OVERLAP];
    let cases = [
        ("plain", String::new(), None),
        ("parallel-later", PARALLEL.into(), None),
        ("blue-green-later", BLUE_GREEN.into(), None),
        ("replay-later", replay(""), None),
        ("upsert-stop-first", format!("{STOP_FIRST}\ncreate_ignore_already_exists = true"), None),
        ("upsert-off", listed(&["create_or_update_job=false", upsert[1], OVERLAP]), None),
        ("switched-off", listed(&[upsert[0], "update_strategy_in_place_update", OVERLAP]), None),
        ("unknown-parameter", "parameters = { table = terraform_data.later.output }".into(), None),
        ("upsert", listed(&upsert), NAMED),
        ("upsert-argument", format!("{PARALLEL}\ncreate_ignore_already_exists = true"), NAMED),
        ("pasted", listed(&[&upsert.join(", ").replace("create_or", "CREATE_OR")]), NAMED),
        ("in-parameters", format!("parameters = {{ experiments = {:?} }}", upsert.join(",")), NAMED),
        ("target", listed(&["parallel_replace_job_name=legacy", OVERLAP]), NAMED),
        ("replay-to-time", replay("to_time = \"2020-01-31T22:00:00Z\""), NAMED),
        ("unknown-target", replay("to_snapshot = terraform_data.later.output"), UNKNOWN),
        ("unknown-experiment", "additional_experiments = [terraform_data.later.output]".into(), UNKNOWN),
    ];
    write(&world, "one", &cases);
    assert_verdicts(&world, &cases);
}

#[test]
#[ignore = "needs conftest"]
fn a_release_is_refused_if_two_jobs_would_see_the_same_input() {
    let world = World::new();
    let released = |body: &str| format!("triggers = {{ release = local.release }}\n{body}");
    let moved = |body: &str| format!("region = local.release == \"one\" ? \"us-east1\" : \"us-west1\"\n{body}");
    let scaled = "enable_streaming_engine = true\nmax_workers = local.release == \"one\" ? 2 : 3";
    let cases = [
        ("in-place", released(""), None),
        ("stop-first", released(STOP_FIRST), None),
        ("drain", released("rollout {\nstrategy = \"drain_and_launch\"\n}"), None),
        ("scaled", format!("{scaled}\n{PARALLEL}"), None),
        ("scaled-with-replay", format!("{scaled}\n{}", replay("")), None),
        ("moved", moved(""), None),
        ("parallel", released(PARALLEL), NAMED),
        ("blue-green", released(BLUE_GREEN), NAMED),
        ("replay", released(&replay("")), NAMED),
        ("unknown", "triggers = { release = terraform_data.later.output }".into(), UNKNOWN),
        ("created-first", moved("lifecycle {\ncreate_before_destroy = true\n}"), OUTLIVES),
        ("abandoned", moved("deletion_policy = \"ABANDON\""), NAMED),
    ];
    write(&world, "one", &cases);
    world.apply().ok();
    write(&world, "two", &cases);
    assert_verdicts(&world, &cases);
}

#[test]
#[ignore = "needs conftest"]
fn a_past_parallel_replace_does_not_count_against_a_later_plan() {
    let world = World::new();
    let cases = [("job", format!("triggers = {{ release = local.release }}\n{PARALLEL}"), None)];
    for release in ["one", "two"] {
        write(&world, release, &cases);
        world.apply().ok();
    }
    assert_eq!(world.attribute("rollout_action"), "parallel_replace");
    assert_verdicts(&world, &cases);
    world.write("");
    assert_verdicts(&world, &[]);
    conftest(&world, &world.run(&["show", "-json"]).json()).failed().says("The input is not a plan");
}
