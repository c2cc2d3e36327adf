//! Everything that one history has: the cloud, the configuration, Terraform's state, and the checks' own books.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use terraform_provider_dataflow::emulator::{self, Emulator};

use crate::checks::{Books, Verdict};
use crate::config::{Config, Edit, NAMES, SUBSCRIPTION, Template};
use crate::history::{Event, History, Mishap, Step};
use crate::outside;
use crate::terraform::{Plan, State};
use crate::wire::Process;

pub type Tally = BTreeMap<String, u64>;

pub struct World {
    pub emulator: Emulator,
    pub config: Config,
    /// The configuration of each plan so far.
    planned: Vec<Config>,
    revisions: u32,
    pub state: State,
    saved_plan: Option<Plan>,
    pub books: Books,
    pub log: Vec<String>,
    is_traced: bool,
    pub tally: Tally,
    /// The places of the requests of the last command in the history's own steps.
    pub places: Vec<(u32, u32)>,
}

impl World {
    pub fn new(history: &History, is_traced: bool) -> Self {
        // This machine's clock is far ahead of the service's, or far behind it.
        let years = if history.seed.is_multiple_of(2) { 50 } else { 150 };
        let emulator = Emulator::new(emulator::Settings {
            seed: history.seed,
            start: Some(UNIX_EPOCH + Duration::from_secs(years * 365 * 86_400)),
            config: emulator::Config { alternatives: history.alternatives, log_requests: false, ..Default::default() },
            ..Default::default()
        });
        Template::Good.store(&emulator);
        emulator.put_subscription(SUBSCRIPTION, "projects/example-project/topics/orders");
        Self {
            emulator,
            config: Config { name: NAMES[0], engine: history.engine, ..Config::default() },
            planned: Vec::new(),
            revisions: 0,
            state: State::default(),
            saved_plan: None,
            books: Books::default(),
            log: Vec::new(),
            is_traced,
            tally: Tally::new(),
            places: Vec::new(),
        }
    }

    pub async fn take(&mut self, step: &Step) -> Verdict {
        self.log.push(format!("{} {step:?}", self.emulator.now()));
        match step {
            Step::Edit(edit) => self.edit(*edit),
            Step::Wait(seconds) => tokio::time::sleep(Duration::from_secs(*seconds)).await,
            Step::Outside(deed) => {
                self.count("outside actions");
                outside::commit(&self.emulator, *deed);
            }
            Step::Plan(mishaps) => self.saved_plan = self.plan(Some(mishaps)).await?,
            Step::PlanWithoutRefresh => self.saved_plan = self.plan(None).await?,
            Step::PlanReplace => self.saved_plan = self.plan(Some(&[])).await?.map(Plan::replacing),
            Step::Apply(mishaps) => {
                let plan = match self.saved_plan.take() {
                    None => self.plan(Some(&[])).await?,
                    saved => saved,
                };
                if let Some(plan) = plan {
                    self.planned.push(plan.config.clone());
                    self.apply(plan, mishaps).await?;
                }
            }
            Step::Destroy(mishaps) => {
                let saved = self.saved_plan.take();
                if let Some(plan) = if saved.is_some() { saved } else { self.plan(Some(&[])).await? } {
                    self.apply(plan.destroying(), mishaps).await?;
                }
            }
        }
        Ok(())
    }

    pub fn edit(&mut self, edit: Edit) {
        let config = &mut self.config;
        match edit {
            Edit::Release(template) => {
                template.store(&self.emulator);
                self.revisions += 1;
                (config.template, config.revision) = (template, self.revisions);
            }
            Edit::Use(strategy) => config.strategy = strategy,
            Edit::Rename(name) => config.name = name,
            Edit::MaxWorkers(count) => config.max_workers = count,
            Edit::MinWorkers(count) => config.min_workers = count,
            Edit::Hint(hint) => config.hint = hint,
            Edit::Toggle(switch) => config.set(switch, !config.has(switch)),
            Edit::Revert => {
                if let Some(earlier) = self.planned.iter().rfind(|earlier| *earlier != config) {
                    *config = earlier.clone();
                }
            }
        }
    }

    pub fn count(&mut self, what: impl Into<String>) {
        *self.tally.entry(what.into()).or_default() += 1;
    }

    pub fn start_process(&self, mishaps: &[Mishap]) -> Process {
        Process::start(&self.emulator, mishaps, self.is_traced)
    }

    /// Logs the outcome of one call to the provider, after its requests.
    pub fn note(&mut self, process: &Process, outcome: String) {
        let traffic = &mut *process.wire.traffic.lock().unwrap();
        self.log.extend(traffic.trace.iter_mut().flat_map(std::mem::take));
        self.log.push(format!("    {} {}", self.emulator.now(), outcome.replace('\n', " ")));
        self.places.clone_from(&traffic.places);
        for event in traffic.struck.drain(..) {
            self.count(match event {
                Event::Fault(..) => "faults",
                Event::CtrlC(_) => "interruptions by Ctrl-C",
                Event::Kill(_) => "interruptions by kill -9",
                Event::Meanwhile(_) => "outside actions",
            });
        }
    }
}
