//! Holds all pollers together to a steady rate, however many rollouts run at once.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

/// 50 a second: a fifth of Dataflow's quota of 15,000 monitoring requests a minute.
const INTERVAL: Duration = Duration::from_millis(20);
const BURST: u32 = 10;

pub(super) struct Pacer {
    /// When the turns given so far would be over, had they been evenly spaced.
    busy_until: Mutex<Instant>,
}

impl Pacer {
    pub fn new() -> Self {
        Self { busy_until: Mutex::new(Instant::now()) }
    }

    pub async fn turn(&self) {
        // Sleeping with the lock makes a fair queue, in which a dropped waiter uses up no turn.
        let mut busy_until = self.busy_until.lock().await;
        let next = (*busy_until).max(Instant::now()) + INTERVAL;
        let wait = next.duration_since(Instant::now()).saturating_sub(INTERVAL * BURST);
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        *busy_until = next;
    }
}
