//! Finds phone numbers: international and North American forms anywhere, such as
//! `+44 20 7946 0958` and `(415) 555-0132`, and national forms after a cue word, as in
//! `phone 020 7946 0958`.

use std::ops::Range;

use super::cue::Cue;
use super::groups::{Group, Number};
use super::hint;
use crate::kind::Kind;
use crate::span::Span;
use crate::text::{OUTSIDE, PERCENT_ESCAPE_LEN, Text, is_digit};

/// Calling codes whose numbers have a known greatest length, code included.
#[rustfmt::skip]
const MAX_DIGITS_BY_CODE: &[(&str, usize)] = &[
    ("1",  11), ("7",  11), ("20", 12), ("31", 11), ("33", 11), ("34", 11), ("41", 11),
    ("44", 12), ("48", 11), ("55", 13), ("61", 11), ("81", 12), ("86", 13), ("91", 12),
];
const MAX_INTERNATIONAL_DIGITS: usize = 15;
const MIN_INTERNATIONAL_DIGITS: usize = 8;
/// Every number under the calling codes 1 and 7 has this many.
const ZONE_1_AND_7_DIGITS: usize = 11;
/// Digits with no separators need more of them to pass for a phone on weak evidence.
const MIN_UNGROUPED_DIGITS: usize = 10;

const MIN_NATIONAL_DIGITS: usize = 7;
const MAX_DIGITS_AFTER_NOUN: usize = 13;
const MAX_DIGITS_AFTER_VERB: usize = 12;
/// With `00` or `011` in place of the plus.
const MAX_DIGITS_DIALLED_ABROAD: usize = 17;
const MAX_DATE_DIGITS: usize = 8;

/// The lengths of a North American area code, exchange and line number.
const NORTH_AMERICAN_GROUPS: [usize; 3] = [3, 3, 4];
const LOWEST_AREA_CODE: u32 = 200;

pub fn find(number: &Number<'_>, is_in_diff: bool) -> Option<Span> {
    let mut range = international(number, is_in_diff)
        .or_else(|| north_american(number))
        .or_else(|| national(number))?;
    if starts_inside_brackets(number.text, range.clone()) {
        range.start -= 1;
    }
    Some(Span::new(Kind::Phone, range))
}

/// Whether `range` closes a bracket that opens just before it, as in `(415) 555-0132`.
fn starts_inside_brackets(text: Text<'_>, range: Range<usize>) -> bool {
    if text.before(range.start) != b'(' {
        return false;
    }
    let mut bytes = text.bytes(range).iter();
    bytes.find(|byte| matches!(byte, b'(' | b')')) == Some(&b')')
}

fn international(number: &Number<'_>, is_in_diff: bool) -> Option<Range<usize>> {
    let text = number.text;
    let has_cue = number.cue.is_some_and(|cue| cue != Cue::Id);
    let plus = plus_sign(number)?;
    if text.at(number.start) == b'0' || (!has_cue && !text.starts_word(plus)) {
        return None;
    }

    let dialled = Dialled::read(number, max_international_digits(number))?;
    let min_digits = if matches!(text.at(number.start), b'1' | b'7') {
        ZONE_1_AND_7_DIGITS
    } else if dialled.groups.len() == 1 {
        MIN_UNGROUPED_DIGITS
    } else {
        MIN_INTERNATIONAL_DIGITS
    };
    if dialled.digits < min_digits || is_round_amount(text, dialled.groups) {
        return None;
    }
    let is_date = matches!(
        text.ahead(number.start, 10),
        [_, _, _, _, b'-', _, _, b'-', _, _]
    ) && dialled.digits == MAX_DATE_DIGITS;
    if is_date {
        return None;
    }
    let opens_line = plus == 0 || text.before(plus) == b'\n' || text.has_before(plus, r"\n");
    let is_added_line = opens_line && (is_in_diff || starts_with_date(number));
    let is_in_name = text.at(dialled.end) == b'_' || number.is_in_id(dialled.end);
    if !has_cue && (is_added_line || is_in_name || is_other_number(dialled.groups)) {
        return None;
    }
    Some(plus..dialled.end)
}

/// As `20260304214509` does.
fn starts_with_date(number: &Number<'_>) -> bool {
    let part = |offset: usize| {
        let start = number.start + offset;
        number.text.str(start..start + 2).parse::<u8>().ok()
    };
    matches!(
        [part(0), part(4), part(6)],
        [Some(20), Some(1..=12), Some(1..=31)]
    )
}

