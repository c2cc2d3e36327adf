//! What a user sees, through the real CLI and the emulator.

#[path = "../support/mod.rs"]
mod support;

mod data_sources;
mod snapshots;
