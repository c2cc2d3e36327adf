//! The records that a pipeline lost or repeated. No record is stored: all is worked out from history when asked for.

mod pipelines;
mod ranges;
mod replay;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde::Serialize;

use super::cloud::Cloud;
use super::dataflow::{Job, Key, SourceKind};
use super::{Emulator, Time};
use ranges::{Ranges, count, lost_and_repeated, number_at};
use replay::{Reading, first_unread, replay};

/// What became of a pipeline's records, from its first read to its latest. A stream gets one record a second.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Records {
    /// The name of the pipeline's first job.
    pub pipeline: String,
    pub jobs: Vec<String>,
    /// What the latest job to start work reads.
    pub source: SourceKind,
    /// Counts a record each time that it was processed.
    pub processed: u64,
    pub lost: u64,
    pub repeated: u64,
    /// The longest of `pauses`.
    pub longest_pause_seconds: u64,
    /// Each time that no job read. The last may still go on, if the pipeline has a job that has not ended.
    pub pauses: Vec<Range<Time>>,
    /// A record's number is the Unix second of its publication.
    pub lost_ranges: Ranges,
    pub repeated_ranges: Ranges,
}

impl Emulator {
    /// One entry for each pipeline that has begun to read a source of a known kind, oldest first.
    pub fn records(&self) -> Vec<Records> {
        self.cloud().records()
    }

    /// Takes the pipelines that have a job with any of these names as one.
    pub fn records_of(&self, names: &[&str]) -> Option<Records> {
        let cloud = self.cloud();
        let is_named = |job: &&Job| {
            names.iter().any(|name| [&job.launch.name, pipelines::base_name(&job.launch.name)].contains(name))
        };
        let chosen = pipelines::all(&cloud).into_iter().filter(|jobs| jobs.iter().any(is_named));
        let mut jobs: Vec<&Job> = chosen.flatten().collect();
        jobs.sort_by_key(|job| job.key);
        cloud.account_for(&jobs, &cloud.readings())
    }
}

impl Cloud {
    pub fn records(&self) -> Vec<Records> {
        let readings = self.readings();
        pipelines::all(self).iter().filter_map(|jobs| self.account_for(jobs, &readings)).collect()
    }

    /// The age in seconds of the subscription's oldest unread record, at each of `times` at which that is known. Records
    /// flow in a topic from the first job that is known to read it, or if a subscription was made with a backlog.
    pub fn backlog_ages(&self, subscription: &str, times: &[Time]) -> Vec<(Time, u64)> {
        let history = &self.pubsub.history;
        let Some(topic) = history.topic_of(subscription) else { return Vec::new() };
        let jobs: Vec<&Job> = self.jobs.all().filter(|job| self.stream_of(job) == Some(topic)).collect();
        let first_read = jobs.iter().filter_map(|job| job.processing_since).min();
        let Some(flows_since) = first_read.into_iter().chain(history.stated_backlog_at(topic)).min() else {
            return Vec::new();
        };
        let times: Vec<Time> = times.iter().copied().filter(|time| *time >= flows_since).collect();
        let retention = history.backlog_retention(subscription) as u64;
        let age = |(time, first): (Time, u64)| (time, number_at(time).saturating_sub(first).min(retention));
        first_unread(self, topic, &jobs, subscription, &times).into_iter().map(age).collect()
    }

    /// A topic's subscriptions all carry the topic's records.
    fn stream_of<'a>(&'a self, job: &'a Job) -> Option<&'a str> {
        job.source().map(|source| self.pubsub.history.topic_of(source.name).unwrap_or(source.name))
    }

    fn by_stream<'a>(&'a self, jobs: impl Iterator<Item = &'a Job>) -> BTreeMap<&'a str, Vec<&'a Job>> {
        let mut streams: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (stream, job) in jobs.filter_map(|job| Some((self.stream_of(job)?, job))) {
            streams.entry(stream).or_default().push(job);
        }
        streams
    }

    /// Has only the jobs that have begun to read.
    fn readings(&self) -> HashMap<Key, Reading> {
        let readings =
            self.by_stream(self.jobs.all()).into_iter().flat_map(|(stream, jobs)| replay(self, stream, &jobs));
        readings.filter(|(_, reading)| !reading.periods.is_empty()).collect()
    }

    fn account_for(&self, jobs: &[&Job], readings: &HashMap<Key, Reading>) -> Option<Records> {
        let readers = || jobs.iter().copied().filter(|job| readings.contains_key(&job.key));
        let periods = |job: &Job| readings[&job.key].periods.iter().cloned();
        let all_periods: Vec<_> = readers().flat_map(periods).collect();

        let (mut processed, mut lost_ranges, mut repeated_ranges) = (0, Ranges::new(), Ranges::new());
        for readers in self.by_stream(readers()).values() {
            let own_periods = || readers.iter().copied().flat_map(periods);
            let (first, last) = (own_periods().map(|own| own.start).min()?, own_periods().map(|own| own.end).max()?);
            // When a pipeline moves to another stream, what reached this one until then is never read.
            let later = all_periods.iter().filter(|period| period.end > last);
            let given_up = later.map(|period| period.start.max(last)).min().unwrap_or(last);
            let ranges: Ranges = readers.iter().flat_map(|job| readings[&job.key].processed.clone()).collect();
            let (lost, repeated) = lost_and_repeated(&ranges, number_at(first)..number_at(given_up));
            processed += count(&ranges);
            lost_ranges.extend(lost);
            repeated_ranges.extend(repeated);
        }

        let working = readers().filter(|job| !readings[&job.key].is_deaf).flat_map(periods);
        let until_now = jobs.iter().any(|job| job.ended().is_none()).then_some(self.now..self.now);
        let pauses = gaps(working.chain(until_now).collect());
        Some(Records {
            pipeline: jobs.first()?.launch.name.clone(),
            jobs: jobs.iter().map(|job| job.id.clone()).collect(),
            source: readers().next_back()?.source()?.kind,
            processed,
            lost: count(&lost_ranges),
            repeated: count(&repeated_ranges),
            longest_pause_seconds: pauses
                .iter()
                .map(|pause| pause.end.seconds_since(pause.start).ceil() as u64)
                .max()
                .unwrap_or(0),
            pauses,
            lost_ranges,
            repeated_ranges,
        })
    }
}

fn gaps(mut periods: Vec<Range<Time>>) -> Vec<Range<Time>> {
    periods.sort_by_key(|period| period.start);
    let (mut gaps, mut covered_until) = (Vec::new(), None);
    for period in periods {
        gaps.extend(covered_until.map(|end| end..period.start).filter(|gap| !gap.is_empty()));
        covered_until = covered_until.max(Some(period.end));
    }
    gaps
}
