//! Reads numbers as exact decimals, so that `0.1 + 0.2 == 0.3` and long ids stay distinct.

use rust_decimal::Decimal;
use serde_json::Number;

use super::fault::Problem;

pub(super) const OUT_OF_RANGE: Problem = Problem::Is("a number that does not fit in 28 digits");

/// `None` if the number cannot be held exactly.
pub(crate) fn from_json(number: &Number) -> Option<Decimal> {
    match number.as_i64() {
        Some(whole) => Some(whole.into()),
        None => from_digits(&number.to_string()),
    }
}

/// The shortest decimal that is read as `number`, which is the one that its author wrote.
pub(super) fn from_f64(number: f64) -> Option<Decimal> {
    from_digits(&number.to_string())
}

/// Reads digits with an optional minus sign and decimal point, and nothing else.
pub(super) fn from_plain_text(text: &str) -> Result<Decimal, Problem> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit());
    if !is_digits(whole) || !is_digits(fraction) {
        return Err(Problem::Is("not a plain decimal, such as 12.50"));
    }
    from_digits(text).ok_or(OUT_OF_RANGE)
}

fn from_digits(text: &str) -> Option<Decimal> {
    /// No longer text can be exact, and the decimal parser recurses once for each digit.
    const LONGEST: usize = 64;

    if text.len() > LONGEST {
        return None;
    }
    match text.split_once(['e', 'E']) {
        // Reading the exponent rounds a mantissa that is too long, so that is ruled out first.
        Some((mantissa, _)) => {
            Decimal::from_str_exact(mantissa).ok()?;
            Decimal::from_scientific(text).ok()
        }
        None => Decimal::from_str_exact(text).ok(),
    }
}
