//! Tokens and write-only parameters stay out of everything that is kept or shown, and limits are refused early.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::support::*;

const TOKEN: &str = "ya29.only-the-service-may-see-this";
/// Part of every secret below, in letters that no escaping changes.
const MARK: &str = "hunter2";
const SECRET: &str = "hunter2 \"first\" & <more>";

/// The provider's own view of a resource, which state holds in base64.
pub fn private_state(world: &World) -> String {
    let instances = world.instances(ADDRESS);
    let decoded =
        instances.iter().map(|instance| BASE64.decode(instance["private"].as_str().unwrap_or_default()).unwrap());
    String::from_utf8(decoded.flatten().collect()).unwrap()
}

/// A plan file is a zip archive of deflated members.
pub fn unpacked(plan: &Plan, world: &World) -> String {
    let archive = std::fs::read(world.path(&plan.file)).unwrap();
    let length_at = |offset: usize| usize::from(u16::from_le_bytes([archive[offset], archive[offset + 1]]));
    let headers = (0..archive.len()).filter(|&offset| archive[offset..].starts_with(b"PK\x03\x04"));
    let data = headers.map(|header| &archive[header + 30 + length_at(header + 26) + length_at(header + 28)..]);
    let members = data.flat_map(|data| miniz_oxide::inflate::decompress_to_vec(data).unwrap());
    String::from_utf8_lossy(&members.collect::<Vec<_>>()).into_owned()
}

fn with_secret<'a>(world: &'a World, template_name: &str, version: u32, secret: &str) -> &'a World {
    // The CLI itself logs nothing of a variable that comes from a file.
    world.write_file("secret.auto.tfvars.json", &json!({ "password": secret }).to_string());
    world.write_file("variables.tf", "variable \"password\" {\ntype = string\nephemeral = true\n}");
    let body = format!(
        "parameters = {{ table = \"sales\" }}\nparameters_wo = {{ login = var.password }}\nparameters_wo_version = {version}"
    );
    world.job_from(Kind::Flex, template_name, &body)
}

#[track_caller]
fn assert_not_kept(world: &World) {
    let labels: Vec<_> = world.jobs().into_iter().map(|job| job.effective.labels).collect();
    for kept in [world.state().to_string(), private_state(world), format!("{labels:?}")] {
        assert!(!kept.contains(MARK), "{kept}");
    }
}

#[test]
fn credentials_and_endpoints_from_the_provider_block_reach_every_service_and_no_log() {
    let world = World::new();
    world.unset_env("DATAFLOW_EMULATOR_HOST");
    world.configure(|config| config.access.token = Some(TOKEN.to_owned()));
    let sign_in = |token: &str| {
        let endpoints =
            [("dataflow", "/v1b3/"), ("storage", "/storage/v1/"), ("pubsub", "/v1/"), ("monitoring", "/v3/")]
                .map(|(service, path)| format!("{service}_custom_endpoint = \"{}\"\n", world.emulator.url(path)));
        let billing = "user_project_override = true\nbilling_project = \"payer\"";
        world.provider(&format!("{}access_token = \"{token}\"\n{billing}", endpoints.concat()));
    };
    let body = "enable_streaming_engine = true\nrollout {\nstrategy = \"drain_and_launch\"\nreplay { subscription = \"orders\" }\n}";
    sign_in(TOKEN);
    world.set_env("TF_LOG", "trace");
    world.job(Kind::Flex, body).apply().ok().says("launching orders").never_says(TOKEN);
    world.job_from(Kind::Flex, "v2", body).apply().ok().never_says(TOKEN);
    assert!(!(world.state().to_string() + &private_state(&world)).contains(TOKEN));
    for service in ["/v1b3/", "/storage/v1/", "/v1/", "/v3/"] {
        assert!(world.requests().iter().any(|request| request.path.starts_with(service)), "no call to {service}");
    }
    for request in world.requests() {
        assert_eq!(request.headers["authorization"], format!("Bearer {TOKEN}"));
        assert_eq!(request.headers["x-goog-user-project"], "payer");
    }

    sign_in("ya29.expired");
    world.apply().failed().says("invalid authentication credentials").never_says("ya29.expired");
    world.tracked_job();
    assert!(world.escapes().is_empty());
}

