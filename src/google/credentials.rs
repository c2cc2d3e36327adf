//! Turns the configured credentials into request headers. `google-cloud-auth` fetches tokens and renews them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use google_cloud_auth::credentials::subject_token::{self, SubjectToken, SubjectTokenProvider};
use google_cloud_auth::credentials::{
    self as auth, CacheableResource, CredentialsProvider, EntityTag, external_account,
    external_account_authorized_user, impersonated, service_account, user_account,
};
use google_cloud_auth::errors::CredentialsError;
use http::{Extensions, HeaderMap, HeaderValue, header};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::error::{Kind, causes};
use super::{Credentials, DEFAULT_UNIVERSE, Error, ExternalCredentials, Impersonation, Result, Secret, Settings};

const CLOUD_PLATFORM_SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const JWT_TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:jwt";
const DEFAULT_CREDENTIALS_ADVICE: &str = "Application default credentials were tried. Run `gcloud auth \
     application-default login`, or set `credentials` or `access_token`.";

pub(super) struct Authorizer {
    settings: Settings,
    source: OnceCell<Option<auth::Credentials>>,
    has_worked: AtomicBool,
}

impl Authorizer {
    pub fn new(settings: Settings) -> Self {
        Self { settings, source: OnceCell::new(), has_worked: AtomicBool::new(false) }
    }

    pub async fn headers(&self) -> Result<HeaderMap> {
        let source = self.source.get_or_try_init(|| async { build(&self.settings) }).await;
        let Some(source) = source.map_err(|cause| self.failure(cause, false))? else { return Ok(HeaderMap::new()) };
        match tokio::time::timeout(self.settings.request_timeout, source.headers(Extensions::new())).await {
            Ok(Ok(CacheableResource::New { data, .. })) => {
                self.has_worked.store(true, Ordering::Relaxed);
                Ok(data)
            }
            Ok(Ok(CacheableResource::NotModified)) => Err(self.failure("no token was issued".to_owned(), false)),
            Ok(Err(error)) => Err(self.failure(explain_fetch(&error), error.is_transient())),
            Err(_) => Err(self.failure("the request for a token timed out".to_owned(), true)),
        }
    }

