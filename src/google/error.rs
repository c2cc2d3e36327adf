//! Why a call failed, and what the caller may conclude from that.

use std::fmt;
use std::time::Duration;

use super::TransportError;
use super::refusal::{ParameterViolation, Refusal};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{kind}{}", self.advice())]
pub struct Error {
    kind: Kind,
    permissions: &'static [&'static str],
    /// An attempt before the one that this error describes may have taken effect.
    follows_unclear_attempt: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Kind {
    #[error("{0}")]
    Refused(Box<Refusal>),
    #[error(transparent)]
    Transport(TransportError),
    #[error("the service's answer could not be read: {0}")]
    Unreadable(String),
    #[error("the service's list is incomplete: {0}")]
    Incomplete(String),
    #[error("the service's answers contradict each other: {0}")]
    Contradicted(String),
    #[error("{url} is larger than the limit of {limit} bytes")]
    ObjectTooLarge { url: String, limit: usize },
    #[error("no Google Cloud credentials could be obtained: {cause}")]
    Credentials { cause: String, transient: bool },
    /// The caller's input cannot be put in a request, or an answer is past a limit.
    #[error("{0}")]
    Invalid(String),
}

impl From<Kind> for Error {
    fn from(kind: Kind) -> Self {
        Self { kind, permissions: &[], follows_unclear_attempt: false }
    }
}

impl Error {
    /// The HTTP status code, when the service answered with an error.
    pub fn code(&self) -> Option<u16> {
        self.refusal().map(|refusal| refusal.code)
    }

    /// The canonical status, such as `FAILED_PRECONDITION`.
    pub fn status(&self) -> Option<&str> {
        self.refusal()?.status.as_deref()
    }

    /// The service's own words.
    pub fn message(&self) -> Option<&str> {
        self.refusal().map(|refusal| refusal.message.as_str())
    }

    pub fn violations(&self) -> &[ParameterViolation] {
        self.refusal().map_or(&[], |refusal| &refusal.violations)
    }

    /// The IAM permissions that the failed call needs.
    pub fn permissions(&self) -> &'static [&'static str] {
        self.permissions
    }

    /// How long the service asked us to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.refusal()?.retry_after
    }

    /// The service itself said 404. A proxy's 404 page does not count, lest a live job be taken for gone.
    pub fn is_not_found(&self) -> bool {
        self.refusal().is_some_and(|refusal| refusal.code == 404 && refusal.is_from_service)
    }

    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    /// The caller is not known to the service (401), or lacks a permission (403).
    pub fn is_denied(&self) -> bool {
        matches!(self.code(), Some(401 | 403)) && !self.is_rate_limited()
    }

    /// A per-minute quota was hit, as opposed to the quota of concurrent jobs.
    pub fn is_rate_limited(&self) -> bool {
        self.refusal().is_some_and(Refusal::is_rate_limit)
    }

    pub fn is_too_large(&self) -> bool {
        matches!(self.kind, Kind::ObjectTooLarge { .. } | Kind::Transport(TransportError::TooLarge(_)))
    }

    /// The same call may succeed later with nothing changed. Whether it is safe to repeat is [`Self::may_have_acted`].
    pub fn is_transient(&self) -> bool {
        match &self.kind {
            // The endpoint does not serve the call at all.
            Kind::Refused(refusal) if refusal.code == 501 => false,
            Kind::Refused(refusal) => refusal.code >= 500 || refusal.code == 408 || refusal.is_rate_limit(),
            Kind::Transport(error) => matches!(error, TransportError::NotSent(_) | TransportError::MaybeSent(_)),
            Kind::Unreadable(_) | Kind::Incomplete(_) | Kind::Contradicted(_) => true,
            Kind::Credentials { transient, .. } => *transient,
            Kind::ObjectTooLarge { .. } | Kind::Invalid(_) => false,
        }
    }

    /// The service may have carried out the request, in spite of this error.
    pub fn may_have_acted(&self) -> bool {
        self.follows_unclear_attempt
            || match &self.kind {
                // 499 is Google's CANCELLED: the call was cut short at an unknown point.
                Kind::Refused(refusal) => refusal.code >= 499 || refusal.code == 408,
                Kind::Transport(error) => matches!(error, TransportError::MaybeSent(_) | TransportError::TooLarge(_)),
                Kind::Unreadable(_) => true,
                _ => false,
            }
    }

    /// Whether the service's message or a parameter violation contains `words`, in any letter case.
    pub fn mentions(&self, words: &str) -> bool {
        let words = words.to_lowercase();
        let descriptions = self.violations().iter().map(|violation| violation.description.as_str());
        self.message().into_iter().chain(descriptions).any(|text| text.to_lowercase().contains(&words))
    }

    /// Marks a refusal that other evidence contradicts as one that will pass.
    pub fn passing(self) -> Self {
        Kind::Contradicted(self.to_string()).into()
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Kind::Invalid(message.into()).into()
    }

    pub(super) fn unreadable(cause: impl Into<String>) -> Self {
        Kind::Unreadable(cause.into()).into()
    }

    pub(super) fn in_call(self, permissions: &'static [&'static str], follows_unclear_attempt: bool) -> Self {
        Self { permissions, follows_unclear_attempt, ..self }
    }

    fn refusal(&self) -> Option<&Refusal> {
        match &self.kind {
            Kind::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    fn advice(&self) -> String {
        let has_reason =
            |reason: &str| self.refusal().is_some_and(|refusal| refusal.reasons.iter().any(|it| it == reason));
        if self.refusal().is_some_and(|refusal| !refusal.is_from_service) && !self.is_transient() {
            return "\nThis answer is not in Google's format. Check any custom endpoint or proxy.".to_owned();
        }
        match (self.code(), self.permissions) {
            (Some(403), _) if has_reason("SERVICE_DISABLED") => {
                "\nThe API is switched off in the project that the message names, so no permission would help. Enable it \
                 there. If that is not the job's project, check `user_project_override` and `billing_project`."
                    .to_owned()
            }
            (Some(401), _) => "\nThe credentials were not accepted. A fixed access token is never renewed and usually \
                               expires after an hour: get a new one, or use credentials that renew themselves."
                .to_owned(),
            (Some(403), [one]) if self.is_denied() => format!("\nThis call needs the permission {one}."),
            (Some(403), many @ [_, ..]) if self.is_denied() => {
                format!("\nThis call needs the permissions {}.", many.join(", "))
            }
            _ => String::new(),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.status.as_ref().map(|status| format!(" {status}")).unwrap_or_default();
        write!(f, "{} (HTTP {}{status})", self.message, self.code)?;
        self.violations.iter().try_for_each(|it| write!(f, "\n- {}: {}", it.parameter, it.description))
    }
}

/// The message of an error and of each of its sources, outermost first.
pub(super) fn causes(error: &(dyn std::error::Error + 'static)) -> Vec<String> {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect()
}
