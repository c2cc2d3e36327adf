//! The ownership rule: which job stands for the pipeline now, what its other jobs are, and which are not its own.
//!
//! Nothing else decides by a job's owner label.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;

use super::job::{JobState, SeenJob};
use super::record::{Current, Other, OverlapEnd, Record, Role, Status};
use crate::pipeline::job::labels::{LaunchDigest, LaunchLabels};
use crate::pipeline::job::settings::{GREEN_SUFFIX, Settings};
use crate::pipeline::values::time::later;

/// How long a new job may be missing from lists.
pub const LIST_LAG: Duration = Duration::from_secs(60);
/// An overlap counts from when the new job's workers have started, which is up to this long after it is running.
const WORKER_START: Duration = Duration::from_secs(10 * 60);

/// Every job that may belong to a pipeline, or stand in its way.
#[derive(Clone, Debug, Default)]
pub struct SeenJobs {
    /// Oldest first. A tracked job that is missing here is gone.
    pub jobs: Vec<SeenJob>,
    /// Unlabelled jobs that were launched as automated replacements, which leave no link to the old job.
    pub replacements: HashSet<String>,
}

impl SeenJobs {
    pub fn get(&self, id: &str) -> Option<&SeenJob> {
        self.jobs.iter().find(|job| job.id == id)
    }

    fn older_than<'a>(&'a self, job: &'a SeenJob) -> impl Iterator<Item = &'a SeenJob> {
        self.jobs.iter().take_while(|other| other.id != job.id)
    }
}

/// The active jobs that were seen and are not the pipeline's, or not known to be.
#[derive(Clone, Debug, Default)]
pub struct ForeignJobs {
    pub active: Vec<SeenJob>,
    /// The pipeline's job is over, and this one has its place or its name.
    pub name_holder: Option<SeenJob>,
}

/// The resource instance that launched the job, or whose labels were copied to it.
pub fn owner_of(job: &SeenJob) -> Option<String> {
    job.launch_labels().map(|labels| labels.owner)
}

/// Whether the job has this pipeline's owner label, or none.
pub fn may_belong_to(job: &SeenJob, record: &Record) -> bool {
    owner_of(job).is_none_or(|owner| owner == record.owner)
}

/// Whether the job is that of a pipeline with `settings`, under the name that a blue-green release gave it.
pub fn is_green_twin(job: &SeenJob, settings: &Settings) -> bool {
    let was_configured_so = |labels: &LaunchLabels| {
        !labels.is_cloned_to(&job.name) && labels.release.fresh == LaunchDigest::of(settings, None, None).fresh
    };
    job.name.strip_suffix(GREEN_SUFFIX) == Some(settings.name())
        && job.launch_labels().is_some_and(|labels| labels.is_green(&job.name) || was_configured_so(&labels))
}

/// Brings the record's jobs up to date with what was seen at `now`.
pub fn classify(record: &mut Record, seen: &SeenJobs, now: Timestamp) -> ForeignJobs {
    let before = record.clone();
    let mut rule = Rule { before: &before, seen, former: Vec::new() };
    let mut current = before.job.id.as_deref().and_then(|id| seen.get(id));
    match current {
        Some(job) => record.job.note(job),
        None => record.job.status = Status::Gone,
    }
    rule.former.extend(current);
    while let Some(next) = rule.successor(current) {
        rule.hand_over(record, next);
        current = Some(next);
    }
    let (mut others, mut foreign) = (Vec::new(), ForeignJobs::default());
    for job in seen.jobs.iter().filter(|job| job.status.is_active() && !record.is_current(&job.id)) {
        match rule.role(job, current) {
            Some(role) => {
                others.push(Other { id: job.id.clone(), role, release: rule.release(job), status: job.status })
            }
            None => foreign.active.push(job.clone()),
        }
    }
    record.others = others;
    if record.job.status.is_over() {
        let linked = current.and_then(|job| seen.get(job.replaced_by.as_deref()?));
        let name = Some(record.deployed.name()).filter(|name| !name.is_empty()).unwrap_or(&record.job.name);
        let holds_name = |job: &&SeenJob| job.name == name && !job.status.is_over() && !job.may_hide_labels();
        let holder = foreign.active.iter().find(holds_name).or(linked.filter(|job| rule.is_foreign(job)));
        foreign.name_holder = holder.cloned();
    }
    // A request to drain that got no answer may never have arrived.
    record.progress.drained.take_if(|job| seen.get(job).is_some_and(|job| job.status == Status::Running));
    record.overlap_end = rule.overlap_end().filter(|end| now < end.at);
    let may_be_hidden = foreign.active.iter().any(SeenJob::may_hide_labels);
    record.unclear_launch_at.take_if(|sent| !may_be_hidden && now >= later(*sent, LIST_LAG));
    foreign
}

