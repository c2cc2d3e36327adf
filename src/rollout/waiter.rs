//! Every call and pause of an operation goes through here, so that each wait ends: by deadline or by Ctrl-C.

use std::time::Duration;

use tokio::time::Instant;

use super::cloud::Cloud;
use super::failure::{Cause, Failure, Result};
use crate::google;
use crate::pipeline::progress::decision::Pace;
use crate::pipeline::values::duration::show;
use crate::pipeline::values::problem::Problem;

const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const READ_TIMEOUT: Duration = Duration::from_secs(20 * 60);
/// How long a plan waits out a rate limit: two of Google's per-minute windows.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(2 * 60);
pub const APPLY_AGAIN: &str = "Apply again to go on from here. `timeouts` allows more time.";

pub struct Waiter<'a> {
    pub cloud: &'a Cloud,
    timeout: Duration,
    allowed_at: Instant,
    deadline: Instant,
    /// How long one call may wait out a rate limit.
    quota_patience: Duration,
    /// Completes "while …".
    doing: String,
    began: Instant,
    /// Something has been changed, so giving up during an outage would leave the work half done.
    is_committed: bool,
}

impl Cloud {
    pub fn waiter(&self, timeout: Duration) -> Waiter<'_> {
        Waiter::new(self, timeout)
    }

    /// For work that waits on nothing but answers.
    pub fn reader(&self) -> Waiter<'_> {
        Waiter { quota_patience: RATE_LIMIT_PATIENCE, ..self.waiter(READ_TIMEOUT) }
    }
}

impl<'a> Waiter<'a> {
    pub(super) fn new(cloud: &'a Cloud, timeout: Duration) -> Self {
        let now = Instant::now();
        Self {
            cloud,
            timeout,
            allowed_at: now,
            quota_patience: Duration::MAX,
            deadline: now + timeout,
            doing: "reading".to_owned(),
            began: now,
            is_committed: false,
        }
    }

    /// Starts the timeout again.
    pub fn allow(&mut self, timeout: Duration) {
        (self.timeout, self.allowed_at) = (timeout, Instant::now());
        self.deadline = self.allowed_at + timeout;
    }

    /// Takes from the timeout what an earlier apply has used of it.
    pub fn count_as_spent(&mut self, spent: Duration) {
        self.deadline = self.deadline.min(self.allowed_at + self.timeout.saturating_sub(spent));
    }

    /// Names the step that begins, such as "draining job X", for logs and errors.
    pub fn begin(&mut self, doing: impl Into<String>) {
        (self.doing, self.began) = (doing.into(), Instant::now());
        tracing::info!("{}", self.doing);
    }

    /// The same, from inside a loop: a step that is already under way goes on.
    pub fn resume(&mut self, doing: String) {
        if doing != self.doing {
            self.begin(doing);
        }
    }

    pub fn commit(&mut self) {
        self.is_committed = true;
    }

    pub fn bound<T>(&self, work: impl Future<Output = T>) -> impl Future<Output = Result<T>> {
        // Boxed at once, because every step's future would otherwise hold the largest call below it.
        let work = Box::pin(work);
        async move {
            tokio::select! {
                biased;
                failure = self.end() => Err(failure),
                value = work => Ok(value),
            }
        }
    }

    /// Resolves when the operation has to stop.
    async fn end(&self) -> Failure {
        let doing = &self.doing;
        tokio::select! {
            biased;
            () = self.cloud.stop.cancelled() => {
                Failure::new(Cause::Interrupted, Problem::error("", "Interrupted").cause(format!("Stopped while {doing}.")))
            }
            () = tokio::time::sleep_until(self.deadline) => {
                let problem = Problem::error("", "Timed out")
                    .cause(format!("The timeout of {} passed while {doing}.", show(self.timeout)))
                    .fix(APPLY_AGAIN);
                Failure::new(Cause::TimedOut, problem)
            }
        }
    }

    /// Makes a call that is safe to repeat. A quota is waited out, and so is an outage once something has changed.
    pub async fn ask<T, F: Future<Output = google::Result<T>>>(&self, call: impl Fn() -> F) -> Result<T> {
        let first_sent = Instant::now();
        let will_pass = |error: &google::Error| match error.is_rate_limited() {
            true => first_sent.elapsed() < self.quota_patience,
            false => error.is_transient() && self.is_committed,
        };
        loop {
            match self.bound(call()).await? {
                Ok(answer) => return Ok(answer),
                Err(error) if will_pass(&error) => {
                    tracing::warn!("still {} after an error with status {:?}", self.doing, error.code());
                    self.pause(Pace::Slow).await?;
                }
                Err(error) => return Err(self.refusal(error)),
            }
        }
    }

    /// Makes a call that must not arrive twice.
    pub async fn send_once<T>(&mut self, call: impl Future<Output = google::Result<T>>) -> Result<T> {
        let answer = self.bound(call).await?;
        self.is_committed |= answer.as_ref().err().is_none_or(google::Error::may_have_acted);
        answer.map_err(|error| self.refusal(error))
    }

    pub fn refusal(&self, error: google::Error) -> Failure {
        let summary = if error.is_denied() { "Permission denied" } else { "Google Cloud call failed" };
        let problem = Problem::error("", summary).cause(format!("While {}: {error}", self.doing));
        Failure::new(Cause::Service(error), problem)
    }

    /// Pauses for a twentieth of the step's time so far, so that polling adds little to a wait of any length.
    pub async fn pause(&self, pace: Pace) -> Result<()> {
        self.pause_at_least(Duration::ZERO, pace).await
    }

    /// The pace still sets the longest pause.
    pub async fn pause_at_least(&self, least: Duration, pace: Pace) -> Result<()> {
        let pause = (self.began.elapsed() / 20).max(least).clamp(SHORTEST_PAUSE, pace.longest_pause());
        self.bound(async {
            tokio::time::sleep(pause).await;
            self.cloud.google.pace().await;
        })
        .await
    }
}
