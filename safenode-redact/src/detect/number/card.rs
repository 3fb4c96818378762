//! Finds payment cards, such as `4111 1111 1111 1111`: an issuer's prefix and length with a right
//! Luhn digit. After a cue word such as "card", the Luhn digit is enough.

use std::ops::RangeInclusive;

use super::cue::Cue;
use super::groups::Number;
use crate::kind::Kind;
use crate::span::Span;

const CARD_LENGTHS: RangeInclusive<usize> = 12..=19;
/// A card of this many digits is taken as complete, so that a security code or a date after it is
/// not read as part of it.
const USUAL_MIN_LEN: usize = 15;
/// The lengths of a card's groups, except that the last may be shorter.
const GROUP_LENGTHS: RangeInclusive<usize> = 4..=8;
const PREFIX_DIGITS: usize = 4;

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

pub fn find(number: &Number<'_>) -> Option<Span> {
    let has_cue = number.cue == Some(Cue::Card);
    let end = card_end(number, has_cue)?;
    if !has_cue && (!number.starts_alone() || is_in_uuid(number, end)) {
        return None;
    }
    Some(Span::new(Kind::CreditCard, number.start..end))
}

/// The end of the groups that make a card.
fn card_end(number: &Number<'_>, has_cue: bool) -> Option<usize> {
    let separator = first_separator(number);
    let mut len = 0;
    let mut end = None;
    for (index, group) in number.groups().iter().enumerate() {
        let continues_card = Some(group.separator) == separator
            && !matches!(group.separator, b'/' | b')')
            && group.len <= *GROUP_LENGTHS.end();
        if index > 0 && !continues_card {
            break;
        }
        len += group.len;
        if CARD_LENGTHS.contains(&len) && is_card(number, group.end, len, has_cue) {
            end = Some(group.end);
            if len >= USUAL_MIN_LEN {
                break;
            }
        }
        if !GROUP_LENGTHS.contains(&group.len) {
            break;
        }
    }
    end
}

fn first_separator(number: &Number<'_>) -> Option<u8> {
    number.groups().get(1).map(|group| group.separator)
}

/// Whether the `len` digits that stop at `end` are a card.
fn is_card(number: &Number<'_>, end: usize, len: usize, has_cue: bool) -> bool {
    if !has_cue && !is_issued(number, end, len) {
        return false;
    }
    // A spreadsheet turns a card into a float.
    let is_float = number.text.has(end, ".0") && number.ends_alone(end + ".0".len());
    (number.ends_alone(end) || is_float) && passes_luhn(number.digits(end))
}

fn is_issued(number: &Number<'_>, end: usize, len: usize) -> bool {
    let mut prefix = 0;
    for digit in number.digits(end).take(PREFIX_DIGITS) {
        prefix = prefix * 10 + digit;
    }
    ISSUERS
        .iter()
        .any(|(prefixes, lengths)| prefixes.contains(&prefix) && lengths.contains(&len))
}

/// Luhn's check: every second digit from the right is doubled, and all digits add up to whole tens.
fn passes_luhn(digits: impl DoubleEndedIterator<Item = u32>) -> bool {
    let mut sum = 0;
    for (index, digit) in digits.rev().enumerate() {
        if index % 2 == 0 {
            sum += digit;
        } else {
            let doubled = digit * 2;
            sum += doubled / 10 + doubled % 10;
        }
    }
    sum.is_multiple_of(10)
}

/// The middle groups of a UUID can happen to be all digits.
fn is_in_uuid(number: &Number<'_>, end: usize) -> bool {
    let text = number.text;
    first_separator(number) == Some(b'-')
        && number.is_in_id(end)
        && text.two_before(number.start).is_ascii_hexdigit()
        && text.at(end) == b'-'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_check_digit_passes_luhn() {
        for check_digit in 0..10 {
            let digits = [7, 9, 9, 2, 7, 3, 9, 8, 7, 1, check_digit];
            assert_eq!(passes_luhn(digits.into_iter()), check_digit == 3);
        }
    }
}
