//! What a user sees, through the real CLI and the emulator.

#[path = "../support/mod.rs"]
mod support;

mod data_sources;
mod drift;
mod faults;
mod interruptions;
mod lifecycle_options;
mod moving_in;
mod query;
mod real_configs;
mod secrets;
mod snapshots;
mod state_format;
mod templates;
