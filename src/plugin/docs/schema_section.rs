//! The "Schema" section of a page: arguments and attributes by group, then each nested schema.

use std::collections::{BTreeMap, HashMap};

use tf_provider::schema::{Attribute, AttributeConstraint, AttributeType, Block, NestedBlock};

use crate::plugin::describe::{inner_block, nested_attributes};

#[derive(Clone, Copy, PartialEq)]
enum Group {
    Required,
    Optional,
    ReadOnly,
}

const GROUPS: [(Group, &str); 3] =
    [(Group::Required, "Required"), (Group::Optional, "Optional"), (Group::ReadOnly, "Read-Only")];

/// An attribute or a block.
struct Entry<'a> {
    group: Group,
    /// The type, and then anything else that goes in the brackets after the name.
    notes: Vec<String>,
    description: &'a str,
    children: Entries<'a>,
}

type Entries<'a> = BTreeMap<&'a str, Entry<'a>>;

pub fn render(block: &Block, write_only: &[&str]) -> Vec<String> {
    let mut entries = block_entries(block);
    for (_, entry) in entries.iter_mut().filter(|(name, _)| write_only.contains(name)) {
        entry.notes.push("Write-only".to_owned());
    }
    let mut paragraphs = Vec::new();
    describe(&entries, &[], &mut paragraphs);
    paragraphs
}

/// Indents the later lines of `description`, which would otherwise end the list.
pub fn list_item(subject: &str, description: &str) -> String {
    let item = format!("- {subject} {}", description.trim()).replace('\n', "\n  ");
    item.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

fn describe(entries: &Entries, path: &[&str], paragraphs: &mut Vec<String>) {
    for (group, title) in GROUPS {
        let members = entries.iter().filter(|(_, entry)| entry.group == group);
        let items: Vec<String> = members.map(|(name, entry)| item(path, name, entry)).collect();
        if !items.is_empty() {
            paragraphs.push(if path.is_empty() { format!("### {title}") } else { format!("{title}:") });
            paragraphs.push(items.join("\n"));
        }
    }
    for (name, entry) in entries.iter().filter(|(_, entry)| !entry.children.is_empty()) {
        let inner = [path, &[name]].concat();
        paragraphs.push(format!("<a id=\"{}\"></a>", anchor(path, name)));
        paragraphs.push(format!("### Nested Schema for `{}`", inner.join(".")));
        describe(&entry.children, &inner, paragraphs);
    }
}

fn item(path: &[&str], name: &str, entry: &Entry) -> String {
    let label =
        if entry.children.is_empty() { format!("`{name}`") } else { format!("[`{name}`](#{})", anchor(path, name)) };
    list_item(&format!("{label} ({})", entry.notes.join(", ")), entry.description)
}

fn anchor(path: &[&str], name: &str) -> String {
    [&["nested"], path, &[name]].concat().join("--")
}

fn block_entries(block: &Block) -> Entries<'_> {
    let blocks = block.blocks.iter().map(|(name, nested)| {
        let (_, inner) = inner_block(nested);
        let kind = match nested {
            NestedBlock::Single(_) | NestedBlock::Group(_) | NestedBlock::Optional(_) => "Block",
            NestedBlock::List(_) => "Block List",
            NestedBlock::Set(_) => "Block Set",
            NestedBlock::Map(_) => "Block Map",
        };
        let entry = Entry {
            group: Group::Optional,
            notes: notes(kind.to_owned(), false, inner.deprecated),
            description: &inner.description.content,
            children: block_entries(inner),
        };
        (name.as_str(), entry)
    });
    attribute_entries(&block.attributes).into_iter().chain(blocks).collect()
}

fn attribute_entries(attributes: &HashMap<String, Attribute>) -> Entries<'_> {
    let entries = attributes.iter().map(|(name, attribute)| {
        let group = match attribute.constraint {
            AttributeConstraint::Required => Group::Required,
            AttributeConstraint::Optional | AttributeConstraint::OptionalComputed => Group::Optional,
            AttributeConstraint::Computed => Group::ReadOnly,
        };
        let entry = Entry {
            group,
            notes: notes(type_name(&attribute.attr_type), attribute.sensitive, attribute.deprecated),
            description: &attribute.description.content,
            children: type_entries(&attribute.attr_type, group),
        };
        (name.as_str(), entry)
    });
    entries.collect()
}

/// What is inside a type. The fields of a plain object have no descriptions, and share their attribute's group.
fn type_entries(attribute_type: &AttributeType, group: Group) -> Entries<'_> {
    match attribute_type {
        AttributeType::List(item) | AttributeType::Set(item) | AttributeType::Map(item) => type_entries(item, group),
        AttributeType::Object(fields) => {
            let entry = |field| Entry {
                group,
                notes: vec![type_name(field)],
                description: "",
                children: type_entries(field, group),
            };
            fields.iter().map(|(name, field)| (name.as_str(), entry(field))).collect()
        }
        other => nested_attributes(other).map(|(_, attributes)| attribute_entries(attributes)).unwrap_or_default(),
    }
}

fn notes(type_name: String, sensitive: bool, deprecated: bool) -> Vec<String> {
    let flags = [sensitive.then_some("Sensitive"), deprecated.then_some("Deprecated")];
    [type_name].into_iter().chain(flags.into_iter().flatten().map(str::to_owned)).collect()
}

fn type_name(attribute_type: &AttributeType) -> String {
    let name = match attribute_type {
        AttributeType::List(item) => return format!("List of {}", type_name(item)),
        AttributeType::Set(item) => return format!("Set of {}", type_name(item)),
        AttributeType::Map(item) => return format!("Map of {}", type_name(item)),
        AttributeType::String => "String",
        AttributeType::Number => "Number",
        AttributeType::Bool => "Boolean",
        AttributeType::Any => "Dynamic",
        AttributeType::Tuple(_) => "Tuple",
        AttributeType::Object(_) | AttributeType::AttributeSingle(_) => "Object",
        AttributeType::AttributeList(_) => "List of Object",
        AttributeType::AttributeSet(_) => "Set of Object",
        AttributeType::AttributeMap(_) => "Map of Object",
    };
    name.to_owned()
}
