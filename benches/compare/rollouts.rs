//! What each strategy adds to the service's own time. The clock is simulated, so that jobs can take their minutes.

use std::time::Duration;

use terraform_provider_dataflow::emulator::{JobReport, LoggedRequest, State, Time};

use crate::measure::{median, print_header, print_row};
use crate::rig::{Rig, STRATEGIES, spec};

const TRIALS: u32 = 21;

pub fn run() {
    print_header(&[
        "Rollout",
        "Whole",
        "Before the first change",
        "Drain's end to launch",
        "After the last",
        "Requests",
    ]);
    let all = [("create", ""), ("in_flight", "")].into_iter().chain(STRATEGIES).chain([("destroy", "")]);
    for (action, policy) in all {
        let trials: Vec<[f64; 5]> = (0..TRIALS).map(|trial| simulate(trial_of(action, policy, trial))).collect();
        let column = |index: usize| trials.iter().map(move |trial| trial[index]);
        let with_worst = |index| match (median(column(index)), column(index).fold(f64::NAN, f64::max)) {
            (_, worst) if worst.is_nan() => String::new(),
            (usual, worst) => format!("{usual:.2} s ({worst:.2})"),
        };
        print_row(&[
            format!("`{action}`"),
            format!("{:.1} s", median(column(0))),
            format!("{:.2} s", median(column(1))),
            with_worst(2),
            with_worst(3),
            median(column(4)).to_string(),
        ]);
    }
}

fn simulate<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(work)
}

/// The table's columns. One that does not apply is not a number.
async fn trial_of(action: &str, policy: &str, trial: u32) -> [f64; 5] {
    let rig = Rig::new();
    // Each trial's steps end at another point between two polls.
    let shift = 3.0 * f64::from(trial) / f64::from(TRIALS);
    rig.emulator.configure(|config| {
        config.durations.pending += shift;
        config.durations.drain += 2.0 * shift;
    });
    let mut began = rig.emulator.now();
    let mut records = rig.create(1, policy).await;
    if action != "create" {
        tokio::time::sleep(Duration::from_secs(3600)).await;
        rig.refresh(&mut records).await;
        rig.emulator.clear_requests();
        began = rig.emulator.now();
        match action {
            "destroy" => rig.destroy(&mut records).await,
            "in_flight" => rig.update(&mut records, |name| spec(name, 1, r#""max_workers": 9"#)).await,
            _ => rig.update(&mut records, |name| spec(name, 2, policy)).await,
        }
    }
    let (ended, requests, jobs) = (rig.emulator.now(), rig.emulator.requests(), rig.emulator.jobs());
    let is_change = |request: &&LoggedRequest| {
        request.method != "GET" && !request.query.contains("validateOnly") && request.body["validateOnly"] != true
    };
    let changes = || requests.iter().filter(is_change).map(|request| request.time);
    let transitions = jobs.iter().flat_map(|job| &job.history).map(|transition| transition.time);
    [
        ended.seconds_since(began),
        changes().min().unwrap().seconds_since(began),
        idle_gap(&jobs).unwrap_or(f64::NAN),
        ended.seconds_since(transitions.chain(changes()).max().unwrap()),
        requests.len() as f64,
    ]
}

/// Only where it is the provider that launches the new job after the old one's end.
fn idle_gap(jobs: &[JobReport]) -> Option<f64> {
    let (drained, launched): (Time, Time) = (jobs.first()?.entered(State::Drained)?, jobs.last()?.history[0].time);
    (launched >= drained).then(|| launched.seconds_since(drained))
}
