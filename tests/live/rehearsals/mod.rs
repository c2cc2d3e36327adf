//! The acceptance run against the emulator, whose answers are known.

mod commands;
mod simulated;

use terraform_provider_dataflow::emulator::Emulator;

use crate::support::*;
use crate::target::Target;

const BUCKET: &str = "example-bucket";

fn variables(name: &str) -> Option<String> {
    match name {
        "DATAFLOW_ACC_PROJECT" => Some(PROJECT.to_owned()),
        "DATAFLOW_ACC_BUCKET" => Some(BUCKET.to_owned()),
        _ => None,
    }
}

fn target() -> Target {
    Target::read(variables).unwrap()
}

/// Stand-ins for Google's two templates, and a job, a topic and an object that a run must leave alone.
fn furnish(emulator: &Emulator) {
    for (kind, output) in [(Kind::Flex, "outputDirectory"), (Kind::Classic, "outputTopic")] {
        let parameters = json!({ "parameters": [{ "name": "inputSubscription" }, { "name": output }] });
        emulator.put_template(&target().template(kind), &SampleTemplate::new(kind).metadata(parameters));
    }
    emulator.put_template(CLASSIC, &SampleTemplate::classic());
    let (project, region, name, template) = (PROJECT.into(), REGION.into(), "tf-acc-other".into(), CLASSIC.into());
    emulator.launch_outside(OutsideLaunch { project, region, name, template, ..Default::default() }).unwrap();
    emulator.put_subscription(SUBSCRIPTION, TOPIC);
    emulator.put_object(&format!("gs://{BUCKET}/tf-acc-other/file"), "kept");
}

fn own_jobs(emulator: &Emulator) -> Vec<JobReport> {
    emulator.jobs().into_iter().filter(|job| !job.launched_outside).collect()
}

#[track_caller]
fn assert_only_furniture_is_left(emulator: &Emulator) {
    let active: Vec<_> = emulator.active_jobs().into_iter().map(|job| (job.name, job.state)).collect();
    assert_eq!(active, [("tf-acc-other".to_owned(), State::Running)]);
    assert_eq!(emulator.topics_and_subscriptions(), [TOPIC, SUBSCRIPTION]);
    // A launcher that ignored the run's folder would leave its log in a bucket of the service's.
    let mut objects = emulator.objects();
    objects.retain(|path| !path.starts_with("gs://templates/") && !path.starts_with("gs://dataflow-templates-"));
    assert_eq!(objects, [format!("gs://{BUCKET}/tf-acc-other/file")]);
}

#[test]
fn variables_are_read_as_people_type_them_and_bad_ones_are_named() {
    let with = |name: &str, value: &str| {
        Target::read(|asked| if asked == name { Some(value.to_owned()) } else { variables(asked) })
    };
    assert_eq!(with("DATAFLOW_ACC_BUCKET", " gs://my.bucket/\n").unwrap().bucket, "my.bucket");
    assert_eq!(with("DATAFLOW_ACC_REGION", "").unwrap().region, "us-central1");
    for (name, value) in [
        ("DATAFLOW_ACC_PROJECT", ""),
        ("DATAFLOW_ACC_PROJECT", "My Project"),
        ("DATAFLOW_ACC_BUCKET", "gs://bucket/folder"),
        ("DATAFLOW_ACC_REGION", "us-central1-a"),
        ("DATAFLOW_ACC_CLEAN_UP", "tf-acc"),
        ("GOOGLE_OAUTH_ACCESS_TOKEN", "token"),
    ] {
        assert!(with(name, value).unwrap_err().contains(name), "{name}={value}");
    }
}

#[test]
#[ignore = "needs DATAFLOW_REFERENCE_DIR"]
fn googles_templates_accept_the_runs_parameters() {
    let path = required_path("DATAFLOW_REFERENCE_DIR").join("templates/google-streaming-templates.json");
    let published: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let (emulator, target) = (Emulator::new(Default::default()), target());
    for kind in KINDS {
        let template = target.template(kind);
        let about = &published[template.rsplit('/').next().unwrap()];
        assert_eq!(about["kind"], json!(kind));
        emulator.put_template(&template, &SampleTemplate::new(kind).metadata(about["metadata"].clone()));
        let (name, parameters) = (about["kind"].clone(), target.parameters(kind));
        let launch = json!({ "project": PROJECT, "name": name, "template": template, "parameters": parameters });
        emulator.launch_outside(serde_json::from_value(launch).unwrap()).unwrap();
    }
}
