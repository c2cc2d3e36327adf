//! Holds an apply to its plan. It may do less, or relaunch a job that has ended, but nothing that nobody reviewed.

use std::ops::ControlFlow::Continue;
use std::time::Duration;

use crate::pipeline::config::controls::OnTemplateChange;
use crate::pipeline::plan::action::Action;
use crate::pipeline::plan::planner::Plan;
use crate::pipeline::progress::observation::CheckedTemplate;
use crate::pipeline::progress::problems::out_of_date;
use crate::pipeline::progress::rollout::Purpose;
use crate::pipeline::progress::view::{Flow, View, refuse};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::{later, show_time};

/// The service's clock is read in whole seconds.
const CLOCK_ERROR: Duration = Duration::from_secs(2);

/// `needed` is the plan for the jobs as they are now.
pub fn check(view: View, needed: &Plan) -> Flow {
    check_jobs(view, needed)?;
    let Some(template) = view.seen.lasting.template.as_ref().filter(|_| needed.launches()) else { return Continue(()) };
    if let Some((last, others)) = template.errors.split_last() {
        others.iter().try_for_each(|error| view.warn(error.clone()))?;
        return refuse(last.clone());
    }
    match view.rollout.purpose {
        Purpose::Rollback(_) => view.record.rollback_obstacle(&view.spec.settings).map_or(Continue(()), |obstacle| {
            let cause = format!("The old job cannot be brought back as it was: {obstacle}.");
            refuse(Problem::error("", "Nothing was launched").cause(cause))
        }),
        Purpose::Release | Purpose::Destroy | Purpose::Abort(_) => check_template(view, template),
    }
}

fn check_jobs(view: View, needed: &Plan) -> Flow {
    let (record, reviewed) = (view.record, &view.rollout.reviewed);
    let is_own_launch = record.unfinished.as_ref().is_some_and(|release| !release.is_changed_outside());
    if let Some(job) = view.live(record.job.id.as_ref()).filter(|it| !reviewed.jobs.contains(&it.id) && !is_own_launch)
    {
        return refuse(out_of_date(format!(
            "Job {} has replaced the pipeline's job outside Terraform since the plan was made, and this apply would \
             undo that.\n{}",
            job.id,
            record.console_url(&job.id)
        )));
    }
    let (planned, name_holder) = (&reviewed.plan, view.seen.foreign.name_holder.as_ref());
    let is_covered = match needed.action {
        Action::None | Action::InFlight => {
            planned.action.launches() || planned.action == Action::Abort || record.job.id == reviewed.current_job
        }
        Action::Abort => planned.action.launches() || planned.action == Action::Abort,
        Action::Create => planned.action == Action::Create || (planned.launches() && name_holder.is_none()),
        Action::Stop | Action::Replace => false,
        Action::InPlace
        | Action::StopAndReplace
        | Action::ParallelReplace
        | Action::DrainAndLaunch
        | Action::BlueGreen => match needed.launches() {
            true => planned.launches() && planned.action == needed.action,
            false => planned.action.launches(),
        },
    };
    if is_covered || matches!(view.rollout.purpose, Purpose::Rollback(_)) {
        return Continue(());
    }
    match name_holder {
        Some(job) => {
            refuse(out_of_date(format!("Job {}, which is someone else's, has taken the pipeline's place.", job.id)))
        }
        None => refuse(out_of_date(format!(
            "The plan was for `{}`, but the pipeline's jobs have changed since it was made.",
            planned.name()
        ))),
    }
}

/// Terraform gives an apply nothing of its plan but the refreshed state, so the time of writing has to tell. Content
/// that this apply wrote was part of the plan.
fn check_template(view: View, template: &CheckedTemplate) -> Flow {
    let reviewed = &view.rollout.reviewed;
    let (Some(planned_at), Some(written)) = (reviewed.at, template.written_before_apply) else { return Continue(()) };
    let has_changed = match reviewed.template_hash.as_ref().zip(template.hash.as_ref()) {
        Some((then, now)) => then != now,
        None => written > later(planned_at, CLOCK_ERROR),
    };
    let has_stopped_job = !view.rollout.stops.is_empty() && view.record.job.status.is_over();
    if !has_changed || has_stopped_job || view.controls.on_template_change == OnTemplateChange::Ignore {
        return Continue(());
    }
    refuse(out_of_date(format!(
        "The template was written at {}, after the plan was made, so the job would run content that the plan did not see.",
        show_time(written)
    )))
}
