//! Jobs written out by hand, and a rollout that is asked what it does about them.

use jiff::Timestamp;
use serde_json::{Value, json};
use terraform_provider_dataflow::pipeline::config::spec::Spec;
use terraform_provider_dataflow::pipeline::job::labels::{LaunchLabels, name_hash};
use terraform_provider_dataflow::pipeline::progress::decision::{Command, Decision, Next};
use terraform_provider_dataflow::pipeline::progress::gates::WorkEvidence;
use terraform_provider_dataflow::pipeline::progress::next::next;
use terraform_provider_dataflow::pipeline::progress::observation::{Facts, Freshness, Observation, Question};
use terraform_provider_dataflow::pipeline::progress::rollout::{Rollout, Stop};
use terraform_provider_dataflow::pipeline::state::job::{JobState, SeenJob, Status};
use terraform_provider_dataflow::pipeline::state::ownership::{SeenJobs, classify};
use terraform_provider_dataflow::pipeline::state::record::Record;

use crate::fixtures::{self, OVERLAP_10M, PARALLEL, STOP_30M, merged, spec};

/// The second at which the new job is created. The old one is from second 0.
pub const LAUNCH: i64 = 3600;

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

/// The first release, under the strategy of that name.
pub fn v1(strategy: &str) -> Value {
    match strategy {
        "in_place" => json!({}),
        "stop_and_replace" => json!({ "additional_experiments": [PARALLEL, STOP_30M] }),
        "parallel_replace" => json!({ "additional_experiments": [PARALLEL, OVERLAP_10M] }),
        "blue_green" => json!({ "rollout": { "strategy": strategy, "window": "1m" } }),
        _ => json!({ "rollout": { "strategy": strategy } }),
    }
}

pub fn v2(strategy: &str) -> Value {
    merged(&v1(strategy), &json!({ "container_spec_gcs_path": "gs://templates/v2" }))
}

/// `config` with more arguments in its `rollout` block.
pub fn with_rollout(config: &Value, more: Value) -> Value {
    merged(config, &json!({ "rollout": merged(config.get("rollout").unwrap_or(&json!({})), &more) }))
}

pub trait Edits: Sized {
    fn edited(self, edit: impl FnOnce(&mut SeenJob)) -> SeenJob;

    fn now(self, state: JobState, since: i64) -> SeenJob {
        let status = match state {
            _ if state.is_terminal() => Status::Ended,
            _ if state.is_stopping() => Status::Stopping,
            JobState::Running => Status::Running,
            JobState::Paused => Status::Paused,
            _ => Status::Starting,
        };
        self.edited(|job| (job.state, job.status, job.since) = (state, status, Some(at(since))))
    }

    fn labelled(self, labels: LaunchLabels) -> SeenJob {
        self.edited(|job| job.labels = labels.labels().map(|(key, value)| (key.to_owned(), value)).into())
    }

    fn named(self, name: &str) -> SeenJob {
        self.edited(|job| job.name = name.to_owned())
    }

    fn updating(self, old: &str) -> SeenJob {
        self.edited(|job| job.replaces = Some(old.to_owned()))
    }

    fn updated_by(self, new: &str) -> SeenJob {
        self.now(JobState::Updated, LAUNCH + 90).edited(|job| job.replaced_by = Some(new.to_owned()))
    }
}

impl Edits for SeenJob {
    fn edited(mut self, edit: impl FnOnce(&mut SeenJob)) -> SeenJob {
        edit(&mut self);
        self
    }
}

/// A job named `orders` with no labels, which came after the old one.
pub fn unlabelled(id: &str, state: JobState) -> SeenJob {
    SeenJob { id: id.to_owned(), created: Some(at(LAUNCH)), ..SeenJob::default() }
        .named("orders")
        .now(state, LAUNCH + 90)
}

pub fn labels(config: &Value, nonce: &str) -> LaunchLabels {
    LaunchLabels { nonce: nonce.to_owned(), name: Some(name_hash("orders")), ..fixtures::stamp(&spec(config)) }
}

pub fn old(state: JobState) -> SeenJob {
    let since = if state == JobState::Running { 90 } else { LAUNCH + 90 };
    let job = unlabelled("old", state).now(state, since).labelled(labels(&json!({}), "first"));
    SeenJob { created: Some(at(0)), ..job }
}

/// The job that the strategy launches for the second release.
pub fn new(strategy: &str, state: JobState) -> SeenJob {
    let blue_green = strategy == "blue_green";
    let name = if blue_green { "orders-green" } else { "orders" };
    let (replaces, hash) = (Some("old".to_owned()), Some(name_hash(name)));
    let mut labels = LaunchLabels { blue_green, replaces, name: hash, ..labels(&v2(strategy), "second") };
    labels.release.overlap = (strategy == "parallel_replace").then_some(600);
    let job = unlabelled("new", state).named(name).labelled(labels);
    if strategy == "in_place" { job.updating("old") } else { job }
}

/// The record after a finished rollout of `spec`, which made the old job.
pub fn settled(spec: &Spec) -> Record {
    let mut record = Record { owner: fixtures::stamp(spec).owner, ..fixtures::deployed(spec) };
    record.job.note(&old(JobState::Running));
    (record.deployed_job, record.compared_job) = (record.job.id.clone(), record.job.id.clone());
    record
}

