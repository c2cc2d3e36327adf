//! The real executable, run by hand.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::cli::{cli, finish, spawn};

fn run(home: &Path, arguments: &[&str]) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_terraform-provider-dataflow"));
    finish(spawn(command.env_clear().env("HOME", home).current_dir(home).args(arguments)))
}

#[test]
fn it_says_what_it_is() {
    let home = TempDir::new().unwrap();
    let (succeeded, printed) = run(home.path(), &[]);
    assert!(!succeeded && printed.contains("It is a plugin") && printed.contains("install"), "{printed}");
    let version = format!("terraform-provider-dataflow {}", env!("CARGO_PKG_VERSION"));
    assert_eq!(run(home.path(), &["--version"]), (true, version));
}

#[test]
fn after_install_the_cli_finds_the_provider_and_speaks_to_it() {
    let home = TempDir::new().unwrap();
    for _first_and_over_an_earlier_copy in 0..2 {
        let (succeeded, printed) = run(home.path(), &["install"]);
        assert!(succeeded && printed.contains(".terraform.d/plugins/terraform.local/local/dataflow"), "{printed}");
    }
    let configuration = r#"{
        "terraform": { "required_providers": { "dataflow": { "source": "terraform.local/local/dataflow" } } },
        "provider": { "dataflow": {} }
    }"#;
    fs::write(home.path().join("main.tf.json"), configuration).unwrap();

    // The CLI asks no registry about a provider that this folder holds.
    assert!(home.path().join(".terraform.d/plugins/terraform.local/local/dataflow").is_dir());
    for (command, transport) in [("init", "unix"), ("validate", "unix"), ("validate", "tcp")] {
        let mut cli = cli(home.path());
        cli.env("DATAFLOW_PLUGIN_TRANSPORT", transport);
        let (succeeded, printed) = finish(spawn(cli.arg(command)));
        assert!(succeeded, "{command} over {transport}: {printed}");
    }
}

#[test]
fn install_takes_a_mirror_and_reports_one_that_it_cannot_write() {
    let home = TempDir::new().unwrap();
    assert!(run(home.path(), &["install", "--dir", "mirror"]).0);
    assert!(home.path().join("mirror/terraform.local/local/dataflow").is_dir());
    assert!(!home.path().join(".terraform.d").exists());

    fs::write(home.path().join("file"), "").unwrap();
    let (succeeded, printed) = run(home.path(), &["install", "--dir", "file"]);
    assert!(!succeeded && printed.starts_with("error: cannot install into file/"), "{printed}");
}

#[test]
fn the_docs_check_passes_only_once_the_pages_are_written() {
    let home = TempDir::new().unwrap();
    let docs = ["docs", "--examples", ".", "--out", "docs"];
    let check = [&docs[..], &["--check"]].concat();
    let (succeeded, printed) = run(home.path(), &check);
    assert!(!succeeded && printed.contains("docs/index.md"), "{printed}");
    assert!(run(home.path(), &docs).0);
    assert!(run(home.path(), &check).0);
}
