//! The part of a store that the console uses, without the store's type.

use futures_util::future::BoxFuture;
use safenode_sdk::store::{Commit, Committed, LimitUse, Selection, Store, StoreError, Write};

type Answer<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

pub(crate) trait DynStore: Send + Sync {
    fn text(&self, shelf: &'static str, key: String) -> Answer<'_, Option<String>>;
    fn write(&self, write: Write) -> Answer<'_, ()>;
    fn counts(&self) -> Answer<'_, Vec<LimitUse>>;
}

impl<S: Store> DynStore for S {
    fn text(&self, shelf: &'static str, key: String) -> Answer<'_, Option<String>> {
        Box::pin(async move {
            let mut documents = self.documents(&Selection::one(shelf, key)).await?;
            Ok(documents.found.pop().map(|document| document.body))
        })
    }

    fn write(&self, write: Write) -> Answer<'_, ()> {
        Box::pin(async move {
            let mut commit = Commit::new(None);
            commit.writes.push(write);
            match self.commit(&commit).await? {
                Committed::Done { .. } => Ok(()),
                _ => Err(StoreError::new("it refused the write")),
            }
        })
    }

    fn counts(&self) -> Answer<'_, Vec<LimitUse>> {
        Box::pin(self.usage())
    }
}
