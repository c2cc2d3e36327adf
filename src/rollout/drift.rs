//! Compares the current job with what was deployed.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::cache::limits::{self, Samples};
use super::cloud::Cloud;
use super::read::jobs;
use super::survey::location;
use crate::google::{self, Job};
use crate::pipeline::job::fields;
use crate::pipeline::job::mode::Mode;
use crate::pipeline::job::settings::{EXPERIMENTS, Settings};
use crate::pipeline::state::readback::{self, Readback};
use crate::pipeline::state::record::{Current, Drift, Record, Status};

/// Experiments that give an in-flight setting its first value.
const LAUNCH_EXPERIMENTS: [(&str, &str); 3] = [
    ("min_num_workers=", fields::MIN_WORKERS),
    ("worker_utilization_hint=", fields::UTILIZATION_HINT),
    ("enable_latency_tier_lightweight_update=", fields::LATENCY_TIER),
];

/// A job's settings never change, so each job is read only until one answer has them.
pub async fn compare(cloud: &Cloud, record: &mut Record) -> google::Result<()> {
    let has_started = matches!(record.job.status, Status::Running | Status::Paused);
    let Some(id) = record.job.id.clone().filter(|_| has_started) else { return Ok(()) };
    let is_uncompared = record.unfinished.is_none() && record.compared_job.as_ref() != Some(&id);
    let is_undescribed = record.job.streaming_engine.is_none() && record.job.mode.is_none();
    if !is_uncompared && !is_undescribed {
        return Ok(());
    }
    let (google, location) = (&cloud.google, &location(record));
    let before = async {
        let earlier = record.deployed_job.as_ref().filter(|earlier| is_uncompared && **earlier != id)?;
        jobs::describe(google, location, earlier).await.ok().as_ref().map(jobs::readback)
    };
    let template = async {
        let (kind, path) = record.deployed.template()?;
        cloud.templates.cached(kind, path).await?.ok()
    };
    let (job, before, template) = tokio::join!(jobs::describe(google, location, &id), before, template);
    let mut job = job?;
    // One view may leave out the labels that another had.
    if job.labels.is_empty() {
        job.labels.clone_from(&record.job.labels);
    }
    let (now, metadata) = (jobs::readback(&job), template.as_ref().and_then(|template| template.metadata.as_ref()));
    if record.unfinished.is_none() {
        record.job.default_mode = record.job.default_mode.or(metadata.and_then(|metadata| metadata.default_mode));
    }
    note_description(&mut record.job, &now);
    if is_uncompared {
        let parameters = metadata.iter().flat_map(|metadata| &metadata.parameters);
        let declared: BTreeSet<String> = parameters.map(|parameter| parameter.name.clone()).collect();
        // A job that we launched has the deployed settings, however it spells them.
        let is_own_launch = record.deployed_job.as_ref() == Some(&id) && record.job.nonce.is_some();
        let mut drift = match is_own_launch {
            true => Drift::new(),
            false => now.drift(&record.deployed, before.as_ref(), &declared, record.job.has_secrets, record.place()),
        };
        // Streaming Engine against the argument is the pipeline's own doing, unless the deployed job ran without it.
        record.job.engine_by_default |= record.deployed.streaming_engine() == Some(false)
            && now.streaming_engine == Some(true)
            && before.as_ref().is_none_or(|before| before.streaming_engine != Some(false));
        // What an earlier look found still holds of an in-flight setting, which a new job inherits.
        for (field, _) in fields::in_flight() {
            if let Some(earlier) = record.drift.remove(field.name) {
                drift.entry(field.name.to_owned()).or_insert(earlier);
            }
        }
        record.drift = drift;
        if !record.trust.is_exact(fields::ZONE) && record.deployed.get(fields::ZONE).is_none() {
            record.deployed.set_or_clear(fields::ZONE, now.settings.get(fields::ZONE));
        }
        record.compared_job = now.has_options().then_some(id);
        record.scaling_seen.0.extend(launch_scaling(&now).0);
    }
    Ok(())
}

pub fn note_description(current: &mut Current, described: &Readback) {
    current.streaming_engine = described.streaming_engine.or(current.streaming_engine);
    current.engine_by_default |= described.engine_by_default;
    current.mode = described.mode.or(current.mode).or(current.default_mode).or(Some(Mode::ExactlyOnce));
}

/// The in-flight settings that a job started with, which its template or experiments may have chosen.
pub fn launch_scaling(described: &Readback) -> Settings {
    let mut scaling = Settings::default();
    scaling.set_or_clear(fields::MAX_WORKERS, described.settings.get(fields::MAX_WORKERS));
    for (prefix, name) in LAUNCH_EXPERIMENTS {
        let text = described.settings.entries(EXPERIMENTS).find_map(|(entry, _)| entry.strip_prefix(prefix));
        let value = text.zip(fields::named(name)).and_then(|(text, field)| field.form.read(text).ok()?);
        scaling.set_or_clear(name, value.as_deref());
    }
    scaling
}

pub fn compare_scaling(record: &mut Record, job: &Job, samples: Option<&Samples>, now: Timestamp) {
    let observed = limits::observed(job, samples, record.scaled_at, now);
    for (field, _) in fields::in_flight() {
        match observed.get(field.name) {
            Some(value) if readback::is_rescaled(field, value, &record.deployed, &record.scaling_seen) => {
                record.drift.insert(field.name.to_owned(), Some(value.to_owned()));
            }
            Some(_) => drop(record.drift.remove(field.name)),
            None => {}
        }
    }
}
