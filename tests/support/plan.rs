//! A saved plan.

use std::cell::OnceCell;
use std::ops::Deref;

use super::{ADDRESS, Run, Running, Value, World};

/// Dereferences to the run of `plan -detailed-exitcode`, for `says`, `failed` and `code`.
pub struct Plan<'a> {
    world: &'a World,
    /// In the working directory.
    pub file: String,
    run: Run,
    shown: OnceCell<Value>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(world: &'a World, file: String, run: Run) -> Self {
        Self { world, file, run, shown: OnceCell::new() }
    }

    /// The output of `show -json`, which runs on first use.
    #[track_caller]
    pub fn json(&self) -> &Value {
        self.expect(matches!(self.code, Some(0 | 2)), "a plan");
        self.shown.get_or_init(|| self.world.run(&["show", "-json", &self.file]).ok().json())
    }

    /// The `change` of a resource; null if the plan has none.
    #[track_caller]
    pub fn change_of(&self, address: &str) -> &Value {
        let mut changes = self.json()["resource_changes"].as_array().into_iter().flatten();
        changes.find(|change| change["address"] == address).map_or(&Value::Null, |change| &change["change"])
    }

    /// Terraform's own actions for the job at `ADDRESS`, such as `["delete", "create"]`.
    #[track_caller]
    pub fn actions(&self) -> Vec<&str> {
        self.change_of(ADDRESS)["actions"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    #[track_caller]
    pub fn after(&self, attribute: &str) -> &Value {
        &self.change_of(ADDRESS)["after"][attribute]
    }

    #[track_caller]
    pub fn is_unknown(&self, attribute: &str) -> bool {
        self.change_of(ADDRESS)["after_unknown"][attribute] == true
    }

    #[track_caller]
    pub fn summary(&self) -> &str {
        self.after("rollout_summary").as_str().unwrap_or_default()
    }

    /// Asserts exit code 0.
    #[track_caller]
    pub fn is_empty(&self) -> &Self {
        self.expect(self.code == Some(0), "an empty plan");
        self
    }

    /// Asserts exit code 2.
    #[track_caller]
    pub fn has_changes(&self) -> &Self {
        self.expect(self.code == Some(2), "a plan with changes");
        self
    }

    /// Asserts that there are changes, with that `rollout_action`.
    #[track_caller]
    pub fn has_action(&self, action: &str) -> &Self {
        if self.has_changes().printed_action() != Some(action) {
            let planned = self.after("rollout_action");
            self.expect(planned == action, &format!("rollout_action {action:?}, not {planned},"));
        }
        self
    }

    /// The new `rollout_action` of the job at `ADDRESS`, where the plan's text shows one. It saves a run of `show`.
    fn printed_action(&self) -> Option<&str> {
        let (_, actions) = self.stdout.split_once("will perform the following actions:")?;
        let (_, change) = actions.split_once(&format!("\n  # {ADDRESS} "))?;
        let (block, _) = change.split_once("\n    }")?;
        let line = block.lines().find_map(|line| {
            line.strip_prefix("      ~ rollout_action ").or_else(|| line.strip_prefix("      + rollout_action "))
        })?;
        line.strip_suffix('"')?.rsplit('"').next()
    }

    #[track_caller]
    pub fn spawn_apply(&self) -> Running {
        self.expect(matches!(self.code, Some(0 | 2)), "a plan");
        self.world.spawn(&["apply", &self.file])
    }

    #[track_caller]
    pub fn apply(&self) -> Run {
        self.spawn_apply().wait()
    }
}

impl Deref for Plan<'_> {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}
