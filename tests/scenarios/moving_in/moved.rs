use super::settles_without_a_restart;
use crate::support::*;

const CLASSIC_TYPE: &str = "google_dataflow_job";
const FLEX_TYPE: &str = "google_dataflow_flex_template_job";
const GOOGLES_TEMPLATE: &str = "gs://dataflow-templates/latest/Cloud_PubSub_to_Cloud_PubSub";

fn write_move(world: &World, source_type: &str) {
    world.write_file("moved.tf", &format!("moved {{\nfrom = {source_type}.job\nto = {ADDRESS}\n}}"));
}

/// Writes state as hashicorp/google-beta would. The CLI wants that provider installed but asks it nothing about the
/// move, so this provider's binary stands in.
fn write_source(world: &World, source_type: &str, id: &str, own_attributes: Value) {
    let package =
        std::fs::read_dir(world.path(concat!("../mirror/terraform.local/local/dataflow/", env!("CARGO_PKG_VERSION"))))
            .unwrap()
            .next();
    let platform = package.unwrap().unwrap().file_name();
    let host = if world.is_opentofu() { "registry.opentofu.org" } else { "registry.terraform.io" };
    let folder = world.path(&format!("../mirror/{host}/hashicorp/google-beta/7.33.0")).join(platform);
    std::fs::create_dir_all(&folder).unwrap();
    let binary = env!("CARGO_BIN_EXE_terraform-provider-dataflow");
    std::os::unix::fs::symlink(binary, folder.join("terraform-provider-google-beta_v7.33.0")).unwrap();

    let mut attributes = json!({
        "id": id, "job_id": id, "name": NAME, "project": PROJECT, "region": null, "type": "JOB_TYPE_STREAMING",
        "state": "JOB_STATE_RUNNING", "parameters": { "table": "sales" }, "labels": {}, "kms_key_name": "",
        "terraform_labels": { "goog-terraform-provisioned": "true" }, "additional_experiments": null,
        "effective_labels": { "goog-terraform-provisioned": "true" }, "enable_streaming_engine": null,
        "ip_configuration": null, "transform_name_mapping": null, "skip_wait_on_job_termination": false,
    });
    attributes.as_object_mut().unwrap().extend(own_attributes.as_object().unwrap().clone());
    let resource = json!({
        "mode": "managed", "type": source_type, "name": "job",
        "provider": format!("provider[\"{host}/hashicorp/google-beta\"]"),
        "instances": [{ "schema_version": 1, "attributes": attributes }],
    });
    let state =
        json!({ "version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "moved", "resources": [resource] });
    world.write_file("terraform.tfstate", &state.to_string());
    write_move(world, source_type);
}

/// A Flex job's state, in which the old provider mixed what was configured with what the service chose.
fn flex_source(world: &World, running_table: &str) -> String {
    let parameters = json!({ "table": running_table, "maxNumWorkers": "5" });
    let environment = json!({ "machineType": "e2-small" });
    let id = world.outside_job(NAME, FLEX, json!({ "parameters": parameters, "environment": environment })).id;
    let attributes = json!({
        "container_spec_gcs_path": FLEX, "parameters": { "table": "sales", "maxNumWorkers": "5" }, "on_delete": "cancel",
        "num_workers": 1, "max_workers": 5, "machine_type": "e2-small", "network": "default", "subnetwork": "",
        "sdk_container_image": "gcr.io/cloud-dataflow/v1beta3/beam-sdk:2.76.0", "launcher_machine_type": null,
        "service_account_email": "123456789012-compute@developer.gserviceaccount.com",
        "temp_location": "gs://dataflow-staging-us-central1-123456789012/tmp",
        "staging_location": "gs://dataflow-staging-us-central1-123456789012/staging",
    });
    write_source(world, FLEX_TYPE, &id, attributes);
    id
}

const FLEX_SETTINGS: &str = "machine_type = \"e2-small\"\nparameters = { table = \"sales\", maxNumWorkers = 5 }";

#[test]
fn a_flex_job_moves_in_and_what_the_service_chose_is_never_sent() {
    let world = World::new();
    let id = flex_source(&world, "sales");
    settles_without_a_restart(world.job(Kind::Flex, FLEX_SETTINGS), &id);
    assert_eq!(world.attribute("on_delete"), "drain");

    world.job_from(Kind::Flex, "v2", FLEX_SETTINGS).roll_out("in_place");
    let sent = world.last_launch().environment;
    let sent: Vec<_> = sent.as_object().unwrap().keys().collect();
    assert_eq!(sent, ["additionalUserLabels", "machineType", "maxWorkers"]);
}

#[test]
fn a_failed_update_that_the_old_provider_recorded_as_done_is_found_and_applied() {
    let world = World::new();
    flex_source(&world, "returns");
    let plan = world.job(Kind::Flex, FLEX_SETTINGS).plan();
    plan.has_action("in_place").says("with other settings than state has").says("`parameters.table`");
    plan.apply().ok();
    assert_eq!(world.tracked_job().launch.parameters["table"], "sales");
}

#[test]
fn a_job_whose_state_has_no_region_is_found_where_it_runs() {
    let world = World::new();
    world.put_template(GOOGLES_TEMPLATE, &SampleTemplate::classic());
    let inputs = json!({
        "region": "europe-west1", "parameters": { "table": "sales" },
        "environment": { "tempLocation": "gs://scratch/tmp" },
    });
    let id = world.outside_job(NAME, GOOGLES_TEMPLATE, inputs).id;
    let attributes = json!({
        "template_gcs_path": GOOGLES_TEMPLATE.replace("templates/", "templates-europe-west1/"), "zone": null,
        "temp_gcs_location": "gs://scratch/tmp", "network": "", "machine_type": "", "max_workers": 0,
        "on_delete": "drain", "timeouts": { "update": null },
    });
    write_source(&world, CLASSIC_TYPE, &id, attributes);
    let settings = format!("template_gcs_path = \"{GOOGLES_TEMPLATE}\"\nparameters = {{ table = \"sales\" }}");
    world.job(Kind::Classic, &settings).plan_with(&["-refresh=false"]).says("stays in the region europe-west1");
    settles_without_a_restart(world.job(Kind::Classic, &format!("region = \"europe-west1\"\n{settings}")), &id);
}

#[test]
fn a_zone_that_came_from_the_old_provider_is_pointed_out_and_can_be_stated() {
    let world = World::new();
    let environment = json!({ "tempLocation": "gs://scratch/tmp", "zone": "us-central1-b" });
    let id = world.outside_job(NAME, CLASSIC, json!({ "environment": environment })).id;
    let attributes =
        json!({ "template_gcs_path": CLASSIC, "temp_gcs_location": "gs://scratch/tmp", "parameters": null });
    write_source(&world, CLASSIC_TYPE, &id, attributes);
    world.job(Kind::Classic, "").plan().has_action("none").says("It runs with `zone` (us-central1-b).");
    settles_without_a_restart(world.job(Kind::Classic, "zone = \"us-central1-b\""), &id);
    world.job_from(Kind::Classic, "v2", "zone = \"us-central1-b\"").roll_out("in_place");
}

#[test]
fn a_batch_job_or_another_type_of_resource_cannot_move_in() {
    for (source_type, job_type, words) in [
        (FLEX_TYPE, "JOB_TYPE_BATCH", "It is a batch job"),
        ("google_pubsub_topic", "", "not from `google_pubsub_topic`"),
    ] {
        let world = World::new();
        write_source(&world, source_type, "2026-01-05_03_04_05-1", json!({ "type": job_type }));
        world.job(Kind::Flex, "").plan().failed().says(words);
    }
}

#[test]
#[ignore = "needs DATAFLOW_TEST_PEER_MIRROR"]
fn a_job_of_hashicorp_google_moves_in_by_changing_its_type() {
    for path in [CLASSIC, GOOGLES_TEMPLATE] {
        let world = World::with_peer();
        world.put_template(GOOGLES_TEMPLATE, &SampleTemplate::classic());
        let labels = "default_labels = { env = \"prod\" }";
        world.write_file("google.tf", &world.read_file("google.tf").replacen('{', &format!("{{\n{labels}"), 1));
        let configure = |resource_type: &str, table: &str| {
            world.provider(labels).write(&format!(
                r#"resource "{resource_type}" "job" {{
                     name                    = "{NAME}"
                     template_gcs_path       = "{path}"
                     temp_gcs_location       = "gs://scratch/tmp"
                     max_workers             = 4
                     enable_streaming_engine = true
                     machine_type            = "e2-small"
                     network                 = "data"
                     subnetwork              = "regions/us-central1/subnetworks/workers"
                     service_account_email   = "worker@example-project.iam.gserviceaccount.com"
                     additional_experiments  = ["enable_google_cloud_profiler"]
                     labels                  = {{ team = "data" }}
                     parameters              = {{ table = "{table}", shards = 4 }}
                     timeouts {{ update = "20m" }}
                   }}"#
            ))
        };
        configure(CLASSIC_TYPE, "sales").apply().ok();
        world.settle();
        world.apply_with(&["-refresh-only"]).ok();
        let source = world.attributes("google_dataflow_job.job");
        assert_eq!(source["region"], Value::Null);
        assert_eq!(source["template_gcs_path"], path.replace("dataflow-templates", "dataflow-templates-us-central1"));

        write_move(&world, CLASSIC_TYPE);
        settles_without_a_restart(configure("dataflow_streaming_job", "sales"), source["job_id"].as_str().unwrap());
        assert_eq!(world.attribute("terraform_labels"), json!({ "env": "prod", "team": "data" }));
        configure("dataflow_streaming_job", "returns").roll_out("in_place");
        assert_eq!(world.tracked_job().effective.labels["env"], "prod");
    }
}

