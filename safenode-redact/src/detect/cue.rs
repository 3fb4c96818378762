//! The words before a number that say what it is.

use crate::kind::PLACEHOLDER_START;
use crate::names::{self, Field};
use crate::text::{Text, is_one_of};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cue {
    Card,
    Ssn,
    Phone,
    /// A verb such as "call", which comes before other numbers too.
    Calling,
}

const CALLING: &[&str] = &[
    "call", "ring", "dial", "text", "sms", "contact", "reach", "called", "calling",
];
const CARDS: &[&str] = &["visa", "mastercard", "amex", "maestro", "debit", "credit"];
const FILLERS: &[&str] = &[
    "is", "me", "us", "him", "her", "them", "at", "on", "to", "no", "nr", "num", "back",
];
const OTHER_LANGUAGES: &[(Cue, &[&str])] = &[
    (
        Cue::Phone,
        &[
            "电话",
            "手机",
            "手机号",
            "电话号码",
            "電話",
            "電話番号",
            "携帯",
            "전화",
            "전화번호",
            "телефон",
            "Телефон",
            "тел",
            "Тел",
        ],
    ),
    (Cue::Phone, &["éléphone", "él", "éfono", "óvil", "هاتف"]),
    (
        Cue::Card,
        &["卡号", "卡號", "カード番号", "카드번호", "карта", "карты"],
    ),
];

impl Cue {
    pub fn of(field: Field) -> Option<Self> {
        match field {
            Field::Card => Some(Self::Card),
            Field::Ssn => Some(Self::Ssn),
            Field::Phone => Some(Self::Phone),
            _ => None,
        }
    }
}

/// The cue for the number at `start`, at most three filler words back.
pub(super) fn before(text: Text<'_>, start: usize) -> Option<Cue> {
    let mut at = start;
    for _ in 0..4 {
        let (word_start, word_end) = word_before(text, at);
        let word = text.bytes(word_start..word_end);
        if !text.before(word_start).is_ascii() {
            let behind = text.behind(word_end, 24);
            let behind = behind.strip_suffix("：".as_bytes()).unwrap_or(behind);
            let says = |cues: &[&str]| cues.iter().any(|cue| behind.ends_with(cue.as_bytes()));
            if let Some((cue, _)) = OTHER_LANGUAGES.iter().find(|(_, cues)| says(cues)) {
                return Some(*cue);
            }
        }
        if word.len() < 2
            || text.behind(word_start, PLACEHOLDER_START.len()) == PLACEHOLDER_START.as_bytes()
        {
            return None;
        }
        if let Some(cue) = names::classify(text.str(word_start..word_end)).and_then(Cue::of) {
            return Some(cue);
        } else if is_one_of(word, CALLING) {
            return Some(Cue::Calling);
        } else if is_one_of(word, CARDS) {
            return Some(Cue::Card);
        } else if is_one_of(word, &["security"])
            && text.behind(word_start, 7).eq_ignore_ascii_case(b"social ")
        {
            return Some(Cue::Ssn);
        } else if is_one_of(word, &["number", "numbers"]) {
            if is_someones(text, word_start) {
                return Some(Cue::Calling);
            }
        } else if !is_one_of(word, FILLERS) {
            return None;
        }
        at = word_start;
    }
    None
}

fn word_before(text: Text<'_>, at: usize) -> (usize, usize) {
    let is_gap = |byte| {
        matches!(
            byte,
            b' ' | b':'
                | b'='
                | b'"'
                | b'\''
                | b'\\'
                | b'('
                | b')'
                | b'['
                | b'#'
                | b'.'
                | b'*'
                | b'>'
                | b'-'
                | b'+'
                | b'\t'
                | b'\n'
                | b'\r'
        )
    };
    let mut end = text.run_back(at, 12, is_gap);
    if text.behind(end, 2) == b"\\n" {
        end = text.run_back(end - 1, 12, is_gap);
    }
    let start = text.run_back(end, 32, |byte| byte.is_ascii_alphabetic() || byte == b'_');
    (text.past_escape(start).min(end), end)
}

/// "my number", "her work number" and "my Swiss number" are phones; "my order number" is not.
fn is_someones(text: Text<'_>, number: usize) -> bool {
    let is_owner = |(start, end)| {
        is_one_of(
            text.bytes(start..end),
            &["my", "your", "his", "her", "our", "their"],
        )
    };
    let (start, end) = word_before(text, number);
    let word = text.bytes(start..end);
    let is_place = text.at(start).is_ascii_uppercase()
        && names::classify(text.str(start..end)).is_none()
        && !is_one_of(
            word,
            &[
                "order", "account", "invoice", "ticket", "tracking", "case", "po", "id", "visa",
            ],
        );
    let describes = is_place
        || is_one_of(
            word,
            &["home", "work", "office", "new", "direct", "personal"],
        );
    is_owner((start, end)) || describes && is_owner(word_before(text, start))
}
