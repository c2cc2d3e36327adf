//! What we know of a pipeline between runs. It is a stored format: every later release must read it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::findings::Findings;
pub use super::job::Status;
use super::job::{JobState, SeenJob};
use crate::pipeline::job::fields;
use crate::pipeline::job::labels::{self, LaunchDigest};
use crate::pipeline::job::mode::Mode;
use crate::pipeline::job::settings::{Settings, impact_of};
use crate::pipeline::values::links::Place;

/// The job that stands for the pipeline now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Current {
    /// Absent only while it is not known whether a first launch took place.
    pub id: Option<String>,
    pub name: String,
    pub status: Status,
    /// The service's word for the status, such as `JOB_STATE_RUNNING`.
    pub state: String,
    /// When it entered that state.
    pub since: Option<jiff::Timestamp>,
    pub streaming_engine: Option<bool>,
    /// The SDK or template turns Streaming Engine on unasked.
    pub engine_by_default: bool,
    pub mode: Option<Mode>,
    /// The mode that the template chooses when the configuration does not.
    pub default_mode: Option<Mode>,
    pub labels: BTreeMap<String, String>,
    pub has_secrets: bool,
    /// From its launch label. Another job with the same one is an outside copy.
    pub nonce: Option<String>,
}

impl Current {
    /// Notes what the service says of `job`, which becomes the current one. What a sparse answer leaves out stays.
    pub fn note(&mut self, job: &SeenJob) {
        let is_same = self.id.as_ref() == Some(&job.id);
        if !is_same {
            *self = Self { id: Some(job.id.clone()), name: std::mem::take(&mut self.name), ..Self::default() };
        }
        if !job.name.is_empty() {
            self.name.clone_from(&job.name);
        }
        if job.state != JobState::Unknown || !is_same || self.status == Status::Gone {
            (self.status, self.state, self.since) = (job.status, job.state.name().to_owned(), job.since);
        }
        if !job.labels.is_empty() {
            self.labels = job.labels.clone();
            self.labels.retain(|key, _| !key.starts_with(labels::PREFIX));
        }
        if let Some(launch) = job.launch_labels() {
            self.has_secrets |= launch.has_secrets;
            self.nonce = Some(launch.nonce);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A replacement that the service will hand the pipeline to.
    Successor,
    /// A job that runs until we drain it or the current one: the new side of a blue-green release, or a duplicate.
    Candidate,
    /// A job that has handed over and has not ended yet.
    Retiring,
    /// Someone else's job, which a create is taking over. It never becomes ours.
    Displaced,
}

/// An active job of the pipeline beside the current one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Other {
    pub id: String,
    pub role: Role,
    /// What we launched it with. A queued job does not show its labels yet.
    #[serde(default)]
    pub release: Option<LaunchDigest>,
    #[serde(default)]
    pub status: Status,
}

impl Other {
    pub fn new(id: String, role: Role) -> Self {
        Self { id, role, release: None, status: Status::Running }
    }
}

/// What an unfinished rollout has done that the service does not show. A kill loses it, and then those steps repeat.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The job that it drained, to make way for the next.
    pub drained: Option<String>,
    /// The job that passed its health gate.
    pub passed_gate: Option<String>,
    /// The in-flight settings that it has sent to a new job.
    pub rescaled: Settings,
}

/// Dataflow drains `job` at about that time, and may do so even if the job that was to replace it has stopped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OverlapEnd {
    pub job: String,
    pub at: jiff::Timestamp,
}

/// Where `deployed` is only evidence, because we did not launch the job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    #[default]
    Exact,
    /// Moved from another provider, which mixed these arguments with values that the service chose.
    Except(BTreeSet<String>),
    /// Imported: everything was read back.
    ReadBack,
}

impl Trust {
    pub fn is_exact(&self, argument: &str) -> bool {
        match self {
            Self::Exact => true,
            Self::Except(arguments) => !arguments.contains(argument),
            Self::ReadBack => false,
        }
    }
}

