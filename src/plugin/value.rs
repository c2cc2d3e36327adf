//! Terraform's values, without their types.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
pub use tf_provider::value::Value;

/// A value that may also be null, or unknown until apply.
pub type Dynamic = Value<Known>;

/// A state, a configuration, a block or a map.
pub type Object = BTreeMap<String, Dynamic>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Known {
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A string, or a number that neither `Int` nor `Float` holds exactly, such as `0.1`.
    Text(String),
    /// A list, a tuple or a set. A set is not deduplicated, because two unknown elements may turn out to differ.
    List(Vec<Dynamic>),
    /// A map or an object.
    Map(Object),
}

macro_rules! known_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Known {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

known_from!(&str => Text, String => Text, bool => Bool, i64 => Int, f64 => Float, Vec<Dynamic> => List, Object => Map);

/// Whether nothing in `value`, at any depth, is unknown.
pub fn is_wholly_known(value: &Dynamic) -> bool {
    match value {
        Value::Unknown => false,
        Value::Value(Known::List(items)) => items.iter().all(is_wholly_known),
        Value::Value(Known::Map(entries)) => entries.values().all(is_wholly_known),
        Value::Value(_) | Value::Null => true,
    }
}

pub(super) fn replace_unknown_with_null(value: &mut Dynamic) {
    match value {
        Value::Unknown => *value = Value::Null,
        Value::Value(Known::List(items)) => items.iter_mut().for_each(replace_unknown_with_null),
        Value::Value(Known::Map(entries)) => entries.values_mut().for_each(replace_unknown_with_null),
        Value::Value(_) | Value::Null => {}
    }
}
