//! What can be launched under the name of a draining job.

use super::Findings;
use crate::Outcome;
use crate::api::Api;
use crate::jobs::{Launch, has_ended, has_started};
use crate::support::Kind;
use crate::support::alternatives::{StoppingJobName, UpdateOfDrainingJob};

const TOO_QUICK: &str = "The drain ended too soon.";
/// How long a job must stay RUNNING to count as not draining.
const SETTLING_SECONDS: u32 = 240;

async fn draining_job(api: &Api, launch: Launch<'_>) -> Outcome<String> {
    let id = api.start(launch).await?;
    api.request_state(&id, "DRAINED").await?;
    api.wait_for(&id, |state| state != "RUNNING").await?;
    Ok(id)
}

pub async fn update_while_draining(api: &Api, findings: &mut Findings<'_>) -> Outcome {
    let launch = Launch::of(Kind::Classic, "unstick");
    let old = draining_job(api, launch).await?;
    let finding = match api.launch(launch.update(&[])).await {
        Err(failure) if matches!(failure.status, Some(400 | 404)) => Err("The update was refused."),
        Err(failure) => return Err(failure.into()),
        Ok(_) if api.wait_for(&old, has_ended).await? != "UPDATED" => Err(TOO_QUICK),
        Ok(new) => {
            api.wait_for(&new, has_started).await?;
            api.sleep(SETTLING_SECONDS).await;
            match api.state(&new).await?.as_str() {
                "RUNNING" => Ok(UpdateOfDrainingJob::Runs),
                "DRAINING" | "DRAINED" => Ok(UpdateOfDrainingJob::KeepsDraining),
                _ => Err("The new job stopped, and not by a drain."),
            }
        }
    };
    findings.note("update_of_draining_job", finding)
}

pub async fn launch_while_draining(api: &Api, findings: &mut Findings<'_>) -> Outcome {
    let launch = Launch::of(Kind::Classic, "namesake");
    let old = draining_job(api, launch).await?;
    let finding = match api.launch(launch).await {
        Err(failure) if failure.status == Some(409) => Ok(StoppingJobName::Held),
        Err(failure) => return Err(failure.into()),
        Ok(_) if api.state(&old).await? != "DRAINING" => Err(TOO_QUICK),
        Ok(new) if api.wait_for(&new, has_started).await? == "RUNNING" => Ok(StoppingJobName::Free),
        Ok(_) => Err("The launch was accepted, and its job failed."),
    };
    findings.note("stopping_job_name", finding)
}
