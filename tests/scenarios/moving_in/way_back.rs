//! Handing a job back to hashicorp/google.

use crate::support::*;

const THEIRS: &str = "google_dataflow_job.job";
const ARGUMENTS: &str = r#"
    name                    = "orders"
    template_gcs_path       = "gs://templates/classic/v1"
    temp_gcs_location       = "gs://scratch/tmp"
    max_workers             = 4
    enable_streaming_engine = true
    machine_type            = "e2-small"
    labels                  = { team = "data" }
    parameters              = { table = "sales" }"#;

#[test]
#[ignore = "needs DATAFLOW_TEST_PEER_MIRROR"]
fn a_job_goes_back_without_a_restart_and_our_labels_mislead_neither_provider() {
    let world = World::with_peer();
    let hand_over = |from: &str, to: &str, id: &str| {
        let removed = format!("removed {{\nfrom = {from}\nlifecycle {{ destroy = false }}\n}}");
        world.write_file("handover.tf", &format!("{removed}\nimport {{\nto = {to}\nid = \"{id}\"\n}}"));
    };
    let theirs = |table: &str, ignored: &str| {
        let body = format!("{}\nlifecycle {{ ignore_changes = {ignored} }}", ARGUMENTS.replace("sales", table));
        world.write(&format!("resource \"google_dataflow_job\" \"job\" {{{body}\n}}"))
    };
    world.job(Kind::Classic, ARGUMENTS).apply().ok();
    let id = world.job_id();
    world.clear_requests();
    hand_over(ADDRESS, THEIRS, &id);
    theirs("sales", "all").apply().ok().says("1 imported, 0 added, 0 changed, 0 destroyed");
    world.plan().is_empty();
    assert!(world.changes().is_empty() && world.instances(ADDRESS).is_empty());
    assert_eq!((world.only_job().id, &world.attributes(THEIRS)["job_id"]), (id.clone(), &json!(id)));

    theirs("returns", "[max_workers]").apply().ok();
    world.settle();
    let updated = world.only_job();
    assert_eq!((updated.target, updated.launch.parameters["table"].as_str()), (Some(id), "returns"));
    assert!(updated.effective.labels.contains_key("tf-dataflow-release"));

    // The copied labels still stand for the first release.
    hand_over(THEIRS, ADDRESS, &updated.id);
    let without_limit = ARGUMENTS.replace("max_workers", "# max_workers");
    world.job(Kind::Classic, &without_limit).plan().has_action("in_place");
    world.job(Kind::Classic, &without_limit.replace("sales", "returns")).plan().has_action("none");
}
