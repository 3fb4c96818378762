//! What a name says beside whether its value is a secret.

use super::vocabulary::{
    ABOUT_VALUE, COLLECTION_NOUNS, CONSTANT_OPENINGS, RECORD_NOUNS, SAME_VALUE,
};
use crate::text::{WordList, is_one_of};
use crate::words::words;

static CODE_NAMES: WordList =
    WordList::new(&["ean", "gtin", "upc", "isbn", "barcode", "imei", "timestamp"]);

/// Whether an object under this secret's name may hold plain facts too.
pub(crate) fn may_hold_record(name: &str) -> bool {
    ends_in(name, RECORD_NOUNS)
}

pub(crate) fn holds_only_secrets(name: &str) -> bool {
    ends_in(name, COLLECTION_NOUNS)
}

/// Whether a member with this name is the secret that its object is about, as `value` is.
pub(crate) fn is_same_value(name: &str) -> bool {
    ends_in(name, SAME_VALUE.words)
}

/// Whether a member with this name is a fact about a secret, as `expires` is.
pub(crate) fn is_about_value(name: &str) -> bool {
    ends_in(name, ABOUT_VALUE.words)
}

/// Whether a long number under this name is more likely an id or a barcode than a card.
#[inline]
pub(crate) fn is_id(name: &str) -> bool {
    match name.as_bytes() {
        b"id" | b"ids" | [.., b'_' | b'-', b'i', b'd'] | [.., b'I', b'd' | b'D'] => true,
        [.., b'_', b'i', b'd', b's'] | [.., b'I', b'd', b's'] => true,
        name => CODE_NAMES.has(name),
    }
}

/// Whether `value` only spells out the end of `name`, as in `ParamClientSecret = "client_secret"`.
/// `DB_PASSWORD = "password"` is a real password all too often, so one word is not enough.
pub(crate) fn is_repeated_by(name: &str, value: &str) -> bool {
    let name_words: Vec<String> = words(name).map(str::to_ascii_lowercase).collect();
    let value_words: Vec<String> = words(value).map(str::to_ascii_lowercase).collect();
    let is_constant = name_words
        .first()
        .is_some_and(|word| CONSTANT_OPENINGS.contains(&word.as_str()));
    let is_name = value
        .bytes()
        .all(|byte| byte.is_ascii_alphabetic() || b"_- ".contains(&byte));
    is_name && name_words.ends_with(&value_words) && (value_words.len() > 1 || is_constant)
}

fn ends_in(name: &str, list: &[&str]) -> bool {
    words(name)
        .last()
        .is_some_and(|word| is_one_of(word.as_bytes(), list))
}
