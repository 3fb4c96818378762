//! Reads a value in quotes: `"two words"`, `\"nested\"` or `%22encoded%22`.

use std::ops::Range;

use memchr::{memchr, memchr_iter};

use super::fit::SAMPLE_LEN;
use super::literal::literal_part;
use super::{bare, lines, scheme, scrambled};
use crate::detect::syntax::Syntax;
use crate::detect::{harmless, message};
use crate::names::Field;
use crate::randomness::looks_generated;
use crate::text::{NO_LIMIT, Text, is_blank, is_quote, is_visible};

/// `"` in a URL.
pub const ENCODED_QUOTE: &str = "%22";
const MAX_ENCODED_LEN: usize = 256;

/// The backslashes before a quote in JSON that is nested three levels deep.
const MAX_OPENING_BACKSLASHES: usize = 7;
const MAX_INNER_BACKSLASHES: usize = 64;
/// How far back quotes are counted, to learn whether one is still open.
const OPEN_QUOTE_REACH: usize = 1024;
const MIN_TOKEN_LEN: usize = 4;
/// The most bytes in a value of several lines.
const MAX_LINES_LEN: usize = 8192;
const MAX_INDENT: usize = 128;

#[derive(Clone, Copy)]
pub struct OpeningQuote {
    /// Where its backslashes start, or the quote itself if it has none.
    start: usize,
    /// How many come before the quote, as they do in nested JSON.
    backslashes: usize,
    quote: u8,
}

impl OpeningQuote {
    pub fn at(text: Text<'_>, mut start: usize) -> Option<Self> {
        // A string's prefix in Python, Rust or SQL.
        if b"brfuNE".contains(&text.at(start)) && is_quote(text.at(start + 1)) {
            start += 1;
        }
        let position = text.skip(start, MAX_OPENING_BACKSLASHES, is_backslash);
        let quote = text.at(position);
        is_quote(quote).then_some(Self {
            start,
            backslashes: position - start,
            quote,
        })
    }

    fn end(self) -> usize {
        self.start + self.backslashes + 1
    }

    /// What is in the quotes, if they close on this line.
    pub fn content(self, text: Text<'_>) -> Option<Range<usize>> {
        Some(self.end()..closing_quote(text, self.end(), self)?)
    }

    /// The end of the closing quote that starts at `closing`.
    pub fn after(self, closing: usize) -> usize {
        closing + self.backslashes + 1
    }
}

pub fn read(text: Text<'_>, opening: OpeningQuote, field: Field) -> Option<Range<usize>> {
    if field == Field::Password
        && let Some(content) = opening.content(text.until(opening.end() + SAMPLE_LEN))
        && scrambled::is_scrambled(text.bytes(content.clone()))
    {
        return Some(content);
    }
    let first_byte = text.at(opening.end());
    let is_tripled = first_byte == opening.quote && text.at(opening.end() + 1) == opening.quote;
    if is_tripled {
        return read_lines(text, opening.end() + 2, opening.quote);
    }
    // In `"password=" + x` the quote closes a string.
    if matches!(first_byte, b' ' | b',' | b';' | b')' | b'\n' | b'\r') {
        return read_lines(text, opening.end(), opening.quote)
            .filter(|_| text.ends_line(opening.end()));
    }
    let start = scheme::skip(text, opening.end(), field);
    let Some(end) = closing_quote(text, start, opening) else {
        return read_lines(text, start, opening.quote)
            .or_else(|| bare::read(text, start, field, Syntax::Tight));
    };

    let value = text.bytes(start..end);
    let has_blank = value.iter().any(|byte| is_blank(*byte));
    let has_operator = value.iter().any(|byte| matches!(byte, b';' | b'&' | b'|'));
    if has_operator && may_be_outside_quotes(text, opening, value, has_blank) {
        return bare::read(text, start, field, Syntax::Tight);
    }
    if is_sentence(text.str(start..end), field)
        || (field == Field::Token && harmless::is_secrets_name(value))
    {
        return None;
    }
    if field == Field::Token && value.len() < MIN_TOKEN_LEN {
        return None;
    }
    if opening.quote == b'\'' && harmless::may_be_no_variable(value) {
        return Some(start..end);
    }
    literal_part(text, start..end)
}

/// Reads up to the next `quote`, on whichever line it is.
fn read_lines(text: Text<'_>, start: usize, quote: u8) -> Option<Range<usize>> {
    let start = text.skip_white_space(start, MAX_INDENT);
    let closing = start + memchr(quote, text.ahead(start, MAX_LINES_LEN))?;
    let range = start..text.trim_white_space(start..closing);
    lines::are_secret_lines(text, range.clone()).then_some(range)
}

/// Reads the value whose [`ENCODED_QUOTE`] is at `opening`.
pub fn read_encoded(text: Text<'_>, opening: usize) -> Option<Range<usize>> {
    let start = opening + ENCODED_QUOTE.len();
    let len = text.find(start, MAX_ENCODED_LEN, ENCODED_QUOTE)?;
    Some(start..text.skip(start, len, is_visible))
}

/// Where the quote that closes the value starts, backslashes included, if it is on this line.
fn closing_quote(text: Text<'_>, start: usize, opening: OpeningQuote) -> Option<usize> {
    // Each level of nesting doubles the backslashes, so this many stand for one in the value.
    let escaped_backslash_len = 2 * (opening.backslashes + 1);
    let mut at = start;
    loop {
        at = text.skip(at, NO_LIMIT, |byte| byte != opening.quote && byte != b'\n');
        if text.at(at) != opening.quote {
            return None;
        }
        // SQL doubles a quote that is part of the value.
        if at > start && text.has(at, "''") {
            at += 2;
            continue;
        }
        let limit = (at - start).min(MAX_INNER_BACKSLASHES);
        let backslashes = at - text.skip_back(at, limit, is_backslash);
        let closes_value = backslashes % escaped_backslash_len == opening.backslashes;
        let closes_outer_string = backslashes < opening.backslashes;
        if closes_value || closes_outer_string {
            return Some(at - backslashes.min(opening.backslashes));
        }
        at += 1;
    }
}

fn is_backslash(byte: u8) -> bool {
    byte == b'\\'
}

/// In `echo "password="x; reboot; echo ""`, what reads as a quoted value is a command to the shell.
fn may_be_outside_quotes(
    text: Text<'_>,
    opening: OpeningQuote,
    value: &[u8],
    has_blank: bool,
) -> bool {
    let earlier = text.behind(opening.start, OPEN_QUOTE_REACH);
    let is_open = |quote: u8| memchr_iter(quote, earlier).count() % 2 == 1;

    let other_quote = if opening.quote == b'"' { b'\'' } else { b'"' };
    if value.contains(&other_quote) && is_open(other_quote) {
        return true;
    }
    if opening.backslashes == 0 {
        // The quote may close an earlier string.
        is_open(opening.quote)
    } else {
        // Outside any string, a shell takes an escaped quote for an ordinary character.
        has_blank && !is_open(opening.quote)
    }
}

/// Whether a value is a message, and no secret.
fn is_sentence(value: &str, field: Field) -> bool {
    let has_blank = value.contains([' ', '\t']);
    let is_phrase = field == Field::Token && has_blank && !looks_generated(value.as_bytes());
    is_phrase || message::is_message(value, field)
}
