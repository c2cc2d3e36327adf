//! One job's metrics, for gates and data sources.

use jiff::Timestamp;

use crate::google::{self, Google, Sample};
use crate::pipeline::progress::gates::{self, Reading};
use crate::pipeline::progress::observation::SAMPLE_LOOKBACK;
use crate::pipeline::values::time::earlier;

/// The metric's series from `start` until now.
pub async fn series(
    google: &Google,
    project: &str,
    id: &str,
    metric: &str,
    start: Timestamp,
) -> google::Result<Vec<Vec<Reading>>> {
    let readings =
        |samples: Vec<Sample>| samples.into_iter().map(|Sample { time, value }| Reading { time, value }).collect();
    match google.job_series(project, id, metric, start, google.now().max(start)).await {
        // Monitoring does not know a metric that the project has never written.
        Err(error) if error.is_not_found() => Ok(Vec::new()),
        series => Ok(series?.into_iter().map(readings).collect()),
    }
}

/// The metric's newest value, summed over the job's stages.
pub async fn newest(google: &Google, project: &str, id: &str, metric: &str) -> google::Result<Option<Reading>> {
    let series = series(google, project, id, metric, earlier(google.now(), SAMPLE_LOOKBACK)).await?;
    Ok(gates::total(series.iter().filter_map(|stage| stage.last().copied())))
}
