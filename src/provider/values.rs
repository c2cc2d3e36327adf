//! Terraform's values to and from plain ones.

use super::declare::{BLOCKS, INNER_BLOCKS};
use crate::pipeline::config::spec::TRANSFORM_NAMES;
use crate::pipeline::values::input::{Arguments, Input};
use crate::plugin::value::{Dynamic, Known, Object, Value};

pub fn arguments(object: &Object) -> Arguments {
    members(object, &BLOCKS)
}

/// A block arrives as a list of one object or none, and is read as that object.
fn members(object: &Object, blocks: &[&str]) -> Arguments {
    let read = |name: &str, value: &Dynamic| match value {
        Value::Value(Known::List(items)) if blocks.contains(&name) => match items.first()? {
            Value::Value(Known::Map(block)) => Some(Input::Map(members(block, &INNER_BLOCKS))),
            other => input(other),
        },
        // A null there deletes the transform, which the service also takes as an empty name.
        Value::Value(Known::Map(names)) if name == TRANSFORM_NAMES => {
            Some(Input::Map(names.iter().map(|(old, new)| (old.clone(), input(new).unwrap_or("".into()))).collect()))
        }
        _ => input(value),
    };
    object.iter().filter_map(|(name, value)| Some((name.clone(), read(name, value)?))).collect()
}

fn input(value: &Dynamic) -> Option<Input> {
    Some(match value {
        Value::Null => return None,
        Value::Unknown => Input::Unknown,
        Value::Value(Known::Bool(flag)) => Input::Text(flag.to_string()),
        Value::Value(Known::Int(number)) => Input::Text(number.to_string()),
        Value::Value(Known::Float(number)) => Input::Text(number.to_string()),
        Value::Value(Known::Text(text)) => Input::Text(text.clone()),
        Value::Value(Known::List(items)) => Input::List(items.iter().filter_map(input).collect()),
        Value::Value(Known::Map(entries)) => Input::Map(members(entries, &[])),
    })
}

pub fn known(value: impl Into<Known>) -> Dynamic {
    Value::Value(value.into())
}

pub fn optional(value: Option<impl Into<Known>>) -> Dynamic {
    value.map_or(Value::Null, known)
}

pub fn list<T: Into<Known>>(items: impl IntoIterator<Item = T>) -> Dynamic {
    known(items.into_iter().map(known).collect::<Vec<_>>())
}

pub fn map<K: Into<String>, V: Into<Known>>(entries: impl IntoIterator<Item = (K, V)>) -> Dynamic {
    known(entries.into_iter().map(|(name, value)| (name.into(), known(value))).collect::<Object>())
}

pub fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Dynamic)>) -> Object {
    entries.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// A string attribute that is known and not blank.
pub fn text<'a>(object: &'a Object, name: &str) -> Option<&'a str> {
    match object.get(name)? {
        Value::Value(Known::Text(text)) => Some(text.trim()).filter(|text| !text.is_empty()),
        _ => None,
    }
}
