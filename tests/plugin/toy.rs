//! A provider whose one resource misbehaves on request, and which records what the plugin hands it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::json;
use terraform_provider_dataflow::plugin::schema::AttributeConstraint::{self, Computed, Optional, Required};
use terraform_provider_dataflow::plugin::schema::*;
use terraform_provider_dataflow::plugin::value::{Dynamic, Known, Object, Value};
use terraform_provider_dataflow::plugin::*;
use tokio_util::sync::CancellationToken;

macro_rules! map {
    ($($name:literal => $value:expr),* $(,)?) => { HashMap::from([$(($name.to_owned(), $value)),*]) };
}

#[derive(Clone, Default)]
pub struct Toy {
    pub stop: CancellationToken,
    /// Such as `update panics`: an operation, and what it does instead of succeeding.
    fault: Arc<Mutex<&'static str>>,
    events: Arc<Mutex<Vec<String>>>,
}

pub fn object(json: serde_json::Value) -> Object {
    serde_json::from_value(json).unwrap()
}

impl Toy {
    pub fn set_fault(&self, fault: &'static str) {
        *self.fault.lock().unwrap() = fault;
    }

    pub fn events(&self) -> Vec<String> {
        self.events.lock().unwrap().clone()
    }

    fn record(&self, event: String) {
        self.events.lock().unwrap().push(event);
    }

    async fn perform(&self, operation: &str, diags: &mut Diagnostics, mut state: Object) -> Option<Object> {
        let fault = *self.fault.lock().unwrap();
        match fault.strip_prefix(operation).unwrap_or_default().trim() {
            "panics" => panic!("a spring came loose"),
            "is silent" => return None,
            "finds nothing" => state.clear(),
            "half works" => {
                diags.root_error_short("Only half done");
                state.extend(object(json!({ "id": "half" })));
            }
            "waits" => {
                self.record("waiting".to_owned());
                let _ends = RecordOnDrop(self, "ended");
                self.stop.cancelled().await;
                diags.root_error_short("Interrupted");
            }
            _ => {}
        }
        Some(state)
    }
}

struct RecordOnDrop<'a>(&'a Toy, &'static str);

impl Drop for RecordOnDrop<'_> {
    fn drop(&mut self) {
        self.0.record(self.1.to_owned());
    }
}

fn attribute(attr_type: AttributeType, constraint: AttributeConstraint, description: &str) -> Attribute {
    Attribute { attr_type, constraint, description: Description::markdown(description), ..Attribute::default() }
}

fn block(description: &str, attributes: HashMap<String, Attribute>, blocks: HashMap<String, NestedBlock>) -> Block {
    Block { description: Description::markdown(description), attributes, blocks, ..Block::default() }
}

fn name_only(description: &str) -> Block {
    block(description, map! { "name" => attribute(AttributeType::String, Optional, "A name.") }, HashMap::new())
}

#[async_trait]
impl Provider for Toy {
    fn schema(&self) -> Schema {
        Schema { version: 0, block: name_only("Manages toys.\n\nNone of them is real.") }
    }

    async fn validate(&self, _: &mut Diagnostics, _: Object) {}

    async fn configure(&self, _: &mut Diagnostics, _: Object) {}

    fn resources(&self) -> Vec<ResourceType> {
        vec![ResourceType::new("toy_box", self.clone())]
    }

    fn data_sources(&self) -> Vec<DataSourceType> {
        vec![DataSourceType::new("toy_shelf", Shelf)]
    }

    fn functions(&self) -> Vec<Function> {
        let description = Description::markdown("Anything.");
        let schema = FunctionSchema {
            parameters: vec![Parameter { name: "value".to_owned(), description, ..Parameter::default() }],
            summary: "Returns its argument".to_owned(),
            ..FunctionSchema::default()
        };
        vec![Function { name: "echo", schema, call: echo }]
    }
}

fn echo(mut arguments: Vec<Dynamic>) -> Result<Dynamic, FunctionError> {
    match arguments.remove(0) {
        Value::Value(Known::Text(text)) if text == "panic" => panic!("a spring came loose"),
        Value::Value(Known::Text(text)) if text == "refuse" => {
            Err(FunctionError { text: "not that one".to_owned(), argument: Some(0) })
        }
        other => Ok(other),
    }
}

struct Shelf;

#[async_trait]
impl DataSource for Shelf {
    fn schema(&self) -> Schema {
        let boxes = AttributeType::AttributeList(map! {
            "name" => attribute(AttributeType::String, Computed, "Its name."),
            "weight" => attribute(AttributeType::Number, Computed, "Its weight."),
        });
        let attributes = map! { "boxes" => attribute(boxes, Computed, "Every box.") };
        Schema { version: 0, block: block("A shelf.", attributes, HashMap::new()) }
    }

    async fn validate(&self, _: &mut Diagnostics, _: Object) {}

    async fn read(&self, _: &mut Diagnostics, _: Object) -> Option<Object> {
        Some(object(json!({ "boxes": [{ "name": "red", "not_in_schema": 1 }] })))
    }
}

