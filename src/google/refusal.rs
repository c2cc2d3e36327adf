//! An error answer from a service.

use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;

use super::lenient::Lenient;

/// How much to quote of an error page that is not in Google's format.
const MAX_QUOTED_CHARS: usize = 300;

/// Why Dataflow refused one template parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParameterViolation {
    pub parameter: String,
    pub description: String,
}

#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub code: u16,
    pub status: Option<String>,
    pub message: String,
    /// Machine-readable causes, such as `RATE_LIMIT_EXCEEDED`.
    pub reasons: Vec<String>,
    pub violations: Vec<ParameterViolation>,
    pub retry_after: Option<Duration>,
    /// False for a page that a proxy or a wrong endpoint may have written.
    pub is_from_service: bool,
}

impl Refusal {
    pub fn read(response: &http::Response<Bytes>) -> Self {
        let body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        let error = &body["error"];
        let details = error["details"].items();
        let violations = details.iter().flat_map(|detail| detail["parameterViolations"].items());
        Self {
            code: response.status().as_u16(),
            status: error["status"].text(),
            message: error["message"].text().unwrap_or_else(|| quote(response)),
            reasons: details.iter().chain(error["errors"].items()).filter_map(|item| item["reason"].text()).collect(),
            violations: violations
                .map(|violation| ParameterViolation {
                    parameter: violation["parameter"].text().unwrap_or_default(),
                    description: violation["description"].text().unwrap_or_default(),
                })
                .collect(),
            retry_after: retry_after(response.headers()),
            is_from_service: error.is_object(),
        }
    }

    /// Whether this is a limit on requests, which passes by itself, and not the limit on running jobs, which does not.
    pub fn is_rate_limit(&self) -> bool {
        let message = self.message.to_lowercase().replace(['-', '_'], " ");
        let per_minute = message.contains("per minute");
        let about_jobs = ["concurrent", "jobs per project", "active jobs", "running jobs"];
        let rate_reasons = ["RATE_LIMIT_EXCEEDED", "rateLimitExceeded", "userRateLimitExceeded"];
        match self.code {
            429 => per_minute || !about_jobs.iter().any(|words| message.contains(words)),
            403 => per_minute || self.reasons.iter().any(|reason| rate_reasons.contains(&reason.as_str())),
            _ => false,
        }
    }
}

fn quote(response: &http::Response<Bytes>) -> String {
    let page: String = String::from_utf8_lossy(response.body()).chars().take(MAX_QUOTED_CHARS).collect();
    let words: Vec<_> = page.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty()).collect();
    if words.is_empty() {
        response.status().canonical_reason().unwrap_or("no reason given").into()
    } else {
        words.join(" ")
    }
}

/// `Retry-After` is seconds, or a date on the service's clock.
fn retry_after(headers: &http::HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(header(name)?).ok();
    match header("retry-after")?.trim().parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => date("retry-after")?.duration_since(date("date")?).ok(),
    }
}
