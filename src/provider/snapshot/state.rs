//! A snapshot's arguments and attributes.

use std::time::Duration;

use crate::google::{Location, Snapshot, SnapshotRequest, SourceSnapshot};
use crate::pipeline::config::controls::{snapshot_ttl, timeout};
use crate::pipeline::values::duration::{HOUR, MINUTE, show};
use crate::pipeline::values::input::Reader;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::rejection::Rejection;
use crate::pipeline::values::time::{later, show_time};
use crate::pipeline::values::{forms, region};
use crate::plugin::value::{Object, Value};
use crate::provider::data::{id, require};
use crate::provider::values::{known, list, object, optional, text};

pub struct Arguments {
    pub job_id: Option<String>,
    pub project: Option<String>,
    pub region: Option<String>,
    pub request: SnapshotRequest,
    pub create_timeout: Duration,
}

impl Arguments {
    pub fn read(reader: &mut Reader) -> Self {
        require(reader, "job_id");
        delete_timeout(reader);
        Self {
            job_id: reader.parsed("job_id", id),
            project: reader.parsed("project", forms::project),
            region: reader.parsed("region", region::region),
            request: SnapshotRequest {
                ttl: reader.parsed("ttl", snapshot_ttl),
                snapshot_sources: reader.flag("snapshot_sources"),
                description: reader.text("description").map(str::to_owned),
            },
            create_timeout: timeout(reader, "create").unwrap_or(HOUR),
        }
    }
}

pub fn delete_timeout(reader: &mut Reader) -> Duration {
    timeout(reader, "delete").unwrap_or(10 * MINUTE)
}

/// Where a snapshot is. It is kept in `name`, because `project` and `region` stay as they were typed.
pub struct Address {
    pub location: Location,
    pub id: String,
}

impl Address {
    pub fn of(state: &Object) -> Result<Self, Problem> {
        Self::parse(text(state, "name").unwrap_or_default(), |_, _| Err(malformed("")))
    }

    /// `complete` fills in the project and region that `typed` leaves out.
    pub fn parse(
        typed: &str,
        complete: impl FnOnce(Option<String>, Option<String>) -> Result<Location, Problem>,
    ) -> Result<Self, Problem> {
        let invalid =
            |part: &'static str, text| move |why: Rejection| Problem { at: String::new(), ..why.at(part, text) };
        let project = |text| forms::project(text).map_err(invalid("project", text));
        let region = |text| region::region(text).map_err(invalid("region", text));
        let parts: Vec<&str> = typed.trim().trim_matches('/').split('/').collect();
        let (location, snapshot) = match parts[..] {
            ["projects", in_project, "locations", in_region, "snapshots", snapshot]
            | [in_project, in_region, snapshot] => {
                (Location { project: project(in_project)?, region: region(in_region)? }, snapshot)
            }
            [in_region, snapshot] => (complete(None, Some(region(in_region)?))?, snapshot),
            [snapshot] => (complete(None, None)?, snapshot),
            _ => return Err(malformed(typed)),
        };
        Ok(Self { location, id: id(snapshot).map_err(|_| malformed(typed))? })
    }

    pub fn name(&self) -> String {
        format!("projects/{}/locations/{}/snapshots/{}", self.location.project, self.location.region, self.id)
    }
}

fn malformed(typed: &str) -> Problem {
    Problem::error("", "Invalid snapshot id")
        .cause(format!("{typed:?} does not name a snapshot."))
        .fix("Write `ID`, `PROJECT/REGION/ID` or `projects/PROJECT/locations/REGION/snapshots/ID`.")
}

/// Every read-only attribute.
pub fn observed(address: &Address, snapshot: &Snapshot) -> Object {
    let source = |source: &SourceSnapshot| {
        object([
            ("name", optional(source.snapshot.as_deref())),
            ("topic", optional(source.topic.as_deref())),
            ("expire_time", optional(source.expire_time.map(show_time))),
        ])
    };
    let expiry = snapshot.create_time.zip(snapshot.ttl).map(|(created, ttl)| later(created, ttl));
    object([
        ("id", known(address.id.as_str())),
        ("name", known(address.name())),
        ("state", known(snapshot.state.name())),
        ("create_time", optional(snapshot.create_time.map(show_time))),
        ("expire_time", optional(expiry.map(show_time))),
        ("disk_size_bytes", optional(snapshot.disk_size_bytes.and_then(|size| i64::try_from(size).ok()))),
        ("pubsub_snapshots", list(snapshot.sources.iter().map(source))),
    ])
}

/// The whole state, with `planned` standing wherever it is known.
pub fn complete(planned: Object, address: &Address, snapshot: &Snapshot) -> Object {
    let mut state = observed(address, snapshot);
    state.extend(object([
        ("job_id", optional(snapshot.source_job_id.as_deref())),
        ("project", known(address.location.project.as_str())),
        ("region", known(address.location.region.as_str())),
        ("ttl", optional(snapshot.ttl.map(show))),
        ("description", optional(snapshot.description.as_deref())),
        ("snapshot_sources", known(!snapshot.sources.is_empty())),
    ]));
    state.extend(planned.into_iter().filter(|(_, value)| *value != Value::Unknown));
    state
}
