//! When credentials that cannot be renewed for ever stop working.

use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use serde_json::Value;

use super::files;
use crate::google::lenient::Lenient;

/// How long before a token expires `google-cloud-auth` asks for the next.
const RENEWAL_LEAD: Duration = Duration::from_secs(240);

/// A proof of identity, and the tokens that are made from it, each from the one before.
#[derive(Default)]
pub struct Chain {
    pub proof: Proof,
    /// The lifetime of the token of each service account that is impersonated.
    pub lifetimes: Vec<Duration>,
}

#[derive(Default)]
pub enum Proof {
    /// It can be renewed, or does not say when it expires.
    #[default]
    Lasting,
    Until(Timestamp),
    /// A token in a file, or in a field of a JSON file.
    InFile {
        path: PathBuf,
        field: Option<String>,
    },
}

impl Proof {
    pub fn fixed(token: &str) -> Self {
        expiry(token).map_or(Self::Lasting, Self::Until)
    }

    /// From the `credential_source` of a federation file.
    pub fn from_source(source: &Value) -> Self {
        let format = &source["format"];
        let field = format["subject_token_field_name"].text().filter(|_| format["type"] == "json");
        source["file"].text().map_or(Self::Lasting, |path| Self::InFile { path: path.into(), field })
    }

    fn expires_at(&self, now: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Lasting => None,
            Self::Until(time) => Some(*time),
            Self::InFile { path, field } => {
                let content = files::read(path).ok()?;
                let token = match field {
                    Some(field) => serde_json::from_str::<Value>(&content).ok()?[field].text()?,
                    None => content,
                };
                // Kubernetes rewrites such a file in time. Only an expired token shows that nothing does.
                expiry(&token).filter(|time| *time <= now)
            }
        }
    }
}

impl Chain {
    pub fn lapses_at(&self, first_token_at: Timestamp, now: Timestamp) -> Option<Timestamp> {
        self.lifetimes.iter().try_fold(self.proof.expires_at(now)?, |source_lapses_at, lifetime| {
            // The last token is the one from the last renewal that its source lives to see.
            let period = lifetime.saturating_sub(RENEWAL_LEAD).as_secs().max(1);
            let renewable_for = u64::try_from(source_lapses_at.duration_since(first_token_at).as_secs()).unwrap_or(0);
            let last_renewal = Duration::from_secs(renewable_for / period * period);
            first_token_at.checked_add(last_renewal.saturating_add(*lifetime)).ok()
        })
    }
}

/// The `exp` claim of a JWT.
fn expiry(token: &str) -> Option<Timestamp> {
    let [_, claims, _] = token.split('.').collect::<Vec<_>>()[..] else { return None };
    let claims = BASE64_URL_SAFE_NO_PAD.decode(claims.trim_end_matches('=')).ok()?;
    Timestamp::from_second(serde_json::from_slice::<Value>(&claims).ok()?["exp"].number()? as i64).ok()
}
