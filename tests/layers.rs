//! Each layer of `src/` imports only those below it, and the modules inside a layer import one another one way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// In these layers, no folder at any depth has a circle of imports among its files and folders.
const WITHOUT_CIRCLES: &[&str] = &["pipeline", "rollout"];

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
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r##"(?s)//[^\n]*|r#".*?"#|\br"[^"]*"|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|(\w+|::|\S)"##).unwrap()
    });
    TOKEN.captures_iter(source).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

/// A path's segments. A module's path starts below the crate's root.
type Segments<'a> = Vec<&'a str>;

/// Every path that the code names. `a::{b::c, d}` is two.
fn paths<'a>(tokens: &[&'a str]) -> Vec<Segments<'a>> {
    let (mut found, mut path, mut group_starts) = (Vec::new(), Vec::new(), Vec::new());
    for pair in [&[""], tokens, &[""]].concat().windows(2) {
        match (pair[0], pair[1]) {
            (_, "::") => {}
            ("::", "{") => group_starts.push(path.len()),
            ("::", segment) => path.push(segment),
            (_, token) => {
                let shared = group_starts.last().copied().unwrap_or(0);
                found.extend((path.len() > shared.max(1)).then(|| path.clone()));
                if token == "}" {
                    group_starts.pop();
                }
                path.truncate(group_starts.last().copied().unwrap_or(0));
                if token.starts_with(|first: char| first.is_alphabetic() || "_*".contains(first)) {
                    path.push(token);
                }
            }
        }
    }
    found
}

