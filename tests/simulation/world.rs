//! Everything that one history has: the cloud, the configuration, Terraform's state, and the checks' own books.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, UNIX_EPOCH};

use terraform_provider_dataflow::emulator::{self, Emulator};

use crate::Verdict;
use crate::books::Books;
use crate::config::{Config, Edit, LEGACY, NAMES, REGIONS, SUBSCRIPTION, Strategy, Switch};
use crate::history::{History, Step};
use crate::mishap::{Event, Mishap, none_was_meant};
use crate::outside::Outside;
use crate::promises::Accounts;
use crate::sources::{SECOND_SUBSCRIPTION, TOPIC};
use crate::templates::Template;
use crate::terraform::{Goal, Plan, Process, State, unless_broken};

pub type Tally = BTreeMap<String, u64>;

pub struct World {
    pub emulator: Emulator,
    /// How the emulator behaves.
    pub service: emulator::Config,
    pub outside: Outside,
    pub config: Config,
    /// The configuration of each plan so far.
    planned: Vec<Config>,
    revisions: u32,
    targets: u32,
    named_snapshots: BTreeSet<String>,
    pub has_planted_secret: bool,
    processes: u64,
    pub state: State,
    saved_plan: Option<Plan>,
    pub books: Books,
    pub accounts: Accounts,
    pub log: Vec<String>,
    pub is_traced: bool,
    pub tally: Tally,
    /// The places of the requests of the last command in the history's own steps.
    pub places: Vec<(u32, u32)>,
}

impl World {
    pub fn new(history: &History, is_traced: bool) -> Self {
        // This machine's clock is far ahead of the service's, or far behind it.
        let years = if history.seed.is_multiple_of(2) { 50 } else { 150 };
        let service =
            emulator::Config { alternatives: history.alternatives, log_requests: false, ..Default::default() };
        let emulator = Emulator::new(emulator::Settings {
            seed: history.seed,
            start: Some(UNIX_EPOCH + Duration::from_secs(years * 365 * 86_400)),
            config: service.clone(),
            ..Default::default()
        });
        let outside = Outside::new(&emulator);
        outside.bucket().store(&emulator, Template::Good);
        emulator.put_subscription(SECOND_SUBSCRIPTION, TOPIC);
        // Long enough for the fixed dates that replays name.
        let retention = Duration::from_secs(200 * 365 * 86_400);
        emulator.put_retaining_subscription(SUBSCRIPTION, TOPIC, retention);
        Self {
            emulator,
            service,
            outside,
            config: Config { name: NAMES[0], region: REGIONS[0], engine: history.engine, ..Config::default() },
            planned: Vec::new(),
            revisions: 0,
            targets: 0,
            named_snapshots: BTreeSet::new(),
            has_planted_secret: false,
            processes: 0,
            state: State::default(),
            saved_plan: None,
            books: Books::default(),
            accounts: Accounts::default(),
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
                self.only_named_risks_came_true()?;
                self.count("outside actions");
                self.outside.commit(*deed);
            }
            Step::Plan(mishaps) => self.saved_plan = self.try_plan(Goal::Apply, Some(mishaps)).await?,
            Step::PlanWithoutRefresh => self.saved_plan = self.try_plan(Goal::Apply, None).await?,
            Step::PlanReplace => self.saved_plan = self.try_plan(Goal::Replace, Some(&[])).await?,
            Step::Apply(mishaps) => {
                let plan = match self.saved_plan.take() {
                    None => self.try_plan(Goal::Apply, Some(&[])).await?,
                    saved => saved,
                };
                let Some(plan) = plan else { return none_was_meant(mishaps) };
                self.planned.push(plan.config.clone());
                unless_broken(self.apply(plan, mishaps).await)?.ok();
            }
            Step::ApplyInSlices(seconds, cut) => {
                self.saved_plan = None;
                self.planned.push(self.config.clone());
                self.apply_in_slices(*seconds, cut).await?;
            }
            Step::Destroy(mishaps) => {
                // After a saved plan, the destroy goes by a state that is just as stale.
                let refresh = self.saved_plan.take().is_none().then_some(&[][..]);
                let Some(plan) = self.try_plan(Goal::Destroy, refresh).await? else { return none_was_meant(mishaps) };
                unless_broken(self.apply(plan, mishaps).await)?.ok();
            }
            Step::Overlook(risk) => self.accounts.overlooked = Some(risk),
            Step::ExpectNoChanges => {
                let plan = self.try_plan(Goal::Apply, Some(&[])).await?;
                require!(plan.is_some_and(|plan| plan.is_empty()), "a plan is not empty:");
            }
        }
        Ok(())
    }

    /// `None` if the plan fails.
    pub async fn try_plan(&mut self, goal: Goal, refresh: Option<&[Mishap]>) -> Verdict<Option<Plan>> {
        Ok(unless_broken(self.plan(goal, refresh).await)?.ok())
    }

    pub fn edit(&mut self, edit: Edit) {
        let config = &mut self.config;
        match edit {
            Edit::Release(template) => {
                self.outside.bucket().store(&self.emulator, template);
                self.revisions += 1;
                (config.template, config.revision) = (template, self.revisions);
            }
            Edit::Use(strategy) => config.strategy = strategy,
            Edit::Read(source) => config.source = source,
            Edit::Rename(name) => config.name = name,
            Edit::Move(region) => config.region = region,
            Edit::Retarget => {
                self.targets += 1;
                config.target_number = self.targets;
            }
            Edit::TakeOver(naming) => {
                config.takeover = self.outside.launch(LEGACY, config.region, None).map(|job| (naming, job.id));
            }
            Edit::MaxWorkers(count) => config.max_workers = count,
            Edit::MinWorkers(count) => config.min_workers = count,
            Edit::Hint(hint) => config.hint = hint,
            Edit::Toggle(switch) => config.set(switch, !config.has(switch)),
            Edit::Revert => {
                if let Some(earlier) = self.planned.iter().rfind(|earlier| earlier.block(0) != config.block(0)) {
                    *config = earlier.clone();
                }
            }
        }
        self.has_planted_secret |= config.has(Switch::Secret);
        if let Some(name) = config.replay_target().filter(|_| config.strategy == Strategy::ReplayToSnapshot)
            && self.named_snapshots.insert(name.clone())
        {
            self.outside.snapshot_subscription(&name);
        }
    }

    pub fn count(&mut self, what: impl Into<String>) {
        *self.tally.entry(what.into()).or_default() += 1;
    }

    pub fn start_process(&mut self, mishaps: &[Mishap]) -> Process {
        self.processes += 1;
        Process::start(&self.outside, self.processes, mishaps, self.is_traced)
    }

    /// Logs the outcome of one call to the provider, after its requests.
    pub fn note(&mut self, process: &Process, outcome: String) {
        let traffic = &mut *process.wire.traffic.lock().unwrap();
        self.log.extend(traffic.trace.iter_mut().flat_map(std::mem::take));
        self.log.push(format!(
            "    {} {}",
            self.emulator.now(),
            outcome.replace('\n', " ").trim_end_matches([' ', ':'])
        ));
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
