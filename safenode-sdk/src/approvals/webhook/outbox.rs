//! What is still to be sent to one endpoint, in the store's documents.
//!
//! | shelf | key | holds |
//! |---|---|---|
//! | `webhook_filed` | endpoint/event | nothing. It marks an event as put in the outbox. |
//! | `webhook_outbox` | endpoint/due time/event/failures | a [`Delivery`] |
//!
//! The outbox sorts by due time, so only its start is ever read. A lease and a back-off are the
//! same thing: the delivery is moved to a later time. If its sender dies, it falls due again.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::approvals::events::{self, key_of};
use crate::approvals::shelves::{self, AFTERLIFE};
use crate::approvals::{Approvals, Event, Events};
use crate::store::{Document, Expect, Keys, Ledger, Selection, StoreError, Write};

const FILED: &str = "webhook_filed";
const OUTBOX: &str = "webhook_outbox";

const FILED_AT_ONCE: usize = 100;
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub(super) struct Outbox {
    ledger: Arc<Ledger>,
    /// What this endpoint's keys start with.
    prefix: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Delivery {
    event: Event,
    failures: u32,
}

/// A delivery that no other replica will make for a while.
pub(super) struct Lease {
    key: String,
    delivery: Delivery,
}

impl Lease {
    pub fn event(&self) -> &Event {
        &self.delivery.event
    }
}

impl Outbox {
    pub fn new(approvals: &Approvals, url: &Url) -> Self {
        Self {
            ledger: Arc::clone(&approvals.ledger),
            prefix: format!("{}/", shelves::digest_of(url.as_str())),
        }
    }

    /// Adds those of `events` that no replica has added before.
    async fn file(&self, events: &[Event]) -> Result<(), StoreError> {
        let mark_of = |event: &Event| format!("{}{}", self.prefix, event.id);
        let selection = Selection {
            shelf: FILED,
            keys: Keys::These(events.iter().map(mark_of).collect()),
        };
        let marks = self.ledger.documents(&selection).await?;
        for event in events {
            let key = mark_of(event);
            if marks.found.iter().any(|mark| mark.key == key) {
                continue;
            }
            // It outlasts the event, which therefore is never filed twice.
            let mark = Write::put(FILED, key, "").kept_for(events::LIFETIME * 2);
            let delivery = Delivery {
                event: event.clone(),
                failures: 0,
            };
            let put = self.put(&delivery, marks.now, Duration::ZERO)?;
            shelves::try_write(&self.ledger, vec![mark.expecting(Expect::Absent), put]).await?;
        }
        Ok(())
    }

    /// Leases deliveries that are due, until `leases` holds `most`.
    pub async fn lease(
        &self,
        most: usize,
        time: Duration,
        leases: &mut Vec<Lease>,
    ) -> Result<(), StoreError> {
        let mut after = self.prefix.clone();
        while leases.len() < most {
            let page = Selection::after(OUTBOX, after.as_str(), most - leases.len());
            let documents = self.ledger.documents(&page).await?;
            let Some(last) = documents.found.last() else {
                break;
            };
            after.clone_from(&last.key);
            // `~` sorts after the slash that follows the time.
            let last_due = format!("{}{}~", self.prefix, key_of(documents.now));
            for document in &documents.found {
                if document.key > last_due {
                    return Ok(());
                }
                // One that a newer version filed is left for that version to send.
                let Ok(delivery) = shelves::parse(document) else {
                    continue;
                };
                let put = self.put(&delivery, documents.now, time)?;
                let key = put.key.clone();
                if shelves::try_write(&self.ledger, vec![take(document), put]).await? {
                    leases.push(Lease { key, delivery });
                }
            }
        }
        Ok(())
    }

    /// For a delivery that was made.
    pub async fn remove(&self, lease: &Lease) -> Result<(), StoreError> {
        shelves::try_write(&self.ledger, vec![Write::delete(OUTBOX, &lease.key)]).await?;
        Ok(())
    }

    /// For a delivery that failed. Each wait is twice the one before.
    pub async fn postpone(&self, lease: &Lease) -> Result<(), StoreError> {
        let leased = Selection::one(OUTBOX, &lease.key);
        let documents = self.ledger.documents(&leased).await?;
        // The lease has run out, and another replica has the delivery now.
        let Some(document) = documents.found.first() else {
            return Ok(());
        };
        let mut delivery = lease.delivery.clone();
        let wait = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(delivery.failures));
        delivery.failures = delivery.failures.saturating_add(1);
        let put = self.put(&delivery, documents.now, wait.min(LONGEST_WAIT))?;
        shelves::try_write(&self.ledger, vec![take(document), put]).await?;
        Ok(())
    }

    /// Makes `delivery` due after `wait`. It is kept for as long as its request is.
    fn put(
        &self,
        delivery: &Delivery,
        now: Timestamp,
        wait: Duration,
    ) -> Result<Write, StoreError> {
        let Delivery { event, failures } = delivery;
        let due = key_of(now.checked_add(wait).map_err(StoreError::new)?);
        let key = format!("{}{due}/{}/{failures}", self.prefix, event.id);
        let body = serde_json::to_string(delivery).map_err(StoreError::new)?;
        let end = event.expires.checked_add(AFTERLIFE);
        let left = end.map_err(StoreError::new)?.duration_since(now);
        Ok(Write::put(OUTBOX, key, body).kept_for(left.try_into().unwrap_or_default()))
    }
}

/// Deletes a delivery, unless another replica has moved it.
fn take(document: &Document) -> Write {
    Write::delete(OUTBOX, &document.key).expecting(Expect::Version(document.version))
}

/// Follows all of the store's events, and copies them to an outbox.
pub(super) struct Filer {
    events: Events,
    /// Taken from the stream, and kept here until the store has them.
    unfiled: Vec<Event>,
}

impl Filer {
    pub fn new(approvals: &Approvals) -> Self {
        Self {
            events: approvals.events(SystemTime::UNIX_EPOCH),
            unfiled: Vec::new(),
        }
    }

    pub async fn file_into(&mut self, outbox: &Outbox) -> Result<(), Error> {
        loop {
            while self.unfiled.len() < FILED_AT_ONCE
                && let Some(event) = self.events.try_next().await?
            {
                self.unfiled.push(event);
            }
            let is_last_batch = self.unfiled.len() < FILED_AT_ONCE;
            if !self.unfiled.is_empty() {
                outbox.file(&self.unfiled).await?;
                self.unfiled.clear();
            }
            if is_last_batch {
                return Ok(());
            }
        }
    }
}
