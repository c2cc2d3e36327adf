//! Turns the planner's decision into planned attributes and warnings.

use super::attributes::{self, JOB_TYPE, OF_A_ROLLOUT, OF_THE_JOB};
use super::instances::as_replaced;
use super::place::keep_place;
use super::schema::{ACTION, RISKS, SUMMARY};
use super::{JobResource, Stored, risks};
use crate::google::Location;
use crate::pipeline::config::controls::{Controls, Deletion};
use crate::pipeline::config::spec::{SECRET_PARAMETERS, Spec};
use crate::pipeline::job::fields;
use crate::pipeline::job::settings::{EXPERIMENTS, LABELS, PARAMETERS, argument_of};
use crate::pipeline::plan::action::Action;
use crate::pipeline::plan::cautions;
use crate::pipeline::plan::change_stream;
use crate::pipeline::plan::changes::Unknowns;
use crate::pipeline::plan::planner::{self, Plan};
use crate::pipeline::plan::steps::Step;
use crate::pipeline::plan::{losses, source, summary};
use crate::pipeline::progress::next;
use crate::pipeline::state::record::{Record, Status, Trust};
use crate::pipeline::values::problem::{Problem, Severity};
use crate::plugin::value::{Dynamic, Object, Value, is_wholly_known};
use crate::plugin::{AttributePath, Diagnostics};
use crate::provider::report::{OrReport, report};
use crate::provider::values::{self, known, object};
use crate::rollout::preflight::{self, Replaced};
use crate::rollout::replay_check;

/// The arguments besides the job's settings that a summary's words depend on.
const SUMMARY_INPUTS: [&str; 5] =
    ["rollout", "timeouts", "on_delete", "deletion_policy", "create_ignore_already_exists"];

impl JobResource {
    pub(super) async fn plan_new(&self, diags: &mut Diagnostics, config: Object) -> Option<Object> {
        let (mut planned, spec, errors) = self.proposal(config);
        refuse(diags, errors)?;
        let inherited = |name: &str, stated: Result<Value<String>, Problem>| match spec.unknown.contains(name) {
            true => Ok(Value::Unknown),
            false => stated,
        };
        let project = inherited("project", self.context.project(spec.project.clone())).or_report(diags);
        let region = inherited("region", self.context.region(spec.region.clone())).or_report(diags);
        let (project, region) = (project?, region?);
        for (name, value) in [("project", &project), ("region", &region)] {
            if planned.get(name).is_none_or(Value::is_null) {
                planned.insert(name.to_owned(), value.clone().map(Into::into));
            }
        }
        let location =
            project.as_option().zip(region.as_option()).map(|(project, region)| Location { project, region });
        report(diags, self.context.check_places(&spec, location.as_ref(), None));
        let named_place = location.as_ref().filter(|_| !spec.is_unknown(fields::NAME));
        let replaced = named_place.map(|place| self.instances.note_create(place, spec.settings.name()));
        let replaced = replaced.transpose().or_report(diags)?.flatten();
        let (template, needs) = tokio::join!(
            self.check_launch(location.as_ref(), &spec),
            self.check_create(location.as_ref(), &spec, replaced)
        );
        report(diags, template.into_iter().chain(needs).chain(cautions::of_create(&spec)));
        report(diags, change_stream::of_create(&spec).filter(|_| has_certain_words(&planned, &spec)));
        forget(&mut planned, OF_THE_JOB.into_iter().chain(OF_A_ROLLOUT).chain(["owner_id"]));
        let claimant = named_place.and_then(|place| self.instances.claimant(place, spec.settings.name()));
        let (outlook, caution) = risks::of_create(&spec, claimant.as_ref());
        let is_certain = has_certain_words(&planned, &spec) && !source::is_unsettled(&spec);
        report(diags, caution.filter(|_| is_certain || claimant.is_some()));
        let summary = known_if(is_certain, summary::of_create(&spec));
        let outlook = outlook.filter(|_| is_certain && named_place.is_some());
        planned.extend(object([
            ("type", known(JOB_TYPE)),
            ("job_name", known_if(!spec.is_unknown(fields::NAME), spec.settings.name())),
            ("terraform_labels", planned_labels(&spec)),
            (ACTION, known(Action::Create.name())),
            (SUMMARY, summary),
            (RISKS, outlook.as_ref().map_or(Value::Unknown, risks::value)),
        ]));
        Some(planned)
    }

