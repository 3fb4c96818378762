//! Reads weaker signs of what a number is: a word further back in its sentence, or a label after
//! it. They count only for a number that is already shaped like a card or a phone.

use crate::text::{Text, WordList, contains, is_alphanumeric, is_letter, is_one_of};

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
    "picks", "picking", "reach", "reached", "reachable", "contact", "number", "line",
    "speak", "hear", "registered", "telefon", "handy", "nummer", "rufnummer", "anrufen",
    "erreichbar", "erreichen", "celular", "telefono", "telefone", "numero", "llamar", "llame",
    "portable", "appeler", "appelez", "rappeler", "joindre", "joignable", "cellulare", "bellen",
]);

/// Words that label a phone when they stand right beside it.
#[rustfmt::skip]
static PHONE_LABELS: WordList = WordList::new(&[
    "phone", "tel", "mobile", "mob", "cell", "fax", "office", "desk", "home", "work", "direct",
    "landline", "reception", "main", "ph", "daytime", "evening", "business", "ext", "whatsapp",
    "m", "t", "p", "f", "o",
]);

/// Words that say a number after them is something else, whatever the sentence is about.
#[rustfmt::skip]
pub static NUMBERED_THINGS: WordList = WordList::new(&[
    "order", "account", "invoice", "ticket", "tracking", "case", "po", "id", "visa", "ref",
    "reference", "code", "serial", "parcel", "sku", "isbn", "version", "policy", "customer", "member",
    "booking", "part", "model", "routing", "passport", "licence", "license", "flight", "claim",
]);

/// Whether a card is spoken of near the number from `start` to `end`.
pub fn speaks_of_card(text: Text<'_>, start: usize, end: usize) -> bool {
    let line = text.take_back(start.saturating_sub(1), REACH, |byte| {
        !b"\n[]{}".contains(&byte)
    });
    let mut words = words_in(line).chain(words_after(text, end));
    words.any(|word| CARD_WORDS.has(word))
}

/// Whether the words just before `start` say that the number is something else than a phone.
pub fn names_other_thing(text: Text<'_>, start: usize) -> bool {
    const FILLERS: &[&str] = &["number", "no", "is", "was", "nr"];

    let mut words = words_before(text, start).skip_while(|word| is_one_of(word, FILLERS));
    words.next().is_some_and(|word| NUMBERED_THINGS.has(word))
}

/// Whether the words around the number from `start` to `end` suggest a phone.
pub fn speaks_of_phone(text: Text<'_>, start: usize, end: usize) -> bool {
    const SYMBOLS: &[&str] = &["☎", "✆", "📞", "📱"];

    let has_symbol = SYMBOLS
        .iter()
        .any(|symbol| contains(text.behind(start, MAX_LABEL_LEN), symbol));
    let has_label_before = words_before(text, start)
        .next()
        .is_some_and(|word| PHONE_LABELS.has(word));
    let has_label_after = words_after(text, end)
        .next()
        .is_some_and(|word| word.len() > 1 && PHONE_LABELS.has(word));
    let mut words = words_before(text, start).chain(words_after(text, end));
    has_symbol || has_label_before || has_label_after || words.any(|word| PHONE_WORDS.has(word))
}

/// The words of the sentence after `end`. In `7731 2210 phone: …`, a label is the next value's.
fn words_after(text: Text<'_>, end: usize) -> impl Iterator<Item = &[u8]> {
    let in_sentence = |byte: u8| is_letter(byte) || b" \t-([,'".contains(&byte);
    let mut stop = text.skip(end, REACH, in_sentence);
    if matches!(text.at(stop), b':' | b'=' | b'_') {
        stop = text.trim_end(end..stop, is_letter);
    }
    words_in(text.bytes(end..stop))
}

fn words_in(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let words = bytes.split(|byte| !is_alphanumeric(*byte) && *byte != b'_');
    words.filter(|word| word.iter().any(u8::is_ascii_alphabetic))
}

/// The words of the sentence before `start`, from the nearest back. A question counts as part of
/// its answer, and a label's line as part of the next.
fn words_before(text: Text<'_>, start: usize) -> impl Iterator<Item = &[u8]> {
    let end = text.skip_back(start, MAX_GAP_LEN, |byte| b" \t\r\n.(".contains(&byte));
    let sentence = text.take_back(end, REACH, |byte| !b".;\n[]{}".contains(&byte));
    words_in(sentence).rev()
}