#[test]
fn a_write_only_parameter_reaches_the_job_and_nothing_else() {
    let world = World::new();
    world.set_env("TF_LOG", "trace");
    for (version, secret) in [(1, SECRET), (2, "hunter2-second")] {
        let plan = with_secret(&world, "v1", version, secret).plan();
        let content = unpacked(plan.has_changes(), &world);
        assert!(content.contains("rollout_action") && !content.contains(MARK));
        plan.never_says(MARK);
        plan.apply().ok().never_says(MARK);
        assert_eq!(world.tracked_job().launch.parameters["login"], secret);
        assert_not_kept(&world);
    }
    with_secret(&world, "v1", 2, "hunter2-third").plan().is_empty().never_says(MARK);
}

#[test]
fn a_write_only_parameter_that_the_service_echoes_is_hidden() {
    let world = World::new();
    world.set_env("TF_LOG", "trace");
    world.template_with(Kind::Flex, "v1", json!({ "echoParameters": true }));
    world.template_with(Kind::Flex, "v2", json!({ "echoParameters": true, "failsToLaunch": true }));
    with_secret(&world, "v1", 1, SECRET).apply().ok();
    with_secret(&world, "v2", 1, SECRET).apply().failed().says("(sensitive value)").says("sales").never_says(MARK);
    assert!(format!("{:?}", world.jobs()[1].messages).contains(MARK));

    world.inject(Fault::on_launch(Effect::refuse(400, &format!("Cannot use {SECRET}."))));
    world.apply().failed().says("Cannot use (sensitive value).").never_says(MARK);
    assert_not_kept(&world);

    world.outside(&world.job_id(), Act::Fail("The login was refused.".into()));
    with_secret(&world, "v1", 1, SECRET).plan().has_changes().says("Its messages are not shown").never_says(MARK);
}

#[test]
fn a_write_only_parameter_is_not_read_back_by_drift_or_import() {
    let world = World::new();
    with_secret(&world, "v1", 1, SECRET).apply().ok();
    world.outside(&world.job_id(), Act::Update(json!({ "parameters": { "login": "hunter2-theirs" } })));
    world.settle();
    world.apply_with(&["-refresh-only"]).ok().says("It differs in `parameters.login`").never_says(MARK);
    assert_not_kept(&world);

    world.run(&["state", "rm", ADDRESS]).ok();
    world.run(&["import", ADDRESS, NAME]).ok().never_says(MARK);
    assert_not_kept(&world);
}

#[test]
fn a_request_or_labels_past_the_services_limits_are_refused_before_any_call() {
    let world = World::new();
    world.write_file("schema.txt", &"x".repeat(1 << 20));
    let labels = "labels = { for number in range(61) : \"label-${number}\" => \"x\" }";
    let plan = world.job(Kind::Flex, &format!("{labels}\nparameters = {{ schema = file(\"schema.txt\") }}")).plan();
    plan.failed().says("Dataflow accepts 1 MB").says("The job has 61 labels").says("Keep to 60.");
    assert!(world.requests().is_empty());
    world.job(Kind::Flex, &labels.replace("61", "60")).apply().ok();
    assert_eq!(world.tracked_job().effective.labels.len(), 64);
}

#[test]
fn write_only_parameters_without_a_version_are_warned_of() {
    let world = World::new();
    world.job(Kind::Flex, "parameters_wo = { login = \"a\" }").validate().ok().says("never rolls out");
    with_secret(&world, "v1", 1, SECRET).validate().ok().never_says("Warning");
}

#[test]
fn a_pipeline_option_with_a_secret_sounding_name_is_hidden_in_the_services_words() {
    let world = World::new();
    world.inject(Fault::on_launch(Effect::refuse(400, &format!("Cannot use --password={MARK}."))));
    let apply =
        world.job(Kind::Flex, &format!("additional_pipeline_options = sensitive([\"password={MARK}\"])")).apply();
    apply.failed().says("Cannot use").never_says(MARK);
}
