//! The rate limit and the monthly cap.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

#[derive(Debug, Default)]
pub(super) struct Limits {
    pub rate: Option<RateLimit>,
    pub monthly_cap: Option<MonthlyCap>,
    pub evaluations: u64,
}

impl Limits {
    /// Counts a request against the rate limit, if there is one.
    pub fn count_request(&mut self) -> Option<RateStatus> {
        self.rate.as_mut().map(RateLimit::count)
    }

    /// Counts an evaluation, or gives the cap that it would pass.
    pub fn count_evaluation(&mut self) -> Result<(), u64> {
        if let Some(monthly_cap) = &mut self.monthly_cap {
            monthly_cap.count()?;
        }
        self.evaluations += 1;
        Ok(())
    }
}

#[derive(Debug)]
pub(super) struct RateLimit {
    limit: u64,
    window: Duration,
    /// As in Laravel, a window starts with its first request.
    window_start: Option<Instant>,
    used: u64,
}

pub(super) struct RateStatus {
    pub limit: u64,
    pub remaining: u64,
    /// Set when this request is over the limit.
    pub retry_after_secs: Option<u64>,
}

impl RateLimit {
    pub fn new(limit: u64, window: Duration) -> Self {
        Self {
            limit,
            window,
            window_start: None,
            used: 0,
        }
    }

    fn count(&mut self) -> RateStatus {
        let elapsed = match self.window_start.map(|start| start.elapsed()) {
            Some(elapsed) if elapsed < self.window => elapsed,
            _ => {
                self.window_start = Some(Instant::now());
                self.used = 0;
                Duration::ZERO
            }
        };
        let mut retry_after_secs = None;
        if self.used < self.limit {
            self.used += 1;
        } else {
            let left = self.window.saturating_sub(elapsed);
            let whole_seconds = left.as_secs_f64().ceil() as u64;
            retry_after_secs = Some(whole_seconds.max(1));
        }
        RateStatus {
            limit: self.limit,
            remaining: self.limit - self.used,
            retry_after_secs,
        }
    }
}

#[derive(Debug)]
pub(super) struct MonthlyCap {
    cap: u64,
    /// The first day of the month that `used` counts.
    month: Option<Date>,
    used: u64,
}

impl MonthlyCap {
    pub fn new(cap: u64) -> Self {
        Self {
            cap,
            month: None,
            used: 0,
        }
    }

    fn count(&mut self) -> Result<(), u64> {
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let month = Some(today.first_of_month());
        if self.month != month {
            self.month = month;
            self.used = 0;
        }
        if self.used >= self.cap {
            return Err(self.cap);
        }
        self.used += 1;
        Ok(())
    }
}
