//! Launches exactly one job, whatever becomes of the service's answers.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;

use super::failure::{Failure, Result};
use super::read::jobs;
use super::read::templates::Template;
use super::run::{LIST_LAG, Run};
use super::waiter::Pace;
use super::{inspect, lineage};
use crate::google::{self, Job, JobFilter, Launch, LaunchTemplate};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::labels::{LaunchDigest, LaunchLabels, name_hash};
use crate::pipeline::job::settings::TemplateKind;
use crate::pipeline::job::size::LARGEST_REQUEST;
use crate::pipeline::progress::request::{self, Context, Handover};
use crate::pipeline::state::record::{Other, Role, Status};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::{earlier, later};

/// After Ctrl-C, the answer to a launch is still worth this wait, because it holds the job's id.
const GRACE: Duration = Duration::from_secs(2);
const MOST_ATTEMPTS: usize = 6;
/// The least time between a job's start and an automated replacement under its name, and a little for the clock.
pub const REPLACEMENT_GAP: Duration = Duration::from_secs(122);

pub struct Order<'a> {
    pub spec: &'a Spec,
    pub template: Option<&'a Template>,
    pub name: String,
    pub handover: Handover,
    pub blue_green: bool,
    /// The mark of the named replay target that has been used, by this launch or before it.
    pub replay: Option<String>,
}

impl Order<'_> {
    fn release(&self) -> LaunchDigest {
        LaunchDigest::of(
            &self.spec.settings,
            self.template.and_then(|template| template.hash.clone()),
            self.replay.clone(),
        )
    }
}

pub fn random_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

