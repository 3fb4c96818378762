//! What a client's placeholders, such as `[REDACTED:email]`, may stand for.
//!
//! A served policy sees only the placeholder. It must deny if any text that fits there would have
//! made it stricter, and should not if none would.

use std::ops::Range;

use safenode_sdk::redact::{Kind, Redactor};

const PLACEHOLDER_START: &str = "[REDACTED:";
/// What stands for a field that was taken out whole. It may have been an object or a list.
pub(crate) const STRIPPED_FIELD: &str = "[REDACTED:key]";
/// No phone, card, account or address number has fewer digits.
const MIN_DIGITS: usize = 4;

/// Which characters a kind of value is made of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    /// Digits and the marks between them.
    Number,
    /// The same with letters.
    Code,
    Email,
    /// A credential, a stripped field or a kind of the client's own.
    FreeText,
}

impl Shape {
    pub fn of_kind(kind: &str) -> Self {
        match kind {
            "phone" | "credit_card" | "us_ssn" => Self::Number,
            "iban" | "ip_address" => Self::Code,
            "email" => Self::Email,
            _ => Self::FreeText,
        }
    }

    /// Whether a value of this shape may hold this byte of UTF-8.
    pub fn may_hold(self, byte: u8) -> bool {
        if !byte.is_ascii() || byte.is_ascii_digit() {
            return true;
        }
        match self {
            // A phone's `+` may be written `%2B`.
            Self::Number => b" +-./()%Bb".contains(&byte),
            Self::Code => byte.is_ascii_alphabetic() || b" -.:".contains(&byte),
            // An `@` may be written `%40` or `\u0040`.
            Self::Email => byte.is_ascii_alphabetic() || b"@.-_+%'\\".contains(&byte),
            Self::FreeText => true,
        }
    }
}

/// A placeholder in a text.
pub(crate) struct Hole<'a> {
    pub range: Range<usize>,
    pub shape: Shape,
    kind: &'a str,
}

impl Hole<'_> {
    /// Whether `name` has anything in it that a client would have replaced with this placeholder.
    pub fn may_be_part_of(&self, name: &str) -> bool {
        let known_formats = [Kind::ApiKey, Kind::PrivateKey, Kind::BearerToken];
        let has_known_format = known_formats.iter().any(|kind| kind.name() == self.kind);
        match self.shape {
            Shape::Number => name.bytes().filter(u8::is_ascii_digit).count() >= MIN_DIGITS,
            Shape::Code => name.contains(|c: char| c.is_ascii_digit() || c == ':'),
            Shape::Email => name.contains(['@', '%', '\\']),
            Shape::FreeText if has_known_format => !Redactor::new().scan_text(name).is_empty(),
            Shape::FreeText => true,
        }
    }
}

/// The placeholders in `text`, in order.
pub(crate) fn holes(text: &str) -> impl Iterator<Item = Hole<'_>> {
    text.match_indices(PLACEHOLDER_START)
        .filter_map(|(start, _)| {
            let rest = text.get(start + PLACEHOLDER_START.len()..)?;
            let kind_len = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
            let (kind, after) = rest.split_at(kind_len);
            if !after.starts_with(']') {
                return None;
            }
            let end = text.len() - after.len() + 1;
            Some(Hole {
                range: start..end,
                shape: Shape::of_kind(kind),
                kind,
            })
        })
}

/// Whether `text`, which has a placeholder, may have been `name` in any letter case.
pub(crate) fn may_have_been(text: &str, name: &str) -> bool {
    let visible_start = text.split(PLACEHOLDER_START).next().unwrap_or_default();
    let name_start = name.get(..visible_start.len());
    let starts_alike = name_start.is_some_and(|start| start.eq_ignore_ascii_case(visible_start));
    starts_alike && holes(text).all(|hole| hole.may_be_part_of(name))
}

/// A redacted key without the `#2` that a client adds to keep it apart from an equal one.
pub(crate) fn without_key_number(mut key: &str) -> &str {
    while let Some((start, number)) = key.rsplit_once('#')
        && number.parse::<usize>().is_ok()
    {
        key = start;
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_placeholders_are_holes() {
        let text = "a [REDACTED:email] [REDACTED:x [REDACTED:us_ssn]";
        let found: Vec<_> = holes(text).map(|hole| (hole.range, hole.shape)).collect();
        assert_eq!(found, [(2..18, Shape::Email), (31..48, Shape::Number)]);
    }

    #[test]
    fn a_placeholder_stands_only_for_names_of_its_kind() {
        assert!(may_have_been("[REDACTED:email]", "ana@example.org"));
        assert!(may_have_been("[REDACTED:password]", "acme"));
        assert!(!may_have_been("[REDACTED:email]", "salary"));
        assert!(!may_have_been("[REDACTED:api_key]", "acme"));
        assert!(!may_have_been("pin=[REDACTED:password]", "acme"));
    }
}