/// How the job differs from `deployed`, by setting. `None` is a setting that was removed.
pub type Drift = BTreeMap<String, Option<String>>;

/// Stands in for a drifted value that cannot be read, or must not be stored.
pub const CHANGED_OUTSIDE: &str = "(changed outside Terraform)";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub owner: String,
    pub project: String,
    pub region: String,
    pub job: Current,
    pub others: Vec<Other>,
    /// When a launch was sent that may or may not have made a job.
    pub unclear_launch_at: Option<jiff::Timestamp>,
    /// The name in the last launch, which the configuration may no longer have.
    pub launch_name: Option<String>,

    /// The settings of the last rollout that finished.
    pub deployed: Settings,
    pub trust: Trust,
    /// The job that `deployed` describes.
    pub deployed_job: Option<String>,
    pub deployed_template: Option<String>,
    /// The mark of the named replay target that has been used.
    pub replayed: Option<String>,

    /// What the current job was launched with, if its rollout did not finish.
    pub unfinished: Option<LaunchDigest>,
    /// The settings of an unfinished rollout that has nothing left to do once its job runs.
    pub awaited: Option<Settings>,
    pub progress: Progress,
    pub overlap_end: Option<OverlapEnd>,
    /// When the plan that is about to be applied read the jobs, by the service's clock.
    pub refreshed_at: Option<jiff::Timestamp>,

    pub drift: Drift,
    /// The job whose settings were last read back and compared with `deployed`.
    pub compared_job: Option<String>,
    /// The in-flight settings that the job reported when we last set or accepted them.
    pub scaling_seen: Settings,
    /// When that was, by the service's clock.
    pub scaled_at: Option<jiff::Timestamp>,
    /// The hash of what is at the deployed template's path now.
    pub template_now: Option<String>,
    #[serde(skip_serializing_if = "Findings::is_empty")]
    pub findings: Findings,
    /// The last job that replaced ours from outside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside_job: Option<String>,
}

impl Record {
    /// A pipeline that has no job yet.
    pub fn new(owner: String, project: String, region: String, name: &str) -> Self {
        let job = Current { name: name.to_owned(), status: Status::Gone, ..Current::default() };
        Self { owner, project, region, job, ..Self::default() }
    }

    /// Whether a job of ours is active, or may be.
    pub fn may_be_active(&self) -> bool {
        self.job.status.is_active() || !self.others.is_empty() || self.unclear_launch_at.is_some()
    }

    pub fn may_have_launched(&self) -> bool {
        self.job.id.is_some() || self.unclear_launch_at.is_some()
    }

    pub fn other(&self, id: &str) -> Option<&Other> {
        self.others.iter().find(|other| other.id == id)
    }

    pub fn is_current(&self, id: &str) -> bool {
        self.job.id.as_deref() == Some(id)
    }

    /// The mark of the named replay target that the current job, or one before it, has used.
    pub fn used_replay(&self) -> Option<&String> {
        self.unfinished.as_ref().and_then(|release| release.replay.as_ref()).or(self.replayed.as_ref())
    }

    /// The settings that run: those deployed, with what changed outside.
    pub fn running_settings(&self) -> Settings {
        let mut settings = self.deployed.clone();
        for (key, value) in &self.drift {
            settings.set_or_clear(key, value.as_deref());
        }
        settings
    }

