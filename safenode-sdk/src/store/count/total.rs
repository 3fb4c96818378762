//! A sum of amounts that is never rounded.

use std::fmt;
use std::str::FromStr;

use rust_decimal::Decimal;

use crate::store::{Amount, StoreError};

/// The most decimal places that an amount has.
const PLACES: u32 = 28;
const ONE: u128 = 10_u128.pow(PLACES);

/// A running total. It is wider than an [`Amount`], so that one huge amount cannot hide the small
/// ones that follow it. It prints as a plain decimal, and can be parsed from one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Total {
    whole: u128,
    /// In units of the last decimal place.
    fraction: u128,
}

impl Total {
    pub(crate) fn plus(self, other: Self) -> Self {
        let fraction = self.fraction + other.fraction;
        let carry = u128::from(fraction >= ONE);
        Self {
            whole: self.whole.saturating_add(other.whole).saturating_add(carry),
            fraction: fraction - carry * ONE,
        }
    }

    /// The difference, down to zero.
    pub(crate) fn minus(self, other: Self) -> Self {
        if self <= other {
            return Self::default();
        }
        let borrow = u128::from(self.fraction < other.fraction);
        Self {
            whole: self.whole - other.whole - borrow,
            fraction: self.fraction + borrow * ONE - other.fraction,
        }
    }

    /// The least amount that is no smaller, up to [`Amount::MAX`].
    pub fn to_amount(self) -> Amount {
        let most_places = if self.fraction == 0 { 0 } else { PLACES };
        let decimal = (0..=most_places)
            .rev()
            .find_map(|places| self.rounded_up(places));
        decimal.map_or(Amount::MAX, |decimal| Amount(decimal.normalize()))
    }

    /// `None` if a decimal cannot hold so many digits.
    fn rounded_up(self, places: u32) -> Option<Decimal> {
        let unit = 10_u128.pow(places);
        let fraction = self.fraction.div_ceil(ONE / unit);
        let digits = self.whole.checked_mul(unit)?.checked_add(fraction)?;
        Decimal::try_from_i128_with_scale(digits.try_into().ok()?, places).ok()
    }
}

impl From<Amount> for Total {
    fn from(amount: Amount) -> Self {
        let digits = amount.0.mantissa().unsigned_abs();
        let unit = 10_u128.pow(amount.0.scale());
        Self {
            whole: digits / unit,
            fraction: digits % unit * (ONE / unit),
        }
    }
}

impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.fraction == 0 {
            return write!(f, "{}", self.whole);
        }
        let fraction = format!("{:028}", self.fraction);
        write!(f, "{}.{}", self.whole, fraction.trim_end_matches('0'))
    }
}

impl FromStr for Total {
    type Err = StoreError;

    fn from_str(text: &str) -> Result<Self, StoreError> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        match (whole.parse(), format!("{fraction:0<28}").parse()) {
            (Ok(whole), Ok(digits)) if fraction.len() <= PLACES as usize => Ok(Self {
                whole,
                fraction: digits,
            }),
            _ => Err(StoreError::new("it holds a count that is not a number")),
        }
    }
}
