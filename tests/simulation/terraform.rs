//! Terraform's plan and apply for one resource, calling the rollout layer as `provider::job` does.

use terraform_provider_dataflow::google::Location;
use terraform_provider_dataflow::pipeline::plan::planner::{self, Action};
use terraform_provider_dataflow::pipeline::state::record::{Other, Record, Role, Status, Trust};
use terraform_provider_dataflow::rollout::{self, Failure, Outcome, adopt};

use crate::checks::{Call, Ending, Owner, Verdict};
use crate::config::{Config, PROJECT, REGION, Switch};
use crate::history::Mishap;
use crate::wire::Process;
use crate::world::World;

#[derive(Clone)]
pub struct Instance {
    pub owner: Owner,
    /// The record, as JSON.
    private: String,
    /// The arguments in state.
    config: Config,
    is_tainted: bool,
}

impl Instance {
    fn new(owner: Owner, record: &Record, config: &Config) -> Self {
        Self { owner, private: serde_json::to_string(record).unwrap(), config: config.clone(), is_tainted: false }
    }

    pub fn record(&self) -> Record {
        serde_json::from_str(&self.private).unwrap()
    }

    fn save(&mut self, record: &Record) {
        self.private = serde_json::to_string(record).unwrap();
    }

    /// Terraform hands over no private state to destroy a tainted resource, so only the attributes are left.
    fn record_to_destroy(&self) -> Record {
        let full = self.record();
        if !self.is_tainted {
            return full;
        }
        let mut record = Record::new(full.owner, full.project, full.region, &full.job.name);
        if full.job.id.is_some() {
            (record.job.status, record.job.state) = (Status::Running, full.job.state);
        }
        let displaced = |other: Other| Other { role: Role::Displaced, release: None, ..other };
        record.others = full.others.into_iter().map(displaced).collect();
        record.deployed = self.config.spec().settings;
        (record.deployed_job, record.job.id) = (full.job.id.clone(), full.job.id);
        record
    }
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

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Nothing,
    Create,
    Update(Action),
    Replace,
    Destroy,
}

pub struct Plan {
    pub config: Config,
    /// As refreshed.
    state: State,
    change: Change,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.change == Change::Nothing && self.state.deposed.is_empty()
    }

    pub fn replacing(self) -> Self {
        Self { change: if self.state.current.is_some() { Change::Replace } else { Change::Create }, ..self }
    }

    pub fn destroying(self) -> Self {
        Self { change: Change::Destroy, ..self }
    }
}

/// Why an apply stopped early.
pub enum Halt {
    Failed(Failure),
    Interrupted,
    Broken(String),
}

impl From<String> for Halt {
    fn from(broken: String) -> Self {
        Self::Broken(broken)
    }
}

fn location() -> Location {
    Location { project: PROJECT.to_owned(), region: REGION.to_owned() }
}

fn change(instance: Option<&Instance>, config: &Config) -> Change {
    let Some(instance) = instance else { return Change::Create };
    let record = instance.record();
    let plan = planner::plan(&record, &config.spec_after(&instance.config));
    let is_idle = plan.action == Action::None && !plan.resumes && record.job.status != Status::Paused;
    if instance.is_tainted || plan.action == Action::Replace {
        Change::Replace
    } else if is_idle && record.trust == Trust::Exact && instance.config == *config {
        Change::Nothing
    } else {
        Change::Update(plan.action)
    }
}

