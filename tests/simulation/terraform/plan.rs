//! `terraform plan`: the refresh, and the calls that decide the change.

use terraform_provider_dataflow::emulator::Time;
use terraform_provider_dataflow::plugin::{Private, Resource};

use super::{Attributes, Halt, Instance, Process, State, go_on};
use crate::books::{Call, Ending};
use crate::config::Config;
use crate::mishap::Mishap;
use crate::promises;
use crate::world::World;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Apply,
    Replace,
    Destroy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Nothing,
    Create,
    Update,
    Replace,
    Destroy,
}

/// What Terraform makes of the provider's plan for one instance.
pub(super) struct Decision {
    pub change: Change,
    pub planned: Attributes,
    pub private: Private,
}

pub struct Plan {
    pub config: Config,
    pub made_at: Time,
    /// The build of the templates when the plan began.
    pub(super) build: usize,
    is_refreshed: bool,
    /// As refreshed.
    pub(super) state: State,
    pub(super) decision: Decision,
}

impl Plan {
    pub fn change(&self) -> Change {
        self.decision.change
    }

    /// The job of a tainted instance that this plan replaces, and whether a refresh has shown it to the provider.
    pub fn tainted_job(&self) -> Option<(&str, bool)> {
        let instance = self.state.current.as_ref().filter(|instance| instance.is_tainted)?;
        Some((instance.attributes.job_id()?, self.is_refreshed))
    }

    pub fn is_empty(&self) -> bool {
        self.change() == Change::Nothing && self.state.deposed.is_empty()
    }

    /// `None` if they are unknown.
    pub fn risks(&self) -> Option<Vec<&str>> {
        self.decision.planned.get("rollout_risks").map(|_| self.decision.planned.texts("rollout_risks").collect())
    }

    /// The planned `rollout_action`. A plan with no change shows none.
    pub fn action(&self) -> &str {
        match self.change() {
            Change::Nothing | Change::Destroy => "none",
            _ => self.decision.planned.text("rollout_action").unwrap_or("unknown"),
        }
    }
}

impl World {
    /// `refresh` is the mishaps of the refresh, if there is one.
    pub async fn plan(&mut self, goal: Goal, refresh: Option<&[Mishap]>) -> Result<Plan, Halt> {
        let (process, config) = (self.start_process(refresh.unwrap_or_default()), self.config.clone());
        let (mut state, build) = (self.state.clone(), self.outside.bucket().newest_build());
        let due_before = promises::due_action(self);
        if refresh.is_some() {
            let State { current, deposed } = std::mem::take(&mut state);
            if let Some(instance) = current {
                state.current = self.refresh(&process, instance).await?;
            }
            for instance in deposed {
                state.deposed.extend(self.refresh(&process, instance).await?);
            }
        }
        let decision = match (goal, &state.current) {
            (Goal::Destroy, None) => {
                Decision { change: Change::Nothing, planned: Attributes::default(), private: Private::Null }
            }
            (Goal::Destroy, Some(instance)) => self.plan_destroy(&process, instance).await?,
            (_, current) => self.decide(&process, current.as_ref(), &config, goal == Goal::Replace).await?,
        };
        let plan =
            Plan { config, made_at: self.emulator.now(), build, is_refreshed: refresh.is_some(), state, decision };
        self.log.push(format!("    planned: {:?}, {}", plan.change(), plan.action()));
        promises::nothing_was_written(&process.wire.traffic.lock().unwrap().writes)?;
        let is_informed = refresh.is_some_and(<[_]>::is_empty) && goal == Goal::Apply;
        if is_informed && due_before.is_some() && due_before == promises::due_action(self) {
            promises::plan_says(due_before, &plan)?;
        }
        Ok(plan)
    }

    /// `None` if the resource is gone.
    async fn refresh(&mut self, process: &Process, instance: Instance) -> Result<Option<Instance>, Halt> {
        let watch = self.watch(Call::Refresh, Some(&instance), None);
        let (state, private) = (instance.attributes.object(), instance.private);
        let answer = process.call(async |resource, diags| resource.read(diags, state, private).await).await;
        self.receive(process, "refresh", &answer)?;
        go_on(process, answer.errors)?;
        let (state, private) = answer.result.ok_or("a call failed without an error: refresh".to_owned())?;
        let refreshed =
            (!state.is_empty()).then(|| Instance { attributes: Attributes::received(state), private, ..instance });
        self.judge(watch, process, Ending::Succeeded, refreshed.as_ref().map(|instance| &instance.attributes))?;
        Ok(refreshed)
    }

    pub(super) async fn decide(
        &mut self,
        process: &Process,
        current: Option<&Instance>,
        config: &Config,
        is_forced: bool,
    ) -> Result<Decision, Halt> {
        let config = Attributes::configured(&config.block(process.number));
        // A tainted resource is planned as if it were new, so its private state is not handed over.
        let Some(instance) = current.filter(|instance| !instance.is_tainted) else {
            let change = if current.is_some() { Change::Replace } else { Change::Create };
            return self.plan_create(process, change, &config, Private::Null).await;
        };
        let (prior, mut needs_replace) = (&instance.attributes, false);
        let call = process.call(async |resource, diags| {
            let planned = resource.plan_update(diags, prior.object(), config.object(), instance.private.clone()).await;
            planned.map(|(planned, private, paths)| {
                needs_replace = !paths.is_empty();
                (planned, private)
            })
        });
        let answer = call.await;
        self.receive(process, "plan", &answer)?;
        go_on(process, answer.errors)?;
        let (planned, private) = answer.result.ok_or("a call failed without an error: plan".to_owned())?;
        if needs_replace || is_forced {
            return self.plan_create(process, Change::Replace, &config, private).await;
        }
        let planned = Attributes::received(planned);
        Ok(Decision { change: if planned == *prior { Change::Nothing } else { Change::Update }, planned, private })
    }

    async fn plan_create(
        &mut self,
        process: &Process,
        change: Change,
        config: &Attributes,
        prior_private: Private,
    ) -> Result<Decision, Halt> {
        let answer = process.call(async |resource, diags| resource.plan_create(diags, config.object()).await).await;
        self.receive(process, "plan", &answer)?;
        go_on(process, answer.errors)?;
        let (planned, private) = answer.result.ok_or("a call failed without an error: plan".to_owned())?;
        let private = if private.is_null() { prior_private } else { private };
        Ok(Decision { change, planned: Attributes::received(planned), private })
    }

    pub(super) async fn plan_destroy(&mut self, process: &Process, instance: &Instance) -> Result<Decision, Halt> {
        let (prior, private) = (instance.attributes.object(), instance.private.clone());
        let answer = process.call(async |resource, diags| resource.plan_destroy(diags, prior, private).await).await;
        go_on(process, answer.errors)?;
        Ok(Decision {
            change: Change::Destroy,
            planned: Attributes::default(),
            private: answer.result.unwrap_or_default(),
        })
    }
}
