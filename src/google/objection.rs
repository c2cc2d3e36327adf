//! The service's refusals as types. Its words are read here and nowhere else, and only those that Google has
//! documented or that were recorded from it.

use super::Error;
use crate::pipeline::progress::setback::Objection;

/// How the service begins its own explanation of a failed job.
const WORKFLOW_FAILED: &str = "Workflow failed. Causes: ";

/// How each refusal of a launch begins, whether it comes as an error or as a job that fails.
const OPENINGS: [(&str, Objection); 3] = [
    ("The new job is not compatible with ", Objection::Incompatible),
    ("The new parallel replace job must start after ", Objection::TooSoon),
    (
        "The parallel replace job requires you to set the parallel_replace_job_min_parallel_pipelines_duration",
        Objection::NeedsOverlap,
    ),
];

impl Error {
    pub fn objection(&self) -> Objection {
        if self.is_rate_limited() {
            Objection::RateLimit
        } else if self.is_transient() {
            Objection::Unavailable
        } else if self.is_denied() {
            Objection::Denied
        } else if self.is_conflict() {
            Objection::NameTaken
        } else if self.mentions("in RUNNING OR DRAINING state") || self.mentions("is not in a active state") {
            Objection::NoJobToReplace
        } else if let Some((_, objection)) = OPENINGS.iter().find(|(opening, _)| self.mentions(opening)) {
            *objection
        } else if self.status() == Some("FAILED_PRECONDITION") || self.mentions("not yet ready") {
            Objection::NotYet
        } else {
            Objection::Other
        }
    }
}

/// The refusal that a failed job's error message is. A pipeline can log any words, so they count only at the start of
/// the service's own explanation.
pub fn objection_in_log(message: &str) -> Option<Objection> {
    let message = without_trace_id(message);
    let explanation = message.strip_prefix(WORKFLOW_FAILED);
    let cause = without_trace_id(explanation.unwrap_or(message));
    let (_, objection) = OPENINGS.iter().find(|(opening, _)| cause.starts_with(opening))?;
    // Only this one has been recorded from a log, and a pipeline could well begin a message of its own so.
    Some(*objection).filter(|objection| *objection != Objection::Incompatible || explanation.is_some())
}

/// The service puts `(HEX): ` before many of its sentences.
fn without_trace_id(text: &str) -> &str {
    let id_and_rest = text.strip_prefix('(').and_then(|rest| rest.split_once("): "));
    id_and_rest.filter(|(id, _)| id.bytes().all(|byte| byte.is_ascii_hexdigit())).map_or(text, |(_, rest)| rest)
}
