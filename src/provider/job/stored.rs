//! The job resource's private state. It is a stored format: every later release must read it.

use serde::{Deserialize, Serialize};

use super::attributes;
use crate::pipeline::job::settings::Settings;
use crate::pipeline::plan::planner::overlapped_job;
use crate::pipeline::state::record::Record;
use crate::pipeline::values::problem::Problem;
use crate::plugin::Private;
use crate::plugin::value::{Object, Value};
use crate::provider::values::text;

const FORMAT: u64 = 1;
const MOST_EARLIER_ATTEMPTS: usize = 4;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stored {
    pub record: Record,
    /// The configured values of the attributes that now show drift.
    #[serde(skip_serializing_if = "Object::is_empty")]
    undrifted: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Change>,
    /// The state of the old job of an overlap that was not waited for. It takes over again if the new one dies.
    #[serde(skip_serializing_if = "Option::is_none")]
    overlapped: Option<Object>,
}

/// A change whose apply failed, while it is open which side of it will be left running.
#[derive(Serialize, Deserialize)]
struct Change {
    before: Object,
    #[serde(flatten)]
    latest: Attempt,
    /// Failed applies before it, newest first. A job of any of them may turn out to be the one that runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<Attempt>,
}

#[derive(Serialize, Deserialize)]
struct Attempt {
    after: Object,
    /// The settings that `after` stands for.
    settings: Settings,
}

impl Stored {
    pub fn new(record: Record) -> Self {
        Self { record, ..Self::default() }
    }

    /// `None` if there is no private state.
    pub fn read(private: Private) -> Result<Option<Self>, Problem> {
        let unreadable = Problem::error("", "The job's private state cannot be read");
        match private["format"].as_u64() {
            None => Ok(None),
            Some(FORMAT) => serde_json::from_value(private).map(Some).map_err(|error| {
                unreadable.cause(format!("{error}.")).fix("Remove the resource from state, and import its job.")
            }),
            Some(format) => Err(unreadable
                .cause(format!("It has format {format}, and this release reads up to {FORMAT}."))
                .fix("Upgrade the provider.")),
        }
    }

    pub fn private(&self) -> Private {
        let mut private = serde_json::to_value(self).unwrap_or_default();
        private["format"] = FORMAT.into();
        private
    }

    /// Notes that the change from `prior` to `planned` did not finish.
    pub fn leave_open(&mut self, mut prior: Object, planned: Object, settings: Settings) {
        prior.append(&mut self.undrifted);
        let (before, mut earlier) = match self.change.take() {
            Some(open) => (open.before, std::iter::once(open.latest).chain(open.earlier).collect()),
            None => (prior, Vec::new()),
        };
        earlier.retain(|attempt| attempt.settings != settings);
        earlier.truncate(MOST_EARLIER_ATTEMPTS);
        let known = planned.into_iter().filter(|(_, value)| *value != Value::Unknown);
        self.change = Some(Change { before, latest: Attempt { after: known.collect(), settings }, earlier });
    }

    /// Notes that the change from `prior` has been made.
    pub fn finish(&mut self, mut prior: Object) {
        prior.append(&mut self.undrifted);
        let earlier = [Some(prior), self.change.take().map(|change| change.before), self.overlapped.take()];
        let Some(old) = overlapped_job(&self.record) else { return };
        self.overlapped = earlier.into_iter().flatten().find(|state| text(state, "job_id") == Some(&old.id));
    }

    /// The state that tells what runs now, given the last one.
    pub fn state(&mut self, mut state: Object) -> Object {
        let record = &self.record;
        state.append(&mut self.undrifted);
        let is_old_job = |old: &Object, id: &String| text(old, "job_id") == Some(id);
        self.overlapped.take_if(|old| !record.job_ids().any(|id| is_old_job(old, id)));
        if let Some(old) = self.overlapped.take_if(|old| record.job.id.iter().any(|id| is_old_job(old, id))) {
            self.change.iter_mut().for_each(|change| change.before.clone_from(&old));
            state = old;
        }
        if let Some(change) = self.change.take() {
            let has_happened = |attempt: &&Attempt| match record.unfinished {
                Some(_) => record.runs(&attempt.settings),
                // Settings that did not change say nothing of the other arguments, so there must be a new job too.
                None => {
                    let has_new_job = text(&change.before, "job_id") != record.job.id.as_deref()
                        && record.deployed_job == record.job.id
                        && record.outside_job != record.job.id;
                    has_new_job && record.deployed == attempt.settings && !record.job.status.is_over()
                }
            };
            let running = std::iter::once(&change.latest).chain(&change.earlier).find(has_happened);
            state.clone_from(running.map_or(&change.before, |attempt| &attempt.after));
            let is_open =
                record.unfinished.is_some() || !record.others.is_empty() || record.unclear_launch_at.is_some();
            self.change = is_open.then_some(change);
        }
        if record.unfinished.is_none() {
            self.undrifted = attributes::show_drift(&mut state, &record.drift);
        }
        state.extend(attributes::outputs(record));
        state
    }
}
