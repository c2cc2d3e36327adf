//! Pub/Sub snapshots and seek. Every name is a full resource name, such as `projects/P/subscriptions/S`.

use std::collections::BTreeMap;
use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::call::Call;
use super::lenient::Lenient;
use super::{Error, Google, Result, Service};
use crate::pipeline::config::controls::SeekTarget;

const DEFAULT_RETENTION: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subscription {
    pub name: String,
    pub topic: Option<String>,
    pub retain_acked_messages: bool,
    pub message_retention: Option<Duration>,
    /// Set when the topic keeps messages, which allows a seek back without `retain_acked_messages`.
    pub topic_message_retention: Option<Duration>,
}

impl Subscription {
    /// How long an acknowledged message can be brought back by a seek to a time, if at all.
    pub fn replayable_for(&self) -> Option<Duration> {
        let own = self.retain_acked_messages.then(|| self.message_retention.unwrap_or(DEFAULT_RETENTION));
        own.max(self.topic_message_retention)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PubsubSnapshot {
    pub name: String,
    pub topic: Option<String>,
    pub expire_time: Option<Timestamp>,
    pub labels: BTreeMap<String, String>,
}

impl Google {
    pub async fn get_subscription(&self, name: &str) -> Result<Subscription> {
        let answer = self.json(&call(Method::GET, "subscriptions", name)?.needs(&["pubsub.subscriptions.get"])).await?;
        Ok(Subscription {
            name: name.to_owned(),
            topic: answer["topic"].text(),
            retain_acked_messages: answer["retainAckedMessages"] == true,
            message_retention: answer["messageRetentionDuration"].duration(),
            topic_message_retention: answer["topicMessageRetentionDuration"].duration(),
        })
    }

    /// Whether the caller has the permission on a subscription or a snapshot. Asking takes no permission.
    pub async fn has_pubsub_permission(&self, name: &str, permission: &str) -> Result<bool> {
        let collection = name.split('/').nth(2).unwrap_or_default();
        let call = call(Method::POST, collection, name)?.verb("testIamPermissions");
        let answer = self.json(&call.body(&json!({ "permissions": [permission] }))).await?;
        Ok(answer["permissions"].items().iter().any(|held| held == permission))
    }

    /// The name makes this safe to retry. A conflict that [`Error::may_have_acted`] may be with our own first attempt.
    pub async fn create_pubsub_snapshot(
        &self,
        name: &str,
        subscription: &str,
        labels: &BTreeMap<String, String>,
    ) -> Result<PubsubSnapshot> {
        let call = call(Method::PUT, "snapshots", name)?
            .body(&json!({ "subscription": subscription, "labels": labels }))
            .needs(&["pubsub.snapshots.create", "pubsub.subscriptions.consume"]);
        Ok(read_snapshot(name, &self.json(&call).await?))
    }

    pub async fn get_pubsub_snapshot(&self, name: &str) -> Result<PubsubSnapshot> {
        let call = call(Method::GET, "snapshots", name)?.needs(&["pubsub.snapshots.get"]);
        Ok(read_snapshot(name, &self.json(&call).await?))
    }

    pub async fn delete_pubsub_snapshot(&self, name: &str) -> Result<()> {
        self.execute(&call(Method::DELETE, "snapshots", name)?.needs(&["pubsub.snapshots.delete"])).await
    }

    /// Sent once: only the caller knows whether a job has begun to read the subscription since.
    pub async fn seek(&self, subscription: &str, target: &SeekTarget) -> Result<()> {
        let call = call(Method::POST, "subscriptions", subscription)?.verb("seek").once();
        let call = match target {
            SeekTarget::Snapshot(name) => call
                .body(&json!({ "snapshot": name }))
                .needs(&["pubsub.subscriptions.consume", "pubsub.snapshots.seek"]),
            SeekTarget::Time(time) => call.body(&json!({ "time": time })).needs(&["pubsub.subscriptions.consume"]),
        };
        self.execute(&call).await
    }
}

fn call(method: Method, collection: &str, name: &str) -> Result<Call> {
    let segments: Vec<_> = name.split('/').collect();
    match segments[..] {
        ["projects", _, kind, _] if kind == collection => Call::new(Service::Pubsub, method, &segments),
        _ => Err(Error::invalid(format!("{name:?} is not of the form projects/PROJECT/{collection}/NAME"))),
    }
}

fn read_snapshot(name: &str, answer: &Value) -> PubsubSnapshot {
    PubsubSnapshot {
        name: name.to_owned(),
        topic: answer["topic"].text(),
        expire_time: answer["expireTime"].time(),
        labels: answer["labels"].text_map(),
    }
}
