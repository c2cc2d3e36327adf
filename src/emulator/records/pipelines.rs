//! Which jobs make up one pipeline.

use std::collections::{BTreeMap, HashMap};

use crate::emulator::cloud::Cloud;
use crate::emulator::dataflow::{Job, Key, SourceKind};

/// The two sides of a blue-green release share a pipeline.
pub fn base_name(name: &str) -> &str {
    name.strip_suffix("-green").or(name.strip_suffix("-blue")).unwrap_or(name)
}

#[derive(PartialEq, Eq, Hash)]
enum Bond<'a> {
    Name { project: &'a str, name: &'a str },
    Subscription(&'a str),
}

/// Jobs belong together if they share a name or a subscription, or if one was launched to replace the other.
/// Pipelines, and the jobs of each, come oldest first.
pub fn all(cloud: &Cloud) -> Vec<Vec<&Job>> {
    let mut elders: Vec<Key> = cloud.jobs.all().map(|job| job.key).collect();
    let eldest = |elders: &[Key], mut key: Key| {
        while elders[key] != key {
            key = elders[key];
        }
        key
    };
    let mut first_with = HashMap::new();
    for job in cloud.jobs.all() {
        let name = Bond::Name { project: &job.project, name: base_name(&job.launch.name) };
        let subscription = job.source().filter(|source| source.kind == SourceKind::PubsubSubscription);
        let bonds = [name].into_iter().chain(subscription.map(|source| Bond::Subscription(source.name)));
        for relative in bonds.map(|bond| *first_with.entry(bond).or_insert(job.key)).chain(job.role.target()) {
            let (ours, theirs) = (eldest(&elders, job.key), eldest(&elders, relative));
            elders[ours.max(theirs)] = ours.min(theirs);
        }
    }
    let mut pipelines: BTreeMap<Key, Vec<&Job>> = BTreeMap::new();
    for job in cloud.jobs.all() {
        pipelines.entry(eldest(&elders, job.key)).or_default().push(job);
    }
    pipelines.into_values().collect()
}
