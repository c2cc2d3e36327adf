//! One test's emulator, working directory and environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use tempfile::TempDir;
use terraform_provider_dataflow::emulator::Settings;

use super::{Emulator, Kind, LoggedRequest, NAME, PROJECT, REGION, SUBSCRIPTION, Served, TOPIC, template};

/// A launch takes about 0.2 real seconds and a drain 0.25.
pub const TIME_SCALE: f64 = 500.0;
const PLUGIN_VARIABLE: &str = "DATAFLOW_TEST_PLUGIN";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const SOURCE: &str = "terraform.local/local/dataflow";

/// Dereferences to its emulator, so `world.inject(..)`, `world.jobs()` and the rest of the control API work directly.
pub struct World {
    pub emulator: Served,
    /// Stands in for the HTTPS proxy and the metadata server, and refuses everything.
    sink: Served,
    root: TempDir,
    environment: Mutex<BTreeMap<String, OsString>>,
    pub(super) initialized: AtomicBool,
    pub(super) plans_made: AtomicUsize,
    /// How long one CLI command may run.
    pub(super) patience: Duration,
}

impl World {
    pub fn new() -> Self {
        Self::with_mirror(None)
    }

    /// Also has hashicorp/google, as the provider `google`, pointed at the emulator.
    pub fn with_peer() -> Self {
        let world = Self::with_mirror(Some(super::required_path("DATAFLOW_TEST_PEER_MIRROR")));
        let url = |path| world.emulator.url(path);
        let settings = format!(
            r#"provider "google" {{
                 project                  = "{PROJECT}"
                 region                   = "{REGION}"
                 access_token             = "emulator-token"
                 dataflow_custom_endpoint = "{}"
                 pubsub_custom_endpoint   = "{}"
                 storage_custom_endpoint  = "{}"
               }}"#,
            url("/v1b3/"),
            url("/v1/"),
            url("/storage/v1/"),
        );
        world.write_file("google.tf", &settings);
        world
    }

    /// Reaches the real services with the developer's own environment and credentials, and waits as long as they take.
    pub fn on_google_cloud() -> Self {
        let mut world = Self::new();
        let is_kept =
            |name: &String| name.starts_with("TF_") || name == "CHECKPOINT_DISABLE" || name == PLUGIN_VARIABLE;
        let inherited = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        let environment = world.environment.get_mut().unwrap();
        environment.retain(|name, _| is_kept(name));
        environment.extend(inherited.filter(|(name, _)| !is_kept(name) && name != "DATAFLOW_EMULATOR_HOST"));
        // Beyond any of the provider's default timeouts, so that it is the provider that gives up and saves its state.
        world.patience = Duration::from_secs(6 * 3600);
        world
    }

    fn with_mirror(peer_mirror: Option<PathBuf>) -> Self {
        let world = Self {
            emulator: Served::start(Settings { time_scale: TIME_SCALE, ..Settings::default() }),
            sink: Served::start(Settings::default()),
            root: TempDir::new().unwrap(),
            environment: Mutex::default(),
            initialized: AtomicBool::new(false),
            plans_made: AtomicUsize::new(0),
            patience: super::process::PATIENCE,
        };
        super::put_templates(&world);
        world.put_subscription(SUBSCRIPTION, TOPIC);
        world.install_providers(peer_mirror);
        world.provider("");
        world.isolate();
        world
    }

    fn install_providers(&self, peer_mirror: Option<PathBuf>) {
        let system = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
        let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
        let mirror = self.root.path().join("mirror");
        let package = mirror.join(format!("{SOURCE}/{VERSION}/{system}_{processor}"));
        fs::create_dir_all(&package).unwrap();
        let launcher = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/launch-plugin.sh");
        self.set_env(PLUGIN_VARIABLE, env!("CARGO_BIN_EXE_terraform-provider-dataflow"));
        std::os::unix::fs::symlink(launcher, package.join(format!("terraform-provider-dataflow_v{VERSION}"))).unwrap();

        let peer = if peer_mirror.is_some() {
            r#"google = { source = "registry.terraform.io/hashicorp/google" }"#
        } else {
            ""
        };
        let providers = format!("dataflow = {{ source = \"{SOURCE}\" }}\n{peer}");
        self.write_file("versions.tf", &format!("terraform {{\nrequired_providers {{\n{providers}\n}}\n}}"));
        let mirrors =
            [mirror].into_iter().chain(peer_mirror).map(|path| format!("filesystem_mirror {{ path = {path:?} }}\n"));
        let config = format!("provider_installation {{\n{}}}\n", mirrors.collect::<String>());
        fs::write(self.root.path().join("cli.tfrc"), config).unwrap();
    }

    /// Commands inherit only `PATH`, so that no credential or setting of the developer's can reach them.
    fn isolate(&self) {
        self.set_env("PATH", std::env::var_os("PATH").unwrap_or_default());
        self.set_env("HOME", self.root.path());
        self.set_env("TMPDIR", self.root.path());
        self.set_env("TF_CLI_CONFIG_FILE", self.root.path().join("cli.tfrc"));
        self.set_env("TF_IN_AUTOMATION", "1");
        self.set_env("TF_INPUT", "0");
        self.set_env("CHECKPOINT_DISABLE", "1");
        // A command is over before it needs its memory back, so Go collects garbage only near the limit.
        self.set_env("GOGC", "off");
        self.set_env("GOMEMLIMIT", "512MiB");
        // Other tests keep every core busy, so more threads would only spin.
        self.set_env("GOMAXPROCS", "1");
        self.set_env("DATAFLOW_EMULATOR_HOST", self.emulator.address.to_string());
        for name in ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"] {
            self.set_env(name, self.sink.url(""));
        }
        for name in ["NO_PROXY", "no_proxy"] {
            self.set_env(name, "127.0.0.1,localhost");
        }
        for name in ["GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"] {
            self.set_env(name, self.sink.address.to_string());
        }
    }

    pub fn set_env(&self, name: &str, value: impl AsRef<OsStr>) {
        self.environment.lock().unwrap().insert(name.to_owned(), value.as_ref().to_owned());
    }

    pub fn unset_env(&self, name: &str) {
        self.environment.lock().unwrap().remove(name);
    }

    /// Any program, in the working directory and with this world's environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().envs(self.environment.lock().unwrap().iter());
        command
    }

    /// Requests that tried to leave through the proxy, or went to the metadata server.
    pub fn escapes(&self) -> Vec<LoggedRequest> {
        self.sink.requests()
    }

    /// A path in the working directory.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    pub fn write_file(&self, name: &str, content: &str) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{content}\n")).unwrap();
        self
    }

    #[track_caller]
    pub fn read_file(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// Replaces `main.tf`.
    pub fn write(&self, hcl: &str) -> &Self {
        self.write_file("main.tf", hcl)
    }

    /// Replaces the provider block. `project` and `region` are filled in unless `body` sets them.
    pub fn provider(&self, body: &str) -> &Self {
        let body = with_defaults(body, &[("project", PROJECT), ("region", REGION)]);
        self.write_file("provider.tf", &format!("provider \"dataflow\" {{\n{body}\n}}"))
    }

    /// Replaces `main.tf` with one job at `ADDRESS`, from the template `v1`.
    pub fn job(&self, kind: Kind, body: &str) -> &Self {
        self.job_from(kind, "v1", body)
    }

    /// The same, from another of the templates that `template` names.
    pub fn job_from(&self, kind: Kind, template_name: &str, body: &str) -> &Self {
        self.write(&job_block("job", kind, template_name, body))
    }
}

