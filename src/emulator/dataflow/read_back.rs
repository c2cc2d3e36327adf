//! A job's settings as the service reports them: padded, respelled, and different for Java and Python.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::effective::{AT_LEAST_ONCE, EXACTLY_ONCE};
use super::job::Job;
use super::launch::Kind;
use super::view;
use crate::emulator::alternatives::{Alternatives, ModeReadBack};
use crate::emulator::storage::GOOGLE_TEMPLATES_BUCKET;
use crate::emulator::wire::{Object, sparse};

const PROJECT_NUMBER: u64 = 123_456_789_012;

/// What the service adds to every job. The real list has duplicates too.
const SERVICE_EXPERIMENTS: &str = "autoscale_windmill_service_by_default disable_baggins_exp \
    disable_prime_streaming_engine ek_regions= enable_always_on_exception_sampling \
    enable_always_on_exception_sampling enable_async_job_creation enable_billing_v_1_5 \
    enable_cloud_permissions_checking enable_cmek_org_policy_check enable_compute_default_service_account_org_policy \
    enable_data_sampling_telemetry enable_fnapi_multimap_side_input_bulk_read enable_kms_on_streaming_engine \
    enable_lightweight_streaming_update enable_lightweight_streaming_update_worker_utilization_hint \
    enable_memory_sampler enable_oom_sampler enable_recommendations enable_remote_image_ping enable_secure_boot \
    enable_streaming_java_vmr enable_streaming_pubsub_io_stackdriver_metrics enable_streaming_scaling \
    enable_streaming_service_billing enable_throttled_based_rescaling enable_worker_cloud_monitoring_exporter \
    enable_worker_disk_cloud_monitoring enable_worker_memory_cloud_monitoring enable_zonal_outage_aware_routing \
    force_zone_isolation=zi-fail-open override_controller_service_account primeflex_slow_start_pct=5 \
    primeflex_slow_start_seconds=3600 streaming_engine_isolation_mode=PER_JOB use_dataflow_service_account_in_igm \
    use_e2_for_default_machine_type_worker_regions=africa-south1,europe-north2,me-west1 use_job_admission_controller \
    use_multi_hop_delegation use_ppm_for_windmill use_templates_regional_bucket \
    use_timer_backlog_in_streaming_autoscaling use_worker_zone_chooser_by_default \
    use_workflow_job_manager_components_for_streaming use_workflow_job_manager_components_for_streaming_reload";

/// The part of `environment` that only the fuller views show.
pub fn environment(job: &Job, alternatives: &Alternatives) -> Value {
    let settings = &job.effective;
    let mode = settings.mode_chosen.then_some(if settings.at_least_once { AT_LEAST_ONCE } else { EXACTLY_ONCE });
    let shown_in = |places: &[ModeReadBack]| mode.filter(|_| places.contains(&alternatives.mode_read_back));
    let mut experiments = sdk_experiments(job);
    experiments.extend(shown_in(&[ModeReadBack::FieldAndExperiments, ModeReadBack::Experiments]));
    let options = options(job, &experiments);
    experiments.extend(SERVICE_EXPERIMENTS.split(' '));
    experiments.sort_unstable();
    sparse(json!({
        "dataset": "bigquery.googleapis.com/cloud_dataflow",
        "experiments": experiments,
        "sdkPipelineOptions": { "display_data": [], "options": options },
        "serviceAccountEmail": service_account(job),
        "serviceKmsKeyName": settings.text("kmsKeyName"),
        "serviceOptions": Vec::from_iter(shown_in(&[ModeReadBack::ServiceOptions])),
        "streamingMode": shown_in(&[ModeReadBack::FieldAndExperiments, ModeReadBack::Field]).map(str::to_uppercase),
        "tempStoragePrefix": location(job, "tempLocation", "tmp").replacen("gs://", "storage.googleapis.com/", 1),
        "useStreamingEngineResourceBasedBilling": settings.at_least_once.then_some(true),
        "workerPools": [worker_pool(job)],
        "workerRegion": settings.text("workerRegion"),
        "workerZone": settings.text("workerZone"),
    }))
}

/// The user's experiments, less the mode, and those that the SDK adds.
fn sdk_experiments(job: &Job) -> Vec<&str> {
    let given = job.effective.experiments.iter().map(String::as_str);
    let mut experiments: Vec<&str> = given.filter(|name| ![AT_LEAST_ONCE, EXACTLY_ONCE].contains(name)).collect();
    if job.template.python {
        experiments.extend(["beam_fn_api", "use_runner_v2", "use_unified_worker"]);
    }
    if job.effective.streaming_engine {
        experiments.extend(["enable_streaming_engine", "enable_windmill_service"]);
    }
    experiments
}

