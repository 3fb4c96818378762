//! Escapes and terminal codes.

use super::{ESC, Text, is_alphanumeric, is_digit, is_letter};

/// The length of an escape such as `%20`.
pub(crate) const PERCENT_ESCAPE_LEN: usize = 3;

/// The most bytes of parameters in a terminal's code, which two colours in RGB have.
const MAX_TERMINAL_PARAMETERS: usize = 40;
/// How a terminal's code starts: raw, or as JSON, Python, C or a shell writes it.
const TERMINAL_OPENINGS: &[&str] = &[
    "\x1b[", r"\u001b[", r"\u001B[", r"\x1b[", r"\x1B[", r"\033[", r"\e[",
];
/// How far before a word an escape is sought.
const MAX_ESCAPE_LEN: usize = 24;

impl Text<'_> {
    /// The length of the escape at `start`: `\n`, `\u0022`, `%20`, a terminal colour or the like.
    #[inline(always)]
    pub fn escape_len(self, start: usize) -> Option<usize> {
        match (self.at(start), self.at(start + 1)) {
            (b'\\', b'n' | b'r' | b't') => Some(r"\n".len()),
            (b'%', _) if self.has_hex_digits(start + 1, 2) => Some(PERCENT_ESCAPE_LEN),
            (b'\\' | ESC, _) if let Some(len) = self.terminal_code_len(start) => Some(len),
            (b'\\', b'u') if self.has_hex_digits(start + 2, 4) => Some(r"\u0022".len()),
            _ => None,
        }
    }

    /// The length of the colour or other terminal code at `start`.
    #[inline(never)]
    pub fn terminal_code_len(self, start: usize) -> Option<usize> {
        // It is half of `tput sgr0`.
        if self.has(start, "\x1b(B") {
            return Some("\x1b(B".len());
        }
        let opening = TERMINAL_OPENINGS
            .iter()
            .find(|opening| self.has(start, opening))?;
        let is_parameter = |byte| is_digit(byte) || matches!(byte, b';' | b':' | b'?');
        let last = self.skip(start + opening.len(), MAX_TERMINAL_PARAMETERS, is_parameter);
        is_letter(self.at(last)).then_some(last + 1 - start)
    }

    fn has_hex_digits(self, start: usize, count: usize) -> bool {
        self.skip(start, count, |byte| byte.is_ascii_hexdigit()) == start + count
    }

    /// Moves `start` past the tail of an escape that it is in.
    #[inline]
    pub fn past_escape(self, start: usize) -> usize {
        let reach = match self.before(start) {
            b'\\' | b'%' => 1,
            b'[' | b';' => start.min(MAX_ESCAPE_LEN),
            _ => return start,
        };
        for escape_start in start - reach..start {
            if let Some(len) = self.escape_len(escape_start)
                && escape_start + len > start
            {
                return escape_start + len;
            }
        }
        start
    }

    /// Whether no letter or digit is glued to the front of `start`. The last letter of an escape
    /// does not count.
    #[inline]
    pub fn starts_word(self, start: usize) -> bool {
        if !is_alphanumeric(self.before(start)) {
            return true;
        }
        let longest = start.min(MAX_ESCAPE_LEN);
        (2..=longest).any(|len| self.escape_len(start - len) == Some(len))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_starts_after_an_escape() {
        for front in ["", " ", r"\n", r"\u0022", "%20", "\x1b[1;32m", r"\033[0m"] {
            let source = format!("{front}word");
            assert!(Text::new(&source).starts_word(front.len()), "{source:?}");
        }
        assert!(!Text::new("sword").starts_word(1));
    }
}