/// Where the plus before the number is, written out or escaped.
fn plus_sign(number: &Number<'_>) -> Option<usize> {
    let start = number.start;
    match number.text.behind(start, PERCENT_ESCAPE_LEN) {
        [.., b'+'] => Some(start - 1),
        [.., b'+', b'('] => Some(start - 2),
        // Without a cue, `a + 1` is a sum.
        [.., b'+', b' '] if number.cue.is_some() => Some(start - 2),
        b"%2B" | b"%2b" => Some(start - PERCENT_ESCAPE_LEN),
        _ => None,
    }
}

fn max_international_digits(number: &Number<'_>) -> usize {
    for (code, max_digits) in MAX_DIGITS_BY_CODE {
        if number.text.has(number.start, code) {
            return *max_digits;
        }
    }
    MAX_INTERNATIONAL_DIGITS
}

fn north_american(number: &Number<'_>) -> Option<Range<usize>> {
    let text = number.text;
    let [area, exchange, line] = north_american_groups(number)?;
    let is_written_as_phone = match (exchange.separator, line.separator) {
        (b')', b'-' | b' ' | b'.') => text.before(area.start()) == b'(',
        (b'-' | b' ' | b'/', b'-') | (b'.', b'.') => true,
        (b' ', b' ') => !may_be_quantities(number, area, exchange, line),
        _ => false,
    };
    if !is_written_as_phone || !number.starts_alone() {
        return None;
    }
    let has_extension = text.at(line.end) == b'x';
    if !has_extension && !number.ends_alone(line.end) {
        return None;
    }
    if matches!(number.cue, None | Some(Cue::Id)) && number.is_in_id(line.end) {
        return None;
    }
    Some(number.start..line.end)
}

/// The area code, the exchange and the line number.
fn north_american_groups<'a>(number: &'a Number<'_>) -> Option<&'a [Group; 3]> {
    let fits = |groups: &[Group; 3]| groups.map(|group| group.len) == NORTH_AMERICAN_GROUPS;
    let first_three = number.groups().first_chunk()?;
    if fits(first_three) {
        return Some(first_three);
    }

    // A calling code with no plus may come first: `1-800-555-0199`, `1 (415) 555-0132`.
    let (code, rest) = number.groups().split_first()?;
    let next_three: &[Group; 3] = rest.first_chunk()?;
    let [area, ..] = next_three;
    let is_joined = area.separator != b' ' || number.text.has(number.start, "1 ");
    let is_code = code.len <= 2 && !number.follows_number();
    (is_code && is_joined && fits(next_three)).then_some(next_three)
}

/// Whether three groups with spaces between may be three quantities, such as `256 512 1024`.
fn may_be_quantities(number: &Number<'_>, area: &Group, exchange: &Group, line: &Group) -> bool {
    let text = number.text;
    if text.at(line.start()) == b'0' {
        return false;
    }
    let goes_on = number.groups().iter().any(|group| group.end > line.end);
    if goes_on || number.follows_number() {
        return true;
    }
    !looks_like_code(text, area) || !looks_like_code(text, exchange)
}

/// Whether the group could be an area code or an exchange, and is no round number.
fn looks_like_code(text: Text<'_>, group: &Group) -> bool {
    let Ok(code) = text.str(group.start()..group.end).parse::<u32>() else {
        return false;
    };
    code >= LOWEST_AREA_CODE && !code.is_multiple_of(10) && !code.is_power_of_two()
}

fn national(number: &Number<'_>) -> Option<Range<usize>> {
    let follows_verb = match number.cue {
        Some(Cue::Phone) => false,
        Some(Cue::Calling) => true,
        Some(Cue::Card | Cue::Ssn | Cue::Id) => return None,
        None => return hinted_at(number),
    };
    let text = number.text;
    let max_digits = if text.has_any(number.start, &["00", "011"]) {
        MAX_DIGITS_DIALLED_ABROAD
    } else if follows_verb {
        MAX_DIGITS_AFTER_VERB
    } else {
        MAX_DIGITS_AFTER_NOUN
    };

    let dialled = Dialled::read(number, max_digits)?;
    let min_digits = if follows_verb && dialled.groups.len() == 1 {
        MIN_UNGROUPED_DIGITS
    } else {
        MIN_NATIONAL_DIGITS
    };
    if dialled.digits < min_digits {
        return None;
    }
    let has_trunk_prefix = text.at(number.start) == b'0' && dialled.digits > MAX_DATE_DIGITS;
    if !has_trunk_prefix && is_other_number(dialled.groups) {
        return None;
    }
    Some(number.start..dialled.end)
}

