//! A user who does what the messages say. Once the mishaps stop, that user must get the wanted job.

use std::time::Duration;

use terraform_provider_dataflow::emulator::{Act, JobReport, Kind, Scaling, State};

use crate::Verdict;
use crate::books::Ending;
use crate::config::{Edit, Strategy, Switch};
use crate::jobs::{drains_for_ever, has_settings, is_pipeline};
use crate::mishap::{Event, Mishap, Moment, Place};
use crate::outside::Action;
use crate::templates::Template;
use crate::terraform::{Change, Goal, Halt, unless_broken};
use crate::world::World;

const MOST_APPLIES: usize = 7;
/// Long enough for any overlap and drain to end, and for a rescale to show in Cloud Monitoring.
const QUIET: Duration = Duration::from_secs(45 * 60);
/// Seconds in which any rollout ends, with its rollback and the cancel of each late drain.
const LONGEST_ROLLOUT: u64 = 2 * 3600;

impl World {
    pub async fn apply_in_slices(&mut self, seconds: u64, cut: &Event) -> Verdict {
        for _ in 0..LONGEST_ROLLOUT / seconds {
            let Some(plan) = self.try_plan(Goal::Apply, Some(&[])).await? else { return Ok(()) };
            // Terraform keeps nothing of a create that is killed.
            let is_create = matches!(plan.change(), Change::Create | Change::Replace);
            let event = if is_create { Event::CtrlC(Moment::Answered) } else { cut.clone() };
            let applied = self.apply(plan, &[Mishap { place: Place::Elapsed(seconds), event }]).await;
            if !matches!(unless_broken(applied)?, Err(Halt::Interrupted)) || self.waits_for_someone_else() {
                return Ok(());
            }
        }
        // A run that is cut off before it reports a bad release leaves the next one to try it again.
        if self.config.template != Template::Good {
            return Ok(());
        }
        Err(format!("a runner that is cut off never gets through: after {LONGEST_ROLLOUT} s"))
    }

    /// Whether a job is in the way that no apply may remove, however long it waits.
    fn waits_for_someone_else(&mut self) -> bool {
        let may_cancel = self.config.has(Switch::CancelLateDrain)
            && self.state.instances().all(|it| it.attributes.text("rollout.on_drain_timeout") == Some("cancel"));
        self.books.survey(&self.emulator, 0).iter().filter(|job| !job.state.is_terminal()).any(|job| {
            let is_ours = self.state.instances().any(|instance| instance.owner == self.books.owner_of(&job.id));
            let is_stuck = drains_for_ever(job) && !(is_ours && may_cancel && job.stop_requests.contains(&"drain"));
            let shares_name = !is_ours && job.name.starts_with(self.config.name);
            is_stuck || shares_name || job.state == State::Paused
        })
    }

    pub async fn converge(&mut self) -> Verdict {
        if self.config.template != Template::Good {
            self.edit(Edit::Release(Template::Good));
        }
        self.config.set(Switch::ShortTimeouts, false);
        let (mut applies, mut is_quiet) = (0, false);
        while applies <= MOST_APPLIES {
            self.log.push(format!("{} converging", self.emulator.now()));
            let plan = unless_broken(self.plan(Goal::Apply, Some(&[])).await)?;
            let is_empty = plan.as_ref().is_ok_and(|plan| plan.is_empty());
            if is_empty && is_quiet {
                return self.one_wanted_job_runs();
            }
            applies += usize::from(!is_empty);
            let is_replace = plan.as_ref().is_ok_and(|plan| plan.change() == Change::Replace);
            let applied = match plan {
                Ok(plan) => unless_broken(self.apply(plan, &[]).await)?,
                Err(refusal) => Err(refusal),
            };
            if let Err(Halt::Failed(errors)) = &applied {
                self.follow(errors, is_replace).await?;
            }
            tokio::time::sleep(QUIET).await;
            is_quiet = applied.is_ok();
        }
        Err(format!("no convergence: after {MOST_APPLIES} applies"))
    }

