//! The real executable, started as the CLI starts it.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command};

use prost::Message;
use tempfile::TempDir;
use terraform_provider_dataflow::plugin::proto::GetProviderSchemaResponse;

use crate::cli::{eventually, finish, signal, spawn};
use crate::grpc::{Credentials, Handshake};

const GET_SCHEMA: &str = "tfplugin6.Provider/GetProviderSchema";
const SHUTDOWN: &str = "plugin.GRPCController/Shutdown";

fn as_the_cli_would() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_terraform-provider-dataflow"));
    command
        .env_clear()
        .env("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");
    command
}

struct Plugin {
    child: Child,
    handshake: Handshake,
    cli: Credentials,
    temporary: TempDir,
}

impl Plugin {
    fn start(variables: &[(&str, &str)]) -> Self {
        let (cli, temporary) = (Credentials::generate(), TempDir::new().unwrap());
        let mut command = as_the_cli_would();
        command.env("PLUGIN_CLIENT_CERT", cli.certificate.pem()).env("TMPDIR", temporary.path());
        let mut child = spawn(command.envs(variables.iter().copied()));
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self { child, handshake: Handshake::parse(&line), cli, temporary }
    }

    async fn serves(&self, credentials: Option<&Credentials>) -> bool {
        let answer = self.handshake.call(credentials, GET_SCHEMA).await;
        answer.is_ok_and(|message| GetProviderSchemaResponse::decode(message).unwrap().provider.is_some())
    }

    fn assert_exits_cleanly(&mut self) {
        eventually(|| self.child.try_wait().unwrap().is_some());
        assert!(self.child.wait().unwrap().success());
        assert_eq!(fs::read_dir(&self.temporary).unwrap().count(), 0, "the socket was left behind");
    }

    /// Dismisses the plugin, and returns its log.
    async fn shut_down(mut self) -> String {
        // The plugin may be gone before its answer is.
        let _ = self.handshake.call(Some(&self.cli), SHUTDOWN).await;
        self.assert_exits_cleanly();
        let mut log = String::new();
        self.child.stderr.take().unwrap().read_to_string(&mut log).unwrap();
        log
    }
}

#[tokio::test]
async fn only_the_cli_is_served_on_either_transport() {
    for transport in ["unix", "tcp"] {
        let plugin = Plugin::start(&[("DATAFLOW_PLUGIN_TRANSPORT", transport)]);
        assert_eq!(plugin.handshake.network, transport);
        let stranger = Credentials::generate();
        let without_the_key = Credentials { certificate: plugin.cli.certificate.clone(), ..Credentials::generate() };

        assert!(!plugin.serves(None).await, "no certificate, over {transport}");
        assert!(!plugin.serves(Some(&stranger)).await, "another certificate, over {transport}");
        assert!(!plugin.serves(Some(&without_the_key)).await, "another key, over {transport}");
        assert!(plugin.serves(Some(&plugin.cli)).await, "the CLI's certificate, over {transport}");
        plugin.shut_down().await;
    }
}

#[tokio::test]
async fn a_silent_client_does_not_hold_up_the_cli() {
    let plugin = Plugin::start(&[("DATAFLOW_PLUGIN_TRANSPORT", "tcp")]);
    assert!(plugin.handshake.address.starts_with("127.0.0.1:"));
    let _silent = std::net::TcpStream::connect(&plugin.handshake.address).unwrap();
    assert!(plugin.serves(Some(&plugin.cli)).await);
    plugin.shut_down().await;
}

#[tokio::test]
async fn the_socket_is_in_a_private_directory() {
    let plugin = Plugin::start(&[]);
    let directory = Path::new(&plugin.handshake.address).parent().unwrap();
    assert_eq!(directory.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    plugin.shut_down().await;
}

#[test]
fn without_a_client_certificate_nothing_is_served() {
    for pem in [None, Some(""), Some("not a certificate")] {
        let (succeeded, printed) = finish(spawn(as_the_cli_would().envs(pem.map(|pem| ("PLUGIN_CLIENT_CERT", pem)))));
        assert!(!succeeded && printed.starts_with("PLUGIN_CLIENT_CERT holds no certificate"), "{printed}");
    }
}

#[tokio::test]
async fn a_signal_stops_operations_but_not_the_plugin() {
    for name in ["INT", "TERM"] {
        let mut plugin = Plugin::start(&[("TF_LOG", "info")]);
        for _ in 0..2 {
            signal(&plugin.child, name);
            let mut line = String::new();
            BufReader::new(plugin.child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
            assert!(line.contains("a signal asked running operations to stop"), "{line}");
        }
        assert!(plugin.serves(Some(&plugin.cli)).await);
        plugin.shut_down().await;
    }
}

#[test]
fn the_plugin_exits_when_the_cli_is_gone() {
    let mut plugin = Plugin::start(&[]);
    // All that a plugin sees of its CLI's death is that their pipes close.
    drop((plugin.child.stdout.take(), plugin.child.stderr.take()));
    plugin.assert_exits_cleanly();
}

#[tokio::test]
async fn the_log_has_our_events_at_the_requested_level_and_no_library_s() {
    let levels = async |variables: &[(&str, &str)]| {
        let log = Plugin::start(variables).shut_down().await;
        let lines = log.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        lines.map(|line| line["@level"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert!(levels(&[]).await.is_empty());
    assert!(levels(&[("TF_LOG", "TRACE"), ("TF_LOG_PROVIDER", "WARN")]).await.is_empty());
    assert_eq!(levels(&[("TF_LOG", "TRACE")]).await, ["debug"]);
    assert_eq!(levels(&[("TF_LOG_PROVIDER", "JSON")]).await, ["debug"]);
}
