//! The options of automated stop-and-replace and parallel replace, and the service's reasons to reject them.

use super::effective::Effective;
use super::job::{Job, Key, State};
use super::regions::Place;
use super::registry::Registry;
use crate::emulator::alternatives::{
    Alternatives, CompoundDurations, GapCounts, GapStartsAt, RenamedStopAndReplace, StopAndReplaceWithoutEngine,
};
use crate::emulator::cloud::Cloud;
use crate::emulator::config::DAY;

pub const UPSERT: &str = "create_or_update_job";
pub const IN_PLACE: &str = "update_strategy_in_place_update";
pub const PARALLEL: &str = "update_strategy_parallel_job_update";
const TARGET_ID: &str = "parallel_replace_job_id";
const TARGET_NAME: &str = "parallel_replace_job_name";
const OVERLAP: &str = "parallel_replace_job_min_parallel_pipelines_duration";
const STOP_LIMIT: &str = "parallel_replace_job_max_stop_duration";
const CANCEL: &str = "parallel_replace_job_cancel_on_drain_timeout";
const PREALLOCATE: &str = "parallel_replace_job_preallocate_compute_resources";

/// Whether an experiment says how to launch, and not what to run.
pub fn is_policy(experiment: &str) -> bool {
    experiment == UPSERT
        || experiment.starts_with("update_strategy_")
        || experiment.starts_with("parallel_replace_job_")
}

/// How the new job takes over from the old one. Durations are in seconds.
#[derive(Clone, Copy)]
pub struct Handover {
    /// With none, this is a stop-and-replace.
    pub overlap: Option<f64>,
    pub stop_limit: Option<f64>,
    pub cancel_at_limit: bool,
    pub preallocate: bool,
}

pub struct Target<'a> {
    id: Option<&'a str>,
    name: Option<&'a str>,
}

pub enum Policy<'a> {
    InPlace,
    ReplaceNamesake(Handover),
    ReplaceOther(Target<'a>, Handover),
}

impl<'a> Policy<'a> {
    /// `may_update` is true for an update or an upsert.
    pub fn read(job: &'a Effective, may_update: bool, alternatives: &Alternatives) -> Result<Self, String> {
        let (in_place, parallel) = (job.has_experiment(IN_PLACE), job.has_experiment(PARALLEL));
        if in_place && parallel {
            return Err(format!("The {IN_PLACE} and {PARALLEL} options are mutually exclusive."));
        }
        if (in_place || parallel) && !may_update {
            return Err(format!(
                "The {} option requires the update option.",
                if parallel { PARALLEL } else { IN_PLACE }
            ));
        }
        if in_place {
            return Ok(Self::InPlace);
        }
        let target = Target { id: job.experiment_value(TARGET_ID), name: job.experiment_value(TARGET_NAME) };
        let has_target = target.id.is_some() || target.name.is_some();
        let handover = Handover::read(job, alternatives)?;
        let has_duration = handover.overlap.is_some() || handover.stop_limit.is_some();
        match (parallel || has_target, has_duration) {
            (false, false) => return Ok(Self::InPlace),
            (false, true) => {
                return Err(format!(
                    "The parallel replace job requires you to set either the {TARGET_ID} field or the {TARGET_NAME} \
                     field. Set one of these fields, then try your request again."
                ));
            }
            (true, _) => {}
        }
        let needs_overlap = has_target && alternatives.renamed_stop_and_replace == RenamedStopAndReplace::Rejected;
        if !has_duration || (needs_overlap && handover.overlap.is_none()) {
            return Err(format!(
                "The parallel replace job requires you to set the {OVERLAP} field. Set the field and try your \
                 request again."
            ));
        }
        let needs_engine = handover.overlap.is_some()
            || alternatives.stop_and_replace_without_engine == StopAndReplaceWithoutEngine::Rejected;
        if needs_engine && !job.streaming_engine {
            return Err(
                "Parallel replace job is only supported for Streaming Engine. To enable Streaming Engine follow \
                        the instructions at https://cloud.google.com/dataflow/docs/streaming-engine#use"
                    .to_owned(),
            );
        }
        Ok(if has_target { Self::ReplaceOther(target, handover) } else { Self::ReplaceNamesake(handover) })
    }
}

