//! Keeps an operation's view of the jobs up to date.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use tokio::time::Instant;

use super::survey::{Search, survey};
use crate::pipeline::progress::observation::{Freshness, Scope};
use crate::pipeline::progress::rollout::Purpose;
use crate::pipeline::state::job::Status;
use crate::pipeline::state::ownership::classify;
use crate::pipeline::values::time::earlier;
use crate::rollout::failure::Result;
use crate::rollout::operation::Operation;
use crate::rollout::read::jobs;

/// Reads every job that matters, and decides whose each one is.
pub async fn read(operation: &mut Operation<'_>, scope: Scope) -> Result<()> {
    let Operation { waiter, google, location, record, rollout, seen, .. } = operation;
    let is_destroy = rollout.purpose == Purpose::Destroy;
    if scope == Scope::Region && rollout.course.as_ref().is_some_and(|course| course.new.is_some()) {
        waiter.cloud.regions.outdate_owners(location);
    }
    let search = Search {
        name: Some(rollout.spec.settings.name()).filter(|_| !is_destroy),
        ids: rollout.course_jobs().filter(|id| !seen.ended.contains_key(*id)).cloned().collect(),
        in_region: scope == Scope::Region,
        among_queued: rollout.course.is_none() || is_destroy || record.unclear_launch_at.is_some(),
        is_cached: false,
    };
    let started = Instant::now();
    let found = waiter.ask(|| survey(waiter.cloud, record, &search)).await?.seen;
    // Before its first answer, the service's time is only this machine's.
    seen.now = earlier(google.now(), started.elapsed());
    seen.began.get_or_insert(seen.now);
    seen.foreign = classify(record, &found, seen.now);
    let ended_before = seen.ended.len();
    seen.ended
        .extend(found.jobs.iter().filter(|job| job.status == Status::Ended).map(|job| (job.id.clone(), job.clone())));
    seen.lasting.has_searched_region |= search.in_region;
    // A job that a killed run launched just before the destroy shows only now, and no later run would find it.
    if is_destroy && seen.ended.len() > ended_before && !rollout.stops.is_empty() {
        waiter.cloud.regions.outdate_owners(location);
        seen.lasting.has_searched_region = false;
    }
    (seen.jobs, seen.freshness) = (found, Freshness::Fresh);
    Ok(())
}

/// After a pause, reads the pipeline's active jobs alone. If one of them has changed, all are due to be read.
pub async fn poll(operation: &mut Operation<'_>, needs_lists: bool) -> Result<()> {
    let Operation { waiter, google, location, record, rollout, seen, .. } = operation;
    let is_watched = |id: &&String| seen.job(id).is_none_or(|job| job.status.is_active());
    let ids: BTreeSet<&String> = record.job_ids().chain(rollout.course_jobs()).filter(is_watched).collect();
    if needs_lists || ids.is_empty() {
        return read(operation, Scope::KnownNames).await;
    }
    // The pause has waited its turn for one request.
    for _ in 1..ids.len() {
        waiter.bound(google.pace()).await?;
    }
    let started = Instant::now();
    let polled =
        waiter.ask(|| try_join_all(ids.iter().map(|id| jobs::find(google, location, id)).collect::<Vec<_>>())).await?;
    let is_unchanged = ids.iter().zip(polled).all(|(id, job)| job.as_ref().map(jobs::seen).as_ref() == seen.job(id));
    seen.now = earlier(google.now(), started.elapsed());
    seen.freshness = if is_unchanged { Freshness::Polled } else { Freshness::Outdated };
    Ok(())
}
