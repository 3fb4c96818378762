//! Where the value after a secret's name starts and ends.

use std::ops::Range;

use super::harmless::{
    NOT_SECRETS, is_code, is_prose, is_reference, is_type, is_version, mentions_secret,
};
use crate::kind::placeholder_len;
use crate::names::Field;
use crate::text::{Text, is_blank, is_one_of, is_quote, is_token, looks_generated};

/// How the value is tied to its name, which decides how much an ordinary word after it means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// `name=value` or `--name value`
    Tight,
    /// `name: value` at the start of a line
    Yaml,
    /// `name = value` at the start of a line
    Ini,
    /// `name: value` within a line
    Label,
    /// `name = value` within a line or indented
    Code,
    /// Anything looser, where only a value that looks like a secret counts.
    Prose,
}

/// How far a value is read before deciding on it.
const SAMPLE: usize = 256;
const SCHEMES: &[&str] = &[
    "basic",
    "bearer",
    "token",
    "bot",
    "digest",
    "apikey",
    "api-key",
    "key",
    "negotiate",
    "ntlm",
    "ssws",
];
/// The length of `Basic ` or the like at the start of an authorization value.
pub fn scheme_len(value: &[u8]) -> usize {
    let space = value.iter().take(12).position(|byte| *byte == b' ');
    space
        .filter(|len| {
            value
                .get(..*len)
                .is_some_and(|word| is_one_of(word, SCHEMES))
        })
        .map_or(0, |len| len + 1)
}

pub fn is_redacted(value: &[u8]) -> bool {
    placeholder_len(value) == Some(value.len())
}

/// The part of `range` before any command substitution, which a policy must see.
pub fn literal_part(text: Text<'_>, range: Range<usize>) -> Option<Range<usize>> {
    let value = text.bytes(range.clone());
    if is_reference(value) {
        return None;
    }
    let closed = |open: Option<usize>, close: u8| {
        open.filter(|open| memchr::memrchr(close, value) > Some(*open))
    };
    let dollar = closed(memchr::memmem::find(value, b"$("), b')');
    let backtick = closed(memchr::memchr(b'`', value), b'`');
    let len = dollar
        .into_iter()
        .chain(backtick)
        .min()
        .unwrap_or(value.len());
    (len > 0).then_some(range.start..range.start + len)
}

/// The secret that starts at or just inside `start`.
pub fn read(text: Text<'_>, start: usize, field: Field, syntax: Syntax) -> Option<Range<usize>> {
    // A string's prefix in Python or Rust, or the backslashes before a quote in nested JSON.
    let prefixed =
        matches!(text.at(start), b'b' | b'r' | b'f' | b'u') && is_quote(text.at(start + 1));
    let quote = text.run(start + usize::from(prefixed), 7, |byte| byte == b'\\');
    let found = if is_quote(text.at(quote)) {
        quoted(text, start + usize::from(prefixed)..quote + 1, field)
    } else if text.has(start, "%22") {
        let end = start + 3 + memchr::memmem::find(text.ahead(start + 3, SAMPLE), b"%22")?;
        Some(start + 3..text.run(start + 3, end - start - 3, |byte| byte > b' '))
    } else if field == Field::Cookie {
        cookies(text, start)
    } else {
        bare(text, start, field, syntax)
    }?;
    let value = text.bytes(found.clone());
    let fits = match field {
        Field::Code => {
            value.len() >= 3
                && value.iter().filter(|byte| byte.is_ascii_digit()).count() * 2 >= value.len()
        }
        Field::Password => !value.starts_with(b".*") && !value.starts_with(b"id="),
        _ => !is_version(value),
    };
    (fits && !is_one_of(value, NOT_SECRETS)).then_some(found)
}

