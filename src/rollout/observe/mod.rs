//! Answers the questions that a rollout's steps ask. Nothing here changes anything in the service.

mod change_stream;
pub mod history;
mod jobs;
pub mod pubsub;
mod settings;
pub mod survey;
mod work;

use std::time::Duration;

use tokio::time::Instant;

pub use self::jobs::poll;
use super::failure::Result;
use super::operation::Operation;
use super::read::censor::Sender;
use super::read::{errors, metrics};
use crate::google::{Snapshot, SnapshotState};
use crate::pipeline::config::controls::Replay;
use crate::pipeline::progress::observation::{Freshness, JobErrors, JobSnapshot, Question, SnapshotProgress};

/// By this description a resumed rollout knows its snapshot.
pub const ROLLOUT_SNAPSHOT: &str = "Taken by Terraform before a rollout";
/// After a read that takes longer, the jobs are read again before anything is changed.
const QUICK_READ: Duration = Duration::from_secs(1);

pub async fn answer(operation: &mut Operation<'_>, question: Question) -> Result<()> {
    let started = Instant::now();
    let Operation { waiter, google, location, record, rollout, seen, .. } = operation;
    let (waiter, google, location, facts) = (&*waiter, *google, &*location, &mut seen.facts);
    match question {
        Question::Jobs(scope) => return jobs::read(operation, scope).await,
        Question::Drift => settings::compare(operation).await?,
        Question::NewJobSettings => settings::note_new_job(operation).await?,
        Question::OldJobEngine { job } => settings::old_job_engine(operation, &job).await?,
        Question::Template => settings::check_template(operation).await?,
        Question::TemplateHash => {
            let path = rollout.spec.settings.template().map_or("", |(_, path)| path);
            facts.template_hash = Some(waiter.bound(waiter.cloud.templates.fresh_hash(path)).await?);
        }
        Question::CredentialExpiry => {
            facts.credential_expiry = Some(waiter.bound(google.credentials_expire_at()).await?)
        }
        Question::Target(target) => {
            facts.target = Some(waiter.ask(|| history::target(google, location, &target)).await?)
        }
        Question::LastStart { name } => {
            seen.lasting.last_start = Some(waiter.ask(|| history::last_start(google, location, &name)).await?);
        }
        Question::LastLaunched => {
            let name = rollout.spec.settings.name();
            let mark = rollout.spec.controls.replay().and_then(Replay::mark).filter(|_| record.job.id.is_none());
            facts.last_launched =
                Some(waiter.ask(|| history::last_launched(google, location, name, mark.as_ref())).await?);
        }
        Question::RecentNamesakes { name, since } => {
            facts.recent_namesakes = Some(waiter.ask(|| history::recent(google, location, &name, since)).await?);
        }
        Question::Errors { job } => {
            let errors = errors(operation, &job).await?;
            operation.seen.facts.errors.insert(job, errors);
        }
        Question::ErrorCount { job, most } => {
            facts.error_count =
                Some(waiter.ask(|| google.count_error_messages(location, &job, most.saturating_add(1))).await?);
        }
        Question::Work { job, since } => {
            let evidence = work::evidence(waiter, location, &job, since).await?;
            seen.lasting.working_since.extend(evidence.working_since().map(|since| (job, since)));
            facts.work = Some(evidence);
        }
        Question::Series { job, metric, since } => {
            let series = waiter.ask(|| metrics::series(google, &location.project, &job, metric, since)).await?;
            facts.series.insert((job, metric), series);
        }
        Question::JobSnapshots { job } => {
            let listed = waiter.ask(|| google.list_snapshots(location, &job)).await?;
            facts.job_snapshots = Some(listed.into_iter().map(job_snapshot).collect());
        }
        Question::Seek(seek) => facts.seek = Some(waiter.ask(|| pubsub::seek_facts(google, &seek)).await?),
        Question::MetadataTable { job } => {
            facts.metadata_table = Some(waiter.ask(|| change_stream::metadata_table(google, location, &job)).await?);
        }
        Question::PubsubSnapshot { name } => {
            let snapshot = waiter.ask(|| pubsub::snapshot(google, &name)).await?;
            facts.pubsub_snapshots.insert(name, snapshot);
        }
        Question::Readers { subscription } => {
            facts.readers = Some(waiter.ask(|| pubsub::readers(google, &location.project, &subscription)).await?);
        }
    }
    if started.elapsed() > QUICK_READ {
        operation.seen.freshness = Freshness::Polled;
    }
    Ok(())
}

pub async fn errors(operation: &Operation<'_>, job: &str) -> Result<JobErrors> {
    let Operation { waiter, google, location, rollout, launched, .. } = operation;
    let sender = if launched.iter().any(|id| id == job) { Sender::ThisRun } else { Sender::Unknown };
    waiter.bound(errors::read(google, location, job, &rollout.spec, sender)).await
}

fn job_snapshot(snapshot: Snapshot) -> JobSnapshot {
    let state = match snapshot.state {
        SnapshotState::Unknown | SnapshotState::Pending | SnapshotState::Running => SnapshotProgress::UnderWay,
        SnapshotState::Ready => SnapshotProgress::Ready,
        SnapshotState::Failed | SnapshotState::Deleted => SnapshotProgress::Failed,
    };
    let is_for_rollout = snapshot.description.as_deref() == Some(ROLLOUT_SNAPSHOT);
    JobSnapshot { id: snapshot.id, state, taken: snapshot.create_time, is_for_rollout }
}
