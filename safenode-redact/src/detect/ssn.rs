//! US Social Security numbers: three, two and four digits, or nine in any grouping after a cue word.

use crate::{Kind, Span};

use super::cue::Cue;
use super::number::Number;

pub(super) fn find(number: &Number<'_>) -> Option<Span> {
    let end = if number.cue == Some(Cue::Ssn) {
        nine_digits(number)
    } else {
        written_as_ssn(number)
    }?;
    number
        .ends_alone(end)
        .then(|| Kind::UsSsn.at(number.start..end))
}

fn nine_digits(number: &Number<'_>) -> Option<usize> {
    let mut len = 0;
    let last = number.groups().iter().find(|group| {
        len += group.len;
        len >= 9
    })?;
    (len == 9).then_some(last.end)
}

fn written_as_ssn(number: &Number<'_>) -> Option<usize> {
    let [area, group, serial, rest @ ..] = number.groups() else {
        return None;
    };
    if (area.len, group.len, serial.len) != (3, 2, 4) || group.separator != serial.separator {
        return None;
    }
    let (text, start) = (number.text, number.start);
    let valid = match group.separator {
        // Dashes in this pattern say enough, even for a number that was never issued.
        b'-' => true,
        // Among other numbers, these are three more of them.
        b' ' | b'.' => {
            let among_numbers =
                !rest.is_empty() || text.before(start.wrapping_sub(1)).is_ascii_digit();
            !among_numbers && text.at(start) != b'9' && number.cue.is_none()
        }
        _ => false,
    };
    let blank =
        text.has(start, "000") || text.has(start, "666") || text.has(serial.end - 4, "0000");
    let no_group = group.separator != b'-' && text.has(group.end - 2, "00");
    (valid && !blank && !no_group && number.starts_alone() && !number.is_in_id(start, serial.end))
        .then_some(serial.end)
}
