//! Nobody else's job is touched, and none of ours is lost.

use terraform_provider_dataflow::emulator::{JobReport, State};

use super::Case;
use crate::Verdict;
use crate::books::{Call, Ending};

impl Case<'_> {
    /// An outside update with no job left to update never runs.
    fn is_doomed(&self, job: &JobReport) -> bool {
        let target = job.target.as_ref().and_then(|id| self.job(id));
        let has_lost_target = target.is_some_and(|old| old.state.is_terminal() || old.state == State::Cancelling);
        job.launched_outside && job.state.is_starting() && (job.role == "rejected" || has_lost_target)
    }

    /// An outside update that copies an owner's label says whose it is, whichever job the service then aims it at.
    fn is_labelled_ours(&self, job: &JobReport) -> Option<bool> {
        let owner = job.effective.labels.get("tf-dataflow-owner").filter(|_| job.launched_outside)?;
        Some(self.before.prior.text("owner_id") == Some(owner))
    }

    pub(super) fn may_touch(&self, id: &str) -> bool {
        self.books.owner_of(id) == self.before.owner
            || self.books.claims.contains(&(self.before.owner, id.to_owned()))
            || self.job(id).is_some_and(|job| self.is_labelled_ours(job) == Some(true))
    }

    pub(super) fn strangers_are_untouched(&self) -> Verdict {
        let written =
            self.writes.iter().filter_map(|write| write.path.split("/jobs/").nth(1)?.split([':', '/']).next());
        for id in written.chain(self.launched().filter_map(|job| job.target.as_deref())) {
            require!(self.may_touch(id), "a stranger's job was touched: {id}");
        }
        let current = self.state.and_then(|state| state.job_id());
        require!(current.is_none_or(|id| self.may_touch(id)), "a stranger's job is in state: {current:?}");
        Ok(())
    }

    pub(super) fn no_job_is_lost(&self) -> Verdict {
        let prior = &self.before.prior;
        let is_destroyed = self.before.call == Call::Destroy && self.ending == Ending::Succeeded;
        for job in self.ours().filter(|job| !job.state.is_terminal() && !self.is_doomed(job)) {
            if is_destroyed {
                let is_ending = job.state.is_stopping() && prior.is_true("skip_wait_on_job_termination");
                let is_excused = self.was_unlisted(job, self.now) || self.is_labelled_ours(job) == Some(false);
                require!(is_ending || is_excused, "a job outlived its destroy: {}", job.id);
            } else if prior.tracks(&job.id) || self.launched().any(|new| new.id == job.id) {
                // State cannot show an id that the provider was never told. The end of the history shows whether
                // the job was found later.
                let is_untold = !prior.tracks(&job.id) && !self.books.launches[&job.id].is_answered;
                let is_kept = self.state.is_some_and(|state| state.tracks(&job.id) || is_untold);
                require!(is_kept, "an active job left state: {}", job.id);
            }
        }
        Ok(())
    }
}
