//! Byte-level reading for the detectors.

use std::ops::Range;

/// A limit for [`Text::skip`], for a detector that has already decided on a finding.
pub(crate) const NO_LIMIT: usize = usize::MAX;
/// What [`Text::at`] gives past either end of the text.
pub(crate) const OUTSIDE: u8 = 0;
/// The byte that starts a terminal's escape sequence.
pub(crate) const ESC: u8 = 0x1b;
/// The length of an escape such as `%20`.
pub(crate) const PERCENT_ESCAPE_LEN: usize = 3;

/// The most bytes of parameters in a terminal's escape sequence.
const MAX_TERMINAL_PARAMETERS: usize = 12;
/// How far before a word an escape is sought.
const MAX_ESCAPE_LEN: usize = 12;
/// The most blanks between a value and the end of its line.
const MAX_TRAILING_BLANKS: usize = 40;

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

    /// The length of the escape at `start`: `\n`, `\u0022`, `%20`, a terminal colour or the like.
    pub fn escape_len(self, start: usize) -> Option<usize> {
        match (self.at(start), self.at(start + 1)) {
            (b'\\', b'n' | b'r' | b't') => Some(r"\n".len()),
            (b'\\', b'u') if self.has_hex_digits(start + 2, 4) => Some(r"\u0022".len()),
            (b'%', _) if self.has_hex_digits(start + 1, 2) => Some(PERCENT_ESCAPE_LEN),
            (ESC, b'[') => {
                let is_parameter = |byte| is_digit(byte) || byte == b';';
                let final_letter = self.skip(start + 2, MAX_TERMINAL_PARAMETERS, is_parameter);
                Some(final_letter + 1 - start)
            }
            _ => None,
        }
    }

    fn has_hex_digits(self, start: usize, count: usize) -> bool {
        self.skip(start, count, |byte| byte.is_ascii_hexdigit()) == start + count
    }

    /// Moves `start` past the tail of an escape whose first byte is just before it.
    pub fn past_escape(self, start: usize) -> usize {
        if let Some(escape_start) = start.checked_sub(1)
            && let Some(len) = self.escape_len(escape_start)
        {
            return escape_start + len;
        }
        start
    }

    /// Whether no letter or digit is glued to the front of `start`. The last letter of an escape
    /// does not count.
    pub fn starts_word(self, start: usize) -> bool {
        if !is_alphanumeric(self.before(start)) {
            return true;
        }
        let longest = start.min(MAX_ESCAPE_LEN);
        (2..=longest).any(|len| self.escape_len(start - len) == Some(len))
    }

    /// Whether only blanks or a comment lie between `start` and the end of its line.
    pub fn ends_line(self, start: usize) -> bool {
        let next = self.skip(start, MAX_TRAILING_BLANKS, is_blank);
        match self.at(next) {
            OUTSIDE | b'\n' | b'\r' => true,
            b'\\' => matches!(self.at(next + 1), b'n' | b'r'),
            b'#' => next > start,
            _ => false,
        }
    }
}

pub(crate) fn is_digit(byte: u8) -> bool {
    byte.is_ascii_digit()
}

pub(crate) fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphabetic()
}

pub(crate) fn is_alphanumeric(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
}

pub(crate) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// Neither a space nor one of the control characters below it.
pub(crate) fn is_visible(byte: u8) -> bool {
    byte > b' '
}

pub(crate) fn is_quote(byte: u8) -> bool {
    byte == b'"' || byte == b'\''
}

/// The alphabet of base64url, and of most keys: letters, digits, `_` and `-`.
pub(crate) fn is_token(byte: u8) -> bool {
    // A look-up, because names mix these classes too freely for a branch to be predicted.
    #[expect(clippy::indexing_slicing, reason = "checked at compile time")]
    static TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0_u8;
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
            byte += 1;
        }
        table
    };
    TABLE.get(usize::from(byte)) == Some(&true)
}

pub(crate) fn is_token_or_dot(byte: u8) -> bool {
    is_token(byte) || byte == b'.'
}

pub(crate) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

#[inline]
pub(crate) fn count(bytes: &[u8], matches: impl Fn(&u8) -> bool) -> usize {
    bytes.iter().filter(|byte| matches(byte)).count()
}

#[inline]
pub(crate) fn contains(bytes: &[u8], part: &str) -> bool {
    let mut windows = bytes.windows(part.len());
    windows.any(|window| window == part.as_bytes())
}

#[inline]
pub(crate) fn contains_ignoring_case(bytes: &[u8], part: &str) -> bool {
    let mut windows = bytes.windows(part.len());
    windows.any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
}

/// Whether `word`, in any case, is in `list`, which is in lower case.
#[inline]
pub(crate) fn is_one_of(word: &[u8], list: &[&str]) -> bool {
    // The length and the first letter rule out most entries cheaply.
    let first_letter = word.first().map(u8::to_ascii_lowercase);
    list.iter().any(|entry| {
        let entry = entry.as_bytes();
        entry.len() == word.len()
            && entry.first().copied() == first_letter
            && entry.eq_ignore_ascii_case(word)
    })
}

/// Whether a machine, and not a person naming something, is likely to have made `value`.
pub(crate) fn looks_generated(value: &[u8]) -> bool {
    /// A shorter part says nothing either way.
    const MIN_PART_LEN: usize = 8;
    /// Few words are this long, outside a host's or a file's name.
    const LONG_PART_LEN: usize = 16;

    for part in value.split(|byte| matches!(byte, b'-' | b'_' | b'.' | b'/')) {
        if part.len() < MIN_PART_LEN {
            continue;
        }
        let digits = count(part, u8::is_ascii_digit);
        let capitals = count(part, u8::is_ascii_uppercase);
        let small_letters = count(part, u8::is_ascii_lowercase);

        let mixes_in_digits = digits >= 2 || (digits == 1 && capitals > 0);
        // Over a quarter capitals and over a fifth small letters, which camel case rarely has.
        let mixes_cases = capitals * 4 > part.len() && small_letters * 5 > part.len();
        if mixes_in_digits || mixes_cases {
            return true;
        }
        let has_one_case = capitals == 0 || small_letters == 0;
        if part.len() >= LONG_PART_LEN && has_one_case && !value.contains(&b'.') {
            return true;
        }
    }
    false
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

    #[test]
    fn a_word_starts_after_an_escape() {
        for front in ["", " ", r"\n", r"\u0022", "%20", "\x1b[1;32m"] {
            let source = format!("{front}word");
            assert!(Text::new(&source).starts_word(front.len()), "{source:?}");
        }
        assert!(!Text::new("sword").starts_word(1));
    }

    #[test]
    fn generated_values_are_told_from_names() {
        for value in ["q7Zm2XkD", "prefix_3fa85c0e", "qwrtzpsdfghjklyx"] {
            assert!(looks_generated(value.as_bytes()), "{value}");
        }
        for value in ["load_access_token", "getUserName", "a1b2"] {
            assert!(!looks_generated(value.as_bytes()), "{value}");
        }
    }
}
