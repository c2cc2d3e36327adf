//! Brings a record up to date. It changes nothing in the service.

use super::cloud::Cloud;
use super::failure::Result;
use super::messages;
use super::read::jobs;
use super::survey::{self, Scope};
use super::{drift, lineage, outside_launch};
use crate::google::{Job, JobState};
use crate::pipeline::config::controls::{Controls, OnTemplateChange, Strategy};
use crate::pipeline::state::record::{Record, Role, Status};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::later;

#[derive(Default)]
pub struct Refreshed {
    pub warnings: Vec<Problem>,
    /// The pipeline's jobs have ended and someone else's has their place, so the record should be dropped.
    pub is_lost: bool,
}

/// `redact` hides secrets in the service's words.
pub async fn refresh(
    cloud: &Cloud,
    record: &mut Record,
    controls: &Controls,
    redact: &(dyn Fn(&str) -> String + Sync),
) -> Result<Refreshed> {
    let mut waiter = cloud.reader();
    waiter.begin(format!("reading job {} ({})", record.job.id.as_deref().unwrap_or("of unknown id"), record.job.name));
    // Only a blue-green candidate can run for good beside a job that looks untouched.
    let scope = Scope { name: None, is_wide: matches!(controls.strategy, Strategy::BlueGreen { .. }), is_shared: true };
    let template = async { cloud.templates.hash(record.deployed.template()?.1).await };
    let may_be_rescaled = record.job.streaming_engine != Some(false);
    let samples = async { if may_be_rescaled { Some(cloud.limits.samples(&record.project).await) } else { None } };
    let side_reads = waiter.bound(async { tokio::join!(template, samples) });
    let (survey, (template, samples)) =
        tokio::try_join!(waiter.ask(|| survey::survey(cloud, record, scope)), side_reads)?;

    let known_drift = record.drift.clone();
    let strangers = lineage::trace(record, &survey);
    let now = cloud.google.now();
    record.unclear_launch_at.take_if(|sent| {
        !strangers.namesakes.iter().any(lineage::may_hide_labels) && now >= later(*sent, super::run::LIST_LAG)
    });
    if let Some(usurper) = strangers.usurper.filter(|_| !record.may_be_active()) {
        return Ok(Refreshed { warnings: vec![messages::lost(record, &usurper)], is_lost: true });
    }
    settle(record, controls);
    let mut warnings = Vec::new();
    if let Err(error) = waiter.bound(drift::compare(cloud, record)).await? {
        warnings.push(messages::uncompared(record, &redact(&error.to_string())));
    }
    let job = record.job.id.as_deref().and_then(|id| survey.get(id));
    if let Some(job) = job.filter(|_| is_scalable(record)) {
        let samples = samples.transpose().unwrap_or_else(|reason| {
            warnings.extend(cloud.limits.unchecked(&reason));
            None
        });
        drift::compare_scaling(record, job, samples.as_ref(), now);
    }
    if let Some(hash) = template.filter(|_| record.unfinished.is_none() || record.deployed_template.is_some()) {
        record.deployed_template.get_or_insert_with(|| hash.clone());
        record.template_now = Some(hash);
    }
    let errors = waiter.bound(failure_messages(cloud, record, job, redact)).await?;
    warnings.extend(messages::not_running(record, &errors));
    // Drift that the configuration accepts leads to no apply, so nothing else would ever end this warning.
    if record.drift != known_drift {
        warnings.extend(messages::drift(record, job, now));
    }
    warnings.extend(outside_launch::warning(record));
    if controls.on_template_change == OnTemplateChange::Warn {
        warnings.extend(messages::overwritten_template(record));
    }
    Ok(Refreshed { warnings, is_lost: false })
}

fn is_scalable(record: &Record) -> bool {
    record.job.status == Status::Running && record.unfinished.is_none() && record.has_streaming_engine()
}

/// Closes a rollout that had only waiting left to do, if the wait is over.
fn settle(record: &mut Record, controls: &Controls) {
    let has_handed_over = record.others.is_empty()
        || (controls.skip_wait
            && record.others.iter().all(|other| matches!(other.role, Role::Retiring | Role::Displaced)));
    let is_done = record.job.status == Status::Running && record.unfinished.is_some() && has_handed_over;
    if let Some(awaited) = record.awaited.clone().filter(|awaited| is_done && record.runs(awaited)) {
        let template_now = record.template_now.clone().filter(|_| record.deployed.template() == awaited.template());
        record.confirm(awaited);
        record.template_now = template_now.or(record.template_now.take());
        record.scaled_at = record.job.since;
        // Reading the job once gives the in-flight settings that it started with.
        record.compared_job = None;
    }
}

async fn failure_messages(
    cloud: &Cloud,
    record: &Record,
    job: Option<&Job>,
    redact: &(dyn Fn(&str) -> String + Sync),
) -> String {
    match job.filter(|job| job.state == JobState::Failed) {
        None => String::new(),
        Some(_) if record.job.has_secrets => {
            "\n\nIts messages are not shown, because they may quote its write-only parameters.".to_owned()
        }
        Some(job) => jobs::quote_errors(&cloud.google, &survey::location(record), &job.id, redact).await,
    }
}
