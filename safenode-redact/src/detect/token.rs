//! Finds tokens by their shape: what follows `Bearer`, JWTs such as `eyJ….eyJ….…`, and chat
//! services' tokens such as Telegram's `123456789:AA…`.

use std::ops::RangeInclusive;

use crate::kind::Kind;
use crate::randomness::looks_generated;
use crate::span::Span;
use crate::text::{NO_LIMIT, PERCENT_ESCAPE_LEN, Text, contains, is_blank, is_digit, is_token};

/// The most bytes in the secret part of a chat service's token.
const MAX_SECRET_LEN: usize = 64;

/// How a decimal id starts in base64.
const DISCORD_HEADS: [[u8; 2]; 9] = [
    *b"MT", *b"Mj", *b"Mz", *b"ND", *b"NT", *b"Nj", *b"Nz", *b"OD", *b"OT",
];

/// The token after "Bearer". `trigger` is at the `rer` that may end that word.
pub fn after_bearer(text: Text<'_>, trigger: usize) -> Option<Span> {
    const MAX_BLANKS: usize = 8;
    const SAMPLE_LEN: usize = 96;
    const MIN_LEN_WITH_DIGIT: usize = 8;
    const MIN_LEN_WITHOUT_DIGIT: usize = 12;

    let word_start = trigger.checked_sub("bea".len())?;
    if !text.has_ignoring_case(word_start, "bearer") || !text.starts_word(word_start) {
        return None;
    }
    let word_end = word_start + "bearer".len();
    let start = if text.has(word_end, "%20") {
        word_end + PERCENT_ESCAPE_LEN
    } else {
        text.skip(word_end, MAX_BLANKS, is_blank)
    };
    if start == word_end {
        return None;
    }

    let sample = text.take(start, SAMPLE_LEN, is_bearer_byte);
    let is_plausible = if sample.iter().any(u8::is_ascii_digit) {
        sample.len() >= MIN_LEN_WITH_DIGIT
    } else {
        sample.len() >= MIN_LEN_WITHOUT_DIGIT && looks_generated(sample)
    };
    if !is_plausible {
        return None;
    }
    let end = text.skip(start, NO_LIMIT, is_bearer_byte);
    // A dot at the end closes the sentence.
    let end = text.trim_end(start..end, |byte| byte == b'.');
    Some(Span::new(Kind::BearerToken, start..end))
}

fn is_bearer_byte(byte: u8) -> bool {
    is_token(byte) || matches!(byte, b'.' | b'~' | b'+' | b'/' | b'=' | b'%')
}

/// The token that the long word at `start` is, or is part of.
#[inline]
pub fn find(text: Text<'_>, start: usize) -> Option<Span> {
    match text.ahead(start, 2) {
        b"ey" | b"ew" => jwt(text, start),
        b"AA" if text.before(start) == b':' => telegram(text, start),
        _ if follows_slack_bot_id(text, start) => slack_path(text, start),
        head if DISCORD_HEADS.iter().any(|known| known == head) => discord(text, start),
        _ => None,
    }
}

fn jwt(text: Text<'_>, start: usize) -> Option<Span> {
    /// `{"`, `{ ` and `{` before a line break, in base64.
    const OPENINGS: &[&str] = &["eyJ", "eyA", "ewo"];
    /// `{}` in base64, after its dot.
    const EMPTY_CLAIMS: &str = ".e30";
    const MIN_CLAIMS_LEN: usize = 8;
    /// An encrypted token has five parts in all.
    const MAX_LATER_PARTS: usize = 4;
    /// Only the first word of a run is read without a limit, so that scanning stays linear.
    const MAX_HEADER_LEN_INSIDE_RUN: usize = 128;

    if !text.has_any(start, OPENINGS) {
        return None;
    }
    let header_limit = if matches!(text.before(start), b'-' | b'_') {
        MAX_HEADER_LEN_INSIDE_RUN
    } else {
        NO_LIMIT
    };
    let mut end = text.skip(start, header_limit, is_token);
    // A token with no key part, as in direct encryption, has two dots in a row.
    if text.has(end, "..") {
        end += 1;
    }

    let part_follows = |at: usize| text.at(at) == b'.' && is_token(text.at(at + 1));
    if !part_follows(end) {
        return None;
    }
    let claims = text.take(end + 1, MIN_CLAIMS_LEN, is_token);
    if claims.len() < MIN_CLAIMS_LEN && !text.has(end, EMPTY_CLAIMS) {
        return None;
    }
    for _ in 0..MAX_LATER_PARTS {
        if part_follows(end) {
            end = text.skip(end + 1, NO_LIMIT, is_token);
        }
    }
    Some(Span::new(Kind::BearerToken, start..end))
}

