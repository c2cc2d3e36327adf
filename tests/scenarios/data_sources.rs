//! `dataflow_job`, `dataflow_jobs` and `dataflow_template`.

mod in_process;
mod job;
mod jobs;
mod template;

use crate::support::*;

/// Writes one data source of that type for each label and body.
fn write_sources<'a>(world: &'a World, type_name: &str, sources: &[(&str, &str)]) -> &'a World {
    let blocks = sources.iter().map(|(label, body)| format!("data \"{type_name}\" \"{label}\" {{\n{body}\n}}\n"));
    world.write(&blocks.collect::<String>())
}

/// Asserts each entry of `expected`, and ignores other attributes.
#[track_caller]
fn assert_has(attributes: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(attributes.get(name), Some(value), "{name} in {attributes:#}");
    }
}

/// The labels of a job that this provider launched with write-only parameters.
fn labels_with_secrets() -> Value {
    json!({
        "team": "data",
        "tf-dataflow-owner": "0123456789ab",
        "tf-dataflow-release": "0123456789ab-0123456789ab-none-none",
        "tf-dataflow-launch": "0123456789ab-wo",
        "tf-dataflow-replaces": "none",
    })
}

#[test]
fn the_examples_run_and_the_check_notices_a_dead_job() {
    let world = World::new();
    let job = world.outside_job(NAME, FLEX, json!({}));
    world.configure(|config| config.missing_samples = 0.0);
    world.put_template("gs://my-bucket/templates/orders.json", &SampleTemplate::flex());
    world.write_file("job.tf", include_str!("../../examples/data-sources/dataflow_job/data-source.tf"));
    world.write_file("jobs.tf", include_str!("../../examples/data-sources/dataflow_jobs/data-source.tf"));
    world.write_file("template.tf", include_str!("../../examples/data-sources/dataflow_template/data-source.tf"));
    world.init().ok();
    world.freeze();
    world.apply().ok().never_says("Warning");
    assert_eq!(world.output("can_run_at_least_once"), true);

    world.outside(&job.id, Act::Fail("out of memory".into()));
    // A failed job's reason is logged late.
    world.skip("1m");
    world.plan().says("The job is JOB_STATE_FAILED").says("or is not reported").says("out of memory");
}

#[test]
fn arguments_that_are_unknown_in_the_plan_are_read_in_the_apply() {
    let world = World::new();
    let job = world.outside_job(NAME, FLEX, json!({}));
    world.write(&format!(
        r#"resource "terraform_data" "late" {{ input = {{ id = "{}", path = "{FLEX}", state = "running" }} }}
           data "dataflow_job" "it" {{ job_id = terraform_data.late.output.id }}
           data "dataflow_jobs" "it" {{ states = [terraform_data.late.output.state] }}
           data "dataflow_template" "it" {{ path = terraform_data.late.output.path }}"#,
        job.id
    ));
    world.apply().ok();
    assert_eq!(world.attributes("data.dataflow_job.it")["name"], NAME);
    assert_eq!(world.attributes("data.dataflow_jobs.it")["job_ids"], json!([job.id]));
    assert_eq!(world.attributes("data.dataflow_template.it")["kind"], "flex");
}

#[test]
fn bad_arguments_are_refused_by_validate() {
    let world = World::new();
    let cases = [
        ("job", "", "No job is named"),
        ("job", "name = \"a\"\njob_id = \"b\"", "Both `name` and `job_id` are set"),
        ("job", r#"job_id = "jobs/1?view=all""#, "is not an id"),
        ("job", "name = \"a\"\nregion = \"us-centrl1\"", "Did you mean `us-central1`?"),
        ("job", "name = \"a\"\nerror_window = \"30\"", "has no unit"),
        ("job", "name = \"a\"\nerror_window = \"0m\"", "can hold no error"),
        ("jobs", r#"states = ["runing"]"#, "Did you mean `running`?"),
        ("jobs", r#"type = "stream""#, "Use `streaming` or `batch`"),
        ("jobs", r#"name_regex = "*-orders""#, "is not a regular expression"),
        ("jobs", r#"region = "all""#, "Set `all_regions = true` instead"),
        ("jobs", "region = \"us-east1\"\nall_regions = true", "Choose one region or all"),
        ("jobs", r#"project = "my project""#, "is not a project id"),
        ("template", r#"path = " ""#, "`path` is empty"),
        ("template", r#"path = "bucket/spec.json""#, "does not start with `gs://`"),
        ("template", r#"path = "gs://bucket/folder/""#, "names a folder"),
    ];
    let blocks = cases.iter().enumerate();
    let blocks = blocks.map(|(n, (kind, body, _))| format!("data \"dataflow_{kind}\" \"n{n}\" {{\n{body}\n}}\n"));
    let run = world.write(&blocks.collect::<String>()).validate();
    for (_, _, phrase) in cases {
        run.failed().says(phrase);
    }
    assert_eq!(world.request_count(), 0);
}

#[test]
fn a_region_that_the_service_does_not_know_is_refused() {
    let world = World::new();
    let job = world.outside_job(NAME, FLEX, json!({}));
    world.provider("region = \"us-west9\"\nextra_regions = [\"us-west9\"]").write(&format!(
        r#"data "dataflow_job" "by_id" {{ job_id = "{}" }}
           data "dataflow_job" "by_name" {{ name = "orders" }}
           data "dataflow_job" "absent" {{ name = "other" }}
           data "dataflow_jobs" "all" {{}}
           data "dataflow_jobs" "none" {{ states = ["failed"] }}"#,
        job.id
    ));
    let run = world.run(&["plan", "-json"]);
    let refusal = "Asked about us-west9, it answered for us-central1";
    assert_eq!(run.failed().stdout.matches(refusal).count(), 5, "{run:?}");
}

#[test]
fn a_refusal_names_the_permission() {
    let world = World::new();
    let job = world.outside_job(NAME, FLEX, json!({}));
    let denied = ["dataflow.jobs.get", "dataflow.jobs.list", "storage.objects.get"];
    world.configure(|config| config.access.denied = denied.map(String::from).into());
    world.write(&format!(
        r#"data "dataflow_job" "it" {{ job_id = "{}" }}
           data "dataflow_jobs" "it" {{}}
           data "dataflow_template" "it" {{ path = "{FLEX}" }}"#,
        job.id
    ));
    let plan = world.plan();
    for permission in denied {
        plan.failed().says(&format!("needs the permission {permission}"));
    }
}

#[test]
fn ctrl_c_ends_reads_that_hang() {
    let world = World::new();
    world.outside_job(NAME, FLEX, json!({}));
    for path in ["/messages", "jobs:aggregated", "/storage/"] {
        world.inject(Fault::on("GET", path, Effect::HangBefore { seconds: None }));
    }
    world.write(&format!(
        r#"data "dataflow_job" "it" {{ name = "orders" }}
           data "dataflow_jobs" "it" {{ all_regions = true }}
           data "dataflow_template" "it" {{ path = "{FLEX}" }}"#
    ));
    let plan = world.spawn(&["plan"]);
    world.wait_for_faults();
    let run = plan.interrupt();
    run.failed().says("Stopped while reading job").says("while listing the jobs").says("while reading the template");
}
