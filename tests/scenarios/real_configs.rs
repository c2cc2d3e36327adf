//! Configurations as people type them.

use crate::support::*;

const GOOGLES_TEMPLATE: &str = "gs://dataflow-templates/latest/flex/PubSub_to_BigQuery";

/// What the last launch had in its `environment`, besides labels and experiments.
fn environment(world: &World) -> Value {
    let mut environment = world.last_launch().environment;
    environment.as_object_mut().unwrap().retain(|key, _| !key.starts_with("additional"));
    environment
}

#[test]
fn a_null_parameter_is_left_out_and_every_other_value_is_sent_whole() {
    let world = World::new();
    let parameters = r#"parameters = {
        unset = null, typed_null = tostring(null), off = "", count = 5, flag = true, zero = "0", no = "false"
        brokers = "host:9092,other:9092;topic", query = " a = \"b\" & c\n", "müller" = "größe"
    }"#;
    world.job(Kind::Flex, parameters).roll_out("create");
    let expected = json!({
        "off": "", "count": "5", "flag": "true", "zero": "0", "no": "false",
        "brokers": "host:9092,other:9092;topic", "query": " a = \"b\" & c\n", "müller": "größe",
    });
    assert_eq!(json!(world.last_launch().parameters), expected);
}

#[test]
fn a_wrapper_modules_blank_defaults_mean_unset() {
    let world = World::new();
    let texts = "project region zone template_gcs_path service_account_email network subnetwork machine_type \
        launcher_machine_type kms_key_name ip_configuration autoscaling_algorithm sdk_container_image temp_location \
        staging_location on_delete deletion_policy";
    let blanks: String = texts.split_whitespace().map(|name| format!("{name} = \"\"\n")).collect();
    world.job(Kind::Flex, &format!("{blanks}labels = {{}}\nparameters = {{}}\nadditional_experiments = []"));
    world.roll_out("create");
    assert_eq!((environment(&world), world.tracked_job().region.as_str()), (json!({}), REGION));
    world.job(Kind::Flex, "").apply().ok();
    world.destroy().ok();
    assert_eq!(world.states(), [State::Drained]);
}

#[test]
fn runner_options_mean_the_same_in_java_python_and_argument_spelling() {
    let java = r#"parameters = {
        numWorkers = 2, maxNumWorkers = "8", serviceAccount = "w@p.iam.gserviceaccount.com", usePublicIps = false
        tempLocation = "gs://scratch/tmp", stagingLocation = "gs://scratch/staging", dataflowKmsKey = "keys/k"
        enableStreamingEngine = true, workerMachineType = "e2-small", autoscalingAlgorithm = "THROUGHPUT_BASED"
        subnetwork = "regions/us-central1/subnetworks/s", experiments = "use_runner_v2, use_network_tags=a;b"
    }"#;
    let python = r#"parameters = {
        num_workers = 2, max_num_workers = 8, service_account_email = "w@p.iam.gserviceaccount.com"
        no_use_public_ips = true, temp_location = "gs://scratch/tmp", staging_location = "gs://scratch/staging"
        dataflow_kms_key = "keys/k", enable_streaming_engine = "True", machine_type = "e2-small"
        autoscaling_algorithm = "basic", subnetwork = "s", experiments = "use_network_tags=a;b,use_runner_v2"
    }"#;
    let arguments = r#"
        num_workers             = 2
        max_workers             = 8
        service_account_email   = " w@p.iam.gserviceaccount.com"
        ip_configuration        = "worker_ip_private"
        temp_location           = "gs://scratch/tmp/"
        staging_location        = "gs://scratch/staging"
        kms_key_name            = "keys/k"
        enable_streaming_engine = true
        machine_type            = "E2-Small "
        autoscaling_algorithm   = "AUTOSCALING_ALGORITHM_BASIC"
        subnetwork              = "https://www.googleapis.com/compute/v1/projects/example-project/regions/us-central1/subnetworks/s"
        additional_experiments  = ["use_runner_v2", " use_network_tags=a;b"]"#;
    let world = World::new();
    world.job(Kind::Flex, java).apply().ok();
    let expected = json!({
        "numWorkers": 2, "maxWorkers": 8, "serviceAccountEmail": "w@p.iam.gserviceaccount.com", "kmsKeyName": "keys/k",
        "ipConfiguration": "WORKER_IP_PRIVATE", "tempLocation": "gs://scratch/tmp", "machineType": "e2-small",
        "stagingLocation": "gs://scratch/staging", "enableStreamingEngine": true,
        "autoscalingAlgorithm": "AUTOSCALING_ALGORITHM_BASIC", "subnetwork": "regions/us-central1/subnetworks/s",
    });
    assert_eq!(environment(&world), expected);
    assert!(world.last_launch().parameters.is_empty());
    assert_eq!(world.last_launch().experiments(), ["use_network_tags=a;b", "use_runner_v2"]);

    for spelling in [python, arguments, &format!("{arguments}\n{java}")] {
        world.job(Kind::Flex, spelling).apply().ok();
    }
    assert_eq!(world.changes().len(), 1);
    world.job_from(Kind::Flex, "v2", python).roll_out("in_place");
    assert_eq!(environment(&world), expected);
}

