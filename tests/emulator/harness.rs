//! The CLI harness itself, on configurations that need nothing of the provider but its installation.

use crate::support::*;

fn world_with(hcl: &str) -> World {
    let world = World::new();
    world.write_file("provider.tf", "").write(hcl);
    world
}

#[test]
fn plans_applies_and_reads_state() {
    let world = world_with(r#"resource "terraform_data" "note" { input = "hello" }"#);
    let plan = world.plan();
    assert_eq!(plan.has_changes().change_of("terraform_data.note")["actions"], json!(["create"]));
    plan.apply().ok().says("1 added");
    assert_eq!(world.attributes("terraform_data.note")["output"]["value"], "hello");
    world.plan().is_empty();
    world.run(&["state", "list"]).ok().says("terraform_data.note");
    world.destroy().ok();
    assert!(world.instances("terraform_data.note").is_empty());
    assert!(world.escapes().is_empty());
    assert!(world.cli_version() >= (1, 6));
}

#[test]
fn interrupts_and_kills_an_apply() {
    let world = world_with(
        r#"resource "terraform_data" "slow" {
             provisioner "local-exec" { command = "echo started-$((1+1)); sleep 100" }
           }"#,
    );
    let started = || {
        let apply = world.spawn_apply();
        world.wait_until("the provisioner runs", |_| apply.output().contains("started-2"));
        apply
    };
    started().interrupt().failed().says("Interrupt received");
    assert_eq!(started().kill().code, None);
}

#[test]
fn the_cli_starts_the_provider_from_the_mirror() {
    let schemas = world_with("").run(&["providers", "schema", "-json"]).ok().json();
    assert!(schemas["provider_schemas"].get("terraform.local/local/dataflow").is_some(), "{schemas}");
}
