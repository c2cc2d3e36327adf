//! A job's settings as the service reports them: padded, respelled, and different for each SDK.

use serde_json::{Value, json};

use super::defaults::{location, service_account};
use super::effective::{AT_LEAST_ONCE, EXACTLY_ONCE};
use super::job::Job;
use super::options;
use crate::emulator::alternatives::{Alternatives, ModeReadBack};
use crate::emulator::wire::sparse;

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
    let options = options::of(job, &experiments);
    experiments.extend(SERVICE_EXPERIMENTS.split(' '));
    experiments.sort_unstable();
    sparse(json!({
        "dataset": "bigquery.googleapis.com/cloud_dataflow",
        "experiments": experiments,
        "sdkPipelineOptions": options,
        "serviceAccountEmail": service_account(job),
        "serviceKmsKeyName": settings.text("kmsKeyName"),
        "serviceOptions": Vec::from_iter(shown_in(&[ModeReadBack::ServiceOptions])),
        "streamingMode": shown_in(&[ModeReadBack::FieldAndExperiments, ModeReadBack::Field]).map(str::to_uppercase),
        "tempStoragePrefix": location(job, "tempLocation", "tmp").replacen("gs://", "storage.googleapis.com/", 1),
        "useStreamingEngineResourceBasedBilling": settings.at_least_once.then_some(true),
        "workerPools": [worker_pool(job)],
        "workerRegion": settings.text("workerRegion"),
        "workerZone": settings.zone(),
    }))
}

/// The user's experiments, less the mode, and those that the SDK adds.
fn sdk_experiments(job: &Job) -> Vec<&str> {
    let given = job.effective.experiments.iter().map(String::as_str);
    let mut experiments: Vec<&str> = given.filter(|name| ![AT_LEAST_ONCE, EXACTLY_ONCE].contains(name)).collect();
    experiments.extend(job.template.sdk.experiments());
    if job.effective.streaming_engine {
        experiments.extend(["enable_streaming_engine", "enable_windmill_service"]);
    }
    experiments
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
        "zone": settings.zone(),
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
