//! Recreates each recorded situation and compares the answers.

use std::collections::BTreeSet;

use regex::Regex;

use super::reference;
use crate::client::*;
use crate::support::*;

fn keys(value: &Value) -> BTreeSet<&String> {
    value.as_object().into_iter().flat_map(|fields| fields.keys()).collect()
}

/// Hides trace ids and job ids, which differ between any two answers.
fn anonymous(body: &Value) -> String {
    let ids = Regex::new(r"\([0-9a-f]{15,16}\)|[0-9]{4}-[-0-9_]{14}-[0-9]+").unwrap();
    ids.replace_all(&body.to_string(), "ID").into_owned()
}

fn recreate(case: &str, recorded: &Value) -> Answer {
    const UNKNOWN: &str = "2026-10-20_00_00_00-1";
    let client = Client::new();
    let classic = |template_name| client.start(Kind::Classic, template_name, json!({}));
    let stopped = |state| {
        let id = classic("v1");
        client.stop(&id, state).ok();
        client.pass(300);
        id
    };
    let failed_with = |text: &Value| {
        let message = text.as_str().unwrap().split_once("The ").map(|(_, rest)| format!("The {rest}"));
        client.put_template(
            CLASSIC,
            &SampleTemplate::classic().traits(json!({ "failsToLaunch": true, "failureMessage": message })),
        );
        classic("v1")
    };
    let pending_batch = || {
        let path = "gs://dataflow-templates/latest/Word_Count";
        client.put_template(path, &SampleTemplate::classic().batch());
        client.launch(Kind::Classic, path, json!({})).job_id()
    };
    match case {
        "get, default view, classic batch job, PENDING" => client.get(&format!("jobs/{}", pending_batch())),
        "jobs:aggregated" => {
            classic("batch");
            client.get("/v1b3/projects/example-project/jobs:aggregated")
        }
        "get, unknown job id" => client.get(&format!("jobs/{UNKNOWN}")),
        "list, filter outside the enum" => client.get("jobs?filter=NONSENSE"),
        "get, JOB_VIEW_ALL, job that failed to start" => {
            client.get(&format!("jobs/{}?view=JOB_VIEW_ALL", failed_with(&recorded["error"]["message"])))
        }
        "messages, minimumImportance ERROR, job that failed to start" => {
            let id = failed_with(&recorded["jobMessages"][0]["messageText"]);
            client.get(&format!("jobs/{id}/messages?minimumImportance=JOB_MESSAGE_ERROR"))
        }
        "cancel accepted (also when repeated)" => client.stop(&classic("v1"), "CANCELLED"),
        "drain of a streaming job accepted (also when repeated)" => client.stop(&classic("v1"), "DRAINED"),
        "cancel, PENDING job" => client.stop(&pending_batch(), "CANCELLED"),
        "drain, batch job" => client.stop(&pending_batch(), "DRAINED"),
        "cancel, DONE job" => client.stop(&classic("batch"), "CANCELLED"),
        "cancel, CANCELLED job" => client.stop(&stopped("CANCELLED"), "CANCELLED"),
        "cancel, FAILED job" => client.stop(&classic("crashes"), "CANCELLED"),
        "cancel, job that failed to start" => client.stop(&classic("fails-to-launch"), "CANCELLED"),
        "cancel, DRAINED job" => client.stop(&stopped("DRAINED"), "CANCELLED"),
        "drain, ended streaming job" => client.stop(&classic("crashes"), "DRAINED"),
        "cancel or drain, unknown job or wrong real region" => client.stop(UNKNOWN, "CANCELLED"),
        _ => panic!("no recreation of {case:?}"),
    }
}

#[test]
#[ignore = "needs DATAFLOW_REFERENCE_DIR"]
fn production_errors_match_to_the_letter_and_successes_field_for_field() {
    let cases: Vec<Value> = serde_json::from_str(&reference("recordings/production-responses-2026-10.json")).unwrap();
    assert!(!cases.is_empty());
    for recording in cases {
        let (case, recorded) = (recording["case"].as_str().unwrap(), &recording["body"]);
        let answer = recreate(case, recorded);
        assert_eq!(recording["httpStatus"], answer.status, "{case}");
        if answer.status != 200 {
            assert_eq!(anonymous(&answer.body), anonymous(recorded), "{case}");
        }
        for pointer in ["", "/environment", "/labels", "/jobMetadata/sdkVersion", "/jobs/0", "/jobMessages/0"] {
            assert_eq!(answer.body.pointer(pointer).map(keys), recorded.pointer(pointer).map(keys), "{case} {pointer}");
        }
    }
}

/// Each Dataflow call of a Config Connector log: its method, its path below the location, and both bodies.
fn dataflow_calls(log: &str) -> Vec<(String, String, Value, Value)> {
    let body =
        |text: &str| text.find("\n{").map(|start| serde_json::from_str(&text[start..]).unwrap()).unwrap_or_default();
    let call = |exchange: &str| {
        let (method, url) = exchange.trim_start().lines().next()?.split_once(" https://dataflow.googleapis.com")?;
        let (request, answer) = exchange.split_once("\n200 OK")?;
        Some((method.to_owned(), url.split_once("us-central1/")?.1.to_owned(), body(request), body(answer)))
    };
    log.replace("${uniqueId}", "x").replace("${projectId}", PROJECT).split("\n---\n").filter_map(call).collect()
}

#[test]
#[ignore = "needs DATAFLOW_REFERENCE_DIR"]
fn recorded_flex_sessions_replay() {
    for (log, sample) in [
        ("flex-batch-create-cancel.real", SampleTemplate::flex().batch()),
        ("flex-streaming-create-update-cancel.mock-aligned", SampleTemplate::flex()),
    ] {
        let client = Client::new();
        let mut id = String::new();
        for (method, path, request, recorded) in dataflow_calls(&reference(&format!("recordings/{log}.http.log"))) {
            if let Some(template) = request["launchParameter"]["containerSpecGcsPath"].as_str() {
                client.put_template(template, &sample);
            }
            if let Some(state) = recorded["currentState"].as_str() {
                let reached = (0..300).any(|_| {
                    client.pass(1);
                    client.report(&id).state.name() == state
                });
                assert!(reached, "{log}: the job never became {state}");
            }
            let answer = client.call(&method, &path.replace("${jobID}", &id), request).ok();
            id = answer["job"]["id"].as_str().map_or(id, str::to_owned);
            assert_eq!(keys(&answer["job"]), keys(&recorded["job"]), "{log}");
            for field in ["name", "type", "currentState", "requestedState"] {
                assert_eq!(answer[field], recorded[field], "{log} {method} {field}");
            }
            let label = "goog-dataflow-provided-template-name";
            assert_eq!(answer["labels"][label], recorded["labels"][label], "{log}");
            let options = |job: &Value| job["environment"]["sdkPipelineOptions"]["options"].clone();
            for name in ["jobName", "maxNumWorkers", "network", "streaming", "outputDirectory", "schema"] {
                assert_eq!(options(&answer).get(name), options(&recorded).get(name), "{log} {name}");
            }
        }
        assert_eq!(client.report(&id).state, State::Cancelled, "{log}");
    }
}
