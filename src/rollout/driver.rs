//! The driver: it asks what a rollout does next, and reads, acts or sleeps. It is the only loop in which one waits.

use std::time::Duration;

use super::cloud::Cloud;
use super::failure::{Cause, Failure, Outcome};
use super::operation::Operation;
use super::read::jobs::location;
use super::waiter::APPLY_AGAIN;
use super::{execute, observe};
use crate::pipeline::progress::decision::{Decision, Next, Wait};
use crate::pipeline::progress::next::{conclude, leave, next};
use crate::pipeline::progress::observation::{Facts, Freshness, Observation, Question, Scope};
use crate::pipeline::progress::recover::{Recovery, recover};
use crate::pipeline::progress::rollout::{Purpose, Rollout};
use crate::pipeline::progress::setback::{Objection, Reason, Request, Setback};
use crate::pipeline::progress::turn_back;
use crate::pipeline::state::record::Record;
use crate::pipeline::state::situation::situation;

/// The time for learning what runs, after the timeout has passed.
const LAST_LOOK: Duration = Duration::from_secs(10);

struct Driver<'a> {
    operation: Operation<'a>,
    /// What each stage may take.
    timeout: Duration,
    /// The last wait of the step that the rollout is at.
    wait: Option<Wait>,
}

pub async fn drive(cloud: &Cloud, record: &mut Record, rollout: Rollout, timeout: Duration) -> Outcome {
    let (waiter, location) = (cloud.waiter(timeout), location(record));
    let (google, seen) = (&cloud.google, Observation::default());
    let operation = Operation { waiter, google, location, record, rollout, seen, launched: Vec::new() };
    let mut driver = Driver { operation, timeout, wait: None };
    let setback = driver.run().await;
    outcome(driver.operation, setback)
}

