//! What has been read from the service. A step that lacks a fact asks for it with a [`Question`].

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::course::Seek;
use super::gates::{Reading, WorkEvidence};
use super::setback::Objection;
use crate::pipeline::config::experiments::Target;
use crate::pipeline::config::template::Metadata;
use crate::pipeline::state::job::{JobState, SeenJob};
use crate::pipeline::state::ownership::{ForeignJobs, SeenJobs};
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::Problem;

/// Each is answered in the field of [`Facts`] or [`LastingFacts`] that has its name.
#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    Jobs(Scope),
    /// How the current job differs from what was deployed. The answer goes into the record.
    Drift,
    /// What the new job has in effect. The answer goes into the record.
    NewJobSettings,
    OldJobEngine {
        job: String,
    },
    Template,
    TemplateHash,
    CredentialExpiry,
    Target(Target),
    LastStart {
        name: String,
    },
    LastLaunched,
    RecentNamesakes {
        name: String,
        since: Timestamp,
    },
    Errors {
        job: String,
    },
    ErrorCount {
        job: String,
        most: u64,
    },
    Work {
        job: String,
        since: Timestamp,
    },
    Series {
        job: String,
        metric: &'static str,
        since: Timestamp,
    },
    JobSnapshots {
        job: String,
    },
    Seek(Seek),
    MetadataTable {
        job: String,
    },
    PubsubSnapshot {
        name: String,
    },
    Readers {
        subscription: String,
    },
}

