//! Checks at plan time what a launch needs, so that nothing is stopped for one that is bound to fail.

use std::collections::BTreeSet;
use std::time::Duration;

use super::cloud::Cloud;
use super::failure::Result;
use super::observe::history;
use super::read::jobs;
use super::read::templates::Template;
use super::replay_check;
use super::template_check::{Checked, check_region, judge};
use super::waiter::Waiter;
use crate::google::Location;
use crate::pipeline::config::controls::Deletion;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::settings::{self, GREEN_SUFFIX, PARAMETERS, TRIGGERS};
use crate::pipeline::progress::problems;
use crate::pipeline::state::job::SeenJob;
use crate::pipeline::state::ownership::{is_green_twin, owner_of};
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::{Problem, Severity};
use crate::pipeline::values::time::later;

/// For a plan, whose template may not be written yet.
pub async fn at_plan(cloud: &Cloud, location: Option<&Location>, spec: &Spec) -> Vec<Problem> {
    let template = async {
        let Some((kind, path)) = spec.settings.template() else { return Checked::default() };
        match judge(spec, kind, cloud.templates.cached(kind, path).await) {
            checked if checked.problems.is_empty() => checked,
            // The shared copy may date from before this apply rewrote the template.
            _ => judge(spec, kind, cloud.templates.fresh(kind, path).await),
        }
    };
    let region = async { check_region(cloud, location?).await };
    let Ok((mut checked, region)) = cloud.reader().bound(async { tokio::join!(template, region) }).await else {
        return Vec::new();
    };
    if may_be_rewritten(spec, checked.template.as_deref()) {
        for problem in checked.problems.iter_mut().filter(|problem| problem.is_error()) {
            problem.severity = Severity::Warning;
            problem.fix.push_str(" If this apply rewrites the template, the new one is checked before the launch.");
        }
    }
    checked.problems.into_iter().chain(region).collect()
}

/// People tie a job to its template's content by an unknown trigger, or by a parameter that the template does not use.
fn may_be_rewritten(spec: &Spec, template: Option<&Template>) -> bool {
    let declared = template.and_then(|template| template.metadata.as_ref()).map(|metadata| &metadata.parameters);
    let declared: BTreeSet<&str> = declared.into_iter().flatten().map(|parameter| parameter.name.as_str()).collect();
    spec.unknown.iter().any(|key| match key.split_once('.') {
        Some((PARAMETERS, name)) => !declared.contains(name),
        _ => settings::argument_of(key) == TRIGGERS,
    })
}

/// The resource instance that a create replaces, which Terraform may stop before it asks for the launch.
#[derive(Clone, Debug)]
pub struct Replaced {
    pub name: String,
    pub jobs: Vec<String>,
    pub deletion: Deletion,
    pub delete_timeout: Duration,
    /// Why its job cannot be stopped in the way that its state says.
    pub stop_obstacle: Option<Problem>,
}

/// What a pipeline's first launch at `location` needs beside its template's approval.
pub async fn before_create(
    cloud: &Cloud,
    location: &Location,
    spec: &Spec,
    replaced: Option<&Replaced>,
) -> Vec<Problem> {
    let mut waiter = cloud.reader();
    waiter.begin(format!("checking what the launch of {} needs", spec.settings.name()));
    let place = Record::new(String::new(), location.project.clone(), location.region.clone(), spec.settings.name());
    let (name, target, replay, template, credentials) = tokio::join!(
        taken_name(&waiter, &place, spec, replaced),
        missing_target(&waiter, &place, spec),
        replay_check::before_create(&waiter, location, spec, replaced.map(|replaced| replaced.delete_timeout)),
        missing_template(&waiter, spec, replaced),
        expiring_credentials(&waiter, replaced)
    );
    // With nothing to stop, what cannot be read yet is left to the apply, which may first grant the access.
    let problem =
        |checked: Result<Option<Problem>>| checked.unwrap_or_else(|failure| replaced.map(|_| *failure.problem));
    let stop = replaced.and_then(|replaced| replaced.stop_obstacle.clone());
    [name, target]
        .into_iter()
        .filter_map(problem)
        .chain(replay)
        .chain(template)
        .chain(credentials)
        .chain(stop)
        .collect()
}

