//! The account and the Cloud Storage paths that a job has, filled in where its launch named none.

use super::job::Job;
use super::launch::Kind;
use super::sdk::Sdk;
use crate::emulator::storage::GOOGLE_TEMPLATES_BUCKET;

const PROJECT_NUMBER: u64 = 123_456_789_012;

pub fn service_account(job: &Job) -> String {
    let default = || format!("{PROJECT_NUMBER}-compute@developer.gserviceaccount.com");
    job.effective.text("serviceAccountEmail").map_or_else(default, str::to_owned)
}

fn launch_location(job: &Job, field: &str, default_folder: &str) -> String {
    let default = || format!("gs://dataflow-staging-{}-{PROJECT_NUMBER}/{default_folder}", job.region);
    job.effective.text(field).map_or_else(default, str::to_owned)
}

/// The temp or staging location as the SDK reports it.
pub fn location(job: &Job, field: &str, default_folder: &str) -> String {
    let path = launch_location(job, field, default_folder);
    if job.template.sdk != Sdk::Python {
        return path;
    }
    let micros = job.created.unix_micros();
    format!("{}/{}.{}.{:06}", path.trim_end_matches('/'), job.launch.name, micros / 1_000_000, micros % 1_000_000)
}

/// Where a Flex launcher leaves its files.
pub fn launcher_folder(job: &Job) -> String {
    let staging = launch_location(job, "stagingLocation", "staging");
    format!("{}/template_launches/{}", staging.trim_end_matches('/'), job.id)
}

pub fn template_location(job: &Job) -> String {
    match job.launch.kind {
        Kind::Flex => format!("{}/job_object", launcher_folder(job)),
        Kind::Classic => {
            let global = format!("gs://{GOOGLE_TEMPLATES_BUCKET}");
            job.launch.template.replacen(&format!("{global}/"), &format!("{global}-{}/", job.region), 1)
        }
    }
}

/// The staged graph, which has another name at each launch.
pub fn pipeline_url(job: &Job) -> String {
    let staging = location(job, "stagingLocation", "staging");
    format!("{}/pipeline-{}.pb", staging.trim_end_matches('/'), job.graph_hash())
}
