//! The time series of jobs and subscriptions in Cloud Monitoring.

use std::collections::{BTreeMap, HashMap};

use http::Method;
use jiff::Timestamp;
use serde_json::Value;

use super::call::Call;
use super::lenient::Lenient;
use super::{Error, Google, Result, Service};

const BACKLOG_AGE: &str = "pubsub.googleapis.com/subscription/oldest_unacked_message_age";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub time: Timestamp,
    pub value: f64,
}

impl Google {
    /// The series of `dataflow.googleapis.com/job/{metric}`: one for the job, or one for each of its stages.
    /// Each has at least one sample, oldest first.
    pub async fn job_series(
        &self,
        project: &str,
        job_id: &str,
        metric: &str,
        start: Timestamp,
        end: Timestamp,
    ) -> Result<Vec<Vec<Sample>>> {
        let filter = format!("{} AND metric.labels.job_id = {}", of_metric(metric), quote(job_id));
        let call = series_call(project, &filter, start, end)?;

        // Pages are counted in points, so one series can arrive in parts.
        let mut series = BTreeMap::<_, Vec<Sample>>::new();
        for (labels, samples) in self.list(&call, "timeSeries", read_part).await? {
            series.entry(labels).or_default().extend(samples);
        }
        series.values_mut().for_each(|samples| samples.sort_by_key(|sample| sample.time));
        Ok(series.into_values().collect())
    }

    /// The newest sample of a metric for each of the project's jobs, by job id.
    pub async fn newest_samples(
        &self,
        project: &str,
        metric: &str,
        start: Timestamp,
        end: Timestamp,
    ) -> Result<HashMap<String, Sample>> {
        let read_newest = |part: &Value| {
            let newest = part["points"].items().iter().filter_map(read_sample).max_by_key(|sample| sample.time)?;
            Some((part["metric"]["labels"]["job_id"].text()?, newest))
        };
        let call = series_call(project, &of_metric(metric), start, end)?;
        let mut parts = self.list(&call, "timeSeries", read_newest).await?;
        parts.sort_by_key(|(_, sample)| sample.time);
        Ok(parts.into_iter().collect())
    }

    /// The newest sample of the age in seconds of a subscription's oldest unacknowledged message.
    pub async fn newest_backlog_age(
        &self,
        subscription: &str,
        start: Timestamp,
        end: Timestamp,
    ) -> Result<Option<Sample>> {
        let ["projects", project, "subscriptions", id] = subscription.split('/').collect::<Vec<_>>()[..] else {
            return Err(Error::invalid(format!("{subscription:?} is not a subscription's full name")));
        };
        // A project's metrics scope can hold other projects, with subscriptions of the same name.
        let filter = format!(
            "metric.type = {} AND project = {} AND resource.labels.subscription_id = {}",
            quote(BACKLOG_AGE),
            quote(project),
            quote(id)
        );
        let parts = self.list(&series_call(project, &filter, start, end)?, "timeSeries", read_part).await?;
        Ok(parts.into_iter().flat_map(|(_, samples)| samples).max_by_key(|sample| sample.time))
    }
}

fn of_metric(metric: &str) -> String {
    format!("metric.type = {}", quote(&format!("dataflow.googleapis.com/job/{metric}")))
}

fn series_call(project: &str, filter: &str, start: Timestamp, end: Timestamp) -> Result<Call> {
    Ok(Call::new(Service::Monitoring, Method::GET, &["projects", project, "timeSeries"])?
        .query("filter", filter)
        .query("interval.startTime", &start.to_string())
        .query("interval.endTime", &end.to_string())
        .needs(&["monitoring.timeSeries.list"]))
}

/// The labels of the metric and of the resource, which together tell one series from another.
type SeriesLabels = [BTreeMap<String, String>; 2];

fn read_part(part: &Value) -> Option<(SeriesLabels, Vec<Sample>)> {
    let samples: Vec<_> = part["points"].items().iter().filter_map(read_sample).collect();
    (!samples.is_empty()).then(|| (["metric", "resource"].map(|field| part[field]["labels"].text_map()), samples))
}

fn read_sample(point: &Value) -> Option<Sample> {
    let value = &point["value"];
    let number = value["int64Value"].number().or_else(|| value["doubleValue"].number());
    Some(Sample {
        time: point["interval"]["endTime"].time()?,
        value: number.or_else(|| value["boolValue"].as_bool().map(f64::from))?,
    })
}

/// A string in the filter language.
fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
