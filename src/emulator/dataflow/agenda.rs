//! What will happen to jobs, in order.

use std::collections::BTreeMap;

use super::in_flight::Change;
use super::job::Key;
use crate::emulator::Time;

/// An event that no longer fits its job's state when it comes due does nothing.
pub enum Event {
    LeaveLauncher,
    Start,
    WorkersUp,
    Crash,
    /// Logs why the job failed.
    Explain(String),
    FinishBatch,
    FinishDrain,
    FinishCancel,
    FinishPause,
    /// For the new job of an automated replacement.
    EndOverlap,
    /// For the new job of an automated replacement.
    ReachStopLimit,
    Rescale(Change),
    Expire,
}

#[derive(Default)]
pub struct Agenda {
    /// The counter keeps simultaneous events in the order in which they were added.
    events: BTreeMap<(Time, u64), (Key, Event)>,
    added: u64,
}

impl Agenda {
    pub fn add(&mut self, time: Time, job: Key, event: Event) {
        self.added += 1;
        self.events.insert((time, self.added), (job, event));
    }

    pub fn pop_due(&mut self, now: Time) -> Option<(Time, Key, Event)> {
        let first = self.events.first_entry().filter(|first| first.key().0 <= now)?;
        let ((time, _), (job, event)) = first.remove_entry();
        Some((time, job, event))
    }
}
