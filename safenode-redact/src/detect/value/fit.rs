//! Says whether a value can be what its name says.

use crate::detect::harmless;
use crate::names::{Field, MIN_CODE_LEN};
use crate::randomness::is_key;
use crate::text::count;

/// How much of a value is read before deciding on it.
pub const SAMPLE_LEN: usize = 256;
const MAX_TINY_LEN: usize = 2;

pub fn fits(value: &[u8], field: Field) -> bool {
    let value = value.get(..SAMPLE_LEN).unwrap_or(value);
    if is_flag_or_colour(value, field) {
        return false;
    }
    match field {
        Field::Code => {
            let is_half_digits = count(value, u8::is_ascii_digit) * 2 >= value.len();
            value.len() >= MIN_CODE_LEN && is_half_digits
        }
        Field::Password => {
            // As in Docker's `--secret id=npm`.
            let is_secrets_id = value.starts_with(b"id=");
            // A count or a sign, as in `PASS=12`.
            let is_tiny = value.len() <= MAX_TINY_LEN && !value.iter().any(u8::is_ascii_alphabetic);
            !is_secrets_id && !is_tiny && !harmless::is_plain_url(value)
        }
        Field::Key => is_key(value),
        _ => !harmless::is_version(value) && !harmless::is_plain_url(value),
    }
}

/// `CLIENT_PLUGIN_AUTH = 0x00080000`, or a highlighter's `Token: "#000080"`.
fn is_flag_or_colour(value: &[u8], field: Field) -> bool {
    match value {
        [b'0', b'x', digits @ ..] => digits.len() <= 8 && digits.iter().all(u8::is_ascii_digit),
        [b'#', digits @ ..] if field == Field::Token => {
            digits.len() == 6 && digits.iter().all(u8::is_ascii_hexdigit)
        }
        _ => false,
    }
}
