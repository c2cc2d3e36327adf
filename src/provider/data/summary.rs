//! The attributes that `dataflow_job` shares with each entry of `dataflow_jobs`.

use jiff::Timestamp;

use crate::google::{Job, JobType};
use crate::pipeline::job::labels;
use crate::pipeline::state::record::console_url;
use crate::pipeline::values::time::show_time;
use crate::plugin::value::{Dynamic, Object};
use crate::provider::declare::{Declared, Text, computed};
use crate::provider::values::{known, map, object, optional};

pub fn declared() -> [Declared; 8] {
    [
        computed("state", Text, "The job's state, such as `JOB_STATE_RUNNING`."),
        computed("state_time", Text, "When the job entered that state, in RFC 3339 form."),
        computed("create_time", Text, "When the job was created, in RFC 3339 form."),
        computed("type", Text, "`JOB_TYPE_STREAMING` or `JOB_TYPE_BATCH`. Null until the job's graph is built."),
        computed("sdk_name", Text, "The SDK that built the job, such as `Apache Beam SDK for Java`."),
        computed("sdk_version", Text, "The SDK's version, such as `2.76.0`."),
        computed(
            "sdk_support_status",
            Text,
            "Google's support for that version: `SUPPORTED`, `STALE`, `DEPRECATED`, `UNSUPPORTED` or `UNKNOWN`.",
        ),
        computed("console_url", Text, "The job's page in the Google Cloud console."),
    ]
}

/// Those of [`declared`], and `job_id`, `name` and `region`.
pub fn attributes(project: &str, region: &str, job: &Job) -> Object {
    let job_type = match job.job_type {
        JobType::Streaming => Some("JOB_TYPE_STREAMING"),
        JobType::Batch => Some("JOB_TYPE_BATCH"),
        JobType::Unknown => None,
    };
    object([
        ("job_id", known(job.id.as_str())),
        ("name", known(job.name.as_str())),
        ("region", known(region)),
        ("state", known(job.state.name())),
        ("state_time", time(job.state_time)),
        ("create_time", time(job.create_time)),
        ("type", optional(job_type)),
        ("sdk_name", optional(job.sdk_name.as_deref())),
        ("sdk_version", optional(job.sdk_version.as_deref())),
        ("sdk_support_status", optional(job.sdk_support_status.as_deref())),
        ("console_url", known(console_url(project, region, &job.id))),
    ])
}

pub fn labels(job: &Job) -> Dynamic {
    map(job.labels.clone().into_iter().filter(|(key, _)| !key.starts_with(labels::PREFIX)))
}

/// The service writes the epoch for a time that it does not have.
pub fn time(time: Option<Timestamp>) -> Dynamic {
    optional(time.filter(|time| *time != Timestamp::UNIX_EPOCH).map(show_time))
}
