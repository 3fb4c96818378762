//! What all calls of a client have heard from the service, and for how long they heard nothing.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;

use super::lock;

#[derive(Debug, Default)]
pub(super) struct Activity(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    totals: Totals,
    /// The end of the latest stretch in `totals.listened`, so that overlaps count once.
    listened_until: Option<Instant>,
    last_answer_at: Option<Instant>,
    /// When the newest request that has been answered was sent.
    newest_answered: Option<Instant>,
}

/// Counts that only grow. A call compares them with what they were when it began.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    pub answers: u64,
    /// The time in which the service had a request of ours, and we were awake to hear an answer.
    pub listened: Duration,
}

impl Activity {
    pub fn totals(&self) -> Totals {
        lock(&self.0).totals
    }

    /// The service finished an answer, which shows that it is up.
    pub fn note_answer(&self, sent_at: Instant) {
        let now = Instant::now();
        let mut state = lock(&self.0);
        state.totals.answers += 1;
        state.last_answer_at = Some(now);
        state.newest_answered = state.newest_answered.max(Some(sent_at));
    }

    /// A request waited for its answer, awake, from `start` to `end`.
    pub fn note_listening(&self, start: Instant, end: Instant) {
        let mut state = lock(&self.0);
        let start = state.listened_until.map_or(start, |until| until.max(start));
        state.totals.listened += end.saturating_duration_since(start);
        state.listened_until = Some(end.max(start));
    }

    /// Whether the service may still be working towards a request: it has answered none that was
    /// sent later, and has not been silent for `timeout`.
    pub fn may_be_in_backlog(&self, sent_at: Instant, timeout: Duration) -> bool {
        let state = lock(&self.0);
        let is_overtaken = state.newest_answered > Some(sent_at);
        let silent_since = state.last_answer_at.map_or(sent_at, |at| at.max(sent_at));
        !is_overtaken && silent_since.elapsed() < timeout
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn overlapping_waits_count_once_and_gaps_not_at_all() {
        let activity = Activity::default();
        let zero = Instant::now();
        for (start, end) in [(0, 2), (1, 3), (1, 2), (7, 8)] {
            activity.note_listening(zero + SECOND * start, zero + SECOND * end);
        }
        assert_eq!(activity.totals().listened, SECOND * 4);
    }

    #[test]
    fn a_request_leaves_the_backlog_when_a_later_one_is_answered_or_all_is_silent() {
        let activity = Activity::default();
        let sent_at = Instant::now();
        activity.note_answer(sent_at - SECOND);
        assert!(activity.may_be_in_backlog(sent_at, SECOND * 600));
        assert!(!activity.may_be_in_backlog(sent_at, Duration::ZERO));
        activity.note_answer(sent_at + SECOND);
        assert!(!activity.may_be_in_backlog(sent_at, SECOND * 600));
    }
}
