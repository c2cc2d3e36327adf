//! What scripts the behaviour of a template's jobs.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How a template's jobs behave: the `emulator` object of the template file.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Traits {
    /// Stateful steps, each `NAME` or `NAME:CODER`. An in-place update must keep or map them.
    pub steps: Vec<String>,
    /// Overrides what the file says of batch and streaming.
    pub batch: Option<bool>,
    /// The pipeline's own code turns Streaming Engine on.
    pub streaming_engine: bool,
    pub fails_to_launch: bool,
    /// Counted from RUNNING.
    pub fails_after_seconds: Option<f64>,
    /// The error of either failure.
    pub failure_message: Option<String>,
    /// The cause of a failed Flex launch, which only the launcher's console log holds.
    pub launcher_error: String,
    /// The job reaches RUNNING and never processes anything.
    pub workers_never_start: bool,
    pub never_drains: bool,
    pub drain_seconds: Option<f64>,
    pub watermark_lag_seconds: f64,
    /// The watermark never moves.
    pub watermark_stuck: bool,
    /// The watermark stops that long after workers start, as with a source that goes quiet.
    pub watermark_freezes_after_seconds: Option<f64>,
    /// The watermark moves only once in each period, as with a periodic side input.
    pub watermark_period_seconds: Option<f64>,
    pub backlog_bytes: u64,
    pub backlog_elements: u64,
    /// Logged when workers start. The job runs on.
    pub error_messages: Vec<String>,
    pub no_metrics: bool,
    /// Error messages quote every parameter's value.
    pub echo_parameters: bool,
    /// The parameters that the pipeline splits at commas.
    pub list_parameters: Vec<String>,
    pub snapshots_fail: bool,
    pub sdk_version: String,
    pub sdk_support_status: String,
    /// Entries of `jobMetadata.sdkVersion.bugs`.
    pub sdk_bugs: Vec<Value>,
}

impl Default for Traits {
    fn default() -> Self {
        Self {
            steps: Vec::new(),
            batch: None,
            streaming_engine: false,
            fails_to_launch: false,
            fails_after_seconds: None,
            failure_message: None,
            launcher_error: "java.lang.IllegalArgumentException: The pipeline could not be built.".to_owned(),
            workers_never_start: false,
            never_drains: false,
            drain_seconds: None,
            watermark_lag_seconds: 5.0,
            watermark_stuck: false,
            watermark_freezes_after_seconds: None,
            watermark_period_seconds: None,
            backlog_bytes: 0,
            backlog_elements: 0,
            error_messages: Vec::new(),
            no_metrics: false,
            echo_parameters: false,
            list_parameters: Vec::new(),
            snapshots_fail: false,
            sdk_version: "2.76.0".to_owned(),
            sdk_support_status: "SUPPORTED".to_owned(),
            sdk_bugs: Vec::new(),
        }
    }
}
