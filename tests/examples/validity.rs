//! Every example validates and is formatted. New folders are found by walking `examples/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::folders::*;
use crate::support::*;

const QUERY: &str = ".tfquery.hcl";

fn text_of(file: &Path) -> String {
    fs::read_to_string(file).unwrap()
}

fn any_file_has(folder: &Path, phrase: &str) -> bool {
    entries(folder).iter().any(|file| name_of(file).ends_with(".tf") && text_of(file).contains(phrase))
}

/// Files that are used one at a time beside the rest of their example.
fn is_alternative(file: &Path) -> bool {
    let name = name_of(file);
    name.ends_with(QUERY) || name.ends_with(".tf") && (name.starts_with("import") || is_step(file))
}

fn is_step(file: &Path) -> bool {
    name_of(file.parent().unwrap()) == "steps"
}

fn example_folders(needing_google: bool) -> BTreeSet<PathBuf> {
    let is_configuration = |file: &PathBuf| name_of(file).ends_with(".tf") || name_of(file).ends_with(QUERY);
    let files = files_under(&example("")).into_iter().filter(is_configuration).filter(|file| !is_step(file));
    let folders = files.map(|file| file.parent().unwrap().to_owned());
    let needs_google = |folder: &Path| any_file_has(folder, "\"google_") || any_file_has(folder, "hashicorp/google\"");
    folders.filter(|folder| needs_google(folder) == needing_google).collect()
}

/// Resource identity and `query` are newer than the oldest CLI that the provider supports, and Terraform's alone.
fn cli_can_read(world: &World, file: &Path) -> bool {
    let needed = match name_of(file) {
        name if name.ends_with(QUERY) => (1, 14),
        name if name.contains("identity") => (1, 12),
        _ => return true,
    };
    !world.is_opentofu() && world.cli_version() >= needed
}

/// What is wrong with the example, in each of its forms.
fn faults_of(world: &World, folder: &Path, versions: &str) -> Vec<String> {
    load(world, folder);
    if !any_file_has(folder, "required_providers") {
        world.write_file("required.tf", versions);
    }
    let alternatives: Vec<_> = files_under(folder).into_iter().filter(|file| is_alternative(file)).collect();
    for file in &alternatives {
        fs::remove_file(world.path("").join(file.strip_prefix(folder).unwrap())).unwrap();
    }
    if any_file_has(folder, "module \"") || any_file_has(folder, "google") || folder.join("tests").is_dir() {
        world.init().ok();
    }
    let fault = |what: &Path, run: Run| {
        // The demo shows one refusal on purpose.
        let is_right = match name_of(what).contains("conflict") {
            true => run.code == Some(1) && run.text().contains("Conflicting"),
            false => run.code == Some(0) && !run.text().contains("Warning:"),
        };
        (!is_right).then(|| format!("{}: {run:?}", what.display()))
    };
    let mut faults = Vec::new();
    if !alternatives.iter().any(|file| is_step(file)) {
        faults.extend(fault(folder, world.validate()));
    }
    for file in alternatives.iter().filter(|file| cli_can_read(world, file)) {
        let name = name_of(file);
        world.write_file(name, &text_of(file));
        let run = if name.ends_with(QUERY) { world.run(&["validate", "-query"]) } else { world.validate() };
        faults.extend(fault(file, run));
        fs::remove_file(world.path(name)).unwrap();
    }
    faults
}

fn assert_valid(world: &World, folders: &BTreeSet<PathBuf>) {
    let versions = world.read_file("versions.tf");
    let faults: Vec<_> = folders.iter().flat_map(|folder| faults_of(world, folder, &versions)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_example_of_this_provider_alone_validates() {
    let folders = example_folders(false);
    assert!(folders.contains(&example("resources/dataflow_streaming_job")), "{folders:?}");
    assert_valid(&World::new(), &folders);
}

#[test]
#[ignore = "needs hashicorp/google"]
fn every_example_with_hashicorp_google_validates() {
    let folders = example_folders(true);
    assert!(folders.contains(&example("modules/blue-green")), "{folders:?}");
    assert_valid(&world_with_google(), &folders);
}

#[test]
fn every_example_is_formatted() {
    let world = World::new();
    copy_folder(&example(""), &world.path("examples"));
    world.run(&["fmt", "-check", "-diff", "-recursive", "examples"]).ok();
}