    pub(super) async fn plan_change(
        &self,
        diags: &mut Diagnostics,
        prior: &Object,
        config: Object,
        stored: &Stored,
    ) -> Option<(Object, Vec<AttributePath>)> {
        let record = &stored.record;
        let (mut planned, spec, errors) = self.proposal(config);
        let spec = spec.after(&values::arguments(prior));
        let (plan, applied) = (planner::plan(record, &spec), self.interpret_state(prior));
        self.instances.note_update(record, &applied);
        // `ignore_changes` can mix outside values with configured ones, which matters only once they are to be sent.
        if plan.action != Action::None {
            refuse(diags, errors)?;
        }
        let least = planner::plan_assuming(record, &spec, Unknowns::Unchanged);
        let is_wholly_known = planned.values().all(is_wholly_known);
        keep_place(&mut planned, prior, record, &spec);
        report(diags, self.changed_defaults(record, &spec, plan.action));
        let location = self.launch_location(record, &spec, plan.action);
        // With `-replace`, a create follows whatever this plan says.
        if let Some(place) = self.launch_location(record, &spec, Action::Replace) {
            self.instances.note_claim(place, spec.settings.name(), record, &applied);
        }
        for (name, value) in prior.iter().filter(|(name, _)| self.outputs.contains(name.as_str())) {
            planned.insert(name.clone(), value.clone());
        }
        let is_idle = plan.action == Action::None && record.job.status != Status::Paused;
        // Until an apply has taken the configuration's word for an adopted job, differences are judged leniently.
        if is_idle && record.trust == Trust::Exact && is_same(&planned, prior) {
            return Some((planned, Vec::new()));
        }

        // With nothing to do, the final plan may be empty, and would then keep the last action.
        let is_certain = (plan.action, &plan.resumes) == (least.action, &least.resumes)
            && (plan.action != Action::None || is_wholly_known)
            && !(spec.controls.strategy_unknown && plan.action.launches() && plan.action != Action::Create);
        let spec = if plan.action == Action::Replace { stopping_as(&applied.controls, spec) } else { spec };
        let resumed_at = next::resumed_at(&plan, record, &spec);
        let summary = summary::of_update(&plan, record, &spec, resumed_at);
        let outlook = risks::of_update(&plan, record, &spec, &applied);
        let has_known_inputs = has_certain_words(&planned, &spec) && risks::has_known_inputs(&planned, &spec);
        let has_certain_risks =
            is_certain && (has_known_inputs || matches!(plan.action, Action::None | Action::InFlight));
        let has_certain_summary = has_certain_risks
            && plan == least
            && has_certain_words(&planned, &spec)
            && (resumed_at.is_none() || is_wholly_known);
        planned.extend(object([
            (ACTION, known_if(is_certain, plan.name())),
            (SUMMARY, known_if(has_certain_summary, summary.as_str())),
            (RISKS, if has_certain_risks { risks::value(&outlook) } else { Value::Unknown }),
            ("terraform_labels", planned_labels(&spec)),
        ]));
        if plan.launches() || plan.action == Action::Abort || plan.resumes.is_some() {
            forget(&mut planned, OF_A_ROLLOUT);
        } else if record.job.status != Status::Running || is_same(&planned, prior) {
            forget(&mut planned, ["state"]);
        }
        if may_change_job(&plan, record, &spec)
            || may_change_job(&least, record, &spec)
            || (plan.resumes.is_some() && !is_wholly_known)
        {
            forget(&mut planned, OF_THE_JOB);
        }
        if plan.launches() {
            let name = planner::launch_name(record, &spec, plan.action);
            planned.insert("job_name".to_owned(), known_if(is_certain && !spec.is_unknown(fields::NAME), name));
            report(diags, self.context.check_places(&spec, location.as_ref(), Some(record)));
            report(diags, self.check_launch(location.as_ref(), &spec).await);
        }
        if plan.action != Action::None {
            report(diags, [announcement(&plan, record, &spec, resumed_at, summary, is_certain)]);
            report(diags, cautions::cautions(&plan, record, &spec));
        }
        // What turns on a value that is still unknown is checked by the plan that the apply makes.
        if has_certain_words(&planned, &spec) {
            report(diags, self.check_update(&least, record, &spec).await);
        }
        // A drain that no strategy asked for stands in for a replace, so it is refused wherever that would be.
        let stands_in = least.action == Action::DrainAndLaunch && least.launches() && !spec.controls.replaces_freely;
        if (plan.action == Action::Replace || stands_in) && applied.controls.deletion == Deletion::Prevent {
            report(diags, [cautions::prevented(&record.job.name)]);
        } else if stands_in && !spec.controls.drains_if_incompatible() && has_certain_words(&planned, &spec) {
            report(diags, [cautions::unasked_drain(&least, &record.job.name)]);
        }
        // An update is planned again with every value before anything stops, and a replace is not.
        if has_known_inputs || plan.action == Action::Replace {
            report(diags, losses::refusal(&outlook, &record.job.name, &spec));
        }
        if plan.action != Action::Replace {
            return Some((planned, Vec::new()));
        }
        report(diags, self.check_create(location.as_ref(), &spec, Some(as_replaced(record, &applied))).await);
        // Terraform replaces only for an attribute whose value changes, and a cause may be hidden in `parameters`.
        let changed =
            plan.causes.iter().filter(|name| planned.get(*name) != prior.get(*name) && prior.contains_key(*name));
        let mut paths: Vec<AttributePath> = changed.map(|name| AttributePath::new(name.clone())).collect();
        if paths.is_empty() {
            paths.push(AttributePath::new("job_id"));
        }
        Some((planned, paths))
    }

