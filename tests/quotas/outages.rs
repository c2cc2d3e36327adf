//! A service that is away for a short while in the middle of a rollout.

use std::time::Duration;

use terraform_provider_dataflow::emulator::{Effect, Fault, State};
use terraform_provider_dataflow::rollout;

use crate::rig::{Rig, spec};

#[tokio::test(start_paused = true)]
async fn a_resumed_blue_green_release_outlasts_an_outage_of_monitoring() {
    let policy = r#""rollout": { "strategy": "blue_green", "window": "1h" }"#;
    let rig = Rig::new();
    let (record, wanted) = (&mut rig.create_quickly(1, policy).await.remove(0), spec("job-0", 2, policy));
    let states = || rig.emulator.jobs().iter().map(|job| job.state).collect::<Vec<_>>();
    let cut_short =
        tokio::time::timeout(Duration::from_secs(1800), rollout::update(&rig.process(), record, &wanted)).await;
    assert!(cut_short.is_err() && states() == [State::Running; 2]);

    rig.emulator.inject(Fault::on("GET", "/timeSeries", Effect::refuse(503, "Unavailable.")).times(20));
    let outcome = rollout::update(&rig.process(), record, &wanted).await;
    assert_eq!(states(), [State::Drained, State::Running], "{:?}", outcome.failure);
    assert!(rig.emulator.faults().is_empty());
}
