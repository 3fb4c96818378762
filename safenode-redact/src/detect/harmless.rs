//! What follows a secret's name and is no secret: a reference to one, code, a type, a path, a version or prose.

use std::ops::Range;

use super::value::Syntax;
use crate::names::{self, Field};
use crate::text::{Text, is_one_of, is_token, looks_generated};

pub const NOT_SECRETS: &[&str] = &[
    "true",
    "false",
    "null",
    "none",
    "nil",
    "undefined",
    "yes",
    "no",
    "on",
    "off",
    "str",
    "string",
    "bytes",
    "int",
    "bool",
    "boolean",
    "number",
    "any",
    "object",
    "text",
    "varchar",
    "required",
    "optional",
    "include",
    "omit",
    "same-origin",
    "enabled",
    "disabled",
    "inherit",
    "missing",
    "invalid",
    "incorrect",
    "expired",
    "denied",
    "failed",
    "unknown",
    "hidden",
    "redacted",
    "await",
    "new",
    "bearer",
    "basic",
];

const PROSE: &[&str] = &[
    "the", "a", "an", "is", "are", "was", "be", "to", "of", "for", "in", "on", "at", "or", "and",
    "not", "must", "should", "will", "can", "your", "you", "it", "this", "that", "with", "if",
    "please", "see", "use", "from",
];

/// Whether `value` only says where the secret comes from: `$TOKEN`, `${{ secrets.X }}`, `$(cat file)`, `<your key>`.
pub fn is_reference(value: &[u8]) -> bool {
    let is_name = |name: &[u8]| {
        let one_case = !name.iter().any(u8::is_ascii_lowercase)
            || name.iter().all(|b| b.is_ascii_lowercase() || *b == b'_');
        !name.is_empty()
            && one_case
            && name
                .iter()
                .all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
    };
    let is_phrase = |inner: &[u8]| {
        inner
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || b" _-.".contains(byte))
    };
    match value {
        [b'$', b'(', .., b')'] | [b'`', .., b'`'] | [b'{', b'{', .., b'}', b'}'] => true,
        // A default, as in `${PASSWORD:-hunter2}`, is a secret.
        [b'$', b'{', inner @ .., b'}'] => {
            !inner.windows(2).any(|pair| pair == b":-") || inner.ends_with(b":-")
        }
        [b'$', path @ ..] if path.starts_with(b"HOME/") => true,
        [b'$', name @ ..] | [b'%', name @ .., b'%'] => is_name(name) && name.len() < 64,
        [b'<', inner @ .., b'>'] | [b'{', inner @ .., b'}'] => is_phrase(inner),
        _ if is_path(value) => true,
        _ => matches!(value, b"%s" | b"?") || value.iter().all(|byte| matches!(byte, b'*' | b'.')),
    }
}

/// A file that holds the secret. A generated secret may start with a slash too, and then has capitals in it.
fn is_path(value: &[u8]) -> bool {
    let rooted = [&b"/"[..], b"./", b"../", b"~/"]
        .iter()
        .any(|root| value.starts_with(root));
    let plain = value
        .iter()
        .all(|byte| is_token(*byte) || b"./~".contains(byte));
    rooted
        && plain
        && value.iter().skip(1).any(|byte| matches!(byte, b'/' | b'.'))
        && (!value.iter().any(u8::is_ascii_uppercase) || !looks_generated(value))
}

/// A package's version, as under `"jsonwebtoken"` or `"cookie"` in a list of dependencies.
pub fn is_version(value: &[u8]) -> bool {
    value.len() <= 12
        && value.contains(&b'.')
        && value
            .iter()
            .all(|byte| byte.is_ascii_digit() || b".^~=<>x".contains(byte))
}

pub fn is_prose(value: &[u8]) -> bool {
    value
        .split(|byte| *byte == b' ')
        .any(|word| is_one_of(word, PROSE))
}

/// A form's message, such as "Password is required".
pub fn mentions_secret(value: &[u8]) -> bool {
    value
        .split(|byte| !byte.is_ascii_alphabetic())
        .any(|word| is_one_of(word, &["password", "passphrase"]))
}

/// `token: Uint8Array;` or `token: &Token,`
pub fn is_type(text: Text<'_>, range: Range<usize>, field: Field, syntax: Syntax) -> bool {
    let word = text.bytes(range.clone());
    let name = word.strip_prefix(b"&").unwrap_or(word);
    let is_name = name.first().is_some_and(u8::is_ascii_alphabetic)
        && name.iter().all(u8::is_ascii_alphanumeric);
    let digits = name.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_plain = name.len() <= 10 && digits <= 2 || digits == 0 && !looks_generated(name);
    let declared = text.has(range.end, " = ")
        || text.at(range.end) == b';'
        || field != Field::Password && matches!(text.at(range.end), b',' | b')');
    matches!(syntax, Syntax::Yaml | Syntax::Label) && is_name && is_plain && declared
}

/// Whether an unquoted value is an expression, as in `token = load_token()` or `password=args.password`.
pub fn is_code(text: Text<'_>, range: Range<usize>, syntax: Syntax) -> bool {
    let start = text.run(range.start, 1, |byte| {
        matches!(byte, b'&' | b'*' | b'!' | b'@' | b':' | b'$')
    });
    let end = text.run(start, range.end.saturating_sub(start), |byte| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
    });
    let path = text.bytes(start..end);
    if matches!(text.at(range.start), b'(' | b'[' | b'{') {
        return !looks_generated(text.bytes(range));
    }
    if path.is_empty()
        || text.at(start).is_ascii_digit()
        || looks_generated(path) && path.iter().any(u8::is_ascii_digit)
    {
        return false;
    }
    // A bracket that nothing on the line closes is part of a password.
    let unclosed = end + 2 < range.end
        && text.ends_line(range.end)
        && !text
            .bytes(range.clone())
            .iter()
            .any(|byte| b")]>,".contains(byte));
    let applied = matches!(text.at(end), b'(' | b'[' | b'<') && !unclosed
        || ["::", "!(", "![", "->", "?."]
            .iter()
            .any(|sign| text.has(end, sign));
    let whole = end == range.end;
    let is_member = whole && path.contains(&b'.') && !text.before(end).is_ascii_digit();
    let names_secret = whole
        && names::classify(text.str(start..end)).is_some()
        && !text.before(end).is_ascii_digit();
    let is_argument = whole && matches!(text.at(end), b',' | b')' | b';');
    applied
        || match syntax {
            Syntax::Tight => {
                is_member && names_secret
                    || is_argument && text.at(end) != b';' && !path.iter().any(u8::is_ascii_digit)
            }
            Syntax::Yaml => {
                is_member && (names_secret || is_argument)
                    || names_secret && (is_argument || text.at(start).is_ascii_uppercase())
            }
            _ => {
                is_member || names_secret || whole && path.contains(&b'_') && !looks_generated(path)
            }
        }
}
