//! `dataflow_template`: what a template in Cloud Storage says of itself.

use async_trait::async_trait;

use super::Question;
use crate::pipeline::config::template::{Metadata, Parameter};
use crate::pipeline::job::mode::Mode;
use crate::pipeline::values::forms::Form;
use crate::pipeline::values::input::Reader;
use crate::pipeline::values::problem::Problem;
use crate::plugin::schema::{AttributeType, Block};
use crate::plugin::value::Object;
use crate::provider::context::Context;
use crate::provider::declare::{Bool, Text, attributes, block, computed, required, text_list};
use crate::provider::values::{known, list, object, optional};
use crate::rollout::Result;
use crate::rollout::inspect::{self, Detected};

const DESCRIPTION: &str = "Reads a Flex or classic template from Cloud Storage: its kind, its parameters, its \
streaming modes and a hash of its content.

A Flex spec holds its own metadata, and a classic template's is the file `PATH_metadata`. What the metadata does not \
state is null. It needs `storage.objects.get`.";

pub struct Query {
    path: String,
}

#[async_trait]
impl Question for Query {
    const NAME: &'static str = "dataflow_template";

    fn block() -> Block {
        let parameter = attributes([
            computed("name", Text, "The parameter's name."),
            computed("help_text", Text, "What it means."),
            computed(
                "required",
                Bool,
                "Whether every launch must set it: it is not optional, and has no default or parent.",
            ),
            computed("default_value", Text, "Its default."),
            computed("regexes", text_list(), "The patterns that the template gives for its value."),
        ]);
        let declared = [
            required("path", Text, "The template's file, as `gs://BUCKET/PATH`."),
            computed("kind", Text, "`flex` or `classic`, as the file's content shows."),
            computed("name", Text, "The template's name."),
            computed("description", Text, "The template's description."),
            computed("sdk_language", Text, "A Flex template's language, such as `JAVA`."),
            computed("streaming", Bool, "Whether the template launches streaming jobs."),
            computed(
                "supported_modes",
                text_list(),
                "`exactly_once` unless the metadata rules it out, and `at_least_once` if the metadata offers it. \
                 Empty for a batch template.",
            ),
            computed("default_mode", Text, "The mode of a job whose launch chooses none. Null for a batch template."),
            computed(
                "parameters",
                AttributeType::AttributeList(parameter),
                "The parameters that the metadata declares, in its order. Empty if there is no metadata.",
            ),
            computed(
                "content_hash",
                Text,
                "A hash of the file, equal to the `template_hash` of a `dataflow_streaming_job` launched from it. An \
                 upload of the same bytes keeps it. It does not cover a Flex template's image or a classic one's metadata.",
            ),
        ];
        block(DESCRIPTION, declared, [])
    }

    fn parse(reader: &mut Reader) -> Self {
        super::require(reader, "path");
        Self { path: reader.parsed("path", |text| Form::Object.read(text)).flatten().unwrap_or_default() }
    }

    async fn answer(self, context: &Context) -> Result<(Object, Vec<Problem>)> {
        let Detected { kind, hash, metadata, warning } =
            inspect::detect(&mut context.cloud()?.reader(), &self.path).await?;
        let modes = supported_modes(&metadata);
        let default_mode = modes.first().map(|first| metadata.default_mode.unwrap_or(*first));
        let state = object([
            ("kind", known(kind.name())),
            ("name", optional(metadata.name)),
            ("description", optional(metadata.description)),
            ("sdk_language", optional(metadata.language)),
            ("streaming", optional(metadata.streaming)),
            ("supported_modes", list(modes.into_iter().map(Mode::name))),
            ("default_mode", optional(default_mode.map(Mode::name))),
            ("parameters", list(metadata.parameters.into_iter().map(parameter))),
            ("content_hash", optional(hash)),
        ]);
        Ok((state, Vec::from_iter(warning)))
    }
}

fn supported_modes(metadata: &Metadata) -> Vec<Mode> {
    let is_default = metadata.default_mode == Some(Mode::AtLeastOnce);
    let modes = [
        (Mode::ExactlyOnce, metadata.supports_exactly_once.unwrap_or(true)),
        (Mode::AtLeastOnce, metadata.supports_at_least_once.unwrap_or(is_default)),
    ];
    let may_stream = metadata.streaming != Some(false);
    modes.into_iter().filter_map(|(mode, is_supported)| (may_stream && is_supported).then_some(mode)).collect()
}

fn parameter(parameter: Parameter) -> Object {
    object([
        ("name", known(parameter.name)),
        ("help_text", optional(parameter.help)),
        ("required", known(parameter.required)),
        ("default_value", optional(parameter.default)),
        ("regexes", list(parameter.patterns)),
    ])
}
