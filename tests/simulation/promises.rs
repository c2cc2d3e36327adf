//! The promises, each as a check of one call against the emulator's own history.

use http::Method;
use terraform_provider_dataflow::emulator::{JobReport, Seek, State, Time, Violation};
use terraform_provider_dataflow::pipeline::plan::planner::Action;
use terraform_provider_dataflow::pipeline::state::record::{Record, Trust};

use crate::checks::{Books, Call, Ending, Verdict, Watch};
use crate::config::{Config, Strategy, Switch};
use crate::require;

/// One finished call, with all that the checks need.
pub struct Case<'a> {
    pub books: &'a Books,
    pub before: &'a Watch,
    pub ending: Ending,
    /// What the call left in state.
    pub record: Option<&'a Record>,
    pub jobs: &'a [JobReport],
    /// Seconds for which a new job is missing from lists.
    pub list_lag: f64,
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

pub fn tracks(record: &Record, id: &str) -> bool {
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
        let has_lost_target = self.jobs.iter().any(|old| {
            Some(&old.id) == job.target.as_ref() && (old.state.is_terminal() || old.state == State::Cancelling)
        });
        job.launched_outside && job.state.is_starting() && (job.role == "rejected" || has_lost_target)
    }

    /// An outside update that copies an owner's label says whose it is, whichever job the service then aims it at.
    fn is_labelled_ours(&self, job: &JobReport) -> Option<bool> {
        let owner = job.effective.labels.get("tf-dataflow-owner").filter(|_| job.launched_outside)?;
        Some(*owner == self.before.record.owner)
    }

    fn may_touch(&self, id: &str) -> bool {
        self.books.owner_of(id) == self.before.owner
            || self.books.claims.contains(&(self.before.owner, id.to_owned()))
            || self.jobs.iter().any(|job| job.id == id && self.is_labelled_ours(job) == Some(true))
    }

    pub fn strangers_are_untouched(&self, writes: &[(Method, String)]) -> Verdict {
        let written = writes.iter().filter_map(|(_, path)| path.split("/jobs/").nth(1)?.split([':', '/']).next());
        for id in written.chain(self.launched().filter_map(|job| job.target.as_deref())) {
            require!(self.may_touch(id), "a stranger's job was touched: {id}");
        }
        let current = self.record.and_then(|record| record.job.id.as_ref());
        require!(current.is_none_or(|id| self.may_touch(id)), "a stranger's job is in state: {current:?}");
        Ok(())
    }

    pub fn nothing_is_launched_twice(&self) -> Verdict {
        // Retrying a launch that the service turns into a failed job makes two jobs, of which neither runs.
        for job in self.launched().filter(|job| job.role != "rejected") {
            // A job that was in no list when the call began, or that someone launched since, may have been missed.
            let is_rival = |other: &&JobReport| {
                let is_news = self.before.began < created(other).after(self.list_lag);
                let is_excused = other.launched_outside && (is_news || other.entered(State::Running).is_none());
                // Under a name that nothing records, a killed run's queued job looks like any stranger's.
                let is_nameless = self.books.unrecorded.contains(&other.id)
                    && other.name != job.name
                    && state_at(other, created(job)) == Some(State::Queued);
                created(other) < created(job)
                    && !is_nameless
                    && !self.was_invisible(other)
                    && !is_excused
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

    pub fn stops_were_asked_for(&self) -> Verdict {
        let Watch { call, config, .. } = self.before;
        let may_cancel = config.has(Switch::CancelLateDrain)
            || if *call == Call::Destroy {
                config.has(Switch::CancelOnDelete)
            } else {
                config.strategy == Strategy::StopAndReplace
            };
        let leaves_no_gap = matches!(config.strategy, Strategy::InPlace | Strategy::Parallel | Strategy::BlueGreen);
        // A blue-green rollback drains the bad job before it launches the old settings.
        let may_leave_gap = *call == Call::Destroy
            || !leaves_no_gap
            || config.has(Switch::Rollback)
            || self.before.planned == Some(Action::DrainAndLaunch);
        for (index, job) in self.jobs.iter().enumerate() {
            let earlier = self.before.jobs.get(index).map_or(0, |job| job.stop_requests.len());
            let requests = &job.stop_requests[earlier..];
            require!(may_cancel || !requests.contains(&"cancel"), "a job was cancelled unasked: {}", job.id);
            let drained =
                job.entered(State::Draining).filter(|time| *time >= self.before.began && requests.contains(&"drain"));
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

    pub fn seeks_were_asked_for(&self, seeks: &[Seek]) -> Verdict {
        let Watch { call, config, owner, .. } = self.before;
        for seek in seeks {
            let is_asked_for = *call != Call::Destroy
                && config.strategy == if seek.to_time.is_some() { Strategy::ReplayToTime } else { Strategy::Replay };
            require!(is_asked_for, "a seek was not asked for: {seek:?}");
            let Some((_, last)) = self.books.seeks.iter().rfind(|(seeker, _)| seeker == owner) else { continue };
            let is_repeat = (&last.to_snapshot, last.to_time) == (&seek.to_snapshot, seek.to_time);
            // A release that was rolled back has not used the target up, nor has one that took a stranger's job over.
            let newest = self.ours().rfind(|job| created(job) < seek.time && !job.launched_outside);
            let has_used_it = newest.is_some_and(|job| {
                created(job) >= last.time
                    && job.target.is_none()
                    && has_settings(job, config)
                    && job.entered(State::Running).is_some()
            });
            require!(!(is_repeat && has_used_it), "a seek was repeated after its job had started: {seek:?}");
        }
        let drained_one = self.before.jobs.iter().zip(self.jobs).any(|(was, job)| {
            self.before.record.is_current(&job.id) && job.stop_requests[was.stop_requests.len()..].contains(&"drain")
        });
        // An upsert of a stranger that took the name during the drain leaves no gap to seek in.
        let launched_one = self.launched().any(|job| job.target.is_none()) && self.ending == Ending::Succeeded;
        let is_owed = config.strategy == Strategy::Replay && drained_one && launched_one;
        require!(!is_owed || !seeks.is_empty(), "a seek was left out: between a drain and a launch");
        Ok(())
    }

    pub fn no_seek_met_a_live_job(&self, violations: &[Violation]) -> Verdict {
        for violation in violations {
            // No client can know of someone else's job before it is listed, or between its last look and the seek.
            let was_unlisted = self.jobs.iter().any(|job| {
                job.id == violation.job_id
                    && job.launched_outside
                    && violation.time < created(job).after(self.list_lag + 1.0)
            });
            require!(was_unlisted, "seek under a live job: {violation:?}");
        }
        Ok(())
    }

    pub fn no_job_is_lost(&self) -> Verdict {
        let Watch { call, config, .. } = self.before;
        let is_destroyed = *call == Call::Destroy && self.ending == Ending::Succeeded;
        for job in self.ours().filter(|job| !job.state.is_terminal() && !self.is_doomed(job)) {
            if is_destroyed {
                let is_ending = job.state.is_stopping() && config.has(Switch::SkipWait);
                let is_news = job.launched_outside && self.before.began < created(job).after(self.list_lag);
                let is_excused = is_news || self.was_invisible(job) || self.is_labelled_ours(job) == Some(false);
                require!(is_ending || is_excused, "a job outlived its destroy: {}", job.id);
            } else if tracks(&self.before.record, &job.id) || self.launched().any(|new| new.id == job.id) {
                let is_kept = |record: &Record| tracks(record, &job.id) || record.unclear_launch_at.is_some();
                require!(self.record.is_some_and(is_kept), "an active job left state: {}", job.id);
            }
        }
        Ok(())
    }

    pub fn state_is_what_runs(&self) -> Verdict {
        let (Watch { call, config, .. }, Some(record)) = (self.before, self.record) else { return Ok(()) };
        let job = self.jobs.iter().find(|job| record.is_current(&job.id));
        if let Some(job) = job.filter(|job| !job.launched_outside && record.unfinished.is_none() && is_live(job.state))
            && *call != Call::Destroy
        {
            let stated = record.running_settings();
            let is_true = match stated.get("parameters.revision") {
                // An import stores the names of parameters, and claims no value.
                None if record.trust == Trust::ReadBack => stated.get("parameters_wo.revision").is_some(),
                revision => revision == job.launch.parameters.get("revision").map(String::as_str),
            };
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
