//! The promises, each as a check of one call against the emulator's own history.

mod launches;
mod ownership;
mod plans;
mod records;
mod seeks;
mod state;
mod stops;

use terraform_provider_dataflow::emulator::alternatives::ListFreshness;
use terraform_provider_dataflow::emulator::{self, JobReport, Seek, Time, Violation};

pub use plans::{due_action, nothing_was_written, plan_says};
pub use records::Accounts;

use crate::Verdict;
use crate::books::{Books, Call, Ending, Review, Watch};
use crate::jobs::created;
use crate::templates::Bucket;
use crate::terraform::Attributes;
use crate::wire::{Traffic, Write};

/// Seconds that may pass between a look at the jobs and the request that relies on it.
const REACTION: f64 = 15.0;

/// One finished call, with all that the checks need.
pub struct Case<'a> {
    pub books: &'a Books,
    pub before: &'a Watch,
    pub ending: Ending,
    pub now: Time,
    /// What the call left in state.
    pub state: Option<&'a Attributes>,
    pub jobs: &'a [JobReport],
    pub writes: &'a [Write],
    pub seeks: &'a [Seek],
    pub violations: &'a [Violation],
    pub service: &'a emulator::Config,
    pub bucket: &'a Bucket,
    pub traffic: &'a Traffic,
}

/// When a job first shows in lists.
fn listed(job: &JobReport, service: &emulator::Config) -> Time {
    let is_late = service.alternatives.list_freshness == ListFreshness::Late;
    created(job).after(if is_late { service.durations.list_lag } else { 0.0 })
}

impl Case<'_> {
    pub fn keeps_the_promises(&self) -> Verdict {
        if self.before.call == Call::Refresh {
            nothing_was_written(self.writes)?;
        }
        self.strangers_are_untouched()?;
        self.stops_were_asked_for()?;
        self.seeks_were_asked_for()?;
        self.no_seek_met_a_live_job()?;
        if self.ending != Ending::Killed {
            self.no_job_is_lost()?;
            self.state_is_what_runs()?;
            self.template_hash_is_what_runs()?;
        }
        let Some(review) = &self.before.review else { return Ok(()) };
        self.nothing_is_launched_twice(review)?;
        self.seeks_were_owed(review)?;
        self.no_named_target_is_used_again(review)?;
        self.the_plan_allowed_it(review)?;
        self.no_later_outside_update_is_overwritten(review)?;
        self.a_failed_gate_spares_the_old_job(review)?;
        self.a_replace_launches_what_it_stopped(review)?;
        match self.ending {
            Ending::Succeeded => {
                self.no_seek_was_left_out(review)?;
                self.an_abort_drains_the_new_job(review)?;
                self.the_wanted_job_runs(review)
            }
            Ending::Failed | Ending::Interrupted => self.a_failed_change_is_not_saved(review),
            Ending::Killed => Ok(()),
        }
    }

    fn review(&self) -> Option<&Review> {
        self.before.review.as_ref()
    }

    fn job(&self, id: &str) -> Option<&JobReport> {
        self.jobs.iter().find(|job| job.id == id)
    }

    /// The job that `job_id` names after the call.
    fn current(&self) -> Option<&JobReport> {
        self.job(self.state?.job_id()?)
    }

    fn ours(&self) -> impl DoubleEndedIterator<Item = &JobReport> {
        self.jobs.iter().filter(|job| self.books.owner_of(&job.id) == self.before.owner)
    }

    fn launched(&self) -> impl Iterator<Item = &JobReport> {
        self.jobs[self.before.jobs.len()..].iter().filter(|job| !job.launched_outside)
    }

    /// The stop requests for the job that the service accepted during the call.
    fn stops_of<'a>(&self, job: &'a JobReport) -> &'a [&'static str] {
        let earlier = self.before.jobs.iter().find(|was| was.id == job.id);
        &job.stop_requests[earlier.map_or(0, |was| was.stop_requests.len())..]
    }

    /// The last moment whose facts a request that arrived at `time` could rely on. Faults hold a request up.
    fn last_look(&self, time: Time) -> Time {
        self.traffic.first_fault.map_or(time, |fault| fault.min(time)).before(REACTION)
    }

    /// No client can know of a job that it was not told of until the job is listed.
    fn was_unlisted(&self, job: &JobReport, time: Time) -> bool {
        (job.launched_outside || self.books.is_unrecorded(job)) && self.last_look(time) < listed(job, self.service)
    }
}
