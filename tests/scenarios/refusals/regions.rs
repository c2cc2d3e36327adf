//! Dataflow takes a region that it does not know for us-central1, so the provider must know each one.

use crate::strategies::*;
use crate::support::*;

const UNKNOWN: &str = "is not a region that this release knows";

#[test]
fn a_typo_in_a_running_jobs_region_stops_nothing() {
    let pipeline = Pipeline::running(Kind::Flex, "v1", &["region = \"europe-west1\""]);
    let run = pipeline.set("v1", &["region = \"europe-west11\""]).apply();
    run.failed().says("`europe-west11` is not a region").says("Did you mean `europe-west1`?").says("`extra_regions`");
    let zone = ["region = \"europe-west1\"", "worker_zone = \"europe-west11-b\"", &rollout(&[DRAIN_AND_LAUNCH])];
    pipeline.set("v1", &zone).apply().failed().says(UNKNOWN);
    assert!(pipeline.tracked_job().stop_requests.is_empty());
}

#[test]
fn it_is_refused_wherever_it_is_typed() {
    let world = World::new();
    let job = |label: &str, body: &str| job_block(label, Kind::Flex, "v1", &format!("name = \"{label}\"\n{body}"));
    let known = format!("region = \"{REGION}\"");
    let import = |to: &str, id: &str| format!("import {{\nto = {to}\nid = \"{id}\"\n}}");
    let blocks = [
        job("inherited", ""),
        job("stated", "region = \"us-west11\""),
        job("zone", "zone = \"us-west12-a\""),
        job("workers", &format!("{known}\nworker_region = \"us-west13\"")),
        job("alias", &format!("{known}\nparameters = {{ workerZone = \"us-west14-a\" }}")),
        job("option", &format!("{known}\nadditional_pipeline_options = [\"worker_region=us-west15\"]")),
        job("imported", &known) + &import("dataflow_streaming_job.imported", "us-west16/orders"),
        "resource \"dataflow_snapshot\" \"taken\" {\njob_id = \"1\"\nregion = \"us-west17\"\n}".to_owned(),
        "resource \"dataflow_snapshot\" \"imported\" {\njob_id = \"1\"\n}".to_owned(),
        import("dataflow_snapshot.imported", &format!("{PROJECT}/us-west18/1")),
        "data \"dataflow_job\" \"one\" {\nname = \"orders\"\nregion = \"us-west19\"\n}".to_owned(),
        "data \"dataflow_jobs\" \"many\" {\nregion = \"us-west20\"\n}".to_owned(),
    ];
    world.provider("region = \"us-west10\"").write(&blocks.join("\n")).validate().ok();
    let plan = world.plan();
    for number in 10..=20 {
        plan.failed().says(&format!("`us-west{number}` {UNKNOWN}"));
    }
    if !world.is_opentofu() && world.cli_version() >= (1, 14) {
        let list =
            "list \"dataflow_streaming_job\" \"all\" {\nprovider = dataflow\nconfig {\nregion = \"us-west21\"\n}\n}";
        world.write("").write_file("jobs.tfquery.hcl", list).run(&["query"]).says(&format!("`us-west21` {UNKNOWN}"));
    }
    assert!(world.requests().iter().all(|request| !request.path.contains("us-west")));
}

#[test]
fn a_job_in_a_newer_region_stays_manageable_without_the_setting() {
    let world = World::new();
    world.configure(|config| config.extra_regions = vec!["us-west11".to_owned()]);
    let (region, zone) = ("region = \"us-west11\"", "worker_zone = \"us-west11-a\"");
    world.provider(&format!("{region}\nextra_regions = [\" US-West11\"]")).job(Kind::Flex, zone).apply().ok();
    world.provider(region).plan().is_empty();
    world.job_from(Kind::Flex, "v2", zone).plan().has_action("in_place").apply().ok();
    assert_eq!(world.tracked_job().region, "us-west11");
    world.destroy().ok();
    assert!(world.active_jobs().is_empty());
    world.provider("extra_regions = [\"us-west11-a\"]").plan().failed().says("is a zone, not a region");
}

#[test]
fn workers_in_another_region_are_warned_of() {
    let world = World::new();
    let warning = "Workers would run outside the job's region";
    world.job(Kind::Flex, "worker_zone = \"us-east1-b\"").plan().has_changes().says(warning);
    world.job(Kind::Flex, "worker_zone = \"us-central1-b\"").plan().has_changes().never_says(warning);
}
