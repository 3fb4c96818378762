//! The server's own rate limit and monthly cap, which are charges to a store like any other.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode, header};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use safenode_sdk::store::{
    Amount, Charge, Commit, Committed, MemoryStore, Period, Store, StoreError, Window,
};
use tokio::time::Instant;

use super::reply::Refusal;

/// A client takes a silence of 2 s for an outage, and may then fail open. So a slow store is given
/// up on well before that, however many questions one request has for it.
pub(super) const STORE_DEADLINE: Duration = Duration::from_secs(1);

type CommitTo = dyn Fn(Commit) -> BoxFuture<'static, Result<Committed, StoreError>> + Send + Sync;

pub(super) struct Limits {
    rate: Option<Charge>,
    monthly_cap: Option<Charge>,
    store: Box<CommitTo>,
    evaluations: AtomicU64,
}

/// What came of counting one request.
enum Counted {
    Fits { left: u64 },
    Over { room_in: Duration },
}

impl Limits {
    pub fn new() -> Self {
        Self {
            rate: None,
            monthly_cap: None,
            store: erase(MemoryStore::new()),
            evaluations: AtomicU64::new(0),
        }
    }

    pub fn set_rate(&mut self, limit: u64, window: Duration) {
        let charge = Charge::new("(serve rate limit)", 1).at_most(limit);
        self.rate = Some(charge.within(Window::sliding(window)));
    }

    pub fn set_monthly_cap(&mut self, cap: u64) {
        let mut charge = Charge::new("(serve monthly cap)", 1).at_most(cap);
        if let Ok(month) = Window::calendar(Period::Month, "UTC") {
            charge = charge.within(month);
        }
        self.monthly_cap = Some(charge);
    }

    pub fn set_store(&mut self, store: impl Store) {
        self.store = erase(store);
    }

    pub fn evaluations(&self) -> u64 {
        self.evaluations.load(Ordering::Relaxed)
    }

    /// Counts a request against the rate limit, and writes what is left of that into `headers`.
    pub async fn count_request(
        &self,
        headers: &mut HeaderMap,
        deadline: Instant,
    ) -> Result<(), Refusal> {
        let Some(rate) = &self.rate else {
            return Ok(());
        };
        headers.insert("x-ratelimit-limit", max_of(rate).into());
        let room_in = match self.count(rate, deadline).await? {
            Counted::Fits { left } => {
                headers.insert("x-ratelimit-remaining", left.into());
                return Ok(());
            }
            Counted::Over { room_in } => room_in,
        };
        let seconds = (room_in.as_secs_f64().ceil() as u64).max(1);
        let now = jiff::Timestamp::now().as_second();
        headers.insert("x-ratelimit-remaining", 0.into());
        headers.insert(
            "x-ratelimit-reset",
            now.saturating_add_unsigned(seconds).into(),
        );
        headers.insert(header::RETRY_AFTER, seconds.into());
        Err(Refusal::new(
            StatusCode::TOO_MANY_REQUESTS,
            "Too many requests.",
        ))
    }

    /// Counts an evaluation against the monthly cap.
    pub async fn count_evaluation(&self, deadline: Instant) -> Result<(), Refusal> {
        if let Some(cap) = &self.monthly_cap
            && let Counted::Over { .. } = self.count(cap, deadline).await?
        {
            return Err(Refusal::cap_reached(max_of(cap)));
        }
        self.evaluations.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    async fn count(&self, charge: &Charge, deadline: Instant) -> Result<Counted, Refusal> {
        let mut commit = Commit::new(None);
        commit.charges.push(charge.clone());
        match tokio::time::timeout_at(deadline, (self.store)(commit)).await {
            Ok(Ok(Committed::Done { used })) => {
                let used = used.first().copied().map_or(0, Amount::to_u64);
                let left = max_of(charge).saturating_sub(used);
                Ok(Counted::Fits { left })
            }
            Ok(Ok(Committed::OverLimit { room_in, .. })) => Ok(Counted::Over {
                room_in: room_in.unwrap_or_default(),
            }),
            // Not a 5xx, which a client that fails open would take for an outage.
            _ => Err(Refusal::new(
                StatusCode::TOO_MANY_REQUESTS,
                "The server's store cannot be used, so the request cannot be counted.",
            )),
        }
    }
}

fn max_of(charge: &Charge) -> u64 {
    charge.max().map_or(u64::MAX, Amount::to_u64)
}

fn erase(store: impl Store) -> Box<CommitTo> {
    let store = Arc::new(store);
    Box::new(move |commit| {
        let store = Arc::clone(&store);
        async move { store.commit(&commit).await }.boxed()
    })
}

impl fmt::Debug for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Limits")
            .field("rate", &self.rate)
            .field("monthly_cap", &self.monthly_cap)
            .finish_non_exhaustive()
    }
}
