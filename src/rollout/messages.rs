//! What became of a pipeline's jobs, in words.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::adopt;
use super::read::jobs::{self, state_word};
use crate::google::{Job, JobState};
use crate::pipeline::job::fields::Impact;
use crate::pipeline::job::settings;
use crate::pipeline::state::record::{CHANGED_OUTSIDE, Record, Role, Status};
use crate::pipeline::values::problem::{Problem, and_list};
use crate::pipeline::values::time::show_time;

/// Completes "Job X …": `is running`, `was drained`.
pub fn fate(state: &str) -> String {
    match JobState::from_name(state) {
        JobState::Unknown | JobState::Stopped => "is starting".to_owned(),
        JobState::Failed => "failed".to_owned(),
        JobState::Done => "finished".to_owned(),
        ended if ended.is_terminal() => format!("was {}", state_word(state)),
        _ => format!("is {}", state_word(state)),
    }
}

/// Which jobs run now.
pub fn situation(record: &Record) -> String {
    let name = &record.job.name;
    if record.job.id.is_none() && !record.may_be_active() {
        return "Now: This resource has no job.".to_owned();
    }
    let mut lines = vec![match (&record.job.id, record.job.status) {
        (None, _) => format!("No job of {name} is known to run."),
        (Some(id), Status::Gone) => format!("Dataflow has no record of job {id} ({name})."),
        (Some(id), status) => {
            let is_as_deployed = record.deployed_job.as_ref() == Some(id) && record.drift.is_empty();
            let settings = match record.unfinished {
                None if !status.is_over() && is_as_deployed => ", with the settings that are in state",
                _ => "",
            };
            format!("Job {id} ({name}) {}{settings}.", fate(&record.job.state))
        }
    }];
    lines.extend(record.others.iter().map(|other| {
        let part = match other.role {
            Role::Successor => "is starting, to replace it",
            Role::Candidate => "is active beside it",
            Role::Retiring | Role::Displaced => "is the old job, and has not ended",
        };
        format!("Job {} {part}.", other.id)
    }));
    if record.unclear_launch_at.is_some() {
        lines.push("A launch got no answer. If it made a job, the next run finds it by its labels.".to_owned());
    } else if !record.may_be_active() {
        lines.push("Nothing of this pipeline is running.".to_owned());
    }
    format!("Now: {}", lines.join(" "))
}

fn import_block(record: &Record, holder: &Job) -> String {
    let id = format!("{}/{}/{}", record.project, record.region, holder.id);
    format!("import {{\n  to = dataflow_streaming_job.NAME\n  id = \"{id}\"\n}}")
}

pub fn name_held(record: &Record, holder: &Job) -> Problem {
    let origin = match jobs::stamp(holder) {
        Some(_) => {
            " This provider launched it: for another resource, in an apply that was killed, or for the instance that \
             `create_before_destroy` is replacing."
        }
        None => "",
    };
    let held = Problem::error("name", format!("The name {} is taken", holder.name)).cause(format!(
        "Job {} has that name and {}, and it is not in this resource's state.{origin}\n{}",
        holder.id,
        fate(holder.state.name()),
        record.console_url(&holder.id)
    ));
    let ways = match record.job.id {
        None if adopt::is_green(holder) => {
            "It is this pipeline's job after a blue-green release, so a launch would run the pipeline twice. Import it:"
        }
        None => {
            "To replace it, add `create_or_update_job` to `additional_experiments`. To manage it as it runs, import it:"
        }
        Some(_) => "Choose another name, or stop that job. To manage it as another resource, import it:",
    };
    // Terraform leaves indented lines unwrapped.
    let block: Vec<String> = import_block(record, holder).lines().map(|line| format!("  {line}")).collect();
    held.fix(format!("{ways}\n\n{}\n\n`NAME` is the resource's own name in the configuration.", block.join("\n")))
}

pub fn lost(record: &Record, usurper: &Job) -> Problem {
    Problem::warning("", format!("Job {} is now someone else's", record.job.name))
        .cause(format!(
            "{} Job {}, which this resource did not launch, has taken its place, so the resource leaves state.",
            what_happened(record),
            usurper.id
        ))
        .fix(format!("To manage that job here, import `{}/{}/{}`.", record.project, record.region, usurper.id))
}

