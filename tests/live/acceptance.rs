//! `make testacc`: the survey, then a pipeline's life for each kind of template.

use std::path::{Path, PathBuf};

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::api::Api;
use crate::support::{KINDS, World};
use crate::target::Target;
use crate::{INTERRUPTED, Outcome, cost, lifecycle, survey};

const SECONDS_TO_RECONSIDER: u32 = 20;

#[tokio::test]
#[ignore = "launches real jobs"]
async fn in_a_project() {
    if let Err(cause) = run().await {
        panic!("{cause}");
    }
}

async fn run() -> Outcome {
    if std::env::var("TF_ACC").as_deref() != Ok("1") {
        return Err("This test costs money, so it needs TF_ACC=1. `make testacc` sets that.".to_owned());
    }
    let api = Api::connect(Target::read(|name| std::env::var(name).ok())?).await?;
    let stop = stop_signal();
    if api.target.only_cleans_up {
        return api.clean_up().await;
    }
    let file = std::env::var_os("DATAFLOW_ACC_FINDINGS").filter(|path| !path.is_empty());
    let file = file.map_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("findings.json"), PathBuf::from);
    eprintln!("{}\nStarting in {SECONDS_TO_RECONSIDER} seconds.", cost::statement(&api.target));
    stop.run_until_cancelled(api.sleep(SECONDS_TO_RECONSIDER)).await.ok_or(INTERRUPTED)?;
    api.with_resources(async {
        stop.run_until_cancelled(survey::conduct(&api, &file)).await.ok_or(INTERRUPTED)??;
        for kind in KINDS {
            let (target, stop) = (api.target.clone(), stop.clone());
            let life = tokio::task::spawn_blocking(move || lifecycle::live(&world_for(&target), &target, kind, &stop));
            life.await.map_err(|_| format!("A step with the {kind:?} template failed, as shown above."))??;
        }
        Ok(())
    })
    .await
}

fn world_for(target: &Target) -> World {
    let Some(host) = &target.emulator_host else { return World::on_google_cloud() };
    let world = World::new();
    world.set_env("DATAFLOW_EMULATOR_HOST", host);
    world
}

/// From now on these signals no longer end the process, so a second Ctrl-C cannot cut the clean-up short.
fn stop_signal() -> CancellationToken {
    let stop = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, stop) = (signal(kind).unwrap(), stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    stop
}
