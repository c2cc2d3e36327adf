//! Decides, from a survey alone, which job stands for the pipeline now and what the others are.

use super::read::jobs::{stamp, status};
use super::survey::Survey;
use crate::google::{Job, JobState};
use crate::pipeline::job::labels::{self, LaunchDigest, LaunchLabels};
use crate::pipeline::state::record::{Current, Other, Record, Role, Status};

/// Takes the place of a hash, so that a job whose settings nobody knows matches no configuration.
const UNKNOWN_SETTINGS: &str = "unknown";

/// The jobs of a survey that are not the pipeline's.
#[derive(Default)]
pub struct Strangers {
    /// Active, under one of the pipeline's names.
    pub namesakes: Vec<Job>,
    /// The pipeline's job is over, and this one has its place or its name.
    pub usurper: Option<Job>,
}

pub fn trace(record: &mut Record, survey: &Survey) -> Strangers {
    let before = record.clone();
    let mut tracer = Tracer { before: &before, survey, passed: Vec::new() };
    let mut current = before.job.id.as_deref().and_then(|id| survey.get(id));
    match current {
        Some(job) => observe(&mut record.job, job),
        None => record.job.status = Status::Gone,
    }
    tracer.passed.extend(current);
    while let Some(next) = tracer.successor(current) {
        tracer.step(record, next);
        current = Some(next);
    }
    let rest = survey.jobs.iter().filter(|job| status(job).is_active() && !record.is_current(&job.id));
    let (mut others, mut strangers) = (Vec::new(), Strangers::default());
    for job in rest {
        match tracer.role(job, current) {
            Some(role) => others.push(Other { id: job.id.clone(), role, release: tracer.release(job) }),
            None => strangers.namesakes.push(job.clone()),
        }
    }
    record.others = others;
    if record.job.status.is_over() {
        let linked = current.and_then(|job| survey.get(job.replaced_by_job_id.as_deref()?));
        let name = Some(record.deployed.name()).filter(|name| !name.is_empty()).unwrap_or(&record.job.name);
        let holds_name = |job: &&Job| job.name == name && !status(job).is_over() && !may_hide_labels(job);
        let usurper = strangers.namesakes.iter().find(holds_name).or(linked.filter(|job| tracer.is_foreign(job)));
        strangers.usurper = usurper.cloned();
    }
    strangers
}

/// A queued job may not show whose it is yet.
pub fn may_hide_labels(job: &Job) -> bool {
    status(job) == Status::Starting && job.state != JobState::Pending && stamp(job).is_none()
}

/// Notes what the service says of the current job. What a sparse answer leaves out stays as it was.
pub fn observe(current: &mut Current, job: &Job) {
    let is_same = current.id.as_ref() == Some(&job.id);
    if !is_same {
        *current = Current { id: Some(job.id.clone()), name: std::mem::take(&mut current.name), ..Current::default() };
    }
    if !job.name.is_empty() {
        current.name.clone_from(&job.name);
    }
    if job.state != JobState::Unknown || !is_same || current.status == Status::Gone {
        (current.status, current.state, current.since) = (status(job), job.state.name().to_owned(), job.state_time);
    }
    if !job.labels.is_empty() {
        current.labels = job.labels.clone();
        current.labels.retain(|key, _| !key.starts_with(labels::PREFIX));
    }
    if let Some(stamp) = stamp(job) {
        current.has_secrets |= stamp.has_secrets;
        current.nonce = Some(stamp.nonce);
    }
}

struct Tracer<'a> {
    before: &'a Record,
    survey: &'a Survey,
    /// Each job that has been the current one, in order.
    passed: Vec<&'a Job>,
}

impl<'a> Tracer<'a> {
    fn is_foreign(&self, job: &Job) -> bool {
        stamp(job).is_some_and(|stamp| stamp.owner != self.before.owner)
            || self.known_role(job) == Some(Role::Displaced)
    }

    fn known_role(&self, job: &Job) -> Option<Role> {
        self.before.other(&job.id).map(|other| other.role)
    }

    fn has_passed(&self, job: &Job) -> bool {
        self.passed.iter().any(|passed| passed.id == job.id)
    }

    /// The job's stamp, if we put it there. Outside tools copy a job's labels to its replacement or its clone.
    fn own_stamp(&self, job: &Job) -> Option<LaunchLabels> {
        let own = stamp(job).filter(|stamp| stamp.owner == self.before.owner)?;
        let has_nonce = |other: &Job| stamp(other).is_some_and(|stamp| stamp.nonce == own.nonce);
        let mut earlier = self.survey.jobs.iter().take_while(|other| other.id != job.id);
        let is_copy = own.is_cloned_to(&job.name)
            || earlier.any(has_nonce)
            || (self.before.job.nonce.as_ref() == Some(&own.nonce) && !self.before.is_current(&job.id))
            || job.replace_job_id.as_deref().is_some_and(|old| !own.follows(old) && self.survey.get(old).is_none());
        (!is_copy).then_some(own)
    }

    fn release(&self, job: &Job) -> Option<LaunchDigest> {
        let tracked = self.before.other(&job.id).and_then(|other| other.release.clone());
        tracked.or_else(|| Some(self.own_stamp(job)?.release))
    }

