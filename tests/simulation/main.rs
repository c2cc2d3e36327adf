//! Drives the rollout layer through random histories on a simulated clock, and judges it by the emulator's records.
//!
//! `DATAFLOW_SIM_HISTORIES` sets how many histories run. `DATAFLOW_SIM_SEED` replays one, and shows its requests.

mod checks;
mod config;
mod history;
mod outside;
mod promises;
mod regressions;
mod runner;
mod sweep;
mod terraform;
mod user;
mod wire;
mod world;

use history::History;

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.trim().parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn random_histories_keep_the_promises() {
    match variable("DATAFLOW_SIM_SEED") {
        Some(seed) => runner::replay(&History::random(seed)),
        None => runner::run_all(variable("DATAFLOW_SIM_HISTORIES").unwrap_or(1000), History::random),
    }
}

#[test]
fn a_seed_gives_the_same_requests_each_time() {
    for history in (0..10).map(History::random) {
        assert_eq!(runner::run(&history, true).log, runner::run(&history, true).log);
    }
}
