//! One pipeline's whole life, through the CLI and the provider. It looks only at plans and state.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::support::*;
use crate::target::Target;
use crate::{INTERRUPTED, Outcome};

const AUTOMATED: &str =
    r#""update_strategy_parallel_job_update", "parallel_replace_job_max_stop_duration=30m", "create_or_update_job""#;
const OVERLAP: &str = r#""parallel_replace_job_min_parallel_pipelines_duration=1m""#;

/// Panics at a step that fails, and leaves its jobs to the caller's clean-up.
pub fn live(world: &World, target: &Target, kind: Kind, stop: &CancellationToken) -> Outcome {
    declare(world, target, kind);
    let roll_out = |action: &str, release: usize, settings: &str| {
        eprintln!("{kind:?} template: {action}");
        configure(world, kind, release, settings);
        finish(world.plan().has_action(action).spawn_apply(), stop)?;
        world.plan().is_empty();
        Outcome::Ok(world.job_id())
    };
    let mut id = roll_out("create", 0, "max_workers = 1")?;
    assert_eq!(roll_out("in_flight", 0, "max_workers = 2")?, id);

    let releases = [
        ("in_place", String::new()),
        ("stop_and_replace", format!("additional_experiments = [{AUTOMATED}]")),
        ("parallel_replace", format!("additional_experiments = [{AUTOMATED}, {OVERLAP}]")),
        ("drain_and_launch", "rollout {\nstrategy = \"drain_and_launch\"\nhealth { period = \"2m\" }\n}".to_owned()),
        ("blue_green", "rollout {\nstrategy = \"blue_green\"\nwindow = \"1m\"\n}".to_owned()),
    ];
    for (release, (action, policy)) in (1..).zip(releases) {
        let new_id = roll_out(action, release, &format!("max_workers = 2\n{policy}"))?;
        assert_ne!(std::mem::replace(&mut id, new_id), id, "the job's id after {action}");
        assert_eq!(world.attribute("state"), "JOB_STATE_RUNNING");
        assert_eq!(world.attribute("other_job_ids"), json!([]));
        assert_eq!(world.attribute("effective_labels")["release"], release.to_string());
    }
    finish(world.spawn(&["destroy", "-auto-approve"]), stop)?;
    assert!(world.instances(ADDRESS).is_empty());
    Ok(())
}

/// The CLI has a process group of its own, which the terminal's Ctrl-C does not reach.
fn finish(mut command: Running, stop: &CancellationToken) -> Outcome {
    while command.is_running() {
        if stop.is_cancelled() {
            command.kill();
            return Err(INTERRUPTED.to_owned());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    command.wait().ok();
    Ok(())
}

/// The values travel as variables, so that the CLI takes no part of them for an expression.
fn declare(world: &World, target: &Target, kind: Kind) {
    let values = json!({
        "name": target.name(&format!("{kind:?}").to_lowercase()),
        "project": target.project,
        "region": target.region,
        "temp_location": target.folder("tmp"),
        "staging_location": (kind == Kind::Flex).then(|| target.folder("staging")),
        "template": target.template(kind),
        "parameters": target.parameters(kind),
        "subnetwork": target.subnetwork,
        "service_account": target.service_account,
    });
    world.write_file("target.tf", "variable \"target\" {}");
    world.write_file("terraform.tfvars.json", &json!({ "target": values }).to_string());
    world.provider("project = var.target.project\nregion = var.target.region");
}

fn configure(world: &World, kind: Kind, release: usize, settings: &str) {
    let path = if kind == Kind::Flex { "container_spec_gcs_path" } else { "template_gcs_path" };
    world.write(&format!(
        "resource \"dataflow_streaming_job\" \"job\" {{
           name                    = var.target.name
           {path}                  = var.target.template
           parameters              = var.target.parameters
           temp_location           = var.target.temp_location
           staging_location        = var.target.staging_location
           subnetwork              = var.target.subnetwork
           service_account_email   = var.target.service_account
           labels                  = {{ release = {release} }}
           enable_streaming_engine = true
           {settings}
         }}"
    ));
}