/// A national number with no cue right before it. So it must be written as nothing else is.
fn hinted_at(number: &Number<'_>) -> Option<Range<usize>> {
    let text = number.text;
    let groups = number.groups();
    let end = groups.last()?.end;
    let digits = number.digit_count;
    let has_trunk_prefix = text.at(number.start) == b'0' || text.before(number.start) == b'(';
    let min_digits = if groups.len() == 1 {
        MIN_UNGROUPED_DIGITS
    } else {
        MIN_NATIONAL_DIGITS
    };
    let is_shaped = (groups.len() > 1 || has_trunk_prefix)
        && (min_digits..=MAX_DIGITS_AFTER_VERB).contains(&digits)
        && groups
            .iter()
            .skip(1)
            .all(|group| group.len > 1 && (group.separator != b'/' || has_trunk_prefix));
    if !is_shaped || !number.ends_alone(end) || text.at(end) == b':' {
        return None;
    }
    let is_set_apart = matches!(
        text.before(number.start),
        OUTSIDE | b'(' | b'"' | b',' | b':'
    ) || text.before(number.start).is_ascii_whitespace()
        || text.has_before(number.start, r"\n");
    // `1 500 000`
    let is_amount = !has_trunk_prefix
        && !digits.is_multiple_of(3)
        && groups.iter().skip(1).all(|group| group.len == 3);
    let is_other = is_amount
        || is_other_number(groups)
        || is_round_amount(text, groups)
        || number.follows_number();
    if !is_set_apart || is_other || hint::names_other_thing(text, number.start) {
        return None;
    }
    // Little else is written as `020 7946 0958` is.
    let is_unmistakable = has_trunk_prefix
        && !text.has(number.start, "00")
        && (10..=11).contains(&digits)
        && (2..=4).contains(&groups.len())
        && groups.iter().skip(2).all(|group| group.separator != b'-')
        && is_digit(text.at(number.start + 1))
        && groups
            .iter()
            .any(|group| matches!(group.separator, b' ' | b')' | b'/'));
    let is_phone = is_unmistakable || hint::speaks_of_phone(text, number.start, end);
    is_phone.then_some(number.start..end)
}

/// The part of a number that someone would dial.
struct Dialled<'a> {
    groups: &'a [Group],
    digits: usize,
    end: usize,
}

impl<'a> Dialled<'a> {
    /// The most groups that stay within `max_digits` and end cleanly.
    fn read(number: &'a Number<'_>, max_digits: usize) -> Option<Self> {
        let text = number.text;
        let mut digits = 0;
        let mut longest = None;
        for (index, group) in number.groups().iter().enumerate() {
            // The trunk prefix in `+44 (0) 20…` is not dialled.
            let is_trunk_prefix = group.len == 1 && text.has_before(group.end + 1, "(0)");
            if !is_trunk_prefix {
                digits += group.len;
            }
            if digits > max_digits {
                break;
            }

            let end = group.end;
            let is_hour = text.at(end) == b':' && is_digit(text.at(end + 1));
            let ends_cleanly = number.ends_alone(end) && !is_hour;
            // An extension may follow with no space.
            if ends_cleanly || text.has_any(end, &["x", "ext"]) {
                longest = Some(Self {
                    groups: number.groups().get(..=index)?,
                    digits,
                    end,
                });
            }
        }
        longest
    }
}

/// `+25 000 000`
fn is_round_amount(text: Text<'_>, groups: &[Group]) -> bool {
    let mut later_groups = groups.iter().skip(1);
    groups.len() > 2 && later_groups.all(|group| text.has(group.start(), "000"))
}

/// Whether the groups are a decimal, a date or an IP address.
fn is_other_number(groups: &[Group]) -> bool {
    match groups {
        [_, fraction] => fraction.separator == b'.',
        [first, second, third, ..] => {
            let separator = second.separator;
            if separator == b' ' || separator != third.separator {
                return false;
            }
            let lengths = [first.len, second.len, third.len];
            let is_date = matches!(lengths, [4, 2, 2] | [1 | 2, 1 | 2, 4]);
            let is_dotted_four = separator == b'.' && groups.len() == 4;
            is_date || (is_dotted_four && groups.iter().all(|group| group.len <= 3))
        }
        _ => false,
    }
}
