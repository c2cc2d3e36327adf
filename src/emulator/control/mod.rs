//! What a test can do that a client of Google cannot, as Rust methods. `api` offers the same over HTTP.

mod api;
mod outside;
mod report;
mod timeline;

use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};

pub use outside::{Act, OutsideLaunch};
pub use report::{JobReport, Violation};

use super::{Config, Emulator, Fault, LoggedRequest, Seek, Time};

impl Emulator {
    pub fn now(&self) -> Time {
        self.cloud().now
    }

    /// Moves the clock forward. Everything that falls due on the way happens at its own instant.
    pub fn advance(&self, duration: Duration) {
        self.cloud().clock.advance(duration.as_secs_f64());
    }

    pub fn set_time_scale(&self, scale: f64) {
        self.cloud().clock.set_scale(scale);
    }

    pub fn config(&self) -> Config {
        self.cloud().config.clone()
    }

    pub fn configure(&self, change: impl FnOnce(&mut Config)) {
        change(&mut self.cloud().config);
    }

    pub fn inject(&self, fault: Fault) {
        self.cloud().faults.push(fault);
    }

    /// The faults that have strikes left.
    pub fn faults(&self) -> Vec<Fault> {
        self.cloud().faults.clone()
    }

    pub fn clear_faults(&self) {
        self.cloud().faults.clear();
    }

    /// The requests to Google's APIs, oldest first.
    pub fn requests(&self) -> Vec<LoggedRequest> {
        self.cloud().requests.iter().cloned().collect()
    }

    /// Counts every request to Google's APIs, logged or not.
    pub fn request_count(&self) -> u64 {
        self.cloud().requests_received
    }

    pub fn clear_requests(&self) {
        self.cloud().requests.clear();
    }

    pub fn put_object(&self, path: &str, content: impl Into<Bytes>) {
        let cloud = &mut *self.cloud();
        cloud.storage.write(path, Some(content.into()), cloud.now);
    }

    /// Compresses the content, and stores it with `Content-Encoding: gzip`.
    pub fn put_gzipped_object(&self, path: &str, content: impl Into<Bytes>) {
        let cloud = &mut *self.cloud();
        cloud.storage.write_gzipped(path, content.into(), cloud.now);
    }

    pub fn delete_object(&self, path: &str) {
        let cloud = &mut *self.cloud();
        cloud.storage.write(path, None, cloud.now);
    }

    /// The `gs://` paths of the objects that are held in memory.
    pub fn objects(&self) -> Vec<String> {
        self.cloud().storage.written().map(|(key, _)| format!("gs://{key}")).collect()
    }

    pub fn topics_and_subscriptions(&self) -> Vec<String> {
        self.cloud().pubsub.topics_and_subscriptions()
    }

    /// Creates a subscription and its topic, both given by full name.
    pub fn put_subscription(&self, name: &str, topic: &str) {
        self.put_subscription_with_backlog(name, topic, Duration::ZERO);
    }

    /// The age of the oldest unacknowledged message shows in Monitoring, and shortens the life of snapshots.
    pub fn put_subscription_with_backlog(&self, name: &str, topic: &str, oldest_unacknowledged: Duration) {
        let cloud = &mut *self.cloud();
        cloud.pubsub.put_subscription(name, &json!({ "topic": topic }), oldest_unacknowledged.as_secs_f64(), cloud.now);
    }

    /// Creates or overwrites a subscription that retains acknowledged messages, so that it can seek back in time.
    pub fn put_retaining_subscription(&self, name: &str, topic: &str, retention: Duration) {
        let cloud = &mut *self.cloud();
        let retention = format!("{}s", retention.as_secs());
        let fields = json!({ "topic": topic, "retainAckedMessages": true, "messageRetentionDuration": retention });
        cloud.pubsub.put_subscription(name, &fields, 0.0, cloud.now);
    }

    /// The full names of the Pub/Sub snapshots that exist.
    pub fn pubsub_snapshots(&self) -> Vec<String> {
        let cloud = self.cloud();
        cloud.pubsub.live_snapshots(cloud.now).map(|snapshot| snapshot.name.clone()).collect()
    }

    /// The Dataflow snapshots that exist, as the API shows them.
    pub fn dataflow_snapshots(&self) -> Vec<Value> {
        self.cloud().all_snapshots()
    }

    pub fn seeks(&self) -> Vec<Seek> {
        self.cloud().pubsub.seeks.clone()
    }

    pub fn violations(&self) -> Vec<Violation> {
        self.cloud().violations.clone()
    }
}
