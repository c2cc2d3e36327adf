//! Creates, updates and destroys a pipeline, each as one rollout.

use super::adopt;
use super::cloud::Cloud;
use super::driver::drive;
use super::execute::random_id;
use super::failure::{Outcome, Result};
use super::read::jobs;
use crate::google::{JobFilter, Location};
use crate::pipeline::config::controls::{Deletion, Replay};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::plan::action::Action;
use crate::pipeline::plan::{cautions, planner};
use crate::pipeline::progress::next::conclude;
use crate::pipeline::progress::rollout::Rollout;
use crate::pipeline::state::ownership::owner_of;
use crate::pipeline::state::record::{Record, Status};
use crate::pipeline::values::problem::Problem;

/// The record is worth saving if it [`Record::may_be_active`].
pub async fn create(cloud: &Cloud, location: Location, spec: &Spec) -> (Record, Outcome) {
    let mut record = Record::new(random_id(), location.project.clone(), location.region.clone(), spec.settings.name());
    match Box::pin(already_running(cloud, &location, spec)).await {
        Err(failure) => (record, failure.into()),
        Ok(Some((mut adopted, warnings))) => {
            let mut outcome = update(cloud, &mut adopted, spec).await;
            let cause =
                "It already ran, and all that it reports agrees with the configuration, so it was not restarted.";
            outcome.warnings.push(Problem::warning("", format!("Job {} was adopted", adopted.job.name)).cause(cause));
            outcome.warnings.extend(warnings);
            (adopted, outcome)
        }
        Ok(None) => {
            if let Some(mark) = spec.controls.replay().and_then(Replay::mark) {
                record.replayed = cloud.used_replays.lock().await.get(&mark).cloned();
            }
            let rollout = Rollout::release(&record, spec.clone());
            let outcome = drive(cloud, &mut record, rollout, spec.controls.create_timeout).await;
            (record, outcome)
        }
    }
}

/// A record of the job that `create_ignore_already_exists` takes as it is: one that no resource launched, and that
/// needs no launch to have the configuration.
async fn already_running(cloud: &Cloud, location: &Location, spec: &Spec) -> Result<Option<(Record, Vec<Problem>)>> {
    if !spec.controls.adopts {
        return Ok(None);
    }
    let (google, mut waiter, name) = (&cloud.google, cloud.waiter(spec.controls.create_timeout), spec.settings.name());
    waiter.begin(format!("looking for a running job named {name}"));
    let [listed] = &waiter.ask(|| google.list_jobs(location, JobFilter::Active, Some(name))).await?[..] else {
        return Ok(None);
    };
    let Some(job) = waiter.ask(|| jobs::find(google, location, &listed.id)).await? else { return Ok(None) };
    let seen = jobs::seen(&job);
    if seen.status != Status::Running || seen.is_batch || owner_of(&seen).is_some() {
        return Ok(None);
    }
    let mut record = adopt::adopt(&waiter, location, &job).await?;
    let warnings = adopt::verify(cloud, &mut record, spec).await?;
    Ok((!planner::plan(&record, spec).action.launches()).then_some((record, warnings)))
}

/// Does what the planner decides for `record` as it is given, or less.
pub async fn update(cloud: &Cloud, record: &mut Record, spec: &Spec) -> Outcome {
    let rollout = Rollout::release(record, spec.clone());
    record.refreshed_at = None;
    if rollout.reviewed.plan.action == Action::None && record.job.status != Status::Paused {
        conclude(&rollout, record);
        return Outcome::default();
    }
    drive(cloud, record, rollout, spec.controls.update_timeout).await
}

/// `spec` is the one in state.
pub async fn destroy(cloud: &Cloud, record: &mut Record, spec: &Spec) -> Outcome {
    cloud.used_replays.lock().await.extend(record.used_replay().cloned());
    match spec.controls.deletion {
        Deletion::Abandon => return Outcome::default(),
        Deletion::Prevent => return cautions::prevented(&record.job.name).into(),
        Deletion::Drain | Deletion::Cancel => {}
    }
    if !record.may_have_launched() {
        // Only an unclear launch puts a record with no job in state, and a tainted one comes without the time.
        let (waiter, location) = (cloud.waiter(spec.controls.delete_timeout), jobs::location(record));
        if let Err(failure) = waiter.ask(|| cloud.google.any_job(&location)).await {
            return failure.into();
        }
        record.unclear_launch_at = Some(cloud.google.now());
    }
    let rollout = Rollout::destroy(record, spec.clone());
    drive(cloud, record, rollout, spec.controls.delete_timeout).await
}
