//! Writes a gate's decisions to a store.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use serde::Serialize;
use tokio::sync::{mpsc, watch};

use super::redact::Scanners;
use super::{EndRecord, Record};
use crate::store::{Commit, Committed, Expect, Ledger, Selection, Store, StoreError, Write};
use crate::{EndEvent, Event, Recorder};

/// Holds batches of lines. Their keys are numbers in the order of their commits, so a reader that
/// goes on from its last key misses none, whatever the writers' clocks say.
pub(super) const BATCHES: &str = "log";
/// Holds the number of the latest batch.
const HEAD: &str = "log-head";
const HEAD_KEY: &str = "latest";

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const MOST_BUFFERED: usize = 20_000;
const MOST_IN_BATCH: usize = 500;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Keeps each of a gate's decisions in a store for 30 days, where the console finds those of every
/// replica. Cheap to clone.
///
/// A thread writes the records in batches, so an action does not wait for the store, and a crash
/// loses what is still in the buffer. The buffer holds 20,000 records. While it is full, as in a
/// long outage of the store, actions are blocked.
///
/// ```
/// use safenode_sdk::log::StoreLog;
/// use safenode_sdk::store::MemoryStore;
/// use safenode_sdk::{Action, Gate, Verdict};
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let log = StoreLog::new(MemoryStore::new())?;
/// let gate = Gate::builder(|_: &Action| Verdict::allow()).recorder(log.clone()).build();
/// gate.check(&Action::new("search")).await?;
/// log.flush().await?;
/// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct StoreLog {
    buffer: mpsc::Sender<String>,
    progress: watch::Sender<Progress>,
    has_excerpts: bool,
}

#[derive(Default)]
struct Progress {
    accepted: u64,
    written: u64,
    failures: u64,
    latest_failure: Option<StoreError>,
}

impl StoreLog {
    /// A log in `store`. Its thread ends after every clone is dropped.
    ///
    /// # Errors
    ///
    /// If the thread cannot be started.
    pub fn new(store: impl Store) -> io::Result<Self> {
        let (buffer, lines) = mpsc::channel(MOST_BUFFERED);
        let progress = watch::Sender::new(Progress::default());
        let writer = Writer {
            ledger: Ledger::new(store),
            progress: progress.clone(),
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        std::thread::Builder::new()
            .name("safenode-log".into())
            .spawn(move || runtime.block_on(writer.run(lines)))?;
        Ok(Self {
            buffer,
            progress,
            has_excerpts: false,
        })
    }

    /// Adds [the start of the redacted arguments](super::DecisionLog::excerpts) to each record.
    #[must_use]
    pub fn excerpts(mut self) -> Self {
        self.has_excerpts = true;
        self
    }

    /// Waits until the store has every record so far. Call it before the process exits.
    ///
    /// # Errors
    ///
    /// If a write fails meanwhile. The records stay in the buffer, and are tried again.
    pub async fn flush(&self) -> Result<(), StoreError> {
        let mut changes = self.progress.subscribe();
        let wanted = changes.borrow().accepted;
        let failures = changes.borrow().failures;
        let settled = changes.wait_for(|now| now.written >= wanted || now.failures > failures);
        let progress = settled.await.map_err(StoreError::new)?;
        match &progress.latest_failure {
            Some(error) if progress.written < wanted => Err(error.clone()),
            _ => Ok(()),
        }
    }

    fn push(&self, record: &impl Serialize) -> io::Result<()> {
        let line = serde_json::to_string(record)?;
        let Ok(place) = self.buffer.try_reserve() else {
            return Err(io::Error::other("too many records wait for the store"));
        };
        // Under one lock, so that the count follows the order of the buffer.
        self.progress.send_modify(|progress| {
            progress.accepted += 1;
            place.send(line);
        });
        Ok(())
    }
}

impl Recorder for StoreLog {
    fn record(&self, event: &Event<'_>) -> io::Result<()> {
        let mut record = Record::of(event);
        if self.has_excerpts {
            record.excerpt = Scanners::one(event.redactor).excerpt(event.action.get_payload());
        }
        self.push(&record)
    }

    fn record_end(&self, event: &EndEvent<'_>) -> io::Result<()> {
        self.push(&EndRecord::of(event))
    }
}

impl fmt::Debug for StoreLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoreLog").finish_non_exhaustive()
    }
}

struct Writer {
    ledger: Arc<Ledger>,
    progress: watch::Sender<Progress>,
}

impl Writer {
    async fn run(self, mut buffer: mpsc::Receiver<String>) {
        let mut lines = Vec::new();
        while buffer.recv_many(&mut lines, MOST_IN_BATCH).await > 0 {
            let batch = lines.join("\n");
            let mut unanswered = None;
            while let Err(error) = self.append(&batch, &mut unanswered).await {
                tracing::warn!(%error, "records are not yet in the store");
                self.progress.send_modify(|progress| {
                    progress.failures += 1;
                    progress.latest_failure = Some(error);
                });
                if buffer.is_closed() {
                    return;
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            let count = lines.len() as u64;
            self.progress
                .send_modify(|progress| progress.written += count);
            lines.clear();
        }
    }

    /// A commit that got no answer may have been made. It is left in `unanswered` and sent again
    /// under the same id, so that no batch is stored twice.
    async fn append(&self, batch: &str, unanswered: &mut Option<Commit>) -> Result<(), StoreError> {
        loop {
            let commit = match unanswered {
                Some(commit) => commit,
                None => unanswered.insert(self.next_commit(batch).await?),
            };
            if let Committed::Done { .. } = self.ledger.commit(commit).await? {
                return Ok(());
            }
            // Another process took that number.
            *unanswered = None;
        }
    }

    async fn next_commit(&self, batch: &str) -> Result<Commit, StoreError> {
        let selection = Selection::one(HEAD, HEAD_KEY);
        let head = self.ledger.documents(&selection).await?.found.pop();
        let latest: u64 = match &head {
            Some(head) => head.body.parse().map_err(StoreError::new)?,
            None => 0,
        };
        let key = format!("{:020}", latest.saturating_add(1));
        let mut commit = Commit::new(None);
        commit.writes = vec![
            Write::put(HEAD, HEAD_KEY, &key).expecting(Expect::unchanged(head.as_ref())),
            Write::put(BATCHES, key, batch).kept_for(KEPT_FOR),
        ];
        Ok(commit)
    }
}
