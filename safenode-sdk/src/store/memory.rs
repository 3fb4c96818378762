//! The store that lives in this process.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use super::{
    Amount, Charge, Commit, Committed, History, Query, Scope, Snapshot, Store, StoreError,
};
use crate::Id;

const DEFAULT_IDLE_TIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const DEFAULT_MAX_BYTES: usize = 256 << 20;

/// Roughly what a run, and one count, label or success, take beside their texts.
const RUN_BYTES: usize = 320;
const ENTRY_BYTES: usize = 96;

/// How many of the latest commits are recognised when they are repeated.
const REMEMBERED_COMMITS: usize = 1024;

/// How often idle runs are looked for: as a matter of course, and while there is no room.
const SWEEP_PAUSE: Duration = Duration::from_secs(60 * 60);
const SWEEP_PAUSE_WHEN_FULL: Duration = Duration::from_secs(1);

/// A [`Store`] in this process's memory. It is exact under concurrent calls, and is gone after a
/// restart. Clones are the same store.
///
/// A run is forgotten when it is [ended](crate::Gate::end_run), or has been idle for 7 days. A full
/// store refuses new runs; it never forgets a live one, which would reset that run's ceilings.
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
    idle_time: Duration,
    max_bytes: usize,
    last_sweep: Instant,
    recent_ids: HashSet<Id>,
    recent_order: VecDeque<Id>,
}

/// All that is kept for one mode of the gate.
#[derive(Default)]
struct Book {
    runs: HashMap<Arc<str>, Run>,
    /// The counts that belong to no run, by limit.
    counts: HashMap<String, HashMap<Scope, Amount>>,
    bytes: usize,
}

struct Run {
    history: Arc<History>,
    /// By limit. A run has few.
    counts: Vec<(String, Amount)>,
    last_used: Instant,
    bytes: usize,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(State {
            enforced: Book::default(),
            observed: Book::default(),
            idle_time: DEFAULT_IDLE_TIME,
            max_bytes: DEFAULT_MAX_BYTES,
            last_sweep: Instant::now(),
            recent_ids: HashSet::new(),
            recent_order: VecDeque::new(),
        })))
    }

    /// How long a run may go without a call before it ends. 7 days by default.
    #[must_use]
    pub fn idle_time(self, idle_time: Duration) -> Self {
        self.state().idle_time = idle_time;
        self
    }

    /// Roughly how much memory the store may take. 256 MiB by default, which is room for some
    /// 350,000 runs. Gates in observe mode have as much again.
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
        let book = state.open(query.observed, query.run, Instant::now());
        let run = book.run(query.run);
        Ok(Snapshot {
            history: run.map(|run| Arc::clone(&run.history)).unwrap_or_default(),
            used: book.used_by_each(run, query.charges),
        })
    }

    async fn commit(&self, commit: &Commit) -> Result<Committed, StoreError> {
        self.state().commit(commit, Instant::now())
    }

    async fn end_run(&self, run: &str) -> Result<(), StoreError> {
        let mut state = self.state();
        state.enforced.remove_run(run);
        state.observed.remove_run(run);
        Ok(())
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
    fn open(&mut self, observed: bool, run: Option<&str>, now: Instant) -> &mut Book {
        let idle_time = self.idle_time;
        let book = self.book(observed);
        if let Some(id) = run
            && let Some(run) = book.runs.get_mut(id)
        {
            if now - run.last_used < idle_time {
                run.last_used = now;
            } else {
                book.remove_run(id);
            }
        }
        book
    }

    fn commit(&mut self, commit: &Commit, now: Instant) -> Result<Committed, StoreError> {
        let is_repeat = self.recent_ids.contains(&commit.id);
        let book = self.open(commit.observed, commit.run.as_deref(), now);
        if is_repeat {
            return Ok(book.done(commit));
        }
        if commit.gives_back.is_some() {
            book.give_back(commit);
        } else {
            if let Some(refusal) = book.refusal(commit) {
                return Ok(refusal);
            }
            self.make_room(commit, now)?;
            self.book(commit.observed).apply(commit, now);
        }
        self.remember(commit.id);
        Ok(self.book(commit.observed).done(commit))
    }

    fn make_room(&mut self, commit: &Commit, now: Instant) -> Result<(), StoreError> {
        let max_bytes = self.max_bytes;
        let has_room = self.book(commit.observed).has_room(commit, max_bytes);
        let pause = if has_room {
            SWEEP_PAUSE
        } else {
            SWEEP_PAUSE_WHEN_FULL
        };
        if now - self.last_sweep >= pause {
            self.last_sweep = now;
            self.enforced.remove_idle_runs(now, self.idle_time);
            self.observed.remove_idle_runs(now, self.idle_time);
        }
        if has_room || self.book(commit.observed).has_room(commit, max_bytes) {
            return Ok(());
        }
        Err(StoreError::new(
            "the memory store is full; end runs when they are over, or give it a shorter \
             `idle_time` or more `max_bytes`",
        ))
    }

    fn remember(&mut self, id: Id) {
        if self.recent_order.len() == REMEMBERED_COMMITS
            && let Some(oldest) = self.recent_order.pop_front()
        {
            self.recent_ids.remove(&oldest);
        }
        self.recent_order.push_back(id);
        self.recent_ids.insert(id);
    }
}

