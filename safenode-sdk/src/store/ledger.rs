//! A gate's way to its store: with a deadline, and with a backlog for writes that cannot wait.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::task::JoinSet;

use super::{Commit, Committed, Documents, Query, Selection, Snapshot, Store, StoreError};
use crate::policy::BoxFuture;
use crate::wait::within;

const DEADLINE: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_BACKLOG: usize = 10_000;
/// One at a time would fall behind the checks, which a store takes many at a time.
const WRITTEN_AT_ONCE: usize = 128;

type Reply<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// [`Store`] as a trait object, which keeps the gate free of type parameters.
trait AnyStore: Send + Sync {
    fn read_boxed<'a>(&'a self, query: &'a Query<'a>) -> Reply<'a, Snapshot>;
    fn commit_boxed<'a>(&'a self, commit: &'a Commit) -> Reply<'a, Committed>;
    fn end_run_boxed<'a>(&'a self, run: &'a str) -> Reply<'a, ()>;
    fn documents_boxed<'a>(&'a self, selection: &'a Selection) -> Reply<'a, Documents>;
}

impl<S: Store> AnyStore for S {
    fn read_boxed<'a>(&'a self, query: &'a Query<'a>) -> Reply<'a, Snapshot> {
        Box::pin(self.read(query))
    }

    fn commit_boxed<'a>(&'a self, commit: &'a Commit) -> Reply<'a, Committed> {
        Box::pin(self.commit(commit))
    }

    fn end_run_boxed<'a>(&'a self, run: &'a str) -> Reply<'a, ()> {
        Box::pin(self.end_run(run))
    }

    fn documents_boxed<'a>(&'a self, selection: &'a Selection) -> Reply<'a, Documents> {
        Box::pin(self.documents(selection))
    }
}

pub(crate) struct Ledger {
    store: Box<dyn AnyStore>,
    backlog: Mutex<Backlog>,
}

/// Commits from code that is not async, such as a tool's success, which the store has yet to take.
/// A run's are written before that run's next check, so that no check misses them.
#[derive(Default)]
struct Backlog {
    commits: VecDeque<Arc<Commit>>,
    /// The runs whose counts are too low, because an amount found no room here.
    undercounted_runs: HashSet<Arc<str>>,
    /// The task that writes them in the background.
    writer: Option<tokio::task::JoinHandle<()>>,
}

impl Ledger {
    pub fn new(store: impl Store) -> Arc<Self> {
        Arc::new(Self {
            store: Box::new(store),
            backlog: Mutex::default(),
        })
    }

    pub async fn read(&self, query: &Query<'_>) -> Result<Snapshot, StoreError> {
        self.catch_up(query.run).await?;
        let snapshot = within_deadline(self.store.read_boxed(query)).await?;
        let charges = query.charges.len();
        if snapshot.used.len() != charges || snapshot.room_in.len() != charges {
            return Err(StoreError::new("it did not give a count for each limit"));
        }
        Ok(snapshot)
    }

    pub async fn commit(&self, commit: &Commit) -> Result<Committed, StoreError> {
        self.catch_up(commit.run.as_deref()).await?;
        within_deadline(self.store.commit_boxed(commit)).await
    }

    pub async fn documents(&self, selection: &Selection) -> Result<Documents, StoreError> {
        within_deadline(self.store.documents_boxed(selection)).await
    }

    pub async fn end_run(&self, run: &str) -> Result<(), StoreError> {
        self.backlog().undercounted_runs.remove(run);
        // One of these may be on its way already. Written now, it is known as a repeat if it
        // arrives after the end, and so adds nothing to the next run with this id.
        if let Err(error) = self.catch_up(Some(run)).await {
            tracing::debug!(%error, "a run is ended with changes that the store did not take");
        }
        self.backlog().commits.retain(|commit| {
            // Amounts that are given back may belong to limits that outlive the run.
            commit.run.as_deref() != Some(run) || commit.gives_back.is_some()
        });
        within_deadline(self.store.end_run_boxed(run)).await
    }

