//! What an adapter remembers about calls that go on in a later request.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Keeps a value for each call that goes on in a later request, as an MCP call does that takes
/// several rounds or becomes a task. Each value can be taken once, and only for a while.
///
/// ```
/// use std::time::Duration;
///
/// let tasks = safenode_guard::Unfinished::new(100, Duration::from_secs(600));
/// assert!(tasks.keep("task-1"));
/// assert_eq!(tasks.take(|id| *id == "task-1"), Some("task-1"));
/// assert_eq!(tasks.take(|id| *id == "task-1"), None);
/// ```
pub struct Unfinished<T> {
    most: usize,
    lifetime: Duration,
    /// The oldest first.
    kept: Mutex<VecDeque<(Instant, T)>>,
}

impl<T> Unfinished<T> {
    /// Room for `most` values, each of which is dropped once it is older than `lifetime`.
    pub const fn new(most: usize, lifetime: Duration) -> Self {
        Self {
            most,
            lifetime,
            kept: Mutex::new(VecDeque::new()),
        }
    }

    /// Keeps `value`. If there is no room, it drops the value and returns false.
    pub fn keep(&self, value: T) -> bool {
        let mut kept = self.live_values();
        let has_room = kept.len() < self.most;
        if has_room {
            kept.push_back((Instant::now(), value));
        }
        has_room
    }

    /// Takes out the oldest value that `is_wanted`.
    pub fn take(&self, is_wanted: impl Fn(&T) -> bool) -> Option<T> {
        let mut kept = self.live_values();
        let index = kept.iter().position(|(_, value)| is_wanted(value))?;
        kept.remove(index).map(|(_, value)| value)
    }

    /// Whether no value is kept.
    pub fn is_empty(&self) -> bool {
        self.live_values().is_empty()
    }

    /// Drops the values that are too old, which otherwise happens at the next use.
    pub fn drop_expired(&self) {
        drop(self.live_values());
    }

    fn live_values(&self) -> MutexGuard<'_, VecDeque<(Instant, T)>> {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        while let Some((since, _)) = kept.front()
            && since.elapsed() >= self.lifetime
        {
            kept.pop_front();
        }
        kept
    }
}

impl<T> fmt::Debug for Unfinished<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unfinished").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_refuses_and_an_old_value_is_gone() {
        let lasting = Unfinished::new(1, Duration::from_secs(600));
        assert!(lasting.keep(1));
        assert!(!lasting.keep(2));
        assert_eq!(lasting.take(|_| true), Some(1));

        let fleeting = Unfinished::new(1, Duration::ZERO);
        assert!(fleeting.keep(1));
        assert!(fleeting.keep(2));
        assert_eq!(fleeting.take(|_| true), None);
    }
}
