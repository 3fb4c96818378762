//! Credentials in a URL's login part and in a webhook's path. The host always stays.

use crate::kind::placeholder_len;
use crate::text::{Text, is_quote, is_token, looks_generated};
use crate::{Kind, Span};

use super::value;

pub struct Login {
    pub at_sign: usize,
    pub secret: Option<Span>,
}

fn is_url_byte(byte: u8) -> bool {
    byte > b' ' && !is_quote(byte) && !matches!(byte, b'<' | b'>' | b'`' | b'\\')
}

/// `start` is just after `://`.
pub fn login(text: Text<'_>, start: usize) -> Option<Login> {
    let ends_authority = |byte| matches!(byte, b'/' | b'?' | b'#');
    let authority = text.run(start, 4096, |byte| {
        is_url_byte(byte) && !ends_authority(byte)
    });
    let colon = text
        .bytes(start..authority)
        .iter()
        .position(|byte| *byte == b':')
        .map(|offset| start + offset);
    let last_at =
        |end: usize| memchr::memrchr(b'@', text.bytes(start..end)).map(|offset| start + offset);
    // In `p@ss/word@host`, what follows the first `@` is no host, and another `@` comes before any query's value.
    let is_host = |at_sign: &usize| {
        let host = text.bytes(at_sign + 1..authority);
        let next = text.run(authority, 64, |byte| {
            is_url_byte(byte) && !matches!(byte, b'@' | b'=')
        });
        host.contains(&b'.')
            || host.contains(&b':')
            || host == b"localhost"
            || text.at(next) != b'@'
            || text.before(next) == b'/'
            || colon.is_none()
    };
    let at_sign = last_at(authority).filter(is_host).or_else(|| {
        // People paste passwords with `/`, `?` or `#` unescaped. What follows the colon then is no port.
        let port = text.bytes(colon? + 1..authority);
        let is_port =
            port.iter().all(u8::is_ascii_digit) || matches!(port.first(), Some(b'$' | b'{'));
        let end = text.run(authority, 128, |byte| is_url_byte(byte) && byte != b'@');
        (!is_port && text.at(start) != b'[' && text.at(end) == b'@').then_some(end)
    })?;
    let secret = match colon.filter(|colon| *colon < at_sign) {
        _ if placeholder_len(text.bytes(start..at_sign)) == Some(at_sign - start) => None,
        // Some services take the token as the user's name, with no password or a fixed one.
        Some(colon) if colon + 1 == at_sign || text.has(colon, ":x-oauth-basic@") => {
            Some(start..colon)
        }
        Some(colon) if text.has(start, "[REDACTED:") => {
            memchr::memchr(b':', text.bytes(colon + 1..at_sign))
                .map(|offset| colon + offset + 2..at_sign)
        }
        Some(colon) => Some(colon + 1..at_sign),
        None => Some(start..at_sign)
            .filter(|user| user.len() >= 16 && looks_generated(text.bytes(user.clone()))),
    };
    let secret = secret
        .and_then(|range| value::literal_part(text, range))
        .map(|range| Kind::Password.at(range));
    Some(Login { at_sign, secret })
}

/// `user:password@tcp(host)`, the form of Go's MySQL driver.
pub fn dsn_password(text: Text<'_>, at_sign: usize) -> Option<Span> {
    if !text.has(at_sign, "@tcp(") && !text.has(at_sign, "@unix(") {
        return None;
    }
    let start = text.run_back(at_sign, 128, is_url_byte);
    let colon = start + memchr::memchr(b':', text.bytes(start..at_sign))?;
    value::literal_part(text, colon + 1..at_sign).map(|range| Kind::Password.at(range))
}

/// `at` is the `hoo` of a host or path segment such as `hooks` or `webhook`. What looks generated after it is the token.
pub fn webhook(text: Text<'_>, at: usize) -> Option<Span> {
    if !text.has_in_any_case(at, "hook") {
        return None;
    }
    let in_path = |byte| is_token(byte) || matches!(byte, b'.' | b'/' | b'@');
    let front = text.bytes(text.run_back(at, 96, in_path)..at);
    let is_host = text.at(text.run(at, 8, |byte| byte.is_ascii_alphabetic())) == b'.';
    let is_url = is_host
        || front.starts_with(b"//")
        || front.starts_with(b"/api/")
        || front.windows(5).any(|part| part == b".com/");
    if !is_url && front != b"/" && front != b"/web" {
        return None;
    }
    let end = text.run(at, 400, in_path);
    let end = text.run_back(end, end - at, |byte| matches!(byte, b'.' | b'/'));
    let zapier = text.has(at, "hooks.zapier.com/") || text.has(at, "hooks/catch/");
    let mut segments = memchr::memchr_iter(b'/', text.bytes(at..end)).map(|slash| {
        let start = at + slash + 1;
        start..text.run(start, end - start, |byte| byte != b'/')
    });
    let is_secret = |segment: &std::ops::Range<usize>| {
        let part = text.bytes(segment.clone());
        let is_number = part.iter().all(u8::is_ascii_digit);
        let generated = part.len() >= 20 && !part.contains(&b'.') && looks_generated(part);
        !is_number && (generated || zapier && segment.end == end && part != b"catch")
    };
    let first = segments.find(is_secret)?;
    let last = segments
        .rfind(is_secret)
        .map_or(first.end, |segment| segment.end);
    Some(Kind::ApiKey.at(first.start..last))
}
