//! Decides whether a launch becomes a job, and what that job will do to others.

use super::agenda::Event;
use super::effective::Effective;
use super::job::{Job, Key, Role, State, Transition};
use super::launch::{Kind, Launch};
use super::regions::Place;
use super::replacement::{IN_PLACE, PARALLEL, Policy, UPSERT};
use super::template::Template;
use super::traits::Traits;
use crate::emulator::Time;
use crate::emulator::alternatives::{
    FlexUpdateWithoutTarget, JobQuotaFailure, ReplacementRejection, StoppingJobName, UpsertOfStartingJob,
    UpsertWithUpdate,
};
use crate::emulator::cloud::Cloud;
use crate::emulator::wire::{Answer, ApiError};

const VALIDATE_GRAPH: &str = "graph_validate_only";
/// Job ids begin with US Pacific time. Daylight saving is left out.
const PACIFIC_OFFSET: f64 = 8.0 * 3600.0;

fn check_name(launch: &Launch) -> Answer<()> {
    let (name, marks) = (&launch.name, if launch.kind == Kind::Classic { "-_" } else { "-" });
    let well_formed = name.len() <= 1024
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && !name.ends_with(['-', '_'])
        && name.chars().all(|letter| letter.is_ascii_lowercase() || letter.is_ascii_digit() || marks.contains(letter));
    well_formed.then_some(()).ok_or_else(|| {
        ApiError::invalid(
            "(HEX): JobName invalid; the name must consist of only the characters [-a-z0-9], starting with a letter \
             and ending with a letter or number",
        )
    })
}

fn name_taken(launch: &Launch) -> ApiError {
    let prefix = if launch.kind == Kind::Classic { "(HEX): The workflow could not be created. Causes: " } else { "" };
    let message = format!(
        "{prefix}(HEX): There is already an active job named {}. If you want to submit a second job, try again by \
         setting a different name.",
        launch.name
    );
    ApiError::new(409, message)
}

/// Refuses with an error now, or with a job that fails later.
fn refuse(code: u16, cause: String, immediately: bool) -> Answer<Role> {
    if immediately {
        return Err(ApiError::new(code, format!("(HEX): The workflow could not be created. Causes: (HEX): {cause}")));
    }
    Ok(Role::Rejected(format!("Workflow failed. Causes: {cause}")))
}

impl Cloud {
    /// The checks that need no other job, which are all that `validateOnly` makes.
    pub(super) fn check_launch(&self, launch: &Launch) -> Answer<(Template, Traits, Effective)> {
        check_name(launch)?;
        let template = match &launch.inline_spec {
            Some(spec) => Template::parse("containerSpec", spec.clone(), || Ok(serde_json::Value::Null))?,
            None => self.read_template(&launch.template)?,
        };
        if template.kind != launch.kind {
            let (path, kind) = (&launch.template, template.kind);
            return Err(ApiError::invalid(format!(
                "(HEX): Unable to parse template file '{path}': it is a {kind:?} template."
            )));
        }
        let traits = template.traits(&launch.parameters)?;
        let effective = Effective::resolve(launch, &template, &traits, &self.config.alternatives)?;
        Ok((template, traits, effective))
    }

    pub fn admit(&mut self, place: Place, launch: Launch) -> Answer<Key> {
        let (template, traits, effective) = self.check_launch(&launch)?;
        let mut role = self.choose_role(place, &launch, &effective)?;
        if let Some(limit) = self.config.quotas.concurrent_jobs
            && self.jobs.active_count(place.project) >= limit
        {
            let cause = format!(
                "Dataflow quota error for jobs-per-project quota. Project {} is running {limit} jobs.",
                place.project
            );
            role = refuse(429, cause, self.config.alternatives.job_quota_failure == JobQuotaFailure::Immediate)?;
        }
        let (state, wait, event) = match launch.kind {
            Kind::Flex => (State::Queued, self.config.durations.queued, Event::LeaveLauncher),
            Kind::Classic => (State::Pending, self.config.durations.pending, Event::Start),
        };
        let (key, id) = (self.jobs.next_key(), self.new_id());
        self.jobs.insert(Job {
            key,
            id,
            project: place.project.to_owned(),
            region: place.region.to_owned(),
            launch,
            template,
            traits,
            effective,
            role,
            created: self.now,
            history: vec![Transition { time: self.now, state }],
            messages: Vec::new(),
            overrides: Vec::new(),
            processing_since: None,
            replaces: None,
            replaced_by: None,
            successors: Vec::new(),
            stop_requests: Vec::new(),
            snapshotting_until: Time::default(),
            launched_outside: false,
            expired: false,
        });
        self.schedule(wait, key, event);
        Ok(key)
    }

