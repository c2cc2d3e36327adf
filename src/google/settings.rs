//! Where to call, and as whom.

use std::fmt;
use std::time::Duration;

use super::Endpoints;

pub const DEFAULT_UNIVERSE: &str = "googleapis.com";
pub const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub endpoints: Endpoints,
    pub credentials: Credentials,
    pub impersonation: Option<Impersonation>,
    /// Empty means `cloud-platform`.
    pub scopes: Vec<String>,
    /// Sent as `X-Goog-User-Project`. One that the credentials name is never sent.
    pub quota_project: Option<String>,
    pub request_reason: Option<String>,
    /// The universe that the credentials belong to; `None` is `googleapis.com`.
    pub universe_domain: Option<String>,
    /// Bounds each attempt, not the retries around it.
    pub request_timeout: Duration,
}

impl Settings {
    pub fn new(endpoints: Endpoints, credentials: Credentials) -> Self {
        Self {
            endpoints,
            credentials,
            impersonation: None,
            scopes: Vec::new(),
            quota_project: None,
            request_reason: None,
            universe_domain: None,
            request_timeout: DEFAULT_REQUEST_TIMEOUT,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Credentials {
    Anonymous,
    ApplicationDefault,
    /// The JSON of a credentials file, or its path.
    Key(Secret),
    /// An OAuth token, or the path of a file that holds one. It cannot be renewed.
    AccessToken(Secret),
    External(ExternalCredentials),
}

/// Workload identity federation from an identity token that the caller already holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExternalCredentials {
    pub audience: String,
    pub service_account_email: String,
    pub identity_token: Secret,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Impersonation {
    pub service_account: String,
    pub delegates: Vec<String>,
}

/// Text that `Debug` never shows.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(sensitive)")
    }
}
