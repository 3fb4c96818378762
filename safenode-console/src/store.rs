//! The part of a store that the console uses, without the store's type.

use std::time::Duration;

use futures_util::future::BoxFuture;
use safenode_sdk::store::{Commit, Committed, LimitUse, Selection, Store, StoreError, Write};

const DEADLINE: Duration = Duration::from_secs(10);

type Answer<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

pub(crate) trait DynStore: Send + Sync {
    fn text(&self, shelf: &'static str, key: String) -> Answer<'_, Option<String>>;
    fn write(&self, write: Write) -> Answer<'_, ()>;
    fn counts(&self) -> Answer<'_, Vec<LimitUse>>;
}

impl<S: Store> DynStore for S {
    fn text(&self, shelf: &'static str, key: String) -> Answer<'_, Option<String>> {
        within_deadline(async move {
            let mut documents = self.documents(&Selection::one(shelf, key)).await?;
            Ok(documents.found.pop().map(|document| document.body))
        })
    }

    fn write(&self, write: Write) -> Answer<'_, ()> {
        within_deadline(async move {
            let mut commit = Commit::new(None);
            commit.writes.push(write);
            match self.commit(&commit).await? {
                Committed::Done { .. } => Ok(()),
                _ => Err(StoreError::new("it refused the write")),
            }
        })
    }

    fn counts(&self) -> Answer<'_, Vec<LimitUse>> {
        within_deadline(self.usage())
    }
}

fn within_deadline<'a, T>(
    call: impl Future<Output = Result<T, StoreError>> + Send + 'a,
) -> Answer<'a, T> {
    Box::pin(async {
        let answer = tokio::time::timeout(DEADLINE, call).await;
        answer.map_err(|_| StoreError::new("it did not answer in time"))?
    })
}
