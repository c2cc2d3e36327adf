//! Turns the configured credentials into request headers. `google-cloud-auth` fetches tokens and renews them.

mod explain;
mod files;
mod lapse;
mod source;

use std::sync::OnceLock;

use google_cloud_auth::credentials::CacheableResource;
use http::{Extensions, HeaderMap};
use jiff::Timestamp;
use tokio::sync::OnceCell;
use tokio::time::Instant;

pub use source::service_account_email;

use super::clock::ServiceClock;
use super::error::Kind;
use super::{Credentials, Error, Impersonation, Result, Settings};
use source::Source;

pub(super) const QUOTA_PROJECT_HEADER: &str = "x-goog-user-project";
const DEFAULT_CREDENTIALS_ADVICE: &str = "Application default credentials were tried. Run `gcloud auth \
     application-default login`, or set `credentials` or `access_token`.";

pub(super) struct Authorizer {
    settings: Settings,
    source: OnceCell<Option<Source>>,
    first_token_at: OnceLock<Instant>,
}

impl Authorizer {
    pub fn new(settings: Settings) -> Self {
        Self { settings, source: OnceCell::new(), first_token_at: OnceLock::new() }
    }

    pub async fn headers(&self) -> Result<HeaderMap> {
        let source = self.source.get_or_try_init(|| async { source::build(&self.settings) }).await;
        let Some(source) = source.map_err(|cause| self.failure(cause, false))? else { return Ok(HeaderMap::new()) };
        match tokio::time::timeout(self.settings.request_timeout, source.tokens.headers(Extensions::new())).await {
            Ok(Ok(CacheableResource::New { mut data, .. })) => {
                self.first_token_at.get_or_init(Instant::now);
                // gcloud writes its current project into the credentials, where the API may not even be enabled.
                data.remove(QUOTA_PROJECT_HEADER);
                Ok(data)
            }
            Ok(Ok(CacheableResource::NotModified)) => Err(self.failure("no token was issued".to_owned(), false)),
            Ok(Err(error)) => Err(self.failure(explain::fetch_error(&error), error.is_transient())),
            Err(_) => Err(self.failure("the request for a token timed out".to_owned(), true)),
        }
    }

    pub async fn expire_at(&self, clock: &ServiceClock) -> Option<Timestamp> {
        // Lifetimes count from the first token. If there is none to be had, the next call says why.
        self.headers().await.ok()?;
        let now = clock.now();
        let first_token_at = now.checked_sub(self.first_token_at.get()?.elapsed()).ok()?;
        self.source.get()?.as_ref()?.chain.lapses_at(first_token_at, now)
    }

    fn failure(&self, mut cause: String, may_pass: bool) -> Error {
        // Credentials that never worked are most likely wrong, so say so at once. A failed renewal is worth retrying.
        let transient = may_pass && self.first_token_at.get().is_some();
        if let Some(Impersonation { service_account, .. }) = &self.settings.impersonation {
            cause += &format!(
                "\nImpersonating {service_account} needs the permission iam.serviceAccounts.getAccessToken on it."
            );
        }
        if self.settings.credentials == Credentials::ApplicationDefault && !transient {
            cause += &format!("\n{DEFAULT_CREDENTIALS_ADVICE}");
        }
        Kind::Credentials { cause, transient }.into()
    }
}

/// Removes each environment variable that is empty. CI systems write an unset one so, and Google's own tools take it
/// as unset, but the libraries that read `GCE_METADATA_HOST`, `AWS_REGION` or `SSL_CERT_FILE` take it as a value.
///
/// # Safety
///
/// No other thread may exist.
pub unsafe fn unset_empty_variables() {
    let is_name = |name: &[u8]| !name.is_empty() && !name.contains(&b'=');
    for (name, _) in std::env::vars_os().filter(|(name, value)| value.is_empty() && is_name(name.as_encoded_bytes())) {
        // SAFETY: the caller's promise.
        unsafe { std::env::remove_var(name) };
    }
}
