//! Calls an emulator whose clock stands still, with no socket.

use std::cell::RefCell;
use std::ops::Deref;
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use futures_util::FutureExt;
use terraform_provider_dataflow::emulator::Settings;

use crate::support::*;

pub const HERE: &str = "/v1b3/projects/example-project/locations/us-central1";

pub struct Exchange {
    pub method: String,
    pub target: String,
    pub request: Value,
    pub answer: Answer,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub body: Value,
    pub bytes: Bytes,
}

impl Answer {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }

    #[track_caller]
    pub fn refused(&self, status: u16, phrase: &str) {
        assert_eq!(self.status, status, "{}", self.body);
        assert!(self.body["error"].to_string().contains(phrase), "no {phrase:?} in {}", self.body);
    }

    #[track_caller]
    pub fn job_id(self) -> String {
        self.ok()["job"]["id"].as_str().unwrap().to_owned()
    }
}

pub struct Client {
    emulator: Emulator,
    pub exchanges: RefCell<Vec<Exchange>>,
}

impl Client {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    pub fn with(choose: impl FnOnce(&mut Alternatives)) -> Self {
        let start = Some(UNIX_EPOCH + Duration::from_secs(1_800_000_000));
        let emulator = Emulator::new(Settings { time_scale: 0.0, start, ..Settings::default() });
        emulator.configure(|config| choose(&mut config.alternatives));
        put_templates(&emulator);
        emulator.put_subscription(SUBSCRIPTION, TOPIC);
        Self { emulator, exchanges: RefCell::default() }
    }

    /// A target that does not begin with a slash is under `HERE`. `None` is a dropped connection.
    pub fn send(&self, method: &str, target: &str, request: Value) -> Option<Answer> {
        let target = if target.starts_with('/') { target.to_owned() } else { format!("{HERE}/{target}") };
        let body = if request.is_null() { Bytes::new() } else { request.to_string().into() };
        let sent = http::Request::builder().method(method).uri(&target).body(body).unwrap();
        let (head, bytes) = self.handle(sent).now_or_never().expect("an answer at once")?.into_parts();
        let answer =
            Answer { status: head.status.as_u16(), body: serde_json::from_slice(&bytes).unwrap_or_default(), bytes };
        self.exchanges.borrow_mut().push(Exchange {
            method: method.to_owned(),
            target,
            request,
            answer: answer.clone(),
        });
        Some(answer)
    }

    pub fn get_with(&self, target: &str, headers: &[(&str, &str)]) -> http::Response<Bytes> {
        let request =
            headers.iter().fold(http::Request::get(target), |request, (name, value)| request.header(*name, *value));
        self.handle(request.body(Bytes::new()).unwrap()).now_or_never().flatten().expect("an answer at once")
    }

    pub fn call(&self, method: &str, target: &str, request: Value) -> Answer {
        self.send(method, target, request).expect("an answer")
    }

    pub fn get(&self, target: &str) -> Answer {
        self.call("GET", target, Value::Null)
    }

    pub fn describe(&self, id: &str) -> Value {
        self.get(&format!("jobs/{id}?view=JOB_VIEW_DESCRIPTION")).ok()
    }

    /// `fields` are those of either launch call. `jobName` defaults to `NAME`.
    pub fn launch(&self, kind: Kind, template_name: &str, mut fields: Value) -> Answer {
        let path =
            if template_name.starts_with("gs://") { template_name.to_owned() } else { template(kind, template_name) };
        fields.as_object_mut().unwrap().entry("jobName").or_insert(NAME.into());
        match kind {
            Kind::Flex => {
                fields["containerSpecGcsPath"] = path.into();
                self.call("POST", "flexTemplates:launch", json!({ "launchParameter": fields }))
            }
            Kind::Classic => self.call("POST", &format!("templates:launch?gcsPath={path}"), fields),
        }
    }

    /// Launches, and lets five minutes pass.
    #[track_caller]
    pub fn start(&self, kind: Kind, template_name: &str, fields: Value) -> String {
        let id = self.launch(kind, template_name, fields).job_id();
        self.pass(300);
        id
    }

    /// A running Flex job on Streaming Engine.
    #[track_caller]
    pub fn running(&self, template_name: &str) -> String {
        self.start(Kind::Flex, template_name, on_engine(false, &[]))
    }

    pub fn stop(&self, id: &str, state: &str) -> Answer {
        self.call("PUT", &format!("jobs/{id}"), json!({ "requestedState": format!("JOB_STATE_{state}") }))
    }

    pub fn in_flight(&self, id: &str, setting: &str, values: Value) -> Answer {
        let target = format!("jobs/{id}?updateMask=runtime_updatable_params.{setting}");
        self.call("PUT", &target, json!({ "runtimeUpdatableParams": values }))
    }

    pub fn series(&self, filter: &str) -> Answer {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.append_pair("filter", filter);
        query.append_pair("interval.startTime", &self.now().before(86_400.0).to_string());
        query.append_pair("interval.endTime", &self.now().to_string());
        self.get(&format!("/v3/projects/{PROJECT}/timeSeries?{}", query.finish()))
    }

    pub fn pass(&self, seconds: u64) {
        self.advance(Duration::from_secs(seconds));
    }

    pub fn report(&self, id: &str) -> JobReport {
        self.job(id).unwrap()
    }

    pub fn states(&self) -> Vec<State> {
        self.jobs().iter().map(|job| job.state).collect()
    }

    pub fn errors(&self, id: &str) -> String {
        self.get(&format!("jobs/{id}/messages?minimumImportance=JOB_MESSAGE_ERROR")).ok()["jobMessages"].to_string()
    }
}

/// Launch fields with Streaming Engine on.
pub fn on_engine(update: bool, experiments: &[&str]) -> Value {
    json!({ "update": update, "environment": { "enableStreamingEngine": true, "additionalExperiments": experiments } })
}

pub fn named(name: &str, mut fields: Value) -> Value {
    fields["jobName"] = name.into();
    fields
}

impl Deref for Client {
    type Target = Emulator;

    fn deref(&self) -> &Emulator {
        &self.emulator
    }
}
