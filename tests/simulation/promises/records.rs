//! Nothing happens to the records that no plan's `rollout_risks` named.
//!
//! A rollout can outlast its apply, so the accounts are closed only when the pipeline is calm: one job reads, and
//! nothing has begun to replace it. What has happened since the last calm is held against the plans in between.

use std::collections::BTreeSet;

use terraform_provider_dataflow::emulator::{JobReport, Records, State, Time};

use crate::Verdict;
use crate::config::{NAMES, Switch};
use crate::jobs::{created, is_pipeline};
use crate::terraform::{Change, Plan};
use crate::world::World;

const RISKS: [&str; 4] = ["pause", "state_loss", "duplicates", "data_loss"];
/// Seconds for which a subscription keeps a message that nobody reads.
const RETENTION: f64 = 7.0 * 86_400.0;

const LIST_LAG: f64 = 60.0;

#[derive(Default)]
pub struct Accounts {
    last_calm: Option<Calm>,
    /// When an apply last stopped early. What it had asked for may only just have begun.
    pub cut_short: Option<Time>,
    named: BTreeSet<&'static str>,
    /// Struck from every plan, to show that the check can fail.
    pub overlooked: Option<&'static str>,
}

struct Calm {
    at: Time,
    job: String,
    records: Records,
    outside_faults: u32,
}

impl World {
    /// Notes what a plan that is about to be applied has named.
    pub fn note_risks(&mut self, plan: &Plan) {
        let is_named = |risk: &&str| match (plan.change(), plan.risks()) {
            (Change::Nothing, _) => false,
            // No provider can see `create_before_destroy`, so it is the plan's order of actions that shows the overlap.
            (Change::Replace, _) if *risk == "duplicates" && plan.config.has(Switch::CreateBeforeDestroy) => true,
            (Change::Destroy, _) | (_, None) => true,
            (Change::Replace, _) if self.hides_change_of_source(plan) => true,
            (_, Some(risks)) => risks.contains(risk),
        };
        let named = RISKS.into_iter().filter(is_named).filter(|risk| Some(*risk) != self.accounts.overlooked);
        self.accounts.named.extend(named.collect::<Vec<_>>());
        if plan.change() != Change::Destroy && plan.change() != Change::Nothing && plan.risks().is_none() {
            self.count("applies with unknown risks");
        }
    }

    /// Only the name and the region tie a create to the tainted instance that it replaces.
    fn hides_change_of_source(&self, plan: &Plan) -> bool {
        let Some((job, was_shown)) = plan.tainted_job() else { return false };
        self.books.launches.get(job).map(|launch| &launch.config).is_some_and(|old| {
            let is_tied = was_shown && (old.name, old.region) == (plan.config.name, plan.config.region);
            old.source != plan.config.source && !is_tied
        })
    }

    /// Whether a killed run has left a job that the next plan could not know of: one that is in no state, or one that
    /// was still unlisted when another was launched.
    fn had_unknown_job(&self, since: &Calm, jobs: &[JobReport]) -> bool {
        let unrecorded = jobs.iter().filter(|job| self.books.is_unrecorded(job));
        unrecorded
            .filter(|job| !job.state.is_terminal() || job.history.last().is_some_and(|end| end.time > since.at))
            .any(|job| {
                let follows_unlisted = |other: &JobReport| {
                    other.id != job.id && (created(job)..created(job).after(LIST_LAG)).contains(&created(other))
                };
                self.books.orphans.contains(&self.books.owner_of(&job.id)) || jobs.iter().any(follows_unlisted)
            })
    }

    pub fn only_named_risks_came_true(&mut self) -> Verdict {
        let jobs = self.emulator.jobs();
        let Some(now) = self.calm(&jobs) else { return Ok(()) };
        let named = std::mem::take(&mut self.accounts.named);
        let verdict = match self.accounts.last_calm.take() {
            Some(before)
                if !was_struck(&before, &now, &jobs)
                    && !self.had_unknown_job(&before, &jobs)
                    && !self.took_over_another_source(&before, &jobs) =>
            {
                self.compare(&before, &now, &jobs, &named)
            }
            _ => Ok(()),
        };
        self.accounts.last_calm = Some(now);
        verdict
    }

    fn calm(&self, jobs: &[JobReport]) -> Option<Calm> {
        let at = self.emulator.now();
        let mut active = jobs.iter().filter(|job| is_pipeline(job) && !job.state.is_terminal());
        let job = active.next().filter(|job| job.state == State::Running && active.next().is_none())?;
        let is_due_to_end =
            jobs.iter().any(|new| new.target.as_ref() == Some(&job.id) && new.role.ends_with("replace"));
        // What a start or a failure does to the records is counted once its second is over.
        let last_change = jobs
            .iter()
            .filter_map(|job| job.entered(State::Failed))
            .chain(self.accounts.cut_short)
            .fold(job.processing_since?, Time::max);
        if is_due_to_end || !self.state.deposed.is_empty() || last_change.after(1.0) >= at {
            return None;
        }
        let records = self.emulator.records_of(&NAMES).filter(|it| it.pauses.iter().all(|pause| pause.end < at))?;
        Some(Calm { at, job: job.id.clone(), records, outside_faults: self.outside.faults() })
    }

    /// A plan cannot see what a job outside its state reads, and assumes that a takeover keeps the source.
    fn took_over_another_source(&self, since: &Calm, jobs: &[JobReport]) -> bool {
        let source = |id: &String| self.books.launches.get(id).map(|launch| launch.config.source);
        jobs.iter().filter(|job| created(job) >= since.at).any(|job| {
            let old = job.target.as_ref().and_then(source).zip(job.target.as_ref());
            old.zip(source(&job.id)).is_some_and(|((old_source, old), new_source)| {
                old_source != new_source && self.books.owner_of(old) != self.books.owner_of(&job.id)
            })
        })
    }

    fn compare(&mut self, before: &Calm, now: &Calm, jobs: &[JobReport], named: &BTreeSet<&str>) -> Verdict {
        let updated = |id: &&String| jobs.iter().find(|job| job.id == **id && job.role == "in_place")?.target.as_ref();
        let keeps_state = std::iter::successors(Some(&now.job), updated).any(|id| *id == before.job);
        let came_true = [
            now.records.pauses.len() > before.records.pauses.len(),
            !keeps_state,
            now.records.repeated > before.records.repeated,
            now.records.lost > before.records.lost,
        ];
        for (risk, came_true) in RISKS.into_iter().zip(came_true) {
            require!(!came_true || named.contains(risk), "no plan named {risk}: only {named:?}, since {}", before.at);
            if named.contains(risk) {
                self.count(format!("risks: {risk}, {}", if came_true { "came true" } else { "only named" }));
            }
        }
        Ok(())
    }
}

/// Whether someone else stopped or changed a job, a job crashed at work, or the pipeline was left down for a week.
fn was_struck(before: &Calm, now: &Calm, jobs: &[JobReport]) -> bool {
    let has_crashed = |job: &JobReport| {
        is_pipeline(job) && job.processing_since.is_some() && job.entered(State::Failed) > Some(before.at)
    };
    let mut pauses = now.records.pauses.iter().filter(|pause| pause.end > before.at);
    now.outside_faults > before.outside_faults
        || jobs.iter().any(has_crashed)
        || pauses.any(|pause| pause.end.seconds_since(pause.start) > RETENTION)
}
