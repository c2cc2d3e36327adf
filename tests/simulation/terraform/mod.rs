//! A model of Terraform core for one resource. All that the provider decides is left to the real job resource.

mod apply;
mod attributes;
mod plan;
mod process;

use terraform_provider_dataflow::plugin::value::Object;
use terraform_provider_dataflow::plugin::{Private, Resource};

pub use attributes::Attributes;
pub use plan::{Change, Goal, Plan};
pub use process::Process;

use crate::Verdict;
use crate::books::Owner;
use crate::config::SECRET;
use crate::world::World;
use process::Answer;

#[derive(Clone)]
pub struct Instance {
    pub owner: Owner,
    pub attributes: Attributes,
    /// Only ever handed back to the provider.
    private: Private,
    is_tainted: bool,
}

#[derive(Clone, Default)]
pub struct State {
    pub current: Option<Instance>,
    /// Replaced under `create_before_destroy`, and not destroyed yet.
    pub deposed: Vec<Instance>,
}

impl State {
    pub fn instances(&self) -> impl Iterator<Item = &Instance> {
        self.current.iter().chain(&self.deposed)
    }
}

/// Why a command stopped early.
pub enum Halt {
    /// With the errors that the user sees.
    Failed(String),
    Interrupted,
    Broken(String),
}

impl From<String> for Halt {
    fn from(broken: String) -> Self {
        Self::Broken(broken)
    }
}

/// Passes a broken promise on, and leaves the rest to the caller.
pub fn unless_broken<T>(result: Result<T, Halt>) -> Verdict<Result<T, Halt>> {
    if let Err(Halt::Broken(broken)) = result { Err(broken) } else { Ok(result) }
}

/// Terraform starts nothing more after an error or an interruption.
fn go_on(process: &Process, errors: String) -> Result<(), Halt> {
    match errors {
        _ if process.is_interrupted() => Err(Halt::Interrupted),
        errors if errors.is_empty() => Ok(()),
        errors => Err(Halt::Failed(errors)),
    }
}

impl World {
    /// Logs a call that returns a state, and searches all that it gave for the write-only value.
    fn receive(&mut self, process: &Process, call: &str, answer: &Answer<(Object, Private)>) -> Verdict {
        let jobs = answer.result.as_ref().map(|(state, _)| {
            let shown = ["rollout_action", "job_id", "other_job_ids"].map(|name| state.get(name).map(attributes::show));
            format!(" [{}]", shown.map(Option::unwrap_or_default).join(" ").trim())
        });
        let ending = if answer.is_killed { "killed" } else { &answer.errors };
        let warnings = if self.is_traced { answer.warnings.as_str() } else { "" };
        self.note(process, format!("{call}{}: {ending} {warnings}", jobs.unwrap_or_default()));
        if self.has_planted_secret {
            let words = format!("{}{}", answer.errors, answer.warnings);
            require!(!words.contains(SECRET), "a secret is in a diagnostic: {words}");
            if let Some((state, private)) = &answer.result {
                let holder =
                    state.iter().find(|(_, value)| value.is_value() && attributes::show(value).contains(SECRET));
                require!(holder.is_none(), "a secret is in state: {holder:?}");
                require!(!private.to_string().contains(SECRET), "a secret is in private state: after {call}");
            }
        }
        Ok(())
    }

    /// Whether the job could be imported.
    pub async fn import(&mut self, region: &str, id: &str) -> Verdict<bool> {
        let process = self.start_process(&[]);
        let answer = process.call(async |resource, diags| resource.import(diags, format!("{region}/{id}")).await).await;
        self.count("imports");
        self.receive(&process, "import", &answer)?;
        self.state.current = answer.result.map(|(state, private)| Instance {
            owner: self.books.owner_of(id),
            attributes: Attributes::received(state),
            private,
            is_tainted: false,
        });
        Ok(self.state.current.is_some())
    }
}
