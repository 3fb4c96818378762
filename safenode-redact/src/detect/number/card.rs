//! Finds payment cards, such as `4111 1111 1111 1111`: an issuer's prefix and length with a right
//! Luhn digit. After a cue word such as "card", the Luhn digit is enough.

use std::ops::RangeInclusive;

use super::cue::Cue;
use super::groups::Number;
use super::hint;
use crate::kind::Kind;
use crate::span::Span;

const CARD_LENGTHS: RangeInclusive<usize> = 12..=19;
/// A card of such a length is taken as complete, so that a security code or a date after it is not
/// read as part of it.
const USUAL_LENGTHS: RangeInclusive<usize> = 15..=16;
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
    // Times in milliseconds have 13 digits and start with 1, as no card does.
    let is_time = number.digit_count == 13 && number.text.at(number.start) == b'1';
    if number.digit_count < *CARD_LENGTHS.start() || (is_time && number.cue != Some(Cue::Card)) {
        return None;
    }
    let (end, len) = card_end(number)?;
    let span = Span::new(Kind::CreditCard, number.start..end);
    if number.cue == Some(Cue::Card) {
        return Some(span);
    }
    let is_known = is_issued(number, end, len) && !may_be_id(number, end, len);
    let is_spoken_of =
        || number.cue != Some(Cue::Id) && hint::speaks_of_card(number.text, number.start, end);
    (number.starts_alone() && (is_known || is_spoken_of())).then_some(span)
}

/// Whether digits that fit an issuer are still more likely an id or a barcode. One in ten of those
/// has a right Luhn digit by chance, and few cards have other lengths than 15 and 16.
fn may_be_id(number: &Number<'_>, end: usize, len: usize) -> bool {
    let is_grouped = end - number.start > len;
    if is_grouped {
        return is_in_table_of_codes(number, end);
    }
    if USUAL_LENGTHS.contains(&len) {
        return false;
    }
    let text = number.text;
    let is_in_name_or_table = b"_-/([".contains(&text.before(number.start)) || text.at(end) == b'_';
    let is_item = text.at(end) == b',' && text.ends_line(end + 1);
    let is_barcode = len < *USUAL_LENGTHS.start() && passes_barcode_check(number.digits(end));
    number.cue == Some(Cue::Id) || is_in_name_or_table || is_item || is_barcode
}

/// Whether the groups are four of many such, as in `5444 5445 5446 5447 544A 544B`.
fn is_in_table_of_codes(number: &Number<'_>, end: usize) -> bool {
    const REACH: usize = 30;
    const MIN_NEIGHBOURS: usize = 2;

    let text = number.text;
    let is_code =
        |word: &&[u8]| matches!(word.len(), 4 | 5) && word.iter().all(u8::is_ascii_hexdigit);
    let is_gap = |byte: &u8| byte.is_ascii_whitespace();
    let before = text
        .behind(number.start, REACH)
        .rsplit(is_gap)
        .skip(1)
        .take_while(is_code);
    let after = text
        .ahead(end, REACH)
        .split(is_gap)
        .skip(1)
        .take_while(is_code);
    let neighbours: Vec<&[u8]> = before.chain(after).collect();

    // The neighbours may as well be another card, which has no letter and seldom ascends.
    let has_letter = neighbours
        .iter()
        .any(|code| code.iter().any(u8::is_ascii_alphabetic));
    let ascends = text
        .bytes(number.start..end)
        .split(|byte| !byte.is_ascii_digit())
        .is_sorted_by(|a, b| a < b);
    neighbours.len() >= MIN_NEIGHBOURS && (has_letter || ascends)
}

/// The end of the groups that make a card, and how many digits they have. A length that the
/// issuer uses wins over another.
fn card_end(number: &Number<'_>) -> Option<(usize, usize)> {
    let separator = first_separator(number);
    let mut len = 0;
    let mut issued = None;
    let mut other = None;
    for (index, group) in number.groups().iter().enumerate() {
        let continues_card = Some(group.separator) == separator
            && !matches!(group.separator, b'/' | b')')
            && group.len <= *GROUP_LENGTHS.end();
        if index > 0 && !continues_card {
            break;
        }
        len += group.len;
        if CARD_LENGTHS.contains(&len) && is_card(number, group.end) {
            let best = if is_issued(number, group.end, len) {
                &mut issued
            } else {
                &mut other
            };
            if best.is_none_or(|(_, shorter)| shorter < *USUAL_LENGTHS.start()) {
                *best = Some((group.end, len));
            }
        }
        if !GROUP_LENGTHS.contains(&group.len) {
            break;
        }
    }
    issued.or(other)
}

fn first_separator(number: &Number<'_>) -> Option<u8> {
    number.groups().get(1).map(|group| group.separator)
}

/// Whether the digits that stop at `end` could be a card.
fn is_card(number: &Number<'_>, end: usize) -> bool {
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

/// EAN's check: every second digit from the right is tripled, and all add up to whole tens.
fn passes_barcode_check(digits: impl DoubleEndedIterator<Item = u32>) -> bool {
    let weights = [1, 3].into_iter().cycle();
    let sum: u32 = digits
        .rev()
        .zip(weights)
        .map(|(digit, weight)| digit * weight)
        .sum();
    sum.is_multiple_of(10)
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
