//! The end of every history: the mishaps stop, and a user who does what the messages say must get the wanted job.

use std::time::Duration;

use terraform_provider_dataflow::emulator::{Act, JobReport, Kind, Scaling, State};
use terraform_provider_dataflow::rollout::Failure;

use crate::checks::Verdict;
use crate::config::{Edit, Switch, Template};
use crate::outside::is_pipeline;
use crate::promises::has_settings;
use crate::require;
use crate::world::World;

const MOST_APPLIES: usize = 6;
/// Long enough for any overlap and drain to end, and for a rescale to show in Cloud Monitoring.
const QUIET: Duration = Duration::from_secs(15 * 60);

impl World {
    pub async fn converge(&mut self) -> Verdict {
        if self.config.template != Template::Good {
            self.edit(Edit::Release(Template::Good));
        }
        self.config.set(Switch::ShortTimeouts, false);
        let (mut applies, mut is_quiet) = (0, false);
        loop {
            self.log.push(format!("{} converging", self.emulator.now()));
            let Some(plan) = self.plan(Some(&[])).await? else { return Err("a plan failed with no fault:".to_owned()) };
            if plan.is_empty() && is_quiet {
                return self.one_wanted_job_runs();
            }
            applies += usize::from(!plan.is_empty());
            require!(applies <= MOST_APPLIES, "no convergence: after {MOST_APPLIES} applies");
            let failure = self.apply(plan, &[]).await?;
            if let Some(failure) = &failure {
                self.follow(failure).await;
            }
            tokio::time::sleep(QUIET).await;
            is_quiet = failure.is_none();
        }
    }

    pub async fn tear_down(&mut self) -> Verdict {
        let owners: Vec<_> = self.state.instances().map(|instance| instance.owner).collect();
        self.log.push(format!("{} tearing down", self.emulator.now()));
        if let Some(plan) = self.plan(None).await? {
            self.apply(plan.destroying(), &[]).await?;
        }
        require!(self.state.instances().next().is_none(), "a destroy failed with no fault:");
        tokio::time::sleep(QUIET).await;
        let left = self.emulator.active_jobs().into_iter().filter(|job| owners.contains(&self.books.owner_of(&job.id)));
        let left: Vec<String> = left.map(|job| job.id).collect();
        require!(left.is_empty(), "jobs are left after a destroy: {left:?}");
        Ok(())
    }

    /// The pipeline's active jobs, but for those that no state can know of.
    fn managed_jobs(&mut self) -> Vec<JobReport> {
        self.end_endless_drains();
        let mut jobs = self.books.survey(&self.emulator, 0);
        jobs.retain(|job| {
            !job.state.is_terminal() && is_pipeline(job) && !self.books.orphans.contains(&self.books.owner_of(&job.id))
        });
        jobs
    }

    fn end_endless_drains(&self) {
        let is_stuck = |job: &JobReport| job.state == State::Draining && job.launch.template.ends_with("NeverDrains");
        for job in self.emulator.active_jobs().into_iter().filter(is_stuck) {
            self.emulator.act(&job.id, Act::FinishDrain).unwrap();
        }
    }

    fn one_wanted_job_runs(&mut self) -> Verdict {
        let jobs = self.managed_jobs();
        let ids: Vec<&String> = jobs.iter().map(|job| &job.id).collect();
        let [job] = &jobs[..] else { return Err(format!("the plan is empty without exactly one job: {ids:?}")) };
        let is_in_state = self.state.instances().all(|instance| instance.record().is_current(&job.id));
        require!(
            is_in_state && job.state == State::Running,
            "the plan is empty, and state's job does not run: {ids:?}"
        );
        require!(has_settings(job, &self.config), "the plan is empty, and other settings run: {}", job.id);
        // An import takes the job as it is wherever the configuration is silent.
        let defaults = Scaling { min_workers: 1, max_workers: 100, utilization_hint: 0.8, latency_tier: None };
        let unset = if self.tally.contains_key("imports") { &job.scaling } else { &defaults };
        let wanted = Scaling {
            min_workers: self.config.min_workers.unwrap_or(unset.min_workers),
            max_workers: self.config.max_workers.unwrap_or(unset.max_workers),
            utilization_hint: self.config.hint.unwrap_or(unset.utilization_hint),
            latency_tier: None,
        };
        require!(job.scaling == wanted, "the plan is empty, and other scaling is in effect: {:?}", job.scaling);
        Ok(())
    }

    /// Does what an error tells the user to do, and nothing for one that only says to apply again.
    async fn follow(&mut self, failure: &Failure) {
        let words = format!("{} {}", failure.problem.summary, failure.problem.cause);
        let mut named = self.books.survey(&self.emulator, 0);
        named.retain(|job| !job.state.is_terminal() && words.contains(&job.id));
        named.sort_by_key(|job| words.find(&job.id));
        let is_incompatible = words.contains("is not compatible with");
        if is_incompatible {
            self.config.set(Switch::DropState, true);
        }
        if failure.is_timeout() {
            self.end_endless_drains();
        }
        for job in named.iter().filter(|job| matches!(job.state, State::Pausing | State::Paused)) {
            self.emulator.act(&job.id, Act::Resume).unwrap();
        }
        let may_import = failure.problem.fix.contains("import {");
        // No mapping helps an upsert of a job that differs in Streaming Engine.
        let is_blocked = may_import
            || words.contains("Another job reads the subscription")
            || words.contains("waiting to see what becomes of job")
            || words.contains("which share the name")
            || (is_incompatible && self.config.has(Switch::Upsert));
        if let Some(job) = named.first().filter(|_| is_blocked) {
            self.make_way(job, may_import).await;
        }
    }

    /// Deals with a job that stands in the way, unless it is a live one of the resource's own.
    async fn make_way(&mut self, job: &JobReport, may_import: bool) {
        let owner = self.books.owner_of(&job.id);
        let is_orphan = self.books.orphans.contains(&owner);
        if self.state.current.as_ref().is_some_and(|instance| instance.owner == owner) {
            self.config.set(Switch::CreateBeforeDestroy, false);
        } else if may_import && is_orphan && self.state.current.is_none() {
            // An import takes the configuration's word for a template that it cannot read back, so it must be true.
            self.config.set(Switch::Classic, job.launch.kind == Kind::Classic);
            if self.import(&job.id).await {
                self.books.orphans.remove(&owner);
            }
        } else if is_orphan || !is_pipeline(job) || self.state.deposed.iter().any(|instance| instance.owner == owner) {
            tokio::time::sleep(QUIET).await;
            self.emulator.act(&job.id, Act::Cancel).ok();
        }
    }
}
