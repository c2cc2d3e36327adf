//! Every statement that the modules give BigQuery, analyzed against the tables that they make.

use crate::folders::*;
use crate::support::*;

struct Rendered {
    /// Each table's schema, by its full name.
    tables: Value,
    view: String,
    merge: Option<String>,
}

/// The values of every resource of that type, wherever the CLI has put them.
fn resources<'a>(state: &'a Value, kind: &str) -> Vec<&'a Value> {
    match state {
        Value::Object(_) if state["type"] == kind => vec![&state["values"]],
        Value::Object(fields) => fields.values().flat_map(|field| resources(field, kind)).collect(),
        Value::Array(items) => items.iter().flat_map(|item| resources(item, kind)).collect(),
        _ => Vec::new(),
    }
}

/// Applies the module once for each of `changes` to `variables`, with BigQuery mocked.
fn render(module: &str, variables: Value, changes: &[Value]) -> Vec<Rendered> {
    let world = world_with_google();
    load(&world, &example("modules").join(module));
    std::fs::remove_dir_all(world.path("tests")).unwrap();
    let common = json!({
        "project": PROJECT, "region": REGION, "name": NAME, "topic": TOPIC, "dataset": "sales",
        "health": { "period": "1m" },
    });
    let assignments = |values: &Value| -> String {
        values.as_object().unwrap().iter().map(|(name, value)| format!("{name} = {value}\n")).collect()
    };
    let mut file = format!("mock_provider \"google\" {{}}\nvariables {{\n{}", assignments(&common));
    file += &format!("{}}}\n", assignments(&variables));
    for (number, change) in changes.iter().enumerate() {
        file += &format!("run \"step_{number}\" {{\nvariables {{\n{}}}\n}}\n", assignments(change));
    }
    let run = world.write_file("render.tftest.hcl", &file).run(&["test", "-json", "-verbose"]);
    let events = run.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let (states, others): (Vec<_>, Vec<_>) = events.partition(|event| event["type"] == "test_state");
    assert_eq!((run.code, states.len()), (Some(0), changes.len()), "{others:#?}");
    states.iter().map(rendered).collect()
}

fn rendered(state: &Value) -> Rendered {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let (views, tables): (Vec<_>, Vec<_>) =
        resources(state, "google_bigquery_table").into_iter().partition(|table| table["view"][0].is_object());
    let entry = |table: &Value| {
        let name = ["project", "dataset_id", "table_id"].map(|part| text(&table[part])).join(".");
        (name, serde_json::from_str::<Value>(&text(&table["schema"])).unwrap())
    };
    let merges = resources(state, "google_bigquery_data_transfer_config");
    assert!(views.len() == 1 && merges.len() <= 1, "a statement would go unchecked");
    Rendered {
        tables: tables.into_iter().map(entry).collect(),
        view: text(&views[0]["view"][0]["query"]),
        merge: merges.first().map(|merge| text(&merge["params"]["query"])),
    }
}

/// The analyzer's verdict on each statement, with the tables beside it.
fn analyze(statements: &[(&Value, &str)]) -> Vec<Value> {
    let cases: Value = statements.iter().map(|(tables, sql)| json!({ "tables": tables, "sql": sql })).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, cases.to_string()).unwrap();
    let mut python = std::process::Command::new(required_path("DATAFLOW_TEST_PYTHON"));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/judges/analyze_sql.py")).arg(file.path());
    let run = Running::start(&mut python).wait();
    run.ok().json().as_array().unwrap().clone()
}

/// The view and any merge must be valid, and the view must have the names and types of the table's columns.
fn assert_valid(steps: &[Rendered], table: &str) {
    let whole_table = format!("SELECT * FROM `{PROJECT}.sales.{table}`");
    let statements = steps.iter().flat_map(|step| {
        [&whole_table, &step.view, step.merge.as_ref().unwrap_or(&step.view)].map(|sql| (&step.tables, sql.as_str()))
    });
    let statements: Vec<_> = statements.collect();
    let verdicts = analyze(&statements);
    assert_eq!(verdicts.len(), statements.len());
    for ((_, sql), verdict) in statements.iter().zip(&verdicts) {
        assert!(verdict["error"].is_null(), "{}\n{sql}", verdict["error"]);
    }
    verdicts.chunks(3).for_each(|step| assert_eq!(step[1], step[0], "the view's columns"));
}

/// `first`, then a column of each type, and columns whose names need their quotes or could be taken for a table's.
fn with_every_kind_of_column(first: &[Value]) -> Vec<Value> {
    let types = "STRING BYTES INTEGER FLOAT NUMERIC BIGNUMERIC BOOLEAN TIMESTAMP DATE TIME DATETIME GEOGRAPHY JSON";
    let typed = types.split(' ').map(|kind| json!({ "name": format!("a_{kind}"), "type": kind }));
    let names = ["group", "net price", "buyer's größe", "candidates", "ranked", "merged"];
    let named = names.map(|name| json!({ "name": name, "type": "STRING" }));
    let repeated = json!({ "name": "tags", "type": "STRING", "mode": "REPEATED" });
    first.iter().cloned().chain(typed).chain(named).chain([repeated]).collect()
}

#[test]
fn the_blue_green_view_is_valid_over_one_release_and_two() {
    let columns = with_every_kind_of_column(&[json!({ "name": "window_start", "type": "TIMESTAMP" })]);
    let releases = ["v1", "v2"].map(|id| json!({ "id": id, "template": template(Kind::Flex, id) }));
    let changes = [json!({ "releases": releases[..1] }), json!({ "releases": releases })];
    assert_valid(&render("blue-green", json!({ "window": "1m", "columns": columns }), &changes), "orders_v1");
}

#[test]
fn the_schema_changes_view_and_merge_are_valid_whichever_columns_a_schema_drops() {
    let id = json!({ "name": "id", "type": "STRING", "mode": "REQUIRED" });
    let columns = with_every_kind_of_column(&[id.clone(), json!({ "name": "cents", "type": "INT64" })]);
    let live = json!({ "id": "live", "columns": [id] });
    let whole = json!({ "id": "whole", "columns": columns });
    let converted = json!({
        "id": "converted",
        "columns": [{ "name": "ID", "type": "STRING" }, { "name": "dollars", "type": "NUMERIC" }],
        "select": { "cents": "CAST(dollars * 100 AS INT64) -- rounds", "a_DATE": "'2027-01-31'", "a_BYTES": "NULL" },
    });
    let variables = json!({
        "dataset_location": "US", "key": ["id"], "columns": columns, "release": { "template": FLEX, "schema": "live" },
    });
    let lists = [json!([live]), json!([converted, live]), json!([whole, converted, live])];
    let steps = render("schema-change", variables, &lists.map(|schemas| json!({ "schemas": schemas })));
    assert_valid(&steps, "orders_principal");

    // Without the part that gives them their types, the same merge has bare NULLs.
    let merge = steps[0].merge.as_ref().unwrap();
    let (start, rest) = merge.split_once("  SELECT `id`").unwrap();
    let bare = format!("{start}{}", rest.split_once("UNION ALL").unwrap().1);
    let error = analyze(&[(&steps[0].tables, &bare)]).remove(0)["error"].to_string();
    assert!(error.contains("has type INT64 which cannot be inserted into column a_STRING"), "{error}");
}
