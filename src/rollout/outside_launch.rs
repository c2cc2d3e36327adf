//! A job that replaced ours from outside. It does not report its Flex template, so equal settings prove nothing.

use crate::pipeline::job::fields;
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::Problem;

/// Whether the pipeline runs such a job. That ends with our next launch, and not with an apply that launches nothing.
pub fn is_running(record: &Record) -> bool {
    record.outside_job.is_some()
        && record.outside_job == record.job.id
        && !record.job.status.is_over()
        && record.deployed.get(fields::FLEX_TEMPLATE).is_some()
}

pub fn warning(record: &Record) -> Option<Problem> {
    let id = record.job.id.as_ref().filter(|_| is_running(record))?;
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