/// Each file's tokens, by its module's path, such as `pipeline::job`.
struct Sources(BTreeMap<String, Vec<&'static str>>);

impl Sources {
    fn read() -> Self {
        let code = files(source_root()).into_iter().filter(|file| file.extension().is_some_and(|it| it == "rs"));
        let module = |file: &Path| {
            let path = file.strip_prefix(source_root()).unwrap().with_extension("");
            path.iter().map(|name| name.to_str().unwrap()).filter(|name| *name != "mod").collect::<Vec<_>>().join("::")
        };
        Self(code.map(|file| (module(&file), tokens(fs::read_to_string(file).unwrap().leak()))).collect())
    }

    fn of(modules: &[(&str, &'static str)]) -> Self {
        Self(modules.iter().map(|&(module, text)| (module.to_owned(), tokens(text))).collect())
    }

    fn within<'a>(&'a self, layer: &'a str) -> impl Iterator<Item = Segments<'a>> {
        self.0.keys().map(|module| module.split("::").collect::<Vec<_>>()).filter(move |module| module[0] == layer)
    }

    fn tokens(&self, module: &[&str]) -> &[&'static str] {
        self.0.get(&module.join("::")).map_or(&[], Vec::as_slice)
    }

    /// The paths into this crate that a module names, from the crate's root.
    fn imports<'a>(&'a self, module: &[&'a str]) -> Vec<Segments<'a>> {
        let from_root = |path: Segments<'a>| {
            let climbs = path.iter().take_while(|segment| **segment == "super").count();
            match path[0] {
                "crate" | "terraform_provider_dataflow" => Some(path[1..].to_vec()),
                "super" => Some([&module[..module.len().saturating_sub(climbs)], &path[climbs..]].concat()),
                "self" => Some([module, &path[1..]].concat()),
                _ => self.is_module(&[module, &path[..1]].concat()).then(|| [module, &path].concat()),
            }
        };
        paths(self.tokens(module)).into_iter().filter_map(from_root).filter(|path| !path.is_empty()).collect()
    }

    fn is_module(&self, path: &[&str]) -> bool {
        self.0.contains_key(&path.join("::"))
    }

    /// The module that defines an item, which a folder's `mod.rs` may only pass on.
    fn origin<'a>(&'a self, path: &[&'a str]) -> Segments<'a> {
        let length = (1..=path.len()).take_while(|&length| self.is_module(&path[..length])).count();
        let module = &path[..length];
        let is_passed_on = |import: &Segments| {
            import.last() == path.get(length) && import.len() > length + 1 && import.starts_with(module)
        };
        let child = self.imports(module).into_iter().filter(is_passed_on).find(|it| self.is_module(&it[..=length]));
        child.map_or_else(|| module.to_vec(), |import| self.origin(&import))
    }

    /// Each import between two entries of a folder from which other such imports lead back.
    fn circles(&self, layer: &str) -> Vec<String> {
        let mut edges = BTreeSet::new();
        for from in self.within(layer) {
            for to in self.imports(&from).iter().map(|path| self.origin(path)) {
                // The paths part at two entries of one folder, unless one module holds the other.
                if let Some(fork) = from.iter().zip(&to).position(|(one, other)| one != other) {
                    edges.insert((from[..=fork].join("::"), to[..=fork].join("::")));
                }
            }
        }
        let leads = |start: &String, goal: &String| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
            while let Some(next) = pending.pop() {
                pending.extend(edges.iter().filter(|(from, to)| from == next && seen.insert(to)).map(|(_, to)| to));
            }
            seen.contains(goal)
        };
        edges.iter().filter(|(from, to)| leads(to, from)).map(|(from, to)| format!("{from} -> {to}")).collect()
    }
}

#[test]
fn each_layer_uses_only_what_lies_below_it() {
    let (sources, names) = (Sources::read(), layers().map(|(name, ..)| name));
    let mut faults = Vec::new();
    for (layer, allowed, forbidden) in layers() {
        for module in sources.within(layer) {
            let is_above =
                |name: &&str| (names.contains(name) || *name == "*") && *name != layer && !allowed.contains(name);
            let code = format!(" {} ", sources.tokens(&module).join(" "));
            let words =
                forbidden.iter().copied().filter(|word| code.contains(&format!(" {} ", word.replace("::", " :: "))));
            let used = sources.imports(&module).into_iter().map(|path| path[0]).filter(is_above).chain(words);
            faults.extend(used.map(|name| format!("{} uses {name}", module.join("::"))));
        }
    }
    assert_eq!(faults, [""; 0]);
}

/// This also covers the programs and the tests, which are in no layer.
#[test]
fn only_the_plugin_imports_tf_provider() {
    let code = ["src", "tests", "benches"].into_iter().flat_map(|folder| files(source_root().with_file_name(folder)));
    let mut users = code.filter(|file| file.extension().is_some_and(|it| it == "rs")).collect::<Vec<_>>();
    let is_user = |text: String| text.contains("tf_provider") && tokens(&text).contains(&"tf_provider");
    users.retain(|file| is_user(fs::read_to_string(file).unwrap()));
    let (inside, outside): (Vec<_>, Vec<_>) = users.iter().partition(|it| it.starts_with(source_root().join("plugin")));
    assert!(!inside.is_empty() && outside.is_empty(), "{outside:?}");
}

#[test]
fn no_folder_has_a_circle_of_imports() {
    let sources = Sources::read();
    let circles: Vec<_> = WITHOUT_CIRCLES.iter().flat_map(|layer| sources.circles(layer)).collect();
    assert!(circles.is_empty(), "each of these imports is part of a circle:\n{}", circles.join("\n"));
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
    let sources = Sources::of(&[("top::file", source)]);
    let imports: Vec<_> = sources.imports(&["top", "file"]).iter().map(|path| path.join("::")).collect();
    assert_eq!(imports, ["a::x", "b::y", "b::z", "c", "d", "top::sibling", "e::h"]);
}

#[test]
fn a_circle_is_seen_through_folders_and_re_exports() {
    let circles = |last| {
        Sources::of(&[
            ("top", "pub use first::Item; const SHARED: u8 = 0;"),
            ("top::first", "use crate::top::folder::inner::Other;"),
            ("top::folder", ""),
            ("top::folder::inner", "fn f() { super::super::last::g() }"),
            ("top::last", last),
        ])
        .circles("top")
    };
    assert_eq!(circles("use super::SHARED;"), [""; 0]);
    let circle = ["top::first -> top::folder", "top::folder -> top::last", "top::last -> top::first"];
    assert_eq!(circles("use super::{SHARED, Item};"), circle);
}
