//! Keeps each run's table in the store, as one sealed document.
//!
//! A write expects the version that was read, so of two replicas that meet one value at once, the
//! second reads again and takes the first one's placeholder.

use std::borrow::Cow;
use std::time::Duration;

use safenode_sdk::store::{Document, Expect, Selection, StoreError, Write};
use safenode_sdk::{Error, Gate};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::SealKey;
use super::find::Findings;
use super::table::{Entry, Stamp, Table};
use super::vault::Slot;

const SHELF: &str = "masked";
const MOST_ATTEMPTS: usize = 64;
/// A document in use is written again once it is older than this part of the idle time.
const RENEWALS_PER_IDLE_TIME: u32 = 8;

#[derive(Deserialize, Serialize)]
struct Contents<'a> {
    written_at: i64,
    entries: Vec<Cow<'a, Entry>>,
}

/// One run's document.
pub(super) struct Sealed<'a> {
    pub gate: &'a Gate,
    pub key: &'a SealKey,
    pub run: &'a str,
    pub idle_time: Duration,
}

impl Sealed<'_> {
    /// Brings the table up to date, and adds the values in `findings`: first to the store, and only
    /// then to the table.
    pub async fn agree(&self, slot: &Slot, findings: Option<&Findings>) -> Result<(), Error> {
        let _turn = slot.turn.lock().await;
        let selection = Selection::one(SHELF, document_key(self.run));
        for _ in 0..MOST_ATTEMPTS {
            let read = self.gate.read_documents(&selection).await?;
            let document = read.found.first();
            let now = read.now.as_second();
            self.load(&mut slot.table(), document)?;
            let fresh = match findings {
                Some(findings) => slot.table().entries_for(findings)?,
                None => Vec::new(),
            };
            if fresh.is_empty() && !self.needs_renewal(&slot.table(), now) {
                return Ok(());
            }
            let body = self.seal(&slot.table(), &fresh, now)?;
            let write = Write::put(SHELF, document_key(self.run), body)
                .expecting(Expect::unchanged(document))
                .kept_for(self.idle_time + self.renewal_interval());
            if self.gate.write_documents(vec![write]).await? {
                return slot.table().add(fresh);
            }
        }
        Err(StoreError::new("a run's masked values kept changing").into())
    }

    pub async fn delete(&self) -> Result<(), Error> {
        let write = Write::delete(SHELF, document_key(self.run));
        self.gate.write_documents(vec![write]).await?;
        Ok(())
    }

    fn load(&self, table: &mut Table, document: Option<&Document>) -> Result<(), Error> {
        let Some(document) = document else {
            table.sealed = None;
            return table.become_like(Vec::new());
        };
        let version = document.version;
        if table.sealed.is_some_and(|stamp| stamp.version == version) {
            return Ok(());
        }
        let plain = self.key.open(self.run, &document.body).unwrap_or_default();
        let Ok(contents) = serde_json::from_slice::<Contents<'_>>(&plain) else {
            let why = "a run's masked values are damaged, or were sealed with another key";
            return Err(StoreError::new(why).into());
        };
        table.become_like(contents.entries.into_iter().map(Cow::into_owned).collect())?;
        table.sealed = Some(Stamp {
            version,
            written_at: contents.written_at,
        });
        Ok(())
    }

    fn seal(&self, table: &Table, fresh: &[Entry], now: i64) -> Result<String, StoreError> {
        let entries = table.entries().iter().chain(fresh);
        let contents = Contents {
            written_at: now,
            entries: entries.map(Cow::Borrowed).collect(),
        };
        let plain = serde_json::to_vec(&contents).map_err(StoreError::new)?;
        let sealed = self.key.seal(self.run, &plain);
        sealed.ok_or_else(|| StoreError::new("a run's masked values could not be sealed"))
    }

    fn needs_renewal(&self, table: &Table, now: i64) -> bool {
        table.sealed.is_some_and(|stamp| {
            Duration::from_secs(now.abs_diff(stamp.written_at)) >= self.renewal_interval()
        })
    }

    fn renewal_interval(&self) -> Duration {
        self.idle_time / RENEWALS_PER_IDLE_TIME
    }
}

/// A run's id may be long, or a person's address.
fn document_key(run: &str) -> String {
    hex::encode(Sha256::digest(run))
}
