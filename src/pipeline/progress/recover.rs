//! Where a rollout goes after a setback: the same request again, other steps, back to the old job, or nowhere.

use std::time::Duration;

use super::course::{Course, LaunchIntent};
use super::observation::Observation;
use super::request::{Handover, REPLACEMENT_GAP};
use super::rollout::{Pause, Purpose, Retry, Rollout};
use super::setback::{Need, Objection, OnTimeout, Reason, Request, Setback};
use super::view::View;
use super::{opening, replay, steps, turn_back};
use crate::pipeline::plan::action::Action;
use crate::pipeline::plan::steps::Start;
use crate::pipeline::state::job::{JobState, Status};
use crate::pipeline::state::ownership::LIST_LAG;
use crate::pipeline::state::record::Record;
use crate::pipeline::values::duration::MINUTE;
use crate::pipeline::values::problem::{Problem, and_list};
use crate::pipeline::values::time::later;

const MOST_RESTARTS: usize = 4;
const MOST_RETRIES: usize = 5;
/// How long a job that is running may go on saying "not yet". Its workers can take that long to start.
const NOT_YET_PATIENCE: Duration = Duration::from_secs(10 * 60);
const RATE_LIMIT_PAUSE: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub enum Recovery {
    /// The rollout goes on within the time that it has left.
    Retry(Box<Rollout>),
    /// It takes other steps, which get the whole timeout and no less than `at_least`.
    Turn {
        rollout: Box<Rollout>,
        at_least: Duration,
    },
    GiveUp(Setback),
}

pub fn recover(rollout: &Rollout, record: &Record, seen: &Observation, setback: Setback) -> Recovery {
    let view = View::new(rollout, record, seen);
    let retried = match &setback.reason {
        Reason::Interrupted => return Recovery::GiveUp(turn_back::final_words(rollout, setback)),
        Reason::TimedOut(on_timeout) => late_drain(view, on_timeout),
        Reason::Refused(request, objection) => refused(view, request, *objection, &setback.problem),
        Reason::DidNotStart(objection) => launch_refused(view, *objection, &setback.problem),
        Reason::Overtaken => restart(view, Duration::ZERO, &setback.problem),
        Reason::BadRelease | Reason::Other => None,
    };
    retried.unwrap_or_else(|| match turn_back::after(view, setback) {
        // A job that is starting cannot be drained yet, and a short timeout must still leave time for that.
        Ok(rollout) if matches!(rollout.purpose, Purpose::Abort(_)) => {
            Recovery::Turn { rollout, at_least: 10 * MINUTE }
        }
        Ok(rollout) => Recovery::Turn { rollout, at_least: Duration::ZERO },
        Err(setback) => Recovery::GiveUp(*setback),
    })
}

fn late_drain(view: View, on_timeout: &OnTimeout) -> Option<Recovery> {
    let (mut rollout, name) = (Rollout { retry: None, ..view.rollout.clone() }, &view.record.job.name);
    match on_timeout {
        OnTimeout::Fail => return None,
        OnTimeout::Cancel { jobs } => {
            let jobs: Vec<&String> = jobs.iter().filter(|id| view.status(id).is_active()).collect();
            if jobs.is_empty() {
                return Some(Recovery::Turn { rollout: Box::new(rollout), at_least: Duration::ZERO });
            }
            rollout.late_drains.extend(jobs.iter().map(|id| (*id).clone()));
            rollout.warn(Problem::warning("", format!("A late drain of {name} was cancelled")).cause(format!(
                "Job {} did not drain in time, and was cancelled as the configuration asks. Data in flight may be lost.",
                and_list(jobs)
            )));
        }
        OnTimeout::Update { job } => {
            let replay_mark = replay::inherited_mark(view);
            let launch = LaunchIntent { name: name.clone(), handover: Handover::Update(None), replay_mark };
            rollout.course = Some(Course::unsticking(view.controls, job.clone(), launch));
            let cause = format!("Job {job} did not drain in time, and is updated in place as the configuration asks.");
            rollout.warn(Problem::warning("", format!("A late drain of {name} is updated")).cause(cause));
        }
    }
    // A short timeout bounds the drain, and must still leave time for what follows from it.
    Some(Recovery::Turn { rollout: Box::new(rollout), at_least: 10 * MINUTE })
}

