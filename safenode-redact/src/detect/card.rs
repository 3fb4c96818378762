//! Payment cards: an issuer's prefix and length with a right Luhn digit, or that digit alone after a cue word.

use std::ops::RangeInclusive;

use crate::{Kind, Span};

use super::cue::Cue;
use super::number::Number;

/// The first four digits, and the lengths issued under them.
const ISSUERS: &[(RangeInclusive<u32>, &[usize])] = &[
    (2200..=2204, &[16]),         // Mir
    (2221..=2720, &[16]),         // Mastercard
    (3000..=3059, &[14, 16]),     // Diners Club
    (3400..=3499, &[15]),         // American Express
    (3528..=3589, &[16, 19]),     // JCB
    (3600..=3699, &[14, 16]),     // Diners Club
    (3700..=3799, &[15]),         // American Express
    (3800..=3999, &[14, 16]),     // Diners Club
    (4000..=4999, &[13, 16, 19]), // Visa
    (5000..=5899, &[16]),         // Mastercard, Maestro, Dankort
    (6000..=6999, &[16]),         // Discover, Maestro, RuPay
    (6200..=6299, &[17, 18, 19]), // UnionPay
    (6011..=6011, &[19]),         // Discover
    (6759..=6763, &[18, 19]),     // Maestro
    (8100..=8171, &[16]),         // UnionPay
    (9792..=9792, &[16]),         // Troy
];

pub(super) fn find(number: &Number<'_>) -> Option<Span> {
    let cued = number.cue == Some(Cue::Card);
    let groups = number.groups();
    let separator = groups.get(1).map(|group| group.separator);
    let (mut len, mut found) = (0, None);
    for (index, group) in groups.iter().enumerate() {
        if index > 0
            && (Some(group.separator) != separator
                || group.len > 8
                || matches!(group.separator, b'/' | b')'))
        {
            break;
        }
        len += group.len;
        // The first length that fits wins, so that a security code or a date after the card is not read as part of it.
        if (12..=19).contains(&len) && is_card(number, group.end, len, cued) {
            found = Some(group.end);
            if len >= 15 {
                break;
            }
        }
        if group.len < 4 || group.len > 8 {
            break;
        }
    }
    let end = found?;
    // Every group of a UUID can happen to be digits.
    let in_uuid = separator == Some(b'-')
        && number.is_in_id(number.start, end)
        && number
            .text
            .before(number.start.wrapping_sub(1))
            .is_ascii_hexdigit()
        && number.text.at(end) == b'-';
    (cued || number.starts_alone() && !in_uuid).then(|| Kind::CreditCard.at(number.start..end))
}

fn is_card(number: &Number<'_>, end: usize, len: usize, cued: bool) -> bool {
    let prefix = number
        .digits(end)
        .take(4)
        .fold(0, |prefix, digit| prefix * 10 + digit);
    let issued = || {
        ISSUERS
            .iter()
            .any(|(prefixes, lengths)| prefixes.contains(&prefix) && lengths.contains(&len))
    };
    let luhn = || {
        let weigh = |(index, digit): (usize, u32)| {
            if index % 2 == 1 {
                digit * 2 % 10 + digit / 5
            } else {
                digit
            }
        };
        number
            .digits(end)
            .rev()
            .enumerate()
            .map(weigh)
            .sum::<u32>()
            .is_multiple_of(10)
    };
    // A spreadsheet turns a card into a float.
    let whole = number.text.has(end, ".0") && number.ends_alone(end + 2);
    (cued || issued()) && (number.ends_alone(end) || whole) && luhn()
}
