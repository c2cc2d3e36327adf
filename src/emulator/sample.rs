//! Small templates for tests, written in the real file formats.

use serde_json::{Value, json};

use super::dataflow::Sdk;
use super::wire::merge;
use super::{Emulator, Kind};

/// A streaming Java template with one stateful step, `Count`, that accepts any parameter. `fields` is a list.
#[derive(Clone, Debug)]
pub struct SampleTemplate {
    kind: Kind,
    sdk: Sdk,
    default_environment: Value,
    metadata: Value,
    traits: Value,
}

impl SampleTemplate {
    pub fn new(kind: Kind) -> Self {
        let metadata = json!({ "name": "Sample", "streaming": true, "supportsAtLeastOnce": true });
        let traits = json!({ "steps": ["Count"], "listParameters": ["fields"] });
        Self { kind, sdk: Sdk::Java, default_environment: Value::Null, metadata, traits }
    }

    pub fn flex() -> Self {
        Self::new(Kind::Flex)
    }

    pub fn classic() -> Self {
        Self::new(Kind::Classic)
    }

    pub fn python(self) -> Self {
        Self { sdk: Sdk::Python, ..self }
    }

    pub fn go(self) -> Self {
        Self { sdk: Sdk::Go, ..self }
    }

    /// A Flex spec's `defaultEnvironment`.
    pub fn default_environment(self, default_environment: Value) -> Self {
        Self { default_environment, ..self }
    }

    pub fn batch(self) -> Self {
        self.metadata(json!({ "streaming": false })).traits(json!({ "batch": true }))
    }

    /// Merges keys into the metadata. A null removes its key, and null itself removes the metadata.
    pub fn metadata(mut self, patch: Value) -> Self {
        merge(&mut self.metadata, &patch);
        self
    }

    /// Merges keys into the file's `emulator` object, which decides how the template's jobs behave.
    pub fn traits(mut self, patch: Value) -> Self {
        merge(&mut self.traits, &patch);
        self
    }

    fn content(&self) -> Value {
        match self.kind {
            Kind::Flex => super::wire::sparse(json!({
                "image": "example.invalid/pipelines/sample:1",
                "sdkInfo": { "language": self.sdk.language() },
                "defaultEnvironment": self.default_environment,
                "metadata": self.metadata,
                "emulator": self.traits,
            })),
            Kind::Classic => json!({
                "name": "sample-build",
                "type": if self.traits["batch"] == true { "JOB_TYPE_BATCH" } else { "JOB_TYPE_STREAMING" },
                "environment": { "userAgent": { "name": self.sdk.name() } },
                "steps": [{ "kind": "ParallelRead", "name": "s1" }],
                "emulator": self.traits,
            }),
        }
    }
}

impl Emulator {
    /// Stores a template at a `gs://` path, and a classic template's metadata beside it.
    pub fn put_template(&self, path: &str, template: &SampleTemplate) {
        self.put_object(path, template.content().to_string());
        let metadata_path = format!("{path}_metadata");
        if template.kind == Kind::Classic && !template.metadata.is_null() {
            self.put_object(&metadata_path, template.metadata.to_string());
        } else {
            self.delete_object(&metadata_path);
        }
    }
}
