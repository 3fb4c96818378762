//! Finds US Social Security numbers: three, two and four digits, as in `412-73-9058`, or nine in
//! any grouping after a cue word, as in `SSN: 412739058`.

use super::cue::Cue;
use super::groups::Number;
use crate::kind::Kind;
use crate::span::Span;

const SSN_DIGITS: usize = 9;

pub fn find(number: &Number<'_>) -> Option<Span> {
    let end = if number.cue == Some(Cue::Ssn) {
        end_in_any_grouping(number)?
    } else {
        end_in_usual_grouping(number)?
    };
    if !number.ends_alone(end) {
        return None;
    }
    Some(Span::new(Kind::UsSsn, number.start..end))
}

fn end_in_any_grouping(number: &Number<'_>) -> Option<usize> {
    let mut digits = 0;
    for group in number.groups() {
        digits += group.len;
        if digits == SSN_DIGITS {
            return Some(group.end);
        }
    }
    None
}

fn end_in_usual_grouping(number: &Number<'_>) -> Option<usize> {
    let [area, group, serial, rest @ ..] = number.groups() else {
        return None;
    };
    if [area.len, group.len, serial.len] != [3, 2, 4] || group.separator != serial.separator {
        return None;
    }
    let text = number.text;
    let is_never_issued =
        text.has_any(number.start, &["000", "666"]) || text.has(serial.start(), "0000");
    if is_never_issued {
        return None;
    }

    let is_ssn = match group.separator {
        // Dashes in this pattern say enough, even for an unusual area or group.
        b'-' => true,
        b' ' | b'.' => {
            let is_among_numbers = !rest.is_empty() || number.follows_number();
            let is_unusual = text.has(number.start, "9") || text.has(group.start(), "00");
            !is_among_numbers && !is_unusual && number.cue.is_none()
        }
        _ => false,
    };
    if !is_ssn || !number.starts_alone() || number.is_in_id(serial.end) {
        return None;
    }
    Some(serial.end)
}
