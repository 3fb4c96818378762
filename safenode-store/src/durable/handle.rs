//! The callers' side of a store: it starts the store's thread, and passes jobs to it.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use safenode_sdk::store::{
    Commit, Committed, DEFAULT_IDLE_TIME, Documents, LimitUse, Query, Selection, Snapshot, Store,
    StoreError,
};
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};

use super::documents::check_writes;
use super::job::changes_run;
use super::{Answer, Job, Queue, Request};

const LONGEST_QUEUE: usize = 20_000;
const STOPPED: &str = "its thread has stopped";

/// A database. It prints as its name, without any password.
pub(crate) trait Backend: fmt::Display + Send + Sync + 'static {
    /// How many connections it works with. Each has a queue of its own.
    fn connections(&self) -> usize;

    /// Does the jobs of each queue in order, until the queues are closed.
    fn serve(self: Arc<Self>, queues: Vec<Queue>) -> std::io::Result<()>;
}

#[derive(Clone)]
pub(crate) struct Handle {
    backend: Arc<dyn Backend>,
    /// Empty until the store is first used.
    queues: Arc<Mutex<Vec<mpsc::Sender<Job>>>>,
    pub idle_time: Duration,
}

impl Handle {
    pub fn new(backend: impl Backend) -> Self {
        Self {
            backend: Arc::new(backend),
            queues: Arc::default(),
            idle_time: DEFAULT_IDLE_TIME,
        }
    }

    async fn ask(&self, request: Request, subject: Commit) -> Result<Answer, StoreError> {
        if subject.run.is_none() && changes_run(&subject) {
            return Err(self.error("it was asked about a run, and given none"));
        }
        let (reply, answer) = oneshot::channel();
        self.send(Job::new(request, subject, self.idle_time, reply))?;
        match answer.await {
            Ok(answer) => answer.map_err(|why| self.error(why)),
            Err(_) => Err(self.error(STOPPED)),
        }
    }

    fn send(&self, job: Job) -> Result<(), StoreError> {
        let affinity = affinity(&job.subject);
        let mut queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
        if queues.is_empty() {
            *queues = self.start().map_err(|error| self.error(error))?;
        }
        let index = affinity.checked_rem(queues.len()).unwrap_or(0);
        let queue = queues.get(index).ok_or_else(|| self.error(STOPPED))?;
        match queue.try_send(job) {
            Ok(()) => Ok(()),
            Err(TrySendError::Full(_)) => Err(self.error("too many calls are waiting")),
            Err(TrySendError::Closed(_)) => {
                // The next call starts a new thread.
                queues.clear();
                Err(self.error(STOPPED))
            }
        }
    }

    fn start(&self) -> std::io::Result<Vec<mpsc::Sender<Job>>> {
        let channels = (0..self.backend.connections()).map(|_| mpsc::channel(LONGEST_QUEUE));
        let (senders, queues) = channels.unzip();
        let backend = Arc::clone(&self.backend);
        let thread = std::thread::Builder::new().name("safenode-store".into());
        thread.spawn(move || {
            if let Err(error) = backend.serve(queues) {
                tracing::error!(%error, "the store's thread could not start");
            }
        })?;
        Ok(senders)
    }

    fn error(&self, why: impl fmt::Display) -> StoreError {
        StoreError::new(format_args!("{}: {why}", self.backend))
    }

    fn wrong_answer(&self) -> StoreError {
        self.error("its answer does not fit the question")
    }
}

/// Picks a queue. A run's calls keep their order, and calls on one count do not wait for each
/// other's locks.
fn affinity(subject: &Commit) -> usize {
    let mut hasher = DefaultHasher::new();
    if let Some(run) = &subject.run {
        run.hash(&mut hasher);
    } else if let Some(charge) = subject.charges.first() {
        charge.scope().hash(&mut hasher);
    }
    hasher.finish() as usize
}

impl Store for Handle {
    async fn read(&self, query: &Query<'_>) -> Result<Snapshot, StoreError> {
        let mut subject = Commit::new(query.run.map(Arc::from));
        subject.observed = query.observed;
        subject.charges = query.charges.to_vec();
        match self.ask(Request::Read, subject).await? {
            Answer::Snapshot(snapshot) => Ok(snapshot),
            _ => Err(self.wrong_answer()),
        }
    }

    async fn commit(&self, commit: &Commit) -> Result<Committed, StoreError> {
        check_writes(commit).map_err(|why| self.error(why))?;
        match self.ask(Request::Commit, commit.clone()).await? {
            Answer::Committed(committed) => Ok(committed),
            _ => Err(self.wrong_answer()),
        }
    }

    async fn end_run(&self, run: &str) -> Result<(), StoreError> {
        match self
            .ask(Request::EndRun, Commit::new(Some(run.into())))
            .await?
        {
            Answer::Ended => Ok(()),
            _ => Err(self.wrong_answer()),
        }
    }

    async fn usage(&self) -> Result<Vec<LimitUse>, StoreError> {
        match self.ask(Request::Usage, Commit::new(None)).await? {
            Answer::Usage(uses) => Ok(uses),
            _ => Err(self.wrong_answer()),
        }
    }

    async fn documents(&self, selection: &Selection) -> Result<Documents, StoreError> {
        let request = Request::Documents(selection.clone());
        match self.ask(request, Commit::new(None)).await? {
            Answer::Documents { now, found } => {
                let now = jiff::Timestamp::from_microsecond(now).map_err(|why| self.error(why))?;
                Ok(Documents { now, found })
            }
            _ => Err(self.wrong_answer()),
        }
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.backend.fmt(f)
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.backend.fmt(f)
    }
}

/// Makes a store of a type that wraps a [`Handle`].
macro_rules! implement_store {
    ($store:ident) => {
        const _: () = {
            use safenode_sdk::store::{
                Commit, Committed, Documents, LimitUse, Query, Selection, Snapshot, Store,
                StoreError,
            };

            impl $store {
                /// How long a run may go without a call before it ends. 7 days by default.
                #[must_use]
                pub fn idle_time(mut self, idle_time: std::time::Duration) -> Self {
                    self.0.idle_time = idle_time;
                    self
                }
            }

            impl Store for $store {
                async fn read(&self, query: &Query<'_>) -> Result<Snapshot, StoreError> {
                    self.0.read(query).await
                }

                async fn commit(&self, commit: &Commit) -> Result<Committed, StoreError> {
                    self.0.commit(commit).await
                }

                async fn end_run(&self, run: &str) -> Result<(), StoreError> {
                    self.0.end_run(run).await
                }

                async fn usage(&self) -> Result<Vec<LimitUse>, StoreError> {
                    self.0.usage().await
                }

                async fn documents(&self, selection: &Selection) -> Result<Documents, StoreError> {
                    self.0.documents(selection).await
                }
            }

            impl std::fmt::Display for $store {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    std::fmt::Display::fmt(&self.0, f)
                }
            }
        };
    };
}
pub(crate) use implement_store;
