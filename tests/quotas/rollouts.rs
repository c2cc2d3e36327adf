//! Many rollouts at once, and long ones.

use std::time::Duration;

use terraform_provider_dataflow::emulator::{LoggedRequest, Quotas, State};

use crate::rig::{Rig, STRATEGIES, spec};

const READ_QUOTA: usize = Quotas::GOOGLE.monitoring_per_minute.unwrap();

/// The most reads of Dataflow in any minute since the last call. None may have been refused.
fn busiest_minute(rig: &Rig) -> usize {
    let mut reads = rig.emulator.requests();
    rig.emulator.clear_requests();
    reads.retain(|request| request.method == "GET" && request.path.starts_with("/v1b3/"));
    assert!(reads.iter().all(|read| read.status != Some(429)));
    let in_minute_from = |(index, first): (usize, &LoggedRequest)| {
        reads[index..].partition_point(|read| read.time < first.time.after(60.0))
    };
    reads.iter().enumerate().map(in_minute_from).max().unwrap()
}

fn running(rig: &Rig, release: &str) -> usize {
    let jobs = rig.emulator.active_jobs();
    assert!(jobs.iter().all(|job| job.state == State::Running && job.launch.parameters["release"] == release));
    jobs.len()
}

async fn rolls_out_250_at_once(action: &str) {
    let (_, policy) = STRATEGIES.into_iter().find(|(name, _)| *name == action).unwrap();
    let rig = Rig { parallelism: 250, ..Rig::new() };
    let mut records = rig.create_quickly(250, policy).await;
    rig.update(&mut records, |name| spec(name, 2, policy)).await;
    assert_eq!((running(&rig, "2"), rig.emulator.jobs().len()), (250, 500));
    let busiest = busiest_minute(&rig);
    assert!(busiest < READ_QUOTA / 2, "{busiest} reads in a minute");
}

#[tokio::test(start_paused = true)]
async fn updates_in_place_of_250_jobs_use_under_half_the_read_quota() {
    rolls_out_250_at_once("in_place").await;
}

#[tokio::test(start_paused = true)]
async fn parallel_replacements_of_250_jobs_use_under_half_the_read_quota() {
    rolls_out_250_at_once("parallel_replace").await;
}

#[tokio::test(start_paused = true)]
async fn drains_and_launches_of_250_jobs_use_under_half_the_read_quota() {
    rolls_out_250_at_once("drain_and_launch").await;
}

#[tokio::test(start_paused = true)]
async fn blue_green_releases_of_250_jobs_use_under_half_the_read_quota() {
    rolls_out_250_at_once("blue_green").await;
}

#[tokio::test(start_paused = true)]
async fn a_fleet_beyond_the_launch_and_stop_quotas_slows_down() {
    let rig = Rig { parallelism: 250, ..Rig::new() };
    let began = rig.emulator.now();
    let mut records = rig.create(250, "").await;
    assert_eq!((running(&rig, "1"), rig.emulator.jobs().len()), (250, 250));
    // The quota lets the last ten launches through in the fifth minute.
    let last_launch = rig.emulator.jobs()[249].history[0].time.seconds_since(began);
    assert!((240.0..300.0).contains(&last_launch), "the last launch came after {last_launch} s");
    assert!(busiest_minute(&rig) < READ_QUOTA / 2);

    rig.destroy(&mut records).await;
    assert!(rig.emulator.jobs().iter().all(|job| job.state == State::Drained));
    assert!(busiest_minute(&rig) < READ_QUOTA / 2);
}

#[tokio::test(start_paused = true)]
async fn a_drain_of_hours_uses_a_hundredth_of_the_read_quota() {
    let drain = Duration::from_secs(2 * 3600);
    let rig = Rig::new();
    let mut records = rig.create_quickly(1, "").await;
    rig.emulator.configure(|config| config.durations.drain = drain.as_secs_f64());
    rig.destroy(&mut records).await;
    let drained = rig.emulator.jobs()[0].entered(State::Drained).unwrap();
    assert!(rig.emulator.now().seconds_since(drained) < 1.0, "the end is still noticed at once");
    assert!(busiest_minute(&rig) <= READ_QUOTA / 100);
}
