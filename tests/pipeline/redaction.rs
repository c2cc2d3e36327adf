//! Secrets stay out of everything that is printed or stored.

use proptest::prelude::*;
use serde_json::json;
use terraform_provider_dataflow::pipeline::progress::request::Handover;
use terraform_provider_dataflow::pipeline::values::secrets::redact;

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

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_secret_survives(secret in "[A-C\"\\\\é&]{1,6}", before in "\\PC{0,5}", after in "\\PC{0,5}") {
        let shown = redact(&format!("{before}{secret}{after}{}", json!(secret)), [secret.as_str()]);
        prop_assert!(!shown.contains(&secret), "{shown}");
    }
}