fn quoted(text: Text<'_>, opening: Range<usize>, field: Field) -> Option<Range<usize>> {
    let (quote, escapes) = (text.before(opening.end), opening.len() - 1);
    // In `"password=" + x` the quote closes a string.
    if matches!(
        text.at(opening.end),
        b' ' | b',' | b';' | b')' | b'\n' | b'\r'
    ) {
        return None;
    }
    let start = opening.end
        + if field == Field::Token {
            scheme_len(text.ahead(opening.end, 12))
        } else {
            0
        };
    let mut end = start;
    loop {
        end = text.run(end, usize::MAX, |byte| byte != quote && byte != b'\n');
        if text.at(end) != quote {
            return bare(text, start, field, Syntax::Tight);
        }
        // Each level of nesting doubles the backslashes before a quote that is part of the value.
        let backslashes = end - text.run_back(end, (end - start).min(64), |byte| byte == b'\\');
        if backslashes % (2 * escapes + 2) == escapes || backslashes < escapes {
            end -= escapes.min(backslashes);
            break;
        }
        end += 1;
    }
    let value = text.bytes(start..end);
    let spaced = value.iter().any(|byte| is_blank(*byte));
    if value.iter().any(|byte| is_operator(*byte))
        && may_be_outside_quotes(text, opening.start, quote, value, spaced)
    {
        return bare(text, start, field, Syntax::Tight);
    }
    let is_sentence = spaced
        && field != Field::Cookie
        && (field == Field::Token && !looks_generated(value)
            || is_prose(value)
                && value.first().is_some_and(u8::is_ascii_uppercase)
                && mentions_secret(value));
    if is_sentence || field == Field::Token && value.len() < 4 {
        return None;
    }
    literal_part(text, start..end)
}

fn is_operator(byte: u8) -> bool {
    matches!(byte, b';' | b'&' | b'|')
}

/// In `echo "password="x; reboot; echo ""`, what reads as a quoted value is a command to the shell.
fn may_be_outside_quotes(
    text: Text<'_>,
    opening: usize,
    quote: u8,
    value: &[u8],
    spaced: bool,
) -> bool {
    let earlier = text.behind(opening, 1024);
    let is_open = |quote: u8| memchr::memchr_iter(quote, earlier).count() % 2 == 1;
    let other = if quote == b'"' { b'\'' } else { b'"' };
    let escaped = text.at(opening) == b'\\';
    is_open(quote) && !escaped
        || value.contains(&other) && is_open(other)
        || escaped && spaced && !is_open(quote)
}

/// `a=1; b=2`, up to the first part that is no cookie.
fn cookies(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    let (mut found, mut at) = (None, start);
    loop {
        let equals = text.run(at, 64, |byte| is_token(byte) || byte == b'.');
        let is_attribute = is_one_of(
            text.bytes(at..equals),
            &["domain", "path", "expires", "max-age", "samesite"],
        );
        if equals == at || text.at(equals) != b'=' || is_attribute {
            break;
        }
        let is_value = |byte: u8| byte > b' ' && !b"\"';&|`$\\<>()".contains(&byte);
        let mut pair = text.run(equals + 1, usize::MAX, is_value);
        if pair == equals + 1 && text.at(pair) == b'"' {
            let close = text.run(pair + 1, 4096, is_value);
            pair = if text.at(close) == b'"' {
                close + 1
            } else {
                pair
            };
        }
        if pair > equals + 1 {
            found = Some(found.map_or(equals + 1, |found: Range<usize>| found.start)..pair);
        }
        if text.at(pair) != b';' {
            break;
        }
        at = text.run(pair + 1, 1, is_blank);
    }
    found.or_else(|| bare(text, start, Field::Token, Syntax::Prose))
}

