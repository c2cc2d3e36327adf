//! Finds a setting's value in the block or the environment, and reports a bad one where it came from.

use std::collections::BTreeMap;

use super::declared::Setting;
use crate::pipeline::values::rejection::Rejection;
use crate::plugin::value::{Dynamic, Known, Object, Value};
use crate::plugin::{AttributePath, Diagnostics};

pub struct Source<'a> {
    pub diags: &'a mut Diagnostics,
    pub config: &'a Object,
    pub env: &'a dyn Fn(&str) -> Option<String>,
}

impl Source<'_> {
    /// The value in the block, ignoring the environment.
    pub fn configured(&self, setting: &Setting) -> Value<String> {
        text(self.config.get(setting.name))
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        (self.env)(name).as_deref().and_then(trimmed)
    }

    /// The value in the block or else the environment. One that `parse` rejects is reported, and null.
    pub fn parsed<T>(&mut self, setting: &Setting, parse: impl FnOnce(&str) -> Result<T, Rejection>) -> Value<T> {
        let (typed, variable) = match self.configured(setting) {
            Value::Unknown => return Value::Unknown,
            Value::Value(typed) => (typed, None),
            Value::Null => match setting.variables.iter().find_map(|name| Some((self.variable(name)?, Some(name)))) {
                Some(found) => found,
                None => return Value::Null,
            },
        };
        parse(&typed).map(Value::Value).unwrap_or_else(|rejection| {
            let origin = variable.map(|name| format!(", taken from the environment variable `{name}`,"));
            // The value is left out, since it may be a secret, or a secret put in the wrong place.
            let cause = format!("The value of `{}`{} {}.", setting.name, origin.unwrap_or_default(), rejection.why);
            self.error(setting.name, format!("Invalid {}", setting.name), &cause, &rejection.fix);
            Value::Null
        })
    }

    /// The entries that are set. Unknown if any one is.
    pub fn list(&self, setting: &Setting) -> Value<Vec<String>> {
        match self.config.get(setting.name) {
            Some(Value::Unknown) => Value::Unknown,
            Some(Value::Value(Known::List(items))) if items.contains(&Value::Unknown) => Value::Unknown,
            Some(Value::Value(Known::List(items))) => {
                Value::Value(items.iter().filter_map(|item| text(Some(item)).as_option()).collect())
            }
            _ => Value::Null,
        }
    }

    /// The entries that are not null. An empty value is kept: it is a valid label.
    pub fn map(&self, setting: &Setting) -> Value<BTreeMap<String, Value<String>>> {
        let entry = |(key, value): (&String, &Dynamic)| match value {
            Value::Unknown => Some((key.clone(), Value::Unknown)),
            Value::Value(Known::Text(text)) => Some((key.clone(), Value::Value(text.trim().to_owned()))),
            _ => None,
        };
        match self.config.get(setting.name) {
            Some(Value::Unknown) => Value::Unknown,
            Some(Value::Value(Known::Map(entries))) => Value::Value(entries.iter().filter_map(entry).collect()),
            _ => Value::Null,
        }
    }

    pub fn error(&mut self, attribute: &'static str, summary: String, cause: &str, fix: &str) {
        self.diags.error(summary, format!("{cause}\n\n{fix}"), AttributePath::new(attribute));
    }
}

/// A string without stray spaces, or a boolean as its word. Empty is null.
pub fn text(value: Option<&Dynamic>) -> Value<String> {
    match value {
        Some(Value::Unknown) => Value::Unknown,
        Some(Value::Value(Known::Text(text))) => trimmed(text).map_or(Value::Null, Value::Value),
        Some(Value::Value(Known::Bool(flag))) => Value::Value(flag.to_string()),
        _ => Value::Null,
    }
}

fn trimmed(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::to_owned)
}
