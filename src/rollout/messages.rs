//! The warnings of a refresh.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::google::Job;
use crate::pipeline::job::fields::{self, Impact};
use crate::pipeline::job::settings;
use crate::pipeline::state::job::SeenJob;
use crate::pipeline::state::record::{CHANGED_OUTSIDE, Record, Status};
use crate::pipeline::state::situation::{fate, what_happened};
use crate::pipeline::values::problem::{Problem, and_list};
use crate::pipeline::values::time::show_time;

pub fn lost(record: &Record, holder: &SeenJob) -> Problem {
    Problem::warning("", format!("Job {} is now someone else's", record.job.name))
        .cause(format!(
            "{} Job {}, which this resource did not launch, has taken its place, so the resource leaves state.",
            what_happened(record),
            holder.id
        ))
        .fix(format!("To manage that job here, import `{}/{}/{}`.", record.project, record.region, holder.id))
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

/// A Flex job does not report its template, so equal settings prove nothing.
pub fn outside_job(record: &Record) -> Option<Problem> {
    let id = record.job.id.as_ref().filter(|_| record.runs_outside_flex_job())?;
    let cause = format!(
        "Job {id}, which this provider did not launch, runs the pipeline. A Flex job does not report its template, so \
         it may run other code than `{}` names.\n{}",
        fields::FLEX_TEMPLATE,
        record.console_url(id)
    );
    let fix = "Put the template that should run in the configuration. If it is there already, change `triggers` to \
               launch it.";
    Some(Problem::warning("", format!("Job {} may run another template", record.job.name)).cause(cause).fix(fix))
}
