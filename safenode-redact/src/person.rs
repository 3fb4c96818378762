//! Knows the fields that hold a person's name.

use crate::text::is_one_of;
use crate::words::words;

/// The words that make a `name` after them a person's.
const NAME_QUALIFIERS: &[&str] = &[
    "first",
    "last",
    "full",
    "given",
    "family",
    "middle",
    "maiden",
    "legal",
    "person",
    "customer",
    "contact",
    "recipient",
    "patient",
    "employee",
    "passenger",
    "guest",
    "student",
    "holder",
    "cardholder",
    "beneficiary",
];
/// The words that mean a person's name on their own.
const NAME_WORDS: &[&str] = &[
    "surname",
    "forename",
    "firstname",
    "lastname",
    "fullname",
    "cardholder",
    "person",
];

/// Whether a field's name says that it holds a person's name. A bare `name` may be anything's.
///
/// ```
/// assert!(safenode_redact::names_a_person("customerName"));
/// assert!(!safenode_redact::names_a_person("file_name"));
/// ```
pub fn names_a_person(field: &str) -> bool {
    let mut previous = "";
    let mut last = "";
    for word in words(field) {
        previous = last;
        last = word;
    }
    if is_one_of(last.as_bytes(), &["name", "names"]) {
        return is_one_of(previous.as_bytes(), NAME_QUALIFIERS);
    }
    is_one_of(last.as_bytes(), NAME_WORDS)
}
