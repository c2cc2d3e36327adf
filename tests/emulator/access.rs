use crate::client::*;
use crate::support::*;

fn set_access(client: &Client, access: Value) {
    client.call("PATCH", "/emulator/config", json!({ "access": access })).ok();
}

#[test]
fn a_disabled_api_refuses_with_its_own_reason() {
    let client = Client::new();
    set_access(&client, json!({ "disabledServices": ["pubsub.googleapis.com"] }));
    let refusal = client.get(&format!("/v1/{SUBSCRIPTION}"));
    refusal.refused(403, "SERVICE_DISABLED");
    let metadata = &refusal.body["error"]["details"][0]["metadata"];
    assert_eq!([&metadata["service"], &metadata["consumer"]], ["pubsub.googleapis.com", "projects/example-project"]);
    client.get("jobs").ok();
}

#[test]
fn a_quota_project_needs_the_api_and_a_permission() {
    let client = Client::new();
    let billed_to = |project| client.get_with(&format!("{HERE}/jobs"), &[("x-goog-user-project", project)]).status();
    set_access(&client, json!({ "disabledServices": ["billing/dataflow.googleapis.com"], "readOnly": true }));
    assert_eq!([billed_to("billing"), billed_to("other")], [403, 200]);
    set_access(&client, json!({ "denied": ["serviceusage.services.use"] }));
    assert_eq!(billed_to("other"), 403);
    client.get("jobs").ok();
}

#[test]
fn pubsub_says_which_permissions_are_held() {
    let client = Client::new();
    let asked = json!({ "permissions": ["pubsub.subscriptions.get", "pubsub.subscriptions.consume"] });
    let held = |name: &str| client.call("POST", &format!("/v1/{name}:testIamPermissions"), asked.clone()).ok();
    assert_eq!(held(SUBSCRIPTION), asked);
    set_access(&client, json!({ "denied": ["pubsub.subscriptions.consume"] }));
    assert_eq!(held(SUBSCRIPTION), json!({ "permissions": ["pubsub.subscriptions.get"] }));
    assert_eq!(held(&format!("{SUBSCRIPTION}-absent")), json!({}));
}
