//! Times and lengths of time, as people type them.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};

/// A number of seconds, or a length such as `500ms` or `7d`.
pub fn duration(text: &str) -> Result<Duration> {
    let text = text.trim();
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => with_units(text),
    };
    duration.context("write a length of time such as 500ms, 2s, 1h or 7d")
}

/// A moment, in UTC unless it has an offset, or a length such as `2h` for that long ago.
pub fn moment(text: &str) -> Result<Timestamp> {
    if let Ok(moment) = text.parse() {
        return Ok(moment);
    }
    if let Ok(civil) = text.parse() {
        return Ok(TimeZone::UTC.to_timestamp(civil)?);
    }
    // A bare number is not taken, since it may be a year as well as seconds.
    let ago = with_units(text.trim())
        .context("write a time such as 2027-01-31, 2027-01-31T09:00:00Z or 2h")?;
    Ok(Timestamp::now().checked_sub(ago)?)
}

fn with_units(text: &str) -> Option<Duration> {
    let span: Span = text.parse().ok()?;
    let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    signed.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_is_seconds_or_has_units() {
        assert_eq!(duration("1.5").unwrap(), Duration::from_millis(1500));
        assert_eq!(duration(" 2d ").unwrap(), Duration::from_secs(172_800));
        assert!(duration("-1s").is_err());
        assert!(duration("soon").is_err());
    }

    #[test]
    fn a_moment_is_in_utc_unless_it_says_otherwise() {
        assert_eq!(
            moment("2027-01-31").unwrap().to_string(),
            "2027-01-31T00:00:00Z"
        );
        assert_eq!(
            moment("2027-01-31T09:00+01:00").unwrap().to_string(),
            "2027-01-31T08:00:00Z"
        );
        assert!(moment("2027").is_err());
    }
}
