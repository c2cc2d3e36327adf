//! Launching, watching and stopping the run's jobs.

use http::Method;
use terraform_provider_dataflow::google::Service;
use url::Url;

use crate::Outcome;
use crate::api::{Api, Failure};
use crate::support::{Kind, Value, json};

pub const POLL_SECONDS: u32 = 5;
/// A Flex launcher alone may take twelve.
const PATIENCE_MINUTES: u32 = 25;
const WORK_BEGAN: &str = "All workers have finished the startup processes";

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub kind: Kind,
    /// Follows the run's name.
    pub name: &'a str,
    pub update: bool,
    pub max_workers: u32,
    pub experiments: &'a [&'a str],
}

impl<'a> Launch<'a> {
    pub fn of(kind: Kind, name: &'a str) -> Self {
        Self { kind, name, update: false, max_workers: 1, experiments: &[] }
    }

    pub fn update(self, experiments: &'a [&'a str]) -> Self {
        Self { update: true, experiments, ..self }
    }
}

pub fn state_of(job: &Value) -> &str {
    job["currentState"].as_str().unwrap_or_default().trim_start_matches("JOB_STATE_")
}

pub fn has_ended(state: &str) -> bool {
    matches!(state, "DONE" | "FAILED" | "CANCELLED" | "UPDATED" | "DRAINED")
}

pub fn has_started(state: &str) -> bool {
    !matches!(state, "" | "UNKNOWN" | "STOPPED" | "QUEUED" | "PENDING")
}

impl Api {
    pub fn in_region(&self, path: &str, query: &[(&str, &str)]) -> Url {
        let path = format!("projects/{}/locations/{}/{path}", self.target.project, self.target.region);
        self.url(Service::Dataflow, &path, query)
    }

    /// Returns the job's id.
    pub async fn launch(&self, launch: Launch<'_>) -> Result<String, Failure> {
        let (target, template) = (&self.target, self.target.template(launch.kind));
        let mut body = json!({
            "jobName": target.name(launch.name),
            "update": launch.update,
            "parameters": target.parameters(launch.kind),
            "environment": {
                "enableStreamingEngine": true,
                "maxWorkers": launch.max_workers,
                "additionalExperiments": launch.experiments,
                "additionalUserLabels": { "run": target.run },
                "tempLocation": target.folder("tmp"),
                "subnetwork": target.subnetwork,
                "serviceAccountEmail": target.service_account,
            },
        });
        let (url, body) = match launch.kind {
            Kind::Classic => (self.in_region("templates:launch", &[("gcsPath", &template)]), body),
            Kind::Flex => {
                body["containerSpecGcsPath"] = template.into();
                body["environment"]["stagingLocation"] = target.folder("staging").into();
                (self.in_region("flexTemplates:launch", &[]), json!({ "launchParameter": body }))
            }
        };
        Ok(self.call(Method::POST, url, &body).await?["job"]["id"].as_str().unwrap_or_default().to_owned())
    }

    pub async fn job(&self, id: &str) -> Outcome<Value> {
        Ok(self.get(self.in_region(&format!("jobs/{id}"), &[])).await?)
    }

    pub async fn state(&self, id: &str) -> Outcome<String> {
        Ok(state_of(&self.job(id).await?).to_owned())
    }

    pub async fn request_state(&self, id: &str, state: &str) -> Outcome {
        let body = json!({ "requestedState": format!("JOB_STATE_{state}") });
        self.call(Method::PUT, self.in_region(&format!("jobs/{id}"), &[]), &body).await?;
        Ok(())
    }

    /// The run's active jobs. Only the list of all regions is sure to show a queued one.
    pub async fn active_jobs(&self) -> Outcome<Vec<Value>> {
        let path = format!("projects/{}/jobs:aggregated", self.target.project);
        let mut jobs = self.list(self.url(Service::Dataflow, &path, &[("filter", "ACTIVE")]), "jobs").await?;
        jobs.retain(|job| job["name"].as_str().is_some_and(|name| name.starts_with(&self.target.name(""))));
        Ok(jobs)
    }

    async fn messages(&self, id: &str, least: &str) -> Outcome<Vec<String>> {
        let url = self.in_region(&format!("jobs/{id}/messages"), &[("minimumImportance", least)]);
        let messages = self.list(url, "jobMessages").await?;
        Ok(messages.iter().filter_map(|message| Some(message["messageText"].as_str()?.to_owned())).collect())
    }

    pub async fn says_that_work_began(&self, id: &str) -> Outcome<bool> {
        Ok(self.messages(id, "JOB_MESSAGE_DETAILED").await?.iter().any(|text| text.contains(WORK_BEGAN)))
    }

    /// Looks again and again, until `look` finds something or patience runs out.
    pub async fn watch<T>(&self, mut look: impl AsyncFnMut() -> Outcome<Option<T>>) -> Outcome<Option<T>> {
        for _ in 0..PATIENCE_MINUTES * 60 / POLL_SECONDS {
            if let Some(found) = look().await? {
                return Ok(Some(found));
            }
            self.sleep(POLL_SECONDS).await;
        }
        Ok(None)
    }

    pub async fn wait_for(&self, id: &str, is_wanted: impl Fn(&str) -> bool) -> Outcome<String> {
        let found = self.watch(async || Ok(Some(self.state(id).await?).filter(|state| is_wanted(state)))).await?;
        found.ok_or_else(|| format!("Job {id} was stuck for {PATIENCE_MINUTES} minutes."))
    }

    /// Fails with the job's own errors if it has ended.
    pub async fn check_alive(&self, id: &str) -> Outcome {
        let state = self.state(id).await?;
        if !has_ended(&state) {
            return Ok(());
        }
        // The reason comes some time after the state.
        self.sleep(60).await;
        Err(format!("Job {id} ended as {state}. {}", self.messages(id, "JOB_MESSAGE_ERROR").await?.join(" ")))
    }

    pub async fn wait_for_work(&self, id: &str) -> Outcome {
        let began = self.watch(async || {
            self.check_alive(id).await?;
            Ok(self.says_that_work_began(id).await?.then_some(()))
        });
        began.await?.ok_or_else(|| format!("The workers of job {id} did not start in {PATIENCE_MINUTES} minutes."))
    }

    /// Launches a job, and waits until its workers have begun.
    pub async fn start(&self, launch: Launch<'_>) -> Outcome<String> {
        let id = self.launch(launch).await?;
        self.wait_for_work(&id).await?;
        Ok(id)
    }
}
