//! What a plan asks of the service.

use std::time::Duration;

use terraform_provider_dataflow::emulator::{Act, Effect, Fault};
use terraform_provider_dataflow::pipeline::state::record::{Record, Status};

use crate::rig::{Rig, location};

/// The region's list, the template's hash, and a query for each of the three in-flight settings.
const SHARED_REQUESTS: usize = 5;

async fn fleet(count: usize) -> (Rig, Vec<Record>) {
    let rig = Rig::new();
    let mut records = rig.create_quickly(count, "").await;
    fastrand::Rng::with_seed(1).shuffle(&mut records);
    (rig, records)
}

/// How many requests the refresh makes, and how many of them it waits for one after another.
async fn cost(rig: &Rig, records: &mut [Record]) -> (usize, usize) {
    let cloud = rig.process();
    // The simulated clock is far from this machine's, which would cost a second look at Cloud Monitoring.
    cloud.google.any_job(&location()).await.unwrap();
    rig.emulator.clear_requests();
    let began = rig.emulator.now();
    rig.refresh_in(&cloud, records).await;
    let round_trips = rig.emulator.now().seconds_since(began) / rig.emulator.config().latency;
    tokio::time::sleep(Duration::from_secs(60)).await;
    (rig.emulator.requests().len(), round_trips.round() as usize)
}

#[tokio::test(start_paused = true)]
async fn a_plan_makes_one_request_for_each_job_in_few_round_trips() {
    for (count, most_round_trips) in [(1, 1), (10, 1), (25, 2), (250, 9)] {
        let (rig, mut records) = fleet(count).await;
        let (requests, round_trips) = cost(&rig, &mut records).await;
        assert_eq!(requests, count + SHARED_REQUESTS);
        assert!(round_trips <= most_round_trips, "{count} jobs took {round_trips} round trips");
    }
}

#[tokio::test(start_paused = true)]
async fn a_small_plan_in_a_busy_region_reads_no_other_job() {
    let (rig, mut records) = fleet(250).await;
    for count in [1, 9, 25] {
        assert_eq!(cost(&rig, &mut records[..count]).await.0, count + SHARED_REQUESTS);
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_that_was_read_ahead_is_read_again_if_its_turn_comes_late() {
    let (rig, mut records) = fleet(25).await;
    let (cloud, (early, late)) = (rig.process(), records.split_at_mut(24));
    rig.refresh_in(&cloud, early).await;
    rig.emulator.act(late[0].job.id.as_ref().unwrap(), Act::Drain).unwrap();
    tokio::time::sleep(Duration::from_secs(11)).await;
    rig.refresh_in(&cloud, late).await;
    assert_eq!(late[0].job.status, Status::Stopping);
}

#[tokio::test(start_paused = true)]
async fn a_failure_to_read_ahead_fails_no_plan() {
    let (rig, mut records) = fleet(25).await;
    let (cloud, (early, late)) = (rig.process(), records.split_at_mut(24));
    let denial = Effect::Refuse { status: 403, message: "Denied.".to_owned() };
    rig.emulator.inject(Fault::on("GET", late[0].job.id.as_ref().unwrap(), denial));
    rig.refresh_in(&cloud, early).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(rig.emulator.faults().is_empty(), "the job was read ahead");
    rig.refresh_in(&cloud, late).await;
    assert_eq!(late[0].job.status, Status::Running);
}
