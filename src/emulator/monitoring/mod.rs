//! Cloud Monitoring's series for Dataflow jobs and subscriptions. Samples are computed when asked for, one for each minute.

mod backlog;
mod filter;

use serde_json::{Value, json};

use super::Time;
use super::alternatives::AgeBeforeWatermark;
use super::cloud::Cloud;
use super::dataflow::{Job, State};
use super::wire::{Answer, ApiError, Request, page_token, sparse};
use filter::Filter;

const MAX_POINTS_PER_PAGE: usize = 100_000;
/// Monitoring keeps Dataflow's samples for six weeks.
const RETENTION_MINUTES: u64 = 6 * 7 * 24 * 60;
/// The first stage holds three quarters of a backlog, so that a reader has to add the stages up.
const STAGES: [&str; 2] = ["F0", "F1"];

#[derive(Clone, Copy, PartialEq)]
enum Metric {
    WatermarkAge,
    BacklogBytes,
    BacklogElements,
    BacklogTime,
    MinWorkers,
    MaxWorkers,
    UtilizationHint,
}

const METRICS: [(&str, Metric); 7] = [
    ("dataflow.googleapis.com/job/data_watermark_age", Metric::WatermarkAge),
    ("dataflow.googleapis.com/job/backlog_bytes", Metric::BacklogBytes),
    ("dataflow.googleapis.com/job/backlog_elements", Metric::BacklogElements),
    ("dataflow.googleapis.com/job/estimated_backlog_processing_time", Metric::BacklogTime),
    ("dataflow.googleapis.com/job/min_worker_instances_limit", Metric::MinWorkers),
    ("dataflow.googleapis.com/job/max_worker_instances_limit", Metric::MaxWorkers),
    ("dataflow.googleapis.com/job/worker_utilization_hint", Metric::UtilizationHint),
];

struct Series<'a> {
    metric_type: &'static str,
    metric: Metric,
    job: &'a Job,
    stage: Option<&'static str>,
}

impl<'a> Series<'a> {
    fn selected(&self, selector: &str) -> &'a str {
        match selector {
            "metric.type" => self.metric_type,
            "resource.type" => "dataflow_job",
            "metric.labels.job_id" => &self.job.id,
            "metric.labels.stage" => self.stage.unwrap_or_default(),
            "resource.labels.job_name" => &self.job.launch.name,
            "resource.labels.region" => &self.job.region,
            "project" | "resource.labels.project_id" => &self.job.project,
            _ => "",
        }
    }

    fn value(&self, time: Time) -> Value {
        let traits = &self.job.traits;
        let share = |total: u64| if self.stage == Some(STAGES[0]) { total - total / 4 } else { total / 4 };
        let whole = match self.metric {
            Metric::WatermarkAge => self.job.watermark_age(time).unwrap_or(0.0) as u64,
            Metric::BacklogBytes => share(traits.backlog_bytes),
            Metric::BacklogElements => share(traits.backlog_elements),
            Metric::BacklogTime => share(traits.backlog_elements) / 1000,
            Metric::MinWorkers => self.job.scaling_at(time).min_workers.unsigned_abs(),
            Metric::MaxWorkers => self.job.scaling_at(time).max_workers.unsigned_abs(),
            Metric::UtilizationHint => return json!({ "doubleValue": self.job.scaling_at(time).utilization_hint }),
        };
        json!({ "int64Value": whole.to_string() })
    }

    fn header(&self) -> Value {
        let job = self.job;
        sparse(json!({
            "metric": { "type": self.metric_type, "labels": sparse(json!({ "job_id": job.id, "stage": self.stage })) },
            "resource": {
                "type": "dataflow_job",
                "labels": { "project_id": job.project, "job_name": job.launch.name, "region": job.region },
            },
            "metricKind": "GAUGE",
            "valueType": if self.metric == Metric::UtilizationHint { "DOUBLE" } else { "INT64" },
        }))
    }
}

fn point(time: Time, value: Value) -> Value {
    json!({ "interval": { "startTime": time, "endTime": time }, "value": value })
}

