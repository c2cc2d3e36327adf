use super::settles_without_a_restart;
use crate::support::*;

const ELSEWHERE: &str = "europe-west1";
const SETTINGS: &str = r#"
    max_workers             = 5
    machine_type            = "e2-small"
    network                 = "projects/example-project/global/networks/data"
    subnetwork              = "workers"
    temp_gcs_location       = "gs://scratch/tmp"
    enable_streaming_engine = true
    labels                  = { team = "data" }
    additional_experiments  = ["enable_google_cloud_profiler"]
    parameters              = { table = "sales", shards = 4, dbPassword = "hunter2hunter2" }"#;

/// Someone else's launch of `SETTINGS`.
fn launched(world: &World, name: &str, template: &str, region: &str) -> String {
    let environment = json!({
        "maxWorkers": 5, "machineType": "e2-small", "network": "data", "tempLocation": "gs://scratch/tmp",
        "subnetwork": format!("regions/{region}/subnetworks/workers"), "enableStreamingEngine": true,
        "additionalUserLabels": { "team": "data" }, "additionalExperiments": ["enable_google_cloud_profiler"],
    });
    let parameters = json!({ "table": "sales", "shards": "4", "dbPassword": "hunter2hunter2" });
    world
        .outside_job(name, template, json!({ "region": region, "environment": environment, "parameters": parameters }))
        .id
}

fn import_block(label: &str, id: &str) -> String {
    format!("import {{\nto = dataflow_streaming_job.{label}\nid = \"{id}\"\n}}\n")
}

#[test]
fn import_blocks_take_every_form_of_id_and_restart_nothing() {
    let world = World::new();
    let forms = [
        ("ID", REGION),
        ("NAME", REGION),
        ("europe-west1/NAME", ELSEWHERE),
        ("example-project/europe-west1/NAME", ELSEWHERE),
        (" example-project/Europe-West1/ID ", ELSEWHERE),
        ("projects/example-project/locations/europe-west1/jobs/ID", ELSEWHERE),
        ("//dataflow.googleapis.com/projects/example-project/locations/europe-west1/jobs/ID", ELSEWHERE),
        ("https://console.cloud.google.com/dataflow/jobs/europe-west1/ID;step=?project=example-project&x=1", ELSEWHERE),
    ];
    let (mut hcl, mut ids) = (String::new(), Vec::new());
    for (number, (form, region)) in forms.into_iter().enumerate() {
        let (name, kind, from) = (format!("job-{number}"), KINDS[number % 2], ["v1", "python"][number / 2 % 2]);
        let id = launched(&world, &name, &template(kind, from), region);
        hcl += &job_block(&name, kind, from, &format!("name = \"{name}\"\nregion = \"{region}\"{SETTINGS}"));
        hcl += &import_block(&name, &form.replace("NAME", &name).replace("ID", &id));
        ids.push((name, id));
    }
    world.write(&hcl).apply().ok().says("8 imported").never_says("configuration lacks");
    world.plan().is_empty().never_says("Warning");
    assert!(world.changes().is_empty());
    for (name, id) in ids {
        assert_eq!(world.attributes(&format!("dataflow_streaming_job.{name}"))["job_id"], id);
    }
}

#[test]
fn the_import_command_needs_no_provider_region_and_later_changes_update_the_job() {
    let world = World::new();
    let id = launched(&world, NAME, FLEX, ELSEWHERE);
    world.provider("region = null").job(Kind::Flex, SETTINGS);
    world.run(&["import", ADDRESS, &format!("projects/{PROJECT}/locations/{ELSEWHERE}/jobs/{id}")]).ok();
    assert_eq!((world.attribute("region"), world.attribute("on_delete")), (json!(ELSEWHERE), json!("drain")));
    settles_without_a_restart(&world, &id);
    assert_eq!(world.attribute("container_spec_gcs_path"), FLEX);

    world.job_from(Kind::Flex, "v2", SETTINGS).roll_out("in_place");
    assert_eq!(world.tracked_job().target, Some(id));
}

#[test]
fn a_destroy_straight_after_an_import_drains_the_job() {
    for kind in KINDS {
        let world = World::new();
        let id = launched(&world, NAME, &template(kind, "v1"), REGION);
        world.job(kind, "").run(&["import", ADDRESS, if kind == Kind::Flex { NAME } else { &id }]).ok();
        world.destroy().ok();
        assert_eq!(world.states(), [State::Drained]);
    }
}

