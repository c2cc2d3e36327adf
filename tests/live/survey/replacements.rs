//! What an automated replacement does to its two jobs.

use super::Findings;
use crate::Outcome;
use crate::api::Api;
use crate::jobs::{Launch, has_ended, has_started};
use crate::support::Kind;
use crate::support::alternatives::{OldJobWhenNewDies, ReplacedJobEnds, ReplacementRejection, StateDuringStop};

const SAME_NAME: &str = "update_strategy_parallel_job_update";
const OVERLAP: &str = "parallel_replace_job_min_parallel_pipelines_duration";
const OVERLAP_SECONDS: u32 = 600;
/// The service replaces no job that started less than two minutes ago.
const GAP_SECONDS: u32 = 130;
/// How late the service may be in acting on the end of the overlap.
const GRACE_SECONDS: u32 = 300;

/// Drains the new job of a parallel replace during the overlap, and looks at the old one after the overlap's end.
pub async fn abort(api: &Api, findings: &mut Findings<'_>) -> Outcome {
    let launch = Launch::of(Kind::Classic, "abort");
    let old = api.start(launch).await?;
    api.sleep(GAP_SECONDS).await;
    let new = api.start(launch.update(&[SAME_NAME, &format!("{OVERLAP}={OVERLAP_SECONDS}s")])).await?;
    if api.state(&old).await? != "RUNNING" {
        return findings
            .note("old_job_when_new_dies", Err::<(), _>("The overlap ended before the new job had workers."));
    }
    api.request_state(&new, "DRAINED").await?;
    api.sleep(OVERLAP_SECONDS + GRACE_SECONDS).await;
    let fate = match api.state(&old).await?.as_str() {
        "RUNNING" => Ok(OldJobWhenNewDies::KeepsRunning),
        "DRAINING" | "DRAINED" | "UPDATED" => Ok(OldJobWhenNewDies::Drained),
        _ => Err("The old job stopped, and not by a drain."),
    };
    findings.note("old_job_when_new_dies", fate)
}

pub async fn stop_and_replace(api: &Api, findings: &mut Findings<'_>) -> Outcome {
    let launch = Launch::of(Kind::Classic, "replace");
    let old = api.start(launch).await?;
    api.sleep(GAP_SECONDS).await;
    let new = api.launch(launch.update(&[SAME_NAME, "parallel_replace_job_max_stop_duration=1200s"])).await?;

    // The old job is read after the new one, so a state that is noted was seen before the drain ended.
    let mut during_stop = Err("The old job was never seen draining.");
    let ending = api.watch(async || {
        api.check_alive(&new).await?;
        let (new_state, old_state) = (api.state(&new).await?, api.state(&old).await?);
        match (new_state.as_str(), old_state.as_str()) {
            ("RUNNING", "DRAINING") => during_stop = Ok(StateDuringStop::Running),
            ("PENDING", "DRAINING") => during_stop = Ok(StateDuringStop::Pending),
            _ => {}
        }
        Ok(has_ended(&old_state).then_some(old_state))
    });
    let ending = match ending.await?.as_deref() {
        Some("DRAINED") => Ok(ReplacedJobEnds::Drained),
        Some("UPDATED") => Ok(ReplacedJobEnds::Updated),
        _ => Err("The old job's drain did not finish."),
    };
    findings.note("replaced_job_ends", ending)?;
    findings.note("state_during_stop", during_stop)?;

    api.wait_for(&new, has_started).await?;
    api.sleep(GAP_SECONDS).await;
    let rejection = match api.launch(launch.update(&[SAME_NAME, &format!("{OVERLAP}=soon")])).await {
        Err(failure) if failure.status == Some(400) => Ok(ReplacementRejection::Immediate),
        Err(failure) => return Err(failure.into()),
        Ok(id) if api.wait_for(&id, has_started).await? == "FAILED" => Ok(ReplacementRejection::FailedJob),
        Ok(_) => Err("The service accepted a malformed duration."),
    };
    findings.note("replacement_rejection", rejection)
}
