//! Keeps books of whose job is whose and of what each call did, apart from anything that the provider records.

use std::collections::{BTreeMap, BTreeSet};

use terraform_provider_dataflow::emulator::{Emulator, JobReport, Seek, Time};

use crate::Verdict;
use crate::config::{Config, LEGACY, Switch};
use crate::jobs::is_pipeline;
use crate::mishap::Request;
use crate::promises::Case;
use crate::terraform::{Attributes, Instance, Process};
use crate::wire::Write;
use crate::world::World;

/// A resource instance or a stranger.
pub type Owner = u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Refresh,
    Create,
    Update,
    Destroy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Succeeded,
    Failed,
    /// By Ctrl-C.
    Interrupted,
    Killed,
}

/// What the user saw and approved, for a create or an update.
#[derive(Clone)]
pub struct Review {
    pub config: Config,
    /// The planned `rollout_action`.
    pub action: String,
    pub made_at: Time,
    /// The same apply has destroyed the instance that this one replaces.
    pub follows_destroy: bool,
    pub planned: Attributes,
}

/// Seconds for which Dataflow remembers a job that has ended.
const HISTORY: f64 = 30.0 * 86_400.0;

/// How things stood before a call.
pub struct Watch {
    pub call: Call,
    pub owner: Owner,
    /// Empty for a create.
    pub prior: Attributes,
    pub review: Option<Review>,
    pub began: Time,
    pub jobs: Vec<JobReport>,
}

/// How the provider came to launch a job.
pub struct Launch {
    pub config: Config,
    pub ending: Ending,
    /// Whether the provider was told the job's id.
    pub is_answered: bool,
}

/// An instance's last apply that succeeded, and those since.
#[derive(Default)]
pub struct Applies {
    pub settled: Option<(Attributes, Time)>,
    pub unfinished: Vec<(Review, Ending)>,
}

#[derive(Default)]
pub struct Books {
    owners: BTreeMap<String, Owner>,
    last_owner: Owner,
    /// The jobs that an owner's upsert or takeover may replace.
    pub claims: BTreeSet<(Owner, String)>,
    /// The job that each owner was created to take over, while its configuration has gone on saying so.
    pub takeovers: BTreeMap<Owner, String>,
    pub launches: BTreeMap<String, Launch>,
    /// The jobs that a successful apply ended with, each with the last such apply's configuration.
    pub accepted: BTreeMap<String, Config>,
    pub applies: BTreeMap<Owner, Applies>,
    pub imported: BTreeSet<String>,
    /// The owners that no state has: their create was killed, or their destroy has ended.
    pub orphans: BTreeSet<Owner>,
    pub seeks: Vec<(Owner, Seek)>,
    /// The named replay target of the last successful apply. It outlives a replace.
    pub used_target: Option<String>,
    /// When the provider last asked for each of its Pub/Sub snapshots.
    pub snapshots: BTreeMap<String, Time>,
    /// The template and build that each `template_hash` in state has stood for.
    pub hashes: BTreeMap<String, (String, usize)>,
}

impl Books {
    fn new_owner(&mut self) -> Owner {
        self.last_owner += 1;
        self.last_owner
    }

    pub fn owner_of(&self, id: &str) -> Owner {
        self.owners[id]
    }

    /// Launched by a run that was killed, so that no state had heard of it.
    pub fn is_unrecorded(&self, job: &JobReport) -> bool {
        self.launches.get(&job.id).is_some_and(|launch| launch.ending == Ending::Killed)
    }

    /// All jobs, each with an owner in the books. An outside update belongs to the owner of the job that it updates.
    pub fn survey(&mut self, emulator: &Emulator, launcher: Owner) -> Vec<JobReport> {
        let jobs = emulator.jobs();
        for (index, job) in jobs.iter().enumerate().skip(self.owners.len()) {
            // One that the service is going to refuse has no target.
            let namesake = jobs[..index].iter().rfind(|other| {
                is_pipeline(job) && is_pipeline(other) && (&other.name, &other.region) == (&job.name, &job.region)
            });
            let owner = match (job.launched_outside, job.target.as_ref().or(namesake.map(|other| &other.id))) {
                (false, _) => launcher,
                (true, Some(target)) => self.owners[target],
                (true, None) => self.new_owner(),
            };
            self.owners.insert(job.id.clone(), owner);
        }
        jobs
    }

    /// Notes an apply that succeeded, or had nothing to do.
    pub fn settle(&mut self, owner: Owner, config: &Config, state: &Attributes, now: Time) {
        self.applies.insert(owner, Applies { settled: Some((state.clone(), now)), unfinished: Vec::new() });
        self.accepted.extend(state.job_id().map(|id| (id.to_owned(), config.clone())));
        self.used_target = config.replay_target();
    }

