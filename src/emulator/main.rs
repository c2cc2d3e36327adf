//! The `dataflow-emulator` command.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use clap::Parser;
use terraform_provider_dataflow::emulator::{Alternatives, Config, Emulator, Server, Settings};

/// Emulates Dataflow, and the parts of Cloud Storage, Pub/Sub and Cloud Monitoring that a rollout uses.
///
/// The first line of output sets DATAFLOW_EMULATOR_HOST. GET /emulator/timeline shows which job ran when.
#[derive(Parser)]
#[command(name = "dataflow-emulator", version)]
struct Arguments {
    /// A loopback address; port 0 picks a free port
    #[arg(long, default_value = "127.0.0.1:8480", value_name = "ADDRESS")]
    listen: SocketAddr,
    /// Emulated seconds for each real second
    #[arg(long, default_value_t = 1.0, value_name = "FACTOR", value_parser = time_scale)]
    time_scale: f64,
    /// Serve gs://BUCKET/PATH from DIR/BUCKET/PATH
    #[arg(long, value_name = "DIR", value_parser = folder)]
    templates: Option<PathBuf>,
    /// Real time that each Google request takes, such as 50ms
    #[arg(long, default_value = "0s", value_name = "DURATION", value_parser = humantime::parse_duration)]
    latency: Duration,
    /// The clock's first instant, such as 2026-01-31T12:00:00Z; the present if left out
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_rfc3339)]
    start: Option<SystemTime>,
    /// Decides job ids and which metric samples go missing
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Answer the open questions as in this file, which `make testacc` writes
    #[arg(long, value_name = "FILE", value_parser = findings)]
    alternatives: Option<Alternatives>,
}

fn time_scale(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|scale: &f64| scale.is_finite() && *scale >= 0.0).ok_or("expected a number, 0 or more")
}

fn folder(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text)).filter(|path| path.is_dir()).ok_or("not a folder")
}

fn findings(path: &str) -> std::io::Result<Alternatives> {
    Ok(Alternatives::from_findings(&std::fs::read_to_string(path)?)?)
}

async fn run(arguments: Arguments) -> std::io::Result<()> {
    let emulator = Emulator::new(Settings {
        time_scale: arguments.time_scale,
        templates: arguments.templates,
        seed: arguments.seed,
        start: arguments.start,
        config: Config {
            alternatives: arguments.alternatives.unwrap_or_default(),
            latency: arguments.latency.as_secs_f64(),
            ..Config::default()
        },
    });
    let server = Server::bind(emulator, arguments.listen).await?;
    println!("DATAFLOW_EMULATOR_HOST={}", server.address());
    server.run().await
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let address = arguments.listen;
    match run(arguments).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("dataflow-emulator: cannot serve on {address}: {error}");
            ExitCode::FAILURE
        }
    }
}
