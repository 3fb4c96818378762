//! Finds email addresses, such as `ana@example.org`. It leaves package versions (`lodash@4.17.21`),
//! file names (`logo@2x.png`) and logins on a host (`ssh deploy@example.org`).

use std::ops::{Range, RangeInclusive};

use crate::kind::Kind;
use crate::span::Span;
use crate::text::{
    PERCENT_ESCAPE_LEN, Text, WordList, alphanumerics_and, is_digit, is_one_of, is_visible,
};

const MAX_LOCAL_LEN: usize = 128;
const MAX_DOMAIN_LEN: usize = 255;
/// How far an address is followed once it leaves ASCII.
const MAX_NON_ASCII_LEN: usize = 128;
const MIN_TOP_LEVEL_LEN: usize = 2;
/// How much of the path after `host:` is read.
const MAX_REMOTE_PATH_LEN: usize = 64;
/// How far before a login its command is sought.
const MAX_COMMAND_LEN: usize = 120;

const FIRST_THAI: char = '\u{e00}';
const EXTENDED_LATIN_AND_GREEK: RangeInclusive<char> = '\u{1e00}'..='\u{1fff}';
const COMBINING_ACCENTS: RangeInclusive<char> = '\u{300}'..='\u{36f}';

/// Endings of file names and systemd units, none of them a top-level domain.
static NOT_DOMAINS: WordList = WordList::new(&[
    "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "pdf", "js", "mjs", "ts", "tsx",
    "css", "json", "yaml", "yml", "toml", "txt", "html", "tgz", "gz", "tar", "lock", "patch",
    "log", "conf", "service", "socket", "timer", "mount", "slice", "scope", "weight", "shape",
]);

/// The address around `at_sign`, which is `@` or its escape.
pub fn find(text: Text<'_>, at_sign: Range<usize>) -> Option<Span> {
    let is_encoded = at_sign.len() > 1;
    let start = local_start(text, at_sign.start, is_encoded)?;
    let end = domain_end(text, at_sign.end)?;
    let local = text.bytes(start..at_sign.start);
    let is_wildcard = local.iter().all(|byte| b"%_".contains(byte));
    let is_algorithm = is_ssh_algorithm(local, text.bytes(at_sign.end..end));
    if is_wildcard || is_algorithm || is_host_login(text, start..at_sign.start, end) {
        return None;
    }
    Some(Span::new(Kind::Email, start..end))
}

/// SSH names an extension after its maker's domain: `chacha20-poly1305@openssh.com`.
fn is_ssh_algorithm(local: &[u8], domain: &[u8]) -> bool {
    static MAKERS: WordList = WordList::new(&[
        "openssh.com",
        "libssh.org",
        "ssh.com",
        "lysator.liu.se",
        "tinyssh.org",
        "putty.projects.tartarus.org",
    ]);
    const ONE_WORD_NAMES: &[&str] = &[
        "zlib",
        "keepalive",
        "statvfs",
        "fstatvfs",
        "fsync",
        "hardlink",
        "limits",
        "eow",
        "tun",
        "ping",
    ];

    MAKERS.has(domain) && (local.contains(&b'-') || is_one_of(local, ONE_WORD_NAMES))
}

/// The start of the part before the `@`, which stops at `end`.
fn local_start(text: Text<'_>, end: usize, is_encoded: bool) -> Option<usize> {
    let mut start = text.skip_back(end, MAX_LOCAL_LEN, is_local_byte);
    if !text.before(start).is_ascii() {
        let window = text.characters_behind(start, MAX_NON_ASCII_LEN);
        start -= non_ascii_len(window.chars().rev(), start == end, is_local_byte);
    }
    start = text.past_escape(start).min(end);

    let local = text.bytes(start..end);
    if local.iter().any(|byte| matches!(byte, b'%' | b'\'')) {
        start = skip_escaped_separator(text, start..end, is_encoded);
        start = skip_opening_quote(text, start..end);
    }
    let is_punctuation = |byte| matches!(byte, b'.' | b'-' | b'\'' | b'+');
    start = text.skip(start, end - start, is_punctuation);
    (start < end).then_some(start)
}

fn is_local_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = alphanumerics_and(b"_-.+%'");
    TABLE.get(usize::from(byte)) == Some(&true)
}

/// In an encoded URL, the escape of any ASCII character but `+` is a separator. Elsewhere only
/// `%20` is.
fn skip_escaped_separator(text: Text<'_>, local: Range<usize>, is_encoded: bool) -> usize {
    let is_separator = |at: usize| {
        text.escape_len(at) == Some(PERCENT_ESCAPE_LEN)
            && matches!(text.at(at + 1), b'0'..=b'7')
            && !text.has_ignoring_case(at, "%2B")
    };
    if let Some(escape) = local.clone().rfind(|at| is_separator(*at))
        && (is_encoded || text.has(escape, "%20"))
    {
        return local.end.min(escape + PERCENT_ESCAPE_LEN);
    }
    local.start
}

/// An apostrophe belongs to a name such as O'Neil, but not to the quotes around an address.
fn skip_opening_quote(text: Text<'_>, local: Range<usize>) -> usize {
    let Some(quote) = local.clone().rfind(|at| text.at(*at) == b'\'') else {
        return local.start;
    };
    let letter_before = text.before(quote).to_ascii_lowercase();
    let is_in_name = quote > local.start && matches!(letter_before, b'o' | b'd' | b'l');
    if is_in_name { local.start } else { quote + 1 }
}

