//! The resource `dataflow_streaming_job`.

mod attributes;
mod calls;
mod import;
mod instances;
mod list;
mod moved;
mod names;
mod place;
mod plan;
mod risks;
mod schema;
mod stored;

use std::collections::HashSet;
use std::sync::Arc;

use super::context::Context;
use super::report::{OrReport, report};
use super::values::{self, known, object, text};
use crate::pipeline::config::spec::{SECRET_PARAMETERS, Spec};
use crate::pipeline::values::problem::{Problem, Severity};
use crate::plugin::schema::AttributeConstraint;
use crate::plugin::value::{Known, Object, Value};
use crate::plugin::{Diagnostics, Private};
use crate::rollout::{self, Outcome, adopt};
use instances::Instances;
use names::Names;
use stored::Stored;

const TAINTED: &str = "Terraform marks the resource as tainted, so the next apply stops its job and launches another. \
    To go on with this job instead, run `terraform untaint` first.";

pub struct JobResource {
    context: Arc<Context>,
    /// The attributes that no configuration can set.
    outputs: HashSet<String>,
    names: Names,
    instances: Instances,
}

impl JobResource {
    pub fn new(context: Arc<Context>) -> Self {
        let attributes = schema::schema().block.attributes.into_iter();
        let outputs = attributes.filter(|(_, attribute)| attribute.constraint == AttributeConstraint::Computed);
        Self {
            context,
            outputs: outputs.map(|(name, _)| name).collect(),
            names: Names::default(),
            instances: Instances::default(),
        }
    }

    fn with_defaults(&self, mut arguments: Object) -> Object {
        let policy = self.context.settings().map_or(Value::Null, |settings| settings.deletion_policy.clone());
        let defaults = [
            ("on_delete", known("drain")),
            ("on_template_change", known("warn")),
            ("skip_wait_on_job_termination", known(false)),
            ("create_ignore_already_exists", known(false)),
            ("deletion_policy", if policy.is_null() { known("DELETE") } else { policy.map(Known::Text) }),
        ];
        for (name, default) in defaults {
            if arguments.get(name).is_none_or(Value::is_null) {
                arguments.insert(name.to_owned(), default);
            }
        }
        arguments
    }

    /// A configuration with its defaults, what it means, and what is wrong with it.
    fn interpret(&self, config: Object) -> (Object, Spec, Vec<Problem>) {
        let config = self.with_defaults(config);
        let mut arguments = values::arguments(&config);
        arguments.extend(self.context.job_arguments());
        let (spec, problems) = Spec::read(&arguments);
        (config, spec, problems)
    }

    /// What an apply carries out. The configuration that comes with it is from before `ignore_changes`, so only the
    /// write-only values, which no plan holds, are taken from there.
    fn interpret_planned(&self, planned: &Object, mut config: Object) -> Spec {
        let mut arguments = planned.clone();
        arguments.extend(config.remove_entry(SECRET_PARAMETERS));
        self.interpret(arguments).1
    }

    /// What the arguments in a state mean. They were checked when they were planned.
    fn interpret_state(&self, state: &Object) -> Spec {
        let mut spec = Spec::read(&values::arguments(state)).0;
        // A blank policy means the provider's.
        if text(state, "deletion_policy").is_none() {
            let mut state = state.clone();
            state.remove("deletion_policy");
            spec.controls = Spec::read(&values::arguments(&self.with_defaults(state))).0.controls;
        }
        spec
    }

    fn stored(&self, state: &Object, private: Private) -> Result<Stored, Problem> {
        if let Some(stored) = Stored::read(private)? {
            return Ok(stored);
        }
        let spec = self.interpret_state(state);
        let location = self.context.unchecked_location(spec.project, spec.region)?;
        Ok(Stored::new(attributes::record(state, location, spec.settings)))
    }

    /// Also finds the region, which state that was moved from hashicorp/google may lack.
    async fn located(&self, state: &Object, private: Private) -> rollout::Result<Stored> {
        let mut stored = self.stored(state, private)?;
        let record = &mut stored.record;
        if let (true, Some(id)) = (record.region.is_empty(), &record.job.id) {
            let guess = self.context.region(None).ok().and_then(Value::as_option);
            record.region = adopt::find_region(self.context.cloud()?, &record.project, id, guess).await?;
        }
        Ok(stored)
    }

