//! The rules that span several arguments, and the service's limits.

use std::collections::BTreeSet;

use super::engine::EngineNeed;
use super::{SECRET_PARAMETERS, Spec, UPDATE_PARAMETERS, is_collection_alias};
use crate::pipeline::config::controls::Strategy;
use crate::pipeline::job::fields::{self, FIELDS};
use crate::pipeline::job::settings::{
    self, EXPERIMENTS, GREEN_SUFFIX, HIGH_AVAILABILITY, LABELS, PARAMETERS, PIPELINE_OPTIONS, TemplateKind,
};
use crate::pipeline::job::size;
use crate::pipeline::job::{labels, metadata_table};
use crate::pipeline::values::forms::LONGEST_JOB_NAME;
use crate::pipeline::values::input::Reader;
use crate::pipeline::values::problem::{Problem, excerpt};
use crate::pipeline::values::rejection::Rejection;

const MOST_LABELS: usize = size::MOST_LABELS - labels::LABEL_COUNT;
const VALIDATE_ONLY: &str = "graph_validate_only";

pub fn check(spec: &Spec, automated: bool, reader: &mut Reader) {
    check_name(spec, reader);
    check_template(spec, reader);
    check_workers(spec, reader);
    check_streaming_engine(spec, automated, reader);
    check_experiments(spec, reader);
    check_labels(spec, reader);
    check_secrets(spec, reader);
    check_update_parameters(spec, reader);
    reader.problems.extend(size::check_size(&spec.settings, &spec.secrets));
}

fn check_name(spec: &Spec, reader: &mut Reader) {
    if !reader.is_set(fields::NAME) {
        reader
            .report(Problem::error(fields::NAME, "Missing name").cause("`name` is empty.").fix("Give the job a name."));
    }
    let name = spec.settings.name();
    if name.contains('_') && matches!(spec.settings.template(), Some((TemplateKind::Flex, _))) {
        let fix = format!("`{}` would do.", excerpt(&name.replace('_', "-")));
        reader.report(
            Rejection::new("has an underscore, which a Flex template's job may not", fix).at(fields::NAME, name),
        );
    }
    let longest = LONGEST_JOB_NAME - GREEN_SUFFIX.len();
    if matches!(spec.controls.strategy, Strategy::BlueGreen { .. }) && spec.settings.name().len() > longest {
        reader.report(
            Problem::error(fields::NAME, "Name is too long for blue-green")
                .cause(format!("Every other release adds `{GREEN_SUFFIX}` to the name."))
                .fix(format!("Shorten it to {longest} characters.")),
        );
    }
}

fn check_template(spec: &Spec, reader: &mut Reader) {
    let (flex, classic) = (fields::FLEX_TEMPLATE, fields::CLASSIC_TEMPLATE);
    let fix = format!("Set `{flex}` for a Flex template or `{classic}` for a classic one.");
    if reader.text(flex).is_some() && reader.text(classic).is_some() {
        let cause = format!("`{flex}` and `{classic}` are both set.");
        reader.report(Problem::error(classic, "Two templates").cause(cause).fix(format!("{fix} Remove the other.")));
    } else if !reader.is_set(flex) && !reader.is_set(classic) {
        reader.report(Problem::error("", "No template").cause("The job has nothing to launch.").fix(fix));
    } else if matches!(spec.settings.template(), Some((TemplateKind::Classic, _))) {
        for field in FIELDS.iter().filter(|field| field.flex_only && spec.settings.get(field.name).is_some()) {
            reader.report(
                Problem::error(field.name, format!("{} needs a Flex template", field.name))
                    .cause(format!("A classic template's launch has no `{}`.", field.name))
                    .fix("Remove it, and set it when the template is built."),
            );
        }
    }
}

