//! What is tried again, and when. The clock is tokio's, paused.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use terraform_provider_dataflow::google::{StopRequest, TransportError};
use terraform_provider_dataflow::pipeline::config::controls::SeekTarget;
use tokio::time::Instant;

use crate::script::*;

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn unreachable() -> Answer {
    Some(Err(TransportError::NotSent("connection refused".into())))
}

#[tokio::test(start_paused = true)]
async fn passing_faults_are_retried() {
    let by_status = [408, 429, 500, 502, 503, 504].map(|status| refusal(status, "Try again."));
    let quota = refusal(403, "Quota exceeded for 'Requests per minute'.");
    for fault in by_status.into_iter().chain([quota, lost(), unreachable(), page(200, &[], "{\"name\": \"ord"), None]) {
        let (google, script) = scripted([fault.clone(), ok(json!({ "name": "orders" }))]);
        assert_eq!(get_job(&google).await.unwrap().name, "orders");
        assert_eq!(script.count(), 2, "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_reported_at_once_in_the_services_words() {
    let cases = [
        (400, "The request is malformed.", ""),
        (401, "Invalid credentials.", "never renewed"),
        (403, "Permission denied.", "needs the permission dataflow.jobs.get"),
        (404, "No such job.", ""),
        (409, "The name is taken.", ""),
        (429, "Too many concurrent jobs.", ""),
    ];
    for (status, message, advice) in cases {
        let (google, script) = scripted([refusal(status, message)]);
        let error = get_job(&google).await.unwrap_err();
        assert_eq!((script.count(), error.code(), error.may_have_acted()), (1, Some(status), false));
        assert!(error.to_string().starts_with(message) && error.to_string().contains(advice), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn delays_grow_with_jitter_and_end_after_outlasting_a_per_minute_quota() {
    let mut schedules = BTreeSet::new();
    for _ in 0..5 {
        let (google, script) = scripted([refusal(503, "Unavailable.")]);
        assert_eq!(get_job(&google).await.unwrap_err().code(), Some(503));
        let gaps = script.gaps();
        for (index, gap) in gaps.iter().enumerate() {
            let base = (100 << index.min(6)).min(4000);
            assert!((base..=2 * base + 2).contains(&gap.as_millis()), "{gaps:?}");
        }
        assert!((seconds(60)..seconds(71)).contains(&gaps.iter().sum::<Duration>()), "{gaps:?}");
        schedules.insert(gaps);
    }
    assert!(schedules.len() > 1);
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_obeyed_unless_it_is_beyond_reason() {
    let by_date = [("date", "Sun, 31 Jan 2027 22:00:00 GMT"), ("retry-after", "Sun, 31 Jan 2027 22:00:20 GMT")];
    for headers in [&[("retry-after", "20")][..], &by_date] {
        let (google, script) = scripted([page(429, headers, ""), ok(json!({}))]);
        get_job(&google).await.unwrap();
        assert_eq!(script.gaps(), [seconds(20)]);
    }
    let (google, script) = scripted([page(429, &[("retry-after", &u64::MAX.to_string())], "")]);
    assert!(get_job(&google).await.unwrap_err().is_rate_limited());
    assert_eq!(script.count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_service_that_never_answers_is_given_up() {
    let (google, script) = scripted([None]);
    let error = get_job(&google).await.unwrap_err();
    assert_eq!((error.to_string().as_str(), script.count()), ("no answer arrived: the request timed out after 2m", 2));
}

#[tokio::test(start_paused = true)]
async fn a_launch_is_sent_once_and_says_whether_it_may_have_acted() {
    let unclear =
        [lost(), None, refusal(499, ""), refusal(500, ""), refusal(503, ""), page(200, &[], "<html>"), ok(json!({}))];
    let clear = [unreachable(), refusal(429, "Slow down."), refusal(400, "Bad.")];
    for (fault, may_have_acted) in unclear.map(|it| (it, true)).into_iter().chain(clear.map(|it| (it, false))) {
        let (google, script) = scripted([fault.clone(), ok(json!({ "job": { "id": "second" } }))]);
        let error = google.launch(&location(), &launch()).await.unwrap_err();
        assert_eq!((script.count(), error.may_have_acted()), (1, may_have_acted), "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_seek_is_sent_once() {
    let (google, script) = scripted([lost(), ok(json!({}))]);
    let error = google.seek("projects/p/subscriptions/s", &SeekTarget::Time(google.now())).await.unwrap_err();
    assert_eq!((script.count(), error.may_have_acted()), (1, true));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_after_a_lost_answer_may_follow_our_own_success() {
    for (first, may_have_acted) in [(lost(), true), (unreachable(), false)] {
        let (google, _) = scripted([first, refusal(400, "The job has already terminated.")]);
        let error = google.request_state(&location(), "job-1", StopRequest::Drain).await.unwrap_err();
        assert_eq!((error.code(), error.may_have_acted()), (Some(400), may_have_acted));
    }
}

#[tokio::test(start_paused = true)]
async fn pollers_share_fifty_turns_a_second_after_a_burst_of_ten() {
    let (google, _) = scripted([None]);
    let (clones, started) = (vec![google; 110], Instant::now());
    futures_util::future::join_all(clones.iter().map(|google| google.pace())).await;
    assert_eq!(started.elapsed(), seconds(2));
}

#[tokio::test(start_paused = true)]
async fn the_time_is_the_services() {
    let (google, _) = scripted([page(200, &[("date", "Tue, 01 Jan 2002 00:00:00 GMT")], "{}")]);
    get_job(&google).await.unwrap();
    tokio::time::advance(seconds(90)).await;
    assert_eq!(google.now().to_string(), "2002-01-01T00:01:30Z");
}
