//! The table in the guide to CLI versions. These tests pass under every CLI from Terraform 1.5 on: a feature either
//! works, or is refused before it changes anything.

use crate::strategies::*;
use crate::support::*;

const SECRET: &str = "hunter2";

/// The first minor version of 1.x that has a feature, in each CLI.
struct Since {
    terraform: u32,
    opentofu: Option<u32>,
}

const TEST_COMMAND: Since = Since { terraform: 6, opentofu: Some(6) };
const FUNCTIONS: Since = Since { terraform: 8, opentofu: Some(7) };
const MOVE_BETWEEN_TYPES: Since = Since { terraform: 8, opentofu: Some(10) };
const WRITE_ONLY: Since = Since { terraform: 11, opentofu: Some(11) };
const IMPORT_BY_IDENTITY: Since = Since { terraform: 12, opentofu: Some(12) };
const QUERY: Since = Since { terraform: 14, opentofu: None };

fn has(world: &World, feature: Since) -> bool {
    let minor = if world.is_opentofu() { feature.opentofu } else { Some(feature.terraform) };
    minor.is_some_and(|minor| world.cli_version() >= (1, minor))
}

#[test]
fn a_job_lives_through_every_strategy() {
    let pipeline = Pipeline::new(Kind::Flex);
    pipeline.set("v1", &[ENGINE, "max_workers = 5"]).roll_out("create");
    pipeline.set("v1", &[ENGINE, "max_workers = 9"]).roll_out("in_flight");
    let releases = [
        ("v2", experiments(&[IN_PLACE]), "in_place"),
        ("v1", experiments(&[PARALLEL, STOP_30M]), "stop_and_replace"),
        ("v2", experiments(&[PARALLEL, OVERLAP_10M]), "parallel_replace"),
        ("v1", rollout(&[DRAIN_AND_LAUNCH]), "drain_and_launch"),
        ("v2", rollout(&[BLUE_GREEN]), "blue_green"),
    ];
    for (release, policy, action) in releases {
        let old = pipeline.job_id();
        pipeline.set(release, &[ENGINE, "max_workers = 9", &policy]).plan().has_action(action).apply().ok();
        assert_ne!(pipeline.assert_settled_on(release).id, old);
    }
    let last = pipeline.job_id();
    pipeline.destroy().ok();
    assert!(pipeline.report(&last).entered(State::Drained).is_some());
}

#[test]
fn an_import_block_a_data_source_and_a_snapshot_need_no_newer_cli() {
    let world = World::new();
    let id = world.outside_job(NAME, FLEX, json!({ "environment": { "enableStreamingEngine": true } })).id;
    let others = format!(
        r#"import {{
             to = {ADDRESS}
             id = "{NAME}"
           }}
           data "dataflow_job" "found" {{ name = "{NAME}" }}
           resource "dataflow_snapshot" "kept" {{ job_id = data.dataflow_job.found.job_id }}"#
    );
    world.job(Kind::Flex, ENGINE).write_file("others.tf", &others).apply().ok().says("1 imported, 1 added");
    assert_eq!((world.job_id(), &world.attributes("dataflow_snapshot.kept")["job_id"]), (id.clone(), &json!(id)));
    assert!(world.launches().is_empty());
}

#[test]
fn a_write_only_value_never_reaches_state() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    let is_supported = has(&pipeline, WRITE_ONLY);
    let (first, second) = SECRET.split_at(3);
    pipeline.write_file("late.tf", "resource \"terraform_data\" \"late\" {}");
    let unknown_until_apply =
        format!("terraform_data.late.id == \"\" ? null : {{ login = \"{first}${{\"{second}\"}}\" }}");
    for (version, value) in [(1, unknown_until_apply), (2, format!("{{ login = \"{SECRET}\" }}"))] {
        let apply =
            pipeline.set("v1", &[&format!("parameters_wo = {value}\nparameters_wo_version = {version}")]).apply();
        if is_supported {
            apply.ok();
            assert_eq!(pipeline.tracked_job().launch.parameters["login"], SECRET);
        } else {
            apply.failed().says("`parameters_wo` needs Terraform or OpenTofu 1.11 or later");
            pipeline.apply_with(&["-refresh-only"]).failed().says("1.11 or later");
            assert!(pipeline.changes().is_empty());
        }
        assert!(!pipeline.state().to_string().contains(SECRET));
    }
}

#[test]
fn a_function_works_or_is_a_syntax_error() {
    let world = World::new();
    world.write(r#"output "strategy" { value = provider::dataflow::parse_experiments([]).valid }"#);
    if has(&world, FUNCTIONS) {
        world.apply().ok();
        assert_eq!(world.output("strategy"), true);
    } else {
        world.init().failed().says("provider::dataflow::parse_experiments");
    }
}

#[test]
fn a_move_between_types_reaches_the_provider_or_is_refused() {
    let world = World::new();
    world.write("resource \"terraform_data\" \"old\" {}").apply().ok();
    world
        .job(Kind::Flex, "")
        .write_file("moved.tf", &format!("moved {{\nfrom = terraform_data.old\nto = {ADDRESS}\n}}"));
    // The provider's own answer to this source names the types that it does take.
    let refusal = if has(&world, MOVE_BETWEEN_TYPES) { "google_dataflow_job" } else { "Resource type mismatch" };
    world.apply().failed().says(refusal);
    assert!(world.changes().is_empty());
}

#[test]
fn an_import_by_identity_works_or_is_refused() {
    let world = World::new();
    let id = world.outside_job(NAME, FLEX, json!({})).id;
    let import = format!("import {{\nto = {ADDRESS}\nidentity = {{ name = \"{NAME}\" }}\n}}");
    world.job(Kind::Flex, "").write_file("import.tf", &import);
    if has(&world, IMPORT_BY_IDENTITY) {
        world.apply().ok();
        assert_eq!(world.job_id(), id);
    } else {
        world.init().failed().says("An argument named \"identity\" is not expected here");
    }
    assert!(world.changes().is_empty());
}

#[test]
fn a_query_works_or_is_no_command() {
    let world = World::new();
    world.outside_job(NAME, FLEX, json!({}));
    world.write_file("jobs.tfquery.hcl", "list \"dataflow_streaming_job\" \"all\" {\nprovider = dataflow\n}");
    let query = world.run(&["query"]);
    if has(&world, QUERY) {
        query.ok().says(NAME);
    } else {
        query.expect(query.code != Some(0), "a failure").says("no command named \"query\"");
    }
}

/// Terraform 1.5 has an older command of this name, which passes without reading test files.
#[test]
fn a_test_file_runs_or_is_not_read() {
    let world = World::new();
    world.job(Kind::Flex, "").write_file("launch.tftest.hcl", "run \"launch\" {}");
    let test = world.run(&["test"]);
    if has(&world, TEST_COMMAND) {
        test.ok().says("1 passed, 0 failed");
        assert_eq!(world.jobs().len(), 1);
    } else {
        test.ok().says("No tests defined");
        assert!(world.jobs().is_empty());
    }
}
