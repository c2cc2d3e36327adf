//! Pub/Sub's topics, subscriptions, snapshots and seek. No message can be published or pulled.

mod history;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cloud::Cloud;
use super::config::DAY;
use super::wire::{Answer, ApiError, Object, Request, merge, page_token, sparse};
use super::{Time, Violation};
use history::History;
pub(super) use history::Move;

const SNAPSHOT_LIFETIME: f64 = 7.0 * DAY;
const SHORTEST_SNAPSHOT_LIFETIME: f64 = 3600.0;
const DELETED_TOPIC: &str = "_deleted-topic_";
const TEST_PERMISSIONS: &str = ":testIamPermissions";

/// Each map is keyed by full resource name.
#[derive(Default)]
pub(super) struct PubSub {
    topics: BTreeMap<String, Value>,
    subscriptions: BTreeMap<String, Value>,
    snapshots: BTreeMap<String, Snapshot>,
    pub seeks: Vec<Seek>,
    pub history: History,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Snapshot {
    pub name: String,
    pub topic: String,
    pub expire_time: Time,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    labels: BTreeMap<String, String>,
}

/// A seek that Pub/Sub carried out.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Seek {
    pub time: Time,
    pub subscription: String,
    pub to_snapshot: Option<String>,
    pub to_time: Option<Time>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CreateSnapshotRequest {
    subscription: String,
    #[serde(default)]
    labels: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SeekRequest {
    snapshot: Option<String>,
    time: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct TestPermissionsRequest {
    permissions: Vec<String>,
}

fn short_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

fn missing(name: &str) -> ApiError {
    ApiError::not_found(format!("Resource not found (resource={}).", short_name(name)))
}

fn check_new(name: &str, exists: bool) -> Answer<()> {
    let id = short_name(name);
    let well_formed = (3..=255).contains(&id.len())
        && id.starts_with(|first: char| first.is_ascii_alphabetic())
        && !id.starts_with("goog")
        && id.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.~+%".contains(letter));
    if !well_formed {
        return Err(ApiError::invalid(format!("Invalid resource name given (name={name}).")));
    }
    if exists {
        return Err(ApiError::new(409, format!("Resource already exists in the project (resource={id}).")));
    }
    Ok(())
}

impl PubSub {
    /// Creates or overwrites a subscription, and its topic if that is missing.
    pub fn put_subscription(
        &mut self,
        name: &str,
        fields: &Value,
        oldest_unacknowledged_seconds: f64,
        now: Time,
    ) -> Value {
        let mut resource = json!({
            "ackDeadlineSeconds": 10,
            "expirationPolicy": { "ttl": "2678400s" },
            "messageRetentionDuration": "604800s",
            "pushConfig": {},
            "state": "ACTIVE",
        });
        merge(&mut resource, fields);
        // A policy with no ttl means never.
        if fields["expirationPolicy"].is_object() {
            resource["expirationPolicy"] = fields["expirationPolicy"].clone();
        }
        resource["name"] = name.into();
        let topic = resource["topic"].as_str().unwrap_or_default();
        let topic = self.topics.entry(topic.to_owned()).or_insert_with(|| json!({ "name": topic }));
        let is_placed = !self.subscriptions.contains_key(name) || oldest_unacknowledged_seconds > 0.0;
        let backlog_since = is_placed.then(|| now.before(oldest_unacknowledged_seconds));
        self.history.subscribe(name, &resource, topic, backlog_since, now);
        self.subscriptions.insert(name.to_owned(), resource.clone());
        resource
    }

    pub fn topics_and_subscriptions(&self) -> Vec<String> {
        self.topics.keys().chain(self.subscriptions.keys()).cloned().collect()
    }

    pub fn subscription_names(&self) -> impl Iterator<Item = &String> {
        self.subscriptions.keys()
    }

    fn subscription(&self, name: &str) -> Answer<&Value> {
        self.subscriptions.get(name).ok_or_else(|| missing(name))
    }

    fn snapshot(&self, name: &str, now: Time) -> Answer<&Snapshot> {
        self.snapshots.get(name).filter(|snapshot| snapshot.expire_time > now).ok_or_else(|| missing(name))
    }

    pub fn live_snapshots(&self, now: Time) -> impl Iterator<Item = &Snapshot> {
        self.snapshots.values().filter(move |snapshot| snapshot.expire_time > now)
    }

    fn delete_topic(&mut self, name: &str) -> Answer {
        self.topics.remove(name).ok_or_else(|| missing(name))?;
        for subscription in self.subscriptions.values_mut().filter(|subscription| subscription["topic"] == name) {
            subscription["topic"] = DELETED_TOPIC.into();
        }
        Ok(json!({}))
    }
}

impl Cloud {
    pub fn create_pubsub_snapshot(
        &mut self,
        name: &str,
        subscription: &str,
        labels: BTreeMap<String, String>,
    ) -> Answer<Snapshot> {
        let now = self.now;
        check_new(name, self.pubsub.snapshot(name, now).is_ok())?;
        let topic = self.pubsub.subscription(subscription)?["topic"].as_str().unwrap_or_default().to_owned();
        let backlog_age = self.backlog_ages(subscription, &[now]).pop().map_or(0, |(_, age)| age);
        let lifetime = SNAPSHOT_LIFETIME - backlog_age as f64;
        if lifetime < SHORTEST_SNAPSHOT_LIFETIME {
            return Err(ApiError::precondition(
                "The subscription's backlog is too old: the snapshot would expire in less than 1 hour.",
            ));
        }
        let snapshot = Snapshot { name: name.to_owned(), topic, expire_time: now.after(lifetime), labels };
        self.pubsub.snapshots.insert(name.to_owned(), snapshot.clone());
        let taken = Move::Snapshot { snapshot: name.to_owned(), subscription: subscription.to_owned() };
        self.pubsub.history.note(subscription, taken, now);
        Ok(snapshot)
    }

    pub fn serve_pubsub(&mut self, request: &Request, project: &str, path: &[&str]) -> Answer {
        let name = format!("projects/{project}/{}", path.join("/"));
        match (request.method.as_str(), path) {
            ("POST", [_, _]) if name.ends_with(TEST_PERMISSIONS) => {
                Ok(self.test_permissions(name.trim_end_matches(TEST_PERMISSIONS), request.message()?))
            }
            ("GET", ["topics", _]) => {
                self.authorize(&["pubsub.topics.get"])?;
                self.pubsub.topics.get(&name).cloned().ok_or_else(|| missing(&name))
            }
            ("PUT", ["topics", _]) => {
                self.authorize(&["pubsub.topics.create"])?;
                check_new(&name, self.pubsub.topics.contains_key(&name))?;
                let mut topic = Value::Object(request.message()?);
                topic["name"] = name.as_str().into();
                self.pubsub.topics.insert(name, topic.clone());
                Ok(topic)
            }
            ("DELETE", ["topics", _]) => {
                self.authorize(&["pubsub.topics.delete"])?;
                self.pubsub.delete_topic(&name)
            }
            ("GET", ["subscriptions", _]) => {
                self.authorize(&["pubsub.subscriptions.get"])?;
                let mut resource = self.pubsub.subscription(&name)?.clone();
                let topic = resource["topic"].as_str().and_then(|topic| self.pubsub.topics.get(topic));
                if let Some(retention) = topic.and_then(|topic| topic.get("messageRetentionDuration")) {
                    resource["topicMessageRetentionDuration"] = retention.clone();
                }
                Ok(resource)
            }
            ("PUT", ["subscriptions", _]) => self.create_subscription(&name, request.message()?),
            ("DELETE", ["subscriptions", _]) => {
                self.authorize(&["pubsub.subscriptions.delete"])?;
                self.pubsub.subscriptions.remove(&name).map(|_| json!({})).ok_or_else(|| missing(&name))
            }
            ("POST", ["subscriptions", _]) => {
                let subscription = name.strip_suffix(":seek").ok_or_else(|| request.no_route())?;
                self.seek(subscription, request.message()?)
            }
            ("GET", ["snapshots"]) => self.list_pubsub_snapshots(request, &format!("{name}/")),
            ("GET", ["snapshots", _]) => {
                self.authorize(&["pubsub.snapshots.get"])?;
                Ok(json!(self.pubsub.snapshot(&name, self.now)?))
            }
            ("PUT", ["snapshots", _]) => {
                self.authorize(&["pubsub.snapshots.create", "pubsub.subscriptions.consume"])?;
                let CreateSnapshotRequest { subscription, labels } = request.message()?;
                super::dataflow::check_labels(&labels)?;
                Ok(json!(self.create_pubsub_snapshot(&name, &subscription, labels)?))
            }
            ("DELETE", ["snapshots", _]) => {
                self.authorize(&["pubsub.snapshots.delete"])?;
                self.pubsub.snapshot(&name, self.now)?;
                self.pubsub.snapshots.remove(&name);
                Ok(json!({}))
            }
            _ => Err(request.no_route()),
        }
    }

    /// Nobody has any permission on a resource that does not exist.
    fn test_permissions(&self, name: &str, asked: TestPermissionsRequest) -> Value {
        let pubsub = &self.pubsub;
        let exists = pubsub.topics.contains_key(name)
            || pubsub.subscription(name).is_ok()
            || pubsub.snapshot(name, self.now).is_ok();
        let held: Vec<_> = asked.permissions.iter().filter(|permission| exists && self.allows(permission)).collect();
        sparse(json!({ "permissions": held }))
    }

    fn create_subscription(&mut self, name: &str, fields: Object) -> Answer {
        self.authorize(&["pubsub.subscriptions.create"])?;
        check_new(name, self.pubsub.subscriptions.contains_key(name))?;
        let topic = fields.get("topic").and_then(Value::as_str).unwrap_or_default();
        if !self.pubsub.topics.contains_key(topic) {
            return Err(missing(topic));
        }
        Ok(self.pubsub.put_subscription(name, &fields.into(), 0.0, self.now))
    }

    fn list_pubsub_snapshots(&self, request: &Request, prefix: &str) -> Answer {
        self.authorize(&["pubsub.snapshots.list"])?;
        let (start, size) = (request.page_position()?.unwrap_or(0), request.page_size(100, 1000)?);
        let mut rest = self.pubsub.live_snapshots(self.now).filter(|found| found.name.starts_with(prefix)).skip(start);
        let page: Vec<_> = rest.by_ref().take(size).collect();
        Ok(sparse(json!({ "snapshots": page, "nextPageToken": rest.next().map(|_| page_token(start + size)) })))
    }

    fn seek(&mut self, name: &str, target: SeekRequest) -> Answer {
        self.authorize(&["pubsub.subscriptions.consume"])?;
        let subscription = self.pubsub.subscription(name)?;
        let (to_time, change) = match (&target.snapshot, &target.time) {
            (Some(snapshot), None) => {
                self.authorize(&["pubsub.snapshots.seek"])?;
                if subscription["topic"] != self.pubsub.snapshot(snapshot, self.now)?.topic {
                    return Err(ApiError::precondition("The subscription's topic is not the snapshot's topic."));
                }
                (None, Move::SeekToSnapshot { subscription: name.to_owned(), snapshot: snapshot.clone() })
            }
            (None, Some(time)) => {
                let time =
                    Time::parse(time).ok_or_else(|| ApiError::bad_value("time", "google.protobuf.Timestamp", time))?;
                let retained_since = self.pubsub.history.retained_since(name, self.now);
                (Some(time), Move::SeekToTime { subscription: name.to_owned(), time, retained_since })
            }
            _ => return Err(ApiError::invalid("Exactly one of time and snapshot must be set.")),
        };
        self.pubsub.history.note(name, change, self.now);
        // Pub/Sub allows this, and it breaks the job's watermark and its exactly-once guarantee.
        for job in self.jobs.active().filter(|job| job.launch.parameters.values().any(|value| value == name)) {
            let message = format!("{name} was sought while job {} was {}", job.id, job.state().name());
            self.violations.push(Violation { time: self.now, job_id: job.id.clone(), message });
        }
        let subscription = name.to_owned();
        self.pubsub.seeks.push(Seek { time: self.now, subscription, to_snapshot: target.snapshot, to_time });
        Ok(json!({}))
    }
}