fn check_workers(spec: &Spec, reader: &mut Reader) {
    let count = |name| spec.settings.get(name).and_then(|text| text.parse::<u64>().ok());
    for lower in [fields::MIN_WORKERS, fields::NUM_WORKERS] {
        if let (Some(low), Some(max)) = (count(lower), count(fields::MAX_WORKERS))
            && low > max
        {
            reader.report(
                Problem::error(lower, "Worker range is empty")
                    .cause(format!("`{lower}` is {low}, but `max_workers` is {max}."))
                    .fix(format!("Lower `{lower}` to {max}, or raise `max_workers` to {low}.")),
            );
        }
    }
    for zone in [fields::WORKER_ZONE, fields::ZONE] {
        if spec.settings.get(zone).is_some() && spec.settings.get(fields::WORKER_REGION).is_some() {
            reader.report(
                Problem::error(zone, "Workers are placed twice")
                    .cause(format!("`{zone}` and `worker_region` both say where workers run."))
                    .fix("Remove one of them."),
            );
        }
    }
}

fn check_streaming_engine(spec: &Spec, automated: bool, reader: &mut Reader) {
    if spec.settings.get(fields::STREAMING_ENGINE) != Some("false") {
        return;
    }
    // A replacement whose options are not known yet has no strategy to show for it.
    let unknown_replacement = automated.then_some(EngineNeed::AutomatedReplacement);
    for need in unknown_replacement.into_iter().chain(spec.engine_needs()).collect::<BTreeSet<_>>() {
        reader.report(
            Problem::error(fields::STREAMING_ENGINE, "Streaming Engine is needed")
                .cause(format!("{need} works only with Streaming Engine, but `enable_streaming_engine` is false."))
                .fix("Set `enable_streaming_engine = true`, or remove what needs it."),
        );
    }
}

fn check_experiments(spec: &Spec, reader: &mut Reader) {
    if let Some(target) = spec.controls.target.as_ref().filter(|_| spec.controls.upsert) {
        reader.report(
            Problem::error(EXPERIMENTS, "Target job conflicts with the upsert")
                .cause(format!(
                    "`{}` takes over a job of another name, but `create_or_update_job` and \
                     `create_ignore_already_exists` take over the job of the same name.",
                    excerpt(&target.entry())
                ))
                .fix("Remove the target, or the upsert. A create takes over only one job."),
        );
    }
    if spec.settings.has_experiment(VALIDATE_ONLY) {
        reader.report(
            Problem::error(EXPERIMENTS, "The job would never run")
                .cause(format!("With `{VALIDATE_ONLY}`, Dataflow checks the job's graph and then ends it."))
                .fix("Remove the entry. An update in place that is incompatible leaves the old job running anyway."),
        );
    }
    let zone = [fields::WORKER_ZONE, fields::ZONE].into_iter().find(|zone| spec.settings.get(zone).is_some());
    if let Some(zone) = zone.filter(|_| spec.settings.has_experiment(HIGH_AVAILABILITY)) {
        reader.report(
            Problem::error(zone, "High availability conflicts with a zone")
                .cause(format!(
                    "`{HIGH_AVAILABILITY}` spreads workers over the region, but `{zone}` keeps them in one zone."
                ))
                .fix("Remove one of them."),
        );
    }
}

