//! What all clones of a client remember about its service: throttles, a spent quota, the breaker
//! and the rate limit.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use reqwest::Url;
use tokio::time::Instant;

use super::{RateLimit, lock};
use crate::error::{LONGEST_MEMORY, throttle_memory};
use crate::{Detail, Error};

#[derive(Clone, Copy, Debug)]
pub(crate) struct HealthSettings {
    pub failures_to_open: u32,
    pub cooldown: Duration,
    pub rate_window: Duration,
}

#[derive(Debug)]
pub(super) struct Health {
    settings: HealthSettings,
    /// How long an open breaker is believed when no probe confirms it.
    open_at_most: Duration,
    /// The service's host and port.
    #[cfg_attr(not(feature = "metrics"), expect(dead_code))]
    service: Arc<str>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    limited: Option<Limited>,
    failures: u32,
    opened_at: Option<Instant>,
    probing: bool,
    window: Option<Window>,
}

#[derive(Debug)]
struct Limited {
    error: Error,
    since: Instant,
    remember_for: Duration,
}

#[derive(Clone, Copy, Debug)]
struct Window {
    /// When this client first saw the window, which is no earlier than it began.
    seen_at: Instant,
    limit: u64,
    remaining: u64,
}

/// What a finished call shows about the service.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HealthSignal {
    Up,
    Down,
    /// Down, in a way that no stall of ours can explain.
    Unreachable,
    Unknown,
}

/// Permission to call the service. If it is the breaker's probe, dropping it lets another call
/// probe.
pub(super) struct Admission<'a> {
    health: &'a Health,
    is_probe: bool,
}

impl Health {
    pub fn new(settings: HealthSettings, timeout: Duration, url: &Url) -> Self {
        let probe_wait = timeout.saturating_mul(2);
        Self {
            settings,
            open_at_most: settings.cooldown.saturating_add(probe_wait),
            service: format!(
                "{}:{}",
                url.host_str().unwrap_or_default(),
                url.port_or_known_default().unwrap_or_default()
            )
            .into(),
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// The throttle or spent quota that still holds, with the time that is left of it.
    pub fn limit(&self) -> Option<Error> {
        self.state().limit()
    }

    pub fn remember(&self, error: &Error) {
        let remember_for = match error {
            Error::RateLimited(limit) => throttle_memory(limit),
            Error::QuotaExceeded(_) => LONGEST_MEMORY,
            _ => return,
        };
        self.state().limited = Some(Limited {
            error: error.clone(),
            since: Instant::now(),
            remember_for,
        });
    }

    pub fn admit(&self) -> Result<Admission<'_>, Error> {
        let mut state = self.state();
        // Old failures say nothing about the service now, so all calls go through. The count is
        // kept, and one more failure opens the breaker again.
        state
            .opened_at
            .take_if(|opened_at| opened_at.elapsed() > self.open_at_most);
        let Some(opened_at) = state.opened_at else {
            return Ok(Admission {
                health: self,
                is_probe: false,
            });
        };
        let left = self.settings.cooldown.saturating_sub(opened_at.elapsed());
        if !left.is_zero() || state.probing {
            // A limit that still holds is the stricter answer, since it never opens a gate.
            return Err(state.limit().unwrap_or_else(|| {
                let why = format!(
                    "{} calls in a row failed, so it is not being asked for now",
                    state.failures
                );
                Error::Unavailable(Detail::new(why).with_retry_after(left))
            }));
        }
        state.probing = true;
        Ok(Admission {
            health: self,
            is_probe: true,
        })
    }

    pub fn close_breaker(&self) {
        let mut state = self.state();
        state.close_breaker();
        self.report_breaker(&state);
    }

    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    fn report_breaker(&self, state: &State) {
        #[cfg(feature = "metrics")]
        metrics::gauge!("safenode_breaker_open", "service" => Arc::clone(&self.service))
            .set(u8::from(state.opened_at.is_some()));
    }

    pub fn note_rate(&self, rate: RateLimit) {
        let now = Instant::now();
        let mut state = self.state();
        // Replies to concurrent calls come in any order, so a count that rises is no proof of a new
        // window.
        let is_first_of_window = rate.remaining.saturating_add(1) >= rate.limit;
        if let Some(window) = &mut state.window
            && now - window.seen_at < self.settings.rate_window
            && !is_first_of_window
        {
            window.remaining = window.remaining.min(rate.remaining);
            window.limit = rate.limit;
            return;
        }
        state.window = Some(Window {
            seen_at: now,
            limit: rate.limit,
            remaining: rate.remaining,
        });
    }

    /// How long background calls should wait, to leave a fifth of the window to real checks.
    pub fn audit_delay(&self) -> Duration {
        let state = self.state();
        let mut delay = Duration::ZERO;
        if let Some(throttle) = state.limit().and_then(|error| error.retry_after()) {
            delay = throttle.min(LONGEST_MEMORY);
        }
        if let Some(window) = state.window
            && window.remaining <= window.limit.div_ceil(5)
        {
            let left = self
                .settings
                .rate_window
                .saturating_sub(window.seen_at.elapsed());
            delay = delay.max(left);
        }
        // Otherwise a whole queue would fail, unsent, in the moment that the breaker is open.
        if let Some(opened_at) = state.opened_at {
            let left = self.settings.cooldown.saturating_sub(opened_at.elapsed());
            delay = delay.max(left);
        }
        delay
    }
}

impl State {
    fn close_breaker(&mut self) {
        self.failures = 0;
        self.opened_at = None;
    }

    fn limit(&self) -> Option<Error> {
        let limited = self.limited.as_ref()?;
        let elapsed = limited.since.elapsed();
        if elapsed >= limited.remember_for {
            return None;
        }
        let Error::RateLimited(throttle) = &limited.error else {
            return Some(limited.error.clone());
        };
        let wait = throttle.retry_after().unwrap_or(limited.remember_for);
        let left = wait.saturating_sub(elapsed);
        Some(Error::RateLimited(throttle.clone().with_retry_after(left)))
    }
}

impl Admission<'_> {
    pub fn finish(self, signal: HealthSignal) {
        let mut state = self.health.state();
        let has_failed_lately = state.failures > 0;
        match signal {
            HealthSignal::Up => state.close_breaker(),
            HealthSignal::Down | HealthSignal::Unreachable => {
                state.failures = state.failures.saturating_add(1);
                let is_too_many = state.failures >= self.health.settings.failures_to_open;
                if self.is_probe || (is_too_many && state.opened_at.is_none()) {
                    state.opened_at = Some(Instant::now());
                }
            }
            HealthSignal::Unknown => {}
        }
        if has_failed_lately || state.failures > 0 {
            self.health.report_breaker(&state);
        }
    }
}

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        if self.is_probe {
            self.health.state().probing = false;
        }
    }
}