struct Rule<'a> {
    before: &'a Record,
    seen: &'a SeenJobs,
    /// Each job that has been the current one, in order.
    former: Vec<&'a SeenJob>,
}

impl<'a> Rule<'a> {
    fn is_foreign(&self, job: &SeenJob) -> bool {
        !may_belong_to(job, self.before) || self.known_role(job) == Some(Role::Displaced)
    }

    /// A record that was rebuilt from a tainted resource's attributes takes every other job for a displaced one.
    fn known_role(&self, job: &SeenJob) -> Option<Role> {
        self.before.other(&job.id).map(|other| match other.role {
            Role::Displaced if owner_of(job).as_ref() == Some(&self.before.owner) => Role::Retiring,
            role => role,
        })
    }

    fn has_been_current(&self, job: &SeenJob) -> bool {
        self.former.iter().any(|former| former.id == job.id)
    }

    /// The job's labels, if we put them there. Outside tools copy a job's labels to its replacement or its clone.
    fn own_labels(&self, job: &SeenJob) -> Option<LaunchLabels> {
        let own = job.launch_labels().filter(|labels| labels.owner == self.before.owner)?;
        let has_nonce = |other: &SeenJob| other.launch_labels().is_some_and(|labels| labels.nonce == own.nonce);
        let is_copy = own.is_cloned_to(&job.name)
            || self.seen.older_than(job).any(has_nonce)
            || (self.before.job.nonce.as_ref() == Some(&own.nonce) && !self.before.is_current(&job.id))
            || job.replaces.as_deref().is_some_and(|old| !own.follows(old) && self.seen.get(old).is_none());
        (!is_copy).then_some(own)
    }

    fn release(&self, job: &SeenJob) -> Option<LaunchDigest> {
        let tracked = self.before.other(&job.id).and_then(|other| other.release.clone());
        tracked.or_else(|| Some(self.own_labels(job)?.release))
    }

    fn is_ours(&self, job: &SeenJob) -> bool {
        !self.is_foreign(job)
            && (self.known_role(job).is_some() || self.own_labels(job).is_some() || self.has_updated_ours(job))
    }

    /// Whether `job` has taken the place of a job of ours that has ended, or has since expired from history.
    fn has_updated_ours(&self, job: &SeenJob) -> bool {
        let Some(old) = job.replaces.as_deref() else { return false };
        match self.seen.older_than(job).find(|other| other.id == old) {
            Some(old) => old.status == Status::Ended && (self.before.is_current(&old.id) || self.is_ours(old)),
            None => {
                self.before.is_current(old) || self.before.other(old).is_some_and(|old| old.role != Role::Displaced)
            }
        }
    }

    /// Whether the service hands over from `old` to `new` without our help.
    fn replaces(&self, new: &SeenJob, old: &SeenJob) -> bool {
        match self.own_labels(new) {
            Some(labels) => labels.follows(&old.id) && !labels.blue_green,
            None => self.known_role(new) == Some(Role::Successor),
        }
    }

