//! A job's display data: its parameters, mixed with the options of Beam and of the launcher.

use serde_json::{Value, json};

use super::defaults::{location, pipeline_url, template_location};
use super::job::Job;

const SDK: &str = "org.apache.beam.sdk.options.PipelineOptions";
const APPLICATION: &str = "org.apache.beam.sdk.options.ApplicationNameOptions";
const RUNNER: &str = "org.apache.beam.runners.dataflow.options.DataflowPipelineOptions";
const FILES: &str = "org.apache.beam.sdk.options.FileStagingOptions";
const LAUNCHER: &str = "google.dataflow.v1beta3.TemplatesService";

/// Only the user's own parameters have no namespace.
pub fn entries(job: &Job) -> Vec<Value> {
    let sdk = job.template.sdk;
    let added = [
        (SDK, "jobName", job.launch.name.clone()),
        (SDK, "runner", "DataflowRunner".to_owned()),
        (SDK, "tempLocation", location(job, "tempLocation", "tmp")),
        (SDK, "userAgent", format!("{}/{}", sdk.name().replace(' ', "_"), job.traits.sdk_version)),
        (APPLICATION, "appName", "Pipeline".to_owned()),
        (FILES, "filesToStage", sdk.show_list(&["/template/pipeline", "/template/libraries"])),
        (RUNNER, "pipelineUrl", pipeline_url(job)),
        (RUNNER, "stagingLocation", location(job, "stagingLocation", "staging")),
        (RUNNER, "pipelineProtoHash", job.graph_hash()),
        (LAUNCHER, "templateLocation", template_location(job)),
    ];
    let added = added.map(|(namespace, key, text)| json!({ "namespace": namespace, "key": key, "strValue": text }));
    let own = job.effective.parameters.iter().map(|(name, text)| {
        let shown = job.list_parameter(name).map_or_else(|| text.clone(), |items| sdk.show_list(&items));
        json!({ "key": name, "strValue": shown })
    });
    added.into_iter().chain(own).collect()
}
