//! The steps before a launch: its checks, the snapshots, and the seek.

use std::ops::ControlFlow::Continue;
use std::time::Duration;

use super::change_stream::require_table;
use crate::pipeline::config::controls::{Health, SeekTarget};
use crate::pipeline::plan::steps::{Side, Start, Step};
use crate::pipeline::progress::course::{Course, Seek};
use crate::pipeline::progress::decision::{Command, Pace, Wait};
use crate::pipeline::progress::gates::WATERMARK_AGE;
use crate::pipeline::progress::observation::{JobSnapshot, Question, Reader, SnapshotProgress};
use crate::pipeline::progress::problems;
use crate::pipeline::progress::replay;
use crate::pipeline::progress::seek_check::SeekCheck;
use crate::pipeline::progress::view::{Flow, View, known, overtaken, refuse, run, wait};
use crate::pipeline::state::job::JobState;
use crate::pipeline::values::duration::{HOUR, show};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::{earlier, later};

pub fn validate(view: View, course: &Course) -> Flow {
    let leaves_gap = course.start() == Some(Start::Fresh) && course.steps.contains(&Step::Drain(Side::Old));
    if course.start() == Some(Start::Beside) || view.controls.health.as_ref().is_some_and(Health::limits_metrics) {
        // A gate that may not read its metrics can never open.
        view.series(view.record.job.id.as_deref().unwrap_or("none"), WATERMARK_AGE, view.seen.now)?;
    }
    if leaves_gap {
        check_credentials(view)?;
        require_table(view, course)?;
    }
    if let Some(seek) = &course.seek {
        let check = seek_check(view, course, seek)?;
        // The plan has shown the warnings.
        check.of_target().into_iter().find(Problem::is_error).or(check.of_access()).map_or(Continue(()), refuse)?;
        await_sole_reader(view, seek, course.old.as_ref())?;
    }
    if leaves_gap || course.seek.is_some() { run(Command::ValidateLaunch) } else { Continue(()) }
}

fn check_credentials(view: View) -> Flow {
    let timeout = view.controls.update_timeout;
    let expiry = known(view.seen.facts.credential_expiry, || Question::CredentialExpiry)?;
    let Some(expiry) = expiry.filter(|expiry| *expiry < later(view.seen.now, timeout)) else { return Continue(()) };
    refuse(problems::credentials_expire(expiry, timeout, "update"))
}

fn seek_check<'a>(view: View<'a>, course: &Course, seek: &'a Seek) -> Flow<SeekCheck<'a>> {
    let (controls, facts) = (view.controls, known(view.seen.facts.seek.as_ref(), || Question::Seek(seek.clone()))?);
    let stop_timeout = match course.old {
        None => Duration::ZERO,
        Some(_) if view.record.job.id.is_none() => controls.create_timeout,
        Some(_) => controls.update_timeout,
    };
    Continue(SeekCheck { seek, facts, now: view.seen.now, stop_timeout, accepts_data_loss: controls.accepts_data_loss })
}

/// A seek breaks any job that reads the subscription, also one that is not this resource's.
fn await_sole_reader(view: View, seek: &Seek, except: Option<&String>) -> Flow {
    let subscription = &seek.subscription;
    let readers = known(view.seen.facts.readers.as_ref(), || Question::Readers { subscription: subscription.clone() })?;
    let mut readers: Vec<&Reader> = readers.iter().filter(|reader| Some(&reader.job.id) != except).collect();
    // What can only be waited for comes last.
    let will_pass = |reader: &Reader| reader.job.status.is_over() || reader.job.state == JobState::Queued;
    readers.sort_by_key(|reader| will_pass(reader));
    let Some(reader @ Reader { job, unreadable }) = readers.first().copied() else { return Continue(()) };
    let who = format!("{} ({})", job.id, job.name);
    match unreadable {
        None if job.status.is_over() => wait(Wait::new(Pace::Steady, format!("waiting for job {who}, which reads {subscription}, to end"))),
        _ if will_pass(reader) => wait(Wait::new(Pace::Steady, format!("waiting to see whether job {who} reads {subscription}"))),
        Some(why) => refuse(
            Problem::error(replay::AT, "Another job may read the subscription")
                .cause(format!("A seek would break job {who} if it reads {subscription}, and its parameters could not be read: {why}"))
                .fix("Apply again when that job can be read, or remove `replay`."),
        ),
        None => refuse(
            Problem::error(replay::AT, "Another job reads the subscription")
                .cause(format!("Job {who} has {subscription} as a parameter, and a seek would break it."))
                .fix("Stop that job first, or remove `replay`."),
        ),
    }
}

