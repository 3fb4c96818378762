//! Email addresses, told apart from package versions, file names and logins on a host.

use std::ops::Range;

use crate::text::{Text, is_one_of, is_token};
use crate::{Kind, Span};

/// Endings of file names and systemd units, none of them a top-level domain.
const NOT_DOMAINS: &[&str] = &[
    "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "pdf", "js", "mjs", "ts", "tsx",
    "css", "json", "yaml", "yml", "toml", "txt", "html", "tgz", "gz", "tar", "lock", "patch",
    "log", "conf", "service", "socket", "timer", "mount", "slice", "scope", "weight", "shape",
];

/// `at_sign` is `@` or its escape.
pub fn around(text: Text<'_>, at_sign: Range<usize>) -> Option<Span> {
    let start = local_start(text, at_sign.start, at_sign.len() > 1)?;
    let end = domain_end(text, at_sign.end)?;
    (!is_host_login(text, start..at_sign.start, end)).then(|| Kind::Email.at(start..end))
}

/// Chinese, Japanese, Thai and the like put no space between an address and the words around it.
fn is_unspaced(c: char) -> bool {
    c >= '\u{e00}' && !('\u{1e00}'..='\u{1fff}').contains(&c)
}

/// A letter or accent, in a script that is spaced or not, as the address's own is.
fn is_letter(c: char, unspaced: bool) -> bool {
    (c.is_alphanumeric() || ('\u{300}'..='\u{36f}').contains(&c)) && is_unspaced(c) == unspaced
}

fn local_start(text: Text<'_>, end: usize, escaped: bool) -> Option<usize> {
    let is_local = |byte: u8| is_token(byte) || matches!(byte, b'.' | b'+' | b'%' | b'\'');
    let mut start = text.run_back(end, 128, is_local);
    if !text.before(start).is_ascii() {
        let window = (start.saturating_sub(128)..start)
            .map(|from| text.str(from..start))
            .find(|s| !s.is_empty())?;
        let unspaced = start == end && window.chars().next_back().is_some_and(is_unspaced);
        let inside = |c: &char| {
            if c.is_ascii() {
                is_local(*c as u8)
            } else {
                is_letter(*c, unspaced)
            }
        };
        start -= window
            .chars()
            .rev()
            .take_while(inside)
            .map(char::len_utf8)
            .sum::<usize>();
    }
    start = text.past_escape(start).min(end);
    if text
        .bytes(start..end)
        .iter()
        .fold(false, |found, byte| found | matches!(byte, b'%' | b'\''))
    {
        start = past_separators(text, start, end, escaped);
    }
    start = text.run(start, end - start, |byte| {
        matches!(byte, b'.' | b'-' | b'\'' | b'+')
    });
    (start < end).then_some(start)
}

fn past_separators(text: Text<'_>, mut start: usize, end: usize, escaped: bool) -> usize {
    // In an encoded URL, every escape but `%2B` and those of letters is a separator.
    let separates = |at: &usize| {
        text.escape_len(*at) == Some(3)
            && matches!(text.at(at + 1), b'0'..=b'7')
            && !text.has_in_any_case(*at, "%2B")
    };
    if let Some(escape) = (start..end)
        .rev()
        .find(separates)
        .filter(|at| escaped || text.has(*at, "%20"))
    {
        start = (escape + 3).min(end);
    }
    // An apostrophe belongs to a name such as O'Neil, but not to the quotes around an address.
    if let Some(quote) = (start..end).rev().find(|at| text.at(*at) == b'\'')
        && !text
            .bytes(start..quote)
            .last()
            .is_some_and(|byte| matches!(byte | 0x20, b'o' | b'd' | b'l'))
    {
        start = quote + 1;
    }
    start
}

fn domain_end(text: Text<'_>, start: usize) -> Option<usize> {
    let is_domain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'.';
    let mut end = text.run(start, 255, is_domain);
    if !text.at(end).is_ascii() {
        let window = (end..text.len().min(end + 128) + 1)
            .rev()
            .map(|to| text.str(end..to))
            .find(|s| !s.is_empty())?;
        let unspaced = start == end && window.chars().next().is_some_and(is_unspaced);
        let inside = |c: &char| {
            if c.is_ascii() {
                is_domain(*c as u8)
            } else {
                is_letter(*c, unspaced)
            }
        };
        end += window
            .chars()
            .take_while(inside)
            .map(char::len_utf8)
            .sum::<usize>();
    }
    let label_end = |from: usize| text.run(from, end.saturating_sub(from), |byte| byte != b'.');
    let mut dot = label_end(start);
    let first = text.bytes(start + usize::from(text.at(start) == b'v')..dot);
    let is_version = first.iter().all(u8::is_ascii_digit)
        && (text.at(dot + 1).is_ascii_digit() || text.has(dot, ".x."));
    if dot == start || is_version {
        return None;
    }
    // The address ends with the last label that can end a domain.
    let mut found = None;
    while dot < end && text.at(dot + 1) != b'.' {
        let label = dot + 1;
        dot = label_end(label);
        let letters = match text.has(label, "xn--") {
            true => text.run_back(dot, dot - label, |byte| byte == b'-'),
            false => text.run(label, dot - label, |byte| {
                byte != b'-' && !byte.is_ascii_digit()
            }),
        };
        if letters >= label + 2 && !is_one_of(text.bytes(label..letters), NOT_DOMAINS) {
            found = Some(letters);
        }
    }
    found
}

/// `git@github.com:acme/repo`, `deploy@host:/srv` or `ssh -p 22 deploy@host`, where a policy needs the host.
fn is_host_login(text: Text<'_>, user: Range<usize>, end: usize) -> bool {
    if text.at(end) == b':' {
        let path = text.bytes(end + 1..text.run(end + 1, 64, |byte| byte > b' '));
        if matches!(path.first(), Some(b'/' | b'~')) || path.ends_with(b".git") {
            return true;
        }
    }
    if text.bytes(user.clone()) == b"git" {
        return true;
    }
    if text.before(user.start) != b' ' {
        return false;
    }
    let mut earlier = text
        .behind(user.start - 1, 120)
        .rsplit(|byte| matches!(byte, b' ' | b'\n' | b'"' | b'\'' | b'`' | b'(' | b';'))
        .peekable();
    while let Some(word) = earlier.next() {
        if matches!(
            word,
            b"ssh" | b"scp" | b"sftp" | b"rsync" | b"mosh" | b"ssh-copy-id"
        ) {
            return true;
        }
        let is_option = word.starts_with(b"-")
            || earlier
                .peek()
                .is_some_and(|flag| flag.starts_with(b"-") && flag.len() == 2);
        if !is_option && (text.at(end) != b':' || word.is_empty()) {
            break;
        }
    }
    false
}
