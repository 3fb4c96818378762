//! Reads what only the store knows: how full each limit is, and how many approvals wait.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use metrics::{describe_gauge, gauge};

use crate::Error;
use crate::approvals::Approvals;
use crate::store::{LimitUse, Store, StoreError};
use crate::wait::within;

const STORE_DEADLINE: Duration = Duration::from_secs(10);

const STORE_UP: &str = "safenode_store_up";
const LIMIT_USED: &str = "safenode_limit_used";
const LIMIT_FULLEST: &str = "safenode_limit_fullest_ratio";
const WAITING: &str = "safenode_approvals_waiting";
const LONGEST_WAIT: &str = "safenode_approvals_longest_wait_seconds";

/// Sets the gauges of limits and approvals from a store. They are the same for every replica, so
/// one sampler is enough. The [module](crate::metrics) has an example.
pub struct Sampler<S> {
    store: Arc<S>,
    approvals: Approvals,
    /// Every limit that has been seen, so that one whose window has emptied goes back to zero.
    limits: HashMap<String, Totals>,
}

/// Of all of one limit's keys. A key is no label, since it may be a user's id.
#[derive(Default)]
struct Totals {
    used: f64,
    fullest: f64,
}

impl<S: Store> Sampler<S> {
    /// How long [`run`](Self::run) waits between two samples.
    pub const INTERVAL: Duration = Duration::from_secs(15);

    /// A sampler that has read nothing yet.
    pub fn new(store: S) -> Self {
        describe_gauge!(STORE_UP, "Whether the store answered the last sample.");
        describe_gauge!(LIMIT_USED, "What a limit has used, summed over its keys.");
        describe_gauge!(
            LIMIT_FULLEST,
            "The share of a limit's max that its fullest key has used."
        );
        describe_gauge!(WAITING, "Requests that wait for a person.");
        describe_gauge!(LONGEST_WAIT, "How long the oldest of those has waited.");
        let store = Arc::new(store);
        Self {
            approvals: Approvals::new(Arc::clone(&store)),
            store,
            limits: HashMap::new(),
        }
    }

    /// Samples now, and then every 15 seconds. It never ends, so spawn it.
    pub async fn run(mut self) {
        loop {
            if let Err(error) = self.sample().await {
                tracing::warn!(%error, "the store's metrics were not read");
            }
            tokio::time::sleep(Self::INTERVAL).await;
        }
    }

    /// Sets the gauges once. It reads every key of every limit.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer. The other gauges then keep their values.
    pub async fn sample(&mut self) -> Result<(), Error> {
        let result = self.read_store().await;
        gauge!(STORE_UP).set(u8::from(result.is_ok()));
        result
    }

    async fn read_store(&mut self) -> Result<(), Error> {
        let usage = within(STORE_DEADLINE, Box::pin(self.store.usage())).await;
        let usage =
            usage.ok_or_else(|| StoreError::new("it did not list its counts in time"))??;
        self.set_limits(usage);

        let waiting = self.approvals.summaries().await?;
        // A request that another version listed has no time.
        let times = waiting.iter().map(|request| request.created);
        let oldest = times.filter(|time| *time != Timestamp::default()).min();
        let wait = oldest.map(|created| Timestamp::now().duration_since(created));
        gauge!(WAITING).set(waiting.len() as f64);
        gauge!(LONGEST_WAIT).set(wait.unwrap_or_default().as_secs_f64());
        Ok(())
    }

    fn set_limits(&mut self, usage: Vec<LimitUse>) {
        for totals in self.limits.values_mut() {
            *totals = Totals::default();
        }
        for count in usage.into_iter().filter(|count| !count.observed) {
            let used = count.used.to_f64();
            let totals = self.limits.entry(count.limit).or_default();
            totals.used += used;
            if let Some(max) = count.max {
                totals.fullest = totals.fullest.max(used / max.to_f64());
            }
        }
        for (limit, totals) in &self.limits {
            gauge!(LIMIT_USED, "limit" => limit.clone()).set(totals.used);
            gauge!(LIMIT_FULLEST, "limit" => limit.clone()).set(totals.fullest);
        }
    }
}

impl<S> fmt::Debug for Sampler<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sampler").finish_non_exhaustive()
    }
}
