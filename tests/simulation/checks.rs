//! Holds each call of the provider to the promises, by what the emulator saw and by books of our own.

use std::collections::{BTreeMap, BTreeSet};

use http::Method;
use terraform_provider_dataflow::emulator::alternatives::ListFreshness;
use terraform_provider_dataflow::emulator::{Emulator, JobReport, Seek, State, Time};
use terraform_provider_dataflow::pipeline::record::Record;

use crate::config::{Config, Strategy, Switch};
use crate::outside::is_pipeline;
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
    claims: BTreeSet<(Owner, String)>,
    /// Launched by a run that was killed, so that no record has heard of them.
    unrecorded: BTreeSet<String>,
    /// The owners that no state has: their create was killed, or their destroy has ended.
    pub orphans: BTreeSet<Owner>,
    seeks: Vec<(Owner, Seek)>,
}

/// How things stood before a call.
pub struct Watch {
    call: Call,
    owner: Owner,
    config: Config,
    record: Record,
    began: Time,
    jobs: Vec<JobReport>,
}

/// One finished call, with all that the checks need.
struct Case<'a> {
    books: &'a Books,
    before: &'a Watch,
    ending: Ending,
    /// What the call left in state.
    record: Option<&'a Record>,
    jobs: &'a [JobReport],
    /// Seconds for which a new job is missing from lists.
    list_lag: f64,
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
        Watch { call, owner, config: config.clone(), record: record.clone(), began: emulator.now(), jobs }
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
        require!(emulator.violations().is_empty(), "seek under a live job: {:?}", emulator.violations());
        if ending != Ending::Killed {
            case.no_job_is_lost()?;
            case.state_is_what_runs()?;
        }
        // What a destroy could not see, or someone revives after it, is out of any state's reach.
        if ending == Ending::Succeeded && before.call == Call::Destroy {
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

fn state_at(job: &JobReport, time: Time) -> Option<State> {
    job.history.iter().rfind(|transition| transition.time <= time).map(|transition| transition.state)
}

fn is_live(state: State) -> bool {
    !state.is_terminal() && !state.is_stopping()
}

fn created(job: &JobReport) -> Time {
    job.history[0].time
}

pub fn has_settings(job: &JobReport, config: &Config) -> bool {
    job.name.trim_end_matches("-green") == config.name
        && job.launch.template == config.template_path()
        && job.launch.parameters["revision"] == config.revision.to_string()
}

fn is_same_launch(one: &JobReport, other: &JobReport) -> bool {
    let release = |job: &JobReport| job.effective.labels.get("tf-dataflow-release").cloned();
    release(one) == release(other) && one.effective.streaming_engine == other.effective.streaming_engine
}

fn tracks(record: &Record, id: &str) -> bool {
    record.is_current(id) || record.other(id).is_some()
}

impl Case<'_> {
    fn ours(&self) -> impl DoubleEndedIterator<Item = &JobReport> {
        self.jobs.iter().filter(|job| self.books.owner_of(&job.id) == self.before.owner)
    }

    fn launched(&self) -> impl Iterator<Item = &JobReport> {
        self.jobs[self.before.jobs.len()..].iter().filter(|job| !job.launched_outside)
    }

    /// No client can know of a killed run's launch while it is in no list. It could only wait before every command.
    fn was_invisible(&self, job: &JobReport) -> bool {
        self.books.unrecorded.contains(&job.id) && self.before.began < created(job).after(self.list_lag)
    }

    /// An outside update with no job left to update never runs.
    fn is_doomed(&self, job: &JobReport) -> bool {
        let has_lost_target =
            self.jobs.iter().any(|old| Some(&old.id) == job.target.as_ref() && old.state.is_terminal());
        job.launched_outside && job.state.is_starting() && (job.role == "rejected" || has_lost_target)
    }

    fn may_touch(&self, id: &str) -> bool {
        self.books.owner_of(id) == self.before.owner || self.books.claims.contains(&(self.before.owner, id.to_owned()))
    }

    fn strangers_are_untouched(&self, writes: &[(Method, String)]) -> Verdict {
        let written = writes.iter().filter_map(|(_, path)| path.split("/jobs/").nth(1)?.split([':', '/']).next());
        for id in written.chain(self.launched().filter_map(|job| job.target.as_deref())) {
            require!(self.may_touch(id), "a stranger's job was touched: {id}");
        }
        let current = self.record.and_then(|record| record.job.id.as_ref());
        require!(current.is_none_or(|id| self.may_touch(id)), "a stranger's job is in state: {current:?}");
        Ok(())
    }

    fn nothing_is_launched_twice(&self) -> Verdict {
        for job in self.launched() {
            // A job that was in no list when the call began, or that someone launched since, may have been missed.
            let is_rival = |other: &&JobReport| {
                created(other) < created(job)
                    && !self.was_invisible(other)
                    && !(other.launched_outside && self.before.began < created(other).after(self.list_lag))
                    && state_at(other, created(job)).is_some_and(is_live)
            };
            let Some(newest) = self.ours().rfind(is_rival) else { continue };
            let is_repeat = !newest.launched_outside && is_same_launch(job, newest);
            require!(!is_repeat, "a change was launched again: {} after {}", job.id, newest.id);
            let is_beside = job.role == "create" && self.before.config.strategy != Strategy::BlueGreen;
            require!(!is_beside, "the pipeline was doubled: {} beside {}", job.id, newest.id);
        }
        Ok(())
    }

    fn stops_were_asked_for(&self) -> Verdict {
        let Watch { call, config, .. } = self.before;
        let may_cancel = config.has(Switch::CancelLateDrain)
            || if *call == Call::Destroy {
                config.has(Switch::CancelOnDelete)
            } else {
                config.strategy == Strategy::StopAndReplace
            };
        let leaves_no_gap = matches!(config.strategy, Strategy::InPlace | Strategy::Parallel | Strategy::BlueGreen);
        // A blue-green rollback drains the bad job before it launches the old settings.
        let may_leave_gap = *call == Call::Destroy || !leaves_no_gap || config.has(Switch::Rollback);
        for (index, job) in self.jobs.iter().enumerate() {
            let earlier = self.before.jobs.get(index).map_or(0, |job| job.stop_requests.len());
            let requests = &job.stop_requests[earlier..];
            require!(may_cancel || !requests.contains(&"cancel"), "a job was cancelled unasked: {}", job.id);
            let drained =
                job.entered(State::Draining).filter(|time| *time >= self.before.began && !requests.is_empty());
            if let Some(time) = drained.filter(|_| !may_leave_gap) {
                // The other job can end between our last look at it and the request, which retries can delay.
                let was_live = |other: &JobReport| {
                    [time, time.before(120.0)].iter().any(|time| state_at(other, *time).is_some_and(is_live))
                };
                let has_cover = self.ours().any(|other| other.id != job.id && was_live(other));
                require!(has_cover, "the pipeline's only job was drained: {}", job.id);
            }
        }
        Ok(())
    }

    fn seeks_were_asked_for(&self, seeks: &[Seek]) -> Verdict {
        let Watch { call, config, owner, .. } = self.before;
        for seek in seeks {
            let is_asked_for = *call != Call::Destroy
                && config.strategy == if seek.to_time.is_some() { Strategy::ReplayToTime } else { Strategy::Replay };
            require!(is_asked_for, "a seek was not asked for: {seek:?}");
            let Some((_, last)) = self.books.seeks.iter().rfind(|(seeker, _)| seeker == owner) else { continue };
            let is_repeat = (&last.to_snapshot, last.to_time) == (&seek.to_snapshot, seek.to_time);
            // A release that was rolled back has not used the target up.
            let newest = self.ours().rfind(|job| created(job) < seek.time && !job.launched_outside);
            let has_used_it = newest.is_some_and(|job| {
                created(job) >= last.time && has_settings(job, config) && job.entered(State::Running).is_some()
            });
            require!(!(is_repeat && has_used_it), "a seek was repeated after its job had started: {seek:?}");
        }
        let drained_one = self.before.jobs.iter().zip(self.jobs).any(|(was, job)| {
            self.before.record.is_current(&job.id) && was.stop_requests.len() < job.stop_requests.len()
        });
        let launched_one = self.launched().next().is_some() && self.ending == Ending::Succeeded;
        let is_owed = config.strategy == Strategy::Replay && drained_one && launched_one;
        require!(!is_owed || !seeks.is_empty(), "a seek was left out: between a drain and a launch");
        Ok(())
    }

    fn no_job_is_lost(&self) -> Verdict {
        let Watch { call, config, .. } = self.before;
        let is_destroyed = *call == Call::Destroy && self.ending == Ending::Succeeded;
        for job in self.ours().filter(|job| !job.state.is_terminal() && !self.is_doomed(job)) {
            if is_destroyed {
                let is_ending = job.state.is_stopping() && config.has(Switch::SkipWait);
                let is_news = job.launched_outside && self.before.began < created(job).after(self.list_lag);
                require!(is_ending || is_news || self.was_invisible(job), "a job outlived its destroy: {}", job.id);
            } else if tracks(&self.before.record, &job.id) || self.launched().any(|new| new.id == job.id) {
                let is_kept = |record: &Record| tracks(record, &job.id) || record.unclear_launch_at.is_some();
                require!(self.record.is_some_and(is_kept), "an active job left state: {}", job.id);
            }
        }
        Ok(())
    }

    fn state_is_what_runs(&self) -> Verdict {
        let (Watch { call, config, .. }, Some(record)) = (self.before, self.record) else { return Ok(()) };
        let job = self.jobs.iter().find(|job| record.is_current(&job.id));
        if let Some(job) = job.filter(|job| !job.launched_outside && record.unfinished.is_none() && is_live(job.state))
            && *call != Call::Destroy
        {
            let stated = record.running_settings();
            let is_true =
                stated.get("parameters.revision") == job.launch.parameters.get("revision").map(String::as_str);
            require!(is_true, "state has other settings than its job: {}", job.id);
        }
        if *call == Call::Update && self.ending == Ending::Failed {
            require!(
                record.deployed == self.before.record.deployed,
                "a failed change is in state: {:?}",
                record.deployed
            );
        }
        if !matches!(call, Call::Create | Call::Update) || self.ending != Ending::Succeeded {
            return Ok(());
        }
        let Some(job) = job else { return Err("an apply succeeded with no job:".to_owned()) };
        require!(job.launched_outside || has_settings(job, config), "an apply left other settings: {}", job.id);
        if self.launched().next().is_some() && !config.has(Switch::SkipWait) {
            require!(job.entered(State::Running).is_some(), "an apply did not wait for its job: {}", job.id);
            for other in self.ours().filter(|other| other.id != job.id && !other.launched_outside) {
                require!(
                    other.state.is_terminal() || self.was_invisible(other),
                    "an apply left two jobs: {}",
                    other.id
                );
            }
        }
        Ok(())
    }
}
