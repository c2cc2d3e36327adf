//! The order of the blue-green module's steps, and a failed release, which `terraform test` cannot express.

use crate::folders::*;
use crate::support::*;

/// The emulator has no BigQuery. This stands in for `bigquery.tf`, and shows which releases the view would span.
const BIGQUERY: &str = r#"
locals {
  view   = var.name
  tables = { for id in var.releases[*].id : id => id }
}
output "in_view" {
  value = [for id in var.releases[*].id : id if terraform_data.served_since[id].input != null]
}"#;

fn list_releases(world: &World, releases: &[(&str, &str)]) {
    let entry = |(id, name): &(&str, &str)| json!({ "id": id, "template": template(Kind::Flex, name) });
    let variables = json!({
        "project": PROJECT, "region": REGION, "name": NAME, "topic": TOPIC, "dataset": "sales", "window": "1m",
        "health": { "period": "2m" },
        "columns": [{ "name": "window_start", "type": "TIMESTAMP" }],
        "releases": releases.iter().map(entry).collect::<Vec<_>>(),
    });
    world.write_file("terraform.tfvars.json", &variables.to_string());
}

fn deleted_subscriptions(world: &World) -> Vec<String> {
    let requests = world.requests_to("DELETE", "/subscriptions/");
    let mut names: Vec<_> = requests.iter().map(|it| it.path.rsplit('/').next().unwrap().to_owned()).collect();
    names.sort();
    names
}

#[test]
#[ignore = "needs hashicorp/google"]
fn a_failed_release_keeps_the_old_subscription_and_never_joins_the_view() {
    let world = world_with_google();
    let providers = world.read_file("google.tf");
    load(&world, &example("modules/blue-green"));
    world.write_file("google.tf", &providers).write_file("bigquery.tf", BIGQUERY);
    list_releases(&world, &[("r1", "v1")]);
    world.apply().ok();
    let first = world.only_job();

    list_releases(&world, &[("r1", "v1"), ("r2", "crashes")]);
    world.apply().failed().says("did not keep running").says("(orders) is running");
    assert_eq!(world.only_job().id, first.id);
    assert!(deleted_subscriptions(&world).is_empty());
    assert_eq!(world.instances("terraform_data.served_since").len(), 1);

    list_releases(&world, &[("r1", "v1"), ("r2", "v2")]);
    world.plan().failed().says("Make the change in a release with a new id");

    list_releases(&world, &[("r1", "v1"), ("r2", "crashes"), ("r3", "v2")]);
    world.apply().ok().never_says("would read one subscription");
    assert_eq!(world.output("in_view"), json!(["r1", "r3"]));
    assert_eq!(world.output("job_id"), world.only_job().id);
    assert_eq!(deleted_subscriptions(&world), ["orders-r1", "orders-r2"]);
    let deletion = world.requests_to("DELETE", "/subscriptions/orders-r1").remove(0);
    assert!(deletion.time >= world.report(&first.id).entered(State::Drained).unwrap());

    list_releases(&world, &[("r1", "v1"), ("r3", "v2"), ("r4", "crashes")]);
    world.apply().failed();
    list_releases(&world, &[("r1", "v1"), ("r3", "v2")]);
    world.apply().ok();
    assert_eq!(world.jobs().len(), 4, "removing a failed release launches nothing");
    assert_eq!(deleted_subscriptions(&world), ["orders-r1", "orders-r2", "orders-r4"]);
    world.plan().is_empty();
}
