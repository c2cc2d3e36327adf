//! What the service accepts is not refused, and reaches it in the form that it takes.

use crate::strategies::*;
use crate::support::*;

const SPEC: &str = "gs://templates/flex/own";

#[test]
fn flags_that_googles_generator_leaves_false_refuse_nothing() {
    let world = World::new();
    world.job_from(Kind::Flex, "flags-false", &experiments(&["streaming_mode_at_least_once"])).roll_out("create");
    assert!(world.tracked_job().effective.at_least_once);
}

#[test]
fn many_workers_and_an_underscore_in_a_classic_name_are_left_to_the_service() {
    let world = World::new();
    world.job(Kind::Classic, "name = \"orders_2\"\nmax_workers = 2000").roll_out("create");
    let job = world.tracked_job();
    assert_eq!((job.name.as_str(), job.scaling.max_workers), ("orders_2", 2000));
}

#[test]
fn a_null_in_the_mapping_deletes_the_transform() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    pipeline.set("renamed", &["transform_name_mapping = { Count = null }"]).roll_out("in_place");
    assert_eq!(json!(pipeline.last_launch().transform_name_mapping), json!({ "Count": "" }));
}

#[test]
fn a_latency_tier_takes_either_spelling_and_its_default_is_no_drift() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[ENGINE, "latency_tier = \"high-latency\""]);
    let tier = || {
        pipeline.settle();
        pipeline.tracked_job().scaling.latency_tier
    };
    assert_eq!(tier().as_deref(), Some("high_latency"));
    pipeline.set("v1", &[ENGINE, "latency_tier = \"high_latency\""]).plan().has_action("none");
    pipeline.set("v1", &[ENGINE]).roll_out("in_flight");
    assert_eq!(tier().as_deref(), Some("low_latency"));
    pipeline.plan().is_empty();
}

#[test]
fn a_latency_tier_that_an_experiment_chose_is_no_drift() {
    let tier = experiments(&["enable_latency_tier_lightweight_update=high_latency"]);
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[ENGINE, &tier]);
    pipeline.settle();
    pipeline.plan().is_empty();
}

#[test]
fn a_templates_own_experiments_and_mode_outlast_every_rollout() {
    let listed = json!({ "additionalExperiments": ["use_runner_v2", "streaming_mode_at_least_once"] });
    let pipeline = Pipeline::new(Kind::Flex);
    pipeline.put_template(SPEC, &SampleTemplate::flex().default_environment(listed));
    let automated = experiments(&[PARALLEL, STOP_30M]);
    for (release, policy, action) in [(1, "", "create"), (2, "", "in_place"), (3, &automated, "stop_and_replace")] {
        pipeline.set("own", &[&format!("triggers = {{ release = {release} }}"), policy]).roll_out(action);
        let job = pipeline.tracked_job().effective;
        assert!(job.at_least_once && job.has_experiment("use_runner_v2"), "{action}");
        assert_eq!(pipeline.attribute("streaming_mode"), "at_least_once");
    }
}

#[test]
fn a_go_template_gets_streaming_engine_without_the_option() {
    let pipeline = Pipeline::new(Kind::Flex);
    pipeline.configure(|config| config.alternatives.go_engine_flag = alternatives::GoEngineFlag::Rejected);
    pipeline.set("go", &["min_workers = 2"]).roll_out("create");
    pipeline.set("go", &["min_workers = 2", "triggers = { release = 2 }"]).roll_out("in_place");
    assert!(pipeline.tracked_job().effective.streaming_engine);
}

/// Between them, these match the pattern of every parameter that Google's templates require.
const VALUES: [&str; 16] = [
    "orders",
    "1",
    "true",
    "json",
    "JSON",
    "TEXT",
    "NONE",
    "MYSQL",
    "SINGLE_TABLE_NAME",
    "shop.Order",
    "p:dataset.table",
    "gs://bucket/path/",
    "jdbc:h2:orders",
    "projects/p/topics/t",
    "projects/p/subscriptions/s",
    "projects/p/deidentifyTemplates/d",
];

fn required_parameters(metadata: &Value) -> Value {
    let required = metadata["parameters"].as_array().unwrap().iter().filter(|it| it["isOptional"] != true);
    let entry = |parameter: &Value| {
        let patterns = parameter["regexes"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let patterns: Vec<_> = patterns.map(|it| regex::Regex::new(&format!("^(?:{it})$")).unwrap()).collect();
        let value = VALUES.into_iter().find(|value| patterns.iter().all(|pattern| pattern.is_match(value)));
        (parameter["name"].as_str().unwrap().to_owned(), value.unwrap_or_else(|| panic!("no value for {parameter}")))
    };
    required.map(entry).collect()
}

#[test]
#[ignore = "needs DATAFLOW_REFERENCE_DIR"]
fn each_of_googles_streaming_templates_plans_and_applies() {
    let file = required_path("DATAFLOW_REFERENCE_DIR").join("templates/google-streaming-templates.json");
    let templates: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let world = World::new();
    let mut blocks = String::new();
    for (name, entry) in templates.as_object().unwrap() {
        let kind = if entry["kind"] == "flex" { Kind::Flex } else { Kind::Classic };
        let sample = SampleTemplate::new(kind).metadata(entry["metadata"].clone());
        let sample = if entry["sdk"] == "PYTHON" || entry["sdk"] == "YAML" { sample.python() } else { sample };
        world.put_template(&template(kind, name), &sample);
        let job_name = name.to_lowercase().replace('_', "-");
        let body = format!("name = \"{job_name}\"\nparameters = {}", required_parameters(&entry["metadata"]));
        blocks += &job_block(name, kind, name, &body);
    }
    world.write(&blocks).apply_with(&["-parallelism=64"]).ok();
    assert_eq!(world.states(), [State::Running; 64]);
    world.plan().is_empty();
}

#[test]
fn thousands_of_undeclared_parameters_are_planned() {
    let world = World::new();
    let declared: Vec<Value> = (0..3000).map(|n| json!({ "name": format!("column{n}"), "isOptional": true })).collect();
    world.put_template(SPEC, &SampleTemplate::flex().metadata(json!({ "parameters": declared })));
    world.job_from(
        Kind::Flex,
        "own",
        "parameters = { for n in setproduct(range(3), range(1000)) : \"colum${n[0] * 1000 + n[1]}\" => \"x\" }",
    );
    world.plan().has_changes().says("Did you mean `column0`?");
}
