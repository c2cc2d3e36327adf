//! A transport that plays prepared answers, and the arguments that most tests use.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use serde_json::{Value, json};
use terraform_provider_dataflow::google::*;
use tokio::time::Instant;

/// `None` never arrives.
pub type Answer = Option<Result<Response<Bytes>, TransportError>>;

pub fn page(status: u16, headers: &[(&str, &str)], body: &str) -> Answer {
    let response =
        headers.iter().fold(Response::builder().status(status), |it, (name, value)| it.header(*name, *value));
    Some(Ok(response.body(body.to_owned().into()).unwrap()))
}

pub fn ok(body: Value) -> Answer {
    page(200, &[], &body.to_string())
}

pub fn refusal(status: u16, message: &str) -> Answer {
    page(status, &[], &json!({ "error": { "code": status, "message": message } }).to_string())
}

pub fn lost() -> Answer {
    Some(Err(TransportError::MaybeSent("connection reset".into())))
}

pub struct Script {
    /// The last one repeats.
    answers: Vec<Answer>,
    requests: Mutex<Vec<(Instant, Request<Bytes>)>>,
}

impl Script {
    pub fn urls(&self) -> Vec<url::Url> {
        self.requests.lock().unwrap().iter().map(|(_, request)| request.uri().to_string().parse().unwrap()).collect()
    }

    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    /// The time from each request to the next.
    pub fn gaps(&self) -> Vec<Duration> {
        self.requests.lock().unwrap().windows(2).map(|pair| pair[1].0 - pair[0].0).collect()
    }

    /// The decoded values of a query parameter, over all requests.
    pub fn query(&self, name: &str) -> Vec<String> {
        let urls = self.urls();
        urls.iter().flat_map(url::Url::query_pairs).filter(|(key, _)| key == name).map(|(_, it)| it.into()).collect()
    }
}

#[async_trait]
impl Transport for Script {
    async fn send(&self, request: Request<Bytes>, _: usize) -> Result<Response<Bytes>, TransportError> {
        let answer = self.answers[self.count().min(self.answers.len() - 1)].clone();
        self.requests.lock().unwrap().push((Instant::now(), request));
        match answer {
            Some(answer) => answer,
            None => std::future::pending().await,
        }
    }
}

pub fn scripted(answers: impl IntoIterator<Item = Answer>) -> (Google, Arc<Script>) {
    let script = Arc::new(Script { answers: answers.into_iter().collect(), requests: Mutex::default() });
    (Google::with_transport(script.clone()), script)
}

pub fn location() -> Location {
    Location { project: "example-project".into(), region: "us-central1".into() }
}

pub async fn get_job(google: &Google) -> Result<Job> {
    google.get_job(&location(), "job-1", View::Summary).await
}

pub fn launch_of(template: LaunchTemplate) -> Launch {
    Launch {
        template,
        job_name: "orders".into(),
        parameters: [("password".into(), "parameter-secret".into())].into(),
        environment: json!({ "tempLocation": "gs://scratch/tmp" }).as_object().unwrap().clone(),
        update: false,
        transform_name_mapping: [].into(),
    }
}

pub fn launch() -> Launch {
    launch_of(LaunchTemplate::Flex("gs://templates/v1".into()))
}
