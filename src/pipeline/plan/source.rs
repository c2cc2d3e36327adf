//! What the configured job and the running one read. `None` is a source that is neither stated nor inferred.

use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::settings::{PARAMETERS, Settings};
use crate::pipeline::job::source::{Source, infer, is_telling, parameter};
use crate::pipeline::state::record::{Record, Trust};

pub fn of_spec(spec: &Spec) -> Option<Source> {
    spec.controls.source.or(inferred(&spec.settings))
}

pub fn of_job(record: &Record, spec: &Spec) -> Option<Source> {
    of_earlier(&record.running_settings(), spec)
}

/// `rollout.source` describes the configured job. It holds for an earlier one unless their parameters tell them apart.
pub fn of_earlier(settings: &Settings, spec: &Spec) -> Option<Source> {
    match inferred(settings) {
        Some(source) if Some(source) != inferred(&spec.settings) => Some(source),
        source => spec.controls.source.or(source),
    }
}

fn inferred(settings: &Settings) -> Option<Source> {
    infer(settings).map(|clue| clue.source)
}

/// Where a job that inherits nothing begins to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beginning {
    /// The source itself knows what has been read.
    WhereLeft,
    /// Records from before its workers start are skipped.
    Now,
    /// Records from before its launch are skipped.
    Launch,
    /// Every record that the source still has is read.
    Earliest,
    /// A time in the configuration, which may be before or after the last record that was read.
    StatedTime,
}

/// What one job reads, in enough detail to tell whether another carries on from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    pub source: Option<Source>,
    /// The subscription, topic or change stream, if a parameter names it.
    stream: Option<String>,
    consumer_group: Option<String>,
    /// Where it begins if the source has kept no place for it.
    reset: Beginning,
}

impl Reading {
    pub fn of_spec(spec: &Spec) -> Self {
        Self::new(&spec.settings, of_spec(spec))
    }

    /// A job whose parameters were never recorded is taken to read what `spec` does.
    pub fn of_job(record: &Record, spec: &Spec) -> Self {
        let settings = record.running_settings();
        let is_known = record.trust == Trust::Exact && !record.deployed.0.is_empty();
        match is_known || inferred(&settings).is_some() {
            true => Self::new(&settings, of_earlier(&settings, spec)),
            false => Self::of_spec(spec),
        }
    }

    fn new(settings: &Settings, source: Option<Source>) -> Self {
        let value = |name| parameter(settings, name);
        let reset = match source {
            Some(Source::PubsubSubscription | Source::Other) | None => Beginning::WhereLeft,
            Some(Source::Kafka | Source::KafkaCommitted)
                if value("kafkaReadOffset").is_some_and(|offset| offset.eq_ignore_ascii_case("earliest")) =>
            {
                Beginning::Earliest
            }
            Some(Source::SpannerChangeStream) if value("startTimestamp").is_some() => Beginning::StatedTime,
            Some(Source::SpannerChangeStream) => Beginning::Launch,
            Some(Source::PubsubTopic | Source::Kafka | Source::KafkaCommitted) => Beginning::Now,
        };
        let consumer_group = value("consumerGroupId").map(str::to_owned);
        Self { source, stream: infer(settings).map(|clue| clue.value.to_owned()), consumer_group, reset }
    }

    pub fn shares_stream_with(&self, other: &Self) -> bool {
        let is_short_for = |short: &str, path: &str| path.rsplit('/').next() == Some(short);
        match (&self.stream, &other.stream) {
            (Some(ours), Some(theirs)) => ours == theirs || is_short_for(ours, theirs) || is_short_for(theirs, ours),
            (ours, theirs) => ours == theirs,
        }
    }

    /// Where this job begins when it follows `old` without its state.
    pub fn beginning_after(&self, old: &Self) -> Beginning {
        let both_commit = [self, old].iter().all(|it| it.source == Some(Source::KafkaCommitted));
        if both_commit && self.consumer_group == old.consumer_group { Beginning::WhereLeft } else { self.reset }
    }
}

/// Whether a value that is not known until apply may change what the configured job reads.
pub fn is_unsettled(spec: &Spec) -> bool {
    spec.may_hide_aliases()
        || spec
            .unknown
            .iter()
            .any(|key| key.split_once('.').is_some_and(|(of, name)| of == PARAMETERS && is_telling(name)))
}
