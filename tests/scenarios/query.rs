//! Resource identity and `terraform query`. A CLI that lacks them must work without them.

use crate::support::*;

fn has_identity(world: &World) -> bool {
    !world.is_opentofu() && world.cli_version() >= (1, 12)
}

fn has_query(world: &World) -> bool {
    !world.is_opentofu() && world.cli_version() >= (1, 14)
}

fn write_query(world: &World, filters: &str) {
    let list = format!("list \"dataflow_streaming_job\" \"all\" {{\nprovider = dataflow\nconfig {{\n{filters}\n}}\n}}");
    world.write_file("jobs.tfquery.hcl", &list);
}

#[test]
fn identity_follows_a_rename_by_automated_replacement() {
    let world = World::new();
    let has_identity = has_identity(&world);
    let policy = r#"additional_experiments = [
        "update_strategy_parallel_job_update", "parallel_replace_job_min_parallel_pipelines_duration=1m"]"#;
    for (name, action) in [("orders", "create"), ("orders-2", "parallel_replace")] {
        world.job(Kind::Flex, &format!("name = \"{name}\"\n{policy}")).roll_out(action);
        assert_eq!(world.tracked_job().name, name);
        if has_identity {
            let identity = json!({ "project": PROJECT, "region": REGION, "name": name });
            assert_eq!(world.instances(ADDRESS)[0]["identity"], identity);
        }
    }
    world.job_from(Kind::Flex, "fails-to-launch", &format!("name = \"orders-3\"\n{policy}"));
    world.apply().failed().never_says("identity");
    world.destroy().ok();
}

#[test]
fn a_job_is_imported_by_identity_with_or_without_its_place() {
    let world = World::new();
    if !has_identity(&world) {
        return;
    }
    let near = world.outside_job(NAME, FLEX, json!({}));
    let far = world.outside_job(NAME, FLEX, json!({ "region": "europe-west1" }));
    let imports = format!(
        r#"import {{
             to       = {ADDRESS}
             identity = {{ name = "{NAME}" }}
           }}
           import {{
             to       = dataflow_streaming_job.far
             identity = {{ project = "{PROJECT}", region = "europe-west1", name = "{NAME}" }}
           }}
           {}"#,
        job_block("far", Kind::Flex, "v1", "region = \"europe-west1\"")
    );
    world.job(Kind::Flex, "").write_file("import.tf", &imports).apply().ok();
    world.plan().is_empty();
    assert_eq!((world.job_id(), &world.attributes("dataflow_streaming_job.far")["job_id"]), (near.id, &json!(far.id)));
    assert!(world.changes().is_empty());
}

#[test]
fn a_query_lists_running_streaming_jobs_by_region_and_prefix() {
    let world = World::new();
    if !has_query(&world) {
        return;
    }
    world.configure(|config| config.durations.batch = 86_400.0 * 7.0);
    world.outside(&world.outside_job("ended", FLEX, json!({})).id, Act::Cancel);
    world.outside_job("nightly", &template(Kind::Flex, "batch"), json!({}));
    world.outside_job("orders", FLEX, json!({}));
    world.outside_job("clicks", CLASSIC, json!({}));
    world.outside_job("orders-eu", FLEX, json!({ "region": "europe-west1" }));
    let found = |filters| {
        write_query(&world, filters);
        let events = world.run(&["query", "-json"]).ok().stdout.clone();
        let events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let name = |event: Value| Some(event["list_resource_found"]["identity"]["name"].as_str()?.to_owned());
        events.filter_map(name).collect::<Vec<_>>()
    };
    assert_eq!(found(""), ["orders-eu", "clicks", "orders"]);
    assert_eq!(found("region = \"us-central1\""), ["clicks", "orders"]);
    assert_eq!(found("name_prefix = \"orders\""), ["orders-eu", "orders"]);
    assert!(found("project = \"other-project\"").is_empty());
    write_query(&world, "region = \"us-centrl1\"");
    world.run(&["query"]).failed().says("Did you mean `us-central1`?");
}

#[test]
fn what_a_query_generates_applies_without_a_restart() {
    let world = World::new();
    if !has_query(&world) {
        return;
    }
    let environment = json!({ "maxWorkers": 5, "tempLocation": "gs://scratch/tmp", "enableStreamingEngine": true });
    let inputs = |region| json!({ "region": region, "parameters": { "table": "sales" }, "environment": environment });
    world.outside_job("clicks", CLASSIC, inputs("europe-west1"));
    world.outside_job("orders", FLEX, inputs(REGION));
    write_query(&world, "");
    world.run(&["query", "-generate-config-out=generated.tf"]).ok();

    let generated = world.read_file("generated.tf");
    assert!(generated.contains(CLASSIC) && generated.matches("table = null").count() == 2, "{generated}");
    let generated = generated.replace("table = null", "table = \"sales\"");
    let (before, after) = generated.rsplit_once("container_spec_gcs_path").unwrap();
    let after = after.replacen("null", &format!("\"{FLEX}\""), 1);
    world.write_file("generated.tf", &format!("{before}container_spec_gcs_path{after}"));
    world.apply().ok().says("2 imported");
    world.plan().is_empty().never_says("Warning");
    assert!(world.changes().is_empty());
}
