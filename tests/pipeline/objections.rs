//! The service's refusals as types.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use serde_json::json;
use terraform_provider_dataflow::google::{Google, Location, Transport, TransportError, View, objection_in_log};
use terraform_provider_dataflow::pipeline::progress::setback::Objection::{self, *};

const INCOMPATIBLE: &str = "The new job is not compatible with job-1. The original job has not been aborted.";
const TOO_SOON: &str = "The new parallel replace job must start after 2m from the start of the previous job job-1.";

struct Refusing(u16, &'static str, &'static str);

#[async_trait]
impl Transport for Refusing {
    async fn send(&self, _: Request<Bytes>, _: usize) -> Result<Response<Bytes>, TransportError> {
        let body = json!({ "error": { "code": self.0, "status": self.1, "message": self.2 } });
        Ok(Response::builder().status(self.0).body(body.to_string().into()).unwrap())
    }
}

async fn objection(refusal: Refusing) -> Objection {
    let location = Location { project: "example-project".into(), region: "us-central1".into() };
    Google::with_transport(Arc::new(refusal)).get_job(&location, "job-1", View::Summary).await.unwrap_err().objection()
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_known_by_its_status_and_by_googles_own_words() {
    for (code, status, message, expected) in [
        (429, "RESOURCE_EXHAUSTED", "Slow down.", RateLimit),
        (403, "PERMISSION_DENIED", "Quota exceeded for 'Requests per minute'.", RateLimit),
        (429, "RESOURCE_EXHAUSTED", "Too many concurrent jobs.", Other),
        (503, "UNAVAILABLE", "Try later.", Unavailable),
        (401, "UNAUTHENTICATED", "Who are you?", Denied),
        (403, "PERMISSION_DENIED", "The account is not yet ready.", Denied),
        (409, "ALREADY_EXISTS", "Any words.", NameTaken),
        (404, "NOT_FOUND", "No job named orders in RUNNING OR DRAINING state.", NoJobToReplace),
        (404, "NOT_FOUND", "No such template.", Other),
        (400, "FAILED_PRECONDITION", "Any words.", NotYet),
        (400, "FAILED_PRECONDITION", TOO_SOON, TooSoon),
        (400, "INVALID_ARGUMENT", INCOMPATIBLE, Incompatible),
        (400, "INVALID_ARGUMENT", "A snapshot of table orders is no valid value.", Other),
    ] {
        assert_eq!(objection(Refusing(code, status, message)).await, expected, "{code}: {message}");
    }
}

#[test]
fn the_services_explanation_of_a_failed_job_is_understood() {
    for (message, expected) in [
        (format!("Workflow failed. Causes: {INCOMPATIBLE}"), Incompatible),
        (format!("(1a2b): Workflow failed. Causes: (3c4d): {INCOMPATIBLE}"), Incompatible),
        (format!("Workflow failed. Causes: {TOO_SOON}"), TooSoon),
    ] {
        assert_eq!(objection_in_log(&message), Some(expected), "{message}");
    }
}

#[test]
fn what_a_pipeline_logs_is_never_an_objection() {
    let logged = [
        "Lost the connection during a snapshot of table orders".to_owned(),
        "The database is not yet ready".to_owned(),
        format!("java.lang.IllegalStateException: {INCOMPATIBLE}"),
        format!("Error message from worker: Workflow failed. Causes: {INCOMPATIBLE}"),
        format!("Workflow failed. Causes: S01:Read failed. {TOO_SOON}"),
        format!("(orders): {INCOMPATIBLE}"),
        "The new job is not compatible with the schema of table orders".to_owned(),
    ];
    let steering: Vec<&String> = logged.iter().filter(|message| objection_in_log(message).is_some()).collect();
    assert!(steering.is_empty(), "{steering:?}");
}
