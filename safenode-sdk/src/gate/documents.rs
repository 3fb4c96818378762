//! The store's documents, for an adapter that keeps state of its own there.

use super::Gate;
use crate::Error;
use crate::approvals::try_write;
use crate::store::{Documents, Selection, Write};

impl Gate {
    /// Reads documents from this gate's store.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn read_documents(&self, selection: &Selection) -> Result<Documents, Error> {
        Ok(self.0.ledger.documents(selection).await?)
    }

    /// Makes all of these writes, or none. It is false if a document is not as its write expects.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer or is full.
    pub async fn write_documents(&self, writes: Vec<Write>) -> Result<bool, Error> {
        Ok(try_write(&self.0.ledger, writes).await?)
    }
}
