//! The ways in which the service and the SDKs respell a value.

use serde_json::Value;

use crate::pipeline::job::fields;
use crate::pipeline::values::forms::{self, Form};
use crate::pipeline::values::links::{self, Place};
use crate::pipeline::values::region;
use crate::pipeline::values::secrets::list_items;

const GOOGLE_BUCKET: &str = "gs://dataflow-templates";

/// Whether what a job reports for `key` is a way of saying the configured value.
pub fn agrees(key: &str, configured: &str, reported: &str, place: Place) -> bool {
    match fields::named(key) {
        Some(field) if field.name == fields::CLASSIC_TEMPLATE => {
            configured == reported || global_template(reported).is_some_and(|global| global == configured)
        }
        Some(field) if field.form == Form::Folder => {
            [reported, without_python_suffix(reported)].iter().any(|folder| field.form.same(configured, folder, place))
        }
        Some(field) if matches!(field.form, Form::Link(_)) => {
            // A link names a project by its id, which cannot be told from the job's own if only its number is known.
            let named = links::named_in([configured, reported], "projects").filter(|_| is_number(place.project));
            let place = Place { project: named.unwrap_or(place.project), ..place };
            // The service may report a name alone, also for another project's network.
            configured.rsplit('/').next() == Some(reported) || field.form.same(configured, reported, place)
        }
        Some(field) => field.form.same(configured, reported, place),
        None => option_agrees(configured, reported),
    }
}

/// The same for a parameter, which is reported in the pipeline's own type.
pub fn option_agrees(configured: &str, reported: &str) -> bool {
    let (configured, reported) = (configured.trim(), reported.trim());
    let json = |text| serde_json::from_str::<Value>(text).ok();
    let is_same_list = || {
        list_items(configured).count() == list_items(reported).count()
            && list_items(configured).zip(list_items(reported)).all(|(left, right)| is_same_scalar(left, right))
    };
    is_same_scalar(configured, reported)
        || (reported.starts_with(['[', '{']) && json(configured).is_some_and(|set| json(reported) == Some(set)))
        || (reported.starts_with('[') && is_same_list())
}

fn is_same_scalar(configured: &str, reported: &str) -> bool {
    let is_inexact = |text: &str| text.contains(['.', 'e', 'E']) || text.len() < 16;
    let number = |text: &str| text.parse::<f64>().ok().filter(|_| is_inexact(text));
    configured == reported
        || number(configured).is_some_and(|set| number(reported) == Some(set))
        || forms::boolean(configured).is_ok_and(|set| forms::boolean(reported) == Ok(set))
}

/// A reported value in the form of the configured one, because `ignore_changes` sends it with the next launch.
pub(super) fn as_typed(configured: &str, reported: &str) -> String {
    let has_become_a_list = reported.starts_with('[') && reported.ends_with(']') && !configured.trim().starts_with('[');
    if has_become_a_list { list_items(reported).collect::<Vec<_>>().join(",") } else { reported.to_owned() }
}

/// A path in one of Google's regional template buckets, as it reads in the global one.
fn global_template(path: &str) -> Option<String> {
    let (region, object) = path.strip_prefix(GOOGLE_BUCKET)?.strip_prefix('-')?.split_once('/')?;
    region::region(region).ok().map(|_| format!("{GOOGLE_BUCKET}/{object}"))
}

/// Python's SDK appends `/JOBNAME.EPOCH.MICROS` to folders.
pub(super) fn without_python_suffix(folder: &str) -> &str {
    match folder.rsplit_once('/') {
        Some((parent, last)) if last.matches('.').count() >= 2 && last.rsplit('.').take(2).all(is_number) => parent,
        _ => folder,
    }
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
