//! Answers without end, and answers that are not Google's, are refused quickly and once.

use std::sync::LazyLock;
use std::time::Duration;

use axum::body::Body;
use axum::response::{Html, IntoResponse, Response};
use serde_json::{Value, json};
use terraform_provider_dataflow::google::{JobFilter, Service, StopRequest};
use terraform_provider_dataflow::pipeline::config::controls::SeekTarget;

use crate::script::*;
use crate::server::Seen;
use crate::stand_in::standing_in_for;
use crate::support::{Run, Running, World};

/// For the CLI and for the provider, each.
const MEMORY_CAP_KIB: u32 = 512 << 10;
const PROCESSOR_CAP_SECONDS: u32 = 60;

/// Plans a list of the region's jobs, and fails if any process passes a cap.
fn capped_plan(world: &World) -> Run {
    world.write("data \"dataflow_jobs\" \"all\" {}").init().ok();
    let script =
        format!("ulimit -d {MEMORY_CAP_KIB} && ulimit -t {PROCESSOR_CAP_SECONDS} && exec \"$0\" plan -no-color");
    let cli = std::env::var("DATAFLOW_TEST_CLI").unwrap_or("terraform".into());
    Running::start(world.command("sh").env_remove("GOGC").args(["-c", &script, &cli])).wait()
}

fn page_of(jobs: &str, nth: usize) -> Response {
    format!(r#"{{"jobs": {jobs}, "nextPageToken": "{nth}"}}"#).into_response()
}

fn job(name: &str) -> Value {
    json!({
        "id": "2027-01-31_22_00_00-1234567890123456789", "projectId": "example-project", "location": "us-central1",
        "name": name, "type": "JOB_TYPE_STREAMING", "currentState": "JOB_STATE_RUNNING",
    })
}

#[test]
fn a_list_without_end_stops_at_the_first_limit_that_it_meets() {
    static MANY: LazyLock<String> = LazyLock::new(|| json!(vec![job("orders"); 1000]).to_string());
    static LARGE: LazyLock<String> = LazyLock::new(|| json!([job(&"x".repeat(4 << 20))]).to_string());
    type Pages = fn(&Seen, usize) -> Response;
    let cases: [(Pages, &str, usize); 4] = [
        (|_, nth| page_of(&MANY, nth), "more than the limit of 100000 entries", 101),
        (|_, nth| page_of(&LARGE, nth), "larger than the limit of 128 MiB", 32),
        (|_, nth| page_of("[]", nth), "more than the limit of 1000 pages", 1000),
        (|_, _| page_of("[]", 1), "repeats a page", 2),
    ];
    for (pages, words, count) in cases {
        let (world, server) = standing_in_for(Service::Dataflow, pages);
        capped_plan(&world).failed().says(words).says("custom endpoint or proxy");
        assert_eq!(server.seen("").iter().filter(|request| request.query.contains("pageSize=1000")).count(), count);
    }
}

#[test]
fn an_answer_without_end_is_read_once_and_only_to_the_limit() {
    let (world, server) = standing_in_for(Service::Dataflow, |_, _| {
        Body::from_stream(futures_util::stream::repeat(Ok::<_, String>(vec![b' '; 1 << 16]))).into_response()
    });
    capped_plan(&world).failed().says("larger than the limit of 33554432 bytes");
    assert_eq!(server.seen("").len(), 1);
}

#[test]
fn a_web_page_in_place_of_an_answer_is_refused_at_once_with_advice() {
    let (world, server) =
        standing_in_for(Service::Dataflow, |_, _| Html("\n<!DOCTYPE html><title>Sign in</title>").into_response());
    let words = format!("{} answered with a web page", server.url("/v1b3/"));
    capped_plan(&world).failed().says(&words).says("Check any custom endpoint, and any proxy");
    assert_eq!(server.seen("").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_success_that_is_not_googles_never_passes_for_a_drain_or_a_seek() {
    for body in ["<html>Welcome</html>", "OK", "[]", ""] {
        let (google, script) = scripted([page(200, &[], body)]);
        let drain = google.request_state(&location(), "job-1", StopRequest::Drain).await;
        let seek = google.seek("projects/p/subscriptions/s", &SeekTarget::Time(google.now())).await;
        // A rollout that has stopped a job goes on waiting for such an error to pass.
        assert!([drain, seek].map(Result::unwrap_err).iter().all(|it| it.may_have_acted() && it.is_transient()));
        assert_eq!(script.count(), 2, "{body}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_at_the_limit_is_whole_and_one_past_it_is_no_passing_fault() {
    let jobs = |count: usize| {
        let entries: Vec<_> = (0..count).map(|id| format!(r#"{{"id": "{id}"}}"#)).collect();
        scripted([page(200, &[], &format!(r#"{{"jobs": [{}]}}"#, entries.join(",")))]).0
    };
    assert_eq!(jobs(100_000).list_jobs(&location(), JobFilter::All, None).await.unwrap().len(), 100_000);
    assert!(!jobs(100_001).list_jobs(&location(), JobFilter::All, None).await.unwrap_err().is_transient());
}

#[tokio::test(start_paused = true)]
async fn a_call_gives_up_on_a_permanent_rate_limit_within_seventy_seconds() {
    for headers in [&[][..], &[("retry-after", "0")], &[("retry-after", "69")]] {
        let started = tokio::time::Instant::now();
        assert!(get_job(&scripted([page(429, headers, "")]).0).await.unwrap_err().is_rate_limited());
        assert!(started.elapsed() < Duration::from_secs(71));
    }
}
