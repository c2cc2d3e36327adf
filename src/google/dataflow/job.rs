//! A job as the service describes it. How much is filled in depends on the view and on the job's state.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde_json::Value;

use crate::google::lenient::Lenient;
pub use crate::pipeline::state::job::JobState;

#[derive(Clone, Default, PartialEq)]
pub struct Job {
    pub id: String,
    /// Empty when the answer has none.
    pub name: String,
    /// The project's id, also when it was asked for by its number.
    pub project_id: Option<String>,
    /// The region where the job really is, which for an invented region is not the one asked.
    pub location: Option<String>,
    pub job_type: JobType,
    pub state: JobState,
    pub requested_state: Option<JobState>,
    pub create_time: Option<Timestamp>,
    pub start_time: Option<Timestamp>,
    /// When the job entered its state.
    pub state_time: Option<Timestamp>,
    pub labels: BTreeMap<String, String>,
    pub replace_job_id: Option<String>,
    pub replaced_by_job_id: Option<String>,
    /// Such as `Apache Beam SDK for Java`.
    pub sdk_name: Option<String>,
    pub sdk_version: Option<String>,
    /// Such as `SUPPORTED`, `STALE` or `DEPRECATED`.
    pub sdk_support_status: Option<String>,
    /// Null when absent.
    pub environment: Value,
    /// Null when absent.
    pub runtime_updatable_params: Value,
    /// The pipeline's own display data, which is where a classic template's parameters can be read back.
    pub display_data: BTreeMap<String, String>,
    /// The display data that Beam and the launcher add.
    pub runner_display_data: BTreeMap<String, String>,
}

impl Job {
    pub(super) fn read(id: String, job: &Value) -> Self {
        let sdk = &job["jobMetadata"]["sdkVersion"];
        let (of_runner, own): (Vec<&Value>, _) =
            job["pipelineDescription"]["displayData"].items().iter().partition(|entry| is_runners(entry));
        Self {
            id,
            project_id: job["projectId"].text(),
            name: job["name"].text().unwrap_or_default(),
            location: job["location"].text(),
            job_type: match job["type"].as_str() {
                Some("JOB_TYPE_STREAMING") => JobType::Streaming,
                Some("JOB_TYPE_BATCH") => JobType::Batch,
                _ => JobType::Unknown,
            },
            state: read_state(&job["currentState"]),
            requested_state: Some(read_state(&job["requestedState"])).filter(|state| *state != JobState::Unknown),
            create_time: job["createTime"].time(),
            start_time: job["startTime"].time(),
            state_time: job["currentStateTime"].time(),
            labels: job["labels"].text_map(),
            replace_job_id: job["replaceJobId"].text(),
            replaced_by_job_id: job["replacedByJobId"].text(),
            sdk_name: sdk["versionDisplayName"].text(),
            sdk_version: sdk["version"].text(),
            sdk_support_status: sdk["sdkSupportStatus"].text(),
            environment: job["environment"].clone(),
            runtime_updatable_params: job["runtimeUpdatableParams"].clone(),
            display_data: own.into_iter().filter_map(display_entry).collect(),
            runner_display_data: of_runner.into_iter().filter_map(display_entry).collect(),
        }
    }
}

/// Leaves out the environment and the display data, which echo parameters.
impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("id", &self.id)
            .field("name", &self.name)
            .field("state", &self.state)
            .finish_non_exhaustive()
    }
}

fn is_runners(entry: &Value) -> bool {
    let namespace = entry["namespace"].as_str().unwrap_or_default();
    let is_under = |package: &str| namespace.starts_with(package);
    (is_under("org.apache.beam.") && !is_under("org.apache.beam.examples.")) || is_under("google.dataflow.")
}

fn display_entry(entry: &Value) -> Option<(String, String)> {
    const FIELDS: [&str; 7] =
        ["strValue", "int64Value", "floatValue", "boolValue", "javaClassValue", "timestampValue", "durationValue"];
    let value = FIELDS.iter().map(|field| &entry[field]).find(|value| !value.is_null())?;
    Some((entry["key"].text()?, value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JobType {
    /// A queued job has no type yet.
    #[default]
    Unknown,
    Batch,
    Streaming,
}

fn read_state(value: &Value) -> JobState {
    JobState::from_name(value.as_str().unwrap_or_default())
}
