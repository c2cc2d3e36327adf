//! The provider's executable: a plugin when the CLI starts it, and a small tool when a person does.

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use terraform_provider_dataflow::plugin;
use terraform_provider_dataflow::provider::DataflowProvider;

/// A Terraform and OpenTofu provider for Dataflow streaming jobs.
#[derive(Parser)]
#[command(version)]
struct Arguments {}

fn main() -> ExitCode {
    if plugin::started_by_cli() {
        return match plugin::serve(DataflowProvider::new) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                println!("{error}");
                ExitCode::FAILURE
            }
        };
    }
    Arguments::parse();
    eprintln!("{}", Arguments::command().render_help());
    ExitCode::FAILURE
}
