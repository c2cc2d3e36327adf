//! What other people, and fate, do to the project.

use serde_json::json;
use terraform_provider_dataflow::emulator::{Act, Emulator, JobReport, OutsideLaunch};

use crate::config::{PROJECT, REGION, Template};

/// All but `Stranger` and `FailOldest` act on the pipeline's newest active job.
#[derive(Clone, Copy, Debug)]
pub enum Deed {
    Drain,
    Cancel,
    Fail,
    FailOldest,
    /// An in-place update by a tool that copies the job's labels.
    Update,
    UpdateWithoutLabels,
    Rescale,
    Pause,
    /// The job fails, and a stranger takes its name.
    Usurp,
    Stranger(&'static str),
}

/// Whether the job runs our pipeline, whoever launched it.
pub fn is_pipeline(job: &JobReport) -> bool {
    job.launch.parameters.contains_key("revision")
}

/// A deed that the service refuses is a deed that did not happen.
pub fn commit(emulator: &Emulator, deed: Deed) {
    // No two things happen at one instant.
    emulator.advance(std::time::Duration::from_millis(1));
    let jobs: Vec<JobReport> = emulator.active_jobs().into_iter().filter(is_pipeline).collect();
    let job = if matches!(deed, Deed::FailOldest) { jobs.first() } else { jobs.last() };
    let parameters = json!({ "revision": "outside" });
    let act = match deed {
        Deed::Stranger(name) => return launch_stranger(emulator, name),
        Deed::Drain => Act::Drain,
        Deed::Cancel => Act::Cancel,
        Deed::Fail | Deed::FailOldest | Deed::Usurp => Act::Fail("The workers were lost.".to_owned()),
        Deed::Update => Act::Update(json!({ "parameters": parameters })),
        Deed::UpdateWithoutLabels => {
            Act::Update(json!({ "parameters": parameters, "environment": { "additionalUserLabels": null } }))
        }
        Deed::Rescale => Act::Rescale { min_workers: Some(4), max_workers: Some(50), utilization_hint: None },
        Deed::Pause if job.is_some_and(|job| job.processing_since.is_none()) => return,
        Deed::Pause => Act::Pause,
    };
    let Some(job) = job else { return };
    emulator.act(&job.id, act).ok();
    if matches!(deed, Deed::Usurp) {
        launch_stranger(emulator, &job.name);
    }
}

fn launch_stranger(emulator: &Emulator, name: &str) {
    let launch = OutsideLaunch {
        project: PROJECT.to_owned(),
        region: REGION.to_owned(),
        name: name.to_owned(),
        template: Template::Good.path(false),
        ..OutsideLaunch::default()
    };
    emulator.launch_outside(launch).ok();
}
