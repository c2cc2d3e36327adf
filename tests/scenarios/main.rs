//! What a user sees, through the real CLI and the emulator.

#[path = "../support/mod.rs"]
mod support;

mod adoption;
mod blue_green;
mod conflicts;
mod data_sources;
mod decision_table;
mod drain_and_launch;
mod drift;
mod faults;
mod first_hour;
mod health;
mod interruptions;
mod lifecycle_options;
mod moving_in;
mod neighbours;
mod own_defaults;
mod plan_output;
mod query;
mod real_configs;
mod refusals;
mod replacements;
mod replay;
mod risks;
mod secrets;
mod snapshots;
mod state_format;
mod steering;
mod strategies;
mod streams;
mod templates;
mod unknowns;
mod updates;
mod upsert;
mod versions;