fn refused(view: View, request: &Request, objection: Objection, problem: &Problem) -> Option<Recovery> {
    let earlier = view.rollout.retry.as_ref();
    let count = earlier.map_or(0, |retry| retry.count);
    let will_pass = |id: &String| {
        // The time that a job spent starting does not count.
        let since = earlier.map(|retry| retry.first_refused).max(view.seen.job(id).and_then(|job| job.since));
        let is_patient = earlier.and(since).is_none_or(|since| view.seen.now < later(since, NOT_YET_PATIENCE));
        objection == Objection::NotYet && is_patient
    };
    // Giving up now would leave the pipeline stopped, so only the timeout ends the retries.
    let has_stopped_pipeline = view.record.job.status.is_over() && !view.rollout.stops.is_empty();
    let outlasts_outage = objection == Objection::Unavailable && (count < MOST_RETRIES || has_stopped_pipeline);
    let soon = Duration::from_millis(100 << count.min(5));
    let retry = |delay| Some(Recovery::Retry(Box::new(retrying(view, objection, delay, problem))));
    match request {
        Request::Launch | Request::Once if objection == Objection::RateLimit => retry(RATE_LIMIT_PAUSE),
        Request::Launch | Request::Once if outlasts_outage => retry(soon),
        Request::Launch => launch_refused(view, objection, problem),
        Request::Once if objection == Objection::NotYet && count < MOST_RETRIES => retry(soon),
        Request::Read | Request::Once => None,
        Request::Stop { jobs } => {
            let can_pass = |id: &String| match view.status(id) {
                Status::Starting | Status::Stopping | Status::Ended | Status::Gone => objection != Objection::Denied,
                Status::Running => will_pass(id),
                Status::Paused => false,
            };
            let is_futile =
                |id: &String| view.status(id) == Status::Stopping && !will_pass(id) && count >= MOST_RETRIES;
            (jobs.iter().all(can_pass) && !jobs.iter().any(is_futile)).then(|| {
                let mut rollout = retrying(view, objection, soon, problem);
                // A replacement cannot be drained while it waits for the old job's drain, which may be the late one.
                let active: Vec<_> = view
                    .record
                    .job_ids()
                    .filter_map(|id| view.seen.job(id))
                    .filter(|job| job.status.is_active())
                    .collect();
                if let Some(pause) = rollout
                    .retry
                    .as_mut()
                    .and_then(|retry| retry.pause.as_mut())
                    .filter(|_| view.rollout.purpose == Purpose::Destroy)
                {
                    pause.on_timeout = steps::on_late_drain(view, &active);
                }
                Recovery::Retry(Box::new(rollout))
            })
        }
        Request::Rescale { need: Need::OldJob, job } => {
            let summary = format!("The old job of {} keeps its worker settings", view.record.job.name);
            skip(view, Some(Problem::warning("", summary).cause(format!("Job {job} refused them. {}", problem.cause))))
        }
        // The step before reports a new job that has stopped.
        Request::Rescale { job, .. }
            if will_pass(job)
                || (view.status(job) != Status::Running && view.rollout.course.as_ref()?.action.launches()) =>
        {
            retry(soon)
        }
        Request::Rescale { need: Need::Precaution, .. } if objection != Objection::Unavailable => skip(view, None),
        Request::Rescale { .. } => None,
        Request::DeleteSnapshot => {
            let cause = format!("{} It expires within seven days.", problem.cause);
            skip(view, Some(Problem::warning("", "A replay snapshot was left behind").cause(cause)))
        }
    }
}

fn retrying(view: View, objection: Objection, delay: Duration, problem: &Problem) -> Rollout {
    let (mut rollout, now) = (view.rollout.clone(), view.seen.now);
    let earlier = rollout.retry.take();
    rollout.retry = Some(Retry {
        first_refused: earlier.as_ref().map_or(now, |retry| retry.first_refused),
        count: earlier.map_or(0, |retry| retry.count) + usize::from(objection != Objection::RateLimit),
        pause: Some(Pause { until: later(now, delay), because: problem.cause.clone(), on_timeout: OnTimeout::Fail }),
    });
    if let Some(course) = &mut rollout.course {
        course.attempts.refusal = None;
    }
    rollout
}

