//! What has moved each subscription in its topic's stream. It outlives the subscriptions and snapshots themselves.

use std::collections::HashMap;

use serde_json::Value;

use crate::emulator::Time;
use crate::emulator::clock::protobuf_seconds;

pub enum Move {
    Subscribe {
        subscription: String,
        from: Time,
    },
    Snapshot {
        snapshot: String,
        subscription: String,
    },
    SeekToSnapshot {
        subscription: String,
        snapshot: String,
    },
    /// `retained_since` is the age limit of acknowledged messages, if any were kept.
    SeekToTime {
        subscription: String,
        time: Time,
        retained_since: Option<Time>,
    },
}

#[derive(Default)]
pub struct History {
    subscriptions: HashMap<String, Settings>,
    /// By topic, oldest first.
    moves: HashMap<String, Vec<(Time, Move)>>,
}

/// Durations are in seconds.
struct Settings {
    topic: String,
    first_message: Time,
    retention: f64,
    retains_acknowledged: bool,
    topic_retention: Option<f64>,
}

fn retention(resource: &Value) -> Option<f64> {
    resource["messageRetentionDuration"].as_str().and_then(protobuf_seconds)
}

impl History {
    /// `backlog_since` is `None` for a subscription that exists, and keeps its place.
    pub fn subscribe(&mut self, name: &str, resource: &Value, topic: &Value, backlog_since: Option<Time>, now: Time) {
        let earlier = self.subscriptions.get(name).map(|settings| settings.first_message);
        let settings = Settings {
            topic: resource["topic"].as_str().unwrap_or_default().to_owned(),
            first_message: backlog_since.or(earlier).unwrap_or(now),
            retention: retention(resource).unwrap_or(f64::INFINITY),
            retains_acknowledged: resource["retainAckedMessages"] == true,
            topic_retention: retention(topic),
        };
        self.subscriptions.insert(name.to_owned(), settings);
        if let Some(from) = backlog_since {
            self.note(name, Move::Subscribe { subscription: name.to_owned(), from }, now);
        }
    }

    pub fn note(&mut self, subscription: &str, change: Move, now: Time) {
        if let Some(settings) = self.subscriptions.get(subscription) {
            self.moves.entry(settings.topic.clone()).or_default().push((now, change));
        }
    }

    pub fn retained_since(&self, subscription: &str, now: Time) -> Option<Time> {
        let settings = self.subscriptions.get(subscription)?;
        let own = settings.retains_acknowledged.then(|| now.before(settings.retention).max(settings.first_message));
        own.into_iter().chain(settings.topic_retention.map(|seconds| now.before(seconds))).min()
    }

    /// How many seconds an unread message waits.
    pub fn backlog_retention(&self, subscription: &str) -> f64 {
        let longest = |settings: &Settings| settings.retention.max(settings.topic_retention.unwrap_or(0.0));
        self.subscriptions.get(subscription).map_or(f64::INFINITY, longest)
    }

    /// When one of the topic's subscriptions was first given a backlog.
    pub fn stated_backlog_at(&self, topic: &str) -> Option<Time> {
        let has_backlog =
            |(time, change): &&(Time, Move)| matches!(change, Move::Subscribe { from, .. } if from < time);
        self.moves_in(topic).iter().find(has_backlog).map(|(time, _)| *time)
    }

    pub fn topic_of(&self, subscription: &str) -> Option<&str> {
        self.subscriptions.get(subscription).map(|settings| settings.topic.as_str())
    }

    pub fn moves_in(&self, topic: &str) -> &[(Time, Move)] {
        self.moves.get(topic).map_or(&[], Vec::as_slice)
    }
}
