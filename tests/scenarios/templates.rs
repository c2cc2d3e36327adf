//! A template is checked when a launch is planned, and again before anything stops.

use crate::support::*;

const SPEC: &str = "gs://build/orders.json";
const DRAINS_FIRST: &str = "rollout {\nstrategy = \"drain_and_launch\"\n}";

fn from_spec<'a>(world: &'a World, body: &str) -> &'a World {
    world.job(Kind::Flex, &format!("container_spec_gcs_path = \"{SPEC}\"\n{body}"))
}

#[test]
fn wrong_parameters_fail_the_plan_with_the_fix() {
    let world = World::new();
    let block = |label, kind, parameters| {
        job_block(label, kind, "strict", &format!("name = \"{label}\"\nparameters = {{ {parameters} }}"))
    };
    let blocks = [
        block("missing", Kind::Flex, ""),
        block("misspelt", Kind::Classic, "inputSubscripton = \"projects/p/subscriptions/s\""),
        block("mismatch", Kind::Flex, "inputSubscription = \"orders\", outputTabel = \"t\""),
    ];
    let plan = world.write(&blocks.concat()).plan();
    plan.failed().says("Add `inputSubscription` to `parameters`.");
    plan.says("Did you mean `inputSubscription` where you wrote `inputSubscripton`?");
    plan.says("The value of `inputSubscription` does not match").says("Did you mean `outputTable`?");
    assert!(world.changes().is_empty());
}

#[test]
fn the_wrong_kind_fails_the_plan_and_the_flags_in_metadata_only_warn() {
    let world = World::new();
    world.put_template(SPEC, &SampleTemplate::flex().metadata(json!({ "supportsAtLeastOnce": false })));
    let mode =
        format!("container_spec_gcs_path = \"{SPEC}\"\nadditional_experiments = [\"streaming_mode_at_least_once\"]");
    let blocks = [
        job_block("a", Kind::Classic, "v1", &format!("template_gcs_path = \"{FLEX}\"")),
        job_block("b", Kind::Flex, "v1", &format!("container_spec_gcs_path = \"{CLASSIC}\"")),
        job_block("c", Kind::Classic, "batch", ""),
        job_block("d", Kind::Flex, "v1", &mode),
        job_block("e", Kind::Flex, "batch", ""),
    ];
    let plan = world.write(&blocks.concat()).plan();
    plan.failed().says("Set `container_spec_gcs_path` instead.").says("Set `template_gcs_path` instead.");
    plan.says("Error: The template makes a batch job");
    plan.says("Warning: Template may be for batch jobs").says("Warning: Template may not support the streaming mode");
}

#[test]
fn mixed_key_styles_are_read_and_silence_about_streaming_refuses_nothing() {
    let world = World::new();
    let parameters =
        json!([{ "name": "input", "help_text": "Where to read." }, { "name": "shards", "is_optional": true }]);
    let metadata =
        json!({ "parameters": parameters, "default_streaming_mode": "AT_LEAST_ONCE", "supportsAtLeastOnce": true });
    let spec = json!({ "image": "example.invalid/orders:1", "sdk_info": { "language": "JAVA" }, "metadata": metadata });
    world.put_object(SPEC, format!("\u{feff}{spec}"));
    from_spec(&world, "").plan().failed().says("The template requires `input`. Where to read.");
    world.put_object(SPEC, spec.to_string());
    from_spec(&world, "parameters = { input = \"a\", streaming = true }").roll_out("create");
    assert_eq!(world.attribute("streaming_mode"), "at_least_once");
}

#[test]
fn metadata_that_is_not_json_is_a_warning_with_the_place_of_the_mistake() {
    let world = World::new();
    world.put_object(SPEC, "{\n  \"image\": \"example.invalid/orders:1\",\n}");
    let plan = from_spec(&world, "").plan();
    plan.has_changes().says("The Flex spec is not valid JSON: trailing comma at line 3 column 1.");
    world.put_object(&format!("{CLASSIC}_metadata"), "name: orders");
    world
        .job(Kind::Classic, "")
        .plan()
        .has_changes()
        .says("The `_metadata` file beside the template is not valid JSON");
}

