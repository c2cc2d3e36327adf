//! One contestant's working directory, with its provider installed and an emulator to itself.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::measure::{self, Usage};
use crate::service::Service;
use crate::support::{CLASSIC, PROJECT, REGION, Value, World, required_path};

/// The CLI's work grows with the square of a `count`, and in an apply with the square of the state. So larger fleets
/// are written, and created, as several blocks.
const LARGEST_BLOCK: usize = 250;

static PEER_MIRROR: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(mirror) = std::env::var_os("DATAFLOW_TEST_PEER_MIRROR").filter(|path| !path.is_empty()) {
        return mirror.into();
    }
    let prefix = Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools/peer");
    if !prefix.join("plugins").is_dir() {
        eprintln!("Installing hashicorp/google into {}", prefix.display());
        let mut install = Command::new("micromamba");
        install.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "terraform-provider-google=7.33.0"]);
        let status = install.arg("--prefix").arg(&prefix).status();
        assert!(status.expect("micromamba, or a mirror in DATAFLOW_TEST_PEER_MIRROR").success());
    }
    prefix.join("plugins")
});

pub fn release_program(name: &str) -> PathBuf {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    target.join("release").join(name)
}

/// `block` is given the number of its first job, and how many it has.
pub fn in_blocks(count: usize, block: impl Fn(usize, usize) -> String) -> String {
    (0..count).step_by(LARGEST_BLOCK).map(|first| block(first, LARGEST_BLOCK.min(count - first))).collect()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Contestant {
    Ours,
    Peer,
    /// The CLI's built-in `terraform_data`, which needs no plugin and makes no request.
    Floor,
}

pub struct Stage {
    contestant: Contestant,
    pub service: Service,
    /// For its directory and its sealed environment. Its own emulator, a debug build, stays idle.
    pub world: World,
}

impl Stage {
    pub fn new(contestant: Contestant) -> Self {
        let stage = Self { contestant, service: Service::start(), world: World::new() };
        let (world, host) = (&stage.world, &stage.service.host);
        let mut mirror = world.path("../release-mirror");
        match contestant {
            Contestant::Ours => {
                let mut install = world.command(release_program("terraform-provider-dataflow"));
                measure::time(install.args(["install", "--dir"]).arg(&mirror));
                world.set_env("DATAFLOW_EMULATOR_HOST", host);
            }
            Contestant::Peer => {
                mirror.clone_from(&PEER_MIRROR);
                let source = r#"google = { source = "registry.terraform.io/hashicorp/google" }"#;
                world.write_file("versions.tf", &format!("terraform {{\nrequired_providers {{\n{source}\n}}\n}}"));
                let provider = format!(
                    r#"provider "google" {{
                         project                  = "{PROJECT}"
                         region                   = "{REGION}"
                         access_token             = "emulator-token"
                         dataflow_custom_endpoint = "http://{host}/v1b3/"
                       }}"#
                );
                world.write_file("provider.tf", &provider);
            }
            Contestant::Floor => drop(world.write_file("versions.tf", "").write_file("provider.tf", "")),
        }
        let installation = format!("provider_installation {{\nfilesystem_mirror {{ path = {mirror:?} }}\n}}");
        world.write_file("../cli.tfrc", &installation);
        stage.time("init");
        stage
    }

    /// With that many jobs in state, which have run for half an hour.
    pub fn with_jobs(contestant: Contestant, count: usize) -> Self {
        let stage = Self::new(contestant);
        let mut merged = Value::Null;
        for first in (0..count).step_by(LARGEST_BLOCK) {
            stage.world.write(&stage.job_block(first, LARGEST_BLOCK.min(count - first), ""));
            stage.time(&format!("apply -auto-approve -state={first}.tfstate"));
            let part: Value = serde_json::from_str(&stage.world.read_file(&format!("{first}.tfstate"))).unwrap();
            match merged["resources"].as_array_mut() {
                Some(resources) => resources.push(part["resources"][0].clone()),
                None => merged = part,
            }
        }
        stage.world.write_file("terraform.tfstate", &merged.to_string());
        stage.write_jobs(count, "");
        stage.service.settle();
        stage
    }

    pub fn write_jobs(&self, count: usize, extra_parameters: &str) {
        self.world.write(&in_blocks(count, |first, count| self.job_block(first, count, extra_parameters)));
    }

    /// Classic jobs on Streaming Engine, the kind whose drift check also needs Cloud Monitoring.
    fn job_block(&self, first: usize, count: usize, extra_parameters: &str) -> String {
        let arguments = format!(
            r#"name                    = "job-${{count.index + {first}}}"
               template_gcs_path       = "{CLASSIC}"
               temp_gcs_location       = "gs://scratch/tmp"
               enable_streaming_engine = true
               machine_type            = "e2-small"
               max_workers             = 5
               service_account_email   = "worker@{PROJECT}.iam.gserviceaccount.com"
               on_delete               = "drain"
               labels                  = {{ team = "data" }}
               parameters = {{
                 table = "orders"
                 {extra_parameters}
               }}"#
        );
        let (kind, body) = match self.contestant {
            Contestant::Ours => ("dataflow_streaming_job", arguments),
            Contestant::Peer => ("google_dataflow_job", arguments),
            Contestant::Floor => ("terraform_data", format!("input = {{\n{arguments}\n}}")),
        };
        format!("resource \"{kind}\" \"from_{first}\" {{\ncount = {count}\n{body}\n}}\n")
    }

    pub fn cli(&self, arguments: &str) -> Command {
        let mut command = self.world.command(required_path("DATAFLOW_TEST_CLI"));
        command.args(arguments.split(' '));
        command
    }

    /// In seconds.
    pub fn time(&self, arguments: &str) -> f64 {
        measure::time(&mut self.cli(arguments))
    }

    pub fn watch(&self, arguments: &str) -> Usage {
        measure::watch(&mut self.cli(arguments))
    }
}
