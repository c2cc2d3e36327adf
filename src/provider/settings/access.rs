//! The settings that say where to reach Google Cloud, and as whom.
//!
//! Each reader returns `None` while a value that it needs is unknown, and reads everything before it gives up, so that
//! one run reports every mistake.

use std::time::Duration;

use super::declared::{self, EMULATOR_VARIABLE, EXTERNAL_CREDENTIALS, Setting};
use super::source::{Source, text};
use crate::google::{
    Credentials, DEFAULT_REQUEST_TIMEOUT, DEFAULT_UNIVERSE, Endpoint, Endpoints, ExternalCredentials, Impersonation,
    Secret, Settings, service_account_email,
};
use crate::pipeline::values::rejection::Rejection;
use crate::pipeline::values::{duration, forms, problem};
use crate::plugin::value::{Known, Value};

pub fn read(source: &mut Source) -> Option<Settings> {
    let universe = known(source.parsed(&declared::UNIVERSE_DOMAIN, universe_domain));
    let endpoints = endpoints(source, universe.as_ref().and_then(Option::as_deref));
    let credentials = credentials(source);
    let impersonation = impersonation(source);
    let scopes = known(source.list(&declared::SCOPES));
    let quota_project = quota_project(source);
    let request_reason = known(source.parsed(&declared::REQUEST_REASON, header_text));
    let request_timeout = known(source.parsed(&declared::REQUEST_TIMEOUT, request_timeout));

    let base = match source.variable(EMULATOR_VARIABLE) {
        Some(host) => Settings::new(emulator(source, &host)?, Credentials::Anonymous),
        None => Settings {
            impersonation: impersonation?,
            scopes: scopes?.unwrap_or_default(),
            universe_domain: universe?,
            ..Settings::new(endpoints?, credentials?)
        },
    };
    Some(Settings {
        quota_project: quota_project?,
        request_reason: request_reason?,
        request_timeout: request_timeout?.unwrap_or(DEFAULT_REQUEST_TIMEOUT),
        ..base
    })
}

/// `None` for unknown, and `Some(None)` for unset.
fn known<T>(value: Value<T>) -> Option<Option<T>> {
    (!value.is_unknown()).then(|| value.as_option())
}

fn emulator(source: &mut Source, host: &str) -> Option<Endpoints> {
    let report = |error: &_| {
        let detail = format!(
            "The environment variable `{EMULATOR_VARIABLE}` {error}.\n\nSet it to the address that `dataflow-emulator` \
             prints, such as `127.0.0.1:8080`, or unset it to use Google Cloud."
        );
        source.diags.root_error(format!("Invalid {EMULATOR_VARIABLE}"), detail);
    };
    Endpoints::emulator(host).inspect_err(report).ok()
}

fn endpoints(source: &mut Source, universe: Option<&str>) -> Option<Endpoints> {
    let mut endpoints = Endpoints::universe(universe.unwrap_or(DEFAULT_UNIVERSE)).ok()?;
    let mut are_known = true;
    for (service, setting) in declared::ENDPOINTS {
        let fix = format!("Write a URL such as `{}`.", endpoints.get(service).as_str());
        let parse = |text: &str| Endpoint::parse(service, text).map_err(|error| Rejection::new(error.to_string(), fix));
        match source.parsed(&setting, parse) {
            Value::Value(endpoint) => endpoints.set(service, endpoint),
            Value::Unknown => are_known = false,
            Value::Null => {}
        }
    }
    are_known.then_some(endpoints)
}

/// Anything in the block wins over anything in the environment, where a token wins over a key.
fn credentials(source: &mut Source) -> Option<Credentials> {
    let external = external_credentials(source);
    let (token, key) = (source.configured(&declared::ACCESS_TOKEN), source.configured(&declared::CREDENTIALS));
    refuse_several(
        source,
        [
            (declared::CREDENTIALS.name, key.is_value()),
            (declared::ACCESS_TOKEN.name, token.is_value()),
            (EXTERNAL_CREDENTIALS, external.is_value()),
        ],
    );
    if let Some(external) = known(external)? {
        return Some(Credentials::External(external));
    }
    if (!token.is_null() || key.is_null())
        && let Some(token) = known(source.parsed(&declared::ACCESS_TOKEN, |text| Ok(Secret::new(text))))?
    {
        return Some(Credentials::AccessToken(token));
    }
    let key = known(source.parsed(&declared::CREDENTIALS, key_or_path))?;
    Some(key.map_or(Credentials::ApplicationDefault, Credentials::Key))
}

