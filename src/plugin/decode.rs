//! Reads the values that the CLI sends: MessagePack in most calls, JSON for saved state.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use tf_provider::Diagnostics;
use tf_provider::value::Value;

use super::proto;
use super::resource::Private;
use super::value::{Dynamic, Known, Object};

/// Far deeper than any schema, and far shallower than the stack.
const MAX_DEPTH: usize = 64;

pub fn value(wire: &proto::DynamicValue) -> Result<Dynamic, String> {
    if wire.msgpack.is_empty() {
        return from_json(&wire.json);
    }
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(&wire.msgpack);
    deserializer.set_max_depth(MAX_DEPTH);
    Packed::deserialize(&mut deserializer).and_then(Packed::into_value).map_err(|error| error.to_string())
}

/// A state or a configuration. One that is null comes back empty, which no real one is.
pub fn object(diags: &mut Diagnostics, wire: Option<&proto::DynamicValue>) -> Option<Object> {
    expect_object(diags, wire.map_or(Ok(Value::Null), value))
}

/// A state or an identity as the state file holds it, which may be of an older schema or another resource type.
pub fn saved(diags: &mut Diagnostics, raw: Option<&proto::RawState>) -> Option<Object> {
    match raw.filter(|raw| !raw.json.is_empty()) {
        Some(raw) => expect_object(diags, from_json(&raw.json)),
        None => {
            unreadable(diags, "the state is in the format of Terraform 0.11; refresh it with its own provider first")
        }
    }
}

pub fn private(diags: &mut Diagnostics, bytes: &[u8]) -> Option<Private> {
    if bytes.is_empty() {
        return Some(Private::Null);
    }
    match serde_json::from_slice(bytes) {
        Ok(private) => Some(private),
        Err(error) => unreadable(diags, &format!("the resource's private state is not JSON ({error})")),
    }
}

fn expect_object(diags: &mut Diagnostics, decoded: Result<Dynamic, String>) -> Option<Object> {
    match decoded {
        Ok(Value::Value(Known::Map(object))) => Some(object),
        Ok(Value::Null) => Some(Object::new()),
        Ok(_) => unreadable(diags, "it is not an object"),
        Err(reason) => unreadable(diags, &reason),
    }
}

fn unreadable<T>(diags: &mut Diagnostics, reason: &str) -> Option<T> {
    diags.root_error("Unreadable value", format!("The provider cannot read a value that the CLI sent: {reason}."));
    None
}

fn from_json(bytes: &[u8]) -> Result<Dynamic, String> {
    if bytes.is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_slice(bytes).and_then(|raw| json_value(raw, 0)).map_err(|error| error.to_string())
}

/// Works on raw JSON, because parsing a number as `f64` would round it, and the next plan would show a change.
fn json_value(raw: &RawValue, depth: usize) -> serde_json::Result<Dynamic> {
    if depth > MAX_DEPTH {
        return Err(Error::custom("depth limit exceeded"));
    }
    let text = raw.get();
    Ok(Value::Value(match text.as_bytes().first() {
        Some(b'n') => return Ok(Value::Null),
        Some(b't' | b'f') => Known::Bool(serde_json::from_str(text)?),
        Some(b'"') => Known::Text(serde_json::from_str(text)?),
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            Known::List(items.into_iter().map(|item| json_value(item, depth + 1)).collect::<Result<_, _>>()?)
        }
        Some(b'{') => {
            let entries: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
            let entries = entries.into_iter().map(|(key, item)| Ok((key, json_value(item, depth + 1)?)));
            Known::Map(entries.collect::<serde_json::Result<_>>()?)
        }
        _ => number(text),
    }))
}

/// Picks the variant that the CLI would for the same digits in a configuration, so that the two compare equal.
fn number(digits: &str) -> Known {
    /// No `f64` has more decimal places.
    const EXACT: usize = 1074;
    match (digits.parse::<i64>(), digits.parse::<f64>()) {
        (Ok(int), _) => Known::Int(int),
        (_, Ok(float)) if format!("{float:.EXACT$}").trim_end_matches('0') == digits => Known::Float(float),
        _ => Known::Text(digits.to_owned()),
    }
}

/// One MessagePack item, read in a single pass; `Value`'s own deserializer copies each level once per level above it.
enum Packed {
    Value(Dynamic),
    /// The first half of the `[type, value]` pair that stands where the schema allows any type.
    TypeTag,
}

impl Packed {
    fn known<E>(value: impl Into<Known>) -> Result<Self, E> {
        Ok(Self::Value(Value::Value(value.into())))
    }

    fn into_value<E: Error>(self) -> Result<Dynamic, E> {
        match self {
            Self::Value(value) => Ok(value),
            Self::TypeTag => Err(E::custom("found a type in place of a value")),
        }
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PackedVisitor)
    }
}

struct PackedVisitor;

impl<'de> Visitor<'de> for PackedVisitor {
    type Value = Packed;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a Terraform value")
    }

    fn visit_unit<E: Error>(self) -> Result<Packed, E> {
        Ok(Packed::Value(Value::Null))
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Packed, E> {
        Packed::known(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Packed, E> {
        Packed::known(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Packed, E> {
        i64::try_from(value).map_or_else(|_| Packed::known(value.to_string()), Packed::known)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Packed, E> {
        Packed::known(value)
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Packed, E> {
        Packed::known(value)
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Packed, E> {
        // rmp-serde also hands over a malformed string as bytes.
        std::str::from_utf8(bytes).map(|_| Packed::TypeTag).map_err(|_| E::custom("a string is not valid UTF-8"))
    }

    /// Every extension type is an unknown value. Its payload only narrows what the value may become.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, extension: D) -> Result<Packed, D::Error> {
        IgnoredAny::deserialize(extension)?;
        Ok(Packed::Value(Value::Unknown))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Packed, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element::<Packed>()? {
            if items.is_empty() && matches!(item, Packed::TypeTag) {
                return sequence.next_element()?.ok_or_else(|| Error::custom("found a type without its value"));
            }
            items.push(item.into_value()?);
        }
        Packed::known(items)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Packed, A::Error> {
        let mut entries = Object::new();
        while let Some((key, item)) = map.next_entry::<String, Packed>()? {
            entries.insert(key, item.into_value()?);
        }
        Packed::known(entries)
    }
}
