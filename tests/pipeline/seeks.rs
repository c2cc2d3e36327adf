//! What is said of a seek, from what Pub/Sub and Monitoring report.

use std::time::Duration;

use jiff::Timestamp;
use terraform_provider_dataflow::pipeline::config::controls::SeekTarget;
use terraform_provider_dataflow::pipeline::progress::course::Seek;
use terraform_provider_dataflow::pipeline::progress::observation::{Backlog, PubsubSnapshot, SeekFacts};
use terraform_provider_dataflow::pipeline::progress::seek_check::SeekCheck;

use crate::fixtures::*;

const WEEK: i64 = 7 * 24 * 60;

fn ago(minutes: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 - 60 * minutes).unwrap()
}

fn minutes(count: i64) -> Duration {
    Duration::from_secs(60 * count as u64)
}

/// A day's retention, and a sample from three minutes ago.
fn with_backlog(age: i64) -> SeekFacts {
    let backlog = Backlog::Sampled { at: ago(3), age: minutes(age) };
    SeekFacts { retention: Some(minutes(24 * 60)), backlog, ..SeekFacts::default() }
}

fn with_snapshot(expires_in: i64, backlog_age: i64) -> SeekFacts {
    let snapshot = PubsubSnapshot { expires: Some(ago(-expires_in)), ..PubsubSnapshot::default() };
    SeekFacts { snapshot: Some(snapshot), retention: None, ..with_backlog(backlog_age) }
}

fn to_time(minutes_ago: i64) -> Seek {
    Seek { subscription: "orders".into(), target: SeekTarget::Time(ago(minutes_ago)), is_own: false }
}

fn to_snapshot(is_own: bool) -> Seek {
    Seek { target: SeekTarget::Snapshot("before".into()), is_own, ..to_time(0) }
}

/// Whether it is refused after a drain of up to two hours, and all that is said.
fn verdict(seek: &Seek, facts: &SeekFacts, accepts_data_loss: bool) -> (bool, String) {
    let check = SeekCheck { seek, facts, now: ago(0), stop_timeout: minutes(120), accepts_data_loss };
    let problems: Vec<_> = check.of_target().into_iter().chain(check.of_access()).collect();
    (problems.iter().any(|problem| problem.is_error()), rendered(&problems))
}

#[test]
fn a_seek_that_cannot_work_is_refused_even_if_loss_is_accepted() {
    let cases = [
        (to_time(60), SeekFacts { retention: None, ..with_backlog(0) }, "none would be replayed"),
        (to_time(24 * 60 + 1), with_backlog(0), "are gone"),
        (to_time(-1), with_backlog(0), "is in the future"),
        (to_snapshot(false), with_backlog(0), "does not exist"),
        (to_snapshot(false), with_snapshot(119, 0), "may take 2h to stop"),
        (to_snapshot(true), with_backlog(WEEK - 119), "has to last 2h"),
        (to_time(60), SeekFacts { denied: vec!["pubsub.subscriptions.consume"], ..with_backlog(0) }, "consume`"),
    ];
    for (seek, facts, words) in cases {
        let (is_refused, said) = verdict(&seek, &facts, true);
        assert!(is_refused && said.contains(words), "{words}: {said}");
    }
}

#[test]
fn skipping_what_is_or_may_be_unread_has_to_be_accepted() {
    let unreadable = SeekFacts { backlog: Backlog::Unreadable("denied".into()), ..with_backlog(0) };
    let cases = [
        (to_time(60), with_backlog(58), "was still unread"),
        (to_time(1), with_backlog(30), "was still unread"),
        (to_snapshot(false), with_snapshot(WEEK - 60, 58), "was still unread"),
        (to_time(60), unreadable, "could not be"),
    ];
    for (seek, facts, words) in cases {
        for accepts in [false, true] {
            let (is_refused, said) = verdict(&seek, &facts, accepts);
            assert!(is_refused != accepts && said.contains(words) && said.contains("read or not"), "{words}: {said}");
        }
    }
}

#[test]
fn any_other_named_target_is_told_what_it_would_skip() {
    let cases = [
        (to_time(60), with_backlog(57), "all of them have been read"),
        (to_snapshot(false), with_snapshot(WEEK - 60, 57), "all of them have been read"),
        (to_snapshot(false), with_snapshot(121, 0), "all of them have been read"),
        (to_time(1), with_backlog(1), "too early to show"),
        (to_time(60), SeekFacts { backlog: Backlog::Unsampled, ..with_backlog(0) }, "no recent sample"),
        (to_time(23 * 60), with_backlog(0), "may be gone by the time"),
    ];
    for (seek, facts, words) in cases {
        let (is_refused, said) = verdict(&seek, &facts, false);
        assert!(!is_refused && said.contains(words) && said.contains("read or not"), "{words}: {said}");
    }
}

#[test]
fn our_own_snapshot_skips_nothing_and_needs_no_monitoring() {
    for backlog in [with_backlog(WEEK - 121).backlog, Backlog::Unreadable("denied".into())] {
        let facts = SeekFacts { backlog, ..SeekFacts::default() };
        assert_eq!(verdict(&to_snapshot(true), &facts, false), (false, String::new()));
    }
}
