//! What a pipeline is and how a change reaches it. Pure: no I/O, clock or `async`.
//!
//! Each folder uses only those before it in this order: `values`, `job`, `config`, `state`, `plan`, `progress`.

pub mod config;
pub mod job;
pub mod plan;
pub mod progress;
pub mod state;
pub mod values;
