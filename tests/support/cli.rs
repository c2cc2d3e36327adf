//! The CLI's commands. The first one in a world runs `init` for it.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{LazyLock, OnceLock};

use super::{ADDRESS, Plan, Run, Running, Value, World};

static CLI: LazyLock<PathBuf> = LazyLock::new(|| {
    let on_path = |name| {
        std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
    };
    let chosen = std::env::var_os("DATAFLOW_TEST_CLI").filter(|name| !name.is_empty()).map(PathBuf::from);
    chosen.or_else(|| on_path("terraform")).or_else(|| on_path("tofu")).expect("install terraform or tofu")
});

impl World {
    pub fn is_opentofu(&self) -> bool {
        CLI.file_name().is_some_and(|name| name.to_string_lossy().contains("tofu"))
    }

    /// The CLI's major and minor version.
    pub fn cli_version(&self) -> (u32, u32) {
        static REPORT: OnceLock<Value> = OnceLock::new();
        let report =
            REPORT.get_or_init(|| Running::start(self.command(&*CLI).args(["version", "-json"])).wait().ok().json());
        let mut numbers =
            report["terraform_version"].as_str().unwrap().split('.').map(|number| number.parse().unwrap());
        (numbers.next().unwrap(), numbers.next().unwrap())
    }

    /// Needed only after adding a module.
    #[track_caller]
    pub fn init(&self) -> Run {
        self.initialized.store(true, Ordering::Relaxed);
        self.run(&["init"])
    }

    /// Starts any command without waiting for it.
    #[track_caller]
    pub fn spawn(&self, arguments: &[&str]) -> Running {
        if !self.initialized.load(Ordering::Relaxed) {
            self.init().ok();
        }
        // Through the environment, the flag lands after the subcommand and before any positional argument.
        Running::start(self.command(&*CLI).args(arguments).env("TF_CLI_ARGS", "-no-color")).with_patience(self.patience)
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Run {
        self.spawn(arguments).wait()
    }

    #[track_caller]
    pub fn validate(&self) -> Run {
        self.run(&["validate"])
    }

    #[track_caller]
    pub fn plan(&self) -> Plan<'_> {
        self.plan_with(&[])
    }

    #[track_caller]
    pub fn plan_with(&self, options: &[&str]) -> Plan<'_> {
        let file = format!("{}.tfplan", self.plans_made.fetch_add(1, Ordering::Relaxed));
        let run = self.run(&[&["plan", "-detailed-exitcode", "-out", &file], options].concat());
        Plan::new(self, file, run)
    }

    #[track_caller]
    pub fn apply(&self) -> Run {
        self.apply_with(&[])
    }

    #[track_caller]
    pub fn apply_with(&self, options: &[&str]) -> Run {
        self.run(&[&["apply", "-auto-approve"], options].concat())
    }

    /// Follow with `wait_until`, then `interrupt` or `kill`.
    #[track_caller]
    pub fn spawn_apply(&self) -> Running {
        self.spawn(&["apply", "-auto-approve"])
    }

    #[track_caller]
    pub fn destroy(&self) -> Run {
        self.run(&["destroy", "-auto-approve"])
    }

    /// Applies a saved plan that must have that `rollout_action`, and checks that the next plan is empty.
    #[track_caller]
    pub fn roll_out(&self, action: &str) -> Run {
        let run = self.plan().has_action(action).apply();
        run.ok();
        self.plan().is_empty();
        run
    }

    /// The state file; null if there is none yet.
    pub fn state(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.path("terraform.tfstate")).unwrap_or_default()).unwrap_or_default()
    }

    /// The instances in state of `TYPE.NAME` or `data.TYPE.NAME`, deposed and tainted ones included.
    pub fn instances(&self, address: &str) -> Vec<Value> {
        let state = self.state();
        let is_wanted = |resource: &&Value| {
            let prefix = if resource["mode"] == "data" { "data." } else { "" };
            format!("{prefix}{}.{}", resource["type"].as_str().unwrap(), resource["name"].as_str().unwrap()) == address
        };
        let resources = state["resources"].as_array().into_iter().flatten().filter(is_wanted);
        resources.flat_map(|resource| resource["instances"].as_array().unwrap().clone()).collect()
    }

    /// The attributes of the first instance; null if it is not in state.
    pub fn attributes(&self, address: &str) -> Value {
        self.instances(address).first().map(|instance| instance["attributes"].clone()).unwrap_or_default()
    }

    /// An attribute in state of the job at `ADDRESS`.
    pub fn attribute(&self, name: &str) -> Value {
        self.attributes(ADDRESS)[name].clone()
    }

    #[track_caller]
    pub fn job_id(&self) -> String {
        self.attribute("job_id").as_str().expect("a job id in state").to_owned()
    }

    pub fn output(&self, name: &str) -> Value {
        self.state()["outputs"][name]["value"].clone()
    }
}