    async fn refresh(&self, diags: &mut Diagnostics, state: Object, private: Private) -> Option<(Object, Private)> {
        let cloud = self.context.cloud().or_report(diags)?;
        let mut stored = self.located(&state, private).await.or_report(diags)?;
        let spec = self.interpret_state(&state);
        let refreshed = rollout::refresh(cloud, &mut stored.record, &spec).await.or_report(diags)?;
        report(diags, refreshed.warnings);
        if refreshed.is_lost {
            self.instances.note_lost(&stored.record, &spec);
            return Some((Object::new(), Private::Null));
        }
        self.instances.note_read(&stored.record, &spec);
        let mut state = stored.state(state);
        // A destroy may have to find the job from these alone, and the configuration may have left them blank.
        let record = &stored.record;
        state.extend(object([("project", known(record.project.as_str())), ("region", known(record.region.as_str()))]));
        Some((state, stored.private()))
    }

    async fn launch(&self, diags: &mut Diagnostics, planned: Object, config: Object) -> Option<(Object, Private)> {
        let cloud = self.context.cloud().or_report(diags)?;
        let spec = self.interpret_planned(&planned, config);
        let location = self.context.location(spec.project.clone(), spec.region.clone()).or_report(diags)?;
        let _turn = self.names.hold(location.clone(), spec.settings.name()).await;
        self.instances.forget(&location, spec.settings.name());
        let (record, mut outcome) = rollout::create(cloud, location, &spec).await;
        let is_worth_saving = record.may_be_active();
        // An error would taint the resource, and the next apply would then drain a job that only needs waiting for.
        match outcome.failure.as_mut().filter(|_| is_worth_saving) {
            Some(failure) if failure.is_interruption() => failure.problem.severity = Severity::Warning,
            Some(failure) => {
                let advice = failure.problem.fix.replace(rollout::APPLY_AGAIN, "`timeouts` allows more time.");
                failure.problem.fix = format!("{advice}\n\n{TAINTED}").trim().to_owned();
            }
            None => {}
        }
        let has_failed = report_outcome(diags, outcome);
        let mut stored = Stored::new(record);
        (is_worth_saving || !has_failed).then(|| (applied(&mut stored, planned), stored.private()))
    }

    async fn change(
        &self,
        diags: &mut Diagnostics,
        prior: Object,
        planned: Object,
        config: Object,
        private: Private,
    ) -> Option<(Object, Private)> {
        let cloud = self.context.cloud().or_report(diags)?;
        let mut stored = self.located(&prior, private).await.or_report(diags)?;
        let spec = self.interpret_planned(&planned, config).after(&values::arguments(&prior));
        let outcome = rollout::update(cloud, &mut stored.record, &spec).await;
        let state = if report_outcome(diags, outcome) {
            stored.leave_open(prior, planned, spec.settings);
            stored.state(Object::new())
        } else {
            stored.finish(prior);
            applied(&mut stored, planned)
        };
        Some((state, stored.private()))
    }

    async fn stop(&self, diags: &mut Diagnostics, prior: Object, private: Private) -> Option<(Object, Private)> {
        let cloud = self.context.cloud().or_report(diags)?;
        let mut stored = self.located(&prior, private).await.or_report(diags)?;
        let (spec, record) = (self.interpret_state(&prior), &mut stored.record);
        let _turn = self.names.hold(rollout::location(record), spec.settings.name()).await;
        self.instances.forget(&rollout::location(record), spec.settings.name());
        let outcome = rollout::destroy(cloud, record, &spec).await;
        report_outcome(diags, outcome).then(|| (stored.state(prior), stored.private()))
    }
}

/// True if the operation failed.
fn report_outcome(diags: &mut Diagnostics, outcome: Outcome) -> bool {
    let has_failed = outcome.failure.is_some();
    report(diags, outcome.warnings.into_iter().chain(outcome.failure.map(|failure| *failure.problem)));
    has_failed
}

/// Terraform holds a successful apply to every value that was known in the plan. The next refresh brings any news.
fn applied(stored: &mut Stored, planned: Object) -> Object {
    let mut state = stored.state(planned.clone());
    state.extend(planned.into_iter().filter(|(_, value)| *value != Value::Unknown));
    state
}
