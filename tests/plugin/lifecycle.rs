//! What the real CLI makes of the plugin's answers.

use serde_json::json;

use crate::cli::{Workspace, eventually, finish, signal};

const APPLY: &str = "apply -auto-approve";
const DESTROY: &str = "destroy -auto-approve";
const PLAN_IS_EMPTY: &str = "plan -detailed-exitcode";

fn red_box(arguments: &str) -> String {
    format!("resource \"toy_box\" \"this\" {{\n name = \"red\"\n {arguments}\n}}\n")
}

fn created() -> Workspace {
    let workspace = Workspace::new(&red_box("note = \"old\""));
    workspace.succeeds(APPLY);
    workspace
}

#[test]
fn awkward_values_survive_apply_and_the_state_file() {
    let workspace = Workspace::new(&format!(
        "resource \"terraform_data\" \"later\" {{ count = 2 }}\n{}",
        red_box(
            r#"
            numbers = [0, -7, 0.5, 0.1, 1 / 3, 1e30, 9223372036854775808, -1.25]
            tags    = terraform_data.later[*].id
            note    = "refined-${terraform_data.later[0].id}"
            lid {
              hinge { name = "brass" }
            }
            dynamic "drawer" {
              for_each = toset(terraform_data.later[*].id)
              content { name = drawer.key }
            }"#
        )
    ));
    workspace.succeeds(APPLY);
    workspace.succeeds(PLAN_IS_EMPTY);

    let saved = workspace.saved_box();
    assert_eq!(saved["numbers"][3], 0.1);
    assert_eq!(saved["tags"].as_array().unwrap().len(), 2);
    assert_eq!(saved["drawer"].as_array().unwrap().len(), 2);
    assert_eq!(saved["lid"], json!({ "name": null, "hinge": { "name": "brass" } }));
    assert_eq!(workspace.toy.events().last().unwrap(), "same numbers: true");
}

#[test]
fn a_message_may_exceed_four_mebibytes() {
    let workspace = Workspace::new(&red_box("note = sensitive(file(\"note.txt\"))"));
    workspace.write("note.txt", &"x".repeat(3 << 20));
    workspace.succeeds(APPLY);
    assert_eq!(workspace.saved_box()["note"].as_str().unwrap().len(), 3 << 20);
}

#[test]
fn a_write_only_value_reaches_the_provider_but_not_the_state() {
    let workspace = Workspace::new(&red_box("secret = \"hunter2\""));
    workspace.succeeds(APPLY);
    workspace.succeeds(PLAN_IS_EMPTY);
    assert!(workspace.toy.events()[0].contains("hunter2"));
    assert!(!workspace.read("terraform.tfstate").contains("hunter2"));
}

#[test]
fn a_panic_or_a_silent_failure_is_an_error_that_keeps_the_prior_state() {
    let workspace = created();
    workspace.write("main.tf", &red_box("note = \"new\""));
    for (fault, command, expected) in [
        ("read panics", APPLY, "a spring came loose"),
        ("update panics", APPLY, "a spring came loose"),
        ("destroy panics", DESTROY, "a spring came loose"),
        ("read is silent", APPLY, "without giving a reason"),
        ("update is silent", APPLY, "without giving a reason"),
        ("destroy is silent", DESTROY, "without giving a reason"),
    ] {
        workspace.toy.set_fault(fault);
        workspace.fails_with(command, expected);
        assert_eq!(workspace.saved_box()["note"], "old", "after {fault}");
    }
}

#[test]
fn a_failed_create_saves_only_what_it_returns() {
    let workspace = Workspace::new(&red_box(""));
    workspace.toy.set_fault("create is silent");
    workspace.fails_with(APPLY, "without giving a reason");
    assert_eq!(workspace.saved_box(), json!(null));

    workspace.toy.set_fault("create half works");
    workspace.fails_with(APPLY, "Only half done");
    assert_eq!(workspace.saved_box()["id"], "half");
}

#[test]
fn a_failed_update_saves_what_it_returns() {
    let workspace = created();
    workspace.write("main.tf", &red_box("note = \"new\""));
    workspace.toy.set_fault("update half works");
    workspace.fails_with(APPLY, "Only half done");
    assert_eq!(workspace.saved_box()["id"], "half");
}

#[test]
fn a_failed_destroy_saves_what_it_returns() {
    let workspace = created();
    workspace.toy.set_fault("destroy half works");
    workspace.fails_with(DESTROY, "Only half done");
    assert_eq!(workspace.saved_box()["id"], "half");
}

#[test]
fn a_resource_that_is_gone_leaves_the_state() {
    let workspace = created();
    workspace.toy.set_fault("read finds nothing");
    workspace.succeeds("apply -refresh-only -auto-approve");
    assert_eq!(workspace.saved_box(), json!(null));
}

