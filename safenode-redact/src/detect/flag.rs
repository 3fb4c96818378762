//! Finds secrets on a command line: `tool --password hunter2`, `curl -u ana:hunter2`,
//! `mysql -phunter2` and `echo hunter2 | docker login --password-stdin`.

use std::ops::Range;

use super::command::{self, Argument};
use super::syntax::Syntax;
use super::value;
use crate::names::Field;
use crate::placeholder;
use crate::text::{Text, is_blank, is_quote, is_token, is_visible};

/// How far before a flag its command is sought.
const MAX_COMMAND_LEN: usize = 256;
const MAX_FLAG_LEN: usize = 48;
/// The most blanks between a flag and its argument.
const MAX_GAP_LEN: usize = 8;
const MAX_PASSWORD_LEN: usize = 256;

/// After a flag, these show that a sentence or a usage line is about it.
#[rustfmt::skip]
const WORDS_ABOUT_FLAGS: &[&str] = &[
    "flag", "option", "argument", "is", "to", "and", "or", "for", "if", "when", "PASSWORD",
];

/// The secret given to the flag whose first dash is at `start`.
pub fn find(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    let starts_word = start == 0 || is_blank(text.before(start)) || is_quote(text.before(start));
    if !starts_word {
        return None;
    }
    let earlier_words = || words_before(text, start);
    let short_flag_end = start + "-p".len();
    let has_glued_value = is_visible(text.at(short_flag_end));

    if has_glued_value && text.has(start, "-p") && command::takes_glued_password(earlier_words()) {
        return password_at(text, short_flag_end);
    }
    if reads_secret_from_pipe(text, start) {
        return piped_secret(text, start);
    }

    let is_glued_login = has_glued_value && text.has(start, "-u");
    let flag_end = if is_glued_login {
        short_flag_end
    } else {
        text.skip(start, MAX_FLAG_LEN, is_token)
    };
    let argument = argument_start(text, flag_end);
    let is_set_apart = argument > flag_end || is_glued_login;
    if !is_set_apart || text.at(argument) == b'-' {
        return None;
    }
    match command::argument_of(text.str(start..flag_end), earlier_words)? {
        Argument::Secret(field) => secret_argument(text, argument, field),
        Argument::Login => login_password(text, argument),
    }
}

/// The words of the command that `end` is in, up to there.
fn words_before(text: Text<'_>, end: usize) -> impl DoubleEndedIterator<Item = &str> {
    let in_command = |byte| !matches!(byte, b';' | b'|' | b'&');
    text.take_back(end, MAX_COMMAND_LEN, in_command)
        .split(|byte| b" \t\n\"'`(".contains(byte))
        .filter_map(|word| str::from_utf8(word).ok())
}

fn argument_start(text: Text<'_>, flag_end: usize) -> usize {
    let mut start = flag_end;
    // The flag may be an item of a list written out: `["--token", "…"]`.
    if is_quote(text.at(start)) && text.at(start + 1) == b',' {
        start += 2;
    }
    text.skip(start, MAX_GAP_LEN, |byte| is_blank(byte) || byte == b'=')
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

fn reads_secret_from_pipe(text: Text<'_>, flag: usize) -> bool {
    text.has(flag, "--password-stdin")
        || text.has(flag, "--with-token")
        || (text.has(flag, "-S ") && text.has_before(flag, "sudo "))
}

/// The word that is echoed into the command that has `flag`.
fn piped_secret(text: Text<'_>, flag: usize) -> Option<Range<usize>> {
    const PIPE_REACH: usize = 200;
    const MAX_BLANKS: usize = 4;

    let in_command = |byte| !matches!(byte, b'|' | b';' | b'\n');
    let command_start = text.skip_back(flag, PIPE_REACH, in_command);
    if text.before(command_start) != b'|' {
        return None;
    }
    let word_end = text.skip_back(command_start - 1, MAX_BLANKS, is_blank);
    let word_start = text.skip_back(word_end, MAX_PASSWORD_LEN, is_visible);
    let is_echoed = text.has_before(word_start, "echo ") || text.has_before(word_start, "-n ");
    if !is_echoed {
        return None;
    }
    password_at(text, word_start)
}

/// The password in the `user:password` at `start`, which may be in quotes.
fn login_password(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    const MAX_USER_LEN: usize = 128;
    const MAX_PLACEHOLDER_LEN: usize = 64;

    let first_byte = text.at(start);
    let is_quoted = is_quote(first_byte);
    let mut user = if is_quoted { start + 1 } else { start };
    // A user's name that is already redacted has a colon of its own.
    if let Some(len) = placeholder::len_at_start(text.ahead(user, MAX_PLACEHOLDER_LEN)) {
        user += len;
    }
    let in_user = |byte| is_visible(byte) && byte != b':' && !is_quote(byte);
    let colon = text.skip(user, MAX_USER_LEN, in_user);
    if text.at(colon) != b':' || text.has(colon, "://") {
        return None;
    }

    if is_quoted {
        let in_quotes = |byte| byte != first_byte && byte != b'\n';
        let end = text.skip(colon, MAX_PASSWORD_LEN, in_quotes);
        if text.at(end) == first_byte {
            return value::literal_part(text, colon + 1..end);
        }
    }
    password_at(text, colon + 1)
}
