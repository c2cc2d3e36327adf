//! What a scheduled `plan -detailed-exitcode` says of jobs that were left alone, and of jobs that were not.

use crate::support::alternatives::{FullerViews, InFlightReadBack};
use crate::support::*;

/// A resource's name, with its kind of template and its template.
const PIPELINES: [(&str, Kind, &str); 5] = [
    ("java-flex", Kind::Flex, "v1"),
    ("java-classic", Kind::Classic, "v1"),
    ("python-flex", Kind::Flex, "python"),
    ("python-classic", Kind::Classic, "python"),
    ("go-flex", Kind::Flex, "go"),
];
const SETTINGS: &str = r#"
    enable_streaming_engine = true
    max_workers             = 6
    min_workers             = 2
    num_workers             = 2
    worker_utilization_hint = 0.35
    machine_type            = "e2-standard-2"
    network                 = "projects/example-project/global/networks/data"
    subnetwork              = "regions/us-central1/subnetworks/workers"
    ip_configuration        = "WORKER_IP_PRIVATE"
    service_account_email   = "worker@example-project.iam.gserviceaccount.com"
    temp_gcs_location       = "gs://scratch/tmp/"
    labels                  = { team = "data" }
    additional_experiments  = ["enable_google_cloud_profiler", "streaming_mode_at_least_once"]
    parameters              = { table = "sales", shards = 4, ratio = "0.50", verbose = "TRUE", suffix = "", fields = "a,b" }
    zone                    = "us-central1-b""#;

fn address(name: &str) -> String {
    format!("dataflow_streaming_job.{name}")
}

fn id_of(world: &World, name: &str) -> String {
    world.attributes(&address(name))["job_id"].as_str().unwrap().to_owned()
}

fn action_of<'a>(plan: &'a Plan, name: &str) -> &'a Value {
    &plan.change_of(&address(name))["after"]["rollout_action"]
}

fn pipelines(read_back: InFlightReadBack) -> World {
    let world = World::new();
    world.configure(|config| {
        config.alternatives.in_flight_read_back = read_back;
        config.alternatives.fuller_views = FullerViews::Flaky;
        config.missing_samples = 0.0;
    });
    let blocks =
        PIPELINES.map(|(name, kind, from)| job_block(name, kind, from, &format!("name = \"{name}\"{SETTINGS}")));
    world.write(&blocks.concat()).apply().ok().never_says("does not have all the settings");
    world.settle();
    world
}

/// Acts on each active job, and gives the service time to show it.
fn act_on_all(world: &World, act: &Act) {
    for job in world.active_jobs() {
        world.outside(&job.id, act.clone());
    }
    world.settle();
}

fn rescale(max_workers: i64) -> Act {
    Act::Rescale { min_workers: None, max_workers: Some(max_workers), utilization_hint: None }
}

fn set_table(name: &str) -> Act {
    Act::Update(json!({ "parameters": { "table": name } }))
}

#[test]
fn what_the_service_adds_or_respells_is_no_drift_and_a_plan_only_reads() {
    for &read_back in InFlightReadBack::ALL {
        let world = pipelines(read_back);
        world.configure(|config| config.access.read_only = true);
        world.clear_requests();
        world.plan().is_empty().never_says("Warning");
        for _ in 0..2 {
            act_on_all(&world, &Act::Update(json!({})));
        }
        world.plan().is_empty().never_says("outside Terraform");
        assert!(world.changes().is_empty());
    }
}

#[test]
fn a_rescale_shows_until_it_is_reverted_and_an_apply_undoes_it_in_flight() {
    for &read_back in InFlightReadBack::ALL {
        let world = pipelines(read_back);
        act_on_all(&world, &rescale(9));
        let refresh = world.apply_with(&["-refresh-only"]);
        for (name, ..) in PIPELINES {
            refresh.ok().says(&format!("Job {name} was rescaled outside Terraform")).says("`max_workers` (now 9)");
            assert_eq!(world.attributes(&address(name))["max_workers"], 9);
        }
        act_on_all(&world, &rescale(6));
        world.plan().is_empty().never_says("Warning");

        act_on_all(&world, &Act::Rescale { min_workers: Some(3), max_workers: None, utilization_hint: Some(0.7) });
        let plan = world.plan();
        plan.has_changes().says("`min_workers` (now 3) and `worker_utilization_hint` (now 0.7)");
        assert!(PIPELINES.iter().all(|(name, ..)| action_of(&plan, name) == "in_flight"));
        plan.apply().ok();
        world.plan().is_empty();
        world.settle();
        let scaling: Vec<_> =
            world.jobs().iter().map(|job| (job.scaling.min_workers, job.scaling.utilization_hint)).collect();
        assert_eq!(scaling, [(2, 0.35); PIPELINES.len()]);
    }
}

