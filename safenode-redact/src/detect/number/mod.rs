//! Finds cards, SSNs and phone numbers, as in `call me on 020 7946 0958`. The digits and the words
//! before them are read once, for all three detectors.

mod card;
mod cue;
mod groups;
mod hint;
mod phone;
mod ssn;

use self::cue::Cue;
use self::groups::Number;
use crate::names::Field;
use crate::span::Span;
use crate::text::{Text, is_digit, is_letter};

/// A letter after this many digits or fewer shows them to be part of a hash or of base64.
const MAX_DIGITS_IN_WORD: usize = 6;
/// Fewer digits than this, with a letter before them, are only the end of a word.
const MIN_DIGITS_AFTER_LETTER: usize = 3;
/// The most bytes between two numbers of a list, as in ` and `.
const MAX_LIST_GAP: usize = 5;

/// What is known of a string, beside the words around each number.
#[derive(Clone, Copy)]
pub struct Context {
    /// What the string's own name says.
    cue: Option<Cue>,
    /// Whether a plus that starts a line marks it as added.
    pub is_in_diff: bool,
}

impl Context {
    #[inline]
    pub fn new(field: Option<Field>, is_id: bool) -> Self {
        let cue = if is_id {
            Some(Cue::Id)
        } else {
            field.and_then(Cue::of_field)
        };
        Self {
            cue,
            is_in_diff: false,
        }
    }
}

/// Calls `found` for the number at `start`, and for the others of its list.
#[inline]
pub fn find(text: Text<'_>, start: usize, context: Context, found: impl FnMut(Span)) {
    if is_in_word(text, start) {
        return;
    }
    find_in_list(text, start, context, found);
}

/// Whether a letter comes after few digits, as in a hash or in base64.
#[inline]
fn is_in_word(text: Text<'_>, start: usize) -> bool {
    // With a bit for each digit, no branch depends on how many there are.
    let mut digits = 0_u32;
    for offset in 0..MAX_DIGITS_IN_WORD {
        digits |= u32::from(is_digit(text.at(start + offset))) << offset;
    }
    let digit_count = digits.trailing_ones() as usize;
    let ends_word = is_letter(text.before(start)) && digit_count < MIN_DIGITS_AFTER_LETTER;
    is_letter(text.at(start + digit_count)) || (ends_word && !text.starts_word(start))
}

fn find_in_list(text: Text<'_>, mut start: usize, context: Context, mut found: impl FnMut(Span)) {
    let cue = cue::before(text, start).or(context.cue);
    while let Some(span) = identify(&Number::read(text, start, cue), context) {
        start = text.skip(span.range.end, MAX_LIST_GAP, is_list_gap);
        found(span);
        // One cue serves a list: "phone 020 7946 0958 or 020 7946 0959".
        let list_goes_on = cue.is_some() && is_digit(text.at(start));
        if !list_goes_on {
            break;
        }
    }
}

#[inline]
fn identify(number: &Number<'_>, context: Context) -> Option<Span> {
    let span = card::find(number)
        .or_else(|| ssn::find(number))
        .or_else(|| phone::find(number, context.is_in_diff))?;
    (!is_in_uuid(number.text, number.start)).then_some(span)
}

/// Some groups of a UUID can happen to be all digits.
fn is_in_uuid(text: Text<'_>, start: usize) -> bool {
    const GROUP_STARTS: [usize; 5] = [0, 9, 14, 19, 24];
    const SHAPE: &[u8] = b"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

    let fits = |(byte, wanted): (&u8, &u8)| match wanted {
        b'x' => byte.is_ascii_hexdigit(),
        _ => byte == wanted,
    };
    let mut starts = GROUP_STARTS
        .iter()
        .filter_map(|offset| start.checked_sub(*offset));
    starts.any(|start| {
        let bytes = text.ahead(start, SHAPE.len());
        bytes.len() == SHAPE.len() && bytes.iter().zip(SHAPE).all(fits)
    })
}

/// Punctuation, or a letter of "or" or "and".
fn is_list_gap(byte: u8) -> bool {
    b" ,;/(+orand".contains(&byte)
}
