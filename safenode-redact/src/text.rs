//! Byte-level reading for the detectors. Reads past either end give 0, so no detector needs a bounds check.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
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
        self.source.as_bytes().get(index).copied().unwrap_or(0)
    }

    pub fn before(self, index: usize) -> u8 {
        self.at(index.wrapping_sub(1))
    }

    pub fn bytes(self, range: Range<usize>) -> &'a [u8] {
        self.source.as_bytes().get(range).unwrap_or_default()
    }

    /// Empty unless both ends are character boundaries.
    pub fn str(self, range: Range<usize>) -> &'a str {
        self.source.get(range).unwrap_or_default()
    }

    pub fn whole_characters(self, range: Range<usize>) -> Range<usize> {
        self.source.floor_char_boundary(range.start)..self.source.ceil_char_boundary(range.end)
    }

    /// Up to `limit` bytes from `start`.
    pub fn ahead(self, start: usize, limit: usize) -> &'a [u8] {
        self.bytes(start..start.saturating_add(limit).min(self.len()))
    }

    /// Up to `limit` bytes that stop at `end`.
    pub fn behind(self, end: usize, limit: usize) -> &'a [u8] {
        self.bytes(end.saturating_sub(limit)..end)
    }

    pub fn has(self, start: usize, expected: &str) -> bool {
        self.ahead(start, expected.len()) == expected.as_bytes()
    }

    pub fn has_in_any_case(self, start: usize, expected: &str) -> bool {
        self.ahead(start, expected.len())
            .eq_ignore_ascii_case(expected.as_bytes())
    }

    /// Where the run of matching bytes from `start` ends. A detector that may still say no passes a small `limit`,
    /// which is what keeps scanning linear.
    pub fn run(self, start: usize, limit: usize, matches: impl Fn(u8) -> bool) -> usize {
        start
            + self
                .ahead(start, limit)
                .iter()
                .take_while(|&&byte| matches(byte))
                .count()
    }

    /// Where the run of matching bytes that stops at `end` starts.
    pub fn run_back(self, end: usize, limit: usize, matches: impl Fn(u8) -> bool) -> usize {
        end - self
            .behind(end, limit)
            .iter()
            .rev()
            .take_while(|&&byte| matches(byte))
            .count()
    }

    /// The length of the escape at `start`, if `\n`, `\u0022`, `%20`, a terminal colour or the like is there.
    pub fn escape_len(self, start: usize) -> Option<usize> {
        let hex = |from: usize, count: usize| {
            self.run(from, count, |b| b.is_ascii_hexdigit()) == from + count
        };
        match (self.at(start), self.at(start + 1)) {
            (b'\\', b'n' | b'r' | b't') => Some(2),
            (b'\\', b'u') if hex(start + 2, 4) => Some(6),
            (b'%', _) if hex(start + 1, 2) => Some(3),
            (0x1b, b'[') => {
                Some(self.run(start + 2, 12, |b| b.is_ascii_digit() || b == b';') + 1 - start)
            }
            _ => None,
        }
    }

    /// Moves `start` past the tail of an escape whose first byte is just before it.
    pub fn past_escape(self, start: usize) -> usize {
        start
            .checked_sub(1)
            .and_then(|first| Some(first + self.escape_len(first)?))
            .unwrap_or(start)
    }

    /// Whether no letter or digit is glued to the front of `start`. The last letter of an escape does not count.
    pub fn starts_word(self, start: usize) -> bool {
        !self.before(start).is_ascii_alphanumeric()
            || (2..=start.min(12)).any(|len| self.escape_len(start - len) == Some(len))
    }

    /// Whether only blanks or a comment lie between `start` and the end of its line.
    pub fn ends_line(self, start: usize) -> bool {
        let next = self.run(start, 40, is_blank);
        matches!(self.at(next), 0 | b'\n' | b'\r')
            || self.has(next, "\\n")
            || self.has(next, "\\r")
            || (next > start && self.at(next) == b'#')
    }
}

pub(super) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub(super) fn is_quote(byte: u8) -> bool {
    byte == b'"' || byte == b'\''
}

/// The alphabet of base64url, and of most keys.
pub(super) fn is_token(byte: u8) -> bool {
    // A look-up, because names mix these classes too freely for a branch to be predicted.
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        #[expect(clippy::indexing_slicing, reason = "checked at compile time")]
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
            byte += 1;
        }
        table
    };
    TABLE.get(usize::from(byte)) == Some(&true)
}

pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// `list` is in lower case.
#[inline]
pub(super) fn is_one_of(word: &[u8], list: &[&str]) -> bool {
    let first = word.first().map(u8::to_ascii_lowercase);
    let is = |entry: &[u8]| {
        entry.len() == word.len()
            && entry.first().copied() == first
            && entry.eq_ignore_ascii_case(word)
    };
    list.iter().any(|entry| is(entry.as_bytes()))
}

/// Whether a machine, and not a person naming something, is likely to have made `value`.
pub(super) fn looks_generated(value: &[u8]) -> bool {
    value
        .split(|byte| matches!(byte, b'-' | b'_' | b'.' | b'/'))
        .any(|part| {
            let count = |class: fn(&u8) -> bool| part.iter().filter(|byte| class(byte)).count();
            let (digits, upper, lower) = (
                count(u8::is_ascii_digit),
                count(u8::is_ascii_uppercase),
                count(u8::is_ascii_lowercase),
            );
            let evenly_cased = upper * 4 > part.len() && lower * 5 > part.len();
            part.len() >= 16 && !value.contains(&b'.') && (upper == 0 || lower == 0)
                || part.len() >= 8 && (digits >= 2 || (digits == 1 && upper > 0) || evenly_cased)
        })
}