    /// Commits at once if the store can answer at once, and in the background otherwise.
    pub fn commit_soon(self: &Arc<Self>, commit: Commit) {
        // An attempt that is dropped half-way does no harm, since a commit counts only once.
        if let Some(Ok(_)) = now(self.store.commit_boxed(&commit)) {
            return;
        }
        let mut backlog = self.backlog();
        if backlog.commits.len() >= LONGEST_BACKLOG {
            tracing::error!("the store is not answering, and a change to a run's history is lost");
            if commit.gives_back.is_none() && !commit.charges.is_empty() {
                backlog.undercounted_runs.extend(commit.run);
            }
            return;
        }
        backlog.commits.push_back(Arc::new(commit));
        let has_writer = backlog
            .writer
            .as_ref()
            .is_some_and(|task| !task.is_finished());
        if !has_writer && let Ok(runtime) = tokio::runtime::Handle::try_current() {
            backlog.writer = Some(runtime.spawn(write_backlog(Arc::downgrade(self))));
        }
    }

    /// Gives back the amounts that `taken` took. Its labels stay.
    pub fn give_back(self: &Arc<Self>, taken: &Commit) {
        if taken.charges.is_empty() {
            return;
        }
        let mut commit = Commit::new(taken.run.clone());
        commit.observed = taken.observed;
        commit.charges.clone_from(&taken.charges);
        commit.gives_back = Some(taken.id);
        self.commit_soon(commit);
    }

    /// Writes all that is waiting now.
    pub async fn flush(&self) -> Result<(), StoreError> {
        let waiting = self.backlog().commits.clone();
        for commit in waiting {
            self.write_if_waiting(&commit).await?;
        }
        Ok(())
    }

    /// Writes what is waiting for this run.
    async fn catch_up(&self, run: Option<&str>) -> Result<(), StoreError> {
        if run.is_some_and(|run| self.backlog().undercounted_runs.contains(run)) {
            return Err(StoreError::new(
                "it was down for so long that some of this run's spending was lost; end the run",
            ));
        }
        while let Some(commit) = self.waiting_for(run) {
            self.write(&commit).await?;
        }
        Ok(())
    }

    fn waiting_for(&self, run: Option<&str>) -> Option<Arc<Commit>> {
        let backlog = self.backlog();
        let mut commits = backlog.commits.iter();
        commits.find(|commit| commit.run.as_deref() == run).cloned()
    }

    async fn write(&self, commit: &Commit) -> Result<(), StoreError> {
        within_deadline(self.store.commit_boxed(commit)).await?;
        self.backlog()
            .commits
            .retain(|waiting| waiting.id != commit.id);
        Ok(())
    }

    async fn write_if_waiting(&self, commit: &Commit) -> Result<(), StoreError> {
        let is_same = |waiting: &Arc<Commit>| waiting.id == commit.id;
        if self.backlog().commits.iter().rev().any(is_same) {
            self.write(commit).await?;
        }
        Ok(())
    }

    /// The next commits for the background task, which takes them in turn so that none holds up the
    /// others. With none left, the task is over.
    fn next_in_backlog(&self) -> Option<Vec<Arc<Commit>>> {
        let mut backlog = self.backlog();
        if backlog.commits.is_empty() {
            backlog.writer = None;
            return None;
        }
        let count = backlog.commits.len().min(WRITTEN_AT_ONCE);
        let next = backlog.commits.iter().take(count).cloned().collect();
        backlog.commits.rotate_left(count);
        Some(next)
    }

    fn backlog(&self) -> MutexGuard<'_, Backlog> {
        self.backlog.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn write_backlog(ledger: Weak<Ledger>) {
    while let Some(ledger) = ledger.upgrade()
        && let Some(commits) = ledger.next_in_backlog()
    {
        let mut writes = JoinSet::new();
        for commit in commits {
            let ledger = Arc::clone(&ledger);
            writes.spawn(async move { ledger.write_if_waiting(&commit).await });
        }
        if let Some(error) = writes.join_all().await.into_iter().find_map(Result::err) {
            tracing::warn!(%error, "the store did not take a change, which will be sent again");
            drop(ledger);
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}

/// The future's output, if it has one without waiting.
fn now<T>(mut future: BoxFuture<'_, T>) -> Option<T> {
    match future
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()))
    {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}

async fn within_deadline<T>(reply: Reply<'_, T>) -> Result<T, StoreError> {
    match within(DEADLINE, reply).await {
        Some(result) => result,
        None => Err(StoreError::new(format_args!(
            "it did not answer within {DEADLINE:?}"
        ))),
    }
}
