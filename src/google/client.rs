//! The core that every call goes through: credentials, a timeout, a log line and retries.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, header};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;

use super::answer;
use super::call::Call;
use super::clock::ServiceClock;
use super::credentials::{Authorizer, QUOTA_PROJECT_HEADER};
use super::error::Kind;
use super::pacer::Pacer;
use super::refusal::Refusal;
use super::{Credentials, Endpoints, Error, HttpTransport, Result, Settings, Transport, TransportError};
use crate::pipeline::values::secrets::redact;

const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(100);
/// Before jitter, which adds up to as much again.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(4);
/// Long enough to outlast a per-minute quota.
const RETRY_BUDGET: Duration = Duration::from_secs(70);
/// No more of an error is looked at.
const MAX_ERROR_BYTES: usize = 1 << 20;

/// A client for Dataflow, Cloud Storage, Pub/Sub and Cloud Monitoring. Clones share everything.
///
/// To bound or cancel a call, drop its future.
#[derive(Clone)]
pub struct Google(Arc<Shared>);

struct Shared {
    transport: Arc<dyn Transport>,
    endpoints: Endpoints,
    headers: HeaderMap,
    request_timeout: Duration,
    authorizer: Authorizer,
    clock: ServiceClock,
    pacer: Pacer,
}

impl Google {
    /// Reads no file and opens no connection: that waits for the first call.
    pub fn new(settings: Settings) -> Result<Self> {
        let mut headers = HeaderMap::new();
        for (name, value) in
            [(QUOTA_PROJECT_HEADER, &settings.quota_project), ("x-goog-request-reason", &settings.request_reason)]
        {
            let Some(value) = value else { continue };
            let invalid = |_| Error::invalid(format!("the header {name} cannot hold control characters"));
            headers.insert(name, HeaderValue::from_str(value).map_err(invalid)?);
        }
        Ok(Self::assemble(Arc::new(HttpTransport::default()), settings, headers))
    }

    /// Hands every request to `transport`, addressed to the standard endpoints and without credentials.
    pub fn with_transport(transport: Arc<dyn Transport>) -> Self {
        Self::assemble(transport, Settings::new(Endpoints::default(), Credentials::Anonymous), HeaderMap::new())
    }

    fn assemble(transport: Arc<dyn Transport>, settings: Settings, mut headers: HeaderMap) -> Self {
        headers.insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        Self(Arc::new(Shared {
            transport,
            endpoints: settings.endpoints.clone(),
            headers,
            request_timeout: settings.request_timeout,
            authorizer: Authorizer::new(settings),
            clock: ServiceClock::new(),
            pacer: Pacer::new(),
        }))
    }

    /// The service's time: the latest `Date` header plus the time since, or the system's before any answer.
    pub fn now(&self) -> Timestamp {
        self.0.clock.now()
    }

    /// When the credentials stop working, on the clock of [`Self::now`]. `None` unless that is known, and nothing can
    /// renew them. It fetches the first token if no call has done so yet.
    pub async fn credentials_expire_at(&self) -> Option<Timestamp> {
        self.0.authorizer.expire_at(&self.0.clock).await
    }

    /// Waits for a turn to poll. All clones together, which is the whole plugin process, get 50 turns a second.
    pub async fn pace(&self) {
        self.0.pacer.turn().await;
    }

    pub(super) async fn json(&self, call: &Call) -> Result<Value> {
        self.send(call, read_json).await
    }

    /// For calls whose answer says nothing beyond success.
    pub(super) async fn execute(&self, call: &Call) -> Result<()> {
        self.send(call, |_| Ok(())).await
    }

    /// `read` is part of each attempt, so that a garbled answer is retried like a lost one.
    pub(super) async fn send<T>(&self, call: &Call, read: impl Fn(Bytes) -> Result<T>) -> Result<T> {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_RETRY_DELAY)
            .with_max_delay(MAX_RETRY_DELAY)
            .without_max_times()
            .with_jitter()
            .with_jitter_seed(fastrand::u64(..));
        let started = Instant::now();
        let mut is_first_retry = true;
        let had_unclear_attempt = AtomicBool::new(false);
        let attempt = || async {
            let content = self.attempt(call).await?;
            // Only the outer error is retried: asking the wrong server again would not help.
            match answer::check_is_googles(call, self.0.endpoints.get(call.service), &content) {
                Ok(()) => read(content).map(Ok),
                Err(error) => Ok(Err(error)),
            }
        };
        attempt
            .retry(backoff)
            .when(|error: &Error| call.is_repeatable && error.is_transient())
            .adjust(|error, delay| {
                let delay = delay?.max(error.retry_after().unwrap_or_default());
                // An attempt that timed out can use up the budget alone, yet deserves one more.
                let spent = if std::mem::take(&mut is_first_retry) { Duration::ZERO } else { started.elapsed() };
                (spent.saturating_add(delay) <= RETRY_BUDGET).then_some(delay)
            })
            .notify(|error, _| {
                had_unclear_attempt.fetch_or(error.may_have_acted(), Ordering::Relaxed);
            })
            .await
            .flatten()
            .map_err(|error| error.in_call(call.permissions, had_unclear_attempt.load(Ordering::Relaxed)))
    }

    async fn attempt(&self, call: &Call) -> Result<Bytes> {
        let shared = &*self.0;
        let mut headers = shared.authorizer.headers().await?;
        let authorization = headers.get(header::AUTHORIZATION).cloned();
        headers.extend(shared.headers.clone());
        let request = call.request(&shared.endpoints, headers)?;

        let started = Instant::now();
        let exchange = shared.transport.send(request, call.max_answer_bytes);
        let outcome = tokio::time::timeout(shared.request_timeout, exchange).await.unwrap_or_else(|_| {
            let timeout = humantime::format_duration(shared.request_timeout);
            Err(TransportError::MaybeSent(format!("the request timed out after {timeout}")))
        });
        let status = outcome.as_ref().map_or("no answer".into(), |response| response.status().as_u16().to_string());
        tracing::debug!("{} {}: {status} in {} ms", call.method, call.path, started.elapsed().as_millis());

        let response = outcome.map_err(Kind::Transport)?;
        shared.clock.observe(response.headers());
        if response.status().is_success() {
            return answer::content(call, response);
        }
        let mut refusal = Refusal::read(&response.map(|body| without_token(&body, authorization.as_ref())));
        refusal.is_from_service |= call.is_download;
        Err(Kind::Refused(Box::new(refusal)).into())
    }
}

/// A proxy's error page may echo the request's headers.
fn without_token(body: &[u8], authorization: Option<&HeaderValue>) -> Bytes {
    let token = authorization.and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
    // A placeholder for an emulator, such as `token`, would blot out the service's own words.
    redact(&String::from_utf8_lossy(&body[..body.len().min(MAX_ERROR_BYTES)]), token.filter(|token| token.len() > 8))
        .into()
}

impl fmt::Debug for Google {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Google").field("endpoints", &self.0.endpoints).finish_non_exhaustive()
    }
}

pub(super) fn read_json(body: Bytes) -> Result<Value> {
    let answer = serde_json::from_slice(&body).ok().filter(Value::is_object);
    answer.ok_or_else(|| Error::unreadable("it is not a JSON object"))
}
