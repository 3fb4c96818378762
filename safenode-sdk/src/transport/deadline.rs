//! A call's deadline, and whether running out of time shows that the service is down.
//!
//! A timer that fires says only that time passed. So a waiting call wakes at short intervals, and
//! an interval counts against the service only if the call woke on time.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::activity::{Activity, Totals};
use crate::{Detail, Error};

/// A shorter silence is no evidence: a healthy service can take this long to reach.
const SHORTEST_OUTAGE: Duration = Duration::from_millis(100);
/// How often a waiting call wakes. Waking later than this after it was due is a stall.
const TICK: Duration = Duration::from_millis(25);
/// The time given, after a stall, to read an answer that came during it.
const GRACE: Duration = Duration::from_millis(100);
/// A process that keeps stalling must still end its calls.
const MAX_GRACES: u8 = 3;
const SHORTEST_OVERTIME: Duration = Duration::from_millis(250);
const REQUEST_TIMEOUT: u16 = 408;

/// How far past its deadline a call may wait, to make up for time in which we were not listening.
pub(super) fn overtime(timeout: Duration) -> Duration {
    (timeout / 2).max(SHORTEST_OVERTIME)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Waiting {
    /// For a slot. The calls that hold the slots do the listening.
    InQueue,
    ForService,
}

pub(super) struct Deadline<'a> {
    activity: &'a Activity,
    at_start: Totals,
    timeout: Duration,
    ends_at: Instant,
    last_awake: Instant,
    /// The time that this call has lost to stalls of our own.
    stalled: Duration,
    grace_until: Instant,
    graces: u8,
}

impl<'a> Deadline<'a> {
    pub fn start(activity: &'a Activity, timeout: Duration) -> Self {
        let now = Instant::now();
        Self {
            activity,
            at_start: activity.totals(),
            timeout,
            ends_at: now + timeout,
            last_awake: now,
            stalled: Duration::ZERO,
            grace_until: now,
            graces: 0,
        }
    }

    pub fn left(&self) -> Duration {
        self.ends_at.saturating_duration_since(Instant::now())
    }

    /// When the call last ran. It is as good as the time now, and cheaper.
    pub fn last_awake(&self) -> Instant {
        self.last_awake
    }

    pub fn has_passed(&self) -> bool {
        self.last_awake >= self.ends_at.max(self.grace_until)
    }

    /// Waits for the future until the call is next due to wake. `None` if it is not done by then.
    pub async fn look<F: Future + Unpin>(
        &mut self,
        waiting: Waiting,
        future: F,
    ) -> Option<F::Output> {
        let start = self.last_awake;
        let next_tick = start + TICK;
        let due = match waiting {
            _ if start >= self.ends_at => next_tick,
            Waiting::InQueue => self.ends_at,
            Waiting::ForService => self.ends_at.min(next_tick),
        };
        let output = timeout_at(due, future).await.ok();
        let was_on_time = self.wake(due);
        if output.is_none() && was_on_time && waiting == Waiting::ForService {
            self.activity.note_listening(start, self.last_awake);
        }
        output
    }

    /// Sleeps between two attempts.
    pub async fn sleep(&mut self, wait: Duration) {
        let due = Instant::now() + wait;
        tokio::time::sleep_until(due).await;
        self.wake(due);
    }

    /// Notes that the call runs again, and returns whether that is on time.
    fn wake(&mut self, due: Instant) -> bool {
        let now = Instant::now();
        self.last_awake = now;
        let lateness = now.saturating_duration_since(due);
        if lateness <= TICK {
            return true;
        }
        self.stalled += lateness;
        if now + GRACE > self.ends_at && self.graces < MAX_GRACES {
            self.graces += 1;
            self.grace_until = now + GRACE;
        }
        false
    }

    /// The error for a deadline that has passed, or `None` while lost time is being made up.
    pub fn error(&self) -> Option<Error> {
        let timeout = self.timeout;
        if timeout < SHORTEST_OUTAGE {
            return Some(too_short());
        }
        if let Some(overloaded) = self.overloaded() {
            return Some(overloaded);
        }
        if self.listened() >= timeout {
            let why = format!("no complete answer within {timeout:?}");
            return Some(Error::Timeout(Detail::new(why)));
        }
        if self.last_awake < self.ends_at + overtime(timeout) {
            return None;
        }
        let why = format!("much of the {timeout:?} passed in this client's own queue or in stalls");
        Some(Error::Overloaded(Detail::new(why)))
    }

    /// An error if the service has answered since the call began, or if we stalled for long.
    pub fn overloaded(&self) -> Option<Error> {
        let answers = self.activity.totals().answers - self.at_start.answers;
        if answers == 0 {
            return self.long_stall();
        }
        let why = format!("the service answered {answers} of this client's other calls meanwhile");
        Some(Error::Overloaded(Detail::new(why)))
    }

    /// The error to give in place of an outage that may be our own doing.
    pub fn doubt(&self, error: &Error, sent_at: Instant) -> Option<Error> {
        match error {
            // A timer inside the HTTP client fired, such as the limit on connecting.
            Error::Timeout(detail) if detail.status().is_none() => {
                self.doubt_early_timeout(sent_at)
            }
            // A server gives up on a client that stalls before it has sent its request.
            Error::Timeout(detail) if detail.status() == Some(REQUEST_TIMEOUT) => self.long_stall(),
            Error::Unavailable(detail) if detail.status().is_none() => self.long_stall(),
            _ => None,
        }
    }

    fn doubt_early_timeout(&self, sent_at: Instant) -> Option<Error> {
        if let Some(overloaded) = self.overloaded() {
            return Some(overloaded);
        }
        let elapsed = self.last_awake.saturating_duration_since(sent_at);
        if elapsed < SHORTEST_OUTAGE {
            return Some(too_short());
        }
        if self.stalled > elapsed / 2 {
            return Some(self.stall_error());
        }
        None
    }

    fn listened(&self) -> Duration {
        self.activity.totals().listened - self.at_start.listened
    }

    fn long_stall(&self) -> Option<Error> {
        (self.stalled > overtime(self.timeout)).then(|| self.stall_error())
    }

    fn stall_error(&self) -> Error {
        let why = format!("this thread or process stalled for {:.1?}", self.stalled);
        Error::Overloaded(Detail::new(why))
    }
}

fn too_short() -> Error {
    let why = format!("a time limit under {SHORTEST_OUTAGE:?} is too short to show an outage");
    Error::Overloaded(Detail::new(why))
}

/// Waits one tick for an answer that no caller waits for any more.
pub(super) async fn listen<F: Future + Unpin>(activity: &Activity, future: F) -> Option<F::Output> {
    Deadline::start(activity, TICK)
        .look(Waiting::ForService, future)
        .await
}
