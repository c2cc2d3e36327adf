//! Whether a seek can work, and what it would skip. A plan and a rollout judge the same facts.

use std::time::Duration;

use jiff::Timestamp;

use super::course::Seek;
use super::observation::PubsubSnapshot;
use super::replay::AT;
use crate::pipeline::config::controls::SeekTarget;
use crate::pipeline::values::duration::{HOUR, MINUTE, show};
use crate::pipeline::values::problem::{Problem, and_list};
use crate::pipeline::values::time::{earlier, later, show_time};

/// A snapshot expires this long after the oldest message that it holds was published.
const SNAPSHOT_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
/// Pub/Sub takes no snapshot that would last less.
const SHORTEST_SNAPSHOT_LIFETIME: Duration = HOUR;
/// A job that keeps up still leaves messages unacknowledged for this long.
const USUAL_LAG: Duration = MINUTE;

#[derive(Clone, Debug, Default)]
pub struct SeekFacts {
    pub topic: Option<String>,
    /// How long the subscription or its topic keeps acknowledged messages, if either does.
    pub retention: Option<Duration>,
    /// The target, if it is a snapshot and exists.
    pub snapshot: Option<PubsubSnapshot>,
    /// The permissions that the seek takes, and that Pub/Sub says the caller lacks.
    pub denied: Vec<&'static str>,
    pub backlog: Backlog,
}

/// What Cloud Monitoring says of the subscription's oldest unacknowledged message.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Backlog {
    /// There is no recent sample, as for a new subscription.
    #[default]
    Unsampled,
    /// Why it could not be read.
    Unreadable(String),
    /// The newest sample. The age is zero if nothing waited.
    Sampled { at: Timestamp, age: Duration },
}

pub struct SeekCheck<'a> {
    pub seek: &'a Seek,
    pub facts: &'a SeekFacts,
    pub now: Timestamp,
    /// How long a job may take to stop before the seek. Zero if none has to.
    pub stop_timeout: Duration,
    pub accepts_data_loss: bool,
}

