//! Reads the words before a number that say what it is, such as "call me on" or "card no."

use std::ops::Range;

use super::hint::NUMBERED_THINGS;
use crate::names::{self, Field};
use crate::placeholder;
use crate::text::{Text, WordList, is_letter, is_one_of};

/// A cue, and up to three fillers between it and the number.
const MAX_WORDS_BACK: usize = 4;
const MIN_WORD_LEN: usize = 2;
const MAX_WORD_LEN: usize = 32;
const MAX_GAP_LEN: usize = 12;
/// Enough bytes for any entry of [`OTHER_LANGUAGES`] and a colon.
const MAX_FOREIGN_CUE_LEN: usize = 24;

#[rustfmt::skip]
static CALLING_VERBS: WordList = WordList::new(&[
    "call", "ring", "dial", "text", "sms", "contact", "reach", "called", "calling",
]);
static CARD_WORDS: WordList =
    WordList::new(&["visa", "mastercard", "amex", "maestro", "debit", "credit"]);
#[rustfmt::skip]
static FILLERS: WordList = WordList::new(&[
    "is", "me", "us", "him", "her", "them", "at", "on", "to", "no", "nr", "num", "back",
]);

const OWNERS: &[&str] = &["my", "your", "his", "her", "our", "their"];
/// Between an owner and "number", these describe a phone.
const PHONE_ADJECTIVES: &[&str] = &["home", "work", "office", "new", "direct", "personal"];

/// How cues end in languages that are not written in ASCII.
#[rustfmt::skip]
const OTHER_LANGUAGES: &[(Cue, &[&str])] = &[
    (Cue::Phone, &["电话", "手机", "手机号", "电话号码", "電話", "電話番号", "携帯"]),
    (Cue::Phone, &["전화", "전화번호"]),
    (Cue::Phone, &["телефон", "Телефон", "тел", "Тел"]),
    (Cue::Phone, &["éléphone", "él", "éfono", "óvil", "هاتف"]),
    (Cue::Card,  &["卡号", "卡號", "カード番号", "카드번호", "карта", "карты"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    Card,
    Ssn,
    Phone,
    /// A verb such as "call", which comes before other numbers too.
    Calling,
    /// A name such as `trace_id` or "barcode".
    Id,
}

impl Cue {
    pub fn of_field(field: Field) -> Option<Self> {
        match field {
            Field::Card => Some(Self::Card),
            Field::Ssn => Some(Self::Ssn),
            Field::Phone => Some(Self::Phone),
            _ => None,
        }
    }
}

/// The cue for the number at `start`.
pub fn before(text: Text<'_>, start: usize) -> Option<Cue> {
    // In a row of numbers, which logs are full of, no word is next to this one.
    if text.before(start) == b' ' && text.two_before(start).is_ascii_digit() {
        return None;
    }
    let mut at = start;
    for _ in 0..MAX_WORDS_BACK {
        let word = word_before(text, at);
        if !text.before(word.start).is_ascii()
            && let Some(cue) = foreign_cue(text, word.end)
        {
            return Some(cue);
        }
        // The kind in a placeholder describes what was there, and not the next number.
        if word.len() < MIN_WORD_LEN || text.has_before(word.start, placeholder::OPENING) {
            return None;
        }
        if let Some(cue) = english_cue(text, word.clone()) {
            return Some(cue);
        }
        let bytes = text.bytes(word.clone());
        if !is_word_number(bytes) && !FILLERS.has(bytes) {
            return None;
        }
        at = word.start;
    }
    None
}

fn foreign_cue(text: Text<'_>, end: usize) -> Option<Cue> {
    let behind = text.behind(end, MAX_FOREIGN_CUE_LEN);
    let behind = behind.strip_suffix("：".as_bytes()).unwrap_or(behind);
    for (cue, endings) in OTHER_LANGUAGES {
        if endings
            .iter()
            .any(|ending| behind.ends_with(ending.as_bytes()))
        {
            return Some(*cue);
        }
    }
    None
}

fn english_cue(text: Text<'_>, word: Range<usize>) -> Option<Cue> {
    let field = names::classify(text.str(word.clone()));
    if let Some(cue) = field.and_then(Cue::of_field) {
        return Some(cue);
    }
    let bytes = text.bytes(word.clone());
    if CALLING_VERBS.has(bytes) {
        return Some(Cue::Calling);
    }
    if names::is_id(text.str(word.clone())) {
        return Some(Cue::Id);
    }
    if CARD_WORDS.has(bytes) {
        return Some(Cue::Card);
    }
    if is_one_of(bytes, &["security"]) && text.has_before_ignoring_case(word.start, "social ") {
        return Some(Cue::Ssn);
    }
    if is_word_number(bytes) && is_someones_phone(text, word.start) {
        return Some(Cue::Calling);
    }
    None
}

#[inline]
fn is_word_number(word: &[u8]) -> bool {
    is_one_of(word, &["number", "numbers"])
}

/// "my number", "her work number" and "my Swiss number" are phones; "my order number" is not.
fn is_someones_phone(text: Text<'_>, number_start: usize) -> bool {
    let previous = word_before(text, number_start);
    let word = text.bytes(previous.clone());
    if is_one_of(word, OWNERS) {
        return true;
    }
    let is_place = text.at(previous.start).is_ascii_uppercase()
        && names::classify(text.str(previous.clone())).is_none()
        && !NUMBERED_THINGS.has(word);
    if !is_place && !is_one_of(word, PHONE_ADJECTIVES) {
        return false;
    }
    let owner = word_before(text, previous.start);
    is_one_of(text.bytes(owner), OWNERS)
}

fn word_before(text: Text<'_>, at: usize) -> Range<usize> {
    let mut end = text.skip_back(at, MAX_GAP_LEN, is_gap);
    if text.has_before(end, r"\n") {
        end = text.skip_back(end - 1, MAX_GAP_LEN, is_gap);
    }
    let start = text.skip_back(end, MAX_WORD_LEN, |byte| is_letter(byte) || byte == b'_');
    text.past_escape(start).min(end)..end
}

#[rustfmt::skip]
fn is_gap(byte: u8) -> bool {
    matches!(
        byte,
        b' ' | b'\t' | b'\n' | b'\r' | b'"' | b'\'' | b'\\' | b'(' | b')' | b'['
            | b':' | b'=' | b'#' | b'.' | b'*' | b'>' | b'-' | b'+'
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_before_a_number_give_its_cue() {
        for (words, cue) in [
            ("call me back on ", Some(Cue::Calling)),
            ("her work number is ", Some(Cue::Calling)),
            ("card no. ", Some(Cue::Card)),
            ("Social Security number: ", Some(Cue::Ssn)),
            ("电话：", Some(Cue::Phone)),
            ("my order number is ", None),
            ("[REDACTED:phone ", None),
        ] {
            assert_eq!(before(Text::new(words), words.len()), cue, "{words}");
        }
    }
}
