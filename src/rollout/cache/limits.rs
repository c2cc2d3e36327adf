//! The in-flight settings that a job really has. The job may not report them, so Cloud Monitoring is asked too.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::Timestamp;

use super::ttl::{ONE_PLAN, TtlCache};
use crate::google::{self, Google, Job, Sample};
use crate::pipeline::job::fields;
use crate::pipeline::job::settings::Settings;
use crate::pipeline::progress::gates::SAMPLE_INTERVAL;
use crate::pipeline::state::readback;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::{earlier, later};

const METRICS: [(&str, &str); 3] = [
    (fields::MAX_WORKERS, "max_worker_instances_limit"),
    (fields::MIN_WORKERS, "min_worker_instances_limit"),
    (fields::UTILIZATION_HINT, "worker_utilization_hint"),
];
/// Samples come up to seven minutes late, and some not at all.
const LOOKBACK: Duration = Duration::from_secs(10 * 60);
/// An in-flight update takes effect some time after it is accepted, and until then the job shows the old values.
const TAKES_EFFECT: Duration = Duration::from_secs(2 * 60);
const PATIENCE: Duration = Duration::from_secs(10);

/// The newest sample of each job, for each of [`METRICS`].
pub type Samples = Arc<Vec<HashMap<String, Sample>>>;

pub struct Limits {
    google: Google,
    samples: TtlCache<String, Result<Samples, String>>,
    has_warned: AtomicBool,
}

impl Limits {
    pub fn new(google: Google) -> Self {
        Self { google, samples: TtlCache::default(), has_warned: AtomicBool::new(false) }
    }

    /// One request for each metric covers all the project's jobs.
    pub async fn samples(&self, project: &str) -> Result<Samples, String> {
        let fetch = async {
            let google = &self.google;
            let all = futures_util::future::try_join_all(METRICS.map(|(_, metric)| newest(google, project, metric)));
            let answer =
                tokio::time::timeout(PATIENCE, all).await.map_err(|_| "it did not answer in time".to_owned())?;
            answer.map(Arc::new).map_err(|error| error.to_string())
        };
        self.samples.get(project.to_owned(), ONE_PLAN, fetch).await
    }

    /// Says once, however many jobs there are, that this check was not made.
    pub fn unchecked(&self, reason: &str) -> Option<Problem> {
        (!self.has_warned.swap(true, Ordering::Relaxed)).then(|| {
            Problem::warning("", "Outside rescaling could not be checked").cause(format!(
                "A job's worker limits are read from Cloud Monitoring, which failed: {reason}\n\nAll other drift was checked."
            ))
        })
    }
}

async fn newest(google: &Google, project: &str, metric: &str) -> google::Result<HashMap<String, Sample>> {
    let around = |now| google.newest_samples(project, metric, earlier(now, LOOKBACK), later(now, LOOKBACK));
    let assumed = google.now();
    let mut answer = around(assumed).await;
    // Before its first answer, the service's time is a guess.
    if google.now().duration_since(assumed).unsigned_abs() > SAMPLE_INTERVAL {
        answer = around(google.now()).await;
    }
    match answer {
        // Monitoring does not know a metric that the project has never written.
        Err(error) if error.code() == Some(404) => Ok(HashMap::new()),
        answer => answer,
    }
}

/// The job's in-flight settings, leaving out any that may date from before `changed_at`.
pub fn observed(job: &Job, samples: Option<&Samples>, changed_at: Option<Timestamp>, now: Timestamp) -> Settings {
    let is_settled = |time: Timestamp| changed_at.is_none_or(|changed| time >= later(changed, TAKES_EFFECT));
    let mut settings = Settings::default();
    for ((name, _), newest) in METRICS.iter().zip(samples.iter().flat_map(|samples| samples.iter())) {
        let sample = newest.get(&job.id).filter(|sample| is_settled(sample.time));
        // The hint may have passed through a 32-bit float.
        let text = sample.map(|sample| ((sample.value * 1e4).round() / 1e4).to_string());
        let value = text.zip(fields::named(name)).and_then(|(text, field)| field.form.read(&text).ok()?);
        settings.set_or_clear(name, value.as_deref());
    }
    if is_settled(now) {
        settings.0.extend(readback::scaling(&job.runtime_updatable_params).0);
    }
    settings
}
