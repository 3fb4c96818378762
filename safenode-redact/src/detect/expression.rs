//! Recognises source code after a secret's name: a type, as in `token: Uint8Array;`, or an
//! expression, as in `token = load_token()`.

use std::ops::Range;

use super::syntax::Syntax;
use crate::names::{self, Field};
use crate::randomness::{is_generated, is_random, looks_generated, reads_as_words};
use crate::text::{
    Text, contains, contains_ignoring_case, count, is_alphanumeric, is_digit, is_one_of,
};

/// A type's name of up to this length may have a few digits, as `Uint8Array` does.
const SHORT_TYPE_LEN: usize = 10;
const MAX_TYPE_DIGITS: usize = 2;

const MIN_TELLING_NAME_LEN: usize = 5;

/// The numbers in the names of algorithms and encodings.
#[rustfmt::skip]
const TECHNICAL_NUMBERS: &[&str] = &[
    "16", "32", "64", "128", "224", "256", "384", "509", "512", "1305", "25519",
];
const KNOWN_NAMES: &[&str] = &[
    "md5", "sha1", "oauth1", "oauth2", "auth0", "utf8", "socks5", "pkcs",
];

/// How a negation and a private field start.
const EXPRESSION_OPENINGS: &[&str] = &["!(", "this.#"];
/// What shows the name before it to be a module, a macro or an object.
const ACCESS_OPERATORS: &[&str] = &["::", "!(", "![", "->", "?."];

/// Whether an unquoted value is a type, as in `token: Uint8Array;` or `token: &Token,`.
pub fn is_type(text: Text<'_>, value: Range<usize>, field: Field, syntax: Syntax) -> bool {
    if !matches!(syntax, Syntax::Yaml | Syntax::Label) {
        return false;
    }
    let ends_declaration = match text.at(value.end) {
        b';' => true,
        b',' | b')' => field != Field::Password,
        _ => false,
    };
    let word = text.bytes(value.clone());
    // `let key: Curve25519Seed = …`
    if text.has(value.end, " = ") && word.iter().all(u8::is_ascii_alphanumeric) {
        return true;
    }
    ends_declaration && is_type_name(word.strip_prefix(b"&").unwrap_or(word))
}

fn is_type_name(name: &[u8]) -> bool {
    let starts_with_letter = name.first().is_some_and(u8::is_ascii_alphabetic);
    if !starts_with_letter || !name.iter().all(u8::is_ascii_alphanumeric) {
        return false;
    }
    let digits = count(name, u8::is_ascii_digit);
    if name.len() <= SHORT_TYPE_LEN {
        digits <= MAX_TYPE_DIGITS
    } else {
        !name.last().is_some_and(u8::is_ascii_digit) && !is_generated(name)
    }
}

/// Whether an unquoted value is an expression, as in `token = load_token()` or
/// `password=args.password`.
pub fn is_expression(text: Text<'_>, value: Range<usize>, syntax: Syntax) -> bool {
    let bytes = text.bytes(value.clone());
    if matches!(text.at(value.start), b'(' | b'[' | b'{') {
        return !is_generated(bytes) && !is_random(bytes);
    }
    let is_code = text.has_any(value.start, EXPRESSION_OPENINGS)
        || contains(bytes, "::")
        || contains(bytes, ".$");
    if is_code && syntax != Syntax::Tight && !is_random(bytes) && !is_digit(text.before(value.end))
    {
        return true;
    }

    let is_sigil = |byte| matches!(byte, b'&' | b'*' | b'!' | b'@' | b':' | b'$');
    let name_start = text.skip(value.start, 1, is_sigil);
    let in_name = |byte| is_alphanumeric(byte) || matches!(byte, b'_' | b'.');
    let name_end = text.skip(name_start, value.end.saturating_sub(name_start), in_name);
    let name = text.bytes(name_start..name_end);
    if name.is_empty() || is_digit(text.at(name_start)) {
        return false;
    }
    if name_end < value.end || opens_bracket(text, name_end) {
        let is_used = opens_arguments(text, value.clone(), name_end)
            || text.has_any(name_end, ACCESS_OPERATORS);
        return is_used && !is_like_password(name, bytes);
    }
    if name.iter().any(u8::is_ascii_digit) && looks_generated(name) && !is_identifier(name) {
        return false;
    }
    goes_on_below(text, name_end) || is_variable(text, name_start..name_end, syntax)
}

/// Whether what starts like a call or an index is a password with brackets in it.
fn is_like_password(name: &[u8], value: &[u8]) -> bool {
    if value.ends_with(b"()") && value.len() == name.len() + "()".len() {
        return false;
    }
    // `Passw0rd[1]`
    let is_capitalised = name.first().is_some_and(u8::is_ascii_uppercase);
    let is_one_word = name.iter().all(u8::is_ascii_alphanumeric);
    if is_capitalised && is_one_word && name.iter().any(u8::is_ascii_digit) && !is_identifier(name)
    {
        return true;
    }
    // A long name that reads well is a type's or a function's, whatever it is given.
    let is_telling = name.len() >= MIN_TELLING_NAME_LEN && reads_as_words(name);
    is_random(value) && !is_telling
}

