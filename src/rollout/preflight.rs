//! Checks a launch before anything is stopped for it.

use std::sync::Arc;

use super::cloud::Cloud;
use super::inspect;
use super::read::templates::Template;
use crate::google::{self, Location};
use crate::pipeline::config::controls::Deletion;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::config::template::{self, LARGEST_TEMPLATE};
use crate::pipeline::job::settings::{self, PARAMETERS, TRIGGERS, TemplateKind};
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::{Problem, Severity};

/// The region that the service uses for one that it does not know.
const FALLBACK_REGION: &str = "us-central1";

#[derive(Default)]
pub struct Checked {
    /// `None` if it could not be read, which only the launch itself can prove to be a fault.
    pub template: Option<Arc<Template>>,
    pub problems: Vec<Problem>,
}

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

pub(super) async fn at_apply(cloud: &Cloud, location: &Location, spec: &Spec) -> Checked {
    let Some((kind, path)) = spec.settings.template() else { return Checked::default() };
    let (template, region) = tokio::join!(cloud.templates.fresh(kind, path), check_region(cloud, location));
    let mut checked = judge(spec, kind, template);
    checked.problems.extend(region);
    checked
}

/// People tie a job to its template's content by an unknown trigger, or by a parameter that the template does not use.
fn may_be_rewritten(spec: &Spec, template: Option<&Template>) -> bool {
    let declared = template.and_then(|template| template.metadata.as_ref()).map(|metadata| &metadata.parameters);
    spec.unknown.iter().any(|key| match key.split_once('.') {
        Some((PARAMETERS, name)) => !declared.into_iter().flatten().any(|parameter| parameter.name == name),
        _ => settings::argument_of(key) == TRIGGERS,
    })
}

fn judge(spec: &Spec, kind: TemplateKind, read: Option<google::Result<Arc<Template>>>) -> Checked {
    let template = match read {
        Some(Ok(template)) => template,
        Some(Err(error)) if error.is_too_large() => {
            let problem = Problem::error(kind.argument(), "Template is too large")
                .cause(format!("{error}."))
                .fix(format!(
                    "A Flex spec or a classic template's metadata may have {LARGEST_TEMPLATE} bytes. A classic template \
                     itself may be larger, and goes in `template_gcs_path`."
                ));
            return Checked { template: None, problems: vec![problem] };
        }
        _ => return Checked::default(),
    };
    let problems = match (template.kind, &template.metadata) {
        (Some(found), _) if found != kind => vec![template::wrong_kind(kind, found)],
        (_, Some(metadata)) => metadata.check(spec),
        (_, None) => template.syntax_error.iter().map(|error| template::not_json(kind, error)).collect(),
    };
    Checked { template: Some(template), problems }
}

async fn check_region(cloud: &Cloud, location: &Location) -> Option<Problem> {
    if location.region == FALLBACK_REGION {
        return None;
    }
    inspect::check_region(location, cloud.regions.real_region(location).await.as_deref()).err()
}

/// Terraform stops the old job before it creates the new one, so what would then go wrong has to be said by the plan.
pub async fn before_replace(cloud: &Cloud, location: Option<&Location>, record: &Record, spec: &Spec) -> Vec<Problem> {
    let clash = async { name_clash(cloud, location?, record, spec).await };
    let (clash, missing) = tokio::join!(clash, missing_template(cloud, record, spec));
    clash.into_iter().chain(missing).collect()
}

async fn missing_template(cloud: &Cloud, record: &Record, spec: &Spec) -> Option<Problem> {
    let (kind, path) = spec.settings.template()?;
    let read = cloud.reader().bound(cloud.templates.cached(kind, path)).await.ok()??;
    read.is_err_and(|error| error.is_not_found()).then(|| {
        Problem::warning(kind.argument(), "The template does not exist")
            .cause(format!(
                "Unless it is written first, this apply stops {} and then cannot launch its replacement.",
                record.job.name
            ))
            .fix("Correct the path, or set `create_before_destroy`, so that a failed launch stops nothing.")
    })
}

async fn name_clash(cloud: &Cloud, location: &Location, record: &Record, spec: &Spec) -> Option<Problem> {
    let name = Some(spec.settings.name()).filter(|name| !name.is_empty() && !spec.controls.upsert)?;
    let holders = cloud.reader().bound(cloud.regions.namesakes(location, &[name.to_owned()])).await.ok()?.ok()?;
    let (is_stopped, verb, fix) = match spec.controls.deletion {
        Deletion::Abandon => (false, "abandons", "Choose another name, or apply `deletion_policy = \"DELETE\"` first."),
        _ => (
            true,
            "stops",
            "Choose another name, or set `create_before_destroy`, so that a failed launch stops nothing.",
        ),
    };
    let is_freed = |id: &str| is_stopped && (record.is_current(id) || record.other(id).is_some());
    let holder = holders.iter().find(|id| !is_freed(id))?;
    let cause = format!(
        "Job {holder} has it. Unless that job ends first, this apply {verb} {} and then cannot launch its replacement.",
        record.job.name
    );
    Some(Problem::warning("name", format!("The name {name} is taken")).cause(cause).fix(fix))
}
