//! The rate limit and the monthly cap.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::tz::TimeZone;

#[derive(Debug, Default)]
pub(super) struct Limits {
    pub rate: Option<(u64, Duration)>,
    pub cap: Option<u64>,
    window: Option<(Instant, u64)>,
    month: (i16, i8),
    used_this_month: u64,
    pub evaluations: u64,
}

pub(super) struct Rate {
    pub limit: u64,
    pub remaining: u64,
    /// Set when this request is over the limit.
    pub retry_after: Option<u64>,
}

impl Limits {
    /// Counts a request. As in Laravel, a window starts with its first request.
    pub fn hit(&mut self) -> Option<Rate> {
        let (limit, length) = self.rate?;
        let (started, hits) = self
            .window
            .filter(|(started, _)| started.elapsed() < length)
            .unwrap_or((Instant::now(), 0));
        self.window = Some((started, limit.min(hits + 1)));
        let left = length
            .saturating_sub(started.elapsed())
            .as_secs_f64()
            .ceil() as u64;
        Some(Rate {
            limit,
            remaining: limit.saturating_sub(hits + 1),
            retry_after: (hits >= limit).then_some(left.max(1)),
        })
    }

    /// Counts an evaluation, or gives the cap that it would pass.
    pub fn spend(&mut self) -> Result<(), u64> {
        if let Some(cap) = self.cap {
            let today = TimeZone::UTC.to_datetime(Timestamp::now());
            if self.month != (today.year(), today.month()) {
                (self.month, self.used_this_month) = ((today.year(), today.month()), 0);
            }
            if self.used_this_month >= cap {
                return Err(cap);
            }
            self.used_this_month += 1;
        }
        self.evaluations += 1;
        Ok(())
    }
}
