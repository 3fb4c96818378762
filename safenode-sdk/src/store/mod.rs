//! Where a gate keeps counts and each run's history.
//!
//! A policy never writes. It puts [`Charge`]s and labels on its verdict, and the gate commits them
//! in one atomic step, just before it gives the permit. [`MemoryStore`] keeps them in this process,
//! and the crate `safenode-store` keeps them in SQLite or Postgres.

mod amount;
mod charge;
pub mod count;
mod document;
mod history;
mod ledger;
mod memory;
mod usage;
mod window;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use self::amount::Amount;
pub use self::charge::{Charge, Scope};
pub use self::document::{Document, Documents, Expect, Keys, Selection, Write};
pub use self::history::{History, Success};
pub(crate) use self::ledger::Ledger;
pub use self::memory::MemoryStore;
pub use self::usage::LimitUse;
pub use self::window::{Period, Window};
use crate::{Detail, Error, Id};

/// How long a run may go without a call before a store ends it, unless the store is told otherwise.
pub const DEFAULT_IDLE_TIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Keeps the counts of limits and the history of runs, for one gate or many.
///
/// Any error blocks the action. Fail-open never covers a store.
pub trait Store: Send + Sync + 'static {
    /// What the store holds now. Nothing is set aside by reading.
    fn read(&self, query: &Query<'_>) -> impl Future<Output = Result<Snapshot, StoreError>> + Send;

    /// Makes all of the commit's changes, or none. A commit whose id was seen before changes
    /// nothing again, so that it can be repeated after a lost connection.
    fn commit(&self, commit: &Commit)
    -> impl Future<Output = Result<Committed, StoreError>> + Send;

    /// Forgets a run's history and its counts, those of observe mode included.
    fn end_run(&self, run: &str) -> impl Future<Output = Result<(), StoreError>> + Send;

    /// Every count that has something used within its window, in no particular order. A store that
    /// does not implement this gives an error.
    fn usage(&self) -> impl Future<Output = Result<Vec<LimitUse>, StoreError>> + Send {
        std::future::ready(Err(StoreError::new("it cannot list its counts")))
    }

    /// The selected documents that have not expired, in the order of their keys' bytes. A store
    /// that does not implement this gives an error, and must then refuse any commit with
    /// [`writes`](Commit::writes).
    fn documents(
        &self,
        selection: &Selection,
    ) -> impl Future<Output = Result<Documents, StoreError>> + Send {
        let _ = selection;
        std::future::ready(Err(StoreError::new("it keeps no documents")))
    }
}

/// What a gate wants to know from a [`Store`].
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Query<'a> {
    /// Whether the gate is in observe mode, whose counts and history are kept apart.
    pub observed: bool,
    /// The run whose history is wanted, and whose count a [`Scope::Run`] charge means.
    pub run: Option<&'a str>,
    /// The charges whose counts are wanted.
    pub charges: &'a [Charge],
}

/// A [`Store`]'s answer to a [`Query`].
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The run's history, which is empty for a run that the store does not know.
    pub history: Arc<History>,
    /// How much is used of each charge's count, in the query's order.
    pub used: Vec<Amount>,
    /// For each charge that does not fit, how long until it will. `None` for one that fits, and for
    /// one that waiting does not help.
    pub room_in: Vec<Option<Duration>>,
}

/// Changes that a [`Store`] makes together or not at all.
#[derive(Clone)]
#[non_exhaustive]
pub struct Commit {
    /// Its own id.
    pub id: Id,
    /// Whether the gate is in observe mode, whose counts and history are kept apart.
    pub observed: bool,
    /// The run that the labels, the success and any [`Scope::Run`] charge belong to.
    pub run: Option<Arc<str>>,
    /// The [version](History::version) that the run's history had when the action was judged. If it
    /// has another now, nothing is changed.
    pub history_version: Option<u64>,
    /// The amounts to take. If one does not fit, nothing is changed.
    pub charges: Vec<Charge>,
    /// The labels to add to the run.
    pub labels: Vec<String>,
    /// A success to add to the run.
    pub success: Option<Success>,
    /// The documents to write. If one is not as it expects, nothing is changed.
    pub writes: Vec<Write>,
    /// If set, the charges are those that this earlier commit took, and they are given back,
    /// once. Nothing is given back for a commit that the store does not remember.
    pub gives_back: Option<Id>,
}

impl Commit {
    /// A commit that changes nothing yet.
    pub fn new(run: Option<Arc<str>>) -> Self {
        Self {
            id: Id::unique_among_clones(),
            observed: false,
            run,
            history_version: None,
            charges: Vec::new(),
            labels: Vec::new(),
            success: None,
            writes: Vec::new(),
            gives_back: None,
        }
    }

    /// What the charges before the one at `index` add to the same count.
    pub fn pending_before(&self, index: usize) -> Amount {
        let mut pending = Amount::ZERO;
        let Some(charge) = self.charges.get(index) else {
            return pending;
        };
        for earlier in self.charges.iter().take(index) {
            if earlier.limit() == charge.limit() && earlier.scope() == charge.scope() {
                pending = pending.plus(earlier.amount());
            }
        }
        pending
    }
}

/// What came of a [`Commit`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Committed {
    /// Every change was made.
    Done {
        /// How much is now used of each charge's count, in the commit's order.
        used: Vec<Amount>,
    },
    /// A charge does not fit, so nothing was changed.
    OverLimit {
        /// Its place among the commit's charges.
        charge: usize,
        /// How much is used of its count.
        used: Amount,
        /// How long until it will fit, or `None` if waiting does not help.
        room_in: Option<Duration>,
    },
    /// The run's history is not the one that was judged, so nothing was changed.
    HistoryChanged,
    /// A document is not as its [`Write`] expects, so nothing was changed.
    Conflict,
}

/// Why a [`Store`] gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(Detail);

impl StoreError {
    /// Keeps `message` without any secret that it quotes.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Detail::new(message))
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Store(error.0)
    }
}

impl<S: Store> Store for Arc<S> {
    fn read(&self, query: &Query<'_>) -> impl Future<Output = Result<Snapshot, StoreError>> + Send {
        S::read(self, query)
    }

    fn commit(
        &self,
        commit: &Commit,
    ) -> impl Future<Output = Result<Committed, StoreError>> + Send {
        S::commit(self, commit)
    }

    fn end_run(&self, run: &str) -> impl Future<Output = Result<(), StoreError>> + Send {
        S::end_run(self, run)
    }

    fn usage(&self) -> impl Future<Output = Result<Vec<LimitUse>, StoreError>> + Send {
        S::usage(self)
    }

    fn documents(
        &self,
        selection: &Selection,
    ) -> impl Future<Output = Result<Documents, StoreError>> + Send {
        S::documents(self, selection)
    }
}

// The run's id is left out of both, since it may be a person's address.
impl fmt::Debug for Query<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query")
            .field("charges", &self.charges)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Commit")
            .field("id", &self.id)
            .field("charges", &self.charges)
            .field("labels", &self.labels)
            .finish_non_exhaustive()
    }
}
