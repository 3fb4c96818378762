//! Decides whether whole lines are a secret. With a shell in mind, a line that could be a command
//! is not.

use std::ops::Range;

use super::{scrambled, word};
use crate::detect::syntax::Syntax;
use crate::detect::{expression, harmless};
use crate::text::{NO_LIMIT, Text, is_base64, is_blank};

const MIN_WORD_LEN: usize = 6;

/// Whether the line, without its margins, is one unusual word.
pub fn is_secret_line(text: Text<'_>, line: Range<usize>) -> bool {
    let bytes = text.bytes(line.clone());
    let is_last_of_base64 = bytes.ends_with(b"=") && bytes.iter().all(|byte| is_base64(*byte));
    if is_last_of_base64 {
        return true;
    }
    if scrambled::could_be_command(bytes) || bytes.ends_with(b":") || harmless::is_reference(bytes)
    {
        return false;
    }
    let is_one_word = word::end(text, line.start, line.len()) == line.end
        && !expression::is_expression(text, line, Syntax::Tight);
    scrambled::is_scrambled(bytes)
        || (is_one_word && bytes.len() >= MIN_WORD_LEN && harmless::is_unusual(bytes))
}

/// Whether `range` has lines that are not empty, and all of those are secret.
pub fn are_secret_lines(text: Text<'_>, range: Range<usize>) -> bool {
    let mut has_line = false;
    let mut next = Some(range.start);
    while let Some(line_start) = next.filter(|start| *start < range.end) {
        let start = text.skip(line_start, NO_LIMIT, is_blank).min(range.end);
        let line_end = text.until(range.end).line_end(start);
        let end = text.trim_end(start..line_end, |byte| is_blank(byte) || byte == b'\\');
        if start < end && !is_secret_line(text, start..end) {
            return false;
        }
        has_line |= start < end;
        next = text.past_line_break(line_end);
    }
    has_line
}
