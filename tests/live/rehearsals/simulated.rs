//! The survey and the clean-up on tokio's paused clock, with no socket.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use tempfile::NamedTempFile;
use terraform_provider_dataflow::emulator::Settings;
use terraform_provider_dataflow::google::{Transport, TransportError};

use super::{BUCKET, assert_only_furniture_is_left, furnish, own_jobs, target};
use crate::api::Api;
use crate::support::alternatives::{ListFreshness, QueuedInRegionalList};
use crate::support::*;
use crate::survey::{self, QUESTIONS};
use crate::{INTERRUPTED, Outcome, cost};

struct Wire(Emulator);

#[async_trait]
impl Transport for Wire {
    async fn send(&self, request: http::Request<Bytes>, _: usize) -> Result<http::Response<Bytes>, TransportError> {
        self.0.handle(request).await.ok_or_else(|| TransportError::MaybeSent("the connection was closed".to_owned()))
    }
}

struct Rehearsal {
    emulator: Emulator,
    api: Api,
    file: NamedTempFile,
}

impl Rehearsal {
    fn new(alternatives: Alternatives) -> Self {
        let start = Some(std::time::UNIX_EPOCH + Duration::from_secs(1_800_000_000));
        let emulator = Emulator::new(Settings { start, ..Settings::default() });
        emulator.configure(|config| config.alternatives = alternatives);
        furnish(&emulator);
        let api = Api::through(Arc::new(Wire(emulator.clone())), target());
        Self { emulator, api, file: NamedTempFile::new().unwrap() }
    }

    /// New jobs are as hard to find as they can be.
    fn with_poor_lists() -> Self {
        Self::new(Alternatives {
            list_freshness: ListFreshness::Late,
            queued_in_regional_list: QueuedInRegionalList::Missing,
            ..Alternatives::default()
        })
    }

    async fn survey(&self) -> Outcome {
        self.api.with_resources(survey::conduct(&self.api, self.file.path())).await
    }

    fn text(&self) -> String {
        std::fs::read_to_string(self.file.path()).unwrap()
    }

    fn findings(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }
}

fn most_at_once(jobs: &[JobReport]) -> usize {
    let is_active_at = |job: &JobReport, time| job.history[0].time <= time && time < job.history.last().unwrap().time;
    jobs.iter().map(|new| jobs.iter().filter(|job| is_active_at(job, new.history[0].time)).count()).max().unwrap()
}

#[tokio::test(start_paused = true)]
async fn randomly_chosen_alternatives_are_recovered_within_the_stated_cost() {
    let mut seen = BTreeSet::new();
    for seed in 0..24 {
        let chosen = Alternatives::random(seed);
        let rehearsal = Rehearsal::new(chosen);
        let started = rehearsal.emulator.now();
        assert_eq!(rehearsal.survey().await, Ok(()), "seed {seed}");

        let expected: Value =
            QUESTIONS.map(|question| (question, json!(chosen)[question].take())).into_iter().collect();
        // Being equal to this, the file holds nothing of the project.
        assert_eq!(rehearsal.findings(), json!({ "alternatives": expected, "unanswered": {} }), "seed {seed}");
        let loaded = json!(Alternatives::from_findings(&rehearsal.text()).unwrap());
        assert!(QUESTIONS.iter().all(|question| loaded[question] == expected[question]));
        seen.extend(QUESTIONS.map(|question| (question, expected[question].to_string())));

        let jobs = own_jobs(&rehearsal.emulator);
        assert!(jobs.len() <= cost::SURVEY_JOBS && most_at_once(&jobs) <= cost::JOBS_AT_ONCE as usize, "seed {seed}");
        assert!(rehearsal.emulator.now().seconds_since(started) <= f64::from(cost::SURVEY_MINUTES * 60), "seed {seed}");
        assert_only_furniture_is_left(&rehearsal.emulator);
    }
    let answers = QUESTIONS.map(|question| Alternatives::catalogue()[question].as_array().unwrap().len());
    assert_eq!(seen.len(), answers.iter().sum::<usize>(), "the seeds cover every answer");
}

