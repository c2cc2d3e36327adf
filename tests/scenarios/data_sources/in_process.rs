//! Reads that need a paused clock or ranged downloads, and so run without the CLI.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, header};
use terraform_provider_dataflow::emulator::Settings;
use terraform_provider_dataflow::google::{Google, Location, Transport, TransportError};
use terraform_provider_dataflow::pipeline::job::settings::TemplateKind;
use terraform_provider_dataflow::rollout::{Cloud, inspect, read::templates};

use crate::support::*;

/// The emulator, honouring `Range` as Cloud Storage does.
struct Ranged(Emulator);

#[async_trait::async_trait]
impl Transport for Ranged {
    async fn send(&self, request: Request<Bytes>, limit: usize) -> Result<Response<Bytes>, TransportError> {
        let range = request.headers().get(header::RANGE).map(|range| range.to_str().unwrap());
        let last: Option<usize> = range.and_then(|range| range.strip_prefix("bytes=0-")?.parse().ok());
        let mut response = self.0.handle(request).await.unwrap();
        response.body_mut().truncate(last.map_or(usize::MAX, |last| last + 1));
        if response.body().len() > limit { Err(TransportError::TooLarge(limit)) } else { Ok(response) }
    }
}

fn start() -> (Cloud, Emulator) {
    let emulator = Emulator::new(Settings::default());
    put_templates(&emulator);
    (Cloud::new(Google::with_transport(Arc::new(Ranged(emulator.clone()))), Default::default()), emulator)
}

#[tokio::test]
async fn a_large_file_is_a_classic_template_only_if_it_is_json() {
    let (cloud, emulator) = start();
    emulator.put_object("gs://b/large", json!({ "steps": ["x".repeat(2 << 20)] }).to_string());
    emulator.put_object("gs://b/large_metadata", r#"{"name": "Large"}"#);
    emulator.put_object("gs://b/pipeline.jar", vec![b'P'; 2 << 20]);

    let large = inspect::detect(&mut cloud.reader(), "gs://b/large").await.unwrap();
    assert_eq!((large.kind, large.metadata.name.as_deref()), (TemplateKind::Classic, Some("Large")));
    let jar = inspect::detect(&mut cloud.reader(), "gs://b/pipeline.jar").await.unwrap_err();
    assert_eq!(jar.problem.summary, "Not a template");
}

#[tokio::test]
async fn the_hash_is_the_one_that_a_rollout_reads() {
    let (cloud, _emulator) = start();
    for (kind, path) in [(TemplateKind::Flex, FLEX), (TemplateKind::Classic, CLASSIC)] {
        let detected = inspect::detect(&mut cloud.reader(), path).await.unwrap();
        assert_eq!(detected.hash.unwrap(), templates::read(&cloud.google, kind, path).await.unwrap().hash.unwrap());
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_of_monitoring_costs_a_warning_and_a_short_wait() {
    let (cloud, emulator) = start();
    let (project, region, name) = (PROJECT.into(), REGION.into(), NAME.into());
    let launch = OutsideLaunch { project, region, name, template: FLEX.into(), ..OutsideLaunch::default() };
    emulator.launch_outside(launch).unwrap();
    emulator.advance(Duration::from_secs(600));
    emulator.inject(Fault::on("GET", "/timeSeries", Effect::refuse(503, "Unavailable.")).always());

    let (mut waiter, location) = (cloud.reader(), Location { project: PROJECT.into(), region: REGION.into() });
    let job = inspect::job_by_name(&mut waiter, &location, NAME).await.unwrap();
    let began = tokio::time::Instant::now();
    let health = inspect::health(&waiter, &location, &job, Duration::from_secs(3600)).await.unwrap();
    assert!(began.elapsed() <= Duration::from_secs(21));
    let warnings: Vec<_> = health.warnings.iter().map(|warning| warning.summary.as_str()).collect();
    assert_eq!(warnings, ["The job's metrics could not be read"]);
    assert_eq!((health.metrics.watermark_age, health.errors.unwrap().count), (None, 0));
}