    fn is_ours(&self, job: &Job) -> bool {
        !self.is_foreign(job)
            && (self.known_role(job).is_some() || self.own_stamp(job).is_some() || self.has_updated_ours(job))
    }

    /// Whether `job` has taken the place of a job of ours that has ended, or has since expired from history.
    fn has_updated_ours(&self, job: &Job) -> bool {
        let Some(old) = job.replace_job_id.as_deref() else { return false };
        let mut earlier = self.survey.jobs.iter().take_while(|other| other.id != job.id);
        match earlier.find(|other| other.id == old) {
            Some(old) => status(old) == Status::Ended && (self.before.is_current(&old.id) || self.is_ours(old)),
            None => {
                self.before.is_current(old) || self.before.other(old).is_some_and(|old| old.role != Role::Displaced)
            }
        }
    }

    /// Whether the service hands over from `old` to `new` without our help.
    fn replaces(&self, new: &Job, old: &Job) -> bool {
        match self.own_stamp(new) {
            Some(stamp) => stamp.follows(&old.id) && !stamp.blue_green,
            None => self.known_role(new) == Some(Role::Successor),
        }
    }

    fn successor(&self, current: Option<&'a Job>) -> Option<&'a Job> {
        let mut jobs: Vec<&Job> =
            self.survey.jobs.iter().filter(|job| !self.has_passed(job) && !self.is_foreign(job)).collect();
        // Of two launches of one change, the one that we know of wins.
        jobs.sort_by_key(|job| self.known_role(job).is_none());
        let find = |is_wanted: &dyn Fn(&Job) -> bool| jobs.iter().copied().find(|job| is_wanted(job));
        let has_started = |job: &Job| matches!(status(job), Status::Running | Status::Paused);
        if let Some(old) = current.filter(|job| !status(job).is_over()) {
            return find(&|job| has_started(job) && self.replaces(job, old));
        }
        let link = current.and_then(|old| old.replaced_by_job_id.as_ref());
        find(&|job| Some(&job.id) == link)
            .or_else(|| find(&|job| self.is_ours(job) && has_started(job)))
            .or_else(|| find(&|job| self.is_ours(job) && status(job) == Status::Starting))
            .or_else(|| find(&|job| self.is_ours(job) && job.replaced_by_job_id.is_some()))
            .or_else(|| find(&|job| !status(job).is_over() && self.succeeds_from_outside(job, current)))
    }

    /// Whether someone else launched `job` to replace the pipeline's, and did not just reuse a free name.
    fn succeeds_from_outside(&self, job: &Job, old: Option<&Job>) -> bool {
        let name = old.map_or(&self.before.job.name, |old| &old.name);
        let overlapped = old.is_some_and(|old| {
            let was_there = matches!((job.create_time, old.state_time), (Some(created), Some(stop)) if created <= stop);
            // A drain may free the name, and any later state hides when the drain began.
            let could_be_new = old.state != JobState::Draining;
            was_there && (!could_be_new || self.survey.replacements.contains(&job.id))
        });
        let is_newer = old.is_none_or(|old| old.create_time <= job.create_time);
        // While its labels may be hidden, the job can still turn out to be ours, with other settings, or a stranger's.
        job.name == *name && is_newer && !may_hide_labels(job) && (overlapped || stamp(job).is_some())
    }

    fn step(&mut self, record: &mut Record, next: &'a Job) {
        let has_deployed_settings = [&record.deployed_job, &record.compared_job].contains(&&Some(next.id.clone()));
        let is_side_step = self.known_role(next).is_some()
            || next.replace_job_id.as_deref().is_some_and(|old| !record.is_current(old));
        record.unfinished = match self.release(next) {
            _ if has_deployed_settings => None,
            Some(release) => Some(release),
            // An outside update is compared with the deployed settings, unless the job before it had others.
            None if record.unfinished.is_none() && !is_side_step => None,
            None => {
                let updated = next.replace_job_id.as_deref().and_then(|old| self.release(self.survey.get(old)?));
                let before = updated
                    .or(record.unfinished.take())
                    .unwrap_or_else(|| LaunchDigest::of(&record.deployed, None, None));
                Some(LaunchDigest { launch: UNKNOWN_SETTINGS.to_owned(), ..before })
            }
        };
        let Current { has_secrets, default_mode, .. } = record.job;
        observe(&mut record.job, next);
        if self.release(next).is_none() {
            record.job.has_secrets |= has_secrets;
            record.job.default_mode = default_mode;
        }
        self.passed.push(next);
    }

    fn role(&self, job: &Job, current: Option<&Job>) -> Option<Role> {
        let live = current.filter(|current| !status(current).is_over());
        let known = self.known_role(job);
        if known == Some(Role::Displaced) {
            return (live.is_some() || status(job).is_over()).then_some(Role::Displaced);
        }
        if !self.is_ours(job) && !self.has_passed(job) {
            return None;
        }
        let has_handed_over = status(job).is_over()
            || self.has_passed(job)
            || known == Some(Role::Retiring)
            || current.is_some_and(|current| self.replaces(current, job) && status(current) != Status::Starting);
        Some(match live {
            _ if has_handed_over => Role::Retiring,
            Some(live) if self.replaces(job, live) => Role::Successor,
            _ => Role::Candidate,
        })
    }
}
