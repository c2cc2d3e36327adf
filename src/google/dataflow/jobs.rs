//! Calls on jobs that exist.

use std::collections::HashSet;
use std::ops::ControlFlow;

use http::Method;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::{Job, JobState, Location};
use crate::google::call::Call;
use crate::google::lenient::Lenient;
use crate::google::{Error, Google, Result, Service};

const JOBS_PER_PAGE: &str = "1000";
/// A job that fails on every element logs without end. The first messages hold the cause.
pub const MAX_MESSAGES: usize = 200;
const STARTUP_MESSAGE: &str = "All workers have finished the startup processes";
const MOST_MESSAGES_BEFORE_STARTUP: usize = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// State and labels. Only a 404 from this view means that the job is gone.
    Summary,
    /// Adds the environment and display data, and can fail for a live job.
    Description,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobFilter {
    All,
    Active,
    Terminated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopRequest {
    Drain,
    Cancel,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobMessage {
    pub time: Option<Timestamp>,
    pub text: String,
}

impl Google {
    pub async fn get_job(&self, location: &Location, id: &str, view: View) -> Result<Job> {
        let view = match view {
            View::Summary => "JOB_VIEW_SUMMARY",
            View::Description => "JOB_VIEW_DESCRIPTION",
        };
        let call = location.call(Method::GET, &["jobs", id])?.query("view", view).needs(&["dataflow.jobs.get"]);
        Ok(Job::read(id.to_owned(), &self.json(&call).await?))
    }

    /// Listed jobs have no labels, environment or requested state.
    pub async fn list_jobs(&self, location: &Location, filter: JobFilter, name: Option<&str>) -> Result<Vec<Job>> {
        let call = location.call(Method::GET, &["jobs"])?.optional_query("name", name);
        let mut jobs = self.collect_jobs(call, filter).await?;
        // How the service matches names is not documented.
        jobs.retain(|job| name.is_none_or(|name| job.name == name));
        Ok(jobs)
    }

    /// One job of any state, for where it really is.
    pub async fn any_job(&self, location: &Location) -> Result<Option<Job>> {
        let call = location.call(Method::GET, &["jobs"])?.query("filter", "ALL").query("pageSize", "1");
        let job = &self.json(&call.needs(&["dataflow.jobs.list"])).await?["jobs"][0];
        Ok(job["id"].text().map(|id| Job::read(id, job)))
    }

    pub async fn list_jobs_everywhere(&self, project: &str, filter: JobFilter) -> Result<Vec<Job>> {
        let call = Call::new(Service::Dataflow, Method::GET, &["projects", project, "jobs"])?.verb("aggregated");
        self.collect_jobs(call, filter).await
    }

    /// A queued job can be missing from its region's list, while the list of all regions has it.
    pub async fn queued_jobs(&self, location: &Location) -> Result<Vec<Job>> {
        let call =
            Call::new(Service::Dataflow, Method::GET, &["projects", &location.project, "jobs"])?.verb("aggregated");
        let mut jobs = self.collect_jobs(call.only_for_region(&location.region), JobFilter::Active).await?;
        jobs.retain(|job| job.state == JobState::Queued && job.location.as_ref() == Some(&location.region));
        Ok(jobs)
    }

    /// When the job logged that its workers had begun to work. `Workers have started successfully` is not that sign.
    pub async fn startup_time(&self, location: &Location, id: &str) -> Result<Option<Timestamp>> {
        let call = location
            .call(Method::GET, &["jobs", id, "messages"])?
            .query("minimumImportance", "JOB_MESSAGE_DETAILED")
            .needs(&["dataflow.messages.list"]);
        let (mut time, mut count) = (None, 0);
        self.visit_list(&call, "jobMessages", |message| {
            if message["messageText"].as_str().is_some_and(|text| text.starts_with(STARTUP_MESSAGE)) {
                time = message["time"].time();
            }
            count += 1;
            if time.is_none() && count < MOST_MESSAGES_BEFORE_STARTUP {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })
        .await?;
        Ok(time)
    }

    /// Asks the job to stop. The service accepts repeats, so this is retried.
    pub async fn request_state(&self, location: &Location, id: &str, request: StopRequest) -> Result<()> {
        let state = match request {
            StopRequest::Drain => JobState::Drained,
            StopRequest::Cancel => JobState::Cancelled,
        };
        let call = location.call(Method::PUT, &["jobs", id])?.body(&json!({ "requestedState": state.name() }));
        self.execute(&call.needs(&["dataflow.jobs.cancel"])).await
    }

    /// `mask` names fields of `runtimeUpdatableParams` in snake case, such as `max_num_workers`, and `values` is that
    /// object as sent, such as `{"maxNumWorkers": 5}`. A masked field without a value is reset.
    pub async fn update_in_flight(
        &self,
        location: &Location,
        id: &str,
        mask: &[&str],
        values: Map<String, Value>,
    ) -> Result<()> {
        if mask.is_empty() {
            return Err(Error::invalid("an in-flight update must name at least one setting"));
        }
        let mask: Vec<_> = mask.iter().map(|field| format!("runtime_updatable_params.{field}")).collect();
        let call = location
            .call(Method::PUT, &["jobs", id])?
            .query("updateMask", &mask.join(","))
            .body(&json!({ "runtimeUpdatableParams": values }))
            .needs(&["dataflow.jobs.updateContents"]);
        self.execute(&call).await
    }

    /// The first [`MAX_MESSAGES`] error messages from `since` on, oldest first. A full answer may lack newer ones.
    pub async fn error_messages(
        &self,
        location: &Location,
        id: &str,
        since: Option<Timestamp>,
    ) -> Result<Vec<JobMessage>> {
        let call = location
            .call(Method::GET, &["jobs", id, "messages"])?
            .query("minimumImportance", "JOB_MESSAGE_ERROR")
            .query("pageSize", &MAX_MESSAGES.to_string())
            .optional_query("startTime", since.map(|time| time.to_string()).as_deref())
            .needs(&["dataflow.messages.list"]);
        let mut messages = Vec::new();
        self.visit_list(&call, "jobMessages", |message| {
            let text = message["messageText"].text().unwrap_or_default();
            messages.push(JobMessage { time: message["time"].time(), text });
            if messages.len() < MAX_MESSAGES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
        .await?;
        Ok(messages)
    }

    /// How many error messages the job has logged, counting no further than `most`.
    pub async fn count_error_messages(&self, location: &Location, id: &str, most: u64) -> Result<u64> {
        let call = location
            .call(Method::GET, &["jobs", id, "messages"])?
            .query("minimumImportance", "JOB_MESSAGE_ERROR")
            .needs(&["dataflow.messages.list"]);
        let mut count = 0;
        self.visit_list(&call, "jobMessages", |_| {
            count += 1;
            if count < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
        .await?;
        Ok(count)
    }

    async fn collect_jobs(&self, call: Call, filter: JobFilter) -> Result<Vec<Job>> {
        let filter = match filter {
            JobFilter::All => "ALL",
            JobFilter::Active => "ACTIVE",
            JobFilter::Terminated => "TERMINATED",
        };
        let call = call.query("filter", filter).query("pageSize", JOBS_PER_PAGE).needs(&["dataflow.jobs.list"]);
        let mut jobs = self.list(&call, "jobs", |job| Some(Job::read(job["id"].text()?, job))).await?;
        // A launch between two pages can push a job onto both.
        let mut seen = HashSet::new();
        jobs.retain(|job| seen.insert(job.id.clone()));
        Ok(jobs)
    }
}