#[test]
fn a_template_that_the_plan_could_not_read_is_checked_before_the_old_job_stops() {
    let world = World::new();
    world.job(Kind::Flex, DRAINS_FIRST).apply().ok();
    world.clear_requests();
    let unwritten = from_spec(&world, DRAINS_FIRST).plan();
    world.put_template(SPEC, &SampleTemplate::flex().metadata(json!({ "parameters": [{ "name": "input" }] })));
    unwritten.has_action("drain_and_launch").apply().failed().says("The template requires `input`.");

    world.configure(|config| config.access.denied = vec!["storage.objects.get".to_owned()]);
    let forbidden = world.plan();
    world.configure(|config| config.access.denied.clear());
    forbidden.has_changes().apply().failed().says("The template requires `input`.");
    assert!(world.changes().is_empty());
    world.tracked_job();
}

#[test]
fn what_only_the_service_refuses_is_found_before_the_old_job_stops() {
    let world = World::new();
    world.job(Kind::Flex, DRAINS_FIRST).apply().ok();
    let body = format!("parameters = {{ inputSubscription = \"{SUBSCRIPTION}\", colour = \"red\" }}\n{DRAINS_FIRST}");
    world.job_from(Kind::Flex, "strict", &body).apply().failed().says("colour").says("Unrecognized parameter");
    from_spec(&world, DRAINS_FIRST).apply().failed().says("Unable to open template file");
    assert!(world.tracked_job().stop_requests.is_empty());
}

#[test]
fn a_template_that_only_the_service_may_read_still_launches() {
    let world = World::new();
    world.configure(|config| config.access.denied = vec!["storage.objects.get".to_owned()]);
    world.job(Kind::Flex, "").roll_out("create");
    assert_eq!(world.attribute("template_hash"), Value::Null);
}

#[test]
fn a_batch_job_that_the_metadata_did_not_announce_fails_the_apply() {
    let world = World::new();
    world.configure(|config| config.durations.batch = 86_400.0 * 7.0);
    world.template_with(Kind::Flex, "v1", json!({ "batch": true }));
    world.job(Kind::Flex, "").apply().failed().says("The template made a batch job");
    assert_eq!(world.job_id(), world.jobs()[0].id);
    world.destroy().failed().says("Only streaming workflows can be drained");
}

#[test]
fn a_large_classic_template_is_checked_and_a_spec_past_the_limit_is_refused() {
    let world = World::new();
    let graph = json!({ "type": "JOB_TYPE_STREAMING", "steps": [{ "name": "A".repeat(2 << 20) }] }).to_string();
    world.put_object(&template(Kind::Classic, "strict"), graph.clone());
    world.job_from(Kind::Classic, "strict", "").plan().failed().says("The template requires `inputSubscription`.");
    let downloaded: usize = world.requests().iter().map(|request| request.response_bytes).sum();
    assert!(downloaded < graph.len() / 2, "{downloaded} bytes");
    world.put_object(SPEC, graph);
    from_spec(&world, "").plan().failed().says("Template is too large").says("1048576 bytes");
}

#[test]
fn the_data_source_and_the_resource_give_one_hash() {
    let world = World::new();
    let blocks = [("flex", Kind::Flex, FLEX), ("classic", Kind::Classic, CLASSIC)].map(|(label, kind, path)| {
        job_block(label, kind, "v1", &format!("name = \"{label}\""))
            + &format!("data \"dataflow_template\" \"{label}\" {{ path = \"{path}\" }}\n")
    });
    world.write(&blocks.concat()).apply().ok();
    for label in ["flex", "classic"] {
        let hash = &world.attributes(&format!("data.dataflow_template.{label}"))["content_hash"];
        assert!(hash.is_string());
        assert_eq!(hash, &world.attributes(&format!("dataflow_streaming_job.{label}"))["template_hash"]);
    }
}

#[test]
#[ignore = "needs DATAFLOW_REFERENCE_DIR"]
fn googles_published_specs_name_their_missing_parameters_and_pass_as_streaming() {
    let world = World::new();
    for name in ["avro", "proto"] {
        let file = format!("templates/flex-spec-pubsub-{name}-to-bigquery.json");
        world.put_object(SPEC, std::fs::read(required_path("DATAFLOW_REFERENCE_DIR").join(file)).unwrap());
        let plan = from_spec(&world, "").plan();
        plan.failed().says("The template requires `inputSubscription`.").never_says("batch jobs");
    }
}

#[test]
fn a_replace_with_a_missing_template_is_refused_because_terraform_stops_the_job_first() {
    let world = World::new();
    world.job(Kind::Flex, "").apply().ok();
    world.job_from(Kind::Flex, "v2", "name = \"orders-2\"").plan().has_changes().never_says("does not exist");
    for kind in KINDS {
        world.job_from(kind, "v22", "name = \"orders-2\"").plan().failed().says("The template does not exist");
    }
}