pub fn seen_jobs(jobs: &[SeenJob]) -> SeenJobs {
    SeenJobs { jobs: jobs.to_vec(), ..SeenJobs::default() }
}

pub struct Scene {
    pub rollout: Rollout,
    pub record: Record,
    pub seen: Observation,
}

impl Scene {
    /// An apply of `after` that was planned while `jobs` were there, to a pipeline whose state holds `before`.
    pub fn planned(before: &Value, after: &Value, jobs: &[SeenJob]) -> Self {
        let mut record = settled(&spec(before));
        classify(&mut record, &seen_jobs(jobs), at(LAUNCH + 100));
        Self::of(Rollout::release(&record, fixtures::change(before, after)), record, jobs)
    }

    /// An apply of `after` that begins with only the old job.
    pub fn releasing(after: &Value) -> Self {
        let before = merged(after, &json!({ "container_spec_gcs_path": "gs://templates/v1" }));
        Self::planned(&before, after, &[old(JobState::Running)])
    }

    pub fn creating(config: &Value, jobs: &[SeenJob]) -> Self {
        let spec = spec(config);
        let record =
            Record::new(fixtures::stamp(&spec).owner, "example-project".into(), "us-central1".into(), "orders");
        Self::of(Rollout::release(&record, spec), record, jobs)
    }

    pub fn of(rollout: Rollout, record: Record, jobs: &[SeenJob]) -> Self {
        let now = at(LAUNCH + 100);
        let mut scene = Self { rollout, record, seen: Observation { now, began: Some(now), ..Observation::default() } };
        scene.seen.lasting.has_searched_region = true;
        scene.sees(jobs);
        scene
    }

    pub fn sees(&mut self, jobs: &[SeenJob]) -> &mut Self {
        (self.seen.jobs, self.seen.freshness, self.seen.facts) = (seen_jobs(jobs), Freshness::Fresh, Facts::default());
        self.seen.foreign = classify(&mut self.record, &self.seen.jobs, self.seen.now);
        self
    }

    pub fn at(&mut self, second: i64) -> &mut Self {
        self.seen.now = at(second);
        self.rollout.waited_until(at(second));
        self
    }

    /// Goes as far as the launch, which makes the job `new`.
    #[track_caller]
    pub fn launched(&mut self) -> &mut Self {
        assert_eq!(self.does(), "launch");
        self.rollout.course.as_mut().unwrap().new = Some("new".to_owned());
        self
    }

    /// The first thing that changes a job, waits or ends the rollout, in a few words.
    pub fn does(&mut self) -> String {
        loop {
            let Decision { step, next } = next(&self.rollout, &self.record, &self.seen);
            self.rollout.reach(step, &mut self.record);
            match next {
                Next::Read(question) => self.answer(question),
                Next::Begin(course) => self.rollout.course = Some(*course),
                Next::Warn(warning) => self.rollout.warn(warning),
                Next::Do(Command::ValidateLaunch) => self.rollout.reach(step + 1, &mut self.record),
                Next::Do(Command::Stop { jobs, how }) => {
                    self.rollout.stops.extend(jobs.iter().map(|job| (job.clone(), how)));
                    return format!("{} {}", if how == Stop::Drain { "drain" } else { "cancel" }, jobs.join(" "));
                }
                Next::Do(Command::Track(job)) => return format!("track {}", job.id),
                Next::Do(Command::Rescale { job, .. }) => {
                    self.rollout.reach(step + 1, &mut self.record);
                    return format!("rescale {job}");
                }
                Next::Do(command) => return format!("{command:?}").to_lowercase(),
                Next::Wait(_) => {
                    let step = self.rollout.course.as_ref().map(|course| format!(" at {:?}", course.steps[step]));
                    return format!("wait{}", step.unwrap_or_default());
                }
                Next::Done => return "done".to_owned(),
                Next::Fail(setback) => return format!("fail: {}", setback.problem.summary),
            }
        }
    }

    /// The answers of a service where nothing is amiss. A test sets any other fact beforehand.
    fn answer(&mut self, question: Question) {
        let Observation { facts, lasting, jobs, freshness, .. } = &mut self.seen;
        match question {
            Question::Jobs(_) => *freshness = Freshness::Fresh,
            Question::Drift => lasting.drift.clone_from(&self.record.job.id),
            Question::NewJobSettings => lasting.new_job_settings.clone_from(&self.record.job.id),
            Question::OldJobEngine { .. } => lasting.old_job_engine = Some(true),
            Question::Template => lasting.template = Some(Default::default()),
            Question::TemplateHash => facts.template_hash = Some(None),
            Question::CredentialExpiry => facts.credential_expiry = Some(None),
            Question::Target(_) => facts.target = Some(jobs.get("legacy").cloned()),
            Question::LastStart { .. } => lasting.last_start = Some(None),
            Question::RecentNamesakes { .. } => facts.recent_namesakes = Some(jobs.jobs.clone()),
            Question::Errors { job } => drop(facts.errors.insert(job, Default::default())),
            Question::ErrorCount { .. } => facts.error_count = Some(0),
            Question::Work { since, .. } => {
                facts.work = Some(WorkEvidence { message: Some(since), ..Default::default() })
            }
            Question::Series { job, metric, .. } => drop(facts.series.insert((job, metric), Vec::new())),
            other => panic!("no answer is prepared for {other:?}"),
        }
    }
}
