//! One job's metrics, for gates and data sources.

use std::time::Duration;

use jiff::Timestamp;

use crate::google::{self, Google, Sample};
use crate::pipeline::progress::gates::{self, Reading};
use crate::pipeline::values::time::earlier;

/// Samples come once a minute and up to four minutes late, and some never come.
pub const OLDEST_SAMPLE: Duration = Duration::from_secs(10 * 60);

/// The metric's series from `start` until now.
pub async fn series(
    google: &Google,
    project: &str,
    id: &str,
    metric: &str,
    start: Timestamp,
) -> google::Result<Vec<Vec<Sample>>> {
    match google.job_series(project, id, metric, start, google.now().max(start)).await {
        // Monitoring does not know a metric that the project has never written.
        Err(error) if error.is_not_found() => Ok(Vec::new()),
        series => series,
    }
}

/// The metric's newest value, summed over the job's stages.
pub async fn newest(google: &Google, project: &str, id: &str, metric: &str) -> google::Result<Option<Reading>> {
    let series = series(google, project, id, metric, earlier(google.now(), OLDEST_SAMPLE)).await?;
    let newest = series.iter().filter_map(|samples| samples.last());
    Ok(gates::total(newest.map(|sample| Reading { time: sample.time, value: sample.value })))
}
