//! Every conflict is refused before anything runs, and one run reports them all.

use crate::strategies::*;
use crate::support::*;

/// Each resource's arguments, and what must be said of them.
fn cases() -> Vec<(String, Vec<&'static str>)> {
    let no_engine = "enable_streaming_engine = false";
    let stop = |value: &str| format!("parallel_replace_job_max_stop_duration={value}");
    let list = |entries: &[&str], said: &[&'static str]| (experiments(entries), said.to_vec());
    vec![
        list(
            &[PARALLEL, IN_PLACE, STOP_30M, &stop("1h"), "streaming_mode_at_least_once", "streaming_mode_exactly_once"],
            &["Conflicting update strategies", "Conflicting streaming modes", "give one option two values"],
        ),
        list(&[PARALLEL], &["`update_strategy_parallel_job_update` asks for an automated replacement, but nothing"]),
        list(
            &["parallel_replace_job_name=old"],
            &["`parallel_replace_job_name=old` asks for an automated replacement"],
        ),
        list(&[OVERLAP_10M], &["Duration has no strategy", "Add `update_strategy_parallel_job_update`"]),
        list(
            &[PARALLEL, STOP_30M, "parallel_replace_job_name=a", "parallel_replace_job_id=b"],
            &["Target job conflicts with the update strategy", "Target job is given twice"],
        ),
        list(
            &[PARALLEL, OVERLAP_10M, "parallel_replace_job_cancel_on_drain_timeout=true"],
            &["Cancel on timeout has no stop limit"],
        ),
        list(
            &[PARALLEL, &stop("30"), "parallel_replace_job_preallocate_compute_resources=maybe"],
            &["The duration in `parallel_replace_job_max_stop_duration=30`", "Invalid boolean"],
        ),
        list(&[PARALLEL, &stop("")], &["The duration in `parallel_replace_job_max_stop_duration=`"]),
        list(&[PARALLEL, &stop("-5m")], &["The duration in `parallel_replace_job_max_stop_duration=-5m`"]),
        list(&[PARALLEL, "parallel_replace_job_min_parallel_pipelines_duration=745h"], &["Overlap is too long"]),
        list(&["create_or_update_jobs"], &["Did you mean `create_or_update_job`?"]),
        (
            format!(
                "{no_engine}\nmin_workers = 2\n{}",
                experiments(&[PARALLEL, STOP_30M, "streaming_mode_at_least_once"])
            ),
            vec![
                "The automated replacement in `additional_experiments` works only with Streaming Engine",
                "`streaming_mode_at_least_once` works only with Streaming Engine",
                "`min_workers` works only with Streaming Engine",
            ],
        ),
        (
            "name = \"Orders_1\"\nregion = \"us-cental1\"\ntemp_location = \"s3://b\"\nlabels = { Team = \"a\" }\n\
             min_workers = 5\nmax_workers = 2\ntemplate_gcs_path = \"gs://b/t\""
                .to_owned(),
            vec![
                "Orders_1",
                "Did you mean `us-central1`?",
                "s3://b",
                "Invalid label",
                "Worker range is empty",
                "Two templates",
            ],
        ),
        (
            format!(
                "{}\n{}",
                experiments(&[IN_PLACE]),
                rollout(&["strategy = \"blue_green\"", "replay {", "}", "health {", "}"])
            ),
            vec![
                "Strategy is chosen twice",
                // The CLI quotes the line at fault just before the cause.
                "strategy = \"blue_green\" `rollout.strategy` is `blue_green`",
                "Replay needs a gap between the jobs",
                "Blue-green needs the window length",
                "Missing rollout.replay.subscription",
                "Missing rollout.health.period",
            ],
        ),
    ]
}

#[test]
fn validate_and_plan_report_every_conflict_in_one_run() {
    let (world, cases) = (World::new(), cases());
    let blocks =
        cases.iter().enumerate().map(|(index, (body, _))| job_block(&format!("job{index}"), Kind::Flex, "v1", body));
    world.write(&blocks.collect::<String>());
    let said: Vec<&str> = cases.iter().flat_map(|(_, said)| said).copied().collect();
    for run in [world.validate(), world.run(&["plan"])] {
        run.failed();
        for phrase in &said {
            run.says(phrase);
        }
    }
    assert!(world.requests().is_empty());
}

#[test]
fn a_conflict_in_a_variable_is_reported_by_plan_and_one_in_an_unknown_value_before_the_launch() {
    let world = World::new();
    let job = |list: &str| job_block("job", Kind::Flex, "v1", &format!("additional_experiments = {list}"));
    let entries = format!("{:?}", [PARALLEL, IN_PLACE, "streaming_mode_at_least_onc"]);
    world.write(&format!("variable \"list\" {{}}\n{}", job("jsondecode(var.list)")));
    world.validate().ok();
    world
        .plan_with(&["-var", &format!("list={entries}")])
        .failed()
        .says("Conflicting update")
        .says("Misspelt experiment");

    world.write(&format!(
        "resource \"terraform_data\" \"list\" {{ input = {entries} }}\n{}",
        job("terraform_data.list.output")
    ));
    world.plan().has_changes().apply().failed().says("Conflicting update").says("Misspelt experiment");
    assert!(world.changes().is_empty());
}

#[test]
fn an_experiment_that_is_no_near_miss_passes_through() {
    let entries = ["enable_a_future_feature=7", "use_runner_v2"];
    Pipeline::running(Kind::Classic, "v1", &[&experiments(&entries)]).assert_sent(false, &entries);
}