fn check_labels(spec: &Spec, reader: &mut Reader) {
    let is_letter = |letter: char| letter.is_alphabetic() && !letter.is_uppercase();
    let is_valid = |text: &str| {
        text.chars().count() <= 63
            && text.len() <= 128
            && text.chars().all(|letter| is_letter(letter) || letter.is_numeric() || "-_".contains(letter))
    };
    let rule = "Use up to 63 lowercase letters, digits, `_` and `-`";
    for (name, value) in spec.settings.entries(LABELS) {
        let invalid = Problem::error(settings::key(LABELS, name), "Invalid label");
        if !name.starts_with(is_letter) || !is_valid(name) {
            let cause = format!("{:?} is not a valid label key.", excerpt(name));
            reader.report(invalid.cause(cause).fix(format!("{rule}, starting with a letter.")));
        } else if name.starts_with(labels::PREFIX) {
            let cause = format!("The provider tracks its jobs by labels that start with `{}`.", labels::PREFIX);
            reader.report(invalid.cause(cause).fix(format!("Rename the label `{name}`.")));
        } else if !is_valid(value) && !spec.unknown.contains(LABELS) {
            // An unknown `labels` may still override a value of `default_labels`.
            reader.report(
                invalid.cause(format!("The value of the label `{name}` is not valid.")).fix(format!("{rule}.")),
            );
        }
    }
    let count = spec.settings.entries(LABELS).count();
    if count > MOST_LABELS {
        reader.report(
            Problem::error(LABELS, "Too many labels")
                .cause(format!(
                    "The job has {count} labels, counting `default_labels`. Dataflow allows 64, and the provider uses {}.",
                    labels::LABEL_COUNT
                ))
                .fix(format!("Keep to {MOST_LABELS}.")),
        );
    }
}

fn check_secrets(spec: &Spec, reader: &mut Reader) {
    if !spec.secrets.0.is_empty() && !reader.is_set(fields::SECRETS_VERSION) {
        reader.report(
            Problem::warning(SECRET_PARAMETERS, "Write-only parameters have no version")
                .cause("A plan cannot see `parameters_wo`, so adding or changing an entry never rolls out by itself.")
                .fix("Set `parameters_wo_version`, and change it whenever they change."),
        );
    }
    for name in spec.secrets.0.keys() {
        let cause = if spec.settings.get(&settings::key(PARAMETERS, name)).is_some() {
            format!("`{name}` is in both `parameters` and `parameters_wo`.")
        } else if fields::aliased(name).is_some() || is_collection_alias(name) {
            format!("`{name}` is a runner option, which a plan must be able to see.")
        } else {
            continue;
        };
        let problem = Problem::error(SECRET_PARAMETERS, "Parameter cannot be write-only");
        reader.report(problem.cause(cause).fix("Keep it in one place: `parameters_wo` is for a template's secrets."));
    }
}

fn check_update_parameters(spec: &Spec, reader: &mut Reader) {
    for name in spec.update_parameters.keys() {
        let (cause, fix) = if fields::aliased(name).is_some() || is_collection_alias(name) {
            ("is a runner option, which a plan compares with the job's", "Move it to `parameters`.")
        } else if spec.secrets.0.contains_key(name) || spec.settings.get(&settings::key(PARAMETERS, name)).is_some() {
            ("is also among the parameters that every launch gets", "Keep it in one place.")
        } else {
            continue;
        };
        let problem = Problem::error(settings::key(UPDATE_PARAMETERS, name), "Parameter cannot be for updates only");
        reader.report(problem.cause(format!("`{}` {cause}.", excerpt(name))).fix(fix));
    }
    let mut options = spec.settings.entries(PIPELINE_OPTIONS).map(|(option, _)| settings::name_of(option));
    if options.any(|name| name.trim_start_matches('-') == metadata_table::PARAMETER) {
        reader.report(
            Problem::error(PIPELINE_OPTIONS, "The provider names the metadata table")
                .cause(format!(
                    "Every launch would get `{}`, and a job that starts afresh with a used table reads nothing.",
                    metadata_table::PARAMETER
                ))
                .fix("Remove the option. An update in place gets the old job's table by itself."),
        );
    }
    let table = settings::key(PARAMETERS, metadata_table::PARAMETER);
    if spec.settings.get(&table).is_some_and(|name| !name.trim().is_empty()) {
        reader.report(
            Problem::warning(table, "The provider names the metadata table")
                .cause(
                    "An update in place gets the old job's table. Any other launch gets none unless its template \
                     requires one, because a job that starts afresh with a used table reads nothing.",
                )
                .fix("Remove it, or move it to `update_parameters` for a job that does not report its table."),
        );
    }
}