    pub(super) fn new_id(&mut self) -> String {
        let local_time: String = self.now.before(PACIFIC_OFFSET).to_string().chars().take(19).collect();
        format!("{}-{}", local_time.replace(['T', ':'], "_"), self.random.u64(1 << 59..))
    }

    fn choose_role(&self, place: Place, launch: &Launch, effective: &Effective) -> Answer<Role> {
        let alternatives = &self.config.alternatives;
        let reject = |cause| refuse(400, cause, alternatives.replacement_rejection == ReplacementRejection::Immediate);
        let upsert = effective.has_experiment(UPSERT);
        if upsert && launch.update && alternatives.upsert_with_update == UpsertWithUpdate::Rejected {
            return reject(format!("The {UPSERT} option cannot be combined with the update option."));
        }
        let policy = match Policy::read(effective, launch.update || upsert, alternatives) {
            Ok(policy) => policy,
            Err(cause) => return reject(cause),
        };

        let namesakes = self.jobs.named(place, &launch.name);
        let in_state = |wanted: fn(State) -> bool| namesakes.iter().find(|job| wanted(job.state()));
        let takes_starting = upsert && alternatives.upsert_of_starting_job == UpsertOfStartingJob::Updates;
        let updatable = in_state(|state| state == State::Running)
            .or_else(|| in_state(|state| state == State::Draining))
            .or_else(|| in_state(State::is_starting).filter(|_| takes_starting));
        let old = match updatable.filter(|_| launch.update || upsert) {
            Some(old) => old,
            None if launch.update && !upsert => {
                let cause =
                    format!("Could not find a job named {} in RUNNING OR DRAINING state to update.", launch.name);
                let later = alternatives.flex_update_without_target == FlexUpdateWithoutTarget::FailedJob;
                return refuse(404, cause, launch.kind == Kind::Classic || !later);
            }
            None => {
                let frees_name = |state: State| {
                    state.is_terminal()
                        || (state.is_stopping() && alternatives.stopping_job_name == StoppingJobName::Free)
                };
                if namesakes.iter().any(|job| !frees_name(job.state())) {
                    return Err(name_taken(launch));
                }
                if effective.has_experiment(VALIDATE_GRAPH) {
                    return reject(format!("The {VALIDATE_GRAPH} option is only supported for updates."));
                }
                return match policy {
                    Policy::ReplaceOther(target, handover) => {
                        target.find(&self.jobs, place).map(|old| Role::Replace(old, handover)).or_else(reject)
                    }
                    Policy::InPlace | Policy::ReplaceNamesake(_) => Ok(Role::Create),
                };
            }
        };

        if !old.effective.streaming || !effective.streaming {
            return refuse(400, "Only streaming jobs can be updated.".to_owned(), true);
        }
        if self.now < old.snapshotting_until {
            return Err(self.not_yet(format!("Job {} cannot be updated during a snapshot.", old.id)));
        }
        match policy {
            _ if effective.has_experiment(VALIDATE_GRAPH) => Ok(Role::ValidateUpdate(old.key)),
            Policy::InPlace => Ok(Role::UpdateInPlace(old.key)),
            Policy::ReplaceNamesake(handover) => {
                self.check_gap(old, &namesakes).map(|()| Role::Replace(old.key, handover)).or_else(reject)
            }
            Policy::ReplaceOther(..) => {
                reject(format!("An update takes {IN_PLACE} or {PARALLEL}, not a job to replace."))
            }
        }
    }
}
