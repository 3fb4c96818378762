//! Reads the value after a secret's name: where it starts, where it ends, and whether it is a
//! secret at all.

mod bare;
mod cookie;
mod lines;
mod literal;
mod quoted;
mod scheme;
mod word;

use std::ops::Range;

pub use self::lines::{are_secret_lines, is_secret_line};
pub use self::literal::literal_part;
pub use self::quoted::OpeningQuote;
pub use self::scheme::scheme_len;
pub use self::word::end as word_end;
use super::harmless;
use super::syntax::Syntax;
use crate::names::{Field, MIN_CODE_LEN};
use crate::randomness::is_key;
use crate::text::{Text, count};

const MAX_TINY_LEN: usize = 2;

/// Calls that only wrap or hash the secret that they are given.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "password(", "crypt(", "md5(", "sha1(", "sha2(", "some(", "secretstr(", "string::from(",
    "secret::new(", "secretstring::from(", "[]byte(",
];

/// The secret that starts at or just inside `start`.
pub fn read(text: Text<'_>, start: usize, field: Field, syntax: Syntax) -> Option<Range<usize>> {
    let start = past_wrapper(text, start);
    // Its value decides, and not how it is written.
    let syntax = if field == Field::Key {
        Syntax::Tight
    } else {
        syntax
    };
    let found = if let Some(opening) = OpeningQuote::at(text, start) {
        quoted::read(text, opening, field)?
    } else if text.has(start, quoted::ENCODED_QUOTE) {
        quoted::read_encoded(text, start)?
    } else if field == Field::Cookie {
        cookie::read(text, start)?
    } else {
        bare::read(text, start, field, syntax)?
    };
    let value = text.bytes(found.clone());
    if !fits(value, field) || harmless::is_keyword(value) {
        return None;
    }
    Some(found)
}

fn past_wrapper(text: Text<'_>, start: usize) -> usize {
    for wrapper in WRAPPERS {
        let inside = start + wrapper.len();
        if text.has_ignoring_case(start, wrapper) && OpeningQuote::at(text, inside).is_some() {
            return inside;
        }
    }
    start
}

/// Whether `value` can be what its name says.
fn fits(value: &[u8], field: Field) -> bool {
    match field {
        Field::Code => {
            let is_half_digits = count(value, u8::is_ascii_digit) * 2 >= value.len();
            value.len() >= MIN_CODE_LEN && is_half_digits
        }
        Field::Password => {
            // As in Docker's `--secret id=npm`.
            let is_secrets_id = value.starts_with(b"id=");
            // A count or a sign, as in `PASS=12`.
            let is_tiny = value.len() <= MAX_TINY_LEN && !value.iter().any(u8::is_ascii_alphabetic);
            !is_secrets_id && !is_tiny && !harmless::is_plain_url(value)
        }
        Field::Key => is_key(value),
        _ => !harmless::is_version(value) && !harmless::is_plain_url(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn password(source: &str, syntax: Syntax) -> Option<&str> {
        let found = read(Text::new(source), 0, Field::Password, syntax)?;
        source.get(found)
    }

    #[test]
    fn an_ordinary_word_is_a_secret_only_where_the_syntax_is_tight_enough() {
        for syntax in [Syntax::Tight, Syntax::Yaml, Syntax::Ini, Syntax::Label] {
            assert_eq!(password("swordfish", syntax), Some("swordfish"));
        }
        for syntax in [Syntax::Code, Syntax::Prose] {
            assert_eq!(password("swordfish", syntax), None);
            assert_eq!(password("sw0rdfish", syntax), Some("sw0rdfish"));
        }
    }

    #[test]
    fn a_quoted_value_ends_at_the_quote_of_its_own_nesting_level() {
        assert_eq!(password(r#""a\"b" c"#, Syntax::Code), Some(r#"a\"b"#));
        assert_eq!(password(r#"\"a\\\"b\" c"#, Syntax::Code), Some(r#"a\\\"b"#));
        assert_eq!(password("%22hunter%22,", Syntax::Code), Some("hunter"));
    }
}
