//! Requests to drain or cancel a job.

use super::job::{Job, Key, State};
use crate::emulator::alternatives::{NotYetWording, StopWhileStarting};
use crate::emulator::cloud::Cloud;
use crate::emulator::wire::{Answer, ApiError};

/// Seconds from an ordinary cancel until a forced one is allowed.
const FORCE_CANCEL_AFTER: f64 = 1800.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Drain,
    Cancel,
    ForceCancel,
}

impl Stop {
    pub(super) fn requested(state: &str, forced: bool) -> Answer<Self> {
        match state {
            "JOB_STATE_DRAINED" | "JOB_STATE_DRAINING" => Ok(Self::Drain),
            "JOB_STATE_CANCELLED" => Ok(if forced { Self::ForceCancel } else { Self::Cancel }),
            _ => Err(ApiError::bad_value("job.requested_state", "google.dataflow.v1beta3.JobState", state)),
        }
    }

    fn verb(self) -> &'static str {
        if self == Self::Drain { "drain" } else { "cancel" }
    }
}

pub fn unknown_job(project: &str) -> ApiError {
    ApiError::not_found(format!(
        "(HEX): Could not cancel workflow; user does not have sufficient permissions on project: {project}, or the job \
         does not exist in the project."
    ))
}

pub fn modification_failed(cause: String) -> ApiError {
    ApiError::precondition(format!("(HEX): Workflow modification failed. Causes: (HEX): {cause}"))
}

fn already_ended(job: &Job, stop: Stop) -> String {
    let id = &job.id;
    if stop == Stop::Drain {
        return format!("Cannot perform operation 'drain' on Job: {id}. Job has terminated.");
    }
    let (state, outcome) = match job.state() {
        State::Done => ("SUCCESS", "succeeded"),
        State::Cancelled => ("CANCELLED", "cancelled"),
        State::Drained => ("DRAINED", "was drained"),
        State::Updated => ("UPDATED", "was updated"),
        _ if job.failed_to_start() => ("NOT_STARTED", "failed to start"),
        _ => ("FAILED", "failed"),
    };
    format!(
        "Cannot perform operation 'cancel' on Job: {id}. Job has terminated in state {state}: Workflow job: {id} \
         {outcome}."
    )
}

impl Cloud {
    /// A refusal that passes with time, and whose real words are unknown.
    pub(super) fn not_yet(&self, cause: String) -> ApiError {
        match self.config.alternatives.not_yet_wording {
            NotYetWording::Specific => modification_failed(cause),
            NotYetWording::Vague => ApiError::precondition("(HEX): The request cannot be carried out at this time."),
        }
    }

    pub(super) fn request_stop(&mut self, key: Key, stop: Stop) -> Answer<()> {
        self.stop(key, stop)?;
        self.jobs[key].stop_requests.push(stop.verb());
        Ok(())
    }

    pub fn stop(&mut self, key: Key, stop: Stop) -> Answer<()> {
        let job = &self.jobs[key];
        let (id, verb) = (&job.id, stop.verb());
        let because = |why: &str| format!("Operation {verb} not allowed for job {id}. {why}");
        let not_allowed = |why: &str| Err(modification_failed(because(why)));
        let lenient = self.config.alternatives.stop_while_starting == StopWhileStarting::Accepted;
        match (stop, job.state()) {
            (_, state) if state.is_terminal() => return Err(modification_failed(already_ended(job, stop))),
            (Stop::Drain, _) if job.has_graph() && !job.effective.streaming => {
                return Err(ApiError::invalid(format!(
                    "(HEX): Job {id} is not a streaming workflow. Only streaming workflows can be drained."
                )));
            }
            (_, State::Queued) if lenient => self.enter(key, State::Cancelled),
            (Stop::Drain, State::Pending) if lenient => self.begin_drain(key),
            (_, state @ (State::Queued | State::Pending)) => {
                let cause = because(&format!("Job is not yet ready for {verb}ing. Please retry in a few minutes."));
                let was_recorded = stop != Stop::Drain && state == State::Pending;
                return Err(if was_recorded { modification_failed(cause) } else { self.not_yet(cause) });
            }
            (Stop::ForceCancel, State::Cancelling) if self.now >= job.latest().time.after(FORCE_CANCEL_AFTER) => {
                self.enter(key, State::Cancelled);
            }
            (Stop::ForceCancel, _) => return not_allowed("A forced cancel needs a regular one 30 minutes earlier."),
            (_, State::Cancelling) | (Stop::Drain, State::Draining) => {}
            (Stop::Cancel, _) => self.begin_cancel(key),
            (Stop::Drain, State::Running) if self.now < job.snapshotting_until => {
                return Err(self.not_yet(because("A snapshot of the job is in progress.")));
            }
            (Stop::Drain, State::Running) => self.begin_drain(key),
            (Stop::Drain, _) => return not_allowed("The job is paused."),
        }
        Ok(())
    }
}