#[tokio::test(start_paused = true)]
async fn what_happens_too_quickly_to_see_stays_unanswered() {
    let rehearsal = Rehearsal::new(Alternatives::default());
    rehearsal.emulator.configure(|config| (config.durations.drain, config.durations.queued) = (0.0, 0.0));
    rehearsal.survey().await.unwrap();
    let findings = rehearsal.findings();
    let unanswered: Vec<_> = findings["unanswered"].as_object().unwrap().keys().collect();
    let too_quick = [
        "labels_while_queued",
        "queued_in_regional_list",
        "state_during_stop",
        "stopping_job_name",
        "update_of_draining_job",
    ];
    assert_eq!(unanswered, too_quick);
    assert_eq!(findings["alternatives"].as_object().unwrap().len(), QUESTIONS.len() - too_quick.len());
}

#[tokio::test(start_paused = true)]
async fn a_lost_answer_to_any_launch_ends_the_run_with_nothing_left() {
    for launch in 0..cost::SURVEY_JOBS as u64 {
        let rehearsal = Rehearsal::with_poor_lists();
        rehearsal.emulator.inject(Fault::on_launch(Effect::LoseAnswer).skip(launch));
        assert!(rehearsal.survey().await.unwrap_err().contains("no answer arrived"), "launch {launch}");
        assert_only_furniture_is_left(&rehearsal.emulator);
        assert_eq!(rehearsal.findings()["alternatives"]["old_job_when_new_dies"].is_string(), launch >= 2);
    }
}

#[tokio::test(start_paused = true)]
async fn an_interruption_at_any_time_leaves_nothing() {
    for minutes in (0..50).step_by(3) {
        let rehearsal = Rehearsal::with_poor_lists();
        let survey = survey::conduct(&rehearsal.api, rehearsal.file.path());
        let cut_short = tokio::time::timeout(Duration::from_secs(minutes * 60), survey);
        let outcome = rehearsal.api.with_resources(async { cut_short.await.map_err(|_| INTERRUPTED)? }).await;
        assert_eq!(outcome.unwrap_err(), INTERRUPTED);
        assert_only_furniture_is_left(&rehearsal.emulator);
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_that_fails_gives_its_reason_and_the_file_does_not() {
    let rehearsal = Rehearsal::with_poor_lists();
    let failing = SampleTemplate::flex().traits(json!({ "failsToLaunch": true, "failureMessage": "No network." }));
    rehearsal.emulator.put_template(&target().template(Kind::Flex), &failing);
    assert!(rehearsal.survey().await.unwrap_err().ends_with("ended as FAILED. No network."));
    assert_eq!(rehearsal.findings()["unanswered"]["stopping_job_name"], "The run ended first.");
    assert!([PROJECT, BUCKET, "tf-acc", "network"].iter().all(|detail| !rehearsal.text().contains(detail)));
    assert_only_furniture_is_left(&rehearsal.emulator);
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_followed_by_a_clean_up_of_more_objects_than_one_page() {
    let Rehearsal { emulator, api, .. } = Rehearsal::with_poor_lists();
    let outcome = api.with_resources(async {
        api.launch(crate::jobs::Launch::of(Kind::Flex, "queued")).await?;
        (0..1001).for_each(|number| emulator.put_object(&api.target.folder(&format!("tmp/a b?{number}")), ""));
        panic!("a failed assertion");
    });
    assert!(outcome.await.is_err());
    assert_eq!(own_jobs(&emulator)[0].state, State::Cancelled);
    assert_only_furniture_is_left(&emulator);
}

#[tokio::test(start_paused = true)]
async fn a_clean_up_that_fails_names_what_is_left_and_can_be_repeated() {
    let rehearsal = Rehearsal::with_poor_lists();
    rehearsal.emulator.configure(|config| config.access.denied = vec!["dataflow.jobs.cancel".to_owned()]);
    let error = rehearsal.survey().await.unwrap_err();
    let running = &own_jobs(&rehearsal.emulator)[1].id;
    assert!(error.contains(&format!("Job {running} is RUNNING")), "{error}");
    assert!(error.contains(&format!("DATAFLOW_ACC_CLEAN_UP={}", rehearsal.api.target.run)), "{error}");
    rehearsal.emulator.configure(|config| config.access.denied.clear());
    rehearsal.api.clean_up().await.unwrap();
    assert_only_furniture_is_left(&rehearsal.emulator);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_made_without_the_means_to_find_it_again() {
    for permission in ["dataflow.jobs.list", "storage.objects.list"] {
        let rehearsal = Rehearsal::new(Alternatives::default());
        rehearsal.emulator.configure(|config| config.access.denied = vec![permission.to_owned()]);
        assert!(rehearsal.survey().await.unwrap_err().contains(permission));
        assert!(rehearsal.emulator.requests().iter().all(|request| request.method == "GET"));
    }
}
