//! Everything that one emulator knows.

use std::collections::VecDeque;
use std::time::SystemTime;

use super::access::Meters;
use super::clock::{Clock, Time};
use super::dataflow::{Agenda, Registry, Snapshots};
use super::pubsub::PubSub;
use super::storage::Storage;
use super::{Config, Fault, LoggedRequest, Settings, Violation};

pub(super) struct Cloud {
    pub clock: Clock,
    /// The instant of the request or event being handled.
    pub now: Time,
    pub config: Config,
    pub seed: u64,
    pub random: fastrand::Rng,
    pub jobs: Registry,
    pub agenda: Agenda,
    pub snapshots: Snapshots,
    pub storage: Storage,
    pub pubsub: PubSub,
    pub meters: Meters,
    pub faults: Vec<Fault>,
    pub requests: VecDeque<LoggedRequest>,
    pub requests_received: u64,
    pub violations: Vec<Violation>,
}

impl Cloud {
    pub fn new(settings: Settings) -> Self {
        let now = Time::from(settings.start.unwrap_or_else(SystemTime::now));
        Self {
            clock: Clock::new(now, settings.time_scale),
            now,
            config: settings.config,
            seed: settings.seed,
            random: fastrand::Rng::with_seed(settings.seed),
            jobs: Registry::default(),
            agenda: Agenda::default(),
            snapshots: Snapshots::default(),
            storage: Storage::new(settings.templates),
            pubsub: PubSub::default(),
            meters: Meters::default(),
            faults: Vec::new(),
            requests: VecDeque::new(),
            requests_received: 0,
            violations: Vec::new(),
        }
    }

    /// Plays each due event at its own instant, so that history does not depend on when anyone looks.
    pub fn catch_up(&mut self) {
        let present = self.clock.now();
        while let Some((time, job, event)) = self.agenda.pop_due(present) {
            self.now = time;
            self.play(job, event);
        }
        self.now = present;
    }
}
