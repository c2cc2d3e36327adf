//! The service at its most awkward: late messages and metrics, hidden jobs, and stops that do not end.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use terraform_provider_dataflow::google::Service;

use crate::strategies::*;
use crate::support::alternatives::*;
use crate::support::*;

const ROLLBACK: &str = "on_failure = \"rollback\"";
const PERIOD: &str = "health {\nperiod = \"5m\"\n}";
const UPDATE_LATE_DRAIN: &str = "on_drain_timeout = \"update\"";
/// Real time, for a wait that is meant to run out.
const SHORT: &str = "timeouts {\nupdate = \"3s\"\ndelete = \"3s\"\n}";
const STUCK_ERROR: &str = "The step WriteRows keeps failing";

fn answering(choose: impl FnOnce(&mut Alternatives)) -> Pipeline {
    let pipeline = Pipeline::new(Kind::Flex);
    pipeline.configure(|config| choose(&mut config.alternatives));
    pipeline
}

#[test]
fn the_late_reason_of_an_incompatible_update_is_awaited_and_leads_to_the_fallback() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    assert_eq!(pipeline.config().durations.failure_message, 30.0);
    let policy = rollout(&["on_incompatible = \"drain_and_launch\""]);
    pipeline.set("incompatible", &[&policy]).apply().ok().says("is not compatible with");
    assert_eq!(pipeline.states(), [State::Drained, State::Failed, State::Running]);
}

#[test]
fn an_incompatible_upgrade_of_the_sdk_names_the_parameter_that_gets_past_it() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    pipeline.template_with(Kind::Flex, "newer", json!({ "steps": ["Count:OtherCoder"], "sdkVersion": "2.77.0" }));
    let run = pipeline.set("newer", &[]).apply();
    run.failed().says("is not compatible with").says("updateCompatibilityVersion = \"2.76.0\"").says("on_incompatible");
    assert_eq!(pipeline.states(), [State::Running, State::Failed]);
}

#[test]
fn an_update_is_launched_once_while_the_regions_list_hides_queued_jobs() {
    let pipeline = answering(|it| it.queued_in_regional_list = QueuedInRegionalList::Missing);
    pipeline.set("v1", &[]).apply().ok();
    // Longer than any list lags, so that waiting alone would not find the job.
    pipeline.configure(|config| config.durations.queued = 300.0);
    pipeline.set("v2", &[]).inject(Fault::on_launch(Effect::LoseAnswer).body("\"update\":true"));
    pipeline.apply().ok();
    assert!(pipeline.faults().is_empty());
    assert_eq!(pipeline.states(), [State::Updated, State::Running]);

    pipeline.configure(|config| config.durations.queued = 100.0 * 3600.0);
    pipeline.set("v1", &[]).cut_short(Fault::on_launch(UNANSWERED).body("\"update\":true"), Cut::Kill);
    let queued = pipeline.wait_for_job(2, State::Queued);
    pipeline.clear_requests();
    let mut apply = pipeline.spawn_apply();
    pipeline.wait_until("the apply has looked at the queued job twice", |world| {
        world.requests_to("GET", &queued.id).len() > 1 || world.jobs().len() > 3 || !apply.is_running()
    });
    pipeline.skip("101h");
    apply.wait().ok();
    assert_eq!(pipeline.states(), [State::Updated, State::Updated, State::Running]);
    pipeline.assert_settled_on("v1");
}

#[test]
fn a_healthy_update_passes_its_gate_with_the_latest_metrics_and_no_startup_message() {
    let pipeline = answering(|it| {
        it.metric_lateness = MetricLateness::Longest;
        it.startup_message_after_update = StartupMessageAfterUpdate::Absent;
    });
    pipeline.set("v1", &[]).apply().ok();
    let health = block("health", &["period = \"1m\"", "max_watermark_age = \"2m\"", "max_backlog_bytes = 1000"]);
    pipeline.set("v2", &[&rollout(&[ROLLBACK, &health])]).apply().ok();
    assert_eq!(pipeline.states(), [State::Updated, State::Running]);
}

