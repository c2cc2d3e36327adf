//! Answers that are sparse, paged, or not from Google at all.

use jiff::Timestamp;
use serde_json::json;
use terraform_provider_dataflow::google::{Job, JobFilter, JobState};

use crate::script::*;

#[tokio::test]
async fn absent_null_and_mistyped_fields_are_no_values() {
    let odd = json!({
        "name": null, "type": 2, "currentState": "JOB_STATE_FROM_THE_FUTURE", "labels": [], "replaceJobId": "",
        "startTime": "1970-01-01T00:00:00Z", "createTime": "soon", "jobMetadata": "none", "newField": {},
        "pipelineDescription": { "displayData": [{}, 7] },
    });
    for answer in [json!({}), odd] {
        assert_eq!(get_job(&scripted([ok(answer)]).0).await.unwrap(), Job { id: "job-1".into(), ..Job::default() });
    }
    let (google, _) = scripted([ok(json!({ "job": { "id": "new" } }))]);
    let job = google.launch(&location(), &launch()).await.unwrap();
    assert_eq!((job.id.as_str(), job.state), ("new", JobState::Unknown));
}

#[tokio::test(start_paused = true)]
async fn a_list_goes_on_past_empty_pages_faults_and_repeats() {
    let job = |id: &str, name: &str| json!({ "id": id, "name": name });
    let (google, script) = scripted([
        ok(json!({ "jobs": [job("1", "orders"), job("2", "orders-green")], "nextPageToken": "a+b/c=" })),
        ok(json!({ "nextPageToken": "next" })),
        refusal(503, "Unavailable."),
        ok(json!({ "jobs": [job("1", "orders"), {}, job("3", "orders")], "nextPageToken": "" })),
    ]);
    let jobs = google.list_jobs(&location(), JobFilter::Active, Some("orders")).await.unwrap();
    assert_eq!(jobs.iter().map(|job| &job.id).collect::<Vec<_>>(), ["1", "3"]);
    assert_eq!(script.query("pageToken"), ["a+b/c=", "next", "next"]);
    assert_eq!(script.query("filter"), ["ACTIVE"; 4]);
}

#[tokio::test(start_paused = true)]
async fn a_list_that_may_lack_entries_is_an_error() {
    let cases = [
        (json!({ "nextPageToken": "again" }), "its pages never end"),
        (json!({ "jobs": [], "failedLocation": [{ "name": "us-east1" }] }), "could not be read (us-east1)"),
    ];
    for (answer, words) in cases {
        let error = scripted([ok(answer)]).0.list_jobs_everywhere("p", JobFilter::All).await.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[tokio::test]
async fn endless_error_messages_are_cut_short() {
    let messages = vec![json!({ "messageText": "boom" }); 150];
    let (google, script) =
        scripted(["a", "b", "c"].map(|token| ok(json!({ "jobMessages": messages, "nextPageToken": token }))));
    assert_eq!(google.error_messages(&location(), "job-1", None).await.unwrap().len(), 200);
    assert_eq!(script.count(), 2);
}

#[tokio::test]
async fn a_series_is_joined_across_pages_oldest_first() {
    let part = |stage: &str, minute: u8, value| {
        let point = json!({ "interval": { "endTime": format!("2027-01-31T22:0{minute}:00Z") }, "value": value });
        json!({ "metric": { "labels": { "stage": stage } }, "points": [point] })
    };
    let (google, _) = scripted([
        ok(json!({ "timeSeries": [part("a", 2, json!({ "int64Value": "7" }))], "nextPageToken": "next" })),
        ok(json!({ "timeSeries": [
            part("a", 1, json!({ "doubleValue": 0.5 })), part("b", 1, json!({ "int64Value": 3 })), part("c", 1, json!({})),
        ] })),
    ]);
    let series = google.job_series("p", "job-1", "backlog_bytes", Timestamp::UNIX_EPOCH, google.now()).await.unwrap();
    let values: Vec<Vec<_>> = series.iter().map(|samples| samples.iter().map(|it| it.value).collect()).collect();
    assert_eq!(values, [vec![0.5, 7.0], vec![3.0]]);
}

#[tokio::test]
async fn only_the_services_own_404_means_gone() {
    assert!(get_job(&scripted([refusal(404, "No such job.")]).0).await.unwrap_err().is_not_found());
    let html = format!("<html>\n\u{1b}Not   here {}", "x".repeat(10_000));
    let error = get_job(&scripted([page(404, &[], &html)]).0).await.unwrap_err();
    let text = error.to_string();
    assert!(!error.is_not_found());
    assert!(text.starts_with("<html> Not here") && text.ends_with("endpoint or proxy.") && text.len() < 500, "{text}");
}

#[tokio::test]
async fn each_refused_parameter_is_listed() {
    let violations = json!([{ "parameter": "topic", "description": "Missing required parameter" }]);
    let body = json!({ "error": {
        "message": "Invalid.", "status": "INVALID_ARGUMENT", "details": [{ "parameterViolations": violations }],
    } });
    let error = scripted([page(400, &[], &body.to_string())]).0.launch(&location(), &launch()).await.unwrap_err();
    assert_eq!(error.to_string(), "Invalid. (HTTP 400 INVALID_ARGUMENT)\n- topic: Missing required parameter");
    assert!(error.mentions("MISSING REQUIRED"));
}
