//! The errors that several steps, or a step and a plan, have in common.

use std::time::Duration;

use jiff::Timestamp;

use crate::pipeline::config::experiments::Target;
use crate::pipeline::job::settings::EXPERIMENTS;
use crate::pipeline::state::job::SeenJob;
use crate::pipeline::state::record::Record;
use crate::pipeline::state::situation::fate;
use crate::pipeline::values::duration::show;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::show_time;

pub fn overtaken(cause: String) -> Problem {
    Problem::error("", "The pipeline changed during the apply").cause(cause).fix("Plan again.")
}

pub fn out_of_date(cause: String) -> Problem {
    Problem::error("", "The plan is out of date").cause(cause).fix("Plan again.")
}

pub fn paused(job: &str) -> Problem {
    Problem::error("", format!("Job {job} is paused"))
        .cause("Dataflow can neither update nor drain a paused job.")
        .fix("Resume it or cancel it, and apply again.")
}

pub fn no_such_target(target: &Target, record: &Record) -> Problem {
    let (Target::Id(given) | Target::Name(given)) = target;
    Problem::error(EXPERIMENTS, "The job to take over was not found")
        .cause(format!("`{given}` is no job of {} in {}.", record.project, record.region))
        .fix(
            "Correct the target. If it has served its purpose, put `update_strategy_parallel_job_update` in its place.",
        )
}

/// `name` is the configured one, of which the holder may have the green form.
pub fn name_taken(record: &Record, name: &str, holder: &SeenJob) -> Problem {
    let origin = match holder.launch_labels() {
        Some(_) => {
            " This provider launched it: for another resource, in an apply that was killed, or for the instance that \
             `create_before_destroy` is replacing."
        }
        None => "",
    };
    let ways = match record.job.id {
        None if holder.name != name => {
            "It is this pipeline's job after a blue-green release, so a launch would run the pipeline twice. Import it:"
        }
        None => {
            "To replace it, add `create_or_update_job` to `additional_experiments`. To manage it as it runs, import it:"
        }
        Some(_) => "Choose another name, or stop that job. To manage it as another resource, import it:",
    };
    // Terraform leaves indented lines unwrapped.
    let id = format!("{}/{}/{}", record.project, record.region, holder.id);
    let block = format!("  import {{\n    to = dataflow_streaming_job.NAME\n    id = \"{id}\"\n  }}");
    Problem::error("name", format!("The name {} is taken", holder.name))
        .cause(format!(
            "Job {} has that name and {}, and it is not in this resource's state.{origin}\n{}",
            holder.id,
            fate(holder.state.name()),
            record.console_url(&holder.id)
        ))
        .fix(format!("{ways}\n\n{block}\n\n`NAME` is the resource's own name in the configuration."))
}

/// `timeout` is the drain's, which `timeouts` sets under the name `operation`.
pub fn credentials_expire(expiry: Timestamp, timeout: Duration, operation: &str) -> Problem {
    Problem::error("", "The credentials may expire during the drain")
        .cause(format!(
            "They cannot be renewed after {}, and the drain may take {}. No new job could then be launched, so \
             nothing was stopped.",
            show_time(expiry),
            show(timeout)
        ))
        .fix(format!(
            "Use credentials that last longer or renew themselves, or lower `timeouts.{operation}` if the drain is short."
        ))
}
