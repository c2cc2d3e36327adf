//! A job as each call shows it.

use serde_json::{Value, json};

use super::job::{Job, State};
use super::labels::{labels, template_labels};
use super::{display_data, read_back};
use crate::emulator::alternatives::{InFlightReadBack, LabelsWhileQueued};
use crate::emulator::cloud::Cloud;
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
            shown["pipelineDescription"] = json!({ "displayData": display_data::entries(job) });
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
        let is_reported = alternatives.in_flight_read_back == InFlightReadBack::Present;
        if is_reported && job.has_graph() && job.effective.streaming_engine {
            shown["runtimeUpdatableParams"] = sparse(json!(job.current_overrides().filled_in(&job.effective)));
        }
    }
}

fn job_metadata(job: &Job) -> Value {
    // Nothing here tells a source from a sink.
    let pubsub = job.effective.parameters.values().filter_map(|value| match value.split('/').collect::<Vec<_>>()[..] {
        ["projects", _, "topics", _] => Some(json!({ "topic": value })),
        ["projects", _, "subscriptions", _] => Some(json!({ "subscription": value })),
        _ => None,
    });
    let parameter = |name: &str| job.effective.parameters.get(name);
    let spanner = parameter("spannerInstanceId").zip(parameter("spannerDatabase")).map(
        |(instance, database)| json!({ "projectId": job.project, "instanceId": instance, "databaseId": database }),
    );
    sparse(json!({
        "sdkVersion": sparse(json!({
            "version": job.traits.sdk_version,
            "versionDisplayName": job.template.sdk.name(),
            "sdkSupportStatus": job.traits.sdk_support_status,
            "bugs": job.traits.sdk_bugs,
        })),
        "pubsubDetails": pubsub.collect::<Vec<_>>(),
        "spannerDetails": Vec::from_iter(spanner),
    }))
}

fn thin_environment(job: &Job) -> Value {
    let streaming = job.effective.streaming;
    sparse(json!({
        "userAgent": {
            "name": job.template.sdk.name(),
            "version": job.traits.sdk_version,
            "support": { "status": job.traits.sdk_support_status, "url": "https://github.com/apache/beam/releases" },
        },
        "version": { "job_type": if streaming { "STREAMING" } else { "FNAPI_BATCH" }, "major": "8" },
        "usePublicIps": (job.effective.text("ipConfiguration") != Some("WORKER_IP_PRIVATE")).then_some(true),
        "shuffleMode": (!streaming).then_some("SERVICE_BASED"),
    }))
}

fn step(number: usize) -> Value {
    json!({
        "kind": "ParallelDo",
        "name": format!("s{number}"),
        "properties": { "user_name": format!("Step{number}"), "serialized_fn": "A".repeat(STEP_BYTES) },
    })
}
