//! Reads a number as groups of digits: `(415) 555-0132` has three.

use super::cue::Cue;
use crate::detect::separator;
use crate::text::{Text, is_alphanumeric, is_digit};

const MAX_GROUPS: usize = 8;
/// One more than the longest card has.
const MAX_GROUP_LEN: usize = 20;
/// The separator of a number's first group.
const NO_SEPARATOR: u8 = 0;

#[derive(Clone, Copy, Default)]
pub struct Group {
    /// What comes before the group: a space, `-`, `.` or `/`, or `)` for either bracket.
    pub separator: u8,
    pub len: usize,
    pub end: usize,
}

impl Group {
    pub fn start(&self) -> usize {
        self.end - self.len
    }
}

/// Groups of digits with one separator between each.
pub struct Number<'a> {
    pub text: Text<'a>,
    pub start: usize,
    pub cue: Option<Cue>,
    pub digit_count: usize,
    groups: [Group; MAX_GROUPS],
    group_count: usize,
}

impl<'a> Number<'a> {
    #[inline(always)]
    pub fn read(text: Text<'a>, start: usize, cue: Option<Cue>) -> Self {
        let mut number = Self {
            text,
            start,
            cue,
            digit_count: 0,
            groups: Default::default(),
            group_count: 0,
        };
        let mut group_start = start;
        let mut separator = NO_SEPARATOR;
        for group in &mut number.groups {
            let end = text.skip(group_start, MAX_GROUP_LEN, is_digit);
            if end == group_start {
                break;
            }
            *group = Group {
                separator,
                len: end - group_start,
                end,
            };
            number.group_count += 1;
            number.digit_count += group.len;

            let gap = Gap::read(text, end);
            if gap.end == end {
                break;
            }
            group_start = gap.end;
            separator = gap.separator;
        }
        number
    }

    pub fn groups(&self) -> &[Group] {
        self.groups.get(..self.group_count).unwrap_or_default()
    }

    /// The values of the digits up to `end`.
    pub fn digits(&self, end: usize) -> impl DoubleEndedIterator<Item = u32> {
        let bytes = self.text.bytes(self.start..end).iter();
        bytes.filter_map(|byte| char::from(*byte).to_digit(10))
    }

    /// Whether the number starts on its own, and not inside a word or a decimal.
    pub fn starts_alone(&self) -> bool {
        let is_fraction = self.text.before(self.start) == b'.' && self.follows_number();
        !is_fraction && self.text.starts_word(self.start)
    }

    /// Whether another number stops one byte before this one.
    pub fn follows_number(&self) -> bool {
        is_digit(self.text.two_before(self.start))
    }

    /// Whether the number can stop at `end`, and does not go on as a word or a decimal.
    pub fn ends_alone(&self, end: usize) -> bool {
        match self.text.at(end) {
            b'.' => !is_digit(self.text.at(end + 1)),
            next => !is_alphanumeric(next),
        }
    }

    /// Whether a dash ties the digits up to `end` into a longer id, as in `SKU-123-45-6789`.
    pub fn is_in_id(&self, end: usize) -> bool {
        let text = self.text;
        if text.before(self.start) == b'-' && is_alphanumeric(text.two_before(self.start)) {
            return true;
        }
        text.at(end) == b'-' && is_alphanumeric(text.at(end + 1))
    }
}

/// What lies between two groups: a closing bracket, a separator and an opening bracket, each of
/// which may be absent.
struct Gap {
    separator: u8,
    end: usize,
}

impl Gap {
    #[inline]
    fn read(text: Text<'_>, start: usize) -> Self {
        let mut end = start;
        let mut separator = NO_SEPARATOR;

        let closes_bracket = text.at(end) == b')';
        if closes_bracket {
            end += 1;
        }
        if let Some(found) = separator::at(text, end) {
            separator = found.ascii;
            end += found.len;
        } else if text.at(end) == b'/' {
            separator = b'/';
            end += 1;
        }
        let opens_bracket = text.at(end) == b'(';
        if opens_bracket {
            end += 1;
        }

        if closes_bracket || opens_bracket {
            separator = b')';
        }
        Self { separator, end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_keep_their_length_and_their_separators_ascii_form() {
        let number = Number::read(Text::new("1 (415) 555\u{2013}0132/9 x"), 0, None);

        let lengths: Vec<_> = number.groups().iter().map(|group| group.len).collect();
        let separators: Vec<_> = number
            .groups()
            .iter()
            .map(|group| group.separator)
            .collect();
        assert_eq!(lengths, [1, 3, 3, 4, 1]);
        assert_eq!(separators, b"\0))-/");
    }
}
