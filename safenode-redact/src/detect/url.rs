//! Finds the credential in a URL's login, as in `postgres://app:hunter2@db/shop`. The host always
//! stays, since a policy needs it.

use std::ops::Range;

use memchr::{memchr, memrchr};

use super::{harmless, value};
use crate::kind::Kind;
use crate::placeholder;
use crate::randomness::looks_generated;
use crate::span::Span;
use crate::text::{Text, is_quote, is_visible};

const MAX_AUTHORITY_LEN: usize = 4096;
/// How far past a doubtful host another `@` is sought.
const NEXT_AT_SIGN_REACH: usize = 64;
/// How far past an unescaped `/`, `?` or `#` a password may go on.
const MAX_PASSWORD_TAIL: usize = 128;
const MAX_DSN_LOGIN_LEN: usize = 128;
/// A shorter name with no password is taken for a user's.
const MIN_TOKEN_LEN: usize = 16;

pub struct Login {
    /// The `@` before the host.
    pub at_sign: usize,
    pub secret: Option<Span>,
}

/// The login of the URL whose `://` stops at `start`.
pub fn login(text: Text<'_>, start: usize) -> Option<Login> {
    let authority = Authority::read(text, start);
    let at_sign = authority
        .at_sign_inside()
        .or_else(|| authority.at_sign_beyond())?;
    let colon = authority.first_colon.filter(|colon| *colon < at_sign);
    let secret = secret_range(text, start..at_sign, colon).and_then(|range| password(text, range));
    Some(Login { at_sign, secret })
}

/// The password in `user:password@tcp(host)`, the form of Go's MySQL driver.
pub fn dsn_password(text: Text<'_>, at_sign: usize) -> Option<Span> {
    if !text.has(at_sign, "@tcp(") && !text.has(at_sign, "@unix(") {
        return None;
    }
    let start = text.skip_back(at_sign, MAX_DSN_LOGIN_LEN, is_url_byte);
    let colon = start + memchr(b':', text.bytes(start..at_sign))?;
    password(text, colon + 1..at_sign)
}

/// What lies between `://` and the first `/`, `?` or `#`.
struct Authority<'a> {
    text: Text<'a>,
    start: usize,
    end: usize,
    first_colon: Option<usize>,
}

impl<'a> Authority<'a> {
    fn read(text: Text<'a>, start: usize) -> Self {
        let in_authority = |byte| is_url_byte(byte) && !matches!(byte, b'/' | b'?' | b'#');
        let end = text.skip(start, MAX_AUTHORITY_LEN, in_authority);
        let colon_offset = text.bytes(start..end).iter().position(|byte| *byte == b':');
        Self {
            text,
            start,
            end,
            first_colon: colon_offset.map(|offset| start + offset),
        }
    }

    /// The authority's last `@`, if a host follows it.
    fn at_sign_inside(&self) -> Option<usize> {
        let text = self.text;
        let at_sign = self.start + memrchr(b'@', text.bytes(self.start..self.end))?;
        let host = text.bytes(at_sign + 1..self.end);
        let is_clearly_host = host.contains(&b'.') || host.contains(&b':') || host == b"localhost";
        if is_clearly_host || self.first_colon.is_none() {
            return Some(at_sign);
        }

        // In `p@ss/word@host`, another `@` comes before any query's value.
        let is_plain = |byte| is_url_byte(byte) && !matches!(byte, b'@' | b'=');
        let next = text.skip(self.end, NEXT_AT_SIGN_REACH, is_plain);
        let password_goes_on = text.at(next) == b'@' && text.before(next) != b'/';
        (!password_goes_on).then_some(at_sign)
    }

    /// The `@` after a password that was pasted with `/`, `?` or `#` unescaped. What follows the
    /// colon then is no port.
    fn at_sign_beyond(&self) -> Option<usize> {
        let text = self.text;
        let after_colon = text.bytes(self.first_colon? + 1..self.end);
        let is_port = after_colon.iter().all(u8::is_ascii_digit);
        let is_variable = matches!(after_colon.first(), Some(b'$' | b'{'));
        let is_ipv6_host = text.at(self.start) == b'[';
        if is_port || is_variable || is_ipv6_host {
            return None;
        }
        let in_password = |byte| is_url_byte(byte) && byte != b'@';
        let end = text.skip(self.end, MAX_PASSWORD_TAIL, in_password);
        (text.at(end) == b'@').then_some(end)
    }
}

/// The secret part of `login`, in which `colon` is the first colon.
fn secret_range(text: Text<'_>, login: Range<usize>, colon: Option<usize>) -> Option<Range<usize>> {
    let bytes = text.bytes(login.clone());
    if placeholder::is_exactly(bytes) || harmless::is_pattern(bytes) {
        return None;
    }
    // Some services take the token as the user's name, with no password or a fixed one.
    let Some(colon) = colon else {
        let is_token = bytes.len() >= MIN_TOKEN_LEN && looks_generated(bytes);
        return is_token.then_some(login);
    };
    let mut start = colon + 1;
    if start == login.end || text.has(colon, ":x-oauth-basic@") {
        return Some(login.start..colon);
    }
    // If the user's name is already redacted, the first colon is the placeholder's own.
    if text.has(login.start, placeholder::OPENING) {
        start += memchr(b':', text.bytes(start..login.end))? + 1;
    }
    Some(start..login.end)
}

fn password(text: Text<'_>, range: Range<usize>) -> Option<Span> {
    let literal = value::literal_part(text, range)?;
    Some(Span::new(Kind::Password, literal))
}

fn is_url_byte(byte: u8) -> bool {
    is_visible(byte) && !is_quote(byte) && !matches!(byte, b'<' | b'>' | b'`' | b'\\')
}
