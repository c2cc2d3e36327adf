//! Which seek a launch owes.

use std::ops::ControlFlow::Continue;

use super::course::Seek;
use super::decision::{Pace, Wait};
use super::observation::Question;
use super::rollout::Purpose;
use super::view::{Flow, View, known, wait};
use crate::pipeline::config::controls::{Replay, SeekTarget};
use crate::pipeline::job::labels::PREFIX;
use crate::pipeline::plan::changes::{Unknowns, changes};
use crate::pipeline::state::job::{JobState, SeenJob};
use crate::pipeline::state::ownership::{LIST_LAG, may_belong_to};
use crate::pipeline::values::duration::HOUR;
use crate::pipeline::values::time::later;

pub const AT: &str = "rollout.replay";

fn full_name(project: &str, collection: &str, name: &str) -> String {
    if name.contains('/') { name.to_owned() } else { format!("projects/{project}/{collection}/{name}") }
}

/// A bare name means a snapshot in the subscription's project.
fn snapshot_name(subscription: &str, name: &str) -> String {
    full_name(subscription.split('/').nth(1).unwrap_or_default(), "snapshots", name)
}

/// Named after the job that it was taken for, so that a resumed rollout finds it.
pub fn own_snapshot(project: &str, replay: &Replay, job: &str) -> String {
    snapshot_name(&full_name(project, "subscriptions", &replay.subscription), &format!("{PREFIX}{job}"))
}

/// The seek to the target that the configuration names, if it names one.
pub fn named_seek(project: &str, replay: &Replay) -> Option<Seek> {
    let subscription = full_name(project, "subscriptions", &replay.subscription);
    let target = match replay.to.as_ref()? {
        SeekTarget::Snapshot(name) => SeekTarget::Snapshot(snapshot_name(&subscription, name)),
        SeekTarget::Time(time) => SeekTarget::Time(*time),
    };
    Some(Seek { subscription, target, is_own: false })
}

fn own_seek(project: &str, replay: &Replay, job: &str) -> Seek {
    let subscription = full_name(project, "subscriptions", &replay.subscription);
    Seek { subscription, target: SeekTarget::Snapshot(own_snapshot(project, replay, job)), is_own: true }
}

/// Whether the last job of the pipeline's name was launched after a seek to the named target.
pub fn is_used_by(replay: &Replay, last_launched: Option<&SeenJob>) -> bool {
    last_launched.and_then(SeenJob::launch_labels).is_some_and(|labels| labels.release.replay == replay.mark())
}

/// The mark that a launch carries on from the jobs before it.
pub(super) fn inherited_mark(view: View) -> Option<String> {
    match view.rollout.purpose {
        // The target counts as unused again, so that the mended release seeks to it.
        Purpose::Rollback(_) => view.record.replayed.clone(),
        Purpose::Release | Purpose::Destroy | Purpose::Abort(_) => view.record.used_replay().cloned(),
    }
}

/// The mark for a launch that has the gap to seek in, or finds the target used.
pub(super) fn mark_after_gap(view: View) -> Option<String> {
    view.controls.replay().and_then(Replay::mark).or_else(|| inherited_mark(view))
}

/// The seek after a drain of the pipeline's job `old`. `used` is the mark of the named target that has been used.
pub fn due_seek(project: &str, replay: &Replay, old: &str, used: Option<&String>) -> Option<Seek> {
    match replay.to {
        Some(_) => named_seek(project, replay).filter(|_| replay.mark().as_ref() != used),
        None => Some(own_seek(project, replay, old)),
    }
}

/// The seek for a launch that first drains the pipeline's job `old`.
pub(super) fn after_drain(view: View, old: &str) -> Option<Seek> {
    due_seek(&view.record.project, view.controls.replay()?, old, inherited_mark(view).as_ref())
}

/// The seek for a launch when the pipeline has no job. `drains` says that it takes over a job and drains that.
pub(super) fn without_own_job(view: View, drains: bool) -> Flow<Option<Seek>> {
    let (Some(replay), record) = (view.controls.replay(), view.record) else { return Continue(None) };
    let seek = match named_seek(&record.project, replay) {
        Some(seek) => Some(seek).filter(|_| replay.mark() != inherited_mark(view)),
        None => left_by_earlier_drain(view, replay)?.filter(|_| !drains),
    };
    let Some(seek) = seek else { return Continue(None) };
    let last = known(view.seen.facts.last_launched.as_ref(), || Question::LastLaunched)?.as_ref();
    let is_later_launch =
        |job: &SeenJob| may_belong_to(job, record) && !record.is_current(&job.id) && job.created >= record.job.since;
    if if seek.is_own { last.is_some_and(is_later_launch) } else { is_used_by(replay, last) } {
        return Continue(None);
    }
    // A killed run may have sought and launched already, and its job may not be listed yet.
    if view.seen.now < later(view.seen.began.unwrap_or(view.seen.now), LIST_LAG) {
        return wait(Wait::on_other_jobs(Pace::Steady, "making sure that no new job has been launched"));
    }
    Continue(Some(seek))
}

/// A snapshot of our own is owed a seek only if its rollout went on to drain the job.
fn left_by_earlier_drain(view: View, replay: &Replay) -> Flow<Option<Seek>> {
    let record = view.record;
    // An outside update during the drain gives the pipeline another job than the snapshot is named after.
    let is_unreplaced = |job: &&String| {
        record.unfinished.is_none()
            || view.rollout.stops.contains_key(*job) && record.progress.drained.as_ref() == Some(*job)
    };
    let updated = record.deployed_job.iter().chain(&record.progress.drained).filter(is_unreplaced);
    for job in record.job.id.iter().chain(updated) {
        let Some(snapshot) = view.pubsub_snapshot(&own_snapshot(&record.project, replay, job))? else { continue };
        // A kill leaves no note of the drain. Then the job must have stopped soon after, for a change that is still due.
        let stopped_by = |taken| later(later(taken, HOUR), view.controls.update_timeout);
        let stopped_soon = snapshot.taken.zip(record.job.since).is_some_and(|(taken, stop)| stop <= stopped_by(taken));
        let is_due = || !changes(record, view.spec, Unknowns::Changed).is_empty();
        let has_failed = record.job.state == JobState::Failed.name();
        let was_drained = record.progress.drained.as_ref() == Some(job) && (stopped_soon || !has_failed);
        if was_drained || (stopped_soon && is_due()) {
            return Continue(Some(own_seek(&record.project, replay, job)));
        }
    }
    Continue(None)
}
