//! A change is launched once, and an apply that succeeds leaves just the wanted job.

use terraform_provider_dataflow::emulator::{JobReport, State};

use super::Case;
use crate::Verdict;
use crate::books::Review;
use crate::config::{Strategy, Switch};
use crate::jobs::{created, has_settings, pipeline_name, state_at, was_live};

impl Case<'_> {
    /// Whether two jobs that the provider launched differ in nothing that takes a new job.
    fn is_same_launch(&self, one: &JobReport, other: &JobReport) -> bool {
        let essence = |job: &JobReport| {
            let (launch, config, has_engine) =
                (&job.launch, &self.books.launches[&job.id].config, job.effective.streaming_engine);
            let parameters = (launch.parameters["revision"].clone(), launch.parameters.len());
            let template = (launch.template.clone(), config.has(Switch::Redeploy).then(|| self.bucket.build_of(job)));
            let workers = launch.environment["maxWorkers"].clone();
            let place = (pipeline_name(job).to_owned(), job.region.clone());
            (place, template, parameters, has_engine, workers, config.replay_target())
        };
        essence(one) == essence(other)
    }

    /// Under a name that nothing records, a killed run's job looks like any stranger's until it shows its labels.
    fn was_anonymous(&self, other: &JobReport, job: &JobReport) -> bool {
        self.books.is_unrecorded(other)
            && other.name != job.name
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
            let is_repeat = !newest.launched_outside && self.is_same_launch(job, newest);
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
        if self.launched().next().is_some() && !config.has(Switch::SkipWait) {
            require!(job.entered(State::Running).is_some(), "an apply did not wait for its job: {}", job.id);
            for other in self.ours().filter(|other| other.id != job.id && !other.launched_outside) {
                let is_fine = other.state.is_terminal() || self.was_unlisted(other, self.now);
                require!(is_fine, "an apply left two jobs: {}", other.id);
            }
        }
        Ok(())
    }
}
