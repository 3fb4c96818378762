//! Finds providers' keys by their prefix, such as `ghp_` and then twenty letters and digits.

mod formats;
mod index;

use self::formats::{Body, Format};
use crate::span::Span;
use crate::text::{NO_LIMIT, Text, count, is_alphanumeric, is_base64, is_token, looks_generated};

/// How much of a key's body is read before deciding on it.
const SAMPLE_LEN: usize = 96;
/// Prefixes this short also start ordinary names, and turn up by chance in base64.
const MAX_WEAK_PREFIX_LEN: usize = 4;
/// This many bytes of base64's alphabet before a weak prefix show it to be inside other data…
const DATA_LEN: usize = 48;
/// …if this many of them are capitals, which a path would not have.
const MIN_DATA_CAPITALS: usize = 8;
/// How far a word is searched for the `+`, `/` or `=` that shows it to be base64.
const BASE64_SIGN_REACH: usize = 400;

/// The key that starts at `start`.
#[inline]
pub fn find(text: Text<'_>, start: usize) -> Option<Span> {
    for format in index::candidates(text, start) {
        let mut prefixes = format.prefixes.iter();
        if let Some(prefix) = prefixes.find(|prefix| text.has(start, prefix))
            && let Some(end) = key_end(text, start, prefix, format)
        {
            return Some(Span::new(format.kind, start..end));
        }
    }
    None
}

/// Where the key ends, if what follows `prefix` fits the format.
fn key_end(text: Text<'_>, start: usize, prefix: &str, format: &Format) -> Option<usize> {
    let body_start = start + prefix.len();
    let in_body = |byte| format.body.allows(byte);
    let sample = text.take(body_start, SAMPLE_LEN, in_body);
    if sample.len() < format.min_len {
        return None;
    }

    let ends_word = !is_alphanumeric(text.at(body_start + sample.len()));
    let is_plausible = match format.body {
        Body::Capitals => ends_word && sample.len() == format.min_len,
        Body::Hex => ends_word,
        Body::Token | Body::Dotted if is_weak(prefix) => looks_generated(sample),
        Body::Token | Body::Dotted => {
            looks_generated(sample) || sample.iter().any(u8::is_ascii_digit)
        }
        Body::Alphanumeric | Body::Base64 => true,
    };
    if !is_plausible || is_part_of_base64(text, start, prefix) {
        return None;
    }

    let end = text.skip(body_start, NO_LIMIT, in_body);
    // A dot at the end closes the sentence.
    Some(text.trim_end(body_start..end, |byte| byte == b'.'))
}

fn is_weak(prefix: &str) -> bool {
    prefix.len() <= MAX_WEAK_PREFIX_LEN
}

fn is_part_of_base64(text: Text<'_>, start: usize, prefix: &str) -> bool {
    // Many binary files start with `EAA` in base64.
    if prefix == "EAA" {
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
