//! When a job has Streaming Engine, and when its launch has to ask for it.

use serde_json::json;
use terraform_provider_dataflow::pipeline::config::template::Metadata;

use crate::fixtures::*;

#[test]
fn the_engine_follows_from_the_argument_the_needs_and_the_template() {
    let experiments = |entries: &[&str]| json!({ "additional_experiments": entries });
    let sdk = |language| json!({ "sdkInfo": { "language": language } });
    let (plain, own) = (sdk("JAVA"), json!({ "defaultEnvironment": { "enableStreamingEngine": true } }));
    let disabled = merged(&experiments(&["disable_streaming_engine"]), &json!({ "min_workers": 2 }));
    // What the running job must have, what a launch has, and whether the request adds the option.
    let cases = [
        (json!({}), &plain, None, None, false),
        (json!({}), &own, None, Some(true), false),
        (json!({ "enable_streaming_engine": false }), &own, Some(false), Some(false), false),
        (json!({ "min_workers": 2 }), &plain, Some(true), Some(true), true),
        (json!({ "min_workers": 2 }), &sdk("GO"), Some(true), Some(true), false),
        (json!({ "min_workers": 2 }), &sdk("PYTHON"), Some(true), Some(true), false),
        (disabled, &sdk("PYTHON"), Some(true), Some(true), true),
        (experiments(&["streaming_mode_at_least_once"]), &plain, Some(true), Some(true), true),
        (experiments(&["enable_streaming_engine"]), &plain, Some(true), Some(true), false),
        (experiments(&["requires_high_availability"]), &plain, Some(true), Some(true), true),
        (experiments(&[PARALLEL, STOP_30M]), &plain, None, Some(true), true),
    ];
    for (configuration, file, running, launched, asks) in cases {
        let (spec, template) = (spec(&configuration), Metadata::read(file));
        let template = Some(&template);
        assert_eq!(
            (
                spec.settings.streaming_engine(),
                spec.engine_at_launch(template),
                spec.must_ask_for_engine(template, false)
            ),
            (running, launched, asks),
            "{configuration} with {file}"
        );
    }
}
