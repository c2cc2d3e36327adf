//! A configuration, a planned state or a state, shaped as Terraform holds it.

use std::sync::{Arc, LazyLock};

use serde_json::Value as Json;
use terraform_provider_dataflow::plugin::Resource;
use terraform_provider_dataflow::plugin::schema::{AttributeConstraint, AttributeType, Block, NestedBlock};
use terraform_provider_dataflow::plugin::value::{Dynamic, Known, Object, Value};
use terraform_provider_dataflow::provider::JobResource;

struct Shape {
    block: Block,
    write_only: &'static [&'static str],
    /// Every attribute, as null.
    empty: Object,
}

static SHAPE: LazyLock<Shape> = LazyLock::new(|| {
    let resource = JobResource::new(Arc::default());
    let block = resource.schema().block;
    Shape { empty: object(&block, &Json::Null), block, write_only: resource.write_only_attributes() }
});

/// Has every attribute and block of the schema. Clones share it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes(Arc<Object>);

impl Attributes {
    pub fn configured(block: &Json) -> Self {
        Self(object(&SHAPE.block, block).into())
    }

    /// What the provider returned, once it has been over the wire.
    pub fn received(mut given: Object) -> Self {
        for (name, unset) in &SHAPE.empty {
            match given.get_mut(name) {
                None => drop(given.insert(name.clone(), unset.clone())),
                Some(value) if value.is_null() || SHAPE.write_only.contains(&name.as_str()) => value.clone_from(unset),
                Some(value) => {
                    if let Value::Value(Known::Text(text)) = value
                        && SHAPE.block.attributes.get(name).is_some_and(|it| it.attr_type == AttributeType::Number)
                    {
                        *value = dynamic(&text.parse().unwrap());
                    }
                }
            }
        }
        Self(given.into())
    }

    pub fn object(&self) -> Object {
        Object::clone(&self.0)
    }

    /// What the plugin saves beside an error.
    pub fn with_unknowns_as_null(&self) -> Self {
        Self::received(self.object().into_iter().filter(|(_, value)| *value != Value::Unknown).collect())
    }

    /// `path` has dots between the names of blocks and keys.
    pub fn get(&self, path: &str) -> Option<&Known> {
        let mut names = path.split('.');
        let first = self.0.get(names.next()?)?.as_ref_option();
        names.try_fold(first?, |outer, name| {
            let outer = if let Known::List(blocks) = outer { blocks.first()?.as_ref_option()? } else { outer };
            if let Known::Map(entries) = outer { entries.get(name)?.as_ref_option() } else { None }
        })
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        if let Known::Text(text) = self.get(path)? { Some(text) } else { None }
    }

    pub fn is_true(&self, path: &str) -> bool {
        self.get(path) == Some(&Known::Bool(true))
    }

    pub fn job_id(&self) -> Option<&str> {
        self.text("job_id")
    }

    pub fn other_job_ids(&self) -> impl Iterator<Item = &str> {
        self.texts("other_job_ids")
    }

    pub fn texts(&self, path: &str) -> impl Iterator<Item = &str> {
        let items = if let Some(Known::List(items)) = self.get(path) { &items[..] } else { &[] };
        items.iter().filter_map(|it| if let Value::Value(Known::Text(text)) = it { Some(text.as_str()) } else { None })
    }

    pub fn tracks(&self, id: &str) -> bool {
        self.job_id() == Some(id) || self.other_job_ids().any(|other| other == id)
    }

    pub fn unknown(&self) -> Vec<&str> {
        self.0.iter().filter(|(_, value)| **value == Value::Unknown).map(|(name, _)| name.as_str()).collect()
    }

    /// The attributes that are known here, and differ in `later`.
    pub fn not_kept_by(&self, later: &Self) -> Vec<&str> {
        let is_broken =
            |(name, value): &(&String, &Dynamic)| **value != Value::Unknown && later.0.get(*name) != Some(value);
        self.0.iter().filter(is_broken).map(|(name, _)| name.as_str()).collect()
    }

    /// The same, without the attributes that no configuration can set.
    pub fn arguments_not_kept_by(&self, later: &Self) -> Vec<&str> {
        let is_output = |name: &str| {
            SHAPE.block.attributes.get(name).is_some_and(|it| it.constraint == AttributeConstraint::Computed)
        };
        self.not_kept_by(later).into_iter().filter(|name| !is_output(name)).collect()
    }
}

fn object(block: &Block, given: &Json) -> Object {
    let attributes = block.attributes.keys().map(|name| (name.clone(), dynamic(&given[name])));
    let blocks = block.blocks.iter().map(|(name, nested)| {
        let NestedBlock::Optional(inner) = nested else { return (name.clone(), Value::Value(Known::List(Vec::new()))) };
        let one = given[name].is_object().then(|| Value::Value(Known::Map(object(inner, &given[name]))));
        (name.clone(), Value::Value(Known::List(one.into_iter().collect())))
    });
    let object: Object = attributes.chain(blocks).collect();
    assert!(given.as_object().into_iter().flatten().all(|(name, _)| object.contains_key(name)), "{given} does not fit");
    object
}

fn dynamic(value: &Json) -> Dynamic {
    Value::Value(match value {
        Json::Null => return Value::Null,
        Json::Bool(flag) => Known::Bool(*flag),
        // Terraform sends a fraction such as 0.3 as text, because no float holds it exactly.
        Json::Number(number) => number.as_i64().map_or_else(|| Known::Text(number.to_string()), Known::Int),
        Json::String(text) => Known::Text(text.clone()),
        Json::Array(items) => Known::List(items.iter().map(dynamic).collect()),
        Json::Object(entries) => Known::Map(entries.iter().map(|(key, value)| (key.clone(), dynamic(value))).collect()),
    })
}

pub fn show(value: &Dynamic) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Unknown => "?".to_owned(),
        Value::Value(Known::Text(text)) => text.clone(),
        Value::Value(Known::List(items)) => items.iter().map(show).collect::<Vec<_>>().join(","),
        Value::Value(other) => format!("{other:?}"),
    }
}
