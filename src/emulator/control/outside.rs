//! Things done to jobs by someone else, or by fate. They bypass faults, permissions, request quotas and the log.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::emulator::cloud::Cloud;
use crate::emulator::dataflow::{Key, Overrides, Place, Stop, is_policy};
use crate::emulator::wire::{Answer, ApiError, Object, merge};
use crate::emulator::{Emulator, JobReport, Launch, State};

/// A launch of either kind; the template file decides which.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct OutsideLaunch {
    pub project: String,
    pub region: String,
    pub name: String,
    pub template: String,
    pub parameters: BTreeMap<String, String>,
    pub environment: Object,
    pub update: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Act {
    Drain,
    Cancel,
    /// Ends a drain now, even one that would never end.
    FinishDrain,
    Fail(String),
    /// Logs an error. The job runs on.
    LogError(String),
    Pause,
    Resume,
    /// Makes the service forget the job, ending it first if need be.
    Expire,
    /// An in-flight update of the settings that are given.
    Rescale {
        min_workers: Option<i64>,
        max_workers: Option<i64>,
        utilization_hint: Option<f64>,
    },
    /// An in-place update: the job's launch again, with a merge patch of `template`, `parameters` and `environment`.
    Update(Value),
    /// A merge patch of the job's traits.
    Traits(Value),
}

impl Emulator {
    pub fn launch_outside(&self, given: OutsideLaunch) -> Result<JobReport, ApiError> {
        if given.project.is_empty() {
            return Err(ApiError::invalid("A launch needs a project."));
        }
        let mut cloud = self.cloud();
        let launch = Launch {
            kind: cloud.read_template(&given.template)?.kind,
            name: given.name,
            template: given.template,
            inline_spec: None,
            parameters: given.parameters,
            environment: given.environment.into(),
            update: given.update,
            transform_name_mapping: BTreeMap::new(),
        };
        let place = Place { project: &given.project, region: cloud.region_reached(&given.region) };
        let key = cloud.admit_outside(place, launch)?;
        Ok(cloud.report(&cloud.jobs[key]))
    }

    /// Returns the job acted on, or for an update the new job.
    pub fn act(&self, job_id: &str, act: Act) -> Result<JobReport, ApiError> {
        let mut cloud = self.cloud();
        let job = cloud.jobs.find(job_id).ok_or_else(|| ApiError::not_found(format!("There is no job {job_id}.")))?;
        let key = job.key;
        let key = cloud.act(key, act)?;
        Ok(cloud.report(&cloud.jobs[key]))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UpdatedLaunch {
    template: String,
    #[serde(default)]
    parameters: BTreeMap<String, String>,
    #[serde(default)]
    environment: Object,
}

impl Cloud {
    fn admit_outside(&mut self, place: Place, launch: Launch) -> Answer<Key> {
        let key = self.admit(place, launch)?;
        self.jobs[key].launched_outside = true;
        Ok(key)
    }

    fn act(&mut self, key: Key, act: Act) -> Answer<Key> {
        match (act, self.jobs[key].state()) {
            (Act::Update(patch), _) => return self.update_outside(key, &patch),
            (Act::Drain, _) => self.stop(key, Stop::Drain)?,
            (Act::Cancel, _) => self.stop(key, Stop::Cancel)?,
            (Act::FinishDrain, State::Draining) => self.finish_drain(key),
            (Act::Fail(message), state) if !state.is_terminal() => self.fail(key, &message),
            (Act::LogError(message), _) => self.log_error(key, &message),
            (Act::Pause, State::Running) => self.begin_pause(key),
            (Act::Resume, State::Pausing | State::Paused) => self.resume(key),
            (Act::Expire, state) => {
                if !state.is_terminal() {
                    self.enter(key, State::Cancelled);
                }
                self.jobs.expire(key);
            }
            (Act::Rescale { min_workers, max_workers, utilization_hint }, _) => {
                let values = Overrides {
                    min_num_workers: min_workers,
                    max_num_workers: max_workers,
                    worker_utilization_hint: utilization_hint,
                    ..Overrides::default()
                };
                let given = crate::emulator::wire::sparse(json!(values));
                let paths =
                    given.as_object().into_iter().flatten().map(|(name, _)| format!("runtimeUpdatableParams.{name}"));
                self.update_in_flight(key, &paths.collect::<Vec<_>>().join(","), values)?;
            }
            (Act::Traits(patch), _) => {
                let mut traits = json!(self.jobs[key].traits);
                merge(&mut traits, &patch);
                self.jobs[key].traits = serde_json::from_value(traits).map_err(ApiError::bad_json)?;
            }
            (act, state) => return Err(ApiError::precondition(format!("{act:?} does not apply in {}.", state.name()))),
        }
        Ok(key)
    }

    fn update_outside(&mut self, key: Key, patch: &Value) -> Answer<Key> {
        let job = &self.jobs[key];
        let (old, project, region) = (job.launch.clone(), job.project.clone(), job.region.clone());
        let mut inputs =
            json!({ "template": old.template, "parameters": old.parameters, "environment": old.environment });
        inputs["environment"]["additionalExperiments"] =
            old.experiments().into_iter().filter(|name| !is_policy(name)).collect();
        merge(&mut inputs, patch);
        let UpdatedLaunch { template, parameters, environment } =
            serde_json::from_value(inputs).map_err(ApiError::bad_json)?;
        let (environment, transform_name_mapping) = (environment.into(), BTreeMap::new());
        let launch = Launch { template, parameters, environment, transform_name_mapping, update: true, ..old };
        self.admit_outside(Place { project: &project, region: &region }, launch)
    }
}
