//! Where a count keeps its past.

use std::convert::Infallible;

use super::{Micros, Total};

/// Calls that were made at about the same time.
///
/// Removing a slot joins its calls to the next one, so it can only make them count for longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The time of its last call.
    pub at: Micros,
    /// The count's running total after that call.
    pub total: Total,
}

/// One count's closed slots, in order of time: a list in memory, or rows in a table.
pub trait Slots {
    /// Why they could not be read or written.
    type Error;

    /// The latest slot that is earlier than `time`.
    ///
    /// # Errors
    ///
    /// If it cannot be read.
    fn last_before(&self, time: Micros) -> Result<Option<Slot>, Self::Error>;

    /// The earliest slot that is at `time` or later.
    ///
    /// # Errors
    ///
    /// If it cannot be read.
    fn first_from(&self, time: Micros) -> Result<Option<Slot>, Self::Error>;

    /// Adds a slot, in place of any at the same time.
    ///
    /// # Errors
    ///
    /// If it cannot be written.
    fn put(&mut self, slot: Slot) -> Result<(), Self::Error>;

    /// Removes the slot at `time`.
    ///
    /// # Errors
    ///
    /// If it cannot be written.
    fn delete(&mut self, time: Micros) -> Result<(), Self::Error>;
}

impl Slots for Vec<Slot> {
    type Error = Infallible;

    fn last_before(&self, time: Micros) -> Result<Option<Slot>, Infallible> {
        let earlier = self.partition_point(|slot| slot.at < time);
        let last = earlier.checked_sub(1);
        Ok(last.and_then(|index| self.get(index)).copied())
    }

    fn first_from(&self, time: Micros) -> Result<Option<Slot>, Infallible> {
        let earlier = self.partition_point(|slot| slot.at < time);
        Ok(self.get(earlier).copied())
    }

    fn put(&mut self, slot: Slot) -> Result<(), Infallible> {
        let index = self.partition_point(|other| other.at < slot.at);
        match self.get_mut(index) {
            Some(other) if other.at == slot.at => *other = slot,
            _ => self.insert(index, slot),
        }
        Ok(())
    }

    fn delete(&mut self, time: Micros) -> Result<(), Infallible> {
        if let Ok(index) = self.binary_search_by_key(&time, |slot| slot.at) {
            self.remove(index);
        }
        Ok(())
    }
}
