//! The provider's executable: a plugin when the CLI starts it, and its own installer when a person does.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use terraform_provider_dataflow::install::{self, SOURCE_ADDRESS, VERSION};
use terraform_provider_dataflow::plugin::{self, docs::Reference};
use terraform_provider_dataflow::provider::DataflowProvider;
use tokio_util::sync::CancellationToken;

/// A Terraform and OpenTofu provider for Dataflow streaming jobs.
/// It is a plugin, which those programs start themselves once it is installed.
#[derive(Parser)]
#[command(version, arg_required_else_help = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Copy this program to where `terraform init` and `tofu init` find it
    Install {
        /// The root of a filesystem mirror to use instead of your local plugin folder
        #[arg(long, value_name = "MIRROR")]
        dir: Option<PathBuf>,
    },
    /// Write the reference pages from the schemas and examples
    #[command(hide = true)]
    Docs {
        /// The examples, in the Registry's layout
        #[arg(long, value_name = "DIR")]
        examples: PathBuf,
        /// The docs folder
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Write nothing, and fail if a page is stale
        #[arg(long)]
        check: bool,
    },
}

fn main() -> ExitCode {
    if plugin::started_by_cli() {
        return serve();
    }
    let outcome = match Arguments::parse().command {
        Command::Install { dir } => install(dir),
        Command::Docs { examples, out, check } => docs(&examples, &out, check),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn serve() -> ExitCode {
    // Under RUST_BACKTRACE, tf-provider appends a backtrace to every diagnostic. This leaves them to panics.
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("RUST_LIB_BACKTRACE", "0") };
    // SAFETY: as above.
    unsafe { terraform_provider_dataflow::google::unset_empty_variables() };
    if let Err(error) = plugin::serve(DataflowProvider::new) {
        // The CLI shows the user whatever stands in place of the handshake line, and hides standard error.
        println!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn install(mirror: Option<PathBuf>) -> Result<(), Box<dyn Error>> {
    let mirror = mirror.map_or_else(install::implied_mirror, Ok)?;
    let installed = install::install(&mirror)?;
    println!(
        "Installed {installed}

Require it like this, and run `terraform init` or `tofu init`:

  terraform {{
    required_providers {{
      dataflow = {{ source = \"{SOURCE_ADDRESS}\", version = \"{VERSION}\" }}
    }}
  }}

If your CLI configuration has a provider_installation block, it needs a filesystem_mirror for {mirror}.
If a .terraform.lock.hcl has the checksum of an earlier build, remove its entry for this provider.",
        installed = installed.display(),
        mirror = mirror.display(),
    );
    Ok(())
}

fn docs(examples: &Path, out: &Path, check: bool) -> Result<(), Box<dyn Error>> {
    let reference = Reference::render("dataflow", &DataflowProvider::new(CancellationToken::new()), examples)?;
    if !check {
        return Ok(reference.write(out)?);
    }
    let stale: Vec<String> = reference.stale_pages(out)?.iter().map(|page| page.display().to_string()).collect();
    if stale.is_empty() { Ok(()) } else { Err(format!("run `make generate` to update {}", stale.join(", ")).into()) }
}
