//! What a Flex job shows while it is queued, and what an in-place update carries over.

use http::Method;
use terraform_provider_dataflow::google::Service;

use super::Findings;
use crate::Outcome;
use crate::api::Api;
use crate::jobs::{Launch, has_started, state_of};
use crate::support::alternatives::{
    InFlightPrecedence, LabelsWhileQueued, QueuedInRegionalList, StartupMessageAfterUpdate,
};
use crate::support::{Kind, Value, json};

const MAX_AT_UPDATE: u32 = 2;
const MAX_IN_FLIGHT: u32 = 3;

pub async fn launch_and_update(api: &Api, findings: &mut Findings<'_>) -> Outcome {
    let launch = Launch::of(Kind::Flex, "update");
    let old = api.launch(launch).await?;
    watch_queue(api, &old, findings).await?;
    api.wait_for_work(&old).await?;

    let url = api.in_region(&format!("jobs/{old}"), &[("updateMask", "runtime_updatable_params.max_num_workers")]);
    api.call(Method::PUT, url, &json!({ "runtimeUpdatableParams": { "maxNumWorkers": MAX_IN_FLIGHT } })).await?;
    let rescaled = api.watch(async || Ok(max_workers(api, &old).await?.filter(|max| *max == MAX_IN_FLIGHT))).await?;

    let new = api.launch(Launch { max_workers: MAX_AT_UPDATE, ..launch.update(&[]) }).await?;
    api.wait_for(&new, has_started).await?;
    let sign_of_work = api.watch(async || {
        api.check_alive(&new).await?;
        // Samples lag, so a message that is going to be logged is there before a sample is. An age of 0 proves nothing.
        let has_watermark = samples(api, &new, "data_watermark_age").await?.iter().any(|age| *age > 0);
        let has_message = api.says_that_work_began(&new).await?;
        Ok(has_message
            .then_some(StartupMessageAfterUpdate::Logged)
            .or(has_watermark.then_some(StartupMessageAfterUpdate::Absent)))
    });
    findings.note("startup_message_after_update", sign_of_work.await?.ok_or("The new job showed no sign of work."))?;

    let precedence = match (rescaled, api.watch(async || max_workers(api, &new).await).await?) {
        (None, _) => Err("The in-flight update never showed."),
        (_, Some(MAX_IN_FLIGHT)) => Ok(InFlightPrecedence::InFlight),
        (_, Some(MAX_AT_UPDATE)) => Ok(InFlightPrecedence::Launch),
        _ => Err("The new job showed neither limit."),
    };
    findings.note("in_flight_precedence", precedence)
}

/// The job is read after the lists, so that what they showed is of a job that was still queued.
async fn watch_queue(api: &Api, id: &str, findings: &mut Findings<'_>) -> Outcome {
    let mut listing = Err("No list showed the job while it was queued.");
    let mut labels = Err("The job was never seen queued.");
    let has_job = |jobs: Vec<Value>| jobs.iter().any(|job| job["id"] == id);
    let left_queue = api.watch(async || {
        let in_aggregated = has_job(api.active_jobs().await?);
        let in_regional = has_job(api.list(api.in_region("jobs", &[("filter", "ACTIVE")]), "jobs").await?);
        let job = api.job(id).await?;
        match state_of(&job) {
            "QUEUED" => {}
            state => return Ok((state == "PENDING" || has_started(state)).then_some(())),
        }
        if in_regional {
            listing = Ok(QueuedInRegionalList::Listed);
        } else if in_aggregated {
            listing = listing.or(Ok(QueuedInRegionalList::Missing));
        }
        // Labels that come late are as good as absent to someone who looks for a lost launch.
        if labels != Ok(LabelsWhileQueued::Absent) {
            let has_label = job["labels"]["run"].is_string();
            labels = Ok(if has_label { LabelsWhileQueued::Present } else { LabelsWhileQueued::Absent });
        }
        Ok(None)
    });
    left_queue.await?;
    findings.note("queued_in_regional_list", listing)?;
    findings.note("labels_while_queued", labels)
}

/// What the job reports, or else what Monitoring last saw.
async fn max_workers(api: &Api, id: &str) -> Outcome<Option<u32>> {
    match api.job(id).await?["runtimeUpdatableParams"]["maxNumWorkers"].as_u64() {
        Some(reported) => Ok(reported.try_into().ok()),
        None => Ok(samples(api, id, "max_worker_instances_limit").await?.first().copied()),
    }
}

/// A job's samples so far, newest first.
async fn samples(api: &Api, id: &str, metric: &str) -> Outcome<Vec<u32>> {
    let created = api.job(id).await?["createTime"].as_str().and_then(|time| time.parse::<jiff::Timestamp>().ok());
    let start = created.ok_or_else(|| format!("Job {id} has no time of creation."))?;
    let end = start + jiff::SignedDuration::from_hours(2);
    let filter = format!(r#"metric.type = "dataflow.googleapis.com/job/{metric}" AND metric.labels.job_id = "{id}""#);
    let query =
        [("filter", &*filter), ("interval.startTime", &start.to_string()), ("interval.endTime", &end.to_string())];
    let url = api.url(Service::Monitoring, &format!("projects/{}/timeSeries", api.target.project), &query);
    let series = api.list(url, "timeSeries").await?;
    let points = series.iter().flat_map(|series| series["points"].as_array().into_iter().flatten());
    Ok(points.filter_map(|point| point["value"]["int64Value"].as_str()?.parse().ok()).collect())
}