/// A resource block. `name`, the template's path and a classic job's temp location are filled in unless `body` sets
/// them.
pub fn job_block(label: &str, kind: Kind, template_name: &str, body: &str) -> String {
    let path = template(kind, template_name);
    let body = match kind {
        Kind::Flex => with_defaults(body, &[("name", NAME), ("container_spec_gcs_path", &path)]),
        Kind::Classic => with_defaults(
            body,
            &[("name", NAME), ("template_gcs_path", &path), ("temp_gcs_location", "gs://scratch/tmp")],
        ),
    };
    format!("resource \"dataflow_streaming_job\" \"{label}\" {{\n{body}\n}}\n")
}

fn with_defaults(body: &str, defaults: &[(&str, &str)]) -> String {
    let is_set = |name: &str| body.lines().any(|line| line.split_once('=').is_some_and(|(key, _)| key.trim() == name));
    let missing =
        defaults.iter().filter(|(name, _)| !is_set(name)).map(|(name, value)| format!("{name} = \"{value}\"\n"));
    missing.collect::<String>() + body
}

impl Deref for World {
    type Target = Emulator;

    fn deref(&self) -> &Emulator {
        &self.emulator
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.timeline());
            for request in self.changes() {
                eprintln!(
                    "{} {} {}?{} -> {:?} {}",
                    request.time, request.method, request.path, request.query, request.status, request.body
                );
            }
        }
    }
}
