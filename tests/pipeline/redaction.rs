//! Secrets stay out of everything that is printed or stored.

use proptest::prelude::*;
use serde_json::json;
use terraform_provider_dataflow::pipeline::progress::request::Handover;
use terraform_provider_dataflow::pipeline::values::secrets::redact;

use terraform_provider_dataflow::google::Job;
use terraform_provider_dataflow::pipeline::job::labels::{LaunchDigest, LaunchLabels};
use terraform_provider_dataflow::rollout::read::censor::Censor;

use crate::fixtures::*;

const HIDDEN: &str = "(sensitive value)";

#[test]
fn a_secret_is_hidden_however_the_service_escapes_it() {
    let echoes = [
        r#"p&w="é" 1"#,
        r#"p&w=\"é\" 1"#,
        r#"p\u0026w=\"é\" 1"#,
        r#"p\u0026w\u003d\"é\" 1"#,
        r#"p&w=\"\u00e9\" 1"#,
        "p%26w%3D%22%C3%A9%22%201",
        "p%26w%3D%22%C3%A9%22+1",
    ];
    for echo in echoes {
        assert_eq!(redact(&format!("bad <{echo}>."), ["p&w=\"é\" 1\n"]), format!("bad <{HIDDEN}>."), "{echo}");
    }
}

#[test]
fn overlapping_secrets_and_single_lines_leave_nothing_behind() {
    assert_eq!(redact("<abcdef>", ["abcd", "cdef"]), format!("<{HIDDEN}>"));
    assert_eq!(redact("<ababab>", ["abab"]), format!("<{HIDDEN}>"));
    assert_eq!(redact("at second-line", ["first-line\r\nsecond-line"]), format!("at {HIDDEN}"));
    assert_eq!(redact("as it was", ["", " "]), "as it was");
}

#[test]
fn a_spec_hides_write_only_values_and_those_with_secret_names() {
    let spec = spec(&json!({
        "parameters": { "dbPassword": "hunter22", "table": "orders", "useAuth": "true" },
        "parameters_wo": { "pin": "4711" }, "parameters_wo_version": 1,
    }));
    assert_eq!(spec.redact("hunter22 4711 orders true"), format!("{HIDDEN} {HIDDEN} orders true"));
}

#[test]
fn a_write_only_value_is_sent_but_affects_nothing_that_is_kept() {
    let with = |value| spec(&json!({ "parameters_wo": { "pin": value }, "parameters_wo_version": 1 }));
    let (one, other) = (with("first-secret"), with("other-secret"));
    let [sent, sent_other] = [&one, &other].map(|spec| launch(spec, &Handover::Plain, None));
    assert_eq!(sent.parameters["pin"], "first-secret");
    assert_eq!(sent.environment, sent_other.environment);
    assert_eq!(deployed(&one), deployed(&other));
    assert_eq!(format!("{one:?}"), format!("{other:?}"));
}

/// A job with those options. `has_secrets` is what our labels say, if it has them.
fn job(options: serde_json::Value, has_secrets: Option<bool>) -> Job {
    let stamp = has_secrets.map(|has_secrets| LaunchLabels {
        owner: "owner".into(),
        release: LaunchDigest::default(),
        nonce: "nonce".into(),
        blue_green: false,
        has_green_name: false,
        has_secrets,
        replaces: None,
        name: None,
    });
    let labels = stamp.iter().flat_map(|stamp| stamp.labels()).map(|(key, value)| (key.to_owned(), value)).collect();
    Job { environment: json!({ "sdkPipelineOptions": { "options": options } }), labels, ..Job::default() }
}

#[test]
fn a_jobs_words_keep_only_the_values_that_the_configuration_holds_in_the_open() {
    let spec = spec(&json!({
        "parameters": { "table": "sales", "filter": "northern" },
        "parameters_wo": { "login": "this-run" }, "parameters_wo_version": 1,
    }));
    let options = json!({
        "table": "sales", "filter": "southern", "login": "earlier-run", "hosts": ["alpha", "bravo"], "pin": 471,
        "delimiter": ",", "shards": 0, "region": "us-central1",
    });
    let censor = Censor::of(&job(options, Some(true)), Some(&spec));
    assert_eq!(
        censor.show("sales, southern earlier-run this-run bravo 471 14710 0 us-central1").unwrap(),
        format!("sales, {HIDDEN} {HIDDEN} {HIDDEN} {HIDDEN} {HIDDEN} 14710 0 us-central1")
    );
}

#[test]
fn a_jobs_words_are_withheld_if_it_may_have_a_secret_that_it_does_not_report() {
    let with_login = spec(&json!({ "parameters_wo": { "login": "this-run" }, "parameters_wo_version": 1 }));
    let is_shown = |options, has_secrets, spec| Censor::of(&job(options, has_secrets), spec).show("text").is_some();
    let table = || json!({ "table": "sales" });
    assert!(is_shown(json!(null), Some(false), None) && is_shown(table(), None, None));
    assert!(!is_shown(json!(null), Some(true), None) && !is_shown(json!(null), None, None));
    assert!(!is_shown(table(), Some(true), None) && !is_shown(table(), None, Some(&with_login)));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_secret_survives(secret in "[A-C\"\\\\é&]{1,6}", before in "\\PC{0,5}", after in "\\PC{0,5}") {
        let shown = redact(&format!("{before}{secret}{after}{}", json!(secret)), [secret.as_str()]);
        prop_assert!(!shown.contains(&secret), "{shown}");
    }
}
