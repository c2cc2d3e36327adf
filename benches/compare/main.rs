//! Prints the tables of docs/guides/speed.md. Run it with `make bench`, which makes the release build that it times.

mod measure;
mod rollouts;
mod service;
mod sizes;
mod stage;
mod versus;

#[path = "../../tests/quotas/rig.rs"]
mod rig;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::ExitCode;

fn main() -> ExitCode {
    // Cargo adds `--bench`.
    let parts: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    if parts.is_empty() {
        versus::run();
    }
    for part in parts {
        match part.as_str() {
            "versus" => versus::run(),
            "sizes" => sizes::run(),
            "rollouts" => rollouts::run(),
            _ => {
                eprintln!("There is no benchmark `{part}`. Choose from versus, sizes and rollouts.");
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}
