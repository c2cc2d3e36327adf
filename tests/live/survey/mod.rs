//! Asks the service the open questions that matter most, and writes down its answers.

mod replacements;
mod stops;
mod updates;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::Outcome;
use crate::api::Api;
use crate::support::{Value, json};

/// Each is one of the emulator's alternatives.
pub const QUESTIONS: [&str; 10] = [
    "old_job_when_new_dies",
    "replaced_job_ends",
    "state_during_stop",
    "replacement_rejection",
    "queued_in_regional_list",
    "labels_while_queued",
    "in_flight_precedence",
    "startup_message_after_update",
    "update_of_draining_job",
    "stopping_job_name",
];

/// An answer, or why there is none. The reason is fixed text, so that nothing of the project can get into the file.
type Finding<T> = Result<T, &'static str>;

#[derive(Serialize)]
struct Findings<'a> {
    alternatives: BTreeMap<&'static str, Value>,
    unanswered: BTreeMap<&'static str, &'static str>,
    #[serde(skip)]
    file: &'a Path,
}

impl Findings<'_> {
    /// Saves at once, so that a run that ends early keeps what it has paid for.
    fn note(&mut self, question: &'static str, finding: Finding<impl Serialize>) -> Outcome {
        match finding.map(|answer| json!(answer)) {
            Ok(answer) => {
                eprintln!("{question}: {answer}");
                self.unanswered.remove(question);
                self.alternatives.insert(question, answer);
            }
            Err(reason) => {
                eprintln!("{question} stays open. {reason}");
                self.unanswered.insert(question, reason);
            }
        }
        self.save()
    }

    fn save(&self) -> Outcome {
        let written = std::fs::write(self.file, format!("{:#}\n", json!(self)));
        written.map_err(|error| format!("Cannot write {}: {error}", self.file.display()))
    }
}

pub async fn conduct(api: &Api, file: &Path) -> Outcome {
    let unanswered = QUESTIONS.map(|question| (question, "The run ended first.")).into();
    let findings = &mut Findings { alternatives: BTreeMap::new(), unanswered, file };
    findings.save()?;
    eprintln!("The service's answers go to {}.", file.display());
    replacements::abort(api, findings).await?;
    api.end_jobs().await?;
    replacements::stop_and_replace(api, findings).await?;
    api.end_jobs().await?;
    updates::launch_and_update(api, findings).await?;
    api.end_jobs().await?;
    stops::update_while_draining(api, findings).await?;
    api.end_jobs().await?;
    stops::launch_while_draining(api, findings).await?;
    api.end_jobs().await
}
