//! How jobs move from state to state as time passes.

use super::agenda::Event;
use super::compatibility;
use super::job::{BASIC, DETAILED, ERROR, Key, Role, State, Transition, WARNING};
use super::replacement::Handover;
use crate::emulator::alternatives::{
    InFlightAfterReplacement, OldJobWhenNewDies, ReplacedJobEnds, ReplacementLinks, StartupMessageAfterUpdate,
    StartupMessageLevel, StateDuringStop, UpdateOfDrainingJob,
};
use crate::emulator::cloud::Cloud;

const START_FAILED: &str = "Workflow failed. Causes: The job could not be started.";
const CRASHED: &str = "Workflow failed. Causes: The workers could not be started.";
/// A job whose workers never do any work logs this too.
const MACHINES_STARTED: &str = "Workers have started successfully.";
const WORK_BEGAN: &str = "All workers have finished the startup processes and began to receive work requests.";
/// Seconds between looks at a job that has to start before it can be updated.
const TARGET_POLL: f64 = 5.0;

impl Cloud {
    pub(super) fn schedule(&mut self, seconds: f64, key: Key, event: Event) {
        self.agenda.add(self.now.after(seconds), key, event);
    }

    pub fn play(&mut self, key: Key, event: Event) {
        match (event, self.jobs[key].state()) {
            (Event::LeaveLauncher, State::Queued) => self.leave_launcher(key),
            (Event::Start, State::Pending) => self.start(key),
            (Event::WorkersUp, State::Running | State::Draining) if self.jobs[key].processing_since.is_none() => {
                self.start_processing(key)
            }
            (Event::Crash, State::Running | State::Draining) => self.fail_by_trait(key, CRASHED),
            (Event::Explain(message), _) => self.log_error(key, &message),
            (Event::FinishBatch, State::Running) => self.enter(key, State::Done),
            (Event::FinishDrain, State::Draining) => self.finish_drain(key),
            (Event::FinishCancel, State::Cancelling) => self.enter(key, State::Cancelled),
            (Event::FinishPause, State::Pausing) => self.enter(key, State::Paused),
            (Event::EndOverlap, state) => {
                let regardless = self.config.alternatives.old_job_when_new_dies == OldJobWhenNewDies::Drained;
                if matches!(state, State::Running | State::Updated | State::Pausing | State::Paused) || regardless {
                    self.retire_target(key);
                }
            }
            (Event::ReachStopLimit, _) => self.reach_stop_limit(key),
            (Event::Rescale(change), state) if !state.is_terminal() => self.rescale(key, &change),
            (Event::Expire, _) => self.jobs.expire(key),
            _ => {}
        }
    }

    pub fn enter(&mut self, key: Key, state: State) {
        self.jobs[key].history.push(Transition { time: self.now, state });
        if state.is_terminal() {
            self.jobs.mark_ended(key);
            self.snapshots.abort_those_of(&self.jobs[key], self.now);
            self.schedule(self.config.durations.retention, key, Event::Expire);
            for successor in self.jobs[key].successors.clone() {
                self.take_over(successor);
            }
        }
    }

    pub fn fail(&mut self, key: Key, message: &str) {
        self.enter(key, State::Failed);
        self.schedule(self.config.durations.failure_message, key, Event::Explain(message.to_owned()));
    }

    pub fn log_error(&mut self, key: Key, message: &str) {
        self.jobs[key].say(self.now, ERROR, message);
    }

    pub(super) fn fail_by_trait(&mut self, key: Key, usual_message: &str) {
        let message = self.jobs[key].traits.failure_message.clone();
        self.fail(key, message.as_deref().unwrap_or(usual_message));
    }

    fn start(&mut self, key: Key) {
        let job = &self.jobs[key];
        if job.traits.fails_to_launch {
            return self.fail_by_trait(key, START_FAILED);
        }
        if job.role.target().is_some_and(|old| self.jobs[old].state().is_starting()) {
            return self.schedule(TARGET_POLL, key, Event::Start);
        }
        match job.role.clone() {
            Role::Create => self.run(key),
            Role::Rejected(message) => self.fail(key, &message),
            Role::UpdateInPlace(old) | Role::ValidateUpdate(old) if !self.passes_update_check(key, old) => {}
            Role::UpdateInPlace(old) => self.update_in_place(key, old),
            Role::ValidateUpdate(_) => {
                let job = &mut self.jobs[key];
                let text =
                    format!("Workflow job: {} succeeded validation. Marking graph_validate_only job as Done.", job.id);
                job.say(self.now, BASIC, text);
                self.enter(key, State::Done);
            }
            Role::Replace(old, handover) => self.replace(key, old, handover),
        }
    }

    /// Fails the new job if it does not pass.
    fn passes_update_check(&mut self, key: Key, old: Key) -> bool {
        let old = &self.jobs[old];
        let failure = match old.state() {
            State::Running | State::Draining => compatibility::failure(old, &self.jobs[key], &self.config.alternatives),
            _ => Some(format!("Workflow failed. Causes: Job {} is no longer in RUNNING OR DRAINING state.", old.id)),
        };
        failure.map(|message| self.fail(key, &message)).is_none()
    }

