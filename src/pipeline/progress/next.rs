//! The one function that says what a rollout does next. A first run, a resumed one, a refresh and a plan all ask it.

use std::ops::ControlFlow::{Break, Continue};

use super::course::Course;
use super::decision::{Decision, Next, Pace, Wait};
use super::observation::{Freshness, Observation, Question, Scope};
use super::rollout::{Purpose, Rollout};
use super::view::View;
use super::{opening, scaling, steps};
use crate::pipeline::config::controls::Strategy;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::plan::action::Action;
use crate::pipeline::plan::planner::{Plan, Resumption};
use crate::pipeline::plan::steps::{Side, Start, Step};
use crate::pipeline::state::job::JobState;
use crate::pipeline::state::record::{Record, Role, Status};

pub fn next(rollout: &Rollout, record: &Record, seen: &Observation) -> Decision {
    let view = View::new(rollout, record, seen);
    let reached = rollout.course.as_ref().map_or(0, |course| course.reached);
    let may_have_strays = rollout.course.is_none() && rollout.reviewed.plan.launches() && record.may_have_launched();
    let scope = if may_have_strays && !seen.lasting.has_searched_region { Scope::Region } else { Scope::KnownNames };
    let read_jobs = Decision { step: reached, next: Next::Read(Question::Jobs(scope)) };
    if seen.freshness == Freshness::Outdated {
        return read_jobs;
    }
    let decision = first_undone(view);
    match (&decision.next, rollout.pause()) {
        (Next::Begin(_) | Next::Do(_), Some(pause)) => {
            let wait = Wait {
                at_least: pause.until.duration_since(seen.now).try_into().unwrap_or_default(),
                on_timeout: pause.on_timeout.clone(),
                advice: pause.because.clone(),
                ..Wait::on_other_jobs(Pace::Slow, "waiting to send a refused request again")
            };
            Decision { next: Next::Wait(wait), ..decision }
        }
        (Next::Read(_) | Next::Wait(_) | Next::Warn(_), _) => decision,
        // Whatever changes something, or ends the rollout, rests on jobs that have just been read.
        (Next::Begin(_) | Next::Do(_) | Next::Done | Next::Fail(_), _) => match seen.freshness {
            Freshness::Fresh => decision,
            Freshness::Polled | Freshness::Outdated => Decision { step: decision.step.min(reached), ..read_jobs },
        },
    }
}

fn first_undone(view: View) -> Decision {
    let reached = view.rollout.course.as_ref().map_or(0, |course| course.reached);
    if let Break(next) = steps::cancel_late_drains(view) {
        return Decision { step: reached, next };
    }
    let Some(course) = &view.rollout.course else {
        let next = match opening::choose_course(view) {
            Continue(course) => Next::Begin(Box::new(course)),
            Break(next) => next,
        };
        return Decision { step: 0, next };
    };
    let open = course.steps.iter().enumerate().filter(|(at, step)| *at >= reached || steps::must_keep_holding(**step));
    for (at, step) in open {
        if let Break(next) = steps::check(view, course, *step) {
            return Decision { step: at, next };
        }
    }
    Decision { step: course.steps.len(), next: Next::Done }
}

/// Notes in the record that a rollout is [`Next::Done`].
pub fn conclude(rollout: &Rollout, record: &mut Record) {
    if matches!(rollout.purpose, Purpose::Release | Purpose::Rollback(_)) {
        record.job.has_secrets |= !rollout.spec.secrets.0.is_empty();
        record.confirm(rollout.spec.settings.clone());
    }
}

/// Notes in the record, when a rollout stops early, whether a refresh can finish it because only waiting is left.
pub fn leave(rollout: &Rollout, record: &mut Record) {
    let Some(course) = rollout.course.as_ref().filter(|course| course.action.launches()) else { return };
    let Some(new) = &course.new else { return };
    // A job that was just launched can be unknown for a moment, and must not leave state for that.
    if record.is_current(new)
        && record.job.status == Status::Gone
        && !course.is_resumed
        && !course.has_passed(Step::AwaitRunning)
    {
        (record.job.status, record.job.state) = (Status::Starting, JobState::Queued.name().to_owned());
    }
    let only_waits = |step: &Step| match step {
        Step::AwaitRunning | Step::AwaitEnd(_) | Step::AwaitHandover | Step::Commit => true,
        Step::Rescale(Side::New) => scaling::owed_by_new_job(record, &rollout.spec, course, new).is_empty(),
        Step::Rescale(Side::Old | Side::All) => true,
        Step::CleanUp => rollout.spec.controls.replay().is_none(),
        Step::Validate
        | Step::SnapshotJob
        | Step::SnapshotSubscription
        | Step::Drain(_)
        | Step::Cancel(_)
        | Step::Seek
        | Step::Launch(_)
        | Step::HealthGate
        | Step::WatermarkGate(_) => false,
    };
    record.awaited = course.steps.iter().skip(course.reached).all(only_waits).then(|| rollout.spec.settings.clone());
}

/// Finishes a rollout that had only waiting left, if the wait is over. `spec` is the one in state.
pub fn settle(record: &mut Record, spec: &Spec) {
    let is_awaited = |settings: &_| record.unfinished.is_some() && record.runs(settings);
    let Some((settings, new)) = record.awaited.clone().filter(is_awaited).zip(record.job.id.as_ref()) else { return };
    let template_now = record.template_now.clone().filter(|_| record.deployed.template() == settings.template());
    let mut spec = Spec { settings, ..spec.clone() };
    spec.controls.strategy = Strategy::InPlace { drain_if_incompatible: false };
    let course = Course::resumed(Action::InPlace, &spec.controls, record, new);
    let course = Course { steps: vec![Step::AwaitRunning, Step::CleanUp, Step::Commit], reached: 0, ..course };
    let rollout = Rollout { course: Some(course), ..Rollout::release(record, spec) };
    if !record.has_other(Role::Successor) && next(&rollout, record, &Observation::recalled(record)).next == Next::Done {
        conclude(&rollout, record);
        record.template_now = template_now.or(record.template_now.take());
        record.scaled_at = record.job.since;
        // Reading the job once gives the in-flight settings that it started with.
        record.compared_job = None;
    }
}

/// The step that the rollout which `plan` resumes is at.
pub fn resumed_at(plan: &Plan, record: &Record, spec: &Spec) -> Option<Step> {
    match plan.resumes.as_ref()? {
        Resumption::Drained if record.job.status == Status::Stopping => Some(Step::AwaitEnd(Side::Old)),
        Resumption::Drained if spec.controls.replay().is_some() => Some(Step::Seek),
        Resumption::Drained => Some(Step::Launch(Start::Fresh)),
        Resumption::Launched { job } => {
            let course = Course::resumed(plan.action, &spec.controls, record, job);
            let steps = course.steps.clone();
            let rollout = Rollout { course: Some(course), ..Rollout::release(record, spec.clone()) };
            steps.get(next(&rollout, record, &Observation::recalled(record)).step).or(steps.last()).copied()
        }
    }
}
