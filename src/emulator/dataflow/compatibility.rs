//! The check that an in-place update must pass before it takes over the old job's state.

use super::effective::HIGH_AVAILABILITY;
use super::job::Job;
use crate::emulator::alternatives::{Alternatives, InPlaceModeChange};

/// The new job's failure message, if it cannot continue from the old one.
pub fn failure(old: &Job, new: &Job, alternatives: &Alternatives) -> Option<String> {
    let cause = changed_setting(old, new, alternatives).or_else(|| changed_step(old, new))?;
    Some(format!(
        "Workflow failed. Causes: The new job is not compatible with {}. The original job (if it existed) has not been \
         aborted., {cause}",
        old.id
    ))
}

fn changed_setting(old: &Job, new: &Job, alternatives: &Alternatives) -> Option<String> {
    let (old, new) = (&old.effective, &new.effective);
    let mode_is_fixed = alternatives.in_place_mode_change == InPlaceModeChange::Incompatible;
    let changes = [
        ("zone", old.zone() != new.zone()),
        ("availability", old.has_experiment(HIGH_AVAILABILITY) != new.has_experiment(HIGH_AVAILABILITY)),
        ("worker region", old.text("workerRegion") != new.text("workerRegion")),
        ("KMS key", old.text("kmsKeyName") != new.text("kmsKeyName")),
        ("Streaming Engine setting", old.streaming_engine != new.streaming_engine),
        ("streaming mode", mode_is_fixed && old.at_least_once != new.at_least_once),
    ];
    changes.iter().find(|(_, changed)| *changed).map(|(setting, _)| format!("The {setting} has changed."))
}

fn steps(job: &Job) -> impl Iterator<Item = (&str, &str)> {
    job.traits.steps.iter().map(|step| step.split_once(':').unwrap_or((step, "")))
}

fn changed_step(old: &Job, new: &Job) -> Option<String> {
    steps(old).find_map(|(old_name, old_coder)| {
        let name = new.launch.transform_name_mapping.get(old_name).map_or(old_name, String::as_str);
        match steps(new).find(|(new_name, _)| *new_name == name) {
            _ if name.is_empty() => None,
            Some((_, coder)) => (coder != old_coder).then(|| format!("The Coder or type for step {name} has changed.")),
            None => Some(format!(
                "The new job is missing steps {old_name}. If these steps have been renamed or deleted, please specify \
                 them with the update command."
            )),
        }
    })
}
