//! What the steps do otherwise for a job that reads a Spanner change stream.

use std::ops::ControlFlow::Continue;

use crate::pipeline::config::controls::OnDrainTimeout;
use crate::pipeline::config::spec::UPDATE_PARAMETERS;
use crate::pipeline::job::metadata_table::{OPTION, PARAMETER};
use crate::pipeline::job::settings::{self, PARAMETERS};
use crate::pipeline::plan::change_stream::{
    SET_CANCEL, cancels_at_stop_limit, cannot_drain, is_read_by, is_read_by_job,
};
use crate::pipeline::plan::steps::Start;
use crate::pipeline::progress::course::Course;
use crate::pipeline::progress::observation::Question;
use crate::pipeline::progress::request::TableParameter;
use crate::pipeline::progress::view::{Flow, View, known, refuse};
use crate::pipeline::state::record::Role;
use crate::pipeline::values::problem::Problem;

pub fn never_drains(view: View, id: &String) -> bool {
    let View { record, spec, rollout, .. } = view;
    let is_new = rollout.course.as_ref().is_some_and(|course| course.new.as_ref() == Some(id))
        || (record.is_current(id) && record.unfinished.is_some())
        || record.others.iter().any(|other| other.id == *id && matches!(other.role, Role::Successor | Role::Candidate));
    if is_new { is_read_by(spec) } else { is_read_by_job(record, spec) }
}

/// Goes on if the configuration says to cancel the job `id` when its drain is late.
pub fn require_cancel(view: View, id: &String) -> Flow {
    // We run a stop-and-replace that Dataflow has refused, with its stop limit.
    let stands_in = |course: &Course| course.start() == Some(Start::Fresh) && course.old.as_ref() == Some(id);
    let has_limit = cancels_at_stop_limit(view.controls) && view.rollout.course.as_ref().is_some_and(stands_in);
    if view.controls.on_drain_timeout == OnDrainTimeout::Cancel || has_limit {
        return Continue(());
    }
    let fix = format!("{SET_CANCEL} Before a destroy, apply that or `on_delete = \"cancel\"` first.");
    refuse(cannot_drain(id, "nothing in the configuration says to cancel it").fix(fix))
}

/// Goes on once the launch is sure to give the job a metadata table through which it can read.
pub fn require_table(view: View, course: &Course) -> Flow {
    let View { record, spec, seen, .. } = view;
    if !is_read_by(spec) {
        return Continue(());
    }
    let parameter = TableParameter::of(seen.lasting.template.as_ref().and_then(|it| it.metadata.as_ref()));
    let Some(old) = course.old.as_ref().filter(|_| course.launch.handover.is_in_place()) else {
        let key = settings::key(PARAMETERS, PARAMETER);
        let is_used = spec.settings.get(&key).is_some_and(|table| record.deployed.get(&key) == Some(table));
        if parameter != TableParameter::Required || !is_used {
            return Continue(());
        }
        return refuse(
            Problem::error(key, "The metadata table has been used")
                .cause("A job that starts afresh with an earlier job's table reads nothing, and the template requires a name.")
                .fix(format!("Give `{PARAMETER}` a new value.")),
        );
    };
    let table = known(seen.facts.metadata_table.as_ref(), || Question::MetadataTable { job: old.clone() })?;
    let (cause, name) = match parameter {
        _ if table.is_none() && !is_read_by_job(record, spec) => return Continue(()),
        TableParameter::Undeclared if !spec.update_parameters.is_empty() => return Continue(()),
        TableParameter::Undeclared => {
            (format!("The template has no parameter `{PARAMETER}` to name it by."), "ITS_PARAMETER")
        }
        _ if table.is_some() || spec.update_parameters.get(PARAMETER).is_some_and(|it| !it.trim().is_empty()) => {
            return Continue(());
        }
        TableParameter::Optional | TableParameter::Required => (format!("Job {old} does not report it."), PARAMETER),
    };
    refuse(
        Problem::error(UPDATE_PARAMETERS, "The update would stop reading the change stream")
            .cause(format!("An update in place has to name the old job's metadata table, so none was sent. {cause}"))
            .fix(format!(
                "Set `{UPDATE_PARAMETERS} = {{ {name} = \"TABLE\" }}`. The table is in the job's metadata database, and \
                 the job's page may show it as the option `{OPTION}`.\n{}",
                record.console_url(old)
            )),
    )
}
