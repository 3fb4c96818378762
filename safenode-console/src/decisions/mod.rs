//! Follows a log, and answers questions about it from an index in memory.

mod chart;
mod index;
mod outcome;
mod report;
mod tail;

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Once, PoisonError, RwLock, Weak};
use std::time::Duration;

use safenode_sdk::log::{Entry, ReadError, StoreReader};
use tokio::sync::Mutex;
use tokio::task::{JoinError, spawn_blocking};

use self::index::Index;
pub(crate) use self::outcome::Group;
pub(crate) use self::report::{Filter, Line, PAGE_LENGTH, Report};
use self::tail::FileTail;
use crate::failure::Failure;

const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// How long a page waits for the newest records, before it shows those that are read.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

type Entries = Vec<Result<Entry, ReadError>>;

pub(crate) enum Source {
    File(Arc<Mutex<FileTail>>),
    Store(StoreReader),
}

pub(crate) struct Decisions {
    source: Mutex<Source>,
    index: RwLock<Index>,
    following: Once,
}

impl Decisions {
    pub fn new(source: Source) -> Arc<Self> {
        Arc::new(Self {
            source: Mutex::new(source),
            index: RwLock::default(),
            following: Once::new(),
        })
    }

    /// Starts to read in the background, as soon as there is a runtime.
    pub fn follow(self: &Arc<Self>) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            self.following.call_once(|| {
                runtime.spawn(keep_reading(Arc::downgrade(self)));
            });
        }
    }

    pub async fn report(self: &Arc<Self>, filter: Filter) -> Result<Report, Failure> {
        filter.validate()?;
        self.follow();
        let catching_up = async {
            // Each step is a task, so that none is dropped between reading and indexing.
            while let Ok(Ok(true)) = tokio::spawn(Arc::clone(self).read_more()).await {}
        };
        let is_behind = tokio::time::timeout(LONGEST_WAIT, catching_up)
            .await
            .is_err();
        let this = Arc::clone(self);
        let report = spawn_blocking(move || {
            let index = this.index.read().unwrap_or_else(PoisonError::into_inner);
            Report::new(&index, &filter, is_behind)
        });
        report.await.map_err(Failure::internal)
    }

    /// Indexes some more of the log, and says whether there was any.
    async fn read_more(self: Arc<Self>) -> Result<bool, JoinError> {
        // Held until the entries are indexed, so that they keep their order.
        let mut source = self.source.lock().await;
        let read = source.read_more().await;
        let this = Arc::clone(&self);
        spawn_blocking(move || this.take_in(read)).await
    }

    fn take_in(&self, read: io::Result<Option<Entries>>) -> bool {
        let mut index = self.index.write().unwrap_or_else(PoisonError::into_inner);
        index.problem = read.as_ref().err().map(io::Error::to_string);
        let Ok(Some(entries)) = read else {
            return false;
        };
        index.add(entries);
        true
    }
}

impl Source {
    pub fn file(path: PathBuf) -> Self {
        Self::File(Arc::new(Mutex::new(FileTail::new(path))))
    }

    /// The next entries, or `None` if there is nothing more for now.
    async fn read_more(&mut self) -> io::Result<Option<Entries>> {
        match self {
            Self::File(tail) => {
                let mut tail = Arc::clone(tail).lock_owned().await;
                spawn_blocking(move || tail.read_more()).await?
            }
            Self::Store(reader) => {
                let entries = reader.read_more().await.map_err(io::Error::other)?;
                Ok(Some(entries).filter(|entries| !entries.is_empty()))
            }
        }
    }
}

/// Runs until the router is dropped.
async fn keep_reading(decisions: Weak<Decisions>) {
    while let Some(decisions) = decisions.upgrade() {
        if !matches!(decisions.read_more().await, Ok(true)) {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