/// Whether a name with a digit in it is one that a programmer would choose: `sha256_digest`.
fn is_identifier(name: &[u8]) -> bool {
    let is_member = name.contains(&b'.') && !is_random(name);
    let mut numbers = name
        .split(|byte| !is_digit(*byte))
        .filter(|number| !number.is_empty());
    let is_technical = numbers.all(|number| is_one_of(number, TECHNICAL_NUMBERS))
        || KNOWN_NAMES
            .iter()
            .any(|known| contains_ignoring_case(name, known));
    let ends_in_digit = name.last().is_some_and(u8::is_ascii_digit);
    !ends_in_digit && (is_member || (is_technical && reads_as_words(name)))
}

fn opens_bracket(text: Text<'_>, at: usize) -> bool {
    matches!(text.at(at), b'(' | b'[' | b'<')
}

/// Whether a call, an index or a type's parameters open at `name_end`.
fn opens_arguments(text: Text<'_>, value: Range<usize>, name_end: usize) -> bool {
    if !opens_bracket(text, name_end) {
        return false;
    }
    // In code, no letter or digit comes right after a closing bracket.
    let bytes = text.bytes(value.clone());
    let goes_on =
        |pair: &[u8]| matches!(pair, [b')' | b']' | b'>', next] if is_alphanumeric(*next));
    if bytes.windows(2).any(goes_on) {
        return false;
    }
    // A bracket with more after it, which nothing on the line closes, is part of a password.
    let has_more = name_end + 2 < value.end;
    let is_closed = bytes.iter().any(|byte| b")]>,".contains(byte));
    !(has_more && text.ends_line(value.end) && !is_closed)
}

/// As Java, Python or Go prints an object: `Token{5c1e07b …`, `android.os.BinderProxy@2bd79ce`,
/// `<Token object at …>` or `0xc000123456`.
pub fn is_object_dump(text: Text<'_>, value: Range<usize>) -> bool {
    const MAX_CLASS_LEN: usize = 128;

    let class_start = text.skip(value.start, 1, |byte| byte == b'<');
    let class_end = text.skip(class_start, MAX_CLASS_LEN, |byte| {
        is_alphanumeric(byte) || b"._$".contains(&byte)
    });
    let class = text.bytes(class_start..class_end);
    let is_class = class.iter().any(u8::is_ascii_uppercase) && reads_as_words(class);
    match text.bytes(class_end..value.end) {
        [b'{', ..] => is_class,
        [b'@', hash @ ..] => {
            is_class && (6..=8).contains(&hash.len()) && hash.iter().all(u8::is_ascii_hexdigit)
        }
        _ => {
            text.has(class_end, " object at 0x")
                || (class.starts_with(b"0xc00") && class.len() == "0xc000123456".len())
        }
    }
}

/// Whether the next line starts with a method, as in a chain of calls.
fn goes_on_below(text: Text<'_>, name_end: usize) -> bool {
    const MAX_INDENT: usize = 80;

    let dot = text.skip_white_space(name_end, MAX_INDENT);
    let method_end = text.skip(dot + 1, MAX_INDENT, |byte| {
        is_alphanumeric(byte) || byte == b'_'
    });
    text.past_line_break(name_end).is_some() && text.at(dot) == b'.' && text.at(method_end) == b'('
}

/// Whether a value that is only a dotted name is a variable. The tighter the syntax, the more
/// evidence that takes.
fn is_variable(text: Text<'_>, range: Range<usize>, syntax: Syntax) -> bool {
    let name = text.bytes(range.clone());
    let next = text.at(range.end);
    // People end passwords with a digit, as in `secret1`.
    let ends_in_digit = is_digit(text.before(range.end));
    let is_member = !ends_in_digit && name.contains(&b'.');
    let names_secret = !ends_in_digit && names::classify(text.str(range.clone())).is_some();
    let is_snake_case = name.contains(&b'_') && !is_generated(name);

    match syntax {
        Syntax::Tight => {
            let has_digit = name.iter().any(u8::is_ascii_digit);
            let is_name = !has_digit || is_identifier(name);
            (matches!(next, b',' | b')') && is_name) || (is_member && names_secret)
        }
        Syntax::Yaml => {
            let is_argument = matches!(next, b',' | b')' | b';');
            let is_constant = text.at(range.start).is_ascii_uppercase();
            if names_secret {
                is_member || is_argument || is_constant
            } else {
                is_member && is_argument
            }
        }
        Syntax::Code if next == b';' && !ends_in_digit && !is_generated(name) => true,
        Syntax::Ini | Syntax::Label | Syntax::Code | Syntax::Prose => {
            is_member || names_secret || is_snake_case
        }
    }
}
