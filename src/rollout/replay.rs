//! Seeks a Pub/Sub subscription in the gap between two jobs.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use super::cache::region::PARALLEL_READS;
use super::failure::Result;
use super::launch::Order;
use super::read::jobs;
use super::run::{LIST_LAG, Run};
use super::stop::Late;
use super::waiter::Pace;
use crate::google::{self, Job, JobFilter, JobState, PubsubSnapshot, Subscription};
use crate::pipeline::config::controls::{Replay, SeekTarget};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::labels::{LaunchLabels, PREFIX};
use crate::pipeline::job::settings::PARAMETERS;
use crate::pipeline::values::duration::HOUR;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::{earlier, later, show_time};

const AT: &str = "rollout.replay";
const TAKEN_LABEL: &str = "tf-dataflow-taken";
const MOST_ATTEMPTS: usize = 5;

pub struct Seek {
    subscription: String,
    target: google::SeekTarget,
    /// The named target's mark. Without one, the target is a snapshot of our own.
    mark: Option<String>,
}

fn full_name(project: &str, collection: &str, name: &str) -> String {
    if name.contains('/') { name.to_owned() } else { format!("projects/{project}/{collection}/{name}") }
}

impl Run<'_> {
    fn subscription(&self, replay: &Replay) -> String {
        full_name(&self.location.project, "subscriptions", &replay.subscription)
    }

    /// A bare name means a snapshot in the subscription's project.
    fn snapshot_name(&self, replay: &Replay, name: &str) -> String {
        full_name(self.subscription(replay).split('/').nth(1).unwrap_or_default(), "snapshots", name)
    }

    /// Named after the job that it was taken for, so that a resumed rollout finds it.
    fn own_snapshot(&self, replay: &Replay, job_id: &str) -> String {
        self.snapshot_name(replay, &format!("{PREFIX}{job_id}"))
    }

    async fn find_snapshot(&self, name: &str) -> Result<Option<PubsubSnapshot>> {
        match self.waiter.ask(|| self.google.get_pubsub_snapshot(name)).await {
            Err(failure) if failure.service_error().is_some_and(google::Error::is_not_found) => Ok(None),
            found => found.map(Some),
        }
    }

    /// The seek that this launch owes, checked. `stopping` is the job that is about to be drained for it.
    pub async fn prepare_replay(&mut self, order: &mut Order<'_>, stopping: Option<&str>) -> Result<Option<Seek>> {
        let Some(replay) = order.spec.controls.replay() else { return Ok(None) };
        let subscription = self.subscription(replay);
        self.waiter.begin(format!("checking the replay of {subscription}"));
        let target = match (&replay.to, stopping) {
            (Some(_), _) if replay.mark().as_ref() == self.record.used_replay() => return Ok(None),
            (Some(SeekTarget::Time(time)), _) => google::SeekTarget::Time(*time),
            (Some(SeekTarget::Snapshot(name)), _) => google::SeekTarget::Snapshot(self.snapshot_name(replay, name)),
            (None, Some(old)) => google::SeekTarget::Snapshot(self.own_snapshot(replay, old)),
            (None, None) => match self.unused_snapshot(replay).await? {
                Some(name) => google::SeekTarget::Snapshot(name),
                None => return Ok(None),
            },
        };
        let seek = Seek { subscription, target, mark: replay.mark() };
        let found = self.waiter.ask(|| self.google.get_subscription(&seek.subscription)).await?;
        self.check_target(&seek, &found).await?;
        if stopping.is_none() {
            // A killed run may have sought and launched already, and its job may not be listed yet.
            self.wait_until(later(self.google.now(), LIST_LAG), "making sure that no new job has been launched")
                .await?;
            if self.has_launched_after(&seek, &order.name).await? {
                order.replay = seek.mark.or(order.replay.take());
                return Ok(None);
            }
        }
        self.await_sole_reader(&seek.subscription, stopping).await?;
        Ok(Some(seek))
    }

    /// With no job to stop, a seek is owed only if an earlier attempt took the snapshot and got no further.
    async fn unused_snapshot(&self, replay: &Replay) -> Result<Option<String>> {
        // An outside update during the drain gives the pipeline another job than the snapshot is named after.
        let updated = self.record.deployed_job.iter().filter(|_| self.record.unfinished.is_none());
        let names = self.record.job.id.iter().chain(updated).map(|id| self.own_snapshot(replay, id));
        for name in self.replay_snapshot.clone().into_iter().chain(names).collect::<Vec<_>>() {
            if self.find_snapshot(&name).await?.is_some() {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// Whether a killed run got past `seek`. Its job may have ended since, and then no look finds it.
    async fn has_launched_after(&self, seek: &Seek, name: &str) -> Result<bool> {
        let (google, location, record) = (self.google, &self.location, &*self.record);
        let mut listed = self.waiter.ask(|| google.list_jobs(location, JobFilter::All, Some(name))).await?;
        listed.retain(|job| job.create_time >= record.job.since);
        for job in listed {
            let stamp = self.waiter.ask(|| jobs::find(google, location, &job.id)).await?.as_ref().and_then(jobs::stamp);
            let has_sought = |stamp: LaunchLabels| {
                stamp.owner == record.owner && (seek.mark.is_none() || stamp.release.replay == seek.mark)
            };
            if !record.is_current(&job.id) && stamp.is_some_and(has_sought) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn check_target(&self, seek: &Seek, subscription: &Subscription) -> Result<()> {
        let refuse =
            |cause: String, fix: &str| Err(Problem::error(AT, "The replay cannot work").cause(cause).fix(fix).into());
        match &seek.target {
            _ if seek.mark.is_none() => Ok(()),
            google::SeekTarget::Snapshot(name) => match self.find_snapshot(name).await? {
                None => {
                    refuse(format!("The snapshot {name} does not exist, or has expired."), "Correct `to_snapshot`.")
                }
                Some(snapshot)
                    if snapshot.topic.is_some()
                        && subscription.topic.is_some()
                        && snapshot.topic != subscription.topic =>
                {
                    refuse(
                        format!("The snapshot {name} is of another topic than {}.", subscription.name),
                        "Choose a snapshot of a subscription to the same topic.",
                    )
                }
                Some(_) => Ok(()),
            },
            google::SeekTarget::Time(time) if *time > self.google.now() => refuse(
                format!(
                    "{} is in the future, and a seek to it would discard every message that is waiting.",
                    show_time(*time)
                ),
                "Correct `to_time`.",
            ),
            google::SeekTarget::Time(_) => Ok(()),
        }
    }

    /// A seek breaks any job that reads the subscription, also one that is not this resource's.
    async fn await_sole_reader(&mut self, subscription: &str, except: Option<&str>) -> Result<()> {
        self.waiter.begin(format!("looking for other jobs that read {subscription}"));
        let (google, location) = (self.google, &self.location);
        let mut active = self.waiter.ask(|| google.list_jobs(location, JobFilter::Active, None)).await?;
        active.retain(|job| Some(job.id.as_str()) != except);
        // A queued job does not show its parameters yet.
        for queued in active.iter().filter(|job| job.state == JobState::Queued) {
            self.waiter
                .begin(format!("waiting to see whether job {} ({}) reads {subscription}", queued.id, queued.name));
            let find = || jobs::find(google, location, &queued.id);
            while self.waiter.ask(find).await?.is_some_and(|job| job.state == JobState::Queued) {
                self.waiter.pause(Pace::Steady).await?;
            }
        }
        let reader = |job: Job| async move {
            let described = jobs::describe(google, location, &job.id).await.ok()?;
            jobs::readback(&described)
                .settings
                .entries(PARAMETERS)
                .any(|(_, value)| value.trim() == subscription)
                .then_some(described)
        };
        let readers = stream::iter(active).map(reader).buffer_unordered(PARALLEL_READS).collect::<Vec<_>>();
        let readers: Vec<Job> = self.waiter.bound(readers).await?.into_iter().flatten().collect();
        if let Some(job) = readers.iter().find(|job| !jobs::status(job).is_over()) {
            let problem = Problem::error(AT, "Another job reads the subscription")
                .cause(format!(
                    "Job {} ({}) has {subscription} as a parameter, and a seek would break it.",
                    job.id, job.name
                ))
                .fix("Stop that job first, or remove `replay`.");
            return Err(problem.into());
        }
        self.await_end(&readers.into_iter().map(|job| job.id).collect::<Vec<_>>(), Late::Fail).await.map(drop)
    }

    /// Takes our own snapshot, unless an attempt within the hour did. An older one would replay too much.
    pub async fn snapshot_subscription(&mut self, seek: &Seek) -> Result<()> {
        let (google::SeekTarget::Snapshot(name), None) = (&seek.target, &seek.mark) else { return Ok(()) };
        self.waiter.begin(format!("taking the snapshot {name}"));
        let now = self.google.now();
        if let Some(earlier_one) = self.find_snapshot(name).await? {
            let taken = earlier_one
                .labels
                .get(TAKEN_LABEL)
                .and_then(|second| Timestamp::from_second(second.parse().ok()?).ok());
            if taken.is_some_and(|taken| taken >= earlier(now, HOUR)) {
                self.replay_snapshot = Some(name.clone());
                return Ok(());
            }
            self.delete_snapshot(name).await?;
        }
        let labels = BTreeMap::from([(TAKEN_LABEL.to_owned(), now.as_second().to_string())]);
        match self.waiter.ask(|| self.google.create_pubsub_snapshot(name, &seek.subscription, &labels)).await {
            Err(failure) if !failure.service_error().is_some_and(google::Error::is_conflict) => return Err(failure),
            _ => self.replay_snapshot = Some(name.clone()),
        }
        Ok(())
    }

    pub async fn seek(&mut self, seek: &Seek, order: &mut Order<'_>) -> Result<()> {
        if let (google::SeekTarget::Snapshot(name), None) = (&seek.target, &seek.mark) {
            self.replay_snapshot = Some(name.clone());
        }
        for attempt in 1.. {
            self.waiter.begin(format!("seeking {}", seek.subscription));
            self.check_nothing_is_active(&order.name).await?;
            // A job under the pipeline's former name may be a relaunch by hand.
            if !self.strangers.namesakes.is_empty() {
                self.await_sole_reader(&seek.subscription, None).await?;
            }
            match self.waiter.bound(self.google.seek(&seek.subscription, &seek.target)).await? {
                Ok(()) => break,
                Err(error) if error.is_transient() && attempt < MOST_ATTEMPTS => {
                    self.waiter.pause(Pace::Steady).await?
                }
                Err(error) => return Err(self.waiter.refusal(error)),
            }
        }
        order.replay = seek.mark.clone().or(order.replay.take());
        Ok(())
    }

    async fn delete_snapshot(&self, name: &str) -> Result<()> {
        match self.waiter.ask(|| self.google.delete_pubsub_snapshot(name)).await {
            Err(failure) if failure.service_error().is_some_and(google::Error::is_not_found) => Ok(()),
            deleted => deleted,
        }
    }

    /// Deletes the snapshots that were taken for `old_jobs`, by this run or an earlier one.
    pub async fn delete_replay_snapshots(&mut self, spec: &Spec, old_jobs: Vec<String>) -> Result<()> {
        let Some(replay) = spec.controls.replay().filter(|replay| replay.to.is_none()) else { return Ok(()) };
        let names = old_jobs.iter().map(|id| self.own_snapshot(replay, id)).chain(self.replay_snapshot.clone());
        for name in names.collect::<std::collections::BTreeSet<_>>() {
            self.waiter.begin(format!("deleting the snapshot {name}"));
            match self.delete_snapshot(&name).await {
                Err(failure) if failure.is_interruption() => return Err(failure),
                Err(failure) => self.warn(
                    "A replay snapshot was left behind",
                    format!("{} It expires within seven days.", failure.problem.cause),
                ),
                Ok(()) => {}
            }
        }
        self.replay_snapshot = None;
        Ok(())
    }
}