    pub async fn tear_down(&mut self) -> Verdict {
        let owners: Vec<_> = self.state.instances().map(|instance| instance.owner).collect();
        self.log.push(format!("{} tearing down", self.emulator.now()));
        if let Some(plan) = self.try_plan(Goal::Destroy, None).await? {
            unless_broken(self.apply(plan, &[]).await)?.ok();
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
        for job in self.emulator.active_jobs().into_iter().filter(drains_for_ever) {
            self.emulator.act(&job.id, Act::FinishDrain).unwrap();
        }
    }

    fn one_wanted_job_runs(&mut self) -> Verdict {
        let jobs = self.managed_jobs();
        let ids: Vec<&String> = jobs.iter().map(|job| &job.id).collect();
        let [job] = &jobs[..] else { return Err(format!("the plan is empty without exactly one job: {ids:?}")) };
        let is_in_state = self.state.instances().all(|instance| instance.attributes.job_id() == Some(&job.id));
        require!(
            is_in_state && job.state == State::Running,
            "the plan is empty, and state's job does not run: {ids:?}"
        );
        require!(has_settings(job, &self.config), "the plan is empty, and other settings run: {}", job.id);
        let is_stale = self.outside.bucket().was_overwritten(job);
        let is_known = self.books.launches.get(&job.id).is_some_and(|launch| launch.ending == Ending::Succeeded);
        let has_hash = self.state.instances().all(|instance| instance.attributes.text("template_hash").is_some());
        let is_due = self.config.has(Switch::Redeploy) && has_hash && is_known && is_stale;
        require!(!is_due, "the plan is empty, and an overwritten template runs: {}", job.id);
        let target = self.books.takeovers.get(&self.books.owner_of(&job.id)).and_then(|id| self.emulator.job(id));
        let is_left =
            self.config.takeover_target().is_some() && target.is_some_and(|target| !target.state.is_terminal());
        require!(!is_left, "the plan is empty, and the job to take over still runs:");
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

    /// Deals with each argument and job that the errors name. Only the service's own words are relied on.
    async fn follow(&mut self, errors: &str, is_replace: bool) -> Verdict {
        let mut named = self.books.survey(&self.emulator, 0);
        named.retain(|job| !job.state.is_terminal() && errors.contains(&job.id));
        named.sort_by_key(|job| errors.find(&job.id));
        self.end_endless_drains();
        if errors.contains("is not compatible with") {
            self.config.set(Switch::DropState, true);
        }
        if errors.contains("on_incompatible") && errors.contains("needs a drain") {
            self.edit(Edit::Use(Strategy::InPlaceOrDrain));
        }
        if errors.contains("work off its backlog") {
            self.edit(Edit::Use(Strategy::DrainAndLaunch));
        }
        if errors.contains("accept_data_loss") {
            self.count("losses accepted");
            self.config.set(Switch::AcceptLoss, true);
        }
        if errors.contains("to_snapshot") {
            self.edit(Edit::Retarget);
        }
        if ["parallel_replace_job_name", "parallel_replace_job_id", "update_strategy_"]
            .iter()
            .any(|entry| errors.contains(entry))
        {
            self.config.takeover = None;
        }
        if named.is_empty() && errors.contains("create_or_update_job") {
            self.config.set(Switch::Upsert, false);
        }
        for job in named.iter().filter(|job| matches!(job.state, State::Pausing | State::Paused)) {
            self.emulator.act(&job.id, Act::Resume).unwrap();
        }
        let current = self.state.current.as_ref().map(|instance| instance.owner);
        let (own, foreign): (Vec<_>, Vec<_>) =
            named.iter().partition(|job| Some(self.books.owner_of(&job.id)) == current);
        if is_replace && !own.is_empty() {
            self.config.set(Switch::CreateBeforeDestroy, false);
        }
        match foreign.iter().find(|job| self.config.takeover_target() != Some(&job.id)) {
            Some(job) => self.make_way(job, errors.contains("import {")).await,
            None => Ok(()),
        }
    }

    /// Deals with a job that stands in the way, and is not the current instance's.
    async fn make_way(&mut self, job: &JobReport, may_import: bool) -> Verdict {
        let owner = self.books.owner_of(&job.id);
        if may_import && self.books.orphans.contains(&owner) && self.state.current.is_none() {
            // An import takes the configuration's word for a template that it cannot read back, so it must be true.
            if job.launched_outside {
                self.config.set(Switch::Classic, job.launch.kind == Kind::Classic);
            }
            if self.import(&job.region, &job.id).await? {
                self.books.orphans.remove(&owner);
                self.books.takeovers.remove(&owner);
                self.books.applies.remove(&owner);
                self.books.imported.insert(job.id.clone());
            }
        } else {
            tokio::time::sleep(QUIET).await;
            self.outside.act(job, Action::Cancel);
        }
        Ok(())
    }
}
