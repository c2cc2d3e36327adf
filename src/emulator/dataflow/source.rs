//! What a job reads, going by the parameters of Google's templates or by the template's `source` trait.

use std::collections::BTreeMap;

use super::job::Job;
use super::traits::{DeclaredSource, SourceKind};

const SUBSCRIPTION_PARAMETERS: [&str; 4] =
    ["inputSubscription", "input_subscription", "subscription", "gcsPubSubSubscription"];
const TOPIC_PARAMETERS: [&str; 5] = ["inputTopic", "input_topic", "topic", "inputTopics", "kafkaReadTopics"];
const BROKER_PARAMETERS: [&str; 2] = ["readBootstrapServers", "bootstrapServers"];
const CHANGE_STREAM_PARAMETERS: [&str; 2] = ["spannerChangeStreamName", "changeStreamName"];

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub kind: SourceKind,
    pub name: &'a str,
}

fn infer(parameters: &BTreeMap<String, String>) -> Option<Source<'_>> {
    let first = |names: &[&str]| names.iter().find_map(|name| parameters.get(*name).filter(|value| !value.is_empty()));
    let topic = first(&TOPIC_PARAMETERS);
    let commits = first(&["enableCommitOffsets"]).is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    let kafka_topic = first(&["readBootstrapServerAndTopic"]).or(first(&BROKER_PARAMETERS).and(topic));
    let candidates = [
        (SourceKind::SpannerChangeStream, first(&CHANGE_STREAM_PARAMETERS)),
        (if commits { SourceKind::KafkaCommitted } else { SourceKind::Kafka }, kafka_topic),
        (SourceKind::PubsubSubscription, first(&SUBSCRIPTION_PARAMETERS)),
        (SourceKind::PubsubTopic, topic.filter(|name| name.starts_with("projects/"))),
    ];
    candidates.into_iter().find_map(|(kind, name)| Some(Source { kind, name: name? }))
}

impl Job {
    pub fn source(&self) -> Option<Source<'_>> {
        let parameters = &self.effective.parameters;
        match &self.traits.source {
            _ if !self.effective.streaming => None,
            Some(DeclaredSource { kind, parameter }) => Some(Source { kind: *kind, name: parameters.get(parameter)? }),
            None => infer(parameters),
        }
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.effective.parameters.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn reads_change_stream(&self) -> bool {
        self.source().is_some_and(|source| source.kind == SourceKind::SpannerChangeStream)
    }

    /// Where a change stream's reader keeps its progress. Unless the launch names it, each job makes up a new one.
    pub fn metadata_table(&self) -> Option<String> {
        let made_up = || format!("Metadata_{}", &self.graph_hash()[..16]);
        self.reads_change_stream()
            .then(|| self.parameter("spannerMetadataTableName").map_or_else(made_up, str::to_owned))
    }
}
