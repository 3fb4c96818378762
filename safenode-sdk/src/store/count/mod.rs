//! The arithmetic of one count, for those who write a [`Store`](super::Store).
//!
//! A count is a running total, and a short list of [`Slot`]s that say what the total was at earlier
//! times. What is used within a window is then one subtraction, however many calls there were.
//!
//! The slots do not depend on any one window, so a limit's window can be edited, and policies can
//! count one limit over different windows. Slots that have left the latest window are thinned out
//! and not dropped: a longer window still sees every call, and frees it a little late.

mod slots;
#[cfg(test)]
mod tests;
mod total;

use std::time::{Duration, SystemTime};

pub use self::slots::{Slot, Slots};
pub use self::total::Total;
use super::{Amount, Charge, Window};

/// A time in microseconds since 1970, or a length of time in microseconds.
pub type Micros = i64;

/// How long a count is kept after its last call has left the longest window that its limit has had,
/// so that a window which is made longer still finds it.
pub const GRACE: Duration = Duration::from_secs(32 * 24 * 60 * 60);

const SLOTS_IN_A_WINDOW: Micros = 1000;
const SLOT_WITHOUT_WINDOW: Duration = Duration::from_secs(60 * 60);

/// Old slots are thinned out each time that this many have been closed.
const THINNING_PAUSE: i64 = 128;
/// Old slots are joined if they lie within this fraction of their age.
const THINNING_FRACTION: Micros = 32;

/// A length of time in microseconds, up to the most that fits.
pub fn micros(length: Duration) -> Micros {
    Micros::try_from(length.as_micros()).unwrap_or(Micros::MAX)
}

/// The time by this machine's clock.
pub fn system_time() -> Micros {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, micros)
}

/// How long a charge's amount counts: its window's length, or for ever.
pub fn lifetime(charge: &Charge) -> Micros {
    let window = charge.window();
    window.map_or(Micros::MAX, |window| micros(window.length()))
}

/// For how long after its first call a slot takes in more calls.
pub fn slot_length(charge: &Charge) -> Micros {
    match charge.window() {
        Some(window) => micros(window.length()) / SLOTS_IN_A_WINDOW,
        None => micros(SLOT_WITHOUT_WINDOW),
    }
}

/// What one limit has counted for one key.
#[derive(Clone, Debug)]
pub struct Count<S> {
    /// When it was started.
    pub started_at: Micros,
    /// The time of the open slot's first call.
    pub opened_at: Micros,
    /// The slot that takes new calls. Its total is that of all calls.
    pub open: Slot,
    /// The earlier slots.
    pub closed: S,
    /// How many slots have ever been closed.
    pub closings: i64,
}

impl<S: Slots> Count<S> {
    /// A count with no calls yet.
    pub fn new(closed: S, now: Micros) -> Self {
        Self {
            started_at: now,
            opened_at: now,
            open: Slot {
                at: now,
                total: Total::default(),
            },
            closed,
            closings: 0,
        }
    }

    /// The sum of the calls within `window`, or with none of all calls.
    ///
    /// # Errors
    ///
    /// If the slots cannot be read.
    pub fn used(&self, window: Option<&Window>, now: Micros) -> Result<Amount, S::Error> {
        let Some(window) = window else {
            return Ok(self.open.total.to_amount());
        };
        let start = window.start(now);
        if self.open.at < start {
            return Ok(Amount::ZERO);
        }
        Ok(match self.closed.last_before(start)? {
            Some(slot) => self.used_after(slot),
            None => self.open.total.to_amount(),
        })
    }

    /// How long until a charge that does not fit now will fit, on top of `pending` from the same
    /// commit. `None` if waiting does not help.
    ///
    /// # Errors
    ///
    /// If the slots cannot be read.
    pub fn room_in(
        &self,
        charge: &Charge,
        pending: Amount,
        now: Micros,
    ) -> Result<Option<Duration>, S::Error> {
        let Some(window) = charge.window().filter(|_| charge.fits(pending)) else {
            return Ok(None);
        };
        let room_at = match window.period_at(now) {
            Some(period) => period.end,
            None => {
                let mut next = self.closed.first_from(window.start(now))?;
                while let Some(slot) = next
                    && !charge.fits(self.used_after(slot).plus(pending))
                {
                    next = self.closed.first_from(slot.at + 1)?;
                }
                let last_to_leave = next.unwrap_or(self.open);
                last_to_leave.at.saturating_add(lifetime(charge))
            }
        };
        let wait = room_at.saturating_sub(now).max(0);
        Ok(Some(Duration::from_micros(wait.unsigned_abs())))
    }

    /// Adds the charge's amount, whether or not it fits.
    ///
    /// # Errors
    ///
    /// If the slots cannot be read or written.
    pub fn add(&mut self, charge: &Charge, now: Micros) -> Result<(), S::Error> {
        let start = charge.window().map(|window| window.start(now));
        // A slot never spans the start of a day, week or month, so those are exact.
        let is_from_before = start.is_some_and(|start| self.opened_at < start);
        let is_over = is_from_before || now - self.opened_at >= slot_length(charge);
        // Slots stay in order even if the clock is set back.
        if is_over && now > self.open.at {
            self.closed.put(self.open)?;
            self.opened_at = now;
            self.closings += 1;
            if self.closings % THINNING_PAUSE == 0 {
                self.thin_out(start.unwrap_or(now), now)?;
            }
        }
        self.open.at = self.open.at.max(now);
        self.open.total = self.open.total.plus(charge.amount().into());
        Ok(())
    }

    /// Takes out an amount that was added at `taken_at`. One that has left a window by now makes no
    /// room in it.
    ///
    /// # Errors
    ///
    /// If the slots cannot be read or written.
    pub fn give_back(&mut self, amount: Amount, taken_at: Micros) -> Result<(), S::Error> {
        // The count that took it has gone, as when a run was ended and begun again.
        if taken_at < self.started_at {
            return Ok(());
        }
        let mut next = self.closed.first_from(taken_at)?;
        while let Some(mut slot) = next {
            slot.total = slot.total.minus(amount.into());
            self.closed.put(slot)?;
            next = self.closed.first_from(slot.at + 1)?;
        }
        self.open.total = self.open.total.minus(amount.into());
        Ok(())
    }

    fn used_after(&self, slot: Slot) -> Amount {
        self.open.total.minus(slot.total).to_amount()
    }

    /// Joins the slots before `start` that are close together for their age.
    fn thin_out(&mut self, start: Micros, now: Micros) -> Result<(), S::Error> {
        let Some(mut later) = self.closed.last_before(start)? else {
            return Ok(());
        };
        while let Some(slot) = self.closed.last_before(later.at)? {
            // Stretches of a power of two nest, so that joining again never adds up the delays.
            let stretch = ((now - later.at) / THINNING_FRACTION).max(1).ilog2();
            if slot.at >> stretch == later.at >> stretch {
                self.closed.delete(slot.at)?;
            } else {
                later = slot;
            }
        }
        Ok(())
    }
}
