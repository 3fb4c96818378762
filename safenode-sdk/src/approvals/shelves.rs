//! How the queue is laid out in a store's documents.
//!
//! | shelf | key | holds |
//! |---|---|---|
//! | `request` | the id | a [`Stored`] |
//! | `call` | a call's digest | the id of its request, until that is used or expires |
//! | `waiting` | the id | a [`Listed`], while it waits |
//! | `event` | its id | an [`Event`](super::Event) |
//! | `approver` | a digest of a token | its owner's name |
//! | `queue` | `key` | the key of the digests |
//! | `queue` | `turn` | nothing. Each new request rewrites it, which makes the caps exact. |

use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::quorum::letters;
use super::{Request, State, Summary};
use crate::Id;
use crate::store::{
    Commit, Committed, Document, Expect, Keys, Ledger, Selection, StoreError, Write,
};

pub(super) const REQUESTS: &str = "request";
pub(super) const CALLS: &str = "call";
pub(super) const WAITING: &str = "waiting";
pub(super) const QUEUE: &str = "queue";

/// How long a request, with its view of the arguments, is kept after it expires.
pub(super) const AFTERLIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// The most requests that can wait in one store.
pub(super) const MOST_WAITING: usize = 10_000;
/// How often a change is tried, if others keep coming first.
pub(super) const MOST_TRIES: usize = 200;
pub(super) const ID_LEN: usize = 24;
/// Each request may be 1 MiB, and a read has a deadline.
pub(super) const READ_AT_ONCE: usize = 25;

/// A request with what only the gate needs.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Stored {
    #[serde(rename = "view")]
    pub request: Request,
    /// The digest of the call.
    pub call: String,
    /// A digest of the [`Asker`](super::asker::Asker) whose cap it counts towards.
    #[serde(alias = "run")]
    pub asker: String,
    /// A digest of the call's user, whose id may be masked in the request.
    pub user: Option<String>,
    /// The reviews that people have been shown.
    pub reviews: Vec<SeenReview>,
    #[serde(skip)]
    pub version: Option<Id>,
    /// The store's time when it was read.
    #[serde(skip)]
    pub now: Timestamp,
}

/// What is known of a waiting request without reading it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Listed {
    pub asker: String,
    pub summary: Summary,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SeenReview {
    pub rules: Vec<String>,
    pub reasons: Vec<String>,
    pub trace_id: Option<String>,
    /// A digest of the address of the service that asked for it, if one did.
    pub service: Option<String>,
}

impl Stored {
    fn read(document: &Document, now: Timestamp) -> Result<Self, StoreError> {
        let mut stored: Self = parse(document)?;
        stored.version = Some(document.version);
        stored.now = now;
        let request = &mut stored.request;
        if matches!(request.state, State::Waiting | State::Approved) && now >= request.expires {
            request.state = State::Expired;
        }
        Ok(stored)
    }

    pub fn time_left(&self) -> Duration {
        let left = self.request.expires.duration_since(self.now);
        left.try_into().unwrap_or_default()
    }

    /// The same for every spelling of one person's name, and for no other request.
    pub fn digest_of_person(&self, name: &str) -> String {
        let mut text = self.request.id.clone();
        text.extend(letters(name));
        digest_of(&text)
    }

    /// Saves the request, unless someone has changed it since it was read.
    pub fn writes(&self) -> Result<Vec<Write>, StoreError> {
        let id = &self.request.id;
        let body = serde_json::to_string(self).map_err(StoreError::new)?;
        let save = Write::put(REQUESTS, id, body)
            .expecting(self.version.map_or(Expect::Absent, Expect::Version))
            .kept_for(self.time_left() + AFTERLIFE);
        if self.request.state != State::Waiting {
            return Ok(vec![save, Write::delete(WAITING, id)]);
        }
        let listed = Listed {
            asker: self.asker.clone(),
            summary: self.request.summary(),
        };
        let listed = serde_json::to_string(&listed).map_err(StoreError::new)?;
        let list = Write::put(WAITING, id, listed).kept_for(self.time_left());
        Ok(vec![save, list])
    }
}

pub(super) fn parse<T: DeserializeOwned>(document: &Document) -> Result<T, StoreError> {
    let mut reader = serde_json::Deserializer::from_str(&document.body);
    // Arguments may be nested to the default limit already. The gate has bounded their depth.
    reader.disable_recursion_limit();
    let unreadable = |_| StoreError::new(format_args!("its document {} is damaged", document.key));
    T::deserialize(&mut reader).map_err(unreadable)
}

pub(super) async fn request(ledger: &Ledger, id: &str) -> Result<Option<Stored>, StoreError> {
    let id = id.trim().to_ascii_lowercase();
    if id.len() != ID_LEN || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(None);
    }
    let documents = ledger.documents(&Selection::one(REQUESTS, id)).await?;
    let found = documents.found.first();
    found
        .map(|found| Stored::read(found, documents.now))
        .transpose()
}

/// From the oldest.
pub(super) async fn waiting(ledger: &Ledger) -> Result<Vec<Listed>, StoreError> {
    let all = Selection::after(WAITING, "", MOST_WAITING);
    let mut waiting = Vec::new();
    for document in ledger.documents(&all).await?.found {
        // A request that another version listed must still be counted and shown.
        let mut listed: Listed = parse(&document).unwrap_or_default();
        listed.summary.id = document.key;
        waiting.push(listed);
    }
    waiting.sort_by_key(|listed| listed.summary.created);
    Ok(waiting)
}

pub(super) async fn waiting_requests(
    ledger: &Ledger,
    summaries: &[Summary],
) -> Result<Vec<Request>, StoreError> {
    let mut waiting = Vec::new();
    for chunk in summaries.chunks(READ_AT_ONCE) {
        let ids = chunk.iter().map(|summary| summary.id.clone());
        for stored in requests(ledger, ids.collect()).await? {
            if stored.request.state == State::Waiting {
                waiting.push(stored.request);
            }
        }
    }
    waiting.sort_by_key(|request| request.created);
    Ok(waiting)
}

/// Those of these requests that can be read. A damaged one lets no call through.
pub(super) async fn requests(ledger: &Ledger, ids: Vec<String>) -> Result<Vec<Stored>, StoreError> {
    let selection = Selection {
        shelf: REQUESTS,
        keys: Keys::These(ids),
    };
    let documents = ledger.documents(&selection).await?;
    let mut requests = Vec::new();
    for document in &documents.found {
        match Stored::read(document, documents.now) {
            Ok(stored) => requests.push(stored),
            Err(error) => tracing::warn!(%error, "a request is left out"),
        }
    }
    Ok(requests)
}

/// Makes all of the writes, or says that someone else came first.
pub(crate) async fn try_write(ledger: &Ledger, writes: Vec<Write>) -> Result<bool, StoreError> {
    let mut commit = Commit::new(None);
    commit.writes = writes;
    Ok(matches!(
        ledger.commit(&commit).await?,
        Committed::Done { .. }
    ))
}

pub(super) fn too_busy() -> StoreError {
    StoreError::new("the queue of approvals kept changing")
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn random_hex(digits: usize) -> Result<String, StoreError> {
    let mut bytes = vec![0; digits / 2];
    getrandom::fill(&mut bytes).map_err(StoreError::new)?;
    Ok(hex(&bytes))
}

pub(super) fn digest_of(text: &str) -> String {
    hex(&Sha256::digest(text))
}