#[test]
fn a_job_that_has_streaming_engine_against_its_argument_moves_in_without_a_restart() {
    let world = World::new();
    world.template_with(Kind::Flex, "v1", json!({ "streamingEngine": true }));
    let id = world.outside_job(NAME, FLEX, json!({})).id;
    let attributes = json!({ "container_spec_gcs_path": FLEX, "parameters": null, "enable_streaming_engine": false });
    write_source(&world, FLEX_TYPE, &id, attributes);
    settles_without_a_restart(world.job(Kind::Flex, "enable_streaming_engine = false"), &id);
}

#[test]
fn a_configured_label_that_looks_like_googles_restarts_nothing_on_a_move_or_an_import() {
    let world = World::new();
    let labels = json!({ "goog-packaged-solution": "sales" });
    let id = world.outside_job(NAME, FLEX, json!({ "environment": { "additionalUserLabels": labels } })).id;
    let attributes =
        json!({ "container_spec_gcs_path": FLEX, "parameters": null, "labels": labels, "terraform_labels": labels });
    write_source(&world, FLEX_TYPE, &id, attributes);
    settles_without_a_restart(world.job(Kind::Flex, "labels = { goog-packaged-solution = \"sales\" }"), &id);

    world.run(&["state", "rm", ADDRESS]).ok();
    world.write_file("moved.tf", &format!("import {{\nto = {ADDRESS}\nid = \"{NAME}\"\n}}"));
    settles_without_a_restart(&world, &id);
}