impl Handover {
    fn read(job: &Effective, alternatives: &Alternatives) -> Result<Self, String> {
        let duration = |option: &str| {
            let Some(text) = job.experiment_value(option) else { return Ok(None) };
            let seconds = seconds(text, alternatives.compound_durations);
            seconds.filter(|seconds| option != OVERLAP || *seconds <= 31.0 * DAY).map(Some).ok_or_else(|| {
                format!(
                    "An invalid duration string {text} is set for `{option}`. Set a valid duration string, such as \
                     10s, 1m, or 1h. but not longer than 31 days."
                )
            })
        };
        let flag = |option: &str| {
            let parse =
                |text: &str| text.parse().map_err(|_| format!("An invalid boolean {text} is set for `{option}`."));
            job.experiment_value(option).map(parse).transpose()
        };
        let (overlap, stop_limit, cancel) = (duration(OVERLAP)?, duration(STOP_LIMIT)?, flag(CANCEL)?);
        if cancel == Some(true) && stop_limit.is_none() {
            return Err(format!(
                "The {CANCEL} service option requires you to set the {STOP_LIMIT} service option. Set the \
                 {STOP_LIMIT} field and try your request again."
            ));
        }
        let (cancel_at_limit, preallocate) = (cancel.unwrap_or(true), flag(PREALLOCATE)?.unwrap_or(true));
        Ok(Self { overlap, stop_limit, cancel_at_limit, preallocate })
    }
}

fn seconds(text: &str, compound: CompoundDurations) -> Option<f64> {
    let plain = [('s', 1.0), ('m', 60.0), ('h', 3600.0)].into_iter().find_map(|(unit, scale)| {
        let number = text.strip_suffix(unit).filter(|number| number.chars().all(|c| c.is_ascii_digit() || c == '.'))?;
        Some(number.parse::<f64>().ok()? * scale)
    });
    let lenient = compound == CompoundDurations::Accepted && text.ends_with(['s', 'm', 'h', 'd']);
    plain.or_else(|| humantime::parse_duration(text).ok().filter(|_| lenient).map(|duration| duration.as_secs_f64()))
}

impl Target<'_> {
    pub fn find(&self, jobs: &Registry, place: Place) -> Result<Key, String> {
        let name = self.name.unwrap_or_default();
        let old = match self.id {
            Some(id) => {
                &jobs[jobs.locate(place, id).map_err(|_| format!("The parallel replace job id {id} was not found."))?]
            }
            None => {
                let namesakes = jobs.named(place, name);
                let found = namesakes.iter().find(|job| job.ended().is_none()).or(namesakes.first());
                *found.ok_or_else(|| format!("The parallel replace job name {name} was not found."))?
            }
        };
        if self.name.is_some_and(|name| name != old.launch.name) {
            Err(format!("The parallel replace job id {} must point to a job with name {name}.", old.id))
        } else if old.ended().is_some() {
            Err(format!("The parallel replace job {} is not in a active state.", old.id))
        } else if !old.effective.streaming {
            Err("The parallel replace job must be a streaming job.".to_owned())
        } else {
            Ok(old.key)
        }
    }
}

impl Cloud {
    /// A replacement under the same name must not come too soon after the previous job's start.
    pub(super) fn check_gap(&self, old: &Job, namesakes: &[&Job]) -> Result<(), String> {
        let alternatives = &self.config.alternatives;
        let previous = match alternatives.gap_counts {
            GapCounts::Target => old,
            GapCounts::EveryJob => namesakes.first().unwrap_or(&old),
        };
        let running =
            previous.first_time_in(State::Running).filter(|_| alternatives.gap_starts_at == GapStartsAt::Running);
        let gap = self.now.seconds_since(running.unwrap_or(previous.created));
        let least = self.config.durations.replacement_gap;
        if gap >= least {
            return Ok(());
        }
        Err(format!(
            "The new parallel replace job must start after {least}s from the start of the previous job {}. The current \
             gap has the duration {}s.",
            previous.id,
            gap.floor()
        ))
    }
}
