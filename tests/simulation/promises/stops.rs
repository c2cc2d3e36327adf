//! A job is stopped only as the user asked, and a rollout can be turned back while the old job runs.

use terraform_provider_dataflow::emulator::{JobReport, State};

use super::Case;
use crate::Verdict;
use crate::books::{Ending, Review};
use crate::config::{Strategy, Switch};
use crate::jobs::{created, fails_gate, has_settings, is_live, state_at, was_live};
use crate::sources::Source;

impl Case<'_> {
    fn may_cancel(&self) -> bool {
        let says_cancel = |argument| self.before.prior.text(argument) == Some("cancel");
        match self.review() {
            Some(Review { config, .. }) => {
                config.has(Switch::CancelLateDrain) || config.strategy == Strategy::StopAndReplace
            }
            None => says_cancel("on_delete") || says_cancel("rollout.on_drain_timeout"),
        }
    }

    /// Whether the job may be drained while no other runs.
    fn may_leave_gap(&self, job: &JobReport) -> bool {
        let Some(Review { config, action, .. }) = self.review() else { return true };
        // A rollback may have to drain the bad job before it launches the old settings.
        let is_rolled_back = config.has(Switch::Rollback) && !self.books.accepted.contains_key(&job.id);
        match action.as_str() {
            "abort" => false,
            "drain_and_launch" => true,
            "resume" => is_rolled_back || !config.strategy.overlaps(),
            _ => is_rolled_back || !(config.strategy.overlaps() || config.strategy == Strategy::InPlace),
        }
    }

    pub(super) fn stops_were_asked_for(&self) -> Verdict {
        for job in self.jobs {
            let requests = self.stops_of(job);
            require!(!requests.contains(&"cancel") || self.may_cancel(), "a job was cancelled unasked: {}", job.id);
            let drained =
                job.entered(State::Draining).filter(|time| *time >= self.before.began && requests.contains(&"drain"));
            if let Some(time) = drained.filter(|_| !self.may_leave_gap(job)) {
                let looks = [time, time.before(super::REACTION), self.last_look(time)];
                let covers = |other: &JobReport| looks.iter().any(|look| was_live(other, *look));
                let has_cover =
                    self.jobs.iter().any(|other| other.id != job.id && self.may_touch(&other.id) && covers(other));
                require!(has_cover, "the pipeline's only job was drained: {}", job.id);
            }
        }
        Ok(())
    }

    pub(super) fn a_failed_gate_spares_the_old_job(&self, Review { config, .. }: &Review) -> Verdict {
        let is_judged_in_overlap = matches!(config.strategy, Strategy::LongParallel | Strategy::BlueGreen)
            && !self.traffic.is_disturbed
            && !config.has(Switch::ShortTimeouts);
        let is_bad = |job: &&JobReport| {
            has_settings(job, config) && fails_gate(job, config) && job.entered(State::Running).is_some()
        };
        let Some(new) = self.launched().find(is_bad).filter(|_| is_judged_in_overlap) else { return Ok(()) };
        let old = new.target.as_deref().or(self.before.prior.job_id()).and_then(|id| self.job(id));
        // An earlier rollout's overlap, or the job's own failure, can end the old job first.
        let is_sound = |old: &&JobReport| {
            state_at(old, created(new)) == Some(State::Running)
                && !matches!(old.state, State::Failed | State::Updated if old.entered(State::Draining).is_none())
                && self.jobs.iter().all(|other| other.id == new.id || other.target.as_ref() != Some(&old.id))
        };
        let Some(old) = old.filter(is_sound) else { return Ok(()) };
        let stop = if config.source == Source::ChangeStream { State::Cancelling } else { State::Draining };
        let was_spared = new.entered(stop).is_some_and(|time| was_live(old, time)) && self.stops_of(old).is_empty();
        require!(was_spared, "a failed gate did not drain the new job and spare the old one: {}", new.id);
        let later = self.launched().find(|job| created(job) > created(new));
        require!(later.is_none(), "a failed gate launched a job while the old one ran: after {}", new.id);
        require!(self.ending == Ending::Failed, "an apply succeeded after a failed gate: {}", new.id);
        Ok(())
    }

    pub(super) fn an_abort_drains_the_new_job(&self, review: &Review) -> Verdict {
        if review.action != "abort" {
            return Ok(());
        }
        let current = self.current().filter(|job| self.stops_of(job).is_empty());
        let Some(current) = current else { return Err("an abort stopped the job that it keeps:".to_owned()) };
        let is_left = |job: &&JobReport| {
            job.id != current.id
                && self.before.prior.tracks(&job.id)
                && created(job) > created(current)
                && is_live(job.state)
        };
        let left = self.ours().find(is_left).map(|job| &job.id);
        require!(left.is_none(), "an abort left the new job running: {left:?}");
        Ok(())
    }
}
