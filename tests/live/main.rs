//! The acceptance run against a real project, and its rehearsals against the emulator.
//! `docs/guides/acceptance.md` says how to start it.

#[path = "../support/mod.rs"]
mod support;

mod acceptance;
mod api;
mod cost;
mod jobs;
mod lifecycle;
mod rehearsals;
mod resources;
mod survey;
mod target;

/// The error is a sentence for the person who started the run.
type Outcome<T = ()> = Result<T, String>;

const INTERRUPTED: &str = "Interrupted.";
