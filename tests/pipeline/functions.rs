//! The provider's functions, through the real CLI.

use crate::support::{Value, World, json};

const STRATEGY: &str = "update_strategy_parallel_job_update";

/// Functions need no provider block.
fn unconfigured() -> World {
    let world = World::new();
    world.write_file("provider.tf", "");
    world
}

fn outputs(calls: &[&str]) -> World {
    let world = unconfigured();
    let output = |(index, call)| format!("output \"o{index}\" {{\n value = provider::dataflow::{call}\n}}\n");
    world.write(&calls.iter().enumerate().map(output).collect::<String>());
    world
}

#[track_caller]
fn assert_results(cases: &[(&str, Value)]) {
    let world = outputs(&cases.iter().map(|(call, _)| *call).collect::<Vec<_>>());
    world.apply().ok();
    for (index, (call, expected)) in cases.iter().enumerate() {
        assert_eq!(&world.output(&format!("o{index}")), expected, "{call}");
    }
}

fn example(function: &str) -> String {
    std::fs::read_to_string(format!("{}/examples/functions/{function}/function.tf", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

#[test]
fn the_builders_give_the_entries_for_their_options() {
    let stop = "parallel_replace_job_max_stop_duration=5400s";
    let overlap = "parallel_replace_job_min_parallel_pipelines_duration=600s";
    assert_results(&[
        (r#"stop_and_replace_experiments(" 1.5H ")"#, json!([STRATEGY, stop])),
        (r#"stop_and_replace_experiments("1h30m", null)"#, json!([STRATEGY, stop])),
        (r#"parallel_replace_experiments("10m", { stop_limit = null, target_id = "" })"#, json!([STRATEGY, overlap])),
        (r#"parallel_replace_experiments("10m", { upsert = true }, { upsert = false })"#, json!([STRATEGY, overlap])),
        (
            r#"stop_and_replace_experiments("90m", { target_name = "old" })"#,
            json!([stop, "parallel_replace_job_name=old"]),
        ),
        (
            r#"parallel_replace_experiments("10m", { stop_limit = "90m", cancel_on_timeout = false, preallocate = true,
               upsert = true, streaming_mode = "AT_LEAST_ONCE" })"#,
            json!([
                STRATEGY,
                overlap,
                stop,
                "parallel_replace_job_cancel_on_drain_timeout=false",
                "parallel_replace_job_preallocate_compute_resources=true",
                "create_or_update_job",
                "streaming_mode_at_least_once",
            ]),
        ),
    ]);
}

#[test]
fn the_builders_name_the_cause_and_the_fix() {
    let cases = [
        (r#"stop_and_replace_experiments("30")"#, r#"`stop_limit` is "30", which has no unit"#),
        (r#"stop_and_replace_experiments("")"#, "which is empty"),
        (r#"stop_and_replace_experiments("5m,create_or_update_job")"#, "is not a number followed by a unit"),
        (r#"stop_and_replace_experiments("5m", { overlap = "1m" })"#, "`overlap` is not an option"),
        (r#"stop_and_replace_experiments("5m", { prealocate = true })"#, "Did you mean `preallocate`?"),
        (r#"stop_and_replace_experiments("5m", { upsert = "yes" })"#, "neither `true` nor `false`"),
        (r#"stop_and_replace_experiments("5m", { target_id = "1,create_or_update_job" })"#, "is not a job id"),
        (r#"stop_and_replace_experiments("5m", { target_id = "1", target_name = "a" })"#, "both name the job"),
        (r#"parallel_replace_experiments("32d")"#, "limit of 744h"),
        (r#"parallel_replace_experiments("5m", { cancel_on_timeout = true })"#, "but there is none"),
    ];
    let run = outputs(&cases.map(|(call, _)| call)).apply();
    for (_, words) in cases {
        run.failed().says(words);
    }
}

#[test]
fn parsing_gives_back_what_was_built_and_reports_problems_as_data() {
    let empty = json!({
        "valid": true, "errors": [], "strategy": "in_place", "overlap_seconds": null, "stop_limit_seconds": null,
        "cancel_on_timeout": false, "preallocate": null, "upsert": false, "streaming_mode": null, "target_name": null,
        "target_id": null, "other_experiments": [],
    });
    let with = |changes: Value| {
        let mut result = empty.clone();
        result.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        result
    };
    assert_results(&[
        ("parse_experiments(null)", empty.clone()),
        (r#"parse_experiments(toset(["b", null, " a "]))"#, with(json!({ "other_experiments": ["a", "b"] }))),
        (
            r#"parse_experiments(provider::dataflow::parallel_replace_experiments("10m", { stop_limit = "1h",
               preallocate = false, upsert = true, streaming_mode = "exactly_once", target_id = "7" }))"#,
            with(json!({
                "strategy": "parallel_replace", "overlap_seconds": 600, "stop_limit_seconds": 3600, "upsert": true,
                "cancel_on_timeout": true, "preallocate": false, "streaming_mode": "exactly_once", "target_id": "7",
            })),
        ),
        (
            r#"parse_experiments(["parallel_replace_job_name=old", "parallel_replace_job_max_stop_duration=1m",
               "parallel_replace_job_cancel_on_drain_timeout=false"])"#,
            with(json!({ "strategy": "stop_and_replace", "stop_limit_seconds": 60, "target_name": "old" })),
        ),
        (
            r#"parse_experiments(["create_or_updat_job"])"#,
            with(json!({ "valid": false, "strategy": null, "errors": [
                "`create_or_updat_job` is not an option that Dataflow knows, so it would be ignored. \
                 Did you mean `create_or_update_job`?"
            ] })),
        ),
    ]);
}

#[test]
fn an_unknown_value_at_any_depth_defers_the_result_to_apply() {
    let world = outputs(&[
        r#"parallel_replace_experiments("10m", { stop_limit = terraform_data.late.output, cancel_on_timeout = true })[2]"#,
        r#"parse_experiments(["update_strategy_parallel_job_update",
           "parallel_replace_job_max_stop_duration=${terraform_data.late.output}"]).strategy"#,
    ]);
    world.write_file("late.tf", "resource \"terraform_data\" \"late\" {\n input = \"2m\"\n}");
    let plan = world.plan();
    for output in ["o0", "o1"] {
        assert_eq!(plan.json()["output_changes"][output]["after_unknown"], true);
    }
    plan.apply().ok();
    assert_eq!(world.output("o0"), "parallel_replace_job_max_stop_duration=120s");
    assert_eq!(world.output("o1"), "stop_and_replace");
}

#[test]
fn the_builders_examples_give_the_lists_in_their_comments() {
    let world = unconfigured();
    for function in ["stop_and_replace_experiments", "parallel_replace_experiments"] {
        let example = example(function);
        let shown: Vec<_> =
            example.lines().filter_map(|line| line.strip_prefix("  #   \"")?.strip_suffix("\",")).collect();
        world.write(&example).apply().ok();
        assert_eq!(world.output("additional_experiments"), json!(shown));
    }
}

#[test]
fn the_validation_example_refuses_conflicts_and_overlaps() {
    let world = unconfigured();
    world.write(&example("parse_experiments"));
    let apply = |entries: Value| world.apply_with(&["-var", &format!("experiments={entries}")]);
    apply(json!([STRATEGY, "parallel_replace_job_max_stop_duration=30m"])).ok();
    apply(json!([STRATEGY])).failed().says("Invalid value for variable").says("nothing says which kind");
    apply(json!([STRATEGY, "parallel_replace_job_min_parallel_pipelines_duration=5m"]))
        .failed()
        .says("may not overlap");
}