#[test]
fn a_chain_of_outside_updates_is_followed_and_its_differences_are_named() {
    let world = pipelines(InFlightReadBack::Absent);
    act_on_all(&world, &set_table("returns"));
    act_on_all(&world, &Act::Update(json!({ "environment": { "machineType": "n2-highmem-8" } })));
    // A view that fails seven times running would leave one job uncompared until the next plan.
    world.configure(|config| config.alternatives.fuller_views = FullerViews::Reliable);
    let plan = world.plan();
    for job in world.active_jobs() {
        plan.has_changes().says(&format!("Job {} was updated outside Terraform", job.name));
        plan.says(&format!("Job {} was replaced by job {}, launched at 20", id_of(&world, &job.name), job.id));
        let before = &plan.change_of(&address(&job.name))["before"];
        assert_eq!((&before["job_id"], &before["machine_type"]), (&json!(job.id), &json!("n2-highmem-8")));
        assert_eq!(
            (&before["parameters"]["table"], action_of(&plan, &job.name)),
            (&json!("returns"), &json!("in_place"))
        );
    }
    plan.says("It differs in `machine_type` and `parameters.table`.");
    plan.apply().ok();
    let tables: Vec<_> = world.active_jobs().iter().map(|job| job.launch.parameters["table"].clone()).collect();
    assert_eq!(tables, ["sales"; PIPELINES.len()]);
    world.plan().is_empty();
}

#[test]
fn an_outside_update_that_is_reverted_outside_leaves_no_drift() {
    let world = World::new();
    world.job(Kind::Flex, "parameters = { table = \"sales\" }").apply().ok();
    act_on_all(&world, &set_table("returns"));
    world.apply_with(&["-refresh-only"]).ok();
    assert_eq!(world.attribute("parameters")["table"], "returns");
    world.plan().has_action("in_place");
    act_on_all(&world, &set_table("sales"));
    world.plan().is_empty().never_says("outside Terraform");
}

#[test]
fn a_job_that_no_longer_runs_shows_with_what_happened_and_when() {
    let world = World::new();
    let fates = [
        ("failed", Act::Fail("The workers ran out of memory.".into()), "failed", "failed at"),
        ("cancelled", Act::Cancel, "was cancelled", "was cancelled at"),
        ("drained", Act::Drain, "was drained", "was drained at"),
        ("draining", Act::Drain, "is draining", "has been draining since"),
        ("paused", Act::Pause, "is paused", "has been paused since"),
    ];
    let block = |name: &str| {
        let from = if name == "draining" { "never-drains" } else { "v1" };
        job_block(name, Kind::Flex, from, &format!("name = \"{name}\""))
    };
    world.write(&(fates.each_ref().map(|(name, ..)| block(name)).concat() + &block("expired"))).apply().ok();
    world.outside(&id_of(&world, "expired"), Act::Cancel);
    world.skip("31d");
    for (name, act, ..) in &fates {
        world.outside(&id_of(&world, name), act.clone());
    }
    world.settle();
    world.configure(|config| config.access.read_only = true);

    let plan = world.plan();
    plan.has_changes().says("Job expired has expired from history").says("The workers ran out of memory.");
    for (name, _, fate, event) in fates {
        let job = world.report(&id_of(&world, name));
        let day = &job.history.last().unwrap().time.to_string()[..10];
        plan.says(&format!("Job {name} {fate}")).says(&format!("Job {} {event} {day}", job.id));
        assert_eq!(plan.change_of(&address(name))["actions"], json!(["update"]));
        assert_eq!(action_of(&plan, name), if name == "paused" { "none" } else { "create" });
    }

    world.configure(|config| config.access.read_only = false);
    world.outside(&id_of(&world, "draining"), Act::FinishDrain);
    world.outside(&id_of(&world, "paused"), Act::Resume);
    world.apply().ok();
    assert_eq!((world.active_jobs().len(), world.jobs().len()), (6, 11));
    world.plan().is_empty().never_says("Warning");
}

#[test]
fn a_new_job_that_reuses_the_name_is_not_taken_for_ours() {
    let world = World::new();
    world.job(Kind::Flex, "").apply().ok();
    act_on_all(&world, &Act::Drain);
    let theirs = world.outside_job(NAME, FLEX, json!({}));
    world.plan().has_changes().says("Job orders is now someone else's").says(&theirs.id);
    world.destroy().ok();
    assert_eq!(world.only_job().id, theirs.id);
}

#[test]
fn ignored_changes_stay_through_a_plan_and_through_the_next_release() {
    let world = World::new();
    let body = |suffix: &str| {
        format!(
            r#"enable_streaming_engine = true
               max_workers             = 3
               parameters              = {{ table = "sales", suffix = "{suffix}" }}
               lifecycle {{ ignore_changes = [max_workers, parameters["table"]] }}"#
        )
    };
    world.job(Kind::Flex, &body("a")).apply().ok();
    act_on_all(&world, &set_table("returns"));
    act_on_all(&world, &rescale(9));
    world.apply().ok().says("0 changed");
    world.plan().is_empty().never_says("outside Terraform");

    world.job(Kind::Flex, &body("b")).roll_out("in_place");
    world.settle();
    let job = world.tracked_job();
    assert_eq!((job.launch.parameters["table"].as_str(), job.scaling.max_workers), ("returns", 9));
}

