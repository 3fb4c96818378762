//! Finds cards, SSNs and phone numbers, as in `call me on 020 7946 0958`. The digits and the words
//! before them are read once, for all three detectors.

mod card;
mod cue;
mod groups;
mod phone;
mod ssn;

use self::cue::Cue;
use self::groups::Number;
use crate::names::Field;
use crate::span::Span;
use crate::text::{Text, is_digit, is_letter};

/// A letter after this many digits or fewer shows them to be part of a hash or of base64.
const MAX_DIGITS_IN_WORD: usize = 6;
/// The most bytes between two numbers of a list, as in ` and `.
const MAX_LIST_GAP: usize = 5;

/// Calls `found` for the number at `start`, and for the others of its list. `field` is what the
/// string's own name says, and stands in for a cue word.
pub fn find(text: Text<'_>, mut start: usize, field: Option<Field>, mut found: impl FnMut(Span)) {
    let first_digits_end = text.skip(start, MAX_DIGITS_IN_WORD, is_digit);
    if is_letter(text.at(first_digits_end)) {
        return;
    }
    let cue = cue::before(text, start).or(field.and_then(Cue::of_field));
    while let Some(span) = identify(&Number::read(text, start, cue)) {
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
fn identify(number: &Number<'_>) -> Option<Span> {
    card::find(number)
        .or_else(|| ssn::find(number))
        .or_else(|| phone::find(number))
}

/// Punctuation, or a letter of "or" or "and".
fn is_list_gap(byte: u8) -> bool {
    b" ,;/(+orand".contains(&byte)
}
