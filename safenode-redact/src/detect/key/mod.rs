//! Finds providers' keys by their prefix, such as `ghp_` and then twenty letters and digits.

mod formats;
mod index;

use self::formats::{Body, Format};
use crate::randomness::{is_generated, is_random, reads_as_words};
use crate::span::Span;
use crate::text::{NO_LIMIT, Text, count, is_alphanumeric, is_base64, is_token};

/// How much of a key's body is read before deciding on it.
const SAMPLE_LEN: usize = 96;
/// Prefixes this short also start ordinary names, and turn up by chance in base64.
const MAX_WEAK_PREFIX_LEN: usize = 5;
/// This many bytes of base64's alphabet before a weak prefix show it to be inside other data…
const DATA_LEN: usize = 48;
/// …if this many of them are capitals, which a path would not have.
const MIN_DATA_CAPITALS: usize = 8;
/// How far a word is searched for the `+`, `/` or `=` that shows it to be base64.
const BASE64_SIGN_REACH: usize = 400;

/// The key that starts at `start`.
#[inline]
pub fn find(text: Text<'_>, start: usize) -> Option<Span> {
    for candidate in index::candidates(text, start) {
        if text.has(start, candidate.prefix)
            && let Some(end) = key_end(text, start, candidate.prefix, candidate.format)
        {
            return Some(Span::new(candidate.format.kind, start..end));
        }
    }
    None
}

/// Where the key ends, if what follows `prefix` fits the format.
fn key_end(text: Text<'_>, start: usize, prefix: &str, format: &Format) -> Option<usize> {
    let body_start = start + prefix.len();
    let in_body = |byte| format.body.allows(byte);
    let sample = text.take(body_start, SAMPLE_LEN, in_body);
    if sample.len() < format.min_len || sample.starts_with(b"=") {
        return None;
    }

    let ends_word = !is_alphanumeric(text.at(body_start + sample.len()));
    let is_plausible = match format.body {
        Body::Capitals | Body::Exact => {
            let is_exact = ends_word && sample.len() == format.min_len;
            is_exact && (format.body == Body::Capitals || is_generated(sample))
        }
        Body::Hex => ends_word,
        Body::Encoded => is_random(sample),
        Body::Alphanumeric | Body::Base64 if !is_weak(prefix) => true,
        Body::Alphanumeric => !reads_as_words(sample),
        Body::Token | Body::Dotted if !is_weak(prefix) => {
            is_generated(sample) || sample.iter().any(u8::is_ascii_digit)
        }
        Body::Token | Body::Dotted | Body::Base64 => {
            let word = before_value(sample);
            is_generated(word) || is_random(word)
        }
    };
    let is_ssh_algorithm = text.has_any(start, &["sk-ssh-", "sk-ecdsa-"]);
    if !is_plausible || is_ssh_algorithm || is_part_of_base64(text, start, prefix) {
        return None;
    }

    let end = skip_tail(text, text.skip(body_start, NO_LIMIT, in_body));
    // A dot at the end closes the sentence.
    Some(text.trim_end(body_start..end, |byte| byte == b'.'))
}

/// In `live_migration_timeout=86400000`, only the name is judged.
fn before_value(sample: &[u8]) -> &[u8] {
    match sample.split(|byte| *byte == b'=').next() {
        Some(name) if name.len() < sample.len() && reads_as_words(name) => name,
        _ => sample,
    }
}

/// Moves over further parts of a key, since a provider may add some that its row does not know.
fn skip_tail(text: Text<'_>, mut end: usize) -> usize {
    loop {
        let goes_on = match text.at(end) {
            b'-' | b'_' | b'+' => is_token(text.at(end + 1)),
            b'=' => true,
            // What follows may as well be a path or a file's extension.
            b'/' | b'.' => is_generated(text.take(end + 1, SAMPLE_LEN, is_token)),
            _ => false,
        };
        if !goes_on {
            return end;
        }
        end = text.skip(end + 1, NO_LIMIT, is_alphanumeric);
    }
}

fn is_weak(prefix: &str) -> bool {
    prefix.len() <= MAX_WEAK_PREFIX_LEN
}

fn is_part_of_base64(text: Text<'_>, start: usize, prefix: &str) -> bool {
    // Zeros are runs of `A` in base64, and many binary files have them.
    if prefix.ends_with("AA") {
        let word_end = text.skip(start, BASE64_SIGN_REACH, is_token);
        if matches!(text.at(word_end), b'+' | b'/' | b'=') {
            return true;
        }
    }
    if !is_weak(prefix) {
        return false;
    }
    let is_data = |byte| byte != b'=' && (is_base64(byte) || is_token(byte));
    let data = text.take_back(start, DATA_LEN, is_data);
    data.len() == DATA_LEN && count(data, u8::is_ascii_uppercase) >= MIN_DATA_CAPITALS
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::formats::FORMATS;
    use super::*;
    use crate::Redactor;

    fn shortest_body(format: &Format) -> String {
        let alphabet = match format.body {
            Body::Hex => "3fa85c0e",
            Body::Capitals => "Q7ZM2XKD",
            _ => "q7Zm2XkD",
        };
        alphabet.chars().cycle().take(format.min_len).collect()
    }

    #[test]
    fn every_row_is_found_at_its_shortest_at_every_offset() {
        for format in FORMATS {
            for prefix in format.prefixes {
                let key = format!("{prefix}{}", shortest_body(format));
                for offset in 0..64 {
                    let text = format!("{}{key}.", " ".repeat(offset));
                    let expected = Span::new(format.kind, offset..offset + key.len());
                    assert_eq!(Redactor::new().scan_text(&text), [expected], "{prefix}");
                }
            }
        }
    }

    /// A short string skips the scan, so no key may be as short as `MAX_INERT_LEN`.
    #[test]
    fn every_row_is_redacted_at_its_shortest_as_a_whole_string() {
        let redactor = Redactor::new();
        for format in FORMATS {
            for prefix in format.prefixes {
                let key = format!("{prefix}{}", shortest_body(format));
                let placeholder = format!("[REDACTED:{}]", format.kind);
                assert_eq!(redactor.redact_text(&key).value, placeholder, "{prefix}");

                let document = json!({ "note": key });
                let expected = json!({ "note": placeholder });
                let tree = redactor.redact(&document).unwrap();
                assert_eq!(tree.value, expected, "{prefix}");

                let mut bytes = Vec::new();
                redactor.write_json(&document, &mut bytes).unwrap();
                let written: Value = serde_json::from_slice(&bytes).unwrap();
                assert_eq!(written, expected, "{prefix}");
            }
        }
    }
}
