//! Each variable that reaches the modules' SQL stays text there, or is refused.

use crate::folders::*;
use crate::support::*;

const MODULES: [&str; 2] = ["blue-green", "schema-change"];

/// Applies the module's variables alone, with values that are valid but for `changes`.
fn with_variables(module: &str, changes: Value) -> Run {
    let mut values = json!({
        "project": PROJECT, "region": REGION, "name": NAME, "topic": TOPIC, "dataset": "sales",
        "columns": columns(&[]),
        "window": "5m", "releases": [{ "id": "r1", "template": FLEX }],
        "dataset_location": "US", "key": ["window_start"], "release": { "template": FLEX, "schema": "v1" },
        "schemas": [{ "id": "v1", "columns": columns(&[]) }],
    });
    values.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let world = World::new();
    let variables = std::fs::read_to_string(example("modules").join(module).join("variables.tf")).unwrap();
    std::fs::remove_file(world.path("provider.tf")).unwrap();
    world.write_file("versions.tf", &variables).write_file("terraform.tfvars.json", &values.to_string()).apply()
}

fn columns(names: &[&str]) -> Value {
    let first = json!({ "name": "window_start", "type": "TIMESTAMP", "mode": "REQUIRED" });
    [first].into_iter().chain(names.iter().map(|name| json!({ "name": name, "type": "STRING" }))).collect()
}

fn selecting(expression: &str) -> Value {
    json!({ "schemas": [{ "id": "v1", "columns": columns(&[]), "select": { "window_start": expression } }] })
}

#[test]
fn a_name_that_would_leave_its_quotes_or_clash_is_refused() {
    for (module, own_name) in MODULES.into_iter().zip(["Facade_Rank", "source_ranked"]) {
        let cases = [
            (json!({ "project": "my`project" }), "Give the project's id"),
            (json!({ "project": "my-project\n" }), "Give the project's id"),
            (json!({ "dataset": "sales`" }), "Give the id alone"),
            (json!({ "name": "or`ders" }), "lowercase letters, digits and inner hyphens"),
            (json!({ "columns": columns(&["to`tal"]) }), "A column's name may have"),
            (json!({ "columns": columns(&["total\\"]) }), "A column's name may have"),
            (json!({ "columns": columns(&["to\ntal"]) }), "A column's name may have"),
            (json!({ "columns": columns(&["total", "Total"]) }), "its own name"),
            (json!({ "columns": columns(&[own_name]) }), "The module's SQL uses the names"),
        ];
        for (changes, words) in cases {
            with_variables(module, changes).failed().says(words);
        }
    }
    with_variables("blue-green", json!({ "releases": [{ "id": "r`", "template": FLEX }] })).failed().says("An id is");
    let schemas = json!({ "schemas": [{ "id": "v`", "columns": columns(&[]) }] });
    with_variables("schema-change", schemas).failed().says("An id is");
    with_variables("schema-change", json!({ "key": ["window_start`"] })).failed().says("REQUIRED columns");
}

#[test]
fn every_name_that_bigquery_allows_is_accepted() {
    let names = columns(&["group", "größe", "net price", "1st-try", "buyer's %", "ranked"]);
    for module in MODULES {
        with_variables(module, json!({ "project": "example.com:my-project", "columns": names })).ok();
    }
}

#[test]
fn a_select_is_one_expression() {
    for expression in [" ", "a; SELECT b", "CONCAT(a, 'open)", "`open"] {
        with_variables("schema-change", selecting(expression)).failed().says("must be one SQL expression");
    }
    let awkward = "CONCAT(`net price`, ';', \"it's\", 'it\\'s') -- the buyer's;\n /* one;\n two' */";
    with_variables("schema-change", selecting(awkward)).ok();
}
