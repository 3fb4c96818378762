//! Finds secrets on a command line: `tool --password hunter2`, `curl -u ana:hunter2`,
//! `mysql -phunter2` and `echo hunter2 | docker login --password-stdin`.

use std::ops::Range;

use super::command::{self, Argument};
use super::syntax::Syntax;
use super::{login, value};
use crate::names::Field;
use crate::text::{Text, is_blank, is_quote, is_token, is_visible};

const MAX_FLAG_LEN: usize = 48;
/// The most blanks between a flag and its argument.
const MAX_GAP_LEN: usize = 8;
/// The most blanks before an argument on a continued line.
const MAX_INDENT: usize = 40;

/// After a flag, these show that a sentence or a usage line is about it.
#[rustfmt::skip]
const WORDS_ABOUT_FLAGS: &[&str] = &[
    "flag", "option", "argument", "is", "to", "and", "or", "for", "if", "when", "PASSWORD",
    "flags", "options", "arguments",
];

/// The secret given to the flag whose first dash is at `start`.
pub fn find(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    let starts_word = !is_visible(text.before(start)) || is_quote(text.before(start));
    if !starts_word {
        return None;
    }
    let earlier_words = || login::words_before(text, start);
    let short_flag_end = start + "-p".len();
    let has_glued_value = is_visible(text.at(short_flag_end));

    if has_glued_value && text.has(start, "-p") && command::takes_glued_password(earlier_words()) {
        return password_at(text, short_flag_end);
    }
    if text.has_ignoring_case(start, "-AsPlainText") {
        return secure_string(text, start);
    }
    if reads_secret_from_pipe(text, start) {
        return login::piped_password(text, start);
    }

    let is_glued_login = has_glued_value && text.has(start, "-u");
    let flag_end = if is_glued_login {
        short_flag_end
    } else {
        text.skip(start, MAX_FLAG_LEN, is_token)
    };
    let argument = argument_start(text, flag_end);
    // In a list written out in code, only a string is a value.
    if text.at(flag_end + 1) == b',' && value::OpeningQuote::at(text, argument).is_none() {
        return None;
    }
    let is_set_apart = argument > flag_end || is_glued_login;
    if !is_set_apart || text.at(argument) == b'-' {
        return None;
    }
    match command::argument_of(text.str(start..flag_end), earlier_words)? {
        Argument::Secret(field) => secret_argument(text, argument, field),
        Argument::Login => login::password(text, argument, b':'),
        Argument::SambaLogin => login::password(text, argument, b'%'),
    }
}

fn argument_start(text: Text<'_>, flag_end: usize) -> usize {
    let mut start = flag_end;
    // The flag may be an item of a list written out: `["--token", "…"]`.
    if is_quote(text.at(start)) && text.at(start + 1) == b',' {
        start += 2;
    }
    let start = text.skip(start, MAX_GAP_LEN, |byte| is_blank(byte) || byte == b'=');
    text.skip_gap(start, MAX_INDENT)
}

fn password_at(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    value::read(text, start, Field::Password, Syntax::Tight)
}

fn secret_argument(text: Text<'_>, start: usize, field: Field) -> Option<Range<usize>> {
    /// An ordinary word this long is taken for the secret, and not for a sentence going on.
    const LONG_WORD_LEN: usize = 10;

    if field == Field::Password && !is_word_about_flag(text, start) {
        return password_at(text, start);
    }
    if let Some(found) = value::read(text, start, field, Syntax::Prose) {
        return Some(found);
    }
    let word = value::read(text, start, field, Syntax::Tight)?;
    (word.len() >= LONG_WORD_LEN || field == Field::Code).then_some(word)
}

/// "pass the --password flag" gives no password.
fn is_word_about_flag(text: Text<'_>, start: usize) -> bool {
    const MAX_WORD_LEN: usize = 12;

    let in_word = |byte| is_visible(byte) && !matches!(byte, b'.' | b',');
    let end = text.skip(start, MAX_WORD_LEN, in_word);
    WORDS_ABOUT_FLAGS.contains(&text.str(start..end))
}

/// The string in PowerShell's `ConvertTo-SecureString "…" -AsPlainText`.
fn secure_string(text: Text<'_>, flag: usize) -> Option<Range<usize>> {
    const MAX_LEN: usize = 256;

    let end = text.skip_back(flag, MAX_GAP_LEN, is_blank);
    let quote = text.before(end);
    if !is_quote(quote) {
        return None;
    }
    let opening = text
        .skip_back(end - 1, MAX_LEN, |byte| byte != quote)
        .checked_sub(1)?;
    password_at(text, opening)
}

fn reads_secret_from_pipe(text: Text<'_>, flag: usize) -> bool {
    text.has(flag, "--password-stdin")
        || text.has(flag, "--with-token")
        || (text.has(flag, "-S ") && text.has_before(flag, "sudo "))
}