/// A rollout that is resumed or retried reuses its snapshot.
pub fn snapshot_job(view: View, course: &Course) -> Flow {
    let Some((old, ttl)) = view.live(course.old.as_ref()).zip(view.controls.snapshot_ttl) else { return Continue(()) };
    let job = old.id.clone();
    let snapshots = known(view.seen.facts.job_snapshots.as_ref(), || Question::JobSnapshots { job: job.clone() })?;
    let is_recent = |taken| view.seen.now < later(taken, HOUR.min(ttl / 2));
    let is_wanted = |snapshot: &&JobSnapshot| match &course.snapshot {
        Some(id) => snapshot.id == *id,
        None => {
            snapshot.is_for_rollout
                && snapshot.state == SnapshotProgress::Ready
                && snapshot.taken.is_some_and(is_recent)
        }
    };
    let is_busy = course.snapshot.is_some() || snapshots.iter().any(|it| it.state == SnapshotProgress::UnderWay);
    match snapshots.iter().find(is_wanted).map(|snapshot| (&snapshot.id, snapshot.state)) {
        Some((id, SnapshotProgress::Ready)) => {
            let cause = format!(
                "Snapshot {id} holds the state of job {job} for {}. Only an SDK launch can restore it.",
                show(ttl)
            );
            view.warn(Problem::warning("", format!("A snapshot of {} was taken", old.name)).cause(cause))
        }
        Some((id, SnapshotProgress::Failed)) => refuse(
            Problem::error("", "The snapshot failed")
                .cause(format!(
                    "Snapshot {id} of job {job} failed, so the job was not stopped. Its log has the reason."
                ))
                .fix("Apply again, or remove `snapshot_ttl`."),
        ),
        _ if is_busy => wait(Wait::new(Pace::Steady, format!("waiting for a snapshot of job {job} to be ready"))),
        _ => run(Command::SnapshotJob { job }),
    }
}

/// Takes our own snapshot, unless an attempt within the hour did. An older one would replay too much.
pub fn snapshot_subscription(view: View, course: &Course) -> Flow {
    let Some(seek @ Seek { target: SeekTarget::Snapshot(name), is_own: true, .. }) = &course.seek else {
        return Continue(());
    };
    let check = seek_check(view, course, seek)?;
    let found = check.facts.snapshot.as_ref();
    let is_recent = found.and_then(|found| found.taken).is_some_and(|taken| taken >= earlier(view.seen.now, HOUR));
    if !is_recent && view.rollout.replay_snapshot.as_ref() != Some(name) {
        return run(Command::SnapshotSubscription { replaces: found.is_some() });
    }
    // Only a snapshot that exists shows when it expires, and who may seek to it.
    check.of_snapshot().or(check.of_access()).map_or(Continue(()), refuse)
}

pub fn seek(view: View, course: &Course) -> Flow {
    let Some(seek) = &course.seek else { return Continue(()) };
    require_no_job(view, course)?;
    await_sole_reader(view, seek, None)?;
    run(Command::Seek)
}

/// A drain can end in an outside update, which leaves the pipeline running under another id.
pub fn require_no_job(view: View, course: &Course) -> Flow {
    let has_namesake = view.seen.foreign.active.iter().any(|job| job.name == course.launch.name);
    match view.record.job_ids().any(|id| view.status(id).is_active()) || has_namesake {
        true => overtaken(
            "A job of this pipeline is active again, so nothing was launched and the subscription was not rewound.",
        ),
        false => Continue(()),
    }
}
