//! Reads the decisions that are kept in a store.

use std::fmt;
use std::sync::Arc;

use super::store_log::BATCHES;
use super::{Entry, ReadError, Reader};
use crate::store::{Ledger, Selection, Store, StoreError};

const BATCHES_AT_ONCE: usize = 100;

/// Follows what every [`StoreLog`](super::StoreLog) on a store writes, from the oldest record.
///
/// ```
/// use safenode_sdk::log::StoreReader;
/// use safenode_sdk::store::MemoryStore;
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let mut reader = StoreReader::new(MemoryStore::new());
/// for entry in reader.read_more().await? {
///     println!("{:?}", entry?);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
/// ```
pub struct StoreReader {
    ledger: Arc<Ledger>,
    last_key: String,
}

impl StoreReader {
    /// Reads from `store`.
    pub fn new(store: impl Store) -> Self {
        Self {
            ledger: Ledger::new(store),
            last_key: String::new(),
        }
    }

    /// Some of the lines after those that it gave before, or none if it has caught up.
    ///
    /// # Errors
    ///
    /// If the store does not answer. The next call goes on from the same place.
    pub async fn read_more(&mut self) -> Result<Vec<Result<Entry, ReadError>>, StoreError> {
        let selection = Selection::after(BATCHES, &self.last_key, BATCHES_AT_ONCE);
        let mut entries = Vec::new();
        for batch in self.ledger.documents(&selection).await?.found {
            entries.extend(Reader::new(batch.body.as_bytes()).entries());
            self.last_key = batch.key;
        }
        Ok(entries)
    }
}

impl fmt::Debug for StoreReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoreReader").finish_non_exhaustive()
    }
}
