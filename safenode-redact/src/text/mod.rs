//! Byte-level reading for the detectors.

mod bytes;
mod escapes;
mod lines;
mod word_list;

use std::ops::Range;

pub(crate) use self::bytes::*;
pub(crate) use self::escapes::PERCENT_ESCAPE_LEN;
pub(crate) use self::word_list::WordList;

/// A limit for [`Text::skip`], for a detector that has already decided on a finding.
pub(crate) const NO_LIMIT: usize = usize::MAX;
/// What [`Text::at`] gives past either end of the text.
pub(crate) const OUTSIDE: u8 = 0;
/// The byte that starts a terminal's escape sequence.
pub(crate) const ESC: u8 = 0x1b;

/// A string that can be read at any position, so that no detector needs a bounds check. Past
/// either end, a byte is [`OUTSIDE`] and a slice is empty.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    source: &'a str,
}

impl<'a> Text<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source }
    }

    pub fn len(self) -> usize {
        self.source.len()
    }

    pub fn at(self, index: usize) -> u8 {
        let byte = self.source.as_bytes().get(index);
        byte.copied().unwrap_or(OUTSIDE)
    }

    /// The byte just before `index`.
    pub fn before(self, index: usize) -> u8 {
        self.at(index.wrapping_sub(1))
    }

    /// The byte before the one that is just before `index`.
    pub fn two_before(self, index: usize) -> u8 {
        self.at(index.wrapping_sub(2))
    }

    pub fn bytes(self, range: Range<usize>) -> &'a [u8] {
        self.source.as_bytes().get(range).unwrap_or_default()
    }

    /// Empty unless both ends are character boundaries.
    pub fn str(self, range: Range<usize>) -> &'a str {
        self.source.get(range).unwrap_or_default()
    }

    /// Widens `range` so that it splits no character.
    pub fn whole_characters(self, range: Range<usize>) -> Range<usize> {
        self.source.floor_char_boundary(range.start)..self.source.ceil_char_boundary(range.end)
    }

    /// Up to `limit` bytes from `start`.
    pub fn ahead(self, start: usize, limit: usize) -> &'a [u8] {
        let end = start.saturating_add(limit).min(self.len());
        self.bytes(start..end)
    }

    /// Up to `limit` bytes that stop at `end`.
    pub fn behind(self, end: usize, limit: usize) -> &'a [u8] {
        self.bytes(end.saturating_sub(limit)..end)
    }

    /// The whole characters among [`ahead`](Self::ahead)'s bytes.
    pub fn characters_ahead(self, start: usize, limit: usize) -> &'a str {
        self.str(start..self.source.floor_char_boundary(start + limit))
    }

    /// The whole characters among [`behind`](Self::behind)'s bytes.
    pub fn characters_behind(self, end: usize, limit: usize) -> &'a str {
        self.str(self.source.ceil_char_boundary(end.saturating_sub(limit))..end)
    }

    /// Whether `expected` starts at `start`.
    pub fn has(self, start: usize, expected: &str) -> bool {
        self.ahead(start, expected.len()) == expected.as_bytes()
    }

    #[inline]
    pub fn has_any(self, start: usize, choices: &[&str]) -> bool {
        choices.iter().any(|choice| self.has(start, choice))
    }

    pub fn has_ignoring_case(self, start: usize, expected: &str) -> bool {
        let found = self.ahead(start, expected.len());
        found.eq_ignore_ascii_case(expected.as_bytes())
    }

    /// Whether `expected` stops at `end`.
    #[inline]
    pub fn has_before(self, end: usize, expected: &str) -> bool {
        self.behind(end, expected.len()) == expected.as_bytes()
    }

    #[inline]
    pub fn has_before_ignoring_case(self, end: usize, expected: &str) -> bool {
        let found = self.behind(end, expected.len());
        found.eq_ignore_ascii_case(expected.as_bytes())
    }

    /// Moves forward from `start` over at most `limit` matching bytes. A detector that may still
    /// say no passes a small `limit`, which is what keeps scanning linear.
    pub fn skip(self, start: usize, limit: usize, matches: impl Fn(u8) -> bool) -> usize {
        let bytes = self.ahead(start, limit).iter();
        start + bytes.take_while(|&&byte| matches(byte)).count()
    }

    /// Moves back from `end` over at most `limit` matching bytes.
    pub fn skip_back(self, end: usize, limit: usize, matches: impl Fn(u8) -> bool) -> usize {
        let bytes = self.behind(end, limit).iter().rev();
        end - bytes.take_while(|&&byte| matches(byte)).count()
    }

    /// The bytes that [`skip`](Self::skip) moves over.
    pub fn take(self, start: usize, limit: usize, matches: impl Fn(u8) -> bool) -> &'a [u8] {
        self.bytes(start..self.skip(start, limit, matches))
    }

    /// The bytes that [`skip_back`](Self::skip_back) moves over.
    pub fn take_back(self, end: usize, limit: usize, matches: impl Fn(u8) -> bool) -> &'a [u8] {
        self.bytes(self.skip_back(end, limit, matches)..end)
    }

    /// Where `range` ends without the matching bytes at its end.
    pub fn trim_end(self, range: Range<usize>, matches: impl Fn(u8) -> bool) -> usize {
        self.skip_back(range.end, range.len(), matches)
    }

    /// How far after `start` the first `part` is, within `limit` bytes.
    pub fn find(self, start: usize, limit: usize, part: &str) -> Option<usize> {
        memchr::memmem::find(self.ahead(start, limit), part.as_bytes())
    }

    /// The same text, cut off at `end`.
    pub fn until(self, end: usize) -> Self {
        Self::new(self.str(0..self.source.floor_char_boundary(end)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_past_either_end_is_safe() {
        let text = Text::new("ab");
        assert_eq!(text.before(0), OUTSIDE);
        assert_eq!(text.at(2), OUTSIDE);
        assert_eq!(text.ahead(1, NO_LIMIT), b"b");
        assert_eq!(text.behind(1, NO_LIMIT), b"a");
    }
}
