//! Reads a value without quotes. With nothing to mark it off, much depends on whether it looks
//! like a secret, and on how tightly it is tied to its name.

use std::ops::Range;

use super::fit::{SAMPLE_LEN, fits};
use super::{scheme, word};
use crate::detect::syntax::Syntax;
use crate::detect::{expression, harmless, message};
use crate::names::{Field, MIN_CODE_LEN};
use crate::placeholder;
use crate::randomness::is_generated;
use crate::text::{NO_LIMIT, Text, contains, is_blank, is_letter, is_quote};

/// Enough bytes for a word of a sentence.
const PROSE_SAMPLE_LEN: usize = 14;
const MAX_PASSPHRASE_LEN: usize = 128;

// The least lengths at which a word with a digit or a symbol stands out.
const MIN_TOKEN_LEN: usize = 6;
const MIN_PASSWORD_LEN: usize = 4;
/// The least length of any secret in prose.
const MIN_LEN_IN_PROSE: usize = 6;
/// The least length of a token after `name=`.
const MIN_TIGHT_TOKEN_LEN: usize = 3;
/// The least length at which an ordinary word can be anything but a password.
const MIN_ORDINARY_WORD_LEN: usize = 8;

/// How templates, closing tags and YAML's references open.
const NON_VALUE_OPENINGS: &[&str] = &[
    "{{",
    "${{",
    placeholder::OPENING,
    "</",
    "/*@",
    "!secret ",
    "!vault ",
    "!Ref ",
];

pub fn read(
    text: Text<'_>,
    mut start: usize,
    field: Field,
    mut syntax: Syntax,
) -> Option<Range<usize>> {
    if syntax != Syntax::Tight {
        let scheme_end = scheme::skip(text, start, field);
        if scheme_end > start {
            start = scheme_end;
            syntax = syntax_after_scheme(text, start);
        }
    }
    let end = word::end(text, start, SAMPLE_LEN);
    if is_harmless(text, start..end, field, syntax) {
        return None;
    }

    let word = text.bytes(start..end);
    let stands_out = stands_out(word, field);
    let stands_alone = text.ends_line(end) || is_quote(text.at(end));
    if syntax == Syntax::Yaml && field == Field::Password && !stands_alone {
        return passphrase(text, start).or(stands_out.then_some(start..end));
    }

    let is_secret = match syntax {
        Syntax::Tight => field != Field::Token || word.len() >= MIN_TIGHT_TOKEN_LEN,
        Syntax::Yaml | Syntax::Ini | Syntax::Label => {
            stands_out || (stands_alone && may_be_ordinary_secret(word, field))
        }
        Syntax::Code => stands_out,
        Syntax::Prose => {
            // A link, a mention or an issue's number.
            let is_markup = matches!(
                word,
                [b'[', b'[' | b'@' | b'#', ..] | [b'(', b'@' | b'#', ..]
            );
            stands_out
                && !is_markup
                && word.len() >= MIN_LEN_IN_PROSE
                && word.iter().any(u8::is_ascii_alphabetic)
        }
    };
    if !is_secret {
        return None;
    }
    if word.len() < SAMPLE_LEN {
        return Some(start..end);
    }
    // Reading on before this is settled would take quadratic time.
    fits(word, field).then(|| start..word::end(text, start, NO_LIMIT))
}

/// What follows `Basic ` is the token, unless a sentence goes on: "token: key for the API".
fn syntax_after_scheme(text: Text<'_>, start: usize) -> Syntax {
    let end = text.skip(start, PROSE_SAMPLE_LEN, |byte| byte.is_ascii_lowercase());
    let is_followed_by_word = text.at(end) == b' ' && is_letter(text.at(end + 1));
    let is_whole_word = word::end(text, start, PROSE_SAMPLE_LEN + 1) == end;
    if is_whole_word && (is_followed_by_word || harmless::is_prose(text.bytes(start..end))) {
        Syntax::Prose
    } else {
        Syntax::Tight
    }
}

fn is_harmless(text: Text<'_>, word: Range<usize>, field: Field, syntax: Syntax) -> bool {
    word.is_empty()
        || text.has_any(word.start, NON_VALUE_OPENINGS)
        || harmless::is_reference(text.bytes(word.clone()))
        || opens_expansion(text, word.clone())
        // A role in reStructuredText, as in "pass :meth:`peek`".
        || text.has(word.end - 1, ":`")
        || (!text.at(word.start).is_ascii() && message::is_message(text.str(word.clone()), field))
        || expression::is_expression(text, word.clone(), syntax)
        || (field != Field::Password && expression::is_object_dump(text, word.clone()))
        || expression::is_type(text, word, field, syntax)
}

/// `${NAME:?must be set}` and `${a || b}` have blanks, so the word is only their start.
fn opens_expansion(text: Text<'_>, word: Range<usize>) -> bool {
    let bytes = text.bytes(word);
    bytes.starts_with(b"${") && !bytes.contains(&b'}') && !contains(bytes, ":-")
}

/// Whether `word` looks like a secret wherever it is.
fn stands_out(word: &[u8], field: Field) -> bool {
    let is_ordinary = |&byte: &u8| {
        is_letter(byte) || matches!(byte, b'_' | b'-' | b'.' | b'/') || !byte.is_ascii()
    };
    if word.iter().all(is_ordinary) {
        let has_both_cases =
            word.iter().any(u8::is_ascii_uppercase) && word.iter().any(u8::is_ascii_lowercase);
        return has_both_cases && is_generated(word);
    }
    let min_len = match field {
        Field::Code => MIN_CODE_LEN,
        Field::Token => MIN_TOKEN_LEN,
        _ => MIN_PASSWORD_LEN,
    };
    word.len() >= min_len
}

/// Whether `word` can be the secret even though it does not stand out.
fn may_be_ordinary_secret(word: &[u8], field: Field) -> bool {
    let is_long_enough = field == Field::Password || word.len() >= MIN_ORDINARY_WORD_LEN;
    is_long_enough && !harmless::is_prose(word)
}

/// A YAML value of several words, unless they read as a sentence or hold a command.
fn passphrase(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    let in_phrase = |byte: u8| byte >= b' ' && !b";&|`$#,=(){}<>[]\\\"'".contains(&byte);
    let end = text.skip(start, MAX_PASSPHRASE_LEN, in_phrase);
    let end = text.trim_end(start..end, is_blank);
    let is_message = harmless::is_prose(text.bytes(start..end))
        || message::is_about_password(text.str(start..end));
    if !text.ends_line(end) || is_message {
        return None;
    }
    Some(start..end)
}
