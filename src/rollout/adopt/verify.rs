//! Reads at plan time what state does not hold of a job, so that the planner need not take the configuration's word.

use crate::google::Location;
use crate::pipeline::config::controls::OnTemplateChange;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::plan::adoption::{self, Subject};
use crate::pipeline::plan::planner;
use crate::pipeline::state::findings::Findings;
use crate::pipeline::state::readback::is_number;
use crate::pipeline::state::record::{Record, Status, Trust};
use crate::pipeline::values::problem::Problem;
use crate::rollout::read::{jobs, origin};
use crate::rollout::{Cloud, Result, location, messages};

/// Call this before planning `spec`, and give the same record to the apply. Returns the plan's warnings. It reads
/// nothing for a job whose settings are all in state.
pub async fn verify(cloud: &Cloud, record: &mut Record, spec: &Spec) -> Result<Vec<Problem>> {
    let is_comparable = matches!(record.job.status, Status::Running | Status::Paused) && record.unfinished.is_none();
    let mut warnings = Vec::new();
    let mut on_trust = None;
    match record.job.id.clone().filter(|_| is_comparable && adoption::needs_job(record, spec)) {
        Some(id) => {
            let mut waiter = cloud.reader();
            waiter.begin(format!("comparing job {id} with its configuration"));
            let place = location(record);
            let job = waiter.ask(|| jobs::describe(&cloud.google, &place, &id)).await?;
            let digest = origin::launch_stamp(&job).map(|stamp| stamp.release);
            let subject = Subject { described: &jobs::readback(&job), digest: digest.as_ref() };
            on_trust = Some(adoption::compare(record, spec, &subject));
            if record.trust == Trust::ReadBack {
                warnings.extend(waiter.bound(compare_template(cloud, record, spec)).await?);
            }
        }
        None => {
            let left_out = adoption::left_out(record, spec);
            let job = record.job.id.clone().filter(|_| !left_out.is_empty());
            record.findings = Findings { job, left_out, ..Findings::default() };
        }
    }
    let launches = planner::plan(record, spec).action.launches();
    if launches || record.trust != Trust::Exact {
        warnings.extend(adoption::incomplete_configuration(record));
    }
    if !launches {
        warnings.extend(on_trust.and_then(|names| adoption::taken_on_trust(record, &names)));
    }
    Ok(warnings)
}

/// An import knows no Flex template's path, so its refresh could not read the template.
async fn compare_template(cloud: &Cloud, record: &mut Record, spec: &Spec) -> Option<Problem> {
    let (kind, path) = spec.settings.template()?;
    let template = cloud.templates.cached(kind, path).await?.ok()?;
    let turns_engine_on = template.metadata.as_ref().is_some_and(|metadata| metadata.streaming_engine);
    record.job.engine_by_default |= turns_engine_on && record.job.streaming_engine == Some(true);
    if record.template_now.is_some() || record.deployed.template() != Some((kind, path)) {
        return None;
    }
    record.template_now.clone_from(&template.hash);
    messages::overwritten_template(record).filter(|_| spec.controls.on_template_change == OnTemplateChange::Warn)
}

/// Renames the record's project to `wanted` if that is the same project, by its number in place of its id or the
/// reverse. A job's id is unique across projects, so finding the job there proves it.
pub async fn recognise_project(cloud: &Cloud, record: &mut Record, wanted: &str) -> Result<()> {
    let Some(id) = record.job.id.as_ref().filter(|_| is_number(wanted) != is_number(&record.project)) else {
        return Ok(());
    };
    let place = Location { project: wanted.to_owned(), region: record.region.clone() };
    let mut waiter = cloud.reader();
    waiter.begin(format!("looking for job {id} in the project {wanted}"));
    if waiter.ask(|| jobs::find(&cloud.google, &place, id)).await?.is_some() {
        record.project = place.project;
    }
    Ok(())
}
