//! Importing a job that something else launched, of which only its description tells.

use super::{assert_caused_by, import};
use crate::support::*;

const KEY: &str = "projects/example-project/locations/us-central1/keyRings/ring/cryptoKeys/key";

fn imported(kind: Kind, from: &str, mut inputs: Value) -> World {
    let world = World::new();
    inputs["environment"]["tempLocation"] = json!("gs://scratch/tmp");
    world.outside_job(NAME, &template(kind, from), inputs);
    import(&world, NAME);
    world
}

#[test]
fn a_key_network_or_zone_that_the_job_lacks_is_a_change() {
    let cases = [
        (format!("kms_key_name = \"{KEY}\""), "create"),
        ("zone = \"us-central1-b\"".to_owned(), "create"),
        ("worker_zone = \"us-central1-b\"".to_owned(), "create"),
        ("worker_region = \"us-east1\"".to_owned(), "create"),
        ("network = \"data\"".to_owned(), "in_place"),
        ("subnetwork = \"workers\"".to_owned(), "in_place"),
        ("ip_configuration = \"WORKER_IP_PRIVATE\"".to_owned(), "in_place"),
        ("network = \"default\"\nip_configuration = \"WORKER_IP_PUBLIC\"".to_owned(), "none"),
    ];
    for (kind, from) in [(Kind::Flex, "python"), (Kind::Classic, "v1")] {
        let world = World::new();
        let mut hcl = String::new();
        for (number, (body, _)) in cases.iter().enumerate() {
            let name = format!("job-{number}");
            let inputs = json!({ "environment": { "tempLocation": "gs://scratch/tmp" } });
            world.outside_job(&name, &template(kind, from), inputs);
            hcl += &job_block(&name, kind, from, &format!("name = \"{name}\"\n{body}"));
            hcl += &format!("import {{\nto = dataflow_streaming_job.{name}\nid = \"{name}\"\n}}\n");
        }
        let plan = world.write(&hcl).plan();
        for (number, (body, action)) in cases.iter().enumerate() {
            let change = plan.change_of(&format!("dataflow_streaming_job.job-{number}"));
            assert_eq!(change["after"]["rollout_action"], *action, "{body}");
        }
    }
}

#[test]
fn a_host_projects_subnetwork_is_not_the_jobs_own_of_that_name() {
    let shared = "https://www.googleapis.com/compute/v1/projects/host/regions/us-central1/subnetworks/workers";
    let world = imported(Kind::Flex, "v1", json!({ "environment": { "subnetwork": shared } }));
    assert_caused_by(&world.job(Kind::Flex, "subnetwork = \"workers\"").plan(), "in_place", "subnetwork");
    world.job(Kind::Flex, &format!("subnetwork = \"{shared}\"")).plan().has_action("none");
}

#[test]
fn secret_and_write_only_parameters_are_compared_and_never_shown() {
    let body = |password: &str, login: &str| {
        format!(
            "parameters = {{ dbPassword = \"{password}\" }}\nparameters_wo = {{ login = \"{login}\" }}\nparameters_wo_version = 1"
        )
    };
    for kind in KINDS {
        let world = imported(kind, "v1", json!({ "parameters": { "dbPassword": "first-one", "login": "first-two" } }));
        let plan = world.job(kind, &body("other-one", "first-two")).plan();
        assert_caused_by(&plan, "in_place", "because of parameters;");
        plan.never_says("first-");
        world.job(kind, &body("first-one", "first-two")).plan().has_action("none").never_says("`parameters");
        let plan = world.job(kind, &body("first-one", "other-two")).plan();
        assert_caused_by(&plan, "in_place", "because of parameters_wo;");
        plan.apply().ok().never_says("first-two");
        assert_eq!(world.tracked_job().launch.parameters["login"], "other-two");
        world.plan().is_empty();
    }
}