    fn run(&mut self, key: Key) {
        self.enter_running(key);
        self.schedule(self.config.durations.worker_start, key, Event::WorkersUp);
    }

    fn enter_running(&mut self, key: Key) {
        self.enter(key, State::Running);
        let job = &mut self.jobs[key];
        job.say(self.now, BASIC, "Starting workers.");
        let (crash, streaming) = (job.traits.fails_after_seconds, job.effective.streaming);
        if let Some(seconds) = crash {
            self.schedule(seconds, key, Event::Crash);
        }
        if !streaming {
            self.schedule(self.config.durations.batch, key, Event::FinishBatch);
        }
    }

    fn start_processing(&mut self, key: Key) {
        let (job, alternatives) = (&mut self.jobs[key], &self.config.alternatives);
        job.say(self.now, BASIC, MACHINES_STARTED);
        if !job.traits.workers_never_start {
            job.processing_since = Some(self.now);
            let is_silent = matches!(job.role, Role::UpdateInPlace(_))
                && alternatives.startup_message_after_update == StartupMessageAfterUpdate::Absent;
            if !is_silent {
                let is_basic = alternatives.startup_message_level == StartupMessageLevel::Basic;
                job.say(self.now, if is_basic { BASIC } else { DETAILED }, WORK_BEGAN);
            }
        }
        for message in job.traits.error_messages.clone() {
            job.say(self.now, ERROR, message);
        }
    }

    fn link(&mut self, key: Key, old: Key) {
        self.jobs[key].replaces = Some(old);
        self.jobs[old].replaced_by = Some(key);
    }

    fn update_in_place(&mut self, key: Key, old: Key) {
        let was_draining = self.jobs[old].state() == State::Draining;
        self.link(key, old);
        self.inherit_overrides(key, old);
        self.enter(old, State::Updated);
        self.run(key);
        if was_draining && self.config.alternatives.update_of_draining_job == UpdateOfDrainingJob::KeepsDraining {
            self.begin_drain(key);
        }
    }

    fn replace(&mut self, key: Key, old: Key, handover: Handover) {
        let alternatives = self.config.alternatives;
        if alternatives.replacement_links == ReplacementLinks::Present {
            self.link(key, old);
        }
        if alternatives.in_flight_after_replacement == InFlightAfterReplacement::Inherited {
            self.inherit_overrides(key, old);
        }
        if let Some(overlap) = handover.overlap {
            self.run(key);
            return self.schedule(self.config.durations.worker_start + overlap, key, Event::EndOverlap);
        }
        if handover.preallocate && alternatives.state_during_stop == StateDuringStop::Running {
            self.enter_running(key);
        }
        self.retire_target(key);
    }

    fn retire_target(&mut self, key: Key) {
        let Role::Replace(old, handover) = self.jobs[key].role else { return };
        if self.jobs[old].ended().is_some() {
            return self.take_over(key);
        }
        self.jobs[old].successors.push(key);
        if !self.jobs[old].state().is_stopping() {
            self.begin_drain(old);
        }
        if let Some(limit) = handover.stop_limit {
            self.schedule(limit, key, Event::ReachStopLimit);
        }
    }

    fn reach_stop_limit(&mut self, key: Key) {
        let Role::Replace(old, handover) = self.jobs[key].role else { return };
        if self.jobs[old].state() != State::Draining {
            return;
        }
        self.jobs[old].say(self.now, WARNING, "The drain did not finish within the maximum stop duration.");
        if handover.cancel_at_limit { self.begin_cancel(old) } else { self.take_over(key) }
    }

    /// Lets the new job of a stop-and-replace begin its work.
    fn take_over(&mut self, key: Key) {
        let Role::Replace(_, Handover { overlap: None, preallocate, .. }) = self.jobs[key].role else { return };
        if self.jobs[key].state() == State::Pending {
            self.enter_running(key);
        }
        self.schedule(if preallocate { 0.0 } else { self.config.durations.worker_start }, key, Event::WorkersUp);
    }

    pub(super) fn begin_drain(&mut self, key: Key) {
        self.enter(key, State::Draining);
        let traits = &self.jobs[key].traits;
        if !traits.never_drains {
            self.schedule(traits.drain_seconds.unwrap_or(self.config.durations.drain), key, Event::FinishDrain);
        }
    }

    pub fn finish_drain(&mut self, key: Key) {
        let as_updated = !self.jobs[key].successors.is_empty()
            && self.config.alternatives.replaced_job_ends == ReplacedJobEnds::Updated;
        self.enter(key, if as_updated { State::Updated } else { State::Drained });
    }

    pub(super) fn begin_cancel(&mut self, key: Key) {
        self.enter(key, State::Cancelling);
        self.snapshots.abort_those_of(&self.jobs[key], self.now);
        self.schedule(self.config.durations.cancel, key, Event::FinishCancel);
    }

    pub fn begin_pause(&mut self, key: Key) {
        self.enter(key, State::Pausing);
        self.schedule(self.config.durations.pause, key, Event::FinishPause);
    }

    pub fn resume(&mut self, key: Key) {
        self.enter(key, State::Running);
        if self.jobs[key].processing_since.is_none() {
            self.schedule(self.config.durations.worker_start, key, Event::WorkersUp);
        }
    }
}
