//! Dataflow snapshots.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::job::{Job, State};
use super::regions::Place;
use crate::emulator::Time;
use crate::emulator::clock::protobuf_seconds;
use crate::emulator::cloud::Cloud;
use crate::emulator::config::DAY;
use crate::emulator::wire::{Answer, ApiError, Request, sparse};

#[derive(Default)]
pub struct Snapshots(BTreeMap<String, Snapshot>);

struct Snapshot {
    id: String,
    project: String,
    region: String,
    job_id: String,
    description: Option<String>,
    created: Time,
    finished: Time,
    failed: bool,
    ttl: f64,
    pubsub_metadata: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct SnapshotRequest {
    ttl: Option<String>,
    snapshot_sources: bool,
    description: Option<String>,
    #[serde(rename = "location")]
    _location: String,
}

impl Snapshots {
    pub fn abort_those_of(&mut self, job: &Job, now: Time) {
        if job.is_snapshotting(now) {
            for snapshot in self.0.values_mut().filter(|snapshot| snapshot.job_id == job.id && now < snapshot.finished)
            {
                (snapshot.failed, snapshot.finished) = (true, now);
            }
        }
    }
}

impl Snapshot {
    fn is_visible(&self, place: Place, now: Time) -> bool {
        self.project == place.project && self.region == place.region && now < self.created.after(self.ttl)
    }

    fn render(&self, now: Time) -> Value {
        let state = match now >= self.finished {
            true if self.failed => "FAILED",
            true => "READY",
            false if now.seconds_since(self.created) < self.finished.seconds_since(now) => "PENDING",
            false => "RUNNING",
        };
        sparse(json!({
            "id": self.id,
            "projectId": self.project,
            "region": self.region,
            "sourceJobId": self.job_id,
            "description": self.description,
            "creationTime": self.created,
            "ttl": format!("{}s", self.ttl),
            "state": state,
            "diskSizeBytes": (state == "READY").then_some("1048576"),
            "pubsubMetadata": self.pubsub_metadata,
        }))
    }
}

impl Cloud {
    pub(super) fn take_snapshot(&mut self, request: &Request, place: Place, job_id: &str) -> Answer {
        self.authorize(&["dataflow.jobs.snapshot"])?;
        let given: SnapshotRequest = request.message()?;
        let ttl = match given.ttl.as_deref().map(protobuf_seconds) {
            None | Some(Some(0.0)) => 7.0 * DAY,
            Some(Some(seconds)) if (0.0..=30.0 * DAY).contains(&seconds) => seconds,
            Some(_) => {
                return Err(ApiError::invalid("(HEX): The ttl must be seconds, such as 3600s, and at most 30 days."));
            }
        };
        let key = self.jobs.locate(place, job_id)?;
        let job = &self.jobs[key];
        let obstacles = [
            (job.state() != State::Running || !job.effective.streaming, "it is not a running streaming job"),
            (
                job.effective.text("workerRegion").is_some_and(|region| region != job.region),
                "its workers are in another region",
            ),
        ];
        if let Some((_, why)) = obstacles.iter().find(|(applies, _)| *applies) {
            return Err(ApiError::precondition(format!("(HEX): Cannot take a snapshot of job {job_id}: {why}.")));
        }
        if job.is_snapshotting(self.now) {
            return Err(
                self.not_yet(format!("Cannot take a snapshot of job {job_id}: another snapshot is in progress."))
            );
        }

        let id = self.new_id();
        let job = &mut self.jobs[key];
        let finished = self.now.after(self.config.durations.snapshot);
        job.snapshot_periods.push(self.now..finished);
        let sources: Vec<String> = job.launch.parameters.values().filter(|_| given.snapshot_sources).cloned().collect();
        let pubsub_metadata = sources.iter().enumerate().filter_map(|(position, subscription)| {
            let name = format!("projects/{}/snapshots/dataflow-{id}-{position}", place.project);
            let made = self.create_pubsub_snapshot(&name, subscription, BTreeMap::new()).ok()?;
            Some(json!({ "topicName": made.topic, "snapshotName": made.name, "expireTime": made.expire_time }))
        });
        let pubsub_metadata = pubsub_metadata.collect();
        let job = &self.jobs[key];
        let snapshot = Snapshot {
            pubsub_metadata,
            id: id.clone(),
            project: job.project.clone(),
            region: job.region.clone(),
            job_id: job.id.clone(),
            description: given.description.filter(|description| !description.is_empty()),
            created: self.now,
            finished,
            failed: job.traits.snapshots_fail,
            ttl,
        };
        Ok(self.snapshots.0.entry(id).or_insert(snapshot).render(self.now))
    }

    fn snapshot(&self, place: Place, id: &str) -> Answer<&Snapshot> {
        let snapshot = self.snapshots.0.get(id).filter(|snapshot| snapshot.is_visible(place, self.now));
        snapshot.ok_or_else(|| ApiError::not_found(format!("(HEX): Snapshot {id} was not found.")))
    }

    pub(super) fn get_snapshot(&self, place: Place, id: &str) -> Answer {
        self.authorize(&["dataflow.snapshots.get"])?;
        Ok(self.snapshot(place, id)?.render(self.now))
    }

    pub(super) fn delete_snapshot(&mut self, place: Place, id: &str) -> Answer {
        self.authorize(&["dataflow.snapshots.delete"])?;
        self.snapshot(place, id)?;
        self.snapshots.0.remove(id);
        Ok(json!({}))
    }

    pub(super) fn list_snapshots(&self, place: Place, job_id: Option<&str>) -> Answer {
        self.authorize(&["dataflow.snapshots.list"])?;
        let wanted = |snapshot: &&Snapshot| {
            snapshot.is_visible(place, self.now) && job_id.is_none_or(|id| id == snapshot.job_id)
        };
        let snapshots: Vec<_> = self.snapshots.0.values().filter(wanted).map(|found| found.render(self.now)).collect();
        Ok(sparse(json!({ "snapshots": snapshots })))
    }

    pub fn all_snapshots(&self) -> Vec<Value> {
        let live = self.snapshots.0.values().filter(|snapshot| self.now < snapshot.created.after(snapshot.ttl));
        live.map(|snapshot| snapshot.render(self.now)).collect()
    }
}
