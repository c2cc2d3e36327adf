//! Tells when a plan has asked for so many of a region's jobs that it will probably ask for the rest.
//!
//! The CLI refreshes ten resources at a time, so a large plan would otherwise wait one round trip for every ten jobs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use tokio::time::Instant;

use super::ttl::ONE_PLAN;
use crate::google::Location;

/// The CLI's default parallelism. A smaller plan asks for all its jobs at once.
const FEWEST_ASKED: usize = 10;
/// Bounds what is wasted if the other jobs turn out to be someone else's.
const MOST_AHEAD_FOR_EACH_ASKED: usize = 8;

#[derive(Default)]
pub(super) struct Demand(Mutex<HashMap<Location, Region>>);

#[derive(Default)]
struct Region {
    asked: HashSet<String>,
    /// When jobs were last read ahead, and how many had been asked for by then.
    last_round: Option<(Instant, usize)>,
}

impl Demand {
    pub fn note(&self, location: &Location, id: &str) {
        self.with(location, |region| region.asked.insert(id.to_owned()));
    }

    /// The jobs to read ahead now, usually none. `active` has the region's job ids by name.
    pub fn next_round(&self, location: &Location, active: &BTreeMap<String, Vec<String>>) -> Vec<String> {
        self.with(location, |region| {
            let newly_asked = match region.last_round {
                None => region.asked.len(),
                Some((began, _)) if began.elapsed() <= ONE_PLAN => 0,
                // Prefetched jobs expire after 10 s, so a long plan fetches them again.
                Some((_, asked_then)) => region.asked.len() - asked_then,
            };
            let allowance = newly_asked * MOST_AHEAD_FOR_EACH_ASKED;
            if newly_asked < FEWEST_ASKED || active.len() > region.asked.len() + allowance {
                return Vec::new();
            }
            region.last_round = Some((Instant::now(), region.asked.len()));
            active.values().flatten().filter(|id| !region.asked.contains(*id)).take(allowance).cloned().collect()
        })
    }

    fn with<T>(&self, location: &Location, work: impl FnOnce(&mut Region) -> T) -> T {
        work(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(location.clone()).or_default())
    }
}
