//! `dataflow_job`: one job and its health.

use std::time::Duration;

use async_trait::async_trait;

use super::{Question, summary};
use crate::google::JobMessage;
use crate::pipeline::job::mode::Mode;
use crate::pipeline::progress::gates::Reading;
use crate::pipeline::progress::observation::SAMPLE_LOOKBACK;
use crate::pipeline::values::duration::{HOUR, show};
use crate::pipeline::values::input::Reader;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::rejection::Rejection;
use crate::pipeline::values::{forms, region};
use crate::plugin::schema::{AttributeType, Block};
use crate::plugin::value::{Object, Value};
use crate::provider::context::Context;
use crate::provider::declare::{self, Bool, Number, Text, attributes, block, computed, defaulted, text_map};
use crate::provider::values::{known, list, object, optional};
use crate::rollout::Result;
use crate::rollout::inspect::{self, Health, MOST_COUNTED_ERRORS, MOST_KEPT_ERRORS, Metrics};

const DESCRIPTION: &str = "Reads one Dataflow job and its health, by name or by id, whoever launched it. It suits a \
`check` block in a scheduled plan.

A value that is not known is null, never zero. It needs `dataflow.jobs.get`, and `dataflow.jobs.list` to find a name. \
If the job's settings, messages (`dataflow.messages.list`) or metrics (`monitoring.timeSeries.list`) cannot be read, \
their attributes are null and the plan shows a warning. It has no attribute for the job's parameters.";

pub struct Query {
    project: Option<String>,
    region: Option<String>,
    name: Option<String>,
    job_id: Option<String>,
    error_window: Duration,
}

#[async_trait]
impl Question for Query {
    const NAME: &'static str = "dataflow_job";

    fn block() -> Block {
        let arguments = [
            defaulted(
                "name",
                Text,
                "The job's name. Of several jobs with that name, this reads the newest that runs, else the newest \
                 that is active, else the newest. Set either this or `job_id`. A `blue_green` rollout alternates its \
                 job's name, so follow that by `job_id`.",
            ),
            defaulted("job_id", Text, "The job's id. Set either this or `name`."),
            defaulted("project", Text, "The job's project. Defaults to the provider's."),
            defaulted("region", Text, "The job's region. Defaults to the provider's."),
            declare::optional(
                "error_window",
                Text,
                "How far back from now an error counts as recent. Defaults to `1h`.",
            ),
        ];
        block(DESCRIPTION, arguments.into_iter().chain(summary::declared()).chain(health_attributes()), [])
    }

    fn parse(reader: &mut Reader) -> Self {
        // Of two unknown values, one may turn out null.
        let (name, job_id) = (reader.text("name"), reader.text("job_id"));
        if (name.is_some() && job_id.is_some()) || !(reader.is_set("name") || reader.is_set("job_id")) {
            let cause = if name.is_some() { "Both `name` and `job_id` are set." } else { "No job is named." };
            let problem = Problem::error("", "Choose one job").cause(cause);
            reader.report(problem.fix("Set exactly one of `name` and `job_id`."));
        }
        let error_window = reader.duration("error_window").unwrap_or(HOUR);
        if error_window.is_zero() {
            reader.report(
                Rejection::new("can hold no error", "Allow some time, such as `15m`.").at("error_window", "0s"),
            );
        }
        Self {
            project: reader.parsed("project", forms::project),
            region: reader.parsed("region", region::region),
            // An SDK can launch jobs under names that a template launch would refuse.
            name: name.map(str::to_owned),
            job_id: reader.parsed("job_id", super::id),
            error_window,
        }
    }

    async fn answer(self, context: &Context) -> Result<(Object, Vec<Problem>)> {
        let mut waiter = context.cloud()?.reader();
        let location = context.location(self.project, self.region)?;
        let job = match self.job_id {
            Some(id) => inspect::job_by_id(&mut waiter, &location, &id).await?,
            None => inspect::job_by_name(&mut waiter, &location, &self.name.unwrap_or_default()).await?,
        };
        let health = inspect::health(&waiter, &location, &job, self.error_window).await?;
        let mut state = summary::attributes(&location.project, &location.region, &job);
        state.extend(health_values(&health));
        state.extend(object([
            ("id", known(job.id.as_str())),
            ("project", known(location.project)),
            ("labels", summary::labels(&job)),
        ]));
        Ok((state, health.warnings))
    }
}

fn health_attributes() -> Vec<declare::Declared> {
    let error = attributes([
        computed("time", Text, "When it was logged, in RFC 3339 form."),
        computed("message", Text, "Its text, cut short if it is long."),
    ]);
    let metric = |name, what: &str| {
        let absence = format!("Null if the job has ended or has no sample from the last {}.", show(SAMPLE_LOOKBACK));
        computed(name, Number, &format!("{what} {absence}"))
    };
    vec![
        computed("id", Text, "The job's id."),
        computed("labels", text_map(), "The job's labels, without this provider's own `tf-dataflow-*` ones."),
        computed("streaming_mode", Text, "`exactly_once` or `at_least_once`. Null for a batch or queued job."),
        computed("streaming_engine", Bool, "Whether the job uses Streaming Engine. Null for a batch or queued job."),
        computed(
            "recent_error_count",
            Number,
            &format!("How many errors the job logged within `error_window`. Counting stops at {MOST_COUNTED_ERRORS}."),
        ),
        computed(
            "recent_errors",
            AttributeType::AttributeList(error),
            &format!(
                "The newest {MOST_KEPT_ERRORS} of those errors, newest first. They are stored in state, and can quote \
                 the job's data or parameters. The value of each parameter that the job reports is masked. Null for a \
                 job launched with `parameters_wo`, and for one that may have secrets and does not report its parameters."
            ),
        ),
        metric("watermark_age_seconds", "How far the data watermark is behind the clock."),
        metric("backlog_bytes", "The bytes of input that wait to be processed, over all stages."),
        metric("backlog_elements", "The elements that wait to be processed, over all stages."),
        computed("metrics_time", Text, "When the oldest of those three samples was taken, in RFC 3339 form."),
    ]
}

fn health_values(health: &Health) -> Object {
    let Metrics { watermark_age, backlog_bytes, backlog_elements } = health.metrics;
    let whole = |reading: Option<Reading>| optional(reading.map(|reading| reading.value.round() as i64));
    let oldest = [watermark_age, backlog_bytes, backlog_elements].into_iter().flatten().map(|it| it.time).min();
    let error = |error: &JobMessage| object([("time", summary::time(error.time)), ("message", known(&*error.text))]);
    let errors = health.errors.as_ref();
    let newest = errors.and_then(|errors| errors.newest.as_ref());
    object([
        ("streaming_mode", optional(health.mode.map(Mode::name))),
        ("streaming_engine", optional(health.streaming_engine)),
        ("recent_error_count", optional(errors.map(|errors| errors.count as i64))),
        ("recent_errors", newest.map_or(Value::Null, |newest| list(newest.iter().map(error)))),
        ("watermark_age_seconds", whole(watermark_age)),
        ("backlog_bytes", whole(backlog_bytes)),
        ("backlog_elements", whole(backlog_elements)),
        ("metrics_time", summary::time(oldest)),
    ])
}
