//! Finds a value that is not on its name's line.

use std::ops::Range;

use super::syntax::Syntax;
use super::value::{self, OpeningQuote};
use crate::names::Field;
use crate::randomness::is_generated;
use crate::text::{Text, is_blank, is_letter, is_quote, is_token_or_dot, is_visible};

const MAX_NAME_LEN: usize = 64;
/// The most white space before a value that is on the line below its name.
const MAX_WRAP_LEN: usize = 80;

/// Whether an object or a list opens at `start`, and not a password that starts with a bracket.
pub fn opens_data(text: Text<'_>, start: usize) -> bool {
    let first = text.skip_white_space(start + 1, MAX_WRAP_LEN);
    let name_end = text.skip(first, MAX_NAME_LEN, is_token_or_dot);
    let has_member = OpeningQuote::at(text, first).is_some()
        || text.has(name_end, ": ")
        || text.has(start, "[{");
    matches!(text.at(start), b'{' | b'[')
        && (has_member || text.past_line_break(start + 1).is_some())
}

/// A string that a formatter has moved below its name. In parentheses it may have several parts,
/// each on a line of its own.
pub fn wrapped_strings(text: Text<'_>, start: usize, field: Field) -> Option<Range<usize>> {
    let is_in_parentheses = text.at(start) == b'(';
    let first = string_below(text, start + usize::from(is_in_parentheses))?;
    let mut found = value::read(text, first.start, field, Syntax::Code)?;
    let mut end = first.end;
    while is_in_parentheses && let Some(next) = string_below(text, end) {
        found.end = next.end - 1;
        end = next.end;
    }
    Some(found)
}

/// The string, with its quotes, that is alone on the line after `line_end`.
fn string_below(text: Text<'_>, line_end: usize) -> Option<Range<usize>> {
    text.past_line_break(line_end)?;
    let start = text.skip_white_space(line_end, MAX_WRAP_LEN);
    let opening = OpeningQuote::at(text, start)?;
    let content = opening.content(text)?;
    let end = opening.after(content.end);
    // In a shell, a quoted word that starts a line is a command.
    let is_alone = text.ends_line(text.skip(end, 2, |byte| b",;)".contains(&byte)));
    let is_value = is_alone && !value::could_be_command(text.bytes(content));
    (is_blank(text.before(start)) && is_value).then_some(start..end)
}

/// What `<<EOT` opens.
pub struct HereDocument {
    tag: Range<usize>,
    first_line: usize,
}

impl HereDocument {
    #[inline]
    pub fn at(text: Text<'_>, start: usize) -> Option<Self> {
        if !text.has(start, "<<") {
            return None;
        }
        let tag_start = text.skip(start, "<<-'".len(), |byte| b"<-~'\"".contains(&byte));
        let tag_end = text.skip(tag_start, MAX_NAME_LEN, is_letter);
        Some(Self {
            tag: tag_start..tag_end,
            first_line: text.past_line_break(text.skip(tag_end, 1, is_quote))?,
        })
    }

    pub fn secret(self, text: Text<'_>) -> Option<Range<usize>> {
        const MAX_LEN: usize = 8192;

        let start = text.skip(self.first_line, MAX_WRAP_LEN, is_blank);
        let closing = start + text.find(start, MAX_LEN, text.str(self.tag))?;
        let range = start..text.trim_white_space(start..closing);
        value::are_secret_lines(text, range.clone()).then_some(range)
    }
}

/// Moves past YAML's `|`, `>-` or the like.
pub fn past_block_header(text: Text<'_>, start: usize) -> usize {
    text.skip(start, "|-".len(), |byte| {
        matches!(byte, b'|' | b'>' | b'-' | b'+')
    })
}

/// Where the value starts in a YAML block scalar, or on the line below its name, if it is one word
/// that looks generated.
pub fn value_on_next_line(text: Text<'_>, after_colon: usize) -> Option<usize> {
    const MAX_GAP_LEN: usize = 40;
    const MAX_VALUE_LEN: usize = 256;

    let line_end = past_block_header(text, after_colon);
    if !matches!(text.at(line_end), b'\n' | b'\r') {
        return None;
    }
    let start = text.skip(line_end, MAX_GAP_LEN, |byte| byte.is_ascii_whitespace());
    let in_word = |byte| is_visible(byte) && !matches!(byte, b':' | b'(' | b'=');
    let word_end = text.skip(start, MAX_VALUE_LEN, in_word);
    let padding_end = text.skip(word_end, "==".len(), |byte| byte == b'=');

    let is_value = text.ends_line(padding_end)
        && is_generated(text.bytes(start..padding_end))
        && !value::could_be_command(text.bytes(start..padding_end));
    is_value.then_some(start)
}
