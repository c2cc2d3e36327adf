//! A stand-in for Dataflow and the services around it. It shares no code with the provider.
//!
//! Nothing runs in the background: each call first plays the events that have come due on the emulator's clock.

mod access;
pub mod alternatives;
mod clock;
mod cloud;
mod config;
mod control;
mod dataflow;
mod faults;
mod gateway;
mod monitoring;
mod pubsub;
mod records;
mod sample;
mod server;
mod storage;
mod wire;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use alternatives::Alternatives;
pub use clock::Time;
pub use config::{Access, Config, Durations, Quotas, Settings};
pub use control::{Act, JobReport, OutsideLaunch, Violation};
pub use dataflow::{Effective, Kind, Launch, Message, Scaling, SourceKind, State, Transition};
pub use faults::{Effect, Fault};
pub use gateway::LoggedRequest;
pub use pubsub::Seek;
pub use records::Records;
pub use sample::SampleTemplate;
pub use server::Server;
pub use wire::ApiError;

use cloud::Cloud;

/// A handle on one emulated cloud. Clones share it.
#[derive(Clone)]
pub struct Emulator {
    cloud: Arc<Mutex<Cloud>>,
}

impl Emulator {
    pub fn new(settings: Settings) -> Self {
        Self { cloud: Arc::new(Mutex::new(Cloud::new(settings))) }
    }

    /// The cloud as it is at this instant.
    fn cloud(&self) -> MutexGuard<'_, Cloud> {
        let mut cloud = self.cloud.lock().unwrap_or_else(PoisonError::into_inner);
        cloud.catch_up();
        cloud
    }
}
