//! Decides whether whole lines are a secret. With a shell in mind, a line that could be a command
//! is not.

use std::ops::Range;

use super::word;
use crate::detect::syntax::Syntax;
use crate::detect::{expression, harmless};
use crate::randomness::is_generated;
use crate::text::{NO_LIMIT, Text, is_blank};

/// Fewer plain words are too like a command and its arguments.
const MIN_PASSPHRASE_WORDS: usize = 4;
const MIN_WORD_LEN: usize = 6;

/// Whether the line, without its margins, is one unusual word or a passphrase.
pub fn is_secret_line(text: Text<'_>, line: Range<usize>) -> bool {
    let bytes = text.bytes(line.clone());
    if bytes
        .iter()
        .all(|byte| byte.is_ascii_lowercase() || *byte == b' ')
        && bytes.contains(&b' ')
    {
        let word_count = bytes.split(|byte| *byte == b' ').count();
        return word_count >= MIN_PASSPHRASE_WORDS && !harmless::is_prose(bytes);
    }
    let is_unusual = harmless::mixes_letters_and_digits(bytes) || is_generated(bytes);
    let is_last_of_base64 = bytes.ends_with(b"=") && !bytes.contains(&b' ');
    let is_long_enough = bytes.len() >= MIN_WORD_LEN && is_unusual;
    (is_long_enough || is_last_of_base64)
        && !bytes.ends_with(b":")
        && word::end(text, line.start, line.len()) == line.end
        && !harmless::is_reference(bytes)
        && !expression::is_expression(text, line, Syntax::Tight)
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
