//! A job that reads a Spanner change stream never finishes a drain, so each way of stopping it needs a cancel.

use super::action::Action;
use super::planner::Plan;
use super::source;
use crate::pipeline::config::controls::{Controls, Deletion, OnDrainTimeout};
use crate::pipeline::config::experiments::{CANCEL_AT_LIMIT, Replacement, STOP_LIMIT};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::source::Source;
use crate::pipeline::state::job::JobState;
use crate::pipeline::state::record::{Record, Trust};
use crate::pipeline::values::problem::Problem;

pub const SET_CANCEL: &str = "Set `on_drain_timeout = \"cancel\"` in `rollout`, which cancels such a job at once.";

pub fn is_read_by(spec: &Spec) -> bool {
    source::of_spec(spec) == Some(Source::SpannerChangeStream)
}

/// For the job that was deployed. One that something else launched is taken to read what the configuration does.
pub fn is_read_by_job(record: &Record, spec: &Spec) -> bool {
    match source::of_job(record, spec) {
        None if record.trust != Trust::Exact || record.deployed.0.is_empty() => is_read_by(spec),
        found => found == Some(Source::SpannerChangeStream),
    }
}

pub fn cancels_at_stop_limit(controls: &Controls) -> bool {
    controls.replacement().and_then(Replacement::limit).is_some_and(|limit| limit.cancels())
}

/// `why` completes "…, and".
pub fn cannot_drain(name: &str, why: &str) -> Problem {
    Problem::error("", format!("Job {name} cannot drain"))
        .cause(format!("A job that reads a Spanner change stream never finishes a drain, and {why}."))
}

/// `applied` is the spec in state, which is all that a destroy sees, also in Terraform's replace.
pub fn of_destroy(record: &Record, applied: &Spec) -> Option<Problem> {
    let controls = &applied.controls;
    let drains = controls.deletion == Deletion::Drain && controls.on_drain_timeout != OnDrainTimeout::Cancel;
    (drains && record.may_be_active() && is_read_by_job(record, applied)).then(|| {
        cannot_drain(&record.job.name, "destroying or replacing this resource would ask for one").fix(
            "Set `on_delete = \"cancel\"` and apply that first, on its own: a destroy reads it from state. A cancel can \
             lose data in flight.",
        )
    })
}

/// For a first launch, which may take over a job.
pub fn of_create(spec: &Spec) -> Option<Problem> {
    let controls = &spec.controls;
    let hands_over = controls.replacement().is_some() && (controls.upsert || controls.target.is_some());
    (hands_over && is_read_by(spec)).then(|| handover(spec.settings.name(), controls))
}

/// A refusal if the plan may need a drain and has no cancel, and otherwise a warning of that cancel.
pub fn of_plan(plan: &Plan, record: &Record, spec: &Spec) -> Vec<Problem> {
    let (controls, name) = (&spec.controls, &record.job.name);
    let (old, new) = (is_read_by_job(record, spec), is_read_by(spec));
    let replaces_old = old && plan.launches();
    let drain = match plan.action {
        Action::Create if old && record.job.state == JobState::Draining.name() => Some("the job is draining now"),
        Action::InPlace if replaces_old && controls.drains_if_incompatible() => {
            Some("`on_incompatible` drains the old job if the update is refused")
        }
        Action::DrainAndLaunch if replaces_old => Some("this rollout drains the old job"),
        Action::DrainAndLaunch if new && controls.rollback => Some("a rollback drains the new job"),
        Action::BlueGreen if old || new => Some("`blue_green` drains one of the two jobs"),
        Action::ParallelReplace if new && controls.health.is_some() => {
            Some("a failed `health` gate drains the new job")
        }
        Action::Abort if old || new => Some("this abort drains the new job"),
        Action::Stop => return of_destroy(record, spec).into_iter().collect(),
        Action::None
        | Action::InFlight
        | Action::Create
        | Action::InPlace
        | Action::StopAndReplace
        | Action::ParallelReplace
        | Action::DrainAndLaunch
        | Action::BlueGreen
        | Action::Abort
        | Action::Replace => None,
    };
    let own_drain = drain.map(|why| match controls.on_drain_timeout {
        OnDrainTimeout::Cancel => Problem::warning("", format!("Job {name} is cancelled in place of a drain")).cause(
            "A job that reads a Spanner change stream never finishes a drain, so `on_drain_timeout` cancels it at once.",
        ),
        OnDrainTimeout::Fail | OnDrainTimeout::Update => cannot_drain(name, why)
            .fix(format!("{SET_CANCEL} That can lose data in flight, which a plain update in place does not.")),
    });
    let is_automated = matches!(plan.action, Action::StopAndReplace | Action::ParallelReplace);
    (is_automated && replaces_old).then(|| handover(name, controls)).into_iter().chain(own_drain).collect()
}

/// The service runs this drain, and only its own limit ends it.
fn handover(name: &str, controls: &Controls) -> Problem {
    if cancels_at_stop_limit(controls) {
        return Problem::warning("", format!("Job {name} is cancelled at the stop limit"))
            .cause("A job that reads a Spanner change stream never finishes a drain, so Dataflow waits out the whole limit.")
            .fix(format!("Keep `{STOP_LIMIT}` short."));
    }
    cannot_drain(name, "Dataflow drains the job that it replaces").fix(format!(
        "Give it a stop limit that cancels: add `{STOP_LIMIT}=1m`, and remove any `{CANCEL_AT_LIMIT}=false`. That can \
         lose data in flight, which an update in place does not."
    ))
}
