//! Reads a template of which only the path is known.

use crate::pipeline::config::template::Metadata;
use crate::pipeline::job::settings::TemplateKind;
use crate::pipeline::values::problem::Problem;
use crate::rollout::read::templates;
use crate::rollout::{Failure, Result, Waiter};

/// Enough to tell JSON from an archive.
const HEAD: usize = 1024;

#[derive(Debug)]
pub struct Detected {
    pub kind: TemplateKind,
    pub hash: Option<String>,
    pub metadata: Metadata,
    /// Why the metadata is empty, if it may exist all the same.
    pub warning: Option<Problem>,
}

pub async fn detect(waiter: &mut Waiter<'_>, path: &str) -> Result<Detected> {
    waiter.begin(format!("reading the template {path}"));
    let google = &waiter.cloud.google;
    let is_classic = match waiter.ask(|| templates::read(google, TemplateKind::Flex, path)).await {
        Ok(spec) if spec.kind == Some(TemplateKind::Flex) => {
            let metadata = spec.metadata.unwrap_or_default();
            return Ok(Detected { kind: TemplateKind::Flex, hash: spec.hash, metadata, warning: None });
        }
        Ok(other) => other.kind.is_some(),
        // A classic template holds a whole job graph, and no Flex spec is that large.
        Err(failure) if failure.service_error().is_some_and(|error| error.is_too_large()) => {
            waiter.ask(|| google.read_object_head(path, HEAD)).await?.trim_ascii_start().starts_with(b"{")
        }
        Err(failure) => return Err(explain_absence(failure, path)),
    };
    if !is_classic {
        return Err(not_a_template(path).into());
    }
    let template = waiter.ask(|| templates::read(google, TemplateKind::Classic, path)).await?;
    let warning = if template.metadata.is_none() { why_no_metadata(waiter, path).await? } else { None };
    let metadata = template.metadata.unwrap_or_default();
    Ok(Detected { kind: TemplateKind::Classic, hash: template.hash, metadata, warning })
}

async fn why_no_metadata(waiter: &Waiter<'_>, path: &str) -> Result<Option<Problem>> {
    let sibling = format!("{path}_metadata");
    let why = match waiter.bound(waiter.cloud.google.object_info(&sibling)).await? {
        Err(error) if error.is_not_found() => return Ok(None),
        Err(error) => error.to_string(),
        Ok(_) => "it exists, but gave no valid JSON.".to_owned(),
    };
    let cause = format!("{sibling}: {why}\n\nThe template is reported as if it had no metadata.");
    Ok(Some(Problem::warning("path", "The template's metadata could not be read").cause(cause)))
}

fn explain_absence(failure: Failure, path: &str) -> Failure {
    if !failure.service_error().is_some_and(|error| error.is_not_found()) {
        return failure;
    }
    Problem::error("path", "No such template")
        .cause(format!("Cloud Storage has no object {path}."))
        .fix("Correct the path. If this configuration uploads the template, add the upload to `depends_on`.")
        .into()
}

fn not_a_template(path: &str) -> Problem {
    let fix = match path.strip_suffix("_metadata") {
        Some(template) => format!("Name the template itself, `{template}`, and not its metadata."),
        None => "Name the file that building the template wrote.".to_owned(),
    };
    Problem::error("path", "Not a template")
        .cause(format!("{path} is neither a Flex spec, which is JSON with an `image`, nor a classic job graph."))
        .fix(fix)
}