fn refuse_several(source: &mut Source, settings: [(&'static str, bool); 3]) {
    let set: Vec<_> = settings.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)).collect();
    if let [first, _, ..] = set[..] {
        let names = problem::and_list(set.iter().map(|name| format!("`{name}`")));
        let cause = format!("{names} are set together, and each is a different way to sign in.");
        source.error(first, "Conflicting credentials".to_owned(), &cause, "Keep only one of them.");
    }
}

fn external_credentials(source: &mut Source) -> Value<ExternalCredentials> {
    let block = match source.config.get(EXTERNAL_CREDENTIALS) {
        Some(Value::Value(Known::List(blocks))) => blocks.first(),
        other => other,
    };
    let block = match block {
        Some(Value::Value(Known::Map(block))) => block,
        Some(Value::Unknown) => return Value::Unknown,
        _ => return Value::Null,
    };
    let mut field = |setting: Setting| {
        let value = text(block.get(setting.name));
        if value.is_null() {
            let cause = format!("`{EXTERNAL_CREDENTIALS}.{}` is empty.", setting.name);
            let summary = format!("Incomplete {EXTERNAL_CREDENTIALS}");
            source.error(EXTERNAL_CREDENTIALS, summary, &cause, "Give it a value, or remove the block.");
        }
        value.as_option()
    };
    match (field(declared::AUDIENCE), field(declared::SERVICE_ACCOUNT_EMAIL), field(declared::IDENTITY_TOKEN)) {
        (Some(audience), Some(service_account_email), Some(token)) => {
            Value::Value(ExternalCredentials { audience, service_account_email, identity_token: Secret::new(token) })
        }
        _ => Value::Unknown,
    }
}

fn impersonation(source: &mut Source) -> Option<Option<Impersonation>> {
    let Some(service_account) = known(source.parsed(&declared::IMPERSONATE, account))? else { return Some(None) };
    let delegates = known(source.list(&declared::DELEGATES))?.unwrap_or_default();
    Some(Some(Impersonation { service_account, delegates }))
}

fn quota_project(source: &mut Source) -> Option<Option<String>> {
    let is_overridden = known(source.parsed(&declared::USER_PROJECT_OVERRIDE, flag));
    let project = known(source.parsed(&declared::BILLING_PROJECT, forms::project));
    let overriding = if is_overridden? == Some(true) { project? } else { None };
    // Google's client libraries read this variable themselves, so it holds for hashicorp/google without the override.
    Some(overriding.or_else(|| source.variable("GOOGLE_CLOUD_QUOTA_PROJECT")))
}

/// Also takes the short forms that hashicorp/google accepts from the environment.
fn flag(text: &str) -> Result<bool, Rejection> {
    match text {
        "1" | "t" | "T" => Ok(true),
        "0" | "f" | "F" => Ok(false),
        _ => forms::boolean(text),
    }
}

fn key_or_path(text: &str) -> Result<Secret, Rejection> {
    match serde_json::from_str::<serde::de::IgnoredAny>(text) {
        Err(error) if text.starts_with('{') => Err(Rejection::new(
            format!("is not valid JSON, at line {} column {}", error.line(), error.column()),
            "Give the whole content of the credentials file, or its path.",
        )),
        _ => Ok(Secret::new(text)),
    }
}

fn account(text: &str) -> Result<String, Rejection> {
    let fix = "Write an address such as `deployer@my-project.iam.gserviceaccount.com`.";
    service_account_email(text).map(str::to_owned).ok_or_else(|| Rejection::new("is not a service account", fix))
}

fn universe_domain(text: &str) -> Result<String, Rejection> {
    let domain = text.to_lowercase();
    let fix = "Write only the domain, such as `googleapis.com`.";
    Endpoints::universe(&domain).map(|_| domain).map_err(|error| Rejection::new(error.to_string(), fix))
}

fn header_text(text: &str) -> Result<String, Rejection> {
    if text.contains(char::is_control) {
        return Err(Rejection::new("has a line break or another control character", "Write it on one line."));
    }
    Ok(text.to_owned())
}

/// Zero means the default, as in hashicorp/google.
fn request_timeout(text: &str) -> Result<Duration, Rejection> {
    let timeout =
        duration::parse(text).map_err(|why| Rejection::new(why, "Write a duration such as `60s` or `2m`."))?;
    Ok(if timeout.is_zero() { DEFAULT_REQUEST_TIMEOUT } else { timeout })
}
