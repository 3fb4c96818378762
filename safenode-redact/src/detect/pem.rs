//! Private key blocks. The block ends where its base64 does, so a header with no end hides nothing after it.

use crate::text::{Text, is_base64, is_blank, is_quote};
use crate::{Kind, Span};

const HEADERS: &[&str] = &[
    "Proc-Type:",
    "DEK-Info:",
    "Version:",
    "Comment:",
    "Charset:",
];

/// `start` is the first of some dashes.
pub fn block(text: Text<'_>, start: usize) -> Option<Span> {
    let mut at = marker(text, start, "BEGIN")?;
    let mut end = None;
    loop {
        let next = past_gap(text, at);
        if let Some(footer) = marker(text, next, "END") {
            return end.map(|_| Kind::PrivateKey.at(start..footer));
        }
        if end.is_none() && HEADERS.iter().any(|header| text.has(next, header)) {
            at = past_header(text, next);
            continue;
        }
        at = past_line(text, next);
        let line = text.bytes(next..at);
        // A command's name or path is in lower case, and a line of a key almost never is.
        let random = line
            .iter()
            .any(|byte| byte.is_ascii_uppercase() || *byte == b'=');
        let before_footer = || marker(text, past_gap(text, at), "END").is_some();
        let alone = text.ends_line(at)
            || is_quote(text.at(at))
            || text.has(at, "...")
            || text.has(at, "\\\"");
        let is_key = match line.len() {
            0 => false,
            1..16 if !random => end.is_some() && line.len().is_multiple_of(4) && before_footer(),
            1..16 => alone || before_footer(),
            16..40 => random || before_footer() && !line.contains(&b'/'),
            _ => random || !line.contains(&b'/'),
        };
        if !is_key {
            return end.map(|end| Kind::PrivateKey.at(start..end));
        }
        end = Some(at);
    }
}

/// The end of `-----BEGIN RSA PRIVATE KEY-----` or the like.
fn marker(text: Text<'_>, start: usize, word: &str) -> Option<usize> {
    let is_dash = |byte| byte == b'-';
    let dashes = text.run(start, 8, is_dash);
    let label = text.run(dashes, 1, is_blank);
    if dashes < start + 4 || !text.has(label, word) {
        return None;
    }
    let label_end = text.run(label, 48, |byte| {
        byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' '
    });
    text.str(label..label_end)
        .contains("PRIVATE KEY")
        .then(|| text.run(label_end, 5, is_dash))
}

/// Skips what lies between two lines of a key that was indented, escaped, quoted or commented out.
fn past_gap(text: Text<'_>, start: usize) -> usize {
    let mut at = start;
    while at < start + 128 {
        at += match (text.at(at), text.at(at + 1)) {
            (b'\\', b'n' | b'r' | b't') => 2,
            (b'+' | b'/', b' ' | b'\n' | b'\r')
            | (b'\\' | b'"' | b'\'' | b',' | b'#' | b'>' | b'*', _) => 1,
            (b'/', b'/') if text.at(at + 2) == b' ' => 2,
            (b'+' | b'-', b'-') if text.has(at + 1, "-----END") => 1,
            (byte, _) if byte.is_ascii_whitespace() => 1,
            _ => break,
        };
    }
    at
}

fn past_header(text: Text<'_>, start: usize) -> usize {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b" ,.:/@_-()\"".contains(&byte);
    text.run(start, 100, plain)
}

fn past_line(text: Text<'_>, start: usize) -> usize {
    let mut at = text.run(start, usize::MAX, is_base64);
    // Some JSON writers escape slashes.
    while text.has(at, "\\/") {
        at = text.run(at + 1, usize::MAX, is_base64);
    }
    at
}