/// A bot's id, a colon, and the secret that starts at `secret_start`.
fn telegram(text: Text<'_>, secret_start: usize) -> Option<Span> {
    const MIN_ID_LEN: usize = 6;
    const MAX_ID_LEN: usize = 16;
    const MIN_SECRET_LEN: usize = 32;

    let colon = secret_start - 1;
    let start = text.skip_back(colon, MAX_ID_LEN, is_digit);
    let end = text.skip(secret_start, MAX_SECRET_LEN, is_token);
    if colon - start < MIN_ID_LEN || end - secret_start < MIN_SECRET_LEN {
        return None;
    }
    Some(Span::new(Kind::ApiKey, start..end))
}

/// A bot's id, a time and a signature, with dots between.
fn discord(text: Text<'_>, start: usize) -> Option<Span> {
    const ID_LENGTHS: RangeInclusive<usize> = 23..=29;
    const TIME_LENGTHS: RangeInclusive<usize> = 6..=7;
    const MIN_SIGNATURE_LEN: usize = 27;

    let time_start = skip_part_and_dot(text, start, ID_LENGTHS)?;
    let signature_start = skip_part_and_dot(text, time_start, TIME_LENGTHS)?;
    let end = text.skip(signature_start, MAX_SECRET_LEN, is_token);
    if end - signature_start < MIN_SIGNATURE_LEN {
        return None;
    }
    Some(Span::new(Kind::ApiKey, start..end))
}

#[inline]
fn skip_part_and_dot(
    text: Text<'_>,
    start: usize,
    lengths: RangeInclusive<usize>,
) -> Option<usize> {
    let end = text.skip(start, *lengths.end(), is_token);
    let is_part = lengths.contains(&(end - start)) && text.at(end) == b'.';
    is_part.then_some(end + 1)
}

/// Whether `/B…/` stops at `start`, with the length that a Slack bot's id has.
#[inline]
fn follows_slack_bot_id(text: Text<'_>, start: usize) -> bool {
    /// The longest id, with a slash on each side.
    const MAX_SEGMENT_LEN: usize = 13;
    /// How many different lengths an id can have.
    const LENGTH_COUNT: usize = 4;

    // In base64, every second word follows a slash, so the rarer sign is tested first.
    let Some(segment) = text
        .behind(start, MAX_SEGMENT_LEN)
        .first_chunk::<MAX_SEGMENT_LEN>()
    else {
        return false;
    };
    let mut pairs = segment.windows(2).take(LENGTH_COUNT);
    pairs.any(|pair| pair == b"/B") && text.before(start) == b'/'
}

/// The token in `/services/T…/B…/token`, a path that an HTTP layer sends apart from its host.
fn slack_path(text: Text<'_>, start: usize) -> Option<Span> {
    const MAX_PATH_LEN: usize = 40;

    if !contains(text.behind(start, MAX_PATH_LEN), "/services/T") {
        return None;
    }
    let end = text.skip(start, MAX_SECRET_LEN, is_token);
    Some(Span::new(Kind::ApiKey, start..end))
}
