//! Reads text without its terminal codes, which can part a name from its value.

use std::ops::Range;

use memchr::memchr2_iter;

use crate::text::{ESC, Text};

/// A copy of a text without its terminal codes.
pub(crate) struct Uncoloured {
    pub text: String,
    cuts: Vec<Cut>,
}

struct Cut {
    /// Where in the copy a code was.
    position: usize,
    /// The bytes of this code and of all before it.
    removed: usize,
}

impl Uncoloured {
    pub fn of(source: &str) -> Self {
        let original = Text::new(source);
        let mut text = String::with_capacity(source.len());
        let mut cuts = Vec::new();
        let mut copied_end = 0;
        for start in memchr2_iter(ESC, b'\\', source.as_bytes()) {
            if start >= copied_end
                && let Some(len) = original.terminal_code_len(start)
            {
                text.push_str(original.str(copied_end..start));
                copied_end = start + len;
                cuts.push(Cut {
                    position: text.len(),
                    removed: copied_end - text.len(),
                });
            }
        }
        text.push_str(original.str(copied_end..source.len()));
        Self { text, cuts }
    }

    /// Where a range of the copy is in the source. The codes at its edges stay outside it.
    pub fn in_source(&self, range: Range<usize>) -> Range<usize> {
        let last = range.end.saturating_sub(1);
        range.start + self.removed_before(range.start)..range.end + self.removed_before(last)
    }

    fn removed_before(&self, position: usize) -> usize {
        let count = self.cuts.partition_point(|cut| cut.position <= position);
        let earlier = self.cuts.get(..count).unwrap_or_default();
        earlier.last().map_or(0, |cut| cut.removed)
    }
}