/// A destroy cannot tell that a create is to follow it, so only the plan can check this.
async fn expiring_credentials(waiter: &Waiter<'_>, replaced: Option<&Replaced>) -> Option<Problem> {
    let timeout = replaced.filter(|replaced| replaced.deletion == Deletion::Drain)?.delete_timeout;
    let google = &waiter.cloud.google;
    let expiry = waiter.bound(google.credentials_expire_at()).await.ok()??;
    (expiry < later(google.now(), timeout)).then(|| problems::credentials_expire(expiry, timeout, "delete"))
}

async fn missing_template(waiter: &Waiter<'_>, spec: &Spec, replaced: Option<&Replaced>) -> Option<Problem> {
    let ((kind, path), replaced) = (spec.settings.template()?, replaced?);
    let read = waiter.bound(waiter.cloud.templates.fresh(kind, path)).await.ok()??;
    let report = if may_be_rewritten(spec, None) { Problem::warning } else { Problem::error };
    read.is_err_and(|error| error.is_not_found()).then(|| {
        report(kind.argument(), "The template does not exist")
            .cause(format!(
                "Unless it is written first, this apply stops {} and then cannot launch its replacement.",
                replaced.name
            ))
            .fix("Correct the path. If this configuration uploads the template, apply that first with `-target`.")
    })
}

async fn taken_name(
    waiter: &Waiter<'_>,
    place: &Record,
    spec: &Spec,
    replaced: Option<&Replaced>,
) -> Result<Option<Problem>> {
    let (cloud, location, name) = (waiter.cloud, &jobs::location(place), spec.settings.name());
    if name.is_empty() || spec.controls.strategy_unknown || spec.controls.target.is_some() {
        return Ok(None);
    }
    let names = [name.to_owned(), format!("{name}{GREEN_SUFFIX}")];
    for id in waiter.ask(|| cloud.regions.namesakes(location, &names)).await? {
        let Some(job) = waiter.ask(|| jobs::find(&cloud.google, location, &id)).await?.as_ref().map(jobs::seen) else {
            continue;
        };
        let own = replaced.filter(|replaced| replaced.jobs.contains(&id));
        let may_upsert =
            job.name == name && spec.controls.upsert && !(spec.controls.adopts && owner_of(&job).is_some());
        if job.status.is_over() || may_upsert || !(job.name == name || is_green_twin(&job, &spec.settings)) {
            continue;
        }
        match (own, replaced) {
            (Some(own), _) if own.deletion == Deletion::Abandon => return Ok(Some(abandoned_name(&job))),
            (Some(_), _) => {}
            // Without a refresh, a tainted resource's own job cannot be told from another resource's.
            (None, None) if owner_of(&job).is_some() || job.may_hide_labels() => {}
            (None, _) => return Ok(Some(problems::name_taken(place, name, &job))),
        }
    }
    Ok(None)
}

fn abandoned_name(job: &SeenJob) -> Problem {
    Problem::error("name", format!("The name {} is taken", job.name))
        .cause(format!(
            "This apply abandons job {}, which keeps the name, and then cannot launch its replacement.",
            job.id
        ))
        .fix("Choose another name, or apply `deletion_policy = \"DELETE\"` first.")
}

async fn missing_target(waiter: &Waiter<'_>, place: &Record, spec: &Spec) -> Result<Option<Problem>> {
    let (Some(target), location) = (&spec.controls.target, &jobs::location(place)) else { return Ok(None) };
    let found = waiter.ask(|| history::target(&waiter.cloud.google, location, target)).await?;
    Ok(found.is_none().then(|| problems::no_such_target(target, place)))
}
