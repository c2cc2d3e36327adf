//! Drives the job resource through random histories on a simulated clock. It is judged by what users see of it and by
//! the emulator's records, never by its private state.
//!
//! `DATAFLOW_SIM_HISTORIES` sets how many histories run, and `DATAFLOW_SIM_FIRST_SEED` the seed of the first.
//! `DATAFLOW_SIM_SEED` replays one, and shows its requests.

/// Returns a broken promise unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+));
        }
    };
}

mod books;
mod config;
mod history;
mod jobs;
mod mishap;
mod outside;
mod promises;
mod regressions;
mod risks;
mod runner;
mod sources;
mod sweep;
mod templates;
mod terraform;
mod user;
mod wire;
mod world;

use history::History;

/// An error is a broken promise: its kind, a colon and the details.
type Verdict<T = ()> = Result<T, String>;

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.trim().parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn random_histories_keep_the_promises() {
    if let Some(seed) = variable("DATAFLOW_SIM_SEED") {
        return runner::replay(&History::random(seed));
    }
    let first = variable("DATAFLOW_SIM_FIRST_SEED").unwrap_or(0);
    runner::run_all(first..first + variable("DATAFLOW_SIM_HISTORIES").unwrap_or(1000), History::random);
}

#[test]
fn a_seed_gives_the_same_requests_each_time() {
    for history in (0..10).map(History::random) {
        assert_eq!(runner::run(&history, true).log, runner::run(&history, true).log);
    }
}