fn bare(
    text: Text<'_>,
    mut start: usize,
    field: Field,
    mut syntax: Syntax,
) -> Option<Range<usize>> {
    let scheme = if field == Field::Token && syntax != Syntax::Tight {
        scheme_len(text.ahead(start, 12))
    } else {
        0
    };
    if scheme > 0 {
        start += scheme;
        syntax = if is_prose(text.bytes(start..word_end(text, start, 8))) {
            Syntax::Prose
        } else {
            Syntax::Tight
        };
    }
    let end = word_end(text, start, SAMPLE);
    let word = text.bytes(start..end);
    let is_template = text.has(start, "{{")
        || text.has(start, "${{")
        || ["[REDACTED:", "</", "!secret ", "!vault ", "!Ref "]
            .iter()
            .any(|opening| text.has(start, opening));
    if word.is_empty()
        || is_template
        || is_reference(word)
        || is_code(text, start..end, syntax)
        || is_type(text, start..end, field, syntax)
    {
        return None;
    }
    let is_word = word.iter().all(|byte| {
        byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'-' | b'.' | b'/') || !byte.is_ascii()
    });
    let is_short_number = word.len() < if field == Field::Code { 3 } else { 4 }
        || field == Field::Token && word.len() < 6;
    let stands_out = looks_generated(word)
        && (!is_word
            || word.iter().any(u8::is_ascii_uppercase) && word.iter().any(u8::is_ascii_lowercase))
        || !is_word && !is_short_number;
    let may_be_word = field == Field::Password || word.len() >= 8;
    let closes = text.ends_line(end) || is_quote(text.at(end));
    let is_secret = match syntax {
        Syntax::Tight => field != Field::Token || word.len() >= 3,
        Syntax::Yaml if field == Field::Password && !closes => {
            return phrase(text, start).or(stands_out.then_some(start..end));
        }
        Syntax::Yaml | Syntax::Ini | Syntax::Label => {
            stands_out || may_be_word && closes && !is_prose(word)
        }
        Syntax::Code => stands_out,
        Syntax::Prose => stands_out && word.len() >= 6 && word.iter().any(u8::is_ascii_alphabetic),
    };
    is_secret.then(|| {
        start..if word.len() < SAMPLE {
            end
        } else {
            word_end(text, start, usize::MAX)
        }
    })
}

/// A YAML value of several words, unless they read as a sentence or hold a command.
fn phrase(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    let end = text.run(start, 128, |byte| {
        byte >= b' ' && !b";&|`$#,=(){}<>[]\\\"'".contains(&byte)
    });
    let end = text.run_back(end, end - start, is_blank);
    (text.ends_line(end) && !is_prose(text.bytes(start..end))).then_some(start..end)
}

/// Where an unquoted value stops. Punctuation inside a password is kept in it; before a command or a name, it is not.
pub fn word_end(text: Text<'_>, start: usize, limit: usize) -> usize {
    let stop = start.saturating_add(limit).min(text.len());
    let (mut at, mut open) = (start, 0_u32);
    while at < stop {
        let byte = text.at(at);
        let inside = match byte {
            b'$' => text.at(at + 1) != b'(' && (at == start || !text.has(at, "${")),
            b'{' | b'[' | b'(' => {
                open += 1;
                true
            }
            b'<' if at == start => {
                open += 1;
                text.at(at + 1) != b'('
            }
            b'}' | b']' | b')' | b'>' if open > 0 => {
                open -= 1;
                true
            }
            b';' | b'&' | b'|' | b',' | b'<' | b'>' | b')' | b']' | b'}' => {
                goes_on_as_password(text, at + 1)
            }
            b'\\' => !matches!(
                text.at(at + 1),
                b'n' | b'r' | b't' | b'u' | b'"' | b'\'' | b'\\' | b'\n'
            ),
            b'%' => {
                !text.has(at, "%26") || !text.ahead(at, 40).windows(3).any(|part| part == b"%3D")
            }
            b'.' => at + 1 < text.len() && !text.at(at + 1).is_ascii_whitespace(),
            b'"' | b'\'' | b'`' => false,
            // Text in a script without spaces may follow at once.
            0xe3..=0xef => at == start || !text.before(at).is_ascii(),
            _ => byte > b' ',
        };
        if !inside {
            break;
        }
        at += 1;
    }
    at
}

fn goes_on_as_password(text: Text<'_>, start: usize) -> bool {
    let end = text.run(start, 32, |byte| byte.is_ascii_alphanumeric());
    let word = text.bytes(start..end);
    let is_name = text.at(text.run(start, 40, |byte| is_token(byte) || b" .[]".contains(&byte)))
        == b'='
        || text.at(end) == b':';
    let letters = word
        .iter()
        .take_while(|byte| byte.is_ascii_lowercase())
        .count();
    let is_command = letters > 0
        && word.iter().skip(letters).all(u8::is_ascii_digit)
        && !b"!@#%^*".contains(&text.at(end));
    let has_arguments = is_blank(text.at(end)) && matches!(text.at(end + 1), b'-' | b'/')
        || matches!(text.at(end), b'-' | b'/');
    (!word.is_empty() || b"!@#%^*".contains(&text.at(start)))
        && !is_name
        && !is_command
        && !has_arguments
}
