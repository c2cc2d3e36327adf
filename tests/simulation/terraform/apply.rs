//! `terraform apply` of a plan, in a new plugin process.

use terraform_provider_dataflow::plugin::value::Object;
use terraform_provider_dataflow::plugin::{Private, Resource};

use super::plan::Decision;
use super::{Answer, Attributes, Change, Halt, Instance, Plan, Process, go_on};
use crate::Verdict;
use crate::books::{Call, Ending, Review};
use crate::config::Switch;
use crate::mishap::{Mishap, none_was_meant};
use crate::world::World;

impl World {
    pub async fn apply(&mut self, plan: Plan, mishaps: &[Mishap]) -> Result<(), Halt> {
        self.count("applies");
        self.count(match plan.change() {
            Change::Update => format!("applies: update, {}", plan.action()),
            change => format!("applies: {change:?}").to_lowercase(),
        });
        self.only_named_risks_came_true()?;
        self.note_risks(&plan);
        self.state = plan.state.clone();
        let process = self.start_process(mishaps);
        let result = super::unless_broken(self.carry_out(&process, &plan).await)?;
        if result.is_err() {
            self.accounts.cut_short = Some(self.emulator.now());
        }
        if self.state.current.is_none() {
            self.books.used_target = None;
        }
        none_was_meant(&process.wire.traffic.lock().unwrap().pending)?;
        result
    }

    async fn carry_out(&mut self, process: &Process, plan: &Plan) -> Result<(), Halt> {
        let private = plan.decision.private.clone();
        match plan.change() {
            Change::Nothing => {
                if let Some(instance) = &self.state.current {
                    self.books.settle(instance.owner, &plan.config, &instance.attributes, self.emulator.now());
                }
            }
            Change::Create => self.create(process, plan).await?,
            Change::Update => self.update(process, plan).await?,
            Change::Destroy => self.destroy_current(process, private).await?,
            Change::Replace if plan.config.has(Switch::CreateBeforeDestroy) => {
                self.state.deposed.extend(self.state.current.take());
                let created = self.create(process, plan).await;
                if self.state.current.is_none() {
                    self.state.current = self.state.deposed.pop();
                }
                created?;
                self.destroy_deposed(process, private).await?;
            }
            Change::Replace => {
                self.destroy_current(process, private).await?;
                self.create(process, plan).await?;
            }
        }
        while let Some(deposed) = self.state.deposed.last().cloned() {
            let private = self.plan_destroy(process, &deposed).await?.private;
            self.destroy_deposed(process, private).await?;
        }
        Ok(())
    }

    /// Terraform plans each change again just before it, and holds the provider to the plan that was reviewed.
    async fn plan_again(&mut self, process: &Process, plan: &Plan) -> Result<Decision, Halt> {
        let current = self.state.current.clone();
        let second = self.decide(process, current.as_ref(), &plan.config, false).await?;
        let differing = plan.decision.planned.not_kept_by(&second.planned);
        if differing == ["template_hash"] && self.outside.bucket().newest_build() != plan.build {
            return Err(Halt::Failed("The template has changed since the plan.".to_owned()));
        }
        if second.change == Change::Replace || !differing.is_empty() {
            return Err(format!("the final plan is inconsistent: {:?}, {differing:?}", second.change).into());
        }
        Ok(second)
    }

    async fn create(&mut self, process: &Process, plan: &Plan) -> Result<(), Halt> {
        let Decision { planned, private, .. } = self.plan_again(process, plan).await?;
        let watch = self.watch(Call::Create, None, Some(review(plan, &planned)));
        let config = Attributes::configured(&plan.config.block(process.number)).object();
        let call =
            process.call(async |resource, diags| resource.create(diags, planned.object(), config, private).await);
        let answer = call.await;
        self.receive(process, "create", &answer)?;
        // An interrupted create ends with a warning, so that the resource is not tainted.
        let ending = ending(process, &answer, process.is_interrupted());
        let (owner, is_tainted) = (watch.owner, !answer.errors.is_empty());
        let saved = saved(answer.result, &planned, is_tainted)?;
        self.state.current = saved.map(|(attributes, private)| Instance { owner, attributes, private, is_tainted });
        let state = self.state.current.as_ref().map(|instance| instance.attributes.clone());
        self.judge(watch, process, ending, state.as_ref())?;
        go_on(process, answer.errors)
    }

