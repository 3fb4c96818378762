//! The memory store's clock.

use std::time::Duration;

use tokio::time::Instant;

use crate::store::count::{Micros, micros, system_time};

const LONGEST_LAG: Duration = Duration::from_secs(10);

/// The time of day. It never goes back, and follows tokio's clock, which a test can move.
pub(super) struct Clock {
    set_at: Instant,
    set_to: Micros,
}

impl Clock {
    pub fn new() -> Self {
        Self {
            set_at: Instant::now(),
            set_to: system_time(),
        }
    }

    pub fn now(&mut self) -> Micros {
        let now = self.set_to.saturating_add(micros(self.set_at.elapsed()));
        // Tokio's clock stands still while the machine sleeps.
        if system_time() - now > micros(LONGEST_LAG) {
            *self = Self::new();
            return self.set_to;
        }
        now
    }
}
