//! Recognises source code after a secret's name: a type, as in `token: Uint8Array;`, or an
//! expression, as in `token = load_token()`.

use std::ops::Range;

use super::syntax::Syntax;
use crate::names::{self, Field};
use crate::text::{Text, count, is_alphanumeric, is_digit, looks_generated};

/// A type's name of up to this length may have a few digits, as `Uint8Array` does.
const SHORT_TYPE_LEN: usize = 10;
const MAX_TYPE_DIGITS: usize = 2;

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
        _ => text.has(value.end, " = "),
    };
    let word = text.bytes(value);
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
        digits == 0 && !looks_generated(name)
    }
}

/// Whether an unquoted value is an expression, as in `token = load_token()` or
/// `password=args.password`.
pub fn is_expression(text: Text<'_>, value: Range<usize>, syntax: Syntax) -> bool {
    if matches!(text.at(value.start), b'(' | b'[' | b'{') {
        return !looks_generated(text.bytes(value));
    }

    let is_sigil = |byte| matches!(byte, b'&' | b'*' | b'!' | b'@' | b':' | b'$');
    let name_start = text.skip(value.start, 1, is_sigil);
    let in_name = |byte| is_alphanumeric(byte) || matches!(byte, b'_' | b'.');
    let name_end = text.skip(name_start, value.end.saturating_sub(name_start), in_name);
    let name = text.bytes(name_start..name_end);
    if name.is_empty() || is_digit(text.at(name_start)) {
        return false;
    }
    if name.iter().any(u8::is_ascii_digit) && looks_generated(name) {
        return false;
    }

    if opens_arguments(text, value.clone(), name_end) || text.has_any(name_end, ACCESS_OPERATORS) {
        return true;
    }
    name_end == value.end && is_variable(text, name_start..name_end, syntax)
}

/// Whether a call, an index or a type's parameters open at `name_end`.
fn opens_arguments(text: Text<'_>, value: Range<usize>, name_end: usize) -> bool {
    if !matches!(text.at(name_end), b'(' | b'[' | b'<') {
        return false;
    }
    // A bracket with more after it, which nothing on the line closes, is part of a password.
    let has_more = name_end + 2 < value.end;
    let ends_line = text.ends_line(value.end);
    let is_closed = text.bytes(value).iter().any(|byte| b")]>,".contains(byte));
    let is_in_password = has_more && ends_line && !is_closed;
    !is_in_password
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

    match syntax {
        Syntax::Tight => {
            let is_argument = matches!(next, b',' | b')') && !name.iter().any(u8::is_ascii_digit);
            is_argument || (is_member && names_secret)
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
        Syntax::Ini | Syntax::Label | Syntax::Code | Syntax::Prose => {
            let is_snake_case = name.contains(&b'_') && !looks_generated(name);
            is_member || names_secret || is_snake_case
        }
    }
}
