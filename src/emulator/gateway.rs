//! The way in: latency, faults and the request log, then the service that the path names.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;
use serde_json::Value;

use super::cloud::Cloud;
use super::wire::{Answer, ApiError, Reply, Request};
use super::{Effect, Emulator, Time, faults};

/// Bounds the memory of an emulator that is polled for days.
const MAX_LOGGED_REQUESTS: usize = 100_000;
const LOGGED_HEADERS: [&str; 4] = ["authorization", "user-agent", "x-goog-request-reason", "x-goog-user-project"];

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LoggedRequest {
    /// Counts up from the emulator's first Google request.
    pub sequence: u64,
    pub time: Time,
    pub method: String,
    pub path: String,
    /// Percent-decoded.
    pub query: String,
    /// Null without a body, and a string if the body is not JSON.
    pub body: Value,
    pub headers: BTreeMap<&'static str, String>,
    /// `None` while the client has had no answer.
    pub status: Option<u16>,
    pub response_bytes: usize,
}

impl LoggedRequest {
    pub fn is_launch(&self) -> bool {
        self.method == "POST" && (self.path.ends_with(":launch") || self.path.ends_with("/templates"))
    }
}

impl Emulator {
    /// Answers one request to a Google API or the control API. `None` is a connection dropped with no answer.
    pub async fn handle(&self, request: http::Request<Bytes>) -> Option<http::Response<Bytes>> {
        let request = Request::from(request);
        if request.path.starts_with("/emulator/") {
            let answer = self.control(&request);
            return Some(self.cloud().respond(answer));
        }
        let latency = self.cloud().config.latency;
        wait(Some(latency)).await;
        let (sequence, effect) = {
            let mut cloud = self.cloud();
            (cloud.log(&request), faults::strike(&mut cloud.faults, &request))
        };
        let act = || self.cloud().route(&request);
        let answer = match effect {
            None => act(),
            Some(Effect::Refuse { status, message }) => Err(ApiError::new(status, message)),
            Some(Effect::ActThenFail { status, message }) => {
                drop(act());
                Err(ApiError::new(status, message))
            }
            Some(Effect::PatchAnswer(patch)) => act().map(|reply| reply.patched(&patch)),
            Some(Effect::LoseRequest) => return None,
            Some(Effect::LoseAnswer) => {
                drop(act());
                return None;
            }
            Some(Effect::HangBefore { seconds }) => {
                wait(seconds).await;
                act()
            }
            Some(Effect::HangAfter { seconds }) => {
                let answer = act();
                wait(seconds).await;
                answer
            }
        };
        let mut cloud = self.cloud();
        let response = cloud.respond(answer);
        cloud.log_response(sequence, &response);
        Some(response)
    }
}

async fn wait(seconds: Option<f64>) {
    match seconds {
        None => std::future::pending().await,
        Some(seconds) if seconds > 0.0 => {
            tokio::time::sleep(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)).await;
        }
        Some(_) => {}
    }
}

impl Cloud {
    fn route(&mut self, request: &Request) -> Answer<Reply> {
        self.authenticate(request)?;
        match request.segments().as_slice() {
            ["v1b3", "projects", project, rest @ ..] => {
                self.check_enabled(request, "dataflow", project)?;
                self.serve_dataflow(request, project, rest).map(Reply::from)
            }
            ["v1", "projects", project, rest @ ..] => {
                self.check_enabled(request, "pubsub", project)?;
                self.serve_pubsub(request, project, rest).map(Reply::from)
            }
            ["v3", "projects", project, "timeSeries"] if request.method == "GET" => {
                self.check_enabled(request, "monitoring", project)?;
                self.list_time_series(request, project).map(Reply::from)
            }
            ["storage", "v1", "b", bucket, "o", name @ ..]
            | ["download", "storage", "v1", "b", bucket, "o", name @ ..]
                if request.method == "GET" =>
            {
                self.check_enabled(request, "storage", "")?;
                self.get_object(request, bucket, &name.join("/"))
            }
            _ => Err(request.no_route()),
        }
    }

    fn respond(&mut self, answer: Answer<Reply>) -> http::Response<Bytes> {
        answer.unwrap_or_else(|error| error.into_reply(&mut self.random)).into_response(self.now)
    }

    fn log(&mut self, request: &Request) -> u64 {
        self.requests_received += 1;
        if self.config.log_requests {
            if self.requests.len() == MAX_LOGGED_REQUESTS {
                self.requests.pop_front();
            }
            let header = |name| Some((name, request.header(name)?.to_owned()));
            let text = || (!request.body.is_empty()).then(|| String::from_utf8_lossy(&request.body).into_owned());
            self.requests.push_back(LoggedRequest {
                sequence: self.requests_received,
                time: self.now,
                method: request.method.clone(),
                path: request.path.clone(),
                query: request.decoded_query(),
                body: serde_json::from_slice(&request.body).unwrap_or_else(|_| text().into()),
                headers: LOGGED_HEADERS.into_iter().filter_map(header).collect(),
                status: None,
                response_bytes: 0,
            });
        }
        self.requests_received
    }

    fn log_response(&mut self, sequence: u64, response: &http::Response<Bytes>) {
        if let Ok(position) = self.requests.binary_search_by_key(&sequence, |logged| logged.sequence) {
            self.requests[position].status = Some(response.status().as_u16());
            self.requests[position].response_bytes = response.body().len();
        }
    }
}