    fn successor(&self, current: Option<&'a SeenJob>) -> Option<&'a SeenJob> {
        let mut jobs: Vec<&SeenJob> =
            self.seen.jobs.iter().filter(|job| !self.has_been_current(job) && !self.is_foreign(job)).collect();
        // Of two launches of one change, the one that we know of wins.
        jobs.sort_by_key(|job| self.known_role(job).is_none());
        let find = |is_wanted: &dyn Fn(&SeenJob) -> bool| jobs.iter().copied().find(|job| is_wanted(job));
        if let Some(old) = current.filter(|job| !job.status.is_over()) {
            return find(&|job| job.has_started() && self.replaces(job, old));
        }
        let has_unseen_successor = |job: &SeenJob| {
            job.replaced_by.as_ref().is_some_and(|new| self.former.iter().all(|former| former.id != *new))
        };
        let link = current.and_then(|old| old.replaced_by.as_ref());
        find(&|job| Some(&job.id) == link)
            .or_else(|| find(&|job| self.is_ours(job) && job.has_started()))
            .or_else(|| find(&|job| self.is_ours(job) && job.status == Status::Starting))
            .or_else(|| find(&|job| self.is_ours(job) && has_unseen_successor(job)))
            .or_else(|| find(&|job| !job.status.is_over() && self.succeeds_from_outside(job, current)))
    }

    /// Whether someone else launched `job` to replace the pipeline's, and did not just reuse a free name.
    fn succeeds_from_outside(&self, job: &SeenJob, old: Option<&SeenJob>) -> bool {
        let name = old.map_or(&self.before.job.name, |old| &old.name);
        let overlapped = old.is_some_and(|old| {
            let was_there = matches!((job.created, old.since), (Some(created), Some(stop)) if created <= stop);
            // A drain may free the name, and any later state hides when the drain began.
            let could_be_new = old.state != JobState::Draining;
            was_there && (!could_be_new || self.seen.replacements.contains(&job.id))
        });
        let is_newer = old.is_none_or(|old| old.created <= job.created);
        // While its labels may be hidden, the job can still turn out to be ours, with other settings, or a stranger's.
        job.name == *name && is_newer && !job.may_hide_labels() && (overlapped || job.launch_labels().is_some())
    }

    /// Makes `next` the current job.
    fn hand_over(&mut self, record: &mut Record, next: &'a SeenJob) {
        let has_deployed_settings = [&record.deployed_job, &record.compared_job].contains(&&Some(next.id.clone()));
        let is_side_step =
            self.known_role(next).is_some() || next.replaces.as_deref().is_some_and(|old| !record.is_current(old));
        record.unfinished = match self.release(next) {
            _ if has_deployed_settings => None,
            Some(release) => Some(release),
            // An outside update is compared with the deployed settings, unless the job before it had others.
            None if record.unfinished.is_none() && !is_side_step => None,
            None => {
                let updated = next.replaces.as_deref().and_then(|old| self.release(self.seen.get(old)?));
                let before = updated.or(record.unfinished.take());
                Some(before.unwrap_or_else(|| LaunchDigest::of(&record.deployed, None, None)).changed_outside())
            }
        };
        let Current { has_secrets, default_mode, .. } = record.job;
        record.job.note(next);
        if self.release(next).is_none() {
            record.job.has_secrets |= has_secrets;
            record.job.default_mode = default_mode;
        }
        self.former.push(next);
    }

    fn role(&self, job: &SeenJob, current: Option<&SeenJob>) -> Option<Role> {
        let live = current.filter(|current| !current.status.is_over());
        let known = self.known_role(job);
        if known == Some(Role::Displaced) {
            return (live.is_some() || job.status.is_over()).then_some(Role::Displaced);
        }
        if !self.is_ours(job) && !self.has_been_current(job) {
            return None;
        }
        let has_handed_over = job.status.is_over()
            || self.has_been_current(job)
            || known == Some(Role::Retiring)
            || current.is_some_and(|current| self.replaces(current, job) && current.status != Status::Starting);
        Some(match live {
            _ if has_handed_over => Role::Retiring,
            Some(live) if self.replaces(job, live) => Role::Successor,
            _ => Role::Candidate,
        })
    }

    /// When the service is due to drain a job that one of ours has begun to overlap.
    fn overlap_end(&self) -> Option<OverlapEnd> {
        let end_for = |new: &SeenJob| {
            let labels = self.own_labels(new).filter(|_| new.has_started() || new.status == Status::Stopping)?;
            let old = self.seen.jobs.iter().find(|old| labels.follows(&old.id) && !old.status.is_over())?;
            // Once the new job is stopping, it no longer says when it began to run.
            if new.status != Status::Running && self.before.overlap_end.as_ref().is_some_and(|end| end.job == old.id) {
                return None;
            }
            let overlap = Duration::from_secs(labels.release.overlap?).saturating_add(WORKER_START);
            Some(OverlapEnd { job: old.id.clone(), at: later(new.since?, overlap) })
        };
        self.seen.jobs.iter().rev().find_map(end_for).or_else(|| self.before.overlap_end.clone())
    }
}
