//! Finds examples, and puts them in a world's working directory.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

pub fn example(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(path)
}

/// Sorted, and without the hidden files and the state that trying an example leaves behind.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let is_shipped = |path: &PathBuf| !name_of(path).starts_with('.') && !name_of(path).contains(".tfstate");
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(is_shipped);
    paths.sort();
    paths
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    entries(folder).into_iter().flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

pub fn copy_folder(from: &Path, to: &Path) {
    for file in files_under(from) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
}

/// Makes the example the root module, in place of whatever was there.
pub fn load(world: &World, folder: &Path) {
    for path in entries(&world.path("")) {
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }
    copy_folder(folder, &world.path(""));
}

/// A world in which `hashicorp/google` resolves under both CLIs, although each has its own default registry.
pub fn world_with_google() -> World {
    let world = World::with_peer();
    let peer = required_path("DATAFLOW_TEST_PEER_MIRROR").join("registry.terraform.io");
    for file in files_under(&peer) {
        let link = world.path("../mirror/registry.opentofu.org").join(file.strip_prefix(&peer).unwrap());
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(file, link).unwrap();
    }
    world
}

pub fn cli_name(world: &World) -> PathBuf {
    let default = if world.is_opentofu() { "tofu" } else { "terraform" };
    std::env::var_os("DATAFLOW_TEST_CLI").filter(|name| !name.is_empty()).map_or(default.into(), PathBuf::from)
}
