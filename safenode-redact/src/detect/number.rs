//! Reads groups of digits once, for the card, SSN and phone detectors.

use crate::Span;
use crate::names::Field;
use crate::text::Text;

use super::cue::{self, Cue};
use super::{card, phone, ssn};

#[derive(Clone, Copy, Default)]
pub(super) struct Group {
    /// What comes before the group: a space, `-`, `.`, `/` or `)`. 0 for the first.
    pub separator: u8,
    pub len: usize,
    pub end: usize,
}

/// Up to eight groups of digits with one separator between each.
pub(super) struct Number<'a> {
    pub text: Text<'a>,
    pub start: usize,
    pub cue: Option<Cue>,
    groups: [Group; 8],
    count: usize,
}

/// The separator at `at` in its ASCII form, and its length.
pub(super) fn separator(text: Text<'_>, at: usize) -> Option<(u8, usize)> {
    match text.ahead(at, 3) {
        [byte @ (b' ' | b'-' | b'.'), ..] => Some((*byte, 1)),
        [0xc2, 0xa0, ..] => Some((b' ', 2)),
        // Figure, thin, narrow and ideographic spaces; then hyphens and dashes.
        [0xe2, 0x80, 0x87 | 0x89 | 0xaf] | [0xe3, 0x80, 0x80] => Some((b' ', 3)),
        [0xe2, 0x80, 0x90..=0x93] => Some((b'-', 3)),
        _ => None,
    }
}

impl<'a> Number<'a> {
    fn read(text: Text<'a>, start: usize, cue: Option<Cue>) -> Self {
        let mut number = Self {
            text,
            start,
            cue,
            groups: Default::default(),
            count: 0,
        };
        let (mut at, mut before) = (start, 0);
        for group in &mut number.groups {
            let end = text.run(at, 20, |byte| byte.is_ascii_digit());
            if end == at {
                break;
            }
            *group = Group {
                separator: before,
                len: end - at,
                end,
            };
            number.count += 1;
            let closes = text.at(end) == b')';
            at = end + usize::from(closes);
            let between = separator(text, at).or((text.at(at) == b'/').then_some((b'/', 1)));
            at += between.map_or(0, |(_, len)| len);
            at += usize::from(text.at(at) == b'(');
            if at == end {
                break;
            }
            before = if closes || text.before(at) == b'(' {
                b')'
            } else {
                between.map_or(0, |(byte, _)| byte)
            };
        }
        number
    }

    pub fn groups(&self) -> &[Group] {
        self.groups.get(..self.count).unwrap_or_default()
    }

    pub fn digits(&self, end: usize) -> impl DoubleEndedIterator<Item = u32> {
        self.text
            .bytes(self.start..end)
            .iter()
            .filter_map(|byte| char::from(*byte).to_digit(10))
    }

    /// Whether the number starts on its own, and not inside a word or a decimal.
    pub fn starts_alone(&self) -> bool {
        let (text, start) = (self.text, self.start);
        text.starts_word(start)
            && !(text.before(start) == b'.' && text.before(start - 1).is_ascii_digit())
    }

    /// Whether the number can stop at `end`, and does not go on as a word or a decimal.
    pub fn ends_alone(&self, end: usize) -> bool {
        let text = self.text;
        !(text.at(end).is_ascii_alphanumeric()
            || text.at(end) == b'.' && text.at(end + 1).is_ascii_digit())
    }

    /// Whether a dash ties `start..end` into a longer id, as in `SKU-123-45-6789` or a UUID.
    pub fn is_in_id(&self, start: usize, end: usize) -> bool {
        let text = self.text;
        text.before(start) == b'-' && text.before(start - 1).is_ascii_alphanumeric()
            || text.at(end) == b'-' && text.at(end + 1).is_ascii_alphanumeric()
    }
}

/// `field` is what the string's own name says, and stands in for a cue word.
pub fn find(text: Text<'_>, mut start: usize, field: Option<Field>, mut found: impl FnMut(Span)) {
    // Most digits that start a long word are part of a hash or of base64.
    if text
        .at(text.run(start, 6, |byte| byte.is_ascii_digit()))
        .is_ascii_alphabetic()
    {
        return;
    }
    let cue = cue::before(text, start).or(field.and_then(Cue::of));
    loop {
        let number = Number::read(text, start, cue);
        let Some(span) = card::find(&number)
            .or_else(|| ssn::find(&number))
            .or_else(|| phone::find(&number))
        else {
            return;
        };
        // One cue serves a list: "phone 020 7946 0958 or 020 7946 0959".
        let next = text.run(span.range.end, 5, |byte| b" ,;/(+orand".contains(&byte));
        found(span);
        if cue.is_none() || !text.at(next).is_ascii_digit() {
            return;
        }
        start = next;
    }
}
