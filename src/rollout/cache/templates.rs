//! Templates and their hashes, read once for all the resources that name them.

use std::sync::Arc;
use std::time::Duration;

use super::ttl::{ONE_PLAN, TtlCache};
use crate::google::{self, Google};
use crate::pipeline::job::settings::TemplateKind;
use crate::rollout::read::templates::{self, Template};

/// A template only informs a plan, so an outage of Cloud Storage must not hold one up for long.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Templates {
    google: Google,
    hashes: TtlCache<String, Option<String>>,
    files: TtlCache<(TemplateKind, String), Option<google::Result<Arc<Template>>>>,
}

impl Templates {
    pub fn new(google: Google) -> Self {
        Self { google, hashes: TtlCache::default(), files: TtlCache::default() }
    }

    /// `None` if it cannot be read.
    pub async fn hash(&self, path: &str) -> Option<String> {
        self.hashes.get(path.to_owned(), ONE_PLAN, self.fresh_hash(path)).await
    }

    pub async fn fresh_hash(&self, path: &str) -> Option<String> {
        tokio::time::timeout(PATIENCE, templates::hash(&self.google, path)).await.ok()?.ok()?
    }

    /// Cloud Storage tells the time to the millisecond.
    pub async fn hash_if_written_by(&self, path: &str, time: jiff::Timestamp) -> Option<String> {
        let object = tokio::time::timeout(PATIENCE, self.google.object_info(path)).await.ok()?.ok()?;
        templates::hash_of(&object)
            .filter(|_| object.written.is_some_and(|written| written.as_millisecond() <= time.as_millisecond()))
    }

    /// `None` if Cloud Storage gave no answer in time.
    pub async fn fresh(&self, kind: TemplateKind, path: &str) -> Option<google::Result<Arc<Template>>> {
        Some(tokio::time::timeout(PATIENCE, templates::read(&self.google, kind, path)).await.ok()?.map(Arc::new))
    }

    pub async fn cached(&self, kind: TemplateKind, path: &str) -> Option<google::Result<Arc<Template>>> {
        self.files.get((kind, path.to_owned()), ONE_PLAN, self.fresh(kind, path)).await
    }
}
