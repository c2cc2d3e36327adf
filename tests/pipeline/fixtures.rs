//! Configurations written as JSON, and the records and requests that follow from them.

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::config::spec::Spec;
use terraform_provider_dataflow::pipeline::config::template::Metadata;
use terraform_provider_dataflow::pipeline::job::labels::{LaunchDigest, LaunchLabels};
use terraform_provider_dataflow::pipeline::progress::request::{self, Context, Handover, Request};
use terraform_provider_dataflow::pipeline::state::record::{Current, Record};
use terraform_provider_dataflow::pipeline::values::input::{Arguments, Input};
use terraform_provider_dataflow::pipeline::values::problem::Problem;

pub const UNKNOWN: &str = "(known after apply)";
pub const PARALLEL: &str = "update_strategy_parallel_job_update";
pub const IN_PLACE: &str = "update_strategy_in_place_update";
pub const STOP_30M: &str = "parallel_replace_job_max_stop_duration=30m";
pub const OVERLAP_10M: &str = "parallel_replace_job_min_parallel_pipelines_duration=10m";

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn input(value: &Value) -> Option<Input> {
    Some(match value {
        Value::Null => return None,
        Value::String(text) if text == UNKNOWN => Input::Unknown,
        Value::String(text) => Input::Text(text.clone()),
        Value::Bool(_) | Value::Number(_) => Input::Text(value.to_string()),
        Value::Array(items) => Input::List(items.iter().filter_map(input).collect()),
        Value::Object(_) => Input::Map(arguments(value)),
    })
}

fn arguments(object: &Value) -> Arguments {
    object.as_object().unwrap().iter().filter_map(|(name, value)| Some((name.clone(), input(value)?))).collect()
}

/// `base` with the members of `changes` in place of its own.
pub fn merged(base: &Value, changes: &Value) -> Value {
    let mut merged = base.clone();
    merged.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    merged
}

/// Reads a Flex job named `orders`, with `changes`. A null removes an argument.
pub fn read(changes: &Value) -> (Spec, Vec<Problem>) {
    Spec::read(&job(changes))
}

fn job(changes: &Value) -> Arguments {
    arguments(&merged(&json!({ "name": "orders", "container_spec_gcs_path": "gs://templates/v1" }), changes))
}

/// The spec of `after`, for a pipeline that was last applied as `before`.
#[track_caller]
pub fn change(before: &Value, after: &Value) -> Spec {
    spec(after).after(&job(before))
}

#[track_caller]
pub fn spec(changes: &Value) -> Spec {
    let (spec, problems) = read(changes);
    assert_eq!(problems, [], "in {changes}");
    spec
}

pub fn summaries(problems: &[Problem]) -> Vec<&str> {
    problems.iter().map(|problem| problem.summary.as_str()).collect()
}

pub fn rendered(problems: &[Problem]) -> String {
    let render =
        |it: &Problem| format!("{:?} at `{}`: {}\n  {}\n  {}\n", it.severity, it.at, it.summary, it.cause, it.fix);
    problems.iter().map(render).collect()
}

pub fn classic() -> Value {
    json!({ "container_spec_gcs_path": null, "template_gcs_path": "gs://templates/v1" })
}

/// The record after a finished rollout of `spec`.
pub fn deployed(spec: &Spec) -> Record {
    let environment = launch(spec, &Handover::Plain, None).environment;
    let streaming_engine = Some(environment.get("enableStreamingEngine") == Some(&json!(true)));
    let mut record = Record {
        project: spec.project.clone().unwrap_or("example-project".into()),
        region: spec.region.clone().unwrap_or("us-central1".into()),
        job: Current { id: Some("job-1".into()), streaming_engine, ..Current::default() },
        unfinished: Some(LaunchDigest::of(
            &spec.settings,
            None,
            spec.controls.replay().and_then(|replay| replay.mark()),
        )),
        ..Record::default()
    };
    record.confirm(spec.settings.clone());
    record
}

pub fn stamp(spec: &Spec) -> LaunchLabels {
    LaunchLabels {
        name: None,
        owner: "owner1".into(),
        release: LaunchDigest::of(&spec.settings, None, None),
        nonce: "nonce1".into(),
        blue_green: false,
        has_green_name: false,
        has_secrets: false,
        replaces: None,
    }
}

pub fn launch(spec: &Spec, handover: &Handover, template: Option<&Metadata>) -> Request {
    let stamp = &stamp(spec);
    request::launch(
        spec,
        &Context {
            region: "us-central1",
            handover,
            stamp,
            template,
            had_streaming_engine: false,
            metadata_table: None,
        },
    )
}
