//! An exact quantity.

use std::fmt;
use std::str::FromStr;

use rust_decimal::Decimal;
use rust_decimal::prelude::{FromPrimitive, ToPrimitive};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::count::Total;
use crate::ConfigError;

/// A decimal of up to 28 digits that is never negative: money, or a number of calls.
///
/// It serialises as text, so that no reader rounds it.
///
/// ```
/// use safenode_sdk::store::Amount;
///
/// let dime: Amount = "0.10".parse()?;
/// assert_eq!(dime.plus(dime).plus(dime).to_string(), "0.3");
/// assert!("-1".parse::<Amount>().is_err());
/// # Ok::<(), safenode_sdk::ConfigError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(pub(super) Decimal);

impl Amount {
    /// Nothing.
    pub const ZERO: Self = Self(Decimal::ZERO);
    /// One call.
    pub const ONE: Self = Self(Decimal::ONE);
    /// The largest amount. A sum that would be larger stops here.
    pub const MAX: Self = Self(Decimal::MAX);

    /// The nearest decimal, so that `0.1 + 0.2` is 0.3. `None` if the number is negative, not
    /// finite or too large.
    pub fn from_f64(number: f64) -> Option<Self> {
        if number < 0.0 {
            return None;
        }
        Decimal::from_f64(number).map(|decimal| Self(decimal.abs()))
    }

    /// The nearest floating-point number.
    pub fn to_f64(self) -> f64 {
        self.0.to_f64().unwrap_or(f64::MAX)
    }

    /// The whole part, up to `u64::MAX`.
    pub fn to_u64(self) -> u64 {
        self.0.to_u64().unwrap_or(u64::MAX)
    }

    /// The sum, up to [`MAX`](Self::MAX). One with too many digits is rounded up.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Total::from(self).plus(other.into()).to_amount()
    }

    /// The difference, down to zero. One with too many digits is rounded up.
    #[must_use]
    pub fn minus(self, other: Self) -> Self {
        Total::from(self).minus(other.into()).to_amount()
    }
}

impl From<u64> for Amount {
    fn from(number: u64) -> Self {
        Self(number.into())
    }
}

impl FromStr for Amount {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        match Decimal::from_str_exact(text) {
            Ok(decimal) if decimal >= Decimal::ZERO => Ok(Self(decimal.abs())),
            _ => Err(ConfigError::new(
                "an amount is a plain decimal of up to 28 digits, and is not negative",
            )),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.normalize().fmt(f)
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::Amount;

    #[test]
    fn a_float_becomes_the_decimal_that_was_meant() {
        assert_eq!(Amount::from_f64(0.1 + 0.2).unwrap().to_string(), "0.3");
        assert_eq!(Amount::from_f64(1999.99).unwrap().to_string(), "1999.99");
        assert_eq!(Amount::from_f64(-0.0).unwrap().to_string(), "0");
        for impossible in [-0.01, f64::NAN, f64::INFINITY, 1e40] {
            assert_eq!(Amount::from_f64(impossible), None);
        }
    }

    #[test]
    fn a_sum_with_too_many_digits_is_rounded_up() {
        let speck: Amount = "0.000000000000000000000000001".parse().unwrap();
        for (whole, sum) in [
            ("1", "1.000000000000000000000000001"),
            ("2000", "2000.0000000000000000000000001"),
            (
                "9000000000000000000000000000",
                "9000000000000000000000000001",
            ),
        ] {
            assert_eq!(
                whole.parse::<Amount>().unwrap().plus(speck).to_string(),
                sum
            );
        }
        assert_eq!(Amount::MAX.plus(speck), Amount::MAX);
        assert_eq!(Amount::from(2000).minus(speck), Amount::from(2000));
    }

    #[test]
    fn arithmetic_stops_at_both_ends() {
        assert_eq!(Amount::MAX.plus(Amount::ONE), Amount::MAX);
        assert_eq!(Amount::ONE.minus(Amount::from(2)), Amount::ZERO);
    }
}
