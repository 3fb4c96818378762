//! The lines of base64 in a key.

use crate::text::{NO_LIMIT, Text, is_base64};

/// A line of this length is hardly a command's name.
pub const LONG_LINE_LEN: usize = 40;

pub fn skip_base64(text: Text<'_>, start: usize) -> usize {
    let mut at = text.skip(start, NO_LIMIT, is_base64);
    // Some JSON writers escape slashes.
    while text.has(at, r"\/") {
        at = text.skip(at + 1, NO_LIMIT, is_base64);
    }
    at
}
