//! A change is launched once, and an apply that succeeds leaves just the wanted job.

use terraform_provider_dataflow::emulator::alternatives::LabelsWhileQueued;
use terraform_provider_dataflow::emulator::{JobReport, State};

use super::Case;
use crate::Verdict;
use crate::books::{Ending, Review};
use crate::config::{Strategy, Switch};
use crate::jobs::{created, fails_gate, has_settings, pipeline_name, state_at, was_live};
use crate::mishap::Request;

impl Case<'_> {
    /// Whether two jobs that the provider launched differ in nothing that takes a new job.
    fn is_same_launch(&self, one: &JobReport, other: &JobReport) -> bool {
        let essence = |job: &JobReport| {
            let (launch, config, has_engine) =
                (&job.launch, &self.books.launches[&job.id].config, job.effective.streaming_engine);
            // Only an update names the metadata table, whatever the configuration says.
            let names = launch.parameters.keys().filter(|name| *name != "spannerMetadataTableName");
            let parameters = (launch.parameters["revision"].clone(), names.count());
            let template = (launch.template.clone(), config.has(Switch::Redeploy).then(|| self.bucket.build_of(job)));
            let workers = (!has_engine).then(|| launch.environment["maxWorkers"].clone());
            let place = (pipeline_name(job).to_owned(), job.region.clone());
            (place, template, parameters, has_engine, workers, config.replay_target())
        };
        essence(one) == essence(other)
    }

    /// Under a name that nothing records, a killed run's job looks like any stranger's until it shows its labels.
    fn was_anonymous(&self, other: &JobReport, job: &JobReport) -> bool {
        self.books.is_unrecorded(other)
            && other.name != job.name
            && self.service.alternatives.labels_while_queued == LabelsWhileQueued::Absent
            && state_at(other, self.last_look(created(job)).max(created(other))) == Some(State::Queued)
    }

    pub(super) fn nothing_is_launched_twice(&self, review: &Review) -> Verdict {
        // Retrying a launch that the service turns into a failed job makes two jobs, of which neither runs.
        for job in self.launched().filter(|job| job.role != "rejected") {
            let is_rival = |other: &&JobReport| {
                let never_ran = other.launched_outside && other.entered(State::Running).is_none();
                created(other) < created(job)
                    && was_live(other, created(job))
                    && !(never_ran || self.was_unlisted(other, created(job)) || self.was_anonymous(other, job))
            };
            let Some(newest) = self.ours().rfind(is_rival) else { continue };
            // The simulated secret differs in each command, and only the first plan after an import compares it.
            let has_new_secret =
                review.config.has(Switch::Secret) && self.before.prior.text("rollout_action").is_none();
            // A job's labels name the content that was there just before its launch.
            let seems_stale = review.config.has(Switch::Redeploy) && self.bucket.was_unseen(newest, true);
            let is_repeat =
                !newest.launched_outside && !has_new_secret && !seems_stale && self.is_same_launch(job, newest);
            require!(!is_repeat, "a change was launched again: {} after {}", job.id, newest.id);
            let is_beside = job.role == "create" && review.config.strategy != Strategy::BlueGreen;
            require!(!is_beside, "the pipeline was doubled: {} beside {}", job.id, newest.id);
        }
        Ok(())
    }

    pub(super) fn the_wanted_job_runs(&self, Review { config, .. }: &Review) -> Verdict {
        let Some(job) = self.current() else { return Err("an apply succeeded with no job:".to_owned()) };
        // The next plan shows an outside update that came during the apply.
        require!(job.launched_outside || has_settings(job, config), "an apply left other settings: {}", job.id);
        let is_gated = self.books.launches.get(&job.id).is_some_and(|launch| fails_gate(job, &launch.config));
        let has_slipped = is_gated && fails_gate(job, config) && !self.books.accepted.contains_key(&job.id);
        require!(!has_slipped || self.books.imported.contains(&job.id), "an unhealthy job passed its gate: {}", job.id);
        if self.launched().next().is_some() && !config.has(Switch::SkipWait) {
            require!(job.entered(State::Running).is_some(), "an apply did not wait for its job: {}", job.id);
            for other in self.ours().filter(|other| other.id != job.id && !other.launched_outside) {
                let is_fine = other.state.is_terminal() || self.was_unlisted(other, self.now);
                require!(is_fine, "an apply left two jobs: {}", other.id);
            }
        }
        Ok(())
    }

    /// Terraform destroys first, so whatever is sure to stop the launch has to stop the plan.
    pub(super) fn a_replace_launches_what_it_stopped(&self, review: &Review) -> Verdict {
        let is_in_the_way = |job: &JobReport| {
            let is_target = review.config.takeover_target() == Some(&job.id);
            !is_target && !job.state.is_terminal() || job.launched_outside && created(job) > review.made_at
        };
        let was_foreseeable = review.follows_destroy
            && !self.traffic.is_disturbed
            && self.before.began < review.made_at.after(3600.0)
            && !review.config.has(Switch::ShortTimeouts)
            && !self.before.jobs.iter().chain(self.jobs).any(is_in_the_way);
        let gave_up = self.ending == Ending::Failed
            && self.writes.iter().all(|write| ![Request::Launch, Request::Validate].contains(&write.request));
        require!(!(was_foreseeable && gave_up), "a replace stopped the pipeline and launched nothing:");
        Ok(())
    }
}
