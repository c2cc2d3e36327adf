//! Keeps books of whose job is whose, apart from the provider's labels, and has each call judged.

use std::collections::{BTreeMap, BTreeSet};

use terraform_provider_dataflow::emulator::alternatives::ListFreshness;
use terraform_provider_dataflow::emulator::{Emulator, JobReport, Seek, Time};
use terraform_provider_dataflow::pipeline::plan::planner::Action;
use terraform_provider_dataflow::pipeline::state::record::Record;

use crate::config::{Config, Switch};
use crate::outside::is_pipeline;
use crate::promises::{Case, tracks};
use crate::wire::Process;

/// An error is a broken promise: its kind, a colon and the details.
pub type Verdict<T = ()> = Result<T, String>;

/// A resource instance or a stranger.
pub type Owner = u32;

#[macro_export]
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+));
        }
    };
}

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
    Killed,
}

#[derive(Default)]
pub struct Books {
    owners: BTreeMap<String, Owner>,
    last_owner: Owner,
    /// The jobs that an owner's upsert has set out to replace.
    pub claims: BTreeSet<(Owner, String)>,
    /// Launched by a run that was killed, so that no record has heard of them.
    pub unrecorded: BTreeSet<String>,
    /// The owners that no state has: their create was killed, or their destroy has ended.
    pub orphans: BTreeSet<Owner>,
    pub seeks: Vec<(Owner, Seek)>,
}

/// How things stood before a call.
pub struct Watch {
    pub call: Call,
    pub owner: Owner,
    pub config: Config,
    pub record: Record,
    /// What the plan said of an update.
    pub planned: Option<Action>,
    pub began: Time,
    pub jobs: Vec<JobReport>,
}

impl Books {
    pub fn new_owner(&mut self) -> Owner {
        self.last_owner += 1;
        self.last_owner
    }

    pub fn owner_of(&self, id: &str) -> Owner {
        self.owners[id]
    }

    /// All jobs, each with an owner in the books. An outside update belongs to the owner of the job that it updates.
    pub fn survey(&mut self, emulator: &Emulator, launcher: Owner) -> Vec<JobReport> {
        let jobs = emulator.jobs();
        for (index, job) in jobs.iter().enumerate() {
            if !self.owners.contains_key(&job.id) {
                // One that the service is going to refuse has no target.
                let namesake = jobs[..index]
                    .iter()
                    .rfind(|other| is_pipeline(job) && is_pipeline(other) && other.name == job.name);
                let owner = match (job.launched_outside, job.target.as_ref().or(namesake.map(|other| &other.id))) {
                    (false, _) => launcher,
                    (true, Some(target)) => self.owners[target],
                    (true, None) => self.new_owner(),
                };
                self.owners.insert(job.id.clone(), owner);
            }
        }
        jobs
    }

    pub fn watch(&mut self, emulator: &Emulator, call: Call, owner: Owner, config: &Config, record: &Record) -> Watch {
        let jobs = self.survey(emulator, owner);
        for job in jobs.iter().filter(|job| !job.state.is_terminal() && has_lost_its_origin(job, &jobs, record)) {
            if self.owner_of(&job.id) == owner {
                let nobody = self.new_owner();
                self.owners.insert(job.id.clone(), nobody);
                self.orphans.insert(nobody);
            }
        }
        Watch {
            call,
            owner,
            config: config.clone(),
            record: record.clone(),
            planned: None,
            began: emulator.now(),
            jobs,
        }
    }

    pub fn judge(
        &mut self,
        emulator: &Emulator,
        before: Watch,
        process: &Process,
        ending: Ending,
        record: Option<&Record>,
    ) -> Verdict {
        let jobs = self.survey(emulator, before.owner);
        let writes = std::mem::take(&mut process.wire.traffic.lock().unwrap().writes);
        require!(before.call != Call::Refresh || writes.is_empty(), "a refresh wrote: {writes:?}");
        for job in jobs[before.jobs.len()..].iter().filter(|job| !job.launched_outside) {
            if before.config.has(Switch::Upsert) && job.name == before.config.name {
                self.claims.extend(job.target.clone().map(|target| (before.owner, target)));
            }
            if ending == Ending::Killed {
                self.unrecorded.insert(job.id.clone());
            }
        }
        if ending == Ending::Killed && before.call == Call::Create {
            self.orphans.insert(before.owner);
        }
        let config = emulator.config();
        let list_lag =
            if config.alternatives.list_freshness == ListFreshness::Late { config.durations.list_lag } else { 0.0 };
        let case = Case { books: self, before: &before, ending, record, jobs: &jobs, list_lag };
        case.strangers_are_untouched(&writes)?;
        case.nothing_is_launched_twice()?;
        case.stops_were_asked_for()?;
        let seeks = emulator.seeks().split_off(self.seeks.len());
        case.seeks_were_asked_for(&seeks)?;
        case.no_seek_met_a_live_job(&emulator.violations())?;
        if ending != Ending::Killed {
            case.no_job_is_lost()?;
            case.state_is_what_runs()?;
        }
        // What a destroy could not see, or someone revives after it, is out of any state's reach. So is a killed
        // run's unlisted launch, once a stranger with the pipeline's name has made the resource leave state.
        let has_left_state = before.call == Call::Destroy || (before.call == Call::Refresh && record.is_none());
        if ending == Ending::Succeeded && has_left_state {
            self.orphans.insert(before.owner);
        }
        self.seeks.extend(seeks.into_iter().map(|seek| (before.owner, seek)));
        Ok(())
    }
}

/// Nothing ties an unlabelled outside update to us once an unrecorded job before it has expired from history.
fn has_lost_its_origin(job: &JobReport, jobs: &[JobReport], record: &Record) -> bool {
    let is_labelled = job.effective.labels.contains_key("tf-dataflow-owner");
    let target = jobs.iter().find(|old| Some(&old.id) == job.target.as_ref());
    !tracks(record, &job.id)
        && (job.expired || !is_labelled && target.is_some_and(|old| has_lost_its_origin(old, jobs, record)))
}
