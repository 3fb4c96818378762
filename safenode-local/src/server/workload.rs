//! Keeps large requests from taking the memory and the time that other clients need.
//!
//! A request that cannot be afforded gets a 429, which blocks the call. A timeout or a crash would
//! be an outage, and under fail-open the call would run.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A body up to this size is always read, and is judged on the spot.
pub(super) const SMALL_BODY: usize = 16 << 10;
/// How much memory the larger bodies may take together.
const LARGE_BODY_MEMORY: usize = 256 << 20;
/// How long a large request waits for its turn. Clients give up after 2 s by default.
const MAX_WAIT: Duration = Duration::from_millis(500);

pub(super) struct Workload {
    memory: Arc<Semaphore>,
    threads: Arc<Semaphore>,
}

impl Workload {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self {
            memory: Arc::new(Semaphore::new(LARGE_BODY_MEMORY)),
            threads: Arc::new(Semaphore::new(cores)),
        }
    }

    /// Reserves memory for a body of up to `bytes`, if there is any left.
    pub fn reserve_memory(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        let counted = if bytes > SMALL_BODY { bytes } else { 0 };
        let counted = u32::try_from(counted).ok()?;
        Arc::clone(&self.memory)
            .try_acquire_many_owned(counted)
            .ok()
    }

    /// Runs `work` off the threads that answer other requests, unless its turn takes too long.
    pub async fn run_aside<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        let turn = Arc::clone(&self.threads).acquire_owned();
        let turn = tokio::time::timeout(MAX_WAIT, turn).await.ok()?.ok()?;
        let runtime = tokio::runtime::Handle::current();
        let task = tokio::task::spawn_blocking(move || {
            // The turn lasts as long as the work, even if the client has gone.
            let _turn = turn;
            runtime.block_on(work)
        });
        task.await.ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_body_fits_when_large_ones_have_taken_all_the_memory() {
        let workload = Workload::new();
        let all = workload.reserve_memory(LARGE_BODY_MEMORY);
        assert!(all.is_some());
        assert!(workload.reserve_memory(SMALL_BODY + 1).is_none());
        assert!(workload.reserve_memory(SMALL_BODY).is_some());
        drop(all);
        assert!(workload.reserve_memory(SMALL_BODY + 1).is_some());
    }
}
