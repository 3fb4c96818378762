//! Phone numbers: international and North American forms anywhere, national forms after a cue word.

use std::ops::Range;

use crate::{Kind, Span};

use super::cue::Cue;
use super::number::{Group, Number};

/// Calling codes whose numbers have a known greatest length, code included. Others may have up to 15 digits.
const LONGEST: &[(&str, usize)] = &[
    ("1", 11),
    ("7", 11),
    ("31", 11),
    ("33", 11),
    ("34", 11),
    ("41", 11),
    ("44", 12),
    ("48", 11),
    ("55", 13),
    ("61", 11),
    ("81", 12),
    ("86", 13),
    ("91", 12),
];

pub(super) fn find(number: &Number<'_>) -> Option<Span> {
    let mut range = international(number)
        .or_else(|| north_american(number))
        .or_else(|| national(number))?;
    let text = number.text;
    let closes_first = text
        .bytes(range.clone())
        .iter()
        .find(|byte| matches!(byte, b'(' | b')'))
        == Some(&b')');
    if closes_first && text.before(range.start) == b'(' {
        range.start -= 1;
    }
    Some(Kind::Phone.at(range))
}

/// The most groups that stay within `longest` digits and end cleanly, with their count of digits.
fn take<'a>(number: &'a Number<'_>, longest: usize) -> Option<(&'a [Group], usize)> {
    let (mut len, mut best) = (0, None);
    for (index, group) in number.groups().iter().enumerate() {
        // The trunk prefix in `+44 (0) 20…` is not dialled.
        let is_trunk = group.len == 1 && number.text.has(group.end.wrapping_sub(2), "(0)");
        len += if is_trunk { 0 } else { group.len };
        if len > longest {
            break;
        }
        let has_extension = number.text.at(group.end) == b'x' || number.text.has(group.end, "ext");
        let is_time =
            number.text.at(group.end) == b':' && number.text.at(group.end + 1).is_ascii_digit();
        if number.ends_alone(group.end) && !is_time || has_extension {
            best = number.groups().get(..=index).map(|groups| (groups, len));
        }
    }
    best
}

fn is_date_or_amount(groups: &[Group]) -> bool {
    match groups {
        [_, fraction] => fraction.separator == b'.',
        [a, b, c, ..] if b.separator == c.separator && b.separator != b' ' => {
            let date = matches!((a.len, b.len, c.len), (4, 2, 2) | (1 | 2, 1 | 2, 4));
            date || groups.len() == 4
                && b.separator == b'.'
                && groups.iter().all(|group| group.len <= 3)
        }
        _ => false,
    }
}

fn international(number: &Number<'_>) -> Option<Range<usize>> {
    let (text, start) = (number.text, number.start);
    let plus = match text.behind(start, 3) {
        [.., b'+'] => start - 1,
        [.., b'+', b' ' | b'('] if number.cue.is_some() || text.before(start) == b'(' => start - 2,
        b"%2B" | b"%2b" => start - 3,
        _ => return None,
    };
    if text.at(start) == b'0' || !text.starts_word(plus) && number.cue.is_none() {
        return None;
    }
    let longest = LONGEST
        .iter()
        .find(|(code, _)| text.has(start, code))
        .map_or(15, |(_, longest)| *longest);
    let (groups, len) = take(number, longest)?;
    let shortest = if matches!(text.at(start), b'1' | b'7') {
        11
    } else if groups.len() == 1 {
        10
    } else {
        8
    };
    let in_thousands = groups.len() > 2
        && groups
            .iter()
            .skip(1)
            .all(|group| text.has(group.end - group.len, "000"));
    let plausible =
        len >= shortest && !in_thousands && (number.cue.is_some() || !is_date_or_amount(groups));
    plausible.then_some(plus..groups.last()?.end)
}

fn north_american(number: &Number<'_>) -> Option<Range<usize>> {
    let (text, start) = (number.text, number.start);
    let (area, exchange, line) = match number.groups() {
        [area, exchange, line, ..] if (area.len, exchange.len, line.len) == (3, 3, 4) => {
            (area, exchange, line)
        }
        // A calling code with no plus: `1-800-555-0199`, `1 (415) 555-0132`.
        [code, area, exchange, line, ..]
            if code.len <= 2 && (area.separator != b' ' || text.has(start, "1 ")) =>
        {
            (area, exchange, line)
        }
        _ => return None,
    };
    let written_as_phone = match (exchange.separator, line.separator) {
        (b')', b'-' | b' ' | b'.') => text.before(area.end - area.len) == b'(',
        (b'-' | b' ' | b'/', b'-') | (b'.', b'.') => true,
        (b' ', b' ') => is_no_list(number, [area, exchange, line]),
        _ => false,
    };
    let ends = number.ends_alone(line.end) || text.at(line.end) == b'x';
    let alone = number.starts_alone()
        && ends
        && (number.cue.is_some() || !number.is_in_id(start, line.end));
    ((area.len, exchange.len, line.len) == (3, 3, 4) && written_as_phone && alone)
        .then_some(start..line.end)
}

/// Whether three groups with spaces between are a phone, and not three quantities such as `256 512 1024`.
fn is_no_list(number: &Number<'_>, groups: [&Group; 3]) -> bool {
    let text = number.text;
    let [area, exchange, line] = groups.map(|group| text.str(group.end - group.len..group.end));
    let is_dialled = |code: &str| {
        code.parse().is_ok_and(|code: u32| {
            code >= 200 && !code.is_multiple_of(10) && !code.is_power_of_two()
        })
    };
    let among_numbers = number
        .groups()
        .last()
        .is_some_and(|last| last.end > groups[2].end)
        || text.before(number.start.wrapping_sub(1)).is_ascii_digit();
    line.starts_with('0') || !among_numbers && is_dialled(area) && is_dialled(exchange)
}

fn national(number: &Number<'_>) -> Option<Range<usize>> {
    let cue = number
        .cue
        .filter(|cue| matches!(cue, Cue::Phone | Cue::Calling))?;
    let dials_out = number.text.has(number.start, "00") || number.text.has(number.start, "011");
    let (groups, len) = take(
        number,
        if dials_out {
            17
        } else if cue == Cue::Phone {
            13
        } else {
            12
        },
    )?;
    let shortest = if cue == Cue::Calling && groups.len() == 1 {
        10
    } else {
        7
    };
    let leading_zero = number.text.at(number.start) == b'0' && len > 8;
    (len >= shortest && (leading_zero || !is_date_or_amount(groups)))
        .then_some(number.start..groups.last()?.end)
}
