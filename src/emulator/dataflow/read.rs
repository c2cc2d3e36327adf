//! The calls that read jobs, their messages and their metrics.

use serde_json::json;

use super::job::{ERROR, Job, Key, State};
use super::regions::Place;
use super::registry::Scope;
use super::view::View;
use crate::emulator::access::Meter;
use crate::emulator::alternatives::{FullerViews, ListFreshness, QueuedInRegionalList};
use crate::emulator::cloud::Cloud;
use crate::emulator::wire::{Answer, ApiError, Request, page_token, sparse};

const VIEWS: [&str; 4] = ["JOB_VIEW_UNKNOWN", "JOB_VIEW_SUMMARY", "JOB_VIEW_DESCRIPTION", "JOB_VIEW_ALL"];
const FILTERS: [&str; 4] = ["UNKNOWN", "ALL", "ACTIVE", "TERMINATED"];
/// From least to most important.
const IMPORTANCES: [&str; 6] = [
    "JOB_MESSAGE_IMPORTANCE_UNKNOWN",
    "JOB_MESSAGE_DEBUG",
    "JOB_MESSAGE_DETAILED",
    "JOB_MESSAGE_BASIC",
    "JOB_MESSAGE_WARNING",
    "JOB_MESSAGE_ERROR",
];

impl Cloud {
    fn accept_read(&mut self, permission: &str) -> Answer<()> {
        self.authorize(&[permission])?;
        self.charge(Meter::Monitoring)
    }

    pub(super) fn get_job(&mut self, request: &Request, place: Place, id: &str) -> Answer {
        self.accept_read("dataflow.jobs.get")?;
        let view = match request.query_enum("view", "google.dataflow.v1beta3.JobView", &VIEWS)? {
            Some("JOB_VIEW_ALL") => View::All,
            Some("JOB_VIEW_DESCRIPTION") => View::Description,
            _ => View::Summary,
        };
        let job = &self.jobs[self.jobs.locate(place, id)?];
        if view == View::All && job.failed_to_start() {
            let cause = job.messages.iter().rfind(|message| message.importance == ERROR);
            return Err(ApiError::precondition(format!("(HEX): {}", cause.map_or("", |message| &message.text))));
        }
        let flaky = view != View::Summary && self.config.alternatives.fuller_views == FullerViews::Flaky;
        if flaky && self.random.u8(..3) == 0 {
            return Err(ApiError::not_found(format!(
                "(HEX): Unable to read the graph of job {id}. Calling GetObjectMetadata failed: RPC::DEADLINE_EXCEEDED"
            )));
        }
        Ok(self.render(job, view))
    }

    /// With no region this is the aggregated list, which ignores `name`.
    pub(super) fn list_jobs(&mut self, request: &Request, project: &str, region: Option<&str>) -> Answer {
        self.accept_read("dataflow.jobs.list")?;
        let filter = request.query_enum("filter", "google.dataflow.v1beta3.ListJobsRequest.Filter", &FILTERS)?;
        let scope = match region.and(request.query("name")) {
            Some(name) => Scope::Named(name),
            None if filter == Some("ACTIVE") => Scope::Active,
            None => Scope::Known,
        };
        let late = self.config.alternatives.list_freshness == ListFreshness::Late;
        let listed_until = self.now.before(if late { self.config.durations.list_lag } else { 0.0 });
        let hides_queued = self.config.alternatives.queued_in_regional_list == QueuedInRegionalList::Missing;
        let is_listed = |job: &&Job| {
            let excluded = if job.ended().is_some() { "ACTIVE" } else { "TERMINATED" };
            let is_in = |region| region == job.region && !(hides_queued && job.state() == State::Queued);
            filter != Some(excluded) && job.created <= listed_until && region.is_none_or(is_in)
        };
        let mut rest =
            self.jobs.newest_first(project, scope, request.page_position()?.unwrap_or(Key::MAX)).filter(is_listed);
        let page: Vec<_> =
            rest.by_ref().take(request.page_size(100, 1000)?).map(|job| self.render(job, View::Listed)).collect();
        Ok(sparse(json!({ "jobs": page, "nextPageToken": rest.next().map(|job| page_token(job.key)) })))
    }

    pub(super) fn list_messages(&mut self, request: &Request, place: Place, id: &str) -> Answer {
        self.accept_read("dataflow.messages.list")?;
        let rank = |importance: &str| IMPORTANCES.iter().position(|known| *known == importance);
        let least =
            request.query_enum("minimumImportance", "google.dataflow.v1beta3.JobMessageImportance", &IMPORTANCES)?;
        let (start, end) = (request.query_time("startTime")?, request.query_time("endTime")?);
        let job = &self.jobs[self.jobs.locate(place, id)?];
        let mut rest =
            job.messages.iter().enumerate().skip(request.page_position()?.unwrap_or(0)).filter(|(_, message)| {
                rank(message.importance) >= least.and_then(rank)
                    && start.is_none_or(|start| start <= message.time)
                    && end.is_none_or(|end| message.time < end)
            });
        let page = rest.by_ref().take(request.page_size(100, 1000)?).map(|(position, message)| {
            json!({
                "id": (message.time.unix_micros() / 1000 + position as u64).to_string(),
                "time": message.time,
                "messageText": message.text,
                "messageImportance": message.importance,
            })
        });
        let page: Vec<_> = page.collect();
        Ok(sparse(
            json!({ "jobMessages": page, "nextPageToken": rest.next().map(|(position, _)| page_token(position)) }),
        ))
    }

    pub(super) fn get_metrics(&mut self, place: Place, id: &str) -> Answer {
        self.accept_read("dataflow.metrics.get")?;
        let job = &self.jobs[self.jobs.locate(place, id)?];
        let time = job.ended().unwrap_or(self.now);
        let metric = |name: &str, scalar: i64| {
            let name = json!({ "origin": "dataflow/v1b3", "name": name, "context": { "original_name": name } });
            json!({ "name": name, "scalar": scalar, "updateTime": time })
        };
        let mut metrics = Vec::new();
        if job.has_graph() && !job.traits.no_metrics {
            let worked = job.processing_since.map(|since| time.seconds_since(since));
            metrics.push(metric("TotalVcpuTime", worked.unwrap_or(0.0) as i64));
            if job.effective.streaming {
                const UNKNOWN: i64 = -1;
                let watermark = job.watermark_age(time).map_or(UNKNOWN, |age| time.before(age).unix_micros() as i64);
                metrics.push(metric("F0-windmill-data-watermark", watermark));
            }
        }
        Ok(sparse(json!({ "metricTime": self.now, "metrics": metrics })))
    }
}
