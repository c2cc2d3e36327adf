//! Why a job failed or is stuck, in its own words and fit to show.

use super::censor::{Censor, Sender, WITHHELD};
use crate::google::{Google, Location, objection_in_log};
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::fields;
use crate::pipeline::progress::observation::JobErrors;

const MOST_QUOTED_ERRORS: usize = 5;
const MOST_QUOTED_LOG_LINES: usize = 15;
const LONGEST_QUOTE: usize = 2000;
const LARGEST_LAUNCHER_LOG: usize = 4 << 20;
/// What the service says when a Flex template's launcher fails. The cause is in the launcher's own log.
const LAUNCHER_FAILURES: [&str; 4] = [
    "Error occurred in the launcher container",
    "Timeout in polling result file",
    "Failed to read the job file",
    "Failed to read the result file",
];

pub async fn read(google: &Google, location: &Location, id: &str, spec: &Spec, sender: Sender) -> JobErrors {
    let messages = match google.error_messages(location, id, None).await {
        Ok(messages) if messages.is_empty() => return JobErrors::default(),
        Ok(messages) => messages,
        Err(error) => {
            return JobErrors {
                quoted: format!("\n\nIts messages could not be read: {error}"),
                ..JobErrors::default()
            };
        }
    };
    let censor = Censor::read(google, location, id, spec, sender).await;
    let mut texts: Vec<&str> = Vec::new();
    for message in &messages {
        if !texts.contains(&message.text.as_str()) {
            // The first errors hold the cause, and the last one says how the job ended.
            texts.truncate(MOST_QUOTED_ERRORS - 1);
            texts.push(&message.text);
        }
    }
    let quotes: Option<String> =
        texts.iter().map(|text| Some(format!("\n- {}", shortened(&censor.show(text)?)))).collect();
    let mut quoted = quotes.map_or_else(|| format!("\n\n{WITHHELD}"), |quotes| format!("\n\nDataflow says:{quotes}"));
    if texts.iter().any(|text| LAUNCHER_FAILURES.iter().any(|words| text.contains(words))) {
        quoted.push_str(&launcher_log(google, location, id, spec, &censor).await);
    }
    JobErrors {
        quoted,
        newest: messages.iter().filter_map(|message| message.time).max(),
        objection: messages.iter().find_map(|message| objection_in_log(&message.text)).unwrap_or_default(),
    }
}

fn shortened(text: &str) -> String {
    text.chars().take(LONGEST_QUOTE).collect()
}

/// The end of the launcher's log, or else where it is.
async fn launcher_log(google: &Google, location: &Location, id: &str, spec: &Spec, censor: &Censor) -> String {
    let path = |staging: &str| format!("{}/template_launches/{id}/console_logs", staging.trim_end_matches('/'));
    let Some(path) = spec.settings.get(fields::STAGING_LOCATION).map(path) else {
        let path = path(&format!("gs://dataflow-staging-{}-PROJECT_NUMBER/staging", location.region));
        return format!(
            "\n\nThe cause is in the launcher's log: {path}, unless the template names another staging location. With \
             `staging_location` set, this error quotes it."
        );
    };
    let log = google.read_object(&path, LARGEST_LAUNCHER_LOG).await.ok();
    let Some(log) = log.and_then(|log| censor.show(&String::from_utf8_lossy(&log))) else {
        return format!("\n\nThe cause is in the launcher's log: {path}");
    };
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = lines[lines.len().saturating_sub(MOST_QUOTED_LOG_LINES)..].iter();
    format!(
        "\n\nThe launcher's log, {path}, ends:\n{}",
        last.map(|line| format!("\n  {}", shortened(line))).collect::<String>()
    )
}