#[test]
fn a_runner_option_drifts_where_it_was_written() {
    let world = World::new();
    let body = "enable_streaming_engine = true\nparameters = { max_num_workers = 3 }";
    world.job(Kind::Flex, body).apply().ok();
    act_on_all(&world, &rescale(9));
    let plan = world.plan();
    let before = &plan.has_action("in_flight").change_of(ADDRESS)["before"];
    assert_eq!((&before["parameters"], &before["max_workers"]), (&json!({ "max_num_workers": "9" }), &Value::Null));
    world.job(Kind::Flex, &format!("{body}\nlifecycle {{ ignore_changes = [parameters] }}")).plan().is_empty();
}

#[test]
fn settings_that_an_outside_update_adds_or_removes_are_drift() {
    let world = World::new();
    let body = r#"machine_type           = "e2-small"
                  labels                 = { team = "data" }
                  additional_experiments = ["enable_google_cloud_profiler"]
                  parameters             = { table = "sales", suffix = "a" }"#;
    world.job(Kind::Flex, body).apply().ok();
    let environment = json!({
        "machineType": null, "diskSizeGb": 80, "additionalUserLabels": null,
        "additionalExperiments": [],
    });
    let parameters = json!({ "suffix": null, "filter": "eu" });
    act_on_all(&world, &Act::Update(json!({ "environment": environment, "parameters": parameters })));
    let plan = world.plan();
    plan.has_action("in_place").says(
        "It differs in `additional_experiments.enable_google_cloud_profiler`, `disk_size_gb`, `labels.team`, \
         `machine_type`, `parameters.filter` and `parameters.suffix`.",
    );
    assert_eq!(plan.change_of(ADDRESS)["before"]["parameters"], json!({ "table": "sales" }));
    plan.apply().ok();
    assert_eq!(json!(world.tracked_job().launch.parameters), json!({ "table": "sales", "suffix": "a" }));
}

#[test]
fn an_edit_to_an_ignored_argument_is_not_deployed() {
    let world = World::new();
    let body = |experiment: &str, on_delete: &str| {
        format!(
            r#"additional_experiments = ["{experiment}"]
               on_delete              = "{on_delete}"
               lifecycle {{ ignore_changes = [additional_experiments] }}"#
        )
    };
    world.job(Kind::Classic, &body("first", "drain")).apply().ok();
    world.job(Kind::Classic, &body("second", "cancel")).roll_out("none");
    assert_eq!(world.jobs().len(), 1);
}

#[test]
fn without_monitoring_a_plan_says_once_that_rescaling_was_not_checked() {
    let world = pipelines(InFlightReadBack::Absent);
    world.configure(|config| config.access.denied = vec!["monitoring.timeSeries.list".to_owned()]);
    let plan = world.plan();
    plan.is_empty().says("Outside rescaling could not be checked").says("monitoring.timeSeries.list");
    plan.never_says("similar warning");
}

#[test]
fn new_content_at_the_templates_path_is_warned_of_ignored_or_deployed() {
    for kind in KINDS {
        let world = World::new();
        let block =
            |choice| job_block(choice, kind, "v1", &format!("name = \"{choice}\"\non_template_change = \"{choice}\""));
        world.write(&["warn", "ignore", "redeploy"].map(block).concat()).apply().ok();
        world.put_template(&template(kind, "v1"), &SampleTemplate::new(kind));
        world.plan().is_empty().never_says("Warning");

        world.template_with(kind, "v1", json!({ "sdkVersion": "2.77.0" }));
        let run = world.apply();
        run.ok().says("The template of job warn has changed").never_says("job ignore").says("the template's content");
        assert_eq!((world.jobs().len(), world.last_launch().name.as_str()), (4, "redeploy"));
        world.plan().is_empty().says("The template of job warn has changed").never_says("similar warning");
    }
}

#[test]
fn a_relaunch_says_that_it_picks_up_a_newer_template() {
    let world = World::new();
    world.job(Kind::Flex, "").apply().ok();
    act_on_all(&world, &Act::Cancel);
    let plan = world.template_with(Kind::Flex, "v1", json!({ "sdkVersion": "2.77.0" })).plan();
    plan.has_action("create").says("The template of job orders has changed");
    plan.apply().ok();
    world.plan().is_empty().never_says("Warning");
}

#[test]
fn a_changed_trigger_rolls_the_job_out_and_is_not_sent() {
    let world = World::new();
    world.job(Kind::Flex, "triggers = { udf = \"digest-one\" }").apply().ok();
    world.job(Kind::Flex, "triggers = { udf = \"digest-two\" }").roll_out("in_place");
    assert!(world.launch_requests().iter().all(|request| !request.body.to_string().contains("digest-")));
    assert_eq!(world.states(), [State::Updated, State::Running]);
}
