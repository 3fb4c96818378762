//! Every run's table, within one bound on memory.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use safenode_sdk::{Detail, Error};
use tokio::time::Instant;

use super::table::{MOST_FOR_A_RUN, Table};

/// The most that all runs may weigh together.
const MOST_IN_ALL: usize = 32 << 20;
/// What a run weighs beside its values and its id.
const RUN_WEIGHT: usize = 256;
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Vault {
    runs: Mutex<Runs>,
    weight: Arc<AtomicUsize>,
}

#[derive(Default)]
struct Runs {
    by_id: HashMap<Box<str>, Kept>,
    swept_at: Option<Instant>,
}

struct Kept {
    slot: Arc<Slot>,
    expires_at: Instant,
}

/// One run's table.
pub(crate) struct Slot {
    table: Mutex<Table>,
    /// Held while the store is read or written, so that a process does not race with itself.
    pub(super) turn: tokio::sync::Mutex<()>,
    _own_weight: Share,
}

impl Slot {
    pub(super) fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Vault {
    pub fn is_empty(&self) -> bool {
        self.weight.load(Ordering::Relaxed) == 0
    }

    /// The run's slot, if it has one. It then lasts for another `idle_time`.
    pub fn get(&self, run: &str, idle_time: Duration) -> Option<Arc<Slot>> {
        if self.is_empty() {
            return None;
        }
        self.runs().get(run, idle_time)
    }

    /// [`get`](Self::get), which makes a slot if there is none.
    pub fn get_or_add(&self, run: &str, idle_time: Duration) -> Result<Arc<Slot>, Error> {
        let mut runs = self.runs();
        if let Some(slot) = runs.get(run, idle_time) {
            return Ok(slot);
        }
        let slot = Arc::new(self.new_slot(run)?);
        let kept = Kept {
            slot: Arc::clone(&slot),
            expires_at: Instant::now() + idle_time,
        };
        runs.by_id.insert(run.into(), kept);
        Ok(slot)
    }

    /// A slot that is not kept.
    pub fn new_slot(&self, run: &str) -> Result<Slot, Error> {
        let mut own_weight = self.share();
        own_weight.grow(RUN_WEIGHT + run.len())?;
        Ok(Slot {
            table: Mutex::new(Table::new(self.share())),
            turn: tokio::sync::Mutex::new(()),
            _own_weight: own_weight,
        })
    }

    pub fn remove(&self, run: &str) {
        if !self.is_empty() {
            self.runs().by_id.remove(run);
        }
    }

    /// If room is short, drops every table that no call is using. Only for those that are sealed in
    /// a store, from which they can be read again.
    pub fn make_room(&self) {
        if self.weight.load(Ordering::Relaxed) + MOST_FOR_A_RUN > MOST_IN_ALL {
            let is_in_use = |kept: &Kept| Arc::strong_count(&kept.slot) > 1;
            self.runs().by_id.retain(|_, kept| is_in_use(kept));
        }
    }

    fn share(&self) -> Share {
        Share {
            all: Arc::clone(&self.weight),
            own: 0,
        }
    }

    fn runs(&self) -> MutexGuard<'_, Runs> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Runs {
    fn get(&mut self, run: &str, idle_time: Duration) -> Option<Arc<Slot>> {
        let now = Instant::now();
        if self.swept_at.is_none_or(|then| now > then + SWEEP_INTERVAL) {
            self.by_id.retain(|_, kept| kept.expires_at > now);
            self.swept_at = Some(now);
        }
        let kept = self.by_id.get_mut(run)?;
        if kept.expires_at <= now {
            self.by_id.remove(run);
            return None;
        }
        kept.expires_at = now + idle_time;
        Some(Arc::clone(&kept.slot))
    }
}

/// A part of the vault's weight, which is free again once this is dropped.
pub(super) struct Share {
    all: Arc<AtomicUsize>,
    own: usize,
}

impl Share {
    pub fn weight(&self) -> usize {
        self.own
    }

    pub fn grow(&mut self, weight: usize) -> Result<(), Error> {
        let before = self.all.fetch_add(weight, Ordering::Relaxed);
        if weight > 0 && before + weight > MOST_IN_ALL {
            self.all.fetch_sub(weight, Ordering::Relaxed);
            let why = "masked values are limited to 32 MiB in all; end runs that are over";
            return Err(Error::OutOfResources(Detail::new(why)));
        }
        self.own += weight;
        Ok(())
    }

    /// An empty share of the same vault.
    pub fn empty(&self) -> Self {
        Self {
            all: Arc::clone(&self.all),
            own: 0,
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.all.fetch_sub(self.own, Ordering::Relaxed);
    }
}
