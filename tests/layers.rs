//! Each layer of `src/` imports only those below it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const TERRAFORM: [&str; 3] = ["tf_provider", "tonic", "prost"];
const HTTP: [&str; 4] = ["reqwest", "http", "axum", "google_cloud_auth"];
const EFFECTS: [&str; 10] =
    ["tokio", "async", "fastrand", "tracing", "fs", "net", "env", "Instant", "SystemTime", "Timestamp::now"];

/// Each layer, the layers that it may import, and the words that its code may not use.
fn layers() -> [(&'static str, &'static [&'static str], Vec<&'static str>); 6] {
    [
        ("provider", &["rollout", "google", "pipeline", "plugin"], [&TERRAFORM[..], &HTTP].concat()),
        ("rollout", &["google", "pipeline"], [&TERRAFORM[..], &HTTP].concat()),
        ("google", &["pipeline"], TERRAFORM.to_vec()),
        ("pipeline", &[], [&TERRAFORM[..], &HTTP, &EFFECTS].concat()),
        ("plugin", &[], Vec::new()),
        ("emulator", &[], TERRAFORM.to_vec()),
    ]
}

fn source_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn files(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() { entries(&path).flat_map(files).collect() } else { vec![path] }
}

/// The words and punctuation of the code, without comments and literals.
fn tokens(source: &str) -> Vec<&str> {
    let token =
        Regex::new(r##"(?s)//[^\n]*|r#".*?"#|\br"[^"]*"|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|(\w+|::|\S)"##).unwrap();
    token.captures_iter(source).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

/// The crate's top modules that are named by code which is `depth` modules below the crate's root.
fn imports<'a>(tokens: &[&'a str], depth: usize) -> BTreeSet<&'a str> {
    let climb = ["super", "::"].repeat(depth);
    let roots = [&["crate", "::"][..], &["terraform_provider_dataflow", "::"], &climb];
    let paths = (0..tokens.len()).flat_map(|at| roots.iter().filter_map(move |root| tokens[at..].strip_prefix(*root)));
    paths.flat_map(first_segments).collect()
}

/// `a` of `a::b`, and `a` and `c` of `{a::{b}, c}`.
fn first_segments<'a>(path: &[&'a str]) -> Vec<&'a str> {
    let (mut segments, mut nesting, mut is_first) = (Vec::new(), 0, true);
    for token in path {
        match *token {
            "{" => nesting += 1,
            "}" => nesting -= 1,
            "," => is_first = nesting == 1,
            _ if std::mem::take(&mut is_first) => segments.push(*token),
            _ => {}
        }
        if nesting == 0 {
            break;
        }
    }
    segments
}

#[test]
fn each_layer_uses_only_what_lies_below_it() {
    let names = layers().map(|(name, ..)| name);
    let mut faults = Vec::new();
    for (layer, allowed, forbidden) in layers() {
        for file in files(source_root().join(layer)).iter().filter(|file| file.extension().is_some_and(|it| it == "rs"))
        {
            let source = fs::read_to_string(file).unwrap();
            let (tokens, path) = (tokens(&source), file.strip_prefix(source_root()).unwrap());
            let depth = path.components().count() - usize::from(path.ends_with("mod.rs"));
            let is_above =
                |name: &&str| (names.contains(name) || *name == "*") && *name != layer && !allowed.contains(name);
            let code = format!(" {} ", tokens.join(" "));
            let words =
                forbidden.iter().copied().filter(|word| code.contains(&format!(" {} ", word.replace("::", " :: "))));
            let used = imports(&tokens, depth).into_iter().filter(is_above).chain(words);
            faults.extend(used.map(|name| format!("{} uses {name}", path.display())));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn every_folder_is_a_layer() {
    let folders: BTreeSet<_> = entries(&source_root()).filter(|path| path.is_dir()).collect();
    assert_eq!(folders, layers().map(|(name, ..)| source_root().join(name)).into());
}

#[test]
fn an_import_is_seen_however_it_is_written() {
    let source = r#"
        use crate::a::x;
        use crate::{b::{y, z}, c};
        use super::super::d;
        use super::sibling;
        // crate::comment
        fn f() { g('"', "crate::text // \" "); terraform_provider_dataflow::e::h() }
    "#;
    assert_eq!(imports(&tokens(source), 2), ["a", "b", "c", "d", "e"].into());
}
