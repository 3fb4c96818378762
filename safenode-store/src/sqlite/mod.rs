//! The store in a SQLite file.

mod counts;
mod documents;
mod fault;
mod file;
mod jobs;
mod prune;
mod runs;
mod schema;
mod worker;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use safenode_sdk::ConfigError;

use self::worker::Worker;
use crate::durable::{Backend, Handle, Queue, implement_store};

/// A [`Store`](safenode_sdk::store::Store) in a SQLite file, which any number of processes on one
/// machine can share. Clones are the same store.
///
/// The file must be on a local disk. It is created on first use, with any missing folders, for this
/// user alone. If it is deleted or replaced while in use, calls are blocked and no count starts
/// again from zero.
///
/// ```
/// use std::time::Duration;
///
/// use safenode_store::SqliteStore;
///
/// let store = SqliteStore::new("state/safenode.db")?.idle_time(Duration::from_secs(3600));
/// # Ok::<(), safenode_sdk::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
pub struct SqliteStore(Handle);

impl SqliteStore {
    /// The store at `path`, which is not touched until it is first used. A relative path starts at
    /// the folder that is current now.
    ///
    /// # Errors
    ///
    /// If the path is empty, or is relative and there is no current folder.
    pub fn new(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        // SQLite would give a special meaning to relative names such as `:memory:` and `file:a`.
        let path = std::path::absolute(path)
            .map_err(|error| ConfigError::new(format_args!("the store's path: {error}")))?;
        Ok(Self(Handle::new(Sqlite { path })))
    }
}

implement_store!(SqliteStore);

struct Sqlite {
    path: PathBuf,
}

impl Backend for Sqlite {
    fn connections(&self) -> usize {
        1
    }

    fn serve(self: Arc<Self>, queues: Vec<Queue>) -> std::io::Result<()> {
        for queue in queues {
            Worker::new(self.path.clone()).serve(queue);
        }
        Ok(())
    }
}

impl fmt::Display for Sqlite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the SQLite file {}", self.path.display())
    }
}
