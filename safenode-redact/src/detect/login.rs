//! Reads a user's name and password that are given to a command together, or piped to it.

use std::ops::Range;

use super::syntax::Syntax;
use super::value;
use crate::names::Field;
use crate::placeholder;
use crate::text::{Text, is_blank, is_quote, is_token, is_visible};

/// How far back a command is read.
const MAX_COMMAND_LEN: usize = 256;
const MAX_USER_LEN: usize = 128;
const MAX_PASSWORD_LEN: usize = 256;

/// The words of the command that `end` is in, up to there.
pub fn words_before(text: Text<'_>, end: usize) -> impl DoubleEndedIterator<Item = &str> {
    let in_command = |byte| !matches!(byte, b';' | b'|' | b'&');
    text.take_back(end, MAX_COMMAND_LEN, in_command)
        .split(|byte| b" \t\n\"'`(".contains(byte))
        .filter_map(|word| str::from_utf8(word).ok())
}

/// The password in the `user:password` at `start`, which may be in quotes. `separator` is the
/// colon, or what the tool has in its place.
pub fn password(text: Text<'_>, start: usize, separator: u8) -> Option<Range<usize>> {
    const MAX_PLACEHOLDER_LEN: usize = 64;

    let first_byte = text.at(start);
    let is_quoted = is_quote(first_byte);
    let mut user = if is_quoted { start + 1 } else { start };
    // A user's name that is already redacted has a colon of its own.
    if let Some(len) = placeholder::len_at_start(text.ahead(user, MAX_PLACEHOLDER_LEN)) {
        user += len;
    }
    let in_user = |byte| is_visible(byte) && byte != separator && !is_quote(byte);
    let user_end = text.skip(user, MAX_USER_LEN, in_user);
    if text.at(user_end) != separator || text.has(user_end, "://") {
        return None;
    }

    if is_quoted {
        let in_quotes = |byte| byte != first_byte && byte != b'\n';
        let end = text.skip(user_end, MAX_PASSWORD_LEN, in_quotes);
        if text.at(end) == first_byte {
            return value::literal_part(text, user_end + 1..end);
        }
    }
    value::read(text, user_end + 1, Field::Password, Syntax::Tight)
}

/// The password in Oracle's `user/password@host`, or in `user/password`.
pub fn oracle_password(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    let user = text.skip(start, 1, is_quote);
    let slash = text.skip(user, MAX_USER_LEN, |byte| {
        is_token(byte) || b"#$={}".contains(&byte)
    });
    if slash == user || text.at(slash) != b'/' {
        return None;
    }
    let mut found = value::read(text, slash + 1, Field::Password, Syntax::Tight)?;
    if !is_quote(text.before(found.start))
        && let Some(at_sign) = memchr::memrchr(b'@', text.bytes(found.clone()))
    {
        found.end = found.start + at_sign;
    }
    value::literal_part(text, found)
}

/// The password that is echoed into the command that `position` is in.
pub fn piped_password(text: Text<'_>, position: usize) -> Option<Range<usize>> {
    value::read(
        text,
        echoed_word(text, position)?,
        Field::Password,
        Syntax::Tight,
    )
}

/// The same, where `user:password` is echoed.
pub fn piped_login(text: Text<'_>, position: usize) -> Option<Range<usize>> {
    password(text, echoed_word(text, position)?, b':')
}

/// Where the word starts that `echo` or `printf` hands to the command at `position`.
fn echoed_word(text: Text<'_>, position: usize) -> Option<usize> {
    const PIPE_REACH: usize = 200;
    const MAX_BLANKS: usize = 4;
    const PRINTERS: &[&str] = &["echo ", "printf ", "-n ", "-e ", "' ", "\" ", "%s "];

    let in_command = |byte| !matches!(byte, b'|' | b';' | b'\n');
    let command_start = text.skip_back(position, PIPE_REACH, in_command);
    if text.before(command_start) != b'|' {
        return None;
    }
    let end = text.skip_back(command_start - 1, MAX_BLANKS, is_blank);
    let last = text.before(end);
    let start = if is_quote(last) {
        let in_quotes = |byte| byte != last && byte != b'\n';
        text.skip_back(end - 1, MAX_PASSWORD_LEN, in_quotes)
            .checked_sub(1)?
    } else {
        text.skip_back(end, MAX_PASSWORD_LEN, is_visible)
    };
    let is_printed = PRINTERS
        .iter()
        .any(|printer| text.has_before(start, printer))
        && words_before(text, start).any(|word| matches!(word, "echo" | "printf"));
    is_printed.then_some(start)
}
