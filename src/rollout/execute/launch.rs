//! Sends a launch, and puts its job into the record.

use std::time::Duration;

use crate::google::{self, Launch, LaunchTemplate};
use crate::pipeline::config::experiments::Replacement;
use crate::pipeline::job::labels::{LaunchDigest, LaunchLabels, name_hash};
use crate::pipeline::job::settings::TemplateKind;
use crate::pipeline::job::size::{LARGEST_REQUEST, too_large};
use crate::pipeline::plan::steps::Start;
use crate::pipeline::progress::course::Course;
use crate::pipeline::progress::request::{self, Context, Handover};
use crate::pipeline::progress::setback::{Reason, Request, Setback};
use crate::pipeline::state::job::SeenJob;
use crate::pipeline::state::record::{Other, Record, Role, Status};
use crate::pipeline::values::problem::Problem;
use crate::rollout::failure::Result;
use crate::rollout::inspect::check_region;
use crate::rollout::operation::Operation;
use crate::rollout::read::jobs;

/// After Ctrl-C, the answer to a launch is still worth this wait, because it holds the job's id.
const GRACE: Duration = Duration::from_secs(2);

pub fn random_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

/// The launch that the course intends, and the labels that it carries.
fn intended(operation: &Operation) -> Result<(Launch, LaunchLabels)> {
    let Operation { location, record, rollout, seen, .. } = operation;
    let (spec, checked) = (&rollout.spec, seen.lasting.template.as_ref());
    let (Some(course), Some((kind, path))) = (&rollout.course, spec.settings.template()) else {
        return Err(Problem::error("", "No template").into());
    };
    let intent = &course.launch;
    let hash = seen.facts.template_hash.clone().flatten().or_else(|| checked?.hash.clone());
    let overlap = intent.handover.replacement().and_then(Replacement::overlap).map(|overlap| overlap.as_secs());
    let labels = LaunchLabels {
        owner: record.owner.clone(),
        release: LaunchDigest { overlap, ..LaunchDigest::of(&spec.settings, hash, intent.replay_mark.clone()) },
        nonce: random_id(),
        blue_green: course.start() == Some(Start::Beside),
        has_green_name: intent.name != spec.settings.name(),
        has_secrets: !spec.secrets.0.is_empty(),
        replaces: course.old.clone().or_else(|| record.job.id.clone()),
        name: Some(name_hash(&intent.name)),
    };
    let context = Context {
        region: &location.region,
        handover: &intent.handover,
        stamp: &labels,
        template: checked.and_then(|template| template.metadata.as_ref()),
        had_streaming_engine: seen.lasting.old_job_engine.unwrap_or(record.has_streaming_engine()),
        metadata_table: seen.facts.metadata_table.as_ref().and_then(Option::as_deref),
    };
    let request = request::launch(spec, &context);
    let launch = Launch {
        template: match kind {
            TemplateKind::Flex => LaunchTemplate::Flex(path.to_owned()),
            TemplateKind::Classic => LaunchTemplate::Classic(path.to_owned()),
        },
        job_name: intent.name.clone(),
        parameters: request.parameters,
        environment: request.environment,
        update: request.update,
        transform_name_mapping: request.transform_names,
    };
    match launch.size() {
        size if size > LARGEST_REQUEST => Err(too_large(size).into()),
        _ => Ok((launch, labels)),
    }
}

/// Has the service check the launch, so that a job is not stopped for one that would be refused.
pub async fn validate(operation: &mut Operation<'_>) -> Result<()> {
    let (launch, _) = intended(operation)?;
    let Operation { waiter, google, location, .. } = operation;
    waiter.begin(format!("checking the launch of {}", launch.job_name));
    match waiter.ask(|| google.validate_launch(location, &launch)).await {
        // The job that is about to be stopped still has the name.
        Err(failure) if failure.service_error().is_some_and(google::Error::is_conflict) => Ok(()),
        checked => checked,
    }
}

pub enum Sent {
    RateLimited,
    /// The service may have acted on it.
    Heard,
}

/// A refusal is no failure yet: it goes into the course, whose step first makes sure that no job came of it.
pub async fn launch(operation: &mut Operation<'_>) -> Result<Sent> {
    let (launch, labels) = intended(operation)?;
    let Operation { waiter, google, location, record, rollout, .. } = operation;
    let Some(course) = &mut rollout.course else { return Ok(Sent::Heard) };
    waiter.begin(format!("launching {}", launch.job_name));
    waiter.bound(async {}).await?;
    course.attempts.first_sent.get_or_insert(google.now());
    course.attempts.nonces.push(labels.nonce.clone());
    (record.unclear_launch_at, record.launch_name) = (Some(google.now()), Some(launch.job_name.clone()));
    note_displaced(record, course);
    let answer = {
        let mut answer = std::pin::pin!(google.launch(location, &launch));
        match waiter.bound(&mut answer).await {
            Err(failure) => {
                let late = tokio::time::timeout(GRACE, answer).await.ok().and_then(Result::ok);
                // A request that was held up on its way can have arrived only now.
                record.unclear_launch_at = Some(google.now());
                Ok(late.ok_or(failure)?)
            }
            Ok(answer) => answer,
        }
    };
    match answer {
        Ok(job) => {
            let seen = SeenJob {
                labels: labels.labels().into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
                ..jobs::seen(&job)
            };
            track(operation, &seen);
            check_region(&operation.location, job.location.as_deref())?;
            Ok(Sent::Heard)
        }
        Err(error) => {
            if error.may_have_acted() {
                waiter.commit();
                waiter.cloud.regions.forget_queued(location);
                course.attempts.unclear_at = Some(google.now());
            }
            record.unclear_launch_at = course.attempts.unclear_at;
            let reason = Reason::Refused(Request::Launch, error.objection());
            let sent = if error.is_rate_limited() && !error.may_have_acted() { Sent::RateLimited } else { Sent::Heard };
            course.attempts.refusal = Some(Setback { reason, problem: *waiter.refusal(error).problem });
            Ok(sent)
        }
    }
}

/// In a takeover, the job that the service replaces stays in the record until it ends.
fn note_displaced(record: &mut Record, course: &Course) {
    let is_foreign = |old: &&String| course.launch.handover != Handover::Plain && record.job_ids().all(|id| id != *old);
    if let Some(old) = course.old.as_ref().filter(is_foreign).filter(|_| course.is_takeover) {
        record.others.push(Other::new(old.clone(), Role::Displaced));
    }
}

/// `job` has the labels of one of the course's launches.
pub fn track(operation: &mut Operation, job: &SeenJob) {
    let Operation { waiter, record, rollout, seen, launched, .. } = operation;
    let (Some(course), Some(labels)) = (&mut rollout.course, job.launch_labels()) else { return };
    waiter.commit();
    launched.push(job.id.clone());
    course.new = Some(job.id.clone());
    (record.unclear_launch_at, seen.lasting.has_searched_region) = (None, false);
    note_displaced(record, course);
    if record.job_ids().any(|id| *id == job.id) {
        return;
    }
    if record.job.status.is_over() {
        let old = record.job.id.clone().filter(|_| record.job.status.is_active());
        record.others.extend(old.map(|id| Other { status: Status::Stopping, ..Other::new(id, Role::Retiring) }));
        record.job.name.clone_from(&course.launch.name);
        record.job.note(job);
        record.unfinished = Some(labels.release);
    } else {
        let role = if labels.blue_green { Role::Candidate } else { Role::Successor };
        record.others.push(Other { id: job.id.clone(), role, release: Some(labels.release), status: job.status });
    }
}
