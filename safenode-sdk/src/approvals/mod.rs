//! A queue of approvals in the store, so that a person can decide hours later and from anywhere.
//!
//! A gate with a [`Queue`] turns each review into a [`Request`], and blocks the call as
//! [pending](crate::Cause::Pending). To resume, make the same call again, from any process.
//!
//! ```
//! use safenode_sdk::approvals::Queue;
//! use safenode_sdk::store::MemoryStore;
//! use safenode_sdk::{Action, Gate, Verdict};
//!
//! # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
//! let gate = Gate::builder(|_: &Action| Verdict::review("Refunds need a person."))
//!     .store(MemoryStore::new())
//!     .queue(Queue::new())
//!     .build();
//! let refund = Action::new("issue_refund");
//!
//! let pending = gate.check(&refund).await.unwrap_err();
//! let id = pending.approval_id().unwrap();
//! gate.approvals().approve(id, "ana").await.unwrap();
//!
//! assert_eq!(gate.check(&refund).await.unwrap().approved_by(), ["ana"]);
//! assert!(gate.check(&refund).await.is_err());
//! # });
//! ```

mod asker;
mod decide;
mod events;
mod queue;
mod quorum;
mod request;
mod revoke;
mod shelves;
mod tokens;
#[cfg(feature = "webhook")]
pub mod webhook;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use self::decide::DecideError;
pub use self::events::{Event, EventKind, Events};
pub use self::queue::Queue;
pub(crate) use self::queue::{Asking, Lookup, Standing};
pub use self::quorum::Quorum;
pub(crate) use self::quorum::{is_same_person, recorded_name};
pub use self::request::{Rejection, Request, State, Summary, Vote};
pub(crate) use self::shelves::try_write;
use crate::Error;
use crate::store::{Ledger, Store};

/// How often the store is asked by those who wait.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The requests in one store: to show them, decide them and wait for them. Cheap to clone.
///
/// Whoever holds one can approve under any name, so keep it, and the store, out of an agent's
/// reach.
#[derive(Clone)]
pub struct Approvals {
    ledger: Arc<Ledger>,
}

impl Approvals {
    /// The requests in `store`. A gate gives its own with [`approvals`](crate::Gate::approvals).
    pub fn new(store: impl Store) -> Self {
        Self::of(Ledger::new(store))
    }

    pub(crate) fn of(ledger: Arc<Ledger>) -> Self {
        Self { ledger }
    }

    /// The requests that wait for a person, from the oldest. This reads all of their arguments, so
    /// to poll or to show one page, start from [`summaries`](Self::summaries).
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn waiting(&self) -> Result<Vec<Request>, Error> {
        self.still_waiting(&self.summaries().await?).await
    }

    /// A summary of each request that waits, from the oldest. No arguments are read.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn summaries(&self) -> Result<Vec<Summary>, Error> {
        let waiting = shelves::waiting(&self.ledger).await?;
        Ok(waiting.into_iter().map(|listed| listed.summary).collect())
    }

    /// Those of these requests that still wait, in full, from the oldest. One that cannot be read
    /// is left out, with a `tracing` warning.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn still_waiting(&self, summaries: &[Summary]) -> Result<Vec<Request>, Error> {
        Ok(shelves::waiting_requests(&self.ledger, summaries).await?)
    }

    /// The request with this id. One is kept for 7 days after it expires.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn get(&self, id: &str) -> Result<Option<Request>, Error> {
        let stored = shelves::request(&self.ledger, id).await?;
        Ok(stored.map(|stored| stored.request))
    }

    /// Waits until the request is no longer waiting, or `limit` has passed, and gives it as it then
    /// is. Only the store is asked, never a policy.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store is not answering when the time is up.
    pub async fn wait(&self, id: &str, limit: Duration) -> Result<Option<Request>, Error> {
        let started = tokio::time::Instant::now();
        loop {
            let answer = self.get(id).await;
            let is_settled = match &answer {
                Ok(Some(request)) => request.state != State::Waiting,
                Ok(None) => true,
                Err(_) => false,
            };
            let left = limit.saturating_sub(started.elapsed());
            if is_settled || left.is_zero() {
                return answer;
            }
            tokio::time::sleep(left.min(POLL_INTERVAL)).await;
        }
    }
}

impl fmt::Debug for Approvals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Approvals").finish_non_exhaustive()
    }
}
