//! Puts tf-provider's schemas on the wire.

use std::collections::HashMap;

use tf_provider::schema::{
    Attribute, AttributeConstraint, AttributeType, Block, Description, FunctionSchema, NestedBlock, Parameter, Schema,
    StringKind, Type,
};

use super::proto::{self, Nesting};
use super::resource::IdentityAttribute;

pub fn schema(schema: &Schema, write_only: &[&str]) -> proto::Schema {
    let mut block = block(&schema.block);
    for attribute in &mut block.attributes {
        attribute.write_only = write_only.contains(&attribute.name.as_str());
    }
    proto::Schema { version: schema.version, block: Some(block) }
}

pub fn identity(attributes: &[IdentityAttribute]) -> proto::IdentitySchema {
    let attributes = attributes.iter().map(|attribute| proto::IdentityAttribute {
        name: attribute.name.to_owned(),
        r#type: Type::String.to_string().into_bytes(),
        required_for_import: attribute.required_for_import,
        optional_for_import: !attribute.required_for_import,
        description: attribute.description.to_owned(),
    });
    proto::IdentitySchema { version: 0, identity_attributes: attributes.collect() }
}

pub fn function(function: &FunctionSchema) -> proto::Function {
    proto::Function {
        parameters: function.parameters.iter().map(parameter).collect(),
        variadic_parameter: function.variadic.as_ref().map(parameter),
        r#return: Some(proto::FunctionReturn { r#type: function.return_type.to_string().into_bytes() }),
        summary: function.summary.clone(),
        description: function.description.content.clone(),
        description_kind: kind(&function.description),
        deprecation_message: function.deprecated.clone().unwrap_or_default(),
    }
}

/// The attributes inside a nested attribute, or `None` for any other type.
pub fn nested_attributes(attribute_type: &AttributeType) -> Option<(Nesting, &HashMap<String, Attribute>)> {
    match attribute_type {
        AttributeType::AttributeSingle(attributes) => Some((Nesting::Single, attributes)),
        AttributeType::AttributeList(attributes) => Some((Nesting::List, attributes)),
        AttributeType::AttributeSet(attributes) => Some((Nesting::Set, attributes)),
        AttributeType::AttributeMap(attributes) => Some((Nesting::Map, attributes)),
        _ => None,
    }
}

pub fn inner_block(nested: &NestedBlock) -> (Nesting, &Block) {
    match nested {
        NestedBlock::Single(block) => (Nesting::Single, block),
        NestedBlock::List(block) | NestedBlock::Optional(block) => (Nesting::List, block),
        NestedBlock::Set(block) => (Nesting::Set, block),
        NestedBlock::Map(block) => (Nesting::Map, block),
        NestedBlock::Group(block) => (Nesting::Group, block),
    }
}

fn block(block: &Block) -> proto::Block {
    proto::Block {
        version: block.version,
        attributes: block.attributes.iter().map(attribute).collect(),
        block_types: block.blocks.iter().map(nested_block).collect(),
        description: block.description.content.clone(),
        description_kind: kind(&block.description),
        deprecated: block.deprecated,
    }
}

/// No block has a minimum, so a `Single` one may be left out, and is null then.
fn nested_block((name, nested): (&String, &NestedBlock)) -> proto::NestedBlock {
    let (nesting, inner) = inner_block(nested);
    proto::NestedBlock {
        type_name: name.clone(),
        block: Some(block(inner)),
        nesting: nesting.into(),
        max_items: matches!(nested, NestedBlock::Optional(_)).into(),
    }
}

fn attribute((name, declared): (&String, &Attribute)) -> proto::Attribute {
    use AttributeConstraint::{Computed, Optional, OptionalComputed, Required};
    let nested_type = nested_attributes(&declared.attr_type).map(|(nesting, attributes)| proto::NestedType {
        attributes: attributes.iter().map(attribute).collect(),
        nesting: nesting.into(),
    });
    proto::Attribute {
        name: name.clone(),
        // The CLI rejects an attribute that has both.
        r#type: if nested_type.is_some() { Vec::new() } else { declared.attr_type.to_string().into_bytes() },
        nested_type,
        description: declared.description.content.clone(),
        description_kind: kind(&declared.description),
        required: declared.constraint == Required,
        optional: matches!(declared.constraint, Optional | OptionalComputed),
        computed: matches!(declared.constraint, Computed | OptionalComputed),
        sensitive: declared.sensitive,
        deprecated: declared.deprecated,
        write_only: false,
    }
}

fn parameter(parameter: &Parameter) -> proto::Parameter {
    proto::Parameter {
        name: parameter.name.clone(),
        r#type: parameter.param_type.to_string().into_bytes(),
        allow_null_value: parameter.allow_null,
        allow_unknown_values: parameter.allow_unknown,
        description: parameter.description.content.clone(),
        description_kind: kind(&parameter.description),
    }
}

fn kind(description: &Description) -> i32 {
    match description.kind {
        StringKind::Plain => proto::StringKind::Plain.into(),
        StringKind::Markdown => proto::StringKind::Markdown.into(),
    }
}