/// The metric's type, and which of a job's it is. The only other one is a subscription's backlog.
fn chosen_metric(filter: &Filter) -> Answer<(&'static str, Option<Metric>)> {
    let all = METRICS.into_iter().map(|(name, metric)| (name, Some(metric))).chain([(backlog::METRIC_TYPE, None)]);
    let mut possible =
        all.filter(|(name, _)| filter.passes(&|selector| (selector == "metric.type").then_some(*name)) != Some(false));
    match (possible.next(), possible.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => Err(ApiError::not_found("Cannot find metric(s) that match the filter's type.")),
        _ => Err(ApiError::invalid(
            "The provided filter matches more than one metric. TimeSeries data are limited to a single metric per \
             request.",
        )),
    }
}

impl Cloud {
    pub fn list_time_series(&self, request: &Request, project: &str) -> Answer {
        self.authorize(&["monitoring.timeSeries.list"])?;
        let filter = Filter::parse(request.query("filter").unwrap_or_default())
            .map_err(|cause| ApiError::invalid(format!("Field filter had an invalid value: {cause}.")))?;
        let (metric_type, metric) = chosen_metric(&filter)?;
        let end = request.query_time("interval.endTime")?;
        let end = end.ok_or_else(|| ApiError::invalid("Field interval.endTime is required."))?;
        let start = request.query_time("interval.startTime")?.unwrap_or(end);
        if start > end {
            return Err(ApiError::invalid("The start time must not be later than the end time."));
        }
        let Some(metric) = metric else {
            return page_of(request, self.backlog_series(project, &filter, start, end).into_iter(), |series| series);
        };
        let jobs: Vec<&Job> = match filter.required("metric.labels.job_id") {
            Some(ids) => ids.iter().filter_map(|id| self.jobs.find(id)).collect(),
            None => self.jobs.all().collect(),
        };
        let per_stage = matches!(metric, Metric::BacklogBytes | Metric::BacklogElements | Metric::BacklogTime);
        let stages = if per_stage { STAGES.map(Some).to_vec() } else { vec![None] };
        let matching = (jobs.into_iter().filter(|job| job.project == project))
            .flat_map(|job| stages.iter().map(move |&stage| Series { metric_type, metric, job, stage }))
            .filter(|series| filter.passes(&|selector| Some(series.selected(selector))) == Some(true));
        page_of(request, matching, |series| (series.header(), self.points(&series, start, end)))
    }

    /// The samples after `start` and up to `end` that can be read by now, newest first.
    fn points(&self, series: &Series, start: Time, end: Time) -> Vec<Value> {
        let job = series.job;
        let starts_early = series.metric == Metric::WatermarkAge
            && self.config.alternatives.age_before_watermark == AgeBeforeWatermark::Zero;
        let since = if starts_early { job.first_time_in(State::Running) } else { job.processing_since };
        let Some(since) = since.filter(|_| job.effective.streaming && !job.traits.no_metrics) else {
            return Vec::new();
        };
        let series_seed = ((job.key as u64) << 40) ^ ((series.metric as u64) << 32);
        let times = self.sample_times(start.max(since), end.min(job.ended().unwrap_or(end)), series_seed);
        times.rev().map(|time| point(time, series.value(time))).collect()
    }

    /// The minutes after `start` and up to `end` whose samples can be read by now, oldest first.
    fn sample_times(&self, start: Time, end: Time, series_seed: u64) -> impl DoubleEndedIterator<Item = Time> {
        let last = end.min(self.now.before(self.config.metric_delay())).unix_minute();
        let first = (start.unix_minute() + 1).max(self.now.unix_minute().saturating_sub(RETENTION_MINUTES));
        let arrived = move |minute: &u64| {
            fastrand::Rng::with_seed(self.seed ^ series_seed ^ minute).f64() >= self.config.missing_samples
        };
        (first..=last).filter(arrived).map(Time::from_unix_minute)
    }
}

/// `read` gives a series without its points, and those points.
fn page_of<T>(request: &Request, all: impl Iterator<Item = T>, read: impl Fn(T) -> (Value, Vec<Value>)) -> Answer {
    let mut room = request.page_size(MAX_POINTS_PER_PAGE, MAX_POINTS_PER_PAGE)?;
    let (mut page, mut next) = (Vec::new(), None);
    for (position, series) in all.enumerate().skip(request.page_position()?.unwrap_or(0)) {
        if room == 0 {
            next = Some(page_token(position));
            break;
        }
        let (mut series, points) = read(series);
        if !points.is_empty() {
            room = room.saturating_sub(points.len());
            if request.query("view") != Some("HEADERS") {
                series["points"] = points.into();
            }
            page.push(series);
        }
    }
    Ok(sparse(json!({ "timeSeries": page, "nextPageToken": next })))
}
