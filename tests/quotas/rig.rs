//! A fleet of pipelines, driven through the rollout layer against an emulator in this process.
//!
//! Each command gets a plugin process of its own. Time is tokio's paused clock, on which a request takes 50 ms.

// The benchmark uses a part of this.
#![allow(dead_code)]

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{Request, Response};
use serde_json::Value;
use terraform_provider_dataflow::emulator::{Config, Emulator, Quotas, SampleTemplate, Settings};
use terraform_provider_dataflow::google::{Google, Location, Transport, TransportError};
use terraform_provider_dataflow::pipeline::config::spec::Spec;
use terraform_provider_dataflow::pipeline::state::record::Record;
use terraform_provider_dataflow::pipeline::values::input::{Arguments, Input};
use terraform_provider_dataflow::rollout::{self, Cloud, Outcome};

pub const TEMPLATE: &str = "gs://templates/orders";

/// Each action that launches a successor, and the arguments that choose it, as members of a JSON object.
pub const STRATEGIES: [(&str, &str); 5] = [
    ("in_place", ""),
    (
        "stop_and_replace",
        r#""additional_experiments":
           ["update_strategy_parallel_job_update", "parallel_replace_job_max_stop_duration=10h"]"#,
    ),
    (
        "parallel_replace",
        r#""additional_experiments":
           ["update_strategy_parallel_job_update", "parallel_replace_job_min_parallel_pipelines_duration=5m"]"#,
    ),
    ("drain_and_launch", r#""rollout": { "strategy": "drain_and_launch" }"#),
    ("blue_green", r#""rollout": { "strategy": "blue_green", "window": "1m" }"#),
];

/// A Flex job on Streaming Engine. `more` adds arguments, in the form of [`STRATEGIES`].
pub fn spec(name: &str, release: u32, more: &str) -> Spec {
    let mut config: Value = serde_json::from_str(&format!("{{{more}}}")).unwrap();
    config["name"] = name.into();
    config["container_spec_gcs_path"] = TEMPLATE.into();
    config["enable_streaming_engine"] = true.into();
    config["parameters"]["release"] = release.into();
    let (spec, problems) = Spec::read(&arguments(&config));
    assert!(!problems.iter().any(|problem| problem.is_error()), "{problems:?}");
    spec
}

pub fn location() -> Location {
    Location { project: "example-project".to_owned(), region: "us-central1".to_owned() }
}

fn arguments(object: &Value) -> Arguments {
    object.as_object().unwrap().iter().map(|(key, value)| (key.clone(), input(value))).collect()
}

fn input(value: &Value) -> Input {
    match value {
        Value::String(text) => Input::Text(text.clone()),
        Value::Array(items) => Input::List(items.iter().map(input).collect()),
        Value::Object(_) => Input::Map(arguments(value)),
        _ => Input::Text(value.to_string()),
    }
}

struct Direct(Emulator);

#[async_trait]
impl Transport for Direct {
    async fn send(&self, request: Request<Bytes>, _: usize) -> Result<Response<Bytes>, TransportError> {
        self.0.handle(request).await.ok_or_else(|| TransportError::MaybeSent("the connection was closed".to_owned()))
    }
}

pub struct Rig {
    pub emulator: Emulator,
    /// The CLI's `-parallelism`.
    pub parallelism: usize,
}

impl Rig {
    /// With Google's quotas on requests, and none on the number of jobs.
    pub fn new() -> Self {
        let quotas = Quotas { concurrent_jobs: None, ..Quotas::GOOGLE };
        let config = Config { latency: 0.05, quotas, ..Config::default() };
        let emulator = Emulator::new(Settings { config, ..Settings::default() });
        emulator.put_template(TEMPLATE, &SampleTemplate::flex());
        Self { emulator, parallelism: 10 }
    }

    pub fn process(&self) -> Cloud {
        Cloud::new(Google::with_transport(Arc::new(Direct(self.emulator.clone()))), Default::default())
    }

    pub async fn create(&self, count: usize, more: &str) -> Vec<Record> {
        let cloud = &self.process();
        let create = |index| async move {
            let (record, outcome) = rollout::create(cloud, location(), &spec(&format!("job-{index}"), 1, more)).await;
            assert_succeeded(outcome);
            record
        };
        stream::iter(0..count).map(create).buffer_unordered(self.parallelism).collect().await
    }

    /// Creates settled jobs free of quotas and waits, and leaves the request log empty.
    pub async fn create_quickly(&self, count: usize, more: &str) -> Vec<Record> {
        let usual = self.emulator.config();
        self.emulator.configure(|config| {
            (config.quotas, config.durations.queued, config.durations.pending) = (Quotas::default(), 0.0, 0.0);
        });
        let records = self.create(count, more).await;
        tokio::time::sleep(Duration::from_secs(3600)).await;
        self.emulator.configure(|config| *config = usual);
        self.emulator.clear_requests();
        records
    }

    pub async fn refresh(&self, records: &mut [Record]) {
        self.refresh_in(&self.process(), records).await;
    }

    pub async fn refresh_in(&self, cloud: &Cloud, records: &mut [Record]) {
        let applied = &spec("any", 1, "");
        let refresh = |record| async move { drop(rollout::refresh(cloud, record, applied).await.unwrap()) };
        stream::iter(records).for_each_concurrent(self.parallelism, refresh).await;
    }

    /// `wanted` gives the configuration for a pipeline's name.
    pub async fn update(&self, records: &mut [Record], wanted: impl Fn(&str) -> Spec) {
        let cloud = &self.process();
        let changes = records.iter_mut().map(|record| (wanted(record.deployed.name()), record));
        let update = |(spec, record)| async move { assert_succeeded(rollout::update(cloud, record, &spec).await) };
        stream::iter(changes).for_each_concurrent(self.parallelism, update).await;
    }

    pub async fn destroy(&self, records: &mut [Record]) {
        let (cloud, applied) = (&self.process(), &spec("any", 1, r#""timeouts": { "delete": "10h" }"#));
        let destroy = |record| async move { assert_succeeded(rollout::destroy(cloud, record, applied).await) };
        stream::iter(records).for_each_concurrent(self.parallelism, destroy).await;
    }
}

fn assert_succeeded(outcome: Outcome) {
    assert!(outcome.failure.is_none(), "{outcome:?}");
}
