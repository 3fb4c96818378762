//! How far back a limit counts.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::count::{Micros, micros};
use crate::ConfigError;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const SHORTEST: Duration = Duration::from_millis(1);
const LONGEST: Duration = DAY.saturating_mul(36_500);

/// How far back a limit counts, by the store's clock.
///
/// It prints as `24h` or `day (Europe/Paris)`, and can be parsed from that text.
///
/// ```
/// use std::time::Duration;
///
/// use safenode_sdk::store::{Charge, Period, Window};
///
/// let hourly = Window::sliding(Duration::from_secs(3600));
/// let mails = Charge::new("mails", 1).at_most(20).within(hourly);
///
/// let daily = Window::calendar(Period::Day, "Europe/Paris")?;
/// let refunds = Charge::new("refunds", 250).at_most(2000).within(daily);
/// # Ok::<(), safenode_sdk::ConfigError>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Window(Kind);

#[derive(Clone, PartialEq, Eq)]
enum Kind {
    Sliding(Duration),
    Calendar(Period, TimeZone),
}

/// A stretch of the calendar, from midnight to midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Period {
    /// One day.
    Day,
    /// Monday to Sunday.
    Week,
    /// One month.
    Month,
}

impl Window {
    /// The `length` of time that ends now, kept between a millisecond and a hundred years. An
    /// amount leaves it at most a thousandth of `length` late, and never early.
    pub fn sliding(length: Duration) -> Self {
        Self(Kind::Sliding(length.clamp(SHORTEST, LONGEST)))
    }

    /// The current day, week or month in a time zone, such as `UTC` or `America/New_York`.
    ///
    /// # Errors
    ///
    /// If `zone` is not the name of a time zone.
    pub fn calendar(period: Period, zone: &str) -> Result<Self, ConfigError> {
        match TimeZone::get(zone) {
            Ok(zone) if !zone.is_unknown() => Ok(Self(Kind::Calendar(period, zone))),
            _ => Err(ConfigError::new(format_args!(
                "`{zone}` is not a time zone; give a name such as `UTC` or `Europe/Paris`"
            ))),
        }
    }

    /// Its length. For a calendar window, that is the usual length of the longest such period.
    pub fn length(&self) -> Duration {
        match self.0 {
            Kind::Sliding(length) => length,
            Kind::Calendar(Period::Day, _) => DAY,
            Kind::Calendar(Period::Week, _) => DAY * 7,
            Kind::Calendar(Period::Month, _) => DAY * 31,
        }
    }

    /// The day, week or month that holds `time`, or `None` for a sliding window. A time outside the
    /// calendar gets all of time, so that every call counts.
    pub fn period_at(&self, time: Micros) -> Option<Range<Micros>> {
        let Kind::Calendar(period, zone) = &self.0 else {
            return None;
        };
        Some(
            period
                .around(time, zone)
                .unwrap_or(Micros::MIN..Micros::MAX),
        )
    }

    /// The time of the earliest call that counts at `now`.
    pub fn start(&self, now: Micros) -> Micros {
        match self.period_at(now) {
            Some(period) => period.start,
            None => now.saturating_sub(micros(self.length()) - 1),
        }
    }
}

impl Period {
    fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
        }
    }

    fn around(self, time: Micros, zone: &TimeZone) -> Result<Range<Micros>, jiff::Error> {
        let today = zone.to_datetime(Timestamp::from_microsecond(time)?).date();
        let days_since_monday = today.weekday().to_monday_zero_offset();
        let (first_day, length) = match self {
            Self::Day => (today, 1.day()),
            Self::Week => (today.checked_sub(days_since_monday.days())?, 1.week()),
            Self::Month => (today.first_of_month(), 1.month()),
        };
        let midnight = |day: Date| zone.to_timestamp(day.into()).map(Timestamp::as_microsecond);
        Ok(midnight(first_day)?..midnight(first_day.checked_add(length)?)?)
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Sliding(length) => {
                let length = SignedDuration::try_from(*length).unwrap_or(SignedDuration::MAX);
                write!(f, "{length:#}")
            }
            Kind::Calendar(period, zone) => {
                write!(
                    f,
                    "{} ({})",
                    period.name(),
                    zone.iana_name().unwrap_or("UTC")
                )
            }
        }
    }
}

impl fmt::Debug for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Window({self})")
    }
}

impl FromStr for Window {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        if let Some((name, zone)) = text.split_once(" (")
            && let Some(zone) = zone.strip_suffix(')')
        {
            for period in [Period::Day, Period::Week, Period::Month] {
                if period.name() == name {
                    return Self::calendar(period, zone);
                }
            }
        }
        match text.parse::<SignedDuration>() {
            Ok(length) if length.is_positive() => Ok(Self::sliding(length.unsigned_abs())),
            _ => Err(ConfigError::new(
                "a window is a length of time such as `24h`, or a period such as `day (UTC)`",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::Window;

    fn period(window: &str, time: &str) -> String {
        let time = time.parse::<Timestamp>().unwrap().as_microsecond();
        let period = window.parse::<Window>().unwrap().period_at(time).unwrap();
        let start = Timestamp::from_microsecond(period.start).unwrap();
        let end = Timestamp::from_microsecond(period.end).unwrap();
        format!("{start} {end}")
    }

    #[test]
    fn a_period_runs_from_midnight_to_midnight_in_its_zone() {
        // The clocks go forward on this day, so it has 23 hours.
        assert_eq!(
            period("day (Europe/Paris)", "2026-03-28T23:00Z"),
            "2026-03-28T23:00:00Z 2026-03-29T22:00:00Z"
        );
        // A Sunday.
        assert_eq!(
            period("week (UTC)", "2026-03-29T23:59Z"),
            "2026-03-23T00:00:00Z 2026-03-30T00:00:00Z"
        );
        assert_eq!(
            period("month (Asia/Tokyo)", "2028-01-31T15:00Z"),
            "2028-01-31T15:00:00Z 2028-02-29T15:00:00Z"
        );
    }

    #[test]
    fn a_window_is_read_back_from_its_text() {
        for text in [
            "24h",
            "1h 30m",
            "250ms",
            "week (America/New_York)",
            "day (UTC)",
        ] {
            assert_eq!(text.parse::<Window>().unwrap().to_string(), text);
        }
        for text in ["", "0s", "-1h", "day", "day (Mars/Olympus)", "year (UTC)"] {
            assert!(text.parse::<Window>().is_err(), "{text}");
        }
    }
}