impl Question {
    /// Completes "while …", for the pipeline of that `name`.
    pub fn describe(&self, name: &str) -> String {
        match self {
            Self::Jobs(_)
            | Self::Target(_)
            | Self::LastStart { .. }
            | Self::LastLaunched
            | Self::RecentNamesakes { .. } => {
                format!("looking at the jobs of {name}")
            }
            Self::Drift | Self::NewJobSettings | Self::OldJobEngine { .. } => format!("reading the settings of {name}"),
            Self::Template | Self::TemplateHash => format!("checking the template of {name}"),
            Self::CredentialExpiry => "checking the credentials".to_owned(),
            Self::Errors { job } | Self::ErrorCount { job, .. } => format!("reading the errors of job {job}"),
            Self::Work { job, .. } | Self::Series { job, .. } => format!("reading the health of job {job}"),
            Self::JobSnapshots { job } => format!("reading the snapshots of job {job}"),
            Self::Seek(seek) => format!("checking the replay of {}", seek.subscription),
            Self::MetadataTable { job } => format!("finding the metadata table of job {job}"),
            Self::PubsubSnapshot { name } => format!("reading {name}"),
            Self::Readers { subscription } => format!("looking for the readers of {subscription}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    KnownNames,
    /// Also jobs with this pipeline's labels under any other name, which a killed run may have launched.
    Region,
}

/// How far the jobs that were seen can be relied on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Freshness {
    /// They have not been read, or are known to have changed.
    #[default]
    Outdated,
    /// The pipeline's own jobs are as they were, but others may have come. That is enough to go on waiting.
    Polled,
    Fresh,
}

#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// The service's time just before the jobs were last read.
    pub now: Timestamp,
    /// The service's time when they were first read.
    pub began: Option<Timestamp>,
    pub freshness: Freshness,
    pub jobs: SeenJobs,
    pub foreign: ForeignJobs,
    /// An ended job never changes, and is no longer read once the record has let go of it.
    pub ended: BTreeMap<String, SeenJob>,
    pub facts: Facts,
    pub lasting: LastingFacts,
}

/// Answers that hold only for the moment. Each wait and each command discards them.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub template_hash: Option<Option<String>>,
    pub credential_expiry: Option<Option<Timestamp>>,
    /// The job that the configuration says to take over.
    pub target: Option<Option<SeenJob>>,
    /// The newest job that this provider launched under the pipeline's names, for any resource.
    pub last_launched: Option<Option<SeenJob>>,
    /// Oldest first, ended ones included.
    pub recent_namesakes: Option<Vec<SeenJob>>,
    pub errors: BTreeMap<String, JobErrors>,
    pub error_count: Option<u64>,
    pub work: Option<WorkEvidence>,
    /// By job and metric, one series for each of the job's stages.
    pub series: BTreeMap<(String, &'static str), Vec<Vec<Reading>>>,
    pub job_snapshots: Option<Vec<JobSnapshot>>,
    pub seek: Option<SeekFacts>,
    /// Where the job that is about to be updated keeps its place in a change stream, if it says.
    pub metadata_table: Option<Option<String>>,
    pub pubsub_snapshots: BTreeMap<String, Option<PubsubSnapshot>>,
    pub readers: Option<Vec<Reader>>,
}

/// Answers that are kept, because reading them again would be slow and show nothing new.
#[derive(Clone, Debug, Default)]
pub struct LastingFacts {
    pub has_searched_region: bool,
    /// The job that [`Question::Drift`] was last answered for.
    pub drift: Option<String>,
    /// The job that [`Question::NewJobSettings`] was last answered for.
    pub new_job_settings: Option<String>,
    pub old_job_engine: Option<bool>,
    pub template: Option<CheckedTemplate>,
    pub last_start: Option<Option<Timestamp>>,
    /// When each job's workers were first known to work.
    pub working_since: BTreeMap<String, Timestamp>,
}

/// A template as it was when the apply checked it. What could not be read is absent.
#[derive(Clone, Debug, Default)]
pub struct CheckedTemplate {
    pub metadata: Option<Metadata>,
    pub hash: Option<String>,
    /// When its content was written, if that was before this apply began.
    pub written_before_apply: Option<Timestamp>,
    pub errors: Vec<Problem>,
}

#[derive(Clone, Debug, Default)]
pub struct JobErrors {
    /// A paragraph that is fit to show, or nothing.
    pub quoted: String,
    pub newest: Option<Timestamp>,
    pub objection: Objection,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JobSnapshot {
    pub id: String,
    pub state: SnapshotProgress,
    pub taken: Option<Timestamp>,
    /// A rollout asked for it.
    pub is_for_rollout: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SnapshotProgress {
    UnderWay,
    Ready,
    Failed,
}

#[derive(Clone, Debug, Default)]
pub struct PubsubSnapshot {
    pub topic: Option<String>,
    pub expires: Option<Timestamp>,
    /// When the provider took it, if it did.
    pub taken: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub struct SeekFacts {
    pub topic: Option<String>,
    /// How long the subscription or its topic keeps acknowledged messages, if either does.
    pub retention: Option<Duration>,
    /// The target, if it is a snapshot and exists.
    pub snapshot: Option<PubsubSnapshot>,
    /// The permissions that the seek takes, and that Pub/Sub says the caller lacks.
    pub denied: Vec<&'static str>,
    pub backlog: Backlog,
}

/// What Cloud Monitoring says of the subscription's oldest unacknowledged message.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Backlog {
    /// There is no recent sample, as for a new subscription.
    #[default]
    Unsampled,
    /// Why it could not be read.
    Unreadable(String),
    /// The newest sample. The age is zero if nothing waited.
    Sampled { at: Timestamp, age: Duration },
}

/// An active job that reads a subscription, or may.
#[derive(Clone, Debug)]
pub struct Reader {
    pub job: SeenJob,
    /// Why its parameters could not be read.
    pub unreadable: Option<String>,
}

/// How far back the newest sample of a metric may lie: it comes up to seven minutes late, and some never come.
pub const SAMPLE_LOOKBACK: Duration = Duration::from_secs(15 * 60);

impl Observation {
    /// The jobs as a record remembers them, for deciding without a read.
    pub fn recalled(record: &Record) -> Self {
        let job = &record.job;
        let current = job.id.iter().map(|id| SeenJob {
            id: id.clone(),
            name: job.name.clone(),
            state: JobState::from_name(&job.state),
            status: job.status,
            since: job.since,
            ..SeenJob::default()
        });
        let others =
            record.others.iter().map(|it| SeenJob { id: it.id.clone(), status: it.status, ..SeenJob::default() });
        Self {
            now: job.since.unwrap_or_default(),
            freshness: Freshness::Fresh,
            jobs: SeenJobs { jobs: others.chain(current).collect(), ..SeenJobs::default() },
            lasting: LastingFacts { new_job_settings: job.id.clone(), ..LastingFacts::default() },
            ..Self::default()
        }
    }

    /// `None` if the service has no record of it.
    pub fn job(&self, id: &str) -> Option<&SeenJob> {
        self.jobs.get(id).or(self.ended.get(id))
    }
}
