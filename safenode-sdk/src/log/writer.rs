use std::fmt;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::Record;
use crate::redact::Redactor;
use crate::{Event, Observer};

/// A gate's [`Observer`] that appends each decision to a file, before the action runs.
///
/// A record is one `write` to a file opened for appending, so several processes can share a log on a local disk.
/// Clones share the file and the count of failures.
#[derive(Clone)]
pub struct DecisionLog {
    shared: Arc<Shared>,
    redactor: Redactor,
    on_error: Arc<dyn Fn(&io::Error) + Send + Sync>,
}

struct Shared {
    file: File,
    /// Whether the file may end in the middle of a line.
    torn: AtomicBool,
    failures: AtomicU64,
}

impl DecisionLog {
    /// Opens or creates the log. On Unix it is made private to its owner.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let named = |error: io::Error| {
            io::Error::new(
                error.kind(),
                format!("cannot open the log {}: {error}", path.display()),
            )
        };
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options
            .read(true)
            .append(true)
            .create(true)
            .open(path)
            .map_err(named)?;
        let mut last = [b'\n'];
        let metadata = file.metadata().map_err(named)?;
        #[cfg(unix)]
        if metadata.is_file() && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))
                .map_err(named)?;
        }
        if metadata.len() > 0 {
            file.seek(SeekFrom::End(-1))
                .and_then(|_| file.read_exact(&mut last))
                .map_err(named)?;
        }
        let shared = Arc::new(Shared {
            file,
            torn: AtomicBool::new(last != [b'\n']),
            failures: AtomicU64::new(0),
        });
        let on_error = Arc::new(|error: &io::Error| {
            let _ = writeln!(io::stderr(), "safenode: a decision was not logged: {error}");
        });
        Ok(Self {
            shared,
            redactor: Redactor::new(),
            on_error,
        })
    }

    /// Also takes out what this redactor's own rules find.
    #[must_use]
    pub fn redactor(self, redactor: Redactor) -> Self {
        Self { redactor, ..self }
    }

    /// Calls `report` when a record cannot be written, in place of a line on standard error.
    #[must_use]
    pub fn on_error(self, report: impl Fn(&io::Error) + Send + Sync + 'static) -> Self {
        Self {
            on_error: Arc::new(report),
            ..self
        }
    }

    /// How many records could not be written.
    pub fn failures(&self) -> u64 {
        self.shared.failures.load(Ordering::Relaxed)
    }

    fn append(&self, record: &Record) -> io::Result<()> {
        let mut line = Vec::with_capacity(512);
        if self.shared.torn.swap(false, Ordering::Relaxed) {
            line.push(b'\n');
        }
        serde_json::to_writer(&mut line, record)?;
        line.push(b'\n');
        // Not `write_all`: its second write could land after another process's record.
        match (&self.shared.file).write(&line)? {
            written if written == line.len() => Ok(()),
            _ => Err(io::Error::other(
                "only part of the record was written; the disk may be full",
            )),
        }
    }
}

impl Observer for DecisionLog {
    fn observe(&self, event: &Event<'_>) {
        if let Err(error) = self.append(&Record::new(event, &self.redactor)) {
            self.shared.torn.store(true, Ordering::Relaxed);
            self.shared.failures.fetch_add(1, Ordering::Relaxed);
            tracing::error!(%error, "a decision was not logged");
            (self.on_error)(&error);
        }
    }
}

impl fmt::Debug for DecisionLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DecisionLog")
            .field("file", &self.shared.file)
            .finish_non_exhaustive()
    }
}
