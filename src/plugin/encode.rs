//! Writes values for the CLI, which rejects an object with a key more or less than its schema has.

use std::collections::{BTreeMap, HashMap};

use serde::{Serialize, Serializer};
use serde_json::json;
use tf_provider::schema::{Attribute, AttributeConstraint, AttributeType, Block, NestedBlock, Type};
use tf_provider::value::Value;

use super::proto;
use super::resource::Private;
use super::value::{Dynamic, Known, Object};

/// What a schema demands of a value's structure.
pub enum Shape {
    Scalar,
    /// The value travels with its type.
    Any,
    AlwaysNull,
    List(Box<Shape>),
    Map(Box<Shape>),
    Tuple(Vec<Shape>),
    Object(BTreeMap<String, Shape>),
    /// Repeated blocks and groups are empty when absent, never null.
    NeverNull(Box<Shape>),
}

/// Which attributes of a block keep their values.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    All,
    /// Those that a configuration may set.
    Arguments,
}

impl Shape {
    pub fn of_block(block: &Block, keep: Keep, write_only: &[&str]) -> Self {
        let mut fields = attribute_shapes(&block.attributes, keep);
        fields.extend(block.blocks.iter().map(|(name, nested)| (name.clone(), Self::of_nested_block(nested, keep))));
        for name in write_only {
            fields.entry((*name).to_owned()).and_modify(|shape| *shape = Self::AlwaysNull);
        }
        Self::Object(fields)
    }

    pub fn of_type(value_type: &Type) -> Self {
        match value_type {
            Type::String | Type::Number | Type::Bool => Self::Scalar,
            Type::Any => Self::Any,
            Type::List(item) | Type::Set(item) => Self::List(Self::of_type(item).into()),
            Type::Map(item) => Self::Map(Self::of_type(item).into()),
            Type::Tuple(items) => Self::Tuple(items.iter().map(Self::of_type).collect()),
            Type::Object(fields) => {
                Self::Object(fields.iter().map(|(name, field)| (name.clone(), Self::of_type(field))).collect())
            }
        }
    }

    fn of_nested_block(nested: &NestedBlock, keep: Keep) -> Self {
        let inner = |block| Self::of_block(block, keep, &[]);
        Self::NeverNull(Box::new(match nested {
            NestedBlock::Single(block) => return inner(block),
            NestedBlock::Group(block) => inner(block),
            NestedBlock::Map(block) => Self::Map(inner(block).into()),
            NestedBlock::List(block) | NestedBlock::Set(block) | NestedBlock::Optional(block) => {
                Self::List(inner(block).into())
            }
        }))
    }

    fn of_attribute_type(attribute_type: &AttributeType, keep: Keep) -> Self {
        let inner = |item| Self::of_attribute_type(item, keep);
        let nested = |attributes| Self::Object(attribute_shapes(attributes, keep));
        match attribute_type {
            AttributeType::String | AttributeType::Number | AttributeType::Bool => Self::Scalar,
            AttributeType::Any => Self::Any,
            AttributeType::List(item) | AttributeType::Set(item) => Self::List(inner(item).into()),
            AttributeType::Map(item) => Self::Map(inner(item).into()),
            AttributeType::Tuple(items) => Self::Tuple(items.iter().map(inner).collect()),
            AttributeType::Object(fields) => {
                Self::Object(fields.iter().map(|(name, field)| (name.clone(), inner(field))).collect())
            }
            AttributeType::AttributeSingle(attributes) => nested(attributes),
            AttributeType::AttributeMap(attributes) => Self::Map(nested(attributes).into()),
            AttributeType::AttributeList(attributes) | AttributeType::AttributeSet(attributes) => {
                Self::List(nested(attributes).into())
            }
        }
    }

    pub fn encode(&self, value: &Dynamic) -> proto::DynamicValue {
        let msgpack = rmp_serde::to_vec(&Fitted(self, value)).expect("every value has a MessagePack form");
        proto::DynamicValue { msgpack, json: Vec::new() }
    }

    pub fn encode_object(&self, object: Object) -> proto::DynamicValue {
        self.encode(&Value::Value(Known::Map(object)))
    }
}

pub fn null() -> proto::DynamicValue {
    Shape::AlwaysNull.encode(&Value::Null)
}

pub fn private(private: &Private) -> Vec<u8> {
    if private.is_null() { Vec::new() } else { private.to_string().into_bytes() }
}

fn attribute_shapes(attributes: &HashMap<String, Attribute>, keep: Keep) -> BTreeMap<String, Shape> {
    let shape = |attribute: &Attribute| match (keep, &attribute.constraint) {
        (Keep::Arguments, AttributeConstraint::Computed) => Shape::AlwaysNull,
        _ => Shape::of_attribute_type(&attribute.attr_type, keep),
    };
    attributes.iter().map(|(name, attribute)| (name.clone(), shape(attribute))).collect()
}

/// Serializes a value as its shape demands.
struct Fitted<'a>(&'a Shape, &'a Dynamic);

impl Serialize for Fitted<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(shape, value) = *self;
        match (shape, value) {
            (Shape::AlwaysNull, _) => out.serialize_unit(),
            (Shape::NeverNull(inner), Value::Null) => {
                let empty = match **inner {
                    Shape::List(_) => Known::List(Vec::new()),
                    _ => Known::Map(Object::new()),
                };
                Fitted(inner, &Value::Value(empty)).serialize(out)
            }
            (Shape::NeverNull(inner), _) => Fitted(inner, value).serialize(out),
            (Shape::Any, Value::Value(_)) => (TypeTag(value), value).serialize(out),
            (Shape::List(shape), Value::Value(Known::List(items))) => {
                out.collect_seq(items.iter().map(|item| Fitted(shape, item)))
            }
            (Shape::Tuple(shapes), Value::Value(Known::List(items))) => {
                out.collect_seq(shapes.iter().zip(items).map(|(shape, item)| Fitted(shape, item)))
            }
            (Shape::Map(shape), Value::Value(Known::Map(entries))) => {
                out.collect_map(entries.iter().map(|(key, item)| (key, Fitted(shape, item))))
            }
            (Shape::Object(fields), Value::Value(Known::Map(entries))) => out.collect_map(
                fields.iter().map(|(name, shape)| (name, Fitted(shape, entries.get(name).unwrap_or(&Value::Null)))),
            ),
            // A value of the wrong kind goes out as it is: the CLI's error then names the attribute.
            _ => value.serialize(out),
        }
    }
}

/// The type that a value evidently has.
struct TypeTag<'a>(&'a Dynamic);

impl Serialize for TypeTag<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(evident_type(self.0).to_string().as_bytes())
    }
}

fn evident_type(value: &Dynamic) -> serde_json::Value {
    match value {
        Value::Null | Value::Unknown => json!("dynamic"),
        Value::Value(Known::Bool(_)) => json!("bool"),
        Value::Value(Known::Int(_) | Known::Float(_)) => json!("number"),
        Value::Value(Known::Text(_)) => json!("string"),
        Value::Value(Known::List(items)) => json!(["tuple", items.iter().map(evident_type).collect::<Vec<_>>()]),
        Value::Value(Known::Map(entries)) => {
            json!(["object", entries.iter().map(|(key, item)| (key, evident_type(item))).collect::<BTreeMap<_, _>>()])
        }
    }
}
