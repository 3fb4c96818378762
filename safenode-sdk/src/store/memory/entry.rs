//! One count in memory.

use std::time::Duration;

use crate::store::count::{Count, Micros, Slot};
use crate::store::{Amount, Charge, LimitUse, Scope, Window};

/// A count, and the terms that it was last charged on.
pub(super) struct Entry {
    count: Count<Vec<Slot>>,
    max: Option<Amount>,
    window: Option<Window>,
}

impl Entry {
    pub fn new(now: Micros) -> Self {
        Self {
            count: Count::new(Vec::new(), now),
            max: None,
            window: None,
        }
    }

    /// What its slots take. It never shrinks.
    pub fn slot_bytes(&self) -> usize {
        self.count.closed.capacity() * size_of::<Slot>()
    }

    pub fn last_call(&self) -> Micros {
        self.count.open.at
    }

    pub fn used(&self, window: Option<&Window>, now: Micros) -> Amount {
        let Ok(used) = self.count.used(window, now);
        used
    }

    pub fn room_in(&self, charge: &Charge, pending: Amount, now: Micros) -> Option<Duration> {
        let Ok(room_in) = self.count.room_in(charge, pending, now);
        room_in
    }

    /// Adds the charge, and gives the number of bytes that the entry grew by.
    pub fn add(&mut self, charge: &Charge, now: Micros) -> usize {
        let bytes_before = self.slot_bytes();
        let Ok(()) = self.count.add(charge, now);
        self.max = charge.max().or(self.max);
        self.window = charge.window().cloned();
        self.slot_bytes() - bytes_before
    }

    pub fn give_back(&mut self, amount: Amount, taken_at: Micros) {
        let Ok(()) = self.count.give_back(amount, taken_at);
    }

    pub fn describe(&self, limit: &str, scope: Scope, now: Micros) -> LimitUse {
        LimitUse {
            limit: limit.to_owned(),
            scope,
            run: None,
            observed: false,
            used: self.used(self.window.as_ref(), now),
            max: self.max,
            window: self.window.clone(),
        }
    }
}
