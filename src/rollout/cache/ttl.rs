//! Answers that many resources need at once, fetched once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::time::Instant;

/// How long an answer serves other resources of the same plan. An apply's decisions never rest on a shared answer.
pub const ONE_PLAN: Duration = Duration::from_secs(10);
pub const FOREVER: Duration = Duration::MAX;

type Slot<V> = Arc<OnceCell<(Instant, V)>>;

pub struct TtlCache<K, V>(Mutex<HashMap<K, Slot<V>>>);

impl<K, V> Default for TtlCache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> TtlCache<K, V> {
    /// Joins a fetch that is under way, or takes an answer no older than `max_age`, or else runs `fetch`.
    pub async fn get(&self, key: K, max_age: Duration, fetch: impl Future<Output = V>) -> V {
        self.forget_older(&key, max_age);
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let fetch = async || {
            let value = fetch.await;
            (Instant::now(), value)
        };
        slot.get_or_init(fetch).await.1.clone()
    }

    pub fn forget_older(&self, key: &K, max_age: Duration) {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if slots.get(key).and_then(|slot| slot.get()).is_some_and(|(fetched, _)| fetched.elapsed() > max_age) {
            slots.remove(key);
        }
    }

    pub fn forget(&self, key: &K) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(key);
    }
}
