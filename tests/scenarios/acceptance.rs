//! One job's whole life, against a real project or against the emulator.
//!
//! `make testacc` runs it against Google Cloud, which costs money. For each kind of template it launches six jobs of
//! up to two workers, at most two at a time, and it destroys what is left even if a step fails. It reads:
//!
//! | Variable | Holds |
//! |---|---|
//! | `DATAFLOW_ACC_PROJECT`, `DATAFLOW_ACC_REGION` | Where the jobs run |
//! | `DATAFLOW_ACC_TEMP_LOCATION` | A `gs://` folder that the workers can write |
//! | `DATAFLOW_ACC_FLEX_TEMPLATE`, `DATAFLOW_ACC_CLASSIC_TEMPLATE` | The `gs://` path of a streaming template |
//! | `DATAFLOW_ACC_FLEX_PARAMETERS`, `DATAFLOW_ACC_CLASSIC_PARAMETERS` | Its parameters, as a JSON object |
//!
//! Credentials are found as the provider always finds them: `GOOGLE_*` variables, or application default credentials.
//! To run one kind only, name its test: `cargo test --test scenarios -- --ignored acceptance::a_flex`.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::strategies::*;
use crate::support::*;

struct Target {
    kind: Kind,
    project: String,
    region: String,
    temp_location: String,
    template: String,
    parameters: BTreeMap<String, Value>,
}

impl Target {
    fn read(kind: Kind, variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let prefix = if kind == Kind::Flex { "FLEX" } else { "CLASSIC" };
        let names =
            ["PROJECT", "REGION", "TEMP_LOCATION", &format!("{prefix}_TEMPLATE"), &format!("{prefix}_PARAMETERS")]
                .map(|name| format!("DATAFLOW_ACC_{name}"));
        let value = |name: &String| variable(name).unwrap_or_default().trim().to_owned();
        let missing: Vec<&str> = names.iter().filter(|name| value(name).is_empty()).map(String::as_str).collect();
        if !missing.is_empty() {
            return Err(format!("Set {}. {} describes them.", missing.join(", "), file!()));
        }
        let [project, region, temp_location, template, parameters] = names.each_ref().map(value);
        let parameters = serde_json::from_str(&parameters)
            .map_err(|error| format!("{} is not a JSON object: {error}.", names[4]))?;
        Ok(Self { kind, project, region, temp_location, template, parameters })
    }

    /// The values travel as variables, so that the CLI takes no part of them for an expression.
    fn declare(&self, world: &World) {
        let values = json!({
            "name": format!("tf-acc-{:08x}", fastrand::u32(..)),
            "project": self.project,
            "region": self.region,
            "temp_location": self.temp_location,
            "template": self.template,
            "parameters": self.parameters,
        });
        world.write_file("target.tf", "variable \"target\" {}");
        world.write_file("terraform.tfvars.json", &json!({ "target": values }).to_string());
        world.provider("project = var.target.project\nregion = var.target.region");
    }

    fn configure(&self, world: &World, release: usize, lines: &[&str]) {
        let path = if self.kind == Kind::Flex { "container_spec_gcs_path" } else { "template_gcs_path" };
        world.write(&format!(
            "resource \"dataflow_streaming_job\" \"job\" {{
               name          = var.target.name
               {path}        = var.target.template
               parameters    = var.target.parameters
               temp_location = var.target.temp_location
               labels        = {{ release = {release} }}
               {ENGINE}
               {}
             }}",
            lines.join("\n")
        ));
    }
}

/// It looks only at plans and state, which is all that both targets offer.
fn lifecycle(world: &World, target: &Target) {
    target.declare(world);
    let steps = catch_unwind(AssertUnwindSafe(|| {
        target.configure(world, 0, &["max_workers = 1"]);
        world.roll_out("create");
        let mut id = world.job_id();
        target.configure(world, 0, &["max_workers = 2"]);
        world.roll_out("in_flight");
        assert_eq!(world.job_id(), id);

        let overlap = "parallel_replace_job_min_parallel_pipelines_duration=1m";
        let releases = [
            ("in_place", String::new()),
            ("stop_and_replace", experiments(&[PARALLEL, STOP_30M, UPSERT])),
            ("parallel_replace", experiments(&[PARALLEL, overlap, STOP_30M, UPSERT])),
            ("drain_and_launch", rollout(&[DRAIN_AND_LAUNCH, "health { period = \"2m\" }"])),
            ("blue_green", rollout(&["strategy = \"blue_green\"", "window = \"1m\""])),
        ];
        for (number, (action, policy)) in releases.iter().enumerate() {
            target.configure(world, number + 1, &["max_workers = 2", policy]);
            world.roll_out(action);
            assert_ne!(std::mem::replace(&mut id, world.job_id()), id, "the job's id after {action}");
            assert_eq!(world.attribute("state"), "JOB_STATE_RUNNING");
            assert_eq!(world.attribute("other_job_ids"), json!([]));
            assert_eq!(world.attribute("effective_labels")["release"], (number + 1).to_string());
        }
    }));
    world.destroy().ok();
    assert!(world.instances(ADDRESS).is_empty());
    steps.unwrap_or_else(|panic| resume_unwind(panic));
}

fn on_google_cloud(kind: Kind) {
    let target = Target::read(kind, |name| std::env::var(name).ok()).unwrap_or_else(|problem| panic!("{problem}"));
    lifecycle(&World::on_google_cloud(), &target);
}

#[test]
#[ignore = "launches real jobs"]
fn a_flex_job_lives_its_life_on_google_cloud() {
    on_google_cloud(Kind::Flex);
}

#[test]
#[ignore = "launches real jobs"]
fn a_classic_job_lives_its_life_on_google_cloud() {
    on_google_cloud(Kind::Classic);
}

fn emulated(name: &str) -> Option<String> {
    Some(match name.strip_prefix("DATAFLOW_ACC_")? {
        "PROJECT" => PROJECT.to_owned(),
        "REGION" => REGION.to_owned(),
        "TEMP_LOCATION" => "gs://scratch/tmp".to_owned(),
        "FLEX_TEMPLATE" => template(Kind::Flex, "strict"),
        "CLASSIC_TEMPLATE" => template(Kind::Classic, "strict"),
        _ => json!({ "inputSubscription": SUBSCRIPTION, "outputTable": "p:d.t_${suffix}" }).to_string(),
    })
}

for_both_kinds!(the_same_life_on_the_emulator);

fn the_same_life_on_the_emulator(kind: Kind) {
    let world = World::new();
    lifecycle(&world, &Target::read(kind, emulated).unwrap());
    let roles: Vec<&str> = world.jobs().iter().map(|job| job.role).collect();
    assert_eq!(roles, ["create", "in_place", "stop_and_replace", "parallel_replace", "create", "create"]);
    assert_eq!(world.last_launch().parameters["outputTable"], "p:d.t_${suffix}");
    assert!(world.active_jobs().is_empty() && world.escapes().is_empty());
}

#[test]
fn missing_or_malformed_variables_are_named() {
    let problem = |variable: &dyn Fn(&str) -> Option<String>| Target::read(Kind::Flex, variable).err().unwrap();
    let without = problem(&|name| emulated(name).filter(|_| !name.ends_with("PROJECT") && !name.ends_with("TEMPLATE")));
    assert!(without.starts_with("Set DATAFLOW_ACC_PROJECT, DATAFLOW_ACC_FLEX_TEMPLATE."), "{without}");
    assert!(problem(&|_| Some("a=b".into())).starts_with("DATAFLOW_ACC_FLEX_PARAMETERS is not a JSON object"));
}