    async fn update(&mut self, process: &Process, plan: &Plan) -> Result<(), Halt> {
        let Decision { change, planned, private } = self.plan_again(process, plan).await?;
        let Some(mut instance) = self.state.current.clone().filter(|_| change == Change::Update) else { return Ok(()) };
        let watch = self.watch(Call::Update, Some(&instance), Some(review(plan, &planned)));
        let (prior, config) =
            (instance.attributes.object(), Attributes::configured(&plan.config.block(process.number)));
        let call = process.call(async |resource, diags| {
            resource.update(diags, prior, planned.object(), config.object(), private.clone()).await
        });
        let answer = call.await;
        self.receive(process, "update", &answer)?;
        let ending = ending(process, &answer, false);
        if !answer.is_killed {
            let saved = saved(answer.result, &planned, !answer.errors.is_empty())?;
            (instance.attributes, instance.private) = saved.unwrap_or((instance.attributes, private));
        }
        self.judge(watch, process, ending, Some(&instance.attributes))?;
        self.state.current = Some(instance);
        go_on(process, answer.errors)
    }

    async fn destroy_current(&mut self, process: &Process, private: Private) -> Result<(), Halt> {
        let Some(instance) = self.state.current.take() else { return Ok(()) };
        let (left, errors) = self.destroy(process, instance, private).await?;
        self.state.current = left;
        go_on(process, errors)
    }

    async fn destroy_deposed(&mut self, process: &Process, private: Private) -> Result<(), Halt> {
        let Some(instance) = self.state.deposed.pop() else { return Ok(()) };
        let (left, errors) = self.destroy(process, instance, private).await?;
        self.state.deposed.extend(left);
        go_on(process, errors)
    }

    /// What is left of the instance, and the errors.
    async fn destroy(
        &mut self,
        process: &Process,
        mut instance: Instance,
        private: Private,
    ) -> Verdict<(Option<Instance>, String)> {
        let (watch, prior) = (self.watch(Call::Destroy, Some(&instance), None), instance.attributes.object());
        let answer = process.call(async |resource, diags| resource.destroy(diags, prior, private.clone()).await).await;
        self.receive(process, "destroy", &answer)?;
        let ending = ending(process, &answer, false);
        if !answer.is_killed {
            let saved = answer.result.map(|(state, private)| (Attributes::received(state), private));
            (instance.attributes, instance.private) = saved.unwrap_or((instance.attributes, private));
        }
        let left = (ending != Ending::Succeeded).then_some(instance);
        self.judge(watch, process, ending, left.as_ref().map(|instance| &instance.attributes))?;
        Ok((left, answer.errors))
    }
}

fn review(plan: &Plan, planned: &Attributes) -> Review {
    Review {
        config: plan.config.clone(),
        action: plan.action().to_owned(),
        made_at: plan.made_at,
        follows_destroy: plan.change() == Change::Replace && !plan.config.has(Switch::CreateBeforeDestroy),
        planned: planned.clone(),
    }
}

fn ending<T>(process: &Process, answer: &Answer<T>, may_be_unfinished: bool) -> Ending {
    match answer.errors.is_empty() && !may_be_unfinished {
        _ if answer.is_killed => Ending::Killed,
        true => Ending::Succeeded,
        false if process.is_interrupted() => Ending::Interrupted,
        false => Ending::Failed,
    }
}

/// What Terraform saves of a create or an update. One without errors must keep each value that its plan knew.
fn saved(
    result: Option<(Object, Private)>,
    planned: &Attributes,
    has_errors: bool,
) -> Verdict<Option<(Attributes, Private)>> {
    let Some((state, private)) = result else { return Ok(None) };
    let state = Attributes::received(state);
    if has_errors {
        return Ok(Some((state.with_unknowns_as_null(), private)));
    }
    let broken = [planned.not_kept_by(&state), state.unknown()].concat();
    require!(broken.is_empty(), "the result is inconsistent with the plan: {broken:?}");
    Ok(Some((state, private)))
}
