//! The news of the queue: which requests are new, and which were decided.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::shelves::{self, Stored};
use super::{Approvals, POLL_INTERVAL};
use crate::store::{Selection, StoreError, Write};
use crate::verdict::named_enum;
use crate::{Error, Id, scrub};

const EVENTS: &str = "event";
pub(super) const LIFETIME: Duration = Duration::from_secs(3 * 24 * 60 * 60);
const READ_AT_ONCE: usize = 500;
/// An event gets its time before it is written, so it may appear behind later ones.
const LONGEST_LAG: SignedDuration = SignedDuration::from_secs(30);

named_enum! {
    /// What happened to a request.
    #[non_exhaustive]
    EventKind {
        /// It is new, or needs people again.
        Requested = "requested",
        /// Enough people have approved it.
        Approved = "approved",
        /// Someone rejected it.
        Rejected = "rejected",
    }
}

/// Something that happened to a request. It is a summary, with no arguments, user or run, and so
/// may be posted to a chat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Its own id. Ids sort by time.
    pub id: String,
    /// What happened.
    pub kind: EventKind,
    /// When.
    pub time: Timestamp,
    /// The request's id.
    pub request: String,
    /// The tool's own name.
    pub tool: String,
    /// The ids of the rules and limits that sent the call to review.
    pub rules: Vec<String>,
    /// When the request expires.
    pub expires: Timestamp,
    /// The names of those who decided it.
    pub by: Vec<String>,
}

impl Event {
    pub(super) fn write(kind: EventKind, stored: &Stored) -> Result<Write, StoreError> {
        let request = &stored.request;
        let by = match (kind, &request.rejection) {
            (EventKind::Approved, _) => request
                .approvals
                .iter()
                .map(|vote| vote.name.clone())
                .collect(),
            (EventKind::Rejected, Some(rejection)) => vec![rejection.name.clone()],
            _ => Vec::new(),
        };
        let event = Self {
            id: format!("{}-{}", key_of(stored.now), Id::unique_among_clones()),
            kind,
            time: stored.now,
            request: request.id.clone(),
            tool: scrub(&request.tool),
            rules: request.rules.clone(),
            expires: request.expires,
            by,
        };
        let body = serde_json::to_string(&event).map_err(StoreError::new)?;
        Ok(Write::put(EVENTS, event.id, body).kept_for(LIFETIME))
    }
}

pub(super) fn key_of(time: Timestamp) -> String {
    format!("{:018}", time.as_microsecond().max(0))
}

impl Approvals {
    /// Follows the events from `since` on. The store keeps them for 3 days.
    ///
    /// ```no_run
    /// use safenode_sdk::approvals::{Approvals, EventKind};
    ///
    /// # async fn demo(approvals: Approvals) -> Result<(), safenode_sdk::Error> {
    /// let mut events = approvals.events(std::time::SystemTime::now());
    /// loop {
    ///     let event = events.next().await?;
    ///     if event.kind == EventKind::Approved {
    ///         println!("make the call of {} again", event.request);
    ///     }
    /// }
    /// # }
    /// ```
    pub fn events(&self, since: std::time::SystemTime) -> Events {
        Events {
            approvals: self.clone(),
            from: since.try_into().unwrap_or(Timestamp::UNIX_EPOCH),
            seen: BTreeSet::new(),
            ready: VecDeque::new(),
        }
    }
}

/// A stream of [`Event`]s, each given once. One that cannot be read, such as a newer version's
/// kind, is skipped with a `tracing` warning.
#[derive(Debug)]
pub struct Events {
    approvals: Approvals,
    /// No new event can appear before this time.
    from: Timestamp,
    /// The ids of those after it that have been found.
    seen: BTreeSet<String>,
    ready: VecDeque<Event>,
}

impl Events {
    /// Waits for the next event. Dropping the future loses none.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer. Call it again to go on.
    pub async fn next(&mut self) -> Result<Event, Error> {
        loop {
            if let Some(event) = self.try_next().await? {
                return Ok(event);
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// The next event, if there is one now.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn try_next(&mut self) -> Result<Option<Event>, Error> {
        if self.ready.is_empty() {
            self.read().await?;
        }
        Ok(self.ready.pop_front())
    }

    async fn read(&mut self) -> Result<(), StoreError> {
        let mut after = key_of(self.from);
        let mut started = None;
        loop {
            let page = Selection::after(EVENTS, after.as_str(), READ_AT_ONCE);
            let documents = self.approvals.ledger.documents(&page).await?;
            let started = *started.get_or_insert(documents.now);
            for document in &documents.found {
                if self.seen.insert(document.key.clone()) {
                    match shelves::parse(document) {
                        Ok(event) => self.ready.push_back(event),
                        Err(error) => tracing::warn!(%error, "an event is skipped"),
                    }
                }
                after.clone_from(&document.key);
            }
            if documents.found.len() < READ_AT_ONCE {
                let settled = started.checked_sub(LONGEST_LAG).unwrap_or(self.from);
                self.from = self.from.max(settled);
                self.seen = self.seen.split_off(&key_of(self.from));
                return Ok(());
            }
        }
    }
}
