//! A job's project and region in a plan. It stays where it was created, whatever the provider's defaults become.

use super::JobResource;
use crate::google::Location;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::plan::action::Action;
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::Problem;
use crate::plugin::value::{Object, Value};
use crate::provider::values::known;
use crate::rollout;

/// Each part's argument, what the configuration states, and where the job is.
fn parts<'a>(record: &'a Record, spec: &'a Spec) -> [(&'static str, &'a Option<String>, &'a String); 2] {
    [("project", &spec.project, &record.project), ("region", &spec.region, &record.region)]
}

pub fn keep_place(planned: &mut Object, prior: &Object, record: &Record, spec: &Spec) {
    for (name, stated, stored) in parts(record, spec) {
        let is_left_out = planned.get(name).is_none_or(Value::is_null);
        let value = match stated {
            _ if spec.unknown.contains(name) => Value::Unknown,
            Some(stated) if stated != stored && is_left_out => known(stated.as_str()),
            Some(stated) if stated != stored => continue,
            _ => match prior.get(name).filter(|value| !value.is_null()) {
                Some(value) => value.clone(),
                None if is_left_out => known(stored.as_str()),
                None => continue,
            },
        };
        planned.insert(name.to_owned(), value);
    }
}

impl JobResource {
    /// A warning for each part that the job inherited from a provider which has since changed it.
    pub(super) fn changed_defaults(&self, record: &Record, spec: &Spec, action: Action) -> Vec<Problem> {
        let defaults = [self.context.project(None), self.context.region(None)];
        let mut warnings = Vec::new();
        for ((name, stated, stored), default) in parts(record, spec).into_iter().zip(defaults) {
            let Ok(Value::Value(default)) = default else { continue };
            if stated.is_some() || spec.unknown.contains(name) || default == *stored {
                continue;
            }
            let fate = match action == Action::Replace {
                true => format!("moves to the {name} {default}"),
                false => format!("stays in the {name} {stored}"),
            };
            let cause = format!(
                "The provider's {name} is now {default}, but the job was created in {stored}. When Terraform replaces \
                 the resource, the new job goes to {default}."
            );
            let fix =
                format!("Set `{name}` on the resource: to `{stored}` to stay, or to `{default}` to replace it there.");
            warnings.push(Problem::warning("", format!("Job {} {fate}", record.job.name)).cause(cause).fix(fix));
        }
        warnings
    }

    /// Where `action` would launch a job, if that is known.
    pub(super) fn launch_location(&self, record: &Record, spec: &Spec, action: Action) -> Option<Location> {
        if spec.unknown.contains("project") || spec.unknown.contains("region") {
            return None;
        }
        match action == Action::Replace {
            true => self.context.location(spec.project.clone(), spec.region.clone()).ok(),
            false => Some(rollout::location(record)),
        }
    }
}
