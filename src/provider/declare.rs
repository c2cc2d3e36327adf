//! Shorthand for schemas. Descriptions are Markdown, and become the reference pages.

use std::collections::HashMap;

use crate::plugin::schema::{Attribute, AttributeConstraint, AttributeType, Block, Description, NestedBlock};

pub use crate::plugin::schema::AttributeType::{Bool, Number, String as Text};

/// The resources' own blocks.
pub const BLOCKS: [&str; 2] = ["rollout", "timeouts"];
/// The blocks inside those.
pub const INNER_BLOCKS: [&str; 2] = ["replay", "health"];

pub type Declared = (&'static str, Attribute);

pub fn text_map() -> AttributeType {
    AttributeType::Map(Box::new(Text))
}

pub fn text_set() -> AttributeType {
    AttributeType::Set(Box::new(Text))
}

pub fn text_list() -> AttributeType {
    AttributeType::List(Box::new(Text))
}

pub fn required(name: &'static str, attr_type: AttributeType, description: &str) -> Declared {
    declare(name, attr_type, AttributeConstraint::Required, description)
}

pub fn optional(name: &'static str, attr_type: AttributeType, description: &str) -> Declared {
    declare(name, attr_type, AttributeConstraint::Optional, description)
}

/// Optional, and filled in when it is left out.
pub fn defaulted(name: &'static str, attr_type: AttributeType, description: &str) -> Declared {
    declare(name, attr_type, AttributeConstraint::OptionalComputed, description)
}

pub fn computed(name: &'static str, attr_type: AttributeType, description: &str) -> Declared {
    declare(name, attr_type, AttributeConstraint::Computed, description)
}

fn declare(name: &'static str, attr_type: AttributeType, constraint: AttributeConstraint, text: &str) -> Declared {
    (name, Attribute { attr_type, constraint, description: Description::markdown(text), ..Attribute::default() })
}

pub fn attributes(declared: impl IntoIterator<Item = Declared>) -> HashMap<String, Attribute> {
    declared.into_iter().map(|(name, attribute)| (name.to_owned(), attribute)).collect()
}

/// Each nested block may appear once. It is declared as a list, because the CLI takes a single block with an unknown
/// `for_each` to be present, and fails the apply if it turns out not to be.
pub fn block(
    description: &str,
    declared: impl IntoIterator<Item = Declared>,
    nested: impl IntoIterator<Item = (&'static str, Block)>,
) -> Block {
    Block {
        description: Description::markdown(description),
        attributes: attributes(declared),
        blocks: nested.into_iter().map(|(name, block)| (name.to_owned(), NestedBlock::Optional(block))).collect(),
        ..Block::default()
    }
}
