//! What a job says as it starts, or fails to.

use crate::client::*;
use crate::support::alternatives::*;
use crate::support::*;

const WORK_BEGAN: &str = "All workers have finished the startup processes";

fn messages(client: &Client, id: &str, least: &str) -> String {
    client.get(&format!("jobs/{id}/messages?minimumImportance=JOB_MESSAGE_{least}")).ok().to_string()
}

#[test]
fn a_failure_is_explained_half_a_minute_later() {
    let client = Client::new();
    client.running("v1");
    let id = client.launch(Kind::Flex, "incompatible", on_engine(true, &[])).job_id();
    client.pass(90);
    assert_eq!(client.report(&id).state, State::Failed);
    client.pass(29);
    assert_eq!(client.errors(&id), "null");
    client.pass(1);
    assert!(client.errors(&id).contains("not compatible"));
}

#[test]
fn only_one_message_shows_that_work_has_begun() {
    for (template_name, works) in [("v1", true), ("no-workers", false)] {
        let client = Client::new();
        let id = client.running(template_name);
        let said = messages(&client, &id, "DETAILED");
        assert!(said.contains("Workers have started successfully"));
        let job = client.report(&id);
        assert_eq!(
            (job.state, job.processing_since.is_some(), said.contains(WORK_BEGAN)),
            (State::Running, works, works)
        );
    }
}

#[test]
fn the_startup_message_has_either_of_two_levels() {
    for &level in StartupMessageLevel::ALL {
        let client = Client::with(|chosen| chosen.startup_message_level = level);
        let said = messages(&client, &client.running("v1"), "BASIC");
        assert_eq!(said.contains(WORK_BEGAN), level == StartupMessageLevel::Basic);
    }
}

#[test]
fn an_updated_job_may_work_without_saying_so() {
    for &answer in StartupMessageAfterUpdate::ALL {
        let client = Client::with(|chosen| chosen.startup_message_after_update = answer);
        assert!(messages(&client, &client.running("v1"), "DETAILED").contains(WORK_BEGAN));
        let new = client.start(Kind::Flex, "v2", on_engine(true, &[]));
        assert!(client.report(&new).processing_since.is_some());
        assert_eq!(
            messages(&client, &new, "DETAILED").contains(WORK_BEGAN),
            answer == StartupMessageAfterUpdate::Logged
        );
    }
}

#[test]
fn only_the_launchers_log_has_the_cause_and_it_quotes_parameters() {
    let client = Client::new();
    let traits = json!({ "failsToLaunch": true, "launcherError": "No module named orders" });
    client.put_template(FLEX, &SampleTemplate::flex().python().traits(traits));
    let fields = json!({ "parameters": { "password": "hunter2" }, "environment": { "stagingLocation": "gs://b/s/" } });
    let id = client.start(Kind::Flex, "v1", fields);
    assert!(client.errors(&id).contains("See console logs") && !client.errors(&id).contains("No module"));
    let log = client.get(&format!("/storage/v1/b/b/o/s%2Ftemplate_launches%2F{id}%2Fconsole_logs?alt=media")).bytes;
    let log = String::from_utf8_lossy(&log);
    assert!(log.contains("No module named orders") && log.contains("--password=hunter2"), "{log}");
}
