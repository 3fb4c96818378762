//! Ids that no other check has, in this process or another.

use std::cell::Cell;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

thread_local! {
    /// Starts at a random place for each thread, so that no lock or system call is needed.
    static NEXT: Cell<u128> = Cell::new(random());
}

fn random() -> u128 {
    // The standard library seeds these keys from the operating system.
    let keys = RandomState::new();
    let high = u128::from(keys.hash_one(0_u8));
    let low = u128::from(keys.hash_one(1_u8));
    (high << 64) | low
}

/// The id of a check or of a commit. It is unique, but not secret, and prints as 32 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(u128);

impl Id {
    /// An id that has not been used before.
    pub fn unique() -> Self {
        let id = NEXT.get();
        NEXT.set(id.wrapping_add(1));
        Self(id)
    }

    /// An id that even a clone of this process does not make, as when replicas start from one
    /// snapshot of a machine.
    pub(crate) fn unique_among_clones() -> Self {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self(Self::unique().0 ^ (since_1970.as_nanos() << 64))
    }

    /// The id that [`to_u128`](Self::to_u128) gave this number for.
    pub fn from_u128(number: u128) -> Self {
        Self(number)
    }

    /// The id as a number.
    pub fn to_u128(self) -> u128 {
        self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Id;

    #[test]
    fn ids_differ_within_a_thread_and_between_threads() {
        let mut ids = HashSet::new();
        for _ in 0..8 {
            let made = std::thread::spawn(|| [Id::unique(), Id::unique()]);
            ids.extend(made.join().unwrap());
        }
        assert_eq!(ids.len(), 16);
    }
}
