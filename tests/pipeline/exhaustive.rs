//! No `match` on an action, a strategy or a step has a catch-all, so the compiler finds each place that a new one needs.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

const ENUMS: [&str; 3] = ["Action", "Strategy", "Step"];

/// A word, a mark, or a bracket with all that it encloses.
struct Node<'a> {
    text: &'a str,
    offset: usize,
    inside: Vec<Node<'a>>,
}

fn parse(source: &str) -> Vec<Node<'_>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r##"(?s)//[^\n]*|r#".*?"#|\br"[^"]*"|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|(\w+|=>|\S)"##).unwrap()
    });
    fn nest<'a>(tokens: &mut impl Iterator<Item = regex::Match<'a>>) -> Vec<Node<'a>> {
        let mut nodes = Vec::new();
        while let Some(token) = tokens.next().filter(|token| !")]}".contains(token.as_str())) {
            let inside = if "([{".contains(token.as_str()) { nest(tokens) } else { Vec::new() };
            nodes.push(Node { text: token.as_str(), offset: token.start(), inside });
        }
        nodes
    }
    nest(&mut TOKEN.captures_iter(source).filter_map(|found| found.get(1)))
}

/// Each alternative of each arm that has no guard, as one pattern for each member of the tuple that is matched.
fn patterns<'a>(body: &'a [Node<'a>]) -> Vec<Vec<&'a [Node<'a>]>> {
    let ends_arm =
        |at: &usize| body[*at].text == "," || (body[*at].text == "{" && *at > 0 && body[at - 1].text == "=>");
    let arrows = (0..body.len()).filter(|at| body[*at].text == "=>");
    let heads = arrows.map(|arrow| &body[(0..arrow).rfind(ends_arm).map_or(0, |end| end + 1)..arrow]);
    let unguarded = heads.filter(|head| head.iter().all(|node| node.text != "if"));
    let members = |pattern: &'a [Node<'a>]| match pattern {
        [tuple] if tuple.text == "(" => tuple.inside.split(|node| node.text == ",").collect(),
        _ => vec![pattern],
    };
    unguarded.flat_map(|head| head.split(|node| node.text == "|")).map(members).collect()
}

fn names_enum(pattern: &[Node], self_type: &str) -> bool {
    let is_enum = |node: &Node| ENUMS.contains(&if node.text == "Self" { self_type } else { node.text });
    pattern.iter().any(|node| is_enum(node) || names_enum(&node.inside, self_type))
}

/// The offsets of the matches that have a catch-all in the place of one of the enums.
fn catch_alls<'a>(nodes: &'a [Node<'a>], self_type: &str) -> Vec<usize> {
    let takes_all = |pattern: &[Node]| matches!(pattern, [only] if only.text.starts_with(|it: char| it == '_' || it.is_lowercase()));
    let mut found = Vec::new();
    for (at, node) in nodes.iter().enumerate() {
        if let Some(body) = nodes[at..].iter().find(|body| node.text == "match" && body.text == "{") {
            let arms = patterns(&body.inside);
            let is_caught = |member: usize| arms.iter().any(|arm| takes_all(arm.get(member).unwrap_or(&arm[0])));
            let mut members = arms.iter().flat_map(|arm| arm.iter().enumerate());
            if members.any(|(member, pattern)| names_enum(pattern, self_type) && is_caught(member)) {
                found.push(node.offset);
            }
        }
        let is_impl = at >= 2 && ["impl", "for"].contains(&nodes[at - 2].text);
        found.extend(catch_alls(&node.inside, if is_impl { nodes[at - 1].text } else { self_type }));
    }
    found
}

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn a_catch_all_is_found_only_in_the_place_of_one_of_the_enums() {
    for (source, count) in [
        ("match a { Action::None => 1, _ => 2 }", 1),
        ("match a { Step::Seek => { 1 } other => 2 }", 1),
        ("match (a, b) { (Action::None, 1) => 1, (_, _) => 2 }", 1),
        ("impl Strategy { fn f() { match self { Self::InPlace { .. } => 1, _ => 2 } } }", 1),
        ("match (a, b) { (Action::None, _) => 1, (Action::Stop, _) => 2 }", 0),
        ("match a { _ if b => 1, Step::Drain(_) => match c { 1 => Action::None, _ => Action::Stop } }", 0),
    ] {
        assert_eq!(catch_alls(&parse(source), "").len(), count, "{source}");
    }
}

#[test]
fn no_match_on_an_action_a_strategy_or_a_step_has_a_catch_all() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut places = Vec::new();
    for path in files(root).into_iter().filter(|path| path.extension().is_some_and(|it| it == "rs")) {
        let source = fs::read_to_string(&path).unwrap();
        let line = |offset| source[..offset].split('\n').count();
        places.extend(catch_alls(&parse(&source), "").into_iter().map(|at| format!("{}:{}", path.display(), line(at))));
    }
    assert!(places.is_empty(), "{places:#?}");
}