#[test]
fn an_option_with_two_values_is_an_error_that_names_both_places() {
    let world = World::new();
    let body = r#"max_workers             = 3
                  enable_streaming_engine = false
                  parameters              = { max_num_workers = 4, enableStreamingEngine = true }"#;
    let plan = world.job(Kind::Flex, body).plan();
    plan.failed().says("`max_workers` and `parameters.max_num_workers` mean the same option");
    plan.says("`enable_streaming_engine` and `parameters.enableStreamingEngine` mean the same option");
}

#[test]
fn a_networks_name_and_link_are_one_thing_and_another_network_is_not() {
    let world = World::new();
    let link = "https://www.googleapis.com/compute/v1/projects/example-project/global/networks/data";
    world.job(Kind::Classic, "network = \"data\"").apply().ok();
    world.job(Kind::Classic, &format!("network = \"{link}\"")).roll_out("none");
    world.job(Kind::Classic, "network = \"metadata\"").plan().has_action("in_place");
}

#[test]
fn a_misspelt_or_invented_region_never_reaches_another_regions_jobs() {
    let world = World::new();
    let theirs = world.outside_job(NAME, FLEX, json!({}));
    let upsert_in =
        |region| world.job(Kind::Flex, &format!("region = \"{region}\"\ncreate_ignore_already_exists = true"));
    upsert_in("europe-wset1").apply().failed().says("Did you mean `europe-west1`?");
    upsert_in("us-central9").apply().failed().says("us-central9");
    world.provider("region = \"us-central9\"").job(Kind::Flex, "name = \"other\"").apply().failed().says("us-central9");
    assert!(world.changes().is_empty());
    assert_eq!(world.only_job().id, theirs.id);
}

#[test]
fn a_region_newer_than_this_release_works() {
    let world = World::new();
    world.outside_job(NAME, FLEX, json!({}));
    world.configure(|config| config.extra_regions = vec!["antarctica-south1".to_owned()]);
    world.provider("extra_regions = [\"antarctica-south1\"]");
    world.job(Kind::Flex, "region = \" Antarctica-South1\"").roll_out("create");
    assert_eq!(world.report(&world.job_id()).region, "antarctica-south1");
}

#[test]
fn the_providers_zone_is_never_sent_and_a_zone_of_the_jobs_own_is() {
    let world = World::new();
    world.provider("zone = \"us-central1-f\"").job(Kind::Classic, "region = \"europe-west1\"").apply().ok();
    assert_eq!(environment(&world), json!({ "tempLocation": "gs://scratch/tmp" }));

    world.job(Kind::Classic, "zone = \"europe-west1-b\"\ndisk_size_gb = 50\nnum_workers = 8").apply().ok();
    let expected =
        json!({ "tempLocation": "gs://scratch/tmp", "zone": "europe-west1-b", "diskSizeGb": 50, "numWorkers": 8 });
    assert_eq!((environment(&world), world.tracked_job().region.as_str()), (expected, "europe-west1"));
}