#[test]
fn a_write_only_value_that_only_the_apply_knows_is_compared_then() {
    for (value, job_count) in [("first-two", 1), ("other-two", 2)] {
        let world = imported(Kind::Flex, "v1", json!({ "parameters": { "login": "first-two" } }));
        world.write_file("source.tf", &format!("resource \"terraform_data\" \"login\" {{\ninput = \"{value}\"\n}}"));
        let body = "parameters_wo = { login = terraform_data.login.output }\nparameters_wo_version = 1";
        let plan = world.job(Kind::Flex, body).plan();
        assert!(plan.is_unknown("rollout_action"));
        plan.apply().ok();
        assert_eq!(world.jobs().len(), job_count);
        assert_eq!(world.tracked_job().launch.parameters["login"], value);
    }
}

#[test]
fn a_parameter_that_the_job_lacks_is_a_change_and_what_it_cannot_report_is_listed() {
    let body = "parameters = { filter = \"eu\" }\nlauncher_machine_type = \"e2-small\"";
    imported(Kind::Flex, "v1", json!({})).job(Kind::Flex, body).plan().has_action("in_place").never_says("on trust");
    imported(Kind::Flex, "python", json!({}))
        .job_from(Kind::Flex, "python", body)
        .plan()
        .has_action("none")
        .says("The job does not report `container_spec_gcs_path`, `launcher_machine_type` and `parameters.filter`.");
}

#[test]
fn a_list_and_a_zone_are_recognised_as_each_sdk_reports_them() {
    for (kind, from) in KINDS.into_iter().flat_map(|kind| [(kind, "v1"), (kind, "python")]).chain([(Kind::Flex, "go")])
    {
        let inputs = json!({ "parameters": { "fields": "a,b" }, "environment": { "zone": "us-central1-b" } });
        let world = imported(kind, from, inputs);
        let body = |fields: &str| format!("parameters = {{ fields = \"{fields}\" }}\nzone = \"us-central1-b\"");
        world.job_from(kind, from, &body("a,c")).plan().has_action("in_place");
        world.job_from(kind, from, &body("a,b")).plan().has_action("none").never_says("configuration lacks");
    }
}

#[test]
fn what_the_runner_adds_and_the_in_flight_defaults_stay_out_of_a_draft() {
    for from in ["v1", "python", "go"] {
        let world = World::new();
        world.configure(|config| config.alternatives.in_flight_read_back = alternatives::InFlightReadBack::Present);
        let inputs = json!({ "parameters": { "table": "sales" }, "environment": { "enableStreamingEngine": true } });
        world.outside_job(NAME, &template(Kind::Flex, from), inputs);
        world.job_from(Kind::Flex, from, "parameters = { table = \"sales\" }").run(&["import", ADDRESS, NAME]).ok();
        assert_eq!(world.attribute("parameters"), json!({ "table": null }));
        for name in ["min_workers", "worker_utilization_hint", "latency_tier"] {
            assert_eq!(world.attribute(name), Value::Null, "{name}");
        }
        world.roll_out("none").never_says("configuration lacks");
    }
}

#[test]
fn what_the_configuration_left_out_is_warned_of_at_the_next_launch_and_can_still_be_added() {
    let inputs = json!({ "parameters": { "table": "sales" }, "environment": { "kmsKeyName": KEY } });
    let world = imported(Kind::Flex, "v1", inputs);
    world.job(Kind::Flex, "").apply().ok().says("configuration lacks");
    world.plan().is_empty().never_says("Warning");
    world.job_from(Kind::Flex, "v2", "").plan().says("It runs with `kms_key_name` and `parameters.table`.");
    let body = |table: &str| format!("kms_key_name = \"{KEY}\"\nparameters = {{ table = \"{table}\" }}");
    world.job(Kind::Flex, &body("returns")).plan().has_action("in_place");
    world.job(Kind::Flex, &body("sales")).roll_out("none");
    world.job_from(Kind::Flex, "v2", &body("sales")).plan().has_action("in_place").never_says("configuration lacks");
}

#[test]
fn a_job_that_cannot_be_read_again_is_not_taken_on_trust() {
    let world = imported(Kind::Flex, "v1", json!({}));
    world.job(Kind::Flex, "").run(&["import", ADDRESS, NAME]).ok();
    world.inject(Fault::on("GET", "/jobs/", Effect::refuse(400, "No graph.")).query("DESCRIPTION").always());
    world.plan().failed().says("No graph.");
}
