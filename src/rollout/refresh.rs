//! Brings a record up to date. It changes nothing in the service.

use super::cloud::Cloud;
use super::failure::Result;
use super::observe::survey::{Search, survey};
use super::read::censor::Sender;
use super::read::{errors, jobs};
use super::{drift, messages};
use crate::google::JobState;
use crate::pipeline::config::controls::{OnTemplateChange, Strategy};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::progress::next::settle;
use crate::pipeline::state::ownership::classify;
use crate::pipeline::state::record::{Record, Status};
use crate::pipeline::state::situation::may_still_drain;
use crate::pipeline::values::problem::Problem;

#[derive(Default)]
pub struct Refreshed {
    pub warnings: Vec<Problem>,
    /// The pipeline's jobs have ended and someone else's has their place, so the record should be dropped.
    pub is_lost: bool,
}

/// `spec` is the one in state.
pub async fn refresh(cloud: &Cloud, record: &mut Record, spec: &Spec) -> Result<Refreshed> {
    let controls = &spec.controls;
    let mut waiter = cloud.reader();
    waiter.begin(format!("reading job {} ({})", record.job.id.as_deref().unwrap_or("of unknown id"), record.job.name));
    let search = Search {
        // Only a blue-green candidate can run for good beside a job that looks untouched.
        in_region: matches!(controls.strategy, Strategy::BlueGreen { .. }),
        among_queued: record.unclear_launch_at.is_some(),
        is_cached: true,
        ..Search::default()
    };
    let template = async { cloud.templates.hash(record.deployed.template()?.1).await };
    let may_be_rescaled = record.job.streaming_engine != Some(false);
    let samples = async { if may_be_rescaled { Some(cloud.limits.samples(&record.project).await) } else { None } };
    let side_reads = waiter.bound(async { tokio::join!(template, samples) });
    let (survey, (template, samples)) = tokio::try_join!(waiter.ask(|| survey(cloud, record, &search)), side_reads)?;

    let known_drift = record.drift.clone();
    let now = cloud.google.now();
    let foreign = classify(record, &survey.seen, now);
    if let Some(holder) = foreign.name_holder.filter(|_| !record.may_be_active()) {
        return Ok(Refreshed { warnings: vec![messages::lost(record, &holder)], is_lost: true });
    }
    record.refreshed_at = Some(now);
    settle(record, spec);
    let mut warnings = Vec::new();
    if let Err(error) = waiter.bound(drift::compare(cloud, record)).await? {
        warnings.push(messages::uncompared(record, &spec.redact(&error.to_string())));
    }
    let job = record.job.id.as_deref().and_then(|id| survey.answers.get(id));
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
    let errors = match job.filter(|job| job.state == JobState::Failed) {
        Some(job) => {
            waiter
                .bound(errors::read(&cloud.google, &jobs::location(record), &job.id, spec, Sender::Unknown))
                .await?
                .quoted
        }
        None => String::new(),
    };
    warnings.extend(messages::not_running(record, &errors));
    let overlap_end =
        record.overlap_end.as_ref().filter(|end| record.is_current(&end.job) && !record.job.status.is_over());
    warnings.extend(overlap_end.map(|end| may_still_drain(&record.job.name, end)));
    // Drift that the configuration accepts leads to no apply, so nothing else would ever end this warning.
    if record.drift != known_drift {
        warnings.extend(messages::drift(record, job, now));
    }
    warnings.extend(messages::outside_job(record));
    if controls.on_template_change == OnTemplateChange::Warn {
        warnings.extend(messages::overwritten_template(record));
    }
    Ok(Refreshed { warnings, is_lost: false })
}

fn is_scalable(record: &Record) -> bool {
    record.job.status == Status::Running && record.unfinished.is_none() && record.has_streaming_engine()
}