#[test]
fn values_that_are_unknown_at_plan_time_apply_consistently() {
    let world = World::new();
    let late = "resource \"terraform_data\" \"late\" { input = { suffix = \"a1\", extra = { table = \"sales\" } } }";
    let body = r#"name        = "orders-${terraform_data.late.output.suffix}"
                  labels      = { build = terraform_data.late.output.suffix }
                  parameters  = merge({ maxNumWorkers = 4 }, terraform_data.late.output.extra)"#;
    world.write_file("late.tf", late).job(Kind::Classic, body).roll_out("create");
    let job = world.tracked_job();
    assert_eq!((job.name.as_str(), job.effective.labels["build"].as_str()), ("orders-a1", "a1"));

    world
        .write_file("late.tf", &late.replace("sales", "returns"))
        .job(Kind::Classic, &body.replace("${terraform_data.late.output.suffix}", "a1"));
    world.apply().ok();
    let job = world.tracked_job();
    assert_eq!((job.role, job.launch.parameters["table"].as_str()), ("in_place", "returns"));
}

#[test]
fn a_removed_argument_is_a_change_and_nothing_read_back_takes_its_place() {
    let world = World::new();
    world.put_template(GOOGLES_TEMPLATE, &SampleTemplate::flex());
    let path = format!("container_spec_gcs_path = \"{GOOGLES_TEMPLATE}\"");
    world.job(Kind::Flex, &format!("{path}\nsubnetwork = \"s\"\nmachine_type = \"e2-small\"")).apply().ok();
    world.job(Kind::Flex, &path).roll_out("in_place");
    assert_eq!(environment(&world), json!({}));
    assert!(world.last_launch().experiments().is_empty());
    assert!(!world.last_launch().environment.to_string().contains("goog-"));
    assert_eq!(world.attribute("effective_labels")["goog-dataflow-provided-template-type"], "flex");
}

#[test]
fn the_plan_says_when_default_labels_take_a_new_job() {
    let world = World::new();
    world.provider("default_labels = { env = \"test\", team = \"core\" }");
    world.job(Kind::Flex, "labels = { team = \"data\" }").apply().ok();
    world.provider("default_labels = { env = \"test\", team = \"other\" }").plan().is_empty();
    let plan = world.provider("default_labels = { env = \"prod\" }").plan();
    plan.has_action("in_place").says("because of labels");
    plan.apply().ok();
    let labels = world.tracked_job().effective.labels;
    assert_eq!((labels["env"].as_str(), labels["team"].as_str()), ("prod", "data"));
}

#[test]
fn a_template_in_a_bucket_with_a_shorter_name_is_another_template() {
    let world = World::new();
    for (bucket, action) in [("acme-prod-eu", "create"), ("acme", "in_place")] {
        let path = format!("gs://{bucket}/orders");
        world.put_template(&path, &SampleTemplate::classic());
        world.job(Kind::Classic, &format!("template_gcs_path = \"{path}\"")).plan().has_action(action).apply().ok();
    }
}

#[test]
fn a_job_that_does_not_take_a_setting_gives_one_warning_and_no_lasting_diff() {
    let world = World::new();
    let fixed = json!({ "environment": { "workerPools": [{ "autoscalingSettings": { "maxNumWorkers": 3 } }] } });
    world.inject(Fault::on("GET", "/jobs/", Effect::PatchAnswer(fixed)).query("DESCRIPTION").always());
    world.job(Kind::Classic, "max_workers = 20").apply().ok().says("reports `max_workers` as `3`");
    world.plan().is_empty().never_says("Warning");
}

#[test]
fn labels_and_service_options_among_the_parameters_mean_the_same_as_their_arguments() {
    let world = World::new();
    let options = "update_strategy_parallel_job_update,parallel_replace_job_max_stop_duration=10m";
    let java =
        format!("parameters = {{ labels = jsonencode({{ team = \"data\" }}), dataflowServiceOptions = {options:?} }}");
    world.job(Kind::Flex, &java).roll_out("create");
    assert_eq!(world.tracked_job().effective.labels["team"], "data");
    let python = format!("parameters = {{ labels = \"team=data\", dataflow_service_options = {options:?} }}");
    world.job(Kind::Flex, &python).plan().has_action("none");
    world.job_from(Kind::Flex, "v2", &java).roll_out("stop_and_replace");
    assert!(world.last_launch().parameters.is_empty());

    world.job(Kind::Flex, &format!("{java}\nlabels = {{ team = \"web\" }}")).validate().failed().says("is set twice");
    world.job(Kind::Flex, "parameters = { labels = \"{team\" }").validate().failed().says("Invalid parameters.labels");
}
