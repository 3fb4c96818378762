//! Reads the value of a cookie header, such as `sid=q7Zm2XkD; theme=dark`.

use std::ops::Range;

use super::bare;
use crate::detect::syntax::Syntax;
use crate::names::Field;
use crate::text::{NO_LIMIT, Text, is_blank, is_one_of, is_token_or_dot, is_visible};

const MAX_NAME_LEN: usize = 64;
const MAX_QUOTED_LEN: usize = 4096;
/// What follows the cookie in `Set-Cookie`.
const ATTRIBUTES: &[&str] = &["domain", "path", "expires", "max-age", "samesite"];

/// From the first cookie's value up to the first part that is no cookie.
pub fn read(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    let mut found: Option<Range<usize>> = None;
    let mut name_start = start;
    while let Some(value) = cookie_value(text, name_start) {
        if !value.is_empty() {
            let first_start = found.map_or(value.start, |earlier| earlier.start);
            found = Some(first_start..value.end);
        }
        if text.at(value.end) != b';' {
            break;
        }
        name_start = text.skip(value.end + 1, 1, is_blank);
    }
    found.or_else(|| bare::read(text, start, Field::Token, Syntax::Prose))
}

/// The value of the `name=value` at `name_start`, unless that is an attribute.
fn cookie_value(text: Text<'_>, name_start: usize) -> Option<Range<usize>> {
    let name_end = text.skip(name_start, MAX_NAME_LEN, is_token_or_dot);
    let name = text.bytes(name_start..name_end);
    if name.is_empty() || text.at(name_end) != b'=' || is_one_of(name, ATTRIBUTES) {
        return None;
    }
    let start = name_end + 1;
    if text.at(start) == b'"' {
        let closing = text.skip(start + 1, MAX_QUOTED_LEN, is_value_byte);
        if text.at(closing) == b'"' {
            return Some(start..closing + 1);
        }
    }
    Some(start..text.skip(start, NO_LIMIT, is_value_byte))
}

/// A value stops at anything that means something to a shell.
fn is_value_byte(byte: u8) -> bool {
    is_visible(byte) && !b"\"';&|`$\\<>()".contains(&byte)
}
