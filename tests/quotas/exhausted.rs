//! A quota that never comes back.

use std::time::Duration;

use terraform_provider_dataflow::emulator::{Effect, Fault};
use terraform_provider_dataflow::rollout::{self, preflight};
use tokio::time::Instant;

use crate::rig::{Rig, location, spec};

const A_FEW_MINUTES: Duration = Duration::from_secs(5 * 60);
const REFUSAL: &str = "Quota exceeded for 'Requests per minute'.";

fn exhaust(rig: &Rig) {
    rig.emulator.inject(Fault::on("", "", Effect::refuse(429, REFUSAL)).always());
}

#[tokio::test(start_paused = true)]
async fn a_refresh_gives_up_within_minutes_in_the_services_words() {
    let rig = Rig::new();
    let mut records = rig.create_quickly(1, "").await;
    exhaust(&rig);
    let began = Instant::now();
    let refreshed = rollout::refresh(&rig.process(), &mut records[0], &spec("job-0", 1, "")).await;
    assert!(refreshed.err().unwrap().problem.cause.contains(REFUSAL));
    assert!(began.elapsed() < A_FEW_MINUTES, "{:?}", began.elapsed());
}

#[tokio::test(start_paused = true)]
async fn the_checks_of_a_first_launch_end_within_minutes() {
    let rig = Rig::new();
    exhaust(&rig);
    let (cloud, location, spec, began) = (rig.process(), location(), spec("orders", 1, ""), Instant::now());
    tokio::join!(
        preflight::at_plan(&cloud, Some(&location), &spec),
        preflight::before_create(&cloud, &location, &spec, None)
    );
    assert!(began.elapsed() < A_FEW_MINUTES, "{:?}", began.elapsed());
}
