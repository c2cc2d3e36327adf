//! A value that is unknown until apply never causes an error, nor an inconsistent final plan.
//!
//! Each case is a job of its own with one unknown value, and one CLI run carries them all.

use crate::strategies::*;
use crate::support::*;

/// Arguments in which `?` stands for the unknown value, and the two values that it takes.
struct Case(&'static str, &'static str, &'static str);

const STOP_LIST: &str = r#"["update_strategy_parallel_job_update", "parallel_replace_job_max_stop_duration=30m"]"#;

/// What is unknown here can change only by a fresh job.
const PLACES: &[Case] = &[
    Case("name = ?", r#""first""#, r#""second""#),
    Case("project = ?", r#""example-project""#, r#""other-project""#),
    Case("project = ?", "null", r#""example-project""#),
    Case("region = ?", r#""us-central1""#, r#""us-east1""#),
    Case("zone = ?", r#""us-central1-f""#, r#""us-east1-b""#),
    Case("worker_zone = ?", "null", r#""us-east1-b""#),
    Case("worker_region = ?", r#""us-east1""#, "null"),
    Case("kms_key_name = ?", r#""one""#, r#""two""#),
    Case("enable_streaming_engine = ?", "false", "true"),
    Case("min_workers = ?", "null", "2"),
];

const ARGUMENTS: &[Case] = &[
    Case("container_spec_gcs_path = ?", r#""gs://templates/flex/v1""#, r#""gs://templates/flex/v2""#),
    Case(
        "container_spec_gcs_path = null\ntemp_gcs_location = \"gs://b/t\"\ntemplate_gcs_path = ?",
        r#""gs://templates/classic/v1""#,
        r#""gs://templates/classic/v2""#,
    ),
    Case("template_gcs_path = ?", "null", r#""""#),
    Case("temp_location = ?", r#""gs://b/one""#, r#""gs://b/two""#),
    Case("temp_gcs_location = ?", r#""gs://b/one""#, "null"),
    Case("staging_location = ?", "null", r#""gs://b/two""#),
    Case("num_workers = ?", "1", "2"),
    Case("max_workers = ?", "3", "4"),
    Case("enable_streaming_engine = true\nmax_workers = ?", "3", "4"),
    Case("enable_streaming_engine = true\nmin_workers = ?", "2", "null"),
    Case("worker_utilization_hint = ?", "0.5", "0.6"),
    Case("latency_tier = ?", r#""low""#, r#""high""#),
    Case("autoscaling_algorithm = ?", r#""NONE""#, r#""THROUGHPUT_BASED""#),
    Case("machine_type = ?", r#""e2-small""#, r#""e2-medium""#),
    Case("launcher_machine_type = ?", r#""e2-small""#, r#""e2-medium""#),
    Case("disk_size_gb = ?", "30", "40"),
    Case("sdk_container_image = ?", r#""example.invalid/a:1""#, r#""example.invalid/a:2""#),
    Case("service_account_email = ?", r#""a@example.invalid""#, r#""b@example.invalid""#),
    Case("network = ?", r#""one""#, r#""two""#),
    Case("subnetwork = ?", r#""one""#, r#""two""#),
    Case("ip_configuration = ?", r#""WORKER_IP_PUBLIC""#, r#""WORKER_IP_PRIVATE""#),
    Case("parameters_wo_version = ?", "1", "2"),
];

const COLLECTIONS: &[Case] = &[
    Case("parameters = ?", r#"{ table = "a" }"#, r#"{ table = "b" }"#),
    Case("parameters = { table = ? }", r#""a""#, "null"),
    Case("parameters = { maxNumWorkers = ?, enableStreamingEngine = true }", "3", "4"),
    Case("parameters = { experiments = ? }", r#""use_runner_v2""#, r#""""#),
    Case("parameters = { dataflowKmsKey = ? }", r#""one""#, r#""two""#),
    Case("parameters = ?", "{}", r#"{ dataflowKmsKey = "key" }"#),
    Case("parameters = ?", r#"{ dataflowKmsKey = "key" }"#, "{}"),
    Case("parameters = ?", r#"{ zone = "us-east1-b" }"#, r#"{ zone = "us-west1-a" }"#),
    Case("parameters = ?", "null", "{ enableStreamingEngine = true }"),
    Case("parameters = ?", "{ enableStreamingEngine = true }", "null"),
    Case("labels = ?", r#"{ team = "a" }"#, "{}"),
    Case("labels = { team = ? }", r#""a""#, r#""b""#),
    Case("triggers = ?", "{ a = 1 }", "{ b = 1 }"),
    Case("triggers = { a = ? }", "1", "2"),
    Case("additional_pipeline_options = ?", r#"["a=1"]"#, "[]"),
    Case("additional_pipeline_options = [\"b=1\", ?]", r#""a=1""#, r#""b=1""#),
    Case("additional_experiments = ?", "[]", r#"["streaming_mode_at_least_once"]"#),
    Case("additional_experiments = ?", STOP_LIST, "null"),
    Case("additional_experiments = [?]", r#""use_runner_v2""#, r#""create_or_update_job""#),
    Case(
        "additional_experiments = [\"update_strategy_parallel_job_update\", ?]\ntriggers = { a = ? }",
        r#""parallel_replace_job_max_stop_duration=30m""#,
        r#""parallel_replace_job_min_parallel_pipelines_duration=0s""#,
    ),
];

const CONTROLS: &[Case] = &[
    Case("on_delete = ?", "null", r#""cancel""#),
    Case("on_template_change = ?", r#""warn""#, r#""redeploy""#),
    Case("deletion_policy = ?", "null", r#""ABANDON""#),
    Case("skip_wait_on_job_termination = ?", "null", "true"),
    Case("create_ignore_already_exists = ?", "false", "true"),
    Case("transform_name_mapping = ?", "{}", r#"{ Count = "Tally" }"#),
    Case("transform_name_mapping = { Count = ? }", r#""Count""#, r#""Tally""#),
    Case("timeouts {\ncreate = ?\nupdate = ?\ndelete = ?\n}", r#""1h""#, r#""2h""#),
    Case("rollout { strategy = ? }", "null", r#""drain_and_launch""#),
    Case("rollout { on_incompatible = ? }", "null", r#""drain_and_launch""#),
    Case("rollout { on_failure = ? }", r#""fail""#, r#""rollback""#),
    Case("rollout { on_drain_timeout = ? }", r#""fail""#, r#""cancel""#),
    Case("rollout { snapshot_ttl = ? }", "null", r#""1d""#),
    Case("rollout {\nstrategy = \"blue_green\"\nwindow = ?\n}", r#""0s""#, r#""1m""#),
    Case("rollout {\nhealth {\nperiod = \"${?}s\"\nmax_errors = ?\n}\n}", "1", "2"),
    Case(
        "rollout {\nstrategy = \"drain_and_launch\"\nreplay {\nsubscription = \"orders\"\nto_time = ?\n}\n}",
        "null",
        r#""2020-01-01T00:00:00Z""#,
    ),
    Case("dynamic \"timeouts\" {\nfor_each = ?\ncontent { update = timeouts.value }\n}", r#"["1h"]"#, "[]"),
    Case(
        "dynamic \"rollout\" {\nfor_each = ?\ncontent { strategy = rollout.value }\n}",
        "[]",
        r#"["drain_and_launch"]"#,
    ),
    Case("rollout {\ndynamic \"health\" {\nfor_each = ?\ncontent { period = health.value }\n}\n}", r#"["1s"]"#, "[]"),
    Case("rollout {\ndynamic \"replay\" {\nfor_each = ?\ncontent { subscription = replay.value }\n}\n}", "[]", "[]"),
];

const MAY_DRAIN: &str = r#"rollout { on_incompatible = "drain_and_launch" }"#;

/// A resource whose output is `value`, and unknown in the first plan of each `round`.
fn source(label: &str, value: &str, round: usize) -> String {
    format!("resource \"terraform_data\" \"{label}\" {{\ninput = jsonencode({value})\ntriggers_replace = {round}\n}}\n")
}

fn unknown(label: &str) -> String {
    format!("jsondecode(terraform_data.{label}.output)")
}

/// Applies every case, and returns the jobs' ids.
fn apply(world: &World, cases: &[Case], round: usize, value: fn(&Case) -> &str, also: &str) -> Vec<Value> {
    let labels = || (0..cases.len()).map(|index| format!("case{index}"));
    let resources = cases.iter().zip(labels()).map(|(case, label)| {
        let name = if case.0.starts_with("name") { String::new() } else { format!("name = \"{label}\"") };
        let body = format!("{name}\n{also}\n{}", case.0.replace('?', &unknown(&label)));
        source(&label, value(case), round) + &job_block(&label, Kind::Flex, "v1", &body)
    });
    world.write(&resources.collect::<String>());
    world.apply_with(&["-parallelism=30"]).ok().never_says("inconsistent");
    world.plan().is_empty();
    let ids: Vec<Value> =
        labels().map(|label| world.attributes(&format!("dataflow_streaming_job.{label}"))["job_id"].clone()).collect();
    let running = world.active_jobs();
    assert!(
        running.len() == ids.len() && running.iter().all(|job| ids.contains(&json!(job.id))),
        "one job for each case"
    );
    ids
}

/// Creates the jobs, then makes each value unknown again: first to come out the same, then to change.
/// Returns the cases whose job was replaced although its value stayed, and those whose job stayed although it changed.
fn create_keep_and_change<'a>(cases: &'a [Case], also: &str) -> [Vec<&'a str>; 2] {
    let world = World::new();
    world.retain_all_messages();
    let created = apply(&world, cases, 1, |case| case.1, also);
    let kept = apply(&world, cases, 2, |case| case.1, also);
    let changed = apply(&world, cases, 3, |case| case.2, also);
    let chosen = |keep: &dyn Fn(usize) -> bool| (0..cases.len()).filter(|it| keep(*it)).map(|it| cases[it].0).collect();
    [chosen(&|it| created[it] != kept[it]), chosen(&|it| kept[it] == changed[it])]
}

#[test]
fn an_unknown_place_plans_a_replace() {
    let [replaced, stayed] = create_keep_and_change(PLACES, "");
    assert_eq!((replaced.len(), stayed.len()), (PLACES.len(), 0));
}

#[test]
fn an_unknown_argument_restarts_the_job_only_if_it_turns_out_to_change() {
    let [replaced, stayed] = create_keep_and_change(ARGUMENTS, "");
    assert_eq!(replaced, [""; 0]);
    let in_flight = ARGUMENTS[8..12].iter().map(|case| case.0);
    assert_eq!(stayed, ["template_gcs_path = ?"].into_iter().chain(in_flight).collect::<Vec<_>>());
}

#[test]
fn an_unknown_map_set_or_entry_restarts_the_job_only_if_it_turns_out_to_change() {
    let [replaced, stayed] = create_keep_and_change(COLLECTIONS, MAY_DRAIN);
    assert_eq!(replaced, [""; 0]);
    assert_eq!(stayed, [COLLECTIONS[2].0, "additional_experiments = ?"], "a rescale, and an edit of the policy");
}

#[test]
fn an_unknown_control_or_block_restarts_nothing_but_a_new_replay_target_does() {
    let [replaced, stayed] = create_keep_and_change(CONTROLS, "");
    assert_eq!(replaced, [""; 0]);
    assert_eq!(stayed, CONTROLS.iter().map(|case| case.0).filter(|it| !it.contains("to_time")).collect::<Vec<_>>());
}

#[test]
fn an_unknown_write_only_parameter_reaches_the_launch_and_never_counts_as_a_change() {
    const CASES: &[Case] = &[
        Case("parameters_wo = ?", r#"{ password = "one" }"#, r#"{ password = "two" }"#),
        Case("parameters_wo = { password = ? }", r#""one""#, r#""two""#),
    ];
    let world = World::new();
    if world.cli_version() < (1, 11) {
        return;
    }
    let created = apply(&world, CASES, 1, |case| case.1, "");
    assert_eq!(apply(&world, CASES, 2, |case| case.2, ""), created);
    assert!(world.launches().iter().all(|launch| launch.parameters["password"] == "one"));
}

#[test]
fn unknown_controls_steer_a_rollout_that_is_certain() {
    let world = World::new();
    let first = apply(&world, CONTROLS, 1, |case| case.1, "triggers = { release = 1 }");
    let second = apply(&world, CONTROLS, 2, |case| case.1, "triggers = { release = 2 }");
    assert!(first.iter().zip(&second).all(|(first, second)| first != second));
}

#[test]
fn an_argument_that_is_removed_beside_an_unknown_value_is_planned_as_a_replace() {
    const BEFORE: &[Case] = &[
        Case("enable_streaming_engine = true", "null", ""),
        Case("enable_streaming_engine = true", "null", ""),
        Case("kms_key_name = \"key\"", "null", ""),
        Case("parameters = { enableStreamingEngine = true }", "null", ""),
    ];
    const AFTER: &[Case] = &[
        Case("additional_experiments = ?", "[]", ""),
        Case("min_workers = ?", "null", ""),
        Case("parameters = ?", "{}", ""),
        Case("min_workers = ?", "null", ""),
    ];
    let world = World::new();
    apply(&world, BEFORE, 1, |case| case.1, "");
    apply(&world, AFTER, 2, |case| case.1, MAY_DRAIN);
    let is_plain = |job: &JobReport| !job.effective.streaming_engine && job.launch.environment["kmsKeyName"].is_null();
    assert!(world.active_jobs().iter().all(is_plain));
}

#[test]
fn the_plan_says_what_unknown_parameters_may_lead_to() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    pipeline.write_file("source.tf", &source("all", r#"{ dataflowKmsKey = "key" }"#, 1));
    let parameters = format!("parameters = {}", unknown("all"));
    pipeline.set("v1", &[&parameters]).plan().says("the apply fails and the job runs on");
    let plan = pipeline.set("v1", &[&parameters, MAY_DRAIN]).plan();
    assert_eq!(plan.actions(), ["update"]);
    assert!(plan.is_unknown("rollout_action") && plan.is_unknown("job_id"));
    plan.says("the job is drained and a new one launched");
    plan.apply().ok().says("Rollout of orders: drain_and_launch");
    assert_eq!(pipeline.steps(), ["rehearse", "drain", "launch"]);

    // One unknown entry leaves the strategy to be known, but not whether it will run.
    pipeline.write_file("source.tf", &source("all", "\"b\"", 2));
    let parameters = format!("parameters = {{ dataflowKmsKey = \"key\", table = {} }}", unknown("all"));
    let plan = pipeline.set("v1", &[&parameters]).plan();
    plan.says("Rollout of orders: in_place").says("This is the most that can happen");
    assert!(plan.is_unknown("rollout_action"));
}
