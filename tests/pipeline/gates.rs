//! Verdicts over samples that come late, or not at all.

use std::time::Duration;

use jiff::Timestamp;
use terraform_provider_dataflow::pipeline::config::controls::Health;
use terraform_provider_dataflow::pipeline::progress::gates::{self, Reading, Verdict, WorkEvidence};

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn reading(second: i64, value: f64) -> Reading {
    Reading { time: at(second), value }
}

#[test]
fn only_a_recent_measured_sample_within_the_limit_passes() {
    let limits = gates::limits(&Health { max_watermark_age: Some(Duration::from_secs(60)), ..Health::default() });
    let judge = |reading| limits[0].judge(reading, at(600));
    assert_eq!(judge(Some(reading(540, 60.0))), Verdict::Pass);
    let failure = "its data_watermark_age was 1m1s at 1970-01-01T00:10:00Z, above `max_watermark_age` of 1m";
    assert_eq!(judge(Some(reading(600, 61.0))), Verdict::Fail(failure.into()));
    for unusable in [None, Some(reading(539, 0.0)), Some(reading(600, -1.0)), Some(reading(600, f64::NAN))] {
        assert_eq!(judge(unusable), Verdict::Missing);
    }
}

#[test]
fn stages_add_up_as_of_the_oldest_sample() {
    assert_eq!(gates::total([reading(60, 1.0), reading(120, 2.0)]), Some(reading(60, 3.0)));
    assert_eq!(gates::total([]), None);
}

#[test]
fn the_first_complete_window_starts_at_or_after_the_job() {
    let end = |start, window| gates::first_complete_window_end(start, Duration::from_secs(window));
    assert_eq!(end(at(300), 300), at(600));
    assert_eq!(end(Timestamp::new(300, 1).unwrap(), 300), at(900));
    assert_eq!(end(at(301), 0), at(301));
    assert_eq!(end(Timestamp::MAX, 300), Timestamp::MAX);
}

#[test]
fn the_watermark_is_the_samples_time_less_its_age() {
    assert_eq!(gates::watermark(reading(600, 90.0)), Some(at(510)));
    assert_eq!(gates::watermark(reading(600, -1.0)), None);
    assert_eq!(gates::watermark(reading(600, 1e300)), None);
}

#[test]
fn only_the_startup_message_or_an_age_above_zero_proves_that_workers_work() {
    let zeros = vec![reading(60, 0.0), reading(120, 0.0)];
    for (message, watermark_ages, expected) in [
        (None, vec![], None),
        (None, zeros.clone(), None),
        (None, vec![reading(60, -1.0), reading(120, f64::NAN)], None),
        (None, vec![reading(60, 0.0), reading(120, 4.0)], Some(at(120))),
        (Some(at(45)), zeros, Some(at(45))),
    ] {
        let evidence = WorkEvidence { message, watermark_ages, ..WorkEvidence::default() };
        assert_eq!(evidence.working_since(), expected, "{evidence:?}");
    }
}

#[test]
fn one_doubtful_age_is_no_reading() {
    for (samples, expected) in [
        (vec![reading(120, 0.0)], None),
        (vec![reading(60, 5.0)], None),
        (vec![reading(60, 0.0), reading(120, 0.0)], None),
        (vec![reading(120, 0.0), reading(180, 0.0)], Some(reading(180, 0.0))),
        (vec![reading(120, 5.0), reading(180, -1.0)], Some(reading(120, 5.0))),
    ] {
        assert_eq!(
            gates::newest(gates::WATERMARK_AGE, std::slice::from_ref(&samples), at(100)),
            expected,
            "{samples:?}"
        );
    }
}

#[test]
fn a_backlog_counts_only_from_when_workers_work() {
    let newest = |series: &[Vec<Reading>]| gates::newest(gates::BACKLOG_BYTES, series, at(100));
    assert_eq!(newest(&[vec![reading(120, 9.0), reading(180, 1.0)], vec![reading(120, 2.0)]]), Some(reading(120, 3.0)));
    assert_eq!(newest(&[vec![reading(60, 0.0)]]), None);
}

#[test]
fn a_stage_whose_newest_backlog_is_not_known_does_not_count_as_empty() {
    let series = [vec![reading(120, 900.0), reading(180, -1.0)], vec![reading(180, 1.0)]];
    assert_eq!(gates::newest(gates::BACKLOG_BYTES, &series, at(100)), Some(reading(120, 901.0)));
}
