//! A region's active jobs, read once for all the resources that ask.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::prefetch::Demand;
use super::ttl::{FOREVER, ONE_PLAN, TtlCache};
use crate::google::{self, Google, Job, JobFilter, Location};
use crate::pipeline::state::ownership::owner_of;
use crate::rollout::read::jobs;

pub const PARALLEL_READS: usize = 32;

/// Job ids, by name or by owner.
type Index = Arc<BTreeMap<String, Vec<String>>>;
type Summaries = TtlCache<(Location, String), google::Result<Option<Arc<Job>>>>;

pub struct Regions {
    google: Google,
    stop: CancellationToken,
    names: TtlCache<Location, google::Result<Index>>,
    owners: TtlCache<Location, google::Result<Index>>,
    queued: TtlCache<Location, google::Result<Index>>,
    summaries: Arc<Summaries>,
    demand: Demand,
    real_regions: TtlCache<Location, Option<String>>,
}

fn index(entries: impl IntoIterator<Item = (String, String)>) -> Index {
    let mut index = BTreeMap::<_, Vec<_>>::new();
    entries.into_iter().for_each(|(key, id)| index.entry(key).or_default().push(id));
    Arc::new(index)
}

async fn summary(google: &Google, all: &Summaries, location: &Location, id: &str) -> google::Result<Option<Arc<Job>>> {
    let fetch = async { Ok(jobs::find(google, location, id).await?.map(Arc::new)) };
    all.get((location.clone(), id.to_owned()), ONE_PLAN, fetch).await
}

impl Regions {
    pub fn new(google: Google, stop: CancellationToken) -> Self {
        let (names, owners, queued, summaries, demand, real_regions) = Default::default();
        Self { google, stop, names, owners, queued, summaries, demand, real_regions }
    }

    async fn active_by_name(&self, location: &Location) -> google::Result<Index> {
        let fetch = async {
            let jobs = self.google.list_jobs(location, JobFilter::Active, None).await?;
            Ok(index(jobs.into_iter().map(|job| (job.name, job.id))))
        };
        self.names.get(location.clone(), ONE_PLAN, fetch).await.inspect_err(|_| self.names.forget(location))
    }

    /// The ids of the active jobs that have one of `names`, as of this plan.
    pub async fn namesakes(&self, location: &Location, names: &[String]) -> google::Result<Vec<String>> {
        let by_name = self.active_by_name(location).await?;
        self.read_ahead(location, self.demand.next_round(location, &by_name));
        Ok(names.iter().filter_map(|name| by_name.get(name)).flatten().cloned().collect())
    }

    /// The same for queued jobs, which a region's own list may leave out.
    pub async fn queued(&self, location: &Location, names: &[String]) -> google::Result<Vec<String>> {
        let fetch =
            async { Ok(index(self.google.queued_jobs(location).await?.into_iter().map(|job| (job.name, job.id)))) };
        let by_name =
            self.queued.get(location.clone(), ONE_PLAN, fetch).await.inspect_err(|_| self.forget_queued(location))?;
        Ok(names.iter().filter_map(|name| by_name.get(name)).flatten().cloned().collect())
    }

    pub fn forget_queued(&self, location: &Location) {
        self.queued.forget(location);
    }

    /// Drops what an apply has made stale: the region's list, and the jobs `ids`.
    pub fn forget<'a>(&self, location: &Location, ids: impl IntoIterator<Item = &'a String>) {
        self.names.forget(location);
        ids.into_iter().for_each(|id| self.summaries.forget(&(location.clone(), id.clone())));
    }

    /// The job's default view, as of this plan.
    pub async fn job(&self, location: &Location, id: &str) -> google::Result<Option<Job>> {
        self.demand.note(location, id);
        Ok(summary(&self.google, &self.summaries, location, id).await?.map(Arc::unwrap_or_clone))
    }

    /// Reads jobs in the background, for resources whose turn has not come. It gives up at the first error.
    fn read_ahead(&self, location: &Location, ids: Vec<String>) {
        if ids.is_empty() {
            return;
        }
        let (google, all, location) = (self.google.clone(), self.summaries.clone(), location.clone());
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(async move {
            let (google, all, location) = (&google, &all, &location);
            let read = |id: String| async move {
                summary(google, all, location, &id).await.map(drop).map_err(|_| all.forget(&(location.clone(), id)))
            };
            stream::iter(ids).map(Ok).try_for_each_concurrent(PARALLEL_READS, read).await
        }));
    }

    /// The ids of the jobs that a killed run may have left, under any name. Those are older than this process, so
    /// one look serves it for good. A list has no labels, so each active job is read.
    pub async fn jobs_of_owner(&self, location: &Location, owner: &str) -> google::Result<Vec<String>> {
        let fetch = async {
            let ids: Vec<String> = self.active_by_name(location).await?.values().flatten().cloned().collect();
            let owned = async |id: String| {
                let job = summary(&self.google, &self.summaries, location, &id).await?;
                Ok::<_, google::Error>(job.and_then(|job| owner_of(&jobs::seen(&job))).map(|owner| (owner, id)))
            };
            let owned: Vec<_> = stream::iter(ids).map(owned).buffer_unordered(PARALLEL_READS).try_collect().await?;
            Ok(index(owned.into_iter().flatten()))
        };
        let by_owner = self.owners.get(location.clone(), FOREVER, fetch).await;
        let by_owner = by_owner.inspect_err(|_| self.owners.forget(location))?;
        Ok(by_owner.get(owner).cloned().unwrap_or_default())
    }

    /// Makes the next look under other names a new one, unless the last is recent.
    pub fn outdate_owners(&self, location: &Location) {
        self.owners.forget_older(location, ONE_PLAN);
    }

    /// The region whose jobs the service lists under `location`, if there is any job to tell by.
    pub async fn real_region(&self, location: &Location) -> Option<String> {
        let fetch = async { self.google.any_job(location).await.ok()??.location };
        self.real_regions.get(location.clone(), FOREVER, fetch).await
    }
}
