//! The templates that every world starts with. All stream, and all but the strict ones accept any parameter.

use super::{Emulator, Kind, SampleTemplate, json};

pub const FLEX: &str = "gs://templates/flex/v1";
pub const CLASSIC: &str = "gs://templates/classic/v1";

/// The path of a ready-made template:
///
/// - `v1`, `v2`: Java, compatible with each other, with one stateful step named `Count`
/// - `python`, `go`: the same, built with those SDKs. All read the parameter `fields` as a list.
/// - `flags-false`, `flags-unset`: the same, with metadata that denies or omits streaming and at-least-once mode
/// - `renamed`: calls the step `Tally`, so an update needs a mapping
/// - `incompatible`: has another coder, so no update can succeed
/// - `strict`: requires `inputSubscription`, with a pattern, and allows only `outputTable` beside it
/// - `batch`, `fails-to-launch`, `crashes` (a minute after RUNNING), `never-drains`, `lagging`, `logs-errors`
/// - `no-workers` (RUNNING, and never processes), `frozen-watermark` (from a minute after its workers start)
pub fn template(kind: Kind, name: &str) -> String {
    format!("gs://templates/{}/{name}", if kind == Kind::Flex { "flex" } else { "classic" })
}

pub fn put_templates(emulator: &Emulator) {
    let parameters = json!([
        { "name": "inputSubscription", "regexes": ["^projects\\/[^\\n\\r\\/]+\\/subscriptions\\/[^\\n\\r\\/]+$"] },
        { "name": "outputTable", "isOptional": true },
    ]);
    for kind in super::KINDS {
        let plain = || SampleTemplate::new(kind);
        let templates = [
            ("v1", plain()),
            ("v2", plain().metadata(json!({ "description": "The second release." }))),
            ("python", plain().python()),
            ("go", plain().go()),
            ("flags-false", plain().metadata(json!({ "streaming": false, "supportsAtLeastOnce": false }))),
            ("flags-unset", plain().metadata(json!({ "streaming": null, "supportsAtLeastOnce": null }))),
            ("no-workers", plain().traits(json!({ "workersNeverStart": true }))),
            ("frozen-watermark", plain().traits(json!({ "watermarkFreezesAfterSeconds": 60 }))),
            ("renamed", plain().traits(json!({ "steps": ["Tally"] }))),
            ("incompatible", plain().traits(json!({ "steps": ["Count:OtherCoder"] }))),
            ("strict", plain().metadata(json!({ "parameters": parameters }))),
            ("batch", plain().batch()),
            ("fails-to-launch", plain().traits(json!({ "failsToLaunch": true }))),
            ("crashes", plain().traits(json!({ "failsAfterSeconds": 60 }))),
            ("never-drains", plain().traits(json!({ "neverDrains": true }))),
            ("lagging", plain().traits(json!({ "watermarkLagSeconds": 3600, "watermarkStuck": true }))),
            (
                "logs-errors",
                plain().traits(json!({ "errorMessages": ["java.lang.IllegalStateException: bad record"] })),
            ),
        ];
        for (name, sample) in templates {
            emulator.put_template(&template(kind, name), &sample);
        }
    }
}
