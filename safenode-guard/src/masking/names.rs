//! Judges which fields hold a person's name, and which texts can be one.

use safenode_sdk::redact::{names_a_person, words};

/// Beside one of these, a bare `name` is a person's.
pub(super) const PERSONAL_FIELDS: &[&str] = &["email", "email_address", "emailAddress", "phone"];

/// What source code and schemas put after a field, alone or as the end of a longer name.
const CODE_WORDS: &[&str] = &[
    "any",
    "char",
    "column",
    "false",
    "field",
    "name",
    "nil",
    "none",
    "null",
    "option",
    "optional",
    "person",
    "required",
    "self",
    "str",
    "string",
    "text",
    "true",
    "type",
    "undefined",
    "user",
    "value",
    "varchar",
];

/// Whether the field `key` holds a person's name, in a record that is under the field `parent`.
pub(super) fn is_name_field(parent: &str, key: &str, is_personal: impl FnOnce() -> bool) -> bool {
    if key.eq_ignore_ascii_case("name") {
        return qualifies(parent) || is_personal();
    }
    names_a_person(key) || (parent.eq_ignore_ascii_case("name") && qualifies(key))
}

/// Whether `word` makes a `name` next to it a person's.
pub(super) fn qualifies(word: &str) -> bool {
    names_a_person(&format!("{} name", word.trim_end_matches('s')))
}

/// Whether a record with this field is about a person.
pub(super) fn is_personal_field(key: &str) -> bool {
    let mut fields = PERSONAL_FIELDS.iter();
    fields.any(|field| field.eq_ignore_ascii_case(key))
}

/// Whether a name field's value, in a text that may be code, is no type, variable or template.
pub(super) fn can_be_name(value: &str) -> bool {
    let last = words(value).last().unwrap_or_default();
    let is_code = CODE_WORDS
        .iter()
        .any(|word| word.eq_ignore_ascii_case(last));
    !is_code
        && value.contains(char::is_alphabetic)
        && !value.contains(['_', '{', '$', '<', '%', '/'])
}