impl Book {
    fn run(&self, id: Option<&str>) -> Option<&Run> {
        self.runs.get(id?)
    }

    /// The charge's count, if it has been started.
    fn count(&self, run: Option<&Run>, charge: &Charge) -> Option<Amount> {
        if *charge.scope() == Scope::Run {
            let (_, used) = run?
                .counts
                .iter()
                .find(|(limit, _)| limit == charge.limit())?;
            return Some(*used);
        }
        self.counts
            .get(charge.limit())?
            .get(charge.scope())
            .copied()
    }

    fn count_mut(&mut self, run: Option<&str>, charge: &Charge) -> Option<&mut Amount> {
        if *charge.scope() == Scope::Run {
            let counts = &mut self.runs.get_mut(run?)?.counts;
            let (_, used) = counts
                .iter_mut()
                .find(|(limit, _)| limit == charge.limit())?;
            return Some(used);
        }
        self.counts.get_mut(charge.limit())?.get_mut(charge.scope())
    }

    fn used_by_each(&self, run: Option<&Run>, charges: &[Charge]) -> Vec<Amount> {
        let used = |charge| self.count(run, charge).unwrap_or_default();
        charges.iter().map(used).collect()
    }

    fn done(&self, commit: &Commit) -> Committed {
        let run = self.run(commit.run.as_deref());
        Committed::Done {
            used: self.used_by_each(run, &commit.charges),
        }
    }

    /// Why the commit cannot be made, if it cannot.
    fn refusal(&self, commit: &Commit) -> Option<Committed> {
        let run = self.run(commit.run.as_deref());
        let version = run.map_or(0, |run| run.history.version());
        if commit
            .history_version
            .is_some_and(|judged| judged != version)
        {
            return Some(Committed::HistoryChanged);
        }
        for (index, charge) in commit.charges.iter().enumerate() {
            let mut used = self.count(run, charge).unwrap_or_default();
            for earlier in commit.charges.iter().take(index) {
                if earlier.limit() == charge.limit() && earlier.scope() == charge.scope() {
                    used = used.plus(earlier.amount());
                }
            }
            if !charge.fits(used) {
                return Some(Committed::OverLimit {
                    charge: index,
                    used,
                });
            }
        }
        None
    }

