//! Keeps a secret's placeholder from hiding a command.

use std::ops::Range;

use memchr::{memchr, memmem, memrchr};

use crate::detect::harmless;
use crate::text::Text;

/// The part of `range` before any command substitution, which a policy must see. A value that only
/// refers to a secret has no such part.
pub fn literal_part(text: Text<'_>, range: Range<usize>) -> Option<Range<usize>> {
    let value = text.bytes(range.clone());
    if harmless::is_reference(value) {
        return None;
    }
    let mut len = value.len();
    if let Some(opening) = memmem::find(value, b"$(")
        && is_closed(value, opening, b')')
    {
        len = opening;
    }
    if let Some(opening) = memchr(b'`', value)
        && is_closed(value, opening, b'`')
    {
        len = len.min(opening);
    }
    (len > 0).then_some(range.start..range.start + len)
}

fn is_closed(value: &[u8], opening: usize, closing_byte: u8) -> bool {
    memrchr(closing_byte, value).is_some_and(|closing| closing > opening)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn literal(source: &str) -> Option<&str> {
        source.get(literal_part(Text::new(source), 0..source.len())?)
    }

    #[test]
    fn the_literal_part_stops_at_the_first_closed_substitution() {
        assert_eq!(literal("a`date`b$(date)"), Some("a"));
        assert_eq!(literal("a$(b`c"), Some("a$(b`c"));
        assert_eq!(literal("`date`a"), None);
    }
}
