//! Builds the source of tokens for each kind of credential.

use std::sync::Arc;
use std::time::Duration;

use google_cloud_auth::credentials::subject_token::{self, SubjectToken, SubjectTokenProvider};
use google_cloud_auth::credentials::{
    self as auth, CacheableResource, CredentialsProvider, EntityTag, external_account,
    external_account_authorized_user, impersonated, mds, service_account, user_account,
};
use google_cloud_auth::errors::CredentialsError;
use http::{Extensions, HeaderMap, HeaderValue, header};
use serde_json::{Value, json};

use super::lapse::{Chain, Proof};
use super::{explain, files};
use crate::google::lenient::Lenient;
use crate::google::{Credentials, DEFAULT_UNIVERSE, ExternalCredentials, Secret, Settings};

const CLOUD_PLATFORM_SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const JWT_TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:jwt";
const ACCOUNT_PREFIX: &str = "projects/-/serviceAccounts/";
/// Of an impersonated service account's token.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(3600);

pub struct Source {
    pub tokens: auth::Credentials,
    pub chain: Chain,
}

impl Source {
    fn new(
        tokens: Result<auth::Credentials, google_cloud_auth::build_errors::Error>,
        chain: Chain,
    ) -> Result<Self, String> {
        Ok(Self { tokens: tokens.map_err(explain::build_error)?, chain })
    }
}

/// `None` for anonymous calls.
pub fn build(settings: &Settings) -> Result<Option<Source>, String> {
    let universe = settings.universe_domain.as_deref().unwrap_or(DEFAULT_UNIVERSE);
    let cloud_platform = [CLOUD_PLATFORM_SCOPE.to_owned()];
    let scopes = if settings.scopes.is_empty() { &cloud_platform[..] } else { &settings.scopes };
    // The configured scopes are for the final token. One that only impersonates must be able to call IAM.
    let own_scopes = if settings.impersonation.is_some() { &cloud_platform } else { scopes };

    let Source { tokens, mut chain } = match &settings.credentials {
        Credentials::Anonymous => return Ok(None),
        Credentials::ApplicationDefault => match files::default_key()? {
            Some(key) => from_key(key, own_scopes, universe)?,
            None => from_metadata_server(own_scopes, settings.universe_domain.as_deref())?,
        },
        Credentials::Key(key) => from_key(files::key(key)?, own_scopes, universe)?,
        Credentials::AccessToken(token) => from_access_token(&files::access_token(token)?)?,
        Credentials::External(external) => from_identity_token(external, own_scopes, universe)?,
    };
    let Some(impersonation) = &settings.impersonation else { return Ok(Some(Source { tokens, chain })) };
    chain.lifetimes.push(DEFAULT_LIFETIME);
    let builder = impersonated::Builder::from_source_credentials(tokens)
        .with_target_principal(account_in_url(&impersonation.service_account)?)
        .with_delegates(impersonation.delegates.iter().map(|delegate| account_resource_name(delegate)))
        .with_scopes(scopes)
        .with_universe_domain(universe);
    Source::new(builder.build(), chain).map(Some)
}

fn from_metadata_server(scopes: &[String], universe: Option<&str>) -> Result<Source, String> {
    let builder = mds::Builder::default().with_scopes(scopes);
    Source::new(universe.into_iter().fold(builder, mds::Builder::with_universe_domain).build(), Chain::default())
}

fn from_key(key: Value, scopes: &[String], universe: &str) -> Result<Source, String> {
    if let Some(own) = key["universe_domain"].as_str().filter(|own| !own.is_empty() && *own != universe) {
        return Err(format!("the key belongs to the universe {own}, not {universe}. Set `universe_domain` to match"));
    }
    let tokens = match key["type"].as_str().unwrap_or_default() {
        "service_account" => service_account::Builder::new(key)
            .with_access_specifier(service_account::AccessSpecifier::from_scopes(scopes))
            .build(),
        "authorized_user" => user_account::Builder::new(key).with_scopes(scopes).build(),
        "external_account" => return from_federation_file(key, scopes),
        "external_account_authorized_user" => external_account_authorized_user::Builder::new(key).build(),
        "impersonated_service_account" => impersonated::Builder::new(key).with_scopes(scopes).build(),
        _ => {
            return Err("the key's `type` must be service_account, authorized_user, external_account, \
                        external_account_authorized_user or impersonated_service_account"
                .to_owned());
        }
    };
    Source::new(tokens, Chain::default())
}

fn from_federation_file(mut key: Value, scopes: &[String]) -> Result<Source, String> {
    let proof = Proof::from_source(&key["credential_source"]);
    let Some(url) = key["service_account_impersonation_url"].take().text() else {
        let tokens = external_account::Builder::new(key).with_scopes(scopes).build();
        return Source::new(tokens, Chain { proof, lifetimes: Vec::new() });
    };
    let lifetime = match &key["service_account_impersonation"]["token_lifetime_seconds"] {
        Value::Null => DEFAULT_LIFETIME,
        seconds => match seconds.count().ok_or("the key's `token_lifetime_seconds` must be a whole number")? {
            0 => DEFAULT_LIFETIME,
            seconds => Duration::from_secs(seconds),
        },
    };
    // The library's federation always asks for an hour, so the impersonation is made a step of its own.
    let steps = json!({ "service_account_impersonation_url": url, "source_credentials": key });
    let tokens = impersonated::Builder::new(steps).with_scopes(scopes).with_lifetime(lifetime).build();
    Source::new(tokens, Chain { proof, lifetimes: vec![lifetime] })
}

fn from_identity_token(external: &ExternalCredentials, scopes: &[String], universe: &str) -> Result<Source, String> {
    let builder = external_account::ProgrammaticBuilder::new(Arc::new(IdentityToken(external.identity_token.clone())))
        .with_audience(&external.audience)
        .with_subject_token_type(JWT_TOKEN_TYPE)
        .with_target_principal(account_in_url(&external.service_account_email)?)
        .with_scopes(scopes)
        .with_universe_domain(universe);
    let proof = Proof::fixed(external.identity_token.expose());
    Source::new(builder.build(), Chain { proof, lifetimes: vec![DEFAULT_LIFETIME] })
}

fn from_access_token(token: &str) -> Result<Source, String> {
    let is_one_word = !token.is_empty() && token.chars().all(|c| c.is_ascii_graphic());
    let header = HeaderValue::from_str(&format!("Bearer {token}")).ok().filter(|_| is_one_word);
    let mut header = header.ok_or("the access token must be one word of printable ASCII, without `Bearer`")?;
    header.set_sensitive(true);
    Ok(Source { tokens: FixedToken(header).into(), chain: Chain { proof: Proof::fixed(token), lifetimes: Vec::new() } })
}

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

/// The header is marked sensitive, which hides it from `Debug`.
#[derive(Debug)]
struct FixedToken(HeaderValue);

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
    use crate::google::{Endpoints, Impersonation};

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
