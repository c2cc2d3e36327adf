//! Dataflow snapshots of a running job's state.

use std::fmt;
use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Location;
use crate::google::lenient::Lenient;
use crate::google::{Error, Google, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SnapshotRequest {
    /// `None` leaves the service's default of seven days.
    pub ttl: Option<Duration>,
    /// Also take snapshots of the job's Pub/Sub sources.
    pub snapshot_sources: bool,
    pub description: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    pub id: String,
    pub source_job_id: Option<String>,
    pub region: Option<String>,
    pub state: SnapshotState,
    pub create_time: Option<Timestamp>,
    pub ttl: Option<Duration>,
    pub description: Option<String>,
    pub disk_size_bytes: Option<u64>,
    pub sources: Vec<SourceSnapshot>,
}

/// A Pub/Sub snapshot taken together with a Dataflow one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceSnapshot {
    pub topic: Option<String>,
    pub snapshot: Option<String>,
    pub expire_time: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SnapshotState {
    #[default]
    Unknown,
    Pending,
    Running,
    Ready,
    Failed,
    Deleted,
}

impl SnapshotState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "UNKNOWN_SNAPSHOT_STATE",
            Self::Pending => "PENDING",
            Self::Running => "RUNNING",
            Self::Ready => "READY",
            Self::Failed => "FAILED",
            Self::Deleted => "DELETED",
        }
    }

    fn read(value: &Value) -> Self {
        let known = [Self::Pending, Self::Running, Self::Ready, Self::Failed, Self::Deleted];
        known.into_iter().find(|state| value == state.name()).unwrap_or_default()
    }
}

impl fmt::Display for SnapshotState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Snapshot {
    fn read(id: String, snapshot: &Value) -> Self {
        let source = |source: &Value| SourceSnapshot {
            topic: source["topicName"].text(),
            snapshot: source["snapshotName"].text(),
            expire_time: source["expireTime"].time(),
        };
        Self {
            id,
            source_job_id: snapshot["sourceJobId"].text(),
            region: snapshot["region"].text(),
            state: SnapshotState::read(&snapshot["state"]),
            create_time: snapshot["creationTime"].time(),
            ttl: snapshot["ttl"].duration(),
            description: snapshot["description"].text(),
            disk_size_bytes: snapshot["diskSizeBytes"].count(),
            sources: snapshot["pubsubMetadata"].items().iter().map(source).collect(),
        }
    }

    fn read_identified(snapshot: &Value) -> Option<Self> {
        Some(Self::read(snapshot["id"].text()?, snapshot))
    }
}

impl Google {
    /// Sent once, since the service picks the id. After an error that [`Error::may_have_acted`], list the job's snapshots.
    pub async fn create_snapshot(
        &self,
        location: &Location,
        job_id: &str,
        request: &SnapshotRequest,
    ) -> Result<Snapshot> {
        let mut body = json!({ "location": location.region, "snapshotSources": request.snapshot_sources });
        if let Some(ttl) = request.ttl {
            body["ttl"] = format!("{}s", ttl.as_secs()).into();
        }
        if let Some(description) = &request.description {
            body["description"] = json!(description);
        }
        let call = location.call(Method::POST, &["jobs", job_id])?.verb("snapshot").body(&body).once();
        let answer = self.json(&call.needs(&["dataflow.jobs.snapshot"])).await?;
        Snapshot::read_identified(&answer).ok_or_else(|| Error::unreadable("it names no snapshot"))
    }

    pub async fn get_snapshot(&self, location: &Location, id: &str) -> Result<Snapshot> {
        let call = location.call(Method::GET, &["snapshots", id])?.needs(&["dataflow.snapshots.get"]);
        Ok(Snapshot::read(id.to_owned(), &self.json(&call).await?))
    }

    pub async fn list_snapshots(&self, location: &Location, job_id: &str) -> Result<Vec<Snapshot>> {
        let call = location.call(Method::GET, &["jobs", job_id, "snapshots"])?.needs(&["dataflow.snapshots.list"]);
        self.list(&call, "snapshots", Snapshot::read_identified).await
    }

    pub async fn delete_snapshot(&self, location: &Location, id: &str) -> Result<()> {
        self.execute(&location.call(Method::DELETE, &["snapshots", id])?.needs(&["dataflow.snapshots.delete"])).await
    }
}
