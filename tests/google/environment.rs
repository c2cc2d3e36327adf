//! Credentials and the quota project, from the CLI's environment.

use serde_json::json;
use terraform_provider_dataflow::google::Service;

use crate::server::{Server, like_google};
use crate::stand_in::{standing_in_for, start};
use crate::support::World;

/// `world` must read from `server` at each plan.
fn signs_in_as_gcloud_and_sends_a_quota_project_only_on_request(world: &World, server: &Server) {
    let file = json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "secret", "refresh_token": "secret",
        "token_uri": server.url("/token"), "quota_project_id": "from-gcloud",
    });
    world.write_file("../.config/gcloud/application_default_credentials.json", &file.to_string());
    let kinds =
        "APPLICATION_CREDENTIALS CREDENTIALS OAUTH_ACCESS_TOKEN IMPERSONATE_SERVICE_ACCOUNT CLOUD_QUOTA_PROJECT";
    for kind in kinds.split(' ') {
        world.set_env(&format!("GOOGLE_{kind}"), "");
    }
    let quota_project_with = |name: &str, value: &str| {
        world.set_env(name, value);
        world.run(&["plan"]).ok();
        assert!(server.last("/projects/").header("authorization").starts_with("Bearer issued-"));
        server.last("/projects/").header("x-goog-user-project")
    };
    assert_eq!(quota_project_with("GOOGLE_BILLING_PROJECT", "billed-project"), "");
    assert_eq!(quota_project_with("GOOGLE_CLOUD_QUOTA_PROJECT", "named-project"), "named-project");
    assert_eq!(quota_project_with("USER_PROJECT_OVERRIDE", "true"), "billed-project");
}

#[test]
fn empty_variables_and_the_quota_project_of_gclouds_credentials_are_ignored() {
    let (world, server) = standing_in_for(Service::Dataflow, like_google);
    world.write("data \"dataflow_jobs\" \"all\" {}");
    signs_in_as_gcloud_and_sends_a_quota_project_only_on_request(&world, &server);
    assert!(world.escapes().is_empty());
}

#[test]
#[ignore = "needs hashicorp/google"]
fn hashicorp_google_does_the_same() {
    let (world, server) = (World::with_peer(), start(like_google));
    let settings = format!("project = \"example-project\"\npubsub_custom_endpoint = \"{}\"", server.url("/v1/"));
    world.write_file("google.tf", &format!("provider \"google\" {{\n{settings}\n}}"));
    world.write("data \"google_pubsub_topic\" \"orders\" { name = \"orders\" }");
    signs_in_as_gcloud_and_sends_a_quota_project_only_on_request(&world, &server);
}
