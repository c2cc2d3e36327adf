//! A job is stopped only as the user asked.

use terraform_provider_dataflow::emulator::{JobReport, State};

use super::Case;
use crate::Verdict;
use crate::books::Review;
use crate::config::{Strategy, Switch};
use crate::jobs::was_live;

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
                let covers = |other: &JobReport| was_live(other, time) || was_live(other, self.last_look(time));
                let has_cover =
                    self.jobs.iter().any(|other| other.id != job.id && self.may_touch(&other.id) && covers(other));
                require!(has_cover, "the pipeline's only job was drained: {}", job.id);
            }
        }
        Ok(())
    }
}