impl Run<'_> {
    fn request(&self, order: &Order, nonce: &str) -> Result<Launch> {
        let spec = order.spec;
        let displaced = self.record.others.iter().find(|other| other.role == Role::Displaced);
        let stamp = LaunchLabels {
            owner: self.record.owner.clone(),
            release: order.release(),
            nonce: nonce.to_owned(),
            blue_green: order.blue_green,
            has_secrets: !spec.secrets.0.is_empty(),
            replaces: displaced.map(|other| &other.id).or(self.record.job.id.as_ref()).cloned(),
            name: Some(name_hash(&order.name)),
        };
        let context = Context {
            region: &self.location.region,
            handover: &order.handover,
            stamp: &stamp,
            template: order.template.and_then(|template| template.metadata.as_ref()),
            had_streaming_engine: self.record.has_streaming_engine(),
        };
        let request = request::launch(spec, &context);
        let template = match spec.settings.template().ok_or_else(|| Problem::error("", "No template"))? {
            (TemplateKind::Flex, path) => LaunchTemplate::Flex(path.to_owned()),
            (TemplateKind::Classic, path) => LaunchTemplate::Classic(path.to_owned()),
        };
        let launch = Launch {
            template,
            job_name: order.name.clone(),
            parameters: request.parameters,
            environment: request.environment,
            update: request.update,
            transform_name_mapping: request.transform_names,
        };
        match launch.size() {
            size if size > LARGEST_REQUEST => Err(crate::pipeline::job::size::too_large(size).into()),
            _ => Ok(launch),
        }
    }

    /// Has the service check the launch, so that a job is not stopped for one that would be refused.
    pub async fn rehearse(&mut self, order: &Order<'_>) -> Result<()> {
        self.waiter.begin(format!("checking the launch of {}", order.name));
        let launch = self.request(order, &random_id())?;
        match self.waiter.ask(|| self.google.validate_launch(&self.location, &launch)).await {
            // The job that is about to be stopped still has the name.
            Err(failure) if failure.service_error().is_some_and(google::Error::is_conflict) => Ok(()),
            checked => checked,
        }
    }

    /// Returns the new job's id, which by then is in the record.
    pub async fn launch(&mut self, order: &Order<'_>) -> Result<String> {
        if let Handover::Update(Some(_)) | Handover::Upsert(Some(_)) = order.handover {
            self.await_replacement_gap(&order.name).await?;
        }
        self.waiter.begin(format!("launching {}", order.name));
        let (first_sent, mut nonces, mut attempts) = (self.google.now(), HashSet::new(), 0);
        let mut unclear_at = None;
        let job = loop {
            let nonce = random_id();
            let launch = self.request(order, &nonce)?;
            nonces.insert(nonce);
            self.check_target_runs(order).await?;
            self.waiter.bound(async {}).await?;
            self.record.unclear_launch_at = Some(self.google.now());
            self.record.launch_name = Some(order.name.clone());
            let error = match self.send(&launch).await? {
                Ok(job) => break job,
                Err(error) => error,
            };
            if error.may_have_acted() {
                self.waiter.commit();
                unclear_at = Some(self.google.now());
            }
            self.record.unclear_launch_at = unclear_at;
            // Where the name stops a second job, a retry need not wait for the first to show in a list.
            let can_retry_now =
                order.handover.is_guarded_by_name() && error.is_transient() && attempts + 1 < MOST_ATTEMPTS;
            let until = unclear_at.filter(|_| !can_retry_now).map(|time| later(time, LIST_LAG));
            // Even a plain refusal has been seen to leave a job behind.
            if (until.is_some() || !error.is_rate_limited())
                && let Some(job) = self.find_launched(&order.name, &nonces, first_sent, until).await?
            {
                break job;
            }
            attempts += usize::from(!error.is_rate_limited());
            if !error.is_transient() || attempts >= MOST_ATTEMPTS {
                self.record.unclear_launch_at = None;
                return Err(self.waiter.refusal(error));
            }
            let backoff = Duration::from_millis(100 << attempts).mul_f64(1.0 + fastrand::f64());
            self.waiter.bound(tokio::time::sleep(backoff.max(error.retry_after().unwrap_or_default()))).await?;
            self.waiter.pause(Pace::Slow).await?;
        };
        self.track(order, &job);
        inspect::check_region(&self.location, job.location.as_deref())?;
        Ok(job.id)
    }

    /// The service replaces whichever job has the name, and any wait gives a stranger the time to take it.
    async fn check_target_runs(&mut self, order: &Order<'_>) -> Result<()> {
        let displaced = self.record.others.iter().find(|other| other.role == Role::Displaced).map(|other| &other.id);
        let target = displaced.or(self.record.job.id.as_ref()).filter(|_| order.handover != Handover::Plain);
        let Some(id) = target.cloned() else { return Ok(()) };
        match self.poll(&id).await?.as_ref().map_or(Status::Gone, jobs::status) {
            // A target that the configuration names may be draining already.
            Status::Stopping if !self.record.is_current(&id) && order.handover.is_guarded_by_name() => Ok(()),
            status if status.is_over() => {
                Err(Failure::overtaken(format!("Job {id} stopped before it could be replaced.")))
            }
            _ => Ok(()),
        }
    }

    async fn send(&self, launch: &Launch) -> Result<google::Result<Job>> {
        let mut answer = std::pin::pin!(self.google.launch(&self.location, launch));
        match self.waiter.bound(&mut answer).await {
            Err(failure) => match tokio::time::timeout(GRACE, answer).await {
                Ok(Ok(job)) => Ok(Ok(job)),
                _ => Err(failure),
            },
            answer => answer,
        }
    }

    /// Looks for a job with one of our nonces: at least once, until `until`, and until no queued job could be it.
    async fn find_launched(
        &self,
        name: &str,
        nonces: &HashSet<String>,
        sent: Timestamp,
        until: Option<Timestamp>,
    ) -> Result<Option<Job>> {
        let was_unclear = self.record.unclear_launch_at.is_some();
        let mut ruled_out: HashSet<String> = self.record.job.id.iter().cloned().collect();
        loop {
            let mut is_open = until.is_some_and(|until| self.google.now() < until);
            let mut namesakes =
                self.waiter.ask(|| self.google.list_jobs(&self.location, JobFilter::All, Some(name))).await?;
            // An outside update can copy our labels, so the oldest job with the nonce is ours.
            namesakes.sort_by_key(|job| job.create_time);
            for listed in namesakes {
                let is_older = listed.create_time.is_some_and(|created| created < earlier(sent, LIST_LAG));
                if is_older || ruled_out.contains(&listed.id) {
                    continue;
                }
                match self.waiter.ask(|| jobs::find(self.google, &self.location, &listed.id)).await? {
                    Some(job) if jobs::stamp(&job).is_some_and(|stamp| nonces.contains(&stamp.nonce)) => {
                        return Ok(Some(job));
                    }
                    Some(job) if lineage::may_hide_labels(&job) => {
                        is_open |= was_unclear || job.create_time.is_some_and(|created| created >= sent);
                    }
                    _ => drop(ruled_out.insert(listed.id)),
                }
            }
            if !is_open {
                return Ok(None);
            }
            self.waiter.pause(Pace::Steady).await?;
        }
    }

    fn track(&mut self, order: &Order, job: &Job) {
        self.waiter.commit();
        let record = &mut *self.record;
        record.unclear_launch_at = None;
        if record.job.status.is_over() {
            let old = record.job.id.clone().filter(|_| record.job.status.is_active());
            record.others.extend(old.map(|id| Other { id, role: Role::Retiring, release: None }));
            record.job.name.clone_from(&order.name);
            lineage::observe(&mut record.job, job);
            record.job.has_secrets = !order.spec.secrets.0.is_empty();
            record.unfinished = Some(order.release());
        } else {
            let role = if order.blue_green { Role::Candidate } else { Role::Successor };
            record.others.push(Other { id: job.id.clone(), role, release: Some(order.release()) });
        }
    }

    /// Which start counts is undocumented, so the wait is from the later of the running job's and the last launch.
    async fn await_replacement_gap(&mut self, name: &str) -> Result<()> {
        let namesakes = self.waiter.ask(|| self.google.list_jobs(&self.location, JobFilter::All, Some(name))).await?;
        let start = |job: &Job| job.state_time.filter(|_| job.state == google::JobState::Running).or(job.create_time);
        let Some(last_start) = namesakes.iter().filter_map(start).max() else { return Ok(()) };
        self.wait_until(later(last_start, REPLACEMENT_GAP), "waiting for two minutes to pass since the last start")
            .await
    }
}
