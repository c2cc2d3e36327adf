//! A job's newest errors. The service lists messages oldest first, and a failing job logs without end.

use jiff::Timestamp;

use crate::google::{self, Google, JobMessage, Location, MAX_MESSAGES};

pub const MOST_COUNTED_ERRORS: usize = 1000;
pub const MOST_KEPT_ERRORS: usize = 10;
/// Enough to halve a year down to a millisecond.
const MOST_HALVINGS: usize = 36;

#[derive(Debug, Default)]
pub struct RecentErrors {
    /// At most [`MOST_COUNTED_ERRORS`].
    pub count: usize,
    /// Newest first. `None` when they may quote secrets.
    pub newest: Option<Vec<JobMessage>>,
}

pub(super) async fn since(
    google: &Google,
    location: &Location,
    id: &str,
    start: Timestamp,
    with_messages: bool,
) -> google::Result<RecentErrors> {
    let mut messages = google.error_messages(location, id, Some(start)).await?;
    let mut has_more = messages.len() >= MAX_MESSAGES;
    while let Some(last) = last_time(&messages).filter(|_| has_more && messages.len() < MOST_COUNTED_ERRORS) {
        // A start time is inclusive, so the answer repeats the messages of that instant.
        let repeats = messages.iter().rev().take_while(|message| message.time == Some(last)).count();
        let next = google.error_messages(location, id, Some(last)).await?;
        has_more = next.len() >= MAX_MESSAGES;
        if next.len() <= repeats {
            break;
        }
        messages.extend(next.into_iter().skip(repeats));
    }
    let count = messages.len().min(MOST_COUNTED_ERRORS);
    if !with_messages {
        return Ok(RecentErrors { count, newest: None });
    }
    if has_more {
        messages = bisect(google, location, id, messages).await?;
    }
    Ok(RecentErrors { count, newest: Some(messages.into_iter().rev().take(MOST_KEPT_ERRORS).collect()) })
}

/// Looks for a start time whose answer is short enough to reach the log's end, and long enough to fill the list.
async fn bisect(
    google: &Google,
    location: &Location,
    id: &str,
    mut full: Vec<JobMessage>,
) -> google::Result<Vec<JobMessage>> {
    let Some(mut early) = full.get(full.len().saturating_sub(MAX_MESSAGES)).and_then(|message| message.time) else {
        return Ok(full);
    };
    let mut late = google.now().max(early);
    let mut tail = Vec::new();
    for _ in 0..MOST_HALVINGS {
        let middle = early.checked_add(late.duration_since(early) / 2).unwrap_or(late);
        let answer = google.error_messages(location, id, Some(middle)).await?;
        match answer.len() {
            ..MOST_KEPT_ERRORS => (late, tail) = (middle, answer),
            MOST_KEPT_ERRORS..MAX_MESSAGES => return Ok(answer),
            _ => {
                early = answer.first().and_then(|message| message.time).unwrap_or(middle);
                // The job may be logging still.
                late = late.max(last_time(&answer).unwrap_or(early));
                full = answer;
            }
        }
    }
    // A burst shares one instant, which no start time can split.
    full.retain(|message| tail.first().is_none_or(|first| message.time < first.time));
    full.extend(tail);
    Ok(full)
}

fn last_time(messages: &[JobMessage]) -> Option<Timestamp> {
    messages.last()?.time
}
