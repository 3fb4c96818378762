//! Tokens known by their shape: bearer tokens, JWTs, and chat services' bot tokens.

use crate::text::{Text, is_blank, is_token, looks_generated};
use crate::{Kind, Span};

/// `at` is the `rer` that may end "Bearer".
pub fn bearer(text: Text<'_>, at: usize) -> Option<Span> {
    let word = at.checked_sub(3)?;
    if !text.has_in_any_case(word, "bearer") || !text.starts_word(word) {
        return None;
    }
    let gap = at + 3;
    let start = if text.has(gap, "%20") {
        gap + 3
    } else {
        text.run(gap, 8, is_blank)
    };
    let allowed = |byte| is_token(byte) || matches!(byte, b'.' | b'~' | b'+' | b'/' | b'=' | b'%');
    let sample = text.bytes(start..text.run(start, 96, allowed));
    let has_digit = sample.iter().any(u8::is_ascii_digit);
    let plausible = sample.len() >= 8 && has_digit || sample.len() >= 12 && looks_generated(sample);
    (start > gap && plausible).then(|| {
        let end = text.run(start, usize::MAX, allowed);
        Kind::BearerToken.at(start..text.run_back(end, end - start, |byte| byte == b'.'))
    })
}

/// `start` is the start of a long word.
#[inline]
pub fn at(text: Text<'_>, start: usize) -> Option<Span> {
    match (text.at(start), text.at(start + 1), text.before(start)) {
        (b'e', b'y' | b'w', _) => jwt(text, start),
        (b'A', b'A', b':') => telegram(text, start),
        (_, _, b'/')
            if text
                .behind(start, 13)
                .windows(2)
                .take(4)
                .any(|pair| pair == b"/B") =>
        {
            slack_path(text, start)
        }
        (b'M' | b'N' | b'O', b'T' | b'D' | b'j' | b'z', _) => discord(text, start),
        _ => None,
    }
}

fn jwt(text: Text<'_>, start: usize) -> Option<Span> {
    // `{"`, `{ ` and `{` before a line break, in base64. Only a token's first part is read without a limit, and only
    // from the start of a run, so that no byte is read twice.
    if !["eyJ", "eyA", "ewo"]
        .iter()
        .any(|opening| text.has(start, opening))
    {
        return None;
    }
    let limit = if matches!(text.before(start), b'-' | b'_') {
        128
    } else {
        usize::MAX
    };
    let header = text.run(start, limit, is_token);
    let dot_then_part = |at: usize| text.at(at) == b'.' && is_token(text.at(at + 1));
    // A token with no key part, as in direct encryption, has two dots in a row.
    let second = if text.has(header, "..") {
        header + 1
    } else {
        header
    };
    if !dot_then_part(second)
        || text.run(second + 1, 8, is_token) < second + 9 && !text.has(second, ".e30")
    {
        return None;
    }
    let mut end = second;
    for _ in 0..4 {
        if dot_then_part(end) {
            end = text.run(end + 1, usize::MAX, is_token);
        }
    }
    Some(Kind::BearerToken.at(start..end))
}

/// `123456789:AA…`
fn telegram(text: Text<'_>, start: usize) -> Option<Span> {
    let id = text.run_back(start - 1, 16, |byte| byte.is_ascii_digit());
    let end = text.run(start, 64, is_token);
    (start - id > 6 && end - start >= 32).then(|| Kind::ApiKey.at(id..end))
}

/// A bot's id, a time and a signature, with dots between.
fn discord(text: Text<'_>, start: usize) -> Option<Span> {
    let id = text.run(start, 29, is_token);
    if id - start < 23 || text.at(id) != b'.' {
        return None;
    }
    let time = text.run(id + 1, 8, is_token);
    let end = text.run(time + 1, 64, is_token);
    ((7..=8).contains(&(time - id)) && text.at(time) == b'.' && end - time > 27)
        .then(|| Kind::ApiKey.at(start..end))
}

/// `/services/T…/B…/token`, which an HTTP layer sends apart from its host.
fn slack_path(text: Text<'_>, start: usize) -> Option<Span> {
    let in_path = text
        .behind(start, 40)
        .windows(11)
        .any(|part| part == b"/services/T");
    in_path.then(|| Kind::ApiKey.at(start..text.run(start, 64, is_token)))
}
