//! Runs the real CLI in a temporary folder, attached to a [`Toy`] that this process serves.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;
use terraform_provider_dataflow::plugin::Service;
use tokio::runtime::Runtime;
use tokio_stream::wrappers::UnixListenerStream;

use crate::toy::Toy;

const ADDRESS: &str = "terraform.local/local/toy";

/// The CLI, with nothing of the user's configuration.
pub fn cli(home: &Path) -> Command {
    let mut command = Command::new(env::var_os("DATAFLOW_TEST_CLI").unwrap_or("terraform".into()));
    command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default()).current_dir(home);
    command.env("HOME", home).env("CHECKPOINT_DISABLE", "1").env("TF_CLI_ARGS", "-no-color");
    command
}

/// Whether the command succeeded, and all that it printed with the CLI's line wrapping undone.
pub fn finish(child: Child) -> (bool, String) {
    let output = child.wait_with_output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.success(), printed.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn spawn(command: &mut Command) -> Child {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("a program to start")
}

pub fn signal(child: &Child, name: &str) {
    assert!(Command::new("kill").args(["-s", name, &child.id().to_string()]).status().unwrap().success());
}

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "waited a minute in vain");
        thread::sleep(Duration::from_millis(10));
    }
}

pub struct Workspace {
    pub toy: Toy,
    folder: TempDir,
    _server: Runtime,
}

impl Workspace {
    pub fn new(configuration: &str) -> Self {
        let (toy, folder) = (Toy::default(), TempDir::new().unwrap());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(async { tokio::net::UnixListener::bind(folder.path().join("rpc")) }).unwrap();
        let service = Service::new(toy.clone(), toy.stop.clone()).into_server();
        runtime
            .spawn(tonic::transport::Server::builder().serve_with_incoming(service, UnixListenerStream::new(listener)));

        let workspace = Self { toy, folder, _server: runtime };
        let requirement = json!({ "terraform": { "required_providers": { "toy": { "source": ADDRESS } } } });
        workspace.write("versions.tf.json", &requirement.to_string());
        workspace.write("main.tf", configuration);
        workspace
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::write(self.folder.path().join(file), text).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file)).unwrap()
    }

    pub fn start(&self, arguments: &str) -> Child {
        let address = json!({ "Network": "unix", "String": self.folder.path().join("rpc") });
        let reattach = json!({ ADDRESS: {
            "Protocol": "grpc", "ProtocolVersion": 6, "Pid": std::process::id(), "Test": true, "Addr": address,
        } });
        spawn(cli(self.folder.path()).env("TF_REATTACH_PROVIDERS", reattach.to_string()).args(arguments.split(' ')))
    }

    #[track_caller]
    pub fn succeeds(&self, arguments: &str) -> String {
        let (succeeded, printed) = finish(self.start(arguments));
        assert!(succeeded, "`{arguments}` failed: {printed}");
        printed
    }

    #[track_caller]
    pub fn fails_with(&self, arguments: &str, expected: &str) {
        let (succeeded, printed) = finish(self.start(arguments));
        assert!(!succeeded && printed.contains(expected), "`{arguments}` should fail with {expected:?}: {printed}");
    }

    pub fn state(&self) -> Value {
        serde_json::from_str(&self.read("terraform.tfstate")).unwrap()
    }

    /// The attributes of the first `toy_box` in state, or null.
    pub fn saved_box(&self) -> Value {
        let state = self.state();
        let found = state["resources"].as_array().unwrap().iter().find(|resource| resource["type"] == "toy_box");
        found.map_or(Value::Null, |resource| resource["instances"][0]["attributes"].clone())
    }

    pub fn has_command(&self, name: &str) -> bool {
        finish(self.start(&format!("{name} -help"))).0
    }
}
