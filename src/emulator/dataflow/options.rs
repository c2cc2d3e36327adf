//! A job's `sdkPipelineOptions`, which each SDK writes in its own way.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::defaults::{location, pipeline_url, service_account, template_location};
use super::job::Job;
use super::labels::labels;
use super::launch::Kind;
use super::sdk::Sdk;
use crate::emulator::wire::Object;

pub fn of(job: &Job, experiments: &[&str]) -> Value {
    if job.template.sdk != Sdk::Go {
        return json!({ "display_data": [], "options": options(job, experiments) });
    }
    // Go reports few of the runner's options, and keeps the pipeline's own flags apart, as text.
    json!({
        "display_data": [],
        "options": {
            "experiments": experiments,
            "pipelineUrl": pipeline_url(job),
            "region": job.region,
            "tempLocation": location(job, "tempLocation", "tmp"),
        },
        "beam:option:go_options:v1": { "options": job.effective.parameters },
    })
}

fn options(job: &Job, experiments: &[&str]) -> Object {
    let (settings, python, classic) =
        (&job.effective, job.template.sdk == Sdk::Python, job.launch.kind == Kind::Classic);
    let given = |field: &str| settings.environment[field].clone();
    let count = |field: &str| json!(settings.environment[field].as_i64().or((!python).then_some(0)));
    let algorithm = settings
        .text("autoscalingAlgorithm")
        .map(|name| if name.ends_with("NONE") { "NONE" } else { "THROUGHPUT_BASED" });
    let labels = labels(job);
    let labels =
        if python { labels.iter().map(|(key, value)| format!("{key}={value}")).collect() } else { json!(labels) };
    // Each option's Java name, its Python name and its value.
    let runner_options = [
        ("autoscalingAlgorithm", "autoscaling_algorithm", json!(algorithm)),
        ("dataflowKmsKey", "dataflow_kms_key", given("kmsKeyName")),
        ("diskSizeGb", "disk_size_gb", count("diskSizeGb")),
        ("enableStreamingEngine", "enable_streaming_engine", json!(settings.sets_engine_flag())),
        ("experiments", "experiments", json!(experiments)),
        ("jobName", "job_name", json!(if classic { &job.template.build_name } else { &job.launch.name })),
        ("labels", "labels", labels),
        ("maxNumWorkers", "max_num_workers", count("maxWorkers")),
        ("network", "network", given("network")),
        ("numWorkers", "num_workers", count("numWorkers")),
        ("project", "project", json!(job.project)),
        ("region", "region", json!(job.region)),
        ("runner", "runner", json!("DataflowRunner")),
        ("sdkContainerImage", "sdk_container_image", given("sdkContainerImage")),
        ("serviceAccount", "service_account_email", json!(service_account(job))),
        ("stagingLocation", "staging_location", json!(location(job, "stagingLocation", "staging"))),
        ("streaming", "streaming", json!(settings.streaming)),
        ("subnetwork", "subnetwork", given("subnetwork")),
        ("tempLocation", "temp_location", json!(location(job, "tempLocation", "tmp"))),
        ("templateLocation", "template_location", json!(template_location(job))),
        ("usePublicIps", "use_public_ips", json!(settings.text("ipConfiguration").map(|ip| ip == "WORKER_IP_PUBLIC"))),
        ("workerMachineType", "machine_type", given("machineType")),
        ("workerRegion", "worker_region", given("workerRegion")),
        ("workerZone", "worker_zone", json!(settings.zone())),
        ("zone", "zone", Value::Null),
    ];
    let mut options = pipeline_parameters(job);
    options.extend(runner_options.map(|(java, snake, value)| (if python { snake } else { java }.to_owned(), value)));
    if !python {
        options.insert("pipelineUrl".to_owned(), pipeline_url(job).into());
    }
    if classic {
        // The service, not the SDK, writes these for a classic launch, under the names of the launch's fields.
        for field in ["machineType", "serviceAccountEmail", "tempLocation"] {
            options.extend(settings.text(field).map(|value| (field.to_owned(), json!(value))));
        }
        options.insert("templateLocation".to_owned(), template_location(job).into());
    }
    options
}

/// A classic job's options were fixed when its template was built, so they hold null for each parameter.
fn pipeline_parameters(job: &Job) -> Object {
    let declared = job.template.declared();
    let types: HashMap<_, _> =
        declared.iter().map(|parameter| (&parameter.name, parameter.param_type.as_str())).collect();
    let defaults = declared.iter().map(|parameter| (parameter.name.clone(), json!(parameter.default_value)));
    let given = job.effective.parameters.iter().map(|(name, text)| {
        let value = match job.launch.kind {
            Kind::Classic => Value::Null,
            Kind::Flex => (job.list_parameter(name).map(Value::from))
                .unwrap_or_else(|| typed(text, types.get(name).copied().unwrap_or_default())),
        };
        (name.clone(), value)
    });
    defaults.chain(given).collect()
}

/// The pipeline parses its options, so numbers and booleans do not come back as the strings that were sent.
fn typed(text: &str, declared_type: &str) -> Value {
    let parsed = match declared_type {
        "BOOLEAN" => text.to_lowercase().parse::<bool>().ok().map(Value::from),
        "NUMBER" => text.parse::<i64>().map(Value::from).or_else(|_| text.parse::<f64>().map(Value::from)).ok(),
        "" => text
            .parse::<bool>()
            .ok()
            .map(Value::from)
            .or_else(|| text.parse::<i64>().ok().filter(|number| number.to_string() == text).map(Value::from)),
        _ => None,
    };
    parsed.unwrap_or_else(|| text.into())
}
