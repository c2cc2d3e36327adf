//! A plan says what will happen, and an apply does no more than its plan said.

use terraform_provider_dataflow::emulator::{JobReport, State};

use super::{Case, listed};
use crate::Verdict;
use crate::books::{Call, Ending, Review};
use crate::config::{Strategy, Switch};
use crate::jobs::{created, fails_gate, has_settings, pipeline_name, state_at};
use crate::mishap::Request;
use crate::terraform::{Change, Plan};
use crate::wire::Write;
use crate::world::World;

pub fn nothing_was_written(writes: &[Write]) -> Verdict {
    let write = writes.iter().find(|write| write.request != Request::Validate);
    require!(write.is_none(), "a plan wrote: {write:?}");
    Ok(())
}

/// The `rollout_action` that a plan must show now, where a rollout is evidently under way.
pub fn due_action(world: &mut World) -> Option<&'static str> {
    let instance = world.state.current.as_ref()?;
    let (config, applies) = (&world.config, world.books.applies.get(&instance.owner)?);
    if applies.unfinished.is_empty() && instance.attributes.other_job_ids().next().is_none() {
        return None;
    }
    let was_cut_short = applies.unfinished.last().is_some_and(|(review, ending)| {
        review.config == *config && matches!(ending, Ending::Interrupted | Ending::Killed)
    });
    let mut jobs = world.books.survey(&world.emulator, instance.owner);
    let books = &world.books;
    jobs.retain(|job| !job.state.is_terminal() && books.owner_of(&job.id) == instance.owner);
    let new = jobs.last().filter(|job| job.state == State::Running || job.state.is_starting())?;
    let launch = books.launches.get(&new.id)?;
    // A refresh knows only the names in state, and a queued job may not say whose it is.
    let can_be_found = instance.attributes.tracks(&new.id)
        || listed(new, &world.service) < world.emulator.now()
            && new.state != State::Queued
            && instance.attributes.text("name") == Some(pipeline_name(new));
    let is_superseded = config.has(Switch::Redeploy) && world.outside.bucket().newest_build() > 0;
    if !can_be_found || is_superseded || jobs.iter().any(|job| job.launched_outside) {
        return None;
    }
    if let [old, _] = &jobs[..]
        && old.state == State::Running
        && books.accepted.get(&old.id) == Some(config)
        && !has_settings(new, config)
        && (new.role == "parallel_replace" || new.role == "create" && launch.config.strategy == Strategy::BlueGreen)
    {
        return Some("abort");
    }
    let has_steps_left =
        new.state.is_starting() || fails_gate(new, config) || jobs.len() > 1 && !config.has(Switch::SkipWait);
    let is_this_rollout =
        launch.config == *config && has_settings(new, config) && !books.accepted.contains_key(&new.id);
    (was_cut_short && is_this_rollout && has_steps_left).then_some("resume")
}

pub fn plan_says(due: Option<&str>, plan: &Plan) -> Verdict {
    let Some(due) = due.filter(|_| matches!(plan.change(), Change::Update | Change::Nothing)) else { return Ok(()) };
    require!(plan.action() == due, "a plan does not say {due}: it says {}", plan.action());
    Ok(())
}

impl Case<'_> {
    pub(super) fn the_plan_allowed_it(&self, Review { config, action, .. }: &Review) -> Verdict {
        let action = action.as_str();
        for Write { request, .. } in self.writes {
            let is_allowed = match request {
                Request::Launch => !["none", "in_flight", "abort"].contains(&action),
                Request::Drain | Request::Cancel => !["none", "in_flight"].contains(&action),
                Request::Seek => ["create", "drain_and_launch", "resume"].contains(&action),
                _ => true,
            };
            require!(is_allowed, "an apply planned as {action} sent a {request:?}:");
        }
        for job in self.launched() {
            let is_replacement = ["in_place", "stop_and_replace", "parallel_replace"].contains(&job.role);
            let is_free =
                ["create", "resume"].contains(&action) || config.has(Switch::Rollback) || config.has(Switch::Upsert);
            require!(
                !is_replacement || is_free || job.role == action,
                "an apply took another strategy than its plan: {} for {action}",
                job.role
            );
            // A job that has ended since the plan may be launched again, but not one that the plan went on with.
            let repeats = |earlier: &&JobReport| {
                self.before.prior.tracks(&earlier.id)
                    && !self.books.accepted.contains_key(&earlier.id)
                    && self.books.launches.get(&earlier.id).is_some_and(|launch| launch.config == *config)
                    && has_settings(earlier, config)
                    && has_settings(job, config)
                    && state_at(earlier, created(job)).is_some_and(|state| !state.is_terminal())
            };
            let repeated = self.ours().find(repeats).filter(|_| action == "resume").map(|earlier| &earlier.id);
            require!(repeated.is_none(), "a resumed rollout launched its job again: {} after {repeated:?}", job.id);
        }
        Ok(())
    }

    pub(super) fn no_later_outside_update_is_overwritten(&self, review: &Review) -> Verdict {
        let came_between = |job: &&JobReport| {
            job.launched_outside
                && created(job) > review.made_at
                && state_at(job, self.before.began) == Some(State::Running)
        };
        for job in self.ours().filter(came_between).filter(|_| self.before.call == Call::Update) {
            let is_replaced = self.launched().any(|new| new.target.as_ref() == Some(&job.id));
            let is_overwritten = is_replaced || !self.stops_of(job).is_empty();
            require!(!is_overwritten, "a saved plan overwrote a later outside update: {}", job.id);
        }
        Ok(())
    }
}
