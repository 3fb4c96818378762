//! A secret with no separator after its name: "the password is …", SQL, `set api_key …`, `getenv("TOKEN", "…")`.

use std::ops::Range;

use crate::names::{self, Field};
use crate::text::{Text, is_blank, is_quote, is_token, looks_generated};

use super::value::{self, Syntax};

/// `at` is the `sw` that may be in "password".
pub fn password(text: Text<'_>, at: usize) -> Option<Range<usize>> {
    let word = at.checked_sub(3)?;
    let end = word + "password".len();
    if !text.has_in_any_case(word, "password") || text.before(word) == b'-' {
        return None;
    }
    let linked = [" is: ", " is ", " was ", " to ", "(", "\", ", "', ", " | "]
        .into_iter()
        .find(|link| text.has(end, link));
    let start = text.run(end + linked.map_or(0, str::len), 8, is_blank);
    let in_call = matches!(linked, Some("(" | "\", " | "', "));
    if start == end || in_call && !is_quote(text.at(start)) {
        return None;
    }
    let found = value::read(text, start, Field::Password, Syntax::Prose)?;
    let value = text.bytes(found.clone());
    // Prose has hyphens, slashes and brackets too, and a call's arguments are often names.
    let is_odd = value
        .iter()
        .any(|byte| byte.is_ascii_digit() || b"@#$%^&*".contains(byte))
        && !value.contains(&b' ');
    (is_odd || looks_generated(value) && in_call || is_quote(text.at(start)) && !in_call)
        .then_some(found)
}

/// `at` is the `BY ` that may end SQL's `IDENTIFIED BY` or `IDENTIFIED WITH … BY`.
pub fn identified_by(text: Text<'_>, at: usize) -> Option<Range<usize>> {
    let follows = |word: &[u8]| {
        text.behind(at, 48)
            .windows(word.len())
            .any(|part| part.eq_ignore_ascii_case(word))
    };
    let is_sql =
        is_quote(text.at(at + 3)) && text.has_in_any_case(at, "by ") && follows(b"identified ");
    // In prose, things are identified by "names".
    let names_user = || {
        text.behind(at, 128)
            .windows(5)
            .any(|part| part.eq_ignore_ascii_case(b"user ") || part == b"GRANT")
            || text.has(at, "BY")
    };
    (is_sql && names_user())
        .then(|| value::read(text, at + 3, Field::Password, Syntax::Tight))
        .flatten()
}

/// `start` is the start of a long word. It is a secret if it looks generated and comes soon after a secret's name.
#[inline]
pub fn after_name(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    if !matches!(text.before(start), b' ' | b'"' | b'\'' | b'`') {
        return None;
    }
    let sample = text.bytes(
        start..text.run(start, 24, |byte| {
            is_token(byte) || matches!(byte, b'+' | b'/')
        }),
    );
    let has = |class: fn(&u8) -> bool| sample.iter().any(class);
    // A name in snake case, a number and a timestamp are the usual long words.
    if sample.len() < 15
        || !has(u8::is_ascii_digit)
        || !has(u8::is_ascii_alphabetic)
        || !looks_generated(sample)
    {
        return None;
    }
    let word_before = |at: usize| {
        let end = text.run_back(at, 6, |byte| b" \"'`(,|:=".contains(&byte));
        text.run_back(end, 48, is_token)..end
    };
    let mut name = word_before(start);
    if matches!(text.str(name.clone()), "is" | "string" | "--body" | "or") {
        name = word_before(name.start);
    }
    if text.has_in_any_case(name.start, "key") && text.before(name.start) == b' ' {
        name.start = word_before(name.start).start;
    }
    let is_listed = text.bytes(name.end..start).contains(&b',')
        && text.before(name.start.wrapping_sub(1)) != b'(';
    let field = names::classify(text.str(name))
        .filter(|field| matches!(field, Field::Password | Field::Token) && !is_listed)?;
    value::read(text, start, field, Syntax::Prose)
}
