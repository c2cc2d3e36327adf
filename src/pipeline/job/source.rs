//! What a job reads, going by the names and values of its parameters.

use super::settings::{PARAMETERS, PIPELINE_OPTIONS, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    PubsubSubscription,
    /// Each job makes a subscription of its own, which ends with it.
    PubsubTopic,
    /// No offsets are committed, so only the job knows how far it has read.
    Kafka,
    KafkaCommitted,
    SpannerChangeStream,
    /// Anything else that keeps unread records for the next job.
    Other,
}

impl Source {
    pub const ALL: [Self; 6] = [
        Self::PubsubSubscription,
        Self::PubsubTopic,
        Self::Kafka,
        Self::KafkaCommitted,
        Self::SpannerChangeStream,
        Self::Other,
    ];

    /// The value of `rollout.source`.
    pub fn name(self) -> &'static str {
        match self {
            Self::PubsubSubscription => "pubsub_subscription",
            Self::PubsubTopic => "pubsub_topic",
            Self::Kafka => "kafka",
            Self::KafkaCommitted => "kafka_committed",
            Self::SpannerChangeStream => "spanner_change_stream",
            Self::Other => "other",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|source| source.name() == name)
    }
}

/// The parameter that gives a source away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clue<'a> {
    pub source: Source,
    pub parameter: &'a str,
    pub value: &'a str,
}

/// Words in the name of a sink, or of the queue of records that failed.
const WRITING: [&str; 9] = ["output", "write", "sink", "dest", "target", "deadletter", "dlq", "error", "fail"];
const READING: [&str; 3] = ["input", "read", "source"];

/// `None` if no parameter says for sure. A topic whose name does not say that it is read may be a sink.
pub fn infer(settings: &Settings) -> Option<Clue<'_>> {
    let parameters = parameters(settings).filter(|(name, _)| is_telling(name));
    let parameters: Vec<(String, &str, &str)> = parameters.map(|(name, value)| (folded(name), name, value)).collect();
    let find = |source, fits: &dyn Fn(&str, &str) -> bool| {
        let (_, parameter, value) = parameters.iter().find(|(name, _, value)| fits(name, value))?;
        Some(Clue { source, parameter, value })
    };
    let commits = parameter(settings, "enableCommitOffsets").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    let kafka = if commits { Source::KafkaCommitted } else { Source::Kafka };
    let has_brokers = parameters.iter().any(|(name, ..)| name.contains("bootstrapserver"));
    let is_subscription = |name: &str, value: &str| {
        is_pubsub(value, "subscriptions") || name.ends_with("subscription") || name.ends_with("subscriptions")
    };
    let is_read_topic = |name: &str| name.contains("topic") && has_any(name, &READING);
    let is_kafka_topic = |name: &str, value: &str| {
        let is_plain = ["topic", "topics"].contains(&name);
        has_brokers && !is_pubsub(value, "topics") && (is_read_topic(name) || is_plain)
    };
    find(Source::SpannerChangeStream, &|name, _| ["spannerchangestreamname", "changestreamname"].contains(&name))
        .or_else(|| find(Source::PubsubSubscription, &is_subscription))
        .or_else(|| find(Source::PubsubTopic, &|name, value| has_any(name, &READING) && is_pubsub(value, "topics")))
        .or_else(|| find(kafka, &is_kafka_topic))
}

/// Whether a parameter of that name can say what a job reads, or from where in it. No other parameter counts.
pub fn is_telling(name: &str) -> bool {
    let name = folded(name);
    let words = ["subscription", "topic", "bootstrapserver", "changestreamname", "offset", "group", "starttimestamp"];
    !has_any(&name, &WRITING) && (has_any(&name, &words) || has_any(&name, &READING))
}

/// The value of a parameter or pipeline option, in Java's spelling or Python's. An empty one counts as unset.
pub fn parameter<'a>(settings: &'a Settings, name: &str) -> Option<&'a str> {
    let name = folded(name);
    parameters(settings).find_map(|(written, value)| (folded(written) == name).then_some(value))
}

fn parameters(settings: &Settings) -> impl Iterator<Item = (&str, &str)> {
    let options = settings.entries(PIPELINE_OPTIONS).filter_map(|(option, _)| option.split_once('='));
    let all = settings.entries(PARAMETERS).chain(options);
    all.map(|(name, value)| (name, value.trim())).filter(|(_, value)| !value.is_empty())
}

fn folded(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

fn has_any(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.contains(word))
}

fn is_pubsub(value: &str, collection: &str) -> bool {
    let path = value.trim_start_matches("//pubsub.googleapis.com/");
    matches!(path.split('/').collect::<Vec<_>>()[..], ["projects", _, kind, _, ..] if kind == collection)
}
