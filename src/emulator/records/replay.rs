//! Goes through one stream's history, to find the records that each of its jobs processed.
//!
//! A job that reads is never behind: it takes at once whatever waits at its cursor.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::ranges::{Ranges, append, number_at, without};
use crate::emulator::Time;
use crate::emulator::cloud::Cloud;
use crate::emulator::dataflow::{Job, Key, Source, SourceKind, State};
use crate::emulator::pubsub::Move;

pub struct Reading {
    /// When the job ran with workers, and was neither paused nor stopping.
    pub periods: Vec<Range<Time>>,
    /// The job ran, and could not read.
    pub is_deaf: bool,
    pub processed: Ranges,
}

/// A place in the stream.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cursor<'a> {
    Subscription(&'a str),
    Snapshot(&'a str),
    /// A Kafka consumer group's committed offset.
    Group(&'a str),
    /// A job's own, which its in-place updates inherit.
    Own(Key),
}

enum Event<'a> {
    Stop(Key),
    Move(&'a Move),
    Start(Key),
    /// Notes the position of the subscription of that name.
    Sample(&'a str),
}

struct Replay<'a> {
    cloud: &'a Cloud,
    /// The first record of a Kafka topic.
    earliest: u64,
    positions: HashMap<Cursor<'a>, u64>,
    cursors: HashMap<Key, Cursor<'a>>,
    /// The cursor whose progress each metadata table holds.
    tables: HashMap<String, Cursor<'a>>,
    active: BTreeSet<Key>,
    readings: HashMap<Key, Reading>,
    samples: Vec<(Time, u64)>,
}

fn periods(job: &Job, now: Time) -> Vec<Range<Time>> {
    let Some(since) = job.processing_since else { return Vec::new() };
    let ends = job.history.iter().skip(1).map(|next| next.time).chain([now]);
    let mut periods = Vec::new();
    for (entered, end) in job.history.iter().zip(ends).filter(|(entered, _)| entered.state == State::Running) {
        let mut start = entered.time.max(since);
        for snapshot in &job.snapshot_periods {
            periods.push(start..end.min(snapshot.start));
            start = start.max(snapshot.end);
        }
        periods.push(start..end);
    }
    periods.retain(|period| !period.is_empty());
    periods
}

/// `jobs` are all that read the stream, oldest first.
pub fn replay(cloud: &Cloud, stream: &str, jobs: &[&Job]) -> HashMap<Key, Reading> {
    run(cloud, stream, jobs, Vec::new()).readings
}

/// The subscription's first unread record at each of `times` at which it had a place in the stream, oldest first.
pub fn first_unread(
    cloud: &Cloud,
    stream: &str,
    jobs: &[&Job],
    subscription: &str,
    times: &[Time],
) -> Vec<(Time, u64)> {
    run(cloud, stream, jobs, times.iter().map(|time| (*time, Event::Sample(subscription))).collect()).samples
}

fn run<'a>(cloud: &'a Cloud, stream: &str, jobs: &[&Job], samples: Vec<(Time, Event<'a>)>) -> Replay<'a> {
    let reading = |job| Reading { periods: periods(job, cloud.now), is_deaf: false, processed: Ranges::new() };
    let mut replay = Replay {
        cloud,
        earliest: jobs.first().map_or(0, |job| number_at(job.created)),
        positions: HashMap::new(),
        cursors: HashMap::new(),
        tables: HashMap::new(),
        active: BTreeSet::new(),
        readings: jobs.iter().map(|job| (job.key, reading(job))).collect(),
        samples: Vec::new(),
    };
    // At one instant, jobs stop before a seek and start after it.
    let each_period =
        || jobs.iter().flat_map(|job| replay.readings[&job.key].periods.iter().map(|period| (job.key, period)));
    let mut events: Vec<_> = each_period().map(|(key, period)| (period.end, Event::Stop(key))).collect();
    events.extend(cloud.pubsub.history.moves_in(stream).iter().map(|(time, change)| (*time, Event::Move(change))));
    events.extend(each_period().map(|(key, period)| (period.start, Event::Start(key))));
    events.extend(samples);
    events.sort_by_key(|(time, _)| *time);
    for (time, event) in events {
        replay.read_until(number_at(time));
        match event {
            Event::Stop(key) => replay.stop(&cloud.jobs[key], time),
            Event::Move(change) => replay.apply(change, number_at(time)),
            Event::Start(key) => replay.start(&cloud.jobs[key], time),
            Event::Sample(name) => {
                replay.samples.extend(replay.positions.get(&Cursor::Subscription(name)).map(|first| (time, *first)));
            }
        }
    }
    replay
}

impl<'a> Replay<'a> {
    fn read_until(&mut self, next: u64) {
        for key in &self.active {
            let (Some(&cursor), Some(reading)) = (self.cursors.get(key), self.readings.get_mut(key)) else { continue };
            let position = self.positions.entry(cursor).or_insert(next);
            append(&mut reading.processed, *position..next);
            *position = next.max(*position);
            if let Some(group) = group(&self.cloud.jobs[*key]) {
                self.positions.insert(group, next);
            }
        }
    }

    fn apply(&mut self, change: &'a Move, next: u64) {
        let position = |cursor| self.positions.get(&cursor).copied().unwrap_or(next);
        let (cursor, target) = match change {
            Move::Subscribe { subscription, from } => (Cursor::Subscription(subscription), number_at(*from)),
            Move::Snapshot { snapshot, subscription } => {
                (Cursor::Snapshot(snapshot), position(Cursor::Subscription(subscription)))
            }
            Move::SeekToSnapshot { subscription, snapshot } => {
                (Cursor::Subscription(subscription), position(Cursor::Snapshot(snapshot)))
            }
            Move::SeekToTime { subscription, time, retained_since } => {
                let cursor = Cursor::Subscription(subscription);
                // Earlier messages count as acknowledged, read or not. Later ones return only if they were retained.
                let oldest_available = retained_since.map_or(u64::MAX, number_at).min(position(cursor));
                (cursor, number_at(*time).min(next).max(oldest_available))
            }
        };
        self.positions.insert(cursor, target);
    }

    fn start(&mut self, job: &'a Job, time: Time) {
        let Some(source) = job.source() else { return };
        let cursor = self.cursors.get(&job.key).copied().unwrap_or_else(|| self.first_cursor(job, source, time));
        self.cursors.insert(job.key, cursor);
        if let Cursor::Subscription(name) = cursor {
            // A subscription that nobody created here has no backlog when it is first read.
            let position = self.positions.entry(cursor).or_insert(number_at(time));
            *position = number_at(time.before(self.cloud.pubsub.history.backlog_retention(name))).max(*position);
        }
        let is_deaf = job.metadata_table().is_some_and(|table| self.tables.get(&table) != Some(&cursor));
        if let Some(reading) = self.readings.get_mut(&job.key) {
            reading.is_deaf = is_deaf;
        }
        if !is_deaf {
            self.active.insert(job.key);
        }
    }

    /// A job that is cancelled or fails loses what it had read and not finished, which is its watermark's usual lag.
    fn stop(&mut self, job: &Job, time: Time) {
        let is_last = self.readings[&job.key].periods.last().is_some_and(|period| period.end == time);
        let is_abrupt = job.first_time_in(State::Cancelling).is_some() || job.state() == State::Failed;
        if is_last && is_abrupt && self.active.contains(&job.key) {
            let since = time.before(job.traits.watermark_lag_seconds).max(job.processing_since.unwrap_or(time));
            // Jobs that share a subscription share its records, though only one of them is credited with each.
            for key in self.active.iter().filter(|key| self.cursors.get(key) == self.cursors.get(&job.key)) {
                if let Some(reading) = self.readings.get_mut(key) {
                    reading.processed = without(&reading.processed, number_at(since)..number_at(time));
                }
            }
        }
        self.active.remove(&job.key);
    }

    fn first_cursor(&mut self, job: &'a Job, source: Source<'a>, time: Time) -> Cursor<'a> {
        if source.kind == SourceKind::PubsubSubscription {
            return Cursor::Subscription(source.name);
        }
        let ancestors = std::iter::successors(job.updated_job(), |old| self.cloud.jobs[*old].updated_job());
        let inherited =
            ancestors.take_while(|old| self.readings.contains_key(old)).find_map(|old| self.cursors.get(&old).copied());
        if let Some(cursor @ Cursor::Own(_)) = inherited {
            return cursor;
        }
        let (cursor, next) = (Cursor::Own(job.key), number_at(time));
        let start = match source.kind {
            SourceKind::PubsubSubscription | SourceKind::PubsubTopic => next,
            SourceKind::Kafka | SourceKind::KafkaCommitted => {
                let reset = if job.parameter("kafkaReadOffset") == Some("earliest") { self.earliest } else { next };
                group(job).and_then(|group| self.positions.get(&group).copied()).unwrap_or(reset)
            }
            SourceKind::SpannerChangeStream => {
                number_at(job.parameter("startTimestamp").and_then(Time::parse).unwrap_or(job.created))
            }
        };
        self.positions.insert(cursor, start);
        if let Some(table) = job.metadata_table() {
            self.tables.entry(table).or_insert(cursor);
        }
        cursor
    }
}

fn group(job: &Job) -> Option<Cursor<'_>> {
    let commits = job.source()?.kind == SourceKind::KafkaCommitted;
    commits.then(|| Cursor::Group(job.parameter("consumerGroupId").unwrap_or_default()))
}
