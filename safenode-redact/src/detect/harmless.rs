//! Recognises what follows a secret's name and is no secret: a reference such as `$TOKEN`, a path,
//! a version, a keyword or prose.

use crate::text::{contains, is_digit, is_letter, is_one_of, is_token, looks_generated};

const MAX_VARIABLE_LEN: usize = 63;
const MAX_VERSION_LEN: usize = 12;

/// Constants, types, settings and states.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "true", "false", "null", "none", "nil", "undefined", "yes", "no", "on", "off", "str", "string",
    "bytes", "int", "bool", "boolean", "number", "any", "object", "text", "varchar", "required",
    "optional", "include", "omit", "same-origin", "enabled", "disabled", "inherit", "missing",
    "invalid", "incorrect", "expired", "denied", "failed", "unknown", "hidden", "redacted", "await",
    "new", "bearer", "basic",
];

/// Words that show a value to be a sentence.
#[rustfmt::skip]
const PROSE_WORDS: &[&str] = &[
    "the", "a", "an", "is", "are", "was", "be", "to", "of", "for", "in", "on", "at", "or", "and",
    "not", "must", "should", "will", "can", "your", "you", "it", "this", "that", "with", "if",
    "please", "see", "use", "from",
];

pub fn is_keyword(value: &[u8]) -> bool {
    is_one_of(value, KEYWORDS)
}

/// Whether `value` only stands for the secret: `$TOKEN`, `${{ secrets.X }}`, `$(cat file)`,
/// `<your key>`, a file's path or `****`.
pub fn is_reference(value: &[u8]) -> bool {
    match value {
        [b'$', b'(', .., b')'] | [b'`', .., b'`'] | [b'{', b'{', .., b'}', b'}'] => true,
        [b'$', b'{', expansion @ .., b'}'] => !has_default(expansion),
        [b'$', path @ ..] if path.starts_with(b"HOME/") => true,
        [b'$', name @ ..] | [b'%', name @ .., b'%'] => is_variable(name),
        [b'<', inner @ .., b'>'] | [b'{', inner @ .., b'}'] => is_description(inner),
        // A parameter of a format string or of SQL.
        b"%s" | b"?" => true,
        _ => is_path(value) || is_masked(value),
    }
}

/// The default in `${PASSWORD:-hunter2}` is a secret.
fn has_default(expansion: &[u8]) -> bool {
    contains(expansion, ":-") && !expansion.ends_with(b":-")
}

/// A variable's name has no small letters, or nothing but small letters and `_`.
fn is_variable(name: &[u8]) -> bool {
    if name.is_empty() || name.len() > MAX_VARIABLE_LEN {
        return false;
    }
    let in_upper_case = |&byte: &u8| byte.is_ascii_uppercase() || is_digit(byte) || byte == b'_';
    let in_lower_case = |&byte: &u8| byte.is_ascii_lowercase() || byte == b'_';
    name.iter().all(in_upper_case) || name.iter().all(in_lower_case)
}

fn is_description(text: &[u8]) -> bool {
    text.iter()
        .all(|byte| is_letter(*byte) || b" _-.".contains(byte))
}

fn is_masked(value: &[u8]) -> bool {
    value.iter().all(|byte| matches!(byte, b'*' | b'.'))
}

/// A file that holds the secret.
fn is_path(value: &[u8]) -> bool {
    let has_root = matches!(
        value,
        [b'/', ..] | [b'.' | b'~', b'/', ..] | [b'.', b'.', b'/', ..]
    );
    if !has_root {
        return false;
    }
    let is_path_byte = |byte: &u8| is_token(*byte) || b"./~".contains(byte);
    let has_parts = value.iter().skip(1).any(|byte| matches!(byte, b'/' | b'.'));
    if !has_parts || !value.iter().all(is_path_byte) {
        return false;
    }
    // A generated secret may start with a slash too, and then has capitals in it.
    let is_generated = value.iter().any(u8::is_ascii_uppercase) && looks_generated(value);
    !is_generated
}

/// A package's version, as under `"jsonwebtoken"` or `"cookie"` in a list of dependencies.
pub fn is_version(value: &[u8]) -> bool {
    let is_version_byte = |byte: &u8| is_digit(*byte) || b".^~=<>x".contains(byte);
    value.len() <= MAX_VERSION_LEN && value.contains(&b'.') && value.iter().all(is_version_byte)
}

pub fn is_prose(value: &[u8]) -> bool {
    let mut words = value.split(|byte| *byte == b' ');
    words.any(|word| is_one_of(word, PROSE_WORDS))
}

/// A form's message, such as "Password is required".
pub fn is_message_about_password(value: &[u8]) -> bool {
    let starts_with_capital = value.first().is_some_and(u8::is_ascii_uppercase);
    let mut words = value.split(|byte| !is_letter(*byte));
    starts_with_capital
        && is_prose(value)
        && words.any(|word| is_one_of(word, &["password", "passphrase"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_stands_for_a_secret_is_a_reference() {
        for value in [
            "$TOKEN",
            "${TOKEN:-}",
            "%TOKEN%",
            "<your key>",
            "~/.netrc",
            "***",
        ] {
            assert!(is_reference(value.as_bytes()), "{value}");
        }
    }

    #[test]
    fn a_secret_that_starts_like_a_reference_is_none() {
        for value in ["$ecRet1", "${TOKEN:-hunter2}", "<a1b2>", "/q7Zm2XkD/q7Zm"] {
            assert!(!is_reference(value.as_bytes()), "{value}");
        }
    }
}