impl Driver<'_> {
    async fn run(&mut self) -> Option<Setback> {
        loop {
            let Operation { rollout, record, seen, .. } = &mut self.operation;
            let Decision { step, next } = next(rollout, record, seen);
            self.reach(step);
            let operation = &mut self.operation;
            let result = match next {
                Next::Read(question) => {
                    if self.wait.is_none() {
                        operation.waiter.resume(question.describe(&operation.record.job.name));
                    }
                    Box::pin(observe::answer(operation, question)).await.map_err(|failure| (failure, Request::Read))
                }
                Next::Do(command) => Box::pin(execute::execute(operation, command))
                    .await
                    .map(|ends_step| self.reach(step + usize::from(ends_step))),
                Next::Wait(wait) => self.wait(wait).await.map_err(|failure| (failure, Request::Read)),
                Next::Warn(warning) => {
                    operation.rollout.warn(warning);
                    Ok(())
                }
                Next::Begin(course) => {
                    if course.is_resumed {
                        operation.waiter.commit();
                        operation.seen.lasting.has_searched_region = false;
                    }
                    // A job that is taken over by its id is under none of the names that were read.
                    if course.old.as_ref().is_some_and(|old| operation.seen.job(old).is_none()) {
                        operation.seen.freshness = Freshness::Outdated;
                    }
                    (operation.rollout.course, operation.seen.lasting.last_start) = (Some(*course), None);
                    if self.wait.take().is_some() {
                        operation.waiter.allow(self.timeout);
                    }
                    Ok(())
                }
                Next::Done => {
                    conclude(&operation.rollout, operation.record);
                    return turn_back::after_success(&operation.rollout);
                }
                Next::Fail(setback) => match self.recover(*setback) {
                    None => Ok(()),
                    last => return last,
                },
            };
            if let Err((failure, request)) = result {
                let setback = Box::pin(self.examine(failure, request)).await;
                if let Some(last) = self.recover(setback) {
                    return Some(last);
                }
            }
        }
    }

    fn reach(&mut self, step: usize) {
        let Operation { rollout, record, waiter, .. } = &mut self.operation;
        let Some((reached, stage)) = rollout.course.as_ref().map(|course| (course.reached, course.stage())) else {
            return;
        };
        rollout.reach(step, record);
        if step > reached {
            self.wait = None;
        }
        if rollout.course.as_ref().is_some_and(|course| course.stage() > stage) {
            waiter.allow(self.timeout);
        }
    }

    async fn wait(&mut self, wait: Wait) -> Result<(), Failure> {
        let (operation, wait) = (&mut self.operation, self.wait.insert(wait));
        operation.waiter.resume(wait.why.clone());
        // Only the time before this apply is taken from the service's clock, which an emulator may run faster.
        if let Some((since, began)) = wait.since.zip(operation.seen.began) {
            operation.waiter.count_as_spent(began.duration_since(since).try_into().unwrap_or_default());
        }
        operation.waiter.pause_at_least(wait.at_least, wait.pace).await?;
        operation.seen.facts = Facts::default();
        Box::pin(observe::poll(operation, wait.is_on_other_jobs)).await?;
        operation.rollout.waited_until(operation.seen.now);
        Ok(())
    }

    /// Learns what runs after a call or a wait has failed, if that can be had, and says what kind of setback it is.
    async fn examine(&mut self, failure: Failure, request: Request) -> Setback {
        let (operation, mut problem) = (&mut self.operation, *failure.problem);
        let wait = self.wait.as_ref();
        let reason = match *failure.cause {
            Cause::Interrupted => return Setback { reason: Reason::Interrupted, problem },
            Cause::TimedOut => Reason::TimedOut(wait.map(|wait| wait.on_timeout.clone()).unwrap_or_default()),
            Cause::Service(error) => Reason::Refused(request, error.objection()),
            Cause::Other => Reason::Other,
        };
        if matches!(reason, Reason::TimedOut(_) | Reason::Refused(Request::Read, _)) {
            operation.waiter.allow(LAST_LOOK);
        }
        if !matches!(reason, Reason::Refused(_, Objection::Unavailable))
            && observe::answer(operation, Question::Jobs(Scope::KnownNames)).await.is_err()
        {
            tracing::warn!("the last look at {} failed", operation.record.job.name);
        }
        if let Some(wait) = wait.filter(|_| matches!(reason, Reason::TimedOut(_))) {
            if let Some(job) = &wait.suspect
                && let Ok(errors) = observe::errors(operation, job).await
            {
                problem.cause.push_str(&errors.quoted);
            }
            problem.fix = format!("{}\n\n{}", wait.advice, problem.fix).trim().to_owned();
        }
        Setback { reason, problem }
    }

    /// The error to end with, if the rollout does not go on.
    fn recover(&mut self, setback: Setback) -> Option<Setback> {
        let Operation { rollout, record, seen, waiter, .. } = &mut self.operation;
        match recover(rollout, record, seen, setback) {
            Recovery::GiveUp(last) => {
                leave(rollout, record);
                return Some(last);
            }
            // The jobs are read when the pause ends.
            Recovery::Retry(same) if same.pause().is_some() => {
                *rollout = *same;
                return None;
            }
            Recovery::Retry(same) => *rollout = *same,
            Recovery::Turn { rollout: other, at_least } => {
                if other.spec.settings != rollout.spec.settings {
                    seen.lasting.template = None;
                }
                (*rollout, self.wait) = (*other, None);
                waiter.allow(self.timeout.max(at_least));
            }
        }
        (seen.facts, seen.freshness) = (Facts::default(), Freshness::Outdated);
        None
    }
}

fn outcome(operation: Operation, setback: Option<Setback>) -> Outcome {
    let Operation { waiter, location, record, rollout, seen, .. } = operation;
    // `terraform test` plans again in the same process.
    waiter.cloud.regions.forget(&location, record.job_ids().chain(seen.ended.keys()));
    let failure = setback.map(|Setback { reason, mut problem }| {
        if let Some(name) = &rollout.replay_snapshot {
            problem = problem
                .adding(&format!("The Pub/Sub snapshot {name} is kept, for the next apply or for a seek by hand."));
        }
        if rollout.purpose == Purpose::Destroy {
            // After `terraform destroy`, an apply would launch a new job.
            problem.fix = problem.fix.replace(APPLY_AGAIN, "Run the same command again to go on waiting.");
        }
        let cause = match reason {
            Reason::Interrupted => Cause::Interrupted,
            Reason::TimedOut(_) => Cause::TimedOut,
            Reason::Refused(..) | Reason::DidNotStart(_) | Reason::BadRelease | Reason::Overtaken | Reason::Other => {
                Cause::Other
            }
        };
        Failure::new(cause, problem.adding(&situation(record)))
    });
    let mut outcome = Outcome { warnings: rollout.warnings, failure };
    for problem in outcome.warnings.iter_mut().chain(outcome.failure.as_mut().map(|failure| &mut *failure.problem)) {
        (problem.cause, problem.fix) = (rollout.spec.redact(&problem.cause), rollout.spec.redact(&problem.fix));
    }
    outcome
}
