//! A record as the attributes that users see, and back.

use crate::google::{JobState, Location};
use crate::pipeline::config::spec::SECRET_PARAMETERS;
use crate::pipeline::job::fields;
use crate::pipeline::job::mode::Mode;
use crate::pipeline::job::settings::{self, EXPERIMENTS, LABELS, PARAMETERS, Settings, TemplateKind};
use crate::pipeline::state::record::{CHANGED_OUTSIDE, Drift, Other, Record, Role, Status};
use crate::pipeline::values::forms::Form;
use crate::plugin::value::{Dynamic, Known, Object, Value};
use crate::provider::values::{known, list, map, object, optional, text};
use crate::rollout::adopt;

/// What a new job changes.
pub const OF_THE_JOB: [&str; 4] = ["id", "job_id", "console_url", "job_name"];
/// What finishing a rollout can change, even if the job stays.
pub const OF_A_ROLLOUT: [&str; 6] =
    ["state", "streaming_mode", "streaming_engine", "template_hash", "effective_labels", "other_job_ids"];
pub const JOB_TYPE: &str = "JOB_TYPE_STREAMING";

/// Chosen by the service for each launch. Sending them back would tie the next job to this one's SDK and size.
const NEVER_SUGGESTED: [&str; 3] = ["sdk_container_image", fields::STAGING_LOCATION, fields::NUM_WORKERS];

pub fn outputs(record: &Record) -> Object {
    let job = &record.job;
    let state = if job.status == Status::Gone || job.state.is_empty() { JobState::Unknown.name() } else { &job.state };
    object([
        ("id", optional(job.id.clone())),
        ("job_id", optional(job.id.clone())),
        ("job_name", known(job.name.as_str())),
        ("state", known(state)),
        ("type", known(JOB_TYPE)),
        ("console_url", optional(job.id.as_ref().map(|id| record.console_url(id)))),
        ("streaming_mode", optional(job.mode.or(record.deployed.mode()).map(Mode::name))),
        ("streaming_engine", known(record.has_streaming_engine())),
        ("template_hash", optional(record.running_template().cloned())),
        ("terraform_labels", labels(&record.running_settings())),
        ("effective_labels", map(job.labels.clone())),
        ("owner_id", known(record.owner.as_str())),
        ("other_job_ids", list(record.others.iter().map(|other| other.id.as_str()))),
    ])
}

pub fn labels(settings: &Settings) -> Dynamic {
    map(settings.entries(LABELS))
}

/// Puts drifted values into their arguments, so that a plan shows them. Returns what the arguments were.
pub fn show_drift(state: &mut Object, drift: &Drift) -> Object {
    let mut before = Object::new();
    // With `ignore_changes` a shown value becomes the configured one, so a stand-in must never be shown.
    for (key, value) in drift.iter().filter(|(_, value)| value.as_deref() != Some(CHANGED_OUTSIDE)) {
        for place in places(state, key) {
            let (argument, entry) = place.split_once('.').unwrap_or((&place, ""));
            let field = fields::named(key);
            let is_listed = matches!(state.get(argument), Some(Value::Value(Known::List(_))));
            let is_removed_experiment = argument == EXPERIMENTS && is_listed && value.is_none();
            if !([PARAMETERS, LABELS].contains(&argument) || is_removed_experiment || field.is_some()) {
                continue;
            }
            // Moved and not copied, because a map may have thousands of entries that drift.
            let old = state.remove(argument).unwrap_or(Value::Null);
            before.entry(argument.to_owned()).or_insert_with(|| old.clone());
            let new = match (argument, old) {
                (PARAMETERS | LABELS, old) => {
                    let mut entries = if let Value::Value(Known::Map(entries)) = old { entries } else { Object::new() };
                    if entries.remove(entry).is_none() {
                        entries.retain(|name, _| name.trim() != entry);
                    }
                    entries.extend(value.clone().map(|value| (entry.to_owned(), known(value))));
                    known(entries)
                }
                (_, Value::Value(Known::List(mut entries))) if is_removed_experiment => {
                    entries.retain(|shown| *shown != known(entry));
                    known(entries)
                }
                _ => value.as_deref().zip(field).map_or(Value::Null, |(value, field)| typed(field.form, value)),
            };
            state.insert(argument.to_owned(), new);
        }
    }
    before
}

