use super::{assert_has, write_sources};
use crate::support::*;

fn read(world: &World, paths: &[(&str, &str)]) -> Run {
    let bodies: Vec<_> = paths.iter().map(|(label, path)| (*label, format!("path = \"{path}\""))).collect();
    let sources: Vec<_> = bodies.iter().map(|(label, body)| (*label, body.as_str())).collect();
    write_sources(world, "dataflow_template", &sources).apply()
}

fn found(world: &World, label: &str) -> Value {
    world.attributes(&format!("data.dataflow_template.{label}"))
}

#[test]
fn either_kind_is_recognised_and_described() {
    let world = World::new();
    let metadata = json!({
        "description": "Counts orders.",
        "defaultStreamingMode": "AT_LEAST_ONCE",
        "parameters": [
            { "name": "input", "helpText": "Where to read.", "regexes": ["^projects/.+$"] },
            { "name": "shards", "defaultValue": "4" },
        ],
    });
    world.put_template("gs://b/flex #1.json", &SampleTemplate::flex().metadata(metadata.clone()));
    world.put_template("gs://b/classic", &SampleTemplate::classic().metadata(metadata));
    world.put_template("gs://b/bare", &SampleTemplate::classic().metadata(Value::Null));
    let paths = [
        ("flex", " gs://b/flex #1.json "),
        ("classic", "gs://b/classic"),
        ("bare", "gs://b/bare"),
        ("batch", "gs://templates/flex/batch"),
    ];
    read(&world, &paths).ok().never_says("Warning");

    for kind in ["flex", "classic"] {
        let expected = json!({
            "kind": kind, "name": "Sample", "description": "Counts orders.", "streaming": true,
            "supported_modes": ["exactly_once", "at_least_once"], "default_mode": "at_least_once",
            "parameters": [
                { "name": "input", "help_text": "Where to read.", "required": true, "default_value": null,
                  "regexes": ["^projects/.+$"] },
                { "name": "shards", "help_text": null, "required": false, "default_value": "4", "regexes": [] },
            ],
        });
        assert_has(&found(&world, kind), expected);
    }
    let expected = json!({ "kind": "classic", "streaming": null, "parameters": [], "default_mode": "exactly_once" });
    assert_has(&found(&world, "bare"), expected);
    assert_has(&found(&world, "batch"), json!({ "streaming": false, "supported_modes": [], "default_mode": null }));
}

#[test]
fn the_hash_follows_the_content_alone() {
    let world = World::new();
    world.put_template("gs://b/copy", &SampleTemplate::flex());
    read(&world, &[("v1", FLEX), ("copy", "gs://b/copy"), ("v2", "gs://templates/flex/v2")]).ok();
    let hash = |label| found(&world, label)["content_hash"].as_str().unwrap().to_owned();
    assert_eq!(hash("v1"), hash("copy"));
    assert_ne!(hash("v1"), hash("v2"));
}

#[test]
fn a_file_that_is_missing_or_no_template_is_an_error() {
    let world = World::new();
    world.put_object("gs://b/empty", "");
    world.put_object("gs://b/pipeline.jar", "PK");
    let paths = [
        ("missing", "gs://b/missing"),
        ("empty", "gs://b/empty"),
        ("jar", "gs://b/pipeline.jar"),
        ("metadata", "gs://templates/classic/v1_metadata"),
    ];
    let run = read(&world, &paths);
    run.failed().says("Cloud Storage has no object gs://b/missing").says("gs://b/empty is neither");
    run.says("gs://b/pipeline.jar is neither").says("Name the template itself, `gs://templates/classic/v1`");
}

#[test]
fn metadata_that_cannot_be_read_is_a_warning() {
    let world = World::new();
    world.inject(Fault::on("GET", "_metadata", Effect::refuse(403, "Not yours.")).always());
    read(&world, &[("it", CLASSIC)]).ok().says("metadata could not be read").says("Not yours.");
    assert_has(&found(&world, "it"), json!({ "kind": "classic", "name": null }));
}
