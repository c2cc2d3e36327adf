//! State says what runs.

use terraform_provider_dataflow::emulator::State;

use super::Case;
use crate::Verdict;
use crate::books::{Call, Ending, Review};
use crate::jobs::{has_settings, is_live, pipeline_name};
use crate::mishap::Request;
use crate::terraform::Attributes;

const SCALING: [&str; 3] = ["max_workers", "min_workers", "worker_utilization_hint"];

impl Case<'_> {
    pub(super) fn state_is_what_runs(&self) -> Verdict {
        let (Some(state), Some(job)) = (self.state, self.current()) else { return Ok(()) };
        // A killed run saves nothing and an import cannot read all, so the next apply that succeeds fills state in.
        let is_settled = self.books.applies.get(&self.before.owner).is_some_and(|applies| applies.settled.is_some());
        let is_unsaved = self.books.is_unrecorded(job) && !self.books.accepted.contains_key(&job.id)
            || self.books.imported.contains(&job.id) && !is_settled;
        if job.launched_outside || is_unsaved || !is_live(job.state) || self.before.call == Call::Destroy {
            return Ok(());
        }
        let template = state.text("container_spec_gcs_path").or(state.text("template_gcs_path"));
        let stated = [state.text("name"), template, state.text("parameters.revision")];
        let running = [pipeline_name(job), &job.launch.template, &job.launch.parameters["revision"]];
        require!(stated == running.map(Some), "state has other settings than its job: {stated:?} for {}", job.id);
        Ok(())
    }

    /// State keeps all the arguments of one apply: the last that succeeded, or the one whose job has taken over.
    pub(super) fn a_failed_change_is_not_saved(&self, review: &Review) -> Verdict {
        let (Some(state), Call::Update) = (self.state, self.before.call) else { return Ok(()) };
        let applies = self.books.applies.get(&self.before.owner);
        let new_job = self.current().filter(|job| !self.books.accepted.contains_key(&job.id));
        let attempts = applies.iter().flat_map(|applies| &applies.unfinished).map(|(review, _)| review).chain([review]);
        // An outside update of a new job stands for that job.
        let has_taken_over = |attempt: &&Review| {
            let mut lineage =
                std::iter::successors(new_job, |job| self.job(job.target.as_ref().filter(|_| job.launched_outside)?));
            lineage.any(|job| has_settings(job, &attempt.config) && !self.books.accepted.contains_key(&job.id))
        };
        let settled = applies.and_then(|applies| applies.settled.as_ref()).map(|(settled, _)| settled);
        // A create that Ctrl-C has ended is saved without an error.
        let is_saved = |attempt: &&Review| attempt.planned.text("owner_id").is_none() || has_taken_over(attempt);
        let mut allowed =
            attempts.filter(is_saved).map(|attempt| &attempt.planned).chain(settled).chain([&self.before.prior]);
        // Drift shows in these arguments, and a rescale takes effect on its own.
        let is_rescaled = self.writes.iter().any(|write| write.request == Request::Rescale);
        let may_differ = |name: &&str| {
            let is_planned =
                state.get(name) == review.planned.get(name) && state.get(name) != self.before.prior.get(name);
            match *name {
                "parameters" | "labels" => true,
                name if SCALING.contains(&name) => {
                    is_rescaled || !is_planned || self.before.prior.job_id() != state.job_id()
                }
                _ => false,
            }
        };
        let fits = |arguments: &Attributes| arguments.arguments_not_kept_by(state).iter().all(may_differ);
        require!(
            allowed.any(fits),
            "a failed change is in state: {:?}",
            self.before.prior.arguments_not_kept_by(state)
        );
        Ok(())
    }

    /// The `template_hash` in state, with the template and build that its job ran.
    pub fn template_hash(&self) -> Option<(String, (String, usize))> {
        let job = self.current().filter(|job| job.entered(State::Running).is_some())?;
        // Only an apply that goes on after its launch can see that the template changed at that very moment.
        let is_checked = self.books.launches.get(&job.id)?.ending == Ending::Succeeded && self.ending != Ending::Killed;
        let may_have_been_unreadable =
            self.traffic.first_fault.is_some() || crate::jobs::created(job) < self.before.began;
        let hash = self
            .state?
            .text("template_hash")
            .filter(|_| is_checked && !self.bucket.was_unseen(job, may_have_been_unreadable))?;
        Some((hash.to_owned(), (job.launch.template.clone(), self.bucket.build_of(job))))
    }

    pub(super) fn template_hash_is_what_runs(&self) -> Verdict {
        let Some((hash, content)) = self.template_hash() else { return Ok(()) };
        for (earlier, its_content) in &self.books.hashes {
            let is_consistent = (*earlier == hash) == (*its_content == content);
            require!(
                is_consistent,
                "template_hash is not of what runs: {hash} for {content:?}, {earlier} for {its_content:?}"
            );
        }
        Ok(())
    }
}