impl World {
    /// `refresh` is the mishaps of the refresh, if there is one. `None` if the plan fails.
    pub async fn plan(&mut self, refresh: Option<&[Mishap]>) -> Verdict<Option<Plan>> {
        let mut state = self.state.clone();
        if let Some(mishaps) = refresh {
            let (process, mut lost) = (self.start_process(mishaps), Vec::new());
            for instance in state.current.iter_mut().chain(&mut state.deposed) {
                let (mut record, spec) = (instance.record(), instance.config.spec());
                let watch = self.books.watch(&self.emulator, Call::Refresh, instance.owner, &instance.config, &record);
                let refreshed = Box::pin(rollout::refresh(&process.cloud, &mut record, &spec.controls, &str::to_owned));
                let refreshed = match refreshed.await {
                    Ok(refreshed) => refreshed,
                    Err(failure) => {
                        self.note(&process, format!("refresh: {}", failure.problem.cause));
                        return Ok(None);
                    }
                };
                self.note(&process, format!("refresh: {}, lost: {}", summary(&record), refreshed.is_lost));
                let saved = (!refreshed.is_lost).then_some(&record);
                self.books.judge(&self.emulator, watch, &process, Ending::Succeeded, saved)?;
                lost.extend(refreshed.is_lost.then_some(instance.owner));
                instance.save(&record);
            }
            state.current.take_if(|instance| lost.contains(&instance.owner));
            state.deposed.retain(|instance| !lost.contains(&instance.owner));
        }
        let change = change(state.current.as_ref(), &self.config);
        self.log.push(format!("    plan: {change:?}"));
        Ok(Some(Plan { config: self.config.clone(), state, change }))
    }

    /// Returns the error that the user sees, if any.
    pub async fn apply(&mut self, plan: Plan, mishaps: &[Mishap]) -> Verdict<Option<Failure>> {
        self.count("applies");
        self.count(match plan.change {
            Change::Update(Action::Create) => "applies: relaunch".to_owned(),
            Change::Update(action) => format!("applies: {}", action.name()),
            Change::Nothing => "applies: none".to_owned(),
            change => format!("applies: {change:?}").to_lowercase(),
        });
        self.state = plan.state;
        let process = self.start_process(mishaps);
        match self.carry_out(&process, plan.change, &plan.config).await {
            Ok(()) | Err(Halt::Interrupted) => Ok(None),
            Err(Halt::Failed(failure)) => Ok(Some(failure)),
            Err(Halt::Broken(broken)) => Err(broken),
        }
    }

    async fn carry_out(&mut self, process: &Process, change: Change, config: &Config) -> Result<(), Halt> {
        match change {
            Change::Nothing => {}
            Change::Create => self.create(process, config).await?,
            Change::Update(_) => self.update(process, config).await?,
            Change::Replace if config.has(Switch::CreateBeforeDestroy) => {
                self.state.deposed.extend(self.state.current.take());
                let created = self.create(process, config).await;
                if self.state.current.is_none() {
                    self.state.current = self.state.deposed.pop();
                }
                created?;
            }
            Change::Replace | Change::Destroy => {
                let mut current = self.state.current.take();
                let destroyed = self.destroy(process, &mut current).await;
                self.state.current = current;
                destroyed?;
                if change == Change::Replace {
                    self.create(process, config).await?;
                }
            }
        }
        while let mut deposed @ Some(_) = self.state.deposed.pop() {
            let destroyed = self.destroy(process, &mut deposed).await;
            self.state.deposed.extend(deposed);
            destroyed?;
        }
        Ok(())
    }

    async fn create(&mut self, process: &Process, config: &Config) -> Result<(), Halt> {
        let (owner, spec) = (self.books.new_owner(), config.spec());
        let watch = self.books.watch(&self.emulator, Call::Create, owner, config, &Record::default());
        let (record, outcome) = process.run(rollout::create(&process.cloud, location(), &spec)).await.unzip();
        let ending = self.ending(process, "create", outcome.as_ref(), record.as_ref());
        let record = record.filter(|record| record.may_be_active() || ending == Ending::Succeeded);
        let is_tainted = outcome.iter().flat_map(|outcome| &outcome.failure).any(|failure| !failure.is_interruption());
        self.state.current =
            record.as_ref().map(|record| Instance { is_tainted, ..Instance::new(owner, record, config) });
        self.books.judge(&self.emulator, watch, process, ending, record.as_ref())?;
        go_on(process, outcome)
    }

