//! Finds a password that a tool takes with no flag, as in `htpasswd -b users ana hunter2`,
//! `echo ana:hunter2 | chpasswd` and `sqlplus ana/hunter2@db`.

use std::ops::Range;

use super::command::{self, ORACLE_TOOLS};
use super::syntax::Syntax;
use super::{login, value};
use crate::kind::Kind;
use crate::names::Field;
use crate::span::Span;
use crate::text::{Text, is_blank, is_quote, is_token, is_visible};

const MAX_NAME_LEN: usize = 24;
const MAX_WORD_LEN: usize = 128;
const MAX_WORDS: usize = 12;
const MAX_GAP_LEN: usize = 16;

/// The password given to the tool whose name `trigger` is in.
pub fn find(text: Text<'_>, trigger: usize) -> Option<Range<usize>> {
    let start = text.skip_back(trigger, MAX_NAME_LEN, is_token);
    let end = text.skip(trigger, MAX_NAME_LEN, is_token);
    let tool = text.str(text.past_escape(start).min(end)..end);
    match tool {
        "chpasswd" => login::piped_login(text, start).or_else(|| in_here_document(text, end)),
        "passwd" | "smbpasswd" | "vncpasswd" | "htpasswd" | "mkpasswd"
            if let Some(piped) = login::piped_password(text, start) =>
        {
            Some(piped)
        }
        _ if ORACLE_TOOLS.contains(&tool) => {
            let mut words = words_after(text, end).into_iter();
            let login = words.find(|word| text.at(word.start) != b'-')?;
            login::oracle_password(text, login.start)
        }
        _ if command::may_take_password_last(tool) => last_argument(text, start, tool, end),
        _ => None,
    }
}

fn last_argument(text: Text<'_>, start: usize, tool: &str, end: usize) -> Option<Range<usize>> {
    // Alone, `passwd` takes only a user's name.
    let tool = match tool {
        "passwd" if text.has_before(start, "openssl ") => "mkpasswd",
        _ => tool,
    };
    let words = words_after(text, end);
    let arguments: Vec<&str> = words.iter().map(|word| text.str(word.clone())).collect();
    if !command::takes_password_last(tool, &arguments) {
        return None;
    }
    // A sentence about `mkpasswd` has words after it too, and no flag that would show otherwise.
    let has_flag = arguments.iter().any(|word| word.starts_with('-'));
    let is_sure = has_flag || tool != "mkpasswd";
    let syntax = if is_sure {
        Syntax::Tight
    } else {
        Syntax::Prose
    };
    value::read(text, words.last()?.start, Field::Password, syntax)
}

/// The words of the command from `start` on, each with its quotes.
fn words_after(text: Text<'_>, start: usize) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    let mut end = start;
    while words.len() < MAX_WORDS {
        let start = text.skip_gap(end, MAX_GAP_LEN);
        let first = text.at(start);
        let is_redirection = matches!(first, b'<' | b'>') || text.at(start + 1) == b'>';
        if start == end || is_redirection || b";|&#)`".contains(&first) {
            break;
        }
        end = if is_quote(first) {
            text.skip(start + 1, MAX_WORD_LEN, |byte| {
                byte != first && byte != b'\n'
            }) + 1
        } else {
            value::word_end(text, start, MAX_WORD_LEN)
        };
        if end == start {
            break;
        }
        words.push(start..end);
    }
    words
}

/// The password in `chpasswd <<< ana:hunter2`, or in the first line of a here-document.
fn in_here_document(text: Text<'_>, name_end: usize) -> Option<Range<usize>> {
    let sign = text.skip(name_end, MAX_GAP_LEN, is_blank);
    let start = if text.has(sign, "<<<") {
        text.skip(sign + "<<<".len(), MAX_GAP_LEN, is_blank)
    } else if text.has(sign, "<<") {
        let line_end = text.skip(sign, MAX_NAME_LEN, |byte| byte >= b' ' && byte != b'\\');
        text.past_line_break(line_end)?
    } else {
        return None;
    };
    login::password(text, start, b':')
}

/// The password in `user/password@host`, where Oracle's tools or its driver read that form.
#[inline]
pub fn before_oracle_host(text: Text<'_>, at_sign: usize) -> Option<Span> {
    const INTRODUCTIONS: &[&str] = &[
        "connect ", "conn ", "target ", "userid=", "exp ", "imp ", "sql ",
    ];

    let in_login = |byte| is_visible(byte) && !matches!(byte, b':' | b'=' | b'\'');
    let start = text.skip_back(at_sign, MAX_WORD_LEN, in_login);
    if !text.bytes(start..at_sign).contains(&b'/') {
        return None;
    }
    let introduction_end = text.skip_back(start, 1, is_quote);
    let is_introduced = |word: &&str| {
        text.has_before_ignoring_case(introduction_end, word)
            && text.starts_word(introduction_end - word.len())
    };
    let is_oracle = INTRODUCTIONS.iter().any(is_introduced)
        || text.has_before(start, "oracle:thin:")
        || text.has_before(start, "oracle:oci:")
        || command::runs_any(login::words_before(text, start), ORACLE_TOOLS);
    if !is_oracle {
        return None;
    }
    Some(Span::new(
        Kind::Password,
        login::oracle_password(text, start)?,
    ))
}
