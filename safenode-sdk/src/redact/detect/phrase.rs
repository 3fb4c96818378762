//! A password with no separator after its name: "the password is …", SQL's `PASSWORD '…'`, a `.netrc` line.

use std::ops::Range;

use crate::redact::names::Field;
use crate::redact::text::{Text, is_blank, is_quote};

use super::value::{self, Syntax};

/// `at` is the `sw` that may be in "password".
pub fn password(text: Text<'_>, at: usize) -> Option<Range<usize>> {
    let word = at.checked_sub(3)?;
    let end = word + "password".len();
    if !text.has_in_any_case(word, "password") || !is_blank(text.at(end)) || text.before(word) == b'-' {
        return None;
    }
    let linked = [" is: ", " is ", " was ", " to "].into_iter().find(|link| text.has(end, link));
    let start = text.run(end + linked.map_or(0, str::len), 8, is_blank);
    let found = value::read(text, start, Field::Password, Syntax::Prose)?;
    // Prose has hyphens, slashes and brackets too, so an unquoted word needs a digit or a symbol within it.
    let is_odd = |byte: &u8| byte.is_ascii_digit() || b"@#$%^&*".contains(byte);
    (is_quote(text.at(start)) || text.bytes(found.clone()).iter().any(is_odd)).then_some(found)
}