#[test]
fn an_import_with_other_settings_plans_the_difference() {
    let world = World::new();
    launched(&world, NAME, CLASSIC, REGION);
    world.write_file("import.tf", &import_block("job", NAME));
    let plan = world.job(Kind::Classic, &SETTINGS.replace("sales", "returns")).plan();
    assert!(plan.has_action("in_place").summary().contains("because of parameters;"), "{}", plan.summary());
    plan.apply().ok();
    assert_eq!(world.tracked_job().launch.parameters["table"], "returns");
}

#[test]
fn the_id_of_a_job_that_was_updated_leads_to_the_live_one() {
    let world = World::new();
    let old = launched(&world, NAME, FLEX, REGION);
    let new = world.outside(&old, Act::Update(json!({}))).id;
    world.settle();
    world.job(Kind::Flex, SETTINGS).write_file("import.tf", &import_block("job", &old));
    settles_without_a_restart(&world, &new);
}

#[test]
fn a_pipeline_whose_state_was_lost_is_imported_by_name_while_its_job_is_green() {
    let world = World::new();
    let body = "rollout {\nstrategy = \"blue_green\"\nwindow = \"0s\"\n}";
    for from in ["v1", "v2"] {
        world.job_from(Kind::Flex, from, body).apply().ok();
    }
    let green = world.tracked_job();
    assert_eq!(green.name, "orders-green");
    std::fs::remove_file(world.path("terraform.tfstate")).unwrap();
    // A create would find the plain name free, and run the pipeline twice.
    world.apply().failed().says(&green.id);
    settles_without_a_restart(world.write_file("import.tf", &import_block("job", NAME)), &green.id);
}

#[test]
fn an_import_that_cannot_work_says_why() {
    let world = World::new();
    let far = launched(&world, "far", FLEX, ELSEWHERE);
    let ended = launched(&world, "ended", FLEX, REGION);
    world.outside(&ended, Act::Cancel);
    world.settle();
    let near = launched(&world, "near", FLEX, REGION);
    world.configure(|config| config.durations.batch = 86_400.0 * 7.0);
    world.outside_job("nightly", &template(Kind::Flex, "batch"), json!({}));
    let cases = [
        (far, "has no such job in the region us-central1".to_owned()),
        ("ended".to_owned(), format!("Job {ended} was cancelled")),
        ("nightly".to_owned(), "is a batch job".to_owned()),
        (format!("{PROJECT}/us-centrl1/{near}"), "Did you mean `us-central1`?".to_owned()),
        (format!("{PROJECT}/us-central9/{near}"), "us-central9".to_owned()),
        ("a/b/c/d".to_owned(), "does not name a job".to_owned()),
    ];
    world.job(Kind::Flex, "");
    for (id, words) in cases {
        world.run(&["import", ADDRESS, &id]).failed().says(&words);
    }
    assert!(world.instances(ADDRESS).is_empty());
}

#[test]
fn generated_configuration_describes_the_job_and_applies_without_a_restart() {
    let blank = regex::Regex::new(r"table += null").unwrap();
    for (kind, from) in [(Kind::Classic, "v1"), (Kind::Flex, "python")] {
        let world = World::new();
        let path = template(kind, from);
        let id = launched(&world, NAME, &path, REGION);
        let plan = world.write(&import_block("job", NAME)).run(&["plan", "-generate-config-out=generated.tf"]);
        let generated = world.read_file("generated.tf");
        let words = generated.split_whitespace().collect::<Vec<_>>().join(" ");
        for setting in ["max_workers = 5", "table = null", "team = \"data\"", "= \"gs://scratch/tmp\""] {
            assert!(words.contains(setting), "no {setting} in {generated}");
        }
        for foreign in ["hunter2", "sales", "beam-sdk", "dataflow-staging", "DataflowRunner"] {
            assert!(!words.contains(foreign), "{foreign} in {generated}");
        }
        if kind == Kind::Flex {
            plan.failed().says("Set `container_spec_gcs_path` for a Flex template");
            let filled = generated.lines().map(|line| match line.contains("container_spec_gcs_path") {
                true => format!("container_spec_gcs_path = \"{path}\"\n"),
                false => format!("{line}\n"),
            });
            world.write_file("generated.tf", &filled.collect::<String>());
        } else {
            plan.ok();
        }
        world.write_file("generated.tf", &blank.replace(&world.read_file("generated.tf"), "table = \"sales\""));
        let lacking = "It runs with `parameters.dbPassword` and `parameters.shards`. The next launch";
        world.apply().ok().says(lacking).never_says("hunter2");
        settles_without_a_restart(&world, &id);
        assert!(world.launches().is_empty());
    }
}
