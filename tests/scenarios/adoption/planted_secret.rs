//! Plants a secret under an innocent name, takes its job through everything that reads a job, and searches all that is
//! printed or written.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::import;
use crate::secrets::{private_state, unpacked};
use crate::support::*;

/// Part of every secret, in letters that no escaping changes.
const MARK: &str = "zq7planted";
const VARIABLES: &str = "secret.auto.tfvars.json";
const READER: &str = r#"
    data "dataflow_job" "it" {
      name         = "orders"
      error_window = "30d"
    }
    data "dataflow_jobs" "all" {}
    output "all" { value = [data.dataflow_job.it, data.dataflow_jobs.all] }"#;

#[derive(Debug)]
struct Case {
    kind: Kind,
    template: &'static str,
    name: &'static str,
    secret: String,
    is_launched_outside: bool,
}

impl Case {
    /// Each run has another value, as an ephemeral one may.
    fn value(&self, run: usize) -> String {
        self.secret.replace(MARK, &format!("{MARK}{run}"))
    }

    fn configure(&self, world: &World, run: usize) {
        world.write_file(VARIABLES, &json!({ "secret": self.value(run) }).to_string());
        let secret = format!("parameters_wo = {{ {} = var.secret }}\nparameters_wo_version = 1", self.name);
        world.job_from(self.kind, self.template, &format!("parameters = {{ table = \"sales\" }}\n{secret}"));
    }
}

#[track_caller]
fn search(world: &World, run: &Run) {
    run.never_says(MARK);
    assert!(!private_state(world).contains(MARK));
    for file in std::fs::read_dir(world.path("")).unwrap().flatten().filter(|file| file.path().is_file()) {
        let name = file.file_name().into_string().unwrap();
        assert!(name == VARIABLES || !world.read_file(&name).contains(MARK), "{name} has the secret");
    }
}

#[track_caller]
fn plan_and_apply(world: &World, options: &[&str]) -> Run {
    let plan = world.plan_with(options);
    search(world, &plan);
    assert!(!unpacked(&plan, world).contains(MARK) && !plan.json().to_string().contains(MARK));
    let run = plan.apply();
    search(world, &run);
    run
}

fn take_through(case: &Case) {
    let world = World::new();
    let traits = json!({ "echoParameters": true, "errorMessages": ["cannot connect"] });
    let sample = SampleTemplate::new(case.kind).traits(traits);
    let path = template(case.kind, case.template);
    world.put_template(&path, &if case.template == "python" { sample.python() } else { sample });
    world.set_env("TF_LOG", "trace");
    if case.is_launched_outside {
        let parameters = json!({ "table": "sales", case.name: case.value(1) });
        let environment = json!({ "tempLocation": "gs://scratch/tmp" });
        world.outside_job(NAME, &path, json!({ "parameters": parameters, "environment": environment }));
    }
    world.write_file("variables.tf", "variable \"secret\" {\ntype = string\nephemeral = true\n}");
    case.configure(&world, 1);
    if !case.is_launched_outside {
        plan_and_apply(&world, &[]).ok();
        world.settle();
        std::fs::remove_file(world.path("terraform.tfstate")).unwrap();
    }
    assert!(format!("{:?}", world.only_job().messages).contains(MARK));

    import(world.write("").write_file("reader.tf", READER), NAME);
    search(&world, &world.run(&["plan", "-generate-config-out=draft.tf"]));
    assert!(world.read_file("draft.tf").contains(case.name));
    std::fs::remove_file(world.path("draft.tf")).unwrap();
    if !world.is_opentofu() && world.cli_version() >= (1, 14) {
        case.configure(&world, 1);
        let list = "list \"dataflow_streaming_job\" \"all\" {\nprovider = dataflow\ninclude_resource = true\n}";
        search(&world, world.write_file("jobs.tfquery.hcl", list).run(&["query", "-json"]).ok());
    }
    case.configure(&world, 1);
    plan_and_apply(&world, &[]).ok();
    assert_eq!(world.jobs().len(), 1);

    let parameters = json!({ case.name: case.value(2), "another": case.value(3) });
    world.outside(&world.job_id(), Act::Update(json!({ "parameters": parameters })));
    world.settle();
    plan_and_apply(&world, &["-refresh-only"]).ok();

    world.outside(&world.job_id(), Act::Fail("The login was refused.".into()));
    world.settle();
    world.template_with(case.kind, case.template, json!({ "echoParameters": true, "failsToLaunch": true }));
    case.configure(&world, 4);
    plan_and_apply(&world, &[]).failed();
    case.configure(&world, 5);
    plan_and_apply(&world, &["-refresh-only"]).ok();
}

fn cases(is_launched_outside: bool) -> impl Strategy<Value = Case> {
    let names = prop::sample::select(&["login", "endpoint", "outputTable", "fields"]);
    let shapes = ["", "\"", " & <", ",", "\n", "é=", "\\"].map(|mark| format!("a{mark}{MARK}{mark}z")).to_vec();
    (prop::sample::select(&KINDS), prop::sample::select(&["v1", "python"]), names, prop::sample::select(shapes))
        .prop_map(move |(kind, template, name, secret)| Case { kind, template, name, secret, is_launched_outside })
}

proptest! {
    #![proptest_config(Config {
        cases: 2, rng_seed: RngSeed::Fixed(1), max_shrink_iters: 0, failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn a_secret_that_we_sent_shows_nowhere(case in cases(false)) {
        take_through(&case);
    }

    #[test]
    fn a_secret_that_something_else_sent_shows_nowhere(case in cases(true)) {
        take_through(&case);
    }
}
