//! Runs the real Terraform or OpenTofu CLI, with this provider, against an emulator of its own for each test.
//!
//! `DATAFLOW_TEST_CLI` names the CLI. `DATAFLOW_TEST_PEER_MIRROR` names a filesystem mirror that holds
//! hashicorp/google.

// Each test binary uses a part of the harness.
#![allow(dead_code, unused_imports)]

mod cli;
mod cloud;
mod plan;
mod process;
mod served;
mod templates;
mod world;

pub use serde_json::{Value, json};
pub use terraform_provider_dataflow::emulator::{
    Act, Alternatives, Effect, Emulator, Fault, JobReport, Kind, Launch, LoggedRequest, OutsideLaunch, Quotas,
    SampleTemplate, State, alternatives,
};

pub use plan::Plan;
pub use process::{Run, Running};
pub use served::Served;
pub use templates::*;
pub use world::{World, job_block};

pub const PROJECT: &str = "example-project";
pub const REGION: &str = "us-central1";
/// The job name that `World::job` uses.
pub const NAME: &str = "orders";
/// The resource that `World::job` writes.
pub const ADDRESS: &str = "dataflow_streaming_job.job";
/// Both exist in every world.
pub const TOPIC: &str = "projects/example-project/topics/orders";
pub const SUBSCRIPTION: &str = "projects/example-project/subscriptions/orders";
pub const KINDS: [Kind; 2] = [Kind::Flex, Kind::Classic];

/// A path from the environment, for a test that cannot run without it.
pub fn required_path(variable: &str) -> std::path::PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("this test needs {variable}")).into()
}
