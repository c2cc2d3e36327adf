//! The pure layer, and the provider functions that stand on it.

mod change_streams;
mod conflicts;
mod decisions;
mod engine;
mod exhaustive;
mod experiments;
mod fixtures;
#[cfg(unix)]
mod functions;
mod gates;
mod limits;
mod objections;
mod ownership;
mod pipeline_options;
mod planner_properties;
mod progress;
mod redaction;
mod requests;
mod risks;
mod scene;
mod seeks;
mod sources;
mod stamp;
#[cfg(unix)]
#[path = "../support/mod.rs"]
mod support;
mod templates;
mod typed;
mod values;
