//! The labels that a job shows.

use std::collections::BTreeMap;

use super::job::Job;
use super::launch::Kind;
use crate::emulator::storage::GOOGLE_TEMPLATES_BUCKET;

/// The labels that Google's own templates put on their jobs.
pub fn template_labels(job: &Job) -> BTreeMap<String, String> {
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
