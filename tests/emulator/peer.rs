//! hashicorp/google against the emulator.

use crate::support::*;

#[test]
#[ignore = "needs DATAFLOW_TEST_PEER_MIRROR"]
fn google_dataflow_job_creates_updates_and_destroys() {
    let world = World::with_peer();
    world.write_file("provider.tf", "");
    let configure = |table: &str| {
        world.write(&format!(
            r#"resource "google_dataflow_job" "job" {{
                 name                  = "{NAME}"
                 template_gcs_path     = "{CLASSIC}"
                 temp_gcs_location     = "gs://scratch/tmp"
                 machine_type          = "e2-small"
                 service_account_email = "worker@example-project.iam.gserviceaccount.com"
                 labels                = {{ team = "data" }}
                 parameters            = {{ table = "{table}" }}
               }}"#
        ))
    };
    configure("first").apply().ok();
    world.settle();
    world.plan().is_empty();
    configure("second").apply().ok();
    let job = world.only_job();
    assert_eq!((job.role, job.launch.parameters["table"].as_str()), ("in_place", "second"));
    assert_eq!(world.attributes("google_dataflow_job.job")["job_id"], job.id);
    world.destroy().ok();
    assert_eq!(world.states(), [State::Updated, State::Drained]);
}