    fn failure(&self, mut cause: String, may_pass: bool) -> Error {
        // Credentials that never worked are most likely wrong, so say so at once. A failed renewal is worth retrying.
        let transient = may_pass && self.has_worked.load(Ordering::Relaxed);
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

fn build(settings: &Settings) -> Result<Option<auth::Credentials>, String> {
    let universe = settings.universe_domain.as_deref().unwrap_or(DEFAULT_UNIVERSE);
    let cloud_platform = [CLOUD_PLATFORM_SCOPE.to_owned()];
    let scopes = if settings.scopes.is_empty() { &cloud_platform[..] } else { &settings.scopes };
    // The configured scopes are for the final token. One that only impersonates must be able to call IAM.
    let own_scopes = if settings.impersonation.is_some() { &cloud_platform } else { scopes };

    let source = match &settings.credentials {
        Credentials::Anonymous => return Ok(None),
        Credentials::ApplicationDefault => application_default(own_scopes, settings.universe_domain.as_deref())?,
        Credentials::Key(key) => from_key(read_key(key)?, own_scopes, universe)?,
        Credentials::AccessToken(token) => FixedToken::read(token)?.into(),
        Credentials::External(external) => federated(external, own_scopes, universe)?,
    };
    let Some(impersonation) = &settings.impersonation else { return Ok(Some(source)) };
    impersonated::Builder::from_source_credentials(source)
        .with_target_principal(account_in_url(&impersonation.service_account)?)
        .with_delegates(impersonation.delegates.iter().map(|delegate| account_resource_name(delegate)))
        .with_scopes(scopes)
        .with_universe_domain(universe)
        .build()
        .map(Some)
        .map_err(explain_build)
}

fn application_default(scopes: &[String], universe: Option<&str>) -> Result<auth::Credentials, String> {
    let builder = auth::Builder::default().with_scopes(scopes);
    universe.into_iter().fold(builder, auth::Builder::with_universe_domain).build().map_err(explain_build)
}

fn from_key(key: Value, scopes: &[String], universe: &str) -> Result<auth::Credentials, String> {
    if let Some(own) = key["universe_domain"].as_str().filter(|own| !own.is_empty() && *own != universe) {
        return Err(format!("the key belongs to the universe {own}, not {universe}. Set `universe_domain` to match"));
    }
    match key["type"].as_str().unwrap_or_default() {
        "service_account" => service_account::Builder::new(key)
            .with_access_specifier(service_account::AccessSpecifier::from_scopes(scopes))
            .build(),
        "authorized_user" => user_account::Builder::new(key).with_scopes(scopes).build(),
        "external_account" => external_account::Builder::new(key).with_scopes(scopes).build(),
        "external_account_authorized_user" => external_account_authorized_user::Builder::new(key).build(),
        "impersonated_service_account" => impersonated::Builder::new(key).with_scopes(scopes).build(),
        _ => {
            return Err("the key's `type` must be service_account, authorized_user, external_account, \
                        external_account_authorized_user or impersonated_service_account"
                .to_owned());
        }
    }
    .map_err(explain_build)
}

fn federated(external: &ExternalCredentials, scopes: &[String], universe: &str) -> Result<auth::Credentials, String> {
    external_account::ProgrammaticBuilder::new(Arc::new(IdentityToken(external.identity_token.clone())))
        .with_audience(&external.audience)
        .with_subject_token_type(JWT_TOKEN_TYPE)
        .with_target_principal(account_in_url(&external.service_account_email)?)
        .with_scopes(scopes)
        .with_universe_domain(universe)
        .build()
        .map_err(explain_build)
}

/// No message here repeats the setting: what is not a readable path may be a mangled key.
fn read_key(key: &Secret) -> Result<Value, String> {
    let key = key.expose().trim();
    let json = if key.starts_with('{') {
        key.to_owned()
    } else {
        std::fs::read_to_string(expand_home(key)).map_err(|error| {
            format!("`credentials` is neither JSON nor the path of a readable file ({})", error.kind())
        })?
    };
    serde_json::from_str(&json)
        .map_err(|error| format!("the key is not valid JSON, at line {} column {}", error.line(), error.column()))
}

fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

const ACCOUNT_PREFIX: &str = "projects/-/serviceAccounts/";

/// The address or numeric id in `account`, which may be a resource name. `None` if it could not be a service account.
pub fn service_account_email(account: &str) -> Option<&str> {
    let email = account.strip_prefix(ACCOUNT_PREFIX).unwrap_or(account);
    (!email.is_empty() && email.chars().all(|c| c.is_ascii_alphanumeric() || "@.-_+".contains(c))).then_some(email)
}

/// The library puts the account into a URL as it is.
fn account_in_url(account: &str) -> Result<&str, String> {
    service_account_email(account).ok_or_else(|| format!("{account:?} is not the email address of a service account"))
}

/// IAM wants delegates as resource names, and people write email addresses.
fn account_resource_name(account: &str) -> String {
    if account.starts_with("projects/") { account.to_owned() } else { format!("{ACCOUNT_PREFIX}{account}") }
}

fn explain_build(error: google_cloud_auth::build_errors::Error) -> String {
    let text = error.to_string();
    // These are the parser's messages that quote a value.
    if error.is_parsing() && ["invalid type", "invalid value", "unknown variant"].iter().any(|it| text.contains(it)) {
        return "the credentials file has a field of the wrong type".to_owned();
    }
    text
}

/// The library wraps the real cause in several layers, which only say whether to retry.
fn explain_fetch(error: &CredentialsError) -> String {
    let mut layers = causes(error);
    let root = layers.pop().unwrap_or_default();
    let root = if root.starts_with("invalid type") { "a token has an unexpected form".to_owned() } else { root };
    let body = layers.iter().rev().find_map(|layer| layer.split_once("body=<")?.1.rsplit_once('>'));
    match body.and_then(|(body, _)| stated_reason(body)) {
        Some(reason) => format!("{root}: {reason}"),
        None => match layers.iter().rfind(|layer| layer.starts_with("error sending request")) {
            Some(request) => format!("{request}: {root}"),
            None => root,
        },
    }
}

/// The reason in an error of OAuth's or Google's format. Any other page may echo the request, and its secrets.
fn stated_reason(body: &str) -> Option<String> {
    let body: Value = serde_json::from_str(body).ok()?;
    let parts = [&body["error"], &body["error_description"], &body["error"]["message"]];
    let parts: Vec<_> = parts.into_iter().filter_map(Value::as_str).collect();
    (!parts.is_empty()).then(|| parts.join(": "))
}

/// The header is marked sensitive, which hides it from `Debug`.
#[derive(Debug)]
struct FixedToken(HeaderValue);

impl FixedToken {
    fn read(setting: &Secret) -> Result<Self, String> {
        let setting = setting.expose().trim();
        let path = expand_home(setting);
        let token = if path.is_file() || path.is_absolute() || setting.starts_with('.') {
            std::fs::read_to_string(path)
                .map_err(|error| format!("the file that `access_token` names cannot be read ({})", error.kind()))?
        } else {
            setting.to_owned()
        };
        let token = token.trim();
        let is_one_word = !token.is_empty() && token.chars().all(|c| c.is_ascii_graphic());
        let header = HeaderValue::from_str(&format!("Bearer {token}")).ok().filter(|_| is_one_word);
        let mut header = header.ok_or("the access token must be one word of printable ASCII, without `Bearer`")?;
        header.set_sensitive(true);
        Ok(Self(header))
    }
}

impl CredentialsProvider for FixedToken {
    async fn headers(&self, _: Extensions) -> Result<CacheableResource<HeaderMap>, CredentialsError> {
        let data = HeaderMap::from_iter([(header::AUTHORIZATION, self.0.clone())]);
        Ok(CacheableResource::New { entity_tag: EntityTag::default(), data })
    }
}

#[derive(Debug)]
struct IdentityToken(Secret);

impl SubjectTokenProvider for IdentityToken {
    type Error = CredentialsError;

    async fn subject_token(&self) -> Result<SubjectToken, CredentialsError> {
        Ok(subject_token::Builder::new(self.0.expose()).build())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::google::Endpoints;

    #[test]
    fn delegates_become_resource_names() {
        for delegate in ["a@p.test", "projects/-/serviceAccounts/a@p.test"] {
            assert_eq!(account_resource_name(delegate), "projects/-/serviceAccounts/a@p.test");
        }
    }

    /// Building asks for no token, so nothing is contacted.
    #[tokio::test]
    async fn federation_and_impersonation_accept_only_an_account_that_fits_in_a_url() {
        let builds = |federated: &str, impersonated: &str| {
            let credentials = Credentials::External(ExternalCredentials {
                audience: "//pool".to_owned(),
                service_account_email: federated.to_owned(),
                identity_token: Secret::new("jwt"),
            });
            let impersonation = Some(Impersonation { service_account: impersonated.to_owned(), delegates: Vec::new() });
            build(&Settings { impersonation, ..Settings::new(Endpoints::default(), credentials) }).is_ok()
        };
        assert!(builds("a@p.test", "projects/-/serviceAccounts/b@p.test"));
        assert!(!builds("a@p.test/../x", "b@p.test"));
        assert!(!builds("a@p.test", "b@p.test?x"));
    }
}
