//! Reads the value after a secret's name: where it starts, where it ends, and whether it is a
//! secret at all.

mod bare;
mod cookie;
mod fit;
mod lines;
mod literal;
mod quoted;
mod scheme;
mod scrambled;
mod word;

use std::ops::Range;

pub use self::lines::{are_secret_lines, is_secret_line};
pub use self::literal::literal_part;
pub use self::quoted::OpeningQuote;
pub use self::scheme::scheme_len;
pub use self::scrambled::{could_be_command, is_scrambled};
pub use self::word::end as word_end;
use super::harmless;
use super::syntax::Syntax;
use crate::names::Field;
use crate::text::Text;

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
    if !fit::fits(value, field) || harmless::is_keyword(value) {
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
