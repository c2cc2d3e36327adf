//! What other people, and fate, do to the project.

use serde_json::json;
use terraform_provider_dataflow::emulator::{Act, Emulator, JobReport, OutsideLaunch};

use crate::config::{PROJECT, REGION, Template};

#[derive(Clone, Copy, Debug)]
pub enum Deed {
    /// On the pipeline's newest active job.
    OnNewest(Action),
    OnOldest(Action),
    /// A launch of some other pipeline under that name.
    Stranger(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Drain,
    Cancel,
    Fail,
    /// An in-place update by a tool that copies the job's labels.
    Update,
    UpdateWithoutLabels,
    Rescale,
    Pause,
    /// The job fails, and a stranger takes its name.
    Usurp,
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
    let (job, action) = match deed {
        Deed::OnNewest(action) => (jobs.last(), action),
        Deed::OnOldest(action) => (jobs.first(), action),
        Deed::Stranger(name) => return launch_stranger(emulator, name),
    };
    let Some(job) = job else { return };
    let parameters = json!({ "revision": "outside" });
    let act = match action {
        Action::Drain => Act::Drain,
        Action::Cancel => Act::Cancel,
        Action::Fail | Action::Usurp => Act::Fail("The workers were lost.".to_owned()),
        Action::Update => Act::Update(json!({ "parameters": parameters })),
        Action::UpdateWithoutLabels => {
            Act::Update(json!({ "parameters": parameters, "environment": { "additionalUserLabels": null } }))
        }
        Action::Rescale => Act::Rescale { min_workers: Some(4), max_workers: Some(50), utilization_hint: None },
        Action::Pause => Act::Pause,
    };
    emulator.act(&job.id, act).ok();
    if action == Action::Usurp {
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