#[test]
fn destroy_receives_the_private_state_from_its_plan() {
    let workspace = created();
    workspace.succeeds(DESTROY);
    assert_eq!(workspace.toy.events().last().unwrap(), r#"destroy with private {"planned":"receipt"}"#);
    assert_eq!(workspace.saved_box(), json!(null));
}

#[test]
fn a_replacement_gives_the_old_private_state_to_the_destroy_alone() {
    let workspace = created();
    workspace.write("main.tf", &red_box("").replace("red", "blue"));
    workspace.succeeds(APPLY);
    let expected = [r#"destroy with private "receipt""#, "create with secret Null and private null"];
    assert!(workspace.toy.events().ends_with(&expected.map(str::to_owned)), "{:?}", workspace.toy.events());
}

#[test]
fn interrupting_the_cli_stops_a_create_and_saves_it() {
    let workspace = Workspace::new(&red_box(""));
    workspace.toy.set_fault("create waits");
    let apply = workspace.start(APPLY);
    eventually(|| workspace.toy.events().contains(&"waiting".to_owned()));

    signal(&apply, "INT");

    let (succeeded, printed) = finish(apply);
    assert!(!succeeded && printed.contains("Interrupted") && !printed.contains("invalid result"), "{printed}");
    assert_eq!(workspace.saved_box()["name"], "red");
}

#[test]
fn killing_the_cli_ends_a_running_operation() {
    let workspace = Workspace::new(&red_box(""));
    workspace.toy.set_fault("create waits");
    let mut apply = workspace.start(APPLY);
    eventually(|| workspace.toy.events().contains(&"waiting".to_owned()));

    apply.kill().unwrap();
    apply.wait().unwrap();

    eventually(|| workspace.toy.events().contains(&"ended".to_owned()));
    assert!(!workspace.toy.stop.is_cancelled());
}

#[test]
fn state_of_an_older_schema_is_upgraded_and_of_a_newer_one_refused() {
    let workspace = created();
    let save_as = |version: i64| {
        let mut state = workspace.state();
        state["resources"][0]["instances"] =
            json!([{ "schema_version": version, "attributes": { "id": "box-1", "title": "red", "note": "old" } }]);
        workspace.write("terraform.tfstate", &state.to_string());
    };
    save_as(0);
    workspace.succeeds(PLAN_IS_EMPTY);
    save_as(2);
    workspace.fails_with("plan", "newer provider");
}

#[test]
fn state_moves_in_from_another_type() {
    let workspace = Workspace::new("resource \"terraform_data\" \"old\" {}");
    workspace.succeeds(APPLY);
    let id = workspace.state()["resources"][0]["instances"][0]["attributes"]["id"].clone();

    let moved = "moved {\n from = terraform_data.old\n to = toy_box.this\n}\n";
    workspace.write("main.tf", &(red_box("").replace("red", "terraform_data") + moved));

    assert!(workspace.succeeds(APPLY).contains("0 added, 0 changed, 0 destroyed"));
    assert_eq!(workspace.saved_box()["id"], id);
}

#[test]
fn a_sparse_import_is_filled_out_to_the_schema() {
    let workspace = Workspace::new(&red_box(""));
    workspace.succeeds("import toy_box.this red");
    workspace.succeeds(PLAN_IS_EMPTY);
    let saved = workspace.saved_box();
    assert_eq!((&saved["drawer"], &saved["lid"]), (&json!([]), &json!(null)));
}

#[test]
fn a_query_generates_an_import_by_identity_and_its_configuration() {
    let workspace = Workspace::new("provider \"toy\" {}");
    if !workspace.has_command("query") {
        // A CLI without list resources must still accept the schema that declares one.
        assert!(workspace.succeeds("validate").contains("Success"));
        return;
    }
    let query = "list \"toy_box\" \"all\" {\n provider = toy\n limit = 1\n config { name = \"green\" }\n}";
    workspace.write("boxes.tfquery.hcl", query);
    workspace.succeeds("query -generate-config-out=found.tf");
    assert!(workspace.read("found.tf").contains("identity = {"));

    assert!(workspace.succeeds(APPLY).contains("1 imported"));
    assert_eq!(workspace.state()["resources"][0]["instances"][0]["identity"], json!({ "name": "green" }));
}

#[test]
fn data_sources_and_functions_return_nested_values() {
    let workspace = Workspace::new(
        r#"
        data "toy_shelf" "this" {}
        output "boxes" { value = data.toy_shelf.this.boxes }
        output "echoed" { value = provider::toy::echo({ list = [1, "two", true], inner = { half = 0.5, none = null } }) }
        "#,
    );
    workspace.succeeds(APPLY);
    let outputs = &workspace.state()["outputs"];
    assert_eq!(outputs["boxes"]["value"], json!([{ "name": "red", "weight": null }]));
    assert_eq!(outputs["echoed"]["value"], json!({ "list": [1, "two", true], "inner": { "half": 0.5, "none": null } }));
}

#[test]
fn a_function_reports_its_errors_and_panics() {
    for (argument, expected) in [("refuse", "\"value\" parameter: not that one"), ("panic", "a spring came loose")] {
        let workspace = Workspace::new(&format!("output \"it\" {{ value = provider::toy::echo(\"{argument}\") }}"));
        workspace.fails_with("plan", expected);
    }
}
