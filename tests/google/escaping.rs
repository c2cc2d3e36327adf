//! Users' text stays text in every URL, filter and header, and endpoints cannot expose a token.

use percent_encoding::percent_decode_str;
use serde_json::json;
use terraform_provider_dataflow::google::*;

use crate::script::*;

const AWKWARD: &str = "a/../b c+d&e=f?g#h%2F\"é\\";

fn segments(url: &url::Url) -> Vec<String> {
    url.path_segments().unwrap().map(|segment| percent_decode_str(segment).decode_utf8().unwrap().into()).collect()
}

#[tokio::test]
async fn names_stay_one_segment_of_the_path() {
    let (google, script) = scripted([ok(json!({}))]);
    let place = Location { project: "example.com:project".into(), region: AWKWARD.into() };
    google.get_job(&place, AWKWARD, View::Summary).await.unwrap();
    google.object_info(&format!("gs://bucket/{AWKWARD}")).await.unwrap();
    google.get_subscription("projects/p/subscriptions/a+b%41:seek").await.unwrap();
    let urls = script.urls();
    assert_eq!(segments(&urls[0]), ["v1b3", "projects", "example.com:project", "locations", AWKWARD, "jobs", AWKWARD]);
    assert_eq!(segments(&urls[1]), ["storage", "v1", "b", "bucket", "o", AWKWARD]);
    assert_eq!(urls[2].path(), "/v1/projects/p/subscriptions/a%2Bb%2541%3Aseek");
}

#[tokio::test]
async fn values_stay_one_parameter_of_the_query_and_one_string_of_the_filter() {
    let (google, script) = scripted([ok(json!({ "job": { "id": "1" } }))]);
    google.list_jobs(&location(), JobFilter::All, Some(AWKWARD)).await.unwrap();
    google.launch(&location(), &launch_of(LaunchTemplate::Classic(AWKWARD.into()))).await.unwrap();
    google.job_series("p", r#"1" OR "\"#, "backlog_bytes", google.now(), google.now()).await.unwrap();
    assert_eq!([script.query("name"), script.query("gcsPath")], [[AWKWARD]; 2]);
    let filter =
        r#"metric.type = "dataflow.googleapis.com/job/backlog_bytes" AND metric.labels.job_id = "1\" OR \"\\""#;
    assert_eq!(script.query("filter"), ["ALL", filter]);
}

#[tokio::test]
async fn a_name_that_would_address_something_else_is_not_sent() {
    let (google, script) = scripted([ok(json!({}))]);
    for id in ["", ".", ".."] {
        google.request_state(&location(), id, StopRequest::Cancel).await.unwrap_err();
        google.object_info(&format!("gs://bucket/{id}")).await.unwrap_err();
        google.delete_pubsub_snapshot(&format!("projects/p/snapshots/{id}")).await.unwrap_err();
    }
    google.delete_pubsub_snapshot("projects/p/subscriptions/s").await.unwrap_err();
    assert_eq!(script.count(), 0);
}

#[test]
fn a_header_cannot_hold_a_line_break() {
    let base = Settings::new(Endpoints::default(), Credentials::Anonymous);
    let error = Google::new(Settings { request_reason: Some("a\r\nx-other: b".into()), ..base }).unwrap_err();
    assert_eq!(error.to_string(), "the header x-goog-request-reason cannot hold control characters");
}

#[test]
fn endpoints_are_https_or_loopback_and_end_in_their_version() {
    let cases = [
        ("https://dataflow.test/v1b3", Ok("https://dataflow.test/v1b3/")),
        ("HTTP://LocalHost:8080/v1b3/", Ok("http://localhost:8080/v1b3/")),
        ("http://[::1]/v1b3/", Ok("http://[::1]/v1b3/")),
        ("http://dataflow.test/v1b3/", Err(EndpointError::PlainHttp)),
        ("http://127.0.0.1.test/v1b3/", Err(EndpointError::PlainHttp)),
        ("http://localhost@dataflow.test/v1b3/", Err(EndpointError::Decorated)),
        ("https://dataflow.test/v1b3/?key=1", Err(EndpointError::Decorated)),
        ("https://dataflow.test/", Err(EndpointError::WrongVersion("/v1b3/"))),
        ("dataflow.test/v1b3/", Err(EndpointError::NotUrl)),
    ];
    for (text, expected) in cases {
        assert_eq!(
            Endpoint::parse(Service::Dataflow, text).as_ref().map(Endpoint::as_str),
            expected.as_deref(),
            "{text}"
        );
    }
    for host in ["localhost:8080", "http://localhost:8080/"] {
        assert_eq!(
            Endpoints::emulator(host).unwrap().get(Service::Storage).as_str(),
            "http://localhost:8080/storage/v1/"
        );
    }
    assert_eq!(Endpoints::emulator("emulator.test:8080"), Err(EndpointError::NotLoopback));
}
