//! Tests of the emulator: its behaviour, its agreement with Google's documents, and real clients against it.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod client;
mod conformance;
mod control;
mod gcloud;
mod harness;
mod launches;
mod monitoring;
mod peer;
mod pubsub;
mod read_back;
mod reads;
mod replacements;
mod server;
mod startup;
mod stops;
mod updates;
