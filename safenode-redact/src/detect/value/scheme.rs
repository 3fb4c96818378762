//! The word that opens an authorization value, and is no part of the secret.

use crate::names::Field;
use crate::text::{Text, is_one_of};

#[rustfmt::skip]
const SCHEMES: &[&str] = &[
    "basic", "bearer", "token", "bot", "digest", "apikey", "api-key", "key", "negotiate", "ntlm",
    "ssws",
];
/// Enough bytes for any scheme and its space.
const MAX_SCHEME_LEN: usize = 12;

/// The length of `Basic ` or the like at the start of `value`, or 0.
pub fn scheme_len(value: &[u8]) -> usize {
    let mut first_bytes = value.iter().take(MAX_SCHEME_LEN);
    if let Some(space) = first_bytes.position(|byte| *byte == b' ')
        && let Some(word) = value.get(..space)
        && is_one_of(word, SCHEMES)
    {
        return space + 1;
    }
    0
}

/// Moves `start` past the scheme that is there. Only a token can have one.
pub fn skip(text: Text<'_>, start: usize, field: Field) -> usize {
    if field != Field::Token {
        return start;
    }
    start + scheme_len(text.ahead(start, MAX_SCHEME_LEN))
}
