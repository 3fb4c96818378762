//! Reads the value after a secret's name: where it starts, where it ends, and whether it is a
//! secret at all.

mod bare;
mod cookie;
mod literal;
mod quoted;
mod scheme;
mod word;

use std::ops::Range;

pub use self::literal::literal_part;
use self::quoted::OpeningQuote;
pub use self::scheme::scheme_len;
use super::harmless;
use super::syntax::Syntax;
use crate::names::{Field, MIN_CODE_LEN};
use crate::text::{Text, count};

/// The secret that starts at or just inside `start`.
pub fn read(text: Text<'_>, start: usize, field: Field, syntax: Syntax) -> Option<Range<usize>> {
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

/// Whether `value` can be what its name says.
fn fits(value: &[u8], field: Field) -> bool {
    match field {
        Field::Code => {
            let is_half_digits = count(value, u8::is_ascii_digit) * 2 >= value.len();
            value.len() >= MIN_CODE_LEN && is_half_digits
        }
        Field::Password => {
            let is_pattern = value.starts_with(b".*");
            // As in Docker's `--secret id=npm`.
            let is_secrets_id = value.starts_with(b"id=");
            !is_pattern && !is_secrets_id
        }
        _ => !harmless::is_version(value),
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
