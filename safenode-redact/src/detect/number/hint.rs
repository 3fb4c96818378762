//! Reads weaker signs of what a number is: a word further back in its sentence, or a label after
//! it. They count only for a number that is already shaped like a card or a phone.

use crate::text::{Text, WordList, is_letter};

/// How many bytes before a number are read.
const REACH: usize = 64;
const MAX_LABEL_LEN: usize = 12;
const MAX_GAP_LEN: usize = 4;

#[rustfmt::skip]
static CARD_WORDS: WordList = WordList::new(&[
    "card", "cards", "visa", "mastercard", "amex", "maestro", "jcb", "unionpay", "cc",
]);

/// Words that a sentence about a phone has.
#[rustfmt::skip]
static PHONE_WORDS: WordList = WordList::new(&[
    "phone", "phones", "phoned", "telephone", "tel", "mobile", "cell", "cellphone", "fax",
    "landline", "hotline", "helpline", "switchboard", "voicemail", "whatsapp", "sms", "call",
    "calls", "called", "calling", "callback", "ring", "rang", "ringing", "dial", "dialled",
    "dialed", "text", "texts", "texted", "message", "messages", "answer", "answers", "answering",
    "picks", "picking", "reach", "reached", "reachable", "contact",
]);

/// Words that label a phone when they stand right beside it.
#[rustfmt::skip]
static PHONE_LABELS: WordList = WordList::new(&[
    "phone", "tel", "mobile", "mob", "cell", "fax", "office", "desk", "home", "work", "direct",
    "landline", "reception", "main", "ph", "daytime", "evening", "business", "ext", "whatsapp",
]);

/// Words that say a number after them is something else, whatever the sentence is about.
#[rustfmt::skip]
pub static NUMBERED_THINGS: WordList = WordList::new(&[
    "order", "account", "invoice", "ticket", "tracking", "case", "po", "id", "visa", "ref",
    "reference", "code", "serial", "parcel", "sku", "isbn", "version",
]);

/// Whether a card is spoken of shortly before `start`.
pub fn speaks_of_card(text: Text<'_>, start: usize) -> bool {
    words_before(text, start).any(|word| CARD_WORDS.has(word))
}

/// Whether the words around the number from `start` to `end` suggest a phone.
pub fn speaks_of_phone(text: Text<'_>, start: usize, end: usize) -> bool {
    for (index, word) in words_before(text, start).enumerate() {
        if NUMBERED_THINGS.has(word) {
            return false;
        }
        if PHONE_WORDS.has(word) || (index == 0 && PHONE_LABELS.has(word)) {
            return true;
        }
    }
    let label_start = text.skip(end, MAX_GAP_LEN, |byte| b" \t-([,".contains(&byte));
    let label_end = text.skip(label_start, MAX_LABEL_LEN, is_letter);
    // In `7731 2210 phone: …`, the label is the next value's.
    let labels_next = matches!(text.at(label_end), b':' | b'=' | b'_');
    !labels_next && PHONE_LABELS.has(text.bytes(label_start..label_end))
}

/// The words of the sentence before `start`, from the nearest back. A question counts as part of
/// its answer, and a label's line as part of the next.
fn words_before(text: Text<'_>, start: usize) -> impl Iterator<Item = &[u8]> {
    let end = text.skip_back(start, MAX_GAP_LEN, |byte| b" \t\r\n.(".contains(&byte));
    let sentence = text.take_back(end, REACH, |byte| !b".;\n[]{}".contains(&byte));
    let words = sentence.rsplit(|byte| !is_letter(*byte) && *byte != b'_');
    words.filter(|word| !word.is_empty())
}