pub fn what_happened(record: &Record) -> String {
    let Some(id) = &record.job.id else { return "Its launch was cut short, and made no job.".to_owned() };
    let time = |word: &str| record.job.since.map(|time| format!(" {word} {}", show_time(time))).unwrap_or_default();
    match record.job.status {
        Status::Gone => format!(
            "Dataflow has no record of job {id}: a job expires from history 30 days after it ends. When last seen, it had been {}{}.",
            state_word(&record.job.state),
            time("since")
        ),
        Status::Ended => format!("Job {id} {}{}.", fate(&record.job.state), time("at")),
        _ => format!("Job {id} has been {}{}.", state_word(&record.job.state), time("since")),
    }
}

pub fn not_running(record: &Record, errors: &str) -> Option<Problem> {
    let (headline, fix) = match record.job.status {
        Status::Starting | Status::Running => return None,
        Status::Paused => (fate(&record.job.state), "Resume it, or cancel it. An apply fails while it is paused."),
        Status::Gone if record.job.id.is_none() => ("was not launched".to_owned(), "An apply launches it."),
        Status::Gone => ("has expired from history".to_owned(), "An apply launches a new job."),
        Status::Stopping => (fate(&record.job.state), "An apply waits for it to end, and launches a new job."),
        Status::Ended => (fate(&record.job.state), "An apply launches a new job."),
    };
    let link = record.job.id.as_ref().filter(|_| record.job.status != Status::Gone);
    let link = link.map(|id| format!("\n{}", record.console_url(id))).unwrap_or_default();
    let cause = format!("{}{link}{errors}", what_happened(record));
    Some(Problem::warning("", format!("Job {} {headline}", record.job.name)).cause(cause).fix(fix))
}

pub fn drift(record: &Record, job: Option<&Job>, now: Timestamp) -> Option<Problem> {
    let job =
        job.filter(|_| !record.drift.is_empty() && record.unfinished.is_none() && !record.job.status.is_over())?;
    let shown = |(key, value): (&String, &Option<String>)| match (settings::impact_of(key), value) {
        (Impact::InFlight, Some(value)) => format!("`{key}` (now {value})"),
        _ => format!("`{key}`"),
    };
    let differences = and_list(record.drift.iter().map(shown).collect::<BTreeSet<_>>());
    let is_rescale = record.drift.keys().all(|key| settings::impact_of(key) == Impact::InFlight);
    let replaced = record.deployed_job.as_ref().filter(|deployed| **deployed != job.id);
    let at = |time: Option<Timestamp>| time.map(|time| format!(" at {}", show_time(time))).unwrap_or_default();
    let (headline, event) = match replaced {
        Some(old) => {
            ("was updated", format!("Job {old} was replaced by job {}, launched{}", job.id, at(job.create_time)))
        }
        None if is_rescale => {
            let after = record.scaled_at.map(|time| format!("after {} and ", show_time(time))).unwrap_or_default();
            ("was rescaled", format!("Job {} was rescaled {after}before {}", job.id, show_time(now)))
        }
        None => (
            "was changed",
            format!("Job {} was launched{} with other settings than state has", job.id, at(job.create_time)),
        ),
    };
    // `ignore_changes` works on values that state shows.
    let fix = match record.drift.values().any(|value| value.as_deref() == Some(CHANGED_OUTSIDE)) {
        true => "An apply undoes the change.",
        false => {
            "An apply undoes the change, unless the configuration has the new values or lists them in `ignore_changes`."
        }
    };
    Some(
        Problem::warning("", format!("Job {} {headline} outside Terraform", record.job.name))
            .cause(format!("{event}. It differs in {differences}.\n{}", record.console_url(&job.id)))
            .fix(fix),
    )
}

pub fn uncompared(record: &Record, reason: &str) -> Problem {
    Problem::warning("", format!("The settings of job {} could not be read", record.job.name))
        .cause(format!("The job is live, but its description is not available: {reason}"))
        .fix("The next plan tries again.")
}

pub fn overwritten_template(record: &Record) -> Option<Problem> {
    (record.template_was_overwritten() && record.unfinished.is_none()).then(|| {
        Problem::warning("", format!("The template of job {} has changed", record.job.name))
            .cause("Its path holds other content than the job was launched from. The next launch, whatever its cause, runs the new content.")
            .fix("Set `on_template_change` to `redeploy` to roll it out, or to `ignore`. A path for each release avoids this.")
    })
}
