//! `stop_and_replace_experiments` and `parallel_replace_experiments`.

use std::collections::BTreeMap;

use super::{in_one_line, list, parameter, strings, text};
use crate::pipeline::config::experiments::{
    self, CANCEL_AT_LIMIT, OVERLAP, PARALLEL_STRATEGY, PREALLOCATE, STOP_LIMIT, TARGET_ID, TARGET_NAME, UPSERT,
};
use crate::pipeline::job::mode::Mode;
use crate::pipeline::values::rejection::Rejection;
use crate::pipeline::values::{duration, forms};
use crate::plugin::schema::{Description, FunctionSchema, Parameter, Type};
use crate::plugin::value::{Dynamic, Known, Value, is_wholly_known};
use crate::plugin::{Function, FunctionError};

/// An argument or an option, and the entry that a value of it stands for.
struct Setting {
    name: &'static str,
    description: &'static str,
    entry: fn(&str) -> Result<Option<String>, Rejection>,
}

/// Each function's argument is one of the first two, and its options are those that follow.
static SETTINGS: [Setting; 8] = [
    Setting {
        name: "overlap",
        description: "How long both jobs run before the old one is drained, such as `10m`. At most `744h`.",
        entry: |text| span(OVERLAP, text),
    },
    Setting {
        name: "stop_limit",
        description: "How long the old job may take to drain, such as `30m` or `1h30m`.",
        entry: |text| span(STOP_LIMIT, text),
    },
    Setting {
        name: "cancel_on_timeout",
        description: "Whether Dataflow cancels the old job at the stop limit, which can lose data in flight. It does \
                      unless this is `false`.",
        entry: |text| Ok(Some(format!("{CANCEL_AT_LIMIT}={}", forms::boolean(text)?))),
    },
    Setting {
        name: "preallocate",
        description: "Whether the new job's workers start before the old job has drained. They do unless this is `false`.",
        entry: |text| Ok(Some(format!("{PREALLOCATE}={}", forms::boolean(text)?))),
    },
    Setting {
        name: "upsert",
        description: "Whether a create takes over a running job of the same name.",
        entry: |text| Ok(forms::boolean(text)?.then(|| UPSERT.to_owned())),
    },
    Setting { name: "streaming_mode", description: "`exactly_once` or `at_least_once`.", entry: mode },
    Setting {
        name: "target_name",
        description: "The name of another job, which a create takes over.",
        entry: |text| Ok(Some(format!("{TARGET_NAME}={}", forms::job_name(text)?))),
    },
    Setting { name: "target_id", description: "The id of another job, which a create takes over.", entry: target_id },
];

pub fn stop_and_replace() -> Function {
    let schema = schema(
        &SETTINGS[1],
        &SETTINGS[2..],
        "Builds the experiments for an automated stop-and-replace",
        "On each change, Dataflow drains the old job and then starts the new one. Processing pauses in between.",
    );
    Function {
        name: "stop_and_replace_experiments",
        schema,
        call: |arguments| build(&SETTINGS[1], &SETTINGS[2..], &arguments),
    }
}

pub fn parallel_replace() -> Function {
    let schema = schema(
        &SETTINGS[0],
        &SETTINGS[1..],
        "Builds the experiments for an automated parallel replace",
        "On each change, Dataflow runs the new job beside the old one for the overlap, and then drains the old one. \
         Processing never pauses, but output may hold duplicates.",
    );
    Function {
        name: "parallel_replace_experiments",
        schema,
        call: |arguments| build(&SETTINGS[0], &SETTINGS[1..], &arguments),
    }
}

fn schema(first: &Setting, options: &[Setting], summary: &str, effect: &str) -> FunctionSchema {
    let rows: String =
        options.iter().map(|option| format!("\n| `{}` | {} |", option.name, option.description)).collect();
    let description = format!(
        "Returns a list for `additional_experiments`, with durations in seconds. {effect}\n\n\
         The call fails on anything that `dataflow_streaming_job` would refuse in the list. Use `concat` to add \
         other experiments.\n\n| Option | Meaning |\n|---|---|{rows}"
    );
    let about_options = "An optional object with any of the options above. A null or empty value leaves its option unset. Several \
         objects are merged, as by `merge`.";
    FunctionSchema {
        parameters: vec![parameter(first.name, Type::String, first.description)],
        variadic: Some(Parameter {
            allow_null: true,
            ..parameter("options", Type::Map(Type::String.into()), about_options)
        }),
        return_type: strings(),
        summary: summary.to_owned(),
        description: Description::markdown(description),
        deprecated: None,
    }
}

fn build(first: &Setting, options: &[Setting], arguments: &[Dynamic]) -> Result<Dynamic, FunctionError> {
    if !arguments.iter().all(is_wholly_known) {
        return Ok(Value::Unknown);
    }
    let mut entries = Vec::from_iter(first.read(arguments.first().and_then(text).unwrap_or_default(), 0)?);
    let names: Vec<_> = options.iter().map(|option| option.name).collect();
    let mut given = BTreeMap::new();
    for (position, argument) in arguments.iter().enumerate() {
        let Value::Value(Known::Map(object)) = argument else { continue };
        for (key, value) in object {
            let name = forms::choice(key, &names)
                .map_err(|rejection| failure(format!("`{key}` is not an option. {}", rejection.fix), Some(position)))?;
            given.insert(name, (text(value).unwrap_or_default().trim(), position));
        }
    }
    for option in options {
        if let Some((value, position)) = given.get(option.name).filter(|(value, _)| !value.is_empty()) {
            entries.extend(option.read(value, *position)?);
        }
    }
    // A target asks for the replacement by itself, and conflicts with a strategy.
    if !entries.iter().any(|entry| entry.starts_with(TARGET_NAME) || entry.starts_with(TARGET_ID)) {
        entries.insert(0, PARALLEL_STRATEGY.to_owned());
    }
    let (_, problems) = experiments::parse(entries.iter().map(String::as_str), true);
    if problems.is_empty() {
        return Ok(list(entries));
    }
    Err(failure(problems.iter().map(in_one_line).collect::<Vec<_>>().join(" "), None))
}

impl Setting {
    fn read(&self, value: &str, position: usize) -> Result<Option<String>, FunctionError> {
        (self.entry)(value).map_err(|rejection| failure(in_one_line(&rejection.at(self.name, value)), Some(position)))
    }
}

/// The CLI ends the text with a full stop of its own.
fn failure(text: String, argument: Option<usize>) -> FunctionError {
    FunctionError { text: text.trim_end_matches('.').to_owned(), argument }
}

fn span(option: &str, text: &str) -> Result<Option<String>, Rejection> {
    let span = duration::parse(text).map_err(|why| Rejection::new(why, duration::HOW_TO_WRITE))?;
    Ok(Some(format!("{option}={}s", span.as_secs())))
}

fn mode(text: &str) -> Result<Option<String>, Rejection> {
    let rejection = || Rejection::new("is not a streaming mode", "Use `exactly_once` or `at_least_once`.");
    Ok(Some(Mode::named(text).ok_or_else(rejection)?.experiment().to_owned()))
}

fn target_id(text: &str) -> Result<Option<String>, Rejection> {
    // A comma would start another entry.
    if text.contains(|letter: char| letter == ',' || letter.is_whitespace()) {
        return Err(Rejection::new("is not a job id", "Give one id, as the console shows it."));
    }
    Ok(Some(format!("{TARGET_ID}={text}")))
}
