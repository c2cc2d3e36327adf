//! A seek happens exactly where a rollout owes it, and never under a job that reads the subscription.

use jiff::Timestamp;
use terraform_provider_dataflow::emulator::{JobReport, Seek, State, Time};

use super::Case;
use crate::Verdict;
use crate::books::Review;
use crate::config::{Config, Strategy};
use crate::jobs::{created, has_settings, state_at};
use crate::mishap::Request;

/// Seconds after which a job that still runs has outlived the snapshot that was taken for its drain.
const ABANDONED_AFTER: f64 = 6.0 * 3600.0;

fn is_to_named_target(seek: &Seek, config: &Config) -> bool {
    let Some(target) = config.replay_target() else { return false };
    let is_target = |time: Time| {
        target.parse::<Timestamp>().is_ok_and(|named| named.as_microsecond().unsigned_abs() == time.unix_micros())
    };
    seek.to_snapshot.as_ref() == Some(&target) || seek.to_time.is_some_and(is_target)
}

impl Case<'_> {
    pub(super) fn seeks_were_asked_for(&self) -> Verdict {
        for seek in self.seeks {
            let is_to_own_snapshot = seek.to_snapshot.as_ref().is_some_and(|name| !name.contains("/named-"));
            let is_asked_for = self.review().is_some_and(|Review { config, .. }| {
                is_to_named_target(seek, config) || config.strategy == Strategy::Replay && is_to_own_snapshot
            });
            require!(is_asked_for, "a seek was not asked for: {seek:?}");
        }
        Ok(())
    }

    pub(super) fn seeks_were_owed(&self, Review { config, .. }: &Review) -> Verdict {
        for seek in self.seeks {
            let last = self.books.seeks.iter().rfind(|(seeker, _)| *seeker == self.before.owner);
            if let Some((_, last)) =
                last.filter(|(_, last)| (&last.to_snapshot, last.to_time) == (&seek.to_snapshot, seek.to_time))
            {
                // A release that was rolled back has not used the target up, nor has one that took a stranger's job over.
                let newest = self.ours().rfind(|job| created(job) < seek.time && !job.launched_outside);
                let has_used_it = newest.is_some_and(|job| {
                    created(job) >= last.time
                        && job.target.is_none()
                        && has_settings(job, config)
                        && job.entered(State::Running).is_some()
                });
                require!(!has_used_it, "a seek was repeated after its job had started: {seek:?}");
            }
            let is_retaken = |name: &&String| {
                self.writes
                    .iter()
                    .any(|write| write.path.ends_with(*name) && write.request == Request::SnapshotSubscription)
            };
            let earlier_snapshot = seek.to_snapshot.as_ref().filter(|name| !is_retaken(name));
            let Some(&taken) = earlier_snapshot.and_then(|name| self.books.snapshots.get(name)) else { continue };
            let settled = self.books.applies.get(&self.before.owner).and_then(|applies| applies.settled.as_ref());
            let ran_on = |job: &JobReport| {
                let later = taken.after(ABANDONED_AFTER);
                created(job) < taken && later < seek.time && state_at(job, later) == Some(State::Running)
            };
            let is_abandoned = settled.is_some_and(|(_, time)| *time > taken) || self.ours().any(ran_on);
            require!(!is_abandoned, "a seek went to an abandoned rollout's snapshot: {seek:?}");
        }
        Ok(())
    }

    pub(super) fn no_named_target_is_used_again(&self, Review { config, .. }: &Review) -> Verdict {
        let was_sought = self.books.seeks.last().is_some_and(|(_, seek)| is_to_named_target(seek, config));
        let is_used = was_sought && self.books.used_target == config.replay_target();
        require!(!is_used || self.seeks.is_empty(), "a used replay target was sought again: {:?}", self.seeks);
        Ok(())
    }

    pub(super) fn no_seek_was_left_out(&self, Review { config, .. }: &Review) -> Verdict {
        let old = self.before.prior.job_id().and_then(|id| self.job(id));
        let drained_one = old.is_some_and(|job| self.stops_of(job).contains(&"drain"));
        // An upsert of a stranger that took the name during the drain leaves no gap to seek in.
        let launched_one = self.launched().any(|job| job.target.is_none());
        let is_owed = config.strategy == Strategy::Replay && drained_one && launched_one;
        require!(!is_owed || !self.seeks.is_empty(), "a seek was left out: between a drain and a launch");
        if config.replay_target().is_some() && self.launched().next().is_some() {
            let mut all = self.books.seeks.iter().map(|(_, seek)| seek).chain(self.seeks);
            let is_done =
                all.any(|seek| is_to_named_target(seek, config)) || self.books.used_target == config.replay_target();
            require!(is_done, "a named replay target was left out: {:?}", config.replay_target());
        }
        Ok(())
    }

    pub(super) fn no_seek_met_a_live_job(&self) -> Verdict {
        for violation in self.violations.iter().filter(|it| self.seeks.iter().any(|seek| seek.time == it.time)) {
            // Before a seek, a killed run's job is worth waiting for. Someone else's can come at any moment.
            let is_unknowable = |job: &JobReport| job.launched_outside && self.was_unlisted(job, violation.time);
            require!(self.job(&violation.job_id).is_some_and(is_unknowable), "seek under a live job: {violation:?}");
        }
        Ok(())
    }
}
