//! Finds the token in a webhook's URL: what looks generated in the path of
//! `https://hooks.example.com/services/…` or `/api/webhooks/…`.

use std::ops::Range;

use memchr::memchr_iter;

use crate::kind::Kind;
use crate::randomness::looks_generated;
use crate::span::Span;
use crate::text::{Text, contains, is_letter, is_token};

/// How much of the URL is read before "hook".
const MAX_FRONT_LEN: usize = 96;
/// How much of the URL is read from "hook" on.
const MAX_PATH_LEN: usize = 400;
/// The most letters from "hook" to the dot after it in a host's name.
const MAX_HOST_LABEL_LEN: usize = 8;
const MIN_TOKEN_LEN: usize = 20;

/// `trigger` is at the `hoo` that may be in a host or a path segment such as `hooks` or `webhook`.
pub fn find(text: Text<'_>, trigger: usize) -> Option<Span> {
    if !text.has_ignoring_case(trigger, "hook") || !is_in_url(text, trigger) {
        return None;
    }
    let end = text.skip(trigger, MAX_PATH_LEN, is_path_byte);
    let end = text.trim_end(trigger..end, |byte| matches!(byte, b'.' | b'/'));
    // Zapier's token is too short to look generated, but it always comes last.
    let is_zapier = text.has_any(trigger, &["hooks.zapier.com/", "hooks/catch/"]);

    let mut secret: Option<Range<usize>> = None;
    for slash in memchr_iter(b'/', text.bytes(trigger..end)) {
        let segment_start = trigger + slash + 1;
        let segment_end = text.skip(segment_start, end - segment_start, |byte| byte != b'/');
        let segment = text.bytes(segment_start..segment_end);

        let is_id = segment.iter().all(u8::is_ascii_digit);
        let is_zapier_token = is_zapier && segment_end == end && segment != b"catch";
        if !is_id && (is_zapier_token || looks_like_token(segment)) {
            let start = secret.map_or(segment_start, |earlier| earlier.start);
            secret = Some(start..segment_end);
        }
    }
    Some(Span::new(Kind::ApiKey, secret?))
}

/// Whether "hook" is in a URL or a request's path, and not in prose or a file's path.
fn is_in_url(text: Text<'_>, hook: usize) -> bool {
    let word_end = text.skip(hook, MAX_HOST_LABEL_LEN, is_letter);
    let is_host = text.at(word_end) == b'.';
    let front = text.take_back(hook, MAX_FRONT_LEN, is_path_byte);
    is_host
        || matches!(front, b"/" | b"/web")
        || front.starts_with(b"//")
        || front.starts_with(b"/api/")
        || contains(front, ".com/")
}

fn looks_like_token(segment: &[u8]) -> bool {
    segment.len() >= MIN_TOKEN_LEN && !segment.contains(&b'.') && looks_generated(segment)
}

fn is_path_byte(byte: u8) -> bool {
    is_token(byte) || matches!(byte, b'.' | b'/' | b'@')
}
