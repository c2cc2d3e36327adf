//! The whole truth about a job, which the API shows only in part.

use serde::Serialize;

use crate::emulator::cloud::Cloud;
use crate::emulator::dataflow::Job;
use crate::emulator::{Effective, Emulator, Launch, Message, Scaling, State, Time, Transition};

/// Something that the services allow and that harms a pipeline.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Violation {
    pub time: Time,
    pub job_id: String,
    pub message: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobReport {
    pub id: String,
    pub name: String,
    pub project: String,
    pub region: String,
    pub state: State,
    /// `create`, `in_place`, `stop_and_replace`, `parallel_replace`, `validate` or `rejected`.
    pub role: &'static str,
    /// The job that this one was launched to update or replace, whether or not it did.
    pub target: Option<String>,
    pub launch: Launch,
    /// The template object's generation at launch.
    pub template_generation: Option<u64>,
    pub effective: Effective,
    pub scaling: Scaling,
    pub history: Vec<Transition>,
    pub processing_since: Option<Time>,
    pub messages: Vec<Message>,
    /// `drain` or `cancel`, for each stop request that was accepted from a client of the API.
    pub stop_requests: Vec<&'static str>,
    pub launched_outside: bool,
    pub expired: bool,
}

impl JobReport {
    pub fn states(&self) -> Vec<State> {
        self.history.iter().map(|transition| transition.state).collect()
    }

    /// When the job first entered that state.
    pub fn entered(&self, state: State) -> Option<Time> {
        self.history.iter().find(|transition| transition.state == state).map(|transition| transition.time)
    }
}

impl Cloud {
    pub(super) fn report(&self, job: &Job) -> JobReport {
        JobReport {
            id: job.id.clone(),
            name: job.launch.name.clone(),
            project: job.project.clone(),
            region: job.region.clone(),
            state: job.state(),
            role: job.role.name(),
            target: job.role.target().map(|old| self.jobs[old].id.clone()),
            launch: job.launch.clone(),
            template_generation: job.template.generation,
            effective: job.effective.clone(),
            scaling: job.scaling_at(self.now),
            history: job.history.clone(),
            processing_since: job.processing_since,
            messages: job.messages.clone(),
            stop_requests: job.stop_requests.clone(),
            launched_outside: job.launched_outside,
            expired: job.expired,
        }
    }
}

impl Emulator {
    /// Every job ever launched, oldest first.
    pub fn jobs(&self) -> Vec<JobReport> {
        let cloud = self.cloud();
        cloud.jobs.all().map(|job| cloud.report(job)).collect()
    }

    /// The jobs that have not ended, oldest first within each project.
    pub fn active_jobs(&self) -> Vec<JobReport> {
        let cloud = self.cloud();
        cloud.jobs.active().map(|job| cloud.report(job)).collect()
    }

    pub fn job(&self, id: &str) -> Option<JobReport> {
        let cloud = self.cloud();
        cloud.jobs.find(id).map(|job| cloud.report(job))
    }
}
