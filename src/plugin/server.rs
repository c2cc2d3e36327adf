//! The life of the plugin process: handshake, signals and shutdown.

use std::io::{self, Write};
use std::time::Duration;
use std::{env, thread};

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::proto::controller::Empty;
use super::proto::controller::grpc_controller_server::{GrpcController, GrpcControllerServer};
use super::transport::{Listener, TRANSPORT_VARIABLE};
use super::{Provider, Service, logging, tls};

/// The same for every provider. It is no secret, and only tells a launch by the CLI from one by hand.
const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const HANDSHAKE_VERSION: u8 = 1;
const PROTOCOL_VERSION: u8 = 6;
const CLI_CHECK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(
        "PLUGIN_CLIENT_CERT holds no certificate, and this provider serves only a client that it can authenticate. \
         Unset TF_DISABLE_PLUGIN_TLS if it is set."
    )]
    NoClientCertificate,
    #[error("cannot listen for the CLI: {0}. Set TMPDIR to a short, writable path, or {TRANSPORT_VARIABLE} to tcp.")]
    Listen(io::Error),
    #[error("cannot make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
    #[error("the gRPC server failed: {0}")]
    Grpc(#[from] tonic::transport::Error),
    #[error("cannot start: {0}")]
    Start(#[from] io::Error),
}

pub fn started_by_cli() -> bool {
    env::var("TF_PLUGIN_MAGIC_COOKIE").is_ok_and(|cookie| cookie == MAGIC_COOKIE)
}

/// Serves the provider until the CLI dismisses it or dies. The token that `make_provider` receives is cancelled when
/// running operations should save what they have done and return.
pub fn serve<P: Provider>(make_provider: impl FnOnce(CancellationToken) -> P) -> Result<(), ServeError> {
    logging::start();
    // Two TLS backends are linked, and with no default rustls panics on first use. An error means that there is one.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    // The work is waiting for the network. More threads would only take processor time from the CLI.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(run(make_provider));
    runtime.shutdown_background();
    result
}

async fn run<P: Provider>(make_provider: impl FnOnce(CancellationToken) -> P) -> Result<(), ServeError> {
    let (stop, exit) = (CancellationToken::new(), CancellationToken::new());
    let (acceptor, certificate) = tls::acceptor(&env::var("PLUGIN_CLIENT_CERT").unwrap_or_default())?;
    let mut listener = Listener::bind().await.map_err(ServeError::Listen)?;
    stop_on_signal(stop.clone())?;

    let (endpoint, certificate) = (&listener.endpoint, STANDARD_NO_PAD.encode(certificate));
    writeln!(io::stdout(), "{HANDSHAKE_VERSION}|{PROTOCOL_VERSION}|{endpoint}|grpc|{certificate}")?;
    tracing::debug!(version = env!("CARGO_PKG_VERSION"), endpoint, "serving");
    exit_with_cli(exit.clone())?;

    // Built after the handshake line, while the CLI is busy connecting.
    let service = Service::new(make_provider(stop.clone()), stop);
    let server = tonic::transport::Server::builder()
        .add_service(service.into_server())
        .add_service(GrpcControllerServer::new(Controller { exit: exit.clone() }))
        .serve_with_incoming(listener.authenticated(acceptor));
    // The CLI does not read the answer to its shutdown call, but it does wait for the process to end.
    Ok(exit.run_until_cancelled(server).await.unwrap_or(Ok(()))?)
}

/// Ctrl-C and a CI runner's SIGTERM reach the whole process group. The CLI then still waits for the results of
/// running operations, and a plugin that died would lose whatever they had created.
fn stop_on_signal(stop: CancellationToken) -> io::Result<()> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
    tokio::spawn(async move {
        // The loop keeps the listeners, without which Windows would let a second Ctrl-C end the process.
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            tracing::info!("a signal asked running operations to stop");
            stop.cancel();
        }
    });
    Ok(())
}

/// The CLI discards our standard output for as long as it lives, so on every platform a failed write means that it is
/// gone. A closed connection would not: gRPC closes one that has been idle for half an hour, and opens another later.
fn exit_with_cli(exit: CancellationToken) -> io::Result<()> {
    let watch = move || {
        while writeln!(io::stdout()).is_ok() {
            thread::sleep(CLI_CHECK_INTERVAL);
        }
        exit.cancel();
    };
    thread::Builder::new().spawn(watch).map(drop)
}

struct Controller {
    exit: CancellationToken,
}

#[async_trait]
impl GrpcController for Controller {
    async fn shutdown(&self, _: Request<Empty>) -> Result<Response<Empty>, Status> {
        self.exit.cancel();
        Ok(Empty {}.into())
    }
}