/// Goes on after a step that the rollout can do without.
fn skip(view: View, warning: Option<Problem>) -> Option<Recovery> {
    let mut rollout = Rollout { retry: None, ..view.rollout.clone() };
    rollout.course.as_mut()?.reached += 1;
    rollout.warnings.extend(warning);
    Some(Recovery::Retry(Box::new(rollout)))
}

/// The service has refused a launch, at once or through a job that failed to start.
fn launch_refused(view: View, objection: Objection, problem: &Problem) -> Option<Recovery> {
    let course = view.rollout.course.as_ref()?;
    if course.updates_stuck_drain() {
        // The drain may have been slow and not stuck. Once it has ended, the rollout can go on as planned.
        let has_ended = course.old.as_ref().is_some_and(|old| !view.status(old).is_active());
        return restart(view, Duration::ZERO, problem).filter(|_| has_ended && was_stopped(view, course));
    }
    let old = view.live(course.old.as_ref());
    let name = view.spec.settings.name();
    let warning = match objection {
        Objection::TooSoon => return restart(view, REPLACEMENT_GAP, problem),
        Objection::NameTaken | Objection::NoJobToReplace | Objection::NotYet => {
            return restart(view, LIST_LAG / 2, problem);
        }
        // The job to update has stopped meanwhile, whichever words the service has for that.
        Objection::Other
            if course.start() == Some(Start::InPlace)
                && old.is_none()
                && !course.is_resumed
                && was_stopped(view, course) =>
        {
            return restart(view, Duration::ZERO, problem);
        }
        Objection::Incompatible if course.action == Action::InPlace && view.controls.drains_if_incompatible() => {
            Problem::warning(
                "",
                format!("The update of {name} was incompatible, so the job was drained and launched anew"),
            )
            .cause(format!("The new job starts without the old one's state. {}", problem.cause))
        }
        // Google's guides disagree on whether a stop-and-replace may change the name. If not, we run the same steps.
        Objection::NeedsOverlap
            if course.action == Action::StopAndReplace && course.launch.handover.is_guarded_by_name() =>
        {
            Problem::warning("", format!("Dataflow refused a stop-and-replace under the new name {name}")).cause(
                "The provider drained the old job and launched the new one instead, so the pause included the start.",
            )
        }
        Objection::Incompatible
        | Objection::NeedsOverlap
        | Objection::RateLimit
        | Objection::Unavailable
        | Objection::Denied
        | Objection::Other => return None,
    };
    if view
        .seen
        .foreign
        .active
        .iter()
        .any(|job| job.name == name && Some(&job.id) != course.old.as_ref() && !job.status.is_over())
    {
        return None;
    }
    let fallback = opening::replacement(view, Action::DrainAndLaunch, old?.id.clone(), name.to_owned());
    let mut rollout = Rollout { course: Some(fallback), retry: None, ..view.rollout.clone() };
    rollout.warn(warning);
    Some(Recovery::Turn { rollout: Box::new(rollout), at_least: Duration::ZERO })
}

/// Whether the old job ended by other means than the update.
fn was_stopped(view: View, course: &Course) -> bool {
    let old = course.old.as_ref().and_then(|id| view.seen.job(id));
    old.is_some_and(|old| match old.replaced_by {
        Some(_) => old.replaced_by != course.new,
        None => old.state != JobState::Updated,
    })
}

/// Chooses the course again, from the jobs as they are then.
fn restart(view: View, delay: Duration, problem: &Problem) -> Option<Recovery> {
    if view.rollout.restarts >= MOST_RESTARTS || matches!(view.rollout.purpose, Purpose::Destroy | Purpose::Abort(_)) {
        return None;
    }
    let mut rollout =
        Rollout { course: None, retry: None, restarts: view.rollout.restarts + 1, ..view.rollout.clone() };
    if !delay.is_zero() {
        rollout.retry = retrying(view, Objection::RateLimit, delay, problem).retry;
    }
    let follows_update = view.rollout.course.as_ref().is_some_and(Course::updates_stuck_drain);
    let rollout = Box::new(rollout);
    Some(if follows_update { Recovery::Turn { rollout, at_least: Duration::ZERO } } else { Recovery::Retry(rollout) })
}
