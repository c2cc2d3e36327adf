//! The instances of the resource that this plan has met, by job name.
//!
//! Terraform tells a create nothing of the instance that it replaces, and plans a change of address as a destroy and
//! a create that know nothing of each other.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};

use crate::google::Location;
use crate::pipeline::config::controls::Controls;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::plan::change_stream;
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::Problem;
use crate::rollout::location;
use crate::rollout::preflight::Replaced;

#[derive(Default)]
pub struct Instances(Mutex<HashMap<(Location, String), Named>>);

/// An instance in state, with the controls that Terraform would destroy it by.
#[derive(Clone)]
pub struct Instance {
    pub record: Record,
    pub controls: Controls,
}

impl Instance {
    /// The job of an unfinished rollout runs the arguments in state, and not yet the deployed settings.
    pub fn new(record: &Record, applied: &Spec) -> Self {
        let mut record = record.clone();
        if record.unfinished.is_some() {
            record.deployed.clone_from(&applied.settings);
        }
        Self { record, controls: applied.controls.clone() }
    }
}

/// Each instance is known by its owner id.
#[derive(Default)]
struct Named {
    in_state: BTreeMap<String, Replaced>,
    /// Those whose address is still in the configuration.
    kept: BTreeSet<String>,
    stopped: BTreeSet<String>,
    is_created: bool,
    /// The instance that has the name, or whose configuration now asks for it.
    claimant: Option<Instance>,
    /// A refresh has dropped an instance, because someone else's job has its name now.
    was_lost: bool,
}

impl Named {
    /// Terraform may stop the job and then never reach the create, or try the create while the name is still taken.
    fn changed_address(&self, name: &str) -> Option<Problem> {
        let is_replace = !self.kept.is_empty() || self.in_state.keys().any(|owner| !self.stopped.contains(owner));
        (self.is_created && !self.stopped.is_empty() && !is_replace).then(|| {
            Problem::error("", format!("Job {name} changes its address without a `moved` block"))
                .cause(
                    "This plan destroys one resource with that job name and creates another. Terraform does not order \
                     the two, so the job could be stopped and not launched again.",
                )
                .fix(
                    "Add a `moved` block, which keeps the job running. To start it afresh instead, remove the old \
                     resource in one apply and add the new one in the next.",
                )
        })
    }
}

pub fn as_replaced(record: &Record, applied: &Spec) -> Replaced {
    Replaced {
        name: record.job.name.clone(),
        jobs: record.job_ids().cloned().collect(),
        deletion: applied.controls.deletion,
        delete_timeout: applied.controls.delete_timeout,
        stop_obstacle: change_stream::of_destroy(record, applied),
    }
}

impl Instances {
    fn with<T>(&self, location: Location, name: &str, work: impl FnOnce(&mut Named) -> T) -> T {
        work(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry((location, name.to_owned())).or_default())
    }

    /// `applied` is the spec in state, here and below.
    pub fn note_read(&self, record: &Record, applied: &Spec) {
        self.note_claim(location(record), applied.settings.name(), record, applied);
        let replaced = as_replaced(record, applied);
        self.with(location(record), applied.settings.name(), |named| {
            named.in_state.insert(record.owner.clone(), replaced)
        });
    }

    /// If Terraform goes on to plan a create under that name, it replaces this instance.
    pub fn note_claim(&self, location: Location, name: &str, record: &Record, applied: &Spec) {
        let instance = || Instance::new(record, applied);
        self.with(location, name, |named| {
            // A deposed instance may have the name too, and the one whose job runs has more to lose.
            let is_outranked = |other: &Instance| {
                other.record.owner != record.owner && record.job.status.is_over() && !other.record.job.status.is_over()
            };
            if !named.claimant.as_ref().is_some_and(is_outranked) {
                named.claimant = Some(instance());
            }
        });
    }

    pub fn claimant(&self, location: &Location, name: &str) -> Option<Instance> {
        self.with(location.clone(), name, |named| named.claimant.clone())
    }

    pub fn note_lost(&self, record: &Record, applied: &Spec) {
        self.with(location(record), applied.settings.name(), |named| named.was_lost = true);
    }

    pub fn was_lost(&self, location: &Location, name: &str) -> bool {
        self.with(location.clone(), name, |named| named.was_lost)
    }

    pub fn note_update(&self, record: &Record, applied: &Spec) {
        self.note_read(record, applied);
        self.with(location(record), applied.settings.name(), |named| named.kept.insert(record.owner.clone()));
    }

    /// For a destroy that stops the job.
    pub fn note_destroy(&self, record: &Record, applied: &Spec) -> Option<Problem> {
        self.with(location(record), applied.settings.name(), |named| {
            named.stopped.insert(record.owner.clone());
            named.changed_address(applied.settings.name())
        })
    }

    /// The instance in state that has the name, which the create can only be replacing.
    pub fn note_create(&self, location: &Location, name: &str) -> Result<Option<Replaced>, Problem> {
        self.with(location.clone(), name, |named| {
            named.is_created = true;
            let all = named.in_state.values().cloned();
            let replaced = all.reduce(|one, other| Replaced { jobs: [one.jobs, other.jobs].concat(), ..one });
            named.changed_address(name).map_or(Ok(replaced), Err)
        })
    }

    /// After an apply, because `terraform test` plans again in the same process.
    pub fn forget(&self, location: &Location, name: &str) {
        self.with(location.clone(), name, std::mem::take);
    }
}
