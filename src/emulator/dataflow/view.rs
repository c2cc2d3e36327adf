//! A job as each call shows it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::job::{Job, State};
use super::launch::Kind;
use super::read_back;
use crate::emulator::alternatives::{InFlightReadBack, LabelsWhileQueued};
use crate::emulator::cloud::Cloud;
use crate::emulator::storage::GOOGLE_TEMPLATES_BUCKET;
use crate::emulator::wire::sparse;

/// These make the full view about 858 KB, the size recorded for WordCount.
const STEP_COUNT: usize = 26;
const STEP_BYTES: usize = 32_700;

/// From the thinnest to the fullest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum View {
    Launched,
    Listed,
    Summary,
    Description,
    All,
}

impl Cloud {
    pub(super) fn render(&self, job: &Job, view: View) -> Value {
        let mut shown = json!({
            "id": job.id,
            "projectId": job.project,
            "name": job.launch.name,
            "location": job.region,
            "createTime": job.created,
            "startTime": job.created,
            "currentStateTime": "1970-01-01T00:00:00Z",
        });
        if job.has_graph() {
            shown["type"] = if job.effective.streaming { "JOB_TYPE_STREAMING" } else { "JOB_TYPE_BATCH" }.into();
        }
        if view >= View::Listed {
            shown["currentState"] = json!(job.state());
            shown["currentStateTime"] = json!(job.latest().time);
            shown["jobMetadata"] = job.has_graph().then(|| job_metadata(job)).into();
        }
        if view >= View::Summary {
            self.add_summary(&mut shown, job);
        }
        if view >= View::Description && job.has_graph() {
            if let (Value::Object(thin), Value::Object(full)) =
                (&mut shown["environment"], read_back::environment(job, &self.config.alternatives))
            {
                thin.extend(full);
            }
            shown["pipelineDescription"] = read_back::pipeline_description(job);
        }
        if view == View::All && job.has_graph() {
            shown["steps"] = (1..=STEP_COUNT).map(step).collect();
        }
        sparse(shown)
    }

    fn add_summary(&self, shown: &mut Value, job: &Job) {
        let alternatives = &self.config.alternatives;
        let hides_user_labels =
            job.state() == State::Queued && alternatives.labels_while_queued == LabelsWhileQueued::Absent;
        let labels = if hides_user_labels { template_labels(job) } else { labels(job) };
        shown["labels"] = (!labels.is_empty()).then(|| json!(labels)).into();
        shown["requestedState"] = match job.state() {
            State::Draining => json!(State::Drained),
            State::Cancelling => json!(State::Cancelled),
            _ => Value::Null,
        };
        shown["replaceJobId"] = job.replaces.map(|old| self.jobs[old].id.as_str()).into();
        shown["replacedByJobId"] = job.replaced_by.map(|new| self.jobs[new].id.as_str()).into();
        shown["environment"] = if job.has_graph() { thin_environment(job) } else { json!({}) };
        if job.first_time_in(State::Running).is_some() {
            let (state, time) = (job.state(), job.latest().time);
            let stage =
                |name| json!({ "executionStageName": name, "executionStageState": state, "currentStateTime": time });
            shown["stageStates"] = json!([stage("F0"), stage("F1")]);
        }
        let overrides = job.current_overrides();
        if alternatives.in_flight_read_back == InFlightReadBack::Present && overrides != Default::default() {
            shown["runtimeUpdatableParams"] = sparse(json!(overrides));
        }
    }
}

fn sdk_name(job: &Job) -> &'static str {
    if job.template.python { "Apache Beam Python 3.12 SDK" } else { "Apache Beam SDK for Java" }
}

fn job_metadata(job: &Job) -> Value {
    json!({ "sdkVersion": {
        "version": job.traits.sdk_version,
        "versionDisplayName": sdk_name(job),
        "sdkSupportStatus": job.traits.sdk_support_status,
    } })
}

fn thin_environment(job: &Job) -> Value {
    let streaming = job.effective.streaming;
    sparse(json!({
        "userAgent": {
            "name": sdk_name(job),
            "version": job.traits.sdk_version,
            "support": { "status": job.traits.sdk_support_status, "url": "https://github.com/apache/beam/releases" },
        },
        "version": { "job_type": if streaming { "STREAMING" } else { "FNAPI_BATCH" }, "major": "8" },
        "usePublicIps": (job.effective.text("ipConfiguration") != Some("WORKER_IP_PRIVATE")).then_some(true),
        "shuffleMode": (!streaming).then_some("SERVICE_BASED"),
    }))
}

/// The labels that Google's own templates put on their jobs.
fn template_labels(job: &Job) -> BTreeMap<String, String> {
    let path: Vec<&str> = job.launch.template.trim_start_matches("gs://").split('/').collect();
    let [bucket, release, .., name] = path[..] else { return BTreeMap::new() };
    if !bucket.starts_with(GOOGLE_TEMPLATES_BUCKET) {
        return BTreeMap::new();
    }
    let kind = if job.launch.kind == Kind::Flex { "flex" } else { "legacy" };
    let version = if release == "latest" { "2026-10-06-00_rc04" } else { release };
    [("name", name), ("type", kind), ("version", version)]
        .map(|(key, value)| (format!("goog-dataflow-provided-template-{key}"), value.to_lowercase()))
        .into()
}

/// A label that the client sent wins, which is how a stale template version gets carried forward.
pub fn labels(job: &Job) -> BTreeMap<String, String> {
    template_labels(job).into_iter().chain(job.effective.labels.clone()).collect()
}

fn step(number: usize) -> Value {
    json!({
        "kind": "ParallelDo",
        "name": format!("s{number}"),
        "properties": { "user_name": format!("Step{number}"), "serialized_fn": "A".repeat(STEP_BYTES) },
    })
}