    pub fn place(&self) -> Place<'_> {
        self.deployed.place(&self.project, &self.region)
    }

    pub fn has_streaming_engine(&self) -> bool {
        self.job.streaming_engine.or(self.deployed.streaming_engine()).unwrap_or(false)
    }

    /// The hash of the template that the current job was launched from.
    pub fn running_template(&self) -> Option<&String> {
        self.unfinished.as_ref().map_or(self.deployed_template.as_ref(), |release| release.template.as_ref())
    }

    pub fn template_was_overwritten(&self) -> bool {
        matches!((&self.deployed_template, &self.template_now), (Some(then), Some(now)) if then != now)
    }

    pub fn has_other(&self, role: Role) -> bool {
        self.others.iter().any(|other| other.role == role)
    }

    /// The ids of the current job and of the others.
    pub fn job_ids(&self) -> impl Iterator<Item = &String> {
        self.others.iter().map(|other| &other.id).chain(&self.job.id)
    }

    /// Whether the current job is the one that a rollout of `settings` launched or left in place.
    pub fn runs(&self, settings: &Settings) -> bool {
        let deployed = || LaunchDigest::of(&self.deployed, None, None);
        !self.job.status.is_over() && self.unfinished.clone().unwrap_or_else(deployed).can_rescale_to(settings)
    }

    /// Notes that the current job has `settings`, and that nothing is left of its rollout.
    pub fn confirm(&mut self, settings: Settings) {
        // An outside update that has not been read yet is still to be compared with the job before it.
        let is_unread = self.unfinished.is_none()
            && self.deployed_job.as_ref().is_some_and(|deployed| !self.is_current(deployed))
            && self.compared_job != self.job.id;
        // While the old job runs, a plan must be able to tell that a configuration has been reverted to it.
        let is_exact = self.trust == Trust::Exact && self.drift.keys().all(|key| is_in_flight(key));
        if let Some(old) =
            self.others.iter_mut().find(|other| is_exact && self.deployed_job.as_ref() == Some(&other.id))
        {
            old.release = Some(LaunchDigest::of(&self.deployed, self.deployed_template.clone(), self.replayed.clone()));
        }
        if !is_unread {
            self.deployed_job.clone_from(&self.job.id);
            self.compared_job.clone_from(&self.job.id);
        }
        if let Some(release) = self.unfinished.take() {
            self.template_now.clone_from(&release.template);
            self.deployed_template = release.template;
            self.replayed = release.replay;
        } else if self.deployed.template() != settings.template() {
            (self.deployed_template, self.template_now) = (None, None);
        }
        self.deployed = settings;
        self.trust = Trust::Exact;
        self.awaited = None;
        self.progress = Progress::default();
        self.drift.clear();
    }

    /// Whether a Flex job that replaced ours from outside runs. That ends only with our next launch.
    pub fn runs_outside_flex_job(&self) -> bool {
        self.outside_job.is_some() && self.outside_job == self.job.id && !self.job.status.is_over() && self.is_flex()
    }

    fn is_flex(&self) -> bool {
        self.deployed.get(fields::FLEX_TEMPLATE).is_some()
    }

    /// Why a rollback to `deployed` could not bring back the job that ran before, if it could not.
    pub fn rollback_obstacle(&self, wanted: &Settings) -> Option<&'static str> {
        if self.trust != Trust::Exact {
            Some("the job was launched by something else, so not all of its settings are known")
        } else if !self.drift.keys().all(|key| is_in_flight(key)) {
            Some("the job was updated outside Terraform, so not all of its settings are known")
        } else if self.is_flex()
            && self.outside_job.is_some()
            && [&self.deployed_job, &self.compared_job].contains(&&self.outside_job)
        {
            Some("the job was updated outside Terraform, and does not report its template")
        } else if self.template_was_overwritten() {
            Some("its template has been overwritten since it was launched")
        } else if self.deployed.get(fields::SECRETS_VERSION) != wanted.get(fields::SECRETS_VERSION) {
            Some("its write-only parameters have changed, and the old values are not stored")
        } else {
            None
        }
    }

    pub fn console_url(&self, job_id: &str) -> String {
        console_url(&self.project, &self.region, job_id)
    }
}

fn is_in_flight(key: &str) -> bool {
    impact_of(key) == fields::Impact::InFlight
}

pub fn console_url(project: &str, region: &str, job_id: &str) -> String {
    let encode = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let (project, region, job_id) = (encode(project), encode(region), encode(job_id));
    format!("https://console.cloud.google.com/dataflow/jobs/{region}/{job_id}?project={project}")
}