    fn has_room(&self, commit: &Commit, max_bytes: usize) -> bool {
        let run = self.run(commit.run.as_deref());
        let mut needed = history_growth(run.map(|run| &*run.history), commit);
        for charge in &commit.charges {
            if self.count(run, charge).is_none() {
                needed += count_bytes(charge);
            }
        }
        if needed == 0 {
            return true;
        }
        if run.is_some() {
            return self.bytes + needed <= max_bytes;
        }
        // The last eighth is kept for the runs that have begun.
        needed += commit.run.as_deref().map_or(0, run_bytes);
        self.bytes + needed <= max_bytes - max_bytes / 8
    }

    fn apply(&mut self, commit: &Commit, now: Instant) {
        for charge in &commit.charges {
            match self.count_mut(commit.run.as_deref(), charge) {
                Some(used) => *used = used.plus(charge.amount()),
                None => self.start_count(commit, charge, now),
            }
        }
        let history = self.run(commit.run.as_deref()).map(|run| &*run.history);
        let growth = history_growth(history, commit);
        if growth > 0
            && let Some(id) = &commit.run
        {
            let history = Arc::make_mut(&mut self.grow_run(id, growth, now).history);
            for label in &commit.labels {
                history.add_label(label);
            }
            if let Some(success) = &commit.success {
                history.add_success(success.clone());
            }
        }
    }

    fn start_count(&mut self, commit: &Commit, charge: &Charge, now: Instant) {
        let limit = charge.limit().to_owned();
        if *charge.scope() != Scope::Run {
            self.bytes += count_bytes(charge);
            let counts = self.counts.entry(limit).or_default();
            counts.insert(charge.scope().clone(), charge.amount());
        } else if let Some(id) = &commit.run {
            let run = self.grow_run(id, count_bytes(charge), now);
            run.counts.push((limit, charge.amount()));
        }
    }

    /// The run, which is started if it is new, and is about to take `bytes` more.
    fn grow_run(&mut self, id: &Arc<str>, mut bytes: usize, now: Instant) -> &mut Run {
        let run = self.runs.entry(Arc::clone(id)).or_insert_with(|| {
            bytes += run_bytes(id);
            Run {
                history: Arc::default(),
                counts: Vec::new(),
                last_used: now,
                bytes: 0,
            }
        });
        run.bytes += bytes;
        self.bytes += bytes;
        run
    }

    fn give_back(&mut self, commit: &Commit) {
        for charge in &commit.charges {
            if let Some(used) = self.count_mut(commit.run.as_deref(), charge) {
                *used = used.minus(charge.amount());
            }
        }
    }

    fn remove_run(&mut self, id: &str) {
        if let Some(run) = self.runs.remove(id) {
            self.bytes -= run.bytes;
        }
    }

    fn remove_idle_runs(&mut self, now: Instant, idle_time: Duration) {
        for (_, run) in self
            .runs
            .extract_if(|_, run| now - run.last_used >= idle_time)
        {
            self.bytes -= run.bytes;
        }
    }
}

fn run_bytes(id: &str) -> usize {
    RUN_BYTES + id.len()
}

fn count_bytes(charge: &Charge) -> usize {
    let key_len = match charge.scope() {
        Scope::Key(key) => key.len(),
        Scope::Everyone | Scope::Run => 0,
    };
    ENTRY_BYTES + charge.limit().len() + key_len
}

/// How many bytes the commit's labels and success add to this history.
fn history_growth(history: Option<&History>, commit: &Commit) -> usize {
    let mut bytes = 0;
    for label in &commit.labels {
        if !history.is_some_and(|history| history.has_label(label)) {
            bytes += ENTRY_BYTES + label.len();
        }
    }
    if let Some(success) = &commit.success
        && !history.is_some_and(|history| history.has_success(&success.tool))
    {
        bytes += ENTRY_BYTES + success.tool.len();
    }
    bytes
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = self.state();
        f.debug_struct("MemoryStore")
            .field("runs", &state.enforced.runs.len())
            .field("bytes", &state.enforced.bytes)
            .finish_non_exhaustive()
    }
}
