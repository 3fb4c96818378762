//! Times, durations and their parts.

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;

use crate::condition::fault::Problem;
use crate::condition::value::Value;

/// CEL counts each of these from 0, except for the year and the date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Year,
    Month,
    Date,
    DayOfMonth,
    DayOfWeek,
    DayOfYear,
    Hours,
    Minutes,
    Seconds,
    Milliseconds,
}

impl Part {
    /// This part of a time, in UTC if no zone is given, or the whole length of a duration.
    pub(super) fn of(self, value: &Value<'_>, zone_name: Option<&str>) -> Result<Decimal, Problem> {
        let part = match (value, self) {
            (Value::Time(time), _) => {
                let zone = zone_name.map_or(Ok(TimeZone::UTC), zone)?;
                self.of_time(*time, &zone).into()
            }
            (Value::Duration(duration), Self::Hours) => duration.as_hours(),
            (Value::Duration(duration), Self::Minutes) => duration.as_mins(),
            (Value::Duration(duration), Self::Seconds) => duration.as_secs(),
            (Value::Duration(duration), Self::Milliseconds) => duration.subsec_millis().into(),
            (other, _) => return Err(other.is_not("a time")),
        };
        Ok(part.into())
    }

    fn of_time(self, time: Timestamp, zone: &TimeZone) -> i16 {
        let time = zone.to_datetime(time);
        match self {
            Self::Year => time.year(),
            Self::Month => (time.month() - 1).into(),
            Self::Date => time.day().into(),
            Self::DayOfMonth => (time.day() - 1).into(),
            Self::DayOfWeek => time.weekday().to_sunday_zero_offset().into(),
            Self::DayOfYear => time.day_of_year() - 1,
            Self::Hours => time.hour().into(),
            Self::Minutes => time.minute().into(),
            Self::Seconds => time.second().into(),
            Self::Milliseconds => time.millisecond(),
        }
    }
}

pub(super) fn timestamp(text: &str) -> Result<Timestamp, Problem> {
    let not_a_time = Problem::Is("not a time such as 2027-01-31T09:00:00Z");
    text.parse().map_err(|_| not_a_time)
}

pub(super) fn duration(text: &str) -> Result<SignedDuration, Problem> {
    let not_a_duration = Problem::Is("not a duration such as 90m or 24h");
    text.parse().map_err(|_| not_a_duration)
}

pub(super) fn zone(name: &str) -> Result<TimeZone, Problem> {
    let unknown = Problem::Is("a time in a zone that is not known");
    // The parser for offsets also takes any word that ends in a digit, as a POSIX rule.
    let zone = if name.starts_with(['+', '-']) {
        DateTimeParser::new().parse_time_zone(name)
    } else {
        TimeZone::get(name)
    };
    zone.map_err(|_| unknown)
}
