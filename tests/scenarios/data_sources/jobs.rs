use super::{assert_has, labels_with_secrets, write_sources};
use crate::support::*;

fn listed(world: &World, label: &str) -> Vec<Value> {
    world.attributes(&format!("data.dataflow_jobs.{label}"))["jobs"].as_array().unwrap().clone()
}

fn names(world: &World, label: &str) -> Vec<String> {
    listed(world, label).iter().map(|job| job["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_filter_narrows_the_list() {
    let world = World::new();
    let labelled = json!({ "environment": { "additionalUserLabels": labels_with_secrets() } });
    let old = world.outside_job("orders", FLEX, json!({}));
    world.outside(&old.id, Act::Cancel);
    world.outside_job("report", &template(Kind::Flex, "batch"), json!({}));
    let new = world.outside_job("orders", FLEX, labelled);
    world.outside_job("clicks", CLASSIC, json!({}));
    world.outside_job("orders-eu", FLEX, json!({ "region": "europe-west4" }));

    let cases: [(&str, &str, &[&str]); 12] = [
        ("all", "", &["clicks", "orders", "orders", "report"]),
        ("active", r#"states = ["active"]"#, &["clicks", "orders"]),
        ("ended", r#"states = ["Ended"]"#, &["orders", "report"]),
        ("mixed", r#"states = ["JOB_STATE_DONE", " running "]"#, &["clicks", "orders", "report"]),
        ("batch", r#"type = "JOB_TYPE_BATCH""#, &["report"]),
        ("named", r#"name = "orders""#, &["orders", "orders"]),
        ("odd", r#"name = "orders&filter=ALL""#, &[]),
        ("pattern", "name_regex = \"^ord\"\nall_regions = true", &["orders", "orders", "orders-eu"]),
        ("everywhere", "name = \"orders-eu\"\nall_regions = true\ninclude_labels = true", &["orders-eu"]),
        ("europe", r#"region = "europe-west4""#, &["orders-eu"]),
        ("empty", r#"region = "asia-east1""#, &[]),
        ("labelled", r#"labels = { Team = "data" }"#, &["orders"]),
    ];
    write_sources(&world, "dataflow_jobs", &cases.map(|(label, body, _)| (label, body))).apply().ok();
    for (label, _, expected) in cases {
        assert_eq!(names(&world, label), expected, "{label}");
    }
    assert_eq!(world.attributes("data.dataflow_jobs.named")["job_ids"], json!([old.id, new.id]));
    assert_has(&listed(&world, "named")[1], json!({ "state": "JOB_STATE_RUNNING", "labels": null, "region": REGION }));
    assert_has(&listed(&world, "labelled")[0], json!({ "job_id": new.id, "labels": { "team": "data" } }));
    assert_has(&listed(&world, "everywhere")[0], json!({ "region": "europe-west4", "labels": {} }));
}

#[test]
fn thousands_of_jobs_take_a_request_for_each_page() {
    let world = World::new();
    world.freeze();
    for number in (0..2500).rev() {
        let (project, region, name) = (PROJECT.into(), REGION.into(), format!("job-{number:04}"));
        let launch = OutsideLaunch { project, region, name, template: FLEX.into(), ..OutsideLaunch::default() };
        world.launch_outside(launch).unwrap();
    }
    world.settle();
    world.write(
        r#"data "dataflow_jobs" "all" {}
           data "dataflow_jobs" "few" {
             name_regex     = "job-000."
             include_labels = true
           }"#,
    );
    world.apply_with(&["-refresh-only"]).ok();
    assert_eq!(names(&world, "all"), (0..2500).map(|number| format!("job-{number:04}")).collect::<Vec<_>>());
    assert_eq!(world.request_count(), 3 + 3 + 10);
}

#[test]
fn a_list_is_whole_or_an_error() {
    let world = World::new();
    world.outside_job(NAME, FLEX, json!({}));
    world.configure(|config| config.access.denied = vec!["dataflow.jobs.get".into()]);
    write_sources(&world, "dataflow_jobs", &[("it", r#"labels = { team = "data" }"#)]);
    world.plan().failed().says("reading the labels").says("permission dataflow.jobs.get");
}

#[test]
fn listing_every_region_needs_no_region() {
    let world = World::new();
    world.outside_job(NAME, FLEX, json!({}));
    world.write_file("provider.tf", &format!("provider \"dataflow\" {{ project = \"{PROJECT}\" }}"));
    write_sources(&world, "dataflow_jobs", &[("it", "all_regions = true")]).apply().ok();
    assert_eq!(names(&world, "it"), [NAME]);
    write_sources(&world, "dataflow_jobs", &[("it", "")]).plan().failed().says("No region");
}
