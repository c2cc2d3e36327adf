//! Checks by programs that Google wrote: its SQL analyzer and its Pub/Sub emulator. `scripts/judges.sh` runs them.

#[path = "../support/mod.rs"]
mod support;

#[path = "../google/endpoints.rs"]
mod endpoints;

#[allow(dead_code)]
#[path = "../examples/folders.rs"]
mod folders;

mod agreement;
mod pubsub;
mod replay;
mod seeks;
mod sql;