    async fn update(&mut self, process: &Process, config: &Config) -> Result<(), Halt> {
        let mut instance = self.state.current.clone().unwrap();
        let (mut record, spec) = (instance.record(), config.spec_after(&instance.config));
        let mut watch = self.books.watch(&self.emulator, Call::Update, instance.owner, config, &record);
        watch.planned = Some(planner::plan(&record, &spec).action);
        let outcome = process.run(rollout::update(&process.cloud, &mut record, &spec)).await;
        let ending = self.ending(process, "update", outcome.as_ref(), Some(&record));
        if ending != Ending::Killed {
            instance.save(&record);
            if ending == Ending::Succeeded || (record.unfinished.is_some() && record.runs(&spec.settings)) {
                instance.config = config.clone();
            }
            self.state.current = Some(instance);
        }
        self.books.judge(&self.emulator, watch, process, ending, Some(&record))?;
        go_on(process, outcome)
    }

    async fn destroy(&mut self, process: &Process, slot: &mut Option<Instance>) -> Result<(), Halt> {
        let Some(instance) = slot else { return Ok(()) };
        let (mut record, spec) = (instance.record_to_destroy(), instance.config.spec());
        let watch = self.books.watch(&self.emulator, Call::Destroy, instance.owner, &instance.config, &record);
        let outcome = process.run(rollout::destroy(&process.cloud, &mut record, &spec.controls)).await;
        let ending = self.ending(process, "destroy", outcome.as_ref(), Some(&record));
        match ending {
            Ending::Succeeded => *slot = None,
            Ending::Failed => instance.save(&record),
            Ending::Killed => {}
        }
        self.books.judge(&self.emulator, watch, process, ending, slot.is_some().then_some(&record))?;
        go_on(process, outcome)
    }

    /// Whether the job could be imported.
    pub async fn import(&mut self, id: &str) -> bool {
        let process = self.start_process(&[]);
        let imported = Box::pin(adopt::import(&process.cloud, &location(), id)).await.ok();
        self.note(&process, format!("import {id}: {:?}", imported.as_ref().map(summary)));
        self.count("imports");
        self.state.current = imported.map(|record| Instance::new(self.books.owner_of(id), &record, &self.config));
        self.state.current.is_some()
    }

    fn ending(&mut self, process: &Process, call: &str, outcome: Option<&Outcome>, record: Option<&Record>) -> Ending {
        let (ending, words) = match outcome.map(|outcome| &outcome.failure) {
            None => (Ending::Killed, String::new()),
            Some(None) => (Ending::Succeeded, String::new()),
            Some(Some(failure)) => (Ending::Failed, format!("{}: {}", failure.problem.summary, failure.problem.cause)),
        };
        self.note(process, format!("{call}: {ending:?} {} {words}", record.map(summary).unwrap_or_default()));
        ending
    }
}

/// Terraform starts nothing more after an error or an interruption.
fn go_on(process: &Process, outcome: Option<Outcome>) -> Result<(), Halt> {
    match outcome.filter(|_| !process.wire.ctrl_c.is_cancelled()) {
        None => Err(Halt::Interrupted),
        Some(outcome) => outcome.failure.map_or(Ok(()), |failure| Err(Halt::Failed(failure))),
    }
}

fn summary(record: &Record) -> String {
    let others: String = record.others.iter().map(|other| format!(", {:?} {}", other.role, other.id)).collect();
    let flags = [
        (record.unfinished.is_some(), ", unfinished"),
        (record.unclear_launch_at.is_some(), ", unclear launch"),
        (!record.drift.is_empty(), ", drifted"),
    ];
    let flags: String = flags.iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| *flag).collect();
    format!("[{:?} {}{others}{flags}]", record.job.status, record.job.id.as_deref().unwrap_or("no job"))
}
