//! Bounds what one client has open at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

const MOST_REQUESTS: usize = 256;
const MOST_BYTES: usize = 128 << 20;
/// A message up to this size is not counted, so that an answer or a cancellation always fits.
const SMALL_MESSAGE: usize = 64 << 10;
/// How long to wait for room. It is short because a client's next message may be what makes room.
const TO_WAIT: Duration = Duration::from_secs(1);

pub(super) const FULL: &str = "too many requests are open";

/// Gives its room back when it is dropped.
pub(super) type Place = OwnedSemaphorePermit;

pub(super) struct Room {
    requests: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
}

impl Room {
    pub fn new() -> Self {
        Self {
            requests: Arc::new(Semaphore::new(MOST_REQUESTS)),
            bytes: Arc::new(Semaphore::new(MOST_BYTES)),
        }
    }

    pub async fn for_requests(&self, count: usize) -> Option<Place> {
        take(&self.requests, count).await
    }

    pub async fn for_message(&self, len: usize) -> Option<Place> {
        take(&self.bytes, len.saturating_sub(SMALL_MESSAGE)).await
    }
}

async fn take(semaphore: &Arc<Semaphore>, amount: usize) -> Option<Place> {
    let taking = Arc::clone(semaphore).acquire_many_owned(amount.try_into().ok()?);
    timeout(TO_WAIT, taking).await.ok()?.ok()
}