/// Where the configuration wrote the setting `key`, which is where `ignore_changes` and the reader look for it.
fn places(state: &Object, key: &str) -> Vec<String> {
    let is_written = |place: &String| match (place.split_once('.'), state.get(PARAMETERS)) {
        (Some((_, alias)), Some(Value::Value(Known::Map(entries)))) => entries.get(alias).is_some_and(Value::is_value),
        _ => state.get(place).is_some_and(Value::is_value),
    };
    let aliases = fields::named(key).into_iter().flat_map(|field| field.aliases);
    let renamed = (key == fields::TEMP_LOCATION).then_some(fields::TEMP_GCS_LOCATION);
    let names = aliases.map(|alias| settings::key(PARAMETERS, alias)).chain(renamed.map(str::to_owned));
    let mut places: Vec<String> = names.filter(is_written).collect();
    if places.is_empty() || is_written(&key.to_owned()) {
        places.push(key.to_owned());
    }
    places
}

fn typed(form: Form, value: &str) -> Dynamic {
    match (form, value.parse::<i64>()) {
        (Form::Boolean, _) => known(value == "true"),
        (Form::Count { .. }, Ok(count)) => known(count),
        _ => known(value),
    }
}

/// The arguments that describe an imported job, as far as it reports them.
pub fn suggested(record: &Record) -> Object {
    let settings = &record.deployed;
    let is_classic = matches!(settings.template(), Some((TemplateKind::Classic, _)));
    let mut state = object([("project", known(record.project.as_str())), ("region", known(record.region.as_str()))]);
    for field in
        fields::FIELDS.iter().filter(|field| !(NEVER_SUGGESTED.contains(&field.name) || field.flex_only && is_classic))
    {
        let name =
            if field.name == fields::TEMP_LOCATION && is_classic { fields::TEMP_GCS_LOCATION } else { field.name };
        state.extend(settings.get(field.name).map(|value| (name.to_owned(), typed(field.form, value))));
    }
    if record.has_streaming_engine() && !record.job.engine_by_default {
        state.insert(fields::STREAMING_ENGINE.to_owned(), known(true));
    }
    if settings.entries(LABELS).next().is_some() {
        state.insert(LABELS.to_owned(), labels(settings));
    }
    // Any value may be a write-only one, so a draft has the names alone.
    let parameters: Object =
        settings.entries(SECRET_PARAMETERS).map(|(name, _)| (name.to_owned(), Value::Null)).collect();
    if !parameters.is_empty() {
        state.insert(PARAMETERS.to_owned(), known(parameters));
    }
    // The job's other experiments cannot be told from the dozens that the service adds.
    if record.job.mode == Some(Mode::AtLeastOnce) {
        state.insert(EXPERIMENTS.to_owned(), list([Mode::AtLeastOnce.experiment()]));
    }
    state
}

/// A record from the visible attributes alone: Terraform hands over no private state to destroy a tainted resource.
pub fn record(state: &Object, location: Location, settings: Settings) -> Record {
    let id = text(state, "job_id").or(text(state, "id")).map(str::to_owned);
    let owner =
        text(state, "owner_id").map_or_else(|| adopt::owner_of(id.as_deref().unwrap_or_default()), str::to_owned);
    let mut record =
        Record::new(owner, location.project, location.region, text(state, "job_name").unwrap_or(settings.name()));
    if id.is_some() {
        record.job.status = Status::Running;
        text(state, "state").unwrap_or_default().clone_into(&mut record.job.state);
    }
    if let Some(Value::Value(Known::List(others))) = state.get("other_job_ids") {
        let ids =
            others.iter().filter_map(|id| if let Value::Value(Known::Text(id)) = id { Some(id.clone()) } else { None });
        // Only a create taints, and the only other job that a create tracks is one that it takes over.
        record.others.extend(ids.map(|id| Other::new(id, Role::Displaced)));
    }
    (record.deployed, record.deployed_job, record.job.id) = (settings, id.clone(), id);
    record
}
