//! Reads the settings that jobs and templates have.

use crate::pipeline::job::fields;
use crate::pipeline::job::mode::Mode;
use crate::pipeline::progress::observation::CheckedTemplate;
use crate::pipeline::state::readback::Readback;
use crate::pipeline::values::problem::{Problem, and_list};
use crate::pipeline::values::time::earlier;
use crate::rollout::failure::Result;
use crate::rollout::operation::Operation;
use crate::rollout::read::jobs;
use crate::rollout::{drift, template_check};

pub async fn compare(operation: &mut Operation<'_>) -> Result<()> {
    let Operation { waiter, record, seen, .. } = operation;
    if waiter.bound(drift::compare(waiter.cloud, record)).await?.is_err() {
        tracing::warn!("the settings of {} could not be read", record.job.name);
    }
    seen.lasting.drift.clone_from(&record.job.id);
    Ok(())
}

pub async fn check_template(operation: &mut Operation<'_>) -> Result<()> {
    let Operation { waiter, google, location, record, rollout, seen, .. } = operation;
    let mut checked = waiter.bound(template_check::at_apply(waiter.cloud, location, &rollout.spec)).await?;
    // The plan has shown the warnings.
    checked.problems.retain(Problem::is_error);
    let template = checked.template.unwrap_or_default();
    if template.hash.is_some() && record.deployed.template() == rollout.spec.settings.template() {
        record.template_now.clone_from(&template.hash);
    }
    let apply_began = earlier(google.now(), waiter.cloud.started.elapsed());
    seen.facts.template_hash = Some(template.hash.clone());
    seen.lasting.template = Some(CheckedTemplate {
        metadata: template.metadata.clone(),
        hash: template.hash.clone(),
        written_before_apply: template.written.filter(|written| *written < apply_began),
        errors: checked.problems,
    });
    Ok(())
}

/// What cannot be read is left at its default.
async fn described(operation: &Operation<'_>, id: &str) -> Result<Readback> {
    let described = operation.waiter.bound(jobs::describe(operation.google, &operation.location, id)).await?;
    Ok(described.as_ref().map(jobs::readback).unwrap_or_default())
}

pub async fn old_job_engine(operation: &mut Operation<'_>, id: &str) -> Result<()> {
    operation.seen.lasting.old_job_engine = Some(described(operation, id).await?.streaming_engine == Some(true));
    Ok(())
}

/// The template's hash, unless it was written after the job was made. It can change just before a launch arrives.
async fn template_at_launch(operation: &Operation<'_>, id: &str) -> Result<Option<String>> {
    let Operation { waiter, rollout, seen, .. } = operation;
    let created = seen.job(id).and_then(|job| job.created);
    let Some(((_, path), created)) = rollout.spec.settings.template().zip(created) else { return Ok(None) };
    waiter.bound(waiter.cloud.templates.hash_if_written_by(path, created)).await
}

/// Notes what the current job has in effect, and warns where that is not what was asked for.
pub async fn note_new_job(operation: &mut Operation<'_>) -> Result<()> {
    let id = operation.record.job.id.clone().unwrap_or_default();
    let (described, template) = tokio::try_join!(described(operation, &id), template_at_launch(operation, &id))?;
    if let Some(release) = operation.record.unfinished.as_mut().filter(|_| template.is_some()) {
        release.template = template;
    }
    let Operation { google, record, rollout, seen, launched, .. } = operation;
    let (spec, job) = (&rollout.spec, &mut record.job);
    let metadata = seen.lasting.template.as_ref().and_then(|template| template.metadata.as_ref());
    job.default_mode = metadata.map(|metadata| metadata.default_mode.unwrap_or(Mode::ExactlyOnce));
    job.mode = spec.settings.in_effect().mode();
    job.engine_by_default = metadata.is_some_and(|metadata| metadata.streaming_engine);
    job.streaming_engine = spec.engine_at_launch(metadata);
    drift::note_description(job, &described);
    // A job that has it although it was refused would be replaced by every plan, to no effect. What only implies it
    // may have been added since an earlier apply's launch.
    if launched.contains(&id) || spec.settings.get(fields::STREAMING_ENGINE).is_some() {
        job.streaming_engine = spec.settings.streaming_engine().or(job.streaming_engine);
    }
    record.scaling_seen.0.extend(drift::launch_scaling(&described).0);
    record.scaled_at = Some(google.now());
    let mut disagreements =
        described.disagreements(&spec.settings, spec.settings.place(&record.project, &record.region));
    // The next step sends a limit that was edited after the launch.
    disagreements.retain(|(key, _)| *key != fields::MAX_WORKERS || launched.contains(&id));
    if !disagreements.is_empty() {
        let reported = and_list(disagreements.iter().map(|(key, value)| format!("`{key}` as `{value}`")));
        let cause = format!("Job {id} reports {reported}. A template can fix a setting when it is built.");
        let summary = format!("Job {} does not have all the settings asked for", spec.settings.name());
        rollout.warn(Problem::warning("", summary).cause(cause));
    }
    seen.lasting.new_job_settings = Some(id);
    Ok(())
}
