//! Finds the table in which a job keeps its place in a Spanner change stream.

use crate::google::{self, Google, Location};
use crate::pipeline::job::metadata_table::{OPTION, PARAMETER};
use crate::pipeline::job::settings::{self, PARAMETERS};
use crate::rollout::read::jobs;

/// `None` if the job does not say, or its description cannot be had.
pub async fn metadata_table(google: &Google, location: &Location, id: &str) -> google::Result<Option<String>> {
    let described = match jobs::describe(google, location, id).await {
        Ok(job) => jobs::readback(&job),
        Err(error) if error.is_transient() => return Err(error),
        Err(_) => return Ok(None),
    };
    let value = |name| described.value(&settings::key(PARAMETERS, name)).filter(|table| !table.trim().is_empty());
    Ok(value(OPTION).or(value(PARAMETER)).map(str::to_owned))
}
