//! Writes a gate's decisions to a file.

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;

use super::file::LogFile;
use super::redact::Scanners;
use super::{EndRecord, Record};
use crate::redact::Redactor;
use crate::{Detail, EndEvent, Event, Observer, Recorder};

/// Appends each of a gate's decisions to a file, before the action runs.
///
/// Give it to the gate as a [`recorder`](crate::GateBuilder::recorder), and no action runs
/// unrecorded. As an [`observer`](crate::GateBuilder::observer), it reports a failure and the
/// action runs all the same.
///
/// A record is one `write` to a file opened for appending, so several processes can share a log on
/// a local disk. If the file is renamed or deleted, the next record starts a new one. Clones share
/// the file and the count of failures.
///
/// ```no_run
/// use safenode_sdk::{Gate, log::DecisionLog};
///
/// # fn demo(policy: impl safenode_sdk::Policy) -> std::io::Result<()> {
/// let log = DecisionLog::open("decisions.jsonl")?.excerpts();
/// let gate = Gate::builder(policy).recorder(log).build();
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct DecisionLog {
    shared: Arc<Shared>,
    redactor: Option<Redactor>,
    has_excerpts: bool,
    on_error: Arc<dyn Fn(&io::Error) + Send + Sync>,
}

struct Shared {
    /// Absolute, so that a change of the working folder does not move the log.
    path: PathBuf,
    file: Mutex<LogFile>,
    failures: AtomicU64,
}

impl DecisionLog {
    /// Opens or creates the log. On Unix it is made private to its owner.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, or holds anything other than a log.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let given = path.as_ref();
        let named = |error: io::Error| {
            let message = format!("cannot open the log {}: {error}", given.display());
            io::Error::new(error.kind(), message)
        };
        let path = std::path::absolute(given).map_err(named)?;
        let file = LogFile::open(&path).map_err(named)?;
        Ok(Self {
            shared: Arc::new(Shared {
                path,
                file: Mutex::new(file),
                failures: AtomicU64::new(0),
            }),
            redactor: None,
            has_excerpts: false,
            on_error: Arc::new(print_failure),
        })
    }

    /// Adds to each record the first 256 bytes of the redacted arguments. They may still hold what
    /// the scanner does not detect, such as a person's name.
    #[must_use]
    pub fn excerpts(mut self) -> Self {
        self.has_excerpts = true;
        self
    }

    /// Also takes out what this redactor's own rules find. The gate's redactor applies in any case.
    #[must_use]
    pub fn redactor(mut self, redactor: Redactor) -> Self {
        self.redactor = Some(redactor);
        self
    }

    /// Calls `report` when a record cannot be written, in place of a line on standard error.
    #[must_use]
    pub fn on_error(mut self, report: impl Fn(&io::Error) + Send + Sync + 'static) -> Self {
        self.on_error = Arc::new(report);
        self
    }

    /// How many records could not be written.
    pub fn failures(&self) -> u64 {
        self.shared.failures.load(Ordering::Relaxed)
    }

    fn write(&self, record: &impl Serialize) -> io::Result<()> {
        let result = self.append(record);
        if let Err(error) = &result {
            self.shared.failures.fetch_add(1, Ordering::Relaxed);
            (self.on_error)(error);
        }
        result
    }

    fn append(&self, record: &impl Serialize) -> io::Result<()> {
        let mut line = Vec::with_capacity(640);
        serde_json::to_writer(&mut line, record)?;
        line.push(b'\n');

        let path = &self.shared.path;
        let mut file = self
            .shared
            .file
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if !file.is_still_at(path) {
            *file = LogFile::open(path)?;
        }
        file.append(line)
    }
}

fn print_failure(error: &io::Error) {
    let _ = writeln!(
        io::stderr(),
        "safenode: a record was not logged: {}",
        Detail::new(error)
    );
}

impl Recorder for DecisionLog {
    fn record(&self, event: &Event<'_>) -> io::Result<()> {
        let scanners = Scanners {
            gate: event.redactor,
            log: self.redactor.as_ref(),
        };
        let mut record = Record::write(event, scanners);
        if self.has_excerpts {
            record.excerpt = scanners.excerpt(event.action.get_payload());
        }
        self.write(&record)
    }

    fn record_end(&self, event: &EndEvent<'_>) -> io::Result<()> {
        let mut record = EndRecord::of(event);
        if let Some(redactor) = &self.redactor {
            record.action = redactor.scrub(&record.action);
            record.message = record.message.map(|message| redactor.scrub(&message));
        }
        self.write(&record)
    }
}

// A failure has been counted and given to `on_error`, which is all that an observer can do.
impl Observer for DecisionLog {
    fn observe(&self, event: &Event<'_>) {
        let _ = self.record(event);
    }

    fn observe_end(&self, event: &EndEvent<'_>) {
        let _ = self.record_end(event);
    }
}

impl fmt::Debug for DecisionLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DecisionLog")
            .field("path", &self.shared.path)
            .finish_non_exhaustive()
    }
}