    fn note_launches(&mut self, before: &Watch, jobs: &[JobReport], writes: &[Write], ending: Ending) {
        let Some(Review { config, .. }) = &before.review else { return };
        for job in jobs[before.jobs.len()..].iter().filter(|job| !job.launched_outside) {
            let answers =
                writes.iter().filter(|write| write.request == Request::Launch).flat_map(|write| &write.answer);
            let is_answered = answers.into_iter().any(|answer| String::from_utf8_lossy(answer).contains(&job.id));
            self.launches.insert(job.id.clone(), Launch { config: config.clone(), ending, is_answered });
            if config.has(Switch::Upsert) && job.name == config.name {
                self.claims.extend(job.target.clone().map(|target| (before.owner, target)));
            }
        }
        // Before the launch, the provider takes a snapshot of the name's holder, or drains it in order to seek.
        if config.has(Switch::Upsert) && (config.has(Switch::Snapshot) || config.replay_target().is_some()) {
            let holds_name = |job: &&JobReport| job.name == config.name && job.region == config.region;
            let holders = jobs.iter().enumerate().filter(|(at, job)| {
                holds_name(job) && before.jobs.get(*at).is_none_or(|earlier| !earlier.state.is_terminal())
            });
            self.claims.extend(holders.map(|(_, job)| (before.owner, job.id.clone())));
        }
        let target = config.takeover_target().and_then(|id| jobs.iter().find(|job| job.id == id));
        match target.filter(|job| job.name == LEGACY && job.region == config.region) {
            Some(job) => {
                self.claims.insert((before.owner, job.id.clone()));
                self.takeovers.extend((before.call == Call::Create).then(|| (before.owner, job.id.clone())));
            }
            None => drop(self.takeovers.remove(&before.owner)),
        }
    }

    fn note_snapshots(&mut self, writes: &[Write]) {
        for write in writes {
            let name = write.path.trim_start_matches("/v1/").to_owned();
            match write.request {
                Request::SnapshotSubscription => drop(self.snapshots.insert(name, write.time)),
                Request::DeleteSnapshot if write.answer.is_some() => drop(self.snapshots.remove(&name)),
                _ => {}
            }
        }
    }

    fn note_ending(&mut self, before: Watch, ending: Ending, state: Option<&Attributes>, now: Time) {
        // What a destroy could not see, or someone revives after it, is out of any state's reach. So is all that a
        // killed create launched, and a killed run's unlisted launch once the resource has left state.
        if state.is_none() {
            self.orphans.insert(before.owner);
        }
        match (before.review, state) {
            (Some(review), Some(state)) if ending == Ending::Succeeded => {
                self.settle(before.owner, &review.config, state, now);
            }
            (Some(review), _) => self.applies.entry(before.owner).or_default().unfinished.push((review, ending)),
            (None, None) if before.call == Call::Destroy => drop(self.applies.remove(&before.owner)),
            (None, _) => {}
        }
    }
}

impl World {
    pub fn watch(&mut self, call: Call, instance: Option<&Instance>, review: Option<Review>) -> Watch {
        let books = &mut self.books;
        let owner = instance.map_or_else(|| books.new_owner(), |instance| instance.owner);
        let prior = instance.map(|instance| instance.attributes.clone()).unwrap_or_default();
        let jobs = books.survey(&self.emulator, owner);
        for job in jobs.iter().filter(|job| !job.state.is_terminal() && has_lost_its_origin(job, &jobs, &prior)) {
            if books.owner_of(&job.id) == owner {
                let nobody = books.new_owner();
                books.owners.insert(job.id.clone(), nobody);
                books.orphans.insert(nobody);
            }
        }
        // With no state, only the labels of a job in Dataflow's history say that a replay target has been used.
        let has_expired = |job: &JobReport| {
            job.state.is_terminal()
                && job.history.last().is_some_and(|end| end.time.after(HISTORY) < self.emulator.now())
        };
        let is_first = call == Call::Create && review.as_ref().is_some_and(|review| !review.follows_destroy);
        if is_first && jobs.iter().filter(|job| !job.launched_outside).all(has_expired) {
            books.used_target = None;
        }
        Watch { call, owner, prior, review, began: self.emulator.now(), jobs }
    }

    /// Holds a finished call to the promises. `state` is what it left in state.
    pub fn judge(&mut self, before: Watch, process: &Process, ending: Ending, state: Option<&Attributes>) -> Verdict {
        let (books, traffic) = (&mut self.books, &mut *process.wire.traffic.lock().unwrap());
        let (jobs, writes) = (books.survey(&self.emulator, before.owner), std::mem::take(&mut traffic.writes));
        let (seeks, now) = (self.emulator.seeks().split_off(books.seeks.len()), self.emulator.now());
        books.note_launches(&before, &jobs, &writes, ending);
        let case = Case {
            books,
            before: &before,
            ending,
            now,
            state,
            jobs: &jobs,
            writes: &writes,
            seeks: &seeks,
            violations: &self.emulator.violations(),
            service: &self.service,
            bucket: &self.outside.bucket(),
            traffic,
        };
        case.keeps_the_promises()?;
        let hash = case.template_hash();
        books.hashes.extend(hash);
        books.seeks.extend(seeks.into_iter().map(|seek| (before.owner, seek)));
        books.note_snapshots(&writes);
        books.note_ending(before, ending, state, now);
        Ok(())
    }
}

/// Nothing ties an unlabelled outside update to us once an unrecorded job before it has expired from history.
fn has_lost_its_origin(job: &JobReport, jobs: &[JobReport], state: &Attributes) -> bool {
    let is_labelled = job.effective.labels.contains_key("tf-dataflow-owner");
    let target = jobs.iter().find(|old| Some(&old.id) == job.target.as_ref());
    !state.tracks(&job.id)
        && (job.expired || !is_labelled && target.is_some_and(|old| has_lost_its_origin(old, jobs, state)))
}
