//! `parse_experiments`. It reports problems as data, so that a variable's `validation` can show them.

use std::time::Duration;

use super::{in_one_line, list, parameter, strings, text};
use crate::pipeline::config::controls::Strategy;
use crate::pipeline::config::experiments::{self, Experiments, Policy, Replacement, StopLimit, Target};
use crate::pipeline::plan::action::Action;
use crate::plugin::schema::{Description, FunctionSchema, Parameter, Type};
use crate::plugin::value::{Dynamic, Known, Value, is_wholly_known};
use crate::plugin::{Function, FunctionError};

#[derive(Default)]
struct Parsed {
    experiments: Experiments,
    replacement: Option<Replacement>,
    target: Option<Target>,
    errors: Vec<String>,
}

/// An attribute of the result: its name, type, description and value.
type Attribute = (&'static str, Type, &'static str, fn(&Parsed) -> Dynamic);

fn attributes() -> [Attribute; 12] {
    [
        ("valid", Type::Bool, "Whether `errors` is empty.", |it| or_null(Some(it.errors.is_empty()))),
        ("errors", strings(), "Each problem, with the entry, the cause and the fix.", |it| list(it.errors.clone())),
        (
            "strategy",
            Type::String,
            "`in_place`, `stop_and_replace` or `parallel_replace`. Null if not valid.",
            strategy,
        ),
        ("overlap_seconds", Type::Number, "How long both jobs run, or null.", |it| {
            seconds(it.replacement.and_then(Replacement::overlap))
        }),
        ("stop_limit_seconds", Type::Number, "How long the old job may take to drain, or null.", |it| {
            seconds(it.limit().map(|limit| limit.after))
        }),
        ("cancel_on_timeout", Type::Bool, "Whether Dataflow cancels the old job at a stop limit.", |it| {
            or_null(Some(it.limit().is_some_and(StopLimit::cancels)))
        }),
        ("preallocate", Type::Bool, "Whether the new job's workers start early, or null if not stated.", |it| {
            or_null(it.replacement.and_then(Replacement::preallocate))
        }),
        ("upsert", Type::Bool, "Whether a create takes over a running job of the same name.", |it| {
            or_null(Some(it.experiments.upsert))
        }),
        ("streaming_mode", Type::String, "`exactly_once`, `at_least_once`, or null if the template decides.", |it| {
            or_null(it.experiments.mode.map(|mode| mode.name()))
        }),
        ("target_name", Type::String, "The name of the job that a create takes over, or null.", |it| {
            if let Some(Target::Name(name)) = &it.target { or_null(Some(name.as_str())) } else { Value::Null }
        }),
        ("target_id", Type::String, "The id of the job that a create takes over, or null.", |it| {
            if let Some(Target::Id(id)) = &it.target { or_null(Some(id.as_str())) } else { Value::Null }
        }),
        ("other_experiments", strings(), "The remaining entries, sorted. They go to the job as they are.", |it| {
            list(it.experiments.others.clone())
        }),
    ]
}

pub fn function() -> Function {
    let rows = attributes().map(|(name, _, description, _)| format!("\n| `{name}` | {description} |")).concat();
    let description = format!(
        "Reads a list for `additional_experiments` as `dataflow_streaming_job` does. The call never fails: conflicts \
         and misspellings are returned in `errors`, which suits a variable's `validation`. Rules that involve other \
         arguments, such as `enable_streaming_engine`, are left to the resource.\n\n\
         | Attribute | Meaning |\n|---|---|{rows}"
    );
    let entries = parameter("experiments", strings(), "A list or set of experiments. Null counts as empty.");
    let schema = FunctionSchema {
        parameters: vec![Parameter { allow_null: true, ..entries }],
        return_type: Type::Object(attributes().map(|(name, kind, ..)| (name.to_owned(), kind)).into()),
        summary: "Checks a list of experiments and says what it asks for".to_owned(),
        description: Description::markdown(description),
        ..FunctionSchema::default()
    };
    Function { name: "parse_experiments", schema, call }
}

fn call(arguments: Vec<Dynamic>) -> Result<Dynamic, FunctionError> {
    let entries = match arguments.first() {
        Some(entries) if !is_wholly_known(entries) => return Ok(Value::Unknown),
        Some(Value::Value(Known::List(entries))) => entries.as_slice(),
        _ => &[],
    };
    let (experiments, problems) = experiments::parse(entries.iter().filter_map(text), true);
    let mut parsed = Parsed { experiments, errors: problems.iter().map(in_one_line).collect(), ..Parsed::default() };
    if let Policy::Automated { replacement, target } = &parsed.experiments.policy {
        (parsed.replacement, parsed.target) = (Some(*replacement), target.clone());
    }
    Ok(Value::Value(Known::Map(attributes().map(|(name, _, _, value)| (name.to_owned(), value(&parsed))).into())))
}

impl Parsed {
    fn limit(&self) -> Option<StopLimit> {
        self.replacement?.limit()
    }
}

/// In the words of `rollout_action`.
fn strategy(parsed: &Parsed) -> Dynamic {
    let action =
        parsed.replacement.map_or(Action::InPlace, |replacement| Action::of(&Strategy::Automated(replacement)));
    or_null(parsed.errors.is_empty().then_some(action.name()))
}

fn seconds(span: Option<Duration>) -> Dynamic {
    or_null(span.and_then(|span| i64::try_from(span.as_secs()).ok()))
}

fn or_null(value: Option<impl Into<Known>>) -> Dynamic {
    value.map_or(Value::Null, |value| Value::Value(value.into()))
}
