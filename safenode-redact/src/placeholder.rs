//! Writes and recognises placeholders such as `[REDACTED:email]`. Recognising them is what lets
//! text be redacted twice without changing again.

use std::ops::Range;

use crate::kind::Kind;

pub(crate) const OPENING: &str = "[REDACTED:";
const CLOSING: &str = "]";

/// The placeholder for `kind`, in parts so that writing it needs no allocation.
pub(crate) fn parts(kind: Kind) -> [&'static str; 3] {
    [OPENING, kind.name(), CLOSING]
}

/// Whether `byte` may be in a kind's name.
pub(crate) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The length of the placeholder that `text` starts with.
pub(crate) fn len_at_start(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(OPENING.as_bytes())?;
    let name_len = rest.iter().take_while(|&&byte| is_name_byte(byte)).count();
    let is_closed = rest.get(name_len..)?.starts_with(CLOSING.as_bytes());
    is_closed.then_some(OPENING.len() + name_len + CLOSING.len())
}

/// Whether `text` is one placeholder and nothing else.
pub(crate) fn is_exactly(text: &[u8]) -> bool {
    len_at_start(text) == Some(text.len())
}

/// Where `text` has placeholders, in order.
pub(crate) fn find_all(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(OPENING).filter_map(|(start, _)| {
        let len = len_at_start(text.as_bytes().get(start..)?)?;
        Some(start..start + len)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_closed_placeholders_with_a_plain_name_are_recognised() {
        let text = "[REDACTED:a b] [REDACTED:us_ssn] [REDACTED:x] [REDACTED:open";
        let found: Vec<_> = find_all(text).collect();
        assert_eq!(found, [15..32, 33..45]);
    }
}
