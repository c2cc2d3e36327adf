//! The Dataflow v1b3 API.

mod admission;
mod agenda;
mod compatibility;
mod defaults;
mod display_data;
mod effective;
mod environment;
mod in_flight;
mod job;
mod labels;
mod launch;
mod launcher;
mod lifecycle;
mod options;
mod parameters;
mod read;
mod read_back;
mod regions;
mod registry;
mod replacement;
mod sdk;
mod snapshots;
mod stop;
mod template;
mod traits;
mod view;

use serde::Deserialize;
use serde_json::json;

pub(super) use agenda::Agenda;
pub use effective::Effective;
pub(super) use environment::check_labels;
pub(super) use in_flight::Overrides;
pub use in_flight::Scaling;
pub(super) use job::{Job, Key};
pub use job::{Message, State, Transition};
pub use launch::{Kind, Launch};
pub(super) use regions::Place;
pub(super) use registry::Registry;
pub(super) use replacement::is_policy;
pub(super) use sdk::Sdk;
pub(super) use snapshots::Snapshots;
pub(super) use stop::Stop;

use super::access::Meter;
use super::cloud::Cloud;
use super::wire::{Answer, ApiError, Object, Request};

/// The fields of a job that a PUT acts on. Clients may send the rest of the job too.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct JobUpdate {
    requested_state: Option<String>,
    runtime_updatable_params: Option<Overrides>,
    labels: Object,
}

impl Cloud {
    pub(super) fn serve_dataflow(&mut self, request: &Request, project: &str, path: &[&str]) -> Answer {
        let (location, path) = match path {
            ["locations", location, rest @ ..] => (*location, rest),
            _ => (regions::DEFAULT, path),
        };
        let region = self.region_reached(location);
        let place = Place { project, region };
        match (request.method.as_str(), path) {
            ("POST", ["flexTemplates:launch"]) => self.launch_flex(request, place),
            ("POST", ["templates:launch"]) => self.launch_classic(request, place),
            ("POST", ["templates"]) => self.create_from_classic(request, place),
            ("GET", ["templates:get"]) => self.get_template(request),
            ("GET", ["jobs"]) => self.list_jobs(request, project, Some(region)),
            ("GET", ["jobs:aggregated"]) => self.list_jobs(request, project, None),
            ("GET", ["jobs", id]) => self.get_job(request, place, id),
            ("PUT", ["jobs", id]) => self.update_job(request, place, id),
            ("GET", ["jobs", id, "messages"]) => self.list_messages(request, place, id),
            ("GET", ["jobs", id, "metrics"]) => self.get_metrics(place, id),
            ("POST", ["jobs", call]) => {
                let id = call.strip_suffix(":snapshot").ok_or_else(|| request.no_route())?;
                self.take_snapshot(request, place, id)
            }
            ("GET", ["jobs", id, "snapshots"]) => self.list_snapshots(place, Some(id)),
            ("GET", ["snapshots"]) => self.list_snapshots(place, request.query("jobId")),
            ("GET", ["snapshots", id]) => self.get_snapshot(place, id),
            ("DELETE", ["snapshots", id]) => self.delete_snapshot(place, id),
            _ => Err(request.no_route()),
        }
    }

    fn update_job(&mut self, request: &Request, place: Place, id: &str) -> Answer {
        let update: JobUpdate = request.message()?;
        self.charge(Meter::Updates)?;
        match (update.requested_state, request.query("updateMask")) {
            (Some(state), None) => {
                self.authorize(&["dataflow.jobs.cancel"])?;
                let forced = update.labels.get("force_cancel_job").is_some_and(|value| value == "true");
                let stop = Stop::requested(&state, forced)?;
                let key = self.jobs.locate(place, id).map_err(|_| stop::unknown_job(place.project))?;
                self.request_stop(key, stop)?;
            }
            (None, Some(mask)) => {
                self.authorize(&["dataflow.jobs.updateContents"])?;
                let key = self.jobs.locate(place, id)?;
                self.update_in_flight(key, mask, update.runtime_updatable_params.unwrap_or_default())?;
            }
            (Some(_), Some(_)) => {
                return Err(ApiError::invalid("(HEX): An update mask cannot be combined with a requested state."));
            }
            (None, None) => return Err(ApiError::invalid("(HEX): Set either a requested state or an update mask.")),
        }
        // The service says this of streaming jobs too.
        Ok(json!({ "type": "JOB_TYPE_BATCH" }))
    }
}
