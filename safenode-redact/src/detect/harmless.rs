//! Recognises what follows a secret's name and is no secret: a reference such as `$TOKEN`, a path,
//! a version, a keyword or prose.

use crate::names;
use crate::randomness::{is_generated, is_random, looks_generated, reads_as_words};
use crate::text::{WordList, contains, is_digit, is_letter, is_token};

const MAX_VARIABLE_LEN: usize = 63;
const MAX_VERSION_LEN: usize = 24;

/// Constants, types, settings and states.
#[rustfmt::skip]
static KEYWORDS: WordList = WordList::new(&[
    "true", "false", "null", "none", "nil", "undefined", "yes", "no", "on", "off", "str", "string",
    "bytes", "int", "bool", "boolean", "number", "any", "object", "text", "varchar", "required",
    "optional", "include", "omit", "same-origin", "enabled", "disabled", "inherit", "missing",
    "invalid", "incorrect", "expired", "denied", "failed", "unknown", "hidden", "redacted", "await",
    "new", "bearer", "basic", "*mut", "*const", "&mut", "eof",
]);

/// Words that show a value to be a sentence.
#[rustfmt::skip]
static PROSE_WORDS: WordList = WordList::new(&[
    "the", "a", "an", "is", "are", "was", "be", "to", "of", "for", "in", "on", "at", "or", "and",
    "not", "must", "should", "will", "can", "your", "you", "it", "this", "that", "with", "if",
    "please", "see", "use", "from",
]);

pub fn is_keyword(value: &[u8]) -> bool {
    KEYWORDS.has(value)
}

/// Whether `value` only stands for the secret: `$TOKEN`, `${{ secrets.X }}`, `$(cat file)`,
/// `<your key>`, a file's path or `****`.
pub fn is_reference(value: &[u8]) -> bool {
    match value {
        [b'$', b'(', .., b')'] | [b'`', .., b'`'] | [b'{', b'{', .., b'}', b'}'] => true,
        [b'$', b'{', expansion @ .., b'}'] => !has_default(expansion),
        [b'$', rest @ ..] if rest.starts_with(b"HOME/") || rest.starts_with(b"env:") => true,
        [b'$', name @ ..] | [b'%', name @ .., b'%'] => is_variable(name),
        // A parameter of SQL.
        b"?" => true,
        _ => is_path(value) || is_masked(value) || is_format(value) || is_pattern(value),
    }
}

/// Whether a reference such as `$uperman` could as well be a password, where nothing expands it.
pub fn may_be_no_variable(value: &[u8]) -> bool {
    const MIN_LEN: usize = 5;

    let [b'$', name @ ..] = value else {
        return false;
    };
    name.len() >= MIN_LEN && name.iter().all(u8::is_ascii_alphanumeric) && !names_secret(name)
}

fn names_secret(name: &[u8]) -> bool {
    str::from_utf8(name).is_ok_and(|name| names::classify(name).is_some())
}

/// Whether `value` is only a format string's parameters, such as `%s:%s` or `{0}:{1}`.
pub fn is_format(value: &[u8]) -> bool {
    value
        .split(|byte| b":/@".contains(byte))
        .all(|part| match part {
            [b'%', b's' | b'd' | b'v' | b'q' | b'r'] => true,
            [b'{', inner @ .., b'}']
            | [b'<', inner @ .., b'>']
            | [b'%', b'(', inner @ .., b')', b's'] => {
                is_description(inner) || matches!(inner, [b'0'..=b'9'])
            }
            _ => false,
        })
}

/// Whether `value` is a piece of a regular expression.
pub fn is_pattern(value: &[u8]) -> bool {
    const OPENINGS: &[&str] = &[
        ".*", ".+", "(.*", "(.+", "(?", "[^", "([^", "/^", "^[", r"\w+", r"\s*", r"\s+", r"\S+",
        r"(\w", r"(\S",
    ];
    const CLASSES: &[&str] = &["[a-z", "[A-Z", "[0-9"];

    let opens_like_pattern = OPENINGS
        .iter()
        .any(|opening| value.starts_with(opening.as_bytes()));
    let has_class = CLASSES.iter().any(|class| contains(value, class));
    let has_only_small_letters = !value
        .iter()
        .any(|byte| byte.is_ascii_uppercase() || is_digit(*byte));
    let is_grammar = value
        .strip_prefix(b"1*")
        .is_some_and(|name| name.iter().all(u8::is_ascii_lowercase));
    has_class
        || is_grammar
        || (opens_like_pattern
            && (has_only_small_letters || value.contains(&b'\\') && !is_random(value)))
}

/// Whether `value` is a URN, or a URL with no login, no query and nothing generated in it.
pub fn is_plain_url(value: &[u8]) -> bool {
    let has_scheme = ["https://", "http://", "urn:"]
        .iter()
        .any(|scheme| value.starts_with(scheme.as_bytes()));
    let is_plain_byte = |byte: &u8| is_token(*byte) || b"./:#".contains(byte);
    has_scheme
        && value.iter().all(is_plain_byte)
        && !value.split(|byte| b"/:#".contains(byte)).any(is_generated)
}

/// Whether `value` is the name of a header or of a variable that would hold the secret.
pub fn is_secrets_name(value: &[u8]) -> bool {
    let is_header = value.starts_with(b"X-")
        || value.starts_with(b"Access-Control-")
        || value.ends_with(b"uthorization");
    let is_variable = value.contains(&b'_') && !value.iter().any(u8::is_ascii_lowercase);
    let has_only_letters = value
        .iter()
        .all(|byte| is_letter(*byte) || b"-_".contains(byte));
    (is_header || is_variable) && has_only_letters && names_secret(value)
}

/// Whether a word is unlike any that a sentence or a setting has.
pub fn is_unusual(word: &[u8]) -> bool {
    mixes_letters_and_digits(word) || (looks_generated(word) && !is_camel_case(word))
}

fn is_camel_case(word: &[u8]) -> bool {
    let has_two_capitals = |pair: &[u8]| pair.iter().all(u8::is_ascii_uppercase);
    reads_as_words(word) && !word.windows(2).any(has_two_capitals)
}

pub fn mixes_letters_and_digits(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit) && value.iter().any(u8::is_ascii_alphabetic)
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
    // `$UPERMAN77` is more like a password than `$S3_KEY` or `$1` is.
    let is_one_word = name.len() > 4 && !name.contains(&b'_') && !names_secret(name);
    if is_one_word && mixes_letters_and_digits(name) {
        return false;
    }
    name.iter().all(in_upper_case) || name.iter().all(in_lower_case)
}

fn is_description(text: &[u8]) -> bool {
    text.iter()
        .all(|byte| is_letter(*byte) || b" _-.".contains(byte))
}

fn is_masked(value: &[u8]) -> bool {
    let is_crossed_out = value.len() > 2 && value.iter().all(|byte| matches!(byte, b'x' | b'X'));
    is_crossed_out
        || value == "…".as_bytes()
        || value.iter().all(|byte| matches!(byte, b'*' | b'.'))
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
    words.any(|word| PROSE_WORDS.has(word))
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
