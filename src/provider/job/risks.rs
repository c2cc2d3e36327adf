//! The planned value of `rollout_risks`, which the plan that Terraform makes again at apply must repeat.

use super::JobResource;
use super::instances::Instance;
use super::schema::RISKS;
use crate::pipeline::config::spec::{Spec, TRANSFORM_NAMES};
use crate::pipeline::job::fields;
use crate::pipeline::plan::planner::Plan;
use crate::pipeline::plan::risks::{self, Outlook, Predecessor};
use crate::pipeline::plan::{losses, source};
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::Problem;
use crate::plugin::value::{Dynamic, Object, Value, is_wholly_known};
use crate::provider::values::list;

pub fn value(outlook: &Outlook) -> Dynamic {
    list(outlook.risks.iter().map(|risk| risk.name()))
}

/// Whether the arguments that only the risks depend on are known.
pub fn has_known_inputs(planned: &Object, spec: &Spec) -> bool {
    !source::is_unsettled(spec)
        && planned.get(TRANSFORM_NAMES).is_none_or(is_wholly_known)
        && !(spec.controls.rollback && spec.is_unknown(fields::SECRETS_VERSION))
}

/// After an unfinished rollout, the job that a change meets may be the old one or the new one.
pub fn of_update(plan: &Plan, record: &Record, spec: &Spec, applied: &Spec) -> Outlook {
    let mut outlook = risks::of_update(plan, record, spec);
    if record.unfinished.is_some() {
        outlook.risks.extend(risks::of_update(plan, &Instance::new(record, applied).record, spec).risks);
    }
    outlook
}

/// The risks of a create, unless the instance that it replaces adds to them, and what to tell the user.
pub fn of_create(spec: &Spec, replaced: Option<&Instance>) -> (Option<Outlook>, Option<Problem>) {
    let (own, name) = (risks::of_create(spec), spec.settings.name());
    let Some(Instance { record, controls }) = replaced else {
        let refusal = losses::refusal(&own, name, spec);
        return (Some(own), refusal);
    };
    let whole = risks::of_replace(&Predecessor { record, controls }, spec);
    let refusal = losses::refusal(&whole, name, spec).or_else(|| losses::refusal(&own, name, spec));
    if whole.risks.is_subset(&own.risks) {
        return (Some(own), refusal);
    }
    let warning = Problem::warning("", format!("Replacing {name} risks more than its configuration shows"))
        .cause(format!(
            "The old job has another source, or is stopped in another way{}. {}",
            losses::clauses(&whole, spec),
            losses::statement(&whole, spec).unwrap_or_default()
        ))
        .fix("`rollout_risks` is unknown in this plan, because Terraform plans the launch again without the old job.");
    (None, refusal.or(Some(warning)))
}

impl JobResource {
    /// A create's plan with the risks that it left unknown.
    pub(super) fn with_risks(&self, mut planned: Object) -> Object {
        if planned.get(RISKS) == Some(&Value::Unknown) {
            planned.insert(RISKS.to_owned(), value(&risks::of_create(&self.interpret_state(&planned))));
        }
        planned
    }
}