#[test]
fn a_job_whose_workers_never_start_fails_its_gate() {
    for age in AgeBeforeWatermark::ALL {
        let pipeline = answering(|it| it.age_before_watermark = *age);
        let health = block("health", &["period = \"1m\"", "max_watermark_age = \"2m\""]);
        let health = if *age == AgeBeforeWatermark::Zero { &health } else { PERIOD };
        let run = pipeline.set("no-workers", &[&rollout(&[health])]).apply();
        run.failed().says("failed its health gate").says("nothing shows that its workers have begun");
    }
}

#[test]
fn blue_green_keeps_the_old_job_and_says_why_while_the_new_one_makes_no_progress() {
    let pipeline = answering(|it| it.age_before_watermark = AgeBeforeWatermark::Zero);
    pipeline.set("v1", &[]).apply().ok();
    let policy = rollout(&["strategy = \"blue_green\"", "window = \"1m\""]);
    for (release, said) in [
        ("no-workers", "Nothing shows that its workers have begun"),
        ("frozen-watermark", "The watermark of the new job"),
    ] {
        pipeline.set(release, &[&policy, SHORT]).apply().failed().says(said).says("the old one was not touched");
        assert_eq!(pipeline.only_job().launch.template, FLEX);
    }
}

#[test]
fn a_frozen_watermark_of_the_old_job_is_blamed_on_that_job() {
    let pipeline = Pipeline::running(Kind::Flex, "frozen-watermark", &[]);
    let old = pipeline.only_job().id;
    let policy = rollout(&["strategy = \"blue_green\"", "window = \"1m\""]);
    let run = pipeline.set("v2", &[&policy, SHORT]).apply();
    run.failed().says(&format!("The watermark of the old job, {old}, is at")).says("parallel_replace");
}

#[test]
fn an_api_that_is_switched_off_is_not_blamed_on_a_permission() {
    let pipeline = Pipeline::new(Kind::Flex);
    pipeline.configure(|config| config.access.disabled_services = vec!["dataflow.googleapis.com".to_owned()]);
    let run = pipeline.set("v1", &[]).apply();
    run.failed().says("The API is switched off").says("user_project_override").never_says("needs the permission");
}

fn use_token_that_expires_in_ten_minutes(pipeline: &Pipeline) {
    // With this variable set, the provider would send no token.
    pipeline.unset_env("DATAFLOW_EMULATOR_HOST");
    for service in Service::ALL {
        let variable = format!("GOOGLE_{}_CUSTOM_ENDPOINT", service.name().to_uppercase());
        pipeline.set_env(&variable, pipeline.emulator.url(service.version_path()));
    }
    let claims = json!({ "exp": pipeline.now().unix_micros() / 1_000_000 + 600 });
    let [header, claims] = [json!({ "alg": "none" }), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
    pipeline.provider(&format!("access_token = \"{header}.{claims}.unsigned\""));
}

#[test]
fn a_token_that_would_lapse_during_the_drain_is_refused_before_it() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    use_token_that_expires_in_ten_minutes(&pipeline);
    let run = pipeline.set("v2", &[&rollout(&[DRAIN_AND_LAUNCH])]).apply();
    run.failed().says("The credentials may expire during the drain");
    assert_eq!(pipeline.states(), [State::Running]);
}

#[test]
fn a_token_that_would_lapse_during_the_drain_of_terraforms_own_replace_is_refused_before_it() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &[]);
    use_token_that_expires_in_ten_minutes(&pipeline);
    pipeline.set("v1", &["region = \"europe-west1\""]).apply().failed().says("The credentials may expire");
    assert_eq!(pipeline.states(), [State::Running]);
}

