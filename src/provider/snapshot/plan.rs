//! What a plan shows for a snapshot.

use std::time::Duration;

use super::schema::schema;
use super::state::{Address, Arguments};
use crate::google::SnapshotState;
use crate::pipeline::values::input::Reader;
use crate::pipeline::values::problem::Problem;
use crate::plugin::AttributePath;
use crate::plugin::schema::AttributeConstraint;
use crate::plugin::value::{Dynamic, Object, Value};
use crate::provider::context::Context;
use crate::provider::values::{arguments, known, text};

const DEFAULT_TTL: Duration = Duration::from_secs(7 * 24 * 3600);

pub fn create(context: &Context, mut config: Object) -> Result<Object, Problem> {
    if let Some(region) = text(&config, "region") {
        context.check_region(&region.to_lowercase())?;
    }
    let inherited = |value: Value<String>| value.map(Into::into);
    for (name, attribute) in schema().block.attributes {
        let value = config.entry(name.clone()).or_default();
        if value.is_null() {
            *value = match name.as_str() {
                "project" => inherited(context.project(None)?),
                "region" => inherited(context.region(None)?),
                "snapshot_sources" => known(false),
                "ttl" => Value::Unknown,
                _ if attribute.constraint == AttributeConstraint::Computed => Value::Unknown,
                _ => Value::Null,
            };
        }
    }
    Ok(config)
}

/// The planned state, and the attributes that force a new snapshot.
pub fn update(
    prior: &Object,
    config: &Object,
    wanted: &Arguments,
    was_imported: bool,
) -> Result<(Object, Vec<AttributePath>), Problem> {
    let location = Address::of(prior)?.location;
    let had = Arguments::read(&mut Reader::new(&arguments(prior)));
    let (asked, taken) = (&wanted.request, &had.request);
    let sources_are_unreported = was_imported && !taken.snapshot_sources;
    let differences = [
        ("job_id", wanted.job_id != had.job_id),
        ("project", wanted.project.as_ref().is_some_and(|project| *project != location.project)),
        ("region", wanted.region.as_ref().is_some_and(|region| *region != location.region)),
        ("ttl", asked.ttl.is_some_and(|ttl| ttl != taken.ttl.unwrap_or(DEFAULT_TTL))),
        ("description", asked.description.is_some() && asked.description != taken.description),
        ("snapshot_sources", asked.snapshot_sources != taken.snapshot_sources && !sources_are_unreported),
    ];

    let value_in = |object: &Object, name: &str| -> Dynamic { object.get(name).cloned().unwrap_or_default() };
    let mut planned = prior.clone();
    let mut replace = Vec::new();
    planned.insert("timeouts".to_owned(), value_in(config, "timeouts"));
    for (name, differs) in differences {
        let typed = value_in(config, name);
        let is_changed = typed.is_unknown() || (differs && !typed.is_null());
        // The CLI lets a plan keep the prior spelling of a value, but not a prior null.
        if is_changed || value_in(prior, name).is_null() {
            planned.insert(name.to_owned(), typed);
        }
        replace.extend(is_changed.then(|| AttributePath::new(name)));
    }
    if text(prior, "state") == Some(SnapshotState::Failed.name()) {
        planned.insert("state".to_owned(), Value::Unknown);
        replace.push(AttributePath::new("state"));
    }
    Ok((planned, replace))
}