impl SeekCheck<'_> {
    /// What is wrong with the seek, whoever makes it. A snapshot of our own has not been taken yet.
    pub fn of_target(&self) -> Vec<Problem> {
        let obstacle = match &self.seek.target {
            _ if self.seek.is_own => self.backlog_too_old(),
            SeekTarget::Snapshot(_) => self.of_snapshot(),
            SeekTarget::Time(time) => self.of_time(*time),
        };
        match obstacle {
            Some(error) if error.is_error() => vec![error],
            warning => warning.into_iter().chain(self.skipped()).collect(),
        }
    }

    /// What the caller may not do. Another identity may, or the same one once an apply has granted it.
    pub fn of_access(&self) -> Option<Problem> {
        let subscription = &self.seek.subscription;
        if !self.facts.denied.is_empty() {
            let denied = and_list(self.facts.denied.iter().map(|permission| format!("`{permission}`")));
            let cause = format!("The seek of {subscription} takes {denied}, which these credentials lack.");
            let fix = "Grant that to the identity that applies, or remove `replay`.";
            return Some(Problem::error(AT, "The replay is not permitted").cause(cause).fix(fix));
        }
        let Backlog::Unreadable(why) = &self.facts.backlog else { return None };
        (!self.seek.is_own && !self.accepts_data_loss).then(|| {
            Problem::error(AT, "The replay may skip unread messages")
                .cause(format!("The backlog of {subscription} would show that, and could not be read: {why}"))
                .fix(
                    "Let the identity that applies read Cloud Monitoring in the subscription's project, or set \
                     `accept_data_loss = true` in `rollout`.",
                )
        })
    }

    /// Why the snapshot, which should exist by now, cannot be sought to.
    pub fn of_snapshot(&self) -> Option<Problem> {
        let SeekTarget::Snapshot(name) = &self.seek.target else { return None };
        let Some(snapshot) = &self.facts.snapshot else {
            return Some(cannot_work(
                format!("The snapshot {name} does not exist, or has expired."),
                "Correct `to_snapshot`, or remove it if it has served its purpose.",
            ));
        };
        if snapshot.topic.as_ref().zip(self.facts.topic.as_ref()).is_some_and(|(its, ours)| its != ours) {
            return Some(cannot_work(
                format!("The snapshot {name} is of another topic than {}.", self.seek.subscription),
                "Choose a snapshot of a subscription to the same topic.",
            ));
        }
        let expires = snapshot.expires.filter(|expires| *expires <= self.latest_seek())?;
        Some(cannot_work(
            format!(
                "The snapshot {name} expires at {}, and the job may take {} to stop before the seek.",
                show_time(expires),
                show(self.stop_timeout)
            ),
            match self.seek.is_own {
                true => "Let the job work off its backlog, or lower the timeout in `timeouts` if the drain is short.",
                false => "Choose a newer snapshot, or lower the timeout in `timeouts` if the drain is short.",
            },
        ))
    }

    fn latest_seek(&self) -> Timestamp {
        later(self.now, self.stop_timeout)
    }

    fn backlog_too_old(&self) -> Option<Problem> {
        let age = if let Backlog::Sampled { age, .. } = self.facts.backlog { age } else { Duration::ZERO };
        let (lifetime, needed) =
            (SNAPSHOT_LIFETIME.saturating_sub(age), self.stop_timeout.max(SHORTEST_SNAPSHOT_LIFETIME));
        (lifetime <= needed).then(|| {
            cannot_work(
                format!(
                    "A snapshot of {} would expire in {}, seven days after its oldest unread message, and has to last {}.",
                    self.seek.subscription,
                    show(lifetime),
                    show(needed)
                ),
                "Let the job work off its backlog, lower the timeout in `timeouts`, or remove `replay`.",
            )
        })
    }

    fn of_time(&self, time: Timestamp) -> Option<Problem> {
        let (subscription, shown) = (&self.seek.subscription, show_time(time));
        if time > self.now {
            let cause =
                format!("{shown} is in the future, and a seek to it would discard every message that is waiting.");
            return Some(cannot_work(cause, "Correct `to_time`."));
        }
        let Some(retention) = self.facts.retention else {
            return Some(cannot_work(
                format!(
                    "Neither {subscription} nor its topic retains acknowledged messages, so none would be replayed."
                ),
                "Use `to_snapshot`, or remove `to_time`. For later replays, set `retain_acked_messages` on the \
                 subscription or `message_retention_duration` on its topic.",
            ));
        };
        let kept = format!("The messages of {subscription} are retained for {}", show(retention));
        let safe_from = earlier(self.latest_seek(), retention);
        let fix = format!("Those from {} on are certain to be there.", show_time(safe_from));
        if time < earlier(self.now, retention) {
            return Some(cannot_work(
                format!("{kept}, so those from {shown} are gone."),
                format!("Correct `to_time`. {fix}"),
            ));
        }
        (time < safe_from).then(|| {
            let cause = format!("{kept}, so those from {shown} may be gone by the time the job has stopped.");
            Problem::warning(AT, "The replay may be incomplete").cause(cause).fix(fix)
        })
    }

    /// The seek acknowledges every message that was published before this. Our own snapshot skips nothing.
    fn cutoff(&self) -> Option<Timestamp> {
        match &self.seek.target {
            _ if self.seek.is_own => None,
            SeekTarget::Snapshot(_) => Some(earlier(self.facts.snapshot.as_ref()?.expires?, SNAPSHOT_LIFETIME)),
            SeekTarget::Time(time) => Some(*time),
        }
    }

    fn skipped(&self) -> Option<Problem> {
        let (cutoff, subscription) = (self.cutoff()?, &self.seek.subscription);
        let rule = format!(
            "The seek marks every message of {subscription} from before {} as acknowledged, read or not.",
            show_time(cutoff)
        );
        let notice = |finding: &str| {
            Some(Problem::warning(AT, "The replay skips earlier messages").cause(format!("{rule} {finding}")))
        };
        let (at, age) = match self.facts.backlog {
            Backlog::Sampled { at, age } => (at, age),
            Backlog::Unsampled => {
                return notice("Cloud Monitoring has no recent sample to show whether any is unread.");
            }
            Backlog::Unreadable(_) => return notice("Whether any is unread could not be found out."),
        };
        // Ages come in whole seconds.
        let oldest = earlier(at, age);
        if later(oldest, Duration::from_secs(1)) > cutoff {
            return notice("The backlog shows that all of them have been read.");
        }
        if at < cutoff && age <= USUAL_LAG {
            return notice(&format!(
                "The newest sample of the backlog, at {}, is too early to show any.",
                show_time(at)
            ));
        }
        let cause = format!("{rule} At {}, a message from {} was still unread.", show_time(at), show_time(oldest));
        Some(match self.accepts_data_loss {
            true => Problem::warning(AT, "The replay loses unread messages").cause(cause),
            false => Problem::error(AT, "The replay would lose unread messages").cause(cause).fix(
                "Choose a target no later than that message, or wait until the job has read up to the target. To skip \
                 them, set `accept_data_loss = true` in `rollout`.",
            ),
        })
    }
}

fn cannot_work(cause: String, fix: impl Into<String>) -> Problem {
    Problem::error(AT, "The replay cannot work").cause(cause).fix(fix)
}
