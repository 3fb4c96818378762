//! Finds a secret with no sign after its name: `the password is Tr0ub4dor`,
//! `set api_key …` and `getenv("TOKEN", "…")`.

use std::ops::Range;

use super::syntax::Syntax;
use super::value;
use crate::names::{self, Field};
use crate::randomness::looks_generated;
use crate::text::{Text, is_digit, is_token};

/// What may come between "password" and the password in a sentence or a table.
const PROSE_LINKS: &[&str] = &[" is: ", " is ", " was ", " to ", " | "];
/// The same in a call: `setPassword("…")`, `get("password", "…")`.
const CALL_LINKS: &[&str] = &["(", "\", ", "', "];

/// The secret after "password". `trigger` is at the `ssw` that may be in that word.
pub fn after_password(text: Text<'_>, trigger: usize) -> Option<Range<usize>> {
    const MAX_BLANKS: usize = 8;

    let word_start = trigger.checked_sub("pa".len())?;
    let is_flag = text.before(word_start) == b'-';
    if is_flag || !text.has_ignoring_case(word_start, "password") {
        return None;
    }
    let word_end = word_start + "password".len();
    let call_link = link_at(text, word_end, CALL_LINKS);
    let is_in_call = call_link.is_some();
    let link = call_link.or_else(|| link_at(text, word_end, PROSE_LINKS));
    let link_end = word_end + link.unwrap_or_default().len();

    let start = text.skip_gap(link_end, MAX_BLANKS);
    let is_quoted = value::OpeningQuote::at(text, start).is_some();
    let is_in_list = is_in_call && text.has_before(word_start, "\", \"");
    if start == word_end || (is_in_call && !is_quoted) || is_in_list {
        return None;
    }
    let found = value::read(text, start, Field::Password, Syntax::Prose)?;
    let value = text.bytes(found.clone());
    let is_secret = if is_in_call {
        // A call's quoted arguments are often names.
        is_unlike_prose(value) || looks_generated(value)
    } else {
        is_unlike_prose(value) || is_quoted
    };
    is_secret.then_some(found)
}

#[inline]
fn link_at(text: Text<'_>, start: usize, links: &[&'static str]) -> Option<&'static str> {
    links.iter().copied().find(|link| text.has(start, link))
}

/// Whether `value` is one word with a digit or a symbol. Hyphens, slashes and brackets do not
/// count, since prose has them too.
fn is_unlike_prose(value: &[u8]) -> bool {
    let is_unusual = |byte: &u8| is_digit(*byte) || b"@#$%^&*".contains(byte);
    value.iter().any(is_unusual) && !value.contains(&b' ')
}

/// The long word at `start`, if it looks generated and comes soon after a secret's name.
#[inline]
pub fn after_name(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    let is_set_apart = matches!(text.before(start), b' ' | b'"' | b'\'' | b'`');
    if !is_set_apart || !is_generated_word(text, start) {
        return None;
    }
    let name = name_before(text, start);
    let has_comma = text.bytes(name.end..start).contains(&b',');
    let name_opens_call = text.two_before(name.start) == b'(';
    // Outside a call, a comma makes the two words items of a list.
    if has_comma && !name_opens_call {
        return None;
    }
    // "for key …" and "Mistral key …" differ only by the capital.
    let is_proper =
        text.at(name.start).is_ascii_uppercase() || !text.bytes(name.clone()).contains(&b' ');
    match names::classify(text.str(name))? {
        Field::Key if is_proper => value::read(text, start, Field::Key, Syntax::Prose),
        field @ (Field::Password | Field::Token) => value::read(text, start, field, Syntax::Prose),
        _ => None,
    }
}

#[inline]
fn is_generated_word(text: Text<'_>, start: usize) -> bool {
    const SAMPLE_LEN: usize = 24;
    const MIN_LEN: usize = 15;

    let in_word = |byte| is_token(byte) || matches!(byte, b'+' | b'/');
    let sample = text.take(start, SAMPLE_LEN, in_word);
    // A name in snake case, a number and a timestamp are the usual long words.
    sample.len() >= MIN_LEN
        && sample.iter().any(u8::is_ascii_digit)
        && sample.iter().any(u8::is_ascii_alphabetic)
        && looks_generated(sample)
}

fn name_before(text: Text<'_>, value_start: usize) -> Range<usize> {
    let mut name = word_before(text, value_start);
    let is_filler = matches!(text.str(name.clone()), "is" | "string" | "--body" | "or");
    if is_filler {
        name = word_before(text, name.start);
    }
    // "API key"
    if text.has_ignoring_case(name.start, "key") && text.before(name.start) == b' ' {
        name.start = word_before(text, name.start).start;
    }
    name
}

fn word_before(text: Text<'_>, at: usize) -> Range<usize> {
    const MAX_GAP_LEN: usize = 6;
    const MAX_WORD_LEN: usize = 48;

    let end = text.skip_back(at, MAX_GAP_LEN, |byte| b" \"'`(,|:=".contains(&byte));
    text.skip_back(end, MAX_WORD_LEN, is_token)..end
}
