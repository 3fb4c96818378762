//! Finds private key blocks: a `-----BEGIN …-----` line that names a private key, and the base64
//! after it. A block ends where its base64 does, so a header with no end hides nothing after it.

mod base64;
mod margins;

use std::ops::Range;

use self::base64::{LONG_LINE_LEN, skip_base64};
use crate::kind::Kind;
use crate::span::Span;
use crate::text::{Text, is_alphanumeric, is_blank, is_digit, is_quote};

/// Lines that may come between the first marker and the key.
const HEADERS: &[&str] = &[
    "Proc-Type:",
    "DEK-Info:",
    "Version:",
    "Comment:",
    "Charset:",
];
const MAX_HEADER_LEN: usize = 100;

const MIN_OPENING_DASHES: usize = 4;
/// Enough for the end of another block too.
const MAX_OPENING_DASHES: usize = 10;
const CLOSING_DASHES: usize = 5;
const MAX_LABEL_LEN: usize = 48;

/// The most bytes between two lines of a key.
const MAX_GAP_LEN: usize = 128;
/// A shorter line could be any word.
const SHORT_LINE_LEN: usize = 16;
/// Base64 comes in units of this many characters.
const BASE64_UNIT: usize = 4;

/// What was found of one key.
pub struct Block {
    /// From the first marker through the lines that have nothing but the key on them.
    pub start_of_key: Option<Span>,
    pub lines_with_margins: Vec<Range<usize>>,
    pub footer_end: Option<usize>,
}

/// The block whose first dash is at `start`.
#[inline]
pub fn find(text: Text<'_>, start: usize) -> Option<Block> {
    let header_end = marker_end(text, start, "BEGIN")?;
    Some(read(text, start, header_end))
}

fn read(text: Text<'_>, start: usize, header_end: usize) -> Block {
    let key_until = |end| Span::new(Kind::PrivateKey, start..end);
    let mut at = header_end;
    let mut key_end = None;
    loop {
        let line_start = skip_gap(text, at);
        let has_key = key_end.is_some();
        if let Some(footer_end) = marker_end(text, line_start, "END") {
            return Block {
                start_of_key: has_key.then(|| key_until(footer_end)),
                lines_with_margins: Vec::new(),
                footer_end: Some(footer_end),
            };
        }
        if !has_key && text.has_any(line_start, HEADERS) {
            at = text.skip(line_start, MAX_HEADER_LEN, is_header_byte);
            continue;
        }
        at = skip_base64(text, line_start);
        if !is_key_line(text, line_start..at, has_key) {
            return Block {
                start_of_key: key_end.map(key_until),
                lines_with_margins: margins::key_lines(text, key_end.unwrap_or(header_end)),
                footer_end: None,
            };
        }
        key_end = Some(at);
    }
}

/// Whether a run of base64's alphabet is a line of the key, and not what comes after it.
fn is_key_line(text: Text<'_>, range: Range<usize>, follows_key_line: bool) -> bool {
    let end = range.end;
    let line = text.bytes(range);
    if line.is_empty() {
        return false;
    }
    // A command's name or path is in lower case, and a line of a key almost never is.
    let looks_random = line
        .iter()
        .any(|byte| byte.is_ascii_uppercase() || *byte == b'=');

    if line.len() < SHORT_LINE_LEN {
        if looks_random {
            return stands_alone(text, end) || footer_follows(text, end);
        }
        let is_whole_base64 = line.len().is_multiple_of(BASE64_UNIT);
        return follows_key_line && is_whole_base64 && footer_follows(text, end);
    }
    if looks_random {
        return true;
    }
    let may_be_path = line.contains(&b'/');
    !may_be_path && (line.len() >= LONG_LINE_LEN || footer_follows(text, end))
}

/// Whether the line or its string stops at `end`, or is cut short there.
fn stands_alone(text: Text<'_>, end: usize) -> bool {
    text.ends_line(end) || is_quote(text.at(end)) || text.has_any(end, &["...", "\\\""])
}

fn footer_follows(text: Text<'_>, line_end: usize) -> bool {
    marker_end(text, skip_gap(text, line_end), "END").is_some()
}

/// The end of the marker at `start`, if it opens with `word` and names a private key.
fn marker_end(text: Text<'_>, start: usize, word: &str) -> Option<usize> {
    let is_dash = |byte| byte == b'-';
    let dashes_end = text.skip(start, MAX_OPENING_DASHES, is_dash);
    if dashes_end - start < MIN_OPENING_DASHES {
        return None;
    }
    let label_start = text.skip(dashes_end, 1, is_blank);
    if !text.has(label_start, word) {
        return None;
    }
    let in_label = |byte: u8| byte.is_ascii_uppercase() || is_digit(byte) || byte == b' ';
    let label_end = text.skip(label_start, MAX_LABEL_LEN, in_label);
    if !text.str(label_start..label_end).contains("PRIVATE KEY") {
        return None;
    }
    Some(text.skip(label_end, CLOSING_DASHES, is_dash))
}

/// Skips what lies between two lines of a key that was indented, escaped, quoted or commented out.
fn skip_gap(text: Text<'_>, start: usize) -> usize {
    let mut at = start;
    while at < start + MAX_GAP_LEN {
        let len = match (text.at(at), text.at(at + 1)) {
            (b'\\', b'n' | b'r' | b't') => 2,
            // Quotes, a list's commas, and the margin of a comment or of a quoted mail.
            (b'\\' | b'"' | b'\'' | b',' | b'#' | b'>' | b'*', _) => 1,
            // `+` and `/` are base64 too, unless they stand alone.
            (b'+' | b'/', b' ' | b'\n' | b'\r') => 1,
            (b'/', b'/') if text.at(at + 2) == b' ' => 2,
            // A diff's margin.
            (b'+' | b'-', b'-') if text.has(at + 1, "-----END") => 1,
            (byte, _) if byte.is_ascii_whitespace() => 1,
            _ => break,
        };
        at += len;
    }
    at
}

fn is_header_byte(byte: u8) -> bool {
    is_alphanumeric(byte) || b" ,.:/@_-()\"".contains(&byte)
}