fn service_account(job: &Job) -> String {
    let default = || format!("{PROJECT_NUMBER}-compute@developer.gserviceaccount.com");
    job.effective.text("serviceAccountEmail").map_or_else(default, str::to_owned)
}

fn location(job: &Job, field: &str, default_folder: &str) -> String {
    let default = || format!("gs://dataflow-staging-{}-{PROJECT_NUMBER}/{default_folder}", job.region);
    let path = job.effective.text(field).map_or_else(default, str::to_owned);
    if !job.template.python {
        return path;
    }
    let micros = job.created.unix_micros();
    format!("{}/{}.{}.{:06}", path.trim_end_matches('/'), job.launch.name, micros / 1_000_000, micros % 1_000_000)
}

fn template_location(job: &Job) -> String {
    match job.launch.kind {
        Kind::Flex => {
            format!("{}/template_launches/{}/job_object", location(job, "stagingLocation", "staging"), job.id)
        }
        Kind::Classic => {
            let global = format!("gs://{GOOGLE_TEMPLATES_BUCKET}");
            job.launch.template.replacen(&format!("{global}/"), &format!("{global}-{}/", job.region), 1)
        }
    }
}

fn worker_pool(job: &Job) -> Value {
    let settings = &job.effective;
    let subnetwork = settings.text("subnetwork").map(|given| match given.starts_with("regions/") {
        true => format!("https://www.googleapis.com/compute/v1/projects/{}/{given}", job.project),
        false => given.to_owned(),
    });
    let default_machine = if settings.streaming_engine { "n1-standard-2" } else { "n1-standard-4" };
    let default_image = format!("gcr.io/cloud-dataflow/v1beta3/beam-sdk:{}", job.traits.sdk_version);
    sparse(json!({
        "kind": "harness",
        "numWorkers": settings.environment["numWorkers"].as_i64().unwrap_or(1),
        "machineType": settings.text("machineType").unwrap_or(default_machine),
        "diskSizeGb": settings.environment["diskSizeGb"].as_i64().unwrap_or(30),
        "zone": settings.text("workerZone").or(settings.text("zone")),
        "network": settings.text("network").and_then(|link| link.rsplit('/').next()).unwrap_or("default"),
        "subnetwork": subnetwork,
        "ipConfiguration": settings.text("ipConfiguration"),
        "workerHarnessContainerImage": settings.text("sdkContainerImage").unwrap_or(&default_image),
        "autoscalingSettings": {
            "algorithm": settings.text("autoscalingAlgorithm").unwrap_or("AUTOSCALING_ALGORITHM_BASIC"),
            "maxNumWorkers": settings.environment["maxWorkers"].as_i64().unwrap_or(100),
        },
    }))
}

fn options(job: &Job, experiments: &[&str]) -> Object {
    let (settings, python, classic) = (&job.effective, job.template.python, job.launch.kind == Kind::Classic);
    let given = |field: &str| settings.environment[field].clone();
    let count = |field: &str| json!(settings.environment[field].as_i64().or((!python).then_some(0)));
    let algorithm = settings
        .text("autoscalingAlgorithm")
        .map(|name| if name.ends_with("NONE") { "NONE" } else { "THROUGHPUT_BASED" });
    let labels = view::labels(job);
    let labels =
        if python { labels.iter().map(|(key, value)| format!("{key}={value}")).collect() } else { json!(labels) };
    // Each option's Java name, its Python name and its value.
    let runner_options = [
        ("autoscalingAlgorithm", "autoscaling_algorithm", json!(algorithm)),
        ("dataflowKmsKey", "dataflow_kms_key", given("kmsKeyName")),
        ("diskSizeGb", "disk_size_gb", count("diskSizeGb")),
        ("enableStreamingEngine", "enable_streaming_engine", json!(given("enableStreamingEngine") == true)),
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
        ("workerZone", "worker_zone", given("workerZone")),
        ("zone", "zone", given("zone")),
    ];
    let mut options = pipeline_parameters(job);
    options.extend(runner_options.map(|(java, snake, value)| (if python { snake } else { java }.to_owned(), value)));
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
            Kind::Flex => typed(text, types.get(name).copied().unwrap_or_default()),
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

pub fn pipeline_description(job: &Job) -> Value {
    let entry =
        |namespace: &str, key: &str, value: &str| json!({ "namespace": namespace, "key": key, "strValue": value });
    let runner = "org.apache.beam.sdk.options.PipelineOptions";
    let mut display_data = vec![entry(runner, "jobName", &job.launch.name), entry(runner, "runner", "DataflowRunner")];
    let parameters = job.effective.parameters.iter();
    display_data.extend(parameters.map(|(name, value)| entry("com.example.Pipeline$Options", name, value)));
    json!({ "displayData": display_data })
}
