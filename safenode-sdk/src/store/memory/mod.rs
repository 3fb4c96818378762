//! The store that lives in this process.

mod book;
mod clock;
mod entry;
mod recent;
mod shelves;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use self::book::Book;
use self::clock::Clock;
use self::recent::Recent;
use self::shelves::Shelves;
use super::count::{GRACE, Micros, micros};
use super::{
    Amount, Commit, Committed, DEFAULT_IDLE_TIME, Documents, LimitUse, Query, Selection, Snapshot,
    Store, StoreError,
};

const DEFAULT_MAX_BYTES: usize = 256 << 20;

/// How often idle runs and old counts are looked for: as a rule, and while there is no room.
const SWEEP_PAUSE: Duration = Duration::from_secs(60 * 60);
const SWEEP_PAUSE_WHEN_FULL: Duration = Duration::from_secs(1);

/// A [`Store`] in this process's memory. It is exact under concurrent calls, and is gone after a
/// restart. Clones are the same store.
///
/// A run is forgotten when it is [ended](crate::Gate::end_run), or has been idle for 7 days. A full
/// store refuses new runs; it never forgets a live one, which would reset that run's ceilings.
/// A key is forgotten 32 days after it has left its limit's window, or sooner if room is needed.
///
/// ```
/// use std::time::Duration;
///
/// use safenode_sdk::store::MemoryStore;
///
/// let store = MemoryStore::new().idle_time(Duration::from_secs(3600)).max_bytes(32 << 20);
/// ```
#[derive(Clone)]
pub struct MemoryStore(Arc<Mutex<State>>);

struct State {
    enforced: Book,
    observed: Book,
    shelves: Shelves,
    idle_time: Micros,
    max_bytes: usize,
    clock: Clock,
    last_sweep: Micros,
    recent: Recent,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(State {
            enforced: Book::default(),
            observed: Book::default(),
            shelves: Shelves::default(),
            idle_time: micros(DEFAULT_IDLE_TIME),
            max_bytes: DEFAULT_MAX_BYTES,
            clock: Clock::new(),
            last_sweep: 0,
            recent: Recent::default(),
        })))
    }

    /// How long a run may go without a call before it ends. 7 days by default.
    #[must_use]
    pub fn idle_time(self, idle_time: Duration) -> Self {
        self.state().idle_time = micros(idle_time);
        self
    }

    /// Roughly how much memory the store may take. 256 MiB by default, which is room for some
    /// 300,000 runs. Gates in observe mode have as much again, and so have approvals.
    #[must_use]
    pub fn max_bytes(self, max_bytes: usize) -> Self {
        self.state().max_bytes = max_bytes;
        self
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl Store for MemoryStore {
    async fn read(&self, query: &Query<'_>) -> Result<Snapshot, StoreError> {
        let mut state = self.state();
        let now = state.clock.now();
        Ok(state.open(query.observed, query.run, now).read(query, now))
    }

    async fn commit(&self, commit: &Commit) -> Result<Committed, StoreError> {
        self.state().commit(commit)
    }

    async fn end_run(&self, run: &str) -> Result<(), StoreError> {
        let mut state = self.state();
        state.enforced.remove_run(run);
        state.observed.remove_run(run);
        Ok(())
    }

    async fn usage(&self) -> Result<Vec<LimitUse>, StoreError> {
        let mut state = self.state();
        let now = state.clock.now();
        state.sweep(GRACE, now);
        let mut uses = state.enforced.usage(now);
        for mut limit_use in state.observed.usage(now) {
            limit_use.observed = true;
            uses.push(limit_use);
        }
        uses.retain(|limit_use| limit_use.used > Amount::ZERO);
        Ok(uses)
    }

    async fn documents(&self, selection: &Selection) -> Result<Documents, StoreError> {
        let mut state = self.state();
        let now = state.clock.now();
        Ok(Documents {
            now: jiff::Timestamp::from_microsecond(now).map_err(StoreError::new)?,
            found: state.shelves.select(selection, now),
        })
    }
}

impl State {
    fn book(&mut self, observed: bool) -> &mut Book {
        if observed {
            &mut self.observed
        } else {
            &mut self.enforced
        }
    }

    /// The book for this mode, in which `run` is now either fresh or gone.
    fn open(&mut self, observed: bool, run: Option<&str>, now: Micros) -> &mut Book {
        let idle_time = self.idle_time;
        let book = self.book(observed);
        if let Some(id) = run {
            book.touch(id, idle_time, now);
        }
        book
    }

    fn commit(&mut self, commit: &Commit) -> Result<Committed, StoreError> {
        let now = self.clock.now();
        let is_repeat = self.recent.contains(commit.id);
        let book = self.open(commit.observed, commit.run.as_deref(), now);
        if is_repeat {
            return Ok(book.done(commit, now));
        }
        if let Some(taken) = commit.gives_back {
            if let Some(taken_at) = self.recent.claim(taken) {
                self.book(commit.observed).give_back(commit, taken_at);
            }
        } else {
            if let Some(refusal) = book.refusal(commit, now) {
                return Ok(refusal);
            }
            if !self.shelves.are_as_expected(&commit.writes, now) {
                return Ok(Committed::Conflict);
            }
            self.make_room(commit, now)?;
            self.shelves.apply(&commit.writes, commit.id, now);
            self.book(commit.observed).apply(commit, now);
            self.recent.remember(commit.id, now);
        }
        Ok(self.book(commit.observed).done(commit, now))
    }

    fn has_room(&mut self, commit: &Commit) -> bool {
        let max_bytes = self.max_bytes;
        self.shelves.have_room(&commit.writes, max_bytes)
            && self.book(commit.observed).has_room(commit, max_bytes)
    }

    fn make_room(&mut self, commit: &Commit, now: Micros) -> Result<(), StoreError> {
        let has_room = self.has_room(commit);
        let since_sweep = now - self.last_sweep;
        if has_room && since_sweep >= micros(SWEEP_PAUSE) {
            self.sweep(GRACE, now);
        } else if !has_room && since_sweep >= micros(SWEEP_PAUSE_WHEN_FULL) {
            self.sweep(Duration::ZERO, now);
        }
        if has_room || self.has_room(commit) {
            return Ok(());
        }
        Err(StoreError::new(
            "the memory store is full; end runs when they are over, or give it a shorter \
             `idle_time` or more `max_bytes`",
        ))
    }

    /// Removes idle runs, and the counts that have been outside their windows for `grace`.
    fn sweep(&mut self, grace: Duration, now: Micros) {
        self.last_sweep = now;
        self.shelves.remove_expired(now);
        for book in [&mut self.enforced, &mut self.observed] {
            book.remove_idle_runs(self.idle_time, now);
            book.remove_old_counts(now - micros(grace));
        }
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = self.state();
        f.debug_struct("MemoryStore")
            .field("runs", &state.enforced.run_count())
            .field("bytes", &state.enforced.bytes())
            .finish_non_exhaustive()
    }
}