fn stuck(answer: UpdateOfDrainingJob) -> Pipeline {
    let pipeline = answering(|it| it.update_of_draining_job = answer);
    let traits = json!({ "steps": ["Count"], "neverDrains": true, "errorMessages": [STUCK_ERROR] });
    pipeline.template_with(Kind::Flex, "stuck", traits);
    pipeline.set("stuck", &[]).apply().ok();
    pipeline.settle();
    pipeline
}

#[test]
fn a_stuck_drain_quotes_the_jobs_errors_and_the_way_out_that_it_names_works() {
    let pipeline = stuck(UpdateOfDrainingJob::KeepsDraining);
    let cancel = format!("gcloud dataflow jobs cancel {}", pipeline.only_job().id);
    let run = pipeline.set("v2", &[&rollout(&[DRAIN_AND_LAUNCH]), SHORT]).apply();
    run.failed().says(STUCK_ERROR).says(UPDATE_LATE_DRAIN).says(&cancel);

    pipeline.set("v2", &[&rollout(&[DRAIN_AND_LAUNCH, UPDATE_LATE_DRAIN]), SHORT]);
    pipeline.roll_out("resume").says("A late drain of orders is updated");
    assert_eq!(pipeline.states(), [State::Updated, State::Drained, State::Running]);
}

#[test]
fn a_late_drain_is_updated_in_place_as_the_plan_says() {
    for (answer, states) in [
        (UpdateOfDrainingJob::KeepsDraining, &[State::Updated, State::Drained, State::Running][..]),
        (UpdateOfDrainingJob::Runs, &[State::Updated, State::Running]),
    ] {
        let pipeline = stuck(answer);
        let plan = pipeline.set("v2", &[&rollout(&[DRAIN_AND_LAUNCH, UPDATE_LATE_DRAIN]), SHORT]).plan();
        plan.says("a job whose drain is late is first updated in place");
        plan.apply().ok();
        assert_eq!(pipeline.states(), states, "{answer:?}");
        pipeline.assert_settled_on("v2");
    }
}

#[test]
fn a_stuck_cancel_says_how_to_force_it() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &["on_delete = \"cancel\"", SHORT]);
    pipeline.configure(|config| config.durations.cancel = 1e7);
    let id = pipeline.only_job().id;
    let command = format!("gcloud dataflow jobs cancel {id} --project={PROJECT} --region={REGION} --force");
    pipeline.destroy().failed().says(&command);
}

#[test]
fn a_launcher_failure_quotes_its_log_without_the_write_only_values() {
    let pipeline = Pipeline::new(Kind::Flex);
    if pipeline.cli_version() < (1, 11) {
        return;
    }
    let secret = "parameters_wo = { login = \"hunter${1 + 1}\" }\nparameters_wo_version = 1";
    let run = pipeline.set("fails-to-launch", &["staging_location = \"gs://scratch/staging\"", secret]).apply();
    run.failed().says("The pipeline could not be built").says("login").never_says("hunter2");
}

#[test]
fn a_refusal_that_will_pass_is_waited_out_whatever_its_words() {
    let pipeline = answering(|it| it.not_yet_wording = NotYetWording::Vague);
    pipeline.freeze();
    let apply = pipeline.set("v1", &[]).spawn_apply();
    let job = pipeline.wait_for_job(0, State::Queued);
    pipeline.wait_until("the job is watched", |world| !world.requests_to("GET", &job.id).is_empty());
    apply.interrupt();

    let mut destroy = pipeline.spawn(&["destroy", "-auto-approve"]);
    let refusals = |world: &World| world.changes().iter().filter(|request| request.status == Some(400)).count();
    pipeline.wait_until("the drain is refused", |world| refusals(world) > 0 || !destroy.is_running());
    pipeline.thaw();
    destroy.wait().ok();
    assert!(refusals(&pipeline) > 0);
    assert_eq!(pipeline.states(), [State::Drained]);
}