    /// The arguments with their defaults, their meaning, and their errors. `validate` has given the warnings.
    fn proposal(&self, config: Object) -> (Object, Spec, Vec<Problem>) {
        let (mut arguments, spec, mut problems) = self.interpret(config);
        problems.retain(Problem::is_error);
        arguments.insert(SECRET_PARAMETERS.to_owned(), Value::Null);
        (arguments, spec, problems)
    }

    async fn check_launch(&self, location: Option<&Location>, spec: &Spec) -> Vec<Problem> {
        let Ok(cloud) = self.context.cloud() else { return Vec::new() };
        preflight::at_plan(cloud, location, spec).await
    }

    async fn check_update(&self, least: &Plan, record: &Record, spec: &Spec) -> Vec<Problem> {
        let mut problems = change_stream::of_plan(least, record, spec);
        if let Ok(cloud) = self.context.cloud() {
            problems.extend(replay_check::before_update(cloud, least, record, spec).await);
        }
        problems
    }

    async fn check_create(&self, location: Option<&Location>, spec: &Spec, replaced: Option<Replaced>) -> Vec<Problem> {
        let (Ok(cloud), Some(location)) = (self.context.cloud(), location) else { return Vec::new() };
        let mut problems = preflight::before_create(cloud, location, spec, replaced.as_ref()).await;
        // A failed plan saves no refresh, so state would go on showing the lost job as running.
        if self.instances.was_lost(location, spec.settings.name()) {
            problems.iter_mut().for_each(|problem| problem.severity = Severity::Warning);
        }
        problems
    }
}

/// Whether the apply may end with another job as the current one, also by an abort or a rollback.
fn may_change_job(plan: &Plan, record: &Record, spec: &Spec) -> bool {
    match plan.launched_job() {
        Some(job) => !record.is_current(job) || !record.others.is_empty() || spec.controls.rollback,
        None => plan.launches() || plan.action == Action::Abort,
    }
}

fn refuse(diags: &mut Diagnostics, errors: Vec<Problem>) -> Option<()> {
    report(diags, errors);
    diags.errors.is_empty().then_some(())
}

/// Terraform destroys a resource with the arguments in its state, whatever the same plan changes them to.
fn stopping_as(applied: &Controls, mut spec: Spec) -> Spec {
    let controls = &mut spec.controls;
    (controls.deletion, controls.delete_timeout) = (applied.deletion, applied.delete_timeout);
    controls.on_drain_timeout = applied.on_drain_timeout;
    spec
}

fn announcement(
    plan: &Plan,
    record: &Record,
    spec: &Spec,
    resumed_at: Option<Step>,
    summary: String,
    is_certain: bool,
) -> Problem {
    let what = if plan.action == Action::Replace { "destroy, then create" } else { plan.name() };
    let proviso = if is_certain { "" } else { summary::proviso(plan, spec) };
    Problem::warning("", format!("Rollout of {}: {what}", record.job.name))
        .cause(format!("{summary} {proviso}").trim_end())
        .fix(summary::conditions(plan, record, spec, resumed_at).join(" "))
}

fn has_certain_words(planned: &Object, spec: &Spec) -> bool {
    SUMMARY_INPUTS.iter().all(|name| planned.get(*name).is_none_or(is_wholly_known))
        && ![EXPERIMENTS, PARAMETERS].iter().any(|argument| spec.unknown.contains(*argument))
}

fn planned_labels(spec: &Spec) -> Dynamic {
    // An unknown map of parameters may turn out to hold `labels`.
    let is_unknown = spec.unknown.iter().any(|key| key == PARAMETERS || argument_of(key) == LABELS);
    if is_unknown { Value::Unknown } else { attributes::labels(&spec.settings) }
}

fn known_if(is_known: bool, text: impl Into<String>) -> Dynamic {
    if is_known { known(text.into()) } else { Value::Unknown }
}

fn forget<'a>(planned: &mut Object, names: impl IntoIterator<Item = &'a str>) {
    planned.extend(names.into_iter().map(|name| (name.to_owned(), Value::Unknown)));
}

fn is_same(planned: &Object, prior: &Object) -> bool {
    planned.iter().all(|(name, value)| value == prior.get(name).unwrap_or(&Value::Null))
}