/// The end of the domain that starts at `start`.
fn domain_end(text: Text<'_>, start: usize) -> Option<usize> {
    let mut limit = text.skip(start, MAX_DOMAIN_LEN, is_domain_byte);
    if !text.at(limit).is_ascii() {
        let window = text.characters_ahead(limit, MAX_NON_ASCII_LEN);
        limit += non_ascii_len(window.chars(), start == limit, is_domain_byte);
    }
    let label_end = |from: usize| text.skip(from, limit.saturating_sub(from), |byte| byte != b'.');

    let mut dot = label_end(start);
    if dot == start || is_version(text, start..dot) {
        return None;
    }
    // The address ends with the last label that can end a domain.
    let mut end = None;
    while dot < limit && text.at(dot + 1) != b'.' {
        let label_start = dot + 1;
        dot = label_end(label_start);
        if let Some(top_level_end) = top_level_end(text, label_start..dot) {
            end = Some(top_level_end);
        }
    }
    end
}

fn is_domain_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = alphanumerics_and(b"-.");
    TABLE.get(usize::from(byte)) == Some(&true)
}

/// Whether the first label opens a version such as `4.17.21` or `v20.x.1`.
fn is_version(text: Text<'_>, first_label: Range<usize>) -> bool {
    let dot = first_label.end;
    let label = text.bytes(first_label);
    let major = label.strip_prefix(b"v").unwrap_or(label);
    major.iter().all(u8::is_ascii_digit) && (is_digit(text.at(dot + 1)) || text.has(dot, ".x."))
}

/// The end of the top-level domain that `label` starts with.
fn top_level_end(text: Text<'_>, label: Range<usize>) -> Option<usize> {
    let start = label.start;
    let is_punycode = text.has(start, "xn--");
    let end = if is_punycode {
        text.trim_end(label, |byte| byte == b'-')
    } else {
        text.skip(start, label.len(), |byte| byte != b'-' && !is_digit(byte))
    };
    if end < start + MIN_TOP_LEVEL_LEN || NOT_DOMAINS.has(text.bytes(start..end)) {
        return None;
    }
    Some(end)
}

/// How many bytes of `characters`, which lead away from the `@`, belong to the address.
///
/// Chinese, Japanese, Thai and the like put no space between an address and the words around it.
/// So their letters count only if they touch the `@`.
fn non_ascii_len(
    characters: impl Iterator<Item = char>,
    touches_at_sign: bool,
    allows_ascii: fn(u8) -> bool,
) -> usize {
    let mut characters = characters.peekable();
    let starts_unspaced = characters.peek().copied().is_some_and(is_unspaced_script);
    let address_is_unspaced = touches_at_sign && starts_unspaced;

    let mut len = 0;
    for character in characters {
        let belongs = if character.is_ascii() {
            allows_ascii(character as u8)
        } else {
            is_unspaced_script(character) == address_is_unspaced && is_letter_or_accent(character)
        };
        if !belongs {
            break;
        }
        len += character.len_utf8();
    }
    len
}

fn is_unspaced_script(character: char) -> bool {
    character >= FIRST_THAI && !EXTENDED_LATIN_AND_GREEK.contains(&character)
}

fn is_letter_or_accent(character: char) -> bool {
    character.is_alphanumeric() || COMBINING_ACCENTS.contains(&character)
}

/// Whether this is `git@github.com:acme/repo`, `deploy@host:/srv` or `ssh -p 22 deploy@host`,
/// where a policy needs the host.
fn is_host_login(text: Text<'_>, user: Range<usize>, host_end: usize) -> bool {
    let has_path = text.at(host_end) == b':';
    if has_path {
        let path = text.take(host_end + 1, MAX_REMOTE_PATH_LEN, is_visible);
        if matches!(path.first(), Some(b'/' | b'~')) || path.ends_with(b".git") {
            return true;
        }
    }
    if text.bytes(user.clone()) == b"git" {
        return true;
    }
    text.before(user.start) == b' ' && follows_remote_command(text, user.start - 1, has_path)
}

/// Whether `ssh` or the like comes before `end`, with only options between. Before a login with a
/// path, as in `scp a b host:dir`, files may come between too.
fn follows_remote_command(text: Text<'_>, end: usize, has_path: bool) -> bool {
    let ends_word = |byte: &u8| matches!(byte, b' ' | b'\n' | b'"' | b'\'' | b'`' | b'(' | b';');
    let command = text.behind(end, MAX_COMMAND_LEN);
    let mut words_backwards = command.rsplit(ends_word).peekable();
    while let Some(word) = words_backwards.next() {
        if is_remote_command(word) {
            return true;
        }
        let is_option = word.starts_with(b"-");
        let is_options_value = matches!(words_backwards.peek(), Some([b'-', _]));
        let may_be_file = has_path && !word.is_empty();
        if !is_option && !is_options_value && !may_be_file {
            break;
        }
    }
    false
}

fn is_remote_command(word: &[u8]) -> bool {
    matches!(
        word,
        b"ssh" | b"scp" | b"sftp" | b"rsync" | b"mosh" | b"ssh-copy-id"
    )
}
