//! What became of a pipeline's jobs, in words.

use super::job::JobState;
use super::record::{OverlapEnd, Record, Role, Status};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::show_time;

/// `running`, `drained`.
pub fn state_word(state: &str) -> String {
    state.trim_start_matches("JOB_STATE_").replace('_', " ").to_lowercase()
}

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
            Role::Retiring | Role::Displaced if other.status.is_over() => "is stopping",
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

/// Google does not say whether stopping the new job of a parallel replace calls off the old job's drain.
pub fn may_still_drain(name: &str, end: &OverlapEnd) -> Problem {
    Problem::warning("", format!("Dataflow may still drain the job of {name}"))
        .cause(format!(
            "The job that was to replace job {} has stopped. Dataflow may drain the old job all the same when their \
             overlap would have ended, by about {}.",
            end.job,
            show_time(end.at)
        ))
        .fix("Plan again after that time. If the job has been drained, an apply launches a new one.")
}
