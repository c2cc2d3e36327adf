use std::time::Duration;

use super::*;
use crate::google::{Credentials, Endpoints, Secret, Service};
use crate::plugin::value::{Dynamic, Known};

type Block<'a> = &'a [(&'a str, Dynamic)];
type Env<'a> = &'a [(&'a str, &'a str)];

fn set(value: impl Into<Known>) -> Dynamic {
    Value::Value(value.into())
}

fn object(block: Block) -> Object {
    block.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect()
}

fn run(block: Block, env: Env) -> Result<Settings, Vec<String>> {
    let mut diags = Diagnostics::default();
    let env = |name: &str| env.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
    let settings = resolve(&mut diags, &object(block), env);
    assert_eq!(settings.is_some(), diags.errors.is_empty());
    settings.ok_or_else(|| diags.errors.iter().map(|error| error.detail.to_string()).collect())
}

fn google(block: Block, env: Env) -> google::Settings {
    run(block, env).unwrap().google.unwrap()
}

fn external(token: Dynamic) -> (&'static str, Dynamic) {
    let fields = [("audience", set("//pool")), ("service_account_email", set("a@b.c")), ("identity_token", token)];
    ("external_credentials", set(vec![set(object(&fields))]))
}

#[test]
fn an_empty_block_means_default_credentials_and_endpoints() {
    let settings = run(&[("external_credentials", set(Vec::new()))], &[]).unwrap();
    assert_eq!(settings.google, Some(google::Settings::new(Endpoints::default(), Credentials::ApplicationDefault)));
    assert!(settings.project.is_null() && settings.region.is_null() && settings.deletion_policy.is_null());
}

#[test]
fn the_block_wins_then_the_first_variable_that_is_not_empty() {
    let env = [("GOOGLE_PROJECT", " "), ("GOOGLE_CLOUD_PROJECT", "second"), ("GCLOUD_PROJECT", "third")];
    assert_eq!(run(&[("project", set(" mine "))], &env).unwrap().project, Value::Value("mine".into()));
    assert_eq!(run(&[("project", set(""))], &env).unwrap().project, Value::Value("second".into()));
    assert_eq!(run(&[("project", Value::Unknown)], &env).unwrap().project, Value::Unknown);
}

#[test]
fn the_zone_is_the_last_source_of_a_region() {
    let zone = [("zone", set("europe-west4-a"))];
    assert_eq!(run(&zone, &[]).unwrap().region, Value::Value("europe-west4".into()));
    assert_eq!(run(&zone, &[("GOOGLE_REGION", "us-east1")]).unwrap().region, Value::Value("us-east1".into()));
    assert!(run(&[("region", set("us-east1"))], &[("GOOGLE_ZONE", "nonsense")]).is_ok());
}

#[test]
fn credentials_in_the_block_win_over_any_in_the_environment() {
    let env = [("GOOGLE_OAUTH_ACCESS_TOKEN", "token"), ("GOOGLE_CREDENTIALS", "env.json")];
    assert_eq!(google(&[], &env).credentials, Credentials::AccessToken(Secret::new("token")));
    assert_eq!(google(&[], &env[1..]).credentials, Credentials::Key(Secret::new("env.json")));
    assert_eq!(google(&[("credentials", set("k.json"))], &env).credentials, Credentials::Key(Secret::new("k.json")));
    assert!(matches!(google(&[external(set("jwt"))], &env).credentials, Credentials::External(_)));
}

#[test]
fn the_billing_project_needs_the_override() {
    let billing = [("billing_project", set("payer"))];
    assert_eq!(google(&billing, &[]).quota_project, None);
    assert_eq!(google(&billing, &[("USER_PROJECT_OVERRIDE", "1")]).quota_project.as_deref(), Some("payer"));
}

#[test]
fn the_remaining_settings_reach_the_client() {
    let settings = google(
        &[
            ("universe_domain", set("Example.test")),
            ("pubsub_custom_endpoint", set(" http://localhost:1/v1 ")),
            ("request_timeout", set("1m30s")),
            ("impersonate_service_account", set("target@p.test")),
            ("impersonate_service_account_delegates", set(vec![set("hop@p.test"), set("")])),
        ],
        &[("CLOUDSDK_CORE_REQUEST_REASON", "release 7")],
    );
    assert_eq!(settings.endpoints.get(Service::Storage).as_str(), "https://storage.example.test/storage/v1/");
    assert_eq!(settings.endpoints.get(Service::Pubsub).as_str(), "http://localhost:1/v1/");
    assert_eq!(settings.request_timeout, Duration::from_secs(90));
    assert_eq!(settings.request_reason.as_deref(), Some("release 7"));
    assert_eq!(settings.impersonation.unwrap().delegates, ["hop@p.test"]);
}

#[test]
fn the_emulator_takes_every_request_and_no_credentials() {
    let block = [
        ("credentials", Value::Unknown),
        ("impersonate_service_account", set("target@p.test")),
        ("dataflow_custom_endpoint", set("https://example.test/v1b3/")),
    ];
    for host in ["127.0.0.1:9", "http://127.0.0.1:9/"] {
        let settings = google(&block, &[("DATAFLOW_EMULATOR_HOST", host)]);
        assert_eq!(settings.endpoints.get(Service::Dataflow).as_str(), "http://127.0.0.1:9/v1b3/");
        assert_eq!((settings.credentials, settings.impersonation), (Credentials::Anonymous, None));
    }
    let errors = run(&[], &[("DATAFLOW_EMULATOR_HOST", "example.test:9")]).unwrap_err();
    assert!(errors[0].contains("`DATAFLOW_EMULATOR_HOST` is not a loopback"), "{errors:?}");
}

#[test]
fn unknown_values_are_never_errors_and_hold_back_only_what_needs_them() {
    let schema = schema().block;
    let irrelevant = [
        "project",
        "region",
        "zone",
        "default_labels",
        "deletion_policy",
        "billing_project",
        declared::DELEGATES.name,
        declared::ATTRIBUTION.name,
        declared::ATTRIBUTION_STRATEGY.name,
        "extra_regions",
    ];
    for name in schema.attributes.keys().chain(schema.blocks.keys()) {
        let settings = run(&[(name, Value::Unknown)], &[]).unwrap();
        assert_eq!(settings.google.is_some(), irrelevant.contains(&name.as_str()), "{name}");
    }
    assert_eq!(run(&[external(Value::Unknown)], &[]).unwrap().google, None);
    assert_eq!(run(&[("scopes", set(vec![Value::Unknown]))], &[]).unwrap().google, None);
    assert!(run(&[("credentials", set("k.json")), ("access_token", Value::Unknown)], &[]).is_ok());
}

#[test]
fn labels_keep_empty_and_unknown_values_and_drop_null_ones() {
    let labels = object(&[("empty", set("")), ("later", Value::Unknown), ("none", Value::Null)]);
    let settings = run(&[("default_labels", set(labels)), ("deletion_policy", set("prevent"))], &[]).unwrap();
    let expected = [("empty".to_owned(), Value::Value(String::new())), ("later".to_owned(), Value::Unknown)];
    assert_eq!(settings.default_labels, Value::Value(expected.into()));
    assert_eq!(settings.deletion_policy, Value::Value("PREVENT".into()));
}

#[test]
fn every_mistake_is_reported_in_one_run_without_its_value() {
    let mistakes = [
        ("credentials", r#"{"private_key": "hunter2"#, "not valid JSON"),
        ("region", "us-centrl1", "Did you mean `us-central1`?"),
        ("zone", "us-east1", "not a zone"),
        ("request_timeout", "60", "has no unit"),
        ("request_reason", "a\nb", "line break"),
        ("deletion_policy", "keep", "`ABANDON`"),
        ("universe_domain", "https://example.test", "not a domain"),
        ("impersonate_service_account", "a/../b", "not a service account"),
        ("dataflow_custom_endpoint", "http://example.test/v1b3/", "plain HTTP"),
        ("storage_custom_endpoint", "https://example.test/v1/", "/storage/v1/"),
        ("pubsub_custom_endpoint", "https://me:hunter2@example.test/v1/", "password"),
        ("monitoring_custom_endpoint", "example.test", "not an http or https URL"),
    ];
    let errors = run(&mistakes.map(|(name, value, _)| (name, set(value))), &[]).unwrap_err();
    assert_eq!(errors.len(), mistakes.len(), "{errors:#?}");
    for (name, _, words) in mistakes {
        assert!(errors.iter().any(|it| it.contains(&format!("`{name}`")) && it.contains(words)), "{name}: {errors:#?}");
    }
    assert!(!errors.concat().contains("hunter2"));
}

#[test]
fn a_bad_variable_is_named() {
    let errors = run(&[], &[("GCLOUD_REGION", "us-east1-b")]).unwrap_err();
    assert!(errors[0].contains("`GCLOUD_REGION`, is a zone, not a region"), "{errors:?}");
}

#[test]
fn validation_refuses_conflicting_or_incomplete_credentials() {
    let mut diags = Diagnostics::default();
    validate(&mut diags, &object(&[("access_token", set("token")), external(set("jwt"))]));
    validate(&mut diags, &object(&[external(set(""))]));
    assert!(diags.errors[0].detail.contains("`access_token` and `external_credentials` are set together"));
    assert!(diags.errors[1].detail.contains("`external_credentials.identity_token` is empty"));
}

#[test]
fn secrets_are_sensitive_and_hidden_from_debug() {
    let attributes = schema().block.attributes;
    for name in ["credentials", "access_token"] {
        assert!(attributes[name].sensitive);
        assert!(!format!("{:?}", run(&[(name, set("hunter2"))], &[])).contains("hunter2"));
    }
    assert!(!format!("{:?}", run(&[external(set("hunter2"))], &[])).contains("hunter2"));
}
