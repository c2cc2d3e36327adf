//! What a plan says of a job that it adopts.

use std::collections::BTreeSet;

use crate::pipeline::job::fields;
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::{Problem, and_list};

pub fn taken_on_trust(record: &Record, names: &BTreeSet<String>) -> Option<Problem> {
    (!names.is_empty()).then(|| {
        Problem::warning("", format!("Some settings of job {} are taken on trust", record.job.name))
            .cause(format!(
                "The job does not report {}. This apply launches nothing, and records the configured values as what runs.",
                and_list(names)
            ))
            .fix("If the job was launched with others, change `triggers` after this apply to roll these out.")
    })
}

/// An adopted job is not restarted for what its configuration leaves out, so the loss comes with a later launch.
pub fn incomplete_configuration(record: &Record) -> Option<Problem> {
    let left_out = &record.findings.about(record.job.id.as_ref())?.left_out;
    let shown = |key: &String| match record.deployed.get(key).filter(|_| fields::named(key).is_some()) {
        Some(value) => format!("`{key}` ({value})"),
        None => format!("`{key}`"),
    };
    (!left_out.is_empty()).then(|| {
        Problem::warning("", format!("Job {} has settings that its configuration lacks", record.job.name))
            .cause(format!(
                "It runs with {}. The next launch is made from the configuration alone, and an update in place \
                 fails if the workers' place or key differs.",
                and_list(left_out.iter().map(shown))
            ))
            .fix("Add those that the job needs. A parameter, zone or key that the job already has restarts nothing.")
    })
}
