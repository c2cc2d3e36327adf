//! Makes what the jobs need, and removes everything of the run's afterwards, however it ended.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use http::Method;
use terraform_provider_dataflow::google::Service;
use url::Url;

use crate::Outcome;
use crate::api::Api;
use crate::jobs::state_of;
use crate::support::{Value, json};

const LOOK_SECONDS: u32 = 15;
/// Half an hour: a queued job may refuse a cancel until its launcher gives up.
const MAX_LOOKS: u32 = 120;
/// A job whose launch was cut short may take a while to be listed.
const EMPTY_LOOKS_NEEDED: u32 = 5;

impl Api {
    /// `work` must have stopped launching by the time it returns.
    pub async fn with_resources(&self, work: impl Future<Output = Outcome>) -> Outcome {
        // The clean-up depends on both lists, so nothing is made unless they can be read.
        self.active_jobs().await?;
        self.objects().await?;
        let whole = async {
            self.create_pubsub().await?;
            work.await
        };
        let outcome = AssertUnwindSafe(whole).catch_unwind().await.unwrap_or_else(|_| Err("A check failed.".into()));
        if let Err(cause) = &outcome {
            eprintln!("{cause}");
        }
        match (outcome, self.clean_up().await) {
            (Err(cause), Err(left)) => Err(format!("{cause}\n{left}")),
            (outcome, cleaned) => outcome.and(cleaned),
        }
    }

    async fn create_pubsub(&self) -> Outcome {
        let topics = self.target.topics();
        for topic in &topics {
            self.call(Method::PUT, self.url(Service::Pubsub, topic, &[]), &json!({})).await?;
        }
        let url = self.url(Service::Pubsub, &self.target.subscription(), &[]);
        self.call(Method::PUT, url, &json!({ "topic": topics[0] })).await?;
        Ok(())
    }

    /// Goes on past each failure, and names all of them.
    pub async fn clean_up(&self) -> Outcome {
        eprintln!("Removing the jobs, topics, subscription and objects of {}.", self.target.run);
        let mut outcomes = vec![self.end_jobs().await];
        for name in [self.target.subscription()].iter().chain(&self.target.topics()) {
            outcomes.push(self.delete(self.url(Service::Pubsub, name, &[])).await);
        }
        outcomes.push(self.delete_objects().await);
        let failures: Vec<String> = outcomes.into_iter().filter_map(Result::err).collect();
        if failures.is_empty() {
            return Ok(());
        }
        Err(format!(
            "The clean-up is incomplete. To try again, run `DATAFLOW_ACC_CLEAN_UP={} make testacc`.\n{}",
            self.target.run,
            failures.join("\n")
        ))
    }

    pub async fn end_jobs(&self) -> Outcome {
        let (mut empty_looks, mut obstacle) = (0, String::new());
        for _ in 0..MAX_LOOKS {
            match self.cancel_active_jobs().await {
                Ok(()) => empty_looks += 1,
                Err(cause) => (empty_looks, obstacle) = (0, cause),
            }
            if empty_looks == EMPTY_LOOKS_NEEDED {
                return Ok(());
            }
            self.sleep(LOOK_SECONDS).await;
        }
        Err(format!("Jobs may still run, and cost money. {obstacle}"))
    }

    /// Succeeds only if there was none.
    async fn cancel_active_jobs(&self) -> Outcome {
        let mut active = Vec::new();
        for job in self.active_jobs().await? {
            let (id, state) = (job["id"].as_str().unwrap_or_default(), state_of(&job));
            let refusal = if state == "CANCELLING" { None } else { self.request_state(id, "CANCELLED").await.err() };
            active.push(format!("Job {id} is {state}. {}", refusal.unwrap_or_default()));
        }
        if active.is_empty() { Ok(()) } else { Err(active.join("\n")) }
    }

    fn objects_url(&self, query: &[(&str, &str)]) -> Url {
        self.url(Service::Storage, &format!("b/{}/o", self.target.bucket), query)
    }

    async fn objects(&self) -> Outcome<Vec<Value>> {
        self.list(self.objects_url(&[("prefix", &format!("{}/", self.target.run))]), "items").await
    }

    async fn delete_objects(&self) -> Outcome {
        for name in self.objects().await?.iter().filter_map(|object| object["name"].as_str()) {
            let mut url = self.objects_url(&[]);
            url.path_segments_mut().unwrap().push(name);
            self.delete(url).await?;
        }
        Ok(())
    }

    async fn delete(&self, url: Url) -> Outcome {
        match self.call(Method::DELETE, url, &Value::Null).await {
            Err(failure) if failure.status != Some(404) => Err(failure.into()),
            _ => Ok(()),
        }
    }
}