#[async_trait]
impl Resource for Toy {
    fn schema(&self) -> Schema {
        let attributes = map! {
            "id" => attribute(AttributeType::String, Computed, "Known after apply."),
            "name" => attribute(AttributeType::String, Required, "Changing it replaces the box.\n\nChoose well."),
            "note" => attribute(AttributeType::String, Optional, "Any text."),
            "numbers" => attribute(AttributeType::List(AttributeType::Number.into()), Optional, "Any numbers."),
            "tags" => attribute(AttributeType::Set(AttributeType::String.into()), Optional, "Any tags."),
            "secret" => Attribute { sensitive: true, ..attribute(AttributeType::String, Optional, "Never saved.") },
        };
        let lid =
            Block { blocks: map! { "hinge" => NestedBlock::Single(name_only("A hinge.")) }, ..name_only("A lid.") };
        let blocks = map! { "lid" => NestedBlock::Single(lid), "drawer" => NestedBlock::List(name_only("A drawer.")) };
        Schema { version: 1, block: block("A box.", attributes, blocks) }
    }

    async fn validate(&self, _: &mut Diagnostics, _: Object) {}

    async fn read(&self, diags: &mut Diagnostics, state: Object, private: Private) -> Option<(Object, Private)> {
        Some((self.perform("read", diags, state).await?, private))
    }

    async fn plan_create(&self, _: &mut Diagnostics, mut config: Object) -> Option<(Object, Private)> {
        config.insert("id".to_owned(), Value::Unknown);
        Some((config, Private::Null))
    }

    async fn plan_update(
        &self,
        _: &mut Diagnostics,
        prior: Object,
        mut config: Object,
        private: Private,
    ) -> Option<(Object, Private, Vec<AttributePath>)> {
        self.record(format!("same numbers: {}", prior["numbers"] == config["numbers"]));
        config.insert("id".to_owned(), prior["id"].clone());
        let replace = (prior["name"] != config["name"]).then(|| AttributePath::new("name"));
        Some((config, private, replace.into_iter().collect()))
    }

    async fn plan_destroy(&self, _: &mut Diagnostics, _: Object, saved: Private) -> Option<Private> {
        Some(json!({ "planned": saved }))
    }

    async fn create(
        &self,
        diags: &mut Diagnostics,
        mut planned: Object,
        config: Object,
        private: Private,
    ) -> Option<(Object, Private)> {
        self.record(format!("create with secret {:?} and private {private}", config["secret"]));
        planned.insert("secret".to_owned(), config["secret"].clone());
        let mut state = self.perform("create", diags, planned).await?;
        if diags.errors.is_empty() {
            state.extend(object(json!({ "id": "box-1" })));
        }
        Some((state, json!("receipt")))
    }

    async fn update(
        &self,
        diags: &mut Diagnostics,
        _: Object,
        planned: Object,
        _: Object,
        private: Private,
    ) -> Option<(Object, Private)> {
        Some((self.perform("update", diags, planned).await?, private))
    }

    async fn import(&self, _: &mut Diagnostics, name: String) -> Option<(Object, Private)> {
        Some((object(json!({ "id": "box-1", "name": name })), Private::Null))
    }

    fn write_only_attributes(&self) -> &'static [&'static str] {
        &["secret"]
    }

    fn upgrade_state(&self, _: &mut Diagnostics, _: i64, mut state: Object) -> Option<Object> {
        state.insert("name".to_owned(), state["title"].clone());
        Some(state)
    }

    fn move_state(&self, _: &mut Diagnostics, source_type: &str, _: i64, source: Object) -> Option<(Object, Private)> {
        Some((object(json!({ "id": source["id"], "name": source_type })), Private::Null))
    }

    async fn destroy(&self, diags: &mut Diagnostics, prior: Object, private: Private) -> Option<(Object, Private)> {
        self.record(format!("destroy with private {private}"));
        match self.perform("destroy", diags, prior.clone()).await {
            Some(_) if diags.errors.is_empty() => None,
            remaining => Some((remaining.unwrap_or(prior), private)),
        }
    }

    fn identity_schema(&self) -> &'static [IdentityAttribute] {
        &[IdentityAttribute { name: "name", description: "The box's name.", required_for_import: true }]
    }

    fn identity(&self, state: &Object) -> Option<Object> {
        Some(Object::from([("name".to_owned(), state["name"].clone())]))
    }

    async fn import_identity(&self, _: &mut Diagnostics, identity: Object) -> Option<(Object, Private)> {
        Some((object(json!({ "id": "box-1", "name": identity["name"] })), Private::Null))
    }

    fn generate_config(&self, mut state: Object) -> Object {
        state.extend(object(json!({ "note": "generated" })));
        state
    }

    fn list_schema(&self) -> Option<Schema> {
        Some(Schema { version: 0, block: name_only("Finds boxes.") })
    }

    async fn list(&self, _: &mut Diagnostics, config: Object, _: bool, _: usize) -> Vec<Listed> {
        let listed =
            |name| Listed { display_name: "A box".to_owned(), state: object(json!({ "id": "1", "name": name })) };
        vec![listed(json!(config["name"])), listed(json!("beyond-the-limit"))]
    }
}
