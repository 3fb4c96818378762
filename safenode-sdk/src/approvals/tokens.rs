//! Approvers' tokens, which give the name on the record. The store has only their digests.

use super::quorum::is_same_person;
use super::shelves::{self, MOST_TRIES, digest_of};
use super::{Approvals, DecideError, recorded_name, revoke};
use crate::Error;
use crate::store::{Document, Selection, StoreError, Write};

const APPROVERS: &str = "approver";
const TOKENS_AT_ONCE: usize = 1_000;
const TOKEN_PREFIX: &str = "sn_";

impl Approvals {
    /// Makes a token for this person, in place of any that they had. It cannot be read again.
    /// An old token ends as with [`remove_approver`](Self::remove_approver).
    ///
    /// # Errors
    ///
    /// If the name is blank, or the store does not answer.
    pub async fn add_approver(&self, name: &str) -> Result<String, DecideError> {
        let name = recorded_name(name).ok_or(DecideError::NoName)?;
        let token = format!("{TOKEN_PREFIX}{}", shelves::random_hex(48)?);
        let new_token = Write::put(APPROVERS, digest_of(&token), &name);
        self.replace_token(&name, Some(new_token)).await?;
        Ok(token)
    }

    /// Ends this person's token, and says whether they had one. Their approvals of requests that
    /// are not used yet go with it, so an approved request may wait again.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn remove_approver(&self, name: &str) -> Result<bool, Error> {
        Ok(self.replace_token(name, None).await?)
    }

    /// The names of those who have a token, in alphabetical order.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn approvers(&self) -> Result<Vec<String>, Error> {
        let tokens = self.tokens().await?.into_iter();
        let mut names: Vec<String> = tokens.map(|token| token.body).collect();
        names.sort();
        Ok(names)
    }

    /// The name of the person whose token this is.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn approver_with(&self, token: &str) -> Result<Option<String>, Error> {
        let selection = Selection::one(APPROVERS, digest_of(token.trim()));
        let mut documents = self.ledger.documents(&selection).await?;
        Ok(documents.found.pop().map(|token| token.body))
    }

    async fn tokens(&self) -> Result<Vec<Document>, StoreError> {
        let mut tokens: Vec<Document> = Vec::new();
        loop {
            let last_key = tokens.last().map_or("", |token| &token.key);
            let page = Selection::after(APPROVERS, last_key, TOKENS_AT_ONCE);
            let found = self.ledger.documents(&page).await?.found;
            let is_last_page = found.len() < TOKENS_AT_ONCE;
            tokens.extend(found);
            if is_last_page {
                return Ok(tokens);
            }
        }
    }

    /// Says whether the person had a token. It and their approvals go in one commit.
    async fn replace_token(&self, name: &str, new: Option<Write>) -> Result<bool, StoreError> {
        for _ in 0..MOST_TRIES {
            let mut writes = self.token_removals(name).await?;
            let had_token = !writes.is_empty();
            if had_token {
                writes.extend(revoke::approvals_by(&self.ledger, name).await?);
            }
            writes.extend(new.clone());
            if writes.is_empty() || shelves::try_write(&self.ledger, writes).await? {
                return Ok(had_token);
            }
        }
        Err(shelves::too_busy())
    }

    async fn token_removals(&self, name: &str) -> Result<Vec<Write>, StoreError> {
        let mut writes = Vec::new();
        for token in self.tokens().await? {
            if is_same_person(&token.body, name) {
                writes.push(Write::delete(APPROVERS, token.key));
            }
        }
        Ok(writes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::MemoryStore;

    #[tokio::test]
    async fn a_token_on_a_later_page_is_listed_and_can_be_removed() {
        let approvals = Approvals::new(MemoryStore::new());
        let put = |number| Write::put(APPROVERS, format!("{number:05}"), format!("p{number}"));
        let writes = (0..=TOKENS_AT_ONCE).map(put).collect();
        assert!(shelves::try_write(&approvals.ledger, writes).await.unwrap());

        assert_eq!(
            approvals.approvers().await.unwrap().len(),
            TOKENS_AT_ONCE + 1
        );
        assert!(
            approvals
                .remove_approver(&format!("p{TOKENS_AT_ONCE}"))
                .await
                .unwrap()
        );
    }
}
