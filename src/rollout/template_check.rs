//! Checks a launch against its template and its region.

use std::sync::Arc;

use super::cloud::Cloud;
use super::inspect;
use super::read::templates::Template;
use crate::google::{self, Location};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::config::template::{self, LARGEST_TEMPLATE};
use crate::pipeline::job::settings::TemplateKind;
use crate::pipeline::values::problem::Problem;

/// The region that the service uses for one that it does not know.
const FALLBACK_REGION: &str = "us-central1";

#[derive(Default)]
pub struct Checked {
    /// `None` if it could not be read, which only the launch itself can prove to be a fault.
    pub template: Option<Arc<Template>>,
    pub problems: Vec<Problem>,
}

pub async fn at_apply(cloud: &Cloud, location: &Location, spec: &Spec) -> Checked {
    let Some((kind, path)) = spec.settings.template() else { return Checked::default() };
    let (template, region) = tokio::join!(cloud.templates.fresh(kind, path), check_region(cloud, location));
    let mut checked = judge(spec, kind, template);
    checked.problems.extend(region);
    checked
}

pub fn judge(spec: &Spec, kind: TemplateKind, read: Option<google::Result<Arc<Template>>>) -> Checked {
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
        _ if template.is_batch => vec![
            Problem::error(kind.argument(), "The template makes a batch job")
                .cause("Its file has the type `JOB_TYPE_BATCH`, and a batch job can be neither updated nor drained.")
                .fix("Name a streaming template, or build this one with Beam's `streaming` option."),
        ],
        (_, Some(metadata)) => metadata.check(spec),
        (_, None) => template.syntax_error.iter().map(|error| template::not_json(kind, error)).collect(),
    };
    Checked { template: Some(template), problems }
}

pub async fn check_region(cloud: &Cloud, location: &Location) -> Option<Problem> {
    if location.region == FALLBACK_REGION {
        return None;
    }
    inspect::check_region(location, cloud.regions.real_region(location).await.as_deref()).err()
}
