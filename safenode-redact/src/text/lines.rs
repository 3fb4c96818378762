//! Lines and the space between words. A line break may be escaped, as in JSON held in a string.

use std::ops::Range;

use super::{OUTSIDE, Text, is_blank};

/// The most blanks between a value and the end of its line.
const MAX_TRAILING_BLANKS: usize = 40;

impl Text<'_> {
    /// Where the next line starts, if a line break is at `start`.
    #[inline]
    pub fn past_line_break(self, start: usize) -> Option<usize> {
        let len = match self.ahead(start, r"\r\n".len()) {
            [b'\n', ..] => 1,
            [b'\r', b'\n', ..] | [b'\\', b'n', ..] => 2,
            br"\r\n" => 4,
            _ => return None,
        };
        Some(start + len)
    }

    /// Where the line that `start` is in stops.
    pub fn line_end(self, start: usize) -> usize {
        let mut breaks = (start..self.len()).filter(|at| self.past_line_break(*at).is_some());
        breaks.next().unwrap_or(self.len().max(start))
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

    /// Moves over blanks, and over a backslash that continues a command on the next line.
    #[inline]
    pub fn skip_gap(self, start: usize, limit: usize) -> usize {
        let end = self.skip(start, limit, is_blank);
        if self.at(end) != b'\\' {
            return end;
        }
        let backslashes = if self.has(end, r"\\\") { 2 } else { 1 };
        match self.past_line_break(end + backslashes) {
            Some(next_line) => self.skip(next_line, limit, is_blank),
            None => end,
        }
    }

    /// Moves over blanks and line breaks, for about `limit` bytes.
    pub fn skip_white_space(self, start: usize, limit: usize) -> usize {
        let mut at = self.skip(start, limit, is_blank);
        while at < start + limit
            && let Some(next_line) = self.past_line_break(at)
        {
            at = self.skip(next_line, limit, is_blank);
        }
        at
    }

    /// Where `range` ends without the blanks and line breaks at its end.
    pub fn trim_white_space(self, mut range: Range<usize>) -> usize {
        loop {
            range.end = self.trim_end(range.clone(), |byte| byte.is_ascii_whitespace());
            match self.bytes(range.clone()) {
                [.., b'\\', b'n' | b'r'] => range.end -= 2,
                _ => return range.end,
            }
        }
    }
}
